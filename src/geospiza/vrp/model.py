"""A problem as the arrays that the kernels read."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np

from geospiza.core.arrays import Array, Floats, Indices
from geospiza.core.jit import helper
from geospiza.places.distances import MATRIX, distance
from geospiza.places.neighbours import embedding, nearest_places, spatial_order
from geospiza.vrp.problem import TOLERANCE, Problem

NEIGHBOURS = 64
_PLACES_IN_A_TABLE = 1_500
_CANDIDATES_WITH_HOURS = 256
# How much the least wait and the least lateness between two stops count against being neighbours.
_WAIT_WEIGHT, _LATENESS_WEIGHT = 0.05, 1.0
_NEIGHBOURS_IN_SCALE = 5
_ROWS_AT_ONCE = 500
_LEAST_LATENESS = 0.1
_TIE_BREAK = 1e-6
_UNSERVED_ROUTES = 20
"""An unserved stop costs as much as this many of the dearest routes to one stop."""

INDEX = np.uint32
"""Unsigned, so that kernels index with it and skip the test for a negative index."""
as_index = cast(Callable[[Any], int], INDEX)
"""Narrows a number, so that a helper is compiled for one type of integer."""
OPEN_END = np.iinfo(INDEX).max

STOP = np.dtype(
    [("place", np.int64)]
    + [(name, np.float64) for name in ("earliest", "latest", "service", "penalty", "alone")]
)
"""`alone` is the least cost of a route to this stop alone."""

VEHICLE_TYPE = np.dtype(
    [("start", np.int64), ("end", np.int64)]
    + [(name, np.float64) for name in ("earliest", "latest_start", "latest", "max_duration")]
    + [(name, np.float64) for name in ("fixed_cost", "distance_cost", "time_cost")]
)


class Travel(NamedTuple):
    """Distances and times between places.

    Attributes
    ----------
    data, kind
        What `distance` takes.
    durations, pace
        A matrix of times, or if that is empty, the time for a unit of distance.
    least_lateness
        Added to any lateness, or one of a second would need a huge weight to be removed.
    longest_route
        Only a route that has a leg with no road is longer.
    """

    data: Floats
    durations: Floats
    kind: int
    pace: float
    timed: bool
    least_lateness: float
    longest_route: float


@helper
def leg(travel: Travel, a: int, b: int) -> float:
    """Return the distance from one place to another."""
    return 0.0 if b == OPEN_END else distance(travel.data, travel.kind, a, b)


@helper
def driving_time(travel: Travel, a: int, b: int, length: float) -> float:
    """Return the time from one place to another, which is at this distance."""
    if len(travel.durations) and b != OPEN_END:
        return float(travel.durations[a, b])
    return travel.pace * length


class Model:
    """The stops that some vehicle can serve, numbered so that close numbers are close in space.

    Attributes
    ----------
    places
        Each stop's position in the problem.
    demand, capacity
        A row for each stop and each type of vehicle, in units near the mean demand.
    near
        Each stop's neighbours, the most promising first.
    keys
        For each stop, its key in each of the orders in which removed stops may be inserted.
    vehicle_type, vehicle_row
        Each vehicle's row in `types`, and in the problem's fleet.
    scale, length_scale, time_scale
        The usual cost, length and time of an edge between neighbours.
    unserved_cost
        The penalty of a stop that must be served.
    points
        Coordinates in which close stops are close, even if the problem has only a matrix.
    """

    def __init__(self, problem: Problem, stops: Indices) -> None:
        self.places = stops[spatial_order(problem.places, stops)]
        self.points = embedding(problem.places, self.places)
        self._set_fleet(problem)
        self._set_stops(problem)
        self._set_neighbours(problem)
        self._set_travel(problem)
        # Where distance is free, the shorter of two routes of one cost is still the better.
        self.types["distance_cost"][self.types["distance_cost"] == 0] = (
            _TIE_BREAK * self.scale / self.length_scale
        )

    def __len__(self) -> int:
        return len(self.places)

    def solution_of(self, routes: list[tuple[int, list[int]]]) -> Array:
        """Return the solution of routes that each have a row of the problem's fleet.

        A solution has each stop's route in its first row, where 0 is none and vehicles count
        from 1, and the stop's rank on that route in its second.
        """
        number = dict(zip(self.places.tolist(), range(len(self)), strict=True))
        solution, is_free = np.zeros((2, len(self)), np.int32), np.ones(len(self.vehicle_row), bool)
        for row, route in routes:
            stops = [number[place] for place in route if place in number]
            if stops and len(free := np.flatnonzero(is_free & (self.vehicle_row == row))):
                solution[0, stops], solution[1, stops] = free[0] + 1, range(len(stops))
                is_free[free[0]] = False
        return solution

    def routes_of(self, solution: Array) -> list[tuple[int, list[int]]]:
        """Return the routes in use. Of vehicles that are alike, the first in the fleet drive."""
        order = np.lexsort(solution[::-1])
        numbers, firsts = np.unique(solution[0, order], return_index=True)
        rows = [
            iter(self.vehicle_row[self.vehicle_type == kind].tolist())
            for kind in range(len(self.types))
        ]
        return [
            (next(rows[self.vehicle_type[number - 1]]), stops.tolist())
            for number, stops in zip(numbers, np.split(self.places[order], firsts[1:]), strict=True)
            if number
        ]

    def _set_fleet(self, problem: Problem) -> None:
        fleet, demand = problem.fleet, problem.demand[self.places]
        # The kernels expect one unit at least. Dividing by a power of two keeps sums exact.
        demand = demand if problem.units else np.zeros((len(self), 1))
        unit = np.ldexp(0.5, np.frexp(demand.mean(axis=0))[1])
        self.demand = np.ascontiguousarray(demand / unit)
        capacity = problem.capacity / unit if problem.units else np.ones((len(fleet), 1))
        types = np.zeros(len(fleet), VEHICLE_TYPE)
        for name in set(VEHICLE_TYPE.names or ()) & set(fleet.dtype.names or ()):
            types[name] = fleet[name]
        types["time_cost"] = fleet["hourly_cost"] / 60
        types["latest_start"] = np.minimum(problem.latest[fleet["start"]], fleet["latest"])
        types["max_duration"] *= 1 + TOLERANCE
        types["latest"] *= 1 + TOLERANCE
        rows = np.column_stack([*(types[name] for name in VEHICLE_TYPE.names or ()), capacity])
        on_duty = np.flatnonzero(
            (types["earliest"] <= types["latest_start"]) & (fleet["count"] > 0)
        )
        _, first, kinds = np.unique(rows[on_duty], axis=0, return_index=True, return_inverse=True)
        self.types = types[on_duty[first]]
        self.capacity = np.ascontiguousarray(capacity[on_duty[first]] * (1 + TOLERANCE))
        counts = np.minimum(fleet["count"][on_duty], len(self))
        self.vehicle_row, self.vehicle_type = on_duty.repeat(counts), kinds.ravel().repeat(counts)

    def _set_stops(self, problem: Problem) -> None:
        self.stops = stops = np.zeros(len(self), STOP)
        for name in ("earliest", "latest", "service", "penalty"):
            stops[name] = getattr(problem, name)[self.places]
        stops["latest"] *= 1 + TOLERANCE
        stops["alone"], dearest, remoteness = math.inf, 0.0, np.full(len(self), math.inf)
        for one in self.types:
            out, back = (
                problem.travel(one["start"], self.places),
                problem.travel(self.places, one["end"]),
            )
            length, time = np.nan_to_num(np.add(out, back), posinf=0.0)
            cost = one["fixed_cost"] + one["distance_cost"] * length
            stops["alone"], remoteness = (
                np.minimum(stops["alone"], cost),
                np.minimum(remoteness, length),
            )
            longest = (time + stops["service"] + stops["earliest"]).max()
            dearest = max(dearest, cost.max() + one["time_cost"] * longest)
        self.dearest_route = dearest
        opens, closes = stops["earliest"], np.minimum(stops["latest"], np.finfo(float).max)
        keys = -self.demand.sum(axis=1), -remoteness, remoteness, closes - opens, opens, -closes
        self.keys = np.column_stack(keys)

    def _set_neighbours(self, problem: Problem) -> None:
        count = _CANDIDATES_WITH_HOURS if problem.timed else NEIGHBOURS
        near = nearest_places(problem.places, self.places, count)
        self.near = np.empty((len(self), min(NEIGHBOURS, near.shape[1])), INDEX)
        for first in range(0, len(self), _ROWS_AT_ONCE):
            rows = slice(first, first + _ROWS_AT_ONCE)
            ends = self.places[rows, None], self.places[near[rows]]
            remoteness = np.minimum(_remoteness(problem, *ends), _remoteness(problem, *ends[::-1]))
            ranks = remoteness.argsort(axis=1, kind="stable")[:, :NEIGHBOURS]
            self.near[rows] = np.take_along_axis(near[rows], ranks, axis=1)
        ends = self.places[:, None], self.places[self.near[:, :_NEIGHBOURS_IN_SCALE]]
        length, time = np.minimum(problem.travel(*ends), problem.travel(*ends[::-1]))
        apart = (length > 0) & (length < math.inf)
        self.length_scale, self.time_scale = (
            float(values[apart].sum() / max(apart.sum(), 1)) or 1.0 for values in (length, time)
        )
        rates = self.types["distance_cost"].mean(), self.types["time_cost"].mean()
        usual = rates[0] * self.length_scale + rates[1] * self.time_scale
        self.scale = float(usual or self.dearest_route / 100 or 1.0)

    def _set_travel(self, problem: Problem) -> None:
        data, kind, durations = problem.places.data, problem.places.kind, problem.durations
        order = np.arange(len(problem))
        if len(problem) <= _PLACES_IN_A_TABLE or durations is not None or kind == MATRIX:
            order = np.concatenate([self.places, problem.depots])
            data, kind = np.empty((len(order), len(order))), MATRIX
            durations = None if durations is None else np.empty_like(data)
            for row, place in enumerate(order):
                data[row], time = problem.travel(place, order)
                if durations is not None:
                    durations[row] = time
        longest = data.max(where=data < math.inf, initial=0.0) if kind == MATRIX else 0.0
        longest_route = math.inf
        if kind == MATRIX and data.max() == math.inf:
            # Sums and differences of lengths must stay finite.
            longest_route = 2 * len(data) * longest + 1
            if durations is not None:
                durations[data == math.inf] = 0.0
            data[data == math.inf] = 2 * longest_route
        # Serving a stop that must be served outweighs any detour, and all stops that need not be.
        optional = self.stops["penalty"] < math.inf
        dearest = max(self.dearest_route + longest * self.types["distance_cost"].max(), self.scale)
        self.unserved_cost = _UNSERVED_ROUTES * dearest + self.stops["penalty"][optional].sum()
        self.stops["penalty"][~optional] = self.unserved_cost
        # The extra entry is the one that `NOWHERE`, which is -1, picks.
        position = np.full(len(problem) + 1, OPEN_END, np.int64)
        position[order] = np.arange(len(order))
        self.stops["place"] = position[self.places]
        for end in ("start", "end"):
            self.types[end] = position[self.types[end]]
        times = np.zeros((0, 0)) if durations is None else durations
        self.travel = Travel(
            data,
            times,
            kind,
            problem.pace,
            problem.timed,
            _LEAST_LATENESS * self.time_scale,
            float(longest_route),
        )


def _remoteness(problem: Problem, a: Array, b: Array) -> Floats:
    """Return how unlikely a route is to go straight from `a` to `b` (Vidal et al., 2013)."""
    length, time = problem.travel(a, b)
    if not problem.timed:
        return length
    time = np.minimum(time, np.finfo(float).max / 8)
    wait = problem.earliest[b] - time - problem.service[a] - problem.latest[a]
    late = problem.earliest[a] + problem.service[a] + time - problem.latest[b]
    return np.asarray(
        time + _WAIT_WEIGHT * np.maximum(wait, 0) + _LATENESS_WEIGHT * np.maximum(late, 0)
    )
