"""The population methods that run as jobs: a small CMA-ES near the best point, and L-SHADE."""

import numpy as np

from geospiza.algorithms.algorithm import Setup
from geospiza.algorithms.auto.real_search.plan import Plan
from geospiza.algorithms.cmaes.gaussian import Gaussian, Score
from geospiza.algorithms.cmaes.rates import default_population
from geospiza.core.arrays import Floats
from geospiza.spaces.layout import Layout
from geospiza.spaces.real import Real

_OUTCLASSED = 100
_REFINING_SIGMA = 0.005
_MOST_GENES_A_GENERATION = 2**20


def is_outclassed(costs: Floats, violations: Floats, best: Score) -> bool:
    """Return whether a generation differs far less within itself than from the best score."""
    ordered = np.sort(costs)
    least, median = ordered.item(0), ordered.item(len(costs) // 2)
    return bool(_OUTCLASSED * (median - least) < least - best.cost and not violations.any())


class Refinement:
    """CMA-ES from the best point, where descent failed on a kink, a constraint or noise.

    It starts in the shape of `covariance`, if that is given: a ridge is then followed at once.
    """

    def __init__(self, plan: Plan, covariance: Floats | None) -> None:
        self.start, self.count = plan.best, max(default_population(plan.size), plan.width // 2)
        self.gaussian = Gaussian(
            plan.stream, plan.place, _REFINING_SIGMA, self.count, diagonal=plan.diagonal
        )
        if covariance is not None:
            self.gaussian.reshape(covariance)

    def rows(self, start: int, stop: int) -> Floats:
        return self.gaussian.points[start:stop]

    def learn(self, costs: Floats, violations: Floats, best: Score) -> None:
        ended = self.gaussian.tell(costs, violations)
        overtaken = best < min(self.start, self.gaussian.record)
        if ended or overtaken:
            self.count = 0


class Differential:
    """One run of L-SHADE, in a number of evaluations fixed beforehand."""

    def __init__(self, plan: Plan, budget: int) -> None:
        # Imported here, as most runs never get this far.
        from geospiza.algorithms.de import DE

        size = plan.size
        population = max(128, min(18 * size, _MOST_GENES_A_GENERATION // size))
        setup = Setup(Layout(Real(-1, 1, size)), plan.stream, [np.empty((0, size))], budget)
        method = DE(strategy="lshade", population=population, final_population=32)
        self.state, self.budget, self.used = method.start(setup), budget, 0
        self._ask()

    def rows(self, start: int, stop: int) -> Floats:
        return self.points[start:stop]

    def learn(self, costs: Floats, violations: Floats, best: Score) -> None:
        self.used += len(costs)
        if self.used >= self.budget or is_outclassed(costs, violations, best) or not np.ptp(costs):
            self.count = 0
        else:
            self.state.tell(costs, violations, self.used / self.budget)
            self._ask()

    def _ask(self) -> None:
        self.points: Floats = self.state.ask()[0]
        self.count = len(self.points)
