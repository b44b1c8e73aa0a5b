"""The kernels of Holland's classifier system: the auction, the payments and the GA."""

from typing import Any, NamedTuple

import numpy as np

from geospiza.core.arrays import Array, Floats, Indices
from geospiza.core.bitsets import bit
from geospiza.core.jit import helper, kernel
from geospiza.core.random import Stream, below, normal, uniform
from geospiza.core.ranking import find_extremes
from geospiza.lcs.environments.world import GOING, episode_loop
from geospiza.lcs.genetics import mutate, roulette, splice
from geospiza.lcs.store import (
    Matches,
    RuleStore,
    copy_rule,
    match,
    match_nearest,
    specificity,
    toggle,
)

ENVIRONMENT = -1
COUNTERS = np.dtype(
    [
        ("account", np.float64),  # all that rules have paid the environment
        ("listed", np.int64),  # the messages on the list
        ("paid", np.int64),  # the payments written down
        ("actor", np.int64),  # the rule behind the last action, or ENVIRONMENT
        ("unmatched", np.bool_),
        ("steps", np.int64),
        ("episodes", np.int64),
        ("earned", np.float64),  # in this window of episodes
        ("generations", np.int64),
    ]
)


class Parameters(NamedTuple):
    """The settings of `ClassifierSystem`. A trigger that is off has a value that never fires."""

    bid: float
    list_size: int
    noise: float
    specificity: bool
    support: bool
    life_tax: float
    bid_tax: float
    cycles: int
    pairs: int
    mutation_rate: float
    evolve_every: int
    evolve_unmatched: bool
    evolve_below: float
    window: int
    actions: int


class MessageBoard(NamedTuple):
    """The message list, with each message's sender and bid, and room for an auction.

    The rows of `sums` hold, by rule: the messages heard, the support, the bid and the change in
    strength. The rows of `keys` rank the candidates. `payments` may have no rows.
    """

    posted: Array
    senders: Indices
    backing: Floats
    matches: Matches
    candidates: Indices
    winners: Indices
    sums: Floats
    keys: Floats
    payments: Floats
    counters: Array


class State(NamedTuple):
    """The rules fill the first slots, one for each strength; children are made in the rest."""

    store: RuleStore
    messages: Array
    strengths: Floats
    everyone: Indices
    parameters: Parameters
    board: MessageBoard


@helper
def _post_input(board: MessageBoard, bits: Array, sender: int) -> None:
    """Make `bits` the only message on the list."""
    for word in range(len(bits)):
        board.posted[0, word] = bits[word]
    board.senders[0], board.backing[0], board.counters[0].listed = sender, 1.0, 1


@helper
def _gather_bids(state: State, noise: float, stream: Stream) -> int:
    """List the rules that accept a message, with their bids and ranks, and return their number."""
    board, parameters, count, backing = state.board, state.parameters, 0, 0.0
    heard, support, bids = board.sums[0], board.sums[1], board.sums[2]
    for message in range(board.counters[0].listed):
        backing += board.backing[message]
        for slot in board.matches.members[
            : match(state.store, board.posted[message], board.matches)
        ]:
            if heard[slot] == 0:
                board.candidates[count], support[slot] = slot, 0.0
                count += 1
            heard[slot] += 1
            support[slot] += board.backing[message]
    for place in range(count):
        slot = board.candidates[place]
        # A negative bid passes a debt back, as a positive one passes a reward.
        bids[slot] = parameters.bid * state.strengths[slot]
        if parameters.specificity:
            bids[slot] *= specificity(state.store, slot) / state.store.width
        if parameters.support and backing > 0:
            bids[slot] *= support[slot] / backing
        board.keys[0, place] = -bids[slot] - (noise * normal(stream) if noise > 0 else 0.0)
        board.keys[1, place] = slot
    return count


@helper
def _pay(state: State, candidates: Indices, winners: Indices) -> None:
    """Charge the taxes, and pass each winner's bid to the senders of the messages it accepts."""
    board, counters, strengths = state.board, state.board.counters[0], state.strengths
    heard, shares, bids, changes = board.sums[0], board.sums[1], board.sums[2], board.sums[3]
    for slot in candidates:
        shares[slot] = 0.0
        changes[slot] -= state.parameters.bid_tax * strengths[slot]
    for slot in winners:
        shares[slot] = bids[slot] / heard[slot]
    for message in range(counters.listed):
        sender = board.senders[message]
        for slot in board.matches.members[
            : match(state.store, board.posted[message], board.matches)
        ]:
            changes[slot] -= shares[slot]
            if sender == ENVIRONMENT:
                counters.account += shares[slot]
            else:
                changes[sender] += shares[slot]
            if shares[slot] and counters.paid < len(board.payments):
                payment = board.payments[counters.paid]
                payment[0], payment[1], payment[2] = slot, sender, shares[slot]
                counters.paid += 1
    for slot in range(len(strengths)):
        strengths[slot] += changes[slot] - state.parameters.life_tax * strengths[slot]
        changes[slot] = 0.0


