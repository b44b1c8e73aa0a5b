"""The last work on a formula's constants, in float64: fitting, snapping and rounding."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from geospiza.core.arrays import Floats
from geospiza.formulas.formula import OPERATIONS, Formula, number
from geospiza.formulas.rows import Rows

ROUNDING_ERROR = 1e-26
"""A share of the target's variance below which float64 tells no two errors apart."""

_MOST_STEPS = 12
_RIDGE = 1e-14
_NEGLIGIBLE = 1e-4  # As a share of the error.


class Fit(NamedTuple):
    """A formula at a least-squares optimum."""

    shape: Formula
    constants: Floats
    error: float  # As a share of the target's variance.
    curvature: Floats  # A change d in the constants adds d' C d to the error.


def refit(formula: Formula, rows: Rows) -> Fit:
    """Fit a formula's constants by Levenberg-Marquardt."""
    return _descend(formula, np.array([node.value for node in _constants(formula)]), rows, ())


def _descend(formula: Formula, constants: Floats, rows: Rows, held: Iterable[int]) -> Fit:
    moving = np.ones(len(constants))
    moving[list(held)] = 0
    best, gradient = _linearised(formula, constants, rows)
    damping = _RIDGE
    for _ in range(_MOST_STEPS if best.error < math.inf else 0):
        step = _inverse(best.curvature * np.outer(moving, moving), damping) @ (gradient * moving)
        if not step @ gradient > _NEGLIGIBLE * best.error + 1e-6 * ROUNDING_ERROR:
            break
        trial, trial_gradient = _linearised(formula, best.constants + step, rows)
        if trial.error < best.error:
            best, gradient, damping = trial, trial_gradient, max(damping / 100, _RIDGE)
        elif best.error < ROUNDING_ERROR:
            break
        else:
            damping = max(100 * damping, 1e-6)
    return best


def snap(fit: Fit, rows: Rows, allowance: float) -> Formula | None:
    """Set constants to 0, 1 or a near round value where each adds under `allowance` to the error.

    The cost of each, once the rest have adjusted, comes from the inverse curvature (Hassibi and
    Stork, 1993). Returns None if no constant can be snapped.
    """
    constants, spread = fit.constants.copy(), _inverse(fit.curvature, _RIDGE)
    held: dict[int, float] = {}
    while True:
        options = [
            ((value - simple) ** 2 / spread[index, index], index, simple)
            for index, value in enumerate(constants)
            if index not in held and spread[index, index] > 0
            for simple in _simple_values(value)
        ]
        # Others can take over the work of a redundant constant, which the ridge alone holds still.
        redundant = spread.diagonal() * fit.curvature.diagonal() > 1e-2 / _RIDGE
        options += [
            (0.0, index, math.copysign(1.0, constants[index]))
            for index in map(int, np.flatnonzero(redundant))
            if index not in held
        ]
        affordable = [option for option in options if option[0] < allowance]
        if not affordable:
            break
        _, index, held[index] = min(affordable, key=lambda option: (option[2] != 0, option[0]))
        shift = spread[index] / spread[index, index]
        constants += shift * (held[index] - constants[index])
        spread -= np.outer(shift, spread[index])
    constants[list(held)] = list(held.values())
    if not held:
        return None
    return _with_constants(fit.shape, _descend(fit.shape, constants, rows, held).constants)


def rounded(fit: Fit) -> Formula:
    """Drop the digits of each constant that move the error by less than about 1 in 10,000."""
    allowance = _NEGLIGIBLE * (fit.error + ROUNDING_ERROR) / max(1, len(fit.constants))
    shortened = []
    for value, curvature in zip(fit.constants, fit.curvature.diagonal(), strict=True):
        tries = (float(f"{value:.{digits}g}") for digits in range(3, 18))
        shortened.append(next(x for x in tries if not (x - value) ** 2 * curvature > allowance))
    return _with_constants(fit.shape, np.array(shortened))


def _simple_values(value: float) -> list[float]:
    near = float(f"{value:.3g}")
    is_near = abs(near - value) < 1e-5 * abs(value)
    return [0.0, math.copysign(1.0, value), *([near] if is_near else [])]


def _inverse(curvature: Floats, damping: float) -> Floats:
    """Invert with Marquardt's scaling. A constant that has no effect gets zeros."""
    lengths = np.sqrt(curvature.diagonal())
    scale = np.where(lengths > 0, 1 / lengths, 0.0)
    scales = np.outer(scale, scale)
    inverse: Floats = np.linalg.inv(curvature * scales + damping * np.eye(len(scale))) * scales
    return inverse


def _adjustable(formula: Formula) -> tuple[Formula, ...]:
    """Return the arguments that may hold constants to fit. Whole and half powers are not such."""
    if formula.op == "**" and (2 * formula.args[1].value).is_integer():
        return formula.args[:1]
    return formula.args


def _constants(formula: Formula) -> Iterator[Formula]:
    if formula.op == "number":
        yield formula
    for argument in _adjustable(formula):
        yield from _constants(argument)


def _with_constants(formula: Formula, constants: Floats) -> Formula:
    values = iter(constants)

    def rebuild(part: Formula) -> Formula:
        if part.op == "number":
            return number(next(values))
        changed = tuple(map(rebuild, _adjustable(part)))
        return part._replace(args=changed + part.args[len(changed) :])

    return rebuild(formula)


def _linearised(formula: Formula, constants: Floats, rows: Rows) -> tuple[Fit, Floats]:
    """Return the fit at these constants, and the slopes' inner products with the residuals."""
    slopes = np.empty((len(constants), len(rows.target)))
    value, pull_back = _record(formula, iter(enumerate(constants)), rows, slopes)
    if pull_back is not None:
        pull_back(rows.emphasis)
    # The slope of a root at 0, say, is infinite on rows where no constant changes the value.
    slopes[~np.isfinite(slopes)] = 0.0
    residuals = (rows.target - value) * rows.emphasis
    error, curvature = float(residuals @ residuals), slopes @ slopes.T
    error = error if math.isfinite(error + curvature.sum()) else math.inf
    return Fit(formula, constants, error, curvature), slopes @ residuals


def _record(
    formula: Formula, constants: Iterator[tuple[int, float]], rows: Rows, slopes: Floats
) -> tuple[Any, Callable[[Floats], None] | None]:
    """Return a part's value and, if it holds constants, a function that fills in their slopes."""
    if formula.op == "number":
        index, constant = next(constants)
        return constant, lambda adjoint: np.copyto(slopes[index], adjoint)
    if formula.op == "column":
        return formula.evaluate(rows.columns), None
    operation = OPERATIONS[formula.op]
    parts = [_record(argument, constants, rows, slopes) for argument in _adjustable(formula)]
    arguments = [part[0] for part in parts] + [fixed.value for fixed in formula.args[len(parts) :]]
    value = operation.apply(*arguments)
    paths = [
        (slope, part[1]) for slope, part in zip(operation.slopes, parts, strict=False) if part[1]
    ]

    def pull_back(adjoint: Floats) -> None:
        for slope, onward in paths:
            onward(adjoint * slope(value, *arguments))

    return value, pull_back if paths else None
