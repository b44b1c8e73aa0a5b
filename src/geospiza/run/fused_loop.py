"""The fused loop: many quick generations, with their book-keeping left to the end.

It makes the same calls as the ordinary steps would, so the run is the same either way. Where the
algorithm is compiled and the objective is quick, a kernel makes those calls, and the only Python
that runs is the objective's.
"""

import math
from functools import cached_property, partial
from time import perf_counter
from typing import Any, cast

from geospiza.algorithms.generation_plan import GenerationPlan
from geospiza.core.arrays import Floats, Indices
from geospiza.core.calls import Call, make
from geospiza.core.clock import Clock, Pace, work_time
from geospiza.core.jit import kernel
from geospiza.core.numba.calls import addressed, are_kernels, make_compiled
from geospiza.core.numba.interpreter import from_kernel
from geospiza.evaluation.batch import Batch
from geospiza.evaluation.compiled import Compiled
from geospiza.evaluation.direct_calls import DirectCalls
from geospiza.evaluation.evaluator import Evaluator
from geospiza.evaluation.local import Plain
from geospiza.results.best import Best
from geospiza.run.evolution import Evolution
from geospiza.run.fused_log import DONE, DUE, FusedLog

_SECONDS = 0.02
# Above this, book-keeping is too small a share of a generation to matter.
_SLOWEST_GENERATION_SECONDS = 2e-3
# Above this, threads would gain more than leaving Python does.
_SLOWEST_COMPILED_BATCH_SECONDS = 1e-4
# Above this, a kernel that calls a Python objective would save too little to repay its compiling.
_SLOWEST_PYTHON_CALL_SECONDS = 3e-6
# Shorter runs would not repay the start.
_FEWEST_GENERATIONS = 50


class _BrokeOffError(Exception):
    """A batch came back with more than numbers, or unfinished."""


class FusedLoop:
    """Runs generations by the algorithm's `GenerationPlan`, for a moment at a time."""

    def __init__(self, evolution: Evolution[Any], evaluator: Evaluator, fail_fast: bool) -> None:
        self.evolution, self.evaluator, self.fail_fast = evolution, evaluator, fail_fast
        self.best = cast(Best, evolution.keeper)
        self._loop: _BoundLoop | None = None
        self._then, self._nit_then = -math.inf, -1
        self._has_broken_off = False

    @classmethod
    def of(
        cls, evolution: Evolution[Any], evaluator: Evaluator, fail_fast: bool
    ) -> "FusedLoop | None":
        """Return a fused loop, if the search is for one best solution with one block of genes."""
        best = evolution.keeper
        if isinstance(best, Best) and len(best.layout.blocks) == 1:
            return cls(evolution, evaluator, fail_fast)
        return None

    def run(self, clock: Clock) -> None:
        """Run what whole generations it can, within the limits."""
        evolution, counts = self.evolution, self.evolution.counts
        plan = None if self._has_broken_off else evolution.generation_plan()
        if plan is None or plan.ended[0]:
            return
        now, generations = work_time(), counts.nit - self._nit_then
        seconds = (now - self._then) / generations if generations > 0 else math.inf
        self._then, self._nit_then = now, counts.nit
        if not seconds < _SLOWEST_GENERATION_SECONDS or clock.expired():
            return
        rows = len(plan.phases[0].offspring)
        count, loop = counts.generations_left(evolution.limits, rows), self._loop
        if loop is None or loop.plan is not plan:
            if count < _FEWEST_GENERATIONS + self.best.journal.room / rows:
                return
            loop = self._loop = _BoundLoop(self, plan, clock)
        if count >= 1:
            loop.log.begin(int(min(count, 2**31)), evolution.limits.target)
            self._run(loop, seconds)

    def _run(self, loop: "_BoundLoop", seconds: float) -> None:
        evolution, plan = self.evolution, loop.plan
        try:
            loop.run(seconds)
        except _BrokeOffError:
            self._has_broken_off = True
        finally:
            counts = evolution.counts
            generations, improved = loop.log.flush(counts.numbered + 1, counts.nit + 1)
            evolution.count_fused(generations, loop.rows, improved, loop.unfinished)
            plan.turn[0] = (plan.turn[0] + generations) % len(plan.phases)
            if loop.unfinished is not None:
                # That batch now belongs to the evolution, and cannot be filled again.
                self._loop = None


