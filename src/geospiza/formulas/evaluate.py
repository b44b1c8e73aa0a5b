"""A tree's values and exact derivatives on one block of rows, in float32.

The choice of operation stands outside each loop over rows, so that every loop vectorises. Values
are stored unweighted: a parent applies its arguments' weights, and a leaf costs nothing.
"""

from typing import NamedTuple

import numpy as np

from geospiza.core.arrays import Array
from geospiza.core.elementary import cos, exp, log, sin
from geospiza.core.jit import FUSED, helper
from geospiza.formulas.nodes import (
    ABS,
    ADD,
    BLOCK,
    COS,
    DIV,
    EXP,
    LEAF,
    LOG,
    MUL,
    SIN,
    SQRT,
    SQUARE,
    TANH,
    Tree,
    left_of,
)

f32 = np.float32


class Tape(NamedTuple):
    """Room for reverse differentiation, with an entry a node.

    The derivative of the tree by a node's weighted value is ``factors[node]`` times the row
    ``adjoints[sources[node]]``, so the terms of a sum share their parent's row.
    """

    adjoints: Array
    sources: Array
    factors: Array


@helper
def result_of(
    tree: Tree, at: int, table: Array, block: int, values: Array
) -> tuple[Array, np.float32]:
    """Return a node's unweighted values, and its weight."""
    node = tree[at]
    return table[node["column"], block] if node["op"] == LEAF else values[at], node["weight"]


@helper(fastmath=FUSED, inline=False)
def evaluate(tree: Tree, table: Array, block: int, values: Array) -> None:
    """Fill the row of `values` for each node that is not a leaf."""
    for at in range(1, len(tree)):
        op, out = tree[at]["op"], values[at]
        if op == LEAF:
            continue
        b, wb = result_of(tree, at - 1, table, block, values)
        if op <= SQUARE:
            left = at - 1 if op == SQUARE else left_of(tree, at)
            a, wa = result_of(tree, left, table, block, values)
            if op == ADD:
                for row in range(BLOCK):
                    out[row] = wa * a[row] + wb * b[row]
            elif op == DIV:
                _divide(out, wa / wb, a, b)
            else:
                _multiply(out, wa * wb, a, b)
        elif op == SQRT:
            for row in range(BLOCK):
                out[row] = np.sqrt(wb * b[row])
        elif op == ABS:
            for row in range(BLOCK):
                out[row] = abs(wb * b[row])
        elif op == LOG:
            for row in range(BLOCK):
                out[row] = log(wb * b[row])
        elif op == EXP:
            for row in range(BLOCK):
                out[row] = exp(wb * b[row])
        elif op == SIN:
            for row in range(BLOCK):
                out[row] = sin(wb * b[row])
        elif op == COS:
            for row in range(BLOCK):
                out[row] = cos(wb * b[row])
        else:
            for row in range(BLOCK):
                out[row] = f32(1) - f32(2) / (exp(f32(2) * wb * b[row]) + f32(1))


@helper(fastmath=FUSED, inline=False)
def differentiate(
    tree: Tree, table: Array, block: int, values: Array, tape: Tape, slopes: Array
) -> None:
    """Fill a row of `slopes` for each free weight, last node first, after `evaluate`.

    The root's row of adjoints must hold the factor for each row of data.
    """
    adjoints, sources, factors = tape
    root, filled = len(tree) - 1, 0
    sources[root], factors[root] = root, 1
    for at in range(root, -1, -1):
        if not tree[at]["live"]:
            continue
        if at < root:
            parent = int(tree[at]["parent"])
            op, weight = tree[parent]["op"], tree[at]["weight"]
            sources[at], factor = sources[parent], factors[parent] * tree[parent]["weight"]
            if op != ADD:
                out, above, result = adjoints[at], adjoints[sources[parent]], values[parent]
                # Of a binary node, the divisor or the other factor; otherwise the argument.
                other = left_of(tree, parent) if op == MUL and at == parent - 1 else parent - 1
                b, wb = result_of(tree, other, table, block, values)
                if op == DIV and at == parent - 1:
                    for row in range(BLOCK):
                        out[row] = above[row] * result[row] / b[row]
                    factor /= -wb
                elif (op == SIN) | (op == COS):
                    phase = f32(np.pi / 2) if op == COS else f32(0)
                    for row in range(BLOCK):
                        out[row] = above[row] * cos(weight * b[row] + phase)
                elif op == TANH:
                    for row in range(BLOCK):
                        out[row] = above[row] * (f32(1) - result[row] * result[row])
                elif op == ABS:
                    for row in range(BLOCK):
                        out[row] = above[row] if weight * b[row] > 0 else -above[row]
                elif (op == DIV) | (op == LOG) | (op == SQRT):
                    scale = f32(0.5) if op == SQRT else f32(1) / wb
                    _divide(out, scale, above, result if op == SQRT else b)
                else:
                    scale = f32(1) if op == EXP else wb if op == MUL else wb + wb
                    _multiply(out, scale, above, result if op == EXP else b)
                sources[at] = at
            factors[at] = factor
        if tree[at]["free"]:
            own, _ = result_of(tree, at, table, block, values)
            _multiply(slopes[filled], factors[at], adjoints[sources[at]], own)
            filled += 1


@helper(fastmath=FUSED)
def _multiply(out: Array, scale: np.float32, a: Array, b: Array) -> None:
    for row in range(BLOCK):
        out[row] = scale * a[row] * b[row]


@helper(fastmath=FUSED)
def _divide(out: Array, scale: np.float32, a: Array, b: Array) -> None:
    for row in range(BLOCK):
        out[row] = scale * a[row] / b[row]
