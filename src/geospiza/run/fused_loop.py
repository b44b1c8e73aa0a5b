"""The fused loop: many quick generations, with their book-keeping left to the end.

It makes the same calls as the ordinary steps would, so the run is the same either way. When the
objective and the algorithm are both compiled, no Python runs between generations at all.
"""

import math
from functools import cached_property, partial
from time import perf_counter
from typing import Any

import numpy as np

from geospiza.algorithms.generation_plan import GenerationPlan
from geospiza.core.arrays import Array, Floats, Indices
from geospiza.core.calls import Call
from geospiza.core.clock import Clock, Pace, work_time
from geospiza.core.jit import kernel
from geospiza.core.numba.calls import addressed, are_kernels, make_compiled
from geospiza.core.numba.intrinsics import copy_row
from geospiza.core.ranking import is_better, to_costs
from geospiza.evaluation.batch import Batch
from geospiza.evaluation.compiled import Compiled
from geospiza.evaluation.evaluator import Evaluator
from geospiza.results.best import Best
from geospiza.results.journal import Entry
from geospiza.run.evolution import Evolution

_SECONDS = 0.02
# Above this, book-keeping is too small a share of a generation to matter.
_SLOWEST_GENERATION_SECONDS = 2e-3
# Above this, threads would gain more than leaving Python does.
_SLOWEST_COMPILED_BATCH_SECONDS = 1e-4
# Shorter runs would not repay the start.
_FEWEST_GENERATIONS = 50
_MOST_BESTS = 1024
_MOST_BEST_GENES = 2**16

# A tally holds the generations done, those to do, the new bests found, and the rows that the
# journal's opening has taken and has room for.
_DONE, _DUE, _BESTS, _KEPT, _ROOM = range(5)
# The standing holds the sign of a cost, the best score so far, and the cost that is the target.
_SIGN, _COST, _VIOLATION, _GOAL = range(4)


class _BrokeOffError(Exception):
    """A batch came back with more than numbers, or unfinished."""


