"""Losses, each in the form that iteratively reweighted least squares (IRLS) needs."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from geospiza.core.arrays import Floats

NAMES = ("auto", "squared", "absolute", "huber", "relative")

HUBER_CORNER = 1.345
"""In standard deviations. It keeps 95% of the efficiency of least squares (Huber, 1964)."""

# A residual under this share of the mean one is weighed as if it were that large.
_LEAST_RESIDUAL = 1e-4
_LEAST_VARIANCE = 1e-10


class Terms(NamedTuple):
    """Each row's loss, minus half its slope by the prediction, and half its curvature."""

    costs: Floats
    scores: Floats
    weights: Any


@dataclass(frozen=True)
class Loss:
    """Squared error. The others extend it."""

    def terms(self, target: Floats, predicted: Floats) -> Terms:
        """Return what a step of Gauss-Newton needs."""
        residuals = target - predicted
        return Terms(residuals * residuals, residuals, 1.0)

    def deviance(self, error: float, null: float) -> float:
        """Return -2 ln(likelihood) a row, over that of a constant.

        `error` is the mean loss as a share of the constant's, which is `null`.
        """
        return math.log(error)


SQUARED = Loss()


@dataclass(frozen=True)
class Absolute(Loss):
    """Absolute error, whose likelihood is Laplace's."""

    def terms(self, target: Floats, predicted: Floats) -> Terms:
        residuals = target - predicted
        weights = 0.5 / _floored(residuals)
        return Terms(np.abs(residuals), weights * residuals, weights)

    def deviance(self, error: float, null: float) -> float:
        return 2 * math.log(error)


@dataclass(frozen=True)
class Huber(Loss):
    """Squared error up to a residual of `corner`, and absolute error beyond."""

    corner: float

    def terms(self, target: Floats, predicted: Floats) -> Terms:
        residuals = target - predicted
        scores = np.clip(residuals, -self.corner, self.corner)
        weights = self.corner / np.maximum(np.abs(residuals), self.corner)
        return Terms(scores * (2 * residuals - scores), scores, weights)


@dataclass(frozen=True)
class Cauchy(Loss):
    """Cauchy's loss, under which the pull of a residual falls once it is past `scale`."""

    scale: Any  # One number, or one for each row.

    def terms(self, target: Floats, predicted: Floats) -> Terms:
        residuals = target - predicted
        excess = (residuals / self.scale) ** 2
        weights = 1 / (1 + excess)
        return Terms(self.scale**2 * np.log1p(excess), weights * residuals, weights)


@dataclass(frozen=True)
class Logistic(Loss):
    """The binomial deviance of log-odds, for a target that is a probability."""

    def terms(self, target: Floats, predicted: Floats) -> Terms:
        costs, chances = np.logaddexp(0, predicted) - target * predicted, expit(predicted)
        return Terms(2 * costs, target - chances, chances * (1 - chances) + _LEAST_VARIANCE)

    def deviance(self, error: float, null: float) -> float:
        return null * (error - 1)


@dataclass(frozen=True)
class Custom(Loss):
    """A user's function of the target and the prediction, less its value where they are equal."""

    function: Callable[[Floats, Floats], Floats]

    def terms(self, target: Floats, predicted: Floats) -> Terms:
        predicted = predicted + np.zeros_like(target)
        sizes = _floored(target - predicted)
        least, step = self.function(target, target), _LEAST_RESIDUAL * sizes
        costs = self.function(target, predicted) - np.where(np.isfinite(least), least, 0.0)
        rise = self.function(target, predicted + step) - self.function(target, predicted - step)
        scores = -rise / (4 * step)
        return Terms(costs, scores, np.abs(scores) / sizes + 1e-300)


def expit(log_odds: Floats) -> Floats:
    """Return the logistic function, with no overflow."""
    chances: Floats = np.exp(-np.logaddexp(0, -log_odds))
    return chances


def custom_loss(function: Callable[..., Any], target: Floats) -> Custom:
    """Check a function of one row, or of arrays, and return it as a loss."""
    tried = np.array(target[:: 1 + len(target) // 100], np.float64)
    off = tried + np.resize([1.0, -1.0], len(tried)) * 0.1 * (np.abs(tried) + tried.std())
    for applied in _on_arrays(function):
        try:
            with np.errstate(all="ignore"):
                costs = np.asarray(applied(tried, off) - applied(tried, tried))
        except Exception as error:
            fault: Exception | None = error
            continue
        fault = None
        if costs.shape != tried.shape:
            continue
        if (costs < 0).any() or not (costs > 0).any():
            raise ValueError("loss(y, prediction) must be least where the prediction equals y")
        return Custom(applied)
    raise TypeError("loss must be a function of (y, prediction) that returns a number") from fault


def _on_arrays(function: Callable[..., Any]) -> list[Callable[[Floats, Floats], Floats]]:
    """Return the ways to apply a function to each row, as it may take numbers or arrays."""
    from geospiza.core.jit import kernel
    from geospiza.core.numba.objectives import is_compiled

    def on_numbers(target: Floats, predicted: Floats) -> Floats:
        costs = np.empty(len(target))
        for row in range(len(target)):
            costs[row] = function(target[row], predicted[row])
        return costs

    def on_slices(target: Floats, predicted: Floats) -> Floats:
        costs = np.empty(len(target))
        for row in range(len(target)):
            costs[row] = function(target[row : row + 1], predicted[row : row + 1])
        return costs

    if not is_compiled(function):
        return [function, on_numbers, on_slices]
    compiled = kernel(allocates=True, cache=False)
    return [compiled(on_numbers), function, compiled(on_slices)]


def _floored(residuals: Floats) -> Floats:
    sizes = np.abs(residuals)
    floored: Floats = np.maximum(sizes, _LEAST_RESIDUAL * sizes.mean() + 1e-150)
    return floored
