"""A second search in a small box, for bounds that only stand in for infinity.

Every step of a search is a share of the box. Where the best point is tiny beside that, the
differences are too coarse, the sweeps miss every basin, and rounding blurs the genes.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from geospiza.algorithms.algorithm import Setup, State
from geospiza.algorithms.start import offer
from geospiza.core.arrays import Array, Floats, Genomes
from geospiza.core.pool import Pool
from geospiza.core.ranking import FAILED, best_row, is_better
from geospiza.spaces.genes import Genes
from geospiza.spaces.layout import Layout
from geospiza.spaces.real import Real

# In multiples of a gene's magnitude, or of 1: a range that is loose, and the small box's reach.
_LOOSE, _REACH = 300, 10
_INNER_SHARE = 0.75


def loose_genes(genes: Genes, point: Floats | float) -> Array:
    """Return which genes have a range that dwarfs both 1 and their value at `point`."""
    loose: Array = (genes.high - genes.low) / _LOOSE > np.maximum(np.abs(point), 1)
    return loose


@dataclass
class View:
    """The search of one box, and the evaluations that it has had."""

    genes: Genes
    state: State
    used: int = 0

    def is_loose(self, point: Floats) -> bool:
        """Return whether at least half of the genes that could be loose are so at `point`."""
        possible = loose_genes(self.genes, np.clip(0, self.genes.low, self.genes.high))
        return bool(2 * loose_genes(self.genes, point).sum() >= possible.sum() > 0)


class Zoom:
    """Gives most batches to a box round the best point, for as long as the whole box is loose."""

    def __init__(self, setup: Setup, width: int, begin: Callable[[Setup, int], State]) -> None:
        self.setup, self.width, self.begin = setup, width, begin
        self.outer = self.current = View(setup.layout.blocks[0], begin(setup, width))
        self.inner: View | None = None
        self.point, self.cost, self.violation = self.outer.genes.low, FAILED, FAILED
        self.used = 0

    def ask(self) -> Genomes:
        self.batch = self.current.state.ask()
        return self.batch

    def tell(self, costs: Floats, violations: Floats, spent: float) -> None:
        self._note(Pool(self.batch, costs, violations))
        outer, view = self.outer, self.current
        self.used += len(costs)
        view.used += len(costs)
        if spent:
            share = _INNER_SHARE if view is self.inner else 1 - _INNER_SHARE * bool(self.inner)
            spent = view.used / (view.used + share * self.used * max(0, 1 - spent) / spent)
        view.state.tell(costs, violations, spent)
        # Where the scale is truly large, the first steps of a descent show it.
        head_start = 4 * (self.width + outer.genes.size)
        if self.violation == FAILED or outer.used < head_start or not outer.is_loose(self.point):
            self.inner = None
        elif self.inner is None or not self._suits(self.inner):
            self.inner = self._zoomed()
        is_owed = outer.used > (1 - _INNER_SHARE) * self.used
        self.current = self.inner if self.inner and is_owed else outer

    def adopt(self, migrants: Pool) -> None:
        """Pass on individuals that were evaluated elsewhere."""
        if len(migrants):
            self._note(migrants)
            offer(self.outer.state, migrants)

    def _note(self, pool: Pool) -> None:
        row = best_row(pool.costs, pool.violations)
        cost, violation = pool.costs.item(row), pool.violations.item(row)
        if is_better(cost, violation, self.cost, self.violation):
            self.point, self.cost, self.violation = pool.genomes[0][row].copy(), cost, violation

    def _suits(self, inner: View) -> bool:
        """Return whether the best point is well inside the small box, which is not loose itself."""
        box, whole = inner.genes, self.outer.genes
        margin = (box.high - box.low) / 20
        below = (self.point < box.low + margin) & (box.low > whole.low)
        above = (self.point > box.high - margin) & (box.high < whole.high)
        return not ((below | above).any() or inner.is_loose(self.point))

    def _zoomed(self) -> View:
        whole, point = self.outer.genes, self.point
        loose = loose_genes(whole, point)
        reach = np.where(loose, np.maximum(np.abs(point), 1), np.inf) * _REACH
        box = Real(np.maximum(point - reach, whole.low), np.minimum(point + reach, whole.high))
        setup = replace(self.setup, layout=Layout(box), initial=[point[None]])
        return View(box.genes, self.begin(setup, self.width))
