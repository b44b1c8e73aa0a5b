"""Inferring the noise: whether errors are absolute or relative, and which rows are outliers.

Each of a few formulas is fitted robustly under both kinds of error, and the shortest description
wins. Relative errors are judged by transforming both sides (Carroll and Ruppert, 1984). Their
spread is ``hypot(y, floor)`` (Rocke and Lorenzato, 1995), which lets the target pass through zero.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from geospiza.core.arrays import Array, Floats
from geospiza.formulas.expressions.formula import Formula
from geospiza.formulas.fitting.least_squares import Fit, refit
from geospiza.formulas.fitting.losses import Cauchy
from geospiza.formulas.fitting.outliers import (
    LEAST_LIMIT,
    are_clustered,
    bonferroni_limit,
    limits_of,
    robust_deviation,
)
from geospiza.formulas.fitting.rows import Rows, values_of
from geospiza.formulas.selection.description_length import pole_penalty, shape_penalty
from geospiza.formulas.selection.poles import Probes

ABSOLUTE = math.inf
"""The `floor` of errors that do not grow with the target."""

_OUTLIER_PRIOR, _MOST_OUTLIERS = 0.02, 0.15
_LEAST_FREEDOM = 5
# Relative errors must shorten the description by this much in all, and this much a row.
_RELATIVE_PENALTY, _RELATIVE_PENALTY_A_ROW, _FLOOR_PENALTY = 3.0, 0.1, 4.0
# Relative errors above the first, and above the second share of the target's own spread, mean a
# rough model of a skewed target. Fitting them would give up accuracy on its large values.
_MOST_SCATTER, _MOST_UNEXPLAINED = 0.3, 0.3
_WIDE = 30  # A target that spans this factor is first searched under relative errors.
# Above these shares of zeros, or of any one value, the target is counts or flags, not measurements.
_MOST_ZEROS, _MOST_TIES = 0.1, 0.5
# The floors that are tried are these shares of these quantiles of the target's size.
_FLOOR_SHARES, _FLOOR_QUANTILES = (0.01, 0.5, 1.0), (0.02, 0.1, 0.3)
_CAUCHY_SCALE = 2.385  # Standard deviations, for 95% of the efficiency of least squares.
_ROUNDS, _STEPS = 3, 3
# Smaller residuals, as a share of the target's spread, are rounding and not noise.
_LEAST_SPREAD = 1e-7
# An outlier is off by at least this share of the target's spread, unless the rest are exact.
_LEAST_OUTLIER = 0.01
_VANISHING = 1e-14
_NO_ROWS = np.empty(0, np.intp)


class Noise(NamedTuple):
    """What was inferred, and the formula from whose residuals it was."""

    formula: Formula
    floor: float = ABSOLUTE
    spread: float = 0.0  # The standard deviation of the transformed residuals.
    bias: float = 0.0  # Their mean.
    outliers: Array = _NO_ROWS  # By their places among all rows.
    excesses: Floats = np.empty(0)  # Their residuals, in standard deviations.

    @property
    def is_relative(self) -> bool:
        """Whether errors grow with the target."""
        return self.floor < ABSOLUTE


class _NoiseFit(NamedTuple):
    length: float
    noise: Noise
    knots: Floats  # Predictions, and at each the largest residual that is no outlier.
    limits: Floats
    is_credible: bool = True


@np.errstate(all="ignore")
def infer(
    formulas: Sequence[Formula], sample: Rows, rows: Rows, probes: Probes, loss: str, is_first: bool
) -> Noise | None:
    """Return the likeliest noise, judged on a `sample` of the `rows`, or None if nothing fits.

    The loss "auto" leaves the kind of error open. Under "relative" no row is an outlier.
    """
    count, sizes = len(sample.target), np.abs(sample.target[sample.target != 0])
    most_ties = np.unique(sample.target, return_counts=True)[1].max()
    is_measured = most_ties <= _MOST_TIES * count and rows.observations <= len(rows.target)
    kinds = [] if loss == "relative" else [[ABSOLUTE]]
    may_be_relative = is_measured and len(sizes) >= (1 - _MOST_ZEROS) * count
    if loss == "relative" or (loss == "auto" and may_be_relative):
        kinds.append((np.quantile(sizes, _FLOOR_QUANTILES) * _FLOOR_SHARES).tolist())
        # A search under absolute errors would ignore the small values, and so never find the
        # formula that shows them to be precise. One under relative errors overlooks nothing.
        is_wide = np.quantile(sizes, 0.95) > _WIDE * np.quantile(sizes, 0.05)
        if is_first and is_wide and len(np.unique(np.sign(sample.target))) == 1:
            kinds = kinds[-1:]
    total = len(rows.target) if is_measured and loss != "relative" else 0
    fits = [_fit_noise(one, sample, floors, total, probes) for one in formulas for floors in kinds]
    if not (finite := [one for one in fits if one.length < math.inf]):
        return None
    finite = [one for one in finite if one.is_credible] or finite
    _, noise, knots, limits, _ = min(finite, key=lambda one: one.length)
    if len(sample.target) == len(rows.target) or not len(knots):
        return noise
    predicted = values_of(noise.formula, rows.columns, len(rows.target))
    residuals = _transformed(rows.target, noise.floor) - _transformed(predicted, noise.floor)
    residuals = np.abs(residuals - noise.bias) * _precisions(rows)
    found = np.flatnonzero(residuals > np.interp(predicted, knots, limits))
    return noise._replace(outliers=rows.places[found], excesses=residuals[found] / noise.spread)


def _fit_noise(
    formula: Formula, rows: Rows, floors: list[float], total: int, probes: Probes
) -> _NoiseFit:
    """Fit a formula by an M-estimator, then by least squares on the rows that are no outliers.

    Outliers are sought among a `total` number of rows, and not at all if that is 0.
    """
    count, precisions = len(rows.target), _precisions(rows)
    fit = _robust_fit(formula, rows, floors[len(floors) // 2])
    if fit.error == math.inf:
        return _NoiseFit(math.inf, Noise(formula), np.empty(0), np.empty(0))
    floor = min(
        floors,
        key=lambda one: _capped_deviance(fit, rows, one) + _FLOOR_PENALTY * (one > floors[0]),
    )
    target, freedom = _transformed(rows.target, floor), count - len(fit.constants)
    breadth = robust_deviation((target - np.median(target)) * precisions) or target.std() or 1.0
    least = _LEAST_SPREAD * breadth
    robust = total > 0 and freedom > _LEAST_FREEDOM
    multiple = bonferroni_limit(freedom, total) if robust else math.inf

    residuals = target - _transformed(fit.predicted, floor)
    sizes = np.abs(residuals - np.median(residuals)) * precisions
    spread = max(least, robust_deviation(sizes) * math.sqrt(count / max(1, freedom)))
    kept = ~(sizes > min(multiple, LEAST_LIMIT) * spread) | (not robust)
    weights = 1 / _spreads(rows.target, floor) ** 2
    for _ in range(2):
        inliers = rows.reweighted(weights * np.where(kept, 1, _VANISHING))
        fit = refit(fit.formula, inliers, _STEPS)
        residuals = target - _transformed(fit.predicted, floor)
        bias = float(residuals[kept].mean()) if floor < ABSOLUTE else 0.0
        sizes = np.abs(residuals - bias) * precisions
        spread = math.sqrt((sizes[kept] ** 2).sum() / max(0.1, kept.sum() - len(fit.constants)))
        spread = max(spread, least)
        knots, limits = limits_of(fit.predicted, sizes, spread, multiple)
        limits = np.maximum(limits, _LEAST_OUTLIER * breadth * (spread > least))
        # A row that was left out may be missed by the fit's own uncertainty there.
        studentised = sizes / np.sqrt(1 + np.where(kept, 0, fit.leverages / _VANISHING))
        suspects = studentised > np.interp(fit.predicted, knots, limits)
        if suspects.sum() > _MOST_OUTLIERS * count or are_clustered(suspects, rows, formula):
            suspects[:], knots = False, knots[:0]
        if (kept == ~suspects).all():
            break
        kept = ~suspects
    spread = max(
        least, math.sqrt((sizes[kept] ** 2).sum() / max(0.1, kept.sum() - len(fit.constants)))
    )

    # Twice the negative log-likelihood. Outliers have a Cauchy distribution of the target's width.
    length = kept.sum() * (math.log(2 * math.pi * spread**2) + 1)
    length += 2 * np.log(math.pi * (breadth + sizes[~kept] ** 2 / breadth) / _OUTLIER_PRIOR).sum()
    length += 2 * np.log(_spreads(rows.target, floor)).sum()
    length += shape_penalty(formula, count)
    length += pole_penalty(fit, inliers._replace(observations=count), probes)
    length += len(fit.constants) * max(2.0, 2 * math.log(breadth / spread))
    if floor < ABSOLUTE:
        length += (
            _RELATIVE_PENALTY
            + _RELATIVE_PENALTY_A_ROW * count
            + _FLOOR_PENALTY * (floor > floors[0])
        )
    noise = Noise(fit.formula, floor, spread, bias, rows.places[~kept], sizes[~kept] / spread)
    is_credible = floor == ABSOLUTE or (
        spread < max(_MOST_SCATTER, _MOST_UNEXPLAINED * breadth)
        and not _grow_slowly((rows.target - fit.predicted)[kept], fit.predicted[kept], floor)
    )
    return _NoiseFit(float(length), noise, knots if robust else knots[:0], limits, is_credible)


def _grow_slowly(residuals: Floats, predicted: Floats, floor: float) -> bool:
    """Return whether errors clearly grow as the root of the target, and not in proportion."""
    lengths = [
        len(spreads) * np.log(np.mean((residuals / spreads) ** 2)) + 2 * np.log(spreads).sum()
        for spreads in (np.hypot(predicted, floor), np.sqrt(np.hypot(predicted, floor)))
    ]
    return bool(lengths[1] + _RELATIVE_PENALTY < lengths[0])


def _robust_fit(formula: Formula, rows: Rows, floor: float) -> Fit:
    """Fit under Cauchy's loss, with its scale taken afresh from the residuals in each round."""
    spreads = _spreads(rows.target, floor)
    weighted, units = rows.reweighted(1 / spreads**2), spreads / _precisions(rows)
    fit = refit(formula, weighted, steps=0)
    if fit.error == math.inf:
        return fit
    # At first, rows of high leverage are held back, as in Mallows's estimator: a fit that has
    # bent to an outlier shows no residual there.
    shares = weighted.shares * ((1 - fit.leverages) ** 4 + 1e-6)
    for done in range(_ROUNDS):
        scale = _CAUCHY_SCALE * robust_deviation((rows.target - fit.predicted) / units)
        scale = max(scale, 1.0 if floor < ABSOLUTE and not done else 1e-140)
        robust = weighted._replace(
            loss=Cauchy(scale * units), shares=weighted.shares if done else shares
        )
        fit = refit(fit.formula, robust, _STEPS)
    return fit


