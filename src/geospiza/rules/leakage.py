"""Target leakage: a column that alone gives the class away, as one filled in afterwards does."""

import numpy as np

from geospiza.core.arrays import Array
from geospiza.files.columns import Categories, Values

_MOST_CONFUSION = 0.05
"""The share of a blind guess's mistakes that such a column may still make."""
_LEAST_MISTAKES = 15
"""If a blind guess would make fewer, a column may well be right by chance."""


def gives_away(values: Values, labels: Array) -> bool:
    """Return whether rows that are neighbours in a column nearly always have the same class.

    This is the runs test of Wald and Wolfowitz (1940), with a bar far above significance.
    """
    shares = np.bincount(labels) / len(labels)
    by_chance = len(labels) * (1 - shares @ shares)
    if by_chance < _LEAST_MISTAKES:
        return False
    keys = values.codes if isinstance(values, Categories) else values
    # Ties must not stay in the table's order, which may be sorted by class.
    order = np.random.default_rng(0).permutation(len(keys))
    order = order[np.argsort(keys[order], kind="stable")]
    changes = labels[order][1:] != labels[order][:-1]
    if isinstance(values, Categories):
        neighbours = np.diff(keys[order]) == 0
        return bool(changes[neighbours].sum() < _MOST_CONFUSION * by_chance * neighbours.mean())
    return bool(changes.sum() - (np.count_nonzero(shares) - 1) < _MOST_CONFUSION * by_chance)
