"""The compiled loop: removal and reinsertion, with moves accepted as in simulated annealing.

Capacities and hours may be broken on the way, at penalties that adapt (Vidal et al., 2013). Only
solutions that break neither are recorded.
"""

import math
from typing import Any, NamedTuple

from geospiza.core.arrays import Array, Floats, Indices
from geospiza.core.jit import helper, kernel
from geospiza.core.random import Stream, below, uniform
from geospiza.vrp.insertion import NO_POSITION, best_position, order_removed
from geospiza.vrp.model import Travel, as_index
from geospiza.vrp.removal import LONGEST_STRING, exchange_tails, remove_strings
from geospiza.vrp.routes import (
    REMOVED,
    SPARE,
    TOUCHED,
    UNRECORDED,
    UNSERVED,
    Routes,
    assess,
    insert,
    link,
    list_if_spare,
    spare_vehicle,
    undo,
)

_EXCHANGE_TAILS, _MOST_EXCHANGES = 0.3, 3
_OPEN_ROUTE, _OPEN_ROUTE_WITH_HOURS = 0.03, 0.2
"""The chance that a move opens a route for its first stop, which greedy insertion seldom does."""
_IGNORE_PENALTIES = 0.2
"""The chance that a move inserts all of its unserved stops: they may pay together and not alone."""
_FINISH_ANYWAY = 0.02
"""The chance that a move goes on when it costs too much, as in a matrix a detour may gain."""
_WAITING_NEIGHBOURS, _MOST_WAITING = 20, 8
_BLINK = 0.01
_MOVES_A_WEIGHT = 100


class Task(NamedTuple):
    """Some routes to anneal, and where to write what becomes of them.

    Attributes
    ----------
    members
        Their stops and some unserved ones, in the order of their numbers.
    sequence
        The same stops, each after those that come before it on its route.
    vehicles
        The routes that may be used, empty ones too.
    current, best
        Solutions: each stop's route in the first row, and its rank on it in the second.
    weights
        For overload and for lateness: the weights, which are updated, their least and their most.
    """

    members: Indices
    sequence: Indices
    vehicles: Indices
    current: Array
    best: Array
    weights: Floats
    stream: Stream


@kernel
def try_moves(
    state: Routes,
    travel: Travel,
    stops: Array,
    near: Array,
    keys: Floats,
    capacity: Floats,
    task: Task,
    moves: int,
    temperature: float,
    adaptation: tuple[float, float],
) -> float:
    """Insert the unserved stops, try some moves, and return the best feasible cost or infinity.

    `adaptation` is the share by which a move raises the weight of a limit that is broken, and that
    by which it lowers the weight of one that is kept.
    """
    nodes, tally, removed = state.nodes, state.tally[0], state.lists[REMOVED]
    stream, members, types = task.stream, task.members, len(capacity)
    _load(state, travel, capacity, task)
    longest = min(float(LONGEST_STRING), len(members) / max(_count(state, stops, task), 1))
    best, cursor = math.inf, below(stream, len(members))
    for move in range(-1, moves):
        tally.changes = tally.touched = tally.removed = 0
        allowed, rise, opened = math.inf, 0.0, as_index(UNSERVED)
        if move < 0:
            for stop in members:
                removed[tally.removed] = stop
                tally.removed += nodes[stop].is_waiting
        else:
            # Sweeping through the stops keeps the data of successive moves in the cache.
            cursor = cursor + 1 if cursor + 1 < len(members) else 0
            seed = centre = as_index(members[cursor])
            allowed = -temperature * math.log(1.0 - uniform(stream))
            for _ in range(_MOST_EXCHANGES):
                if uniform(stream) >= _EXCHANGE_TAILS:
                    break
                rise += exchange_tails(state, travel, near, stream, seed, types)
            for _ in range(2):
                rise += remove_strings(state, travel, near, stream, centre, longest)
                if tally.removed:
                    break
                # No route passes near, so one from elsewhere may come.
                centre = as_index(members[below(stream, len(members))])
            if tally.waiting:
                _take_waiting(state, near, stream, seed)
            order_removed(state, keys, travel.timed, stream)
            if uniform(stream) < (_OPEN_ROUTE_WITH_HOURS if travel.timed else _OPEN_ROUTE):
                opened = spare_vehicle(state, below(stream, types))
        draw, regained = uniform(stream) if move >= 0 else 1.0, 0.0
        for at in range(tally.removed if tally.waiting else 0):
            regained += stops[removed[at]].penalty * nodes[removed[at]].is_waiting
        is_forced = regained > 0 and draw < _IGNORE_PENALTIES
        # Insertions only add to the cost, so most moves can be given up halfway.
        limit = math.inf if is_forced or draw < _FINISH_ANYWAY else allowed
        # The first insertions must not miss a stop's only position.
        rise, blink = rise - regained, _BLINK if move >= 0 else 0.0
        for at in range(tally.removed):
            stop, before = removed[at], int(state.routes[opened].start)
            if at or opened == UNSERVED:
                bound = math.inf if is_forced else min(limit - rise, stops[stop].penalty)
                alone = stops[stop].alone
                before = best_position(
                    state, travel, near, stream, stop, alone, types, bound, blink
                )
            if before == NO_POSITION:
                rise += stops[stop].penalty
            else:
                insert(state, travel, stop, as_index(before))
                rise += assess(state, travel, stop)
            if rise > limit:
                break
        if rise <= allowed:
            _accept(state, stops)
            if tally.cost < best and not tally.overloaded and not tally.late:
                best = tally.cost
                for at in range(tally.unrecorded):
                    _record(state.nodes, len(stops), state.lists[UNRECORDED, at], task.best)
                tally.unrecorded = 0
        else:
            undo(state, travel)
        for at in range(tally.touched):
            route = state.routes[state.lists[TOUCHED, at]]
            route.is_touched = route.is_ruined = False
        if move % _MOVES_A_WEIGHT == 0:
            _adapt(tally, task.weights, adaptation)
    for stop in members:
        task.current[0, stop] = UNSERVED
    for number in task.vehicles:
        _record(state.nodes, len(stops), state.routes[number].start, task.current)
    return best


