"""The kernels of Holland's classifier system: the auction, the payments and the GA."""

from typing import Any, NamedTuple

import numpy as np

from geospiza.core.arrays import Array, Floats, Indices
from geospiza.core.bitsets import bit
from geospiza.core.jit import helper, kernel
from geospiza.core.random import Stream, below, normal, uniform
from geospiza.core.ranking import find_extremes
from geospiza.lcs.genetics import mutate, roulette, splice
from geospiza.lcs.store import Matches, Store, copy_rule, match, specificity, toggle
from geospiza.lcs.world import GOING, player

ENVIRONMENT = -1
LEDGER = np.dtype(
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


class Tuning(NamedTuple):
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


class Board(NamedTuple):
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
    ledger: Array


class Mind(NamedTuple):
    """The rules fill the first slots, one for each strength; children are made in the rest."""

    store: Store
    messages: Array
    strengths: Floats
    everyone: Indices
    tuning: Tuning
    board: Board


@helper
def post_input(board: Board, bits: Array, sender: int) -> None:
    """Make `bits` the only message on the list."""
    for word in range(len(bits)):
        board.posted[0, word] = bits[word]
    board.senders[0], board.backing[0], board.ledger[0].listed = sender, 1.0, 1


@helper
def _gather_bids(mind: Mind, noise: float, stream: Stream) -> int:
    """List the rules that accept a message, with their bids and ranks, and return their number."""
    board, tuning, count, backing = mind.board, mind.tuning, 0, 0.0
    heard, support, bids = board.sums[0], board.sums[1], board.sums[2]
    for message in range(board.ledger[0].listed):
        backing += board.backing[message]
        for slot in board.matches.members[
            : match(mind.store, board.posted[message], board.matches)
        ]:
            if heard[slot] == 0:
                board.candidates[count], support[slot] = slot, 0.0
                count += 1
            heard[slot] += 1
            support[slot] += board.backing[message]
    for place in range(count):
        slot = board.candidates[place]
        bids[slot] = tuning.bid * max(mind.strengths[slot], 0.0)
        if tuning.specificity:
            bids[slot] *= specificity(mind.store, slot) / mind.store.width
        if tuning.support and backing > 0:
            bids[slot] *= support[slot] / backing
        board.keys[0, place] = -bids[slot] - (noise * normal(stream) if noise > 0 else 0.0)
        board.keys[1, place] = slot
    return count


@helper
def _pay(mind: Mind, candidates: Indices, winners: Indices) -> None:
    """Charge the taxes, and pass each winner's bid to the senders of the messages it accepts."""
    board, ledger, strengths = mind.board, mind.board.ledger[0], mind.strengths
    heard, shares, bids, changes = board.sums[0], board.sums[1], board.sums[2], board.sums[3]
    for slot in candidates:
        shares[slot] = 0.0
        changes[slot] -= mind.tuning.bid_tax * strengths[slot]
    for slot in winners:
        shares[slot] = bids[slot] / heard[slot]
    for message in range(ledger.listed):
        sender = board.senders[message]
        for slot in board.matches.members[
            : match(mind.store, board.posted[message], board.matches)
        ]:
            changes[slot] -= shares[slot]
            if sender == ENVIRONMENT:
                ledger.account += shares[slot]
            else:
                changes[sender] += shares[slot]
            if shares[slot] and ledger.paid < len(board.payments):
                payment = board.payments[ledger.paid]
                payment[0], payment[1], payment[2] = slot, sender, shares[slot]
                ledger.paid += 1
    for slot in range(len(strengths)):
        strengths[slot] += changes[slot] - mind.tuning.life_tax * strengths[slot]
        changes[slot] = 0.0


@kernel
def cycle(mind: Mind, places: int, learning: bool, stream: Stream) -> int:
    """Hold an auction for `places` on the list, and return the number of winners.

    Their messages replace the list, the highest bidder's first. With no winner, nothing changes.
    """
    board = mind.board
    count = _gather_bids(mind, mind.tuning.noise if learning else 0.0, stream)
    if count == 0:
        return 0
    winners = board.winners[: min(count, places)]
    find_extremes(board.keys[1, :count], board.keys[0, :count], 1.0, winners)
    for place in range(len(winners)):
        winners[place] = board.candidates[winners[place]]
    if learning:
        _pay(mind, board.candidates[:count], winners)
    for slot in board.candidates[:count]:
        board.sums[0, slot] = 0.0
    for place, slot in enumerate(winners):
        board.senders[place], board.backing[place] = slot, board.sums[2, slot]
        for word in range(board.posted.shape[1]):
            board.posted[place, word] = mind.messages[slot, word]
    board.ledger[0].listed = len(winners)
    return len(winners)


@helper
def _make_child(mind: Mind, child: int, head: int, tail: int, cut: int, stream: Stream) -> None:
    store = mind.store
    splice(store.care, child, head, tail, cut)
    splice(store.value, child, head, tail, cut)
    splice(mind.messages, child, head, tail, cut - store.width)
    mutate(store, child, mind.tuning.mutation_rate, stream)
    if mind.tuning.mutation_rate > 0:
        for position in range(store.width):
            if uniform(stream) < mind.tuning.mutation_rate:
                mind.messages[child, position >> 6] ^= bit(position)


@kernel
def evolve(mind: Mind, stream: Stream) -> None:
    """Replace the weakest rules by the children of pairs drawn in proportion to strength."""
    board, strengths, count = mind.board, mind.strengths, len(mind.strengths)
    weakest, inherited = board.winners[: 2 * mind.tuning.pairs], board.keys[0]
    for place in range(0, len(weakest), 2):
        parents = (
            roulette(strengths, mind.everyone, stream),
            roulette(strengths, mind.everyone, stream),
        )
        cut = 1 + below(stream, 2 * mind.store.width - 1)
        for which in range(2):
            _make_child(
                mind, count + place + which, parents[which], parents[1 - which], cut, stream
            )
            inherited[place + which] = (strengths[parents[0]] + strengths[parents[1]]) / 2
    if len(weakest):
        find_extremes(strengths, strengths, 1.0, weakest)
    for place, slot in enumerate(weakest):
        toggle(mind.store, slot)
        copy_rule(mind.store, count + place, slot)
        toggle(mind.store, slot)
        splice(mind.messages, slot, count + place, count + place, 0)
        strengths[slot] = inherited[place]
        if slot == board.ledger[0].actor:
            board.ledger[0].actor = ENVIRONMENT
    board.ledger[0].generations += 1


@helper(inline=False)
def _act(mind: Mind, bits: Array, sender: int, learning: bool, stream: Stream) -> int:
    """Run the cycles of one decision, and return its action, or -1 if no rule accepts `bits`."""
    tuning, width = mind.tuning, mind.store.width
    post_input(mind.board, bits, sender)
    for turn in range(tuning.cycles):
        if not cycle(mind, 1 if turn == tuning.cycles - 1 else tuning.list_size, learning, stream):
            if turn == 0:
                return -1
            break
    number = 0
    for position in range(width):
        digit = 1 if mind.board.posted[0, position >> 6] & bit(position) else 0
        number = (2 * number + digit) % tuning.actions
    return number


@kernel
def decide(mind: Mind, inputs: Array, chosen: Indices, stream: Stream) -> None:
    """Fill `chosen` with an action for each packed input."""
    for row in range(len(inputs)):
        chosen[row] = max(0, _act(mind, inputs[row], ENVIRONMENT, False, stream))


@helper
def _choose(mind: Mind, scene: Any, bits: Array, stream: Stream) -> int:
    ledger = mind.board.ledger[0]
    # Within an episode the last action brought this input about, so its rule is the sender.
    action = _act(mind, bits, ledger.actor if scene.steps else ENVIRONMENT, True, stream)
    ledger.unmatched = action < 0
    ledger.actor = ENVIRONMENT if action < 0 else mind.board.senders[0]
    return below(stream, mind.tuning.actions) if action < 0 else action


@helper
def _reinforce(mind: Mind, scene: Any, bits: Array, stream: Stream) -> None:
    ledger, tuning = mind.board.ledger[0], mind.tuning
    if ledger.actor != ENVIRONMENT:
        mind.strengths[ledger.actor] += scene.reward
    ledger.steps += 1
    ledger.earned += scene.reward
    due = ledger.steps % tuning.evolve_every == 0 or (tuning.evolve_unmatched and ledger.unmatched)
    if scene.ending != GOING:
        ledger.episodes += 1
        if ledger.episodes % tuning.window == 0:
            due |= ledger.earned / tuning.window < tuning.evolve_below
            ledger.earned = 0.0
    if due:
        evolve(mind, stream)


play = player(_choose, _reinforce)
