"""Fitness scaling, for selection in proportion to fitness (Goldberg, 1989, chapters 3 and 4)."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from geospiza.core.arrays import Floats
from geospiza.core.checks import number, positive, store
from geospiza.core.jit import helper, kernel
from geospiza.core.ranking import FAILED, ranks

# Sums of squares of larger costs could overflow.
_LARGEST_COST = 1e140


class Scaling(ABC):
    """Gives each individual a fitness: not negative, and higher for the better."""

    def fitness(self, costs: Floats, violations: Floats) -> Floats:
        """Return the fitness of a population.

        Where some are infeasible or of no finite cost, all are scaled by rank in place of cost.
        One that failed gets nothing, unless all did.
        """
        if _are_plain(costs, violations):
            return self.scale(costs)
        fitness = self.scale(ranks(costs, violations)) * (violations != FAILED)
        return fitness if fitness.any() else np.ones(len(costs))

    @abstractmethod
    def scale(self, costs: Floats) -> Floats:
        """Return the fitness for finite costs. Not all of it may be 0."""


@dataclass(frozen=True)
class Proportional(Scaling):
    """No scaling: fitness is the value itself, which must be maximised and not negative.

    An infeasible individual gets nothing, unless all are.
    """

    def fitness(self, costs: Floats, violations: Floats) -> Floats:
        if not (feasible := violations == 0).any():
            return RankScaling().fitness(costs, violations)
        fitness = self.scale(np.where(feasible, costs, 0.0))
        return fitness if fitness.any() else feasible.astype(float)

    def scale(self, costs: Floats) -> Floats:
        if costs.max() > 0:
            raise ValueError(
                "scaling Proportional() takes each value as a fitness, so it needs maximize and "
                "values of 0 or more; use Windowing() or SigmaScaling() for any other"
            )
        return np.minimum(np.abs(costs), _LARGEST_COST)


@dataclass(frozen=True)
class Windowing(Scaling):
    """Fitness is the distance from the worst value, plus `offset` (Grefenstette, 1986)."""

    offset: float = 1.0

    def __post_init__(self) -> None:
        store(self, offset=positive("offset", self.offset, most=_LARGEST_COST))

    def scale(self, costs: Floats) -> Floats:
        fitness = np.empty(len(costs))
        _window(costs, self.offset, fitness)
        return fitness


@dataclass(frozen=True)
class LinearScaling(Scaling):
    """The mean gets fitness 1 and the best `multiple`, or less if the worst would fall below 0."""

    multiple: float = 2.0

    def __post_init__(self) -> None:
        store(self, multiple=number("multiple", self.multiple, least=1, most=1e9))

    def scale(self, costs: Floats) -> Floats:
        fitness = np.empty(len(costs))
        _scale_linearly(costs, self.multiple, fitness)
        return fitness


@dataclass(frozen=True)
class SigmaScaling(Scaling):
    """The mean gets fitness 1, which falls to 0 at `c` standard deviations worse."""

    c: float = 2.0

    def __post_init__(self) -> None:
        store(self, c=positive("c", self.c))

    def scale(self, costs: Floats) -> Floats:
        fitness = np.empty(len(costs))
        _scale_by_sigma(costs, self.c, fitness)
        return fitness


@dataclass(frozen=True)
class RankScaling(Scaling):
    """Fitness falls evenly by rank, from `pressure` (1 to 2) to 2 - `pressure`."""

    pressure: float = 2.0

    def __post_init__(self) -> None:
        store(self, pressure=number("pressure", self.pressure, least=1, most=2))

    def scale(self, costs: Floats) -> Floats:
        slope = 2 * (self.pressure - 1) / max(1, len(costs) - 1)
        return np.maximum(self.pressure - slope * ranks(costs, np.zeros(len(costs))), 0.0)


@kernel
def _are_plain(costs: Floats, violations: Floats) -> bool:
    plain = True
    for row in range(len(costs)):
        plain &= (violations[row] == 0) & (abs(costs[row]) < _LARGEST_COST)
    return plain


@helper
def _summary(costs: Floats) -> tuple[float, float, float]:
    """Return the best cost, and how far above it the mean and the worst are."""
    best = worst = costs[0]
    for cost in costs:
        best, worst = min(best, cost), max(worst, cost)
    total = 0.0
    for cost in costs:
        total += cost - best
    return best, total / len(costs), worst - best


@kernel
def _window(costs: Floats, offset: float, fitness: Floats) -> None:
    best, _, worst = _summary(costs)
    for row in range(len(costs)):
        fitness[row] = worst - (costs[row] - best) + offset


@kernel
def _scale_linearly(costs: Floats, multiple: float, fitness: Floats) -> None:
    best, mean, worst = _summary(costs)
    unit = max(mean / (multiple - 1), worst - mean) if mean > 0 else math.inf
    for row in range(len(costs)):
        fitness[row] = max(0.0, 1 + (mean - (costs[row] - best)) / unit)


@kernel
def _scale_by_sigma(costs: Floats, c: float, fitness: Floats) -> None:
    best, mean, worst = _summary(costs)
    squares = 0.0
    for cost in costs:
        squares += ((cost - best - mean) / worst) ** 2
    unit = c * worst * math.sqrt(squares / len(costs))
    for row in range(len(costs)):
        fitness[row] = max(0.0, 1 + (mean - (costs[row] - best)) / unit) if unit > 0 else 1.0
