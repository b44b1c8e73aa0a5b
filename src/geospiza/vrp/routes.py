"""The routes that a thread is changing, as doubly linked lists.

The nodes are the stops, and then a start and an end for each vehicle. Every change is logged, so a
rejected move is undone at its own cost, and no solution is ever copied. A node's time segments are
worked out only when they are asked for, so a change costs little even in a long route.
"""

from typing import Any, NamedTuple

import numpy as np

from geospiza.core.arrays import Array, Floats
from geospiza.core.jit import helper
from geospiza.vrp.model import INDEX, Model, Travel, as_index, driving_time, leg
from geospiza.vrp.segments import SEGMENT, Segment, fetch, join, keep

UNSERVED = 0
"""The number of a route that holds every stop that is on no other. Vehicles count from 1."""

LEAST_OVERLOAD = 0.01
"""Added to any overload, or one of a gram would need a huge weight to be removed."""
_LONGEST_LOG = 4096


def _record(**fields: Any) -> np.dtype[Any]:
    return np.dtype(list(fields.items()), align=True)


_NODE = _record(
    before=INDEX,
    after=INDEX,
    route=INDEX,
    place=INDEX,
    leg=float,  # The distance to the node after it.
    seen=INDEX,  # The last insertion that considered the position after it.
    knows_head=bool,
    knows_tail=bool,
    is_waiting=bool,  # An unserved stop that this thread may insert.
    is_unrecorded=bool,
)
# The segments of the node alone, of the route up to it, and of the route from it on.
_TIMES = _record(own=SEGMENT, head=SEGMENT, tail=SEGMENT)
_ROUTE = _record(
    size=INDEX,
    start=INDEX,  # The end is the next node.
    type=INDEX,
    next_spare=INDEX,
    is_spare=bool,
    is_touched=bool,
    is_ruined=bool,
    **dict.fromkeys(["distance_cost", "fixed_cost", "time_cost", "max_duration"], float),
    **dict.fromkeys(["length", "duration", "cost", "overload", "lateness"], float),
    **dict.fromkeys(["old_duration", "old_cost", "old_overload", "old_lateness"], float),
)
_TALLY = _record(
    **dict.fromkeys(["changes", "touched", "removed", "insertions"], np.int64),
    **dict.fromkeys(["unrecorded", "waiting", "overloaded", "late"], np.int64),
    **dict.fromkeys(["cost", "load_weight", "time_weight"], float),
)
TOUCHED, REMOVED, CHANGED, CHANGED_AFTER, CANDIDATES, SPARE, UNRECORDED = range(7)


class Routes(NamedTuple):
    """Linked routes, and the state of the move that is being tried.

    Attributes
    ----------
    demand, room
        A row for each stop, and the capacity that each route has left.
    lists
        A row for each of these: the routes that the move has `TOUCHED`; the stops that it has
        `REMOVED`; the log of `CHANGED` stops, each with the node that it was taken from after;
        `CANDIDATES` for an insertion; each type's first `SPARE` vehicle; and the starts of routes,
        and the unserved stops, whose changes are `UNRECORDED` in the best solution.
    tally
        One record: the lengths of lists, the numbers of unserved stops and of routes that break
        each limit, the cost without penalties, and the weights of the penalties.
    """

    nodes: Array
    times: Array
    routes: Array
    demand: Floats
    room: Floats
    lists: Array
    tally: Array


