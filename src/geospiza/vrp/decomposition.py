"""Splitting a solution into groups of close routes, which threads can improve at the same time.

Routes are grouped by their barycentres (Santini et al., 2023), afresh for each call of the kernel.
"""

import numpy as np

from geospiza.core.arrays import Array, Floats, Indices
from geospiza.vrp.model import Model
from geospiza.vrp.routes import UNSERVED

# Smaller parts would lose more moves at their borders than a thread gains.
_LEAST_STOPS, _LEAST_ROUTES = 120, 6


def most_parts(solution: Array) -> int:
    """Return into how many parts it pays to split a solution."""
    used = np.count_nonzero(np.bincount(solution[0])[1:])
    return max(1, min(solution.shape[1] // _LEAST_STOPS, int(used) // _LEAST_ROUTES))


def barycentres(points: Floats, groups: Array, count: int) -> tuple[Floats, Indices]:
    """Return the mean point and the size of each of `count` groups."""
    sizes = np.bincount(groups, minlength=count)
    sums = np.column_stack([np.bincount(groups, column, count) for column in points.T])
    return sums / np.maximum(sizes, 1)[:, None], sizes


def decompose(
    model: Model, solution: Array, parts: int, generator: np.random.Generator
) -> tuple[Indices, Indices]:
    """Return the part of each stop and of each route. Parts have about as many stops."""
    routes = len(model.vehicle_type) + 1
    # An unserved stop is a group of its own.
    groups = np.where(solution[0] == UNSERVED, routes + np.arange(len(model)), solution[0])
    centres, sizes = barycentres(model.points, groups, routes + len(model))
    part = np.zeros(len(sizes), np.int64)
    waiting = [(np.flatnonzero(sizes), 0, parts)]
    while waiting:
        members, first, count = waiting.pop()
        part[members] = first
        if count > 1 and len(members) > 1:
            direction = generator.normal(size=centres.shape[1])
            members = members[(centres[members] @ direction).argsort()]
            reached, half = sizes[members].cumsum(), count // 2
            cut = np.clip(reached.searchsorted(reached[-1] * half / count), 1, len(members) - 1)
            waiting += [(members[:cut], first, half), (members[cut:], first + half, count - half)]
    spare = np.flatnonzero(sizes[:routes] == 0)
    part[spare] = (np.arange(len(spare)) + generator.integers(parts)) % parts
    return part[groups], part[:routes]
