"""Simulated annealing of rule lists (Kirkpatrick, Gelatt and Vecchi 1983).

A move deletes, reorders, edits, copies, borrows or grows a rule, as in the Metropolis sampler of
Bayesian rule lists (Letham, Rudin, McCormick and Madigan 2015). New tests come from `best_test`.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from geospiza.core.arrays import Array, Floats, Indices
from geospiza.core.jit import helper, kernel
from geospiza.core.numba.intrinsics import copy_row
from geospiza.core.random import Stream, below, uniform
from geospiza.rules.best_test import Workspace, best_test
from geospiza.rules.scoring import BinnedRows, Rules, cost_of, update_rule

FEATURES_PICKED = 8
"""More gives better tests and fewer moves a second."""

# A uniform number picks the move: the first of these that it is under, or else a new rule.
_DELETE, _REORDER, _EDIT, _EDIT_AND_MOVE, _EDIT_A_COPY, _BORROW = 0.05, 0.13, 0.62, 0.65, 0.72, 0.8
# Another picks the edit of a rule's tests, or else changes how many must pass.
_DROP_TEST, _REFIT_TEST, _REPLACE_TEST, _ADD_TEST = 0.15, 0.3, 0.6, 0.9
_KEEP_CLASS = 0.8
"""An edit under this favours the rule's own class, and any other a random class."""

# The chances of a move's variations.
_REPLACE_RULE = 0.25  # An added rule takes the place of another.
_DROP_SECOND_TEST = 0.15  # Two tests may be worth nothing together though neither can go alone.
_FEWER_MISSES_ON_REPLACE, _FEWER_MISSES_ON_DROP = 0.15, 0.5
_VOTING_MOVE, _TEST_IS_VOTE = 0.4, 0.5
_NO_PULL = 0.5
_ONE_FEATURE = 0.2  # This lets in a test that pays only with a second, as in parity.
_MOST_PULL, _MOST_NEW_TESTS = 0.95, 5

MOVE = np.dtype(
    [
        ("length", np.int64),  # of the child
        ("place", np.int64),  # of its changed rule, or -1
        ("tests", np.int64),  # the most to add to that rule, each tried in turn
        ("feature", np.int64),  # that they must test, or -1
        ("aim", np.int64),  # the class that they should favour
        ("pull", np.float64),  # and how strongly
        ("voting", np.bool_),  # whether later tests may add votes
    ]
)


class Lists(NamedTuple):
    """A population. Each list has a row of `orders`, a permutation of its own slots.

    The first `lengths` of them are its rules, ending with the one that has no test, and at least
    one more is always free for a draft. `child` and `move` describe the child on trial.
    """

    rules: Rules
    orders: Indices
    lengths: Indices
    costs: Floats
    voting: bool
    child: Indices
    move: Array


@helper(inline=False)
def _move(order: Indices, source: int, target: int) -> None:
    step = 1 if target > source else -1
    for place in range(source, target, step):
        order[place], order[place + step] = order[place + step], order[place]


@helper
def _delete(child: Indices, move: Any, place: int) -> None:
    _move(child, place, len(child) - 1)
    move.length -= 1


@helper
def _draft(lists: Lists, work: Workspace, source: int, move: Any) -> None:
    """Insert a copy of the rule in the slot `source` at the move's place."""
    rules, slot = lists.rules, lists.child[move.length]
    rules.sizes[slot], rules.misses[slot] = rules.sizes[source], rules.misses[source]
    copy_row(rules.features[source], rules.features[slot])
    copy_row(rules.masks[source], rules.masks[slot])
    copy_row(rules.counts[source], work.counts[slot])
    _move(lists.child, move.length, move.place)
    move.length += 1


@helper
def _drop_test(rules: Rules, slot: int, test: int) -> int:
    """Remove a test, and return its feature."""
    feature, last = rules.features[slot, test], rules.sizes[slot] - 1
    rules.features[slot, test], rules.masks[slot, test] = (
        rules.features[slot, last],
        rules.masks[slot, last],
    )
    rules.sizes[slot] = last
    return int(feature)


@helper
def _add_test(rules: Rules, slot: int, feature: int, mask: np.uint64) -> None:
    """Add a test. Where every test must pass, two on one feature become one."""
    size = rules.sizes[slot]
    for test in range(size):
        if rules.misses[slot] == 0 and rules.features[slot, test] == feature:
            rules.masks[slot, test] &= mask
            return
    rules.features[slot, size], rules.masks[slot, size] = feature, mask
    rules.sizes[slot] = size + 1


@helper
def _propose_edit(lists: Lists, work: Workspace, slot: int, move: Any, stream: Stream) -> None:
    """Begin a change to the draft in `slot`: refit, add or drop a test, or allow other misses."""
    rules, kind = lists.rules, uniform(stream)
    if kind < _REPLACE_TEST or (kind < _ADD_TEST and rules.sizes[slot] == rules.masks.shape[1]):
        feature = _drop_test(rules, slot, below(stream, rules.sizes[slot]))
        move.tests = 1 if kind > _DROP_TEST else 0
        move.feature = feature if _DROP_TEST < kind < _REFIT_TEST else -1
        if rules.sizes[slot] > 1 and uniform(stream) < _DROP_SECOND_TEST:
            _drop_test(rules, slot, below(stream, rules.sizes[slot]))
        chance = _FEWER_MISSES_ON_REPLACE if move.tests else _FEWER_MISSES_ON_DROP
        if rules.misses[slot] and uniform(stream) < chance:
            rules.misses[slot] -= 1
    elif kind < _ADD_TEST:
        move.tests = 1 + below(stream, 2)
        rules.misses[slot] += move.voting
    elif lists.voting:
        rules.misses[slot] = max(0, rules.misses[slot] + 2 * below(stream, 2) - 1)
        move.tests = below(stream, 3)
    if uniform(stream) < _NO_PULL:
        move.pull = 0.0
    for label in range(work.counts.shape[1]):
        if work.counts[slot, label] > work.counts[slot, move.aim] and kind < _KEEP_CLASS:
            move.aim = label


