"""One run of lq-CMA-ES (Hansen, 2019): CMA-ES that also learns from a quadratic surrogate."""

import math

import numpy as np

from geospiza.algorithms.cmaes.gaussian import Gaussian, Score
from geospiza.algorithms.cmaes.generation import PATIENCE
from geospiza.algorithms.cmaes.rates import default_population
from geospiza.algorithms.quadratic_model import MOST_MODELLED_GENES, QuadraticSurrogate
from geospiza.core.arrays import Floats
from geospiza.core.random import Stream

# Mirrored samples make a smaller population converge early: that suits a search for another basin,
# but not one that must follow a kink or a constraint.
_LEAST_MIRRORED = 25
_SMALL_POPULATION = 16
# A run gives up when the best cost is this many times its generation's spread away.
_OUTCLASSED = 100
_CONVERGED = 1e-4


class LqCMAES:
    """A run from `start`, a place in the cube.

    Parameters
    ----------
    modelled
        Whether to use the surrogate, where there are few enough genes.
    deadline
        After so many evaluations it goes on with a small population, which converges sooner.
    """

    def __init__(
        self,
        stream: Stream,
        start: Floats,
        sigma: float,
        population: int,
        *,
        diagonal: bool,
        modelled: bool,
        deadline: float = math.inf,
    ) -> None:
        size, mirrored = len(start), modelled or population >= _LEAST_MIRRORED
        self.count, self.sigma, self.deadline = population, sigma, deadline
        self.generations = 0
        self.gaussian = Gaussian(
            stream, start, sigma, population, diagonal=diagonal, mirrored=mirrored
        )
        self.gaussian.status[PATIENCE] = 25 + 50 * size**1.5 / population
        is_modelled = modelled and size <= MOST_MODELLED_GENES
        self.surrogate = QuadraticSurrogate(size) if is_modelled else None

    def has_converged_near(self, score: Score) -> bool:
        """Return whether it narrowed down on a point with all but this score."""
        record, is_narrow = self.gaussian.record, self.gaussian.deviations().max() < _CONVERGED
        is_near = record.violation == score.violation and math.isclose(record.cost, score.cost)
        return bool(is_narrow and is_near)

    def rows(self, start: int, stop: int) -> Floats:
        return self.gaussian.points[start:stop]

    def learn(self, costs: Floats, violations: Floats, best: Score) -> None:
        gaussian, self.generations = self.gaussian, self.generations + 1
        if self.surrogate is not None:
            self.surrogate.record(gaussian.points[: len(costs)], costs, violations)
        ordered = np.sort(costs)
        least, median = ordered.item(0), ordered.item(len(costs) // 2)
        is_outclassed = _OUTCLASSED * (median - least) < least - best.cost and not violations.any()
        if gaussian.tell(costs, violations) or is_outclassed:
            self.count = 0
            return
        if self.surrogate is not None:
            self.surrogate.rehearse(gaussian)
        self.deadline -= len(costs)
        if self.deadline < 0:
            self.count = min(self.count, max(_SMALL_POPULATION, default_population(gaussian.size)))
