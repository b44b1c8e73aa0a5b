"""The chunks of a vectorised objective, where a batch may be partly done or made of islands."""

import itertools
from collections.abc import Callable

import numpy as np

from geospiza.core.clock import Clock
from geospiza.evaluation.batch import Batch
from geospiza.evaluation.local import Objective, Vectorized, chunks, rows_at_once
from geospiza.spaces.layout import Layout


class Chunking:
    """Cuts batches as `Vectorized` does, and also wherever `borders` says in the generation.

    So an island's chunks are the same whether it is evaluated with the others or on its own.
    """

    def __init__(self, layout: Layout) -> None:
        self.most_rows = rows_at_once(layout)
        self.borders: Callable[[], list[int]] = list

    def undone(self, batch: Batch) -> list[tuple[int, int]]:
        """Return the start and stop of each chunk that has a row to evaluate."""
        borders = self.borders()
        if borders and batch.rows is not None:
            borders = np.searchsorted(batch.rows, borders).tolist()
        spans = (
            (first + start, first + stop)
            for first, last in itertools.pairwise([0, *borders, len(batch.done)])
            for start, stop in chunks(last - first, self.most_rows)
        )
        return [(start, stop) for start, stop in spans if 0 in batch.done[start:stop]]


class Chunked(Vectorized):
    """`Vectorized`, with the chunks that a `Chunking` gives."""

    def __init__(
        self, objective: Objective, layout: Layout, threads: int, chunking: Chunking
    ) -> None:
        super().__init__(objective, layout, threads)
        self.chunking = chunking

    def evaluate(self, batch: Batch, clock: Clock, fail_fast: bool) -> None:
        spans = self.chunking.undone(batch)
        self.team.map(lambda span: self._evaluate(batch, clock, fail_fast, slice(*span)), spans)
