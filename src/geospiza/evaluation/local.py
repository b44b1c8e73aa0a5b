"""Calling the objective in this process: a solution at a time, or an array at a time."""

import itertools
import math
from collections.abc import Callable, Iterable
from time import perf_counter
from typing import Any

import numpy as np

from geospiza.core.arrays import Genomes, take
from geospiza.core.clock import Clock
from geospiza.core.numba.parallel import ObjectiveTeam
from geospiza.core.protocols import follows
from geospiza.core.threads import split
from geospiza.evaluation.awaiting import awaited
from geospiza.evaluation.batch import Batch
from geospiza.evaluation.describe import note_solution
from geospiza.evaluation.errors import SetupError, wait_if_terminated
from geospiza.evaluation.evaluator import Report
from geospiza.evaluation.outcome import Numbered
from geospiza.spaces.layout import Layout

Objective = Callable[[Any], Any]

FIXED_SIZE_NUMBERS = frozenset({float, np.float64, np.float32, np.int64, np.int32, np.uint64})
"""The usual types of value, which always fit a float."""

# The most genes decoded at once, so that a huge population is never copied whole.
_GENES_AT_ONCE = 2**21


def rows_at_once(layout: Layout) -> int:
    """Return the most solutions to decode at once."""
    return max(1, _GENES_AT_ONCE // layout.size)


def span_of(genomes: Genomes, start: int, stop: int) -> Genomes:
    """Return a view of consecutive individuals."""
    if stop - start == len(genomes[0]):
        return genomes
    return [genomes[0][start:stop]] if len(genomes) == 1 else take(genomes, slice(start, stop))


class Caller:
    """The function to call on each solution, and what to give it."""

    def __init__(self, objective: Any, layout: Layout) -> None:
        self.layout, self.is_numbered = layout, follows(objective, Numbered)
        self.function = objective.call_numbered if self.is_numbered else objective

    def arguments(self, batch: Batch, start: int, stop: int) -> Iterable[Any]:
        """Return the argument for each of some rows."""
        solutions = self.layout.solutions(span_of(batch.genomes, start, stop))
        if self.is_numbered:
            return zip(solutions, itertools.count(batch.first + start))
        return solutions


class Plain:
    """Calls a Python function on one solution after another.

    Attributes
    ----------
    needs_fresh_arguments
        Whether the objective has been found not to suit `DirectCalls`.
    """

    def __init__(self, objective: Objective, layout: Layout) -> None:
        self.caller, self.layout = Caller(objective, layout), layout
        self.rows, self.needs_fresh_arguments = rows_at_once(layout), False

    def evaluate(self, batch: Batch, clock: Clock, fail_fast: bool, report: Report = None) -> None:
        objective, done = self.caller.function, batch.done
        # A memoryview takes a float in half the time that an array does.
        values: Any = batch.values.data
        numbers = FIXED_SIZE_NUMBERS if batch.values.ndim == 1 else ()
        is_watched, began = clock.timed or report is not None, perf_counter()
        for start, stop in self._spans(batch):
            for row, solution in enumerate(self.caller.arguments(batch, start, stop), start):
                try:
                    value = objective(solution)
                except Exception as error:
                    self.fail(batch, row, error, fail_fast)
                else:
                    if type(value) in numbers:
                        values[row], done[row] = value, 1
                        if not is_watched:
                            continue
                    else:
                        self.store(batch, row, value, fail_fast)
                if report is not None:
                    report(batch, row, row + 1, perf_counter() - began)
                    began = perf_counter()
                if (fail_fast and batch.errors) or (is_watched and clock.expired()):
                    return

    def store(self, batch: Batch, row: int, returned: Any, fail_fast: bool) -> None:
        """Take whatever the objective returned for a row."""
        try:
            returned = awaited(returned)
        except Exception as error:
            return self.fail(batch, row, error, fail_fast)
        try:
            return batch.store(row, returned)
        except (TypeError, ValueError, OverflowError) as error:
            note_solution(error, "the objective", self.layout.solution(batch.genomes, row))
            raise

    def fail(self, batch: Batch, row: int, error: BaseException, fail_fast: bool) -> None:
        """Note what the objective raised for a row, or raise it if it concerns the whole run."""
        if isinstance(error, SetupError) or not isinstance(error, Exception):
            raise error
        wait_if_terminated(error)
        batch.fail(row, error, is_raised=fail_fast)

    def _spans(self, batch: Batch) -> list[tuple[int, int]]:
        spans, most = batch.spans(is_done=False), self.rows
        if len(batch.done) <= most:
            return spans
        return [
            (at, min(at + most, stop)) for start, stop in spans for at in range(start, stop, most)
        ]

    def close(self) -> None:
        """There is nothing to release."""


class Chunker:
    """Cuts a batch for a vectorised objective.

    A value can depend on the shape of its chunk, as a matrix product's last digits do, so the
    chunks depend on the batch alone and never on the number of workers.
    """

    def __init__(self, layout: Layout) -> None:
        self.most_rows = rows_at_once(layout)
        self._size, self._chunks = 0, [(0, 0)]

    def undone(self, batch: Batch) -> list[tuple[int, int]]:
        """Return 2 chunks from 96 rows, 4 from 384 and 8 from 1,536, less what is done."""
        if (size := len(batch.done)) != self._size:
            count = 2 ** ((size >= 96) + (size >= 384) + (size >= 1536))
            self._size = size
            self._chunks = split(0, size, max(count, math.ceil(size / self.most_rows)))
        if 1 not in batch.done:
            return self._chunks
        pairs = itertools.product(self._chunks, batch.spans(is_done=False))
        shared = ((max(chunk[0], span[0]), min(chunk[1], span[1])) for chunk, span in pairs)
        return [(start, stop) for start, stop in shared if start < stop]


class Vectorized:
    """Calls a function on chunks of solutions, on threads."""

    def __init__(self, objective: Objective, layout: Layout, threads: int) -> None:
        self.objective, self.layout, self.team = objective, layout, ObjectiveTeam(threads)
        self.chunker = Chunker(layout)

    def evaluate(self, batch: Batch, clock: Clock, fail_fast: bool, report: Report = None) -> None:
        chunks = self.chunker.undone(batch)

        def evaluate(chunk: tuple[int, int]) -> None:
            if chunk is not chunks[0] and ((fail_fast and batch.errors) or clock.expired()):
                return
            (start, stop), began = chunk, perf_counter() if report else 0.0
            solutions = self.layout.decode(span_of(batch.genomes, start, stop))
            try:
                returned = self.objective(solutions)
                if type(returned) is not np.ndarray:
                    returned = awaited(returned)
            except Exception as error:
                for row in range(start, stop):
                    batch.fail(row, error, is_raised=fail_fast)
            else:
                batch.store_many(start, stop, returned)
            if report is not None:
                report(batch, start, stop, perf_counter() - began)

        if self.team.size > 1:
            self.team.map(evaluate, chunks)
        else:
            for chunk in chunks:
                evaluate(chunk)

    def close(self) -> None:
        self.team.close()
