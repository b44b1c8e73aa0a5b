"""Parsimony pressure within the fronts of NSGA-II (Deb and others, 2002) or NSGA-III.

Being small counts for as much as being in an uncrowded place. Without that, programs grow to the
size limit.
"""

import numpy as np

from geospiza.algorithms.algorithm import Setup
from geospiza.algorithms.elitist import ElitistState, Ranking
from geospiza.core.arrays import Array, Floats, Genomes, Indices
from geospiza.operators.variation import Variation

# Pressure on programs smaller than this would cost more in quality than it saves in time.
_FREE_NODES = 40


class ParsimoniousState(ElitistState):
    """Elitist survival for individuals that hold programs."""

    def __init__(
        self, setup: Setup, population: int, variation: Variation, ranking: Ranking
    ) -> None:
        super().__init__(setup, population, variation, ranking)
        self.layout = setup.layout

    def rank(self, costs: Floats, violations: Floats, *parts: Genomes) -> Floats:
        standings = super().rank(costs, violations)
        sizes, scores = (
            np.concatenate(list(map(self.layout.count_nodes, parts))),
            (*costs.T, violations),
        )
        # Of programs with equal scores, the smallest gets the best of their standings.
        standings[np.lexsort((sizes, *scores))] = standings[np.lexsort((standings, *scores))]
        fronts, crowdedness = np.divmod(standings, 1)
        ranks = _ranks(crowdedness) + _ranks(np.maximum(sizes, _FREE_NODES))
        # The ends of a front stay, however large.
        blended: Floats = fronts + ranks * (crowdedness > 0) / (2 * len(ranks))
        return blended


def _ranks(values: Array) -> Indices:
    """Return how many values are less than each."""
    return np.sort(values).searchsorted(values)
