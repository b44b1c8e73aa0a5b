"""Strings of bits."""

import math
from typing import Any

import numpy as np

from geospiza.core.arrays import Array
from geospiza.core.checks import one_of
from geospiza.spaces.genes import Genes, Kind
from geospiza.spaces.shapes import Size, checked_shape, elements
from geospiza.spaces.space import Space


class Binary(Space):
    """`size` bits, which the objective receives as a bool array. `size` may be a shape.

    Examples
    --------
    >>> Binary(20)
    Binary(20)
    """

    is_its_genes = True

    def __init__(self, size: Size) -> None:
        self.shape = checked_shape(size)
        self.genes = Genes.indices(Kind.BIT, math.prod(self.shape), 2)

    def __repr__(self) -> str:
        return f"Binary({self.shape if len(self.shape) > 1 else self.genes.size})"

    def decode(self, block: Array) -> Array:
        bits = block.view(bool).copy()
        return bits if len(self.shape) == 1 else bits.reshape(-1, *self.shape)

    def encode(self, value: Any, name: str) -> Array:
        bits = [one_of(*named, (0, 1)) for named in elements(value, self.shape, name)]
        return np.array(bits, np.uint8)