@kernel
def cycle(state: State, places: int, learning: bool, stream: Stream) -> int:
    """Hold an auction for `places` on the list, and return the number of winners.

    Their messages replace the list, the highest bidder's first. With no winner, nothing changes.
    """
    board = state.board
    count = _gather_bids(state, state.parameters.noise if learning else 0.0, stream)
    if count == 0:
        return 0
    winners = board.winners[: min(count, places)]
    find_extremes(board.keys[1, :count], board.keys[0, :count], 1.0, winners)
    for place in range(len(winners)):
        winners[place] = board.candidates[winners[place]]
    if learning:
        _pay(state, board.candidates[:count], winners)
    for slot in board.candidates[:count]:
        board.sums[0, slot] = 0.0
    for place, slot in enumerate(winners):
        board.senders[place], board.backing[place] = slot, max(board.sums[2, slot], 0.0)
        for word in range(board.posted.shape[1]):
            board.posted[place, word] = state.messages[slot, word]
    board.counters[0].listed = len(winners)
    return len(winners)


@helper
def _make_child(state: State, child: int, head: int, tail: int, cut: int, stream: Stream) -> None:
    store = state.store
    splice(store.care, child, head, tail, cut)
    splice(store.value, child, head, tail, cut)
    splice(state.messages, child, head, tail, cut - store.width)
    mutate(store, child, state.parameters.mutation_rate, stream)
    if state.parameters.mutation_rate > 0:
        for position in range(store.width):
            if uniform(stream) < state.parameters.mutation_rate:
                state.messages[child, position >> 6] ^= bit(position)


@kernel
def evolve(state: State, stream: Stream) -> None:
    """Replace the weakest rules by the children of pairs drawn in proportion to strength."""
    board, strengths, count = state.board, state.strengths, len(state.strengths)
    weakest, inherited = board.winners[: 2 * state.parameters.pairs], board.keys[0]
    for place in range(0, len(weakest), 2):
        parents = (
            roulette(strengths, state.everyone, stream),
            roulette(strengths, state.everyone, stream),
        )
        cut = 1 + below(stream, 2 * state.store.width - 1)
        for which in range(2):
            _make_child(
                state, count + place + which, parents[which], parents[1 - which], cut, stream
            )
            inherited[place + which] = (strengths[parents[0]] + strengths[parents[1]]) / 2
    if len(weakest):
        find_extremes(strengths, strengths, 1.0, weakest)
    for place, slot in enumerate(weakest):
        toggle(state.store, slot)
        copy_rule(state.store, count + place, slot)
        toggle(state.store, slot)
        splice(state.messages, slot, count + place, count + place, 0)
        strengths[slot] = inherited[place]
        if slot == board.counters[0].actor:
            board.counters[0].actor = ENVIRONMENT
    board.counters[0].generations += 1


@helper(inline=False)
def _act(state: State, bits: Array, sender: int, learning: bool, stream: Stream) -> int:
    """Run the cycles of one decision, and return its action, or -1 if no rule accepts `bits`."""
    parameters, width = state.parameters, state.store.width
    _post_input(state.board, bits, sender)
    for turn in range(parameters.cycles):
        if not cycle(
            state, 1 if turn == parameters.cycles - 1 else parameters.list_size, learning, stream
        ):
            if turn == 0:
                return -1
            break
    number = 0
    for position in range(width):
        digit = 1 if state.board.posted[0, position >> 6] & bit(position) else 0
        number = (2 * number + digit) % parameters.actions
    return number


@kernel
def decide(state: State, inputs: Array, chosen: Indices, stream: Stream) -> None:
    """Fill `chosen` with an action for each packed input.

    An input that no rule accepts is first changed, in place, to suit the strongest nearest rule.
    """
    store, matches = state.store, state.board.matches
    for row, bits in enumerate(inputs):
        nearest = matches.members[: match_nearest(store, bits, matches)]
        strongest = nearest[0]
        for slot in nearest:
            strongest = slot if state.strengths[slot] > state.strengths[strongest] else strongest
        for word in range(len(bits)):
            bits[word] = (bits[word] & ~store.care[strongest, word]) | store.value[strongest, word]
        chosen[row] = _act(state, bits, ENVIRONMENT, False, stream)


@helper
def _choose(state: State, trial: Any, bits: Array, stream: Stream) -> int:
    counters = state.board.counters[0]
    # Within an episode the last action brought this input about, so its rule is the sender.
    action = _act(state, bits, counters.actor if trial.steps else ENVIRONMENT, True, stream)
    counters.unmatched = action < 0
    counters.actor = ENVIRONMENT if action < 0 else state.board.senders[0]
    return below(stream, state.parameters.actions) if action < 0 else action


@helper
def _reinforce(state: State, trial: Any, bits: Array, stream: Stream) -> None:
    counters, parameters = state.board.counters[0], state.parameters
    if counters.actor != ENVIRONMENT:
        state.strengths[counters.actor] += trial.reward
    counters.steps += 1
    counters.earned += trial.reward
    due = counters.steps % parameters.evolve_every == 0 or (
        parameters.evolve_unmatched and counters.unmatched
    )
    if trial.ending != GOING:
        counters.episodes += 1
        if counters.episodes % parameters.window == 0:
            due |= counters.earned / parameters.window < parameters.evolve_below
            counters.earned = 0.0
    if due:
        evolve(state, stream)


play = episode_loop(_choose, _reinforce)
