"""Genomes as rows of floats, whose distances say how alike two solutions are."""

import numpy as np

from geospiza.algorithms.relaxation import Relaxation
from geospiza.core.arrays import Array, Floats, Genomes
from geospiza.spaces.genes import Genes, Kind
from geospiza.spaces.layout import Layout

_LEAST_UNIT = 1e-13


def feature_count(genes: Genes) -> int:
    """Return how many features a block has."""
    return int((genes.high + 1).sum()) if genes.kind is Kind.CHOICE else genes.size


class Features:
    """Numbers come first, each as a share of its range; then the other blocks.

    A bit is itself, a choice has a flag for each option, and a permutation gives each item's place.

    Attributes
    ----------
    groups
        The variable that each feature describes.
    """

    def __init__(self, layout: Layout) -> None:
        self.blocks, self.relaxation = layout.blocks, Relaxation(layout)
        spans = self.relaxation.high - self.relaxation.low
        self.spans = np.where(spans > 0, spans, 1)
        self.numbers = len(spans)
        widths = [1] * self.numbers
        for genes in self.blocks:
            if genes.kind is Kind.PERMUTATION:
                widths.append(genes.size)
            elif genes.kind is Kind.CHOICE:
                widths += (genes.high + 1).tolist()
            elif genes.kind is Kind.BIT:
                widths += [1] * genes.size
        self.groups = np.repeat(np.arange(len(widths)), widths)

    def of(self, genomes: Genomes) -> Floats:
        """Return a row for each individual."""
        parts: list[Array] = [(self.relaxation.points(genomes) - self.relaxation.low) / self.spans]
        for genes, block in zip(self.blocks, genomes, strict=True):
            if genes.kind is Kind.BIT:
                parts.append(block)
            elif genes.kind is Kind.PERMUTATION:
                parts.append(block.argsort(axis=1) * (2 / genes.size))
            elif genes.kind is Kind.CHOICE:
                flags = np.zeros((len(block), feature_count(genes)))
                starts = np.cumsum(genes.high + 1) - genes.high - 1
                np.put_along_axis(flags, starts + block, 0.5**0.5, axis=1)
                parts.append(flags)
        return np.hstack(parts)

    def units(self, genomes: Genomes, features: Floats) -> Floats:
        """Return how far each feature varies in a group, whose first row is its centre.

        An integer's unit is at least half a step.
        """
        least = np.full(self.numbers, _LEAST_UNIT)
        for index, columns in self.relaxation.columns.items():
            if (genes := self.blocks[index]).kind is Kind.INTEGER:
                steps = 1 / np.where(genes.log, genomes[index][0], 1) / self.spans[columns]
                least[columns] = np.maximum(steps / 2, _LEAST_UNIT)
        units = np.full(features.shape[1], 0.5)
        units[: self.numbers] = np.maximum(features[:, : self.numbers].std(axis=0), least)
        return units
