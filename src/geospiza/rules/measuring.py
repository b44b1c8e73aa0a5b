"""Each rule's record on all the training rows, and its probabilities."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from geospiza.core.arrays import Floats
from geospiza.files.spellings import lookalikes_in
from geospiza.rules.model import DecisionList, Rule
from geospiza.rules.subsample import Targets

_SIGNIFICANCE = 1.5, 2.5
"""The standard errors by which a list must beat always guessing, to predict anything else: from a
list that makes no mistakes, to one that makes as many as guessing."""
_NOISY_ROWS = 4
"""What m gains if the list makes as many mistakes as guessing does."""
_SHRINKING_STEP, _CALIBRATING_STEP = 1.5, 1.2


def measure(
    rules: list[Rule],
    table: Mapping[str, pd.Series],
    targets: Targets,
    classes: Sequence[Any],
    most_skill: float = 1.0,
) -> DecisionList:
    """Return the rules that decide any row, with their labels, probabilities and records.

    The probabilities claim a Brier skill score of no more than `most_skill`.
    """
    counts = np.zeros((len(rules), len(classes)))
    for rows, deciding in DecisionList(tuple(rules)).decide(table, len(targets.labels)):
        cells = deciding.astype(np.int64) * len(classes) + targets.labels[rows]
        weights = None if targets.weights is None else targets.weights[rows]
        counts += np.bincount(cells, weights, counts.size).reshape(counts.shape)
    measured = [
        replace(
            rule,
            label=classes[shares.argmax()],
            probabilities=tuple(shares.tolist()),
            rows=float(decided.sum()),
            coverage=float(decided.sum() / counts.sum()),
            accuracy=float(decided[shares.argmax()] / (decided.sum() or 1)),
        )
        for rule, decided, shares in zip(
            rules, counts, _probabilities(counts, targets.class_weights, most_skill), strict=True
        )
        if decided.any() or not rule.conditions
    ]
    lookalikes = {
        name: texts
        for name, named in DecisionList(tuple(measured)).categories.items()
        if (texts := lookalikes_in(table[name], named))
    }
    return DecisionList(tuple(measured), lookalikes)


def _probabilities(counts: Floats, class_weights: Floats, most_skill: float) -> Floats:
    """Return m-estimates (Cestnik 1990): each rule gets m more rows, split as the whole table is.

    One such row keeps a small rule from claiming certainty, and a noisy table needs a few. The
    search picks the rules that were lucky, so m then grows until those that still predict another
    class than the commonest beat it clearly, by McNemar's test, or are never wrong in doing so.
    """
    prior = counts.sum(axis=0) / counts.sum()
    mistakes = counts.sum() - counts.max(axis=1).sum()
    noise = mistakes / max(counts.sum() * (1 - prior.max()), 1)
    m = 1 + _NOISY_ROWS * noise
    while _skill((counts + m * prior) * class_weights, counts * class_weights) > most_skill:
        m *= _CALIBRATING_STEP
    least, commonest = m, (prior * class_weights).argmax()
    while True:
        weighted = (counts + m * prior) * class_weights
        labels = weighted.argmax(axis=1)
        others = np.flatnonzero(labels != commonest)
        won, won_by = counts[others, labels[others]], class_weights[labels[others]]
        lost, lost_by = counts[others, commonest].sum(), class_weights[commonest]
        spread = np.sqrt(won @ won_by**2 + lost * lost_by**2)
        is_clear = (
            not lost
            or won @ won_by - lost * lost_by >= np.interp(noise, (0, 1), _SIGNIFICANCE) * spread
        )
        # Where classes are even, no m makes a rule change its class, and guessing is no better.
        if is_clear or m > counts.sum():
            break
        m *= _SHRINKING_STEP
    if not is_clear:
        weighted = (counts + least * prior) * class_weights
    return np.asarray(weighted / weighted.sum(axis=1, keepdims=True))


def _skill(odds: Floats, counts: Floats) -> float:
    """Return the share of a guess's Brier score that the rules would save, were the odds true."""
    prior = counts.sum(axis=0) / counts.sum()
    gains = ((odds / odds.sum(axis=1, keepdims=True) - prior) ** 2).sum(axis=1)
    return float(counts.sum(axis=1) @ gains / (counts.sum() * (1 - prior @ prior) or 1))
