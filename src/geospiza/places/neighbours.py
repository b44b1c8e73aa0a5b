"""Each place's nearest places."""

import numpy as np
from scipy.spatial import KDTree

from geospiza.core.arrays import Floats, Indices


def nearest_points(points: Floats, count: int) -> tuple[Floats, Indices]:
    """Return the straight distances to each point's `count` nearest, itself included, and those."""
    reach, nearest = KDTree(points).query(points, np.arange(1, min(len(points), count) + 1))
    return reach, nearest
