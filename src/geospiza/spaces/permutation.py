"""Orderings."""

import numbers
from collections.abc import Iterable
from typing import Any

import numpy as np

from geospiza.core.arrays import Array
from geospiza.core.checks import whole
from geospiza.spaces.genes import MOST_GENES, Genes, Kind
from geospiza.spaces.shapes import elements
from geospiza.spaces.space import Space, first_equal, object_array, positions


class Permutation(Space):
    """Every order of `items`, or of the numbers 0 to n - 1.

    The objective receives a list of the items, or for a number n an int64 array. An item that is
    listed twice appears twice.

    Examples
    --------
    >>> Permutation(["cut", "weld", "paint"])
    Permutation(['cut', 'weld', 'paint'])
    """

    def __init__(self, items: int | Iterable[Any]) -> None:
        self.items = None if isinstance(items, numbers.Real) else object_array("items", items)
        size = len(self.items) if self.items is not None else whole("n", items, 1, MOST_GENES)
        self.genes = Genes.indices(Kind.PERMUTATION, size, size)
        self.is_its_genes = self.items is None
        self._first_equal = first_equal(() if self.items is None else self.items)

    def __repr__(self) -> str:
        return f"Permutation({self.genes.size if self.items is None else self.items.tolist()!r})"

    def decode(self, block: Array) -> Array:
        return block.astype(np.int64) if self.items is None else self.items[block]

    def encode(self, value: Any, name: str) -> Array:
        size = self.genes.size
        named = elements(value, (size,), name)
        if self.items is None:
            order = np.array([whole(*pair, least=0, most=size - 1) for pair in named])
            if len(missing := np.setdiff1d(np.arange(size), order)):
                raise ValueError(
                    f"{name} must hold each of 0 to {size - 1}, but lacks {missing[0]}"
                )
            return order
        return np.array(positions(named, self.items))

    def identity(self, block: Array) -> list[Array]:
        return [block if self.items is None else self._first_equal[block]]
