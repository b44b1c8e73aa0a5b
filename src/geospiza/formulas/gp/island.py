"""One island of the search, and a generation of genetic programming on it.

An island is an archive of the best few trees of each size, as in MAP-Elites (Mouret and Clune,
2015). So size needs no penalty: small trees never lose to large ones, and better large ones are
bred from them.
"""

import math
from typing import Any, NamedTuple, cast

import numpy as np

from geospiza.core.arrays import Array, Floats, Indices
from geospiza.core.jit import REORDERED, helper, kernel
from geospiza.core.random import Stream, below, next_word, uniform
from geospiza.formulas.gp.annotation import INVALID, annotate, has_dimension, structural_hash
from geospiza.formulas.gp.evaluation import result_of
from geospiza.formulas.gp.intervals import is_bounded
from geospiza.formulas.gp.levenberg_marquardt import EXACT, WORK, Workspace, fit
from geospiza.formulas.gp.nodes import BLOCK, NODE, Tree, aligned, copy_nodes, width_of
from geospiza.formulas.gp.variation import (
    JITTER,
    MOST_NEW_NODES,
    PRUNE,
    Grammar,
    random_tree,
    stored_tree,
    vary,
)

UNBOUNDED = 2.0
"""The factor on the error of a tree that may not be finite over the inputs' whole range."""

_PLACES = 3
_HASH_SLOTS = 1 << 15
# Errors as close as this belong to one formula, written in two ways.
_SAME = 2e-4
_WORK_A_CHILD = 40
# The chances that a tree is crossed with itself, and that a child is changed a second time.
_SELFING, _SECOND_MOVE = 0.25, 0.3
_MOST_MOVES = 4
# Fitting to one block flatters a tree by about this many rows' error for each node.
_OPTIMISM_A_NODE = 0.2
# Numba would compile `fit` again for each plain literal.
_NONE, _ONE = cast(int, np.int64(0)), cast(int, np.int64(1))


class Archive(NamedTuple):
    """Trees by size and place. An empty place has length 0 and infinite cost."""

    trees: Tree
    lengths: Indices
    costs: Floats
    previews: Floats  # The error on the first block alone.


class Island(NamedTuple):
    """An archive, the hashes of the trees that it has tried, and room to breed."""

    archive: Archive
    tried: Array
    stream: Stream
    children: Tree
    keys: Array
    bounds: Floats
    dimensions: Floats


class Generation(NamedTuple):
    """The settings of one generation."""

    work: int  # Counted, not timed, so that a seed fixes the run and threads finish together.
    max_size: int
    blocks: int
    steps: int
    migration: float  # The chance that a parent comes from the best of all islands.
    parsimony: float  # The factor on a tree's error for each constant, which matters on few rows.


def new_archive(max_size: int, length: int, places: int = _PLACES) -> Archive:
    """Return an empty archive, for trees of up to `length` nodes."""
    shape = (max_size + 1, places)
    costs = np.full(shape, np.inf)
    return Archive(np.zeros((*shape, length), NODE), np.zeros(shape, np.int64), costs, costs.copy())


def new_island(max_size: int, length: int, stream: Stream) -> Island:
    """Return an empty island."""
    room = 2 * length + MOST_NEW_NODES
    island = Island(
        archive=new_archive(max_size, length),
        tried=np.zeros(_HASH_SLOTS, np.uint32),
        stream=aligned(1, dtype=np.uint64),
        children=aligned(2, room, dtype=NODE),
        keys=aligned(room, dtype=np.uint64),
        bounds=aligned(room, 2, dtype=np.float64),
        dimensions=aligned(room, dtype=np.float64),
    )
    island.stream[:] = stream
    return island


def tree_at(archive: Archive, size: int, place: int) -> Tree:
    """Return a copy of a tree."""
    tree: Tree = archive.trees[size, place, : archive.lengths[size, place]].copy()
    return tree


def evict(archive: Archive) -> list[Tree]:
    """Empty an archive, and return its trees."""
    trees = [tree_at(archive, size, place) for size, place in np.argwhere(archive.lengths)]
    archive.lengths.fill(0)
    archive.costs.fill(np.inf)
    archive.previews.fill(np.inf)
    return trees


