"""Gradient-based repair: Gauss-Newton steps that move a solution onto its constraints.

Chootinan and Chen (2006), "Constraint handling in genetic algorithms using a gradient-based repair
method". The Jacobian comes from forward differences, so it suits cheap constraints only.
"""

from collections.abc import Callable

import numpy as np

from geospiza.core.arrays import Floats, Indices
from geospiza.core.ranking import total_violation

Values = Callable[[Floats, Indices], tuple[Floats, Floats]]
"""Gives the inequalities and equalities of points, each of which stands in for one of the rows."""

_MOST_STEPS = 20
# A row is given up after so many steps that fail to halve its violation.
_MOST_SETBACKS = 3
# As a share of a gene's range. A longer one would straddle the kink of abs(h(x)) - 1e-6.
_DIFFERENCE = 1e-9
# A step aims this share of the excess past an inequality, or curvature would leave it outside.
_OVERSHOOT = 1e-3
_MOST_DIFFERENCED_GENES = 2**22


def project(points: Floats, low: Floats, high: Floats, values: Values) -> None:
    """Move each infeasible row of `points` towards the nearest feasible point in the bounds."""
    at_once = max(1, _MOST_DIFFERENCED_GENES // points.shape[1] ** 2)
    with np.errstate(all="ignore"):
        for start in range(0, len(points), at_once):
            _project(points, np.arange(start, min(start + at_once, len(points))), low, high, values)


def _project(points: Floats, rows: Indices, low: Floats, high: Floats, values: Values) -> None:
    here, least = points[rows], np.full(len(rows), np.inf)
    setbacks, is_active = np.zeros(len(rows), int), None
    for _ in range(_MOST_STEPS):
        inequalities, equalities = values(here, rows)
        violations = total_violation(inequalities, equalities)
        points[rows[violations < least]] = here[violations < least]
        setbacks, least = setbacks + (violations > least / 2), np.minimum(least, violations)
        amounts = np.hstack([inequalities, equalities])
        # An inequality that has once been broken stays in the active set, so that steps keep it.
        is_broken = np.hstack([inequalities > 0, np.ones(equalities.shape, bool)])
        if is_active is not None and is_active.shape == is_broken.shape:
            is_broken |= is_active
        margin = _OVERSHOOT * inequalities + 1e-13
        gaps = np.hstack([np.where(inequalities > 0, inequalities + margin, 0), equalities])
        goes_on = (violations > 0) & (setbacks < _MOST_SETBACKS) & np.isfinite(amounts).all(axis=1)
        if not goes_on.any():
            return
        rows, here, least, setbacks, is_active, amounts, gaps = (
            one[goes_on] for one in (rows, here, least, setbacks, is_broken, amounts, gaps)
        )
        jacobians = _jacobians(here, rows, low, high, amounts, values) * is_active[:, :, None]
        here = _stepped(here, low, high, jacobians, gaps)


def _jacobians(
    here: Floats, rows: Indices, low: Floats, high: Floats, amounts: Floats, values: Values
) -> Floats:
    """Return the slope of each constraint, by each gene as a share of its range."""
    count, size = here.shape
    shares = np.where(here > (low + high) / 2, -_DIFFERENCE, _DIFFERENCE)
    moved = np.repeat(here, size, axis=0)
    moved.reshape(count, -1)[:, :: size + 1] += shares * (high - low)
    nearby = np.hstack(values(moved, np.repeat(rows, size))).reshape(count, size, -1)
    if nearby.shape[2] != amounts.shape[1]:
        return np.zeros((count, amounts.shape[1], size))
    slopes = (nearby - amounts[:, None]) / shares[:, :, None]
    return np.nan_to_num(slopes, posinf=0, neginf=0).transpose(0, 2, 1)


def _stepped(here: Floats, low: Floats, high: Floats, jacobians: Floats, gaps: Floats) -> Floats:
    """Take the shortest step that closes the gaps. A gene that meets a bound stays there."""
    ranges = np.where(high > low, high - low, 1.0)
    # Rows of equal length keep a constraint in large units from hiding the others.
    lengths = np.linalg.norm(jacobians, axis=2) + 1e-300
    jacobians, gaps = jacobians / lengths[:, :, None], np.where(lengths > 1e-300, gaps / lengths, 0)
    for _ in range(here.shape[1]):
        # Differences are good to about seven digits, so nearer directions count as one.
        steps = -np.einsum("rgc,rc->rg", np.linalg.pinv(jacobians, rcond=1e-5), gaps)
        wanted = here + np.nan_to_num(steps) * ranges
        moved = np.clip(wanted, low, high)
        gaps = gaps + np.einsum("rcg,rg->rc", jacobians, (moved - here) / ranges)
        here, jacobians = moved, jacobians * (moved == wanted)[:, None]
        if (moved == wanted).all():
            break
    return here
