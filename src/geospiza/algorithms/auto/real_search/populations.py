"""The population methods that run as jobs: a small CMA-ES near the best point, and L-SHADE."""

import numpy as np

from geospiza.algorithms.algorithm import Setup
from geospiza.algorithms.cmaes.gaussian import Gaussian, Score
from geospiza.core.arrays import Floats
from geospiza.core.random import Stream
from geospiza.spaces.layout import Layout
from geospiza.spaces.real import Real

_OUTCLASSED = 100


def is_outclassed(costs: Floats, violations: Floats, best: Score) -> bool:
    """Return whether a generation differs far less within itself than from the best score."""
    least, *_, median = np.sort(costs)[: len(costs) // 2 + 1 : len(costs) // 2].tolist()
    return bool(_OUTCLASSED * (median - least) < least - best.cost and not violations.any())


class Refinement:
    """CMA-ES from a point at which descent failed: a kink, a constraint, a plateau or noise."""

    def __init__(self, gaussian: Gaussian, start: Score) -> None:
        self.gaussian, self.start, self.count = gaussian, start, len(gaussian.points)

    def rows(self, start: int, stop: int) -> Floats:
        return self.gaussian.points[start:stop]

    def learn(self, costs: Floats, violations: Floats, best: Score) -> None:
        ended = self.gaussian.tell(costs, violations)
        overtaken = best < min(self.start, self.gaussian.record)
        if ended or overtaken:
            self.count = 0


class Differential:
    """One run of L-SHADE, in a number of evaluations fixed beforehand."""

    def __init__(self, stream: Stream, size: int, population: int, budget: int) -> None:
        # Imported here, as most runs never get this far.
        from geospiza.algorithms.de import DE

        setup = Setup(Layout(Real(-1, 1, size)), stream, [np.empty((0, size))], budget)
        method = DE(strategy="lshade", population=population, final_population=population // 8)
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
