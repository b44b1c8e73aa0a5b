"""Solutions on their way through evaluation."""

import reprlib
from collections.abc import Callable
from typing import Any

import numpy as np

from geospiza.core.arrays import Array, Floats, Genomes, Indices, take
from geospiza.core.ranking import total_violation
from geospiza.evaluation.outcome import Info, Outcome


class Batch:
    """Genomes to evaluate, and what has come back so far. Threads may fill separate rows.

    Attributes
    ----------
    rows
        Their rows in the generation, or None if they are all of it.
    done
        A byte for each, 1 once it has been evaluated or has failed. Other rows hold nothing yet.
    errors
        The exception of each row that failed.
    retried
        How many times each row that was retried has been.
    """

    __slots__ = ("done", "errors", "genomes", "infos", "retried", "rows", "values", "violations")

    def __init__(self, genomes: Genomes, rows: Indices | None, shape: tuple[int, ...]) -> None:
        size = len(genomes[0])
        self.genomes, self.rows = genomes, rows
        self.values: Floats = np.empty((size, *shape) if shape else size)
        self.violations: Floats = np.zeros(size)
        self.done = bytearray(size)
        self.infos: dict[int, dict[str, Any]] = {}
        self.errors: dict[int, BaseException] = {}
        self.retried: dict[int, int] = {}

    def mark(self, start: int, stop: int) -> None:
        """Note that these rows' values have been written."""
        self.done[start:stop] = b"\1" * (stop - start)

    def fail(self, row: int, error: BaseException) -> None:
        """Note that a row's evaluation raised, timed out or was given up."""
        self.values[row], self.errors[row], self.done[row] = np.nan, error, 1

    def store(self, row: int, returned: Any) -> None:
        """Take what the objective returned for one solution."""
        if isinstance(returned, Outcome):
            excesses = as_excesses(returned.constraints, "An Outcome's constraints")
            self.violations[row] = total_violation(excesses.ravel())
            if returned.info:
                self.infos[row] = Info(_detached(dict(returned.info)))
            returned = returned.value
        self.values[row] = _shaped(returned, self.values.shape[1:], _one_solution)
        self.done[row] = 1

    def store_many(self, start: int, stop: int, returned: Any) -> None:
        """Take what a vectorised objective returned for some rows."""
        values = self.values[start:stop]
        if (
            type(returned) is np.ndarray
            and returned.shape == values.shape
            and returned.dtype.kind in "fi"
        ):
            values[...] = returned
            self.mark(start, stop)
            return
        if isinstance(returned, Outcome):
            self.violations[start:stop] = column_violations(
                returned.constraints, stop - start, "An Outcome's constraints"
            )
            for key, column in returned.info.items():
                if np.shape(column)[:1] != (stop - start,):
                    raise ValueError(f"info[{key!r}] must have a value for each solution")
                for row, value in enumerate(np.array(column), start):
                    self.infos.setdefault(row, Info())[key] = value
            returned = returned.value
        if isinstance(returned, tuple | list) and values.ndim == 2:
            # A tuple holds a column for each objective, and a list a row for each solution.
            returned = np.transpose(returned) if isinstance(returned, tuple) else returned
        values[:] = _shaped(returned, values.shape, _many_solutions)
        self.mark(start, stop)

    def part(self, rows: Indices) -> "Batch":
        """Return some of the rows as a batch that has yet to be evaluated."""
        places = rows if self.rows is None else self.rows[rows]
        return Batch(take(self.genomes, rows), places, self.values.shape[1:])

    def copy_row(self, row: int, source: "Batch", source_row: int) -> None:
        """Take one row's evaluation from another batch."""
        self.values[row] = source.values[source_row]
        self.violations[row] = source.violations[source_row]
        self.errors.pop(row, None)
        if source_row in source.errors:
            self.errors[row] = source.errors[source_row]
        if source_row in source.infos:
            self.infos[row] = source.infos[source_row]
        self.done[row] = 1

    def finished(self) -> "Batch":
        """Return the rows that are done, as a batch."""
        rows = np.flatnonzero(self.done)
        part = self.part(rows)
        part.values, part.violations = self.values[rows], self.violations[rows]
        part.infos = {int(rows.searchsorted(row)): info for row, info in self.infos.items()}
        part.errors = {int(rows.searchsorted(row)): error for row, error in self.errors.items()}
        part.retried = {int(rows.searchsorted(row)): count for row, count in self.retried.items()}
        part.mark(0, len(rows))
        return part


class Watched(bytearray):
    """A batch's `done` that reports rows as they are marked, whichever evaluator marks them."""

    def __init__(self, done: bytearray, report: Callable[[range], None]) -> None:
        super().__init__(done)
        self.report = report

    def __setitem__(self, at: Any, marks: Any) -> None:
        super().__setitem__(at, marks)
        self.report(range(at.start, at.stop) if isinstance(at, slice) else range(at, at + 1))


def as_numbers(returned: Any, source: str) -> Floats:
    """Return real numbers as an array, refusing text, None and complex numbers."""
    if hasattr(returned, "detach"):
        returned = returned.detach().cpu()
    try:
        array = np.asarray(returned)
        if array.dtype.kind == "O" and not any(isinstance(item, str) for item in array.flat):
            array = np.reshape([float(item) for item in array.flat], array.shape)
        if array.dtype.kind in "biuf":
            return array.astype(np.float64, copy=False)
    except (TypeError, ValueError):
        pass
    raise TypeError(f"{source} must be real numbers, not {reprlib.repr(returned)}")


def as_excesses(returned: Any, source: str) -> Floats:
    """Return the values of constraints as an array, refusing True and False as well."""
    # True would count as 1, so "x <= limit" would be feasible just where it is false.
    parts = returned if isinstance(returned, list | tuple) else [returned]
    if any(
        type(part) is bool or (type(part) is not float and _holds_verdicts(part)) for part in parts
    ):
        raise TypeError(
            f"{source} must be numbers that are 0 or less where feasible, not True or False: "
            "write a <= b as a - b"
        )
    return as_numbers(returned, source)


def _holds_verdicts(array: Any) -> bool:
    # PyTorch's types have no kind, and naming one of NumPy's takes microseconds.
    dtype = getattr(array, "dtype", None)
    return bool(dtype.kind == "b") if isinstance(dtype, np.dtype) else str(dtype) == "torch.bool"


def column_violations(columns: Any, count: int, source: str) -> Floats:
    """Return each solution's violation, from one array of excesses or a list of them."""
    excesses = as_excesses(columns, source)
    if isinstance(columns, list | tuple) or excesses.ndim == 1:
        excesses = excesses.reshape(0, count).T if not excesses.size else np.atleast_2d(excesses).T
    if excesses.ndim != 2 or len(excesses) != count:
        raise ValueError(
            f"{source} must give a number for each of {count} solutions, "
            f"not an array of shape {np.shape(columns)}"
        )
    return total_violation(excesses)


def _detached(item: Any) -> Any:
    """Copy arrays and containers, which an objective may fill again at its next call."""
    if type(item) is dict:
        return {key: _detached(value) for key, value in item.items()}
    if type(item) in (list, tuple, set):
        return type(item)(map(_detached, item))
    return item.copy() if isinstance(item, np.ndarray) else item


def _shaped(returned: Any, shape: tuple[int, ...], wanted: Callable[[Any], str]) -> Array:
    values = as_numbers(returned, "The objective's values")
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
