"""Sparing the objective: cheap constraints, and the cache."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from geospiza.core.arrays import Floats, Genomes, Indices
from geospiza.core.ranking import total_violation
from geospiza.core.seen import Seen, digests
from geospiza.evaluation.batch import as_excesses, column_violations
from geospiza.evaluation.describe import note_solution
from geospiza.spaces.layout import Layout

Constraint = Callable[[Any], Any]
CACHE_SIZE = 2**22


class Constraints:
    """Cheap functions that are feasible at 0 or below. Each may return several numbers."""

    def __init__(
        self, functions: Constraint | Iterable[Constraint] | None, layout: Layout, vectorized: bool
    ) -> None:
        functions = () if functions is None else functions
        several = isinstance(functions, Iterable) and not isinstance(functions, dict)
        self.functions: list[Any] = list(functions) if several else [functions]  # type: ignore[arg-type]
        for index, function in enumerate(self.functions):
            if not callable(function):
                raise TypeError(
                    f"constraints[{index}] must be a function g with g(x) <= 0 where x is "
                    f"feasible, not {function!r}"
                )
        self.layout, self.vectorized = layout, vectorized

    def violations(self, genomes: Genomes) -> Floats:
        """Return the total by which each solution breaks the constraints."""
        parts = [self._violations(index, genomes) for index in range(len(self.functions))]
        return total_violation(np.column_stack(parts))

    def _violations(self, index: int, genomes: Genomes) -> Floats:
        function, name = self.functions[index], f"constraints[{index}]"
        if self.vectorized:
            return column_violations(function(self.layout.decode(genomes)), len(genomes[0]), name)
        excesses: list[float] = []
        try:
            for solution in self.layout.solutions(genomes):
                excess = function(solution)
                if not isinstance(excess, float) and type(excess) is not int:
                    excess = total_violation(as_excesses(excess, f"The values of {name}").ravel())
                excesses.append(excess)
        except Exception as error:
            note_solution(error, name, self.layout.solution(genomes, len(excesses)))
            raise
        return np.array(excesses, float)


class Cache(Seen):
    """The scores of the latest `CACHE_SIZE` distinct solutions, or at least half as many."""

    def __init__(self, layout: Layout, shape: tuple[int, ...]) -> None:
        super().__init__(CACHE_SIZE, shape)
        self.layout = layout

    def look_up(self, genomes: Genomes) -> tuple[Indices, Indices]:
        """Return each row's entry, and the rows whose entries are new and wait for a score."""
        self.make_room(len(genomes[0]))
        return self.number(digests(self.layout.identity(genomes)))
