"""The global search: runs of CMA-ES, each with as large a population as the budget allows."""

import numpy as np

from geospiza.algorithms.auto.real_search.plan import Plan
from geospiza.algorithms.auto.real_search.populations import is_outclassed
from geospiza.algorithms.cmaes.gaussian import Gaussian
from geospiza.algorithms.cmaes.generation import IDLE, MIRRORED, PATIENCE, WIDEST
from geospiza.algorithms.cmaes.rates import default_population
from geospiza.algorithms.cmaes.strategy import most_population
from geospiza.algorithms.quadratic_model import MOST_MODELLED_GENES, QuadraticSurrogate
from geospiza.core.arrays import Floats
from geospiza.core.random import generator

# The first standard deviation of a run over the whole cube, and of one round the best point.
_WIDE, _NARROW = 0.3, 0.03
# A smaller population converges too early if its samples are mirrored.
_LEAST_MIRRORED = 25
_HURRIED_POPULATION = 16
# The last share of the budget, which is for converging.
_LATE = 0.12
# A wide run that began in the last share of the budget would not get far.
_NO_ROOM = 0.25


class RestartedCMAES:
    """Fills whatever room the jobs leave in a batch.

    A generation may span batches, and ends with the batch that brings it to `population` or more.

    Attributes
    ----------
    runs
        The number of runs that have ended.
    """

    gaussian: Gaussian
    scores: Floats
    population: int
    told: int

    def __init__(self, plan: Plan, start: Floats) -> None:
        self.plan, self.runs, self.best_before = plan, 0, plan.best
        self.largest = max(16 * plan.size, 128 if plan.thrifty else 64)
        self._begin(start, _WIDE, self.largest)

    @property
    def missing(self) -> int:
        """The points that would complete this generation."""
        return self.population - self.told

    def take(self, count: int) -> Floats:
        """Return the next points: less than a batch's width more than are `missing`."""
        return self.gaussian.points[self.told : self.told + count]

    def tell(self, costs: Floats, violations: Floats) -> None:
        """Take the scores of the points last taken."""
        start, self.told = self.told, self.told + len(costs)
        self.scores[0, start : self.told], self.scores[1, start : self.told] = costs, violations
        if self.told >= self.population:
            count, self.told = self.told, 0
            self._end_generation(self.scores[0, :count], self.scores[1, :count])

    def hurry(self) -> None:
        """Finish this run with a small population, which converges in fewer evaluations."""
        small = max(_HURRIED_POPULATION, default_population(self.plan.size))
        self.population = max(min(self.population, small), self.told + 1)
        self.gaussian.status[MIRRORED] = self.population >= _LEAST_MIRRORED

    def _begin(self, start: Floats, sigma: float, most: int) -> None:
        plan, usual = self.plan, default_population(self.plan.size)
        # A run takes about this many generations, whatever its population.
        generations = 55 + 8 * plan.size
        population = min(plan.left // generations, most, most_population(plan.size, usual))
        if population > plan.width:
            population -= population % plan.width
        self.population, self.sigma = max(population, usual), sigma
        rows, mirrored = self.population + plan.width - 1, self.population >= _LEAST_MIRRORED
        self.gaussian = Gaussian(
            plan.stream, start, sigma, rows, diagonal=plan.diagonal, mirrored=mirrored
        )
        self.gaussian.status[PATIENCE] = 25 + 50 * plan.size**1.5 / self.population
        self.scores, self.told = np.empty((2, rows)), 0
        modelled = plan.size <= MOST_MODELLED_GENES and not plan.thrifty
        self.surrogate = QuadraticSurrogate(plan.size) if modelled else None

    def _end_generation(self, costs: Floats, violations: Floats) -> None:
        gaussian, plan = self.gaussian, self.plan
        if self.surrogate is not None:
            self.surrogate.record(gaussian.points[: len(costs)], costs, violations)
        if gaussian.tell(costs, violations) or is_outclassed(costs, violations, plan.best):
            self._restart()
            return
        if self.surrogate is not None:
            self.surrogate.rehearse(gaussian)
        if plan.left < _LATE * plan.horizon and not plan.thrifty:
            self.hurry()

    def _restart(self) -> None:
        """Search near the best point if the whole cube showed no trend, or while that pays."""
        plan, status = self.plan, self.gaussian.status
        self.runs += 1
        if self.sigma == _WIDE:
            narrow = status[IDLE] > status[PATIENCE] and status[WIDEST] > _NARROW
        else:
            narrow = self.gaussian.record == plan.best < self.best_before
        self.best_before = plan.best
        if narrow or plan.left < _NO_ROOM * plan.horizon:
            self._begin(plan.place, _NARROW, max(plan.width, 3 * plan.size))
        else:
            self.largest = min(2 * self.largest, plan.horizon)
            self._begin(generator(plan.stream).uniform(-0.6, 0.6, plan.size), _WIDE, self.largest)
