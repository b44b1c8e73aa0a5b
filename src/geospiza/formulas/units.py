"""Between the table's units and the search's, in which float32 has room and digits to spare."""

import math
from typing import NamedTuple

import numpy as np

from geospiza.core.arrays import Array, Floats
from geospiza.formulas.formula import Formula, apply, number
from geospiza.formulas.nodes import (
    BLOCK,
    DIV,
    LEAF,
    NAMES,
    ONES,
    ROOT_WEIGHT,
    SQUARE,
    TARGET,
    TOTALS,
    WEIGHT,
    Tree,
    aligned,
)
from geospiza.formulas.rows import Rows

# A column this many times farther from 0 than it is wide is measured from an origin of its own.
_REMOTE = 100
# Within this factor of 1 a column keeps its unit, in which it may be an angle or an exponent.
_MODERATE = 16
_MARGIN = 0.05


class Unit(NamedTuple):
    """A column's value in the search is ``(x - origin) / scale``; the rest describes that value."""

    origin: float
    scale: float
    level: float
    low: float
    high: float


def unit_of(column: Floats) -> Unit:
    """Choose a column's unit. Its range gets a margin, as new rows will stray a little outside."""
    low, high = float(column.min()), float(column.max())
    origin, width = 0.0, high - low
    if 0 < _REMOTE * width < min(abs(low), abs(high)):
        digits = -math.floor(math.log10(width))
        origin = round(low - 10.0**-digits, digits)
    shifted = column[:: 1 + len(column) // 100_000] - origin
    level = math.copysign(float(np.abs(shifted).mean()) or width or 1.0, shifted.sum())
    scale = 1.0 if 1 / _MODERATE < abs(level) < _MODERATE else 2.0 ** round(math.log2(abs(level)))
    low, high, margin = low - origin, high - origin, _MARGIN * width
    low = max(low - margin, low / 2) if low >= 0 else low - margin
    high = min(high + margin, high / 2) if high <= 0 else high + margin
    return Unit(origin, scale, level / scale, low / scale, high / scale)


def to_table(rows: Rows, units: list[Unit]) -> Array:
    """Lay rows out in the search's units. Repeated rows with no weight fill the last block."""
    count = -(-len(rows.target) // BLOCK)
    # An odd number of blocks keeps the columns from meeting in the same sets of the cache.
    table = aligned(len(units) + 5, count | 1, BLOCK)
    used = table[:, :count]
    used[ONES] = 1
    for index, (column, unit) in enumerate(zip(rows.columns, units, strict=True), 1):
        used[index] = np.resize((column - unit.origin) / unit.scale, (count, BLOCK))
    used[TARGET] = np.resize(rows.standard_target(), (count, BLOCK))
    table[ROOT_WEIGHT].reshape(-1)[: len(rows.target)] = rows.emphasis / rows.emphasis.max()
    used[WEIGHT] = used[ROOT_WEIGHT] ** 2
    for power in range(3):
        used[TOTALS, :, power] = (used[WEIGHT] * used[TARGET].astype(float) ** power).sum(axis=1)
    return table


def to_formula(tree: Tree, units: list[Unit]) -> Formula:
    """Return a tree as a formula of the table's own columns."""
    stack: list[Formula] = []
    for op, column, weight in tree[["op", "column", "weight"]].tolist():
        if op == LEAF and column == ONES:
            part = number(1)
        elif op == LEAF:
            part = Formula("column", value=units[column - 1].origin, column=column - 1)
            weight /= units[column - 1].scale
        elif op <= DIV:
            part = apply(NAMES[op], stack.pop(-2), stack.pop())
        elif op == SQUARE:
            part = apply("**", stack.pop(), number(2))
        else:
            part = apply(NAMES[op], stack.pop())
        stack.append(apply("*", number(weight), part))
    return stack[0]
