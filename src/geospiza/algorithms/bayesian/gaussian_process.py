"""Gaussian process regression with a Matérn 5/2 kernel (Rasmussen and Williams, 2006)."""

import math

import numpy as np
from scipy.linalg.lapack import dtrtri

from geospiza.core.arrays import Floats, Indices

_PRIOR_LENGTH = 1.5
_PRIOR_DEVIATION = 1.0
_PRIOR_LOG_NOISE = -9.0
_LOG_NOISE_DEVIATION = 3.0
_LEAST_LOG_NOISE = -16.0


class GaussianProcess:
    """A model of values over features. Features of one group share a length scale.

    The lengths and the noise move a little towards their most probable values at each fit, by
    steps that follow only the gradient's sign (Rprop), so a fit costs a few inversions.
    """

    def __init__(self, groups: Indices) -> None:
        self.groups, count = groups, int(groups.max()) + 1
        self.prior = np.full(count + 1, math.log(_PRIOR_LENGTH * math.sqrt(count)))
        self.prior[-1] = _PRIOR_LOG_NOISE
        self.deviations = np.append(np.full(count, _PRIOR_DEVIATION), _LOG_NOISE_DEVIATION)
        self.logs = self.prior.copy()
        self.strides, self.signs = 0.2 * self.deviations, np.zeros(count + 1)

    def fit(self, features: Floats, units: Floats, values: Floats, steps: int) -> None:
        """Learn the values. Length scales are multiples of the features' `units`."""
        self.centre = features[0]
        for _ in range(steps):
            self.factors = math.sqrt(5) / (units * np.exp(self.logs[self.groups]))
            self.sites = (features - self.centre) * self.factors
            distances = _distances(self.sites, self.sites)
            decay = np.exp(-distances)
            matrix = _matern(distances, decay)
            matrix.flat[:: len(matrix) + 1] += math.exp(self.logs[-1])
            self._solve(matrix, values)
            self._climb((1 + distances) * decay)

    def predict(self, features: Floats) -> tuple[Floats, Floats]:
        """Return the mean and the variance at each row."""
        near = self._correlations((features - self.centre) * self.factors, self.sites)
        explained = near @ self.whitener
        unexplained = np.maximum(1 - np.einsum("ij,ij->i", explained, explained), 1e-14)
        return self.mean + near @ self.weights, self.variance * unexplained

    def covariances(self, features: Floats) -> Floats:
        """Return the covariance between the values at each two rows."""
        sites = (features - self.centre) * self.factors
        explained = self._correlations(sites, self.sites) @ self.whitener
        unexplained: Floats = self._correlations(sites, sites) - explained @ explained.T
        return self.variance * unexplained

    @property
    def noise(self) -> float:
        """The variance of the values that the features do not explain."""
        return float(self.variance * math.exp(self.logs[-1]))

    def _correlations(self, sites: Floats, others: Floats) -> Floats:
        distances = _distances(sites, others)
        return _matern(distances, np.exp(-distances))

    def _solve(self, matrix: Floats, values: Floats) -> None:
        self.whitener = dtrtri(np.linalg.cholesky(matrix).T)[0]
        self.inverse = self.whitener @ self.whitener.T
        totals = self.inverse.sum(axis=0)
        self.mean = totals @ values / totals.sum()
        self.weights = self.inverse @ (values - self.mean)
        self.variance = max(float((values - self.mean) @ self.weights) / len(values), 1e-12)

    def _climb(self, slopes: Floats) -> None:
        """Take one step up the log posterior (their equation 5.9)."""
        pull = np.outer(self.weights, self.weights / self.variance) - self.inverse
        noise = math.exp(self.logs[-1]) * pull.trace() / 2
        pull *= slopes
        sites = self.sites
        by_feature = (pull.sum(axis=0) @ sites**2 - np.einsum("ij,ij->j", sites, pull @ sites)) / 3
        gradient = np.append(np.bincount(self.groups, by_feature), noise)
        signs = np.sign(gradient - (self.logs - self.prior) / self.deviations**2)
        self.strides *= np.where(signs * self.signs < 0, 0.5, 1.3)
        self.strides = self.strides.clip(0.05 * self.deviations, 0.4 * self.deviations)
        self.logs, self.signs = self.logs + signs * self.strides, signs
        self.logs[-1] = max(self.logs[-1], _LEAST_LOG_NOISE)


def _distances(sites: Floats, others: Floats) -> Floats:
    squares = sites @ (-2 * others.T)
    squares += np.einsum("ij,ij->i", sites, sites)[:, None]
    squares += np.einsum("ij,ij->i", others, others)
    distances: Floats = np.sqrt(np.abs(squares, out=squares), out=squares)
    return distances


def _matern(distances: Floats, decay: Floats) -> Floats:
    return (1 + distances * (1 + distances / 3)) * decay
