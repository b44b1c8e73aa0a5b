"""The arctangent and the error function in float32, with no branches, so that loops vectorise."""

import numpy as np

from geospiza.core.elementary import exp
from geospiza.core.jit import FUSED, helper

f32 = np.float32


@helper(fastmath=FUSED)
def atan(x: np.float32) -> np.float32:
    """Return arctan x, from a least-squares polynomial on 0 to 1."""
    size = abs(x)
    r = f32(1) / size if size > 1 else size
    z = r * r
    tail = f32(0.0432776444) + z * (f32(-0.0164127749) + z * f32(0.00293264657))
    tail = f32(-0.142111028) + z * (f32(0.106674701) + z * (f32(-0.0755685663) + z * tail))
    angle = r + r * z * (f32(-0.33333138) + z * (f32(0.199936941) + z * tail))
    angle = f32(np.pi / 2) - angle if size > 1 else angle
    return f32(-angle if x < 0 else angle)


@helper(fastmath=FUSED)
def erf(x: np.float32) -> np.float32:
    """Return erf x to within 1e-6, by Abramowitz and Stegun (1964), formula 7.1.26."""
    t = f32(1) / (f32(1) + f32(0.3275911) * abs(x))
    tail = f32(1.421413741) + t * (f32(-1.453152027) + t * f32(1.061405429))
    size = f32(1) - t * (f32(0.254829592) + t * (f32(-0.284496736) + t * tail)) * exp(-x * x)
    return f32(-size if x < 0 else size)
