"""Random streams for kernels: SplitMix64 (Steele, Lea and Flood, 2014).

A stream is a one-word array, which a kernel receives far sooner than a NumPy generator. The word
is a counter, so `word_at` can compute many draws at once. Helpers are for kernels; Python code
draws through the kernels here or through `generator`.
"""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from geospiza.core.arrays import Array, Floats
from geospiza.core.checks import whole
from geospiza.core.jit import helper, kernel
from geospiza.core.numba.intrinsics import multiply_high

Stream: TypeAlias = NDArray[np.uint64]

_GAMMA = np.uint64(0x9E3779B97F4A7C15)
_FIRST_MULTIPLIER = np.uint64(0xBF58476D1CE4E5B9)
_SECOND_MULTIPLIER = np.uint64(0x94D049BB133111EB)
_LONGEST_GAP = 2.0**62


def resolve_seed(seed: Any, name: str = "seed") -> int:
    """Return the user's seed, or one drawn from their generator or from the operating system."""
    if isinstance(seed, np.random.RandomState | np.random.Generator):
        return int.from_bytes(seed.bytes(4))
    if seed is None:
        return int(np.random.SeedSequence().generate_state(1)[0])
    return whole(name, seed, least=0)


def new_stream(seed: int, *key: int) -> Stream:
    """Return the stream for `seed`; each `key` gives another, independent of it."""
    return np.array(np.random.SeedSequence(seed, spawn_key=key).generate_state(1, np.uint64))


def spawn(stream: Stream) -> Stream:
    """Return an independent stream, seeded by a draw from `stream`."""
    return np.array([_draw_word(stream)], dtype=np.uint64)


def generator(stream: Stream) -> np.random.Generator:
    """Return a NumPy generator seeded by a draw from `stream`. Use it and drop it."""
    return np.random.default_rng(_draw_word(stream))


@helper
def mix(word: np.uint64) -> np.uint64:
    """Scramble a word, one to one, by SplitMix64's finaliser."""
    word = (word ^ (word >> np.uint64(30))) * _FIRST_MULTIPLIER
    word = (word ^ (word >> np.uint64(27))) * _SECOND_MULTIPLIER
    return word ^ (word >> np.uint64(31))


@helper
def next_word(stream: Stream) -> np.uint64:
    """Draw 64 bits."""
    counter = stream[0] + _GAMMA
    stream[0] = counter
    return mix(counter)


@helper
def reserve(stream: Stream, count: int) -> np.uint64:
    """Skip `count` draws, and return the origin from which `word_at` computes them."""
    origin: np.uint64 = stream[0]
    stream[0] = origin + np.uint64(count) * _GAMMA
    return origin


@helper
def word_at(origin: np.uint64, index: int) -> np.uint64:
    """Return reserved draw number `index`."""
    return mix(origin + np.uint64(index + 1) * _GAMMA)


@helper
def to_unit(word: np.uint64) -> float:
    """Map a word to [0, 1)."""
    return np.int64(word >> np.uint64(11)) * 2.0**-53


@helper
def uniform(stream: Stream) -> float:
    """Draw from [0, 1)."""
    return to_unit(next_word(stream))


@helper
def below(stream: Stream, count: int) -> int:
    """Draw an index under `count`. The bias, at most count / 2**64, cannot be observed."""
    return np.int64(multiply_high(next_word(stream), np.uint64(count)))  # type: ignore[return-value]


@helper
def below_except(stream: Stream, count: int, excluded: int) -> int:
    """Draw an index under `count` other than `excluded`. `count` must be at least 2."""
    index = below(stream, count - 1)
    return index + (index >= excluded)


@helper
def between(stream: Stream, low: int, high: int) -> int:
    """Draw exactly uniformly from `low` to `high` inclusive, over all of int64 (Lemire, 2019)."""
    count = np.uint64(high) - np.uint64(low) + np.uint64(1)
    word = next_word(stream)
    if count != np.uint64(0):
        while word * count < count and word * count < (np.uint64(0) - count) % count:
            word = next_word(stream)
        word = multiply_high(word, count)
    return np.int64(np.uint64(low) + word)  # type: ignore[return-value]


@helper
def normal(stream: Stream) -> float:
    """Draw a standard normal number, by the polar method (Marsaglia and Bray, 1964)."""
    while True:
        x = 2.0 * uniform(stream) - 1.0
        y = 2.0 * uniform(stream) - 1.0
        radius = x * x + y * y
        if 0.0 < radius < 1.0:
            return x * math.sqrt(-2.0 * math.log(radius) / radius)


@helper
def gap_scale(chance: float) -> float:
    """Return the factor that `gap` needs for events of this chance, which must be above 0."""
    return 1.0 / math.log1p(-chance) if chance < 1.0 else 0.0


@helper
def gap(stream: Stream, scale: float) -> int:
    """Draw from the geometric distribution, by inversion: the trials before the next event."""
    if scale == 0.0:
        return 0
    trials = math.log(1.0 - uniform(stream)) * scale
    return int(trials if trials < _LONGEST_GAP else _LONGEST_GAP)


@helper
def shuffle(stream: Stream, values: Array) -> None:
    """Put `values` in a random order (Fisher-Yates; Durstenfeld, 1964)."""
    for last in range(len(values) - 1, 0, -1):
        other = below(stream, last + 1)
        values[last], values[other] = values[other], values[last]


@helper
def binomial(stream: Stream, trials: int, chance: float) -> int:
    """Draw the number of successes."""
    successes = 0
    for _ in range(trials):
        successes += uniform(stream) < chance
    return successes


@kernel
def _draw_word(stream: Stream) -> np.uint64:
    return next_word(stream)


@kernel
def fill_uniform(stream: Stream, values: Floats) -> None:
    """Fill a one-dimensional array with draws from [0, 1)."""
    origin = reserve(stream, len(values))
    for index in range(len(values)):
        values[index] = to_unit(word_at(origin, index))
