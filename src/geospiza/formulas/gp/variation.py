"""Crossover and mutation of weighted trees.

A change keeps the level of the subtree that it touches, and a new term enters with a weight of
zero. So a child starts close to its parent, and a few steps of fitting show what it is worth.
"""

import math
from typing import NamedTuple

import numpy as np

from geospiza.core.arrays import Array, Floats, Indices
from geospiza.core.jit import helper
from geospiza.core.random import Stream, below, uniform
from geospiza.formulas.gp.nodes import (
    ADD,
    DIV,
    EXP,
    LEAF,
    LOG,
    MUL,
    OP_BITS,
    POW,
    SQRT,
    SQUARE,
    Tree,
    copy_nodes,
    is_constant,
    left_of,
)

# The moves on a subtree S. T is a new term, or one from another tree.
COMBINE = 0  # g(S, T), for a function of two arguments such as the minimum
ADD_TERM = 1  # S + c T
MODULATE = 2  # S times, or over, 1 + c T or its root or square
DAMP = 3  # S exp(c T)
MULTIPLY = 4  # S T, or S / T
REPLACE = 5  # T
WRAP = 6  # f(S)
RAISE = 7  # S**c
PRUNE = 8  # An argument of S
SWAP = 9  # Another operation or column
JITTER = 10  # Other weights

MOST_NEW_NODES = 25
"""A move adds no more than this, beside what it takes from another tree."""

# The chance that a new term or factor joins the whole tree, and not a random subtree.
_AT_ROOT = 0.25
# The chance that a term comes from another tree, by subtree crossover (Koza, 1992).
_CROSSOVER, _CROSSOVER_IN_REPLACING = 0.3, 0.5
_CONSTANT_TERM, _CONSTANT_ARGUMENT = 0.15, 0.5
_STORED_TERM = 0.5
# A random term is a product. These are its chances of each further factor, and of having no
# numerator; then a factor's chances of being a sum, and of being wrapped in a function.
_FURTHER_FACTOR, _RECIPROCAL, _SUM, _FUNCTION = 0.35, 0.3, 0.12, 0.25
_MOST_FACTORS = 4
_TRIES = 16


class Grammar(NamedTuple):
    """What trees are made of. Each list to draw from repeats its entries by their odds."""

    moves: Indices
    products: Indices  # Of MUL and DIV.
    unary: Indices
    binary: Indices  # Of the other operations on two arguments.
    powers: Indices  # Of SQRT and SQUARE.
    columns: Indices
    adds: bool
    variable_powers: bool
    entry: float  # The relative weight of a new term.
    levels: Floats  # This and the rest have an entry for the ones, each input and the target.
    leaf_sizes: Indices
    ranges: Floats
    dimensions: Floats  # Empty if there are no physical units.
    permitted: Array  # Whether each part of a template may read each column.
    stored: Tree  # Trees one after another, which the next two give by their roots.
    seeds: Indices  # If there are any, a search starts from these and not from random trees.
    donors: Indices  # Terms that respect the physical units, as random ones seldom do.


@helper(inline=False)
def vary(
    parent: Tree, donor: Tree, child: Tree, move: int, grammar: Grammar, stream: Stream
) -> int:
    """Write a changed copy of `parent` into `child`, and return its length."""
    at = _random_node(parent, stream)
    if at < 0:
        return copy_nodes(parent, 0, len(parent), child, 0)
    to_root = move <= MULTIPLY and uniform(stream) < _AT_ROOT
    # A leaf has nothing to prune, and a function of a number is only another number.
    is_futile = parent[at]["op"] == LEAF if move == PRUNE else is_constant(parent[at])
    climbs = to_root | (is_futile & (move != REPLACE) & (move < SWAP))
    while climbs and at < len(parent) - 1 and parent[parent[at]["parent"]]["part"] >= 0:
        at, climbs = int(parent[at]["parent"]), to_root
    node, start = parent[at], at + 1 - parent[at]["span"]
    level = _level(parent, at)
    end = copy_nodes(parent, 0, start if move == REPLACE else at + 1, child, 0)
    if (move == COMBINE) | (move == RAISE):
        child[at]["weight"] = 1 / node["level"]
    if move <= REPLACE:
        if move == MODULATE:
            end = _push(child, end, LEAF, 1.0, 1.0)
        end = _push_term(child, end, donor, move, grammar, stream)
        end = _join_term(child, end, move, level, grammar, stream)
    elif move == WRAP:
        end = _wrap(child, start, end, grammar, stream)
    elif move == RAISE:
        end = _push(child, _push(child, end, LEAF, 1.0, 1.0), POW, 1.0, 1.0)
    elif move == PRUNE and node["op"] != LEAF:
        kept = left_of(parent, at) if node["op"] < SQUARE and uniform(stream) < 0.5 else at - 1
        end = copy_nodes(parent, kept + 1 - parent[kept]["span"], kept + 1, child, start)
        if node["op"] == ADD:
            level = node["weight"] * _level(parent, kept)
    elif move == JITTER:
        for index in range(start, end):
            if child[index]["free"]:
                child[index]["weight"] *= _signed(stream, 0.9) * math.exp(2 * uniform(stream) - 1)
        level = _level(child, at)
    else:
        _swap(child, at, grammar, stream)
    child[end - 1]["weight"] = level / child[end - 1]["level"]
    if len(grammar.permitted):
        _move_into_part(child[start:end], node["part"], grammar, stream)
    return copy_nodes(parent, at + 1, len(parent), child, end)


