"""Box-Cox transformations of outputs, chosen by likelihood (Snelson and others, 2003).

A logarithm tames values that span orders of magnitude, and a square turns the cone of a root mean
square error into a bowl.
"""

from typing import NamedTuple

import numpy as np

from geospiza.core.arrays import Array, Floats

_LOG = 1e-6
# Each transformation's power, and how far its origin lies below the least value, in multiples of
# the values' median height. A negative distance puts it above the greatest value.
_POWERS, _DISTANCES = np.transpose(
    [
        (1, 1),
        *((_LOG, distance) for distance in (0.03, 0.1, 0.3, 1, 3, -0.03, -0.3, -3)),
        *((power, distance) for power in (0.5, 2) for distance in (0.03, 0.3, 2)),
        (-1, 1),
        (-1, 4),
    ]
)
# These are also tried from an origin of 0.
_NATURAL_POWERS = np.array([_LOG, 2])
_ALL_POWERS = np.append(_POWERS, _NATURAL_POWERS)
_LEAST_HEIGHT = 1e-12


class Warp(NamedTuple):
    """``((1 + rate * y) ** power - 1) / (rate * power)``, which keeps 0 and has slope 1 there."""

    rate: Floats
    power: Floats

    def apply(self, values: Floats) -> tuple[Floats, Floats]:
        """Return the warped values, and the logarithms of the slopes."""
        logs = np.log1p(self.rate * values)
        return np.expm1(self.power * logs) / (self.rate * self.power), (self.power - 1) * logs

    def invert(self, warped: Floats) -> Floats:
        """Return the values that have these images, or the nearest that are finite."""
        logs = np.log1p(np.maximum(warped * self.rate * self.power, -0.999)) / self.power
        values: Floats = np.expm1(np.minimum(logs, 100)) / self.rate
        return values

    def pick(self, choices: Array) -> "Warp":
        """Return one warp of the family for each output."""
        return Warp(self.rate[np.arange(len(choices)), choices], self.power[choices])


def family(values: Floats, origins: Floats) -> Warp:
    """Return the warps to choose from, by output and warp, for rows of values from -1 to 1.

    `origins` holds each output's natural zero on that scale.
    """
    ordered = np.sort(values)
    low, high = np.minimum(ordered[:, :1], 0), np.maximum(ordered[:, -1:], 0)
    middle = ordered[:, values.shape[1] // 2, None]
    below, above = np.maximum(middle - low, _LEAST_HEIGHT), np.maximum(high - middle, _LEAST_HEIGHT)
    poles = np.where(_DISTANCES > 0, low - _DISTANCES * below, high - _DISTANCES * above)
    natural = np.clip(origins[:, None], -1e6, low - 0.01 * below)
    poles = np.hstack([poles, natural.repeat(len(_NATURAL_POWERS), axis=1)])
    return Warp(-1 / poles[:, :, None], _ALL_POWERS[:, None])
