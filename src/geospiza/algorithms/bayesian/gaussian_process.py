"""Gaussian process regression (Rasmussen and Williams, 2006), for several outputs at once.

The kernel is Matérn 5/2 plus a quadratic trend, in a metric that is learned for each output.
Arrays have the outputs on their first axis.
"""

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from geospiza.algorithms.bayesian.warping import Warp, family
from geospiza.core.arrays import Array, Floats

# The logarithms of three hyperparameters: the data's extent in length scales, and the variances of
# the noise and of the trend as shares of the Matérn kernel's. Each has a normal prior.
_LOCAL_PRIOR, _GLOBAL_PRIOR = (-0.3, -12.0, 2.0), (0.5, -8.0, -4.0)
_NOISY_PRIOR, _LABEL_PRIOR = (0.0, -2.0, 0.0), (0.3, -3.0, -1.0)
_PRIOR_DEVIATIONS = np.array([1.0, 4.0, 3.0])
_LEAST, _MOST = np.array([-3.0, -25.0, -10.0]), np.array([3.5, 3.0, 14.0])
# How far the features' log length scales stray from each other, and how firmly the metric keeps
# to the axes (the prior of Lewandowski, Kurowicka and Joe, 2009).
_LENGTH_DEVIATION, _AXIS_PULL = 0.8, 3.0
# The metric outlives the rows that taught it, so that pull halves after so many fits a feature.
_FADING, _LEAST_PULL = 20, 0.5
# The longest steps of the metric's axes, of its lengths, and of the three in their deviations; and
# the shortest step, as a share of the longest.
_TURNING, _STRETCHING, _LOG_STEP, _LEAST_STEP = 0.15, 0.25, 0.35, 0.15
# The noise at the anchor, beside its mean; and the log odds for leaving the values unwarped.
_LEAST_NOISE, _PLAINNESS = 0.01, 1.0
_JITTER, _REGRESSOR_JITTER = 1e-13, 1e-4


