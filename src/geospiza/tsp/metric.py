"""The cost of an edge, as kernels compute it."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np

from geospiza.core.arrays import Array, Floats
from geospiza.core.jit import helper
from geospiza.places.distances import MATRIX, distance, distances

CITY = np.uint32
"""Unsigned, so that kernels index with it and skip the test for a negative index."""
NOBODY = -1
index = cast(Callable[[Any], int], np.int64)
"""Widens a stored city, so that a helper is compiled for one type of integer."""


class Metric(NamedTuple):
    """Costs between the nodes of a symmetric, closed tour.

    Attributes
    ----------
    data
        Three coordinates a node (a unit vector for `GEO` and `GREAT_CIRCLE`), or a matrix. With
        `DIRECTED`, node i leaves city i and node n + i arrives at it.
    fixed
        Each node's partners in fixed edges, then `NOBODY`. Such an edge costs minus infinity, so
        no move gains by removing it.
    hub
        A node at no distance from any other, or `NOBODY`.
    constrained
        Whether there is a hub or a fixed edge.
    """

    data: Floats
    fixed: Array
    kind: int
    hub: int
    constrained: bool


@helper
def cost(metric: Metric, a: int, b: int) -> float:
    """Return the cost of the edge between two nodes."""
    if metric.constrained and (metric.fixed[a, 0] == b or metric.fixed[a, 1] == b):
        return -math.inf
    if a == metric.hub or b == metric.hub:
        return 0.0
    return distance(metric.data, metric.kind, a, b)


def all_distances(data: Floats, kind: int) -> Floats:
    """Return the matrix of distances between points, or a matrix as it is."""
    if kind >= MATRIX:
        return data
    size = len(data)
    return distances(data, kind, *np.indices((size, size)).reshape(2, -1)).reshape(size, size)