def _capped_deviance(fit: Fit, rows: Rows, floor: float) -> float:
    """Return twice the negative log-likelihood of a floor, with large residuals capped."""
    residuals = (
        _transformed(rows.target, floor) - _transformed(fit.predicted, floor)
    ) * _precisions(rows)
    capped = np.minimum(np.abs(residuals), LEAST_LIMIT * robust_deviation(residuals))
    return float(
        len(capped) * np.log(capped @ capped) + 2 * np.log(_spreads(rows.target, floor)).sum()
    )


def _transformed(values: Floats, floor: float) -> Floats:
    return values if floor == ABSOLUTE else np.arcsinh(values / floor)


def _spreads(values: Floats, floor: float) -> Floats:
    return np.ones(len(values)) if floor == ABSOLUTE else np.hypot(values, floor)


def _precisions(rows: Rows) -> Any:
    """Return the factors that give residuals one spread, if weights are inverse variances."""
    if rows.shares.min() == rows.shares.max():
        return 1.0
    return np.sqrt(rows.shares / np.median(rows.shares))


def relative_weights(noise: Noise, rows: Rows, is_final: bool) -> Any:
    """Return the weights that make errors relative.

    Weights of 1 / y**2 would favour the rows that are low by chance, and so bias the prefactor.
    Those from predictions do not: this is quasi-likelihood (Wedderburn, 1974). The predictions are
    kept near the target, as during the search they may come from a poor formula.
    """
    if not noise.is_relative:
        return 1.0
    leeway = max(2.0, math.exp(min(3 * noise.spread, 10)) * is_final)
    predicted = values_of(noise.formula, rows.columns, len(rows.target)) * math.exp(noise.bias)
    observed = np.hypot(rows.target, noise.floor)
    spreads = np.fmin(
        np.fmax(np.hypot(predicted, noise.floor), observed / leeway), observed * leeway
    )
    return (spreads.min() / spreads) ** 2
