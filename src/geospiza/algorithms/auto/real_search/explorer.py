"""The global search: runs of CMA-ES with mirrored samples, as large as the budget allows."""

import numpy as np
from geospiza.algorithms.auto.real_search.surrogate import MOST_MODELLED_GENES, Surrogate

from geospiza.algorithms.auto.real_search.plan import Plan
from geospiza.algorithms.auto.real_search.populations import is_outclassed
from geospiza.algorithms.cmaes.gaussian import Gaussian
from geospiza.algorithms.cmaes import generation as at
from geospiza.algorithms.cmaes.rates import default_population
from geospiza.algorithms.cmaes.strategy import most_population
from geospiza.core.arrays import Floats
from geospiza.core.random import generator

_WIDE, _NARROW = 0.3, 0.03
_GENS = (55, 8)
_SMOOTH = 0.02
_LATE = 0.12
_CHECK = 1
_MODELLED = 1000
_MIRROR = 24
_PAT = 25
_HURRY = 16


class Explorer:
    """Fills whatever room the jobs leave in a batch.

    A generation may span batches, and ends with the batch that brings it to `population` or more.

    Attributes
    ----------
    runs
        The number of runs that have ended.
    lead
        A point from which a descent should start, until someone takes it.
    """

    def __init__(self, plan: Plan, start: Floats) -> None:
        self.plan, self.runs = plan, 0
        self.lead: Floats | None = None
        self.largest = max(16 * plan.size, 128 if plan.thrifty else 64)
        self._begin(start, _WIDE, self.largest)

    @property
    def missing(self) -> int:
        """The points that would complete this generation."""
        return self.population - self.told

    def take(self, count: int) -> Floats:
        """Return the next points: at most a batch's width more than are `missing`."""
        return self.gaussian.points[self.told : self.told + count]

    def tell(self, costs: Floats, violations: Floats) -> None:
        """Take the scores of the points last taken."""
        start, self.told = self.told, self.told + len(costs)
        self.scores[0, start : self.told], self.scores[1, start : self.told] = costs, violations
        if self.told >= self.population:
            count, self.told = self.told, 0
            self._end_generation(self.scores[0, :count], self.scores[1, :count])

    def take_minimum(self, cost: float, smooth: bool) -> None:
        """Hear where the descent from a `lead` ended. Twice the same means one basin is left."""
        if abs(cost - self.minimum) < 1e-3 * self.spread and not self.spread == np.inf:
            self.finished = True
        self.minimum = cost
        if not smooth:
            self.next_check = 0.0

    def _begin(self, start: Floats, sigma: float, most: int) -> None:
        plan = self.plan
        affordable = plan.left // (_GENS[0] + _GENS[1] * plan.size)
        usual = default_population(plan.size)
        population = max(usual, min(affordable, most, most_population(plan.size, usual)))
        self.population = population - population % plan.width if population > plan.width else population
        rows = self.population + plan.width - 1
        self.gaussian = Gaussian(
            plan.stream, start, sigma, rows, diagonal=plan.diagonal, mirrored=self.population > _MIRROR
        )
        self.gaussian.status[at.PATIENCE] = _PAT + 50 * plan.size**1.5 / self.population
        self.scores, self.told = np.empty((2, rows)), 0
        self.sigma, self.next_check, self.minimum, self.spread = sigma, sigma / 2, np.inf, 0.0
        self.finished = False
        self.surrogate = Surrogate(plan.size) if plan.size <= MOST_MODELLED_GENES and not plan.thrifty else None

    def _end_generation(self, costs: Floats, violations: Floats) -> None:
        gaussian, plan = self.gaussian, self.plan
        places = gaussian.points[: len(costs)].copy()
        if _CHECK and gaussian.status[at.WIDEST] < self.next_check:
            self._look_for_basin(costs, violations)
        ended = gaussian.tell(costs, violations)
        if ended or self.finished or is_outclassed(costs, violations, plan.best):
            self._restart()
            return
        if self.surrogate is not None and self.population <= _MODELLED and not violations.any():
            self.surrogate.learn(gaussian, places, costs)
        if plan.left < _LATE * plan.horizon:
            self.hurry()

    def hurry(self) -> None:
        """Finish this run with a small population, which converges in fewer evaluations."""
        least = max(_HURRY, default_population(self.plan.size))
        self.population = max(min(self.population, least), self.told + 1)
        self.gaussian.status[at.MIRRORED] = self.population > _MIRROR

    def _look_for_basin(self, costs: Floats, violations: Floats) -> None:
        """Offer a lead if the objective looks smooth at this scale.

        On a quadratic, the difference between mirrored samples is linear in their step.
        """
        size, pairs = self.plan.size, min(len(costs) // 2, 4 * self.plan.size + 8)
        self.next_check = self.gaussian.status[at.WIDEST] / 1.5
        if pairs < size + 4 or size > 40 or violations.any() or not np.abs(costs).max() < 1e150:
            return
        steps = self.gaussian.samples[0, : 2 * pairs : 2, :size]
        odd = costs[: 2 * pairs : 2] - costs[1 : 2 * pairs : 2]
        unexplained = np.linalg.lstsq(steps, odd)[1].sum() / (pairs - size)
        if unexplained < _SMOOTH * costs.var():
            self.lead = self.gaussian.points[costs.argmin()].copy()
            self.spread, self.next_check = float(costs.std()), self.next_check / 2

    def _restart(self) -> None:
        plan, status = self.plan, self.gaussian.status
        self.runs += 1
        self.lead = None
        start = generator(plan.stream).uniform(-0.6, 0.6, plan.size)
        lost = status[at.IDLE] > status[at.PATIENCE] and status[at.WIDEST] > _NARROW
        if lost and self.sigma == _WIDE or (self.sigma < _WIDE and self.gaussian.record <= plan.best):
            self._begin(plan.place, _NARROW, max(plan.width, 3 * plan.size))
        else:
            self.largest = min(2 * self.largest, 2**20)
            self._begin(start, _WIDE, self.largest)