@helper
def stored_tree(roots: Indices, grammar: Grammar, stream: Stream) -> tuple[Tree]:
    """Return one of the stored trees. Numba returns a bare array only with reference counts."""
    root = _draw(roots, stream)
    return (grammar.stored[root + 1 - grammar.stored[root]["span"] : root + 1],)


@helper
def _random_node(tree: Tree, stream: Stream) -> int:
    """Return a node that may be changed, or -1 if a few tries find none."""
    for _ in range(_TRIES):
        at = below(stream, len(tree))
        if tree[at]["part"] >= 0:
            return at
    return -1


@helper
def _move_into_part(nodes: Tree, part: int, grammar: Grammar, stream: Stream) -> None:
    """Mark nodes as of a template's part, and have them read only the columns that it may."""
    for at in range(len(nodes)):
        node = nodes[at]
        node["part"] = part
        while node["op"] == LEAF and not grammar.permitted[part, node["column"]]:
            node["column"] = _draw(grammar.columns, stream)


@helper
def random_tree(tree: Tree, grammar: Grammar, stream: Stream) -> int:
    """Write a small random tree, and return its length."""
    # Called straight from a kernel, or with a literal, the product would be compiled twice.
    return _push_product(tree, np.int64(0), grammar, stream)  # type: ignore[arg-type]


@helper(inline=False)
def _push_product(tree: Tree, end: int, grammar: Grammar, stream: Stream) -> int:
    """Append a random product of a few factors, and return the new end."""
    factors = 1
    while len(grammar.products) and factors < _MOST_FACTORS and uniform(stream) < _FURTHER_FACTOR:
        factors += 1
    may_invert = len(grammar.products) and uniform(stream) < _RECIPROCAL
    op = _draw(grammar.products, stream) if may_invert else MUL
    if op == DIV:
        end = _push(tree, end, LEAF, 1.0, 1.0)
    for index in range(factors):
        before = _level(tree, end - 1) if index or op == DIV else 0.0
        end = _push_factor(tree, end, grammar, stream)
        if before:
            level = _level(tree, end - 1)
            end = _push(tree, end, op, 1.0, before / level if op == DIV else before * level)
        op = _draw(grammar.products, stream) if factors > 1 else MUL
    return end


@helper
def _push_factor(tree: Tree, end: int, grammar: Grammar, stream: Stream) -> int:
    start = end
    end = _push_column(tree, end, grammar, stream)
    if grammar.adds and uniform(stream) < _SUM:
        end = _push_column(tree, end, grammar, stream)
        tree[end - 1]["weight"] = _signed(stream, 0.4)
        end = _push(tree, end, ADD, 1.0, _level(tree, start))
    if len(grammar.unary) and uniform(stream) < _FUNCTION:
        op = _draw(grammar.unary, stream)
        end = _push(tree, end, op, 1.0, _level_after(op, _level(tree, end - 1)))
    return end


@helper
def _push_term(
    tree: Tree, end: int, donor: Tree, move: int, grammar: Grammar, stream: Stream
) -> int:
    luck, at = uniform(stream), _random_node(donor, stream)
    crosses = at >= 0 and luck < (_CROSSOVER_IN_REPLACING if move == REPLACE else _CROSSOVER)
    if len(grammar.donors) and uniform(stream) < _STORED_TERM:
        (donor,) = stored_tree(grammar.donors, grammar, stream)
        crosses, at = True, len(donor) - 1
    if crosses:
        return copy_nodes(donor, at + 1 - donor[at]["span"], at + 1, tree, end)
    if move <= ADD_TERM and 1 - luck < (_CONSTANT_TERM if move == ADD_TERM else _CONSTANT_ARGUMENT):
        return _push(tree, end, LEAF, 1.0, 1.0)
    return _push_product(tree, end, grammar, stream)


