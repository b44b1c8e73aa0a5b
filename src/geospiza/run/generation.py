"""A generation whose scores come in parts."""

import numpy as np

from geospiza.core.arrays import Array, Floats, Genomes, Indices
from geospiza.core.ranking import FAILED
from geospiza.evaluation.cache import Cache


class Generation:
    """Collects the scores of the solutions that an algorithm asked for, until all are in.

    Attributes
    ----------
    waiting
        For each row, whether it has yet to be handed out for evaluation.
    keys
        What the cache knows each row by, if it has been asked.
    unscored
        How many rows are waiting or being evaluated.
    """

    def __init__(self, genomes: Genomes, shape: tuple[int, ...], violations: Floats) -> None:
        """`violations` are those of the cheap constraints. A row that has one is not evaluated."""
        self.genomes, self.violations = genomes, violations
        self.costs: Floats = np.empty((len(violations), *shape))
        self.costs.fill(FAILED)
        self.is_screened = violations > 0.0
        self.waiting = ~self.is_screened
        self.unscored = np.count_nonzero(self.waiting)
        self.keys: Array | None = None
        self._repeats: tuple[Indices, Array] | None = None

    def skip_repeats(self, cache: Cache, adds: bool) -> None:
        """Leave to the cache what it has. If it `adds`, it claims the rest."""
        rows, self.keys = self.waiting.nonzero()[0], cache.keys(self.genomes)
        keys = self.keys if len(rows) == len(self.keys) else self.keys.take(rows, 0)
        is_repeat = ~(cache.claim(keys) if adds else cache.seen.lacks(keys))
        if len(repeats := rows[is_repeat]):
            self._repeats = repeats, self.keys.take(repeats, 0)
            self.waiting[repeats] = False
            self.unscored -= len(repeats)

    def score(self, rows: Indices, costs: Floats, violations: Floats) -> None:
        """Take the scores of some rows that were handed out."""
        self.costs[rows], self.violations[rows] = costs, violations
        self.unscored -= len(rows)

    def complete(self, cache: Cache | None) -> bool:
        """Fill in the repeats and return True, unless some score is still to come."""
        if self.unscored or self._repeats is None or cache is None:
            return not self.unscored
        rows, keys = self._repeats
        if (scores := cache.scores(keys)) is not None:
            self.costs[rows], self.violations[rows] = scores
        return scores is not None