@helper
def _propose(lists: Lists, member: int, work: Workspace, move: Any, stream: Stream) -> None:
    """Copy a list, and change its order or put a draft of a rule in it."""
    child, order, rules = lists.child, lists.orders[member], lists.lengths[member] - 1
    copy_row(order, child)
    move.length, move.place, move.tests, move.feature = rules + 1, -1, 0, -1
    move.aim, move.pull = below(stream, work.counts.shape[1]), _MOST_PULL * uniform(stream) ** 2
    move.voting = lists.voting and uniform(stream) < _VOTING_MOVE
    kind, place = uniform(stream) if rules else 1.0, below(stream, max(rules, 1))
    if kind < _DELETE:
        _delete(child, move, place)
        return
    if kind < _REORDER:
        _move(child, place, below(stream, rules))
        return
    source, editing = order[place], kind < _EDIT_A_COPY
    if (
        kind < _EDIT_AND_MOVE
        or rules + 2 == len(child)
        or (rules and uniform(stream) < _REPLACE_RULE)
    ):
        _delete(child, move, place if kind < _EDIT_AND_MOVE else below(stream, rules))
    move.place = place if kind < _EDIT else below(stream, move.length)
    if _EDIT_A_COPY <= kind < _BORROW:
        mate = below(stream, len(lists.lengths))
        source = lists.orders[mate, below(stream, lists.lengths[mate])]
    elif kind >= _BORROW:
        source = order[rules]
    _draft(lists, work, source, move)
    if editing:
        _propose_edit(lists, work, child[move.place], move, stream)
    elif lists.rules.sizes[source] == 0:
        move.tests = 1 + below(stream, _MOST_NEW_TESTS)


@helper
def _pick_features(features: Indices, wanted: int, stream: Stream) -> int:
    """Bring the features to look at to the front, and return their number."""
    count = min(
        len(features), 1 if wanted >= 0 or uniform(stream) < _ONE_FEATURE else FEATURES_PICKED
    )
    for place in range(count):
        other = place + below(stream, len(features) - place) if wanted < 0 else 0
        while wanted >= 0 and features[other] != wanted:
            other += 1
        features[place], features[other] = features[other], features[place]
    return count


@helper
def _try_move(
    sample: BinnedRows, lists: Lists, work: Workspace, threshold: float, stream: Stream
) -> float:
    """Add the move's tests until the child costs under `threshold`, and return its last cost."""
    move, rules, cost = lists.move[0], lists.rules, np.inf
    child, slot = lists.child[: move.length], lists.child[move.place]
    for added in range(max(move.tests, 1)):
        if move.tests:
            if rules.sizes[slot] == rules.masks.shape[1]:
                break
            if added and move.voting and uniform(stream) < _TEST_IS_VOTE:
                rules.misses[slot] += 1
            picked = work.features[: _pick_features(work.features, move.feature, stream)]
            feature, mask = best_test(
                sample, rules, child, move.place, picked, move.aim, move.pull, work, stream
            )
            _add_test(rules, slot, feature, mask)
        if move.place >= 0:
            if rules.misses[slot] >= rules.sizes[slot]:
                break
            update_rule(sample, rules, slot, work.within, work.rows)
        cost = cost_of(sample, rules, child, work.counts, work.within, np.False_)
        if cost < threshold:
            break
    return cost


@kernel
def evaluate(sample: BinnedRows, lists: Lists, work: Workspace, member: int) -> None:
    """Work out the covers, counts and cost of a list whose tests were written from outside."""
    order = lists.orders[member, : lists.lengths[member]]
    for slot in order[:-1]:
        update_rule(sample, lists.rules, slot, work.within, work.rows)
    lists.costs[member] = cost_of(sample, lists.rules, order, work.counts, work.within, np.True_)


@kernel
def anneal(
    sample: BinnedRows,
    lists: Lists,
    work: Workspace,
    children: int,
    temperature: float,
    stream: Stream,
) -> None:
    """Try so many children of each list in turn. A worse one may win, more so when hot."""
    for member in range(len(lists.lengths)):
        order = lists.orders[member]
        for _ in range(children):
            for slot in order[: lists.lengths[member]]:
                copy_row(lists.rules.counts[slot], work.counts[slot])
            _propose(lists, member, work, lists.move[0], stream)
            threshold = lists.costs[member] - temperature * math.log(1.0 - uniform(stream))
            cost = _try_move(sample, lists, work, threshold, stream)
            if cost < threshold:
                lists.lengths[member], lists.costs[member] = lists.move[0].length, cost
                copy_row(lists.child, order)
                kept = order[: lists.lengths[member]]
                cost_of(sample, lists.rules, kept, work.counts, work.within, np.True_)
