"""Picks from a list of options."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from geospiza.core.arrays import Array
from geospiza.spaces.genes import Genes, Kind
from geospiza.spaces.shapes import Size, checked_shape, elements, present, size_argument
from geospiza.spaces.space import Space, checked_flag, first_equal, object_array, position


class Choice(Space):
    """One of `options`, or a list of `size` of them with repeats allowed.

    Parameters
    ----------
    options
        The objective receives these themselves, not copies. An option may also be a space, or a
        dict that holds spaces, whose parameters then exist only where that option is picked.
    size
        The number of picks, or the shape of nested lists of them.
    ordered
        Whether neighbours in the list are alike, as with sizes or grades. Such a choice is
        searched as an integer is.

    Examples
    --------
    >>> Choice("ACGT", size=12)
    Choice(['A', 'C', 'G', 'T'], size=12)
    """

    def __init__(
        self, options: Iterable[Any], size: Size | None = None, *, ordered: bool = False
    ) -> None:
        self.options = object_array("options", options)
        self.shape = () if size is None else checked_shape(size)
        self.ordered = checked_flag("ordered", ordered)
        kind = Kind.INTEGER if self.ordered else Kind.CHOICE
        self.genes = Genes.indices(kind, math.prod(self.shape), len(self.options))
        self._first_equal = first_equal(self.options)

    def __repr__(self) -> str:
        arguments = [repr(self.options.tolist()), *size_argument(self.shape)]
        return f"Choice({', '.join(arguments + ['ordered=True'] * self.ordered)})"

    def decode(self, block: Array) -> Array:
        picked: Array = self.options[block.reshape(-1, *self.shape)]
        return picked

    def encode(self, value: Any, name: str) -> Array:
        indices = []
        for label, element in (
            elements(value, self.shape, name) if self.shape else [(name, present(value, name))]
        ):
            index = position(element, self.options)
            if index is None:
                raise ValueError(f"{label} must be one of {self.options.tolist()}, not {element!r}")
            indices.append(index)
        return np.array(indices)

    def identity(self, block: Array) -> list[Array]:
        return [self._first_equal[block]]
