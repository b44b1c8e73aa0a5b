"""Expression trees as the search stores them: arrays of nodes in postfix order.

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

LEAF, ADD, MUL, DIV, POW, MIN, MAX, BINARY_CALL = range(8)
SQUARE, SQRT, ABS, LOG, EXP, SIN, COS, TANH, ATAN, ERF, UNARY_CALL = range(8, 19)
"""Operations. From `SQUARE` on they take one argument; from `LOG` on, its scale matters."""
NAMES = (
    *("leaf", "+", "*", "/", "**", "minimum", "maximum", "binary call"),
    *("square", "sqrt", "abs", "log", "exp", "sin", "cos", "tanh", "atan", "erf", "unary call"),
)
OP_BITS = 5
"""In a grammar's lists, the bits above these hold the ``column`` of a call."""

FIXED, UNKNOWN, SLOT = -1, -2, -3
"""The ``part`` of a node that variation leaves alone. Only an `UNKNOWN` has a weight to fit.

A `SLOT` is the root of what stands for one of a template's unknown constants or parts.
"""

NODE = np.dtype(
    [
        ("weight", np.float32),
        ("level", np.float32),  # The mean size of the result before weighting, with its sign.
        ("column", np.int32),  # For a call of a user's function: its root in the library.
        ("span", np.int16),  # The number of nodes in the subtree.
        ("parent", np.int16),
        ("op", np.int8),
        ("part", np.int8),  # Which unknown part of a template holds the node; 0 with no template.
        ("free", np.bool_),  # The weight is a constant to fit.
        ("live", np.bool_),  # A weight in the subtree is free.
    ],
    align=True,
)

BLOCK = 256
"""The most rows evaluated at once. A tree's values and derivatives on so many stay in the cache."""

# A table is indexed by column, block and row. It holds ones, the inputs, and then these: the
# target; the rows' weights; their square roots; and for each block the sums of w, w y and w y y.
ONES, TARGET, WEIGHT, ROOT_WEIGHT, TOTALS = 0, -4, -3, -2, -1

_LINE = 128  # Bytes that a core fetches together.
_VECTOR = 32  # Rows that one pass of an unrolled loop takes.


def block_width(rows: int) -> int:
    """Return the rows in each block of a table, padded so that no loop has a remainder."""
    blocks = -(-rows // BLOCK)
    return -(-rows // (blocks * _VECTOR)) * _VECTOR


def aligned(*shape: int, dtype: DTypeLike = np.float32) -> Array:
    """Return zeros on cache lines of their own: no vector straddles two, no threads share one."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    padded = np.zeros(size + 2 * _LINE, np.uint8)
    start = -padded.ctypes.data % _LINE
    return padded[start : start + size].view(dtype).reshape(shape)


@helper
def width_of(block: Array) -> int:
    """Return a block's rows, in a form from which the compiler sees that they fill its vectors."""
    return int(block.shape[-1] & -_VECTOR)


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
