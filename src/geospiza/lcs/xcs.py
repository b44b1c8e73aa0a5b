"""XCS: a classifier system whose rules are fit in so far as they predict their payoff well."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from geospiza.core.arrays import Array, Indices
from geospiza.core.bitsets import words_for
from geospiza.core.checks import chance, number, one_of, positive, store, whole
from geospiza.lcs.agent import Agent
from geospiza.lcs.bits import read_symbols
from geospiza.lcs.environment import Environment
from geospiza.lcs.genetics import wildcards_for
from geospiza.lcs.store import MOST_RULES, conditions_of, new_matches, used_slots, vote
from geospiza.lcs.training import Training
from geospiza.lcs.xcs_cycle import Mind, Tuning, play
from geospiza.lcs.xcs_population import keep_leaders, new_population, repopulate

_RECENT_INPUTS = 2**14
_RECORDED = "prediction", "error", "fitness", "niche", "copies", "experience"


class Classifier(NamedTuple):
    """A rule of `XCS`: its expected payoff and mean error, and its copies and updates."""

    condition: str
    action: int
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
        Learn from the right answers instead of rewards, as UCS does. A rule's error is then 1000
        times its share of mistakes, and only rules for the right action are bred.
    population
        N, the most rules, counting copies.
    wildcards
        The chance of ``#`` at each position of a covering rule.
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
        The chance of uniform crossover, and that each symbol and the action change.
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
        chosen = self._mind.tuning._asdict() | {"population": self._mind.population.limit}
        return {name: chosen.get(name, getattr(self, name)) for name in _CHECKS}

    @property
    def rules(self) -> list[Classifier]:
        """The distinct rules, those with most copies first."""
        slots, estimates = used_slots(self._store), self._mind.population.rules
        slots = slots[np.argsort(-estimates["copies"][slots], kind="stable")]
        names = "prediction", "error", "fitness", "copies", "experience"
        columns = [self._store.actions, *(estimates[name] for name in names)]
        values = [column[slots].tolist() for column in columns]
        return list(map(Classifier, conditions_of(self._store, slots), *values))

    def compact(self) -> Self:
        """Keep only the rules that are the fittest for some action on some recent input.

        The recent inputs are the last 16,384. Returns the agent, which can learn on.
        """
        mind = self._mind
        seen = mind.population.totals[0]["clock"]
        inputs = mind.recent[1 : seen + 1] if seen < len(mind.recent) else mind.recent
        if not len(inputs):
            return self
        leading = np.zeros(len(mind.niche), bool)
        leaders = np.empty(len(mind.values), np.int64)
        keep_leaders(mind.population, inputs, mind.matches, leaders, leading)
        return self

    def _prepare(self, environment: Environment) -> None:
        if self.supervised and not environment.labelled:
            raise ValueError(
                "supervised learning needs the right answers, which Multiplexer, Parity and "
                f"Examples give and {type(environment).__name__} does not"
            )
        if self.memory.mind is None:
            self.memory.mind = self._new_mind(environment)

    def _new_mind(self, environment: Environment, least_population: int = 0) -> Mind:
        width, actions = environment.bits, environment.actions
        given = {name: getattr(self, name) for name in _CHECKS if getattr(self, name) is not None}
        settings = _defaults(width, actions, environment.multi_step, self.supervised) | given
        limit = whole("population", settings.pop("population"), least=actions)
        deletion = settings.pop("deletion_age"), settings.pop("deletion_fraction")
        population = new_population(max(limit, least_population), width, actions, *deletion)
        return Mind(
            population,
            Tuning(multi_step=environment.multi_step, **settings),
            np.zeros((_RECENT_INPUTS, words_for(width)), np.uint64),
            new_matches(population.store),
            np.zeros(len(population.rules), np.int64),
            np.zeros((len(population.rules), 2)),
            np.zeros((actions, 3)),
        )

    def _training(self, environment: Environment, trials: int) -> Training:
        return Training(self, play, environment, trials)

    def _record_of(self, mind: Mind) -> dict[str, Any]:
        slots, population = used_slots(mind.store), mind.population
        return {
            "conditions": conditions_of(mind.store, slots),
            "actions": mind.store.actions[slots],
            "estimates": {name: population.rules[name][slots] for name in _RECORDED},
            "greatest_reward": population.totals[0]["greatest_reward"],
        }

    def _mind_from(self, record: dict[str, Any], environment: Environment) -> Mind:
        mind = self._new_mind(environment, least_population=sum(record["estimates"]["copies"]))
        symbols = read_symbols(record["conditions"], "01#", "condition", environment.bits)
        repopulate(mind.population, symbols, record["actions"], record["estimates"])
        mind.population.totals["greatest_reward"] = record["greatest_reward"]
        return mind

    def _decide(self, inputs: Array) -> Indices:
        rules = self._mind.population.rules
        if self.supervised:
            return vote(self._store, inputs, rules["fitness"])
        return vote(self._store, inputs, rules["prediction"] * rules["fitness"], rules["fitness"])


def _defaults(width: int, actions: int, multi_step: bool, supervised: bool) -> dict[str, Any]:
    """Return the settings that depend on the task.

    Longer inputs hide more rules that are nearly accurate, and telling them from accurate ones
    takes slower estimates and later subsumption. Over several steps an over-general rule misleads
    the rules before it, so rules start specific.
    """
    rules = 3 * width**2 * (2 if supervised else actions)
    if multi_step:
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
