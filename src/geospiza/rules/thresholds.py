"""Moves each bound from the edge of a bin to the roundest number that parts the rows as well."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from geospiza.core.arrays import Array, Floats
from geospiza.files.columns import FLAG, Categories, Values
from geospiza.files.times import DURATION, TIMES
from geospiza.rules.model import Condition, Rule, first_applying
from geospiza.rules.pricing import BRIER, smoothing_for
from geospiza.rules.subsample import Subsample

_TOLERANCE = 1.0
"""The nats by which a round threshold may fall short of the best one."""
_LEAST_GAIN = 1.5
"""Under the price of any test. A part that gains less only made up for the edge of a bin."""
_ROWS_MOVED = 2
_NARROW_GAP = 0.03
"""In a gap wider than this share of a column's range, a bound keeps away from both sides."""
_TIME_STEPS = (86_400.0, 3600.0, 60.0, 1.0)


def refine(
    rules: list[Rule], columns: Mapping[str, Values], subsample: Subsample, penalty: float
) -> list[Rule]:
    """Refit the bounds, one at a time, to the drawn rows, and drop what that leaves idle."""
    least = _LEAST_GAIN * penalty
    refitted = _refitted(rules, columns, subsample, least)
    needed = _needed(refitted, columns, subsample, 2 * least)
    return refitted if len(needed) == len(rules) else _refitted(needed, columns, subsample, least)


def rounded(rules: list[Rule], columns: Mapping[str, Values]) -> list[Rule]:
    """Move each bound to a round number, which may take a row or two to its other side."""

    def moved(condition: Condition) -> Condition:
        values = columns[condition.column]
        if isinstance(values, Categories) or condition.kind == FLAG:
            return condition
        values = values[np.isfinite(values)]
        gains = np.where(condition.passes(values), _TOLERANCE, -_TOLERANCE) / (_ROWS_MOVED + 0.5)
        return _refine_bounds(condition, values, gains)

    return [replace(rule, conditions=tuple(map(moved, rule.conditions))) for rule in rules]


def class_counts(deciding: Array, labels: Array, rules: int, subsample: Subsample) -> Floats:
    """Return the weight of each class that each rule decides."""
    classes = len(subsample.sizes)
    rows = np.bincount(deciding.astype(np.int64) * classes + labels, minlength=rules * classes)
    return np.asarray(rows.reshape(rules, classes) * subsample.weights)


def _row_scores(counts: Floats, subsample: Subsample) -> Floats:
    """Return minus the loss of a unit of each class under each rule, up to a constant."""
    weights = counts + smoothing_for(subsample)
    shares = weights / weights.sum(axis=1, keepdims=True)
    squares = (shares**2).sum(axis=1, keepdims=True)
    return np.asarray(np.log(shares) + BRIER * (2 * shares - squares))


def _fallbacks(rules: list[Rule], columns: Mapping[str, Values], count: int) -> Iterator[Array]:
    """Yield, for each rule but the last, the first rule after it that applies to each row."""
    applying = [rule.votes(columns, count) >= rule.needed for rule in rules]
    later = first_applying(rules, columns, count)
    for index in range(len(rules) - 1):
        own = np.flatnonzero(later == index)
        later[own] = index + 1 + np.argmax([each[own] for each in applying[index + 1 :]], axis=0)
        yield later


def _refitted(
    rules: list[Rule], columns: Mapping[str, Values], subsample: Subsample, least: float
) -> list[Rule]:
    labels, count = subsample.labels, len(subsample.rows)
    counts = class_counts(first_applying(rules, columns, count), labels, len(rules), subsample)
    scores = _row_scores(counts, subsample) * subsample.weights
    reaching, refitted = np.ones(count, bool), []
    for index, later in enumerate(_fallbacks(rules, columns, count)):
        gains = np.where(reaching, scores[index, labels] - scores[later, labels], 0.0)
        rule = _pruned(_refine_rule(rules[index], columns, reaching, gains), columns, gains, least)
        reaching &= rule.votes(columns, count) < rule.needed
        refitted.append(rule)
    return [*refitted, rules[-1]]


def _needed(
    rules: list[Rule], columns: Mapping[str, Values], subsample: Subsample, least: float
) -> list[Rule]:
    """Drop each rule whose rows the later ones would take at a loss under `least`."""
    labels, count, needed = subsample.labels, len(subsample.rows), []
    deciding = first_applying(rules, columns, count)
    counts = class_counts(deciding, labels, len(rules), subsample)
    for index, later in enumerate(_fallbacks(rules, columns, count)):
        own = deciding == index
        without = counts + class_counts(later[own], labels[own], len(rules), subsample)
        without[index] = 0
        if (
            np.vdot(counts, _row_scores(counts, subsample))
            - np.vdot(without, _row_scores(without, subsample))
            < least
        ):
            counts, deciding[own] = without, later[own]
        else:
            needed.append(rules[index])
    return [*needed, rules[-1]]


