"""A formula's constants in float64: fitting, snapping, rounding and standard errors."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from geospiza.core.arrays import Floats
from geospiza.formulas.expressions.formula import FREE, GIVEN, OPERATIONS, WAVES, Formula
from geospiza.formulas.fitting.losses import SQUARED, Logistic
from geospiza.formulas.fitting.rows import Rows

ROUNDING_ERROR = 1e-26
"""A share of the target's variance below which float64 tells no two errors apart."""

USUAL_EXPONENT = 6
"""Laws seldom have a larger one."""

# Other losses than the squared one converge linearly, and so need more steps.
_STEPS, _REWEIGHTED_STEPS = 12, 40
_RIDGE = 1e-14
_NEGLIGIBLE = 1e-4  # As a share of the error.
# A constant whose variance is inflated so much is determined by the ridge, and not by the data.
_REDUNDANT = 1e-2 / _RIDGE
_FINITE_DIFFERENCE = 1e-6
_KEPT, _TERM, _FACTOR, _EXPONENT, _PHASE = range(5)
# A constant whose standard error is above this share of a round value is near that only by chance.
_PRECISE = {_TERM: 0.05, _FACTOR: 0.1, _EXPONENT: 0.2, _PHASE: 0.05}


class Fit(NamedTuple):
    """A formula with its constants at some values, and its linearisation there."""

    shape: Formula
    constants: Floats
    error: float
    curvature: Floats  # A change d in the constants adds d' C d to the error, at an optimum.
    slopes: Floats  # The Jacobian, a row a constant, times the roots of the rows' weights.
    residuals: Floats  # Weighted likewise.
    predicted: Floats

    @property
    def formula(self) -> Formula:
        """The formula with these constants."""
        return with_constants(self.shape, self.constants)

    @property
    def covariance(self) -> Floats:
        """The inverse of the curvature."""
        return _inverse(self.curvature, _RIDGE)

    @property
    def leverages(self) -> Floats:
        """The diagonal of the hat matrix: how far each row's prediction follows its own target."""
        inverse = _inverse(self.curvature, math.sqrt(_RIDGE) * 1e-4)
        leverages: Floats = np.clip(((inverse @ self.slopes) * self.slopes).sum(axis=0), 0, 1)
        return leverages


def constants_in(formula: Formula) -> list[Formula]:
    """Return the numbers to fit, in the order of the text. A named one is listed once."""
    numbers = [node for node in formula.nodes() if node.op == "number" and node.column != GIVEN]
    return list(dict(zip(_places(formula), numbers, strict=True)).values())


def _places(formula: Formula) -> list[int]:
    """Return the place among the constants of each number that is fitted."""
    roles = [n.column for n in formula.nodes() if n.op == "number" and n.column != GIVEN]
    places: dict[int, int] = {}
    return [places.setdefault(role or -at, len(places)) for at, role in enumerate(roles)]


def with_constants(formula: Formula, constants: Floats) -> Formula:
    """Return a formula with other values for its constants."""
    values = iter(constants[_places(formula)].tolist())
    return formula.rewritten(
        lambda node: (
            node._replace(value=next(values))
            if node.op == "number" and node.column != GIVEN
            else node
        )
    )


def refit(formula: Formula, rows: Rows, steps: int | None = None) -> Fit:
    """Fit a formula's constants by Levenberg-Marquardt."""
    start = np.array([node.value for node in constants_in(formula)])
    return levenberg_marquardt(formula, start, rows, steps=steps)


def levenberg_marquardt(
    formula: Formula, start: Floats, rows: Rows, held: Iterable[int] = (), steps: int | None = None
) -> Fit:
    """Fit from `start`, with the constants at the places in `held` kept still."""
    if steps is None:
        steps = _STEPS if rows.loss is SQUARED else _REWEIGHTED_STEPS
    moving, places = np.ones(len(start)), _places(formula)
    moving[list(held)] = 0
    best, damping = _linearised(formula, places, start, rows), _RIDGE
    negligible = _NEGLIGIBLE if rows.loss is SQUARED else _NEGLIGIBLE / 10
    for _ in range(steps if best.error < math.inf else 0):
        step, gain = _step(best, moving, damping)
        if not gain > negligible * best.error + 1e-6 * ROUNDING_ERROR:
            break
        trial = _linearised(formula, places, best.constants + step, rows)
        if best.error < trial.error < math.inf:
            # In a curved valley, as that of a*exp(-b/T), a long step misses the floor narrowly.
            # This is the watchdog technique of Chamberlain et al. (1982).
            step, gain = _step(trial, moving, damping)
            if trial.error - gain < best.error:
                trial = _linearised(formula, places, trial.constants + step, rows)
        if trial.error < best.error:
            best, damping = trial, max(damping / 10 if damping > 1e-8 else 0.0, _RIDGE)
        elif best.error < ROUNDING_ERROR:
            break
        else:
            damping = max(30 * damping, 1e-6)
    return best


