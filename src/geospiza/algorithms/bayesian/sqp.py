"""Sequential quadratic programming on the models (Nocedal and Wright, 2006, chapter 18)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from geospiza.core.arrays import Array, Floats, Indices

_ITERATIONS, _TOLERANCE = 5, 0.01
# Shares of the radius: for the first step, and at least for each later one. Constraints may push a
# step so many times as far.
_FIRST_STEP, _LEAST_STEP, _OVERREACH = 0.7, 0.2, 1.5
# Levenberg-Marquardt shifts to try, as shares of one that is sure to be enough.
_SHIFTS = np.append(0, 2.0 ** np.arange(-14, 0.1, 0.5))[:, None]
# Constraints give way this much, so that a step exists even where they contradict each other.
_SOFTNESS, _FLAT = 1e-4, 1e-9

Expansion = tuple[Floats, Floats, Floats]
"""Values, gradients and Hessians: of the objective, and then of each constraint."""


class Path(NamedTuple):
    """The points that the iterations reached, and a price for breaking each constraint."""

    points: Floats
    penalties: Floats


def descend(
    expand: Callable[[Floats], Expansion],
    is_equality: Array,
    start: Floats,
    free: Indices,
    axes: Floats,
) -> Path:
    """Move the `free` coordinates within the unit cube, and about as far as the rows of `axes`."""
    point, points, travelled = start.copy(), [], np.zeros(len(axes))
    count, equalities = len(is_equality), np.flatnonzero(is_equality)
    multipliers, pressure = np.zeros(count), np.zeros(len(axes))
    for iteration in range(_ITERATIONS):
        values, gradients, hessians = expand(point)
        gradients = gradients[:, free] @ axes.T
        hessian = np.einsum("k,kij->ij", np.append(1, multipliers), hessians)[free][:, free]
        curvatures, turn = np.linalg.eigh(axes @ hessian @ axes.T)
        limit = max(1 - float(np.linalg.norm(travelled)), _LEAST_STEP) if iteration else _FIRST_STEP
        curvatures = _damped(np.abs(curvatures), (gradients[0] + pressure) @ turn, limit)
        rows = np.vstack([gradients[1:], -gradients[1:][equalities], axes.T, -axes.T])
        room = np.concatenate([-values[1:], values[1:][equalities], 1 - point[free], point[free]])
        frame = turn / np.sqrt(curvatures)
        step, prices = _solve(gradients[0] @ frame, rows @ frame, room, count + len(equalities))
        step, pressure, multipliers = frame @ step, prices @ rows, prices[:count].copy()
        multipliers[equalities] -= prices[count : count + len(equalities)]
        length = float(np.linalg.norm(step))
        step *= min(1, _OVERREACH * limit / (length + 1e-300))
        travelled += step
        point[free] = (point[free] + step @ axes).clip(0, 1)
        points.append(point.copy())
        if length < _TOLERANCE * np.linalg.norm(travelled):
            break
    slopes = np.linalg.norm(gradients, axis=1) + 1e-300
    return Path(np.array(points), np.maximum(np.abs(multipliers), slopes[0] / slopes[1:]))


def _damped(curvatures: Floats, gradient: Floats, limit: float) -> Floats:
    """Raise the curvatures until Newton's step is no longer than `limit`."""
    enough = np.linalg.norm(gradient) / limit
    shifted = curvatures + _SHIFTS * enough + (1e-9 * (curvatures.max() + enough) + 1e-100)
    is_short = np.square(gradient / shifted).sum(axis=1) <= limit**2
    is_short[-1] = True
    damped: Floats = shifted[is_short.argmax()]
    return damped


def _solve(gradient: Floats, rows: Floats, room: Floats, soft: int) -> tuple[Floats, Floats]:
    """Minimise ``gradient @ s + s @ s / 2`` where ``rows @ s <= room``. The first are `soft`.

    Returns s and the multipliers, by least distance programming (Lawson and Hanson, 1974).
    """
    excess, norms = -rows @ gradient - room, np.linalg.norm(rows, axis=1)
    # No step can mend a constraint that is flat.
    norms[norms < _FLAT * norms.max()] = np.inf
    scale = (excess / norms).max()
    if not 0 < scale < np.inf:
        return -gradient, np.zeros(len(rows))
    # It takes a while to import, and a run that meets no bound or constraint does without it.
    from scipy.optimize import nnls

    slack = _SOFTNESS * np.eye(soft, len(rows))
    system = np.vstack([rows.T / norms, slack, (excess / norms / scale).clip(-1e12)])
    target = np.append(np.zeros(len(system) - 1), 1)
    try:
        weights, residual = nnls(system, target, maxiter=30 * len(rows))
    except RuntimeError:
        return -gradient, np.zeros(len(rows))
    multipliers = weights * (scale / max(residual**2, 1e-30)) / norms
    return -gradient - multipliers @ rows, multipliers
