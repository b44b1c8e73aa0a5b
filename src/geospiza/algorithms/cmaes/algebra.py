"""The linear algebra of CMA-ES, built on one weighted sum of rows.

BLAS would cost more in calls than in arithmetic on small matrices. On large ones it would start
threads, and those can be limited only for the whole process, the user's objective included.
"""

import math
from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from geospiza.core.arrays import Floats
from geospiza.core.jit import FUSED, helper

LANES = 16
"""Rows are padded to a multiple of this many columns, which are summed in registers."""

_LEAST_PIVOT = 1e-15


def padded(size: int) -> int:
    """Return the width of the rows that hold `size` genes."""
    return -(-size // LANES) * LANES


def _emit_sum(context: Any, builder: Any, signature: Any, values: Any) -> None:
    out, weights, rows = (
        context.make_array(kind)(context, builder, value)
        for kind, value in zip(signature.args[:3], values, strict=False)
    )
    count, column = values[3:]
    lanes, index = ir.VectorType(ir.DoubleType(), LANES), ir.IntType(32)

    def lanes_at(array: Any, offset: Any) -> Any:
        return builder.bitcast(builder.gep(array.data, [offset]), lanes.as_pointer())

    total = cgutils.alloca_once_value(builder, lanes(None))
    with cgutils.for_range(builder, count) as loop:
        weight = builder.load(builder.gep(weights.data, [loop.index]))
        first = builder.insert_element(lanes(None), weight, index(0))
        spread = builder.shuffle_vector(first, first, ir.VectorType(index, LANES)(None))
        start = builder.mul(loop.index, builder.extract_value(rows.shape, 1))
        row = builder.load(lanes_at(rows, builder.add(start, column)), align=8)
        term = builder.fmul(spread, row, flags=[*FUSED])
        builder.store(builder.fadd(builder.load(total), term, flags=[*FUSED]), total)
    builder.store(builder.load(total), lanes_at(out, column), align=8)


def _type_sum(_context: Any, out: Any, weights: Any, rows: Any, count: Any, column: Any) -> Any:
    if out.layout == weights.layout == rows.layout == "C":
        return types.void(out, weights, rows, types.intp, types.intp), _emit_sum
    return None


sum_lanes = cast(Callable[[Floats, Floats, Floats, int, int], None], intrinsic(_type_sum))
"""Do what `sum_rows` does, for `LANES` columns from the given one."""


@helper
def sum_rows(out: Floats, weights: Floats, rows: Floats, count: int, first: int) -> None:
    """Set ``out = weights[:count] @ rows[:count]``, from the lanes that hold column `first`."""
    for block in range(first // LANES, len(out) // LANES):
        sum_lanes(out, weights, rows, count, block * LANES)


@helper(fastmath=FUSED, inline=False)
def factorise(matrix: Floats, factor: Floats, column: Floats, total: Floats) -> bool:
    """Make `factor` upper triangular with ``factor.T @ factor == matrix`` (Cholesky).

    Only the upper triangle of `matrix` is read. Returns False if it is singular; the factor then
    stays finite, with nothing along the lost directions. `column` and `total` are scratch rows.
    """
    regular = True
    for row in range(len(matrix)):
        for above in range(row):
            column[above] = factor[above, row]
        sum_rows(total, column, factor, row, row)
        pivot = matrix[row, row] - total[row]
        sound = pivot > _LEAST_PIVOT * matrix[row, row]
        regular &= sound
        scale = 1.0 / math.sqrt(pivot) if sound else 0.0
        for gene in range(len(total)):
            factor[row, gene] = (matrix[row, gene] - total[gene]) * scale if gene >= row else 0.0
    return regular
