"""The stops that no vehicle can serve, even if it has nothing else to do."""

import math

import numpy as np

from geospiza.core.arrays import Array, Floats
from geospiza.places.distances import MATRIX
from geospiza.vrp.problem import NOWHERE, TOLERANCE, Problem

REASONS = ("too heavy", "no road leads there and back", "out of reach in its hours", "")
"""Why a stop cannot be served. Each vehicle gets so far down this list, and the furthest counts."""
SERVABLE = len(REASONS) - 1


def obstacles(problem: Problem, detours: bool = False) -> Array:
    """Return each place's position in `REASONS`, for a route to it alone.

    In a matrix the way through other stops may be quicker. With `detours` that way counts, so a
    stop that has an obstacle is on no feasible route at all.
    """
    places, furthest = np.arange(len(problem)), np.zeros(len(problem), np.int64)
    is_matrix = problem.places.kind == MATRIX or problem.durations is not None
    ways: dict[tuple[int, int], tuple[Floats, Floats]] = {}
    slack = 1 + TOLERANCE
    for vehicle, capacity in zip(problem.fleet, problem.capacity, strict=True):
        start, end = ends = int(vehicle["start"]), int(vehicle["end"])
        if ends not in ways and detours and is_matrix:
            ways[ends] = _quickest(problem, start, True), _quickest(problem, end, False)
        elif ends not in ways:
            ways[ends] = problem.travel(start, places)[1], problem.travel(places, end)[1]
        out, back = ways[ends]
        begin = np.maximum(vehicle["earliest"] + out, problem.earliest)
        shortest = (
            np.maximum(out, problem.earliest - problem.latest[start]) + problem.service + back
        )
        fits = (problem.demand <= capacity * slack).all(axis=1) & (vehicle["count"] > 0)
        has_road = fits & (out + back < math.inf)
        in_time = (
            (begin <= problem.latest * slack)
            & (begin + problem.service + back <= vehicle["latest"] * slack)
            & (shortest <= vehicle["max_duration"] * slack)
            & (vehicle["earliest"] <= min(problem.latest[start], vehicle["latest"]))
        )
        furthest = np.maximum(furthest, np.sum([fits, has_road, has_road & in_time], axis=0))
    return furthest


def servable_stops(problem: Problem) -> Array:
    """Return the stops that may be on a feasible route."""
    if (obstacles(problem)[problem.stops] == SERVABLE).all():
        return problem.stops
    return problem.stops.compress(obstacles(problem, detours=True)[problem.stops] == SERVABLE)


def _quickest(problem: Problem, depot: int, outward: bool) -> Floats:
    """Return the least time between a depot and each place, by Dijkstra's algorithm."""
    if depot == NOWHERE:
        return np.zeros(len(problem))
    places, time = np.arange(len(problem)), np.full(len(problem), math.inf)
    time[depot], unsettled = 0.0, np.ones(len(problem), bool)
    for _ in places:
        place = places[unsettled][time[unsettled].argmin()]
        legs = problem.travel(*((place, places) if outward else (places, place)))[1]
        unsettled[place] = False
        time = np.minimum(time, time[place] + problem.service[place] + legs)
    return time
