"""Whole numbers between bounds."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from geospiza.core.arrays import Array
from geospiza.core.checks import whole
from geospiza.spaces.bounds import Box
from geospiza.spaces.genes import Genes, Kind
from geospiza.spaces.grid import Grid
from geospiza.spaces.shapes import Size
from geospiza.spaces.space import Space


class Integer(Space):
    """Whole numbers from `low` to `high`, both included, exact over all of int64.

    Parameters
    ----------
    low, high
        The bounds: numbers, or a sequence with one for each gene.
    size
        The number of genes, or a shape such as ``(4, 3)``. With a size or a sequence of bounds the
        objective receives an int64 array, and otherwise an int.
    log
        Search on a log scale, for a count that spans orders of magnitude.
    step
        Try only ``low + k * step``.

    Examples
    --------
    >>> Integer(0, [15, 31])
    Integer(0, [15, 31], size=2)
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
        self.box = box = Box.checked(low, high, step, size, log, _int64)
        self.grid = None if box.step is None or np.all(box.step == 1) else Grid(box)
        self.is_its_genes = self.grid is None
        unstepped = Genes(Kind.INTEGER, box.low, box.high, np.full(len(box.low), box.log))
        self.genes = self.grid.genes if self.grid else unstepped

    def __repr__(self) -> str:
        return self.box.describe("Integer")

    def decode(self, block: Array) -> Array:
        values = self.grid.values(block) if self.grid else block
        return values.astype(np.int64, order="C").reshape(-1, *self.box.shape)

    def encode(self, value: Any, name: str) -> Array:
        return self.grid.encode(value, name) if self.grid else self.box.read(value, name, whole)


def _int64(name: str, value: Any) -> int:
    return whole(name, value, least=-(2**63), most=2**63 - 1)