class _BoundLoop:
    """A plan's phases with evaluation and scoring put in.

    Attributes
    ----------
    unfinished
        The batch at which it stopped, evaluated as far as it got.
    """

    def __init__(self, fused: FusedLoop, plan: GenerationPlan, clock: Clock) -> None:
        self.plan, self.clock, best = plan, clock, fused.best
        self.evaluator, self._fail_fast = fused.evaluator, fused.fail_fast
        self.batches = [Batch(phase.offspring.genomes, ()) for phase in plan.phases]
        self.log, self.pace = FusedLog(best, self.batches[0].genomes[0]), Pace(_SECONDS, size=1024)
        self.rows, self._deadline = self.log.rows, 0.0
        self.unfinished: Batch | None = None
        self._is_all_kernels = all(are_kernels(ask + tell) for ask, _, tell in plan.phases)

    def run(self, seconds: float) -> None:
        """Run the generations that are due, for a moment. Lately each took so many `seconds`."""
        evaluator, self._deadline = self.evaluator, perf_counter() + _SECONDS
        if not self._is_all_kernels:
            self._run_in_python()
        elif isinstance(evaluator, Compiled):
            is_quick = evaluator.seconds(self.rows) <= _SLOWEST_COMPILED_BATCH_SECONDS
            if is_quick and evaluator.takes_genes:
                self._run_compiled(evaluator)
            else:
                self._run_in_python()
        elif seconds > self.rows * _SLOWEST_PYTHON_CALL_SECONDS:
            self._run_in_python()
        elif self._direct_calls is not None:
            self._run_directly(self._direct_calls)
        else:
            self._run_kernel(self._calling_back)

    def _run_in_python(self) -> None:
        counts, phases, turn = self.log.counts.data, self._in_python, self.plan.turn[0]
        ended = self.plan.ended.data
        while counts[DONE] < counts[DUE] and not ended[0]:
            make(phases[(turn + counts[DONE]) % len(phases)])

    def _run_kernel(self, phases: tuple[Any, ...]) -> None:
        _run_addressed(phases, self.plan.turn[0], self.log.counts, self.plan.ended)

    def _run_compiled(self, evaluator: Compiled) -> None:
        counts, phases = self.log.counts, self._compiled
        counts[DUE], began = min(counts[DUE], self.pace.size), work_time()
        try:
            self._run_kernel(phases)
        except Exception as error:
            evaluator.note_failure(self._break_off(), 0, evaluator.cursor, error)
            raise _BrokeOffError from None
        self.pace.record(int(counts[DONE]), work_time() - began)

    def _run_directly(self, calls: DirectCalls) -> None:
        phases, stop = self._direct, None
        try:
            self.clock.exposed = True
            self._run_kernel(phases)
        except BaseException as error:
            if not calls.is_in_batch:
                raise
            stop = error
        finally:
            self.clock.exposed = False
        if stop is not None:
            calls.note_stop(self._break_off(), stop)

    def _break_off(self) -> Batch:
        """Return the batch in which a kernel has raised, with no rows marked as done."""
        turn = self.plan.turn[0] + int(self.log.counts[DONE])
        batch = self.batches[turn % len(self.batches)]
        self.unfinished, batch.done[:] = batch, bytes(self.rows)
        return batch

    @cached_property
    def _evaluations(self) -> list[Call]:
        return [partial(self._evaluate, batch) for batch in self.batches]

    @cached_property
    def _direct_calls(self) -> DirectCalls | None:
        # Under a time limit the clock is read after every call, which takes Python.
        if isinstance(self.evaluator, Plain) and not self.clock.timed:
            return DirectCalls.of(self.evaluator, self._watch_clock)
        return None

    @cached_property
    def _in_python(self) -> list[list[Call]]:
        return self._phases(self._evaluations)

    @cached_property
    def _calling_back(self) -> tuple[Any, ...]:
        return tuple(map(addressed, self._phases(list(map(from_kernel, self._evaluations)))))

    @cached_property
    def _compiled(self) -> tuple[Any, ...]:
        return self._addressed(self.evaluator)

    @cached_property
    def _direct(self) -> tuple[Any, ...]:
        return self._addressed(self._direct_calls)

    def _addressed(self, evaluator: Any) -> tuple[Any, ...]:
        evaluations = [evaluator.call(batch.genomes[0], batch.values) for batch in self.batches]
        return tuple(map(addressed, self._phases(evaluations)))

    def _phases(self, evaluations: list[Call]) -> list[list[Call]]:
        parts = zip(self.plan.phases, self.batches, evaluations, strict=True)
        return [
            [*ask, evaluation, self.log.scoring(batch.values, offspring), *tell]
            for (ask, offspring, tell), batch, evaluation in parts
        ]

    def _evaluate(self, batch: Batch) -> None:
        clock, batch.done[:] = self.clock, bytes(self.rows)
        self.unfinished, clock.exposed = batch, True
        try:
            self.evaluator.evaluate(batch, clock, self._fail_fast)
        finally:
            clock.exposed = False
        if not batch.is_bare:
            raise _BrokeOffError
        self.unfinished = None
        self._watch_clock()

    def _watch_clock(self) -> None:
        """Make this generation the last, if the moment is over or the run must stop."""
        if perf_counter() > self._deadline or self.clock.expired():
            self.log.counts[DUE] = 0


@kernel
def _run_addressed(phases: Any, turn: int, counts: Indices, ended: Floats) -> None:
    while counts[DONE] < counts[DUE] and not ended[0]:
        make_compiled(phases[(turn + counts[DONE]) % len(phases)])
