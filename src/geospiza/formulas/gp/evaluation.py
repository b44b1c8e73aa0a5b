"""A tree's values, and its derivatives by reverse-mode differentiation, on one block of rows.

The choice of operation stands outside each loop over rows, so that every loop vectorises. Values
are float32 and are stored unweighted: a parent applies its arguments' weights.
"""

from typing import NamedTuple

import numpy as np

from geospiza.core.arrays import Array
from geospiza.core.elementary import cos, exp, log, sin
from geospiza.core.jit import FUSED, helper
from geospiza.formulas.gp.atan_erf import atan, erf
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
    MUL,
    ONES,
    POW,
    SIN,
    SQRT,
    SQUARE,
    TANH,
    UNARY_CALL,
    Tree,
    left_of,
    width_of,
)

f32 = np.float32

# A finite difference steps by about the root of float32's precision.
_STEP, _LEAST_STEP = f32(5e-4), f32(1e-6)


class Tape(NamedTuple):
    """Room for reverse differentiation, with an entry a node.

    The derivative of the tree by a node's weighted value is ``factors[node]`` times the row
    ``adjoints[sources[node]]``, so the terms of a sum share their parent's row.
    """

    adjoints: Array
    sources: Array
    factors: Array


class Library(NamedTuple):
    """The trees of users' functions, one after another, and room to evaluate one.

    A regression with only the default functions has None in its place. Numba then drops the code
    that it does not need, which shortens the first run.
    """

    nodes: Tree
    arguments: Array  # A table of one block: the ones, and two arguments.
    values: Array


@helper
def result_of(
    tree: Tree, at: int, table: Array, block: int, values: Array
) -> tuple[Array, np.float32]:
    """Return a node's unweighted values, and its weight."""
    node = tree[at]
    return table[node["column"], block] if node["op"] == LEAF else values[at], node["weight"]


@helper(fastmath=FUSED)
def evaluate(
    tree: Tree, table: Array, block: int, values: Array, tape: Tape, library: Library | None
) -> None:
    """Fill the row of `values` for each node that is not a leaf.

    A call of a user's function also leaves, in the adjoints of each argument, its finite difference
    by that argument.
    """
    first = block * 0  # A literal 0 would compile the callee twice.
    if library is None:
        _evaluate_until_call(tree, first, table, block, values, library)
        return
    at, rows = first, width_of(values)
    while at < len(tree):
        at = _evaluate_until_call(tree, at + 1, table, block, values, library)
        if at == len(tree):
            break
        root = tree[at]["column"]
        body = library.nodes[root + 1 - library.nodes[root]["span"] : root + 1]
        count = 2 if tree[at]["op"] == BINARY_CALL else 1
        places, out = (left_of(tree, at) if count == 2 else at - 1, at - 1), values[at]
        for moved in range(-1, count):
            for index in range(count):
                a, weight = result_of(tree, places[index], table, block, values)
                given, steps = library.arguments[index + 1, 0], tape.adjoints[places[index]]
                for row in range(rows):
                    given[row] = weight * a[row]
                if index == moved:
                    for row in range(rows):
                        steps[row] = _STEP * abs(given[row]) + _LEAST_STEP
                        given[row] += steps[row]
            _evaluate_until_call(body, first, library.arguments, first, library.values, library)
            result, weight = result_of(body, len(body) - 1, library.arguments, 0, library.values)
            slopes = out if moved < 0 else tape.adjoints[places[moved]]
            for row in range(rows):
                value = weight * result[row]
                slopes[row] = value if moved < 0 else (value - out[row]) / slopes[row]


@helper(fastmath=FUSED, inline=False)
def _evaluate_until_call(
    tree: Tree, start: int, table: Array, block: int, values: Array, library: Library | None
) -> int:
    """Evaluate the nodes from `start`, and return the position of the first call, or the end."""
    rows = width_of(values)
    for at in range(start, len(tree)):
        op, out = tree[at]["op"], values[at]
        if op == LEAF:
            continue
        b, wb = result_of(tree, at - 1, table, block, values)
        if op <= SQUARE:
            left = at - 1 if op == SQUARE else left_of(tree, at)
            a, wa = result_of(tree, left, table, block, values)
            if op == ADD:
                for row in range(rows):
                    out[row] = wa * a[row] + wb * b[row]
            elif (op == MUL) | (op == SQUARE):
                _multiply(out, wa * wb, a, b)
            elif op == DIV:
                _divide(out, wa / wb, a, b)
            elif op == POW:
                for row in range(rows):
                    base, power = wa * a[row], wb * b[row]
                    value = exp(power * log(base))
                    out[row] = f32(0) if (base == 0) & (power > 0) else value
            elif library is None or op == BINARY_CALL:
                return at
            else:
                for row in range(rows):
                    x, y = wa * a[row], wb * b[row]
                    # The second term passes on a NaN from the side that was not chosen.
                    out[row] = (x if (x < y) == (op == MIN) else y) + f32(0) * (x + y)
        elif op == SQRT:
            for row in range(rows):
                out[row] = np.sqrt(wb * b[row])
        elif op == LOG:
            for row in range(rows):
                out[row] = log(wb * b[row])
        elif op == EXP:
            for row in range(rows):
                out[row] = exp(wb * b[row])
        elif op == SIN:
            for row in range(rows):
                out[row] = sin(wb * b[row])
        elif op == COS:
            for row in range(rows):
                out[row] = cos(wb * b[row])
        elif library is None:
            return at
        elif op == ABS:
            for row in range(rows):
                out[row] = abs(wb * b[row])
        elif op == TANH:
            for row in range(rows):
                out[row] = f32(1) - f32(2) / (exp(f32(2) * wb * b[row]) + f32(1))
        elif op == ATAN:
            for row in range(rows):
                out[row] = atan(wb * b[row])
        elif op == ERF:
            for row in range(rows):
                out[row] = erf(wb * b[row])
        else:
            return at
    return len(tree)


