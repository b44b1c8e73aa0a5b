"""A travelling salesman problem: cities, and the distances between them."""

import dataclasses
from collections.abc import Iterable
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from geospiza.core.arrays import Floats, Indices
from geospiza.places.distances import distances
from geospiza.places.places import Places
from geospiza.tsp.fixed_edges import find_conflict


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Problem(Places):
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

    fixed: Indices = dataclasses.field(default_factory=lambda: np.zeros((0, 2), np.int64))

    noun, nouns = "city", "cities"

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

    def __repr__(self) -> str:
        return f"<Problem {self.name!r}: {len(self):,} cities>".replace(" '':", ":")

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
