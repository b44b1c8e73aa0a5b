"""A space's reals and integers as one row of floats, for methods that do arithmetic on genes."""

import math

import numpy as np

from geospiza.core.arrays import Array, Floats, Genomes
from geospiza.core.jit import helper, kernel
from geospiza.spaces.genes import Genes, Kind, clip
from geospiza.spaces.layout import Layout

NUMBERS = frozenset({Kind.REAL, Kind.INTEGER})
_GREATEST = 2.0**63 - 1024


def require_numbers(algorithm: object, layout: Layout) -> None:
    """Refuse a space that holds anything but reals and integers."""
    for place in layout.places:
        if place.space.genes.kind not in NUMBERS:
            where = "".join(f"[{key!r}]" for key in place.path)
            raise TypeError(
                f"algorithm {type(algorithm).__name__} suits reals and integers, but space{where} "
                f"holds {place.space.genes.kind.value}; try the default algorithm or GA"
            )


class Relaxation:
    """Maps the blocks of numbers to points in a box, and back.

    A real is itself. An integer is its logarithm, or else its distance from the value in its range
    nearest to 0, so that a narrow range of huge integers stays exact. Each whole value owns the
    stretch that rounds to it.

    Attributes
    ----------
    low, high
        The box.
    columns
        Where each block of numbers lies in a point, by the block's index.
    is_plain
        Whether the space is one block of reals, so that points are genomes.
    """

    def __init__(self, layout: Layout) -> None:
        self.blocks = layout.blocks
        self.is_plain = [genes.kind for genes in self.blocks] == [Kind.REAL]
        self.columns: dict[int, slice] = {}
        edges = [np.empty((2, 0))]
        for index, genes in enumerate(self.blocks):
            if genes.kind in NUMBERS:
                start = sum(part.shape[1] for part in edges)
                self.columns[index] = slice(start, start + genes.size)
                edges.append(_edges(genes))
        self.bounds: Floats = np.hstack(edges)

    @property
    def low(self) -> Floats:
        low: Floats = self.bounds[0]
        return low

    @property
    def high(self) -> Floats:
        high: Floats = self.bounds[1]
        return high

    def points(self, genomes: Genomes) -> Floats:
        """Return a fresh point for each individual."""
        points = np.empty((len(genomes[0]), self.bounds.shape[1]))
        for index, columns in self.columns.items():
            genes, block = self.blocks[index], genomes[index]
            points[:, columns] = block if genes.kind is Kind.REAL else _relaxed(genes, block)
        return points

    def genomes(self, points: Floats) -> Genomes:
        """Return the individuals nearest to points in the box. Other kinds of gene are unset."""
        if self.is_plain:
            return [points]
        genomes = [np.empty((len(points), genes.size), genes.dtype) for genes in self.blocks]
        for index, columns in self.columns.items():
            genes = self.blocks[index]
            if genes.kind is Kind.REAL:
                genomes[index][:] = points[:, columns]
            else:
                whole = np.empty((len(points), genes.size), np.int64)
                _round(points, columns.start, genes.low, genes.high, genes.log, whole)
                genomes[index][:] = whole
        return genomes


def _edges(genes: Genes) -> Floats:
    ends = np.array([genes.low, genes.high])
    return ends if genes.kind is Kind.REAL else _relaxed(genes, ends, np.array([[-0.5], [0.5]]))


def _relaxed(genes: Genes, block: Array, shift: Floats | float = 0.0) -> Floats:
    points: Floats = (block - np.clip(0, genes.low, genes.high)).astype(float) + shift
    return np.log(block + shift, out=points, where=genes.log)


@helper
def nearest_integer(point: float, low: int, high: int, log: bool) -> int:
    """Return the integer that owns one coordinate of a point."""
    anchor = 0 if log else min(max(0, low), high)
    offset = clip(np.rint(math.exp(point) if log else point), -(2.0**63), _GREATEST)
    return anchor + min(max(int(offset), low - anchor), high - anchor)


@kernel
def _round(points: Floats, start: int, low: Array, high: Array, log: Array, whole: Array) -> None:
    for row in range(len(whole)):
        for gene in range(len(low)):
            point = points[row, start + gene]
            whole[row, gene] = nearest_integer(point, low[gene], high[gene], log[gene])
