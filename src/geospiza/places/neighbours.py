"""Each place's nearest places."""

import numpy as np
from scipy.spatial import KDTree

from geospiza.core.arrays import Floats, Indices
from geospiza.places.distances import MATRIX
from geospiza.places.places import Places

_LANDMARKS = 3


def nearest_points(points: Floats, count: int) -> tuple[Floats, Indices]:
    """Return the straight distances to each point's `count` nearest, itself included, and those."""
    reach, nearest = KDTree(points).query(points, np.arange(1, min(len(points), count) + 1))
    return reach, nearest


def nearest_places(places: Places, among: Indices, count: int) -> Indices:
    """Return, for each of the places `among`, where up to `count` of its nearest stand in `among`.

    A row is in no order, and does not hold the place itself. In a matrix, either direction counts.
    """
    count, own = min(count, len(among) - 1), np.arange(len(among))
    if places.kind != MATRIX:
        nearest = nearest_points(places.data[among], count + 1)[1]
        # Among many places at one spot, a place need not come first in its own row, or at all.
        return np.where(nearest[:, 1:] == own[:, None], nearest[:, :1], nearest[:, 1:])
    nearest = np.empty((len(among), count), np.int64)
    for row, place in enumerate(among):
        lengths = np.minimum(places.data[place, among], places.data[among, place])
        lengths[row] = -np.inf
        closest = lengths.argpartition(count)[: count + 1]
        nearest[row] = closest[closest != row]
    return nearest


def spatial_order(places: Places, among: Indices) -> Indices:
    """Return an order of the places `among` in which those that are close tend to be together."""
    return np.asarray(KDTree(embedding(places, among), leafsize=2).indices, np.int64)


def embedding(places: Places, among: Indices) -> Floats:
    """Return coordinates for places. From a matrix, they are the distances from a few far apart."""
    if places.kind != MATRIX:
        return places.data[among]
    columns, landmark = [], among[0]
    for _ in range(_LANDMARKS + 1):
        lengths = places.data[landmark, among]
        columns.append(np.minimum(lengths, lengths.max(where=lengths < np.inf, initial=0.0)))
        landmark = among[np.min(columns[1:] or columns, axis=0).argmax()]
    return np.column_stack(columns[1:])
