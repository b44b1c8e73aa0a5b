"""Real numbers between bounds."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from geospiza.core.arrays import Array
from geospiza.core.checks import number
from geospiza.core.jit import helper, kernel
from geospiza.spaces.bounds import Box
from geospiza.spaces.genes import Genes, Kind, clip
from geospiza.spaces.space import Space


class Real(Space):
    """Real numbers from `low` to `high`, both included.

    Parameters
    ----------
    low, high
        Finite bounds: numbers, or a sequence with one for each gene.
    size
        The number of genes. With a size or a sequence of bounds the objective receives a float64
        array, and otherwise a float.
    log
        Search on a log scale, for a quantity that spans orders of magnitude.

    Examples
    --------
    >>> Real(1e-6, 1e-1, log=True)
    Real(1e-06, 0.1, log=True)
    """

    def __init__(
        self, low: ArrayLike, high: ArrayLike, size: int | None = None, log: bool = False
    ) -> None:
        self.box = box = Box.checked(low, high, size, log, number)
        with np.errstate(over="ignore", invalid="ignore"):
            box.refuse(~np.isfinite(box.high - box.low), "the bounds and their gap must be finite")
        self.is_its_genes = not box.log
        self.genes = Genes(
            Kind.REAL,
            self._to_genes(box.low),
            self._to_genes(box.high),
            np.zeros_like(box.low, bool),
        )

    def __repr__(self) -> str:
        return self.box.describe("Real")

    def decode(self, block: Array) -> Array:
        values = block.copy()
        if self.box.log:
            _exponentiate(values, self.genes.low, self.genes.high, self.box.low, self.box.high)
        return values[:, 0] if self.box.size is None else values

    def encode(self, value: Any, name: str) -> Array:
        values = self.box.read(value, name, number)
        return self._to_genes(values)

    def identity(self, block: Array) -> list[Array]:
        return [self.decode(block).reshape(block.shape) if self.box.log else block]

    def _to_genes(self, values: Array) -> Array:
        # The C library's log, which `_shortest_exp` must agree with to the last digit.
        return np.array([math.log(value) for value in values]) if self.box.log else values


@kernel
def _exponentiate(values: Array, log_low: Array, log_high: Array, low: Array, high: Array) -> None:
    for row in range(len(values)):
        for gene in range(len(low)):
            value = values[row, gene]
            if value == log_low[gene] or value == log_high[gene]:
                values[row, gene] = low[gene] if value == log_low[gene] else high[gene]
            else:
                values[row, gene] = clip(_shortest_exp(value), low[gene], high[gene])


@helper
def _shortest_exp(logarithm: float) -> float:
    """Return e**logarithm, as a number of at most 12 digits if one has this logarithm.

    exp(log(0.001)) is 0.0010000000000000002, but a start of 0.001 must be tried as 0.001.
    """
    value = math.exp(logarithm)
    shift = 11 - math.floor(math.log10(value))
    rounded = np.rint(value * 10.0**shift) if abs(shift) < 300 else 0.0
    while shift > 22 and rounded > 0.0 and rounded % 10.0 == 0.0:
        rounded, shift = rounded / 10.0, shift - 1
    # Powers of ten up to 1e22 are exact, so one division or product rounds correctly.
    short = rounded / 10.0**shift if shift > 0 else rounded * 10.0**-shift
    return short if math.log(short) == logarithm else value
