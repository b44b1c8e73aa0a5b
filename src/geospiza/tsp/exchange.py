"""k-opt exchanges of edges in a tour, judged without changing it (Helsgaun, 2009).

An exchange cuts some edges, which leaves segments, and joins the segments' ends anew. A
Lin-Kernighan move and a child of edge assembly crossover are both of this form. Judging one takes
time in the number of cuts, not of cities.
"""

from typing import NamedTuple

import numpy as np

from geospiza.core.arrays import Array, Indices
from geospiza.core.jit import helper
from geospiza.tsp.metric import CITY, Metric, cost, index

TOLERANCE = 1e-13
"""A gain under this share of the lengths that were summed may be rounding error."""

_END_BITS = 32
_END_MASK = (1 << _END_BITS) - 1


class ArrayTour(NamedTuple):
    """A tour: the city at each place, and the place of each city."""

    order: Array
    place: Array


class Exchange(NamedTuple):
    """Workspace for an exchange. Cut c has the ends 2c and 2c + 1.

    Attributes
    ----------
    city, mate
        Each end's city, and the end that a new edge joins it to.
    across, span
        The other end of each end's segment, and the segment's number of cities, which is negative
        if it runs backwards from this end.
    cuts
        Each cut's place in the high bits, and its earlier end in the low bits.
    walk
        The cities that move, in their new order.
    """

    city: Array
    mate: Array
    across: Array
    span: Array
    cuts: Indices
    walk: Array


def new_exchange(cities: int) -> Exchange:
    """Return a workspace for any exchange in a tour of this size."""
    city, mate, across = np.zeros((3, 2 * cities), CITY)
    span, cuts = np.zeros(2 * cities, np.int32), np.zeros(cities, np.int64)
    return Exchange(city, mate, across, span, cuts, np.zeros(cities, CITY))


@helper
def beside(tour: ArrayTour, city: int, side: int) -> int:
    """Return the city before this one for side 0, or after it for side 1."""
    place, size = index(tour.place[city]) + 2 * side - 1, len(tour.order)
    place = size - 1 if place < 0 else place
    return index(tour.order[0 if place == size else place])


@helper
def adjacent(tour: ArrayTour, a: int, b: int) -> bool:
    """Return whether the tour has this edge."""
    apart = abs(index(tour.place[a]) - index(tour.place[b]))
    return (apart == 1) | (apart == len(tour.order) - 1)


@helper(inline=False)
def tour_length(metric: Metric, tour: ArrayTour) -> float:
    """Return the length of the edges that are not fixed."""
    total, last = 0.0, index(tour.order[-1])
    for city in tour.order:
        length, last = cost(metric, last, index(city)), index(city)
        total += length if length > -np.inf else 0.0
    return total


@helper
def cut(exchange: Exchange, tour: ArrayTour, number: int, a: int, b: int) -> None:
    """Make the tour's edge from `a` to `b` cut `number`. The caller mates its ends."""
    exchange.city[2 * number], exchange.city[2 * number + 1] = a, b
    backwards = index(beside(tour, a, 1) != b)
    place = index(tour.place[b if backwards else a])
    exchange.cuts[number] = (place << _END_BITS) + 2 * number + backwards


@helper
def join(exchange: Exchange, end: int, other: int) -> None:
    """Put a new edge between two ends."""
    exchange.mate[end], exchange.mate[other] = other, end


@helper(inline=False)
def add_trail(exchange: Exchange, tour: ArrayTour, cuts: int, trail: Array) -> int:
    """Add a closed trail of cities whose edges are in turn cut and new. Return the cuts in all."""
    first = 2 * cuts
    for step in range(0, len(trail), 2):
        cut(exchange, tour, cuts, index(trail[step]), index(trail[step + 1]))
        join(exchange, 2 * cuts + 1, 2 * cuts + 2 if step + 2 < len(trail) else first)
        cuts += 1
    return cuts


@helper(inline=False)
def find_segments(exchange: Exchange, cities: int, cuts: int) -> None:
    """Pair the two ends of each segment."""
    keys = exchange.cuts
    _sort(keys, cuts)
    previous = keys[cuts - 1] - (cities << _END_BITS)
    for rank in range(cuts):
        key = keys[rank]
        head, tail = (previous & _END_MASK) ^ 1, key & _END_MASK
        size = (key >> _END_BITS) - (previous >> _END_BITS)
        exchange.across[head], exchange.across[tail] = tail, head
        exchange.span[head], exchange.span[tail] = size, -size
        previous = key


@helper
def _sort(keys: Indices, count: int) -> None:
    """Shell's sort, which for the usual few keys is an insertion sort."""
    gap = 1
    while 12 * gap < count:
        gap = 3 * gap + 1
    while gap:
        for unsorted in range(gap, count):
            key, slot = keys[unsorted], unsorted
            while slot >= gap and keys[slot - gap] > key:
                keys[slot] = keys[slot - gap]
                slot -= gap
            keys[slot] = key
        gap //= 3


@helper
def onward(exchange: Exchange, end: int) -> int:
    """Return the end at which a subtour enters its next segment, having entered this one here."""
    return index(exchange.mate[exchange.across[end]])


@helper
def is_one_tour(exchange: Exchange, cuts: int) -> bool:
    """Return whether the segments, once found, join into a single tour."""
    end, segments = onward(exchange, 0), 1
    while end != 0:
        end, segments = onward(exchange, end), segments + 1
    return segments == cuts


@helper(inline=False)
def carry_out(exchange: Exchange, tour: ArrayTour, cuts: int) -> None:
    """Change the tour by an exchange that gives one tour. The longest segment stays in place."""
    longest = 0
    for end in range(2 * cuts):
        longest = end if exchange.span[end] > exchange.span[longest] else longest
    count, end = 0, onward(exchange, longest)
    while end != longest:
        _copy_segment(tour, index(exchange.city[end]), exchange.span[end], exchange.walk[count:])
        count, end = count + abs(index(exchange.span[end])), onward(exchange, end)
    place, size = index(tour.place[exchange.city[exchange.across[longest]]]), len(tour.order)
    for city in exchange.walk[:count]:
        place = place + 1 if place + 1 < size else 0
        tour.order[np.uint64(place)], tour.place[city] = city, place


@helper
def _copy_segment(tour: ArrayTour, city: int, span: int, target: Array) -> None:
    place, size = index(tour.place[city]), len(tour.order)
    step, wrap, restart = (1, size, 0) if span > 0 else (-1, -1, size - 1)
    for slot in range(abs(span)):
        target[slot] = tour.order[np.uint64(place)]
        place = restart if place + step == wrap else place + step
