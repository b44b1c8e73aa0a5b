"""Duplicate elimination: finding untried solutions, so that none is evaluated twice."""

from dataclasses import replace

import numpy as np

from geospiza.core.arrays import Array, Genomes, Indices, concatenate, take
from geospiza.core.random import Stream
from geospiza.core.seen import Seen, digests
from geospiza.spaces.layout import Layout

_MOST_REMEMBERED = 2**19
# While one solution of n is left, this many times n draws miss it with a chance of 1e-9.
_DRAWS_FOR_EACH_TRIED = 21
_MOST_GENES_DRAWN = 2**20


class Untried:
    """Hands out each solution once. `seen` holds those that have been, and their scores."""

    def __init__(self, layout: Layout, stream: Stream, shape: tuple[int, ...] = ()) -> None:
        self.layout, self.stream, self.seen = layout, stream, Seen(_MOST_REMEMBERED, shape)

    def keys(self, genomes: Genomes) -> Array:
        """Return a digest of each solution."""
        return digests(self.layout.identity(genomes))

    def number(self, keys: Array) -> tuple[Indices, Indices]:
        """Return the numbers of some digests, valid until the next call, and the new rows."""
        self.seen.make_room(len(keys))
        return self.seen.number(keys)

    def claim(self, genomes: Genomes, most: int) -> Genomes:
        """Return the first untried solutions among these, and count them as tried."""
        keys = self.keys(genomes)
        rows = np.flatnonzero(self.seen.lacks(keys))
        if most > 1:
            rows = np.sort(rows[np.unique(keys[rows, 0], return_index=True)[1]])
        self.number(keys[rows[:most]])
        return take(genomes, rows[:most])

    def claim_random(self, count: int) -> Genomes:
        """Claim solutions from anywhere: fewer than `count` only if no more are left."""
        # On a log scale the greatest integers would be rare.
        blocks = [
            replace(genes, log=np.zeros_like(genes.log)) if genes.log.any() else genes
            for genes in self.layout.blocks
        ]
        found, rows, in_vain = self.layout.sample(self.stream, 0), count, 0
        while len(found[0]) < count and in_vain < _DRAWS_FOR_EACH_TRIED * (self.seen.count + 100):
            drawn = [genes.sample(self.stream, rows) for genes in blocks]
            claimed = self.claim(drawn, count - len(found[0]))
            found = concatenate(found, claimed)
            in_vain = 0 if len(claimed[0]) else in_vain + rows
            rows = min(2 * rows, max(count, _MOST_GENES_DRAWN // self.layout.size))
        return found
