"""Blocks of AB-cycles that together leave few subtours (Nagata and Kobayashi, 2013).

Two cycles touch where their cuts follow one another round tour A. Each touch between a cycle in a
block and one outside it may leave a subtour, so a block takes in the cycles that it touches most.
This is the aim of Nagata and Kobayashi's Block2 strategy, pursued by growth and not tabu search.
"""

from typing import NamedTuple

import numpy as np

from geospiza.core.arrays import Array, Indices
from geospiza.core.jit import helper
from geospiza.core.random import Stream, uniform
from geospiza.tsp.cycles import Cycles, extent
from geospiza.tsp.exchange import ArrayTour, Exchange, add_trail, find_segments
from geospiza.tsp.metric import CITY, index

_MOST_CYCLES = 64


class Blocks(NamedTuple):
    """Workspace for growing blocks.

    Attributes
    ----------
    touched
        For each entry of each cycle, the cycle of the next cut along tour A.
    touches
        How often the block touches each cycle, or -1 for its members.
    members
        The block's cycles.
    """

    touched: Array
    touches: Array
    members: Indices


def new_blocks(cities: int) -> Blocks:
    """Return a workspace for blocks in a tour of this size."""
    members = np.zeros(_MOST_CYCLES, np.int64)
    return Blocks(np.zeros(2 * cities, CITY), np.zeros(cities, np.int32), members)


@helper(inline=False)
def find_touches(
    blocks: Blocks, cycles: Cycles, count: int, tour: ArrayTour, exchange: Exchange
) -> None:
    """Find which of `count` cycles touch. None may have been applied to `tour`."""
    cuts = index(0)
    for number in range(count):
        cuts = add_trail(exchange, tour, cuts, cycles.cities[extent(cycles, number)])
    find_segments(exchange, len(tour.order), cuts)
    for number in range(count):
        for end in range(cycles.starts[number], cycles.starts[number + 1]):
            blocks.touched[exchange.across[end]] = number


@helper(inline=False)
def grow_block(blocks: Blocks, cycles: Cycles, centre: int, stream: Stream) -> int:
    """Gather cycles no longer than `centre` round it, and return the number of members."""
    starts, touches, members = cycles.starts, blocks.touches, blocks.members
    members[0], touches[centre], count, grown = centre, -1, 1, 0
    while grown < count:
        for other in blocks.touched[extent(cycles, members[grown])]:
            size = starts[index(other) + 1] - starts[other]
            if touches[other] >= 0 and size <= starts[centre + 1] - starts[centre]:
                touches[other] += 1
                if count < len(members) and touches[other] > 0.7 * size * uniform(stream):
                    members[count], touches[other] = other, -1
                    count += 1
        grown += 1
    for member in members[:count]:
        touches[member] = 0
        for other in blocks.touched[extent(cycles, member)]:
            touches[other] = 0
    return count
