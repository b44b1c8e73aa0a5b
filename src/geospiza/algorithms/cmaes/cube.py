"""Reals and integers seen as places in the cube from -1 to 1. Fixed genes take no part."""

from statistics import NormalDist

import numpy as np

from geospiza.algorithms.cmaes.gaussian import Gaussian, unfold
from geospiza.core.arrays import Array, Floats, Genomes
from geospiza.spaces.genes import Genes, Kind
from geospiza.spaces.layout import Layout

# The greatest float that converts to uint64.
_MOST_OFFSET = np.nextafter(2.0**64, 0)


class RealAxes:
    """The axes of a block of reals."""

    def __init__(self, genes: Genes) -> None:
        self.genes, self.free = genes, np.flatnonzero(genes.low < genes.high)
        self.low, self.high = genes.low[self.free], genes.high[self.free]
        self.half = (self.high - self.low) / 2

    def places(self, values: Array) -> Floats:
        """Return where the free genes' values lie in the cube."""
        places: Floats = np.clip((values - (self.low + self.half)) / self.half, -1, 1)
        return places

    def values(self, places: Floats) -> Array:
        """Return the free genes' values. The cube's faces give the bounds exactly."""
        values: Floats = places * self.half
        values += self.low + self.half
        np.copyto(values, self.low, where=(places <= -1) | (values < self.low))
        np.copyto(values, self.high, where=(places >= 1) | (values > self.high))
        return values


class IntegerAxes:
    """The axes of a block of integers, each cut into a cell for every value.

    Values are counted from the lower bound, so that they stay exact above 2**53.
    """

    def __init__(self, genes: Genes) -> None:
        self.genes, self.free = genes, np.flatnonzero(genes.low < genes.high)
        self.low, self.log = genes.low[self.free], genes.log[self.free]
        self.last = self._offsets(genes.high[self.free])
        self.origin = np.where(self.log, self.low, 1.0)
        self.length = self._stretched(self.last + 1.0)

    def places(self, values: Array) -> Floats:
        """Return the middles of the values' cells."""
        return self._places(self._offsets(values) + 0.5)

    def values(self, places: Floats) -> Array:
        """Return the values in whose cells these places lie."""
        offsets = np.minimum(self._cells(places).astype(np.uint64), self.last)
        values: Array = (offsets + self.low.view(np.uint64)).view(np.int64)
        return values.astype(self.genes.dtype)

    def keep_moving(self, gaussian: Gaussian, columns: slice) -> None:
        """Widen the distribution so that samples still reach the cells beside the mean's.

        Selection cannot see a gene whose samples all round alike, so it would never move again.
        """
        mean = gaussian.mean[columns]
        first, last = np.full(len(mean), 0.5), self.last + 0.5
        np.clip(mean, unfold(self._places(first)), unfold(self._places(last)), out=mean)
        cells = np.minimum(self._cells(np.clip(mean, -1, 1)), self.last)
        widths = unfold(self._places(cells + 1)) - unfold(self._places(cells))
        # From the middle of their cells, about one sample in ten then changes some integer.
        reach = -NormalDist().inv_cdf(0.05 / len(mean))
        shortfall = widths / (2 * reach) / gaussian.deviations()[columns]
        gaussian.scales[columns] *= np.maximum(shortfall, 1)

    def _offsets(self, values: Array) -> Array:
        offsets: Array = values.astype(np.int64).view(np.uint64) - self.low.view(np.uint64)
        return offsets

    def _stretched(self, offsets: Floats) -> Floats:
        return np.where(self.log, np.log1p(offsets / self.origin), offsets)

    def _places(self, offsets: Floats) -> Floats:
        return 2 * self._stretched(offsets) / self.length - 1

    def _cells(self, places: Floats) -> Floats:
        along = (places + 1) / 2 * self.length
        offsets = np.where(self.log, self.origin * np.expm1(along * self.log), along)
        cells: Floats = np.minimum(np.floor(offsets), _MOST_OFFSET)
        return cells


class Cube:
    """Converts between genomes of reals and integers, and rows of places."""

    def __init__(self, layout: Layout) -> None:
        self.parts: list[tuple[RealAxes | IntegerAxes, int, int]] = []
        self.size = 0
        for genes in layout.blocks:
            axes = RealAxes(genes) if genes.kind is Kind.REAL else IntegerAxes(genes)
            self.parts.append((axes, self.size, self.size + len(axes.free)))
            self.size += len(axes.free)

    def places(self, genomes: Genomes) -> Floats:
        """Return where the individuals lie."""
        pairs = zip(self.parts, genomes, strict=True)
        return np.hstack([axes.places(block[:, axes.free]) for (axes, _, _), block in pairs])

    def genomes(self, places: Floats) -> Genomes:
        """Return the individuals at these places."""
        genomes = []
        for axes, start, stop in self.parts:
            block = values = axes.values(places[:, start:stop])
            if stop - start < axes.genes.size:
                block = np.tile(axes.genes.low.astype(values.dtype), (len(places), 1))
                block[:, axes.free] = values
            genomes.append(np.ascontiguousarray(block))
        return genomes

    def keep_integers_moving(self, gaussian: Gaussian) -> None:
        """Keep a distribution from narrowing within one value of any integer."""
        for axes, start, stop in self.parts:
            if isinstance(axes, IntegerAxes) and start < stop:
                axes.keep_moving(gaussian, slice(start, stop))
                gaussian.draw()
