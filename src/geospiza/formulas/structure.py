"""What follows from a tree's shape: its links, its free weights, its size and its identity."""

import numpy as np

from geospiza.core.arrays import Array, Indices
from geospiza.core.jit import helper, kernel
from geospiza.core.numba.intrinsics import float32_bits
from geospiza.core.random import mix
from geospiza.formulas.nodes import (
    ADD,
    DIV,
    EXP,
    LEAF,
    LOG,
    MUL,
    SQUARE,
    Tree,
    is_constant,
    left_of,
)

POINTLESS = 1 << 30
"""The size given to a tree that does arithmetic on constants alone, or multiplies by one."""


@kernel
def survey(tree: Tree, leaf_sizes: Indices) -> int:
    """Link the nodes, choose the weights to fit, and return the size of the printed formula."""
    size = 4  # The scale and the intercept, each with its operator.
    for at in range(len(tree)):
        node, op = tree[at], tree[at]["op"]
        node["span"], node["free"], node["live"] = 1, False, False
        if op == LEAF:
            size += leaf_sizes[node["column"]]
            continue
        right = at - 1
        left = left_of(tree, at) if op <= DIV else right
        node["span"] = at - left + tree[left]["span"]
        tree[left]["parent"] = tree[right]["parent"] = at
        first, second = is_constant(tree[left]), is_constant(tree[right])
        if (first & second) | (second & (op != ADD)) | (first & (op == MUL)):
            return POINTLESS
        weighted = (op >= LOG) | ((op == ADD) & (not first) & (not second))
        size += 1 + (op == SQUARE) + 2 * weighted
    return max(size - 2 * _free_weights(tree), len(tree))


@helper
def _free_weights(tree: Tree) -> int:
    """Free one weight for each degree of freedom, and count the factors that need no printing.

    A scale is handed down into sums, whose terms then enter linearly and are fitted in one step.
    Meanwhile ``live`` marks the terms of the outermost sum.
    """
    saved, root = 0, len(tree) - 1
    tree[root]["free"] = tree[root]["live"] = True
    for at in range(root, 0, -1):
        node, op, right = tree[at], tree[at]["op"], tree[at - 1]
        if op == LEAF:
            continue
        left = tree[left_of(tree, at) if op <= DIV else at - 1]
        # A term enters with a weight of zero, which must itself be free to move.
        hands_down = node["free"] & (node["weight"] != 0)
        if op >= LOG:
            # The scale in a logarithm may pass to the intercept, or out of exp(c log a) = a**c.
            is_power = (op == LOG) & (at < root) & (tree[min(at + 1, root)]["op"] == EXP)
            right["free"] = not ((op == LOG) & node["live"] | is_power)
            saved += (not right["free"]) + is_power
        elif op == ADD:
            left["live"] = right["live"] = node["live"]
            frees_left = (is_constant(left) | (left["weight"] == 0)) & (right["weight"] != 0)
            left["free"], right["free"] = hands_down | frees_left, hands_down | (not frees_left)
            node["free"] &= not hands_down
        elif op <= DIV:
            saved += node["free"] & is_constant(left)
            if hands_down & (left["op"] == ADD):
                node["free"], left["free"] = False, True
            elif hands_down & (op == MUL) & (right["op"] == ADD):
                node["free"], right["free"] = False, True
    return saved


@helper(inline=False)
def fingerprint(tree: Tree, with_weights: bool, keys: Array) -> np.uint64:
    """Return a word that is the same however sums and products are ordered and grouped.

    The keys of factors add up, as logarithms do, and so do the scrambled keys of terms.
    """
    for at in range(len(tree)):
        node, op = tree[at], tree[at]["op"]
        if op == LEAF:
            key = mix(np.uint64(node["column"]))
        elif op > DIV:
            key = keys[at - 1] + keys[at - 1] if op == SQUARE else mix(keys[at - 1] + np.uint64(op))
        else:
            left, right = keys[left_of(tree, at)], keys[at - 1]
            key = left - right if op == DIV else left + right
        if with_weights & node["free"]:
            key += mix(np.uint64(float32_bits(node["weight"])))
        in_sum = at < len(tree) - 1 and tree[node["parent"]]["op"] == ADD
        keys[at] = mix(~key) if in_sum != (op == ADD) else key
    return np.uint64(keys[len(tree) - 1])
