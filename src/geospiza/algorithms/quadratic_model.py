"""The quadratic surrogate of lq-CMA-ES (Hansen, 2019), for generations that cost no evaluations.

Unlike the paper's, it suits wide batches: each real generation tests the model, and the better the
model ranked it, the more generations are then run on the model alone.
"""

import contextlib
from typing import NamedTuple

import numpy as np

from geospiza.algorithms.cmaes.gaussian import Gaussian
from geospiza.core.arrays import Floats
from geospiza.core.blas import one_thread

MOST_MODELLED_GENES = 24
"""A fit takes time in the sixth power of the number of genes."""

_MOST_REHEARSALS = 8
_LEAST_REHEARSED = 40
_LEAST_AGREEMENT = 0.7
_RIDGE = 1e-12


class Quadratic(NamedTuple):
    """A quadratic form in 1 and the coordinates ``(place - centre) @ whitening``."""

    centre: Floats
    whitening: Floats
    form: Floats

    def coordinates(self, places: Floats) -> Floats:
        """Return a row for each place: 1, and then its coordinates."""
        rows = np.ones((len(places), len(self.form)))
        rows[:, 1:] = (places - self.centre) @ self.whitening
        return rows

    def predict(self, places: Floats) -> Floats:
        """Return the costs, less a constant, and never NaN."""
        rows = self.coordinates(places)
        costs: Floats = np.fmin(np.einsum("ij,ij->i", rows @ self.form, rows), np.inf)
        return costs


class QuadraticSurrogate:
    """The latest evaluations, and the model that was last fitted to them."""

    def __init__(self, size: int) -> None:
        self.terms = np.array(np.triu_indices(size + 1))
        self.places, self.costs, self.latest = np.empty((0, size)), np.empty(0), 0
        self.model: Quadratic | None = None

    def record(self, places: Floats, costs: Floats, violations: Floats) -> None:
        """Take a real generation. One with a failure in it is beyond what a model can tell."""
        self.latest = len(costs) if np.isfinite(costs).all() and not violations.any() else 0
        if self.latest:
            kept = slice(-self._fitted() - self.latest, None)
            self.places = np.concatenate([self.places, places])[kept]
            self.costs = np.concatenate([self.costs, costs])[kept]

    def rehearse(self, gaussian: Gaussian) -> None:
        """Test the model on the latest generation, refit it, and let `gaussian` learn from it."""
        if not self.latest:
            return
        with one_thread(), np.errstate(all="ignore"):
            trust = (self._agreement() - _LEAST_AGREEMENT) / (1 - _LEAST_AGREEMENT)
            self.model = None
            with contextlib.suppress(np.linalg.LinAlgError):
                self.model = self._fit(gaussian.factor())
            if self.model is not None:
                points = gaussian.points[: max(_LEAST_REHEARSED, self.latest)]
                for _ in range(round(_MOST_REHEARSALS * trust)):
                    gaussian.rehearse(self.model.predict(points))

    def _fitted(self) -> int:
        """Return the number of points to fit: two a term, and two generations at least."""
        return 2 * max(len(self.terms[0]), self.latest)

    def _agreement(self) -> float:
        """Return Spearman's correlation between the latest costs and their prediction."""
        count = self.latest
        if self.model is None or not np.ptp(self.costs[-count:]):
            return 0.0
        both = np.array([self.model.predict(self.places[-count:]), self.costs[-count:]])
        predicted, real = both.argsort(kind="stable").argsort()
        return float(1 - 6 * np.square(predicted - real, dtype=float).sum() / (count**3 - count))

    def _fit(self, factor: Floats) -> Quadratic | None:
        """Fit the better points by least squares, the best weighing most."""
        size, (first, second) = len(factor), self.terms
        best = self.costs.argsort(kind="stable")[: self._fitted()]
        if len(best) <= 2 * size + 2:
            return None
        if len(best) < 1.1 * len(first):
            first, second = self.terms[:, (first == 0) | (first == second)]
        whitening = np.linalg.inv(factor).astype(float)
        model = Quadratic(self.places[best[0]], whitening, np.zeros((size + 1, size + 1)))
        rows, weights = model.coordinates(self.places[best]), np.linspace(20, 1, len(best))
        features = (rows * weights[:, None])[:, first] * rows[:, second]
        targets = (self.costs[best] - self.costs[best[0]]) * weights
        normal = features.T @ features
        normal.flat[:: len(normal) + 1] *= 1 + _RIDGE
        model.form[first, second] = np.linalg.solve(normal, targets @ features)
        return model if np.isfinite(model.form).all() else None
