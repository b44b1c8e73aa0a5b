"""The encoding that annealing works on: a space's blocks end to end, as one row of integers."""

import math
from functools import partial

import numpy as np

from geospiza.core.arrays import Array, Genomes
from geospiza.core.calls import Call, make
from geospiza.core.jit import kernel
from geospiza.spaces.genes import Kind
from geospiza.spaces.layout import Layout

_HUGE = 2**62


class FlatEncoding:
    """Strings come first, each gene counting from 0, and then the orders.

    An order's elements are renumbered so that none shares its number with another's, or with a
    string's positions or values. So one table can hold what is known of each.

    Attributes
    ----------
    starts, shifts
        For each block, its first position, and what is added to each of its genes.
    strings
        The number of genes in strings.
    spans
        For each position, the start and stop of its order, or of all the strings.
    counts
        The number of values that each gene can be set to: 1 in an order.
    labels
        For each value, the first that stands for an equal item.
    solutions
        The number of solutions, or if that is huge any huge number.
    neighbours
        About how many moves there are from a solution.
    """

    def __init__(self, layout: Layout) -> None:
        self.size, self.dtypes = layout.size, [genes.dtype for genes in layout.blocks]
        self.starts = [0] * len(layout.blocks)
        self.shifts = [-g.low.astype(np.promote_types(g.dtype, np.int32)) for g in layout.blocks]
        self.counts, start = np.ones(self.size, np.int64), 0
        for at, genes in enumerate(layout.blocks):
            if genes.kind is not Kind.PERMUTATION:
                self.counts[start : start + genes.size] = genes.high - genes.low + 1
                self.starts[at], start = start, start + genes.size
        self.strings, counts = start, self.counts[:start]
        self.spans = np.full((self.size, 2), [0, start], np.int64)
        self.labels = np.arange(max(start, counts.max(initial=0)))
        self.solutions = min(_HUGE, math.prod(counts[counts > 1][:62].tolist()))
        self.neighbours = max(1, int((counts - 1).sum()))
        for _, space, at, _ in layout.places:
            if space.genes.kind is Kind.PERMUTATION:
                size = space.genes.size
                labels = space.identity(np.arange(size)[None])[0][0]
                self.spans[start : start + size] = start, start + size
                self.starts[at], start = start, start + size
                self.shifts[at] += len(self.labels)
                self.labels = np.concatenate([self.labels, labels + len(self.labels)])
                self.solutions = min(_HUGE, self.solutions * _arrangements(labels))
                self.neighbours += size * size

    def join(self, genomes: Genomes) -> Array:
        """Return a row for each individual."""
        rows = np.empty((len(genomes[0]), self.size), np.int32)
        for block, start, shift in zip(genomes, self.starts, self.shifts, strict=True):
            rows[:, start : start + len(shift)] = block + shift
        return rows

    def split(self, rows: Array) -> Genomes:
        """Return the individuals that `rows` stand for."""
        sizes = zip(map(len, self.shifts), self.dtypes, strict=True)
        genomes = [np.empty((len(rows), size), dtype) for size, dtype in sizes]
        make(self.splitting_calls(rows, genomes))
        return genomes

    def splitting_calls(self, rows: Array, genomes: Genomes) -> list[Call]:
        """Return the calls that `split` makes, to fill `genomes`."""
        if len(genomes) == 1:
            # One long row vectorises better than many short ones.
            shift = np.tile(self.shifts[0], len(rows))
            return [partial(_cut_out, rows.reshape(1, -1), genomes[0].reshape(1, -1), 0, shift)]
        parts = zip(genomes, self.starts, self.shifts, strict=True)
        return [partial(_cut_out, rows, *part) for part in parts]


@kernel
def _cut_out(rows: Array, block: Array, start: int, shift: Array) -> None:
    for row in range(len(block)):
        source, target = rows[row][start:], block[row]
        for gene in range(len(target)):
            target[gene] = source[gene] - shift[gene]


def _arrangements(labels: Array) -> int:
    placed, total = 0, 1
    for copies in np.bincount(labels).tolist():
        placed += copies
        total *= math.comb(placed, copies)
        if total > _HUGE:
            break
    return total
