"""Local search in the manner of Lin and Kernighan (1973).

From a city, cut an edge, add one to a candidate, cut an edge there, and so on while the gain so
far stays positive. The first trail that closes into a shorter tour is taken. Only the closed trail
must give a tour, so 2-opt, Or-opt and every other sequential move up to the depth are among them.
"""

from typing import NamedTuple

import numpy as np

from geospiza.core.arrays import Array, Floats, Indices
from geospiza.core.jit import helper, kernel
from geospiza.tsp.exchange import (
    TOLERANCE,
    ArrayTour,
    Exchange,
    add_trail,
    adjacent,
    beside,
    carry_out,
    find_segments,
    is_one_tour,
    tour_length,
)
from geospiza.tsp.metric import CITY, Metric, cost, index
from geospiza.tsp.neighbours import Neighbours

_MOST_CUTS = 8


class LocalSearchWorkspace(NamedTuple):
    """Workspace for a local search.

    Attributes
    ----------
    queue, queued
        The cities still to try, in a circular buffer, and whether each city is among them.
    trail
        The cities of the move being built.
    gain, scale, choice
        At each depth: the gain so far, the length cut so far, and the next branch to try.
    """

    queue: Array
    queued: Array
    trail: Array
    gain: Floats
    scale: Floats
    choice: Indices


def new_local_search_workspace(cities: int) -> LocalSearchWorkspace:
    """Return a workspace for a local search of a tour of this size."""
    gain, scale = np.zeros((2, _MOST_CUTS))
    queue, trail = np.zeros(cities, CITY), np.zeros(2 * _MOST_CUTS, CITY)
    return LocalSearchWorkspace(
        queue, np.zeros(cities, bool), trail, gain, scale, np.zeros(_MOST_CUTS, np.int64)
    )


@kernel
def lin_kernighan(
    metric: Metric,
    near: Neighbours,
    tour: ArrayTour,
    exchange: Exchange,
    local_search: LocalSearchWorkspace,
    breadths: Indices,
    start: int,
    stop: int,
) -> float:
    """Improve the tour round the cities `start` to `stop`, and wherever that leads.

    `breadths` holds the number of candidates to try for each added edge. Return the length.
    """
    size, head, waiting = len(tour.order), 0, stop - start
    for slot in range(waiting):
        local_search.queue[slot], local_search.queued[start + slot] = start + slot, True
    while waiting:
        city = index(local_search.queue[head])
        head, waiting = head + 1 if head + 1 < size else 0, waiting - 1
        local_search.queued[city] = False
        for side in range(2):
            cuts = _find_move(metric, near, tour, exchange, local_search, breadths, city, side)
            if cuts:
                carry_out(exchange, tour, cuts)
                for moved in local_search.trail[: 2 * cuts]:
                    if not local_search.queued[moved]:
                        local_search.queue[head + waiting - size] = moved
                        local_search.queued[moved] = True
                        waiting += 1
                break
    return tour_length(metric, tour)


@helper
def _find_move(
    metric: Metric,
    near: Neighbours,
    tour: ArrayTour,
    exchange: Exchange,
    local_search: LocalSearchWorkspace,
    breadths: Indices,
    city: int,
    side: int,
) -> int:
    """Search depth first. Leave an improving move in `exchange` and return its cuts, or 0.

    The gain must stay positive with potentials taken off. Along a trail all but its ends' cancel.
    """
    trail, origin, depth = local_search.trail, beside(tour, city, side), 0
    trail[0], trail[1] = origin, city
    local_search.gain[0] = local_search.scale[0] = cost(metric, origin, city)
    local_search.choice[0], owed = 0, near.potential[origin]
    while depth >= 0:
        loose, so_far = index(trail[2 * depth + 1]), local_search.gain[depth]
        cuts, last = depth + 2, depth + 1 == len(breadths)
        for choice in range(max(local_search.choice[depth], 0), 2 * breadths[depth]):
            joined, added = index(near.city[loose, choice >> 1]), near.length[loose, choice >> 1]
            if added - near.potential[joined] >= so_far - owed:
                depth -= 1
                break
            way, closing = _ways_to_close(tour, trail, depth, side, joined)
            way, closes = way ^ (choice & 1), choice & 1 < closing
            if (last and not closes) | adjacent(tour, loose, joined):
                continue
            freed = beside(tour, joined, way)
            length = cost(metric, joined, freed)
            gain, scale = so_far - added + length, local_search.scale[depth] + length
            closes = closes and gain - cost(metric, freed, origin) > TOLERANCE * scale
            if (last and not closes) or _is_cut(trail, depth + 1, joined, freed):
                continue
            trail[2 * depth + 2], trail[2 * depth + 3] = joined, freed
            if closes and freed != origin:
                add_trail(exchange, tour, index(0), trail[: 2 * cuts])
                find_segments(exchange, len(tour.order), cuts)
                if is_one_tour(exchange, cuts):
                    return cuts
            if (
                not last
                and gain - owed > near.length[freed, 0] - near.potential[near.city[freed, 0]]
            ):
                local_search.choice[depth], depth = choice + 1, depth + 1
                local_search.gain[depth], local_search.scale[depth], local_search.choice[depth] = (
                    gain,
                    scale,
                    0,
                )
                break
        else:
            depth -= 1
    return 0


@helper
def _ways_to_close(
    tour: ArrayTour, trail: Array, depth: int, side: int, joined: int
) -> tuple[int, int]:
    """Return the side of `joined` to cut first, and on how many sides a cut may give one tour.

    Up to the third cut this is exact, which spares most calls to `is_one_tour`.
    """
    if depth != 1:
        return side, 2 if depth else 1
    start, size = index(tour.place[trail[1]]), len(tour.order)
    second = (index(tour.place[trail[2]]) - start) * (1 - 2 * side)
    third = (index(tour.place[joined]) - start) * (1 - 2 * side)
    second, third = second + size * (second < 0), third + size * (third < 0)
    if beside(tour, index(trail[2]), side) == trail[3]:
        return side ^ index(third < second), 1
    return side, 2 * index(third <= second)


@helper
def _is_cut(trail: Array, cuts: int, a: int, b: int) -> bool:
    found = False
    for number in range(cuts):
        one, other = trail[2 * number], trail[2 * number + 1]
        found |= ((one == a) & (other == b)) | ((one == b) & (other == a))
    return found
