"""The one way to compare solutions.

A solution's score is a violation and a cost, and the lesser violation wins; then the lesser cost.
Neither is ever NaN. A feasible solution has violation 0, and a failed one `FAILED`.
"""

import sys

import numpy as np

from geospiza.core.arrays import Floats, Indices
from geospiza.core.jit import helper, kernel

FAILED = np.inf
"""The violation, and the cost, of a solution that gave no value."""
WORST_VIOLATION = sys.float_info.max
"""The greatest violation of a solution that did not fail."""
EQUALITY_TOLERANCE = 1e-6
"""How far from 0 an equality may be, and still hold."""


@helper
def is_better(cost: float, violation: float, other_cost: float, other_violation: float) -> bool:
    """Return whether the first score beats the second."""
    return (violation < other_violation) | ((violation == other_violation) & (cost < other_cost))


@helper
def beats(costs: Floats, violations: Floats, row: int, other: int) -> bool:
    """Return whether one row of a population beats another."""
    return is_better(costs[row], violations[row], costs[other], violations[other])


@helper
def first_best(costs: Floats, violations: Floats) -> int:
    """Return the first of the best rows."""
    best = row = 0
    while row < len(costs):
        best, cost, violation = row, costs[row], violations[row]
        # In a loop of its own, a row's comparison does not wait for the outcome of the last.
        while row < len(costs) and not is_better(costs[row], violations[row], cost, violation):
            row += 1
    return best


@kernel
def best_row(costs: Floats, violations: Floats) -> int:
    """Return the first of the best rows."""
    return first_best(costs, violations)


def best_first(costs: Floats, violations: Floats) -> Indices:
    """Return all the rows from best to worst, ties in their own order."""
    return np.lexsort((costs, violations))


def ranks(costs: Floats, violations: Floats) -> Floats:
    """Return each row's rank, 0 for the best. Tied rows share their mean rank."""
    result = np.empty(len(costs))
    _share_ranks(costs, violations, best_first(costs, violations), result)
    return result


@kernel
def _share_ranks(costs: Floats, violations: Floats, order: Indices, result: Floats) -> None:
    start = 0
    for stop in range(1, len(order) + 1):
        if stop == len(order) or beats(costs, violations, order[start], order[stop]):
            for place in range(start, stop):
                result[order[place]] = (start + stop - 1) / 2
            start = stop


@helper(inline=False)
def find_extremes(costs: Floats, violations: Floats, sign: float, rows: Indices) -> None:
    """Fill `rows` with the best rows, best first; with `sign` -1, the worst, worst first.

    A heap holds the rows kept so far with the least extreme on top, so few rows cost one pass.
    """
    count = len(rows)
    for row in range(count):
        rows[row] = row
    for parent in range(count // 2 - 1, -1, -1):
        _sift_down(costs, violations, sign, rows, parent, count)
    for row in range(count, len(costs)):
        if _precedes(costs, violations, sign, row, rows[0]):
            rows[0] = row
            _sift_down(costs, violations, sign, rows, 0, count)
    for last in range(count - 1, 0, -1):
        rows[0], rows[last] = rows[last], rows[0]
        _sift_down(costs, violations, sign, rows, 0, last)


@helper
def _precedes(costs: Floats, violations: Floats, sign: float, row: int, other: int) -> bool:
    return is_better(
        sign * costs[row], sign * violations[row], sign * costs[other], sign * violations[other]
    )


@helper(inline=False)
def _sift_down(
    costs: Floats, violations: Floats, sign: float, heap: Indices, parent: int, size: int
) -> None:
    while 2 * parent + 1 < size:
        child = 2 * parent + 1
        if child + 1 < size and _precedes(costs, violations, sign, heap[child], heap[child + 1]):
            child += 1
        if not _precedes(costs, violations, sign, heap[parent], heap[child]):
            return
        heap[parent], heap[child] = heap[child], heap[parent]
        parent = child


@kernel
def to_costs(values: Floats, signs: Floats, costs: Floats, violations: Floats) -> int:
    """Turn values into costs, failing each row that holds a NaN, and return the best row.

    `signs` has a factor for each objective. With several, the first decides which row is best.
    """
    count = 1 if values.ndim == 1 else values.shape[-1]
    for row in range(len(values)):
        first, has_failed = row * count, False
        for column in range(count):
            costs.flat[first + column] = signs[column] * values.flat[first + column]
            has_failed |= np.isnan(values.flat[first + column])
        if has_failed:
            violations[row] = FAILED
            for column in range(count):
                costs.flat[first + column] = FAILED
    if costs.ndim == 1:
        return first_best(costs, violations)
    return first_best(costs[:, 0], violations)


def total_violation(inequalities: Floats, equalities: Floats | None = None) -> Floats:
    """Sum by how much constraints are broken, along the last axis. NaN is as bad as can be."""
    with np.errstate(over="ignore"):
        total = np.maximum(inequalities, 0).sum(axis=-1)
        if equalities is not None and equalities.size:
            total = total + np.maximum(np.abs(equalities) - EQUALITY_TOLERANCE, 0).sum(axis=-1)
    capped: Floats = np.fmin(total, WORST_VIOLATION)
    return capped
