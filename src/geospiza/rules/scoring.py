"""Rule lists as the search holds them, and what each one costs.

A column's values fall into at most 64 bins, so a test is one word: the bins that pass. A set of
rows is a row of words too, and each word holds rows of one class, so counting is a population
count. A list's cost, in nats, is its loss on the rows plus the price of its rules: a
minimum description length (Rissanen 1978) for a decision list (Rivest 1987).
"""

import math
from typing import NamedTuple

import numpy as np

from geospiza.core.arrays import Array, Floats, Indices
from geospiza.core.bitsets import NONE, ONE, bit, lowest_bits
from geospiza.core.jit import helper
from geospiza.core.numba.intrinsics import copy_row, count_ones, trailing_zeros

MISSING = ONE
"""Bin 0 holds the gaps. The last bin of a category holds every value without a bin of its own."""
NEGATION_PRICE = 0.01
"""Of two tests that pass the same rows, "is" reads better than "is not"."""

FEATURE = np.dtype(
    [
        ("first", np.int64),  # its first row in `upto`
        ("last", np.int64),  # its last bin
        ("ordered", np.bool_),
        ("has_gaps", np.bool_),
        ("price", np.float64),  # of a test with one bound or value
        ("extra_price", np.float64),  # of each further one
    ]
)


class Prices(NamedTuple):
    """What a rule, the "or" in one, "or missing", and a unit of Brier's score cost."""

    rule: float
    either: float
    missing: float
    brier: float


class BinnedRows(NamedTuple):
    """Binned rows, sorted by class. Class c fills the words from ``edges[c]`` to the next edge.

    `upto` holds, for each bin of each feature, the rows in that bin or an earlier one. `smoothing`
    is added to the weight of each class under a rule before its probabilities are worked out.
    """

    bins: Array
    upto: Array
    features: Array
    rows: Array
    edges: Indices
    weights: Floats
    smoothing: Floats
    prices: Prices


class Rules(NamedTuple):
    """Slots for rules. A rule covers the rows that fail at most `misses` of its `sizes` tests.

    In its list it `decides` some of those, with a weight of each class in `counts`, at a loss.
    """

    features: Indices
    masks: Array
    sizes: Indices
    misses: Indices
    covers: Array
    prices: Floats
    decides: Array
    counts: Floats
    losses: Floats


@helper
def _select(sample: BinnedRows, feature: int, mask: np.uint64, passing: Array) -> None:
    """Fill `passing` with the rows that pass a test: those between the steps in its mask."""
    for word in range(len(passing)):
        passing[word] = NONE
    steps = mask ^ (mask >> ONE)
    while steps:
        upto = sample.upto[sample.features[feature].first + trailing_zeros(steps)]
        for word in range(len(passing)):
            passing[word] ^= upto[word]
        steps &= steps - ONE


@helper(inline=False)
def count_misses(
    sample: BinnedRows, rules: Rules, slot: int, within: Array, passing: Array
) -> None:
    """Fill ``within[k]`` with the rows that fail at most k of a rule's tests, up to its misses."""
    for misses in range(rules.misses[slot] + 1):
        copy_row(sample.rows, within[misses])
    for test in range(rules.sizes[slot]):
        _select(sample, rules.features[slot, test], rules.masks[slot, test], passing)
        for misses in range(min(rules.misses[slot], test), 0, -1):
            more, fewer = within[misses], within[misses - 1]
            for word in range(len(passing)):
                more[word] = (more[word] & passing[word]) | fewer[word]
        for word in range(len(passing)):
            within[0, word] &= passing[word]


@helper
def value_bins(last: int) -> np.uint64:
    """Return the mask of all bins but that of the gaps."""
    return lowest_bits(last + 1) & ~MISSING


@helper
def _test_price(sample: BinnedRows, feature: int, mask: np.uint64) -> float:
    about, values = sample.features[feature], mask & ~MISSING
    reaches_last = (values & bit(about.last)) != NONE
    if values == NONE:
        return float(about.price)
    if about.ordered:
        parts = 2 - reaches_last - ((values & bit(1)) != NONE)
    else:
        parts = about.last - count_ones(values) if reaches_last else count_ones(values)
    price = about.price + about.extra_price * max(parts - 1, 0)
    price += NEGATION_PRICE * (reaches_last and not about.ordered)
    return float(price + (sample.prices.missing if mask & MISSING else 0.0))


@helper
def update_rule(sample: BinnedRows, rules: Rules, slot: int, within: Array, passing: Array) -> None:
    """Work out the rows that a changed rule covers, and its price."""
    count_misses(sample, rules, slot, within, passing)
    copy_row(within[rules.misses[slot]], rules.covers[slot])
    price, misses = sample.prices.rule, rules.misses[slot]
    if misses:
        # "At least 2 of" takes as much reading as two rules.
        price += sample.prices.either if misses == rules.sizes[slot] - 1 else sample.prices.rule
    for test in range(rules.sizes[slot]):
        price += _test_price(sample, rules.features[slot, test], rules.masks[slot, test])
        for earlier in range(test):
            # A value that casts two votes saves a rule, but is harder to read than that rule.
            if rules.features[slot, earlier] == rules.features[slot, test] and (
                rules.masks[slot, earlier] & rules.masks[slot, test]
            ):
                price += sample.prices.rule
    rules.prices[slot] = price


@helper
def _loss_of(sample: BinnedRows, rows: Array, counts: Floats) -> float:
    """Return the loss of a rule that decides `rows`, and put each class's weight in `counts`."""
    loss, total, smoothed, squares = 0.0, 0.0, 0.0, 0.0
    for label in range(len(counts)):
        members = 0
        for word in rows[sample.edges[label] : sample.edges[label + 1]]:
            members += count_ones(word)
        weight = counts[label] = members * sample.weights[label]
        total += weight
        smoothed += weight + sample.smoothing[label]
        squares += weight * weight
        if members:
            loss -= weight * math.log(weight + sample.smoothing[label])
    if total:
        loss += total * math.log(smoothed) + sample.prices.brier * (total - squares / total)
    return loss


@helper(inline=False)
def cost_of(
    sample: BinnedRows, rules: Rules, order: Indices, counts: Floats, room: Array, keeping: np.bool_
) -> float:
    """Return the cost of the list in `order`, whose last rule covers every row.

    Each rule's row of `counts` receives the weight of each class that it decides. Most rules decide
    the same rows as when their list was last kept, and are not counted again.
    """
    left, taken, cost = room[0], room[1], 0.0
    copy_row(sample.rows, left)
    for slot in order:
        covered, before, changed = rules.covers[slot], rules.decides[slot], NONE
        for word in range(len(left)):
            taken[word] = left[word] & covered[word]
            left[word] ^= taken[word]
            changed |= taken[word] ^ before[word]
        loss = rules.losses[slot]
        if changed:
            loss = _loss_of(sample, taken, counts[slot])
            if keeping:
                copy_row(taken, before)
                copy_row(counts[slot], rules.counts[slot])
                rules.losses[slot] = loss
        else:
            copy_row(rules.counts[slot], counts[slot])
        cost += loss + rules.prices[slot]
    return cost