@kernel
def evolve(
    island: Island,
    best: Archive,
    migrants: Tree,
    lengths: Indices,
    table: Array,
    grammar: Grammar,
    plan: Generation,
    workspace: Workspace,
) -> None:
    """Score the migrants, then breed and score children until the generation's work is done.

    The large steps are all called from here, as Numba compiles them again at each level of nesting.
    """
    archive, stream, counters = island.archive, island.stream, workspace.counters
    finish, arrived = counters[WORK] + plan.work, 0
    while counters[WORK] < finish or arrived < len(lengths):
        counters[WORK] += _WORK_A_CHILD
        (tree,) = _select(archive, best, plan, stream)
        (donor,) = (tree,) if uniform(stream) < _SELFING else _select(archive, best, plan, stream)
        if len(grammar.seeds) and not (len(tree) and len(donor)):
            (tree,) = (donor,) = stored_tree(grammar.seeds, grammar, stream)
        move, moves, size, must_score = -1, 0, 0, arrived < len(lengths)
        if must_score:
            tree = island.children[1, : lengths[arrived]]
            copy_nodes(migrants[arrived], 0, len(tree), tree, 0)
            arrived += 1
        elif len(tree) and len(donor):
            move = _next_move(0, 0, grammar.moves, plan, stream)
        else:
            tree = island.children[1, : random_tree(island.children[1], grammar, stream)]
        while not size or move >= 0:
            if move >= 0:
                child, must_score = island.children[moves % 2], move == JITTER
                tree, moves = child[: vary(tree, donor, child, move, grammar, stream)], moves + 1
            size = annotate(tree, grammar.leaf_sizes, grammar.variable_powers)
            if size <= plan.max_size and len(tree) > archive.trees.shape[2]:
                size = INVALID
            move = _next_move(moves, size, grammar.moves, plan, stream) if moves else -1
        if size > plan.max_size or (
            len(grammar.dimensions)
            and not has_dimension(tree, grammar.dimensions, island.dimensions)
        ):
            continue
        if not (_is_new(tree, size, island.tried, island.keys, plan) or must_score):
            continue

        place = _worst_place(archive, size)
        penalty = 1.0
        for at in range(len(tree)):
            penalty *= plan.parsimony if tree[at]["free"] else 1.0
        worst = archive.costs[size, place]
        cutoff = worst / penalty if worst > EXACT else worst
        if plan.steps and plan.blocks > 2:
            # Most children fail on one block, which spares fitting them on all.
            hurdle = archive.previews[size, place] * (1 - _OPTIMISM_A_NODE * size / BLOCK) + EXACT
            if not fit(tree, table, _ONE, workspace, plan.steps, hurdle) < hurdle:
                continue
        cost = max(fit(tree, table, plan.blocks, workspace, plan.steps, cutoff), EXACT)
        if EXACT < cost < cutoff:
            is_safe = is_bounded(tree, grammar.ranges, workspace.values, island.bounds)
            cost *= 1.0 if is_safe else UNBOUNDED
        is_better, cost = cost < cutoff, cost * penalty if cost > EXACT else cost
        place = _place_for(archive, size, cost, place) if is_better else -1
        if place >= 0:
            archive.previews[size, place] = fit(tree, table, _ONE, workspace, _NONE, cutoff)
            _measure_levels(tree, table, 0, workspace.values)
            archive.costs[size, place], archive.lengths[size, place] = cost, len(tree)
            copy_nodes(tree, 0, len(tree), archive.trees[size, place], 0)


@helper(inline=False)
def _select(own: Archive, best: Archive, plan: Generation, stream: Stream) -> tuple[Tree]:
    """Hold a tournament among trees of about one size. The winner may be an empty place.

    Numba returns a bare array only with reference counts, which cost time.
    """
    archive = best if uniform(stream) < plan.migration else own
    top = 5 + below(stream, plan.max_size - 2)
    bits: Any = np.int64(next_word(stream))  # A byte for each rival's size, and one for its place.
    size, place, least = 0, 0, math.inf
    for _ in range(4):
        rival = min(top - ((bits & 255) * 5 >> 8), plan.max_size)
        spot, bits = (bits >> 8 & 255) * archive.costs.shape[1] >> 8, bits >> 16
        cost = archive.costs[rival, spot]
        wins = cost < least
        size, place = size + wins * (rival - size), place + wins * (spot - place)
        least = cost if wins else least
    return (archive.trees[size, place, : archive.lengths[size, place]],)


@helper
def _next_move(made: int, size: int, moves: Indices, plan: Generation, stream: Stream) -> int:
    """Return the next change to a child, or -1. One that has grown too large is cut back."""
    if size > plan.max_size:
        return PRUNE if size != INVALID and made < _MOST_MOVES else -1
    if made == 0 or (made == 1 and uniform(stream) < _SECOND_MOVE):
        return int(moves[below(stream, len(moves))])
    return -1


@helper
def _is_new(tree: Tree, size: int, tried: Array, keys: Array, plan: Generation) -> bool:
    """Remember a tree in place of an older one, and return whether the island had not tried it."""
    key = structural_hash(tree, plan.steps == 0, keys) + np.uint64(size)
    slot, mark = key & np.uint64(_HASH_SLOTS - 1), np.uint32(key >> np.uint64(32))
    is_new = tried[slot] != mark
    tried[slot] = mark
    return bool(is_new)


@helper
def _worst_place(archive: Archive, size: int) -> int:
    worst = 0
    for place in range(1, _PLACES):
        if archive.costs[size, place] > archive.costs[size, worst]:
            worst = place
    return worst


@helper
def _place_for(archive: Archive, size: int, cost: float, worst: int) -> int:
    """Return the place that a tree takes, or -1 if the island has its equal and no larger."""
    for smaller in range(size + 1):
        for place in range(_PLACES):
            other = archive.costs[smaller, place]
            if abs(other - cost) < _SAME * cost:
                return place if smaller == size and cost < other else -1
    return worst


@helper(fastmath=REORDERED)
def _measure_levels(tree: Tree, table: Array, block: int, values: Array) -> None:
    for at in range(len(tree)):
        result, _ = result_of(tree, at, table, block, values)
        total = size = np.float32(0)
        for row in range(width_of(values)):
            total, size = total + result[row], size + abs(result[row])
        tree[at]["level"] = math.copysign(size / width_of(values) + 1e-20, total)
