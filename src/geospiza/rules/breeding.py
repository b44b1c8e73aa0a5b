"""Mutation and crossover of rule lists. A child replaces its parent by Metropolis's rule."""

import math
from typing import Any, NamedTuple

import numpy as np

from geospiza.core.arrays import Array, Floats, Indices
from geospiza.core.jit import helper, kernel
from geospiza.core.numba.intrinsics import copy_row
from geospiza.core.random import Stream, below, uniform
from geospiza.rules.guidance import Room, best_test
from geospiza.rules.scoring import Rules, Sample, cost_of, settle

FEATURES_PICKED = 8

PLAN = np.dtype(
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
    one more is always free for a draft. `child` and `plan` are room for one child.
    """

    rules: Rules
    orders: Indices
    lengths: Indices
    costs: Floats
    voting: bool
    child: Indices
    plan: Array


@helper(inline=False)
def _move(order: Indices, source: int, target: int) -> None:
    step = 1 if target > source else -1
    for place in range(source, target, step):
        order[place], order[place + step] = order[place + step], order[place]


@helper
def _delete(child: Indices, plan: Any, place: int) -> None:
    _move(child, place, len(child) - 1)
    plan.length -= 1


@helper
def _draft(lists: Lists, room: Room, source: int, plan: Any) -> None:
    """Insert a copy of the rule in the slot `source` at the planned place."""
    rules, slot = lists.rules, lists.child[plan.length]
    rules.sizes[slot], rules.misses[slot] = rules.sizes[source], rules.misses[source]
    copy_row(rules.features[source], rules.features[slot])
    copy_row(rules.masks[source], rules.masks[slot])
    copy_row(rules.counts[source], room.counts[slot])
    _move(lists.child, plan.length, plan.place)
    plan.length += 1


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
def _plan_edit(lists: Lists, room: Room, slot: int, plan: Any, stream: Stream) -> None:
    """Begin a change to the draft in `slot`: refit, add or drop a test, or allow other misses."""
    rules, kind = lists.rules, uniform(stream)
    if kind < 0.6 or (kind < 0.9 and rules.sizes[slot] == rules.masks.shape[1]):
        feature = _drop_test(rules, slot, below(stream, rules.sizes[slot]))
        plan.tests = 1 if kind > 0.15 else 0
        plan.feature = feature if 0.15 < kind < 0.3 else -1
        # Two tests may be worth nothing together though neither can go alone.
        if rules.sizes[slot] > 1 and uniform(stream) < 0.15:
            _drop_test(rules, slot, below(stream, rules.sizes[slot]))
        if rules.misses[slot] and uniform(stream) < (0.15 if plan.tests else 0.5):
            rules.misses[slot] -= 1
    elif kind < 0.9:
        plan.tests = 1 + below(stream, 2)
        rules.misses[slot] += plan.voting
    elif lists.voting:
        rules.misses[slot] = max(0, rules.misses[slot] + 2 * below(stream, 2) - 1)
        plan.tests = below(stream, 3)
    if uniform(stream) < 0.5:
        plan.pull = 0.0
    for label in range(room.counts.shape[1]):
        if room.counts[slot, label] > room.counts[slot, plan.aim] and kind < 0.8:
            plan.aim = label


@helper
def _plan_child(lists: Lists, member: int, room: Room, plan: Any, stream: Stream) -> None:
    """Copy a list, and change its order or put a draft of a rule in it."""
    child, order, rules = lists.child, lists.orders[member], lists.lengths[member] - 1
    copy_row(order, child)
    plan.length, plan.place, plan.tests, plan.feature = rules + 1, -1, 0, -1
    plan.aim, plan.pull = below(stream, room.counts.shape[1]), 0.95 * uniform(stream) ** 2
    plan.voting = lists.voting and uniform(stream) < 0.4
    kind, place = uniform(stream) if rules else 1.0, below(stream, max(rules, 1))
    if kind < 0.05:
        _delete(child, plan, place)
        return
    if kind < 0.13:
        _move(child, place, below(stream, rules))
        return
    source, editing = order[place], kind < 0.72
    if kind < 0.65 or rules + 2 == len(child) or (rules and uniform(stream) < 0.25):
        _delete(child, plan, place if kind < 0.65 else below(stream, rules))
    plan.place = place if kind < 0.62 else below(stream, plan.length)
    if 0.72 <= kind < 0.8:
        mate = below(stream, len(lists.lengths))
        source = lists.orders[mate, below(stream, lists.lengths[mate])]
    elif kind >= 0.8:
        source = order[rules]
    _draft(lists, room, source, plan)
    if editing:
        _plan_edit(lists, room, child[plan.place], plan, stream)
    elif lists.rules.sizes[source] == 0:
        plan.tests = 1 + below(stream, 5)


@helper
def _pick_features(features: Indices, wanted: int, stream: Stream) -> int:
    """Bring the features to look at to the front, and return their number.

    Now and then there is only one, which lets in a test that pays only with a second.
    """
    count = min(len(features), 1 if wanted >= 0 or uniform(stream) < 0.2 else FEATURES_PICKED)
    for place in range(count):
        other = place + below(stream, len(features) - place) if wanted < 0 else 0
        while wanted >= 0 and features[other] != wanted:
            other += 1
        features[place], features[other] = features[other], features[place]
    return count


@helper
def _try_child(sample: Sample, lists: Lists, room: Room, bar: float, stream: Stream) -> float:
    """Carry out the plan until the child costs less than `bar`, and return its last cost."""
    plan, rules, cost = lists.plan[0], lists.rules, np.inf
    child, slot = lists.child[: plan.length], lists.child[plan.place]
    for added in range(max(plan.tests, 1)):
        if plan.tests:
            if rules.sizes[slot] == rules.masks.shape[1]:
                break
            if added and plan.voting and uniform(stream) < 0.5:
                rules.misses[slot] += 1
            picked = room.features[: _pick_features(room.features, plan.feature, stream)]
            feature, mask = best_test(
                sample, rules, child, plan.place, picked, plan.aim, plan.pull, room, stream
            )
            _add_test(rules, slot, feature, mask)
        if plan.place >= 0:
            if rules.misses[slot] >= rules.sizes[slot]:
                break
            settle(sample, rules, slot, room.within, room.rows)
        cost = cost_of(sample, rules, child, room.counts, room.within, np.False_)
        if cost < bar:
            break
    return cost


@kernel
def appraise(sample: Sample, lists: Lists, room: Room, member: int) -> None:
    """Work out the covers, counts and cost of a list whose tests were written from outside."""
    order = lists.orders[member, : lists.lengths[member]]
    for slot in order[:-1]:
        settle(sample, lists.rules, slot, room.within, room.rows)
    lists.costs[member] = cost_of(sample, lists.rules, order, room.counts, room.within, np.True_)


@kernel
def breed(
    sample: Sample, lists: Lists, room: Room, children: int, temperature: float, stream: Stream
) -> None:
    """Try so many children of each list in turn. A worse one may win, more so when hot."""
    for member in range(len(lists.lengths)):
        order = lists.orders[member]
        for _ in range(children):
            for slot in order[: lists.lengths[member]]:
                copy_row(lists.rules.counts[slot], room.counts[slot])
            _plan_child(lists, member, room, lists.plan[0], stream)
            bar = lists.costs[member] - temperature * math.log(1.0 - uniform(stream))
            cost = _try_child(sample, lists, room, bar, stream)
            if cost < bar:
                lists.lengths[member], lists.costs[member] = lists.plan[0].length, cost
                copy_row(lists.child, order)
                kept = order[: lists.lengths[member]]
                cost_of(sample, lists.rules, kept, room.counts, room.within, np.True_)
