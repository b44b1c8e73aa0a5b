"""Interval arithmetic, which can prove a tree finite over the whole range of its inputs.

Keijzer (2003) proposed it for symbolic regression, in place of protected operators.
"""

import math

from geospiza.core.arrays import Array, Floats
from geospiza.core.jit import helper
from geospiza.formulas.gp.nodes import (
    ABS,
    ADD,
    ATAN,
    BINARY_CALL,
    COS,
    DIV,
    ERF,
    EXP,
    LEAF,
    LOG,
    MAX,
    MIN,
    POW,
    SQRT,
    SQUARE,
    TANH,
    UNARY_CALL,
    Tree,
    left_of,
)

# Bounds so many times wider than the target's are as bad as a pole.
_WILD = 50


@helper(inline=False)
def is_bounded(tree: Tree, ranges: Floats, values: Array, bounds: Floats) -> bool:
    """Return whether the tree is surely finite, and not vast, within each column's range.

    The last range is the target's. A user's function is trusted to stay within its `values`.
    """
    low = high = 0.0
    for at in range(len(tree)):
        op, weight = tree[at]["op"], tree[at]["weight"]
        if op == LEAF:
            low, high = ranges[tree[at]["column"], 0], ranges[tree[at]["column"], 1]
        elif (op == BINARY_CALL) | (op == UNARY_CALL):
            low = high = values[at, 0]
            for row in range(values.shape[1]):
                low, high = min(low, values[at, row]), max(high, values[at, row])
        elif op < SQUARE:
            left = left_of(tree, at)
            low, high = _binary(op, bounds[left, 0], bounds[left, 1], low, high)
        else:
            low, high = _unary(op, low, high)
        if not high - low < math.inf:
            return False
        low, high = (weight * low, weight * high) if weight > 0 else (weight * high, weight * low)
        bounds[at, 0], bounds[at, 1] = low, high
    return bool(high - low < _WILD * (ranges[-1, 1] - ranges[-1, 0]))


@helper
def _binary(op: int, a: float, b: float, c: float, d: float) -> tuple[float, float]:
    if op == ADD:
        return a + c, b + d
    if (op == MIN) | (op == MAX):
        return (min(a, c), min(b, d)) if op == MIN else (max(a, c), max(b, d))
    if ((op == DIV) & (c <= 0) & (d >= 0)) | ((op == POW) & (a < 0)):
        return -math.inf, math.inf
    if op == POW:
        a, b, c, d = a**c, a**d, b**c, b**d
    else:
        c, d = (1 / d, 1 / c) if op == DIV else (c, d)
        a, b, c, d = a * c, a * d, b * c, b * d
    return min(a, b, c, d), max(a, b, c, d)


@helper
def _unary(op: int, low: float, high: float) -> tuple[float, float]:
    if (op == SQUARE) | (op == ABS):
        low, high = max(low, -high, 0.0), max(-low, high)
        return (low, high) if op == ABS else (low * low, high * high)
    if op == SQRT:
        return math.sqrt(low), math.sqrt(high)
    if op == LOG:
        return math.log(low), math.log(high)
    if op == EXP:
        return math.exp(low), math.exp(high)
    if op == TANH:
        return math.tanh(low), math.tanh(high)
    if op == ATAN:
        return math.atan(low), math.atan(high)
    if op == ERF:
        return math.erf(low), math.erf(high)
    # In turns from a crest of the wave; troughs lie halfway between crests.
    start = low / math.tau - (0.0 if op == COS else 0.25)
    stop = start + (high - low) / math.tau
    first, last = math.cos(math.tau * start), math.cos(math.tau * stop)
    has_crest, has_trough = stop // 1 >= start, (stop - 0.5) // 1 >= start - 0.5
    return -1.0 if has_trough else min(first, last), 1.0 if has_crest else max(first, last)
