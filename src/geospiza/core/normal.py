"""Standard normal draws in bulk, by the transform of Box and Muller (1958), vectorised.

Draws have float32's precision and lie within 6.7 standard deviations.
"""

import math

import numpy as np

from geospiza.core.arrays import Floats
from geospiza.core.elementary import log_of_normal
from geospiza.core.jit import FUSED, helper
from geospiza.core.random import Stream, reserve, word_at

f32 = np.float32


@helper(fastmath=FUSED)
def normal_pair(word: np.uint64) -> tuple[np.float32, np.float32]:
    """Turn 64 random bits into two independent draws."""
    high, low = np.int32(word >> np.uint64(33)), np.int32(word)
    radius = np.sqrt(f32(-2) * log_of_normal((f32(high) + f32(0.5)) * f32(2.0**-31)))
    radius = radius if low & 1 else -radius
    # Short Taylor series suffice for half the angle; the double-angle formulas give the whole.
    x = f32(low) * f32(math.pi / 4 * 2.0**-31)
    s = x * x
    sin = x * (f32(1) + s * (f32(-1 / 6) + s * (f32(1 / 120) + s * f32(-1 / 5040))))
    cos = f32(1) + s * (f32(-1 / 2) + s * (f32(1 / 24) + s * (f32(-1 / 720) + s * f32(1 / 40320))))
    return radius * (cos * cos - sin * sin), radius * f32(2) * sin * cos


@helper(fastmath=FUSED, inline=False)
def fill_normal(stream: Stream, values: Floats) -> None:
    """Fill a contiguous one-dimensional array of even length."""
    pairs = len(values) // 2
    origin = reserve(stream, pairs)
    for pair in range(pairs):
        values[2 * pair], values[2 * pair + 1] = normal_pair(word_at(origin, pair))
