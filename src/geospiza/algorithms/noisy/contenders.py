"""The entrants of successive halving: the best values seen, and a consensus of their genes."""

import numpy as np

from geospiza.algorithms.islands import leaders
from geospiza.core.arrays import Array, Genomes, concatenate, take
from geospiza.core.pool import Pool
from geospiza.spaces.genes import Genes, Kind
from geospiza.spaces.layout import Layout

_MOST_KEPT = 64
# The consensus is of so many of the best.
_VOTERS = 16
# Under noisy constraints, the fallbacks are the best of those that meet them by more than these
# shares of the latest feasible solutions do.
_SAFER_THAN, _MOST_FEASIBLE = (0.6, 0.9), 128


class Contenders:
    """Keeps the best values of the whole run, and of its latest part.

    The latest are better on average, and the best ever may be a peak that the search has left.
    """

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.ever: Pool | None = None
        self.parts: list[Pool] = []
        self._feasible: Pool | None = None
        self._count = self._part_began = 0

    def observe(self, evaluated: Pool) -> None:
        self._count += len(evaluated)
        if evaluated.inequalities is not None:
            # Here the largest inequality, which is 0 or less, stands in place of the violation.
            margins = Pool(evaluated.genomes, evaluated.costs, evaluated.inequalities.max(axis=1))
            fresh = margins.take((evaluated.violations == 0) & (margins.violations <= 0))
            both = self._feasible.join(fresh) if self._feasible else fresh
            self._feasible = both.take(np.arange(len(both))[-_MOST_FEASIBLE:])
        best = leaders(evaluated, _MOST_KEPT)
        self.ever = leaders(self.ever.join(best), _MOST_KEPT) if self.ever else best
        # Two parts of a tenth of the run each, so that the older can be dropped whole.
        if not self.parts or self._count > 1.1 * self._part_began + _VOTERS:
            self.parts, self._part_began = [*self.parts[-1:], best], self._count
        else:
            self.parts[-1] = leaders(self.parts[-1].join(best), _MOST_KEPT)

    def best(self, count: int) -> Genomes | None:
        """Return the likeliest, in order, and perhaps some of them twice."""
        if not self.ever:
            return None
        latest = (
            leaders(self.parts[0].join(self.parts[-1]), _MOST_KEPT)
            if len(self.parts) > 1
            else self.ever
        )
        if self.ever.costs.ndim > 1:
            return leaders(latest.join(self.ever), count).genomes
        both = concatenate(latest.genomes, self.ever.genomes)
        places = np.concatenate([np.arange(len(latest)), 2 * np.arange(len(self.ever)) + 0.5])
        ordered = take(both, places.argsort())
        voters = take((latest or self.ever).genomes, slice(_VOTERS))
        agreed = [_consensus(*pair)[None] for pair in zip(self.layout.blocks, voters, strict=True)]
        return concatenate(agreed, ordered)

    def safe(self) -> list[Genomes]:
        """Return good solutions that are ever further inside their outcomes' constraints."""
        if not (feasible := self._feasible):
            return []
        limits = np.quantile(feasible.violations, 1 - np.array(_SAFER_THAN), method="higher")
        inner = (feasible.take(feasible.violations <= limit) for limit in limits)
        return [take(pool.genomes, pool.costs.argsort()[:1]) for pool in inner]


def _consensus(genes: Genes, block: Array) -> Array:
    """Return the genes in the middle of some, which averages their luck away."""
    if genes.kind is Kind.REAL:
        middle = block.mean(axis=0).clip(genes.low, genes.high)
    elif genes.kind is Kind.INTEGER:
        middle = np.sort(block, axis=0)[len(block) // 2]
    elif genes.kind is Kind.PERMUTATION:
        # Borda's rule: order the items by their mean place.
        middle = block.argsort(axis=1).mean(axis=0).argsort(kind="stable")
    elif genes.kind in (Kind.BIT, Kind.CHOICE):
        votes = (block[:, None] == block).sum(axis=1)
        middle = np.take_along_axis(block, votes.argmax(axis=0)[None], 0)[0]
    else:
        middle = block[0]
    agreed: Array = middle.astype(block.dtype)
    return agreed if genes.holds(agreed[None]) else block[0]
