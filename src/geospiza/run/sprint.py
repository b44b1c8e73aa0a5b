"""Running many quick generations with their book-keeping left to the end.

A sprint makes the same calls as the ordinary steps would, so the run is the same either way. When
the objective and the algorithm are both compiled, no Python runs between generations at all.
"""

import math
from functools import cached_property, partial
from time import perf_counter
from typing import Any

import numpy as np

from geospiza.algorithms.routine import Routine
from geospiza.core.arrays import Array, Floats, Indices
from geospiza.core.calls import Call, addressed, are_kernels, make_compiled
from geospiza.core.clock import Clock, Pace, work_time
from geospiza.core.intrinsics import copy_row
from geospiza.core.jit import kernel
from geospiza.core.ranking import is_better, to_costs
from geospiza.run.batch import Batch
from geospiza.run.best import Best
from geospiza.run.compiled import Compiled
from geospiza.run.evaluators import Evaluator
from geospiza.run.evolution import Evolution
from geospiza.run.journal import Entry

_SECONDS = 0.02
# Above this, book-keeping is too small a share of a generation to matter.
_SLOWEST_GENERATION_SECONDS = 2e-3
# Above this, threads would gain more than leaving Python does.
_SLOWEST_COMPILED_BATCH_SECONDS = 1e-4
# Shorter runs would not repay the start.
_FEWEST_GENERATIONS = 50
_MOST_BESTS = 1024
_MOST_BEST_GENES = 2**16

# A tally holds the generations done, those to do, and the new bests found.
_DONE, _DUE, _BESTS = range(3)
_SIGN, _COST, _VIOLATION, _GOAL = range(4)


class _DetourError(Exception):
    """A batch came back with more than numbers, or unfinished."""


class Sprint:
    """Runs stretches of an evolution's generations.

    Attributes
    ----------
    unsettled
        The batch at which a stretch broke off, evaluated as far as it got.
    """

    def __init__(self, evolution: Evolution[Any], best: Best, evaluator: Evaluator) -> None:
        self.evolution, self.best, self.evaluator = evolution, best, evaluator
        self.unsettled: Batch | None = None
        self._course: _Course | None = None
        self._then, self._nit_then = -math.inf, -1
        self._has_detoured = False

    @classmethod
    def of(cls, evolution: Evolution[Any], evaluator: Evaluator) -> "Sprint | None":
        """Return a sprint, unless something needs to look at every generation."""
        best, screened = evolution.keeper, evolution.constraints or evolution.cache
        if isinstance(best, Best) and len(best.layout.blocks) == 1 and not screened:
            return cls(evolution, best, evaluator)
        return None

    def run(self, clock: Clock) -> None:
        """Run what generations it can. It stops short of any limit but the target and the time."""
        evolution, self.unsettled = self.evolution, None
        routine: Any = getattr(evolution.state, "routine", None)
        is_regular = not (self.best.journal.room or evolution.backlog or self._has_detoured)
        if routine is None or routine.ended[0] or not is_regular:
            return
        now, nit = work_time(), evolution.nit
        is_quick = now - self._then < _SLOWEST_GENERATION_SECONDS * (nit - self._nit_then)
        self._then, self._nit_then = now, nit
        count = evolution.generations_left(len(routine.phases[0].offspring)) - 1
        course = self._course
        if course is None or course.routine is not routine:
            if count < _FEWEST_GENERATIONS or not is_quick:
                return
            course = self._course = _Course(routine, self.evaluator, clock)
        if is_quick and count >= 1:
            self._run(course, count)

    def _run(self, course: "_Course", count: float) -> None:
        best, target = self.best, self.evolution.limits.target
        goal = math.nan if target is None else best.sign * target
        course.standing[:] = best.sign, best.cost, best.violation, goal
        try:
            course.run(count)
        except _DetourError:
            self._has_detoured = True
        finally:
            self.unsettled, course.unsettled = course.unsettled, None
            self._account(course)

    def _account(self, course: "_Course") -> None:
        evolution, routine, rows = self.evolution, course.routine, course.rows
        generations, _, bests = course.tally.tolist()
        scores, genomes = course.scores[:, :bests].copy(), course.genomes[:bests].copy()
        for at, (generation, row) in enumerate(course.places[:bests].tolist()):
            nfev, nit = evolution.nfev + generation * rows, evolution.nit + generation + 1
            value, violation = scores[:, at : at + 1]
            self.best.improve(
                Entry(nfev + row + 1, nit, [genomes[at : at + 1]], value, violation, {})
            )
            evolution.improved_nfev, evolution.improved_nit = nfev + rows, nit
        evolution.nfev += generations * rows
        evolution.nit += generations
        evolution.reason = evolution.stop_reason()
        routine.turn[0] = (routine.turn[0] + generations) % len(routine.phases)


