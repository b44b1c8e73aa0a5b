"""The swap search's surrogate: a random effects model (Henderson, 1975) of each swap's change."""

import math

import numpy as np

from geospiza.core.arrays import Floats, Indices

# The residuals' variance over that of the items' terms: a first guess, the residuals that this
# guess is worth, and its limits. The slots' terms vary so many times as much as the items'.
_RATIO, _RATIO_WEIGHT, _LEAST_RATIO, _MOST_RATIO, _SLOT_VARIANCE = 0.5, 5, 0.01, 10.0, 2.5
# Replacing as many members as there are leaves e to minus this power of the trust in a result.
_FADING = 0.5


class SwapModel:
    """A two-way random effects model: a term for what leaves, one for what joins, and a residual.

    A row is a slot, which holds one member; the last row stands for adding an item. A column is an
    item; the last stands for dropping the member.

    Attributes
    ----------
    changes
        The change in cost that each swap made when it was last tried.
    trust
        How far that still holds: 1 for a neighbour of the current subset, and 0 if never tried.
    """

    def __init__(self, slots: int, items: int) -> None:
        self.changes, self.trust = (
            np.zeros((slots + 1, items + 1)),
            np.zeros((slots + 1, items + 1)),
        )
        self.item_terms, self.ratio = np.zeros(items + 1), _RATIO

    def learn(self, slots: Indices, items: Indices, changes: Floats) -> None:
        """Take the results of some swaps."""
        self.changes[slots, items], self.trust[slots, items] = changes, 1

    def predict(self) -> tuple[Floats, Floats]:
        """Take a step of backfitting, and return each swap's mean and relative deviation."""
        weights = self.trust * self.trust
        weighted, by_slot, by_item = (
            weights * self.changes,
            weights.sum(axis=1),
            weights.sum(axis=0),
        )
        slot_sums = weighted.sum(axis=1) - weights @ self.item_terms
        usual, pull = slot_sums.sum() / (by_slot.sum() + 1e-9), self.ratio / _SLOT_VARIANCE
        slot_variances, item_variances = 1 / (by_slot + pull), 1 / (by_item + self.ratio)
        slot_terms = (slot_sums + pull * usual) * slot_variances
        self.item_terms = (weighted.sum(axis=0) - slot_terms @ weights) * item_variances
        means = slot_terms[:, None] + self.item_terms
        residuals = self.changes - means

        # Each variance is a sum of squares over its effective degrees of freedom (MacKay, 1992).
        fitted = by_item @ item_variances
        if (spread := self.item_terms @ self.item_terms / (fitted + 1e-9)) > 0:
            free = max(by_slot.sum() - fitted - by_slot @ slot_variances, 0) + _RATIO_WEIGHT
            ratio = (
                np.vdot(weights * residuals, residuals) / spread + _RATIO_WEIGHT * _RATIO
            ) / free
            self.ratio = min(_MOST_RATIO, max(_LEAST_RATIO, float(ratio)))
        variances = (1 - weights) * (1 + item_variances + slot_variances[:, None])
        return means + self.trust * residuals, np.sqrt(variances)

    def move(self, slot: int, heir: int, old: int, change: float, size: int) -> None:
        """Follow a swap in `slot`. Its results pass to the row `heir`, where `old` undoes it."""
        changes, trust = self.changes[slot] - change, self.trust[slot].copy()
        self.fade(1, size)
        self.changes[heir], self.trust[heir] = changes, trust
        self.changes[heir, old], self.trust[heir, old] = -change, 1

    def fade(self, swaps: int, size: int) -> None:
        """Trust all results less, as so many members of a subset of this size have changed."""
        self.trust *= math.exp(-_FADING * swaps / max(size, 1))

    def forget(self, slots: Indices) -> None:
        """Drop the results of some slots."""
        self.trust[slots] = 0
