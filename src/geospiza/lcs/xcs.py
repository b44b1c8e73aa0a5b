"""XCS (Wilson, 1995), whose rules are fit in so far as they predict their payoff accurately."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from geospiza.core.arrays import Array, Indices
from geospiza.core.checks import chance, number, one_of, positive, store, whole
from geospiza.lcs.agent import Agent
from geospiza.lcs.bits import read_symbols
from geospiza.lcs.environments.base import Environment
from geospiza.lcs.genetics import wildcards_for
from geospiza.lcs.store import (
    MOST_RULES,
    conditions_of,
    new_matches,
    packed_conditions,
    used_slots,
    vote,
)
from geospiza.lcs.training import Training
from geospiza.lcs.xcs_cycle import Parameters, State, play
from geospiza.lcs.xcs_population import keep_fittest, new_population, repopulate

_RECENT_INPUTS = 2**14
# The estimates that a checkpoint records, by their keys in the file, which must not change.
_RECORDED = {name: name for name in ("prediction", "error", "fitness", "experience")}
_RECORDED |= {"niche": "action_set_size", "copies": "numerosity"}


class Classifier(NamedTuple):
    """A rule of `XCS`. Its numerosity counts its copies, and its experience its updates."""

    condition: str
    action: Any
    prediction: float
    error: float
    fitness: float
    numerosity: int
    experience: int


@dataclass(frozen=True, kw_only=True, eq=False)
class XCS(Agent):
    """Learns the payoff of every action for every input, in rules as general as stay accurate.

    A setting left at None is chosen from the first environment: the length of its inputs, its
    number of actions, and whether it has several steps. `settings` shows what was chosen.

    Parameters
    ----------
    supervised
        Learn from the right answers instead of rewards, as UCS does (Bernadó-Mansilla and
        Garrell, 2003). A rule's error is then 1000 times its share of mistakes, and only rules
        for the right action are bred.
    population
        N, the most rules, counting copies.
    wildcards
        The chance of ``#``, or of the whole range, at each position of a covering rule.
    learning_rate
        β.
    tolerance
        ε0, the error under which a rule is accurate, as a share of the greatest reward seen.
    accuracy_drop, accuracy_power
        α and ν: any other rule's accuracy is α (ε0 / error)^ν.
    discount
        γ, the worth of a payoff one step later.
    exploration
        The chance that an action in `learn` is random rather than the best.
    ga_interval
        The mean number of steps between runs of the genetic algorithm in an action set.
    tournament
        The share of an action set that competes to be a parent.
    crossover_rate, mutation_rate
        The chance of uniform crossover, and that each symbol or interval, and the action, change.
    child_subsumption, niche_subsumption, subsumption_age
        Whether an accurate rule with more than so many updates absorbs the children that it
        covers, and the rules that it covers in an action set that is about to breed.
    deletion_age, deletion_fraction
        A rule with more than so many updates, and under this fraction of the mean fitness, is
        deleted sooner.
    seed
        Fixes the run.

    Examples
    --------
    >>> from geospiza.lcs import Multiplexer
    >>> agent = XCS(seed=1).learn(Multiplexer(6), trials=10_000)
    >>> agent.predict([[1, 0, 0, 0, 1, 0]]), len(agent.compact().rules)
    (array([1]), 16)
    """

    _has_intervals = True
    supervised: bool = False
    population: int | None = None
    wildcards: float | None = None
    learning_rate: float | None = None
    tolerance: float | None = None
    accuracy_drop: float = 0.1
    accuracy_power: int = 5
    discount: float = 0.71
    exploration: float = 1.0
    ga_interval: float | None = None
    tournament: float = 0.4
    crossover_rate: float = 1.0
    mutation_rate: float | None = None
    child_subsumption: bool = True
    niche_subsumption: bool | None = None
    subsumption_age: int | None = None
    deletion_age: int = 20
    deletion_fraction: float = 0.1

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, check in _CHECKS.items():
            if getattr(self, name) is not None or getattr(XCS, name) is not None:
                store(self, **{name: check(name, getattr(self, name))})

    @property
    def settings(self) -> dict[str, Any]:
        """Every setting, with those chosen from the environment filled in."""
        chosen = self._state.parameters._asdict() | {"population": self._state.population.limit}
        return {name: chosen.get(name, getattr(self, name)) for name in _CHECKS}

    @property
    def rules(self) -> list[Classifier]:
        """The distinct rules, those with most copies first."""
        store, estimates = self._store, self._state.population.rules
        slots = used_slots(store)
        slots = slots[np.argsort(-estimates["numerosity"][slots], kind="stable")]
        names = "prediction", "error", "fitness", "numerosity", "experience"
        columns = [self._coding.labels(store.actions), *(estimates[name] for name in names)]
        values = [column[slots].tolist() for column in columns]
        if store.intervals:
            conditions = self._coding.conditions(store.care[slots], store.value[slots])
        else:
            conditions = conditions_of(store, slots)
        return list(map(Classifier, conditions, *values))

    def compact(self) -> Self:
        """Keep only the rules that are the fittest for some action on some recent input.

        The recent inputs are the last 16,384. Returns the agent, which can learn on.
        """
        state = self._state
        seen = state.population.totals[0]["clock"]
        inputs = state.recent[1 : seen + 1] if seen < len(state.recent) else state.recent
        if not len(inputs):
            return self
        kept = np.zeros(len(state.action_set), bool)
        fittest = np.empty(len(state.prediction_array), np.int64)
        keep_fittest(state.population, inputs, state.matches, fittest, kept)
        return self

    def _prepare(self, environment: Environment) -> None:
        if self.supervised and not environment.labelled:
            raise ValueError(
                "supervised learning needs the right answers, which Multiplexer, Parity and "
                f"Examples give and {type(environment).__name__} does not"
            )
        if self.memory.state is None:
            self.memory.state = self._new_state(environment)

    def _new_state(self, environment: Environment, least_population: int = 0) -> State:
        actions = environment.actions
        given = {name: getattr(self, name) for name in _CHECKS if getattr(self, name) is not None}
        settings = _defaults(environment, self.supervised) | given
        limit = whole("population", settings.pop("population"), least=actions)
        deletion = settings.pop("deletion_age"), settings.pop("deletion_fraction")
        population = new_population(max(limit, least_population), environment, *deletion)
        return State(
            population,
            Parameters(multi_step=environment.multi_step, **settings),
            np.zeros((_RECENT_INPUTS, population.store.care.shape[1]), np.uint64),
            new_matches(population.store),
            np.zeros(len(population.rules), np.int64),
            np.zeros((len(population.rules), 2)),
            np.zeros((actions, 3)),
        )

    def _training(self, environment: Environment, trials: int) -> Training:
        return Training(self, play, environment, trials)

    def _record_of(self, state: State) -> dict[str, Any]:
        store, slots, population = state.store, used_slots(state.store), state.population
        if store.intervals:
            conditions: Any = self._coding.bounds(store.care[slots], store.value[slots])
        else:
            conditions = conditions_of(store, slots)
        return {
            "conditions": conditions,
            "actions": state.store.actions[slots],
            "estimates": {key: population.rules[name][slots] for key, name in _RECORDED.items()},
            "greatest_reward": population.totals[0]["greatest_reward"],
        }

    def _state_from(self, record: dict[str, Any], environment: Environment) -> State:
        estimates = {name: record["estimates"][key] for key, name in _RECORDED.items()}
        state = self._new_state(environment, least_population=sum(estimates["numerosity"]))
        if environment.real_valued:
            conditions = environment.coding.packed_bounds(
                *np.array(record["conditions"], float).reshape(2, -1, environment.bits)
            )
        else:
            symbols = read_symbols(record["conditions"], "01#", "condition", environment.bits)
            conditions = packed_conditions(symbols)
        repopulate(state.population, conditions, record["actions"], estimates)
        state.population.totals["greatest_reward"] = record["greatest_reward"]
        return state

    def _decide(self, inputs: Array) -> Indices:
        rules = self._state.population.rules
        if self.supervised:
            return vote(self._store, inputs, rules["fitness"])
        return vote(self._store, inputs, rules["prediction"] * rules["fitness"], rules["fitness"])


def _defaults(environment: Environment, supervised: bool) -> dict[str, Any]:
    """Return the settings that depend on the task.

    Longer inputs hide more rules that are nearly accurate, and telling them from accurate ones
    takes slower estimates and later subsumption. Over several steps an over-general rule misleads
    the rules before it, so rules start specific. An interval that is slightly too wide is rarely
    wrong, so it too must wait long before it may subsume.
    """
    width, actions = environment.bits, environment.actions
    rules = 3 * width**2 * (2 if supervised else actions)
    if environment.real_valued:
        return {
            "population": min(max(4 * rules, 500 * actions), 20_000),
            "wildcards": wildcards_for(width, specified=20, least=0.1),
            "learning_rate": 0.1,
            "tolerance": 0.002,
            "ga_interval": 8.0,
            "mutation_rate": min(0.2, 1.2 / width),
            "niche_subsumption": False,
            "subsumption_age": 200,
        }
    if environment.multi_step:
        return {
            "population": min(max(rules, 800 * actions, 4000), 50_000),
            "wildcards": wildcards_for(width, specified=14, least=0.1),
            "learning_rate": 0.2,
            "tolerance": 0.005,
            "ga_interval": 25.0,
            "mutation_rate": min(0.04, 1 / width),
            "niche_subsumption": False,
            "subsumption_age": 50,
        }
    return {
        "population": min(max(rules, 500 * actions), 100_000),
        "wildcards": wildcards_for(width, specified=8, least=0.5),
        "learning_rate": min(0.2, max(3.5 / width, 0.01)),
        "tolerance": 0.01,
        "ga_interval": 25.0 if supervised else min(max(1.25 * width, 25.0), 50.0),
        "mutation_rate": min(0.1, 0.45 / width),
        "niche_subsumption": True,
        "subsumption_age": max(20, round(1.8 * width)),
    }


def _switch(name: str, value: Any) -> bool:
    return bool(one_of(name, value, (True, False)))


def _age(name: str, value: Any) -> int:
    return whole(name, value, 0, 2**62)


_CHECKS: dict[str, Any] = {
    "supervised": _switch,
    "population": lambda name, value: whole(name, value, 2, MOST_RULES),
    "wildcards": chance,
    "learning_rate": lambda name, value: positive(name, value, most=1),
    "tolerance": chance,
    "accuracy_drop": lambda name, value: positive(name, value, most=1),
    "accuracy_power": lambda name, value: whole(name, value, 0, 100),
    "discount": chance,
    "exploration": chance,
    "ga_interval": lambda name, value: number(name, value, least=0),
    "tournament": lambda name, value: number(name, value, 0.01, 1),
    "crossover_rate": chance,
    "mutation_rate": chance,
    "child_subsumption": _switch,
    "niche_subsumption": _switch,
    "subsumption_age": _age,
    "deletion_age": _age,
    "deletion_fraction": chance,
}
