"""Distances between places, from three coordinates each or from a matrix.

The kind of distance is a value and not a type, so every problem runs the same compiled code.
"""

import math

import numpy as np

from geospiza.core.arrays import Floats, Indices
from geospiza.core.jit import helper, kernel

EUCLIDEAN, EUC, CEIL, ATT, MAN, MAX, XRAY1, XRAY2, GEO, GREAT_CIRCLE, MATRIX, DIRECTED = range(12)
"""Checkpoints record these numbers, so a new kind must not change them."""
TENTHS = -1
"""Straight distances cut to one decimal, as in the DIMACS challenge on vehicle routing."""

_MEAN_EARTH_KM = 6371.0088
_TSPLIB_EARTH_KM = 6378.388


@helper
def distance(data: Floats, kind: int, a: int, b: int) -> float:
    """Return the distance from place `a` to place `b`."""
    if kind >= MATRIX:
        if kind == DIRECTED:
            a, b = min(a, b), max(a, b) - len(data)
            if b < 0 or a >= len(data):
                return math.inf
        return float(data[a, b])
    x, y, z = data[a, 0] - data[b, 0], data[a, 1] - data[b, 1], data[a, 2] - data[b, 2]
    if not EUCLIDEAN <= kind <= EUC:
        return _rarer_distance(kind, abs(x), abs(y), abs(z))
    straight = math.sqrt(x * x + y * y + z * z)
    return float(np.floor(straight + 0.5)) if kind == EUC else straight


@helper(inline=False)
def _rarer_distance(kind: int, x: float, y: float, z: float) -> float:
    square = x * x + y * y + z * z
    if kind >= GEO:
        # From the chord: the cosine rule loses half the digits for places that are close.
        angle = 2.0 * _arcsine(0.5 * math.sqrt(square))
        if kind == GREAT_CIRCLE:
            return _MEAN_EARTH_KM * angle
        return float(np.floor(_TSPLIB_EARTH_KM * angle + 1.0))
    if kind == TENTHS:
        return float(np.floor(10.0 * math.sqrt(square)) / 10.0)
    if kind <= ATT:
        return float(np.ceil(math.sqrt(square / 10.0 if kind == ATT else square)))
    if kind == MAN:
        exact = x + y + z
    elif kind == MAX:
        exact = max(x, y, z)
    else:
        x = min(x, abs(x - 360.0))
        exact = 100.0 * (max(x, y, z) if kind == XRAY1 else max(x / 1.25, y / 1.5, z / 1.15))
    return float(np.floor(exact + 0.5))


@helper
def _arcsine(x: float) -> float:
    """Most edges are short, and for them the series is exact to rounding and far quicker."""
    if x > 0.04:
        return math.asin(min(x, 1.0))
    s = x * x
    return x + x * s * (1 / 6 + s * (3 / 40 + s * (15 / 336 + s * (105 / 3456))))


def distances(data: Floats, kind: int, tails: Indices, heads: Indices) -> Floats:
    """Return the distance from each tail to its head."""
    lengths = np.empty(len(tails))
    _measure(data, kind, tails, heads, lengths)
    return lengths


@kernel
def _measure(data: Floats, kind: int, tails: Indices, heads: Indices, lengths: Floats) -> None:
    for edge in range(len(lengths)):
        lengths[edge] = distance(data, kind, tails[edge], heads[edge])


def in_three_dimensions(points: Floats) -> Floats:
    """Return points with zeros for the coordinates that they lack."""
    padded = np.zeros((len(points), 3))
    padded[:, : points.shape[1]] = points
    return padded


def on_unit_sphere(latitude: Floats, longitude: Floats) -> Floats:
    """Return the unit vectors of places given in radians."""
    across = np.cos(latitude)
    return np.column_stack(
        [across * np.cos(longitude), across * np.sin(longitude), np.sin(latitude)]
    )
