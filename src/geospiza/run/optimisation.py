"""The engine that runs a search against an objective, and decides what a failure means."""

from typing import Generic, TypeVar

import numpy as np

from geospiza.core.checks import one_of, whole
from geospiza.core.clock import Clock
from geospiza.evaluation.batch import Batch, Watched
from geospiza.evaluation.describe import note_solution
from geospiza.evaluation.local import Evaluator
from geospiza.run.evolution import Evolution
from geospiza.run.progress import Status
from geospiza.run.sprint import Sprint

Found = TypeVar("Found")


class Optimisation(Generic[Found]):
    """Each step evaluates one batch or, if it `takes_shortcuts`, perhaps many generations."""

    def __init__(
        self,
        evolution: Evolution[Found],
        evaluator: Evaluator,
        vectorized: bool,
        on_error: str,
        retries: int,
        takes_shortcuts: bool,
    ) -> None:
        self.evolution, self.evaluator, self.vectorized = evolution, evaluator, vectorized
        self.raises = one_of("on_error", on_error, ("raise", "skip")) == "raise"
        self.retries = whole("retries", retries, least=0)
        self.takes_shortcuts = takes_shortcuts and not self.retries
        self._fail_fast = self.raises and not self.retries
        self._in_flight = bytearray()
        self.prepare()

    def prepare(self) -> None:
        """Find the shortcuts that the evolution allows, as it now is."""
        evolution, evaluator = self.evolution, self.evaluator
        sprints = self.takes_shortcuts and self.raises
        self._sprint = Sprint.of(evolution, evaluator) if sprints else None

    def step(self, clock: Clock) -> str | None:
        evolution = self.evolution
        if self._sprint and not evolution.reason:
            try:
                self._sprint.run(clock)
            finally:
                if batch := self._sprint.unsettled:
                    self._carry_out(batch, clock, is_evaluated=True)
            if batch or (evolution.nfev and clock.expired()):
                return evolution.reason
        return evolution.reason or self._carry_out(evolution.propose(), clock)

    def result(self, message: str) -> Found:
        return self.evolution.result(message)

    def status(self) -> Status:
        return self.evolution.status(self._in_flight.count(1))

    def _carry_out(self, batch: Batch, clock: Clock, is_evaluated: bool = False) -> str | None:
        """Evaluate a batch, and settle what was done of it however that ends."""
        evolution, error = self.evolution, None
        self._in_flight = batch.done
        try:
            clock.exposed = True
            if batch.done and not (is_evaluated or clock.interrupted):
                self._evaluate(batch, clock)
            while batch.errors and (rows := self._owed_retries(batch)) and not clock.expired():
                self._evaluate_rows(batch, rows, clock, is_retry=True)
        finally:
            clock.exposed = False
            is_whole = 0 not in batch.done
            if batch.errors and self._owed_retries(batch):
                is_whole = False
            elif batch.errors and (self.raises or self._all_first_failed(batch)):
                error, is_whole = self._noted(batch), False
            self._in_flight = bytearray()
            if not is_whole:
                self._cut_short(batch)
            evolution.settle(batch)
        if error is not None:
            raise error
        return evolution.reason

    def _evaluate(self, batch: Batch, clock: Clock) -> None:
        self.evaluator.evaluate(batch, clock, self._fail_fast)

    def _cut_short(self, batch: Batch) -> None:
        """Hear that the run is about to end, with this batch unfinished."""

    def _owed_retries(self, batch: Batch) -> list[int]:
        """Return the failed rows that are next to be retried, as many as the budget allows."""
        evolution, retried = self.evolution, batch.retried
        level = min(retried.get(row, 0) for row in batch.errors)
        if level >= self.retries:
            return []
        rows = [row for row in sorted(batch.errors) if retried.get(row, 0) == level]
        left = evolution.limits.evals - evolution.nfev - len(batch.done) - sum(retried.values())
        return rows[: int(max(0, min(left, len(rows))))]

    def _evaluate_rows(self, batch: Batch, rows: list[int], clock: Clock, is_retry: bool) -> None:
        """Evaluate some rows, and put each into the batch as it ends."""
        part = batch.part(np.array(rows))

        def take_over(indices: range) -> None:
            for index in indices:
                if is_retry:
                    batch.retried[rows[index]] = batch.retried.get(rows[index], 0) + 1
                batch.copy_row(rows[index], part, index)

        part.done = Watched(part.done, take_over)
        self.evaluator.evaluate(part, clock, self._fail_fast)

    def _all_first_failed(self, batch: Batch) -> bool:
        return not self.evolution.nfev and len(batch.errors) == len(batch.done)

    def _noted(self, batch: Batch) -> BaseException:
        """Return the first of a batch's errors, with notes for the user."""
        row = min(batch.errors)
        error = batch.errors[row]
        called = "the objective" + ", on a batch that begins" * self.vectorized
        note_solution(error, called, self.evolution.layout.solution(batch.genomes, row))
        if not self.raises:
            error.add_note(
                "The whole first batch failed, so on_error='skip' does not apply. If only part of "
                "the space fails, start a new run from an x0 that works."
            )
        return error
