"""Branch-free float32 functions, which vectorise where calls to the C library do not."""

import numpy as np

from geospiza.core.intrinsics import float32_bits, float32_from_bits
from geospiza.core.jit import FUSED, helper

f32 = np.float32

_SQRT_HALF_BITS = 0x3F3504F3
_LOG_2 = f32(0.6931471805599453)
# ln 2 in two parts; the first has few enough digits that its multiples are exact.
_LOG_2_HIGH = f32(0.693359375)
_LOG_2_LOW = f32(0.6931471805599453 - 0.693359375)


@helper(fastmath=FUSED)
def log_of_normal(x: np.float32) -> np.float32:
    """Return ln x for a positive, finite x that is not subnormal."""
    shifted = np.int32(float32_bits(x) - _SQRT_HALF_BITS)
    exponent = f32(np.int32(shifted >> 23))
    mantissa = float32_from_bits(np.int32((shifted & 0x7FFFFF) + _SQRT_HALF_BITS))
    # ln m = 2 artanh s, and |s| < 0.172.
    s = (mantissa - f32(1)) / (mantissa + f32(1))
    z = s * s
    series = f32(2) + z * (f32(2 / 3) + z * (f32(2 / 5) + z * (f32(2 / 7) + z * f32(2 / 9))))
    return f32(exponent * _LOG_2 + s * series)


@helper(fastmath=FUSED)
def exp_in_range(x: np.float32) -> np.float32:
    """Return e**x for x from -87 to 88."""
    power = np.rint(x * f32(1.4426950408889634))
    r = x - power * _LOG_2_HIGH - power * _LOG_2_LOW
    tail = f32(1 / 24) + r * (f32(1 / 120) + r * (f32(1 / 720) + r * f32(1 / 5040)))
    series = f32(1) + r * (f32(1) + r * (f32(1 / 2) + r * (f32(1 / 6) + r * tail)))
    return f32(series * float32_from_bits(np.int32((np.int32(power) + 127) << 23)))