def _step(fit: Fit, moving: Floats, damping: float) -> tuple[Floats, float]:
    """Return a damped step of Gauss-Newton, and the fall in error that it promises."""
    gradient = moving * (fit.slopes @ fit.residuals)
    curvature = fit.curvature * np.outer(moving, moving)
    step = _inverse(curvature, damping) @ gradient
    return step, float(step @ (2 * gradient - curvature @ step))


def snap(fit: Fit, rows: Rows, allowance: float, most: float = math.inf) -> Formula | None:
    """Set constants to 0, 1 or a near round value where each adds under `allowance` to the error.

    The cost of each, once the rest have adjusted, comes from the inverse curvature, as in optimal
    brain surgeon (Hassibi and Stork, 1993). Returns None if no constant can be snapped.
    """
    constants, spread = fit.constants.copy(), fit.covariance
    roles = dict(_roles(fit.shape))
    places = [roles.get(id(node), _KEPT) for node in constants_in(fit.shape)]
    held: dict[int, float] = {}
    variance = fit.error / rows.observations
    while len(held) < most:
        open_ = [
            index
            for index, role in enumerate(places)
            if role != _KEPT and index not in held and spread[index, index] > 0
        ]
        options = [
            ((constants[index] - simple) ** 2 / spread[index, index], index, simple)
            for index in open_
            for simple in _simple_values(float(constants[index]), places[index])
            if not simple
            or spread[index, index] * variance < (_PRECISE[places[index]] * simple) ** 2
        ]
        # Others can take over the work of a redundant constant. A factor then becomes 1; and if no
        # factor is redundant, a term becomes 0.
        idle = [at for at in open_ if spread[at, at] * fit.curvature[at, at] > _REDUNDANT]
        factors = [
            (0.0, at, math.copysign(1.0, constants[at])) for at in idle if places[at] == _FACTOR
        ]
        options += factors or [(0.0, at, 0.0) for at in idle]
        if factors and fit.shape.count_of("part"):
            # The template's named constant takes the factor of a part, with its sign.
            options = [(0.0, at, 1.0) for _, at, _ in factors]
        affordable = [option for option in options if option[0] < allowance]
        if not affordable:
            break
        _, index, held[index] = min(affordable, key=lambda option: (option[2] != 0, option[0]))
        shift = spread[index] / spread[index, index]
        constants += shift * (held[index] - constants[index])
        spread -= np.outer(shift, spread[index])
    if not held:
        return None
    # The other constants' shifts are linear, and a long one can overshoot.
    starts = [constants, fit.constants.copy()]
    for start in starts:
        start[list(held)] = list(held.values())
    errors = rows.errors([with_constants(fit.shape, start) for start in starts])
    return levenberg_marquardt(fit.shape, starts[not errors[0] <= errors[1]], rows, held).formula


def rounded(fit: Fit) -> Formula:
    """Drop the digits of each constant that move the error by less than about 1 in 10,000."""
    allowance = _NEGLIGIBLE * (fit.error + ROUNDING_ERROR) / max(1, len(fit.constants))
    shortened = []
    for value, curvature in zip(fit.constants, fit.curvature.diagonal(), strict=True):
        tries = (float(f"{value:.{digits}g}") for digits in range(3, 18))
        shortened.append(next(x for x in tries if not (x - value) ** 2 * curvature > allowance))
    return with_constants(fit.shape, np.array(shortened))


@np.errstate(all="ignore")
def standard_errors(formula: Formula, rows: Rows, count: float) -> Floats:
    """Return the asymptotic standard error of each constant, from `count` observations.

    They are those of least squares, or of maximum likelihood for two classes. Under any other
    loss they are those of least squares with that loss's weights, smoothed.
    """
    is_logistic = isinstance(rows.loss, Logistic)
    if rows.loss is not SQUARED and not is_logistic:
        rows = rows.reweighted(smoothed_weights(formula, rows), SQUARED)
    fit = refit(formula, rows, steps=0)
    freedom = count - len(fit.constants)
    dispersion = 1 / (count * rows.null) if is_logistic else fit.error / np.float64(max(freedom, 0))
    variances = fit.covariance.diagonal()
    is_determined = (variances > 0) & (variances * fit.curvature.diagonal() < _REDUNDANT)
    return np.where(is_determined, np.sqrt(dispersion * variances), np.inf)


def smoothed_weights(formula: Formula, rows: Rows) -> Floats:
    """Return the weights under which squared error scores on a formula about as the loss does.

    Rows that it happens to fit get no more than the rest, or no other formula could match it.
    """
    residuals = rows.target - formula.evaluate(rows.columns)
    least = np.median(np.abs(residuals)) or np.abs(residuals).mean() or rows.deviation
    moved = rows.target - np.copysign(np.maximum(np.abs(residuals), least), residuals)
    weights: Floats = np.nan_to_num(rows.loss.terms(rows.target, moved).weights, posinf=0.0)
    return weights + 1e-3 * (np.median(weights) or weights.mean() or 1.0)


