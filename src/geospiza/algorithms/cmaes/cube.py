"""CMA-ES's coordinates: reals and integers scaled from -1 to 1, without the fixed genes."""

import numpy as np

from geospiza.algorithms.relaxation import Relaxation
from geospiza.core.arrays import Floats, Genomes
from geospiza.spaces.layout import Layout


class Cube:
    """Converts between genomes and rows of places.

    Attributes
    ----------
    free
        Which of the relaxation's coordinates have an axis.
    low, high
        Their bounds.
    """

    def __init__(self, layout: Layout) -> None:
        self.relaxation = Relaxation(layout)
        self.free = np.concatenate([genes.low < genes.high for genes in layout.blocks])
        self.low, self.high = self.relaxation.low[self.free], self.relaxation.high[self.free]
        self.half = (self.high - self.low) / 2
        self.middle = self.low + self.half
        self.size = len(self.low)

    @np.errstate(under="ignore")
    def places(self, genomes: Genomes) -> Floats:
        """Return where the individuals lie."""
        offsets = self.relaxation.points(genomes)[:, self.free] - self.middle
        return np.ascontiguousarray(np.clip(offsets / self.half, -1, 1))

    def genomes(self, places: Floats) -> Genomes:
        """Return the individuals at these places. The cube's faces give the bounds exactly."""
        points = values = places * self.half + self.middle
        np.copyto(values, self.low, where=(places <= -1) | (values < self.low))
        np.copyto(values, self.high, where=(places >= 1) | (values > self.high))
        if self.size < len(self.free):
            points = np.tile(self.relaxation.low, (len(places), 1))
            points[:, self.free] = values
        return self.relaxation.genomes(points)
