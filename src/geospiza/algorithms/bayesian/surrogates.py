"""The surrogates of constrained Bayesian optimisation (Gelbart, Snoek and Adams, 2014).

There is a Gaussian process for each objective, for each constraint, and for where calls fail.
"""

import numpy as np
from scipy.special import log_ndtr

from geospiza.algorithms.bayesian.gaussian_process import GaussianProcess
from geospiza.algorithms.bayesian.observations import Observations
from geospiza.algorithms.bayesian.sign_retrieval import with_signs
from geospiza.algorithms.bayesian.sqp import Expansion
from geospiza.core.arrays import Array, Floats, Indices

# Of more constraints than this, those most often broken are modelled.
MOST_CONSTRAINTS = 24
# A step aims this many standard deviations inside each inequality.
_MARGIN = 1.0
# The model of failure is told -1 for a value and this for a failure, which puts its edge nearer the
# values. Its deviations are cut to a share, or the hope of a great gain would outweigh the risk.
_FAILURE, _CAUTION = 2.0, 0.3
# An inequality may be an equality in disguise if it is never met by more than this share of its
# typical value.
_SHALLOW = 0.03
# Steps in the hyperparameters: at a model's first fit, and at later ones while it has few rows.
_FIRST_STEPS, _EARLY_STEPS, _FEW_ROWS = 7, 2, 40

MOST_ROTATED = 24
"""A full metric of more numbers than this would take too many rows to learn."""

LIKELY = -0.8
"""The log chance above which a point is taken to be feasible."""


