"""Solutions on their way through evaluation."""

import enum
import threading
import traceback
from collections.abc import Callable
from typing import Any

import numpy as np

from geospiza.core.arrays import Array, Floats, Genomes, Indices, take
from geospiza.core.pool import Pool
from geospiza.core.ranking import to_costs, total_violation
from geospiza.evaluation.info import Info
from geospiza.evaluation.outcome import Outcome
from geospiza.evaluation.values import (
    PLAIN,
    Outputs,
    are_plain,
    as_columns,
    as_features,
    as_numbers,
    as_row,
    rows_in,
    stacked,
)

# A thread that logs its rows must not read violations while another works them out.
_SCORING = threading.Lock()


class Purpose(enum.Enum):
    """Why a batch is evaluated."""

    ASKED = "the algorithm asked for it"
    EXTRA = "it keeps a worker busy while the algorithm waits for others"
    PROBE = "it has worked before, so it tells an outage from a region that fails"
    REPEAT = "its value may be noisy, so it is measured again"


class Batch:
    """Genomes to evaluate, and what has come back so far. Threads may fill separate rows.

    Attributes
    ----------
    first
        The number of its first evaluation in the run, counting from 1. The rest follow on.
    rows
        Their rows in the generation, or None if they are all of it or none of it.
    done
        A byte for each, 1 once it has been evaluated or has failed. Other rows hold nothing yet.
    errors
        The exception of each row that failed.
    retried
        How many times each row that was retried has been.
    ended
        When a worker last finished one of them, in seconds since 1970.
    """

    __slots__ = (
        *("first", "genomes", "purpose", "rows", "done", "values", "_violations", "infos"),
        *("errors", "retried", "ended", "_outputs", "_unscored", "_retrying"),
    )

    def __init__(
        self,
        genomes: Genomes,
        shape: tuple[int, ...],
        first: int = 1,
        rows: Indices | None = None,
        purpose: Purpose = Purpose.ASKED,
    ) -> None:
        size = len(genomes[0])
        self.genomes, self.first, self.rows, self.purpose = genomes, first, rows, purpose
        self.values: Floats = np.empty((size, *shape) if shape else size)
        self._violations: Floats = np.zeros(size)
        self.done = bytearray(size)
        self.infos: dict[int, Info] = {}
        self.errors: dict[int, BaseException] = {}
        self.retried: dict[int, int] = {}
        self.ended = 0.0
        self._outputs: dict[int, Outputs] = {}
        self._unscored: list[int] = []
        self._retrying: dict[int, BaseException] = {}

    def __getstate__(self) -> tuple[Any, ...]:
        # A snapshot says what is pending. The log of evaluations has what came back.
        return self.genomes, self.values.shape[1:], self.first, self.rows, self.purpose

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        Batch.__init__(self, *state)

    def clear(self) -> None:
        """Forget all that has come back."""
        self.__setstate__(self.__getstate__())

    @property
    def violations(self) -> Floats:
        """By how much each breaks its outcome's constraints. They are summed late, all at once."""
        if self._outputs:
            with _SCORING:
                self._score([self._unscored.pop() for _ in range(len(self._unscored))])
        return self._violations

    def _score(self, starts: list[int]) -> None:
        if not starts:
            return
        rows: list[int] = []
        parts = []
        for start in starts:
            parts.append((len(rows), outputs := self._outputs[start]))
            rows += range(start, start + len(next(iter(outputs.values()))))
        joined = stacked(parts, len(rows), filler=0.0)
        inequalities = joined.get("constraints", np.empty((len(rows), 0)))
        self._violations[rows] = total_violation(inequalities, joined.get("equalities"))

    @property
    def calls(self) -> int:
        """How many evaluations it takes, with the retries so far."""
        return len(self.done) + (sum(self.retried.values()) if self.retried else 0)

    @property
    def is_bare(self) -> bool:
        """Whether every row has come back with a value and nothing else to keep."""
        return not (self.errors or self.infos or self._outputs or 0 in self.done)

    def spans(self, is_done: bool) -> list[tuple[int, int]]:
        """Return the start and stop of each run of rows that are done, or that are not."""
        done, spans, stop = self.done, [], 0
        if done and (not is_done) not in done:
            return [(0, len(done))]
        while (start := done.find(is_done, stop)) >= 0:
            stop = done.find(not is_done, start) % (len(done) + 1)
            spans.append((start, stop))
        return spans

    def mark(self, start: int, stop: int) -> None:
        """Note that these rows' values have been written."""
        self.done[start:stop] = b"\1" * (stop - start)

    def fail(self, row: int, error: BaseException, is_raised: bool = False) -> None:
        """Note that a row's evaluation raised, timed out or was given up.

        Unless the error `is_raised` next, where a debugger may want them, the local variables
        in its traceback are let go.
        """
        self.values[row], self.errors[row], self.done[row] = np.nan, error, 1
        if not is_raised:
            _clear_locals(error, set())

    def retry(self, rows: list[int]) -> None:
        """Have failed rows evaluated again."""
        for row in rows:
            self._retrying[row], self.done[row] = self.errors.pop(row), 0
            self.retried[row] = self.retried.get(row, 0) + 1

    def cancel_retries(self) -> None:
        """Put back the failures whose retries never ended."""
        for row, error in self._retrying.items():
            if not self.done[row]:
                self.fail(row, error)
                self.retried[row] -= 1

    def store(self, row: int, returned: Any) -> None:
        """Take what the objective returned for one solution."""
        if isinstance(returned, Outcome):
            if given := returned.outputs():
                self.store_outputs(row, _read(given, None))
            if returned.info:
                self.infos[row] = Info.copied(returned.info)
            returned = returned.value
        if self.values.ndim == 1:
            is_ready = type(returned) in PLAIN
        else:
            is_ready = are_plain(returned) and len(returned) == self.values.shape[1]
        if not is_ready:
            returned = _shaped(returned, self.values.shape[1:], _one_solution)
        self.values[row] = returned
        self.done[row] = 1

    def store_many(self, start: int, stop: int, returned: Any) -> None:
        """Take what a vectorised objective returned for some rows."""
        values, count = self.values[start:stop], stop - start
        if (
            type(returned) is np.ndarray
            and returned.shape == values.shape
            and returned.dtype.kind in "fi"
        ):
            values[...] = returned
            self.mark(start, stop)
            return
        if isinstance(returned, Outcome):
            self.store_outputs(start, _read(returned.outputs(), count))
            for key, column in returned.info.items():
                if np.shape(column)[:1] != (count,):
                    raise ValueError(f"info[{key!r}] must have a value for each solution")
                for row, value in enumerate(np.array(column, subok=True), start):
                    # A view of one row would keep the whole column alive.
                    own = value.copy() if isinstance(value, np.ndarray) else value
                    self.infos.setdefault(row, Info())[key] = own
            returned = returned.value
        if isinstance(returned, tuple) and values.ndim == 2:
            # A tuple holds a column for each objective, and a list a row for each solution.
            returned = as_numbers(returned, _VALUES).T
        values[:] = _shaped(returned, values.shape, _many_solutions)
        self.mark(start, stop)

    def store_outputs(self, start: int, outputs: Outputs) -> None:
        """Take the outputs of the rows from `start`."""
        if outputs := {name: block for name, block in outputs.items() if block.size}:
            self._outputs[start] = outputs
            if "constraints" in outputs or "equalities" in outputs:
                self._unscored.append(start)

    def outputs(self, start: int = 0, stop: int | None = None) -> Outputs:
        """Return the constraints, equalities and features of some rows, or of all."""
        if not self._outputs:
            return {}
        stop, own = len(self.done) if stop is None else stop, self._outputs.get(start)
        if own and len(next(iter(own.values()))) == stop - start:
            return own
        return rows_in(stacked(list(self._outputs.items()), len(self.done)), slice(start, stop))

    def costs(self, signs: Floats) -> Floats:
        """Return the values as costs to minimise. A row that holds a NaN becomes a failed one."""
        to_costs(self.values, signs, costs := np.empty_like(self.values), self.violations)
        return costs

    def pool(self, costs: Floats) -> Pool:
        """Return the rows as an algorithm sees them, with these costs."""
        outputs = self.outputs()
        constraints = outputs.get("constraints"), outputs.get("equalities")
        return Pool(self.genomes, costs, self.violations, *constraints)

    def part(self, start: int, stop: int) -> "Batch":
        """Return consecutive rows as a batch, with what has come back for them."""
        span, shape = slice(start, stop), self.values.shape[1:]
        rows = np.arange(start, stop) if self.rows is None else self.rows[span]
        part = Batch(take(self.genomes, span), shape, self.first + start, rows, self.purpose)
        part.values[:], part.violations[:] = self.values[span], self.violations[span]
        part.done[:] = self.done[span]
        part.infos, part.errors = within(self.infos, span), within(self.errors, span)
        part.retried = within(self.retried, span)
        if 1 in part.done and (outputs := self.outputs(start, stop)):
            part._outputs[0] = outputs
        return part


