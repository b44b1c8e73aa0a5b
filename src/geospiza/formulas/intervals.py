"""Interval arithmetic, which can prove a tree finite over the whole range of its inputs."""

import math

from geospiza.core.arrays import Floats
from geospiza.core.jit import helper
from geospiza.formulas.nodes import (
    ABS,
    ADD,
    COS,
    DIV,
    EXP,
    LEAF,
    LOG,
    SQRT,
    SQUARE,
    TANH,
    Tree,
    left_of,
)

# Bounds so many times wider than the target's are as bad as a pole.
_WILD = 50


@helper(inline=False)
def is_bounded(tree: Tree, ranges: Floats, bounds: Floats) -> bool:
    """Return whether the tree is surely finite, and not vast, within each column's range.

    The last range is the target's.
    """
    low = high = 0.0
    for at in range(len(tree)):
        op, weight = tree[at]["op"], tree[at]["weight"]
        if op == LEAF:
            low, high = ranges[tree[at]["column"], 0], ranges[tree[at]["column"], 1]
        elif op <= DIV:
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
    if op == DIV:
        if c <= 0 <= d:
            return -math.inf, math.inf
        c, d = 1 / d, 1 / c
    return min(a * c, a * d, b * c, b * d), max(a * c, a * d, b * c, b * d)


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
    # In turns from a crest of the wave; troughs lie halfway between crests.
    start = low / math.tau - (0.0 if op == COS else 0.25)
    stop = start + (high - low) / math.tau
    first, last = math.cos(math.tau * start), math.cos(math.tau * stop)
    has_crest, has_trough = stop // 1 >= start, (stop - 0.5) // 1 >= start - 0.5
    return -1.0 if has_trough else min(first, last), 1.0 if has_crest else max(first, last)
