"""Stratified subsampling: rows of one weight in each class stand for a table of any size."""

from typing import NamedTuple

import numpy as np

from geospiza.core.arrays import Array, Floats, Indices

_COPIES_OF_FRACTIONS = 4
"""Copies of each row when weights are fractions, so that a draw can follow them."""
_FEWEST_OF_A_CLASS = 8
_SURVEY_ROWS, _SURVEY_WEIGHT = 100, 10
"""Among so many counts, some would be under this. Weights that never are stand for a population,
and taking them for repeats would make every chance pattern look certain."""


class Targets(NamedTuple):
    """Each row's class and weight (None for 1), and each class's total and its own weight."""

    labels: Array
    weights: Floats | None
    totals: Floats
    class_weights: Floats


class Subsample(NamedTuple):
    """Rows sorted by class, how many each class has, and the weight of one of them.

    The weights are scaled so that a row of evidence weighs about 1.
    """

    rows: Indices
    sizes: Indices
    weights: Floats

    @property
    def labels(self) -> Indices:
        """The class of each row."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @property
    def shares(self) -> Floats:
        """Each class's share of the weight."""
        totals = self.sizes * self.weights
        return np.asarray(totals / totals.sum())

    @property
    def losses(self) -> Floats:
        """Each class's part of the loss, in nats, of guessing by `shares` alone."""
        return np.asarray(-self.sizes * self.weights * np.log(np.maximum(self.shares, 1e-300)))


def as_counts(weights: Floats | None) -> Floats | None:
    """Return weights that count rows: whole numbers as they are, and others scaled to mean 1."""
    if weights is None:
        return None
    positive = weights[weights > 0]
    is_survey = len(positive) >= _SURVEY_ROWS and positive.min() >= _SURVEY_WEIGHT
    return weights if _are_whole(weights) and not is_survey else weights / positive.mean()


def subsample_of(targets: Targets, limit: int, random: np.random.Generator) -> Subsample:
    """Return about `limit` rows at most. The commonest classes are thinned, and rare ones kept.

    Where there is room, a whole weight gives exactly that many copies of its row.
    """
    counts, copies = targets.totals, 1
    if targets.weights is not None and not _are_whole(targets.weights):
        counts = np.bincount(targets.labels, targets.weights > 0, len(counts)).astype(float)
        copies = _COPIES_OF_FRACTIONS
    wanted = np.ceil(copies * counts - 1e-6)
    ascending = np.sort(wanted)
    room = (limit - np.cumsum(ascending) + ascending) / np.arange(len(wanted), 0, -1)
    sizes = np.minimum(wanted, max(room.max(), _FEWEST_OF_A_CLASS)).astype(np.int64)
    rows = [_draw_class(targets, label, size, random) for label, size in enumerate(sizes) if size]
    plain = Subsample(np.concatenate(rows), sizes, counts / np.maximum(sizes, 1))
    return _class_weighted(plain, targets.totals * targets.class_weights / np.maximum(counts, 1))


def _class_weighted(plain: Subsample, factors: Floats) -> Subsample:
    """Weigh the classes by the `factors` of the user's weights, and keep the total loss.

    Only the square root is used. That draws rules to the classes that matter, while a few heavy
    rows cannot pass for a pattern. Labels and probabilities get the whole weight afterwards.
    """
    weighted = plain._replace(weights=plain.weights * np.sqrt(factors))
    if not weighted.losses.any():
        return weighted
    thinning = np.average(np.maximum(plain.weights, 1), weights=plain.losses)
    scale = plain.losses.sum() / weighted.losses.sum() / thinning
    return weighted._replace(weights=scale * weighted.weights)


def _are_whole(weights: Floats) -> bool:
    return bool(np.abs(weights - np.rint(weights)).max() < 1e-9)


def _draw_class(targets: Targets, label: int, size: int, random: np.random.Generator) -> Indices:
    """Draw one row from each of `size` equal stretches of a class's weight."""
    members = np.flatnonzero(targets.labels == label)
    points = (np.arange(size) + random.uniform(1e-4, 1 - 1e-4, size)) / size
    if targets.weights is None:
        return np.asarray(members[(points * len(members)).astype(np.int64)])
    ends = np.cumsum(targets.weights[members])
    return np.asarray(members[np.searchsorted(ends, points * ends[-1], side="right")])
