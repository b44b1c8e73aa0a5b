"""What follows from a tree's shape: its links, free weights, size, physical unit and hash."""

import numpy as np

from geospiza.core.arrays import Array, Floats, Indices
from geospiza.core.jit import helper
from geospiza.core.numba.intrinsics import float32_bits
from geospiza.core.random import mix
from geospiza.formulas.gp.nodes import (
    ABS,
    ADD,
    BINARY_CALL,
    DIV,
    FIXED,
    LEAF,
    LOG,
    MAX,
    MIN,
    MUL,
    OP_BITS,
    POW,
    SQRT,
    SQUARE,
    UNKNOWN,
    Tree,
    is_constant,
    left_of,
)

INVALID = 1 << 30
"""The size given to a tree that is not worth fitting, such as one with the sine of a constant."""

_SAME_DIMENSION = 1e-6


@helper(inline=False)
def annotate(tree: Tree, leaf_sizes: Indices, variable_powers: bool) -> int:
    """Link the nodes, choose the weights to fit, and return the size of the printed formula.

    The nodes of a template are not counted.
    """
    size, count = 4, 0  # The scale and the intercept, each with its operator.
    for at in range(len(tree)):
        node, op = tree[at], tree[at]["op"]
        node["span"], node["free"], node["live"] = 1, False, False
        counts = node["part"] >= 0
        count += counts
        if op == LEAF:
            size += leaf_sizes[node["column"]] * counts
            continue
        right = at - 1
        left = left_of(tree, at) if op < SQUARE else right
        node["span"] = at - left + tree[left]["span"]
        tree[left]["parent"] = tree[right]["parent"] = at
        if not counts:
            continue
        first, second = is_constant(tree[left]), is_constant(tree[right])
        if (first & second) | (second & ((op == MUL) | (op == DIV))) | (first & (op == MUL)):
            return INVALID
        if (op == POW) & (not second) & (not variable_powers):
            return INVALID
        weighted = (op >= LOG) | ((op < SQUARE) & (op != MUL) & (op != DIV) & (not first | second))
        size += 1 + (op == SQUARE) + 2 * weighted
    return max(size - 2 * _free_weights(tree), count, 1)


@helper
def _free_weights(tree: Tree) -> int:
    """Free one weight for each degree of freedom, and count the factors that need no printing.

    A scale is handed down into sums, whose terms then enter linearly and are fitted in one step.
    Meanwhile ``live`` marks the terms of the outermost sum.
    """
    saved, root = 0, len(tree) - 1
    tree[root]["free"] = tree[root]["live"] = tree[root]["part"] >= 0
    for at in range(root, 0, -1):
        node, op, right = tree[at], tree[at]["op"], tree[at - 1]
        if op == LEAF:
            continue
        left = tree[left_of(tree, at) if op < SQUARE else at - 1]
        # A term enters with a weight of zero, which must itself be free to move.
        hands_down = node["free"] & (node["weight"] != 0)
        if (node["part"] < 0) | (op == BINARY_CALL) | (op == POW):
            # The scale of a base passes out of a constant power.
            is_fitted = (left["part"] >= 0) & ((op != POW) | (not is_constant(right)))
            left["free"] = is_fitted | (left["part"] == UNKNOWN)
            right["free"] = (right["part"] >= 0) | (right["part"] == UNKNOWN)
        elif op >= LOG:
            # The scale in a logarithm may pass to the intercept.
            right["free"] = not ((op == LOG) & node["live"])
            saved += not right["free"]
        elif (op == ADD) | (op == MIN) | (op == MAX):
            left["live"] = right["live"] = node["live"] & (op == ADD)
            frees_left = (is_constant(left) | (left["weight"] == 0)) & (right["weight"] != 0)
            hands_down &= op == ADD
            left["free"], right["free"] = hands_down | frees_left, hands_down | (not frees_left)
            node["free"] &= not hands_down
        elif op <= DIV:
            saved += node["free"] & is_constant(left)
            if hands_down & (left["op"] == ADD):
                node["free"], left["free"] = False, True
            elif hands_down & (op == MUL) & (right["op"] == ADD):
                node["free"], right["free"] = False, True
    return saved


@helper
def has_dimension(tree: Tree, dimensions: Floats, found: Floats) -> bool:
    """Return whether a tree respects the columns' physical dimensions, and has the last of them.

    A dimension is one number: its exponents, mixed by fixed irrational weights. NaN matches any.
    """
    for at in range(len(tree)):
        op = tree[at]["op"]
        if op == LEAF:
            found[at] = dimensions[tree[at]["column"]]
            continue
        last = found[at - 1]
        first = found[left_of(tree, at)] if op < SQUARE else last
        if (op == MUL) | (op == SQUARE) | (op == DIV):
            found[at] = first - last if op == DIV else first + last
        elif (op == SQRT) | ((op == POW) & (tree[at - 1]["part"] == FIXED)):
            found[at] = first * (0.5 if op == SQRT else tree[at - 1]["weight"])
        else:
            found[at] = first * ((op == ADD) | (op == MIN) | (op == MAX) | (op == ABS))
            if abs(first - found[at]) + abs(last - found[at]) > _SAME_DIMENSION:
                return False
    return not abs(found[len(tree) - 1] - dimensions[-1]) > _SAME_DIMENSION


@helper(inline=False)
def structural_hash(tree: Tree, with_weights: bool, keys: Array) -> np.uint64:
    """Return a word that is the same however sums and products are ordered and grouped.

    The keys of factors add up, as logarithms do, and so do the scrambled keys of terms.
    """
    for at in range(len(tree)):
        node, op = tree[at], tree[at]["op"]
        if op == LEAF:
            key = mix(np.uint64(node["column"]))
        else:
            right = keys[at - 1]
            left = keys[left_of(tree, at)] if op < SQUARE else right
            key = left - right if op == DIV else left + right
            if (op > DIV) & (op != SQUARE):
                key = mix(key + left + np.uint64(op + (node["column"] << OP_BITS)))
        if with_weights & node["free"]:
            key += mix(np.uint64(float32_bits(node["weight"])))
        in_sum = at < len(tree) - 1 and tree[node["parent"]]["op"] == ADD
        keys[at] = mix(~key) if in_sum != (op == ADD) else key
    return np.uint64(keys[len(tree) - 1])
