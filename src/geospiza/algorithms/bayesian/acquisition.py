"""Acquisition functions: expected improvement, of one cost or of a front's hypervolume.

Each is weighted by the chance of being feasible (Gardner and others, 2014), and is a logarithm,
which still ranks candidates where the improvement itself rounds to 0 (Ament and others, 2023).
"""

import math

import numpy as np
from scipy.special import erfcx, ndtr

from geospiza.algorithms.bayesian.surrogates import LIKELY, Surrogates
from geospiza.core.arrays import Floats

# More boxes measure the gain of many objectives more exactly, and take longer.
_MOST_BOXES = 300
# The reference point lies beyond the front's worst values by a share of its extent, and further
# while it has few rows, so that its ends are found first.
_REFERENCE, _WIDENING = 0.1, 4.0
# A cost counts down to this share below the least so far. Beyond, a prediction is seldom true.
_BELOW = 0.1
_ROOT_TWO_PI = math.sqrt(2 * math.pi)


class Improvement:
    """The expected improvement (Jones and others, 1998) on a `record` in the model's units."""

    def __init__(self, models: Surrogates, record: float, pending: Floats) -> None:
        self.models, self.record = models, record
        if len(pending):
            means, _, chances = models.predict(pending)
            self.record = means[0].min(initial=record, where=chances > LIKELY)

    def score(self, points: Floats) -> Floats:
        """Return the worth of evaluating each point."""
        (means,), (deviations,), chances = self.models.predict(points)
        z = ((self.record - means) / deviations).clip(-1e6, 1e100)
        far = np.abs(z)
        tail = np.log(1 / _ROOT_TWO_PI - far * erfcx(far / math.sqrt(2)) / 2 + 1e-15) - far**2 / 2
        scores: Floats = np.log(deviations) + np.where(z > 0, np.log(far + np.exp(tail)), tail)
        return scores + chances

    def weights(self, point: Floats) -> Floats:
        """Return how much each objective counts near a point, in the model's units."""
        return np.ones(1)


class Feasibility:
    """The chance of being feasible, for as long as nothing is."""

    def __init__(self, models: Surrogates) -> None:
        self.models = models

    def score(self, points: Floats) -> Floats:
        return self.models.predict(points)[2]

    def weights(self, point: Floats) -> Floats:
        return np.ones(self.models.objectives)


class HypervolumeImprovement:
    """The expected gain in hypervolume (Emmerich and others, 2011).

    `typical` holds other costs, for their range while the `front` is too small to show one.
    """

    def __init__(self, models: Surrogates, front: Floats, typical: Floats, pending: Floats) -> None:
        self.models, self.low = models, front.min(axis=0)
        spread = np.abs(np.median(typical, axis=0) - self.low) + 1e-300
        self.extent = np.maximum(np.ptp(front, axis=0), spread / len(front))
        front = (front - self.low) / self.extent
        if len(pending):
            means, _, chances = self._predict(pending)
            front = np.vstack([front, means.T[chances > LIKELY]])
        reference = np.full(len(spread), 1 + _REFERENCE + _WIDENING / len(front))
        boxes = undominated_boxes(np.minimum(front, reference), reference)
        self.boxes = np.maximum(boxes, -_BELOW)

    def score(self, points: Floats) -> Floats:
        means, deviations, chances = self._predict(points)
        return log_hypervolume_gain(self.boxes, means, deviations) + chances

    def weights(self, point: Floats) -> Floats:
        means, deviations, _ = self._predict(point[None])
        shifts = -0.01 * np.eye(len(means), len(means) + 1, 1)
        gains = log_hypervolume_gain(self.boxes, means + shifts, deviations + 1e-3)
        slopes: Floats = (gains[1:] - gains[0] + 1e-9) / self.extent
        slopes *= self.models.main.scales[: len(means)]
        return slopes

    def _predict(self, points: Floats) -> tuple[Floats, Floats, Floats]:
        """Predict costs as shares of the front's extent, since warping would distort volumes."""
        means, deviations, chances = self.models.predict(points)
        lower, middle, upper = (
            (self.models.main.unwarp(means + sign * deviations).T - self.low) / self.extent
            for sign in (-1, 0, 1)
        )
        return middle.T, (upper - lower).T / 2 + 1e-12, chances


def undominated_boxes(front: Floats, reference: Floats) -> Floats:
    """Split what no row of `front` dominates, below `reference`, into boxes.

    Returns their lower and upper corners, by corner, box and objective.
    """
    front, size = front[front[:, 0].argsort(kind="stable")], len(reference)
    if size == 2:
        edges = np.concatenate([[-np.inf], front[:, 0], reference[:1]])
        tops = np.minimum.accumulate(np.append(reference[1], front[:, 1]))
        return np.array([[edges[:-1], np.full(len(tops), -np.inf)], [edges[1:], tops]]).mT
    boxes, floor = np.array([[np.full(size, -np.inf)], [reference]]), 2 * front.min(0) - reference
    for point in front:
        is_cut = (boxes[1] > point).all(axis=1)
        parts, rest = [boxes[:, ~is_cut]], boxes[:, is_cut]
        for axis in range(size):
            part = rest[:, rest[0, :, axis] < point[axis]]
            part[1, :, axis] = point[axis]
            rest[0, :, axis] = np.maximum(rest[0, :, axis], point[axis])
            parts.append(part)
        boxes = np.concatenate(parts, axis=1)
        if boxes.shape[1] > _MOST_BOXES:
            volumes = (boxes[1] - np.maximum(boxes[0], floor)).prod(axis=1)
            boxes = boxes[:, np.argsort(-volumes, kind="stable")[:_MOST_BOXES]]
    return boxes


def log_hypervolume_gain(boxes: Floats, means: Floats, deviations: Floats) -> Floats:
    """Return the logarithm of the expected gain, given a row of predictions for each objective."""
    gains = np.ones((boxes.shape[1], means.shape[1]))
    for axis, (mean, deviation) in enumerate(zip(means, deviations, strict=True)):
        edges, where = np.unique(boxes[:, :, axis].ravel(), return_inverse=True)
        z = np.maximum((edges[:, None] - mean) / deviation, -37)
        below = deviation * (z * ndtr(z) + np.exp(-z * z / 2) / _ROOT_TWO_PI)
        gains *= below[where[len(gains) :]] - below[where[: len(gains)]]
    logs: Floats = np.log(np.maximum(gains.sum(axis=0), 1e-300))
    return logs
