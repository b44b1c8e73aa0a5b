"""Multistart, for landscapes of unrelated basins: L-BFGS from the best of a few random places.

Discarding the worse starts is the reduced sample of Rinnooy Kan and Timmer (1987).
"""

import bisect
import math

import numpy as np

from geospiza.algorithms.cmaes.gaussian import Score
from geospiza.algorithms.local.ask_and_tell import feasible_costs
from geospiza.algorithms.local.lbfgs import LBFGS
from geospiza.core.arrays import Floats
from geospiza.core.random import Stream, generator

# Shares of all evaluations: until so many minima are known, and then the least and the most.
_TRIAL_SHARE, _TRIALS = 0.3, 4
_LEAST_SHARE, _MOST_SHARE = 0.04, 0.85
# Minima that differ by less than this share count as equal.
_ALIKE = 1e-9
# Random places a gene for each start. A descent takes some fifteen evaluations a gene.
_SAMPLES_A_GENE = 3


class Multistart:
    """Runs `at_once` descents side by side, for as long as their minima justify it.

    Attributes
    ----------
    used, others
        The evaluations that it has had, and that other methods have.
    """

    def __init__(self, stream: Stream, size: int, at_once: int) -> None:
        self.stream, self.size, self.at_once = stream, size, at_once
        self.descents: list[LBFGS] = []
        self.minima: list[float] = []
        self.sample: Floats = np.empty((0, size))
        self.used = self.others = self.count = 0

    def resume(self, evaluations: int, best: Score) -> None:
        """Go on if it is owed a part of all the `evaluations` so far."""
        self.others = evaluations - self.used
        self._renew(best)

    def rows(self, start: int, stop: int) -> Floats:
        parts = [one.rows(0, one.count) for one in self.descents]
        return np.concatenate([*parts, self.sample])[start:stop]

    def learn(self, costs: Floats, violations: Floats, best: Score) -> None:
        start = 0
        for descent in self.descents:
            rows, start = slice(start, start + descent.count), start + descent.count
            descent.learn(costs[rows], violations[rows], best)
            if not descent.count:
                bisect.insort(self.minima, descent.cost)
        starts = len(self.sample) // (_SAMPLES_A_GENE * self.size)
        best_rows = feasible_costs(costs, violations)[start:].argsort(kind="stable")[:starts]
        self.descents += map(LBFGS, self.sample[best_rows])
        self.used += len(costs)
        self._renew(best)

    def _renew(self, best: Score) -> None:
        self.descents = [descent for descent in self.descents if descent.count]
        is_owed = self.used < self._share(best) * (self.used + self.others)
        rows = is_owed * (self.at_once - len(self.descents)) * _SAMPLES_A_GENE * self.size
        self.sample = generator(self.stream).uniform(-1, 1, (rows, self.size))
        self.count = rows + sum(descent.count for descent in self.descents)

    def _share(self, best: Score) -> float:
        """Return the share that it deserves: much while its minima come near the best cost."""
        minima = self.minima
        if len(minima) < _TRIALS:
            return _TRIAL_SHARE
        # Where all the minima are alike, only more descents can find a basin that is not.
        spread = (minima[len(minima) // 2] - minima[0]) / 2 + _ALIKE * abs(minima[0])
        if not 0 < spread < math.inf:
            return _LEAST_SHARE
        return max(_LEAST_SHARE, _MOST_SHARE * math.exp(-max(0, minima[0] - best.cost) / spread))
