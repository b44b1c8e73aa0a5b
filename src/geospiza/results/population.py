"""An algorithm's population as users see it, and its diversity."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from geospiza.core.arrays import Array, Floats
from geospiza.core.pool import Pool
from geospiza.spaces.genes import Genes, Kind
from geospiza.spaces.layout import Layout


@dataclass(frozen=True, eq=False, repr=False)
class Population:
    """The individuals that an algorithm would breed from next, in its own order.

    Iterating gives their solutions, so it can be another run's `initial`.
    """

    _pool: Pool
    _layout: Layout
    _signs: Floats | float

    def __len__(self) -> int:
        return len(self._pool)

    def __iter__(self) -> Iterator[Any]:
        yield from self.x

    def __repr__(self) -> str:
        return f"<Population of {len(self):,}, with x, fun, feasible and diversity()>"

    @functools.cached_property
    def x(self) -> Any:
        """The solutions as the objective receives them: rows of an array, or else a list."""
        return self._layout.solutions(self._pool.genomes)

    @functools.cached_property
    def fun(self) -> Floats:
        """Their values, with a column for each of several objectives. NaN where there is none."""
        costs = self._pool.costs
        # A solution that failed, or broke a cheap constraint, has an infinite cost.
        has_none = np.isposinf(costs.T) & ~self.feasible
        return np.where(has_none.T, np.nan, self._signs * costs)

    @property
    def feasible(self) -> Array:
        """Whether each has a value and meets every constraint."""
        return np.equal(self._pool.violations, 0)

    def best(self) -> Any:
        """Return the best feasible value, by objective; NaN if there is none."""
        return self._signs * self._over_feasible(np.min)

    def mean(self) -> Any:
        """Return the mean value of the feasible individuals; NaN if there is none."""
        return self._signs * self._over_feasible(np.mean)

    def diversity(self) -> float:
        """Return how far two individuals, drawn with replacement, differ at the average gene.

        For reals and integers this is their distance, as a share of the gene's range. For any other
        gene it is the chance that they differ, and a program counts as one gene. It is 0 once all
        are alike.
        """
        blocks = zip(self._layout.blocks, self._pool.genomes, strict=True)
        return float(np.concatenate([_differences(*pair) for pair in blocks]).mean())

    @np.errstate(invalid="ignore", over="ignore")
    def _over_feasible(self, statistic: Any) -> Any:
        costs = self._pool.costs[self.feasible]
        return statistic(costs, axis=0) if len(costs) else np.full(costs.shape[1:], np.nan)


def population_of(pool: Pool | None, layout: Layout, signs: Floats | float) -> Population:
    """Return a result's population, or say why it has none."""
    if pool is None:
        raise AttributeError(
            "this run has no population: it needs a whole generation of an algorithm that keeps "
            "one, such as algorithm=GA(), which the default does not"
        )
    return Population(pool, layout, signs)


def _differences(genes: Genes, block: Array) -> Floats:
    """Return each gene's mean difference over all pairs of rows, found by sorting."""
    if genes.kind is Kind.PROGRAM:
        block = np.unique(block, axis=0, return_inverse=True)[1].reshape(-1, 1)
    ordered, count = np.sort(block, axis=0), len(block)
    ranks = np.arange(count)[:, None]
    if genes.kind in (Kind.REAL, Kind.INTEGER):
        # Each gap between neighbours lies between so many pairs. Halves cannot overflow.
        spans = genes.high / 2 - genes.low / 2
        gaps = np.diff(ordered / 2, axis=0) / np.where(spans > 0, spans, 1)
        total = (gaps * ranks[1:] * (count - ranks[1:])).sum(axis=0)
    else:
        # A row differs from all that come before the first of its own value.
        is_first = ordered[1:] != ordered[:-1]
        total = np.maximum.accumulate(ranks[1:] * is_first, axis=0).sum(axis=0)
    return np.asarray(2 * total / count**2)
