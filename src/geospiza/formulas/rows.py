"""The rows to fit, in the table's units."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from geospiza.core.arrays import Array, Floats
from geospiza.core.blas import one_thread
from geospiza.formulas.formula import Formula

_MOST_MERGED = 4096
_CHUNK = 16_384


class Rows(NamedTuple):
    """Inputs and a target. The squares of `emphasis` times the residuals add up to 1 - R²."""

    columns: Sequence[Floats]
    target: Floats
    emphasis: Floats
    mean: float
    deviation: float
    evidence: float  # The number of observations that they count as.

    def standard_target(self) -> Floats:
        """Return the target with mean 0 and variance 1."""
        return (self.target - self.mean) / (self.deviation or 1.0)

    def take(self, chosen: Array) -> "Rows":
        """Return some rows in float64, on which errors estimate those on all."""
        emphasis = self.emphasis[chosen]
        emphasis /= math.sqrt(np.square(emphasis * self.deviation).sum()) or 1.0
        columns = [np.asarray(column[chosen], np.float64) for column in self.columns]
        return self._replace(columns=columns, target=self.target[chosen], emphasis=emphasis)

    def sample(self, count: int, generator: np.random.Generator) -> "Rows":
        """Return at most `count` rows, in a random order."""
        return self.take(generator.choice(len(self.target), min(count, len(self.target)), False))

    @np.errstate(all="ignore")
    def errors(self, formulas: Sequence[Formula]) -> Floats:
        """Return each formula's 1 - R², which is not finite if it fails on any row."""
        errors = np.zeros(len(formulas))
        for span, columns in chunks(self.columns, len(self.target), formulas):
            for index, formula in enumerate(formulas):
                residuals = (self.target[span] - formula.evaluate(columns)) * self.emphasis[span]
                errors[index] += residuals @ residuals
        return errors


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


@one_thread()
def prepare(columns: Sequence[Floats], target: Floats, weights: Floats | None) -> Rows:
    """Gather checked arrays. On a small table a weight of 2 is just the same as a repeated row."""
    weights = np.ones(len(target)) if weights is None else weights
    if not weights.all():
        kept = weights > 0
        columns, target, weights = [column[kept] for column in columns], target[kept], weights[kept]
    evidence = float(len(target))
    if len(target) <= _MOST_MERGED:
        table, homes = np.unique(np.column_stack([*columns, target]), axis=0, return_inverse=True)
        *columns, target = np.ascontiguousarray(table.T)
        weights = np.bincount(homes.ravel(), weights).astype(np.float64)
        evidence = _evidence(weights)
    shares = weights / weights.max()
    shares /= shares.sum()
    mean = float(target[0] + shares @ (target - target[0]))
    reach = float(np.abs(target - mean).max())
    deviation = reach * math.sqrt(shares @ ((target - mean) / reach) ** 2) if reach else 0.0
    return Rows(columns, target, np.sqrt(shares) / (deviation or 1.0), mean, deviation, evidence)


def _evidence(counts: Floats) -> float:
    """Count distinct rows; a few copies prove nothing, but many mean that the data are discrete."""
    if (counts % 1).any() or counts.max() > 2**53:
        return len(counts)
    return max(len(counts), float(counts.sum() / np.gcd.reduce(counts.astype(np.int64))) / 4)
