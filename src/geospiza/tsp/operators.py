"""The operators of the genetic algorithm (Nagata and Kobayashi, 2013), run on a team of threads."""

import contextlib
import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from geospiza.core.arrays import Array, Indices
from geospiza.core.clock import Clock
from geospiza.core.threads import Team, split
from geospiza.places.distances import DIRECTED, EUC, MATRIX
from geospiza.tsp.construct import construct
from geospiza.tsp.eax import CrossoverWorkspace, edge_assembly, new_crossover_workspace
from geospiza.tsp.edge_frequencies import EdgeFrequencies
from geospiza.tsp.local_search import (
    LocalSearchWorkspace,
    lin_kernighan,
    new_local_search_workspace,
)
from geospiza.tsp.metric import Metric, all_distances
from geospiza.tsp.neighbours import WIDTH, Neighbours, find_neighbours
from geospiza.tsp.population import Population, synchronise, tour_of

SHALLOW = np.array([WIDTH, WIDTH])
"""Breadths for every move of up to three cuts."""
DEEP = np.array([WIDTH, 3, 3, 2, 2, 2])
"""Breadths for moves of up to seven cuts."""

_SKIP = 0.5
_CITIES_IN_A_TABLE = 1_000
_CITIES_A_LOCAL_SEARCH = 4_000
_CITIES_A_CALL = 200_000
_CITIES_WORTH_A_THREAD = 3_000


class _Workspace(NamedTuple):
    crossover: CrossoverWorkspace
    local_search: LocalSearchWorkspace
    unvisited: Array


class Operators:
    """Builds, improves and crosses the tours of one problem."""

    def __init__(self, metric: Metric, team: Team) -> None:
        self.metric, self.team = _tabulated(metric), team
        self.cities, self.is_directed = len(metric.fixed), metric.kind == DIRECTED
        self.near = find_neighbours(metric)
        # Each way to build a tour has its blind spots, so the odd rows have a way of their own.
        # In a matrix potentials are indispensable, and short moves can leave a tour far off.
        self._odd_near, self._odd_depths = self.near, [SHALLOW, DEEP]
        if metric.kind < MATRIX:
            self._odd_near, self._odd_depths = self.near.ranked_by(np.zeros(self.cities)), [SHALLOW]
        self._workspaces: list[_Workspace] = []

    def spans(self) -> list[tuple[int, int]]:
        """Return runs of cities, each few enough to improve a tour round them in one call."""
        return split(0, self.cities, math.ceil(self.cities / _CITIES_A_LOCAL_SEARCH))

    def build(self, tours: Population, row: int, skip: float) -> None:
        """Put a nearest-neighbour tour in a row, the same one if called again."""
        with self._workspace() as workspace:
            tour, stream = tour_of(tours, row), tours.stream[row, 1:].copy()
            construct(self.metric, self._near(row), tour, stream, workspace.unvisited, skip)

    def improve(
        self, tours: Population, row: int, breadths: Indices, span: tuple[int, int]
    ) -> None:
        """Take a tour to a local optimum round some of its cities, and measure it."""
        tour, tours.moves[row] = tour_of(tours, row), self.cities
        with self._workspace() as workspace:
            workspaces = workspace.crossover.exchange, workspace.local_search
            tours.length[row] = lin_kernighan(
                self.metric, self._near(row), tour, *workspaces, breadths, *span
            )

    def initialise(self, tours: Population, rows: list[int], clock: Clock) -> list[int]:
        """Fill rows with independent local optima. Return the rows that there was no time for."""

        def initialise_one(row: int) -> bool:
            depths = self._odd_depths if row % 2 else [SHALLOW]
            for turn, (breadths, span) in enumerate(itertools.product(depths, self.spans())):
                if clock.expired():
                    tours.length[row] = math.inf
                    return False
                if turn == 0:
                    self.build(tours, row, _SKIP)
                self.improve(tours, row, breadths, span)
            return True

        done = self.team.map(initialise_one, rows)
        return [row for row, is_done in zip(rows, done, strict=True) if not is_done]

    def cross(
        self,
        tours: Population,
        frequencies: EdgeFrequencies,
        pairs: Indices,
        temperature: float,
        with_blocks: bool,
        clock: Clock,
    ) -> Indices:
        """Let the first tour of each pair take from the second. Return the pairs left undone."""

        def cross_some(span: tuple[int, int]) -> None:
            if not clock.expired():
                with self._workspace() as workspace:
                    arguments = workspace.crossover, pairs[slice(*span)], temperature, with_blocks
                    edge_assembly(self.metric, self.near, tours, frequencies, *arguments)
                undone[slice(*span)] = False

        undone = np.ones(len(pairs), bool)
        self.team.map(cross_some, self._shares(len(pairs)))
        return pairs[undone]

    def synchronise(self, tours: Population, frequencies: EdgeFrequencies) -> None:
        """Let every tour see what the others have become."""
        moves = int(tours.moves.sum())
        parts = max(moves // _CITIES_A_CALL, min(moves // _CITIES_WORTH_A_THREAD, self.team.size))
        self.team.map(
            lambda span: synchronise(tours, frequencies, *span), split(0, self.cities, parts)
        )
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
    def _workspace(self) -> Iterator[_Workspace]:
        """Lend scratch arrays that no other thread is using."""
        try:
            workspace = self._workspaces.pop()
        except IndexError:
            unvisited = np.zeros((self.cities, 2), np.int32)
            workspace = _Workspace(
                new_crossover_workspace(self.cities),
                new_local_search_workspace(self.cities),
                unvisited,
            )
        yield workspace
        self._workspaces.append(workspace)


def _tabulated(metric: Metric) -> Metric:
    """Swap a slow formula for a matrix, if that is small enough to stay in the cache."""
    if not EUC < metric.kind < MATRIX or len(metric.data) > _CITIES_IN_A_TABLE:
        return metric
    return metric._replace(data=all_distances(metric.data, metric.kind), kind=MATRIX)
