"""The scores of solutions that need not be evaluated again."""

import numpy as np

from geospiza.core.arrays import Array, Floats, Genomes, Indices
from geospiza.core.seen import Seen, digests
from geospiza.spaces.layout import Layout

CACHE_SIZE = 2**22


class Cache:
    """Holds the latest `CACHE_SIZE` distinct solutions that it is given, or at least half.

    Attributes
    ----------
    forgotten
        How many it has dropped. Each solution's number holds until this changes.
    """

    def __init__(self, layout: Layout, shape: tuple[int, ...]) -> None:
        self.layout, self.seen, self.forgotten = layout, Seen(CACHE_SIZE, shape), 0

    def keys(self, genomes: Genomes) -> Array:
        """Return what the other methods know these solutions by."""
        return digests(self.layout.identity(genomes))

    def claim(self, keys: Array) -> tuple[Indices, Indices]:
        """Return each solution's number, and the rows of the new ones, which now await a score."""
        self.forgotten += self.seen.make_room(len(keys))
        first, (numbers, fresh) = self.seen.count, self.seen.number(keys)
        self.seen.violations[first : self.seen.count] = np.nan
        return numbers, fresh

    def numbers(self, genomes: Genomes) -> Indices:
        """Return the numbers of solutions that have been claimed."""
        keys = self.keys(genomes)
        # Making room needlessly could forget the very solutions that are looked for.
        if self.seen.count + len(keys) > len(self.seen.keys) and self.seen.lacks(keys).any():
            self.forgotten += self.seen.make_room(len(keys))
        return self.seen.number(keys)[0]

    def store(self, numbers: Indices, costs: Floats, violations: Floats) -> None:
        """Keep the scores of the solutions with these numbers."""
        self.seen.costs[numbers], self.seen.violations[numbers] = costs, violations

    def scores(self, numbers: Indices) -> tuple[Floats, Floats] | None:
        """Return their costs and violations, or None while one still waits."""
        violations = self.seen.violations[numbers]
        is_waiting = np.count_nonzero(np.isnan(violations))
        return None if is_waiting else (self.seen.costs[numbers], violations)