class GaussianProcess:
    """A model of each output, as a function of the same features.

    Hyperparameters move a little towards their most probable values at each fit, by steps that
    follow only the gradient's sign (Rprop: Riedmiller and Braun, 1993). Predictions are of the
    warped values, less their anchors and divided by `scales`.

    Parameters
    ----------
    rotated
        How many of the first features have a full metric, which can follow a slanting valley.
    noisy
        Whether every value has the same noise. Otherwise it grows with the distance from the
        anchor, so that the values that matter are fitted closely.
    """

    def __init__(
        self, outputs: int, size: int, rotated: int, *, is_local: bool, noisy: bool, warped: bool
    ) -> None:
        self.noisy, self.is_warped = noisy, warped
        prior = _LOCAL_PRIOR if is_local else _GLOBAL_PRIOR
        self.prior = np.array(prior if not noisy else _NOISY_PRIOR if warped else _LABEL_PRIOR)
        self.logs = np.tile(self.prior, (outputs, 1))
        self.shapes = np.tile(np.eye(size), (outputs, 1, 1))
        limits = np.zeros((size, size))
        limits[:rotated, :rotated] = _TURNING / max(1, rotated) ** 0.5
        np.fill_diagonal(limits, _STRETCHING)
        self.shape_steps = _Rprop(np.tile(limits, (outputs, 1, 1)))
        self.log_steps = _Rprop(np.tile(_LOG_STEP * _PRIOR_DEVIATIONS, (outputs, 1)))
        self.choices, self.fits = np.zeros(outputs, np.int64), 0

    def fit(
        self, features: Floats, centre: Floats, units: Floats, values: Floats, anchors: Floats
    ) -> None:
        """Learn the values, and take one step in the hyperparameters."""
        self.centre, self.anchors = centre, anchors
        values = values - anchors[:, None]
        self.scales = np.maximum(np.abs(values).max(axis=1), 1e-300)
        values /= self.scales[:, None]
        warps = family(values, -anchors / self.scales)
        warped, log_slopes = warps.apply(values[:, None])
        outputs, count = np.arange(len(values)), len(features)

        reach, noise, self.trend = np.exp(self.logs).T[:, :, None, None]
        metrics = self.shapes / units[:, None]
        sites = (features - centre) @ metrics
        stretch = reach / np.sqrt(np.square(sites).sum(axis=(1, 2), keepdims=True) / count + 1e-30)
        self.metrics, self.sites = metrics * stretch, sites * stretch
        self.trend = self.trend / reach**4
        heights = np.square(warped[outputs, self.choices])
        heights /= heights.mean(axis=1, keepdims=True) + 1e-300
        self.noises = noise[:, 0] * (
            np.ones_like(heights) if self.noisy else heights + _LEAST_NOISE
        )
        kernel, slopes, products = self._kernel(self.sites, self.sites)
        self.whiteners = _whiteners(kernel, self.noises)

        # The constant mean and the variance have closed forms, for every warp at once.
        ones, white = self.whiteners.sum(axis=1)[:, None], warped @ self.whiteners
        means = (white * ones).sum(axis=2) / np.square(ones).sum(axis=2)
        white -= means[:, :, None] * ones
        variances = np.square(white).mean(axis=2) + 1e-300
        likelihoods = log_slopes.sum(axis=2) - count / 2 * np.log(variances)
        likelihoods[:, 0] += _PLAINNESS if self.is_warped else np.inf
        self.choices = likelihoods.argmax(axis=1)
        chosen = outputs, self.choices
        self.warp, self.means = warps.pick(self.choices), means[chosen][:, None]
        self.variances = variances[chosen][:, None]
        self.weights = (self.whiteners @ white[chosen][:, :, None])[:, :, 0]
        self._climb(slopes, products)

    def absorb(self, features: Floats, values: Floats) -> None:
        """Fit the means to many noisy rows, as a subset of regressors (their section 8.3.1).

        The rows of the last `fit` are the regressors, and its values must span these.
        """
        scaled = (values - self.anchors[:, None]) / self.scales[:, None]
        warped = self.warp.apply(scaled)[0] - self.means
        kernel = self._kernel(self.sites, self.sites)[0]
        whiteners = _whiteners(kernel, _REGRESSOR_JITTER * self.noises)
        basis = self._kernel(self._sites(features), self.sites)[0] @ whiteners
        normal = basis.mT @ basis + self.noises[:, None] * np.eye(basis.shape[2])
        self.weights = (whiteners @ np.linalg.solve(normal, basis.mT @ warped[:, :, None]))[:, :, 0]

    def expect(self, features: Floats) -> None:
        """Take it that these points will turn out as predicted (Ginsbourger and others, 2010)."""
        self.sites = np.concatenate([self.sites, self._sites(features)], axis=1)
        padding = (0, 0), (0, len(features))
        self.weights = np.pad(self.weights, padding)
        self.noises = np.pad(self.noises, padding, mode="minimum")
        self.whiteners = _whiteners(self._kernel(self.sites, self.sites)[0], self.noises)

    def predict(self, features: Floats) -> tuple[Floats, Floats]:
        """Return the means and the standard deviations, with a column for each row."""
        sites = self._sites(features)
        near = self._kernel(sites, self.sites)[0]
        own = 1 + self.trend[:, 0] * np.square(1 + np.square(sites).sum(axis=2))
        explained = near @ self.whiteners
        left = np.maximum(own - np.einsum("kij,kij->ki", explained, explained), 1e-16 * own)
        means = self.means + (near @ self.weights[:, :, None])[:, :, 0]
        return means, np.sqrt(self.variances * left)

    def unwarp(self, predictions: Floats) -> Floats:
        """Return predictions of the first outputs in their own units."""
        first = slice(len(predictions))
        values = Warp(self.warp.rate[first], self.warp.power[first]).invert(predictions)
        unwarped: Floats = self.anchors[first, None] + self.scales[first, None] * values
        return unwarped

    def expand(self, point: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """Return the mean, its gradient and its Hessian, and the deviation, at one point."""
        site, sites, weights = self._sites(point[None]), self.sites, self.weights[:, None]
        offsets = site - sites
        near, slopes, decay = _matern(np.square(offsets).sum(axis=2)[:, None])
        products = 1 + site @ sites.mT
        near += self.trend * products**2
        gradients = (weights * slopes) @ offsets + (2 * self.trend * weights * products) @ sites
        hessians = (offsets.mT * (weights * decay * (25 / 3))) @ offsets
        hessians += (sites.mT * (2 * self.trend * weights)) @ sites
        hessians += (weights @ slopes.mT) * np.eye(len(point))
        own = 1 + self.trend * np.square(1 + site @ site.mT)
        left = np.maximum(own[:, 0, 0] - np.square(near @ self.whiteners).sum(axis=(1, 2)), 0)
        return (
            self.means[:, 0] + (near @ weights.mT)[:, 0, 0],
            (gradients @ self.metrics.mT)[:, 0],
            self.metrics @ hessians @ self.metrics.mT,
            np.sqrt(self.variances[:, 0] * left),
        )

    def _sites(self, features: Floats) -> Floats:
        sites: Floats = (features - self.centre) @ self.metrics
        return sites

    def _kernel(self, sites: Floats, others: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the covariances, the Matérn part's slopes, and the trend's square roots."""
        products = sites @ np.ascontiguousarray(others.mT)
        squares = np.square(sites).sum(axis=2)[:, :, None] - 2 * products
        squares += np.square(others).sum(axis=2)[:, None]
        kernel, slopes, _ = _matern(squares)
        products += 1
        kernel += self.trend * products**2
        return kernel, slopes, products

    def _climb(self, slopes: Floats, products: Floats) -> None:
        """Take a step up the log posterior (their equation 5.9)."""
        sites, weights, identity = self.sites, self.weights, np.eye(self.sites.shape[2])
        pull = weights[:, :, None] * (weights / self.variances)[:, None]
        pull -= self.whiteners @ self.whiteners.mT
        by_noise = (pull.diagonal(axis1=1, axis2=2) * self.noises).sum(axis=1) / 2
        slopes *= pull
        pull *= self.trend * products
        by_trend = np.einsum("kij,kij->k", pull, products) / 2
        # The gradient in E, where the sites are multiplied by I + E.
        by_shape = sites.mT @ (slopes.sum(axis=2)[:, :, None] * sites + (2 * pull - slopes) @ sites)
        by_size = by_shape.trace(axis1=1, axis2=2)
        gradient = np.column_stack([by_size - 4 * by_trend, by_noise, by_trend])
        gradient -= (self.logs - self.prior) / _PRIOR_DEVIATIONS**2
        self.logs = (self.logs + self.log_steps.along(gradient)).clip(_LEAST, _MOST)

        # `fit` undoes any change in the sites' extent.
        spread = sites.mT @ sites
        by_shape -= spread * (by_size / (spread.trace(axis1=1, axis2=2) + 1e-300))[:, None, None]
        norms = np.linalg.norm(self.shapes, axis=2, keepdims=True)
        axes, logs = self.shapes / norms, np.log(norms)
        middle = logs.mean(axis=1, keepdims=True)
        self.fits += 1
        firmness = max(_AXIS_PULL / (1 + (self.fits / _FADING / len(identity)) ** 2), _LEAST_PULL)
        by_shape += firmness * identity
        by_shape -= axes.mT @ (axes * (firmness + (logs - middle) / _LENGTH_DEVIATION**2))
        self.shapes = self.shapes @ (identity + self.shape_steps.along(by_shape)) / np.exp(middle)


class _Rprop:
    """Steps that grow, up to `limits`, while the gradient keeps its sign."""

    def __init__(self, limits: Floats) -> None:
        self.limits, self.sizes, self.signs = limits, limits / 2, np.zeros_like(limits)

    def along(self, gradient: Floats) -> Floats:
        signs = np.sign(gradient)
        self.sizes *= np.where(signs * self.signs < 0, 0.5, 1.3)
        self.sizes = np.minimum(np.maximum(self.sizes, _LEAST_STEP * self.limits), self.limits)
        self.signs = signs
        return signs * self.sizes


def _matern(squares: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the Matérn 5/2 kernel, twice its derivative in `squares`, and its exponential."""
    r = np.sqrt(5 * np.abs(squares))
    decay = np.exp(-r)
    near = (1 + r) * decay
    return near + (5 / 3) * squares * decay, near * (-5 / 3), decay


def _whiteners(kernels: Floats, noises: Floats) -> Array:
    """Overwrite each kernel matrix with the inverse of its upper Cholesky factor, noise added."""
    for kernel, noise in zip(kernels, noises, strict=True):
        diagonal, jitter = kernel.diagonal().copy(), _JITTER
        while True:
            kernel.flat[:: len(kernel) + 1] = diagonal * (1 + jitter) + noise
            factor, failed = dpotrf(kernel.T)
            if not failed or jitter > 1:
                break
            jitter *= 100
        kernel[:] = dtrtri(factor, overwrite_c=True)[0]
    return kernels
