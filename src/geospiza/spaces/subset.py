"""Subsets of a fixed size, or of a range of sizes."""

import numbers
from collections.abc import Iterable, Set
from dataclasses import dataclass
from typing import Any

import numpy as np

from geospiza.core.arrays import Array
from geospiza.core.checks import whole
from geospiza.core.jit import kernel
from geospiza.core.random import Stream, below
from geospiza.spaces.genes import MOST_GENES, Genes, Kind
from geospiza.spaces.shapes import listed
from geospiza.spaces.space import Space, first_equal, object_array, positions


@dataclass(frozen=True, eq=False)
class SubsetGenes(Genes):
    """A subset's members in rising order, followed by `count` in each spare place.

    Attributes
    ----------
    count
        The number of items to choose from.
    least
        The fewest members. The most is the number of genes.
    """

    count: int
    least: int

    @classmethod
    def of(cls, count: int, least: int, most: int) -> "SubsetGenes":
        """Return the genes for subsets of `least` to `most` items."""
        low = np.arange(most)
        high = np.minimum(low + count - least, count)
        return cls(Kind.SUBSET, low, high, np.zeros(most, bool), count, least)

    def sample(self, stream: Stream, count: int) -> Array:
        """Draw `count` rows: each size is as likely as any other, as is each subset of a size."""
        block = np.full((count, self.size), self.count, self.dtype)
        _sample_subsets(stream, self.least, np.zeros(self.count, bool), block)
        block.sort(axis=1)
        return block

    @property
    def dtype(self) -> np.dtype[np.generic]:
        """The narrowest type that holds `count`, which operators write even at a fixed size."""
        return Genes.indices(self.kind, 1, self.count + 1).dtype

    def holds(self, block: Array) -> bool:
        is_rising = (block[:, 1:] > block[:, :-1]) | (block[:, 1:] == self.count)
        return super().holds(block) and bool(is_rising.all())

    def flags(self, block: Array) -> Array:
        """Return for each row and item whether it is a member."""
        flags = np.zeros((len(block), self.count + 1), bool)
        np.put_along_axis(flags, block, True, axis=1)
        return flags[:, :-1]


class Subset(Space):
    """Some of `items`, or of the numbers 0 to n - 1, each at most once.

    The objective receives a list of the items in their given order, or for a number n a rising
    int64 array.

    Parameters
    ----------
    size
        How many to choose: a number, or the least and the most as a pair.

    Examples
    --------
    >>> Subset(["age", "dose", "mass", "sex"], size=(1, 3))
    Subset(['age', 'dose', 'mass', 'sex'], size=(1, 3))
    """

    genes: SubsetGenes

    def __init__(self, items: int | Iterable[Any], size: int | tuple[int, int]) -> None:
        self.items = None if isinstance(items, numbers.Real) else object_array("items", items)
        count = len(self.items) if self.items is not None else whole("n", items, 1, MOST_GENES)
        if not isinstance(size, tuple | list):
            least = most = whole("size", size, 1, count)
        elif len(size) == 2:
            least = whole("size[0]", size[0], 0, count)
            most = whole("size[1]", size[1], max(least, 1), count)
        else:
            raise ValueError(f"size must be a number or a pair (least, most), not {size!r}")
        self.genes, self.is_fixed = SubsetGenes.of(count, least, most), least == most
        self.is_its_genes = self.items is None and self.is_fixed
        labels = np.append(first_equal(() if self.items is None else self.items), count)
        self._labels = labels if len(set(labels.tolist())) < len(labels) else None

    def __repr__(self) -> str:
        genes = self.genes
        items = genes.count if self.items is None else self.items.tolist()
        return (
            f"Subset({items!r}, size={genes.size if self.is_fixed else (genes.least, genes.size)})"
        )

    def decode(self, block: Array) -> Array:
        if not self.is_fixed:
            return np.fromiter(self.solutions(block), object, len(block))
        return block.astype(np.int64) if self.items is None else self.items[block]

    def solutions(self, block: Array) -> Iterable[Any]:
        if self.is_fixed:
            return super().solutions(block)
        sizes = np.count_nonzero(block < self.genes.count, axis=1).tolist()
        rows = [row[:size] for row, size in zip(block.astype(np.int64), sizes, strict=True)]
        return rows if self.items is None else [self.items[row].tolist() for row in rows]

    def encode(self, value: Any, name: str) -> Array:
        genes = self.genes
        sizes = f"{genes.size}" if self.is_fixed else f"{genes.least} to {genes.size}"
        named = listed(list(value) if isinstance(value, Set) else value, name, f"{sizes} members")
        if not genes.least <= len(named) <= genes.size:
            raise ValueError(f"{name} must have {sizes} members, not {len(named)}")
        if self.items is not None:
            members = sorted(positions(named, self.items))
        else:
            members = sorted(whole(*pair, least=0, most=genes.count - 1) for pair in named)
            if len(twice := np.flatnonzero(np.diff(members) == 0)):
                raise ValueError(f"{name} holds {members[twice[0]]} twice")
        return np.array(members + [genes.count] * (genes.size - len(members)))

    def identity(self, block: Array) -> list[Array]:
        return [block if self._labels is None else np.sort(self._labels[block], axis=1)]


@kernel
def _sample_subsets(stream: Stream, least: int, is_member: Array, block: Array) -> None:
    """Draw each row's members by Floyd's algorithm (Bentley and Floyd, 1987)."""
    for row in range(len(block)):
        size = least + below(stream, block.shape[1] - least + 1)
        for place in range(size):
            last = len(is_member) - size + place
            item = below(stream, last + 1)
            block[row, place] = item = last if is_member[item] else item
            is_member[item] = True
        for place in range(size):
            is_member[block[row, place]] = False
