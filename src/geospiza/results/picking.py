"""Choosing one solution from a front. Each cost counts as a share of its range over the front."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from geospiza.core.arrays import Floats

# A front that bulges by less than this share of its ranges is flat or concave, and has no knee.
_LEAST_BULGE = 0.01
# What an objective counts for at the end that gives it up, so that tiny gains cannot buy all of it.
_END_WEIGHT = 0.02


@dataclass(frozen=True, eq=False)
class Pick:
    """One solution of a front. It also serves as its index, as in ``front.fun[pick]``.

    Attributes
    ----------
    index
        Its row in the front.
    x, fun, info
        The solution, its values, and the ``info`` of its `Outcome`.
    """

    index: int
    x: Any
    fun: Floats
    info: dict[str, Any]

    def __index__(self) -> int:
        return self.index


def knee(costs: Floats) -> int:
    """Return the row with the least sum of shares (Chiu, Yen and Juan, 2016).

    With two objectives it lies furthest from the line between the front's ends (Das, 1999).
    Where no row is much better by that measure than the ends, the one whose worst share is least.
    """
    shares = _shares(costs, costs)
    sums = shares.sum(axis=1)
    # An end of the front gives up one objective for all the others.
    ends = (sums[:, None] - (1 - _END_WEIGHT) * shares).argmin(axis=0)
    has_knee = sums.min() < sums[ends].min() - _LEAST_BULGE
    return _least(sums if has_knee else shares.max(axis=1), sums)


def best_by_weights(costs: Floats, weights: Floats) -> int:
    """Return the row with the least weighted sum of shares."""
    shares = _shares(costs, costs)
    return _least(shares @ weights, shares.sum(axis=1))


def nearest(costs: Floats, reference: Floats) -> int:
    """Return the row nearest to `reference`, in the objectives where that is not NaN."""
    shares = _shares(costs, costs)
    gaps = (shares - _shares(reference, costs)) * (np.ptp(costs, axis=0) > 0)
    return _least(np.nansum(gaps**2, axis=1), shares.sum(axis=1))


def _shares(points: Floats, costs: Floats) -> Floats:
    best, worst = costs.min(axis=0) / 2, costs.max(axis=0) / 2
    shares: Floats = (points / 2 - best) / np.where(worst > best, worst - best, 1)
    return shares


def _least(scores: Floats, ties: Floats) -> int:
    return int(np.lexsort((ties, scores))[0])
