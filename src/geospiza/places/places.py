"""Places with names, and the distances between them."""

import dataclasses
import functools
from collections.abc import Iterable
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from geospiza.core.arrays import Floats
from geospiza.core.checks import suggest, whole
from geospiza.places.distances import (
    EUCLIDEAN,
    GEO,
    GREAT_CIRCLE,
    MATRIX,
    distances,
    in_three_dimensions,
    on_unit_sphere,
)

MOST_PLACES = 200_000
MOST_MATRIX_PLACES = 10_000
LARGEST_COORDINATE = 1e100


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Places:
    """Places numbered from 0.

    Attributes
    ----------
    data, kind
        What `distances` takes.
    name
        The instance's name, which may be empty.
    names
        Each place's name, or None.
    ids
        Another label for each place, from a table's id column or a DataFrame's index, or None.
    points
        Where to draw each place (x and y, or longitude and latitude), or None.
    table
        The DataFrame that the places were read from, or None.
    name_column
        Its column that gave the names, or None.
    numbered
        Whether the names only count the places from 1, as in a TSPLIB file.
    in_degrees
        Whether `points` are longitudes and latitudes.
    """

    data: Floats
    kind: int
    name: str = ""
    names: tuple[str, ...] | None = None
    points: Floats | None = None
    table: Any = None
    name_column: str | None = None
    ids: tuple[str, ...] | None = None
    numbered: bool = False
    in_degrees: bool = False

    noun: ClassVar[str] = "place"
    nouns: ClassVar[str] = "places"

    @classmethod
    def from_points(cls, points: ArrayLike, *, names: Iterable[Any] | None = None) -> Self:
        """Take a row of up to three coordinates for each place. Distances are not rounded."""
        given = cls.as_numbers("points", points, MOST_PLACES)
        if given.ndim != 2 or not 1 <= given.shape[1] <= 3:
            raise ValueError(
                "points must have a row for each place and at most 3 columns, "
                f"not the shape {given.shape}"
            )
        require("points", given, abs(given) <= LARGEST_COORDINATE, "a finite coordinate")
        data = in_three_dimensions(given)
        return cls(data, EUCLIDEAN, names=cls._names(names, len(data)), points=data[:, :2])

    @classmethod
    def from_degrees(
        cls, latitude: ArrayLike, longitude: ArrayLike, *, names: Iterable[Any] | None = None
    ) -> Self:
        """Take places on the Earth. Distances are great circles, in kilometres."""
        north = cls.as_numbers("latitude", latitude, MOST_PLACES)
        east = cls.as_numbers("longitude", longitude, MOST_PLACES)
        if north.ndim != 1 or north.shape != east.shape:
            raise ValueError("latitude and longitude must each hold one number for each place")
        require("latitude", north, abs(north) <= 90, "from -90 to 90")
        require("longitude", east, abs(east) <= 360, "from -360 to 360")
        data = on_unit_sphere(np.radians(north), np.radians(east))
        points = np.column_stack([east, north])
        return cls(
            data, GREAT_CIRCLE, names=cls._names(names, len(data)), points=points, in_degrees=True
        )

    @classmethod
    def from_matrix(cls, matrix: ArrayLike, *, names: Iterable[Any] | None = None) -> Self:
        """Take the cost from each row's place to each column's. Infinity forbids an edge.

        The matrix need not be symmetric, and its diagonal is ignored.
        """
        data = cls.as_numbers("the matrix", matrix, MOST_MATRIX_PLACES)
        if data.ndim != 2 or data.shape[0] != data.shape[1]:
            raise ValueError(f"the matrix must be square, not of the shape {data.shape}")
        np.fill_diagonal(data, 0.0)
        require("matrix", data, data >= -LARGEST_COORDINATE, "a cost (infinity forbids an edge)")
        return cls(data, MATRIX, names=cls._names(names, len(data)))

    @classmethod
    def from_array(cls, given: Any) -> Self:
        """Take an array, telling a matrix from points by its shape.

        A square of two or three rows could be either. It is a matrix if its diagonal is zero or
        infinite, as a matrix's is and points' seldom are.
        """
        values = cls.as_numbers("the problem", given, MOST_PLACES, copy=None)
        if (
            values.ndim == 2
            and values.shape[0] == values.shape[1]
            and _is_matrix(values, cls.__name__)
        ):
            return cls.from_matrix(values)
        if values.ndim != 2 or values.shape[1] > 3:
            raise ValueError(
                "the problem must be a square matrix, or a row of 2 or 3 coordinates for each "
                f"place, not of the shape {values.shape}"
            )
        return cls.from_points(values)

    def __len__(self) -> int:
        return len(self.data)

    @functools.cached_property
    def symmetric(self) -> bool:
        """Whether every edge costs the same both ways."""
        return self.kind != MATRIX or np.array_equal(self.data, self.data.T)

    @property
    def unit(self) -> str | None:
        """The unit of distances: "km" for places on the Earth, and otherwise unknown."""
        return "km" if self.kind in (GEO, GREAT_CIRCLE) else None

    def find(self, place: int | str, role: str = "place") -> int:
        """Return the position of a place that is given by its name, its id or its position.

        A number that is one place's position and another's name or id is refused.
        """
        if isinstance(place, str):
            return self._find_name(place, role)
        number = whole(role, place)
        labelled = self._positions.get(str(number), [])
        if not labelled or labelled == [number]:
            return whole(role, number, least=0, most=len(self) - 1)
        if 0 <= number < len(self):
            there = (self.names or self.ids or ())[number]
            raise ValueError(
                f"{role}: {number} could be the {self.noun} with that name or id, or the one at "
                f"position {number}, counting from 0; write {str(number)!r} in quotes for the "
                f"first, or {there!r} for the second"
            )
        return self._find_name(str(number), role)

    def distance(self, origin: int | str, destination: int | str) -> float:
        """Return the cost of going from one place to another.

        For a TSPLIB file, a number is a position, as in a tour's `order`.
        """
        places = dataclasses.replace(self, names=None) if self.numbered else self
        ends = [
            (self if isinstance(end, str) else places).find(end) for end in (origin, destination)
        ]
        tail, head = np.array(ends)[:, None]
        return 0.0 if tail == head else float(distances(self.data, self.kind, tail, head)[0])

    @classmethod
    def as_numbers(cls, name: str, given: Any, most: int, copy: bool | None = True) -> Floats:
        """Return an array that has a row for each of at most `most` places."""
        is_sized = hasattr(given, "__len__") and getattr(given, "ndim", None) != 0
        count = len(given) if is_sized else 1
        if count > most:
            raise ValueError(f"{name} has {count:,} {cls.nouns}; the limit is {most:,}")
        if not count:
            raise ValueError(f"{name} has no {cls.nouns}")
        if np.ma.is_masked(given) or getattr(getattr(given, "dtype", None), "kind", "") == "c":
            raise ValueError(f"{name} must hold real numbers, none of them masked")
        try:
            return np.array(given, np.float64, order="C" if copy else "K", copy=copy)
        except (TypeError, ValueError) as error:
            raise ValueError(f"{name} must be an array of numbers: {error}") from None

    @classmethod
    def _names(cls, names: Iterable[Any] | None, count: int) -> tuple[str, ...] | None:
        listed = None if names is None else tuple(map(str, names))
        if listed is not None and len(listed) != count:
            raise ValueError(f"names has {len(listed)} entries for {count} {cls.nouns}")
        return listed

    @functools.cached_property
    def _positions(self) -> dict[str, list[int]]:
        """The places that each label may mean: names before ids, and exact spellings first."""
        found: dict[str, list[int]] = {}
        for labels in (self.names, self.ids):
            for spell in (str, _loosely):
                spelled: dict[str, list[int]] = {}
                for position, label in enumerate(labels or ()):
                    spelled.setdefault(spell(label), []).append(position)
                found = spelled | found
        return found

    def _find_name(self, name: str, role: str) -> int:
        if self.names is None:
            raise ValueError(
                f"{role} is {name!r}, but the {self.nouns} have no names; give a number"
            )
        found = self._positions.get(name) or self._positions.get(_loosely(name))
        if not found:
            where = (
                f" in the column {self.name_column!r} (--name, or name= in read, chooses it)"
            ) * (self.name_column is not None)
            hint = suggest(name, self.names)
            raise ValueError(f"{role}: no {self.noun} is called {name!r}{where}{hint}")
        if len(found) > 1:
            raise ValueError(f"{role}: {len(found)} {self.nouns} are called {name!r}; rename one")
        return found[0]


Kind = TypeVar("Kind", bound=Places)


def _is_matrix(square: Floats, kind: str) -> bool:
    size, diagonal = len(square), square.diagonal()
    if size > 3 or not np.isfinite(diagonal).any():
        return True
    like_costs = np.count_nonzero(square) == size * (size - 1) or np.array_equal(square, square.T)
    if like_costs and not diagonal.any():
        return True
    if size == 3 and np.ptp(diagonal) == 0:
        raise ValueError(
            "these three rows could be points or a matrix: "
            f"pass {kind}.from_points(rows) or {kind}.from_matrix(rows)"
        )
    return False


def _loosely(name: str) -> str:
    """Return a name without its letter case, or a number without its leading zeros."""
    name = name.strip().casefold()
    return name.lstrip("0") or "0" if name.isdecimal() else name


def require(name: str, values: Floats, valid: Any, wanted: str) -> None:
    """Name the first of the values that is not valid."""
    if not valid.all():
        at = np.unravel_index(valid.argmin(), valid.shape)
        raise ValueError(f"{name}[{', '.join(map(str, at))}] is {values[at]}, not {wanted}")
