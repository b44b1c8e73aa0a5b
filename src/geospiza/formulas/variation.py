"""Crossover and mutation of weighted trees.

A change keeps the level of the subtree that it touches, and a new term enters with a weight of
zero. So a child starts close to its parent, and a few steps of fitting show what it is worth.
"""

import math
from typing import NamedTuple

import numpy as np

from geospiza.core.arrays import Floats, Indices
from geospiza.core.jit import helper
from geospiza.core.random import Stream, below, uniform
from geospiza.formulas.nodes import (
    ADD,
    DIV,
    EXP,
    LEAF,
    LOG,
    MUL,
    ONES,
    SQRT,
    SQUARE,
    Tree,
    copy_nodes,
    is_constant,
    left_of,
)

# The moves on a subtree S. T is a new term, or one from another tree.
ADD_TERM = 0  # S + c T
MODULATE = 1  # S times, or over, 1 + c T or its root or square
DAMP = 2  # S exp(c T)
MULTIPLY = 3  # S T, or S / T
REPLACE = 4  # T
WRAP = 5  # f(S)
RAISE = 6  # exp(c log S), which is printed as a power
PRUNE = 7  # An argument of S
SWAP = 8  # Another operation or column
JITTER = 9  # Other weights

MOST_NEW_NODES = 25
"""A move adds no more than this, beside what it takes from another tree."""


class Grammar(NamedTuple):
    """What trees are made of. Each list to draw from repeats its entries by their odds."""

    moves: Indices
    products: Indices  # Of MUL and DIV.
    unary: Indices
    powers: Indices  # Of SQRT and SQUARE.
    columns: Indices
    adds: bool
    entry: float  # The relative weight of a new term.
    levels: Floats  # This and the rest have an entry for the ones, each input and the target.
    leaf_sizes: Indices
    ranges: Floats


@helper(inline=False)
def vary(parent: Tree, donor: Tree, child: Tree, move: int, rules: Grammar, stream: Stream) -> int:
    """Write a changed copy of `parent` into `child`, and return its length."""
    at = len(parent) - 1
    if uniform(stream) > (0.25 if move <= MULTIPLY else 0.0):
        at = below(stream, len(parent))
    # A leaf has nothing to prune, and a function of a number is only another number.
    is_futile = parent[at]["op"] == LEAF if move == PRUNE else is_constant(parent[at])
    if is_futile & (move != REPLACE) & (move < SWAP) & (at < len(parent) - 1):
        at = int(parent[at]["parent"])
    node, start = parent[at], at + 1 - parent[at]["span"]
    level = _level(parent, at)
    end = copy_nodes(parent, 0, start if move == REPLACE else at + 1, child, 0)
    if move <= REPLACE:
        if move == MODULATE:
            end = _push(child, end, LEAF, 1.0, 1.0)
        end = _push_term(child, end, donor, move, rules, stream)
        end = _join_term(child, end, move, level, rules, stream)
    elif move == WRAP:
        end = _wrap(child, start, end, rules, stream)
    elif move == RAISE:
        child[end - 1]["weight"] = 1 / node["level"]
        end = _push(child, _push(child, end, LOG, 1.0, 0.7), EXP, 1.0, 1.0)
    elif move == PRUNE and node["op"] != LEAF:
        kept = left_of(parent, at) if node["op"] <= DIV and uniform(stream) < 0.5 else at - 1
        end = copy_nodes(parent, kept + 1 - parent[kept]["span"], kept + 1, child, start)
        if node["op"] == ADD:
            level = node["weight"] * _level(parent, kept)
    elif move == JITTER:
        for index in range(start, end):
            if child[index]["free"]:
                child[index]["weight"] *= _signed(stream, 0.9) * math.exp(2 * uniform(stream) - 1)
        level = _level(child, at)
    else:
        _swap(child, at, rules, stream)
    child[end - 1]["weight"] = level / child[end - 1]["level"]
    return copy_nodes(parent, at + 1, len(parent), child, end)


@helper
def sprout(tree: Tree, rules: Grammar, stream: Stream) -> int:
    """Write a small random tree, and return its length."""
    # Called straight from a kernel, or with a literal, the product would be compiled twice.
    return _push_product(tree, np.int64(0), rules, stream)  # type: ignore[arg-type]


@helper(inline=False)
def _push_product(tree: Tree, end: int, rules: Grammar, stream: Stream) -> int:
    """Append a random product of a few factors, and return the new end."""
    factors = 1
    while len(rules.products) and factors < 4 and uniform(stream) < 0.35:
        factors += 1
    op = _draw(rules.products, stream) if len(rules.products) and uniform(stream) < 0.3 else MUL
    if op == DIV:
        end = _push(tree, end, LEAF, 1.0, 1.0)
    for index in range(factors):
        before = _level(tree, end - 1) if index or op == DIV else 0.0
        end = _push_factor(tree, end, rules, stream)
        if before:
            level = _level(tree, end - 1)
            end = _push(tree, end, op, 1.0, before / level if op == DIV else before * level)
        op = _draw(rules.products, stream) if factors > 1 else MUL
    return end


