"""A population with its scores."""

from dataclasses import dataclass

import numpy as np

from geospiza.core.arrays import Array, Floats, Genomes, concatenate, take
from geospiza.core.ranking import best_first


@dataclass(slots=True)
class Pool:
    """Evaluated individuals. With several objectives, `costs` has a column for each.

    Only a pool that is handed to ``observe`` may have `inequalities` and `equalities`: a column
    for each constraint of the outcomes, NaN where it is unknown. Copies leave them out.
    """

    genomes: Genomes
    costs: Floats
    violations: Floats
    inequalities: Floats | None = None
    equalities: Floats | None = None

    def __len__(self) -> int:
        return len(self.costs)

    def take(self, rows: Array) -> "Pool":
        """Return a copy of the individuals in `rows`."""
        return Pool(take(self.genomes, rows), self.costs[rows], self.violations[rows])

    def join(self, other: "Pool") -> "Pool":
        """Return a copy of these individuals followed by the other's."""
        return Pool(
            concatenate(self.genomes, other.genomes),
            np.concatenate([self.costs, other.costs]),
            np.concatenate([self.violations, other.violations]),
        )

    def overwrite(self, other: "Pool") -> None:
        """Copy as many other individuals over these."""
        for block, source in zip(self.genomes, other.genomes, strict=True):
            block[:] = source
        self.costs[:], self.violations[:] = other.costs, other.violations

    def best(self, count: int) -> "Pool":
        """Return a copy of the best `count` individuals, best first."""
        return self.take(best_first(self.costs, self.violations)[:count])
