"""CMA-ES on integers: a floor under each one's deviation (after Marty and others, 2024).

Selection cannot see a gene whose samples all round alike, so it would never move again.
"""

from statistics import NormalDist

import numpy as np

from geospiza.algorithms.cmaes.cube import Cube
from geospiza.algorithms.cmaes.gaussian import Gaussian, unfold
from geospiza.algorithms.cmaes.generation import LEADER, PATH_SIGMA
from geospiza.core.arrays import Floats
from geospiza.spaces.genes import Kind

# With every mean in the middle of its value's cell, this share of samples changes some integer.
_LEAST_CHANGING = 0.1
_INSIDE = 1 - 1e-14


class IntegerFloor:
    """The least standard deviation of each integer gene."""

    def __init__(self, cube: Cube) -> None:
        blocks = cube.relaxation.blocks
        whole = np.concatenate([np.full(g.size, g.kind is Kind.INTEGER) for g in blocks])
        self.axes = np.flatnonzero(whole[cube.free])
        self.log = np.concatenate([genes.log for genes in blocks])[cube.free][self.axes]
        self.middle, self.half = cube.middle[self.axes], cube.half[self.axes]
        self.reach = -NormalDist().inv_cdf(_LEAST_CHANGING / 2 / max(1, len(self.axes)))
        # Beyond the middle of an end cell lies only its mirror image.
        self.least, self.most = (self._cell(end).mean(axis=0) for end in (-1, 1))

    def apply(self, gaussian: Gaussian) -> None:
        """Widen the distribution until its samples reach the cells beside the mean's."""
        if not len(self.axes):
            return
        mean = gaussian.mean[self.axes].clip(self.least, self.most)
        left, right = self._cell(mean)
        shortfall = (right - left) / (2 * self.reach) / gaussian.deviations()[self.axes]
        gaussian.scales[self.axes] *= np.maximum(shortfall, 1)
        # A held gene sits in the middle of the best sample's cell: it changes seldom, but at once.
        held = shortfall > 1
        middles = self._cell(gaussian.vectors[LEADER, self.axes]).mean(axis=0)
        gaussian.mean[self.axes] = np.where(held, middles, mean)
        if 0 < held.sum() < gaussian.size:
            # Held genes say nothing about the step size, so they take the others' mean length.
            path = gaussian.vectors[PATH_SIGMA, : gaussian.size]
            path[self.axes[held]] = np.sqrt(np.square(np.delete(path, self.axes[held])).mean())
        gaussian.draw()

    def _cell(self, places: Floats | float) -> Floats:
        """Return both ends, unfolded, of the cell round each place."""
        points = self.middle + self.half * np.clip(places, -_INSIDE, _INSIDE)
        values = np.rint(np.exp(points, out=points, where=self.log))
        ends = np.maximum(values, 1, out=values, where=self.log) + np.array([[-0.5], [0.5]])
        np.log(ends, out=ends, where=self.log)
        return unfold(((ends - self.middle) / self.half).clip(-1, 1))
