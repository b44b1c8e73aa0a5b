"""More rows for a small table, labelled by a smooth model of it: knowledge distillation.

Where the class depends a little on many columns, a few hundred rows can pay for only a rule or
two, and chance picks their thresholds. A list that imitates a kernel model on many synthetic rows
predicts better (Craven and Shavlik 1996, TREPAN; Breiman and Shang 1996, "Born again trees").
"""

import numpy as np
from scipy.linalg import cholesky, lapack

from geospiza.core.arrays import Array, Floats
from geospiza.rules.binning import Binned, Feature
from geospiza.rules.subsample import Subsample

_FEWEST_ROWS, _MOST_ROWS = 50, 1200
"""Fewer rows teach nothing reliable, and the teacher's time grows with the cube of their number."""
_LENGTH_SCALE, _RIDGE = 2.0, 0.3
"""More of either makes the teacher smoother."""
_LEAST_RIDGE = 0.02
"""Keeps the kernel matrix positive definite in single precision."""
_LEAST_SIGNAL = 2.0
"""The standard errors by which the teacher must beat guessing."""
_SWAP = 0.15
"""The chance that a cell of a synthetic row is from another row (Breiman and Shang's smearing)."""
_SHARPNESS = 4
"""The power of the teacher's probabilities. More draws rules to where the class changes."""
_LEAST_PROBABILITY = 1e-3
_ROWS_PER_ROW, _MOST_SYNTHETIC = 8, 2000
_GOLDEN_RATIO = (1 + 5**0.5) / 2


class Teacher:
    """Kernel ridge regression of the classes on the bins, with an exponential kernel.

    `error` is its Brier score on rows that it was not fitted to, summed over the rows, and
    `skill` is the share of a guess's score that it saves.
    """

    def __init__(self, binned: Binned, subsample: Subsample) -> None:
        self.features = [feature for feature, _ in binned]
        # Equal rows become one, so that none is predicted from its own copy.
        bins = np.column_stack([column for _, column in binned])
        _, firsts, places = np.unique(
            bins.view(f"V{len(binned)}"), return_index=True, return_inverse=True
        )
        counts = np.zeros((len(firsts), len(subsample.sizes)))
        np.add.at(counts, (places.ravel(), subsample.labels), subsample.weights[subsample.labels])
        self.rows, counts = bins[firsts][counts.any(axis=1)], counts[counts.any(axis=1)]
        self.weights, self.prior = counts.sum(axis=1), subsample.shares
        self.codes = [
            _code_of(feature, column, self.weights) / np.sqrt(len(binned))
            for feature, column in zip(self.features, self.rows.T, strict=True)
        ]
        self.points = self._encoded(self.rows)
        gram = self._kernel(self.points)
        np.fill_diagonal(gram, 1 + np.maximum(_RIDGE / self.weights, _LEAST_RIDGE))
        root = lapack.strtri(cholesky(gram.T, overwrite_a=True, check_finite=False), overwrite_c=1)[
            0
        ]
        targets = counts / self.weights[:, None] - self.prior
        self.coefficients = root @ (root.T @ targets.astype(np.float32))

        # Leave-one-out predictions (Rasmussen and Williams 2006, 5.12), scaled by the best factor.
        left_out = targets - self.coefficients / (root**2).sum(axis=1, keepdims=True)
        covariance, variance = (
            self.weights @ (left_out * x).sum(axis=1) for x in (targets, left_out)
        )
        gain, impurity = max(covariance, 0) ** 2 / (variance or 1), 1 - self.prior @ self.prior
        self.error = float(counts.sum() * impurity - gain)
        self.skill = float(gain / (counts.sum() * impurity))
        self.beats_guessing = gain * (len(self.prior) - 1) > _LEAST_SIGNAL**2 * impurity

    def synthetic_table(self, random: np.random.Generator) -> tuple[Binned, Subsample]:
        """Return rows like the table's, with classes that are drawn from the predictions."""
        ends = np.cumsum(self.weights)
        count = int(min(_MOST_SYNTHETIC, _ROWS_PER_ROW * ends[-1]))
        own = np.searchsorted(ends, (np.arange(count) + 0.5) / count * ends[-1])
        others = own[random.integers(count, size=(count, len(self.features)))]
        sources = np.where(random.random(others.shape) < _SWAP, others, own[:, None])
        bins = np.take_along_axis(self.rows, sources, axis=0)
        odds = np.maximum(self.predict(bins), _LEAST_PROBABILITY) ** _SHARPNESS
        labels = _draw_labels(odds / odds.sum(axis=1, keepdims=True))
        order, sizes = (
            np.argsort(labels, kind="stable"),
            np.bincount(labels, minlength=len(self.prior)),
        )
        return list(zip(self.features, bins[order].T, strict=True)), Subsample(
            order, sizes, np.ones(len(sizes))
        )

    def predict(self, bins: Array) -> Floats:
        """Return each row's probabilities, which may stray a little outside 0 to 1."""
        return np.asarray(self.prior + self._kernel(self._encoded(bins)) @ self.coefficients)

    def _encoded(self, bins: Array) -> Array:
        parts = [code[column] for code, column in zip(self.codes, bins.T, strict=True)]
        return np.hstack(parts, dtype=np.float32)

    def _kernel(self, points: Array) -> Array:
        squares = points @ (-2 * self.points.T)
        squares += (points**2).sum(axis=1)[:, None]
        squares += (self.points**2).sum(axis=1)
        distances = np.sqrt(np.abs(squares, out=squares), out=squares)
        distances *= -1 / _LENGTH_SCALE
        return np.asarray(np.exp(distances, out=distances))


def _code_of(feature: Feature, bins: Array, weights: Floats) -> Floats:
    """Return coordinates of unit variance for each bin: its rank, or an axis of its own."""
    shares = np.bincount(bins, weights, len(feature.marks) + 2) / weights.sum()
    code = np.eye(len(shares))[:, shares > 0]
    if feature.is_ordered:
        ranks = (np.cumsum(shares[1:]) - shares[1:] / 2) / shares[1:].sum()
        code = np.append(0.5, ranks)[:, None]
        if shares[0]:
            code = np.column_stack([code, (np.arange(len(shares)) == 0) / 2])
    code = code - shares @ code
    return np.asarray(code / (np.sqrt(shares @ (code**2).sum(axis=1)) or 1))


def can_distil(binned: Binned, subsample: Subsample) -> bool:
    """Return whether a table is of a size at which a teacher may help."""
    rows = max(float(subsample.sizes @ subsample.weights), len(np.unique(subsample.rows)))
    return bool(_FEWEST_ROWS <= rows <= _MOST_ROWS and 1 < len(binned) <= rows)


def _draw_labels(chances: Floats) -> Array:
    """Draw a class for each row, by a low-discrepancy sequence along rows of like chances."""
    points = np.empty(len(chances))
    points[np.lexsort((chances[:, 0], chances.argmax(axis=1)))] = (
        np.arange(len(chances)) * _GOLDEN_RATIO % 1
    )
    return np.asarray((chances.cumsum(axis=1)[:, :-1] < points[:, None]).sum(axis=1))
