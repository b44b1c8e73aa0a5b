"""Calling a ``numba.njit`` objective in a compiled loop, without the GIL."""

import functools
from collections.abc import Callable
from time import perf_counter
from typing import Any

import numba
import numpy as np
from numba.core import types
from numba.core.errors import TypingError

from geospiza.core.arrays import Array, Floats, Indices
from geospiza.core.clock import Clock, Pace
from geospiza.core.jit import kernel
from geospiza.core.threads import Team, split
from geospiza.run.batch import Batch
from geospiza.run.evaluators import Objective, rows_at_once, span_of
from geospiza.spaces.layout import Layout

# A thread takes about this long to wake, so shorter work is not shared.
_HANDOVER_SECONDS = 1e-4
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
    """Runs the compiled loop in stretches short enough to answer Ctrl-C and the clock."""

    def __init__(self, objective: Objective, layout: Layout, sample: Array, threads: int) -> None:
        self.objective, self.layout, self.sample = objective, layout, sample
        self.rows, self.team, self.pace = rows_at_once(layout), Team(threads), Pace()
        self._loop: Callable[..., None] | None = None
        self._cursor = np.zeros(1, np.int64)

    def evaluate(self, batch: Batch, clock: Clock, fail_fast: bool) -> None:
        if self._loop is None:
            self._loop = _compile_loop(self.objective, numba.typeof(self.sample), batch.values.ndim)
        size, start, pace, threads = len(batch.done), 0, self.pace, self.team.size
        while start < size:
            stop = min(size, start + threads * min(pace.size, self.rows))
            began = perf_counter()
            if threads > 1 and (stop - start) * pace.seconds > 2 * _HANDOVER_SECONDS * pace.size:
                spans = split(start, stop, threads)
                self.team.map(
                    lambda span: self._run(batch, *span, np.zeros(1, np.int64), fail_fast), spans
                )
                pace.record(-(-(stop - start) // threads), perf_counter() - began)
            else:
                self._run(batch, start, stop, self._cursor, fail_fast)
                pace.record(stop - start, perf_counter() - began)
            start = stop
            if start < size and ((fail_fast and batch.errors) or clock.expired()):
                return

    def close(self) -> None:
        self.team.close()

    def _run(self, batch: Batch, start: int, stop: int, cursor: Indices, fail_fast: bool) -> None:
        assert self._loop is not None
        solutions = self.layout.decode(span_of(batch.genomes, start, stop))
        while True:
            try:
                self._loop(solutions, batch.values, start, cursor)
            except _WrongLengthError:
                raise
            except Exception as error:
                row = start + int(cursor[0])
                batch.mark(start, row)
                batch.fail(row, error)
                if fail_fast:
                    return
                solutions, start = solutions[row + 1 - start :], row + 1
            else:
                batch.mark(start, stop)
                return


@functools.lru_cache(maxsize=64)
def _compile_loop(objective: Any, solutions_type: Any, value_dimensions: int) -> Any:
    """Compile the loop for one objective. It notes its row in `cursor`, for errors."""

    def one_value(solutions: Array, values: Floats, start: int, cursor: Indices) -> None:
        for row in range(len(solutions)):
            cursor[0] = row
            values[start + row] = objective(solutions[row])

    def several_values(solutions: Array, values: Floats, start: int, cursor: Indices) -> None:
        for row in range(len(solutions)):
            cursor[0] = row
            returned = objective(solutions[row])
            if len(returned) != values.shape[1]:
                raise _WrongLengthError("The objective must return one number a direction")
            for column, value in enumerate(numba.literal_unroll(returned)):
                values[start + row, column] = value

    one = value_dimensions == 1
    argument = solutions_type.copy(ndim=1) if solutions_type.ndim == 2 else solutions_type.dtype
    try:
        returns = objective.typingctx.resolve_function_type(
            numba.typeof(objective), (argument,), {}
        ).return_type
    except (TypingError, AttributeError) as error:
        raise TypeError(f"Numba cannot compile f for this space's {argument}") from error
    if one and not isinstance(returns, _NUMBERS):
        raise TypeError(f"The objective must return one number, not {returns}")
    loop: Any = kernel(allocates=True, cache=False)(one_value if one else several_values)
    values_type = types.Array(types.float64, value_dimensions, "C")
    try:
        return loop.compile((solutions_type, values_type, types.int64, types.int64[::1]))
    except TypingError as error:
        raise TypeError(f"The objective must return a number a direction, not {returns}") from error
