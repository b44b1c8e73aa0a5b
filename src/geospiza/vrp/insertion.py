"""The second half of a move: greedy insertion with blinks (Christiaens and Vanden Berghe, 2020).

The paper tries every position for a stop. Here only those beside its neighbours are tried, with
the ends of the routes that have just changed, so a move takes no longer in a larger problem.
"""

from geospiza.core.arrays import Array, Floats
from geospiza.core.jit import helper
from geospiza.core.random import Stream, below, uniform
from geospiza.vrp.model import Travel, as_index, driving_time, leg
from geospiza.vrp.routes import (
    CANDIDATES,
    LEAST_OVERLOAD,
    REMOVED,
    TOUCHED,
    UNSERVED,
    Routes,
    lateness,
    learn_times,
    spare_vehicle,
)
from geospiza.vrp.segments import fetch, join

NO_POSITION = -1
_FIRST_NEIGHBOURS = 16
_RECENT_ROUTES = 6
_FURTHER = 0.5
"""More neighbours are tried if the best rise is above this share of the distance to the next."""
_NEAREST, _NEW_ROUTES, _FURTHER_OFF, _CHANGED_ROUTES = range(4)


@helper
def order_removed(state: Routes, keys: Floats, timed: bool, stream: Stream) -> None:
    """Shuffle the removed stops, and most often sort them by one of their keys."""
    removed = state.lists[REMOVED]
    # The paper's odds: 4 at random, 4 by demand, 2 far first, 1 near first; 2 for each by time.
    draw = below(stream, 17 if timed else 11)
    key = -1 if draw < 4 else 0 if draw < 8 else 1 if draw < 10 else (draw - 5) // 2
    for count in range(1, state.tally[0].removed):
        other = below(stream, count + 1)
        removed[count], removed[other] = removed[other], removed[count]
    for count in range(1, state.tally[0].removed if key >= 0 else 0):
        stop, at = removed[count], count
        while at and keys[removed[at - 1], key] > keys[stop, key]:
            removed[at] = removed[at - 1]
            at -= 1
        removed[at] = stop


@helper
def best_position(
    state: Routes,
    travel: Travel,
    near: Array,
    stream: Stream,
    stop: int,
    alone: float,
    types: int,
    bound: float,
    blink: float,
) -> int:
    """Return the node after which a stop costs least, or `NO_POSITION` if none is under `bound`.

    Positions are tried in stages, and a later stage only if it may beat the best so far.
    Each is passed over with the chance `blink`.
    """
    nodes, routes, room, tally = state.nodes, state.routes, state.room, state.tally[0]
    candidates, times = state.lists[CANDIDATES], state.times
    place, demand, weight = nodes[stop].place, state.demand[stop, 0], tally.load_weight
    tally.insertions += 1
    best, first = NO_POSITION, min(_FIRST_NEIGHBOURS, near.shape[1])
    for stage in range(4):
        count = 0
        if stage == _NEAREST:
            count = _beside(state, near[stop, :first], demand, bound)
            for at in range(max(0, tally.touched - _RECENT_ROUTES), tally.touched):
                start = routes[state.lists[TOUCHED, at]].start
                candidates[count], candidates[count + 1] = start, nodes[start + 1].before
                count += 2
        elif stage == _NEW_ROUTES and alone < bound:
            for kind in range(types):
                spare = spare_vehicle(state, kind)
                candidates[count] = routes[spare].start
                count += spare != UNSERVED
        elif stage == _FURTHER_OFF and first < near.shape[1]:
            if bound < _FURTHER * leg(travel, place, nodes[near[stop, first]].place):
                break
            count = _beside(state, near[stop, first:], demand, bound)
        elif stage == _CHANGED_ROUTES and best == NO_POSITION and alone < bound:
            count = _in_changed_routes(state, demand, bound)
        for at in range(count):
            before = candidates[at]
            node = nodes[before]
            route, onward = routes[node.route], nodes[node.after].place
            there, back = leg(travel, node.place, place), leg(travel, place, onward)
            rise = route.distance_cost * (there + back - node.leg)
            overload = max(0.0, min(demand, demand - room[node.route, 0]))
            if not rise + weight * overload < bound:
                continue
            rise += 0.0 if route.size else route.fixed_cost
            for unit in range(1, room.shape[1]):
                more = state.demand[stop, unit]
                overload += max(0.0, min(more, more - room[node.route, unit]))
            overload += there + back > travel.longest_route
            rise += weight * (overload + LEAST_OVERLOAD * (overload > 0 and not route.overload))
            if travel.timed:
                if not (node.knows_head and nodes[node.after].knows_tail):
                    learn_times(nodes, times, travel, before, node.after)
                there = driving_time(travel, node.place, place, there)
                back = driving_time(travel, place, onward, back)
                head = join(fetch(times[before].head), there, fetch(times[stop].own))
                whole = join(head, back, fetch(times[node.after].tail))
                rise += tally.time_weight * (lateness(travel, route, whole) - route.lateness)
                rise += route.time_cost * (whole[0] - route.duration)
            if rise < bound and uniform(stream) >= blink:
                best, bound = before, rise
    return best


@helper
def _beside(state: Routes, neighbours: Array, demand: float, bound: float) -> int:
    """List as candidates the positions beside neighbours that this insertion has not yet tried."""
    nodes, candidates, tally = state.nodes, state.lists[CANDIDATES], state.tally[0]
    count, stamp, weight = 0, as_index(tally.insertions), tally.load_weight
    # There is no branch here, as whether a neighbour's route has room cannot be predicted.
    for rank in range(len(neighbours)):
        node = nodes[neighbours[rank]]
        previous = nodes[node.before]
        overload = min(demand, demand - state.room[node.route, 0])
        fits = (node.route != UNSERVED) & (weight * overload < bound)
        candidates[count] = neighbours[rank]
        count += fits & (node.seen != stamp)
        candidates[count] = node.before
        count += fits & (previous.seen != stamp)
        node.seen, previous.seen = stamp, stamp if fits else previous.seen
    return count


@helper
def _in_changed_routes(state: Routes, demand: float, bound: float) -> int:
    """List as candidates all positions in the routes that the move has touched."""
    count, tally = 0, state.tally[0]
    for at in range(tally.touched):
        number = state.lists[TOUCHED, at]
        node = state.routes[number].start
        if tally.load_weight * min(demand, demand - state.room[number, 0]) < bound:
            for _ in range(state.routes[number].size + 1):
                state.lists[CANDIDATES, count], node = node, state.nodes[node].after
                count += 1
    return count