class Surrogates:
    """Gaussian processes round one solution.

    Attributes
    ----------
    main
        The model of the objectives, and then of the outcomes' constraints.
    models
        It, and any models of failure and of the cheap constraints.
    is_equality
        For each of their outputs that is not an objective.
    columns
        The outcomes' constraints that `main` models, counting the inequalities first.
    """

    def __init__(self, data: Observations, noisy: bool, is_local: bool) -> None:
        self.data, self.noisy, self.is_local = data, noisy, is_local
        self.objectives = data.costs.shape[1]
        self.kept: dict[str, GaussianProcess] = {}

    @property
    def main(self) -> GaussianProcess:
        return self.kept["main"]

    def fit(self, rows: Indices, failures: Indices, centre: int, pending: Floats) -> None:
        """Learn from some rows that have values, some that failed, and points under way."""
        data, self.centre = self.data, self.data.points[centre]
        points = data.points[rows]
        self.units = data.features.units(data.one(centre), points - self.centre)
        self.models: list[GaussianProcess] = []
        self.is_equality = np.empty(0, bool)
        inequalities, equalities = data.constraints()
        typical = np.median(inequalities[data.has_value][:20], axis=0) if inequalities.size else 0
        values = self._signed(points, inequalities[rows], equalities[rows], typical)
        self._learn("main", points, np.vstack([data.costs[rows].T, values]), data.costs[centre])
        self.has_failures = len(failures) > 0
        if self.has_failures:
            labels = np.append(np.full(len(rows), -1.0), np.full(len(failures), _FAILURE))
            self._learn("failure", np.vstack([points, data.points[failures]]), labels[None])
            self.is_equality = np.append(self.is_equality, False)
        for model in self.models if len(pending) else ():
            model.expect(pending[-len(rows) :])

    def fit_cheap(self, points: Floats, inequalities: Floats, equalities: Floats) -> None:
        """Learn the cheap constraints from a sample, so that they can guide steps too."""
        rows = (np.abs(np.hstack([inequalities, equalities])) < 1e100).all(axis=1)
        if rows.sum() > 2:
            inequalities, typical = inequalities[rows], np.median(inequalities[rows], axis=0)
            values = self._signed(points[rows], inequalities, equalities[rows], typical)
            self._learn("cheap", points[rows], values)

    def predict(self, points: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the objectives' means and deviations, and the log chance of being feasible."""
        predictions = [model.predict(points) for model in self.models]
        if self.has_failures:
            predictions[1][1][:] *= _CAUTION
        means, deviations = (np.vstack(parts) for parts in zip(*predictions, strict=True))
        count = self.objectives
        z = -means[count:] / deviations[count:]
        # No point is likely to meet an equality exactly, so being within the model's error counts.
        z[self.is_equality] = 2 - np.abs(z[self.is_equality])
        return means[:count], deviations[:count], log_ndtr(z.clip(-1e6)).sum(axis=0)

    def expand(self, weights: Floats, point: Floats) -> Expansion:
        """Return a weighted sum of the objectives, and the constraints, to second order."""
        parts = zip(*(model.expand(point) for model in self.models), strict=True)
        values, gradients, hessians, deviations = map(np.concatenate, parts)
        last = self.objectives - 1
        values[last + 1 :] += _MARGIN * deviations[last + 1 :] * ~self.is_equality
        if last:
            gradients[last] = weights @ gradients[: last + 1]
            hessians[last] = np.tensordot(weights, hessians[: last + 1], 1)
        return values[last:], gradients[last:], hessians[last:]

    def order(self, points: Floats) -> Indices:
        """Return the order of points by their predicted costs, the probably feasible first."""
        means, _, chances = self.predict(points)
        return np.lexsort((means[0], np.maximum(-chances, -LIKELY)))

    def axes(self, free: Indices) -> Floats:
        """Return the axes of an ellipsoid of unit volume in the first objective's metric."""
        directions = self.data.features.directions(free)
        metric = directions @ self.main.metrics[0][free]
        squares, turn = np.linalg.eigh(metric @ metric.T)
        logs = -np.log(np.maximum(squares, 1e-14 * squares[-1])) / 2
        axes: Floats = (turn.T * np.exp(logs - logs.mean())[:, None]) @ directions
        return axes

    def prices(self, penalties: Floats) -> Floats:
        """Return a descent's penalties for each constraint of the outcomes, in its own units."""
        prices = np.zeros(sum(part.shape[1] for part in self.data.constraints()))
        scales = self.main.scales
        prices[self.columns] = penalties[: len(self.columns)] * scales[0] / scales[1:]
        return prices

    def _signed(
        self, points: Floats, inequalities: Floats, equalities: Floats, typical: Floats | float
    ) -> Floats:
        """Return a row for each constraint to model, and note which are equalities."""
        values: Array = np.vstack([inequalities.T, equalities.T])
        is_equality = np.arange(len(values)) >= inequalities.shape[1]
        least = inequalities.min(axis=0)
        for column in np.flatnonzero(least > -_SHALLOW * typical):
            magnitudes = values[column] - min(least[column], 0)
            signed = with_signs((points - self.centre) / self.units, magnitudes)
            if signed is not None:
                values[column], is_equality[column] = signed, True
        broken = (values > 0).sum(axis=1) + len(points) * is_equality
        columns = np.sort(np.argsort(-broken, kind="stable")[:MOST_CONSTRAINTS])
        if not self.models:
            self.columns = columns
        self.is_equality = np.append(self.is_equality, is_equality[columns])
        return values[columns]

    def _learn(
        self, name: str, points: Floats, values: Floats, anchors: Floats | tuple[()] = ()
    ) -> None:
        model, steps = self.kept.get(name), _EARLY_STEPS if len(points) < _FEW_ROWS else 1
        if model is None or len(model.logs) != len(values):
            numbers, steps = self.data.features.numbers, _FIRST_STEPS
            model = self.kept[name] = GaussianProcess(
                *(
                    len(values),
                    points.shape[1],
                    numbers * (numbers <= MOST_ROTATED and not self.noisy),
                ),
                is_local=self.is_local,
                noisy=name == "failure" or (self.noisy and name == "main"),
                warped=name != "failure",
            )
        anchors = np.append(anchors, np.zeros(len(values) - len(anchors)))
        for _ in range(steps):
            model.fit(points, self.centre, self.units, values, anchors)
        self.models.append(model)
