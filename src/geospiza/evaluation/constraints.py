"""Cheap constraints, which spare the objective: functions, and SciPy's objects and dicts."""

import functools
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias, runtime_checkable

import numpy as np

from geospiza.core.arrays import Floats, Genomes, take
from geospiza.core.checks import one_of
from geospiza.core.random import new_stream
from geospiza.core.ranking import total_violation
from geospiza.evaluation.awaiting import awaited
from geospiza.evaluation.describe import note_solution
from geospiza.evaluation.repair import project
from geospiza.evaluation.values import PLAIN, are_plain, as_columns, as_row
from geospiza.spaces.genes import Kind
from geospiza.spaces.layout import Layout

ConstraintsLike: TypeAlias = Any
"""A function, one of SciPy's constraint objects or dicts, or a list of these."""

# If none of so many random solutions is feasible, chance will not find the feasible region.
_TRIAL_SOLUTIONS = 500


@runtime_checkable
class _Bounded(Protocol):
    """SciPy's ``LinearConstraint``, ``NonlinearConstraint`` or ``Bounds``."""

    lb: Any
    ub: Any


@dataclass(frozen=True, eq=False)
class Constraint:
    """``low <= function(x, *args) <= high``. Where the two are equal it is an equality.

    A `matrix` stands for the function ``matrix @ x``.
    """

    name: str
    function: Callable[..., Any] | None
    low: Any = -np.inf
    high: Any = 0.0
    args: tuple[Any, ...] = ()
    matrix: Any = None
    takes_batches: bool = False

    def values(self, layout: Layout, genomes: Genomes) -> tuple[Floats, Floats]:
        """Return its inequalities, met at 0 or below, and its equalities."""
        amounts = self._amounts(layout, genomes)
        if type(self.low) is float and (self.low, self.high) == (-np.inf, 0):
            return amounts, amounts[:, :0]
        try:
            low, high = (np.broadcast_to(one, amounts.shape[1]) for one in (self.low, self.high))
        except ValueError:
            count = amounts.shape[1]
            raise ValueError(f"{self.name} gives {count} numbers, unlike its lb and ub") from None
        is_equality = low == high
        above, below = (high < np.inf) & ~is_equality, (low > -np.inf) & ~is_equality
        inequalities = [amounts[:, above] - high[above], low[below] - amounts[:, below]]
        return np.hstack(inequalities), amounts[:, is_equality] - low[is_equality]

    def _amounts(self, layout: Layout, genomes: Genomes) -> Floats:
        count, function = len(genomes[0]), self.function
        if function is None:
            xs = np.reshape(layout.decode(genomes), (count, -1)).astype(np.float64)
            return xs if self.matrix is None else np.asarray(self.matrix @ xs.T).T
        if self.takes_batches:
            return as_columns(awaited(function(layout.decode(genomes))), count, self.name)
        rows, source = list[Any](), f"The values of {self.name}"
        has_lists, args = False, self.args
        try:
            for solution in layout.solutions(genomes):
                amount = function(solution, *args) if args else function(solution)
                if type(amount) not in PLAIN:
                    has_lists = True
                    amount = (
                        list(amount)
                        if are_plain(amount)
                        else as_row(awaited(amount), source)[0].tolist()
                    )
                rows.append(amount)
        except Exception as error:
            note_solution(error, self.name, layout.solution(genomes, len(rows)))
            raise
        if not has_lists:
            return np.array(rows, np.float64)[:, None]
        rows = [row if isinstance(row, list) else [row] for row in rows]
        width = max(map(len, rows))
        # A function may list only what is broken, and 0 meets every kind.
        return np.array([row + [0.0] * (width - len(row)) for row in rows], np.float64)


class Constraints:
    """All the cheap constraints of a run. It is the algorithms' `Screen`."""

    def __init__(
        self,
        layout: Layout,
        constraints: ConstraintsLike,
        equalities: ConstraintsLike = (),
        vectorized: bool = False,
    ) -> None:
        self.layout = layout
        self.parts = [
            _constraint(f"{name}[{index}]", one, low, layout, vectorized)
            for name, given, low in (
                ("constraints", constraints, -np.inf),
                ("equalities", equalities, 0.0),
            )
            for index, one in enumerate(_listed(given))
        ]

    def values(self, genomes: Genomes) -> tuple[Floats, Floats]:
        """Return the inequalities and the equalities, with a row a solution."""
        if len(self.parts) == 1:
            return self.parts[0].values(self.layout, genomes)
        inequalities, equalities = zip(
            *(part.values(self.layout, genomes) for part in self.parts), strict=True
        )
        return np.hstack(inequalities), np.hstack(equalities)

    def violations(self, genomes: Genomes) -> Floats:
        """Return the total by which each solution breaks the constraints."""
        return total_violation(*self.values(genomes))

    def repair(self, genomes: Genomes) -> None:
        """Move the real genes of each infeasible solution, in place, to meet them if it can."""
        for at, genes in enumerate(self.layout.blocks):
            if genes.kind is Kind.REAL and len(genomes[at]):

                def values(points: Floats, rows: Any, at: int = at) -> tuple[Floats, Floats]:
                    moved = take(genomes, rows)
                    moved[at] = points
                    return self.values(moved)

                project(genomes[at], genes.low, genes.high, values)

    def screen(self, genomes: Genomes) -> Floats:
        """Return the violations, after a `repair` where chance would not meet the constraints."""
        violations = self.violations(genomes)
        if np.count_nonzero(violations) and self.needs_repair:
            self.repair(genomes)
            return self.violations(genomes)
        return violations

    @functools.cached_property
    def needs_repair(self) -> bool:
        """Whether the feasible region is too thin to be hit, as under an equality."""
        layout = self.layout
        if not any(genes.kind is Kind.REAL for genes in layout.blocks):
            return False
        stream, count = new_stream(0), 10
        return all(
            self.violations(layout.sample(stream, count)).all()
            for _ in range(_TRIAL_SOLUTIONS // count)
        )


def _listed(given: ConstraintsLike) -> list[Any]:
    if given is None:
        return []
    is_several = isinstance(given, Iterable) and not isinstance(given, Mapping | str)
    return list(given) if is_several else [given]


def _constraint(name: str, given: Any, low: float, layout: Layout, vectorized: bool) -> Constraint:
    if callable(given):
        return Constraint(name, given, low, takes_batches=vectorized)
    if isinstance(given, Mapping) and callable(given.get("fun")):
        # SciPy's inequalities are met at 0 or above.
        kind = one_of(f"{name}['type']", given.get("type"), ("eq", "ineq"))
        high = 0.0 if kind == "eq" else np.inf
        return Constraint(name, given["fun"], 0.0, high, tuple(given.get("args", ())))
    if not isinstance(given, _Bounded):
        rule = "h with h(x) = 0" if low == 0 else "g with g(x) <= 0"
        raise TypeError(
            f"{name} must be a function {rule} where x is feasible, or one of SciPy's "
            f"constraints, not {given!r}"
        )
    function, matrix = vars(given).get("fun"), vars(given).get("A")
    if function is None:
        sample = layout.decode(layout.sample(new_stream(0), 1))
        if not isinstance(sample, np.ndarray) or sample.dtype == object:
            raise TypeError(f"{name} needs a space that is one array of numbers; give a function")
        if matrix is not None and matrix.shape[1] != sample.size:
            raise ValueError(f"{name} has {matrix.shape[1]} columns, for {sample.size} variables")
    return Constraint(name, function, np.asarray(given.lb), np.asarray(given.ub), matrix=matrix)
