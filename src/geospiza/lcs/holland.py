"""Holland's classifier system: a message list, an auction and the bucket brigade.

It follows Holland (1986) as Goldberg (1989, chapter 6) presents it.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from geospiza.core.arrays import Array, Floats, Indices
from geospiza.core.bitsets import pack
from geospiza.core.checks import chance, number, one_of, store, whole
from geospiza.core.random import generator
from geospiza.lcs.agent import Agent
from geospiza.lcs.bits import read_bits, read_symbols, spell, split_rules
from geospiza.lcs.environments.base import Environment
from geospiza.lcs.environments.world import REWARD
from geospiza.lcs.genetics import random_symbols, starting_strengths, wildcards_for
from geospiza.lcs.holland_cycle import (
    COUNTERS,
    ENVIRONMENT,
    MessageBoard,
    Parameters,
    State,
    cycle,
    decide,
    evolve,
    play,
)
from geospiza.lcs.holland_trace import Cycle, Message, Payment, Trace
from geospiza.lcs.store import MOST_RULES, RuleStore, conditions_of, filled_store, new_matches
from geospiza.lcs.training import Training

_NEVER = 2**62
_GIVEN_STRENGTH = 200.0
_RANDOM_BID_TAX = 0.003
_MOST_PAYMENTS = 1_000_000


@dataclass(frozen=True, kw_only=True, eq=False)
class ClassifierSystem(Agent):
    """Rules that bid to post messages, and pay the senders of those that they answer.

    `run` follows one input cycle by cycle. In `learn`, each input gets `cycles` cycles, the last
    with one place on the list; the winning message, read as a binary number modulo the number of
    actions, is the action. Its rule gets the reward, and is the sender of the episode's next input.

    Parameters
    ----------
    start
        The first rules, as ``condition:message``. By default `population` random ones.
    strength
        One for all rules, or one for each. By default 200; random rules get what a rule that
        always earns 1000 would hold, so that each is tried.
    bid
        The share of its strength that a rule bids.
    list_size
        The places on the list, which go to the highest bids, ties to the earlier rule. By default
        every rule that matches wins one.
    noise
        The standard deviation of noise added to bids for ranking, though not for payment.
    specificity, support
        Whether to multiply a bid by the rule's fraction of symbols other than ``#``; and by the
        share, of the bids behind all the list's messages, that is behind those it accepts.
    life_tax, bid_tax
        The share of strength that every rule, and every rule that matches, loses in a cycle.
    cycles
        The cycles from an input to an action.
    pairs
        The pairs of children that replace the weakest rules in each run of the genetic algorithm.
        By default one pair for each 100 rules.
    mutation_rate
        The chance that each of a child's symbols changes.
    evolve_every, evolve_unmatched, evolve_below, window
        The genetic algorithm's triggers in `learn`: every so many steps (None for never); an input
        that no rule accepts; and a mean reward under `evolve_below` in `window` episodes.
    seed
        Fixes the run.

    Notes
    -----
    With rules of your own the defaults are the textbook's. Random rules learn little under those,
    so for them `specificity` is on and `bid_tax` is 0.003 unless you say otherwise.

    Examples
    --------
    >>> system = ClassifierSystem(start=["01##:0000", "00#0:1100", "11##:1000", "##00:0001"])
    >>> system.run("0111", reward=60)[-1].strengths
    (220.0, 218.0, 196.2, 205.8)
    """

    population: int = 400
    start: Any = None
    strength: Any = None
    bid: float = 0.1
    list_size: int | None = None
    noise: float = 0.0
    specificity: bool | None = None
    support: bool = False
    life_tax: float = 0.0
    bid_tax: float | None = None
    cycles: int = 1
    pairs: int | None = None
    mutation_rate: float = 0.0
    evolve_every: int | None = 100
    evolve_unmatched: bool = False
    evolve_below: float | None = None
    window: int = 50

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.specificity is None:
            store(self, specificity=self.start is None)
        if self.bid_tax is None:
            store(self, bid_tax=_RANDOM_BID_TAX if self.start is None else 0.0)
        shares = "bid", "life_tax", "bid_tax", "mutation_rate"
        switches = "specificity", "support", "evolve_unmatched"
        counts = [n for n in ("list_size", "pairs", "evolve_every") if getattr(self, n) is not None]
        store(
            self,
            population=whole("population", self.population, 2, MOST_RULES),
            noise=number("noise", self.noise, 0, 1e300),
            cycles=whole("cycles", self.cycles, 1, 1000),
            window=whole("window", self.window, 1, _NEVER),
            **{name: chance(name, getattr(self, name)) for name in shares},
            **{name: bool(one_of(name, getattr(self, name), (True, False))) for name in switches},
            **{name: whole(name, getattr(self, name), 1, _NEVER) for name in counts},
        )
        if self.evolve_below is not None:
            store(self, evolve_below=number("evolve_below", self.evolve_below))
        if self.start is None:
            self._parameters(self.population)
            starting_strengths(0 if self.strength is None else self.strength, self.population)
        else:
            self.memory.state = self._new_state(*_read_rules(self.start), _GIVEN_STRENGTH)

    @property
    def rules(self) -> list[str]:
        """The rules, as ``condition:message``."""
        return _spell_rules(self._state)

    @property
    def strengths(self) -> Floats:
        """The strength of each rule."""
        return np.array(self._state.strengths)

    @property
    def generations(self) -> int:
        """The number of times that the genetic algorithm has run."""
        return int(self._state.board.counters[0]["generations"])

    def evolve(self) -> None:
        """Run the genetic algorithm once."""
        evolve(self._state, self.memory.stream)

    def run(self, message: Any, *, reward: float = 0.0, max_cycles: int = 100) -> Trace:
        """Post one input and cycle until nothing matches, changing the strengths.

        The `reward` then goes to the rule that fired last; of several, to the highest bidder.
        """
        bits = pack(read_bits(message, self._store.width, "message"))
        if len(bits) != 1:
            raise ValueError(f"run takes one message, not {len(bits)}")
        reward = number("reward", reward, -1e300, 1e300)
        room = np.empty((min(len(self._state.strengths) ** 2, _MOST_PAYMENTS), 3))
        state = self._state._replace(board=self._state.board._replace(payments=room))
        board, counters, cycles = state.board, state.board.counters[0], []
        board.posted[0], board.senders[0], board.backing[0] = bits[0], ENVIRONMENT, 1.0
        counters["listed"] = 1
        for _ in range(whole("max_cycles", max_cycles, least=1)):
            before, counters["paid"] = _snapshot(state), 0
            if not cycle(state, state.parameters.list_size, True, self.memory.stream):
                break
            paid = [Payment(int(a), _rule(b), c) for a, b, c in room[: counters["paid"]].tolist()]
            cycles.append(before._replace(payments=tuple(paid)))
        cycles.append(_snapshot(state))
        if reward and (last := _rule(board.senders[0])) is not None:
            state.strengths[last] += reward
            cycles[-1] = cycles[-1]._replace(payments=(Payment(None, last, reward),))
        return Trace((*cycles, _snapshot(state)._replace(messages=())))

    def _parameters(self, count: int) -> Parameters:
        if self.pairs is not None and 2 * self.pairs > count:
            raise ValueError(f"pairs must be at most half of the {count} rules, not {self.pairs}")
        settings = {name: getattr(self, name) for name in Parameters._fields[:-1]}
        settings |= {
            "list_size": self.list_size or count,
            "pairs": self.pairs or min(count // 2, -(-count // 100)),
            "evolve_every": self.evolve_every or _NEVER,
            "evolve_below": -math.inf if self.evolve_below is None else self.evolve_below,
        }
        return Parameters(**settings, actions=2)

    def _new_state(self, symbols: Array, messages: Array, strength: float) -> State:
        count = len(symbols)
        parameters = self._parameters(count)
        rules = filled_store(symbols, 0, spare=2 * parameters.pairs)
        packed = np.zeros_like(rules.care)
        packed[:count] = pack(messages)
        strengths = starting_strengths(strength if self.strength is None else self.strength, count)
        board = _new_board(rules, count)
        return State(rules, packed, strengths, np.arange(count), parameters, board)

    def _prepare(self, environment: Environment) -> None:
        if math.log2(environment.actions) > environment.bits:
            raise ValueError(
                f"messages of {environment.bits} bits cannot name {environment.actions} actions"
            )
        if self.memory.state is None:
            random, shape = generator(self.memory.stream), (self.population, environment.bits)
            symbols = random_symbols(random, shape, wildcards_for(shape[1], specified=4, least=0.4))
            messages, strength = random.random(shape) < 0.5, REWARD / max(self.bid, 1e-3)
            self.memory.state = self._new_state(symbols, messages, strength)
        parameters = self._state.parameters._replace(actions=environment.actions)
        self.memory.state = self._state._replace(parameters=parameters)

    def _training(self, environment: Environment, trials: int) -> Training:
        return Training(self, play, environment, trials)

    def _record_of(self, state: State) -> dict[str, Any]:
        return {"rules": _spell_rules(state), "strengths": state.strengths}

    def _state_from(self, record: dict[str, Any], environment: Environment) -> State:
        state = self._new_state(*_read_rules(record["rules"]), 0.0)
        state.strengths[:] = record["strengths"]
        return state._replace(parameters=state.parameters._replace(actions=environment.actions))

    def _decide(self, inputs: Array) -> Indices:
        state = self._state._replace(board=_new_board(self._store, len(self._state.strengths)))
        chosen = np.empty(len(inputs), np.int64)
        decide(state, inputs.copy(), chosen, self.memory.stream)
        return chosen


def _read_rules(rules: Any) -> tuple[Array, Array]:
    symbols, outcomes = split_rules(rules, "message")
    return symbols, read_symbols(outcomes, "01", "message", symbols.shape[1]) == "1"


def _spell_rules(state: State) -> list[str]:
    messages = spell(state.messages[state.everyone], state.store.width)
    return list(map("{}:{}".format, conditions_of(state.store, state.everyone), messages))


def _new_board(rules: RuleStore, count: int) -> MessageBoard:
    senders, candidates, winners = np.zeros((3, count), np.int64)
    return MessageBoard(
        np.zeros_like(rules.care),
        senders,
        np.zeros(count),
        new_matches(rules),
        candidates,
        winners,
        np.zeros((4, count)),
        np.zeros((2, count)),
        np.empty((0, 3)),
        np.zeros(1, COUNTERS),
    )


def _rule(index: float) -> int | None:
    return None if index == ENVIRONMENT else int(index)


def _snapshot(state: State) -> Cycle:
    board, counters = state.board, state.board.counters[0]
    texts = spell(board.posted[: counters["listed"]], state.store.width)
    messages = tuple(map(Message, texts, map(_rule, board.senders)))
    return Cycle(tuple(state.strengths.tolist()), float(counters["account"]), messages, ())