@helper
def _push_factor(tree: Tree, end: int, rules: Grammar, stream: Stream) -> int:
    start = end
    end = _push_column(tree, end, rules, stream)
    if rules.adds and uniform(stream) < 0.12:
        end = _push_column(tree, end, rules, stream)
        tree[end - 1]["weight"] = _signed(stream, 0.4)
        end = _push(tree, end, ADD, 1.0, _level(tree, start))
    if len(rules.unary) and uniform(stream) < 0.25:
        op = _draw(rules.unary, stream)
        end = _push(tree, end, op, 1.0, _level_after(op, _level(tree, end - 1)))
    return end


@helper
def _push_term(tree: Tree, end: int, donor: Tree, move: int, rules: Grammar, stream: Stream) -> int:
    luck = uniform(stream)
    if luck < (0.5 if move == REPLACE else 0.3):
        at = below(stream, len(donor))
        return copy_nodes(donor, at + 1 - donor[at]["span"], at + 1, tree, end)
    if move == ADD_TERM and luck > 0.85:
        return _push(tree, end, LEAF, 1.0, 1.0)
    return _push_product(tree, end, rules, stream)


@helper
def _join_term(
    tree: Tree, end: int, move: int, level: float, rules: Grammar, stream: Stream
) -> int:
    """Join the term at the end of `tree` to the subtree before it, which has this level."""
    if move == REPLACE:
        return end
    term = tree[end - 1]
    share = 1.0 if move == MULTIPLY else rules.entry * (2 * uniform(stream) - 1)
    term["weight"] = share * (level if move == ADD_TERM else 1.0) / term["level"]
    if move == MODULATE:
        end = _push(tree, end, ADD, 1.0, 1.0)
        if len(rules.powers) and uniform(stream) < 0.4:
            end = _push(tree, end, _draw(rules.powers, stream), 1.0, 1.0)
    elif move == DAMP:
        end = _push(tree, end, EXP, 1.0, 1.0)
    return _push(tree, end, ADD if move == ADD_TERM else _draw(rules.products, stream), 1.0, level)


@helper
def _wrap(tree: Tree, start: int, end: int, rules: Grammar, stream: Stream) -> int:
    op, top, luck = _draw(rules.unary, stream), tree[end - 1], uniform(stream)
    if op == EXP and rules.adds and luck > 0.6:
        # exp(c S) - 1 is S, slightly bent.
        bend = _signed(stream, 0.5) * (0.05 + 0.5 * uniform(stream))
        top["weight"] = bend / top["level"]
        end = _push(tree, _push(tree, end, EXP, 1.0, 1.0), LEAF, -1.0, 1.0)
        return _push(tree, end, ADD, 1.0, bend)
    if op >= EXP and luck < 0.4:
        # In the table's own units, where an angle or an exponent may be just right.
        for at in range(start, end):
            tree[at]["weight"] = math.copysign(1.0, tree[at]["weight"])
        top["weight"] = _signed(stream, 0.5) * 2.0 ** (below(stream, 5) // 2 - 1)
    elif op >= EXP:
        top["weight"] = _signed(stream, 0.5) * math.exp(3 * uniform(stream) - 1.5) / top["level"]
    elif rules.adds and luck < 0.4:
        top["weight"] = (uniform(stream) - 0.4) / top["level"]
        end = _push(tree, _push(tree, end, LEAF, 1.0, 1.0), ADD, 1.0, 1.0)
    else:
        top["weight"] = 1 / top["level"]
    return _push(tree, end, op, 1.0, _level_after(op, _level(tree, end - 1)))


@helper
def _swap(tree: Tree, at: int, rules: Grammar, stream: Stream) -> None:
    node = tree[at]
    if node["op"] == LEAF:
        _push_column(tree, at, rules, stream)
    elif node["op"] > DIV:
        node["op"] = _draw(rules.unary, stream) if len(rules.unary) else node["op"]
        node["level"] = _level_after(int(node["op"]), _level(tree, at - 1))
    elif len(rules.products):
        adds = rules.adds and node["op"] != ADD and uniform(stream) < 0.4
        node["op"] = ADD if adds else _draw(rules.products, stream)
        node["level"] = _level(tree, left_of(tree, at))
        share = node["level"] * _signed(stream, 0.5) * 0.5 if adds else 1.0
        tree[at - 1]["weight"] = share / tree[at - 1]["level"]


@helper
def _push(tree: Tree, end: int, op: int, weight: float, level: float) -> int:
    node = tree[end]
    node["op"], node["column"], node["weight"], node["level"] = op, ONES, weight, level
    return end + 1


@helper
def _push_column(tree: Tree, end: int, rules: Grammar, stream: Stream) -> int:
    column = _draw(rules.columns, stream)
    _push(tree, end, LEAF, 1.0, rules.levels[column])
    tree[end]["column"] = column
    return end + 1


@helper
def _level(tree: Tree, at: int) -> float:
    return float(tree[at]["weight"]) * float(tree[at]["level"]) + 1e-20


@helper
def _level_after(op: int, level: float) -> float:
    """Guess the level of a function's result from that of its argument."""
    if op == SQUARE:
        return level * level
    if op < LOG:
        return math.sqrt(abs(level)) if op == SQRT else abs(level)
    return math.exp(min(level, 20.0)) if op == EXP else 0.7


@helper
def _draw(options: Indices, stream: Stream) -> int:
    return int(options[below(stream, len(options))])


@helper
def _signed(stream: Stream, chance_of_plus: float) -> float:
    return 1.0 if uniform(stream) < chance_of_plus else -1.0
