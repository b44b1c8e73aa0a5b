"""Calling a ``numba.njit`` objective in a compiled loop, without the GIL."""

import functools
from collections.abc import Callable
from time import perf_counter
from typing import Any

import numba
import numpy as np
from numba import literal_unroll
from numba.core import types
from numba.core.errors import TypingError

from geospiza.core.arrays import Array, Floats, Indices
from geospiza.core.calls import Call
from geospiza.core.clock import Clock, Pace
from geospiza.core.jit import helper, kernel
from geospiza.core.threads import Team, split
from geospiza.evaluation.batch import Batch
from geospiza.evaluation.local import Objective, rows_at_once, span_of
from geospiza.spaces.layout import Layout

# Waking a thread takes about half this long, so shorter work is not shared.
_HANDOVER_SECONDS = 2e-4
_NUMBERS = (types.Float, types.Integer, types.Boolean)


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
        self.rows, self.team, self.pace = rows_at_once(layout), Team(threads), Pace()
        self.cursor, self._argument = self._scratch()
        self._loop: Callable[..., None] | None = None

    def seconds(self, rows: int) -> float:
        """Return an estimate of how long so many solutions take."""
        return rows * self.pace.seconds_each

    def call(self, block: Array, values: Floats) -> Call:
        """Return the evaluation of a whole block of genes. A batch must have been evaluated."""
        assert self._loop is not None
        return functools.partial(self._loop, block, values, 0, self.cursor, self._argument)

    def evaluate(self, batch: Batch, clock: Clock, fail_fast: bool) -> None:
        if self._loop is None:
            self._loop = self._compile(batch)
        size, start, pace, threads = len(batch.done), 0, self.pace, self.team.size
        while start < size:
            stop = min(size, start + threads * min(pace.size, self.rows))
            began = perf_counter()
            if threads > 1 and self.seconds(stop - start) > _HANDOVER_SECONDS:
                spans = split(start, stop, threads)
                self.team.map(
                    lambda span: self._run(batch, *span, *self._scratch(), fail_fast), spans
                )
                pace.record(-(-(stop - start) // threads), perf_counter() - began)
            else:
                self._run(batch, start, stop, self.cursor, self._argument, fail_fast)
                pace.record(stop - start, perf_counter() - began)
            start = stop
            if start < size and ((fail_fast and batch.errors) or clock.expired()):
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
        width = self.sample.shape[1] if self.sample.ndim == 2 else 1
        return np.zeros(16, np.int64), np.empty(width + 64, self.sample.dtype)[:width]

    def _compile(self, batch: Batch) -> Callable[..., None]:
        rows = batch.genomes[0] if self.takes_genes else self._argument[None]
        arguments = rows, batch.values, 0, self.cursor, self._argument
        return _compile_loop(self.objective, tuple(map(numba.typeof, arguments)), self.sample.ndim)  # type: ignore[no-any-return]

    def _run(
        self, batch: Batch, start: int, stop: int, cursor: Indices, argument: Array, fail_fast: bool
    ) -> None:
        assert self._loop is not None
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


@helper(allocates=True)
def _copy_sequence(returned: Any, values: Floats) -> None:
    for column in range(len(values)):
        values[column] = returned[column]


@helper(allocates=True)
def _copy_mixed_tuple(returned: Any, values: Floats) -> None:
    column = 0
    for value in literal_unroll(returned):
        values[column] = value
        column += 1  # noqa: SIM113 (literal_unroll cannot be enumerated)


@functools.lru_cache(maxsize=64)
def _compile_loop(objective: Any, signature: tuple[Any, ...], solution_dimensions: int) -> Any:
    """Compile the loop for one objective. It notes its row in `cursor`, for errors."""
    scalar = solution_dimensions == 1

    def store_one(x: Array, values: Floats, row: int) -> None:
        values[row] = call(x)

    def store_several(x: Array, values: Floats, row: int) -> None:
        returned = call(x)
        if len(returned) != values.shape[1]:
            raise _WrongLengthError("The objective must return one number a direction")
        copy(returned, values[row])

    def each_row(rows: Array, values: Floats, start: int, cursor: Indices, x: Array) -> None:
        for row in range(len(rows)):
            cursor[0], genes = row, rows[row]
            for gene in range(len(x)):
                x[gene] = genes[gene]
            store(x, values, start + row)

    call = helper(allocates=True)(lambda x: objective(x[0])) if scalar else objective
    one, argument = signature[1].ndim == 1, signature[-1].dtype if scalar else signature[-1]
    try:
        returns = objective.typingctx.resolve_function_type(
            numba.typeof(objective), (argument,), {}
        ).return_type
    except (TypingError, AttributeError) as error:
        raise TypeError(f"Numba cannot compile f for this space's {argument}") from error
    if one and not isinstance(returns, _NUMBERS):
        raise TypeError(f"The objective must return one number, not {returns}")
    copy = _copy_mixed_tuple if isinstance(returns, types.Tuple) else _copy_sequence
    store = helper(allocates=True)(store_one if one else store_several)
    loop: Any = kernel(allocates=True, cache=False)(each_row)
    try:
        loop.compile(signature)
    except TypingError as error:
        raise TypeError(f"The objective must return a number a direction, not {returns}") from error
    return loop
