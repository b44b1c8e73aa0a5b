"""The solutions met so far, so that none is evaluated twice."""

from dataclasses import replace

import numpy as np

from geospiza.core.arrays import Array, Floats, Genomes, Indices, concatenate, take
from geospiza.core.random import Stream
from geospiza.core.seen import Seen, digests
from geospiza.spaces.layout import Layout

_MOST_REMEMBERED = 2**19
# While one solution of n is left, this many times n draws miss it with a chance of 1e-9.
_DROUGHT = 21
_MOST_GENES_DRAWN = 2**20


class Memory:
    """Numbers the distinct solutions, and keeps a cost and a violation under each number."""

    def __init__(self, layout: Layout, stream: Stream) -> None:
        self.layout, self.stream, self.seen = layout, stream, Seen(_MOST_REMEMBERED)
        self.scores: Floats = np.empty((2, 0))

    def make_room(self, extra: int) -> None:
        """Get ready for so many more solutions. It may renumber those that it keeps."""
        forgotten, seen = self.seen.make_room(extra), self.seen
        if forgotten or self.scores.shape[1] != len(seen.keys):
            kept = self.scores[:, forgotten : forgotten + seen.count]
            self.scores = np.pad(kept, ((0, 0), (0, len(seen.keys) - seen.count)))

    def number(self, genomes: Genomes) -> tuple[Indices, Indices]:
        """Return each row's number, and the rows that are new. These are numbered in order."""
        return self.seen.number(self._keys(genomes))

    def new_rows(self, genomes: Genomes) -> Array:
        """Return the first row of each solution that is new, and remember none."""
        keys = self._keys(genomes)
        rows = np.flatnonzero(self.seen.lacks(keys))
        return np.sort(rows[np.unique(keys[rows, 0], return_index=True)[1]])

    def claim(self, genomes: Genomes, most: int) -> Genomes:
        """Remember and return the first new solutions among these."""
        claimed = take(genomes, self.new_rows(genomes)[:most])
        self.number(claimed)
        return claimed

    def claim_random(self, count: int) -> Genomes:
        """Remember and return new solutions from anywhere: fewer only if no more are left."""
        # On a log scale the greatest integers would be rare.
        blocks = [
            replace(genes, log=np.zeros_like(genes.log)) if genes.log.any() else genes
            for genes in self.layout.blocks
        ]
        found, rows, in_vain = self.layout.sample(self.stream, 0), count, 0
        while len(found[0]) < count and in_vain < _DROUGHT * (self.seen.count + 100):
            drawn = [genes.sample(self.stream, rows) for genes in blocks]
            claimed = self.claim(drawn, count - len(found[0]))
            found = concatenate(found, claimed)
            in_vain = 0 if len(claimed[0]) else in_vain + rows
            rows = min(2 * rows, max(count, _MOST_GENES_DRAWN // self.layout.size))
        return found

    def _keys(self, genomes: Genomes) -> Array:
        return digests(self.layout.identity(genomes))
