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
from geospiza.spaces.grid import Grid
from geospiza.spaces.shapes import Size
from geospiza.spaces.space import Space


class Real(Space):
    """Real numbers from `low` to `high`, both included.

    Parameters
    ----------
    low, high
        Finite bounds: numbers, or a sequence with one for each gene.
    size
        The number of genes, or a shape such as ``(4, 3)``. With a size or a sequence of bounds the
        objective receives a float64 array, and otherwise a float.
    log
        Search on a log scale, for a quantity that spans orders of magnitude.
    step
        Try only ``low + k * step``. These values are searched as integers are.

    Examples
    --------
    >>> Real(1e-6, 1e-1, log=True)
    Real(1e-06, 0.1, log=True)
    """

    def __init__(
        self,
        low: ArrayLike,
        high: ArrayLike,
        size: Size | None = None,
        log: bool = False,
        *,
        step: ArrayLike | None = None,
    ) -> None:
        self.box = box = Box.checked(low, high, step, size, log, number)
        with np.errstate(over="ignore", invalid="ignore"):
            box.refuse(~np.isfinite(box.high - box.low), "the bounds and their gap must be finite")
        self.grid = None if box.step is None else Grid(box)
        self.is_its_genes = not box.log and self.grid is None
        ends = self._to_genes(box.low), self._to_genes(box.high)
        unstepped = Genes(Kind.REAL, *ends, np.zeros_like(box.low, bool))
        self.genes = self.grid.genes if self.grid else unstepped

    def __repr__(self) -> str:
        return self.box.describe("Real")

    def decode(self, block: Array) -> Array:
        box = self.box
        values = np.ascontiguousarray(self.grid.values(block)) if self.grid else block.copy()
        if box.log and not self.grid:
            _exponentiate(values, self.genes.low, self.genes.high, box.low, box.high)
        return values if len(box.shape) == 1 else values.reshape(-1, *box.shape)

    def encode(self, value: Any, name: str) -> Array:
        if self.grid:
            return self.grid.encode(value, name)
        return self._to_genes(self.box.read(value, name, number))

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
