"""Calling the objective in this process: a solution at a time, or an array at a time."""

import math
from collections.abc import Callable
from typing import Any, Protocol

from geospiza.core.arrays import Genomes, take
from geospiza.core.clock import Clock
from geospiza.core.numba.parallel import ObjectiveTeam
from geospiza.core.threads import split
from geospiza.evaluation.batch import Batch
from geospiza.evaluation.describe import note_solution
from geospiza.spaces.layout import Layout

Objective = Callable[[Any], Any]

# The most genes decoded at once, so that a huge population is never copied whole.
_GENES_AT_ONCE = 2**21


class Evaluator(Protocol):
    """Gets a batch its values."""

    def evaluate(self, batch: Batch, clock: Clock, fail_fast: bool) -> None:
        """Fill in the batch, noting the objective's exceptions in it.

        It leaves rows undone once the clock has expired or, with `fail_fast`, a row has failed,
        but always does at least one.
        """

    def close(self) -> None:
        """Release threads or processes."""


def rows_at_once(layout: Layout) -> int:
    """Return the most solutions to decode at once."""
    return max(1, _GENES_AT_ONCE // layout.size)


def span_of(genomes: Genomes, start: int, stop: int) -> Genomes:
    """Return a view of consecutive individuals."""
    return genomes if stop - start == len(genomes[0]) else take(genomes, slice(start, stop))


class Plain:
    """Calls a Python function on one solution after another."""

    def __init__(self, objective: Objective, layout: Layout) -> None:
        self.objective, self.layout, self.rows = objective, layout, rows_at_once(layout)

    def evaluate(self, batch: Batch, clock: Clock, fail_fast: bool) -> None:
        objective, done, timed = self.objective, batch.done, clock.timed
        # A memoryview takes a float in half the time that an array does.
        values: Any = batch.values.data
        number = float if batch.values.ndim == 1 else ()
        for start in range(0, len(done), self.rows):
            genomes = span_of(batch.genomes, start, min(start + self.rows, len(done)))
            for row, solution in enumerate(self.layout.solutions(genomes), start):
                try:
                    value = objective(solution)
                except Exception as error:
                    batch.fail(row, error)
                    if fail_fast:
                        return
                else:
                    if isinstance(value, number):
                        values[row], done[row] = value, 1
                    else:
                        self._store(batch, row, value)
                if timed and clock.expired():
                    return

    def _store(self, batch: Batch, row: int, returned: Any) -> None:
        try:
            batch.store(row, returned)
        except (TypeError, ValueError, OverflowError) as error:
            note_solution(error, "the objective", self.layout.solution(batch.genomes, row))
            raise

    def close(self) -> None:
        """There is nothing to release."""


class Vectorized:
    """Calls a function on chunks of solutions, on threads.

    A value can depend on the shape of its chunk, as a matrix product's last digits do, so the
    chunks depend on the batch alone and never on the number of threads.
    """

    def __init__(self, objective: Objective, layout: Layout, threads: int) -> None:
        self.objective, self.layout, self.team = objective, layout, ObjectiveTeam(threads)
        self._size, self._chunks = 0, [slice(0)]

    def evaluate(self, batch: Batch, clock: Clock, fail_fast: bool) -> None:
        if len(batch.done) != self._size:
            self._size = len(batch.done)
            self._chunks = [slice(*span) for span in chunks(self._size, rows_at_once(self.layout))]
        if self.team.size > 1:
            self.team.map(
                lambda chunk: self._evaluate(batch, clock, fail_fast, chunk), self._chunks
            )
        else:
            for chunk in self._chunks:
                self._evaluate(batch, clock, fail_fast, chunk)

    def _evaluate(self, batch: Batch, clock: Clock, fail_fast: bool, chunk: slice) -> None:
        if chunk.start and ((fail_fast and batch.errors) or clock.expired()):
            return
        solutions = self.layout.decode([block[chunk] for block in batch.genomes])
        try:
            returned = self.objective(solutions)
        except Exception as error:
            for row in range(chunk.start, chunk.stop):
                batch.fail(row, error)
        else:
            batch.store_many(chunk.start, chunk.stop, returned)

    def close(self) -> None:
        self.team.close()


def chunks(size: int, most_rows: int) -> list[tuple[int, int]]:
    """Cut a batch into 2 chunks from 96 rows, 4 from 384 and 8 from 1,536, or as memory needs."""
    count = 2 ** ((size >= 96) + (size >= 384) + (size >= 1536))
    return split(0, size, max(count, math.ceil(size / most_rows)))
