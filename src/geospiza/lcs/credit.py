"""Profit sharing and the bucket brigade on a fixed list of rules (Grefenstette, 1988)."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from geospiza.core.arrays import Array, Floats, Indices
from geospiza.core.checks import chance, one_of, store
from geospiza.core.jit import helper
from geospiza.core.random import Stream, below
from geospiza.lcs.agent import Agent
from geospiza.lcs.bits import read_actions, split_rules
from geospiza.lcs.environments.base import Environment
from geospiza.lcs.environments.world import ENDED, GOING, episode_loop
from geospiza.lcs.genetics import as_weight, roulette, starting_strengths
from geospiza.lcs.store import Matches, RuleStore, filled_store, match, new_matches, rules_of, vote
from geospiza.lcs.training import Training

CREDITS = ("profit sharing", "bucket brigade", "none")
PROFIT_SHARING, BUCKET_BRIGADE, NO_CREDIT = range(3)

_EPISODE = np.dtype([("last", np.int64), ("since_last", np.float64), ("earned", np.float64)])
"""The rule that fired last, or -1; the reward since then; and the reward in all."""


class State(NamedTuple):
    """`strengths` has a row for each of `CREDITS`, and the row `credit` settles conflicts."""

    store: RuleStore
    strengths: Floats
    credit: int
    rate: float
    actions: int
    matches: Matches
    fired: Array
    episode: Array


def new_state(rules: RuleStore, strengths: Floats, credit: str, rate: float, actions: int) -> State:
    """Return a state whose rules have `strengths`: one row for both schemes, or a row for each."""
    count = len(rules.actions)
    rows = np.ones((len(CREDITS), count))
    rows[:NO_CREDIT] = strengths
    room = new_matches(rules), np.zeros(count, bool), np.zeros(1, _EPISODE)
    return State(rules, rows, CREDITS.index(credit), rate, actions, *room)


@dataclass(frozen=True, kw_only=True, eq=False)
class RuleList(Agent):
    """Fixed rules, of which one fires at each step, drawn in proportion to its strength.

    Each rule keeps two strengths. Under *profit sharing*, a rule that fired in an episode moves
    once towards the episode's whole reward. Under the *bucket brigade*, it moves towards the
    strength of the rule that fires next plus any reward in between. Where no rule matches
    in `learn`, the action is random.

    Parameters
    ----------
    start
        The rules, as ``condition:action``.
    credit
        The strength that settles conflicts: "profit sharing", "bucket brigade" or "none".
    rate
        b, the share of the way that a strength moves.
    strength
        The first strength: one for all rules, or one for each.
    seed
        Fixes the run.

    Examples
    --------
    >>> from geospiza.lcs import TwoPaths
    >>> rules = RuleList(start=TwoPaths.RULES).learn(TwoPaths("A"), trials=2)
    >>> rules.profit_sharing[[0, 2, 5]], rules.bucket_brigade[[0, 2, 5]]
    (array([271., 271., 271.]), array([100., 109., 271.]))
    """

    start: Any
    credit: str = "profit sharing"
    rate: float = 0.1
    strength: Any = 100.0

    def __post_init__(self) -> None:
        super().__post_init__()
        store(self, credit=one_of("credit", self.credit, CREDITS), rate=chance("rate", self.rate))
        symbols, outcomes = split_rules(self.start, "action")
        rules = filled_store(symbols, read_actions(outcomes))
        strengths = starting_strengths(self.strength, len(symbols))
        self.memory.state = new_state(rules, strengths, self.credit, self.rate, 0)

    @property
    def rules(self) -> list[str]:
        """The rules, as ``condition:action``."""
        return rules_of(self._store)

    @property
    def profit_sharing(self) -> Floats:
        """Each rule's strength under profit sharing: an estimate of the episode's reward."""
        return np.array(self._state.strengths[PROFIT_SHARING])

    @property
    def bucket_brigade(self) -> Floats:
        """Each rule's strength under the bucket brigade: an estimate of the next rule's."""
        return np.array(self._state.strengths[BUCKET_BRIGADE])

    def _prepare(self, environment: Environment) -> None:
        self.memory.state = self._state._replace(actions=environment.actions)

    def _training(self, environment: Environment, trials: int) -> Training:
        return Training(self, play, environment, trials)

    def _record_of(self, state: State) -> dict[str, Any]:
        return {"rules": rules_of(state.store), "strengths": state.strengths[:NO_CREDIT]}

    def _state_from(self, record: dict[str, Any], environment: Environment) -> State:
        strengths = np.array(record["strengths"])
        return new_state(self._store, strengths, self.credit, self.rate, environment.actions)

    def _decide(self, inputs: Array) -> Indices:
        return decide(self._state, inputs)


def decide(state: State, inputs: Array) -> Indices:
    """Return for each packed input the action that is likeliest to be drawn."""
    return vote(state.store, inputs, as_weight(state.strengths[state.credit]))


@helper
def _pass_bucket(state: State, next_strength: float) -> None:
    episode, strengths = state.episode[0], state.strengths[BUCKET_BRIGADE]
    if episode.last >= 0:
        target = episode.since_last + next_strength
        strengths[episode.last] += state.rate * (target - strengths[episode.last])
    episode.since_last = 0.0


@helper
def _choose(state: State, trial: Any, bits: Array, stream: Stream) -> int:
    episode = state.episode[0]
    if trial.steps == 0:
        episode.last, episode.earned = -1, 0.0
        for slot in range(len(state.fired)):
            state.fired[slot] = False
    matched = match(state.store, bits, state.matches)
    if matched == 0:
        return below(stream, state.actions)
    slot = roulette(state.strengths[state.credit], state.matches.members[:matched], stream)
    _pass_bucket(state, state.strengths[BUCKET_BRIGADE, slot])
    episode.last, state.fired[slot] = slot, True
    return int(state.store.actions[slot])


@helper
def _reinforce(state: State, trial: Any, bits: Array, stream: Stream) -> None:
    episode, strengths = state.episode[0], state.strengths[PROFIT_SHARING]
    episode.earned += trial.reward
    episode.since_last += trial.reward
    if trial.ending == ENDED:
        _pass_bucket(state, 0.0)
    if trial.ending != GOING:
        for slot in range(len(strengths)):
            if state.fired[slot]:
                strengths[slot] += state.rate * (episode.earned - strengths[slot])


play = episode_loop(_choose, _reinforce)