def new_routes(model: Model) -> Routes:
    """Return empty routes for every vehicle."""
    stops, types = len(model), model.types[np.append(0, model.vehicle_type)]
    nodes, times = np.zeros(stops + 2 * len(types), _NODE), np.zeros(stops + 2 * len(types), _TIMES)
    routes = np.zeros(len(types), _ROUTE)
    routes["start"], routes["type"][1:] = np.arange(stops, len(nodes), 2), model.vehicle_type
    for name in ("distance_cost", "fixed_cost", "time_cost", "max_duration"):
        routes[name] = types[name]
    nodes["place"] = np.append(
        model.stops["place"], np.column_stack([types["start"], types["end"]])
    )
    own = times["own"]
    own["duration"][:stops] = model.stops["service"]
    own["earliest"] = np.append(model.stops["earliest"], types["earliest"].repeat(2))
    closing = np.column_stack([types["latest_start"], types["latest"]])
    own["latest"] = np.append(model.stops["latest"], closing)
    times["head"] = times["tail"] = own
    room = np.zeros((len(routes), model.demand.shape[1]))
    lists = np.zeros((7, len(nodes) + _LONGEST_LOG), INDEX)
    # The spare records keep two threads' tallies off one cache line.
    return Routes(nodes, times, routes, model.demand, room, lists, np.zeros(4, _TALLY))


@helper
def link(state: Routes, travel: Travel, stop: int, before: int) -> None:
    """Put a stop after a node, with no entry in the log."""
    nodes = state.nodes
    node, previous = nodes[stop], nodes[before]
    following, route = nodes[previous.after], state.routes[previous.route]
    node.before, node.after, node.route = before, previous.after, previous.route
    previous.after = following.before = stop
    route.size += 1
    route.length -= previous.leg
    previous.leg = leg(travel, previous.place, node.place)
    node.leg = leg(travel, node.place, following.place)
    route.length += previous.leg + node.leg
    for unit in range(state.room.shape[1]):
        state.room[node.route, unit] -= state.demand[stop, unit]
    if travel.timed:
        node.knows_head = node.knows_tail = False
        _forget_times(nodes, len(state.demand), node.before, node.after)


@helper
def unlink(state: Routes, travel: Travel, stop: int) -> None:
    """Take a stop off its route, with no entry in the log."""
    nodes = state.nodes
    node = nodes[stop]
    previous, following, route = nodes[node.before], nodes[node.after], state.routes[node.route]
    previous.after, following.before = node.after, node.before
    route.size -= 1
    route.length -= previous.leg + node.leg
    previous.leg = leg(travel, previous.place, following.place) if route.size else 0.0
    route.length += previous.leg
    for unit in range(state.room.shape[1]):
        state.room[node.route, unit] += state.demand[stop, unit]
    node.route = UNSERVED
    if travel.timed:
        _forget_times(nodes, len(state.demand), node.before, node.after)


@helper
def _forget_times(nodes: Array, stops: int, before: int, after: int) -> None:
    while after < stops and nodes[after].knows_head:
        nodes[after].knows_head, after = False, nodes[after].after
    while before < stops and nodes[before].knows_tail:
        nodes[before].knows_tail, before = False, nodes[before].before


@helper(inline=False)
def learn_times(nodes: Array, times: Array, travel: Travel, before: int, after: int) -> None:
    """Work out the segments of a route up to one node, and from another on."""
    at = before
    while not nodes[at].knows_head:
        at = nodes[at].before
    while at != before:
        node = nodes[at]
        driving = driving_time(travel, node.place, nodes[node.after].place, node.leg)
        keep(
            times[node.after].head,
            join(fetch(times[at].head), driving, fetch(times[node.after].own)),
        )
        at = node.after
        nodes[at].knows_head = True
    at = after
    while not nodes[at].knows_tail:
        at = nodes[at].after
    while at != after:
        earlier = nodes[at].before
        node = nodes[earlier]
        driving = driving_time(travel, node.place, nodes[at].place, node.leg)
        keep(times[earlier].tail, join(fetch(times[earlier].own), driving, fetch(times[at].tail)))
        node.knows_tail, at = True, earlier


@helper
def lateness(travel: Travel, route: Any, whole: Segment) -> float:
    """Return a route's time warp, and its time beyond the longest shift."""
    late = whole[1] + max(whole[0] - whole[1] - route.max_duration, 0.0)
    return float(late + travel.least_lateness) if late > 0 else 0.0


