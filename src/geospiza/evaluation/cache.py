"""The scores of solutions that need not be evaluated again."""

import numpy as np

from geospiza.core.arrays import Array, Floats, Genomes, Indices
from geospiza.core.seen import Seen, digests
from geospiza.spaces.layout import Layout

CACHE_SIZE = 2**22


class Cache:
    """Holds the latest `CACHE_SIZE` distinct solutions that it is given, or at least half."""

    def __init__(self, layout: Layout, shape: tuple[int, ...]) -> None:
        self.layout, self.seen = layout, Seen(CACHE_SIZE, shape)

    def keys(self, genomes: Genomes) -> Array:
        """Return what the other methods know these solutions by."""
        return digests(self.layout.identity(genomes))

    def claim(self, keys: Array) -> Array:
        """Return for each solution whether it is new. Those that are now wait for a score."""
        self.seen.make_room(len(keys))
        first, (_, fresh) = self.seen.count, self.seen.number(keys)
        self.seen.violations[first : self.seen.count] = np.nan
        is_new = np.zeros(len(keys), bool)
        is_new[fresh] = True
        return is_new

    def store(self, keys: Array, costs: Floats, violations: Floats) -> None:
        """Keep the scores of solutions that have been claimed."""
        numbers = self._numbers(keys)
        self.seen.costs[numbers], self.seen.violations[numbers] = costs, violations

    def scores(self, keys: Array) -> tuple[Floats, Floats] | None:
        """Return the costs and violations of claimed solutions, or None while one still waits."""
        numbers = self._numbers(keys)
        violations = self.seen.violations[numbers]
        return (
            None
            if np.count_nonzero(np.isnan(violations))
            else (self.seen.costs[numbers], violations)
        )

    def _numbers(self, keys: Array) -> Indices:
        # Making room needlessly could forget the very solutions that are looked for.
        if self.seen.count + len(keys) > len(self.seen.keys) and self.seen.lacks(keys).any():
            self.seen.make_room(len(keys))
        return self.seen.number(keys)[0]
