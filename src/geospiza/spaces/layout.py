"""How a user's space, a dict of spaces included, maps onto blocks of genes."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from geospiza.core.arrays import Array, Genomes
from geospiza.core.checks import suggest
from geospiza.core.random import Stream
from geospiza.spaces.genes import STRINGS, Genes
from geospiza.spaces.real import Real
from geospiza.spaces.space import Space


class Place(NamedTuple):
    """Where one space's genes lie. `path` holds the dict keys that lead to it."""

    path: tuple[Any, ...]
    space: Space
    block: int
    columns: slice


class Layout:
    """A space laid out for algorithms.

    All its reals share a block, as do its integers, its choices and its bits. Each permutation
    or program has a block of its own.

    Attributes
    ----------
    space
        A `Space`, or nested dicts of them.
    blocks
        The genes of each array in a population.
    places
        Where each of the user's spaces lies.
    """

    def __init__(self, space: Any) -> None:
        self.space = _normalised(space, "space")
        self.places: list[Place] = []
        groups: dict[Any, list[Genes]] = {}
        for path, leaf in _leaves(self.space, ()):
            key = leaf.genes.kind if leaf.genes.kind in STRINGS else path
            group = groups.setdefault(key, [])
            start = self._end_of(list(groups).index(key))
            columns = slice(start, start + leaf.genes.size)
            self.places.append(Place(path, leaf, list(groups).index(key), columns))
            group.append(leaf.genes)
        self.blocks = tuple(Genes.join(group) for group in groups.values())
        self.size = sum(genes.size for genes in self.blocks)
        self._only = self.space if isinstance(self.space, Space) else None

    def __repr__(self) -> str:
        return repr(self.space)

    def sample(self, stream: Stream, count: int) -> Genomes:
        """Draw `count` individuals at random."""
        return [genes.sample(stream, count) for genes in self.blocks]

    def decode(self, genomes: Genomes) -> Any:
        """Return fresh solutions for a vectorised objective: rows, or a dict of columns."""
        if self._only is not None:
            return self._only.decode(genomes[0])
        return self._nest(space.decode(block) for space, block in self._parts(genomes))

    def solutions(self, genomes: Genomes) -> Iterable[Any]:
        """Return fresh solutions one at a time."""
        if self._only is not None:
            return self._only.solutions(genomes[0])
        columns = (space.solutions(block) for space, block in self._parts(genomes))
        return _rows(self._nest(columns))

    def solution(self, genomes: Genomes, row: int = 0) -> Any:
        """Return one fresh solution."""
        return next(iter(self.solutions([block[row : row + 1] for block in genomes])))

    def encode(self, solutions: Mapping[str, Any]) -> Genomes:
        """Return the genomes of users' solutions, given by the name to use in an error."""
        genomes = [np.empty((len(solutions), genes.size), genes.dtype) for genes in self.blocks]
        for row, (name, solution) in enumerate(solutions.items()):
            parts = _named_leaves(self.space, solution, name)
            for place, (label, value) in zip(self.places, parts, strict=True):
                genomes[place.block][row, place.columns] = place.space.encode(value, label)
        return genomes

    def identity(self, genomes: Genomes) -> Genomes:
        """Return arrays whose rows are equal just where the solutions are."""
        return [part for space, block in self._parts(genomes) for part in space.identity(block)]

    def _end_of(self, block: int) -> int:
        ends = (place.columns.stop for place in reversed(self.places) if place.block == block)
        return next(ends, 0)

    def _parts(self, genomes: Genomes) -> list[tuple[Space, Array]]:
        return [(place.space, genomes[place.block][:, place.columns]) for place in self.places]

    def _nest(self, leaves: Iterable[Any]) -> dict[Any, Any]:
        nested: dict[Any, Any] = {}
        for place, leaf in zip(self.places, leaves, strict=True):
            level = nested
            for key in place.path[:-1]:
                level = level.setdefault(key, {})
            level[place.path[-1]] = leaf
        return nested


def _normalised(space: Any, name: str) -> Any:
    if isinstance(space, Space):
        return space
    if isinstance(space, Mapping) and space:
        return {key: _normalised(part, f"{name}[{key!r}]") for key, part in space.items()}
    if hasattr(space, "lb") and hasattr(space, "ub"):
        return Real(np.atleast_1d(space.lb), np.atleast_1d(space.ub))
    if _is_list(space) and len(space) and all(_is_list(pair) and len(pair) == 2 for pair in space):
        return Real([low for low, _ in space], [high for _, high in space])
    raise TypeError(
        f"{name} must be a space such as Real(0, 1) or Choice([...]), a dict of spaces, "
        f"or a list of (low, high) pairs, not {space!r}"
    )


def _is_list(value: Any) -> bool:
    return isinstance(value, Sequence | np.ndarray) and not isinstance(value, str)


def _leaves(space: Any, path: tuple[Any, ...]) -> list[tuple[tuple[Any, ...], Space]]:
    if isinstance(space, Space):
        return [(path, space)]
    return [leaf for key, part in space.items() for leaf in _leaves(part, (*path, key))]


def _named_leaves(space: Any, value: Any, name: str) -> list[tuple[str, Any]]:
    if isinstance(space, Space):
        return [(name, value)]
    if not isinstance(value, Mapping):
        raise TypeError(f"{name} must be a dict with the keys {list(space)}, not {value!r}")
    for key in [*value, *space]:
        if key not in space:
            raise ValueError(f"{name} has the unknown key {key!r}{suggest(key, space)}")
        if key not in value:
            raise ValueError(f"{name} lacks the key {key!r}")
    named = (_named_leaves(part, value[key], f"{name}[{key!r}]") for key, part in space.items())
    return [leaf for leaves in named for leaf in leaves]


def _rows(columns: Any) -> Iterable[Any]:
    if not isinstance(columns, dict):
        return columns  # type: ignore[no-any-return]
    rows = zip(*map(_rows, columns.values()), strict=True)
    return [dict(zip(columns, row)) for row in rows]  # noqa: B905 (strict costs a third more)
