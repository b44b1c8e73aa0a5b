"""RUDI, a genetic algorithm over whole lists of rules (after Grefenstette, 1988)."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from geospiza.checkpoint.options import CheckpointLike
from geospiza.core.arrays import Array, Floats, Indices
from geospiza.core.checks import chance, one_of, positive, store, whole
from geospiza.core.random import generator
from geospiza.lcs.agent import Agent
from geospiza.lcs.bits import read_actions, split_rules
from geospiza.lcs.credit import BUCKET_BRIGADE, CREDITS, NO_CREDIT, State, decide, new_state, play
from geospiza.lcs.environments.base import Environment
from geospiza.lcs.environments.world import IDLE
from geospiza.lcs.genetics import random_symbols, wildcards_for
from geospiza.lcs.store import MOST_RULES, RuleStore, filled_store, rules_of
from geospiza.lcs.training import Training

_SYMBOLS = "01#"


@dataclass
class _Generation:
    """Lists of rules, a row each, and how far their evaluation has come.

    A rule is a record of its `symbols`, its `action` and its two `strengths`.
    """

    lists: Array
    best: State
    earned: Floats
    played: int = 0
    history: list[float] = field(default_factory=list)

    @property
    def store(self) -> RuleStore:
        return self.best.store


@dataclass(frozen=True, kw_only=True, eq=False)
class RUDI(Agent):
    """Evolves lists of rules, each of which plays as a `RuleList`.

    A list's fitness is its mean reward. Profit sharing settles conflicts within a list. Rules that
    fire in succession get similar bucket-brigade strengths, so sorting a list by them makes such
    rules neighbours, which crossover seldom parts. The best list is kept, and it predicts.

    Parameters
    ----------
    population, length
        The number of lists, and of rules in each.
    episodes
        The number that each list plays in a generation. It takes a task's starts in turn.
    wildcards
        The chance of ``#`` in the first rules: by default 0.6, or more beyond 10 bits.
    credit, rate, strength
        As in `RuleList`.
    clustering
        Whether to sort each list by bucket-brigade strength.
    crossover_rate
        The chance that a child takes a stretch of its ring of rules from a second parent.
    mutation_rate
        The chance, for each rule, that one symbol or its action changes.
    seed
        Fixes the run.

    Examples
    --------
    >>> from geospiza.lcs import RewardGrid
    >>> RUDI(seed=1).learn(RewardGrid(), generations=40).score(RewardGrid()).reward > 960
    True
    """

    population: int = 50
    length: int = 32
    episodes: int = 64
    wildcards: float | None = None
    credit: str = "profit sharing"
    rate: float = 0.1
    strength: float = 100.0
    clustering: bool = True
    crossover_rate: float = 0.8
    mutation_rate: float = 0.05

    def __post_init__(self) -> None:
        super().__post_init__()
        shares = "rate", "crossover_rate", "mutation_rate"
        store(
            self,
            population=whole("population", self.population, 2, MOST_RULES),
            length=whole("length", self.length, 1, MOST_RULES // self.population),
            episodes=whole("episodes", self.episodes, 1, 10**9),
            wildcards=None if self.wildcards is None else chance("wildcards", self.wildcards),
            credit=one_of("credit", self.credit, CREDITS),
            strength=positive("strength", self.strength),
            clustering=one_of("clustering", self.clustering, (True, False)),
            **{name: chance(name, getattr(self, name)) for name in shares},
        )

    def learn(
        self,
        environment: Any,
        trials: int | None = None,
        *,
        generations: int | None = None,
        max_time: float | None = None,
        checkpoint: CheckpointLike = None,
        progress: bool | None = None,
    ) -> Self:
        """Learn for `trials` episodes, or for `generations` of population × episodes each."""
        if generations is not None:
            if trials is not None:
                raise TypeError("give trials or generations, not both")
            trials = whole("generations", generations, least=0) * self.population * self.episodes
        return super().learn(
            environment, trials, max_time=max_time, checkpoint=checkpoint, progress=progress
        )

    @property
    def rules(self) -> list[str]:
        """The best list, as ``condition:action``."""
        return rules_of(self._store)

    @property
    def history(self) -> Floats:
        """The mean reward of all lists in each finished generation."""
        return np.array(self._state.history)

    def _prepare(self, environment: Environment) -> None:
        if self.memory.state is not None:
            return
        width, random = environment.bits, generator(self.memory.stream)
        rule = [("symbols", "U1", (width,)), ("action", np.int64), ("strengths", float, (2,))]
        lists = np.zeros((self.population, self.length), rule)
        usual = wildcards_for(width, specified=4, least=0.6)
        wildcards = usual if self.wildcards is None else self.wildcards
        lists["symbols"] = random_symbols(random, (*lists.shape, width), wildcards)
        lists["action"] = random.integers(environment.actions, size=lists.shape)
        lists["strengths"] = self.strength
        first = _state_of(self, lists[0], environment.actions)
        self.memory.state = _Generation(lists, first, np.zeros(self.population))

    def _training(self, environment: Environment, trials: int) -> "_ListTraining":
        return _ListTraining(self, environment, trials)

    def _record_of(self, state: _Generation) -> dict[str, Any]:
        rules = state.lists.ravel()
        texts = map("{}:{}".format, map("".join, rules["symbols"].tolist()), rules["action"])
        return {"rules": list(texts), "strengths": rules["strengths"], "history": state.history}

    def _state_from(self, record: dict[str, Any], environment: Environment) -> _Generation:
        rules = self._state.lists.flatten()
        rules["symbols"], outcomes = split_rules(record["rules"], "action")
        rules["action"], rules["strengths"] = read_actions(outcomes), record["strengths"]
        lists = rules.reshape(self.population, self.length)
        best = _state_of(self, lists[0], environment.actions)
        return _Generation(lists, best, np.zeros(self.population), history=record["history"])

    def _decide(self, inputs: Array) -> Indices:
        return decide(self._state.best, inputs)


def _state_of(settings: RUDI, rules: Array, actions: int) -> State:
    conditions = filled_store(rules["symbols"], rules["action"])
    return new_state(conditions, rules["strengths"].T, settings.credit, settings.rate, actions)


class _ListTraining(Training):
    """Evaluates the lists one after another, and breeds them when all have played."""

    given = (*Training.given, "settings")

    def __init__(self, agent: RUDI, environment: Environment, trials: int) -> None:
        super().__init__(agent, play, environment, trials)
        # A copy, as the agent itself leads to its memory, which a checkpoint must hold.
        self.settings = replace(agent)
        self.playing: State | None = None

    def _advance(self) -> None:
        agent, generation, trial = self.settings, self.memory.state, self.episode.status[0]
        row, played = divmod(generation.played, agent.episodes)
        if self.playing is None or trial["stage"] == IDLE:
            self.playing = _state_of(agent, generation.lists[row], self.environment.actions)
            # A generation's lists meet the same starts, and the next generation those after them.
            trial["turn"] = len(generation.history) * agent.episodes + played
            trial["earned"] = generation.earned[row]
        episodes = min(agent.episodes - played, self.trials - self.done)
        generation.played += self._play(self.playing, episodes)
        generation.lists[row]["strengths"] = self.playing.strengths[:NO_CREDIT].T
        generation.earned[row] = trial["earned"]
        if generation.played == agent.population * agent.episodes:
            self._breed()

    def _breed(self) -> None:
        agent, generation, actions = self.settings, self.memory.state, self.environment.actions
        random, earned = generator(self.memory.stream), generation.earned
        lists = clustered(generation.lists) if agent.clustering else generation.lists
        rivals = random.integers(len(lists), size=(2, 2, len(lists)))
        mothers, fathers = lists[np.where(earned[rivals[0]] >= earned[rivals[1]], *rivals)]
        children = _cross(mothers, fathers, agent.crossover_rate, random)
        _mutate(children, agent.mutation_rate, actions, random)
        children[0] = lists[earned.argmax()]
        generation.history.append(float(earned.mean()) / agent.episodes)
        generation.lists, generation.best = children, _state_of(agent, children[0], actions)
        generation.earned, generation.played = np.zeros(len(lists)), 0


def clustered(lists: Array) -> Array:
    """Return each list sorted by bucket-brigade strength."""
    order = np.argsort(lists["strengths"][..., BUCKET_BRIGADE], axis=1, kind="stable")
    return np.take_along_axis(lists, order, axis=1)


def _cross(mothers: Array, fathers: Array, rate: float, random: np.random.Generator) -> Array:
    count, length = mothers.shape
    start, span = random.integers(length, size=(2, count, 1))
    crossed = random.random((count, 1)) < rate
    return np.where(crossed & ((np.arange(length) - start) % length < span), fathers, mothers)


def _mutate(lists: Array, rate: float, actions: int, random: np.random.Generator) -> None:
    width = lists["symbols"].shape[-1]
    for row, place in np.argwhere(random.random(lists.shape) < rate):
        rule, position = lists[row, place], random.integers(width + 1)
        if position == width:
            rule["action"] = (rule["action"] + random.integers(1, actions)) % actions
        else:
            others = _SYMBOLS.replace(rule["symbols"][position], "")
            rule["symbols"][position] = others[random.integers(2)]
