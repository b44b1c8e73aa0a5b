"""The first half of a move: removing strings of stops (Christiaens and Vanden Berghe, 2020).

Some moves begin by exchanging the tails of two routes, as in 2-opt* (Potvin and Rousseau, 1995).
Strings are too short to do that, or to give a route another type of vehicle.
"""

from geospiza.core.arrays import Array
from geospiza.core.jit import helper
from geospiza.core.random import Stream, below, uniform
from geospiza.vrp.model import Travel, as_index, driving_time, leg
from geospiza.vrp.routes import (
    REMOVED,
    UNSERVED,
    Routes,
    assess,
    insert,
    learn_times,
    remove,
    spare_vehicle,
)
from geospiza.vrp.segments import fetch, join

LONGEST_STRING = 10
_MEAN_REMOVED = 12
# The chance that a string keeps some stops in its middle, and that it then keeps one more.
_SPLIT, _KEEP_ANOTHER = 0.5, 0.9
_MOST_IN_TWO_ROUTES = 200
"""Longer routes keep their tails, as an exchange takes time for each stop that it moves."""
_TAIL_NEIGHBOURS, _TAIL_TRIES = 10, 4
_REPAIRABLE = 10
"""Tails are not exchanged if a route would be later by more than this many least latenesses."""
_TO_SPARE, _TO_SPARE_RARELY = 0.45, 0.05
"""The chance that the other route is empty. That seldom pays without hours or a mixed fleet."""
_SWAP_VEHICLES = 0.4


@helper
def remove_strings(
    state: Routes, travel: Travel, near: Array, stream: Stream, seed: int, longest: float
) -> float:
    """Remove a string from each of a few routes near a stop. Return the rise in penalised cost."""
    nodes, stops, rise = state.nodes, len(state.demand), 0.0
    strings = int(1 + uniform(stream) * (4 * _MEAN_REMOVED / (1 + longest) - 1))
    for rank in range(-1, near.shape[1]):
        stop = as_index(seed) if rank < 0 else near[seed, rank]
        route = state.routes[nodes[stop].route]
        if nodes[stop].route == UNSERVED or route.is_ruined:
            continue
        route.is_ruined = True
        length = int(1 + uniform(stream) * min(route.size, longest))
        kept = 0
        if 1 < length < route.size and uniform(stream) < _SPLIT:
            kept = 1
            while length + kept < route.size and uniform(stream) < _KEEP_ANOTHER:
                kept += 1
        # Go forward by chance and back by the string's length, so that it stays within the route.
        for _ in range(below(stream, length + kept)):
            if nodes[stop].after < stops:
                stop = nodes[stop].after
        for _ in range(length + kept - 1):
            if nodes[stop].before < stops:
                stop = nodes[stop].before
        gap = 1 + below(stream, length - 1)
        for at in range(length + kept):
            after = nodes[stop].after
            if not gap <= at < gap + kept:
                remove(state, travel, stop)
            stop = after
        rise += assess(state, travel, nodes[stop].before)
        strings -= 1
        if strings <= 0:
            break
    return rise


@helper
def exchange_tails(
    state: Routes, travel: Travel, near: Array, stream: Stream, seed: int, types: int
) -> float:
    """Let a stop's route and another exchange their tails. Return the rise in penalised cost.

    The other is a neighbour's or is empty. In a mixed fleet a tail may be a whole route.
    """
    nodes, routes, tally = state.nodes, state.routes, state.tally[0]
    ours = theirs = as_index(seed)
    is_whole = types > 1 and uniform(stream) < _SWAP_VEHICLES
    for _ in range(_TAIL_TRIES if near.shape[1] and nodes[ours].route != UNSERVED else 0):
        other = near[seed, below(stream, min(near.shape[1], _TAIL_NEIGHBOURS))]
        if nodes[other].route == UNSERVED or nodes[other].route == nodes[ours].route:
            continue
        if is_whole or not travel.timed or _are_in_time(state, travel, ours, other):
            theirs = other
            break
    if uniform(stream) < (_TO_SPARE if types > 1 or travel.timed else _TO_SPARE_RARELY):
        theirs = as_index(routes[spare_vehicle(state, below(stream, types))].start + 1)
    our_route, their_route = routes[nodes[ours].route], routes[nodes[theirs].route]
    if (
        nodes[ours].route == UNSERVED
        or nodes[theirs].route == UNSERVED
        or our_route.start == their_route.start
        or our_route.size + their_route.size > _MOST_IN_TWO_ROUTES
    ):
        return 0.0
    # Without hours, a route may as well take the other's head in reverse.
    is_reversed = not (travel.timed or is_whole) and their_route.size > 0 and uniform(stream) < 0.5
    if is_whole:
        ours, theirs = our_route.start, nodes[their_route.start].after
    anchor = their_route.start if is_reversed else nodes[theirs].before
    while nodes[ours].after < len(state.demand):
        remove(state, travel, nodes[ours].after)
    given = tally.removed
    while theirs < len(state.demand):
        stop, theirs = theirs, nodes[theirs].before if is_reversed else nodes[theirs].after
        remove(state, travel, stop)
        insert(state, travel, stop, ours)
        ours = stop
    for at in range(given):
        insert(state, travel, state.lists[REMOVED, at if is_reversed else given - 1 - at], anchor)
    tally.removed = 0
    return assess(state, travel, ours) + assess(state, travel, anchor)


@helper
def _are_in_time(state: Routes, travel: Travel, ours: int, theirs: int) -> bool:
    """Return whether the exchange that puts one stop before another nearly keeps the hours."""
    nodes, times = state.nodes, state.times
    warp = -state.routes[nodes[ours].route].lateness - state.routes[nodes[theirs].route].lateness
    for before, after in ((ours, theirs), (nodes[theirs].before, nodes[ours].after)):
        learn_times(nodes, times, travel, before, after)
        a, b = nodes[before].place, nodes[after].place
        driving = driving_time(travel, a, b, leg(travel, a, b))
        warp += join(fetch(times[before].head), driving, fetch(times[after].tail))[1]
    return bool(warp < _REPAIRABLE * travel.least_lateness)
