"""The engine that runs a search against an objective, and decides what a failure means."""

from typing import Any, Generic, TypeVar

import numpy as np
from numba.extending import is_jitted

from geospiza.core.checks import one_of, whole
from geospiza.core.clock import Clock
from geospiza.core.threads import worker_count
from geospiza.run.batch import Batch
from geospiza.run.compiled import Compiled, numeric_sample
from geospiza.run.describe import note_solution
from geospiza.run.evaluators import Evaluator, Objective, Plain, Vectorized
from geospiza.run.evolution import Evolution
from geospiza.run.progress import Status
from geospiza.run.sprint import Sprint
from geospiza.spaces.layout import Layout

Found = TypeVar("Found")


def choose_evaluator(
    f: Objective, layout: Layout, vectorized: bool, workers: Any, timeout: float | None
) -> Evaluator:
    """Return the way to call `f` that suits it."""
    if not callable(f):
        raise TypeError(f"f must be a function of one solution, not {f!r}")
    threads = worker_count("workers", workers)
    if timeout is not None:
        raise NotImplementedError("timeout needs worker processes")
    if vectorized:
        return Vectorized(f, layout, threads)
    if is_jitted(f) and (sample := numeric_sample(layout)) is not None:
        return Compiled(f, layout, sample, threads)
    if threads > 1:
        raise NotImplementedError("workers needs a vectorised or compiled objective")
    return Plain(f, layout)


class Optimisation(Generic[Found]):
    """Each step evaluates one batch, after a stretch of compiled generations if it `sprints`."""

    def __init__(
        self,
        evolution: Evolution[Found],
        evaluator: Evaluator,
        on_error: str,
        retries: int,
        sprints: bool,
    ) -> None:
        self.evolution, self.evaluator = evolution, evaluator
        self.raises = one_of("on_error", on_error, ("raise", "skip")) == "raise"
        self.retries = whole("retries", retries, least=0)
        self._fail_fast = self.raises and not self.retries
        self._sprint = Sprint.of(evolution, evaluator) if sprints and self._fail_fast else None
        self._in_flight = bytearray()

    def step(self, clock: Clock) -> str | None:
        evolution = self.evolution
        batch = self._sprint.run() if self._sprint else None
        if batch is None:
            if evolution.reason:
                return evolution.reason
            batch = evolution.propose()
        self._in_flight = batch.done
        try:
            clock.exposed = True
            if batch.done and not (batch.errors or clock.interrupted):
                self.evaluator.evaluate(batch, clock, self._fail_fast)
            if batch.errors:
                self._retry(batch, clock)
        finally:
            clock.exposed = False
            error = self._fatal_error(batch) if batch.errors else None
            self._in_flight = bytearray()
            evolution.settle(batch)
        if error is not None:
            raise error
        return evolution.reason

    def result(self, message: str) -> Found:
        return self.evolution.result(message)

    def status(self) -> Status:
        return self.evolution.status(self._in_flight.count(1))

    def _retry(self, batch: Batch, clock: Clock) -> None:
        evolution = self.evolution
        for _ in range(self.retries):
            left = evolution.limits.evals - evolution.nfev - len(batch.done) - batch.repeats
            rows = sorted(batch.errors)[: int(min(left, len(batch.errors)))]
            if not rows or clock.expired():
                return
            again = batch.part(np.array(rows))
            try:
                self.evaluator.evaluate(again, clock, False)
            finally:
                for index in np.flatnonzero(again.done).tolist():
                    batch.copy_row(rows[index], again, index)
                    batch.repeats += 1

    def _fatal_error(self, batch: Batch) -> BaseException | None:
        """Return the first of a batch's errors, with notes, if it must end the run."""
        all_failed = not self.evolution.nfev and len(batch.errors) == batch.done.count(1)
        if not (self.raises or all_failed):
            return None
        row = min(batch.errors)
        error = batch.errors[row]
        chunk = isinstance(self.evaluator, Vectorized)
        called = "the objective" + ", on a batch that begins" * chunk
        note_solution(error, called, self.evolution.layout.solution(batch.genomes, row))
        if not self.raises:
            error.add_note("The whole first batch failed, so on_error='skip' does not apply.")
        return error
