"""Trees as the search stores them: arrays of nodes, each after its arguments.

Every node multiplies its result by a weight, and a constant is a weighted column of ones. So
there is no subtraction, and trees that differ only in where their factors stand are one tree.
"""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from geospiza.core.arrays import Array
from geospiza.core.jit import helper
from geospiza.core.numba.intrinsics import copy_row

Tree: TypeAlias = NDArray[Any]

LEAF, ADD, MUL, DIV, SQUARE, SQRT, ABS, LOG, EXP, SIN, COS, TANH = range(12)
"""Operations. Up to `DIV` they take two arguments; from `LOG` on, the argument's scale matters."""
NAMES = ("leaf", "+", "*", "/", "square", "sqrt", "abs", "log", "exp", "sin", "cos", "tanh")

NODE = np.dtype(
    [
        ("weight", np.float32),
        ("level", np.float32),  # The usual size of the result before weighting, with its sign.
        ("column", np.int32),
        ("span", np.int16),  # The number of nodes in the subtree.
        ("parent", np.int16),
        ("op", np.int8),
        ("free", np.bool_),  # The weight is a constant to fit.
        ("live", np.bool_),  # A weight in the subtree is free.
    ],
    align=True,
)

BLOCK = 256
"""Rows evaluated at once. A tree's values and derivatives on so many stay in the nearest cache."""

# A table is indexed by column, block and row. It holds ones, the inputs, and then these: the
# target; the rows' weights; their square roots; and for each block the sums of w, w y and w y y.
ONES, TARGET, WEIGHT, ROOT_WEIGHT, TOTALS = 0, -4, -3, -2, -1

_LINE = 128  # Bytes that a core fetches together.


def aligned(*shape: int, dtype: DTypeLike = np.float32) -> Array:
    """Return zeros on cache lines of their own: no vector straddles two, no threads share one."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    padded = np.zeros(size + 2 * _LINE, np.uint8)
    start = -padded.ctypes.data % _LINE
    return padded[start : start + size].view(dtype).reshape(shape)


@helper
def left_of(tree: Tree, at: int) -> int:
    """Return the first argument of a binary node. The last is always at ``at - 1``."""
    return at - 1 - int(tree[at - 1]["span"])


@helper
def is_constant(node: Any) -> bool:
    """Return whether a node is a plain number."""
    return bool((node["op"] == LEAF) & (node["column"] == ONES))


@helper
def copy_nodes(source: Tree, start: int, stop: int, tree: Tree, end: int) -> int:
    """Append ``source[start:stop]`` to the first `end` nodes of `tree`, and return the new end."""
    copy_row(source[start:stop], tree[end : end + stop - start])
    return end + stop - start