def _roles(formula: Formula, role: int = _TERM) -> Iterator[tuple[int, int]]:
    """Yield the id and the role of each number that may be snapped."""
    if formula.op == "number" and formula.column == FREE:
        yield id(formula), role
    for place, argument in enumerate(() if formula.op == "category" else formula.args):
        if formula.op in ("+", "-"):
            yield from _roles(argument, _PHASE if role == _PHASE else _TERM)
        elif formula.op in WAVES:
            yield from _roles(argument, _PHASE)
        else:
            yield from _roles(argument, _EXPONENT if formula.op == "**" and place else _FACTOR)


def _simple_values(value: float, role: int) -> list[float]:
    """Return the values that a constant might have by the nature of a law, and not by chance."""
    simple, near = [0.0], float(f"{value:.3g}")
    if role == _EXPONENT:
        whole = round(2 * value) / 2 if abs(value) < 2 else float(round(value))
        simple += [whole] * (abs(whole) <= USUAL_EXPONENT)
        near = round(6 * value) / 6 if abs(round(6 * value) - 6 * value) < 1e-4 else near
    elif role != _PHASE:
        simple.append(math.copysign(1.0, value))
    return [*simple, near] if abs(near - value) < 1e-5 * abs(value) else simple


def _inverse(curvature: Floats, damping: float) -> Floats:
    """Invert with Marquardt's scaling. A constant that has no effect gets zeros."""
    lengths = np.sqrt(curvature.diagonal())
    scale = np.where(lengths > 1e-150, 1 / lengths, 0.0)
    scales = np.outer(scale, scale)
    inverse: Floats = np.linalg.inv(curvature * scales + damping * np.eye(len(scale))) * scales
    return inverse


def _linearised(formula: Formula, places: list[int], constants: Floats, rows: Rows) -> Fit:
    slopes = np.zeros((len(constants), len(rows.target)))
    numbers = ((constants[place], slopes[place]) for place in places)
    value, pull_back = _record(formula, numbers, rows)
    costs, scores, weights = rows.loss.terms(rows.target, value)
    roots = np.sqrt(rows.shares * (weights / rows.null))
    if pull_back is not None:
        pull_back(roots)
    # The slope of a root at 0, say, is infinite on rows where no constant changes the value.
    slopes[~np.isfinite(slopes)] = 0.0
    error, curvature = float(rows.shares @ costs) / rows.null, slopes @ slopes.T
    error = error if math.isfinite(error + curvature.sum()) else math.inf
    predicted = value if np.ndim(value) else np.full(len(roots), value)
    return Fit(formula, constants, error, curvature, slopes, roots * (scores / weights), predicted)


def _record(
    formula: Formula, numbers: Iterator[tuple[float, Floats]], rows: Rows
) -> tuple[Any, Callable[[Floats], Any] | None]:
    """Return a part's value and, if it holds constants, a function that adds up their slopes."""
    if formula.op == "number" and formula.column != GIVEN:
        constant, slope = next(numbers)
        return constant, slope.__iadd__
    if not formula.args:
        return formula.evaluate(rows.columns), None
    parts = [_record(argument, numbers, rows) for argument in formula.args]
    arguments = [part[0] for part in parts]
    value, slopes = _applied(formula, arguments, rows)
    paths = [(slope, part[1]) for slope, part in zip(slopes, parts, strict=True) if part[1]]

    def pull_back(adjoint: Floats) -> None:
        for slope, onward in paths:
            onward(adjoint * slope(value, *arguments))

    return value, pull_back if paths else None


def _applied(
    formula: Formula, arguments: list[Any], rows: Rows
) -> tuple[Any, Iterable[Callable[..., Any]]]:
    """Return an operation's value, and the functions that give its slope by each argument."""
    places = range(len(arguments))
    if formula.op == "category":
        codes = rows.columns[formula.column].astype(np.intp)
        return np.array(arguments)[codes], [lambda *_, at=at: codes == at for at in places]
    if (body := formula.body) is None:
        return OPERATIONS[formula.op].apply(*arguments), OPERATIONS[formula.op].slopes

    def central_difference(at: int) -> Any:
        step = _FINITE_DIFFERENCE * (np.abs(arguments[at]) + _FINITE_DIFFERENCE)
        above, below = (
            body.evaluate([*arguments[:at], arguments[at] + shift, *arguments[at + 1 :]])
            for shift in (step, -step)
        )
        return (above - below) / (2 * step)

    return body.evaluate(arguments), [lambda *_, at=at: central_difference(at) for at in places]
