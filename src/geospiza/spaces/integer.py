"""Whole numbers between bounds."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from geospiza.core.arrays import Array
from geospiza.core.checks import whole
from geospiza.spaces.bounds import Box
from geospiza.spaces.genes import Genes, Kind
from geospiza.spaces.space import Space


class Integer(Space):
    """Whole numbers from `low` to `high`, both included, exact over all of int64.

    Parameters
    ----------
    low, high
        The bounds: numbers, or a sequence with one for each gene.
    size
        The number of genes. With a size or a sequence of bounds the objective receives an int64
        array, and otherwise an int.
    log
        Search on a log scale, for a count that spans orders of magnitude.

    Examples
    --------
    >>> Integer(0, [15, 31])
    Integer(0, [15, 31], size=2)
    """

    is_its_genes = True

    def __init__(
        self, low: ArrayLike, high: ArrayLike, size: int | None = None, log: bool = False
    ) -> None:
        self.box = box = Box.checked(low, high, size, log, _int64)
        self.genes = Genes(Kind.INTEGER, box.low, box.high, np.full(len(box.low), box.log))

    def __repr__(self) -> str:
        return self.box.describe("Integer")

    def decode(self, block: Array) -> Array:
        values = block.astype(np.int64, order="C")
        return values[:, 0] if self.box.size is None else values

    def encode(self, value: Any, name: str) -> Array:
        return self.box.read(value, name, whole)


def _int64(name: str, value: Any) -> int:
    return whole(name, value, least=-(2**63), most=2**63 - 1)
