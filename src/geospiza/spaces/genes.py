"""Blocks of genes: a space as algorithms see it."""

import enum
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from geospiza.core.arrays import Array
from geospiza.core.jit import helper, kernel
from geospiza.core.random import Stream, between, reserve, shuffle, to_unit, uniform, word_at

MOST_GENES = 100_000_000


class Kind(enum.Enum):
    """What a gene means, and so which operators suit it."""

    REAL = "reals"
    INTEGER = "integers"
    CHOICE = "choices"
    BIT = "bits"
    PERMUTATION = "permutations"
    SUBSET = "subsets"
    PROGRAM = "programs"


STRINGS = frozenset({Kind.REAL, Kind.INTEGER, Kind.CHOICE, Kind.BIT})
"""The kinds whose genes vary independently."""
PERMUTATIONS = frozenset({Kind.PERMUTATION})
REALS = frozenset({Kind.REAL})


@dataclass(frozen=True, eq=False)
class Genes:
    """Genes of one kind, stored as an array with a row an individual.

    Attributes
    ----------
    low, high
        Each gene's bounds, both included: float64 for reals, otherwise int64. A real on a log
        scale is stored as its logarithm, and a choice as its index.
    log
        For each gene, whether it is an integer on a log scale.
    """

    kind: Kind
    low: Array
    high: Array
    log: Array

    @classmethod
    def indices(cls, kind: Kind, size: int, count: int) -> "Genes":
        """Return `size` genes that each take a value under `count`."""
        low = np.zeros(size, np.int64)
        return cls(kind, low, low + (count - 1), np.zeros(size, bool))

    @classmethod
    def join(cls, parts: Sequence["Genes"]) -> "Genes":
        """Return genes of one kind side by side."""
        if len(parts) == 1:
            return parts[0]
        columns = zip(*((part.low, part.high, part.log) for part in parts), strict=True)
        return cls(parts[0].kind, *map(np.concatenate, columns))

    def columns(self, which: Array) -> "Genes":
        """Return some of these genes."""
        return Genes(self.kind, self.low[which], self.high[which], self.log[which])

    @property
    def size(self) -> int:
        """The number of genes."""
        return len(self.low)

    @cached_property
    def dtype(self) -> np.dtype[np.generic]:
        """The narrowest type that holds the genes."""
        if self.kind is Kind.REAL:
            return np.dtype(np.float64)
        low, high = self.low.min(), self.high.max()
        for dtype in (np.uint8, np.int16, np.int32):
            if np.iinfo(dtype).min <= low and high <= np.iinfo(dtype).max:
                return np.dtype(dtype)
        return np.dtype(np.int64)

    def sample(self, stream: Stream, count: int) -> Array:
        """Draw `count` rows, each gene uniform on its own scale."""
        block = np.empty((count, self.size), self.dtype)
        if self.kind is Kind.REAL:
            _sample_reals(stream, self.low, self.high, block)
        elif self.kind is Kind.PERMUTATION:
            _sample_permutations(stream, block)
        else:
            _sample_integers(stream, self.low, self.high, self.log, block)
        return block

    def checked(self, block: object, rows: int | None, author: str) -> Array:
        """Return a copy of genes that users' code made, or raise if they are not valid."""
        array = np.asarray(block)
        if array.ndim != 2 or array.shape[1] != self.size or rows not in (None, len(array)):
            expected = f"({'any' if rows is None else rows}, {self.size})"
            raise ValueError(f"{author} gave genes of shape {array.shape}, not {expected}")
        if not self.holds(array):
            raise ValueError(f"{author} gave genes that are not valid {self.kind.value} here")
        return np.array(array, self.dtype, order="C")

    def holds(self, block: Array) -> bool:
        """Return whether every row is valid."""
        if block.dtype.kind not in "biuf" or not np.all((self.low <= block) & (block <= self.high)):
            return False
        if self.kind is Kind.PERMUTATION:
            return bool(np.all(np.sort(block, axis=1) == np.arange(self.size)))
        return self.kind is Kind.REAL or bool(np.all(block % 1 == 0))


@helper
def clip(value: float, low: float, high: float) -> float:
    """Return the nearest value within the bounds; `low` for NaN."""
    value = value if value > low else low
    return value if value < high else high


@helper
def draw_real(stream: Stream, low: float, high: float) -> float:
    """Draw uniformly within the bounds."""
    return _real_at(uniform(stream), low, high)


@helper
def _real_at(share: float, low: float, high: float) -> float:
    return clip(low + share * (high - low), low, high)


@helper
def draw_integer(stream: Stream, low: int, high: int, log: bool) -> int:
    """Draw within the bounds, uniformly or on a log scale."""
    if not log:
        return between(stream, low, high)
    value = low * math.exp(uniform(stream) * math.log((high + 1.0) / low))
    return high if value >= high else min(max(int(value), low), high)


@kernel
def _sample_reals(stream: Stream, low: Array, high: Array, block: Array) -> None:
    for row in range(len(block)):
        origin = reserve(stream, len(low))
        for gene in range(len(low)):
            share = to_unit(word_at(origin, gene))
            block[row, gene] = _real_at(share, low[gene], high[gene])


@kernel
def _sample_integers(stream: Stream, low: Array, high: Array, log: Array, block: Array) -> None:
    for row in range(len(block)):
        for gene in range(len(low)):
            block[row, gene] = draw_integer(stream, low[gene], high[gene], log[gene])


@kernel
def _sample_permutations(stream: Stream, block: Array) -> None:
    for row in range(len(block)):
        for gene in range(block.shape[1]):
            block[row, gene] = gene
        shuffle(stream, block[row])
