"""Edge entropy (Nagata and Kobayashi, 2013), from how many tours hold each edge.

An edge is counted in the row of its lower city. A row is one cache line of slots, each the other
city in its high bits and the count in its low bits. An edge that finds its row full goes
uncounted, which only makes it look rare.
"""

from typing import NamedTuple

import numpy as np

from geospiza.core.arrays import Array, Floats
from geospiza.core.jit import helper
from geospiza.tsp.metric import index

_SLOTS = 16
_COUNT_BITS = 11
_COUNT_MASK = (1 << _COUNT_BITS) - 1


class EdgeFrequencies(NamedTuple):
    """The counts, and the entropy that an edge adds in going from each count to the next.

    Entropy is multiplied by the number of tours, so that a temperature suits any population.
    """

    slots: Array
    rise: Floats


def new_frequencies(cities: int, tours: int) -> EdgeFrequencies:
    """Return an empty table for a population of this size, which must be under 2,048."""
    shares = np.arange(1, tours + 2) / tours
    rise = tours * np.diff(-shares * np.log(shares), prepend=0.0)
    return EdgeFrequencies(np.zeros((cities, _SLOTS), np.uint32), rise)


@helper
def frequency(frequencies: EdgeFrequencies, a: int, b: int) -> int:
    """Return the number of tours with this edge."""
    row, key, total = (
        frequencies.slots[min(a, b)],
        np.uint32(max(a, b) << _COUNT_BITS),
        np.uint32(0),
    )
    for slot in range(_SLOTS):
        count = np.uint32(row[slot] ^ key)
        total = np.uint32(total | (count if count <= _COUNT_MASK else np.uint32(0)))
    return index(total)


@helper
def entropy_of_adding(frequencies: EdgeFrequencies, a: int, b: int) -> float:
    """Return the change in entropy if one more tour had this edge."""
    return float(frequencies.rise[frequency(frequencies, a, b)])


@helper
def entropy_of_removing(frequencies: EdgeFrequencies, a: int, b: int) -> float:
    """Return the change in entropy if one tour fewer had this edge."""
    return -float(frequencies.rise[max(frequency(frequencies, a, b) - 1, 0)])


@helper(inline=False)
def recount(frequencies: EdgeFrequencies, low: int, high: int, change: int) -> None:
    """Count an edge once more or once less."""
    row, vacant = frequencies.slots[low], -1
    for slot in range(_SLOTS):
        if row[slot] & _COUNT_MASK == 0:
            vacant = slot if vacant < 0 else vacant
        elif row[slot] >> _COUNT_BITS == high:
            row[slot] += change
            return
    if change > 0 and vacant >= 0:
        row[vacant] = (high << _COUNT_BITS) + 1