class _Course:
    """A routine's phases with evaluation and scoring put in, and a log of new bests."""

    def __init__(self, routine: Routine, evaluator: Evaluator, clock: Clock) -> None:
        self.routine, self.evaluator, self.clock = routine, evaluator, clock
        self.batches = [Batch(phase.offspring.genomes, None, ()) for phase in routine.phases]
        self.unsettled: Batch | None = None
        (block,) = self.batches[0].genomes
        self.rows, self.pace = len(block), Pace(_SECONDS, size=256)
        self.tally, self.standing = np.zeros(3, np.int64), np.zeros(4)
        size = min(_MOST_BESTS, max(1, _MOST_BEST_GENES // block.shape[1]))
        self.places, self.scores = np.empty((size, 2), np.int64), np.empty((2, size))
        self.genomes = np.empty((size, block.shape[1]), block.dtype)

    def run(self, count: float) -> None:
        """Run up to `count` generations, for a moment."""
        evaluator = self.evaluator
        if (
            isinstance(evaluator, Compiled)
            and evaluator.seconds(self.rows) <= _SLOWEST_COMPILED_BATCH_SECONDS
            and self._addressed
        ):
            self._run_compiled(evaluator, int(min(count, self.pace.size)))
        else:
            self._run_in_python(int(min(count, 2**31)))

    def _run_in_python(self, count: int) -> None:
        self.tally[:] = 0, count, 0
        tally, phases, turn = self.tally.data, self._plain, self.routine.turn[0]
        ended, deadline = self.routine.ended.data, perf_counter() + _SECONDS
        while tally[_DONE] < tally[_DUE] and not (
            ended[0] or perf_counter() > deadline or self.clock.expired()
        ):
            for call in phases[(turn + tally[_DONE]) % len(phases)]:
                call()

    def _run_compiled(self, evaluator: Compiled, count: int) -> None:
        self.tally[:] = 0, count, 0
        turn, began = self.routine.turn[0], perf_counter()
        try:
            _run_addressed(self._addressed, turn, self.tally, self.routine.ended)
        except Exception as error:
            self.unsettled = self.batches[(turn + self.tally[_DONE]) % len(self.batches)]
            self.unsettled.done[:] = bytes(self.rows)
            evaluator.note_failure(self.unsettled, 0, evaluator.cursor, error)
            raise _DetourError from None
        self.pace.record(int(self.tally[_DONE]), perf_counter() - began)

    @cached_property
    def _plain(self) -> list[list[Call]]:
        return self._phases([partial(self._evaluate, batch) for batch in self.batches])

    @cached_property
    def _addressed(self) -> tuple[Any, ...]:
        """The phases as a kernel takes them, or none if some call needs Python."""
        evaluator = self.evaluator
        if not (isinstance(evaluator, Compiled) and evaluator.takes_genes):
            return ()
        phases = self._phases([evaluator.call(b.genomes[0], b.values) for b in self.batches])
        return tuple(map(addressed, phases)) if all(map(are_kernels, phases)) else ()

    def _phases(self, evaluations: list[Call]) -> list[list[Call]]:
        log = self.tally, self.standing, self.places, self.scores, self.genomes
        phases = []
        for (ask, pool, tell), batch, evaluation in zip(
            self.routine.phases, self.batches, evaluations, strict=True
        ):
            offspring = pool.genomes[0], pool.costs, pool.violations
            score = partial(_score, batch.values, batch.violations, *offspring, *log)
            phases.append([*ask, evaluation, score, *tell])
        return phases

    def _evaluate(self, batch: Batch) -> None:
        clock, batch.done[:] = self.clock, bytes(self.rows)
        self.unsettled, clock.exposed = batch, True
        try:
            self.evaluator.evaluate(batch, clock, True)
        finally:
            clock.exposed = False
        if batch.errors or batch.infos or 0 in batch.done:
            raise _DetourError
        self.unsettled = None


@kernel
def _run_addressed(phases: Any, turn: int, tally: Indices, ended: Floats) -> None:
    while tally[_DONE] < tally[_DUE] and not ended[0]:
        make_compiled(phases[(turn + tally[_DONE]) % len(phases)])


@kernel
def _score(
    values: Floats,
    reported_violations: Floats,
    genomes: Array,
    costs: Floats,
    violations: Floats,
    tally: Indices,
    standing: Floats,
    best_places: Indices,
    best_scores: Floats,
    best_genomes: Array,
) -> None:
    """Score a generation, log its best if that is new, and end the stretch if it must."""
    for row in range(len(violations)):
        violations[row], reported_violations[row] = reported_violations[row], 0.0
    row = to_costs(values, standing[_SIGN], costs, violations)
    if is_better(costs[row], violations[row], standing[_COST], standing[_VIOLATION]):
        standing[_COST], standing[_VIOLATION], at = costs[row], violations[row], tally[_BESTS]
        best_places[at, 0], best_places[at, 1] = tally[_DONE], row
        best_scores[0, at], best_scores[1, at] = values[row], violations[row]
        copy_row(genomes[row], best_genomes[at])
        tally[_BESTS] += 1
        if at + 1 == len(best_places) or (violations[row] == 0 and costs[row] <= standing[_GOAL]):
            tally[_DUE] = 0
    tally[_DONE] += 1
