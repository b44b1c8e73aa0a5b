"""The rows to fit, in the table's units, with their weights and their loss."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from geospiza.core.arrays import Array, Floats
from geospiza.core.blas import one_thread
from geospiza.formulas.expressions.formula import Formula
from geospiza.formulas.fitting.losses import SQUARED, Logistic, Loss

_MOST_MERGED = 4096
_CHUNK = 16_384
# So many copies of a row count as one more observation.
_COPIES_AN_OBSERVATION = 4


class Rows(NamedTuple):
    """Inputs and a target. A formula's error is its mean loss as a share of a constant's."""

    columns: Sequence[Floats]
    target: Floats
    shares: Floats  # The weights, which add up to 1.
    places: Array  # Of each row among all those that were prepared.
    observations: float  # The number of independent ones that the rows count as.
    loss: Loss = SQUARED
    mean: float = 0.0
    deviation: float = 1.0
    null: float = 1.0  # The mean loss of `constant`.

    @property
    def constant(self) -> float:
        """The prediction that uses no input."""
        is_logistic = isinstance(self.loss, Logistic)
        return math.log(self.mean / (1 - self.mean)) if is_logistic else self.mean

    def take(self, chosen: Array) -> "Rows":
        """Return some rows in float64, on which errors estimate those on all."""
        shares = self.shares[chosen]
        return self._replace(
            columns=[np.asarray(column[chosen], np.float64) for column in self.columns],
            target=self.target[chosen],
            shares=shares / (shares.sum() or 1.0),
            places=self.places[chosen],
        )

    def sample(self, count: int, generator: np.random.Generator) -> "Rows":
        """Return at most `count` rows, in a random order."""
        return self.take(generator.choice(len(self.target), min(count, len(self.target)), False))

    @np.errstate(all="ignore")
    def reweighted(self, factors: Any = 1.0, loss: Loss | None = None) -> "Rows":
        """Return the rows with their weights multiplied, and perhaps with another loss."""
        shares, target, loss = self.shares * factors, self.target, loss or self.loss
        kept = float(np.count_nonzero(shares) / np.count_nonzero(self.shares))
        shares /= shares.sum()
        heaviest = target[shares.argmax()]
        mean = float(heaviest + shares @ (target - heaviest))
        deviation = math.sqrt(shares @ (target - mean) ** 2)
        rows = Rows(self.columns, target, shares, self.places, kept * self.observations, loss, mean)
        null = deviation**2 if loss is SQUARED else rows.mean_loss(rows.constant)
        return rows._replace(deviation=deviation, null=null if 0 < null < math.inf else 1.0)

    def mean_loss(self, predicted: Any, span: slice = slice(None)) -> float:
        """Return the loss of predictions, or the part of it that is on a span of the rows."""
        return float(self.shares[span] @ self.loss.terms(self.target[span], predicted).costs)

    @np.errstate(all="ignore")
    def errors(self, formulas: Sequence[Formula]) -> Floats:
        """Return each formula's error, which is not finite if it fails on any row."""
        errors = np.zeros(len(formulas))
        for span, columns in chunks(self.columns, len(self.target), formulas):
            errors += [self.mean_loss(formula.evaluate(columns), span) for formula in formulas]
        return errors / self.null


def chunks(
    columns: Sequence[Array], length: int, formulas: Sequence[Formula]
) -> Iterator[tuple[slice, list[Floats]]]:
    """Cut the columns that the formulas read into pieces that stay in the processor's cache."""
    read = set().union(*(formula.columns for formula in formulas))
    for start in range(0, length, _CHUNK):
        span = slice(start, start + _CHUNK)
        yield (
            span,
            [
                np.ascontiguousarray(column[span], np.float64) if index in read else column
                for index, column in enumerate(columns)
            ],
        )


@np.errstate(all="ignore")
def values_of(formula: Formula, columns: Sequence[Floats], length: int) -> Floats:
    """Evaluate a formula on each row. It is NaN or infinite wherever ordinary maths makes it so."""
    values = np.empty(length)
    for span, pieces in chunks(columns, length, [formula]):
        values[span] = formula.evaluate(pieces)
    return values


@one_thread()
def prepare(
    columns: Sequence[Floats], target: Floats, weights: Floats | None
) -> tuple[Rows, Array]:
    """Gather checked arrays, and return them with the place of each given row, or -1.

    On a small table a weight of 2 is just the same as a repeated row.
    """
    weights = np.ones(len(target)) if weights is None else weights
    kept = weights > 0
    row_places = np.where(kept, np.cumsum(kept, dtype=np.int32) - 1, -1)
    if not kept.all():
        columns, target, weights = [column[kept] for column in columns], target[kept], weights[kept]
    observations = float(len(target))
    if len(target) <= _MOST_MERGED:
        table, merged = np.unique(np.column_stack([*columns, target]), axis=0, return_inverse=True)
        *columns, target = np.ascontiguousarray(table.T)
        weights = np.bincount(merged.ravel(), weights).astype(np.float64)
        row_places[kept], observations = merged.ravel(), _observations(weights)
    places = np.arange(len(target), dtype=np.int32)
    return Rows(
        columns, target, weights / weights.max(), places, observations
    ).reweighted(), row_places


def _observations(counts: Floats) -> float:
    """Count distinct rows; a few copies prove nothing, but many mean that the data are discrete."""
    if (counts % 1).any() or counts.max() > 2**53:
        return len(counts)
    total = float(counts.sum() / np.gcd.reduce(counts.astype(np.int64)))
    return max(len(counts), total / _COPIES_AN_OBSERVATION)
