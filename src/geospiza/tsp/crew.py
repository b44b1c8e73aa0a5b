"""The kernels of the search, run in short calls on a team of threads."""

import contextlib
import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from geospiza.core.arrays import Array, Indices
from geospiza.core.clock import Clock
from geospiza.core.threads import Team, split
from geospiza.tsp.census import Census
from geospiza.tsp.construct import construct
from geospiza.tsp.eax import Nursery, breed, new_nursery
from geospiza.tsp.local_search import Descent, descend, new_descent
from geospiza.tsp.metric import EUC, MATRIX, Metric, distances
from geospiza.tsp.neighbours import WIDTH, Neighbours, find_neighbours
from geospiza.tsp.tours import Tours, publish, ring_of

SHALLOW = np.array([WIDTH, WIDTH])
"""Breadths for every move of up to three cuts."""
DEEP = np.array([WIDTH, 3, 3, 2, 2, 2])
"""Breadths for moves of up to seven cuts."""

_SKIP = 0.5
_CITIES_IN_A_TABLE = 1_000
_CITIES_A_DESCENT = 4_000
_CITIES_A_CALL = 200_000
_CITIES_WORTH_A_THREAD = 3_000


class _Room(NamedTuple):
    nursery: Nursery
    descent: Descent
    unvisited: Array


class Crew:
    """Builds, improves and crosses the tours of one problem."""

    def __init__(self, metric: Metric, team: Team) -> None:
        self.metric, self.team = _tabulated(metric), team
        self.cities = len(metric.fixed)
        self.near = find_neighbours(metric)
        # Each way to found a tour has its blind spots, so the odd rows have a way of their own.
        # In a matrix potentials are indispensable, and short moves can leave a tour far off.
        self._odd_near, self._odd_depths = self.near, [SHALLOW, DEEP]
        if metric.kind < MATRIX:
            self._odd_near, self._odd_depths = self.near.ranked_by(np.zeros(self.cities)), [SHALLOW]
        self._rooms: list[_Room] = []

    def spans(self) -> list[tuple[int, int]]:
        """Return runs of cities, each few enough to improve a tour round them in one call."""
        return split(0, self.cities, math.ceil(self.cities / _CITIES_A_DESCENT))

    def build(self, tours: Tours, row: int, skip: float) -> None:
        """Put a nearest-neighbour tour in a row, the same one if called again."""
        with self._room() as room:
            ring, stream = ring_of(tours, row), tours.stream[row, 1:].copy()
            construct(self.metric, self._near(row), ring, stream, room.unvisited, skip)

    def improve(self, tours: Tours, row: int, breadths: Indices, span: tuple[int, int]) -> None:
        """Take a tour to a local optimum round some of its cities, and measure it."""
        ring, tours.moves[row] = ring_of(tours, row), self.cities
        with self._room() as room:
            rooms = room.nursery.exchange, room.descent
            tours.length[row] = descend(self.metric, self._near(row), ring, *rooms, breadths, *span)

    def found(self, tours: Tours, rows: list[int], clock: Clock) -> list[int]:
        """Fill rows with independent local optima. Return the rows that there was no time for."""

        def found_one(row: int) -> bool:
            depths = self._odd_depths if row % 2 else [SHALLOW]
            for turn, (breadths, span) in enumerate(itertools.product(depths, self.spans())):
                if clock.expired():
                    tours.length[row] = math.inf
                    return False
                if turn == 0:
                    self.build(tours, row, _SKIP)
                self.improve(tours, row, breadths, span)
            return True

        done = self.team.map(found_one, rows)
        return [row for row, is_done in zip(rows, done, strict=True) if not is_done]

    def cross(
        self,
        tours: Tours,
        census: Census,
        pairs: Indices,
        temperature: float,
        with_blocks: bool,
        clock: Clock,
    ) -> Indices:
        """Let the first tour of each pair take from the second. Return the pairs left undone."""

        def cross_some(span: tuple[int, int]) -> None:
            if not clock.expired():
                with self._room() as room:
                    arguments = room.nursery, pairs[slice(*span)], temperature, with_blocks
                    breed(self.metric, self.near, tours, census, *arguments)
                undone[slice(*span)] = False

        undone = np.ones(len(pairs), bool)
        self.team.map(cross_some, self._shares(len(pairs)))
        return pairs[undone]

    def publish(self, tours: Tours, census: Census) -> None:
        """Let every tour see what the others have become."""
        moves = int(tours.moves.sum())
        parts = max(moves // _CITIES_A_CALL, min(moves // _CITIES_WORTH_A_THREAD, self.team.size))
        self.team.map(lambda span: publish(tours, census, *span), split(0, self.cities, parts))
        tours.moves[:] = 0

    def _near(self, row: int) -> Neighbours:
        return self._odd_near if row % 2 else self.near

    def _shares(self, pairs: int) -> list[tuple[int, int]]:
        """Cut the pairs into runs that shrink, so that the threads finish together."""
        least, most = (math.ceil(n / self.cities) for n in (_CITIES_WORTH_A_THREAD, _CITIES_A_CALL))
        shares, start = [], 0
        while start < pairs:
            even = (pairs - start) // (2 * self.team.size - 1)
            stop = min(pairs, start + max(least, min(even, most)))
            shares.append((start, stop))
            start = stop
        return shares

    @contextlib.contextmanager
    def _room(self) -> Iterator[_Room]:
        """Lend scratch arrays that no other thread is using."""
        try:
            room = self._rooms.pop()
        except IndexError:
            unvisited = np.zeros((self.cities, 2), np.int32)
            room = _Room(new_nursery(self.cities), new_descent(self.cities), unvisited)
        yield room
        self._rooms.append(room)


def _tabulated(metric: Metric) -> Metric:
    """Swap a slow formula for a matrix, if that is small enough to stay in the cache."""
    size = len(metric.data)
    if not EUC < metric.kind < MATRIX or size > _CITIES_IN_A_TABLE:
        return metric
    lengths = distances(metric.data, metric.kind, *np.indices((size, size)).reshape(2, -1))
    return metric._replace(data=lengths.reshape(size, size), kind=MATRIX)
