"""Candidate neighbours: the few edges at each city that moves may add.

The nearest cities alone would never link two clusters. So a city first takes those that no nearer
choice stands in front of, as in a Gabriel graph (Gabriel and Sokal, 1969), and then the nearest
of the rest.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from geospiza.core.arrays import Array, Floats, Indices
from geospiza.core.jit import helper, kernel
from geospiza.places.distances import DIRECTED, GEO, MATRIX
from geospiza.tsp.metric import CITY, NOBODY, Metric, cost, index
from geospiza.tsp.potentials import balance

WIDTH = 20
_ENOUGH = 14
_ROWS_AT_ONCE = 128
_LEAST_PASSES, _MOST_PASSES, _PRICES_IN_ALL_PASSES = 2, 8, 16_000_000


class Neighbours(NamedTuple):
    """A row of edges for each node, and the node's potential.

    A row is in order of price: an edge's length less the potential of its far end. A short row is
    padded with infinite lengths.
    """

    city: Array
    length: Floats
    potential: Floats

    def prices(self) -> Floats:
        """Return the price of every edge."""
        return self.length - self.potential[self.city]

    def ranked_by(self, potential: Floats) -> "Neighbours":
        """Return the same edges with other potentials."""
        ranks = self._replace(potential=potential).prices().argsort(kind="stable")
        city, length = (np.take_along_axis(rows, ranks, axis=1) for rows in self[:2])
        return Neighbours(city, length, potential)


def find_neighbours(metric: Metric) -> Neighbours:
    """Return every node's candidates."""
    nodes = len(metric.fixed)
    rows = np.zeros((nodes, WIDTH), CITY), np.full((nodes, WIDTH), math.inf)
    near = Neighbours(*rows, np.zeros(nodes))
    (_choose_among_points if metric.kind < MATRIX else _choose_in_matrix)(metric, near)
    return near.ranked_by(near.potential)


def _choose_among_points(metric: Metric, near: Neighbours) -> None:
    """Offer each point its nearest and then its Delaunay neighbours."""
    # SciPy takes a while to import, and small problems do without it.
    from scipy.spatial import Delaunay

    from geospiza.places.neighbours import nearest_points

    points, count = metric.data, len(metric.data)
    reach, nearest = nearest_points(points, WIDTH + 1)
    balance(metric, near.potential, nearest)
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
    starts = np.append(0, np.cumsum(np.bincount(tails)))
    _choose(metric, near, 0, starts, heads[np.argsort(tails, kind="stable")])


def _choose_in_matrix(metric: Metric, near: Neighbours) -> None:
    """Offer each node all others. Which are cheapest depends on the potentials, and they on it."""
    cities = len(metric.data)
    last = min(cities - 1, WIDTH)
    affordable = _PRICES_IN_ALL_PASSES // (cities * len(near.city))
    for _ in range(np.clip(affordable, _LEAST_PASSES, _MOST_PASSES)):
        cheapest = [
            prices.argpartition(last)[:, : last + 1] + first
            for _, first, prices in _price_blocks(metric, near.potential)
        ]
        balance(metric, near.potential, np.concatenate(cheapest))
    for node, first, prices in _price_blocks(metric, near.potential):
        starts = np.arange(len(prices) + 1) * cities
        _choose(metric, near, node, starts, prices.argsort().ravel() + first)


def _price_blocks(metric: Metric, potential: Floats) -> Iterator[tuple[int, int, Floats]]:
    """Yield a few rows of prices at a time, with the nodes of their first row and column."""
    cities, sides = len(metric.data), [(0, metric.data, 0)]
    if metric.kind == DIRECTED:
        sides = [(0, metric.data, cities), (cities, metric.data.T, 0)]
    # Cities that are alike must not all break their ties in favour of the same few others.
    jitter = 1e-9 * np.median(abs(potential)) + 1e-300
    noise = sliding_window_view(jitter * np.random.default_rng(0).random(2 * cities - 1), cities)
    for node, matrix, first in sides:
        for row in range(0, cities, _ROWS_AT_ONCE):
            rows = slice(row, row + _ROWS_AT_ONCE)
            prices = noise[rows] - potential[first : first + cities]
            prices += matrix[rows]
            yield node + row, first, prices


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
def _choose(metric: Metric, near: Neighbours, first: int, starts: Indices, pool: Indices) -> None:
    """Fill rows from `first` on, each from its own run of the pool, which has its best first."""
    for row in range(len(starts) - 1):
        node, taken, goal = first + row, index(0), WIDTH
        cities, lengths = near.city[node], near.length[node]
        if metric.hub != NOBODY and metric.hub != node and cost(metric, node, metric.hub) == 0.0:
            cities[0], lengths[0], taken = metric.hub, 0.0, 1
        for filling in range(2):
            for at in range(starts[row], starts[row + 1]):
                if taken >= goal:
                    break
                other = pool[at]
                length = cost(metric, node, other)
                # A fixed edge is in every tour already.
                new = other != node and -math.inf < length < math.inf
                for slot in range(taken):
                    new &= cities[slot] != other
                if new and (
                    filling or not _is_hidden(metric, cities[:taken], lengths, other, length)
                ):
                    cities[taken], lengths[taken] = other, length
                    taken += 1
            goal = _ENOUGH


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
