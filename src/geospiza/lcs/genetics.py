"""Making, choosing and varying ternary rules. Each helper writes to free slots only."""

from typing import Any

import numpy as np

from geospiza.core.arrays import Array, Floats, Indices
from geospiza.core.bitsets import NONE, bit, lowest_bits
from geospiza.core.checks import number
from geospiza.core.jit import helper
from geospiza.core.random import Stream, gap, gap_scale, next_word, uniform
from geospiza.lcs.store import RuleStore

_TINY = 1e-100


def random_symbols(random: np.random.Generator, shape: tuple[int, ...], wildcards: float) -> Array:
    """Draw conditions as a table of symbols, each ``#`` with the chance `wildcards`."""
    return np.where(random.random(shape) < wildcards, "#", random.choice(["0", "1"], shape))


def starting_strengths(strength: Any, count: int) -> Floats:
    """Check the user's strength for all rules, or for each, and return one for each."""
    given = [number("strength", each, 0, 1e300) for each in np.ravel(strength).tolist()]
    if np.ndim(strength) and len(given) != count:
        raise ValueError(f"strength must be one number or {count}, one a rule, not {len(given)}")
    return np.full(count, given)


def wildcards_for(width: int, specified: float, least: float) -> float:
    """Return the share of ``#`` that leaves `specified` other symbols, or `least` if more."""
    return max(least, 1 - specified / width)


@helper
def as_weight(strength: Any) -> Any:
    """Return a weight above 0 for a strength, or for an array of them.

    A negative strength, as negative rewards give, counts only where no rival's is positive. The
    weights are then in inverse proportion to the losses.
    """
    return np.maximum(strength, _TINY**2 / (_TINY + np.abs(strength)))


@helper(inline=False)
def roulette(strengths: Floats, slots: Indices, stream: Stream) -> int:
    """Draw one of `slots` in proportion to its strength."""
    total = 0.0
    for slot in slots:
        total += strengths[slot] if strengths[slot] > _TINY else as_weight(strengths[slot])
    point = total * uniform(stream)
    for slot in slots:
        point -= strengths[slot] if strengths[slot] > _TINY else as_weight(strengths[slot])
        if point < 0:
            return int(slot)
    return int(slots[-1])


@helper(inline=False)
def mutate_in_niche(
    store: RuleStore, slot: int, bits: Array, chance: float, stream: Stream
) -> None:
    """Switch each symbol, by `chance`, between ``#`` and the bit that keeps `bits` accepted."""
    if chance > 0:
        scale = gap_scale(chance)
        position = gap(stream, scale)
        while position < store.width:
            store.care[slot, position >> 6] ^= bit(position)
            position += 1 + gap(stream, scale)
    for word in range(len(bits)):
        store.value[slot, word] = bits[word] & store.care[slot, word]


@helper
def cover(store: RuleStore, slot: int, bits: Array, wildcards: float, stream: Stream) -> None:
    """Write a random condition that accepts `bits`."""
    for word in range(len(bits)):
        store.care[slot, word] = NONE
    mutate_in_niche(store, slot, bits, 1.0 - wildcards, stream)


@helper(inline=False)
def mutate(store: RuleStore, slot: int, chance: float, stream: Stream) -> None:
    """Change each symbol, by `chance`, to one of the other two."""
    if chance > 0:
        for position in range(store.width):
            if uniform(stream) < chance:
                word, mark = position >> 6, bit(position)
                either = mark if uniform(stream) < 0.5 else NONE
                if not store.care[slot, word] & mark:
                    store.care[slot, word] |= mark
                    store.value[slot, word] |= either
                elif either:
                    store.value[slot, word] ^= mark
                else:
                    store.care[slot, word] &= ~mark
                    store.value[slot, word] &= ~mark


@helper
def splice(rows: Array, child: int, head: int, tail: int, cut: int) -> None:
    """Give a packed row the positions before `cut` of one row and the rest of another."""
    for word in range(rows.shape[1]):
        mask = lowest_bits(cut - 64 * word)
        rows[child, word] = (rows[head, word] & mask) | (rows[tail, word] & ~mask)


@helper
def exchange(rows: Array, first: int, second: int, stream: Stream) -> None:
    """Swap each position of two packed rows with an even chance."""
    for word in range(rows.shape[1]):
        swapped = (rows[first, word] ^ rows[second, word]) & next_word(stream)
        rows[first, word] ^= swapped
        rows[second, word] ^= swapped
