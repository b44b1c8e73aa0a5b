"""The annealed thresholds by which CMA-MAE ranks its samples (Fontaine and Nikolaidis, 2023).

A cell's threshold begins at a baseline and moves towards each cost that beats it. The paper has the
user give the baseline. Here it follows the elites, so that their units and offset do not matter.
"""

import numpy as np

from geospiza.algorithms.quality_diversity.elites import NO_SLOT, Elites
from geospiza.core.arrays import Floats, Indices
from geospiza.core.jit import kernel
from geospiza.core.ranking import FAILED
from geospiza.spaces.genes import clip

# The baseline lies beyond a poor elite by so many times that elite's distance from the best.
# Further out, the search fills more cells, and fills them less well.
_POOR_QUANTILE, _MARGIN = 0.98, 2.0
_MOST_SAMPLED = 256
_HUGE = 1e300


def baseline_for(elites: Elites) -> float:
    """Return the threshold of an empty cell."""
    if not elites.count:
        return 0.0
    costs = np.sort(elites.store.costs[elites.rows[:: 1 + elites.count // _MOST_SAMPLED]])
    places = 0, int(_POOR_QUANTILE * len(costs))
    best, poor = (min(max(costs.item(at), -_HUGE), _HUGE) for at in places)
    # Where all are equal, any gap makes a new cell better than an old one.
    return poor + _MARGIN * (poor - best or abs(poor) or 1.0)


class Thresholds:
    """A threshold for each of some cells, numbered from 0.

    Each is ``total + (1 - weight) * baseline``, so that the baseline can change at any time.
    """

    def __init__(self, rate: float, costs: Floats) -> None:
        """The first cells begin at these `costs`, and the rest at the baseline."""
        self.rate, self.weights, self.totals = rate, np.ones(len(costs)), costs.clip(-_HUGE, _HUGE)

    def excesses(self, costs: Floats, cells: Indices, baseline: float) -> Floats:
        """Return each cost less its cell's threshold, and move the thresholds that are beaten."""
        if (most := cells.max()) >= len(self.weights):
            more = np.zeros(most + 1)
            self.weights, self.totals = np.append(self.weights, more), np.append(self.totals, more)
        excesses = np.empty(len(costs))
        _anneal(costs, cells, self.weights, self.totals, baseline, self.rate, excesses)
        return excesses


@kernel
def _anneal(
    costs: Floats,
    cells: Indices,
    weights: Floats,
    totals: Floats,
    baseline: float,
    rate: float,
    excesses: Floats,
) -> None:
    for row in range(len(costs)):
        cell, cost = cells[row], clip(costs[row], -_HUGE, _HUGE)
        if cell == NO_SLOT:
            excesses[row] = FAILED
            continue
        excesses[row] = cost - (totals[cell] + (1 - weights[cell]) * baseline)
        if excesses[row] < 0:
            weights[cell] += rate * (1 - weights[cell])
            totals[cell] += rate * (cost - totals[cell])