@helper
def _load(state: Routes, travel: Travel, capacity: Floats, task: Task) -> None:
    """Link the task's routes. Other stops look unserved, but are not waiting."""
    nodes, routes = state.nodes, state.routes
    for stop in range(len(state.demand)):
        nodes[stop].route = UNSERVED
        nodes[stop].is_waiting = nodes[stop].is_unrecorded = False
    for kind in range(len(capacity)):
        state.lists[SPARE, kind] = UNSERVED
    for number in task.vehicles:
        route = routes[number]
        start, end = nodes[route.start], nodes[route.start + 1]
        start.after, end.before, start.route, end.route = (
            route.start + 1,
            route.start,
            number,
            number,
        )
        start.knows_head = end.knows_tail = True
        start.leg = route.length = 0.0
        route.size, route.is_spare, start.is_unrecorded = 0, False, False
        for unit in range(capacity.shape[1]):
            state.room[number, unit] = capacity[route.type, unit]
    for stop in task.sequence:
        if task.current[0, stop] != UNSERVED:
            last = nodes[routes[task.current[0, stop]].start + 1].before
            link(state, travel, as_index(stop), last)
    for number in task.vehicles:
        assess(state, travel, routes[number].start)
        list_if_spare(state, as_index(number))


@helper
def _count(state: Routes, stops: Array, task: Task) -> int:
    """Set the tally of routes that have just been loaded, and return how many are in use."""
    tally, used = state.tally[0], 0
    tally.load_weight, tally.time_weight = task.weights[0, 0], task.weights[0, 1]
    tally.cost = tally.waiting = tally.overloaded = tally.late = tally.unrecorded = 0
    for stop in task.members:
        if state.nodes[stop].route == UNSERVED:
            state.nodes[stop].is_waiting = True
            tally.waiting += 1
            tally.cost += stops[stop].penalty
            _note_change(state, as_index(stop))
    for number in task.vehicles:
        route = state.routes[number]
        used += route.size > 0
        tally.cost += route.cost
        tally.overloaded += route.overload > 0
        tally.late += route.lateness > 0
        _note_change(state, route.start)
    return used


@helper
def _take_waiting(state: Routes, near: Array, stream: Stream, seed: int) -> None:
    """Add to the removed stops some of the unserved ones round the seed."""
    tally = state.tally[0]
    most = tally.removed + 1 + below(stream, _MOST_WAITING)
    for rank in range(-1, min(near.shape[1], _WAITING_NEIGHBOURS)):
        stop = seed if rank < 0 else near[seed, rank]
        state.lists[REMOVED, tally.removed] = stop
        tally.removed += state.nodes[stop].is_waiting and tally.removed < most


@helper
def _accept(state: Routes, stops: Array) -> None:
    """Bring the tally up to date with the move."""
    tally, lists = state.tally[0], state.lists
    for at in range(tally.removed):
        stop = lists[REMOVED, at]
        node = state.nodes[stop]
        if node.is_waiting != (node.route == UNSERVED):
            node.is_waiting = not node.is_waiting
            change = 1 if node.is_waiting else -1
            tally.waiting += change
            tally.cost += change * stops[stop].penalty
            _note_change(state, stop)
    for at in range(tally.touched):
        route = state.routes[lists[TOUCHED, at]]
        tally.cost += route.cost - route.old_cost
        tally.overloaded += int(route.overload > 0) - int(route.old_overload > 0)
        tally.late += int(route.lateness > 0) - int(route.old_lateness > 0)
        list_if_spare(state, lists[TOUCHED, at])
        _note_change(state, route.start)


@helper
def _note_change(state: Routes, node: int) -> None:
    tally = state.tally[0]
    if not state.nodes[node].is_unrecorded:
        state.nodes[node].is_unrecorded, state.lists[UNRECORDED, tally.unrecorded] = True, node
        tally.unrecorded += 1


@helper(inline=False)
def _record(nodes: Array, stops: int, changed: int, solution: Array) -> None:
    """Write a stop's route into a solution, or all of the route that starts at this node."""
    node, rank = nodes[changed], 0
    node.is_unrecorded = False
    if changed < stops:
        solution[0, changed] = node.route
        return
    while node.after < stops:
        solution[0, node.after], solution[1, node.after] = node.route, rank
        node, rank = nodes[node.after], rank + 1


@helper
def _adapt(tally: Any, weights: Floats, rates: tuple[float, float]) -> None:
    for limit in range(2):
        is_broken = (tally.late if limit else tally.overloaded) > 0
        weight = weights[0, limit] * math.exp(
            _MOVES_A_WEIGHT * (rates[0] if is_broken else -rates[1])
        )
        weights[0, limit] = min(max(weight, weights[1, limit]), weights[2, limit])
    tally.load_weight, tally.time_weight = weights[0, 0], weights[0, 1]
