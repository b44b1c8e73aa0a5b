"""Joining subtours, the smallest each time, by the cheapest 2-opt (Nagata and Kobayashi, 2013)."""

import math
from typing import NamedTuple

import numpy as np

from geospiza.core.arrays import Array
from geospiza.core.jit import helper
from geospiza.tsp.exchange import ArrayTour, Exchange, beside, cut, find_segments, join, onward
from geospiza.tsp.metric import NOBODY, Metric, cost, index
from geospiza.tsp.neighbours import WIDTH, Neighbours

_REACH = 30
"""Joins are sought this many cities from a cut, so their cost does not grow with the tour."""


class Patching(NamedTuple):
    """Workspace for joining subtours. Between uses it is all as new.

    Attributes
    ----------
    end_at
        The end on each side of each city, or `NOBODY` where the tour is not cut.
    inside
        Whether each place of the tour is in the subtour being joined.
    counted
        Whether each end has been passed in the search for the smallest subtour.
    """

    end_at: Array
    inside: Array
    counted: Array


def new_patching(cities: int) -> Patching:
    """Return a workspace for joining subtours of this many cities."""
    end_at = np.full((cities, 2), NOBODY, np.int32)
    return Patching(end_at, np.zeros(cities, bool), np.zeros(2 * cities, bool))


@helper(inline=False)
def join_subtours(
    metric: Metric,
    near: Neighbours,
    tour: ArrayTour,
    exchange: Exchange,
    patching: Patching,
    cuts: int,
    budget: float,
) -> tuple[int, float]:
    """Extend an exchange until it gives one tour; return its cuts and what the joins cost.

    The cost is infinite if the joins cannot be had for less than `budget`.
    """
    spent = 0.0
    find_segments(exchange, len(tour.order), cuts)
    for end in range(2 * cuts):
        patching.end_at[exchange.city[end], index(exchange.span[end] < 0)] = end
    for _ in range(cuts):
        entry = _smallest_subtour(exchange, patching.counted, cuts, len(tour.order))
        if entry == NOBODY:
            break
        _mark(exchange, tour, patching.inside, entry, True)
        price, a, a_next, b, b_next = _cheapest_join(
            metric, near, tour, exchange, patching, entry, budget - spent
        )
        _mark(exchange, tour, patching.inside, entry, False)
        if a == NOBODY:
            spent = math.inf
            break
        spent += price
        end, cuts = _end_towards(tour, exchange, patching, cuts, a, a_next)
        other, cuts = _end_towards(tour, exchange, patching, cuts, b, b_next)
        join(exchange, index(exchange.mate[end]), index(exchange.mate[other]))
        join(exchange, end, other)
        find_segments(exchange, len(tour.order), cuts)
    for city in exchange.city[: 2 * cuts]:
        patching.end_at[city, 0] = patching.end_at[city, 1] = NOBODY
    return cuts, spent


@helper
def _smallest_subtour(exchange: Exchange, counted: Array, cuts: int, cities: int) -> int:
    """Return an end in the smallest subtour, or `NOBODY` if there is one tour."""
    smallest, least = NOBODY, cities
    for entry in range(2 * cuts):
        end, size = entry, 0
        while not counted[end]:
            counted[end] = counted[exchange.across[end]] = True
            end, size = onward(exchange, end), size + abs(index(exchange.span[end]))
        if 0 < size < least:
            smallest, least = entry, size
    for end in range(2 * cuts):
        counted[end] = False
    return smallest


@helper
def _cheapest_join(
    metric: Metric,
    near: Neighbours,
    tour: ArrayTour,
    exchange: Exchange,
    patching: Patching,
    entry: int,
    budget: float,
) -> tuple[float, int, int, int, int]:
    """Find the edges (a, a') in the subtour and (b, b') outside to trade for (a, b), (a', b')."""
    best, end = (budget, NOBODY, NOBODY, NOBODY, NOBODY), entry
    for half in range(len(exchange.mate)):
        # Each segment is searched from where the subtour enters it, then from where it leaves.
        size, way = abs(index(exchange.span[end])), index(exchange.span[end] > 0)
        a, before = index(exchange.city[end]), index(exchange.city[exchange.mate[end]])
        behind = cost(metric, before, a)
        for _ in range(min(size - _REACH * (half & 1), _REACH)):
            after = _linked(tour, exchange, patching, a, way)
            ahead = cost(metric, a, after)
            freed = max(behind - near.potential[before], ahead - near.potential[after])
            for slot in range(WIDTH):
                b, added = index(near.city[a, slot]), near.length[a, slot]
                if not added - near.potential[b] - freed < best[0]:
                    break
                if patching.inside[tour.place[b]]:
                    continue
                for side in range(2):
                    b_next = _linked(tour, exchange, patching, b, side)
                    shared = added - cost(metric, b, b_next)
                    for a_next, length in ((before, behind), (after, ahead)):
                        price = shared - length + cost(metric, a_next, b_next)
                        if price < best[0]:
                            best = (price, a, a_next, b, b_next)
            before, a, behind = a, after, ahead
        end = index(exchange.mate[end] if half & 1 else exchange.across[end])
        if end == entry:
            break
    return best


@helper
def _mark(exchange: Exchange, tour: ArrayTour, inside: Array, entry: int, value: bool) -> None:
    """Set the flag of every place in a subtour."""
    end = entry
    while True:
        head = end if exchange.span[end] > 0 else index(exchange.across[end])
        start = index(tour.place[exchange.city[head]])
        stop = start + exchange.span[head]
        for run in (inside[start:stop], inside[: max(stop - len(inside), 0)]):
            for place in range(len(run)):
                run[place] = value
        end = onward(exchange, end)
        if end == entry:
            return


@helper
def _linked(tour: ArrayTour, exchange: Exchange, patching: Patching, city: int, side: int) -> int:
    """Return the city's neighbour on this side once the exchange is made."""
    end = patching.end_at[city, side]
    return beside(tour, city, side) if end == NOBODY else index(exchange.city[exchange.mate[end]])


@helper(inline=False)
def _end_towards(
    tour: ArrayTour, exchange: Exchange, patching: Patching, cuts: int, city: int, other: int
) -> tuple[int, int]:
    """Return the city's end of its edge to `other`, cutting there if need be, and the cuts."""
    side = index(_linked(tour, exchange, patching, city, 1) == other)
    if patching.end_at[city, side] == NOBODY:
        cut(exchange, tour, cuts, city, other)
        join(exchange, 2 * cuts, 2 * cuts + 1)
        patching.end_at[city, side], patching.end_at[other, 1 - side] = 2 * cuts, 2 * cuts + 1
        cuts += 1
    return index(patching.end_at[city, side]), cuts
