"""One population, and a generation of its life.

An island keeps the best few trees of each size, so size needs no penalty: small trees never lose
to large ones, and are the stock from which better large ones are bred.
"""

import math
from typing import Any, NamedTuple, cast

import numpy as np

from geospiza.core.arrays import Array, Floats, Indices
from geospiza.core.jit import REORDERED, helper, kernel
from geospiza.core.random import Stream, below, next_word, uniform
from geospiza.formulas.constants import EXACT, WORK, Bench, fit
from geospiza.formulas.evaluate import result_of
from geospiza.formulas.intervals import is_bounded
from geospiza.formulas.nodes import BLOCK, NODE, Tree, aligned, copy_nodes
from geospiza.formulas.structure import POINTLESS, fingerprint, survey
from geospiza.formulas.variation import JITTER, MOST_NEW_NODES, PRUNE, Grammar, sprout, vary

UNBOUNDED = 2.0
"""The factor on the error of a tree that may not be finite over the inputs' whole range."""

_PLACES = 3
_MEMORY = 1 << 15
# Errors as close as this belong to one formula, written in two ways.
_SAME = 2e-4
_WORK_A_CHILD = 40
# Numba would compile `fit` again for each plain literal.
_NONE, _ONE = cast(int, np.int64(0)), cast(int, np.int64(1))


class Stock(NamedTuple):
    """Trees by size and place. An empty place has length 0 and infinite cost."""

    trees: Tree
    lengths: Indices
    costs: Floats
    previews: Floats  # The error on the first block alone.


class Island(NamedTuple):
    """A population, the fingerprints that it has tried, and room to breed."""

    stock: Stock
    tried: Array
    stream: Stream
    drafts: Tree
    keys: Array
    bounds: Floats


class Plan(NamedTuple):
    """The terms of one generation."""

    work: int  # Counted, not timed, so that a seed fixes the run and threads finish together.
    max_size: int
    blocks: int
    steps: int
    borrowing: float  # The chance that a parent comes from the best of all islands.


def new_stock(max_size: int, places: int = _PLACES) -> Stock:
    """Return an empty stock."""
    shape = (max_size + 1, places)
    trees = np.zeros((*shape, max_size), NODE)
    return Stock(trees, np.zeros(shape, np.int64), np.full(shape, np.inf), np.full(shape, np.inf))


def new_island(max_size: int, stream: Stream) -> Island:
    """Return an empty island."""
    room = 2 * max_size + MOST_NEW_NODES
    island = Island(
        stock=new_stock(max_size),
        tried=np.zeros(_MEMORY, np.uint32),
        stream=aligned(1, dtype=np.uint64),
        drafts=aligned(2, room, dtype=NODE),
        keys=aligned(room, dtype=np.uint64),
        bounds=aligned(room, 2, dtype=np.float64),
    )
    island.stream[:] = stream
    return island


@kernel
def live(
    island: Island,
    best: Stock,
    arrivals: Tree,
    lengths: Indices,
    table: Array,
    rules: Grammar,
    plan: Plan,
    bench: Bench,
) -> None:
    """Judge the arrivals, then breed and judge children until the generation's work is done.

    The large steps are all called from here, as Numba compiles them again at each level of nesting.
    """
    stock, stream, tally = island.stock, island.stream, bench.tally
    finish, arrived = tally[WORK] + plan.work, 0
    while tally[WORK] < finish or arrived < len(lengths):
        tally[WORK] += _WORK_A_CHILD
        (tree,) = _select(stock, best, plan, stream)
        (donor,) = (tree,) if uniform(stream) < 0.25 else _select(stock, best, plan, stream)
        if arrived < len(lengths):
            tree, anew = island.drafts[0, : lengths[arrived]], True
            copy_nodes(arrivals[arrived], 0, len(tree), tree, 0)
            size, arrived = survey(tree, rules.leaf_sizes), arrived + 1
        elif len(tree) and len(donor):
            size, drafts, move, anew = 0, 0, _next_move(0, 0, rules.moves, plan, stream), False
            while move >= 0:
                child, anew = island.drafts[drafts % 2], move == JITTER
                tree = child[: vary(tree, donor, child, move, rules, stream)]
                size, drafts = survey(tree, rules.leaf_sizes), drafts + 1
                move = _next_move(drafts, size, rules.moves, plan, stream)
        else:
            tree, anew = island.drafts[0, : sprout(island.drafts[0], rules, stream)], False
            size = survey(tree, rules.leaf_sizes)
        if size > plan.max_size or not (
            _is_new(tree, size, island.tried, island.keys, plan) or anew
        ):
            continue

        place = _worst_place(stock, size)
        bar = stock.costs[size, place]
        if plan.steps and plan.blocks > 2:
            # Most children fail on one block. Fitting to so few rows flatters, by a known share.
            hurdle = stock.previews[size, place] * (1 - 0.2 * size / BLOCK) + EXACT
            if not fit(tree, table, _ONE, bench, plan.steps, hurdle) < hurdle:
                continue
        cost = max(fit(tree, table, plan.blocks, bench, plan.steps, bar), EXACT)
        if EXACT < cost < bar and not is_bounded(tree, rules.ranges, island.bounds):
            cost *= UNBOUNDED
        place = _place_for(stock, size, cost, place) if cost < bar else -1
        if place >= 0:
            stock.previews[size, place] = fit(tree, table, _ONE, bench, _NONE, bar)
            _measure_levels(tree, table, 0, bench.values)
            stock.costs[size, place], stock.lengths[size, place] = cost, len(tree)
            copy_nodes(tree, 0, len(tree), stock.trees[size, place], 0)


