"""Genomes as rows of floats, whose distances say how alike two solutions are."""

import numpy as np

from geospiza.algorithms.relaxation import Relaxation
from geospiza.core.arrays import Array, Floats, Genomes
from geospiza.spaces.genes import Genes, Kind
from geospiza.spaces.layout import Layout

_LEAST_UNIT, _SYMBOL_UNIT = 1e-13, 0.5


def feature_count(genes: Genes) -> int:
    """Return how many features a block has."""
    return int((genes.high + 1).sum()) if genes.kind is Kind.CHOICE else genes.size


class Features:
    """Numbers come first, each as a share of its range; then the other blocks.

    A bit is itself, a choice has a flag for each option, and a permutation gives each item's place.

    Attributes
    ----------
    size, numbers
        How many features there are, and how many of them are numbers.
    reals, integers
        The features that are reals, and those that are integers. Fixed genes are in neither.
    """

    def __init__(self, layout: Layout) -> None:
        self.blocks, self.relaxation = layout.blocks, Relaxation(layout)
        spans = self.relaxation.high - self.relaxation.low
        self.spans = np.where(spans > 0, spans, 1)
        self.size, self.numbers = sum(map(feature_count, self.blocks)), len(spans)
        free, whole = np.zeros((2, self.numbers), bool)
        for index, columns in self.relaxation.columns.items():
            genes = self.blocks[index]
            free[columns], whole[columns] = genes.low < genes.high, genes.kind is Kind.INTEGER
        self.reals, self.integers = np.flatnonzero(free & ~whole), np.flatnonzero(free & whole)

    def of(self, genomes: Genomes) -> Floats:
        """Return a row for each individual."""
        parts: list[Array] = [(self.relaxation.points(genomes) - self.relaxation.low) / self.spans]
        for genes, block in zip(self.blocks, genomes, strict=True):
            if genes.kind in (Kind.BIT, Kind.SUBSET):
                parts.append(block / np.maximum(genes.high, 1))
            elif genes.kind is Kind.PERMUTATION:
                parts.append(block.argsort(axis=1) * (2 / genes.size))
            elif genes.kind is Kind.CHOICE:
                flags = np.zeros((len(block), feature_count(genes)))
                starts = np.cumsum(genes.high + 1) - genes.high - 1
                np.put_along_axis(flags, starts + block, 0.5**0.5, axis=1)
                parts.append(flags)
        return np.hstack(parts)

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
        numbers = offsets[:, self.reals if len(self.reals) else self.integers]
        spread = np.sqrt(np.square(numbers).sum() / max(1, numbers.size))
        units = np.full(self.size, _SYMBOL_UNIT)
        units[: self.numbers] = np.maximum(self.steps(centre) / 2, spread + _LEAST_UNIT)
        return units
