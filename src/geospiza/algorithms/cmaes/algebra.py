"""The linear algebra of CMA-ES, built on one weighted sum of rows.

BLAS would cost more in calls than in arithmetic on small matrices. On large ones it would start
threads, and those can be limited only for the whole process, the user's objective included.
"""

import math

from geospiza.core.arrays import Floats
from geospiza.core.jit import FUSED, helper
from geospiza.core.numba.intrinsics import LANES, sum_lanes

_LEAST_PIVOT = 1e-15


def padded(size: int) -> int:
    """Return the width of the rows that hold `size` genes: a multiple of `LANES`."""
    return -(-size // LANES) * LANES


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