def _clear_locals(error: BaseException | None, seen: set[int]) -> None:
    if error is not None and id(error) not in seen:
        seen.add(id(error))
        traceback.clear_frames(error.__traceback__)
        grouped = error.exceptions if isinstance(error, BaseExceptionGroup) else ()
        for inner in error.__cause__, error.__context__, *grouped:
            _clear_locals(inner, seen)


def within(by_row: dict[int, Any], span: slice) -> dict[int, Any]:
    """Return the items whose rows lie in a span, with the rows counted from its start."""
    rows = range(span.start, span.stop) if by_row else ()
    return {row - span.start: by_row[row] for row in rows if row in by_row}


_VALUES = "The objective's values"
_SOURCES = {name: f"An Outcome's {name}" for name in ("constraints", "equalities", "features")}


def _read(outputs_given: dict[str, Any], count: int | None) -> Outputs:
    """Read the outputs of `count` solutions, or with None of one that was evaluated alone."""
    outputs = {}
    for name, given in outputs_given.items():
        if name == "features":
            outputs[name] = as_features(given, count, _SOURCES[name])
        elif count is None:
            outputs[name] = as_row(given, _SOURCES[name])
        else:
            outputs[name] = as_columns(given, count, _SOURCES[name])
    return outputs


def _shaped(returned: Any, shape: tuple[int, ...], wanted: Callable[[Any], str]) -> Array:
    values = as_numbers(returned, _VALUES)
    if values.shape == shape:
        return values
    if values.shape == (*shape, 1):
        return values[..., 0]
    raise ValueError(f"The objective must return {wanted(shape)}, not shape {values.shape}")


def _one_solution(shape: tuple[int, ...]) -> str:
    return f"{shape[0]} numbers, one a direction" if shape else "one number (pareto takes several)"


def _many_solutions(shape: tuple[int, ...]) -> str:
    columns = ", or a tuple of columns" * (len(shape) > 1)
    return f"shape {shape} under vectorized=True, with a row for each solution{columns}"
