"""Mutations of programs (Poli, Langdon and McPhee, 2008).

The rate is per program, and 0.5 by default.
"""

import math
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, cast

import numpy as np

from geospiza.core.arrays import Array, Floats, Indices
from geospiza.core.calls import Call
from geospiza.core.jit import helper
from geospiza.core.random import Stream, below, normal, uniform
from geospiza.operators.mutation import Mutation, over_genomes
from geospiza.operators.tree_crossover import PROGRAMS, copy_nodes, graft, list_varied_nodes
from geospiza.spaces.genes import Genes, clip
from geospiza.spaces.trees.genes import (
    CHOICES,
    END,
    LEVEL,
    Rules,
    TreeGenes,
    grow,
    measure,
    put_symbol,
    symbol_at,
)

_SUBTREE, _POINT, _HOIST, _CONSTANT = range(4)
_NEW_DEPTH = 3
_DECADES = 4.0


@dataclass(frozen=True)
class TreeMutation(Mutation):
    """Make one change of a kind drawn at random: subtree, point, hoist or constant."""

    kinds = PROGRAMS
    per_genome = True
    # The odds of each kind. They share one kernel, so that one compilation serves all.
    odds: ClassVar[tuple[float, ...]] = (0.4, 0.3, 0.1, 0.2)

    def apply(self, genes: Genes, block: Array, stream: Stream) -> Call:
        trees, odds = cast(TreeGenes, genes), np.array(self.odds, float)
        if odds[:_CONSTANT].any() and not (trees.rules.low < trees.rules.high).any():
            odds[_CONSTANT] = 0
        scratch = trees.survey(), trees.survey(), np.empty((2, genes.size))
        return partial(
            _mutate_batch, block, self.rate, stream, trees.rules, odds.cumsum(), *scratch
        )


@dataclass(frozen=True)
class SubtreeMutation(TreeMutation):
    """Replace a subtree with a new one of depth 0 to 3."""

    odds = (1, 0, 0, 0)


@dataclass(frozen=True)
class PointMutation(TreeMutation):
    """Replace one node with another that takes and gives the same types."""

    odds = (0, 1, 0, 0)


@dataclass(frozen=True)
class HoistMutation(TreeMutation):
    """Replace a subtree with one of its own subtrees, which shrinks the program."""

    odds = (0, 0, 1, 0)


@dataclass(frozen=True)
class ConstantMutation(TreeMutation):
    """Move one random constant by a Gaussian step, from a third of its range down four decades."""

    odds = (0, 0, 0, 1)


@helper
def _regrow(
    tree: Floats,
    cut: int,
    rules: Rules,
    survey: Indices,
    pending: Indices,
    scion: Floats,
    stream: Stream,
) -> int:
    """Grow a subtree that fits at `cut` into `scion`, and return its size."""
    kind = rules.returns[symbol_at(tree, cut)]
    room = len(tree) // 2 - survey[END, 0] + survey[END, cut] - cut
    depth = min(below(stream, _NEW_DEPTH + 1), rules.max_depth - survey[LEVEL, cut])
    return grow(scion, rules, kind, depth, room, uniform(stream), pending, stream)


@helper
def _find_descendant(tree: Floats, cut: int, rules: Rules, survey: Indices, stream: Stream) -> int:
    """Draw a node of the same type from below `cut`; `cut` itself if there is none."""
    chosen, count = cut, 0
    for node in range(cut + 1, survey[END, cut]):
        if rules.returns[symbol_at(tree, node)] == rules.returns[symbol_at(tree, cut)]:
            count += 1
            if below(stream, count) == 0:
                chosen = node
    return chosen


@helper
def _find_substitute(symbol: int, rules: Rules, stream: Stream) -> int:
    """Draw a symbol with the same types that changes the node; `symbol` itself if none does."""
    chosen, count = symbol, 0
    for other in range(1, len(rules.arity)):
        suits = other != symbol or rules.low[symbol] < rules.high[symbol]
        suits &= rules.returns[other] == rules.returns[symbol]
        for argument in range(rules.takes.shape[1]):
            suits &= rules.takes[other, argument] == rules.takes[symbol, argument]
        count += suits
        if suits and below(stream, count) == 0:
            chosen = other
    return chosen


@helper
def _nudge(tree: Floats, node: int, rules: Rules, stream: Stream) -> None:
    symbol, value = symbol_at(tree, node), tree[2 * node + 1]
    low, high = rules.low[symbol], rules.high[symbol]
    share = normal(stream) / 3 * math.exp(-math.log(10.0) * _DECADES * uniform(stream))
    step = share * (high - low)
    if rules.log[symbol]:
        step = value * math.expm1(share * (math.log(high) - math.log(low)))
    if rules.whole[symbol]:
        step = math.copysign(max(1.0, np.rint(abs(step))), step)
    if value == (high if step > 0 else low):
        step = -step
    tree[2 * node + 1] = clip(value + step, low, high)


@helper
def _list_targets(tree: Floats, way: int, rules: Rules, survey: Indices) -> int:
    """Make the choices the nodes that this kind of mutation can work on."""
    count = 0
    for at in range(list_varied_nodes(tree, survey[END, 0], rules, survey)):
        node = survey[CHOICES, at]
        symbol = symbol_at(tree, node)
        survey[CHOICES, count] = node
        if way == _CONSTANT:
            count += rules.low[symbol] < rules.high[symbol]
        else:
            count += way != _HOIST or rules.branches[symbol]
    return count


@helper
def _mutate(
    tree: Floats,
    stream: Stream,
    rules: Rules,
    odds: Floats,
    survey: Indices,
    pending: Indices,
    spare: Floats,
) -> None:
    draw, way = uniform(stream) * odds[-1], 0
    while odds[way] <= draw:
        way += 1
    size = measure(tree, rules.arity, survey)
    count = _list_targets(tree, way, rules, survey)
    if count == 0:
        return
    cut = survey[CHOICES, below(stream, count)]
    if way == _CONSTANT:
        _nudge(tree, cut, rules, stream)
    elif way == _POINT:
        put_symbol(tree, cut, _find_substitute(symbol_at(tree, cut), rules, stream), rules, stream)
    else:
        stock, scion = spare[0], spare[1]
        copy_nodes(tree, 0, size, stock, 0)
        if way == _HOIST:
            start = _find_descendant(tree, cut, rules, survey, stream)
            scion, stop = stock, survey[END, start]
        else:
            start, stop = 0, _regrow(tree, cut, rules, survey, pending, scion, stream)
        graft(stock, survey, cut, scion, start, stop, tree)


_mutate_batch = over_genomes(_mutate)