class FusedLoop:
    """Runs generations by the algorithm's `GenerationPlan`, for a moment at a time."""

    def __init__(self, evolution: Evolution[Any], best: Best, evaluator: Evaluator) -> None:
        self.evolution, self.best, self.evaluator = evolution, best, evaluator
        self._loop: _BoundLoop | None = None
        self._then, self._nit_then = -math.inf, -1
        self._has_broken_off = False

    @classmethod
    def of(cls, evolution: Evolution[Any], evaluator: Evaluator) -> "FusedLoop | None":
        """Return a fused loop, if the search is for one best solution with one block of genes."""
        best = evolution.keeper
        if isinstance(best, Best) and len(best.layout.blocks) == 1:
            return cls(evolution, best, evaluator)
        return None

    def run(self, clock: Clock) -> None:
        """Run what generations it can. It stops short of any limit but the target and the time."""
        evolution = self.evolution
        plan = None if self._has_broken_off else evolution.generation_plan()
        if plan is None or plan.ended[0]:
            return
        now, nit = work_time(), evolution.counts.nit
        is_quick = now - self._then < _SLOWEST_GENERATION_SECONDS * (nit - self._nit_then)
        self._then, self._nit_then = now, nit
        rows, room = len(plan.phases[0].offspring), self.best.journal.room
        count, loop = evolution.counts.generations_left(evolution.limits, rows) - 1, self._loop
        if loop is None or loop.plan is not plan:
            if count < _FEWEST_GENERATIONS + room / rows or not is_quick:
                return
            loop = self._loop = _BoundLoop(plan, self.evaluator, clock, room)
        if is_quick and count >= 1:
            self._run(loop, count)

    def _run(self, loop: "_BoundLoop", count: float) -> None:
        best, target = self.best, self.evolution.limits.target
        goal = math.nan if target is None else best.sign * target
        loop.standing[:] = best.sign, best.cost, best.violation, goal
        loop.tally[:] = 0, 0, 0, 0, best.journal.room
        try:
            loop.run(count)
        except _BrokeOffError:
            self._has_broken_off = True
        finally:
            self._account(loop)

    def _account(self, loop: "_BoundLoop") -> None:
        evolution, plan, rows = self.evolution, loop.plan, loop.rows
        generations, _, bests, kept, _ = loop.tally.tolist()
        first, nit, improved = evolution.counts.numbered + 1, evolution.counts.nit + 1, 0
        genomes, values, violations = (log[:kept].copy() for log in loop.opening)
        for at in range(0, kept, rows):
            span = slice(at, at + rows)
            parts = [genomes[span]], values[span], violations[span]
            self.best.journal.extend_opening(Entry(first + at, nit + at // rows, *parts, {}, {}))
        logs = (log[:bests, None].copy() for log in loop.bests)
        for (at, row), genome, *score in zip(loop.places[:bests].tolist(), *logs, strict=True):
            number, improved = first + at * rows + row, at + 1
            self.best.improve(Entry(number, nit + at, [genome], score[0], score[1], {}, {}))
        evolution.count_fused(generations, rows, improved, loop.unfinished)
        plan.turn[0] = (plan.turn[0] + generations) % len(plan.phases)
        if loop.unfinished is not None:
            # That batch now belongs to the evolution, and cannot be filled again.
            self._loop = None


class _BoundLoop:
    """A plan's phases with evaluation and scoring put in, and logs of what the journal keeps.

    Attributes
    ----------
    unfinished
        The batch at which it broke off, evaluated as far as it got.
    """

    def __init__(self, plan: GenerationPlan, evaluator: Evaluator, clock: Clock, room: int) -> None:
        self.plan, self.evaluator, self.clock = plan, evaluator, clock
        self.batches = [Batch(phase.offspring.genomes, ()) for phase in plan.phases]
        self.unfinished: Batch | None = None
        (block,) = self.batches[0].genomes
        self.rows, self.pace = len(block), Pace(_SECONDS, size=256)
        self.tally, self.standing = np.zeros(5, np.int64), np.zeros(4)
        size = min(_MOST_BESTS, max(1, _MOST_BEST_GENES // block.shape[1]))
        self.places = np.empty((size, 2), np.int64)
        self.bests, self.opening = _new_log(size, block), _new_log(room, block)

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
        self.tally[_DUE] = count
        tally, phases, turn = self.tally.data, self._plain, self.plan.turn[0]
        ended, deadline = self.plan.ended.data, perf_counter() + _SECONDS
        while tally[_DONE] < tally[_DUE] and not (
            ended[0] or perf_counter() > deadline or self.clock.expired()
        ):
            for call in phases[(turn + tally[_DONE]) % len(phases)]:
                call()

    def _run_compiled(self, evaluator: Compiled, count: int) -> None:
        self.tally[_DUE] = count
        turn, began = self.plan.turn[0], perf_counter()
        try:
            _run_addressed(self._addressed, turn, self.tally, self.plan.ended)
        except Exception as error:
            self.unfinished = self.batches[(turn + self.tally[_DONE]) % len(self.batches)]
            self.unfinished.done[:] = bytes(self.rows)
            evaluator.note_failure(self.unfinished, 0, evaluator.cursor, error)
            raise _BrokeOffError from None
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
        log: Any = self.tally, self.standing, self.places, *self.bests, *self.opening
        phases = []
        for (ask, pool, tell), batch, evaluation in zip(
            self.plan.phases, self.batches, evaluations, strict=True
        ):
            offspring = pool.genomes[0], pool.costs, pool.violations
            score = partial(_score, batch.values, *offspring, *log)
            phases.append([*ask, evaluation, score, *tell])
        return phases

    def _evaluate(self, batch: Batch) -> None:
        clock, batch.done[:] = self.clock, bytes(self.rows)
        self.unfinished, clock.exposed = batch, True
        try:
            self.evaluator.evaluate(batch, clock, True)
        finally:
            clock.exposed = False
        if not batch.is_bare:
            raise _BrokeOffError
        self.unfinished = None


def _new_log(rows: int, block: Array) -> tuple[Array, Floats, Floats]:
    """Return room for so many genomes like the block's, their values and their violations."""
    return np.empty((rows, block.shape[1]), block.dtype), np.empty(rows), np.empty(rows)


@kernel
def _run_addressed(phases: Any, turn: int, tally: Indices, ended: Floats) -> None:
    while tally[_DONE] < tally[_DUE] and not ended[0]:
        make_compiled(phases[(turn + tally[_DONE]) % len(phases)])


@kernel
def _score(
    values: Floats,
    genomes: Array,
    costs: Floats,
    violations: Floats,
    tally: Indices,
    standing: Floats,
    best_places: Indices,
    best_genomes: Array,
    best_values: Floats,
    best_violations: Floats,
    kept_genomes: Array,
    kept_values: Floats,
    kept_violations: Floats,
) -> None:
    """Score a generation, log what the journal keeps of it, and end the loop if it must."""
    for row in range(len(violations)):
        violations[row] = 0.0
    best = to_costs(values, standing[_SIGN:], costs, violations)
    for row in range(min(len(values), tally[_ROOM] - tally[_KEPT])):
        at = tally[_KEPT]
        kept_values[at], kept_violations[at] = values[row], violations[row]
        copy_row(genomes[row], kept_genomes[at])
        tally[_KEPT] += 1
    cost, violation = costs[best], violations[best]
    if is_better(cost, violation, standing[_COST], standing[_VIOLATION]):
        standing[_COST], standing[_VIOLATION], at = cost, violation, tally[_BESTS]
        best_places[at, 0], best_places[at, 1] = tally[_DONE], best
        best_values[at], best_violations[at] = values[best], violation
        copy_row(genomes[best], best_genomes[at])
        tally[_BESTS] += 1
        if at + 1 == len(best_places) or (violation == 0 and cost <= standing[_GOAL]):
            tally[_DUE] = 0
    tally[_DONE] += 1
