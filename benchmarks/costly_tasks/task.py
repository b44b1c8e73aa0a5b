"""What a task is, how a run on it is scored, and the tools that the tasks' models share."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import moocore
import numpy as np

import geospiza as gs

# Regrets are in units of a task's scale. A smaller one than FLOOR is of no use to anyone, and
# would let one task decide a geometric mean. No run counts as worse than NOTHING_FEASIBLE.
FLOOR = 1e-6
NOTHING_FEASIBLE = 2.0
# The hypervolume's reference point, where the best known front spans 0 to 1 in each objective.
REFERENCE = 1.1


@dataclass(frozen=True)
class Real:
    low: float
    high: float
    log: bool = False

    def space(self):
        return gs.Real(self.low, self.high, log=self.log)

    def at(self, share):
        """Return the value that lies `share` of the way from `low` to `high`, on its scale."""
        if self.log:
            return self.low * (self.high / self.low) ** share
        return self.low + (self.high - self.low) * share


@dataclass(frozen=True)
class Integer:
    low: int
    high: int
    log: bool = False

    def space(self):
        return gs.Integer(self.low, self.high, log=self.log)


class Choice:
    def __init__(self, options):
        self.options = list(options)

    def space(self):
        return gs.Choice(self.options)


@dataclass(frozen=True)
class Task:
    """A model to minimise, which takes its variables by name and returns a value or an `Outcome`.

    `best` is the best known value, and `typical` the median value of feasible random points. A
    front's value is minus its hypervolume, and `extent` holds the least and the greatest value of
    each objective on the best known front.
    """

    group: str
    model: Callable
    variables: dict
    best: float
    typical: float = 0.0
    extent: tuple = ()

    @property
    def name(self):
        return self.model.__name__

    def space(self):
        return {name: variable.space() for name, variable in self.variables.items()}

    def objective(self, x):
        return self.model(**x)

    def outcome(self, x):
        """Return the value at `x` and the array of its constraints, which may be empty."""
        returned = self.model(**x)
        if isinstance(returned, gs.Outcome):
            return returned.value, np.array(returned.constraints, float)
        return returned, np.empty(0)

    def value(self, feasible):
        """Return a run's value, given those of its feasible solutions, or None if it has none."""
        if not len(feasible):
            return None
        if not self.extent:
            return float(min(feasible))
        least, greatest = np.transpose(self.extent)
        points = (np.array(feasible) - least) / (greatest - least)
        return -float(moocore.hypervolume(points, ref=[REFERENCE] * len(least)))

    def regret(self, value):
        if value is None:
            return NOTHING_FEASIBLE
        return min(max((value - self.best) / (self.typical - self.best), FLOOR), NOTHING_FEASIBLE)


def generator(seed):
    """Return NumPy's legacy generator, whose numbers will not change between its versions."""
    return np.random.RandomState(seed)


def measured(values, deviation, seed):
    """Return `values` with a fixed error of measurement added."""
    return values + deviation * generator(seed).standard_normal(np.shape(values))


def integrate(rates, state, step, steps):
    """Return the state after each step of Heun's method on ``state' = rates(*state)``."""
    states = []
    for _ in range(steps):
        first = rates(*state)
        second = rates(*[y + step * a for y, a in zip(state, first, strict=True)])
        state = [y + step * (a + b) / 2 for y, a, b in zip(state, first, second, strict=True)]
        states.append(state)
    return np.array(states)


def rms(errors):
    return math.sqrt(np.mean(np.square(errors)))
