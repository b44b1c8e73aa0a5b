"""What the members of the search share: the budget, and the best point so far."""

import numpy as np

from geospiza.algorithms.algorithm import Setup
from geospiza.algorithms.cmaes.gaussian import Score
from geospiza.algorithms.cmaes.strategy import MOST_FULL_GENES
from geospiza.core.arrays import Floats
from geospiza.core.ranking import FAILED, best_row

_LARGE_BUDGET = 100_000


def width_for(budget: int | None) -> int:
    """Return the number of which every batch is a multiple, unless the user chooses it."""
    if budget is None or budget >= 1000:
        return 32
    return 8 if budget >= 200 else 4


class Plan:
    """The course of a search.

    Attributes
    ----------
    horizon
        The evaluations to plan for. With no budget, it doubles whenever the run reaches it.
    thrifty
        Whether our own time matters more than evaluations do.
    place, best
        The best point so far, and its score.
    """

    def __init__(self, setup: Setup, size: int, width: int) -> None:
        self.stream, self.size, self.width = setup.stream, size, width
        self.horizon, self.used = setup.budget or 2000 * size, 0
        self.thrifty = setup.cheap and (setup.budget or _LARGE_BUDGET) >= _LARGE_BUDGET
        # A full covariance takes some n² evaluations to learn.
        self.diagonal = size > MOST_FULL_GENES or (size > 30 and self.horizon < 5 * size**2)
        self.place: Floats = np.zeros(size)
        self.best = Score(FAILED, FAILED)

    @property
    def left(self) -> int:
        """The evaluations until the horizon."""
        return self.horizon - self.used

    def offer(self, places: Floats, costs: Floats, violations: Floats) -> None:
        """Keep the best of these points if it beats the best so far."""
        row = best_row(costs, violations)
        score = Score(violations.item(row), costs.item(row))
        if score < self.best:
            self.place, self.best = places[row].copy(), score

    def spend(self, evaluations: int, spent: float) -> None:
        """Count evaluations. The share `spent` also tells of generations and extended budgets."""
        self.used += evaluations
        if spent:
            self.horizon = round(self.used / spent)
        while self.used >= self.horizon:
            self.horizon *= 2
