"""A quadratic model of the objective, on which CMA-ES rehearses generations for nothing.

It follows lq-CMA-ES (Hansen, 2019), but suits wide batches: each real generation tests the model,
and the better the model ranked it, the more generations are then run on the model alone.
"""

import numpy as np
from scipy.linalg.lapack import dposv, dtrtri

from geospiza.algorithms.cmaes.gaussian import Gaussian
from geospiza.core.arrays import Floats
from geospiza.core.blas import one_thread

MOST_MODELLED_GENES = 24

_POINTS_PER_TERM = 2
_MOST_REHEARSALS = 8
_LEAST_AGREEMENT = 0.5
_RIDGE = 1e-12
_GENERATIONS = 2


class Surrogate:
    """The latest evaluations, and the model that was last fitted to them."""

    def __init__(self, size: int) -> None:
        self.pairs = np.array(np.triu_indices(size + 1))
        self.places, self.costs = np.empty((0, size)), np.empty(0)
        self.centre, self.whitening = np.zeros(size), np.eye(size)
        self.form: Floats | None = None

    def learn(self, gaussian: Gaussian, places: Floats, costs: Floats) -> None:
        """Take a generation that `gaussian` has just been told, and run more on the model."""
        with one_thread(), np.errstate(all="ignore"):
            agreement = 0.0 if self.form is None else _rank_correlation(self._predict(places), costs)
            self._fit(gaussian, places, costs)
            trust = (agreement - _LEAST_AGREEMENT) / (1 - _LEAST_AGREEMENT)
            for _ in range(round(_MOST_REHEARSALS * trust) * (self.form is not None)):
                gaussian.rehearse(self._predict(gaussian.points[: len(costs)]))

    def _extended(self, places: Floats) -> Floats:
        """Return places in the model's coordinates, after a column of ones."""
        extended = np.ones((len(places), len(self.centre) + 1))
        extended[:, 1:] = (places - self.centre) @ self.whitening
        return extended

    def _predict(self, places: Floats) -> Floats:
        extended = self._extended(places)
        predicted: Floats = np.einsum("ij,ij->i", extended @ self.form, extended)
        return np.fmin(predicted, np.inf)

    def _fit(self, gaussian: Gaussian, places: Floats, costs: Floats) -> None:
        """Fit the better of the latest points by least squares, the best weighing most."""
        size, terms = len(self.centre), self.pairs.shape[1]
        wanted = max(_POINTS_PER_TERM * terms, _GENERATIONS * len(costs))
        kept = slice(-wanted - len(costs), None)
        self.places = np.concatenate([self.places, places])[kept]
        self.costs = np.concatenate([self.costs, costs])[kept]
        rows = self.costs.argsort(kind="stable")[:wanted]
        self.form = None
        if len(rows) <= 2 * size + 2:
            return
        first, second = self.pairs
        if len(rows) < 1.1 * terms:
            first, second = self.pairs[:, (first == 0) | (first == second)]
        self.centre, self.whitening = self.places[rows[0]], dtrtri(gaussian.factor())[0]
        extended, weights = self._extended(self.places[rows]), np.linspace(20, 1, len(rows))
        features = (extended * weights[:, None])[:, first] * extended[:, second]
        normal = features.T @ features
        normal.flat[:: len(normal) + 1] *= 1 + _RIDGE
        targets = (self.costs[rows] - self.costs[rows[0]]) * weights
        _, coefficients, failed = dposv(normal, targets @ features)
        if not failed and np.isfinite(coefficients).all():
            self.form = np.zeros((size + 1, size + 1))
            self.form[first, second] = coefficients


def _rank_correlation(left: Floats, right: Floats) -> float:
    """Return Spearman's coefficient."""
    left, right = (part.argsort(kind="stable").argsort() for part in (left, right))
    return float(1 - 6 * np.square(left - right).sum() / (len(left) * (len(left) ** 2 - 1)))
