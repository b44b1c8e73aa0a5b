"""A generation whose scores come in parts."""

import numpy as np

from geospiza.core.arrays import Floats, Genomes, Indices, take
from geospiza.core.ranking import FAILED
from geospiza.evaluation.cache import Cache


class Generation:
    """Collects the scores of the solutions that an algorithm asked for, until all are in.

    Attributes
    ----------
    waiting
        For each row, whether it has yet to be handed out for evaluation.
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
        self.unscored = int(np.count_nonzero(self.waiting))
        self._repeats: Indices | None = None
        # Each row's number in the cache, and how many the cache had forgotten at the time.
        self._claimed: tuple[Indices, int] | None = None

    def skip_repeats(self, cache: Cache, adds: bool) -> None:
        """Leave to the cache what it has. If it `adds`, it claims the rest."""
        rows, keys = self.waiting.nonzero()[0], cache.keys(self.genomes)
        keys = keys if len(rows) == len(keys) else keys[rows]
        if adds:
            numbers = np.empty(len(self.waiting), np.int64)
            numbers[rows], fresh = cache.claim(keys)
            self._claimed = numbers, cache.forgotten
        else:
            fresh = cache.seen.lacks(keys).nonzero()[0]
        if len(fresh) < len(rows):
            is_repeat, self.waiting = self.waiting, np.zeros(len(self.waiting), bool)
            self.waiting[rows[fresh]] = True
            self._repeats, self.unscored = (is_repeat ^ self.waiting).nonzero()[0], len(fresh)

    def numbers_in(self, cache: Cache, rows: Indices) -> Indices:
        """Return the numbers by which the cache knows some rows."""
        if self._claimed is not None and self._claimed[1] == cache.forgotten:
            return self._claimed[0][rows]
        return cache.numbers(take(self.genomes, rows))

    def score(self, rows: Indices, costs: Floats, violations: Floats) -> None:
        """Take the scores of some rows that were handed out."""
        self.costs[rows], self.violations[rows] = costs, violations
        self.unscored -= len(rows)

    def complete(self, cache: Cache | None) -> bool:
        """Fill in the repeats and return True, unless some score is still to come."""
        if self.unscored or self._repeats is None or cache is None:
            return not self.unscored
        if (scores := cache.scores(self.numbers_in(cache, self._repeats))) is not None:
            self.costs[self._repeats], self.violations[self._repeats] = scores
        return scores is not None
