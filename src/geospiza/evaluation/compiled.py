"""Calling a ``numba.njit`` objective in a compiled loop, without the GIL."""

import functools
import hashlib
import math
from collections.abc import Callable
from time import perf_counter
from typing import Any

import numpy as np

from geospiza.core.arrays import Array, Floats, Indices
from geospiza.core.calls import Call
from geospiza.core.clock import Clock, Pace
from geospiza.core.jit import kernel
from geospiza.core.numba.objectives import Overload, caller
from geospiza.core.numba.parallel import ObjectiveTeam
from geospiza.core.threads import split
from geospiza.evaluation.batch import Batch
from geospiza.evaluation.evaluator import Report
from geospiza.evaluation.local import Objective, rows_at_once, span_of
from geospiza.spaces.layout import Layout

# Waking a thread takes about half this long, so shorter work is not shared.
_HANDOVER_SECONDS = 2e-4


class _WrongLengthError(ValueError):
    """The objective returned too many or too few values: a mistake that is never skipped."""


def numeric_sample(layout: Layout) -> Array | None:
    """Return an empty batch of decoded solutions, if they are numbers or arrays of numbers."""
    sample = layout.decode([np.empty((0, genes.size), genes.dtype) for genes in layout.blocks])
    if isinstance(sample, dict):
        raise TypeError("f is compiled by Numba, which cannot take the dict that this space gives")
    return sample if isinstance(sample, np.ndarray) and sample.dtype != object else None


class Compiled:
    """Runs the compiled loop in stretches short enough to answer Ctrl-C and the clock.

    The loop hands the objective a copy of one row at a time. Where the genes are the solution's
    own numbers, that copy is all the decoding there is.
    """

    def __init__(self, objective: Objective, layout: Layout, sample: Array, threads: int) -> None:
        self.objective, self.layout, self.sample = objective, layout, sample
        self.takes_genes: bool = layout.space.is_its_genes
        self.rows, self.team, self.pace = rows_at_once(layout), ObjectiveTeam(threads), Pace()
        self.cursor, self._argument = self._scratch()
        self._overload: Overload | None = None
        self._loop: functools.partial[None]

    def seconds(self, rows: int) -> float:
        """Return an estimate of how long so many solutions take."""
        return rows * self.pace.seconds_each

    def call(self, block: Array, values: Floats) -> Call:
        """Return the evaluation of a whole block of genes. A batch must have been evaluated."""
        # Nested partials are flattened, so this calls the kernel itself.
        return functools.partial(self._loop, block, values, 0, self.cursor, self._argument)

    def evaluate(self, batch: Batch, clock: Clock, fail_fast: bool, report: Report = None) -> None:
        if self._overload is None or not self._overload.is_current():
            self._compile(batch)
        pace, threads = self.pace, self.team.size
        for start, end in batch.spans(is_done=False):
            while start < end:
                stop = min(end, start + threads * min(pace.size, self.rows))
                began, each = perf_counter(), stop - start
                if threads > 1 and self.seconds(each) > _HANDOVER_SECONDS:
                    spans, each = split(start, stop, threads), -(-each // threads)
                    self.team.map(
                        lambda span: self._run(batch, *span, *self._scratch(), fail_fast), spans
                    )
                else:
                    self._run(batch, start, stop, self.cursor, self._argument, fail_fast)
                pace.record(each, perf_counter() - began)
                if report is not None:
                    report(batch, start, stop, self.seconds(stop - start))
                start = stop
                if (fail_fast and batch.errors) or clock.expired():
                    return

    def note_failure(self, batch: Batch, start: int, cursor: Indices, error: Exception) -> int:
        """Record that the loop, begun at `start`, raised at its cursor, and return that row."""
        row = start + int(cursor[0])
        batch.mark(start, row)
        batch.fail(row, error)
        return row

    def close(self) -> None:
        self.team.close()

    def _scratch(self) -> tuple[Indices, Array]:
        # Spare words keep two threads' cursors off one cache line.
        shape = self.sample.shape[1:] or (1,)
        width = math.prod(shape)
        return np.zeros(16, np.int64), np.empty(width + 64, self.sample.dtype)[:width].reshape(
            shape
        )

    def _compile(self, batch: Batch) -> None:
        is_scalar, is_single = self.sample.ndim == 1, batch.values.ndim == 1
        overload = Overload(self.objective, self._argument[0] if is_scalar else self._argument)
        if not (overload.returns_number() if is_single else overload.returns_numbers()):
            wanted = "one number" if is_single else "a number a direction"
            raise TypeError(f"The objective must return {wanted}, not {overload.returns}")
        loop = _loop_for(overload.signature, is_scalar, is_single)
        self._overload, self._loop = overload, functools.partial(loop, overload.address)
        # Compile it here, on no rows, so that the time is not taken for the objective's.
        rows = batch.genomes[0] if self.takes_genes else self._argument.reshape(1, -1)
        self._loop(rows[:0], batch.values, 0, self.cursor, self._argument)

    def _run(
        self, batch: Batch, start: int, stop: int, cursor: Indices, argument: Array, fail_fast: bool
    ) -> None:
        genomes = span_of(batch.genomes, start, stop)
        rows = (
            genomes[0]
            if self.takes_genes
            else self.layout.decode(genomes).reshape(stop - start, -1)
        )
        while True:
            try:
                self._loop(rows, batch.values, start, cursor, argument)
            except _WrongLengthError:
                raise
            except Exception as error:
                row = self.note_failure(batch, start, cursor, error)
                if fail_fast:
                    return
                rows, start = rows[row + 1 - start :], row + 1
            else:
                batch.mark(start, stop)
                return


@functools.cache
def _loop_for(signature: Any, is_scalar: bool, is_single: bool) -> Callable[..., None]:
    """Return the loop for objectives with this signature. It notes its row in `cursor`."""
    call = caller(signature)

    def each_row(
        address: int, rows: Array, values: Floats, start: int, cursor: Indices, x: Array
    ) -> None:
        flat = x.reshape(x.size) if x.ndim > 1 else x
        for row in range(len(rows)):
            cursor[0], genes = row, rows[row]
            for gene in range(len(flat)):
                flat[gene] = genes[gene]
            returned = call(address, x[0] if is_scalar else x)
            if is_single:
                values[start + row] = returned
            else:
                if len(returned) != values.shape[1]:
                    raise _WrongLengthError("The objective must return one number a direction")
                for column in range(values.shape[1]):
                    values[start + row, column] = returned[column]

    # The disk cache and the linker both know a kernel by its name.
    variant = f"{signature} {is_scalar} {is_single}".encode()
    each_row.__qualname__ = f"each_row_{hashlib.sha256(variant).hexdigest()[:16]}"
    return kernel(allocates=not is_single)(each_row)
