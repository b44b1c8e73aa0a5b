"""The AB-cycles of edge assembly crossover (Nagata and Kobayashi, 2013).

Each is a closed trail whose edges come in turn from tour A alone and from tour B alone.
"""

from typing import NamedTuple

import numpy as np

from geospiza.core.arrays import Array, Indices
from geospiza.core.jit import helper
from geospiza.core.random import Stream, below, next_word
from geospiza.tsp.metric import CITY, index


class Cycles(NamedTuple):
    """Workspace for the AB-cycles of two tours.

    Attributes
    ----------
    cities, starts
        The cycles end to end, and where each starts.
    differing
        The cities whose neighbours differ.
    path
        The walk that has yet to close.
    step_at
        For each city, one more than the even and the odd step at which the path is there, or 0.
    used
        For each city, a bit for each of its two links in A and in B that has been walked.
    """

    cities: Array
    starts: Indices
    differing: Array
    path: Array
    step_at: Array
    used: Array


def new_cycles(cities: int) -> Cycles:
    """Return a workspace for all the cycles of two tours of this size."""
    listed, differing, path = np.zeros((3, 2 * cities + 2), CITY)
    step_at, used = np.zeros((cities, 2), CITY), np.zeros(cities, np.uint8)
    return Cycles(listed, np.zeros(cities + 1, np.int64), differing, path, step_at, used)


@helper(inline=False)
def trace_cycles(cycles: Cycles, ours: Array, theirs: Array, stream: Stream) -> int:
    """Split the edges that two tours do not share into cycles, at random; return how many.

    A tour is given as a row for each city, which holds its two neighbours, the lower first.
    """
    count = found = 0
    for city in range(len(ours)):
        cycles.differing[np.uint64(count)] = city
        count += (ours[city, 0] != theirs[city, 0]) | (ours[city, 1] != theirs[city, 1])
    first = below(stream, count)
    for offset in range(first - count, first):
        start = index(cycles.differing[offset + count * (offset < 0)])
        while _open_links(ours, theirs, start, index(cycles.used[start])):
            found = _walk(cycles, ours, theirs, stream, start, found)
    for listed in cycles.differing[:count]:
        cycles.used[listed] = 0
    return found


@helper
def extent(cycles: Cycles, number: int) -> slice:
    """Return where a cycle lies in `cycles.cities`. Its first edge is of A."""
    return slice(cycles.starts[number], cycles.starts[number + 1])


@helper
def _open_links(own: Array, other: Array, city: int, used: int) -> int:
    """Return a bit for each link of the city that only tour `own` has and that is not used."""
    low, high, one, two = own[city, 0], own[city, 1], other[city, 0], other[city, 1]
    return (index((low != one) & (low != two)) + 2 * index((high != one) & (high != two))) & ~used


@helper
def _walk(cycles: Cycles, own: Array, other: Array, stream: Stream, city: int, found: int) -> int:
    """Walk from a city until back there, splitting off a cycle wherever the path meets itself."""
    path, step_at, used = cycles.path, cycles.step_at, cycles.used
    step, coins = 0, index(next_word(stream))
    path[0], step_at[city, 0] = city, 1
    while True:
        turn = step & 1
        options = _open_links(own, other, city, index(used[city]) >> 2 * turn)
        side = options >> 1
        if options == 3:
            # Close a cycle if either link can: short cycles make the most useful children.
            low, high = step_at[own[city, 0], 1 - turn], step_at[own[city, 1], 1 - turn]
            side = (coins >> (step & 63)) & 1 if low == high else index(high > low)
        reached = index(own[city, side & 1])
        used[city] |= 1 << (2 * turn + side)
        used[reached] |= 1 << (2 * turn + index(own[reached, 1] == city))
        city, step, own, other = reached, step + 1, other, own
        path[np.uint64(step)] = city
        earlier = index(step_at[city, step & 1]) - 1
        if earlier < 0:
            step_at[city, step & 1] = step + 1
            continue
        _split_off(cycles, found, earlier, step)
        found, step = found + 1, earlier
        if step == 0:
            step_at[city, 0] = 0
            return found


@helper
def _split_off(cycles: Cycles, number: int, earlier: int, step: int) -> None:
    start, first = cycles.starts[number], earlier + (earlier & 1)
    for offset in range(step - earlier):
        cycles.cities[start + offset] = cycles.path[first + offset]
    for left in range(earlier + 1, step):
        cycles.step_at[cycles.path[left], left & 1] = 0
    cycles.starts[number + 1] = start + step - earlier
