"""The parts that a solution is built from: spaces, constants, dicts and conditional choices.

Each part turns genomes into its piece of the solutions, and writes a user's piece into a genome.
"""

import itertools
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Protocol

import numpy as np

from geospiza.core.arrays import Array, Genomes, take
from geospiza.core.checks import suggest
from geospiza.spaces.shapes import elements, present
from geospiza.spaces.space import Space, position


class Part(Protocol):
    """A piece of a solution."""

    def decode(self, genomes: Genomes) -> Any:
        """Return the pieces as a vectorised objective receives them."""

    def solutions(self, genomes: Genomes) -> Iterable[Any]:
        """Return the pieces one at a time."""

    def write(self, value: Any, name: str, genome: Genomes) -> None:
        """Put a user's value into one row of each block, or raise an error that calls it `name`."""


class Place(NamedTuple):
    """Where one space's genes lie.

    `path` holds the dict keys, and the indices of conditional options, that lead to it.
    """

    path: tuple[Any, ...]
    space: Space
    block: int
    columns: slice

    def decode(self, genomes: Genomes) -> Any:
        return self.space.decode(genomes[self.block][:, self.columns])

    def solutions(self, genomes: Genomes) -> Iterable[Any]:
        return self.space.solutions(genomes[self.block][:, self.columns])

    def write(self, value: Any, name: str, genome: Genomes) -> None:
        genome[self.block][self.columns] = self.space.encode(value, name)


class Constant(NamedTuple):
    """A user's own object, which every solution holds."""

    value: Any

    def decode(self, genomes: Genomes) -> Any:
        return self.value

    def solutions(self, genomes: Genomes) -> Iterable[Any]:
        return itertools.repeat(self.value, len(genomes[0]))

    def write(self, value: Any, name: str, genome: Genomes) -> None:
        if not self.matches(present(value, name)):
            raise ValueError(f"{name} is a constant, so it must be {self.value!r}, not {value!r}")

    def matches(self, value: Any) -> bool:
        """Return whether a user's value is this one."""
        return position(value, [self.value]) is not None


class Group(NamedTuple):
    """A dict. A start may leave out the keys that are `optional`."""

    parts: dict[Any, Part]
    optional: list[Any]

    def decode(self, genomes: Genomes) -> dict[Any, Any]:
        return {key: part.decode(genomes) for key, part in self.parts.items()}

    def solutions(self, genomes: Genomes) -> list[dict[Any, Any]]:
        keys, columns = list(self.parts), [part.solutions(genomes) for part in self.parts.values()]
        rows = zip(*columns, strict=True) if keys else [()] * len(genomes[0])
        return [dict(zip(keys, row)) for row in rows]  # noqa: B905 (strict costs a third more)

    def write(self, value: Any, name: str, genome: Genomes) -> None:
        if not isinstance(value, Mapping):
            raise TypeError(
                f"{name} must be a dict with the keys {list(self.parts)}, not {value!r}"
            )
        for key in [*value, *self.parts]:
            if key not in self.parts:
                raise ValueError(f"{name} has the unknown key {key!r}{suggest(key, self.parts)}")
            if key not in value and key not in self.optional:
                raise ValueError(f"{name} lacks the key {key!r}")
        for key, part in self.parts.items():
            if key in value:
                part.write(value[key], f"{name}[{key!r}]", genome)


class Branches(NamedTuple):
    """A conditional choice. The one gene of `selector` says which option is in the solution."""

    selector: Place
    options: list[Part]

    def picks(self, genomes: Genomes) -> Array:
        """Return each individual's option."""
        return genomes[self.selector.block][:, self.selector.columns.start]

    def decode(self, genomes: Genomes) -> Array:
        return np.fromiter(self.solutions(genomes), object, len(genomes[0]))

    def solutions(self, genomes: Genomes) -> list[Any]:
        picks = self.picks(genomes)
        made = {
            pick: iter(self.options[pick].solutions(take(genomes, picks == pick)))
            for pick in set(picks.tolist())
        }
        return [next(made[pick]) for pick in picks.tolist()]

    def write(self, value: Any, name: str, genome: Genomes) -> None:
        """Pick the option that fits. If none does, the likeliest says what is wrong."""
        present(value, name)
        likeness = [_likeness(option, value) for option in self.options]
        errors = []
        for pick in np.argsort(np.negative(likeness), kind="stable").tolist():
            try:
                self.options[pick].write(value, name, genome)
            except (TypeError, ValueError) as error:
                errors.append(error)
            else:
                genome[self.selector.block][self.selector.columns] = pick
                return
        most = max(likeness)
        if likeness.count(most) == 1 and (most > 0 if isinstance(value, Mapping) else most >= 0):
            raise errors[0]
        reasons = "; ".join(dict.fromkeys(map(str, errors[:5])))
        raise ValueError(f"{name} is {value!r}, which fits none of its options: {reasons}")


def _likeness(option: Part, value: Any) -> float:
    """Return more for an option that is likelier to be meant, and below 0 if it cannot be."""
    if isinstance(option, Constant):
        return 1 + (type(option.value) is type(value)) if option.matches(value) else -1
    if not isinstance(option, Group):
        return 0
    if not isinstance(value, Mapping):
        return -1
    keys = option.parts.keys() & value.keys()
    return len(keys) / 2 + sum(2 * _likeness(option.parts[key], value[key]) for key in keys)


class Repeats(NamedTuple):
    """A list of conditional choices, or of such lists."""

    parts: list[Part]

    def decode(self, genomes: Genomes) -> Array:
        return np.stack([part.decode(genomes) for part in self.parts], axis=1)

    def solutions(self, genomes: Genomes) -> list[list[Any]]:
        return list(map(list, zip(*(part.solutions(genomes) for part in self.parts), strict=True)))

    def write(self, value: Any, name: str, genome: Genomes) -> None:
        named = elements(value, (len(self.parts),), name)
        for part, (label, element) in zip(self.parts, named, strict=True):
            part.write(element, label, genome)
