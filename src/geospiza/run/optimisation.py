"""The engine that runs a search against an objective, and decides what a failure means."""

import dataclasses
from collections.abc import Callable
from typing import Generic, TypeVar

from geospiza.core.checks import one_of, whole
from geospiza.core.clock import Clock
from geospiza.evaluation.batch import Batch
from geospiza.evaluation.describe import note_solution
from geospiza.evaluation.evaluator import Evaluator, Overlaps
from geospiza.run.evolution import Evolution
from geospiza.run.failures import FEWEST_IN_A_ROW
from geospiza.run.fused_loop import FusedLoop
from geospiza.run.limits import free_window
from geospiza.run.loop import RUNNING
from geospiza.run.progress import Status
from geospiza.run.summary import result_of, status_of

Found = TypeVar("Found")

# A noisy run keeps this many times the time that measuring its best should take.
_TIME_MARGIN = 1.3


class Optimisation(Generic[Found]):
    """Each step settles one batch, after any quick generations that the fused loop can run.

    Attributes
    ----------
    is_whole
        False if an exception has left the evolution half way through a change.
    may_fuse
        Says whether the fused loop, which reports no single evaluation, may run now.
    """

    def __init__(
        self,
        evolution: Evolution[Found],
        evaluator: Evaluator,
        *,
        vectorized: bool,
        on_error: str,
        retries: int,
        fuses: bool,
    ) -> None:
        self.evolution, self.evaluator, self.vectorized = evolution, evaluator, vectorized
        self.raises = one_of("on_error", on_error, ("raise", "skip")) == "raise"
        self.retries = whole("retries", retries, least=0)
        self.is_whole = True
        self.may_fuse: Callable[[], bool] = lambda: True
        self._fail_fast = self.raises and not self.retries
        self._fused = FusedLoop.of(evolution, evaluator, self._fail_fast) if fuses else None

    def step(self, clock: Clock) -> str | None:
        evolution, self.is_whole = self.evolution, False
        if self._fused and not evolution.reason and self.may_fuse():
            try:
                self._fused.run(clock)
            finally:
                self.is_whole = bool(evolution.pending)
        self.is_whole = False
        if clock.timed and evolution.noise and (estimator := evolution.noise.estimator):
            share = estimator.calls_needed(evolution.counts.nfev) / max(1, evolution.counts.nfev)
            if clock.remaining() < _TIME_MARGIN * share * clock.elapsed():
                evolution.end_soon("Reached max_time.")
        if not evolution.reason and not (evolution.counts.nfev and clock.expired()):
            self._hand_out(clock)
        self.is_whole = True
        if evolution.pending and not evolution.reason and (batch := self._evaluated(clock)):
            if batch.errors and self.raises:
                raise self._noted(batch)
            self.is_whole = False
            evolution.settle(batch)
            self.is_whole = True
            if batch.errors and self._is_hopeless():
                error = self._noted(batch)
                error.add_note(
                    "All the first solutions failed, so on_error='skip' does not apply. If only "
                    "part of the space fails, start a new run from an x0 that works."
                )
                raise error
        return evolution.reason

    def drain(self, clock: Clock) -> None:
        """Wait for the calls that are still on workers, so that none is lost."""
        if self.evolution.limits.window:
            workers = self._workers()
            while workers.is_busy and not clock.interrupted:
                workers.wait(clock, self._fail_fast)

    def result(self, message: str) -> Found:
        if message != RUNNING:
            self.evolution.close()
        return result_of(self.evolution, message)

    def status(self) -> Status:
        return status_of(self.evolution)

    def ends_run(self, batch: Batch) -> bool:
        """Return whether a pending batch has a failure that will be raised."""
        has_last_try = any(batch.retried.get(row, 0) >= self.retries for row in batch.errors)
        return self.raises and (has_last_try or self.evolution.room <= 0)

    def _workers(self) -> Overlaps:
        evaluator: Overlaps = self.evaluator  # type: ignore[assignment]
        return evaluator

    def _hand_out(self, clock: Clock) -> None:
        evolution, limits = self.evolution, self.evolution.limits
        if not limits.is_ordered and (window := free_window(self._workers().size)) != limits.window:
            # Workers have joined the cluster, or left it.
            evolution.limits = limits = dataclasses.replace(limits, window=window)
        for batch in evolution.pending if limits.window else ():
            self._submit(batch)
        for batch in evolution.top_up():
            if limits.window:
                self._submit(batch)
            if not batch.done and clock.expired():
                return

    def _submit(self, batch: Batch) -> None:
        if 0 in batch.done:
            self._workers().submit(batch)

    def _evaluated(self, clock: Clock) -> Batch | None:
        """Return the batch that is due once it is done, or None if the clock expires first."""
        evolution = self.evolution
        # However short the time, a run gets one evaluation.
        has_waited = evolution.counts.nfev > 0
        while True:
            batch = evolution.due()
            if batch is not None and batch.errors and self._fail_fast:
                return batch
            if batch is not None and 0 not in batch.done:
                if not (batch.errors and (rows := self._owed_retries(batch))):
                    return batch
                if clock.expired():
                    return None
                batch.retry(rows)
            elif clock.interrupted or (has_waited and clock.expired()):
                return None
            clock.exposed = has_waited = True
            try:
                if batch is not None and (
                    evolution.limits.is_ordered or len(evolution.pending) < 2
                ):
                    self.evaluator.evaluate(batch, clock, self._fail_fast)
                    continue
                if batch is not None:
                    self._submit(batch)
                self._workers().wait(clock, self._fail_fast)
            finally:
                clock.exposed = False

    def _owed_retries(self, batch: Batch) -> list[int]:
        """Return the failed rows that are next to be retried, as many as the budget allows."""
        retried = batch.retried
        level = min(retried.get(row, 0) for row in batch.errors)
        if level >= self.retries:
            return []
        rows = [row for row in sorted(batch.errors) if retried.get(row, 0) == level]
        return rows[: int(max(0, min(self.evolution.room, len(rows))))]

    def _is_hopeless(self) -> bool:
        evolution = self.evolution
        has_tried = evolution.counts.nit > 0 and evolution.failures.streak >= FEWEST_IN_A_ROW
        return evolution.failures.is_all_failed and (has_tried or evolution.reason is not None)

    def _noted(self, batch: Batch) -> BaseException:
        """Return the first of a batch's errors, with a note of its solution."""
        row = min(batch.errors)
        called = "the objective" + ", on a batch that begins" * self.vectorized
        note_solution(batch.errors[row], called, self.evolution.layout.solution(batch.genomes, row))
        return batch.errors[row]
