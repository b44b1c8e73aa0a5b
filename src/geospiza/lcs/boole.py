"""BOOLE, a classifier system that adjusts strengths over action sets (after Wilson, 1987)."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from geospiza.core.arrays import Array, Floats, Indices
from geospiza.core.bitsets import pack
from geospiza.core.checks import chance, number, positive, store, whole
from geospiza.core.jit import helper, kernel
from geospiza.core.random import Stream, below, below_except, generator, uniform
from geospiza.lcs.agent import Agent
from geospiza.lcs.bits import read_actions, read_bits, split_rules
from geospiza.lcs.environments.base import Environment
from geospiza.lcs.environments.world import episode_loop
from geospiza.lcs.genetics import (
    cover,
    mutate,
    random_symbols,
    roulette,
    splice,
    starting_strengths,
    wildcards_for,
)
from geospiza.lcs.store import (
    MOST_RULES,
    Matches,
    RuleStore,
    copy_rule,
    filled_store,
    match,
    new_matches,
    rules_of,
    specificity,
    toggle,
    vote,
)
from geospiza.lcs.training import Training

_LEAST_STRENGTH = 1e-100


class Parameters(NamedTuple):
    actions: int
    payoff: float
    wrong_payoff: float
    fee: float
    penalty: float
    tax: float
    generality_bonus: float
    birth_rate: float
    crossover_rate: float
    mutation_rate: float
    wildcards: float


class State(NamedTuple):
    """The rules, with one spare slot after them in which a child is made."""

    store: RuleStore
    strengths: Floats
    parameters: Parameters
    matches: Matches
    matched: Indices
    everyone: Indices
    weakness: Floats


@dataclass(frozen=True, kw_only=True, eq=False)
class BOOLE(Agent):
    """A single-step classifier system in which rules that agree share their payoff.

    One matching rule is drawn in proportion to strength, and its action is taken. The matching
    rules with that action are the action set. A reward above 0 counts as a right answer.

    Parameters
    ----------
    start
        The first rules, as ``condition:action``. By default `population` random ones.
    strength
        Their strength: one for all, or one for each.
    payoff, wrong_payoff
        R and R′, shared among the action set after a right or a wrong answer.
    fee
        e, the share of strength that the action set pays first.
    penalty
        p, the share that it loses after a wrong answer. It or `wrong_payoff` must be 0.
    tax
        t, the share that the other matching rules lose.
    generality_bonus
        G: a rule's share of a payoff goes with 1 + G × its fraction of ``#``. Without a penalty,
        a large bonus lets over-general rules take over.
    birth_rate
        The chance of a birth in each trial.
    crossover_rate, mutation_rate
        The chance that a child has two parents, and that each of its symbols changes.
    seed
        Fixes the run.

    Examples
    --------
    >>> from geospiza.lcs import Multiplexer
    >>> BOOLE(seed=1).learn(Multiplexer(6), trials=12_000).score(Multiplexer(6)).success > 0.95
    True
    """

    population: int = 400
    start: Any = None
    strength: Any = 100.0
    payoff: float = 1000.0
    wrong_payoff: float = 0.0
    fee: float = 0.1
    penalty: float = 0.8
    tax: float = 0.1
    generality_bonus: float = 4.0
    birth_rate: float = 1.0
    crossover_rate: float = 0.12
    mutation_rate: float = 0.001

    def __post_init__(self) -> None:
        super().__post_init__()
        shares = "fee", "penalty", "tax", "birth_rate", "crossover_rate", "mutation_rate"
        store(
            self,
            population=whole("population", self.population, 2, MOST_RULES),
            payoff=positive("payoff", self.payoff),
            wrong_payoff=number("wrong_payoff", self.wrong_payoff, 0, self.payoff),
            generality_bonus=number("generality_bonus", self.generality_bonus, 0, 1e6),
            **{name: chance(name, getattr(self, name)) for name in shares},
        )
        if self.wrong_payoff and self.penalty:
            raise ValueError("wrong_payoff and penalty cannot both be above 0; pass penalty=0")
        if self.start is None:
            starting_strengths(self.strength, self.population)
        else:
            symbols, outcomes = split_rules(self.start, "action")
            self.memory.state = self._new_state(symbols, read_actions(outcomes))

    @property
    def rules(self) -> list[str]:
        """The rules, as ``condition:action``."""
        return rules_of(self._store)

    @property
    def strengths(self) -> Floats:
        """The strength of each rule."""
        return np.array(self._state.strengths[:-1])

    def reinforce(self, bits: Any, action: int, *, correct: bool) -> None:
        """Adjust the strengths for one decision of your own, with no birth."""
        (packed,) = pack(read_bits(bits, self._store.width))
        _reinforce_once(self._state, packed, whole("action", action, 0, 2**31), bool(correct))

    def _new_state(self, symbols: Array, actions: Indices) -> State:
        count, width = symbols.shape
        rules = filled_store(symbols, actions, spare=1)
        settings = {name: getattr(self, name) for name in Parameters._fields[1:-1]}
        return State(
            rules,
            np.append(starting_strengths(self.strength, count), 0.0),
            Parameters(actions=2, wildcards=_wildcards(width), **settings),
            new_matches(rules),
            np.zeros(1, np.int64),
            np.arange(count),
            np.empty(count),
        )

    def _prepare(self, environment: Environment) -> None:
        if environment.multi_step:
            raise ValueError("BOOLE learns single-step tasks only; use XCS for this environment")
        if self.memory.state is None:
            random, width = generator(self.memory.stream), environment.bits
            symbols = random_symbols(random, (self.population, width), _wildcards(width))
            actions = random.integers(environment.actions, size=self.population)
            self.memory.state = self._new_state(symbols, actions)
        parameters = self._state.parameters._replace(actions=environment.actions)
        self.memory.state = self._state._replace(parameters=parameters)

    def _training(self, environment: Environment, trials: int) -> Training:
        return Training(self, _play, environment, trials)

    def _record_of(self, state: State) -> dict[str, Any]:
        return {"rules": rules_of(state.store), "strengths": state.strengths[:-1]}

    def _state_from(self, record: dict[str, Any], environment: Environment) -> State:
        symbols, outcomes = split_rules(record["rules"], "action")
        state = self._new_state(symbols, read_actions(outcomes))
        state.strengths[:-1] = record["strengths"]
        return state._replace(parameters=self._state.parameters)

    def _decide(self, inputs: Array) -> Indices:
        return vote(self._store, inputs, self._state.strengths)


def _wildcards(width: int) -> float:
    return wildcards_for(width, specified=8, least=1 / 3)


@helper
def _share_weight(state: State, slot: int) -> float:
    generality = 1.0 - specificity(state.store, slot) / state.store.width
    return 1.0 + state.parameters.generality_bonus * generality


@helper(inline=False)
def _adjust(state: State, members: Indices, action: int, correct: bool) -> None:
    parameters, strengths, total = state.parameters, state.strengths, 0.0
    for slot in members:
        if state.store.actions[slot] == action:
            total += _share_weight(state, slot)
    payoff = parameters.payoff if correct else parameters.wrong_payoff
    kept = 1.0 if correct else 1.0 - parameters.penalty
    for slot in members:
        if state.store.actions[slot] == action:
            share = payoff * _share_weight(state, slot) / total
            strengths[slot] = (strengths[slot] * (1.0 - parameters.fee) + share) * kept
        else:
            strengths[slot] *= 1.0 - parameters.tax


@kernel
def _reinforce_once(state: State, bits: Array, action: int, correct: bool) -> None:
    _adjust(
        state, state.matches.members[: match(state.store, bits, state.matches)], action, correct
    )


@helper(inline=False)
def _replace_weak(state: State, strength: float, stream: Stream) -> int:
    """Put the child in place of a rule drawn in proportion to 1 / strength, and return the slot."""
    for slot in range(len(state.weakness)):
        state.weakness[slot] = 1.0 / max(state.strengths[slot], _LEAST_STRENGTH)
    slot = roulette(state.weakness, state.everyone, stream)
    toggle(state.store, slot)
    copy_rule(state.store, len(state.everyone), slot)
    toggle(state.store, slot)
    state.strengths[slot] = strength
    return slot


@helper
def _give_birth(state: State, stream: Stream) -> None:
    rules, strengths, parameters, child = (
        state.store,
        state.strengths,
        state.parameters,
        len(state.everyone),
    )
    first = roulette(strengths, state.everyone, stream)
    copy_rule(rules, first, child)
    if uniform(stream) < parameters.crossover_rate:
        second, cut = roulette(strengths, state.everyone, stream), 1 + below(stream, rules.width)
        splice(rules.care, child, second, first, cut)
        splice(rules.value, child, second, first, cut)
        gifts = strengths[first] / 3, strengths[second] / 3
        strengths[second] -= gifts[1]
    else:
        gifts = strengths[first] / 2, 0.0
    strengths[first] -= gifts[0]
    mutate(rules, child, parameters.mutation_rate, stream)
    if uniform(stream) < parameters.mutation_rate:
        rules.actions[child] = below_except(stream, parameters.actions, rules.actions[child])
    _replace_weak(state, gifts[0] + gifts[1], stream)


@helper
def _choose(state: State, trial: Any, bits: Array, stream: Stream) -> int:
    rules, members, child = state.store, state.matches.members, len(state.everyone)
    matched = match(rules, bits, state.matches)
    if matched == 0:
        cover(rules, child, bits, state.parameters.wildcards, stream)
        rules.actions[child] = below(stream, state.parameters.actions)
        mean = 0.0
        for strength in state.strengths:
            mean += strength / child
        members[0], matched = _replace_weak(state, mean, stream), 1
    state.matched[0] = matched
    return int(rules.actions[roulette(state.strengths, members[:matched], stream)])


@helper
def _reinforce(state: State, trial: Any, bits: Array, stream: Stream) -> None:
    _adjust(state, state.matches.members[: state.matched[0]], trial.action, trial.reward > 0)
    if uniform(stream) < state.parameters.birth_rate:
        _give_birth(state, stream)


_play = episode_loop(_choose, _reinforce)