def _pruned(rule: Rule, columns: Mapping[str, Values], gains: Floats, least: float) -> Rule:
    """Drop each condition of an "and" or an "or" that gains less than `least`."""

    def gained(trial: Rule) -> float:
        return float(gains[trial.votes(columns, len(gains)) >= trial.needed].sum())

    for place in reversed(range(len(rule.conditions))):
        others = rule.conditions[:place] + rule.conditions[place + 1 :]
        if others and rule.needed in (1, len(rule.conditions)):
            shorter = Rule(others, min(rule.needed, len(others)))
            rule = shorter if gained(rule) - gained(shorter) < least else rule
    return rule


def _refine_rule(rule: Rule, columns: Mapping[str, Values], reaching: Array, gains: Floats) -> Rule:
    conditions, votes = list(rule.conditions), rule.votes(columns, len(gains))
    for place, condition in enumerate(conditions):
        values = columns[condition.column]
        if isinstance(values, Categories) or condition.kind == FLAG:
            continue
        votes -= condition.passes(values)
        pivotal = reaching & (votes == rule.needed - 1) & np.isfinite(values)
        conditions[place] = _refine_bounds(condition, values[pivotal], gains[pivotal])
        votes += conditions[place].passes(values)
    return replace(rule, conditions=tuple(conditions))


def _refine_bounds(condition: Condition, values: Array, gains: Floats) -> Condition:
    above, up_to = condition.above, condition.up_to
    if up_to is not None:
        kept = slice(None) if above is None else values > above
        up_to = _best_cut(values[kept], gains[kept], up_to, condition.kind)
    if above is not None:
        kept = slice(None) if up_to is None else values <= up_to
        above = _best_cut(values[kept], -gains[kept], above, condition.kind)
    return replace(condition, above=above, up_to=up_to)


def _best_cut(values: Array, gains: Floats, current: float, kind: str) -> float:
    """Return the roundest cut between two values that gains about the most from those below it."""
    distinct, places = np.unique(values, return_inverse=True)
    if len(distinct) < 2:
        return current
    # Entry k is for a cut with k distinct values at or below it. Rounding hides the rows' order.
    gained = np.append(0, np.cumsum(np.bincount(places, gains))).round(6)
    enough = max(gained[1:-1].max(), gained[np.searchsorted(distinct, current, "right")])
    good = gained >= enough - _TOLERANCE
    good[[0, -1]] = False
    if not good.any():
        return current
    low, high = float(distinct[good.argmax() - 1]), float(distinct[np.flatnonzero(good)[-1]])
    halves = distinct.astype(float) / 2
    narrow = max(_NARROW_GAP * (halves[-1] - halves[0]), float(np.median(np.diff(halves))))
    margin = min(high / 4 - low / 4, max(0.0, high / 2 - low / 2 - narrow))
    for cuts in _round_numbers(low + margin, high - margin, kind):
        fitting = cuts[good[np.searchsorted(distinct, cuts.astype(values.dtype), "right")]]
        if len(fitting):
            return float(fitting[np.abs(fitting - (low / 2 + high / 2)).argmin()]) + 0.0
    return float(distinct[np.where(good, gained, -np.inf).argmax() - 1])


def _round_numbers(low: float, high: float, kind: str) -> Iterator[Floats]:
    """Yield the numbers from `low` to `high`, the roundest first."""
    if kind in TIMES:
        for step in _TIME_STEPS:
            yield step * _multiples(low / step, high / step)
        if kind != DURATION:
            return
    largest = math.floor(math.log10(max(abs(low), abs(high), 1e-300)))
    for exponent in range(largest, max(largest - 15, -300), -1):
        for digit, power in ((1, exponent), (5, exponent - 1)):
            step = float(f"{digit}e{power}")
            multiples = _multiples(low / step - 1e-6, high / step + 1e-6)
            yield np.array([float(f"{digit * int(count)}e{power}") for count in multiples])


def _multiples(low: float, high: float) -> Floats:
    """Return the whole numbers in a range, or the few hundred in its middle."""
    middle = round(low / 2 + high / 2)
    return np.arange(max(math.ceil(low), middle - 200), min(math.floor(high), middle + 200) + 1.0)