@helper
def _penalised(tally: Any, route: Any) -> float:
    """Return a route's cost with its penalties."""
    return float(
        route.cost + tally.load_weight * route.overload + tally.time_weight * route.lateness
    )


@helper
def assess(state: Routes, travel: Travel, changed: int) -> float:
    """Update the cost of a node's route, which has changed after it. Return the penalised rise."""
    node = state.nodes[changed]
    route, tally = state.routes[node.route], state.tally[0]
    old = _penalised(tally, route)
    route.cost = route.overload = route.lateness = route.duration = 0.0
    if route.size:
        for unit in range(state.room.shape[1]):
            route.overload += max(-state.room[node.route, unit], 0.0)
        # A leg with no road is priced like an overload, so it too is never in a recorded solution.
        route.overload += route.length > travel.longest_route
        route.overload += LEAST_OVERLOAD if route.overload else 0.0
        if travel.timed:
            times = state.times
            learn_times(state.nodes, times, travel, as_index(changed), node.after)
            driving = driving_time(travel, node.place, state.nodes[node.after].place, node.leg)
            whole = join(fetch(times[changed].head), driving, fetch(times[node.after].tail))
            route.duration, route.lateness = whole[0], lateness(travel, route, whole)
        route.cost = (
            route.fixed_cost + route.distance_cost * route.length + route.time_cost * route.duration
        )
    return _penalised(tally, route) - old


@helper
def _log(state: Routes, number: int, stop: int, before: int) -> None:
    """Log a change. An insertion is marked by a stop that comes after itself."""
    route, tally, lists = state.routes[number], state.tally[0], state.lists
    lists[CHANGED, tally.changes], lists[CHANGED_AFTER, tally.changes] = stop, before
    tally.changes += 1
    if not route.is_touched:
        route.is_touched, lists[TOUCHED, tally.touched] = True, number
        tally.touched += 1
        route.old_cost, route.old_overload = route.cost, route.overload
        route.old_duration, route.old_lateness = route.duration, route.lateness


@helper
def insert(state: Routes, travel: Travel, stop: int, before: int) -> None:
    """Put a stop after a node, as part of the move. The caller then assesses the route."""
    _log(state, state.nodes[before].route, stop, stop)
    link(state, travel, stop, before)


@helper
def remove(state: Routes, travel: Travel, stop: int) -> None:
    """Take a stop off its route and list it, as part of the move. The caller then assesses."""
    node, tally = state.nodes[stop], state.tally[0]
    _log(state, node.route, stop, node.before)
    unlink(state, travel, stop)
    state.lists[REMOVED, tally.removed] = stop
    tally.removed += 1


@helper
def undo(state: Routes, travel: Travel) -> None:
    """Take back the move."""
    tally, lists = state.tally[0], state.lists
    for change in range(tally.changes - 1, -1, -1):
        stop, before = lists[CHANGED, change], lists[CHANGED_AFTER, change]
        if stop == before:
            unlink(state, travel, stop)
        else:
            link(state, travel, stop, before)
    for at in range(tally.touched):
        route = state.routes[lists[TOUCHED, at]]
        route.cost, route.overload = route.old_cost, route.old_overload
        route.duration, route.lateness = route.old_duration, route.old_lateness


@helper
def spare_vehicle(state: Routes, kind: int) -> int:
    """Return an empty route of a type, or `UNSERVED` if there is none."""
    number = state.lists[SPARE, kind]
    while state.routes[number].size:
        number = state.routes[number].next_spare
    return as_index(number)


@helper
def list_if_spare(state: Routes, number: int) -> None:
    """Keep the stack of a route's type up to date. A route in use leaves when it is on top."""
    routes, tops = state.routes, state.lists[SPARE]
    route = routes[number]
    if not route.size and not route.is_spare:
        route.is_spare, route.next_spare, tops[route.type] = True, tops[route.type], number
    while routes[tops[route.type]].size:
        top = routes[tops[route.type]]
        top.is_spare, tops[route.type] = False, top.next_spare
