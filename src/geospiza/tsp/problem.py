"""A travelling salesman problem: cities, and the distances between them."""

import dataclasses
import functools
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from geospiza.core.arrays import Floats, Indices
from geospiza.core.checks import suggest, whole
from geospiza.tsp.fixed_edges import find_conflict
from geospiza.tsp.metric import EUCLIDEAN, GEO, GREAT_CIRCLE, MATRIX, distances

MOST_CITIES = 200_000
MOST_MATRIX_CITIES = 10_000
LARGEST_COORDINATE = 1e100


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Problem:
    """Cities numbered from 0. Make one with `read` or with one of the ``from_`` methods.

    Attributes
    ----------
    name
        The instance's name, which may be empty.
    names
        Each city's name, or None.
    points
        Where to draw each city (x and y, or longitude and latitude), or None.
    fixed
        The edges that every tour must have, a row each.
    table
        The DataFrame that the cities were read from, or None.
    name_column
        Its column that gave the names, or None.
    """

    data: Floats
    kind: int
    name: str = ""
    names: tuple[str, ...] | None = None
    points: Floats | None = None
    fixed: Indices = dataclasses.field(default_factory=lambda: np.zeros((0, 2), np.int64))
    table: Any = None
    name_column: str | None = None

    @classmethod
    def from_points(cls, points: ArrayLike, *, names: Iterable[Any] | None = None) -> Self:
        """Take a row of up to three coordinates for each city. Distances are not rounded."""
        given = _numbers("points", points, MOST_CITIES)
        if given.ndim != 2 or not 1 <= given.shape[1] <= 3:
            raise ValueError(
                "points must have a row for each city and at most 3 columns, "
                f"not the shape {given.shape}"
            )
        _require("points", given, abs(given) <= LARGEST_COORDINATE, "a finite coordinate")
        data = in_three_dimensions(given)
        return cls(data, EUCLIDEAN, names=_names(names, len(data)), points=data[:, :2])

    @classmethod
    def from_degrees(
        cls, latitude: ArrayLike, longitude: ArrayLike, *, names: Iterable[Any] | None = None
    ) -> Self:
        """Take places on the Earth. Distances are great circles, in kilometres."""
        north = _numbers("latitude", latitude, MOST_CITIES)
        east = _numbers("longitude", longitude, MOST_CITIES)
        if north.ndim != 1 or north.shape != east.shape:
            raise ValueError("latitude and longitude must each hold one number for each city")
        _require("latitude", north, abs(north) <= 90, "from -90 to 90")
        _require("longitude", east, abs(east) <= 360, "from -360 to 360")
        data = on_unit_sphere(np.radians(north), np.radians(east))
        points = np.column_stack([east, north])
        return cls(data, GREAT_CIRCLE, names=_names(names, len(data)), points=points)

    @classmethod
    def from_matrix(cls, matrix: ArrayLike, *, names: Iterable[Any] | None = None) -> Self:
        """Take the cost from each row's city to each column's. Infinity forbids an edge.

        The matrix need not be symmetric, and its diagonal is ignored.
        """
        data = _numbers("the matrix", matrix, MOST_MATRIX_CITIES)
        if data.ndim != 2 or data.shape[0] != data.shape[1]:
            raise ValueError(f"the matrix must be square, not of the shape {data.shape}")
        np.fill_diagonal(data, 0.0)
        _require("matrix", data, data >= -LARGEST_COORDINATE, "a cost (infinity forbids an edge)")
        return cls(data, MATRIX, names=_names(names, len(data)))

    def with_fixed(self, edges: Iterable[tuple[int | str, int | str]]) -> Self:
        """Return this problem with more edges that every tour must have.

        Where costs are asymmetric, an edge runs from its first city to its second.
        """
        pairs = self.fixed.tolist()
        for edge in edges:
            if isinstance(edge, str) or np.shape(edge) != (2,):
                raise ValueError(f"a fixed edge must be a pair of cities, not {edge!r}")
            pairs.append([self.find(city, "a fixed edge's city") for city in edge])
        pairs = list({tuple(sorted(p) if self.symmetric else p): p for p in pairs}.values())
        if conflict := find_conflict(pairs, len(self), not self.symmetric):
            raise ValueError(f"the fixed edge {tuple(pairs[conflict[0]])} {conflict[1]}")
        return dataclasses.replace(self, fixed=np.array(pairs, np.int64).reshape(-1, 2))

    def __len__(self) -> int:
        return len(self.data)

    def __repr__(self) -> str:
        return f"<Problem {self.name!r}: {len(self):,} cities>".replace(" '':", ":")

    @functools.cached_property
    def symmetric(self) -> bool:
        """Whether every edge costs the same both ways."""
        return self.kind != MATRIX or np.array_equal(self.data, self.data.T)

    @property
    def unit(self) -> str | None:
        """The unit of distances: "km" for places on the Earth, and otherwise unknown."""
        return "km" if self.kind in (GEO, GREAT_CIRCLE) else None

    def find(self, city: int | str, role: str = "city") -> int:
        """Return the number of a city that is given by its number or its name."""
        if not isinstance(city, str):
            return whole(role, city, least=0, most=len(self) - 1)
        if self.names is None:
            raise ValueError(f"{role} is {city!r}, but the cities have no names; give a number")
        found = [at for at, name in enumerate(self.names) if name == city] or [
            at for at, name in enumerate(self.names) if name.casefold() == city.strip().casefold()
        ]
        if not found:
            where = (
                f" in the column {self.name_column!r} (--name, or name= in tsp.read, chooses it)"
            ) * (self.name_column is not None)
            hint = suggest(city, self.names)
            raise ValueError(f"{role}: no city is called {city!r}{where}{hint}")
        if len(found) > 1:
            raise ValueError(f"{role}: {len(found)} cities are called {city!r}; rename one")
        return found[0]

    def distance(self, origin: int | str, destination: int | str) -> float:
        """Return the cost of going from one city to another."""
        tail, head = np.array([[self.find(origin)], [self.find(destination)]])
        return 0.0 if tail == head else float(distances(self.data, self.kind, tail, head)[0])

    def legs(self, order: ArrayLike, *, open_path: bool = False) -> Floats:
        """Return the cost from each city of a tour to the next. An open path's last is 0."""
        tails = check_order(order, len(self))
        legs = distances(self.data, self.kind, tails, np.append(tails[1:], tails[0]))
        if open_path or len(self) == 1:
            legs[-1] = 0.0
        return legs

    def length(self, order: ArrayLike, *, open_path: bool = False) -> float:
        """Return the length of a tour that visits the cities in this order."""
        return float(self.legs(order, open_path=open_path).sum())