@helper(fastmath=FUSED, inline=False)
def differentiate(
    tree: Tree,
    table: Array,
    block: int,
    values: Array,
    tape: Tape,
    slopes: Array,
    library: Library | None,
) -> None:
    """Fill a row of `slopes` for each free weight, last node first, after `evaluate`.

    The root's row of adjoints must hold the factor for each row of data.
    """
    adjoints, sources, factors = tape
    root, filled, rows = len(tree) - 1, 0, width_of(values)
    sources[root], factors[root] = root, 1
    for at in range(root, -1, -1):
        if not tree[at]["live"]:
            continue
        own, weight = result_of(tree, at, table, block, values)
        if at < root:
            parent = int(tree[at]["parent"])
            op, is_last = tree[parent]["op"], at == parent - 1
            sources[at], factor = sources[parent], factors[parent] * tree[parent]["weight"]
            if op != ADD:
                out, above, result = adjoints[at], adjoints[sources[parent]], values[parent]
                sibling = left_of(tree, parent) if is_last and op < SQUARE else parent - 1
                b, wb = result_of(tree, sibling, table, block, values)
                if (op == MUL) | (op == SQUARE) | (op == EXP):
                    scale = f32(1) if op == EXP else wb if op == MUL else wb + wb
                    _multiply(out, scale, above, result if op == EXP else b)
                elif ((op == DIV) & (not is_last)) | (op == LOG) | (op == SQRT):
                    scale = f32(0.5) if op == SQRT else f32(1) / wb
                    _divide(out, scale, above, result if op == SQRT else b)
                elif (op == DIV) | ((op == POW) & (not is_last)):
                    # Both are the power times the result over the base; a divisor's power is -1.
                    power = table[ONES, block] if op == DIV else b
                    factor *= (f32(-1) if op == DIV else wb) / weight
                    for row in range(rows):
                        slope = above[row] * power[row] * result[row] / own[row]
                        out[row] = slope if own[row] else f32(0)
                elif op == POW:
                    for row in range(rows):
                        slope = above[row] * result[row] * log(wb * b[row])
                        out[row] = slope if result[row] else f32(0)
                elif (op == SIN) | (op == COS):
                    phase = f32(np.pi / 2) if op == COS else f32(0)
                    for row in range(rows):
                        out[row] = above[row] * cos(weight * own[row] + phase)
                elif library is not None:
                    for row in range(rows):
                        out[row] = above[row] * _rare_slope(
                            op, weight * own[row], wb * b[row], result[row], out[row]
                        )
                sources[at] = at
            factors[at] = factor
        if tree[at]["free"]:
            _multiply(slopes[filled], factors[at], adjoints[sources[at]], own)
            filled += 1


@helper(fastmath=FUSED)
def _rare_slope(op: int, x: f32, other: f32, result: f32, finite_difference: f32) -> f32:
    """Return the derivative by `x` of a function that is not among the default ones."""
    if op == ERF:
        return f32(2 / np.sqrt(np.pi)) * exp(-x * x)
    if (op == BINARY_CALL) | (op == UNARY_CALL):
        return finite_difference
    if op <= MAX:
        return f32((x < other) == (op == MIN))
    if op == ABS:
        return f32(1) if x > 0 else f32(-1)
    return f32(1) - result * result if op == TANH else f32(1) / (f32(1) + x * x)


@helper(fastmath=FUSED)
def _multiply(out: Array, scale: np.float32, a: Array, b: Array) -> None:
    for row in range(width_of(out)):
        out[row] = scale * a[row] * b[row]


@helper(fastmath=FUSED)
def _divide(out: Array, scale: np.float32, a: Array, b: Array) -> None:
    for row in range(width_of(out)):
        out[row] = scale * a[row] / b[row]
