"""How large a residual must be to make its row an outlier, and when that is not enough."""

import numpy as np
from scipy.special import stdtrit

from geospiza.core.arrays import Array, Floats
from geospiza.formulas.expressions.formula import Formula
from geospiza.formulas.fitting.rows import Rows

LEAST_LIMIT = 4.5
"""In standard deviations."""

# The chance that normal noise has any row named as an outlier.
_FALSE_ALARM = 1e-3
# An outlier must also stand out among this many rows of like predictions.
_NEIGHBOURHOOD = 30
# Normal noise has 0.3% of its rows past 3 standard deviations; a heavy tail has this many more. It
# ends where one residual is so many times the last.
_TAIL, _HEAVY_TAIL_SHARE, _HEAVY_TAIL_ROWS, _GAP = 3.0, 0.007, 3, 1.5
_MOST_NEIGHBOURHOODS = 30
# Suspects are a feature of the data if more than this share are each other's nearest neighbours.
_CLUSTERED = 0.7
_NORMAL_UPPER_QUARTILE = 1.1503  # Of the size of a standard normal variable.


def robust_deviation(residuals: Floats) -> float:
    """Return the standard deviation of normal noise, from the upper quartile of its sizes."""
    at = 3 * (len(residuals) - 1) // 4
    return float(np.partition(np.abs(residuals), at)[at] / _NORMAL_UPPER_QUARTILE)


def bonferroni_limit(freedom: int, count: int) -> float:
    """Return the studentised residual that normal noise is unlikely to reach on any of the rows."""
    return max(LEAST_LIMIT, float(-stdtrit(freedom - 1, _FALSE_ALARM / 2 / count)))


def limits_of(
    predicted: Floats, sizes: Floats, spread: float, multiple: float
) -> tuple[Floats, Floats]:
    """Return some predictions and a limit on the residuals at each, wider where the noise is."""
    groups = np.array_split(
        np.argsort(predicted), np.clip(len(sizes) // _NEIGHBOURHOOD, 1, _MOST_NEIGHBOURHOODS)
    )
    knots = np.array([predicted[group[len(group) // 2]] for group in groups])
    local = [robust_deviation(sizes[group]) if len(groups) > 1 else 0.0 for group in groups]
    return knots, np.maximum(
        multiple * np.maximum(local, spread), _end_of_tail(sizes, spread, multiple)
    )


def _end_of_tail(sizes: Floats, spread: float, multiple: float) -> float:
    """Return the residual at the first gap in a tail that is heavier than normal, or else 0.

    Such a tail is skewed noise or a flaw in the formula. An outlier stands apart from it.
    """
    tail = np.sort(sizes[sizes > _TAIL * spread])
    if (tail < multiple * spread).sum() < _HEAVY_TAIL_ROWS + _HEAVY_TAIL_SHARE * len(sizes):
        return 0.0
    return float(tail[np.argmax(np.append(tail[1:] > _GAP * tail[:-1], True))])


def are_clustered(suspects: Array, rows: Rows, formula: Formula) -> bool:
    """Return whether most suspects are next to another: a peak or a step, and not accidents."""
    places = np.flatnonzero(suspects)
    if len(places) < 3:
        return False
    distances = np.zeros((len(places), len(suspects)))
    for column in [rows.columns[at] for at in formula.columns] or rows.columns:
        ranks = np.searchsorted(np.sort(column), column)
        distances += (ranks[places, None] - ranks) ** 2
    distances[np.arange(len(places)), places] = np.inf
    return bool(suspects[distances.argmin(axis=1)].mean() > _CLUSTERED)
