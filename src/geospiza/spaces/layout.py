"""How a user's space, a dict of spaces included, maps onto blocks of genes."""

from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any

import numpy as np

from geospiza.core.arrays import Array, Genomes
from geospiza.core.random import Stream, new_stream
from geospiza.spaces.choice import Choice
from geospiza.spaces.genes import STRINGS, Genes, Kind
from geospiza.spaces.parts import Branches, Constant, Group, Part, Repeats
from geospiza.spaces.parts import Place as Place
from geospiza.spaces.real import Real
from geospiza.spaces.shapes import Shape
from geospiza.spaces.space import Space, first_equal

Condition = tuple[Place, int]
"""The selector of a conditional choice, and the option that it must pick."""


class Layout:
    """A space laid out for algorithms.

    All its reals share a block, as do its integers, its choices and its bits. Each permutation,
    subset or program has a block of its own. A genome holds the genes of every option of a
    conditional choice. Those of the options that are not picked are inactive.

    Attributes
    ----------
    space
        A `Space`, or nested dicts of them and of constants.
    root
        The part that builds a whole solution.
    blocks
        The genes of each array in a population.
    places, conditions
        Where each of the user's spaces lies, and all that must hold for it to be active.
    constants
        The user's own objects that stand beside spaces.
    """

    def __init__(self, space: Any) -> None:
        self.space = _normalised(space, "space")
        self.places: list[Place] = []
        self.conditions: list[tuple[Condition, ...]] = []
        self.constants: list[Any] = []
        self._last: dict[Any, Place] = {}
        self.root = self._part(self.space, (), ())
        self.blocks = tuple(
            Genes.join([place.space.genes for place in self.places if place.block == block])
            for block in range(len(self._last))
        )
        self.size = sum(genes.size for genes in self.blocks)
        self.program_blocks = [at for at, one in enumerate(self.blocks) if one.kind is Kind.PROGRAM]
        self.is_conditional = any(self.conditions)
        self._only = self.space if isinstance(self.root, Place) else None

    def __repr__(self) -> str:
        return repr(self.space)

    def sample(self, stream: Stream, count: int) -> Genomes:
        """Draw `count` individuals at random."""
        return [genes.sample(stream, count) for genes in self.blocks]

    def decode(self, genomes: Genomes) -> Any:
        """Return fresh solutions for a vectorised objective: rows, or a dict of columns."""
        return self.root.decode(genomes) if self._only is None else self._only.decode(genomes[0])

    def solutions(self, genomes: Genomes) -> Iterable[Any]:
        """Return fresh solutions one at a time."""
        if self._only is None:
            return self.root.solutions(genomes)
        return self._only.solutions(genomes[0])  # type: ignore[no-any-return]

    def solution(self, genomes: Genomes, row: int = 0) -> Any:
        """Return one fresh solution."""
        return next(iter(self.solutions([block[row : row + 1] for block in genomes])))

    def blank(self, count: int) -> Genomes:
        """Return genomes to write solutions into. Any genes that these leave inactive are valid."""
        if self.is_conditional:
            return self.sample(new_stream(0), count)
        return [np.empty((count, genes.size), genes.dtype) for genes in self.blocks]

    def encode(self, solutions: Mapping[str, Any]) -> Genomes:
        """Return the genomes of users' solutions, given by the name to use in an error."""
        genomes = self.blank(len(solutions))
        for row, (name, solution) in enumerate(solutions.items()):
            self.root.write(solution, name, [block[row] for block in genomes])
        return genomes

    def identity(self, genomes: Genomes) -> Genomes:
        """Return arrays whose rows are equal just where the solutions are."""
        arrays = []
        for place, conditions in zip(self.places, self.conditions, strict=True):
            own = place.space.identity(genomes[place.block][:, place.columns])
            arrays += [one * _hold(conditions, genomes) for one in own] if conditions else own
        return arrays

    def count_nodes(self, genomes: Genomes) -> Array:
        """Return the size of each individual's programs. There must be at least one."""
        counts = [np.count_nonzero(genomes[at][:, ::2], axis=1) for at in self.program_blocks]
        sizes: Array = np.sum(counts, axis=0)
        return sizes

    def active(self, genomes: Genomes) -> Genomes:
        """Return for each gene whether its solution depends on it."""
        flags = [np.ones(block.shape, bool) for block in genomes]
        for place, conditions in zip(self.places, self.conditions, strict=True):
            if conditions:
                flags[place.block][:, place.columns] = _hold(conditions, genomes)
        return flags

    def _part(self, space: Any, path: tuple[Any, ...], conditions: tuple[Condition, ...]) -> Part:
        if isinstance(space, Choice) and _holds_space(space.options.tolist()):
            return self._branches(space, space.shape, path, conditions)
        if isinstance(space, Space):
            return self._place(space, path, conditions)
        # Every plain dict is made afresh, so that an objective may pop its keys.
        if type(space) is dict or (isinstance(space, Mapping) and _holds_space(space)):
            parts = {key: self._part(one, (*path, key), conditions) for key, one in space.items()}
            # Within a conditional choice, constants tell the options apart.
            fixed = [key for key, one in space.items() if not (conditions or _holds_space(one))]
            return Group(parts, fixed)
        if _holds_space(space):
            where = "".join(f"[{key!r}]" for key in path)
            raise TypeError(f"space{where} has spaces in a {type(space).__name__}; use a dict")
        self.constants.append(space)
        return Constant(space)

    def _branches(
        self, choice: Choice, shape: Shape, path: tuple[Any, ...], outer: tuple[Condition, ...]
    ) -> Part:
        if shape:
            rows = (self._branches(choice, shape[1:], (*path, at), outer) for at in range(shape[0]))
            return Repeats(list(rows))
        indices = Choice(first_equal(choice.options).tolist(), ordered=choice.ordered)
        selector = self._place(indices, path, outer)
        options = [
            self._part(option, (*path, pick), (*outer, (selector, pick)))
            for pick, option in enumerate(choice.options)
        ]
        return Branches(selector, options)

    def _place(
        self, space: Space, path: tuple[Any, ...], conditions: tuple[Condition, ...]
    ) -> Place:
        key = space.genes.kind if space.genes.kind in STRINGS else path
        last = self._last.get(key)
        block, start = (last.block, last.columns.stop) if last else (len(self._last), 0)
        place = self._last[key] = Place(path, space, block, slice(start, start + space.genes.size))
        self.places.append(place)
        self.conditions.append(conditions)
        return place


