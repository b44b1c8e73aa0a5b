"""One method's turn, and the rules that end it."""

import math
from typing import Protocol

from geospiza.core.arrays import Genomes, Indices
from geospiza.core.pool import Pool
from geospiza.core.ranking import FAILED, best_row

# A method whose recent generations were mostly copies has run dry.
_MOST_COPIES = 0.6


class Method(Protocol):
    """A search that need not care whether it repeats itself."""

    def ask(self) -> Genomes:
        """Return a generation, or no rows if there is nothing more to try."""

    def tell(self, told: Pool, share: float) -> bool:
        """Take its scores and the share of the turn that is spent, and say if it has converged."""


class Turn:
    """A method with an `allowance` of evaluations and a `patience` in generations."""

    def __init__(
        self, method: Method, allowance: float = math.inf, patience: float = math.inf
    ) -> None:
        self.method, self.allowance, self.patience = method, max(allowance, 1), patience
        self.used = self.stale = 0
        self.copies, self.record = 0.0, (FAILED, FAILED)

    def tell(self, told: Pool, fresh: Indices, evaluated: int) -> bool:
        """Pass on a generation, whose rows in `fresh` were new, and say if the turn is over."""
        self.used += evaluated
        self.stale += 1
        if not len(told):
            return True
        if len(fresh):
            row = fresh[best_row(told.costs[fresh], told.violations[fresh])]
            if (score := (told.violations.item(row), told.costs.item(row))) < self.record:
                self.record, self.stale = score, 0
        self.copies += 0.3 * (1 - len(fresh) / len(told) - self.copies)
        share = min(self.used / self.allowance, 1.0)
        has_converged = self.method.tell(told, share)
        return (
            has_converged or share == 1 or self.stale > self.patience or self.copies > _MOST_COPIES
        )
