"""Candidate neighbours: the few edges at each city that moves may add.

The nearest cities alone would never link two clusters. So a city first takes those that no nearer
choice stands in front of, as in a Gabriel graph, and fills its list with the nearest of the rest.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.spatial import Delaunay, KDTree

from geospiza.core.arrays import Array, Floats, Indices
from geospiza.core.jit import helper, kernel
from geospiza.tsp.metric import CITY, DIRECTED, GEO, MATRIX, NOBODY, Metric, cost, index

WIDTH = 20
_ROWS_AT_ONCE = 256


class Neighbours(NamedTuple):
    """A row for each node, nearest first. A short row is padded with infinite lengths."""

    city: Array
    length: Floats


def find_neighbours(metric: Metric) -> Neighbours:
    """Return every node's candidates."""
    nodes = len(metric.fixed)
    found = Neighbours(np.zeros((nodes, WIDTH), CITY), np.full((nodes, WIDTH), math.inf))
    if metric.kind < MATRIX:
        _choose(metric, found, 0, *_nearby(metric))
        return found
    cities = len(metric.data)
    sides = [(0, metric.data, 0)]
    if metric.kind == DIRECTED:
        sides = [(0, metric.data, cities), (cities, metric.data.T, 0)]
    for first_node, matrix, first_other in sides:
        for row in range(0, cities, _ROWS_AT_ONCE):
            ranked = np.argsort(matrix[row : row + _ROWS_AT_ONCE]) + first_other
            starts = np.arange(len(ranked) + 1) * cities
            _choose(metric, found, first_node + row, starts, ranked.ravel())
    return found


def _nearby(metric: Metric) -> tuple[Indices, Indices]:
    """Return each point's nearest and Delaunay neighbours, nearest first, as a sparse matrix."""
    points, count = metric.data, len(metric.data)
    reach, nearest = KDTree(points).query(points, np.arange(1, min(count, WIDTH + 1) + 1))
    tails, heads = np.repeat(np.arange(count), nearest.shape[1]), nearest.ravel()
    if count > WIDTH + 1:
        # QJ shakes the points a little, so that lines, circles and grids triangulate too.
        mesh = Delaunay(_flatten(points, on_sphere=metric.kind >= GEO), qhull_options="QJ Qbb")
        starts, others = mesh.vertex_neighbor_vertices
        owners = np.repeat(np.arange(count), np.diff(starts))
        lengths = np.linalg.norm(points[owners] - points[others], axis=1)
        far = np.flatnonzero(lengths >= reach[owners, -1])
        far = far[np.argsort(lengths[far], kind="stable")]
        tails, heads = np.append(tails, owners[far]), np.append(heads, others[far])
    return np.append(0, np.cumsum(np.bincount(tails))), heads[np.argsort(tails, kind="stable")]


def _flatten(points: Floats, on_sphere: bool) -> Floats:
    """Map points to a plane, in a way that keeps neighbours together."""
    if on_sphere:
        # The stereographic projection keeps circles, and so the triangulation.
        axes = np.linalg.svd(points.mean(axis=0, keepdims=True))[2]
        axes *= 1 if points.mean(axis=0) @ axes[0] >= 0 else -1
        flat = points @ axes[1:].T / np.maximum(1 + points @ axes[:1].T, 1e-3)
    else:
        centred = points - points.mean(axis=0)
        flat = centred @ np.linalg.eigh(centred.T @ centred)[1][:, 1:]
    return np.asarray(flat / (np.abs(flat).max() or 1.0))


@kernel
def _choose(metric: Metric, found: Neighbours, first: int, starts: Indices, pool: Indices) -> None:
    for row in range(len(starts) - 1):
        node, taken = first + row, index(0)
        cities, lengths = found.city[node], found.length[node]
        if metric.hub != NOBODY and metric.hub != node:
            taken += _insert(cities, lengths, taken, metric.hub, cost(metric, node, metric.hub))
        for filling in range(2):
            for other in pool[starts[row] : starts[row + 1]]:
                if taken == len(cities):
                    break
                length = cost(metric, node, other)
                if other != node and (
                    filling or not _is_hidden(metric, cities[:taken], lengths, other, length)
                ):
                    taken += _insert(cities, lengths, taken, other, length)


@helper
def _is_hidden(metric: Metric, cities: Array, lengths: Floats, other: int, length: float) -> bool:
    """Return whether a chosen city lies in the circle that has this edge as its diameter."""
    for slot in range(len(cities)):
        city = index(cities[slot])
        if metric.kind == DIRECTED:
            city = (city + len(metric.data)) % len(metric.fixed)
        if lengths[slot] == 0.0:
            # A city in the same place stands in front of nothing but its like.
            if length == 0.0:
                return True
        elif lengths[slot] ** 2 + cost(metric, city, other) ** 2 <= length**2:
            return True
    return False


@helper(inline=False)
def _insert(cities: Array, lengths: Floats, taken: int, city: int, length: float) -> int:
    """Add a city in order of length, unless it is there or its edge is fixed; return 1 if added."""
    if not abs(length) < math.inf:
        return 0
    for slot in range(taken):
        if cities[slot] == city:
            return 0
    while taken and lengths[taken - 1] > length:
        cities[taken], lengths[taken] = cities[taken - 1], lengths[taken - 1]
        taken -= 1
    cities[taken], lengths[taken] = city, length
    return 1