def _hold(conditions: tuple[Condition, ...], genomes: Genomes) -> Array:
    """Return a column that says for each individual whether all the conditions hold."""
    held = [genomes[place.block][:, place.columns] == pick for place, pick in conditions]
    column: Array = np.logical_and.reduce(held)
    return column


def _holds_space(value: Any) -> bool:
    if isinstance(value, Mapping | list | tuple):
        return any(map(_holds_space, value.values() if isinstance(value, Mapping) else value))
    return isinstance(value, Space)


def _normalised(space: Any, name: str, is_whole: bool = True) -> Any:
    """Return the space with its bounds made into `Real`. Only a part of it may be constant."""
    if isinstance(space, Space):
        return space
    if isinstance(space, Mapping):
        parts = {key: _normalised(one, f"{name}[{key!r}]", False) for key, one in space.items()}
        if _holds_space(parts) or not is_whole:
            return parts
    elif hasattr(space, "lb") and hasattr(space, "ub"):
        return Real(np.atleast_1d(space.lb), np.atleast_1d(space.ub))
    elif _is_list(space) and len(space) and all(_is_list(one) and len(one) == 2 for one in space):
        return Real([low for low, _ in space], [high for _, high in space])
    elif not is_whole and not _may_mean_a_space(space):
        return space
    advice = "" if is_whole else "; to keep such a value constant, write Choice([value])"
    raise TypeError(
        f"{name} must be a space such as Real(0, 1) or Choice([...]), a dict of spaces, "
        f"or a list of (low, high) pairs, not {space!r}{advice}"
    )


def _may_mean_a_space(value: Any) -> bool:
    """Other libraries take ranges, lists and distributions, which must not pass as constants."""
    is_uncalled = isinstance(value, type) and issubclass(value, Space)
    is_foreign = type(value).__module__.startswith(("scipy.stats", "optuna", "skopt", "hyperopt"))
    return _is_list(value) or isinstance(value, Set) or is_uncalled or is_foreign


def _is_list(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.ndim > 0
    return isinstance(value, Sequence) and not isinstance(value, str | bytes)
