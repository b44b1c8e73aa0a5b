"""A stage of the algorithm portfolio: one method's part of a run, and its stopping rules."""

import math
from typing import Protocol

from geospiza.core.arrays import Genomes
from geospiza.core.pool import Pool
from geospiza.core.ranking import FAILED, best_row

# A method has run dry when this share of its recent generations had been tried before.
_MOST_COPIES, _COPIES_RATE = 0.6, 0.3


class Method(Protocol):
    """A search that need not care whether it repeats itself."""

    def ask(self) -> Genomes:
        """Return a generation, or no rows if there is nothing more to try."""

    def tell(self, told: Pool, share: float) -> bool:
        """Take its scores and the share of the stage that is spent, and say if it has converged."""


class Stage:
    """A method with an `allowance` of evaluations and a `patience` in generations."""

    def __init__(
        self, method: Method, allowance: float = math.inf, patience: float = math.inf
    ) -> None:
        self.method, self.allowance, self.patience = method, max(allowance, 1), patience
        self.used = self.stale = 0
        self.copies, self.record = 0.0, (FAILED, FAILED)

    def tell(self, told: Pool, fresh: int, evaluated: int) -> bool:
        """Pass on a generation, of which `fresh` rows were new, and say if the stage is over."""
        if not len(told):
            return True
        self.used += evaluated
        if self.patience < math.inf:
            row, self.stale = best_row(told.costs, told.violations), self.stale + 1
            if (score := (told.violations.item(row), told.costs.item(row))) < self.record:
                self.record, self.stale = score, 0
            self.copies += _COPIES_RATE * (1 - fresh / len(told) - self.copies)
        share = min(self.used / self.allowance, 1.0)
        has_run_dry = self.stale > self.patience or self.copies > _MOST_COPIES
        return self.method.tell(told, share) or share == 1 or has_run_dry


class Given:
    """A method that asks for one generation, chosen beforehand."""

    def __init__(self, genomes: Genomes) -> None:
        self.genomes = genomes

    def ask(self) -> Genomes:
        return self.genomes

    def tell(self, told: Pool, share: float) -> bool:
        return True
