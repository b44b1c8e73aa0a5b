"""Pareto dominance, non-dominated sorting and crowding distance.

As in `ranking`, the lesser violation wins. Between equal violations, one solution *covers* another
if it is no worse in any cost: weak dominance (Zitzler and Thiele, 1999). So the first of several
equal solutions covers the others, and copies never crowd a front.
"""

import numpy as np

from geospiza.core.arrays import Floats, Indices
from geospiza.core.jit import helper, kernel

HUGE = 1e300
"""Distances treat greater costs as this, so that they stay finite."""
_NONE = -1
_SCAN_ROWS = 64
# Beyond this, a full sort is quicker than an insertion sort.
_MOST_MOVES_A_ROW = 8


def lexical_order(costs: Floats, violations: Floats) -> Indices:
    """Sort the rows by violation, then by each cost. Dominating rows thus come first."""
    # Sorting by one key is many times faster, and usually leaves little to put right.
    order = costs[:, 0].argsort()
    if _finish_sorting(costs, violations, order):
        return order
    return np.lexsort((*costs.T[::-1], violations))


def front_numbers(costs: Floats, violations: Floats, order: Indices) -> Indices:
    """Return 0 for the rows that none covers, 1 for those that only these cover, and so on.

    It is the efficient non-dominated sort with binary search (Zhang and others, 2015).
    """
    fronts = np.empty(len(order), np.int64)
    _assign_fronts(costs, violations, order, fronts, np.empty((2, len(order)), np.int64))
    return fronts


def crowding(costs: Floats, fronts: Indices, order: Indices) -> Floats:
    """Return each row's crowding distance in its front (Deb and others, 2002).

    It sums, over the costs, the gap between the row's neighbours as a share of the front's extent.
    A row at an end gets infinity.
    """
    distances, size = np.zeros(len(order)), len(order)
    work = np.empty((2, size), np.int64), np.empty(size)
    if costs.shape[1] == 2:
        # Along a front of two costs, one falls as the other rises, so one order serves both.
        _add_gaps(costs, 0, 2, fronts, order, distances, *work)
        return distances
    for column in range(costs.shape[1]):
        along = costs[:, column].argsort() if column else order
        _add_gaps(costs, column, column + 1, fronts, along, distances, *work)
    return distances


def uncovered(costs: Floats) -> Indices:
    """Return the rows that no other covers, in lexical order."""
    order = lexical_order(costs, np.zeros(len(costs)))
    return order[: _keep_uncovered(costs, order, np.empty(costs.shape[::-1]))]


@helper
def covers(costs: Floats, other: Floats) -> bool:
    """Return whether one solution is nowhere worse than another."""
    worse = False
    for column in range(len(costs)):
        worse |= costs[column] > other[column]
    return not worse


@helper(inline=False)
def front_covers(columns: Floats, size: int, costs: Floats) -> bool:
    """Return whether any of a front covers `costs`.

    The front is in lexical order, with a row of `columns` for each cost.
    """
    stop = _count_up_to(columns[0], size, costs[0])
    if len(costs) == 2:
        return stop > 0 and columns[1, stop - 1] <= costs[1]
    second, third = columns[1], columns[2]
    while stop > 0:
        start, suspects = max(0, stop - _SCAN_ROWS), 0
        # Unsigned indices let this loop vectorise.
        for at in range(np.uint64(start), np.uint64(stop)):
            suspects += (second[at] <= costs[1]) & (third[at] <= costs[2])
        for at in range(start, stop if suspects else start):
            if covers(columns[:, at], costs):
                return True
        stop = start
    return False


@helper
def _count_up_to(ascending: Floats, size: int, value: float) -> int:
    """Return how many of the first `size` are at most `value`, with no branch to mispredict."""
    base = 0
    while size > 1:
        half = size >> 1
        base += half * (ascending[np.uint64(base + half - 1)] <= value)
        size -= half
    return base + (size > 0 and ascending[base] <= value)


@helper
def _precedes(costs: Floats, violations: Floats, row: int, other: int) -> bool:
    if violations[row] != violations[other]:
        return bool(violations[row] < violations[other])
    for column in range(costs.shape[1]):
        if costs[row, column] != costs[other, column]:
            return bool(costs[row, column] < costs[other, column])
    return row < other


@kernel
def _finish_sorting(costs: Floats, violations: Floats, order: Indices) -> bool:
    """Sort by insertion, but give up if that is much work."""
    allowed = _MOST_MOVES_A_ROW * len(order)
    for placed in range(1, len(order)):
        row, at = order[placed], placed
        while at and _precedes(costs, violations, row, order[at - 1]):
            order[at] = order[at - 1]
            at -= 1
        order[at] = row
        allowed -= placed - at
        if allowed < 0:
            return False
    return True


@helper
def _list_covers(costs: Floats, member: int, earlier: Indices, row: int) -> bool:
    """Return whether `member`, or any before it in its front, covers `row`."""
    if costs.shape[1] == 2:
        return bool(costs[member, 1] <= costs[row, 1])
    while member != _NONE and not covers(costs[member], costs[row]):
        member = earlier[member]
    return member != _NONE


@kernel
def _assign_fronts(
    costs: Floats, violations: Floats, order: Indices, fronts: Indices, links: Indices
) -> None:
    latest, earlier = links[0], links[1]
    first = count = 0
    violation = -1.0
    for row in order:
        if violations[row] != violation:
            first, violation = count, violations[row]
        low, size = first, count - first
        while size:
            half = size >> 1
            covered = _list_covers(costs, latest[low + half], earlier, row)
            low += (size - half) * covered
            size = half
        earlier[row] = latest[low] if low < count else _NONE
        latest[low], fronts[row] = row, low
        count = max(count, low + 1)


@helper
def _bounded(cost: float) -> float:
    return min(max(cost, -HUGE), HUGE)


@kernel
def _add_gaps(
    costs: Floats,
    start: int,
    stop: int,
    fronts: Indices,
    order: Indices,
    distances: Floats,
    links: Indices,
    scales: Floats,
) -> None:
    """Add the gaps for the costs from `start` to `stop`, which `order` sorts within each front."""
    latest, earlier = links[0], links[1]
    for row in order:
        latest[row] = _NONE
    for row in order:
        earlier[row], latest[fronts[row]] = latest[fronts[row]], row
    for column in range(start, stop):
        for row in order:
            if earlier[row] == _NONE:
                last = latest[fronts[row]]
                extent = abs(_bounded(costs[last, column]) - _bounded(costs[row, column]))
                scales[fronts[row]] = 1 / extent if extent > 1 / HUGE else 0.0
                distances[row] = distances[last] = np.inf
            else:
                gap = abs(_bounded(costs[row, column]) - _bounded(costs[earlier[row], column]))
                distances[row] += gap * scales[fronts[row]]
                distances[earlier[row]] += gap * scales[fronts[row]]


@kernel
def _keep_uncovered(costs: Floats, order: Indices, columns: Floats) -> int:
    kept = 0
    for row in order:
        if not front_covers(columns, kept, costs[row]):
            for column in range(len(columns)):
                columns[column, kept] = costs[row, column]
            order[kept] = row
            kept += 1
    return kept
