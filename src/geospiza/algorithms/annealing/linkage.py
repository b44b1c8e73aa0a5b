"""Linkage learning for annealing's MIX move: which genes vary together among local optima.

The groups serve gene-pool optimal mixing (Thierens and Bosman, 2011).
"""

import numpy as np

from geospiza.algorithms.annealing.moves import MOST_LINKED
from geospiza.core.arrays import Array

_MOST_GENES = 1500
_PARTNERS = 8


def linked_genes(optima: Array) -> Array:
    """Return for each gene itself, then the genes that differ where it does (Jaccard's index).

    Nearness in the string breaks ties, and decides alone in a string too long to compare all pairs.
    """
    size = optima.shape[1]
    genes, count = np.arange(size), min(size, MOST_LINKED)
    if size > _MOST_GENES:
        return np.asarray((genes[:, None] + np.arange(count)) % size, np.int32)
    shifts = range(1, min(len(optima), _PARTNERS + 1))
    differs = np.concatenate([optima != np.roll(optima, shift, axis=0) for shift in shifts])
    # Sums of ones are exact, so the number of threads cannot change this product.
    both = differs.T.astype(np.float32) @ differs.astype(np.float32)
    either = both.diagonal()[:, None] + both.diagonal() - both
    likeness = both / (either + 1) - 1e-6 * np.abs(genes[:, None] - genes)
    np.fill_diagonal(likeness, np.inf)
    return np.argsort(-likeness, axis=1)[:, :count].astype(np.int32, order="C")
