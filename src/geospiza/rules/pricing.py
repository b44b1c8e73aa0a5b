"""Lays binned rows out for the search, and sets what rules cost."""

import math

import numpy as np

from geospiza.core.arrays import Array, Floats
from geospiza.core.bitsets import pack
from geospiza.rules.binning import Binned
from geospiza.rules.scoring import FEATURE, BinnedRows, Prices
from geospiza.rules.subsample import Subsample

BRIER = 0.5
"""The weight of Brier's score beside the log loss. It sends scarce rules where classes are close.

A count of mistakes would do that too, but it rewards chance patterns wherever classes are even.
"""
_SMOOTHING_ROWS = 3.0
"""More makes a small pure rule worth less to the search."""
_CAUTION = 1.15
"""Brier's score raises what a chance pattern gains, so prices rise with it."""
_SHARE_OF_LOSS = 0.001
"""The share of the loss that a test must also explain. More drops weak rules from large tables."""
_SECOND_BOUND, _FURTHER_CATEGORY, _OR_MISSING = 0.7, 0.1, 0.25
"""How much of that share each addition to a test must explain."""
_RULE_PRICE = 3.0
"""In nats. More gives fewer and longer rules."""
USUAL_RULES = 12
_THRESHOLD_DISCOUNT = 0.7
"""Neighbouring thresholds pass much the same rows, so they are fewer choices than they seem."""


def smoothing_for(subsample: Subsample) -> Floats:
    """Return the weight added to each class under a rule: half by its share, half evenly."""
    return _SMOOTHING_ROWS * (subsample.shares + 1 / len(subsample.shares)) / 2


def lay_out(features: Binned, subsample: Subsample, penalty: float, max_rules: int) -> BinnedRows:
    """Lay the binned rows out for the search, and set the prices."""
    edges = np.append(0, np.cumsum(-(-subsample.sizes // 64)))
    padding = 64 * edges[:-1] - (np.cumsum(subsample.sizes) - subsample.sizes)
    places = np.arange(len(subsample.rows)) + np.repeat(padding, subsample.sizes)
    present = np.zeros(64 * edges[-1], bool)
    present[places] = True
    bins, upto = np.zeros((len(present), len(features)), np.uint8), []
    about = np.zeros(len(features), FEATURE)
    for index, (feature, drawn) in enumerate(features):
        column = np.full(len(present), 255, np.uint8)
        column[places] = drawn
        bins[:, index] = column
        upto.append(pack(column <= np.arange(len(feature.marks) + 2, dtype=np.uint8)[:, None]))
        about[index]["ordered"], about[index]["has_gaps"] = (
            feature.is_ordered,
            not drawn.all(),
        )
    about["last"] = [len(sets) - 1 for sets in upto]
    about["first"] = np.cumsum(about["last"] + 1) - about["last"] - 1
    # Where more rules are allowed, each has less of the loss to explain.
    loss = float(subsample.losses.sum()) * min(1, USUAL_RULES / max_rules)
    prices = _set_prices(about, loss, penalty)
    rows = pack(present)
    return BinnedRows(
        bins,
        np.concatenate(upto),
        about,
        rows,
        edges,
        subsample.weights,
        smoothing_for(subsample),
        prices,
    )


def _set_prices(about: Array, loss: float, penalty: float) -> Prices:
    """Price each test at the nats that it takes to name, which keeps chance patterns out.

    With many rows even a trifle is no accident, so a test must also explain a share of the `loss`.
    """
    penalty *= _CAUTION
    ordered, floor = about["ordered"], _SHARE_OF_LOSS * loss
    marks = np.log(np.maximum(about["last"] - 1, 1))
    first = np.where(ordered, math.log(2) + _THRESHOLD_DISCOUNT * marks, marks)
    further = np.where(
        ordered, first + 1 + _SECOND_BOUND * floor, np.clip(marks, 1, 2) + _FURTHER_CATEGORY * floor
    )
    about["price"] = penalty * (math.log(len(about) + 1) + first + floor)
    about["extra_price"] = penalty * further
    unit = penalty * (1 + floor)
    return Prices(
        rule=_RULE_PRICE * unit,
        either=unit,
        missing=penalty * (1 + _OR_MISSING * floor),
        brier=BRIER,
    )
