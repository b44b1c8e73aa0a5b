"""Between the table's units and the search's, in which float32 has room and digits to spare."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from geospiza.core.arrays import Array, Floats
from geospiza.formulas.fitting.losses import Logistic
from geospiza.formulas.fitting.rows import Rows
from geospiza.formulas.gp.levenberg_marquardt import LOGIT_SLOPE
from geospiza.formulas.gp.nodes import (
    ONES,
    ROOT_WEIGHT,
    TARGET,
    TOTALS,
    WEIGHT,
    aligned,
    block_width,
)

# A column this many times farther from 0 than it is wide is measured from an origin of its own.
_REMOTE = 100
# Within this factor of 1 a column keeps its unit, in which it may be an angle or an exponent.
_MODERATE = 16
# New rows will stray a little outside a column's range, which therefore gets this margin.
_MARGIN = 0.05
# Lighter rows would be subnormal numbers in float32, which are slow.
_LEAST_WEIGHT = 1e-34


class Scaling(NamedTuple):
    """A column's value in the search is ``(x - origin) / scale``; the rest describes that value."""

    origin: float = 0.0
    scale: float = 1.0
    level: float = 1.0
    low: float = 1.0
    high: float = 1.0


def scaling_of(column: Floats, may_shift: bool = True) -> Scaling:
    """Choose a column's origin and scale."""
    low, high = float(column.min()), float(column.max())
    origin, width = 0.0, high - low
    if may_shift and 0 < _REMOTE * width < min(abs(low), abs(high)):
        digits = -math.floor(math.log10(width))
        origin = round(low - 10.0**-digits, digits)
    shifted = column[:: 1 + len(column) // 100_000] - origin
    level = math.copysign(float(np.abs(shifted).mean()) or width or 1.0, shifted.sum())
    scale = 1.0 if 1 / _MODERATE < abs(level) < _MODERATE else 2.0 ** round(math.log2(abs(level)))
    low, high, margin = low - origin, high - origin, _MARGIN * width
    low = max(low - margin, low / 2) if low >= 0 else low - margin
    high = min(high + margin, high / 2) if high <= 0 else high + margin
    return Scaling(origin, scale, level / scale, low / scale, high / scale)


def target_scale(rows: Rows) -> float:
    """Return the prediction, in the table's units, for which a tree's value of 1 stands."""
    return 1.0 if isinstance(rows.loss, Logistic) else rows.deviation or 1.0


def scaled_target(rows: Rows, is_centred: bool) -> Floats:
    """Return the target as the search sees it."""
    if isinstance(rows.loss, Logistic):
        return LOGIT_SLOPE * (rows.target - 0.5)
    return (rows.target - is_centred * rows.mean) / target_scale(rows)


@np.errstate(over="ignore")
def to_table(
    columns: Sequence[Floats], scalings: Sequence[Scaling], target: Floats, shares: Floats
) -> Array:
    """Lay rows out in blocks. Repeated rows with no weight fill the last."""
    width = block_width(len(target))
    count = -(-len(target) // width)
    # Linear scaling measures values from the first row's, which must not swamp the heavy rows'.
    order = np.roll(np.arange(len(target)), -int(shares.argmax()))
    padded = np.resize(order, (count, width))
    # An odd number of blocks keeps the columns from meeting in the same sets of the cache.
    table = aligned(len(scalings) + 5, count | 1, width)
    used = table[:, :count]
    used[ONES], used[TARGET] = 1, target[padded]
    for index, (column, scaling) in enumerate(zip(columns, scalings, strict=True), 1):
        used[index] = (column[padded] - scaling.origin) / scaling.scale
    weights = shares[order] / shares.max()
    table[ROOT_WEIGHT].reshape(-1)[: len(target)] = np.sqrt(weights * (weights > _LEAST_WEIGHT))
    used[WEIGHT] = used[ROOT_WEIGHT] ** 2
    used[TARGET] = np.where(used[WEIGHT] > 0, used[TARGET], 0)
    for power in range(3):
        used[TOTALS, :, power] = (used[WEIGHT] * used[TARGET].astype(float) ** power).sum(axis=1)
    return table