@helper(inline=False)
def _select(own: Stock, best: Stock, plan: Plan, stream: Stream) -> tuple[Tree]:
    """Hold a tournament among trees of about one size. The winner may be an empty place.

    Numba returns a bare array only with reference counts, which cost time.
    """
    stock = best if uniform(stream) < plan.borrowing else own
    top = 5 + below(stream, plan.max_size - 2)
    bits: Any = np.int64(next_word(stream))  # A byte for each rival's size, and one for its place.
    size, place, least = 0, 0, math.inf
    for _ in range(4):
        rival = min(top - ((bits & 255) * 5 >> 8), plan.max_size)
        spot, bits = (bits >> 8 & 255) * stock.costs.shape[1] >> 8, bits >> 16
        cost = stock.costs[rival, spot]
        wins = cost < least
        size, place = size + wins * (rival - size), place + wins * (spot - place)
        least = cost if wins else least
    return (stock.trees[size, place, : stock.lengths[size, place]],)


@helper
def _next_move(drafts: int, size: int, moves: Indices, plan: Plan, stream: Stream) -> int:
    """Return the next change to a child, or -1. One that has grown too large is cut back."""
    if size > plan.max_size:
        return PRUNE if size != POINTLESS and drafts < 4 else -1
    if drafts == 0 or (drafts == 1 and uniform(stream) < 0.3):
        return int(moves[below(stream, len(moves))])
    return -1


@helper
def _is_new(tree: Tree, size: int, tried: Array, keys: Array, plan: Plan) -> bool:
    """Remember a tree in place of an older one, and return whether the island had not tried it."""
    key = fingerprint(tree, plan.steps == 0, keys) + np.uint64(size)
    slot, mark = key & np.uint64(_MEMORY - 1), np.uint32(key >> np.uint64(32))
    is_new = tried[slot] != mark
    tried[slot] = mark
    return bool(is_new)


@helper
def _worst_place(stock: Stock, size: int) -> int:
    worst = 0
    for place in range(1, _PLACES):
        if stock.costs[size, place] > stock.costs[size, worst]:
            worst = place
    return worst


@helper
def _place_for(stock: Stock, size: int, cost: float, worst: int) -> int:
    """Return the place that a tree takes, or -1 if the island has its equal and no larger."""
    for smaller in range(size + 1):
        for place in range(_PLACES):
            other = stock.costs[smaller, place]
            if abs(other - cost) < _SAME * cost:
                return place if smaller == size and cost < other else -1
    return worst


@helper(fastmath=REORDERED)
def _measure_levels(tree: Tree, table: Array, block: int, values: Array) -> None:
    for at in range(len(tree)):
        result, _ = result_of(tree, at, table, block, values)
        total = size = np.float32(0)
        for row in range(BLOCK):
            total, size = total + result[row], size + abs(result[row])
        tree[at]["level"] = math.copysign(size / BLOCK + 1e-20, total)
