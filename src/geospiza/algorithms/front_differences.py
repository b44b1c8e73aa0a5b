"""Children that step along the differences between parents, for fronts on reals.

Crossing gene by gene suits genes that act apart. Differences follow a front that lies aslant the
axes or along a constraint, as most real ones do.
"""

import numpy as np

from geospiza.algorithms.elitist import ElitistState
from geospiza.core.arrays import Array, Floats, Genomes, Indices
from geospiza.core.jit import REORDERED, helper, kernel
from geospiza.core.pool import Pool
from geospiza.core.random import Stream, below, below_except, uniform
from geospiza.spaces.genes import Genes, clip

_LEAST_SHARE, _LEAST_IF_CONSTRAINED, _MOST_SHARE = 0.1, 0.4, 0.7
_MEMORY = 0.9
_MOST_DRAWS, _LEAST_WEIGHT = 6, 0.2
# A leap may land this far past a bound, and so on it: that is where many optima lie.
_LEAP_CHANCE, _OVERSHOOT = 0.15, 0.1


class WithDifferences:
    """Remakes the reals of the first `count` children, more of them the more that survive."""

    def __init__(self, state: ElitistState, block: int, genes: Genes) -> None:
        self.state, self.block, self.genes = state, block, genes
        widths = genes.high - genes.low
        self.scales = np.divide(1, widths, out=np.zeros(genes.size), where=widths > 1e-300)
        self.count, self.survival = state.population // 4, (0.3, 0.3)
        self.least_share = _LEAST_SHARE

    def ask(self) -> Genomes:
        state, genes = self.state, self.genes
        children = state.ask()
        if state.parents is not None:
            parents, remade = state.parents.genomes[self.block], children[self.block][: self.count]
            _step(parents, state.picks, remade, genes.low, genes.high, self.scales, state.stream)
        return children

    def tell(self, costs: Floats, violations: Floats, spent: float) -> None:
        state, size = self.state, self.state.population
        if violations.any():
            self.least_share = _LEAST_IF_CONSTRAINED
        state.tell(costs, violations, spent)
        stepped = int(np.count_nonzero(state.admitted < self.count))
        mine, others = self.survival
        mine = _MEMORY * mine + (1 - _MEMORY) * stepped / self.count
        others = _MEMORY * others + (1 - _MEMORY) * (len(state.admitted) - stepped) / (
            size - self.count
        )
        self.survival = mine, others
        # Small steps often survive and seldom gain much, so they must do twice as well to draw.
        share = mine**2 / (mine**2 + (2 * others) ** 2 + 1e-6)
        self.count = round(size * min(max(share, self.least_share), _MOST_SHARE))

    def adopt(self, migrants: Pool) -> None:
        """Let evaluated individuals compete with the parents."""
        self.state.adopt(migrants)


@helper(fastmath=REORDERED, inline=False)
def _nearest_of(draws: int, points: Array, row: int, scales: Floats, stream: Stream) -> int:
    """Draw some other rows, and return the nearest to `row`."""
    nearest, least = row, np.inf
    for _ in range(draws):
        other, distance = below_except(stream, len(points), row), 0.0
        for gene in range(len(scales)):
            distance += abs(points[row, gene] - points[other, gene]) * scales[gene]
        if distance < least:
            nearest, least = other, distance
    return nearest


@kernel
def _step(
    parents: Array,
    picks: Indices,
    children: Array,
    low: Floats,
    high: Floats,
    scales: Floats,
    stream: Stream,
) -> None:
    """Make each child its first parent plus a share of the difference between two near it.

    Some leap instead, in one gene, so that a part of the front that was lost can be found again.
    """
    for row in range(len(children)):
        base, draws = picks[row], 1 + below(stream, _MOST_DRAWS)
        one = _nearest_of(draws, parents, base, scales, stream)
        other = _nearest_of(draws, parents, one, scales, stream)
        leaps = uniform(stream) < _LEAP_CHANCE
        weight = 0.0 if leaps else _LEAST_WEIGHT + (1 - _LEAST_WEIGHT) * uniform(stream)
        for gene in range(len(low)):
            value = parents[base, gene] + weight * (parents[one, gene] - parents[other, gene])
            children[row, gene] = clip(value, low[gene], high[gene])
        if leaps:
            gene, share = below(stream, len(low)), uniform(stream)
            share += _OVERSHOOT * (2 * share - 1)
            value = low[gene] + share * (high[gene] - low[gene])
            children[row, gene] = clip(value, low[gene], high[gene])
