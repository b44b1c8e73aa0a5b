"""Branch-free float32 functions, which vectorise where calls to the C library do not.

Each is good to a few units in the last place. The polynomials have the least greatest relative
error on the reduced range.
"""

import numpy as np

from geospiza.core.jit import FUSED, helper
from geospiza.core.numba.intrinsics import float32_bits, float32_from_bits

f32 = np.float32

_SQRT_HALF_BITS = 0x3F3504F3
_LEAST_NORMAL_BITS, _INFINITY_BITS = 0x00800000, 0x7F800000
# ln 2 and pi in two parts; the first has few enough digits that its multiples are exact.
_LOG_2_HIGH = f32(0.693359375)
_LOG_2_LOW = f32(np.log(2) - 0.693359375)
_PI_HIGH = f32(3.140625)
_PI_LOW = f32(np.pi - 3.140625)
# Adding this rounds a number to a whole one, and leaves that in the sum's lowest bits.
_ROUNDER = f32(1.5 * 2**23)
_BIASED_ROUNDER = _ROUNDER + f32(127)


@helper(fastmath=FUSED)
def log_of_normal(x: np.float32) -> np.float32:
    """Return ln x for a positive, finite x that is not subnormal."""
    exponent_bits = np.int32((float32_bits(x) - _SQRT_HALF_BITS) & -0x800000)
    mantissa = float32_from_bits(np.int32(float32_bits(x) - exponent_bits))
    # ln m = 2 artanh s, and |s| < 0.172.
    s = (mantissa - f32(1)) / (mantissa + f32(1))
    z = s * s
    series = f32(2) + z * (f32(0.666667765) + z * (f32(0.39977527) + z * f32(0.298721531)))
    return f32(f32(exponent_bits) * f32(0.6931471805599453 / 2**23) + s * series)


@helper(fastmath=FUSED)
def log(x: np.float32) -> np.float32:
    """Return ln x, or NaN where `log_of_normal` does not apply."""
    value, rank = log_of_normal(x), np.uint32(float32_bits(x) - _LEAST_NORMAL_BITS)
    return value if rank < np.uint32(_INFINITY_BITS - _LEAST_NORMAL_BITS) else f32(np.nan)


@helper(fastmath=FUSED)
def exp_in_range(x: np.float32) -> np.float32:
    """Return e**x for x from -87 to 88."""
    rounded = f32(x * f32(1.4426950408889634) + _BIASED_ROUNDER)
    power = rounded - _BIASED_ROUNDER
    r = x - power * _LOG_2_HIGH - power * _LOG_2_LOW
    tail = f32(0.166676376) + r * (f32(0.0418980973) + r * f32(0.00829028356))
    series = f32(1) + r * (f32(0.999999707) + r * (f32(0.499991483) + r * tail))
    return f32(series * float32_from_bits(np.int32(float32_bits(rounded) << 23)))


@helper(fastmath=FUSED)
def exp(x: np.float32) -> np.float32:
    """Return e**x, with x held between -87 and 88. NaN stays NaN."""
    x = f32(-87) if x < f32(-87) else x
    return exp_in_range(f32(88) if x > f32(88) else x)


@helper(fastmath=FUSED)
def sin(x: np.float32) -> np.float32:
    """Return sin x. It loses accuracy beyond 1,000, and means nothing beyond a million."""
    rounded = f32(x * f32(1 / np.pi) + _ROUNDER)
    return _wave(x, rounded - _ROUNDER, rounded)


@helper(fastmath=FUSED)
def cos(x: np.float32) -> np.float32:
    """Return cos x, within the same limits as `sin`."""
    rounded = f32(x * f32(1 / np.pi) + f32(0.5) + _ROUNDER)
    return _wave(x, rounded - _ROUNDER - f32(0.5), rounded)


@helper(fastmath=FUSED)
def _wave(x: np.float32, half_turns: np.float32, parity: np.float32) -> np.float32:
    """Return sin(x - pi half_turns), negated if the lowest bit of `parity` is set."""
    r = x - half_turns * _PI_HIGH - half_turns * _PI_LOW
    z = r * r
    tail = f32(0.00833306185) + z * (f32(-0.000198092595) + z * f32(2.60497949e-06))
    series = r + r * z * (f32(-0.166666594) + z * tail)
    return f32(float32_from_bits(np.int32(float32_bits(series) ^ (float32_bits(parity) << 31))))
