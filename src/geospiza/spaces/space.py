"""What every space offers, and the checks that spaces share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from geospiza.core.arrays import Array, Genomes
from geospiza.spaces.genes import Genes


class Space(ABC):
    """A set of solutions, stored as one block of genes.

    Its ``repr`` names it in full, so equal reprs mean equal spaces.
    """

    genes: Genes
    is_its_genes = False
    """Whether decoding only copies the genes, perhaps into a wider type."""

    @abstractmethod
    def decode(self, block: Array) -> Any:
        """Return a fresh copy of the solutions, as a vectorised objective receives them."""

    @abstractmethod
    def encode(self, value: Any, name: str) -> Array:
        """Return the genes of one solution, or raise an error that calls it `name`."""

    def solutions(self, block: Array) -> Iterable[Any]:
        """Return fresh solutions one at a time, as a plain objective receives them."""
        column = self.decode(block)
        return column.tolist() if column.ndim == 1 or column.dtype == object else column  # type: ignore[no-any-return]

    def identity(self, block: Array) -> Genomes:
        """Return arrays whose rows are equal just where the solutions are."""
        return [block]


def checked_flag(name: str, value: Any) -> bool:
    """Check an argument that is on or off."""
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def object_array(name: str, items: Any) -> Array:
    """Return the user's own objects in a one-dimensional array."""
    if isinstance(items, set | frozenset):
        raise TypeError(f"{name} must be a list: a set has no order, so no seed could fix the run")
    if not isinstance(items, Iterable):
        raise TypeError(f"{name} must be a list, not {items!r}")
    array = np.fromiter(items, object)
    if not len(array):
        raise ValueError(f"{name} must not be empty")
    return array


def first_equal(items: Iterable[Any]) -> Array:
    """Return for each item the index of its first listing, as the same object, number or text."""
    first: dict[Any, int] = {}
    keys = (repr(item) if isinstance(item, int | float | str) else id(item) for item in items)
    return np.array([first.setdefault(key, index) for index, key in enumerate(keys)], np.int32)


def position(value: Any, items: Sequence[Any] | Array) -> int | None:
    """Return the index of `value` among `items`, preferring the very object to an equal one."""
    tests: list[Callable[[Any], bool]] = [
        lambda item: item is value,
        lambda item: type(item) is type(value) and _equal(item, value),
        lambda item: _equal(item, value),
    ]
    for matches in tests:
        for index, item in enumerate(items):
            if matches(item):
                return index
    return None


def positions(named: list[tuple[str, Any]], items: Array) -> list[int]:
    """Return where each named value is listed among `items`, using each listing once."""
    unused, indices, chosen = items.tolist(), list(range(len(items))), []
    for label, element in named:
        place = position(element, unused)
        if place is None:
            raise ValueError(f"{label} is {element!r}, which is not an item or is used twice")
        del unused[place]
        chosen.append(indices.pop(place))
    return chosen


def _equal(item: Any, value: Any) -> bool:
    if isinstance(item, np.ndarray) or isinstance(value, np.ndarray):
        return np.array_equal(item, value)
    return bool(item == value)