@helper
def _join_term(
    tree: Tree, end: int, move: int, level: float, grammar: Grammar, stream: Stream
) -> int:
    """Join the term at the end of `tree` to the subtree before it, which has this level."""
    if move == REPLACE:
        return end
    term = tree[end - 1]
    if move == COMBINE:
        term["weight"] = 2 * uniform(stream) / term["level"]
        return _push(tree, end, _draw(grammar.binary, stream), 1.0, 1.0)
    share = 1.0 if move == MULTIPLY else grammar.entry * (2 * uniform(stream) - 1)
    term["weight"] = share * (level if move == ADD_TERM else 1.0) / term["level"]
    if move == MODULATE:
        end = _push(tree, end, ADD, 1.0, 1.0)
        if len(grammar.powers) and uniform(stream) < 0.4:
            end = _push(tree, end, _draw(grammar.powers, stream), 1.0, 1.0)
    elif move == DAMP:
        end = _push(tree, end, EXP, 1.0, 1.0)
    return _push(
        tree, end, ADD if move == ADD_TERM else _draw(grammar.products, stream), 1.0, level
    )


@helper
def _wrap(tree: Tree, start: int, end: int, grammar: Grammar, stream: Stream) -> int:
    op, top, luck = _draw(grammar.unary, stream), tree[end - 1], uniform(stream)
    if op == EXP and grammar.adds and luck > 0.6:
        # exp(c S) - 1 is S, slightly bent.
        bend = _signed(stream, 0.5) * (0.05 + 0.5 * uniform(stream))
        top["weight"] = bend / top["level"]
        end = _push(tree, _push(tree, end, EXP, 1.0, 1.0), LEAF, -1.0, 1.0)
        return _push(tree, end, ADD, 1.0, bend)
    if op >= EXP and luck < 0.4:
        # In the table's own scalings, where an angle or an exponent may be just right.
        for at in range(start, end):
            tree[at]["weight"] = math.copysign(1.0, tree[at]["weight"])
        top["weight"] = _signed(stream, 0.5) * 2.0 ** (below(stream, 5) // 2 - 1)
    elif op >= EXP:
        top["weight"] = _signed(stream, 0.5) * math.exp(3 * uniform(stream) - 1.5) / top["level"]
    elif grammar.adds and luck < 0.4:
        top["weight"] = (uniform(stream) - 0.4) / top["level"]
        end = _push(tree, _push(tree, end, LEAF, 1.0, 1.0), ADD, 1.0, 1.0)
    else:
        top["weight"] = 1 / top["level"]
    return _push(tree, end, op, 1.0, _level_after(op, _level(tree, end - 1)))


@helper
def _swap(tree: Tree, at: int, grammar: Grammar, stream: Stream) -> None:
    node = tree[at]
    if node["op"] == LEAF:
        _push_column(tree, at, grammar, stream)
    elif node["op"] >= SQUARE:
        if len(grammar.unary):
            op = _draw(grammar.unary, stream)
            _push(tree, at, op, 1.0, _level_after(op, _level(tree, at - 1)))
    elif node["op"] > DIV and len(grammar.binary):
        _push(tree, at, _draw(grammar.binary, stream), 1.0, node["level"])
    elif len(grammar.products):
        adds = grammar.adds and node["op"] != ADD and uniform(stream) < 0.4
        node["op"] = ADD if adds else _draw(grammar.products, stream)
        node["level"] = _level(tree, left_of(tree, at))
        share = node["level"] * _signed(stream, 0.5) * 0.5 if adds else 1.0
        tree[at - 1]["weight"] = share / tree[at - 1]["level"]


@helper
def _push(tree: Tree, end: int, op: int, weight: float, level: float) -> int:
    node = tree[end]
    node["op"], node["column"], node["part"] = op & ((1 << OP_BITS) - 1), op >> OP_BITS, 0
    node["weight"], node["level"] = weight, level
    return end + 1


@helper
def _push_column(tree: Tree, end: int, grammar: Grammar, stream: Stream) -> int:
    column = _draw(grammar.columns, stream)
    _push(tree, end, LEAF, 1.0, grammar.levels[column])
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
