"""Picks from a list of options that have no order."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from geospiza.core.arrays import Array
from geospiza.spaces.genes import Genes, Kind
from geospiza.spaces.space import Space, checked_size, elements, first_equal, object_array, position


class Choice(Space):
    """One of `options`, or a list of `size` of them with repeats allowed.

    The objective receives the options themselves, not copies.

    Examples
    --------
    >>> Choice("ACGT", size=12)
    Choice(['A', 'C', 'G', 'T'], size=12)
    """

    def __init__(self, options: Iterable[Any], size: int | None = None) -> None:
        self.options = object_array("options", options)
        self.size = None if size is None else checked_size(size)
        self.genes = Genes.indices(Kind.CHOICE, self.size or 1, len(self.options))
        self._first_equal = first_equal(self.options)

    def __repr__(self) -> str:
        size = "" if self.size is None else f", size={self.size}"
        return f"Choice({self.options.tolist()!r}{size})"

    def decode(self, block: Array) -> Array:
        picked: Array = self.options[block[:, 0] if self.size is None else block]
        return picked

    def encode(self, value: Any, name: str) -> Array:
        indices = []
        for label, element in (
            [(name, value)] if not self.size else elements(value, self.size, name)
        ):
            index = position(element, self.options)
            if index is None:
                raise ValueError(f"{label} must be one of {self.options.tolist()}, not {element!r}")
            indices.append(index)
        return np.array(indices)

    def identity(self, block: Array) -> list[Array]:
        return [self._first_equal[block]]
