"""Every problem, turned into the one that the kernels solve: a symmetric, closed tour.

- An open path gains a hub at no distance from any city, tied to the start and end if given.
- Asymmetric costs give each city two nodes, tied together (Jonker and Volgenant, 1983).
- Points are renumbered so that close numbers are close in space, which keeps memory access local.
- Of many cities in one place only two stay, so that they do not fill each other's candidates.
"""

import numpy as np

from geospiza.core.arrays import Array, Floats, Indices
from geospiza.places.distances import DIRECTED, MATRIX
from geospiza.places.places import LARGEST_COORDINATE
from geospiza.tsp.fixed_edges import find_conflict
from geospiza.tsp.metric import NOBODY, Metric, all_distances
from geospiza.tsp.problem import Problem

# So few points are put in a matrix, as solving them takes less time than importing SciPy's trees.
_FEW_CITIES = 200


class Reduction:
    """A problem's `metric`, and the way back from a tour of its nodes.

    Attributes
    ----------
    kept
        The city of each node.
    node
        The node of each city, or of a city in the same place.
    """

    def __init__(
        self, problem: Problem, start: int | None, end: int | None, open_path: bool
    ) -> None:
        self.start, self.end, self.open_path = start, end, open_path
        self.directed = not problem.symmetric
        ties = _ties(problem, start, end, open_path)
        kind = MATRIX if len(problem) <= _FEW_CITIES else problem.kind
        if kind == MATRIX:
            self.kept = self.node = np.arange(len(problem))
            data = _finite_costs(all_distances(problem.data, problem.kind), open_path)
        else:
            pinned = np.append(ties[ties < len(problem)], start or 0)
            self.kept, self.node = _renumber(problem.data, pinned)
            data = problem.data[np.append(self.kept, self.kept[: int(open_path)])]
        ties, size = np.append(self.node, len(self.kept))[ties], len(data)
        hub = size - 1 if open_path and not self.directed else NOBODY
        if self.directed:
            twins = np.arange(size).repeat(2).reshape(-1, 2)
            ties = np.concatenate([twins, ties]) + np.array([0, size])
        self.metric = Metric(
            data,
            _partners(ties, size * (1 + self.directed)),
            DIRECTED if self.directed else kind,
            hub,
            len(ties) > 0,
        )

    def order(self, nodes: Array) -> Indices:
        """Return the cities in the order of a tour of the nodes."""
        tour, size = nodes.astype(np.int64), len(self.metric.data)
        if self.directed:
            arrives_first = tour[np.argmax(tour == 0) - 1] == size
            tour = tour[tour < size][:: 1 if arrives_first else -1]
        place = np.empty(size, np.int64)
        place[tour] = np.arange(size)
        first = place[-1] if self.open_path else place[self.node[self.start or 0]]
        # Cities that share a node follow one another, by number.
        cities = len(self.node)
        order = np.sort((place[self.node] - first) % size * cities + np.arange(cities)) % cities
        return order if self.directed else self._turned(order)

    def nodes(self, order: Indices) -> Indices:
        """Return the tour of the nodes for an order of the cities."""
        size = len(self.metric.data)
        tour = self.node[order[self.kept[self.node[order]] == order]]
        tour = np.append(tour, size - 1) if self.open_path else tour
        return np.column_stack([tour + size, tour]).ravel() if self.directed else tour

    def _turned(self, order: Indices) -> Indices:
        """Of a tour's two directions, return the one asked for, or else always the same one."""
        if not self.open_path:
            backwards = len(order) > 2 and order[1] > order[-1]
            return np.concatenate([order[:1], order[:0:-1]]) if backwards else order
        if self.start is not None:
            backwards = order[0] != self.start
        else:
            backwards = order[0] > order[-1] if self.end is None else order[-1] != self.end
        return order[::-1].copy() if backwards else order


def _ties(problem: Problem, start: int | None, end: int | None, open_path: bool) -> Indices:
    """Return the fixed edges, with the hub as one more city."""
    hub, ties = len(problem), problem.fixed.tolist()
    if open_path and hub > 1:
        ties += [edge for edge in ([hub, start], [end, hub]) if None not in edge]
        if find_conflict(ties, hub + 1, not problem.symmetric):
            raise ValueError("no open path with this start and end can have all the fixed edges")
    return np.array(ties, np.int64).reshape(-1, 2)


def _partners(ties: Indices, nodes: int) -> Array:
    partners = np.full((nodes, 2), NOBODY, np.int32)
    for a, b in ties.tolist():
        for node, other in ((a, b), (b, a)):
            partners[node, int(partners[node, 0] != NOBODY)] = other
    return partners


def _finite_costs(matrix: Floats, open_path: bool) -> Floats:
    """Return costs that rank tours as `matrix` does, none negative and none infinite."""
    if matrix.min() < 0:
        matrix = matrix - matrix.min()
    if matrix.max() > LARGEST_COORDINATE:
        allowed = matrix <= LARGEST_COORDINATE
        dearer_than_any_tour = (len(matrix) + 1) * matrix.max(where=allowed, initial=0.0) or 1.0
        matrix = np.where(allowed, matrix, dearer_than_any_tour)
    return np.pad(matrix, (0, 1)) if open_path else matrix


def _renumber(points: Floats, pinned: Indices) -> tuple[Indices, Indices]:
    """Return the city of each node, and the node of each city. `pinned` cities share no node."""
    from scipy.spatial import KDTree

    alone = np.full(len(points), NOBODY)
    alone[pinned] = pinned
    ranked = np.lexsort((alone, *points.T))
    keys = np.column_stack([points, alone])[ranked]
    # Two stay, as rounded distances can make it shorter to pass through a place twice.
    stays = np.ones(len(points), bool)
    stays[2:] = (keys[2:] != keys[:-2]).any(axis=1)
    spatial = KDTree(points[ranked[stays]], leafsize=2).indices
    node = np.empty(len(points), np.int64)
    node[ranked] = np.argsort(spatial)[np.cumsum(stays) - 1]
    return ranked[stays][spatial], node