def from_array(given: Any) -> Problem:
    """Return an array as a problem, telling a matrix from points by its shape.

    A square of two or three rows could be either. It is a matrix if its diagonal is zero or
    infinite, as a matrix's is and points' seldom are.
    """
    values = _numbers("the problem", given, MOST_CITIES, copy=None)
    if values.ndim == 2 and values.shape[0] == values.shape[1] and _is_matrix(values):
        return Problem.from_matrix(values)
    if values.ndim != 2 or values.shape[1] > 3:
        raise ValueError(
            "the problem must be a square matrix, or a row of 2 or 3 coordinates for each city, "
            f"not of the shape {values.shape}"
        )
    return Problem.from_points(values)


def _is_matrix(square: Floats) -> bool:
    size, diagonal = len(square), square.diagonal()
    if size > 3 or not np.isfinite(diagonal).any():
        return True
    like_costs = np.count_nonzero(square) == size * (size - 1) or np.array_equal(square, square.T)
    if like_costs and not diagonal.any():
        return True
    if size == 3 and np.ptp(diagonal) == 0:
        raise ValueError(
            "these three rows could be points or a matrix: "
            "pass Problem.from_points(rows) or Problem.from_matrix(rows)"
        )
    return False


def check_order(order: ArrayLike, cities: int) -> Indices:
    """Return `order` as an array, if it holds each city once."""
    given = np.asarray(order)
    if given.shape != (cities,):
        raise ValueError(f"order must list the {cities} cities, not have the shape {given.shape}")
    if given.dtype.kind not in "iu" or not 0 <= given.min() <= given.max() < cities:
        raise ValueError(f"order must hold whole numbers from 0 to {cities - 1}")
    checked = given.astype(np.int64)
    visits = np.bincount(checked, minlength=cities)
    if not visits.all():
        raise ValueError(f"order repeats city {visits.argmax()} and lacks city {visits.argmin()}")
    return checked


def in_three_dimensions(points: Floats) -> Floats:
    """Return points with zeros for the coordinates that they lack."""
    padded = np.zeros((len(points), 3))
    padded[:, : points.shape[1]] = points
    return padded


def on_unit_sphere(latitude: Floats, longitude: Floats) -> Floats:
    """Return the unit vectors of places given in radians."""
    across = np.cos(latitude)
    return np.column_stack(
        [across * np.cos(longitude), across * np.sin(longitude), np.sin(latitude)]
    )


def _numbers(name: str, given: Any, most: int, copy: bool | None = True) -> Floats:
    count = len(given) if hasattr(given, "__len__") and getattr(given, "ndim", None) != 0 else 1
    if count > most:
        raise ValueError(f"{name} has {count:,} cities; the limit is {most:,}")
    if not count:
        raise ValueError(f"{name} has no cities")
    if np.ma.is_masked(given) or getattr(getattr(given, "dtype", None), "kind", "") == "c":
        raise ValueError(f"{name} must hold real numbers, none of them masked")
    try:
        return np.array(given, np.float64, order="C" if copy else "K", copy=copy)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be an array of numbers: {error}") from None


def _require(name: str, values: Floats, valid: Any, wanted: str) -> None:
    if not valid.all():
        at = np.unravel_index(valid.argmin(), valid.shape)
        raise ValueError(f"{name}[{', '.join(map(str, at))}] is {values[at]}, not {wanted}")


def _names(names: Iterable[Any] | None, cities: int) -> tuple[str, ...] | None:
    listed = None if names is None else tuple(map(str, names))
    if listed is not None and len(listed) != cities:
        raise ValueError(f"names has {len(listed)} entries for {cities} cities")
    return listed
