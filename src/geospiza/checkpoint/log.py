"""The log of evaluations: an evaluator that commits each costly call as it ends."""

import time
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from geospiza.checkpoint.rows import fill, genes_of, rows_of
from geospiza.checkpoint.snapshot import OutdatedError
from geospiza.checkpoint.store import Store
from geospiza.core.clock import Clock, work_time
from geospiza.evaluation.batch import Batch
from geospiza.evaluation.evaluator import Report
from geospiza.spaces.layout import Layout

# An evaluation is costly above about five times what it costs to commit. A compiled or vectorised
# objective is chosen for speed, and must be slower still.
_COSTLY_SECONDS = 2e-4
_COSTLY_SECONDS_A_GENE = 5e-6
_CHEAP_KIND_FACTOR = 10
# A plain objective's first calls are committed whatever they cost, up to these totals.
_FIRST_CALLS = 2000
_FIRST_GENES = 200_000
_FEWEST_TIMED = 64


class EvaluationLog:
    """Wraps an evaluator. While it `is_active`, the store has every call since the last snapshot.

    Attributes
    ----------
    generation
        Returns the number of the generation that is being evaluated.
    is_required
        Whether it must stay active, however cheap the calls are.
    """

    def __init__(
        self,
        evaluator: Any,
        store: Store,
        layout: Layout,
        cheap: bool,
        generation: Callable[[], int],
    ) -> None:
        self.evaluator, self.store, self.layout = evaluator, store, layout
        self.generation, self.is_required, self.is_active = generation, False, True
        self._first_calls = 0 if cheap else min(_FIRST_CALLS, _FIRST_GENES / layout.size)
        least = max(_COSTLY_SECONDS, layout.size * _COSTLY_SECONDS_A_GENE)
        self._costly_seconds = least * (_CHEAP_KIND_FACTOR if cheap else 1)
        self._calls, self._seconds, self._reviewed = 0, 0.0, (0, work_time())

    @property
    def size(self) -> int:
        return int(self.evaluator.size)

    @property
    def is_busy(self) -> bool:
        return bool(self.evaluator.is_busy)

    def evaluate(self, batch: Batch, clock: Clock, fail_fast: bool, report: Report = None) -> None:
        self.evaluator.evaluate(batch, clock, fail_fast, self._report if self.is_active else None)

    def submit(self, batch: Batch, report: Report = None) -> None:
        self.evaluator.submit(batch, self._report)

    def wait(self, clock: Clock, fail_fast: bool) -> None:
        self.evaluator.wait(clock, fail_fast)

    def close(self) -> None:
        self.evaluator.close()

    def replay(self, batch: Batch, failures: bool = True) -> None:
        """Fill in a batch from the log, without a call, as far as the log has it."""
        for row in self.store.rows(batch.first - 1, batch.first - 1 + len(batch.done)):
            if row.genes != genes_of(batch.genomes, row.number - batch.first):
                raise OutdatedError("the algorithm asks for other solutions than it did")
            if failures or row.error is None:
                with self.store.explaining():
                    fill(batch, row.number - batch.first, row, self.store)

    def write(self, batch: Batch, rows: Iterable[int], seconds: float | None = None) -> None:
        """Commit some rows of a batch, each of which took so many `seconds`."""
        stamps = {row: (batch.first + row, self.generation()) for row in rows}
        times = seconds, batch.ended or time.time()
        self.store.commit(rows=rows_of(self.layout, batch, stamps, self.store, *times))

    def review(self, nfev: int, workers: int) -> None:
        """Begin to log again if calls have become costly.

        Call it just after a snapshot, since a replay needs every call that was made after one.
        """
        (calls, then), now = self._reviewed, work_time()
        if not self.is_active and nfev > calls:
            self.is_active = self.is_costly(nfev, workers * (now - then) / (nfev - calls))
        self._calls, self._seconds, self._reviewed = 0, 0.0, (nfev, now)

    def is_costly(self, number: int, seconds: float) -> bool:
        """Return whether a call with this number, and this duration, is worth a commit."""
        return self.is_required or number < self._first_calls or seconds > self._costly_seconds

    def _report(self, batch: Batch, start: int, stop: int, seconds: float) -> None:
        self._calls, self._seconds = self._calls + stop - start, self._seconds + seconds
        if self.is_active and self._calls >= _FEWEST_TIMED:
            self.is_active = self.is_costly(batch.first + start, self._seconds / self._calls)
        if self.is_active:
            done = start + np.flatnonzero(batch.done[start:stop])
            self.write(batch, done.tolist(), seconds / (stop - start))
