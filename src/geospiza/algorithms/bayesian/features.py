"""The models' input encoding: numbers scaled to the unit cube, and choices one-hot.

Integers and choices are rounded before the kernel sees them (Garrido-Merchán and Hernández-Lobato,
2020), so distances between rows say how alike two solutions are.
"""

import numpy as np

from geospiza.algorithms.relaxation import Relaxation
from geospiza.core.arrays import Array, Floats, Genomes, Indices
from geospiza.spaces.genes import Genes, Kind
from geospiza.spaces.layout import Layout
from geospiza.spaces.simplex import Simplex
from geospiza.spaces.subset import SubsetGenes

_LEAST_UNIT, _SYMBOL_UNIT = 1e-13, 0.5
# Two options, or two subsets that differ by a swap, are then 1 apart.
_FLAG = 0.5**0.5


def feature_count(genes: Genes) -> int:
    """Return how many features a block has."""
    if isinstance(genes, SubsetGenes):
        return genes.count
    return int((genes.high + 1).sum()) if genes.kind is Kind.CHOICE else genes.size


class Features:
    """Numbers come first, each as a share of its range; then the other blocks.

    A bit is itself, a choice or a subset has a flag for each option, and a permutation gives each
    item's place. A simplex gives its shares. Inactive genes always give the same features, the
    middle for a number and otherwise 0, so that solutions differ only in what they depend on.

    Attributes
    ----------
    size, numbers
        How many features there are, and how many of them are numbers.
    reals, integers
        The features that are reals, and those that are integers. Fixed genes are in neither.
    """

    def __init__(self, layout: Layout) -> None:
        self.layout, self.blocks, self.relaxation = layout, layout.blocks, Relaxation(layout)
        spans = self.relaxation.high - self.relaxation.low
        self.spans = np.where(spans > 0, spans, 1)
        self.size, self.numbers = sum(map(feature_count, self.blocks)), len(spans)
        free, whole = np.zeros((2, self.numbers), bool)
        for index, columns in self.relaxation.columns.items():
            genes = self.blocks[index]
            free[columns], whole[columns] = genes.low < genes.high, genes.kind is Kind.INTEGER
        self.reals, self.integers = np.flatnonzero(free & ~whole), np.flatnonzero(free & whole)
        self.selectors = [place for own in layout.conditions for place, _ in own]
        self.simplexes = [
            (space, np.arange(columns.start, columns.stop) + self.relaxation.columns[block].start)
            for _, space, block, columns in layout.places
            if isinstance(space, Simplex)
        ]

    def of(self, genomes: Genomes) -> Floats:
        """Return a row for each individual."""
        points = self.relaxation.points(genomes)
        for simplex, columns in self.simplexes:
            points[:, columns] = simplex.shares(points[:, columns])
        parts: list[Array] = [(points - self.relaxation.low) / self.spans]
        active = self.layout.active(genomes) if self.layout.is_conditional else None
        if active:
            parts[0][~self._numbers_of(active)] = 0.5
        for index, (genes, block) in enumerate(zip(self.blocks, genomes, strict=True)):
            weights = active[index] if active else np.ones((1, 1))
            if genes.kind is Kind.BIT:
                parts.append(block * weights)
            elif isinstance(genes, SubsetGenes):
                parts.append(genes.flags(block) * _FLAG * weights[:, :1])
            elif genes.kind is Kind.PERMUTATION:
                parts.append(block.argsort(axis=1) * (2 / genes.size) * weights)
            elif genes.kind is Kind.CHOICE:
                flags = np.zeros((len(block), feature_count(genes)))
                starts = np.cumsum(genes.high + 1) - genes.high - 1
                np.put_along_axis(flags, starts + block, _FLAG * weights, axis=1)
                parts.append(flags)
        return np.hstack(parts)

    def movable(self, one: Genomes) -> tuple[Indices, Indices]:
        """Return the `reals` and `integers` that a local step from one individual can change."""
        if not self.layout.is_conditional:
            return self.reals, self.integers
        flags = self.layout.active(one)
        for selector in self.selectors:
            flags[selector.block][:, selector.columns] = False
        (is_free,) = self._numbers_of(flags)
        return self.reals[is_free[self.reals]], self.integers[is_free[self.integers]]

    def directions(self, free: Indices) -> Floats:
        """Return orthonormal rows that span the moves of some numbers which keep every total."""
        normals = [np.isin(free, columns) * self.spans[free] for _, columns in self.simplexes]
        if not (normals := [one / np.linalg.norm(one) for one in normals if one.any()]):
            return np.eye(len(free))
        return np.linalg.svd(normals)[2][len(normals) :]

    def placed(self, genomes: Genomes, places: Floats) -> Genomes:
        """Return the individuals with their numbers as near as can be to these features."""
        low, high = self.relaxation.bounds
        points = np.minimum(low + np.maximum(places[:, : self.numbers], 0) * self.spans, high)
        moved = self.relaxation.genomes(np.where(places[:, : self.numbers] < 1, points, high))
        columns = self.relaxation.columns
        return [(moved if at in columns else genomes)[at] for at in range(len(genomes))]

    def steps(self, one: Genomes) -> Floats:
        """Return how far each number of one individual is from its next value: 0 for a real."""
        steps = np.zeros(self.numbers)
        for index, columns in self.relaxation.columns.items():
            if (genes := self.blocks[index]).kind is Kind.INTEGER:
                steps[columns] = 1 / np.where(genes.log, one[index][0], 1) / self.spans[columns]
        return steps

    def units(self, centre: Genomes, offsets: Floats) -> Floats:
        """Return a typical change in each feature, given some offsets from one individual."""
        reals, integers = self.movable(centre)
        numbers = offsets[:, reals if len(reals) else integers]
        spread = np.sqrt(np.square(numbers).mean()) if numbers.size else _SYMBOL_UNIT
        units = np.full(self.size, _SYMBOL_UNIT)
        units[: self.numbers] = np.maximum(self.steps(centre) / 2, spread + _LEAST_UNIT)
        return units

    def _numbers_of(self, flags: Genomes) -> Array:
        columns = [flags[index] for index in self.relaxation.columns]
        return np.hstack([np.empty((len(flags[0]), 0), bool), *columns])
