"""Interval conditions on real-valued inputs (Wilson, 2000; Stone and Bull, 2003).

Each number of an input is one of `LEVELS`, in a lane of 16 bits, so that one subtraction compares
four of them. A condition is a row of lower bounds and a row of upper bounds, both included.
"""

from typing import Any

import numpy as np

from geospiza.core.arrays import Array, Floats
from geospiza.core.bitsets import words_for
from geospiza.core.jit import helper, kernel
from geospiza.core.random import Stream, below, gap, gap_scale, next_word, uniform

LANE, LANE_BITS = np.uint16, 16
LEVELS = 1024
TOP = LEVELS - 1
COARSE = 6
"""A level shifted right by so many bits is one of the 16 values that the match index knows."""

_LOW_BITS = np.uint64(0x0001_0001_0001_0001)
_HIGH_BITS = np.uint64(0x8000_8000_8000_8000)
_ONE_LANE = np.uint64(0xFFFF)
# A mutation drops a bound, or draws it afresh, with these chances. Otherwise it creeps.
_DROP, _REDRAW = 0.3, 0.2
_LONGEST_CREEP = LEVELS // 6


def pack_levels(table: Array, cuts: Floats) -> Array:
    """Return a row of words for each row of numbers. A level counts the `TOP` cuts exceeded."""
    words = np.zeros((len(table), words_for(LANE_BITS * len(cuts))), np.uint64)
    _find_levels(np.ascontiguousarray(table, float), cuts, words.view(LANE))
    return words


@kernel
def _find_levels(table: Floats, cuts: Floats, levels: Array) -> None:
    # A binary search of fixed length has no branch to guess, unlike NumPy's.
    for row in range(len(table)):
        for column in range(len(cuts)):
            level, step = 0, LEVELS // 2
            while step:
                level += step * (cuts[column, level + step - 1] < table[row, column])
                step //= 2
            levels[row, column] = level


@helper
def contains(low: Array, high: Array, inner_low: Array, inner_high: Array) -> bool:
    """Return whether one box holds another, which may be a point."""
    # A lane's high bit survives a subtraction just where the lane does not borrow from it.
    kept = _HIGH_BITS
    for word in range(len(low)):
        kept &= (inner_low[word] | _HIGH_BITS) - low[word]
        kept &= (high[word] | _HIGH_BITS) - inner_high[word]
    return bool(kept == _HIGH_BITS)


@helper
def total_width(low: Array, high: Array) -> int:
    """Return the sum of the lengths of a box's sides."""
    total = 0
    for word in range(len(low)):
        # The product adds the four lanes up in the highest.
        total += int(np.int64(((high[word] - low[word]) * _LOW_BITS) >> np.uint64(48)))
    return total


@helper
def distance_outside(low: Array, high: Array, point: Array) -> int:
    """Return the sum of the levels by which a point misses a box's sides."""
    lows, highs, levels, total = low.view(LANE), high.view(LANE), point.view(LANE), 0
    for place in range(len(levels)):
        level = int(np.int64(levels[place]))
        total += max(lows[place] - level, level - highs[place], 0)
    return total


@helper(inline=False)
def cover_point(
    low: Array, high: Array, point: Array, width: int, wildcards: float, stream: Stream
) -> None:
    """Write a random box round a point. By the chance `wildcards`, a side is the whole range."""
    lows, highs, levels = low.view(LANE), high.view(LANE), point.view(LANE)
    for place in range(width):
        lows[place], highs[place] = 0, TOP
        if uniform(stream) >= wildcards:
            lows[place] = max(levels[place] - below(stream, LEVELS), 0)
            highs[place] = min(levels[place] + below(stream, LEVELS), TOP)


@helper(inline=False)
def mutate_bounds(
    low: Array, high: Array, point: Array, width: int, chance: float, stream: Stream
) -> None:
    """Move one bound of each side, by `chance`, so that the box still holds the point."""
    lows, highs, levels = low.view(LANE), high.view(LANE), point.view(LANE)
    scale = gap_scale(chance)
    place = gap(stream, scale) if chance > 0 else width
    while place < width:
        level = np.int64(levels[place])
        if below(stream, 2):
            lows[place] = _mutated_margin(np.int64(lows[place]), level, stream)
        else:
            highs[place] = TOP - _mutated_margin(TOP - highs[place], TOP - level, stream)
        place += 1 + gap(stream, scale)


@helper(inline=False)
def _mutated_margin(margin: Any, most: Any, stream: Stream) -> int:
    """Return a new distance, up to `most`, from a bound to its end of the range."""
    kind = uniform(stream)
    if kind < _DROP:
        return 0
    if kind < _DROP + _REDRAW:
        return below(stream, most + 1)
    step = int(_LONGEST_CREEP ** uniform(stream)) * (1 - 2 * below(stream, 2))
    return int(min(max(margin + step, 0), most))


@helper
def exchange_bounds(rows: Array, first: int, second: int, stream: Stream) -> None:
    """Swap each lane of two rows with an even chance: uniform crossover."""
    for word in range(rows.shape[1]):
        mask = (next_word(stream) & _LOW_BITS) * _ONE_LANE
        swapped = (rows[first, word] ^ rows[second, word]) & mask
        rows[first, word] ^= swapped
        rows[second, word] ^= swapped
