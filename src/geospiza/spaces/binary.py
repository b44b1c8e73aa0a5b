"""Strings of bits."""

from typing import Any

import numpy as np

from geospiza.core.arrays import Array
from geospiza.core.checks import one_of
from geospiza.spaces.genes import Genes, Kind
from geospiza.spaces.space import Space, checked_size, elements


class Binary(Space):
    """`size` bits, which the objective receives as a bool array.

    Examples
    --------
    >>> Binary(20)
    Binary(20)
    """

    is_its_genes = True

    def __init__(self, size: int) -> None:
        self.genes = Genes.indices(Kind.BIT, checked_size(size), 2)

    def __repr__(self) -> str:
        return f"Binary({self.genes.size})"

    def decode(self, block: Array) -> Array:
        return block.view(bool).copy()

    def encode(self, value: Any, name: str) -> Array:
        bits = [one_of(*named, (0, 1)) for named in elements(value, self.genes.size, name)]
        return np.array(bits, np.uint8)
