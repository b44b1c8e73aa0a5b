"""Finds the best test to add to a rule, among all thresholds and subsets of some features.

Only the pivotal rows, which are one failed test from leaving the rule, depend on the new test. Each
either stays or falls to a later rule, so its gain from staying is known. A histogram of those gains
over a feature's bins then gives its best test, as in histogram-based trees (Ke et al. 2017).
"""

import math
from typing import Any, NamedTuple

import numpy as np

from geospiza.core.arrays import Array, Floats, Indices
from geospiza.core.bitsets import NONE, ONE, bit, lowest_bits
from geospiza.core.jit import helper
from geospiza.core.numba.intrinsics import count_ones, trailing_zeros
from geospiza.core.random import Stream, below
from geospiza.rules.scoring import (
    MISSING,
    NEGATION_PRICE,
    BinnedRows,
    Rules,
    count_misses,
    value_bins,
)

_ROWS_READ = 1000
"""About the most rows that one histogram reads. It only proposes, so it need not be exact."""
_MOST_SHARES = 8
"""Each class gets an equal share of those rows, but no less than one in so many."""


class Workspace(NamedTuple):
    """Working arrays. `counts` is that of the list on trial, and `features` a permutation."""

    within: Array
    rows: Array
    counts: Floats
    scores: Floats
    strides: Indices
    gains: Floats
    features: Indices


@helper(inline=False)
def _row_scores(sample: BinnedRows, counts: Floats, aim: int, pull: float, scores: Floats) -> None:
    """Fill `scores` with what a row of each class gains under a rule with these `counts`.

    The rule's probabilities are first moved the share `pull` of the way to the class `aim`.
    """
    total, squares = 0.0, 0.0
    for label in range(len(counts)):
        total += counts[label] + sample.smoothing[label]
    for label in range(len(counts)):
        share = (counts[label] + sample.smoothing[label]) / total
        scores[label] = (1.0 - pull) * share + pull * (label == aim)
        squares += scores[label] * scores[label]
    for label in range(len(counts)):
        scores[label] = math.log(scores[label]) + sample.prices.brier * (
            2 * scores[label] - squares
        )


@helper
def _mark_pivotal(
    sample: BinnedRows, rules: Rules, order: Indices, place: int, work: Workspace
) -> None:
    """Leave in ``work.rows`` the rows whose fate the next test of ``order[place]`` decides."""
    pivotal, misses = work.rows, rules.misses[order[place]]
    count_misses(sample, rules, order[place], work.within, pivotal)
    for word in range(len(pivotal)):
        pivotal[word] = work.within[misses, word] & ~(
            work.within[misses - 1, word] if misses else NONE
        )
    for slot in order[:place]:
        for word in range(len(pivotal)):
            pivotal[word] &= ~rules.covers[slot, word]
    for label in range(len(work.strides)):
        rows = 0
        for word in pivotal[sample.edges[label] : sample.edges[label + 1]]:
            rows += count_ones(word)
        work.strides[label] = 1 + rows * min(len(work.strides), _MOST_SHARES) // _ROWS_READ


@helper
def _add_gains(
    sample: BinnedRows, covered: Array, picked: Indices, work: Workspace, phase: int
) -> None:
    """Add the pivotal rows that fall to the rule that has `covered`, and ``work.scores[1]``."""
    for label in range(len(work.strides)):
        stride = work.strides[label]
        gain = stride * sample.weights[label] * (work.scores[0, label] - work.scores[1, label])
        word = sample.edges[label] + (phase % stride if stride > 1 else 0)
        while word < sample.edges[label + 1]:
            rows = work.rows[word] & covered[word]
            work.rows[word] ^= rows
            while rows:
                bins = sample.bins[64 * word + trailing_zeros(rows)]
                for place in range(len(picked)):
                    work.gains[place, bins[np.uint64(picked[place])]] += gain
                rows &= rows - ONE
            word += stride


@helper
def _best_range(about: Any, gains: Floats) -> tuple[float, np.uint64]:
    """Return the gain and the mask of the best run of bins that leaves some out."""
    total = 0.0
    for index in range(1, about.last + 1):
        total += gains[index]
    best, start, stop, upto, least, after_least = -np.inf, 0, 0, 0.0, np.inf, 0
    for index in range(1, about.last):
        upto += gains[index]
        if upto > best:
            best, start, stop = upto, 1, index
        if total - upto > best:
            best, start, stop = total - upto, index + 1, about.last
        if upto - least - about.extra_price > best:
            best, start, stop = upto - least - about.extra_price, after_least, index
        if upto < least:
            least, after_least = upto, index + 1
    return best, lowest_bits(stop + 1) & ~lowest_bits(start)


@helper
def _best_listing(about: Any, gains: Floats, sign: float) -> tuple[float, np.uint64]:
    """Return the gain and the mask of the best values to name: to pass, or with -1 to fail."""
    gain, mask, first = 0.0, NONE, 1
    for index in range(2, about.last):
        if sign * gains[index] > sign * gains[first]:
            first = index
    for index in range(1, about.last):
        if index == first or sign * gains[index] > about.extra_price:
            gain += sign * gains[index] - (index != first) * about.extra_price
            mask |= bit(index)
    return (gain if mask else -np.inf), mask


@helper
def _best_mask(sample: BinnedRows, feature: int, gains: Floats) -> tuple[float, np.uint64]:
    about, total = sample.features[feature], 0.0
    for index in range(1, about.last + 1):
        total += gains[index]
    if about.ordered:
        gain, mask = _best_range(about, gains)
    else:
        gain, mask = _best_listing(about, gains, 1.0)
        saved, failing = _best_listing(about, gains, -1.0)
        if total + saved > gain + NEGATION_PRICE:
            gain, mask = total + saved, value_bins(about.last) & ~failing
    if about.has_gaps:
        if gains[0] > sample.prices.missing:
            gain, mask = gain + gains[0] - sample.prices.missing, mask | MISSING
        if max(gains[0], total) > gain:
            gain, mask = (
                max(gains[0], total),
                MISSING if gains[0] > total else value_bins(about.last),
            )
    return gain - about.price, mask


@helper
def best_test(
    sample: BinnedRows,
    rules: Rules,
    order: Indices,
    place: int,
    picked: Indices,
    aim: int,
    pull: float,
    work: Workspace,
    stream: Stream,
) -> tuple[int, np.uint64]:
    """Return the feature, of those `picked`, and the mask that best complete ``order[place]``."""
    _mark_pivotal(sample, rules, order, place, work)
    for index in range(len(picked)):
        for value in range(sample.features[picked[index]].last + 1):
            work.gains[index, value] = 0.0
    _row_scores(sample, work.counts[order[place]], aim, pull, work.scores[0])
    phase = below(stream, 1 << 20)
    for slot in order[place + 1 :]:
        covered, shared = rules.covers[slot], NONE
        for word in range(len(covered)):
            shared |= covered[word] & work.rows[word]
        if shared:
            _row_scores(sample, work.counts[slot], aim, 0.0, work.scores[1])
            _add_gains(sample, covered, picked, work, phase)
    best, best_feature, best_mask = -np.inf, picked[0], MISSING
    for index, feature in enumerate(picked):
        gain, mask = _best_mask(sample, feature, work.gains[index])
        if gain > best:
            best, best_feature, best_mask = gain, feature, mask
    return best_feature, best_mask
