"""The shared state of the algorithm portfolio: the budget, the batch width and the best so far."""

import math

import numpy as np

from geospiza.algorithms.algorithm import Setup
from geospiza.algorithms.auto.elite import Elite
from geospiza.algorithms.cmaes.gaussian import Score
from geospiza.core.pool import Pool

MOST_GENES_A_GENERATION = 2**22
# From this budget on, a compiled or vectorised objective makes our own time count most.
_LARGE_BUDGET = 100_000
# Costs that differ by less than this share count as one.
_SAME = 1e-11


class Progress:
    """How far a run has come.

    Attributes
    ----------
    width
        The number of which every population is a multiple.
    used, left
        The evaluations so far and to come. With no budget it plans for as many again.
    rounds
        How many of the scheduler's rounds have begun.
    """

    def __init__(self, setup: Setup, width: int) -> None:
        self.setup, self.width, self.size, self.elite = (
            setup,
            width,
            setup.layout.size,
            Elite(setup),
        )
        self.is_thrifty = setup.cheap and (setup.budget or _LARGE_BUDGET) >= _LARGE_BUDGET
        self.used, self.left = 0, float(setup.budget or 2000 * self.size)
        self.mark, self.rounds = (0, math.inf), 0
        self.marks: dict[str, Score] = {}

    def count(self, evaluations: int) -> None:
        """Note evaluations."""
        self.used += evaluations
        self.left = self.left - evaluations if self.left > evaluations else self.used

    def spend(self, spent: float) -> None:
        """Note the share of the budget spent, which tells of generations and extensions too."""
        used, before = self.mark
        if spent > before and self.used > used:
            self.left = (self.used - used) * (1 - spent) / (spent - before)
        else:
            self.mark = self.used, spent

    def best(self) -> Pool:
        """Return the best individual."""
        return self.elite.members().take(np.arange(1))

    def score(self) -> Score:
        """Return its score."""
        members = self.elite.members()
        return Score(members.violations.item(0), members.costs.item(0))

    def has_news(self, step: str) -> bool:
        """Return whether the best score is better than the one in `marks` under a step's name."""
        violation, cost = self.score()
        return (
            step not in self.marks or Score(violation, cost + _SAME * abs(cost)) < self.marks[step]
        )

    def allowance(self, share: float, usual: float) -> float:
        """Return a share of what is left, but at most an amount that doubles with each round."""
        return float(min(share * self.left, usual * 2 ** min(self.rounds, 20)))

    def share(self, blocks: list[int]) -> float:
        """Return the share of the genes that lies in some blocks."""
        return sum(self.setup.layout.blocks[index].size for index in blocks) / self.size

    def population(self, rows: float) -> int:
        """Return the least multiple of the width that holds so many rows, if memory allows."""
        rows = min(rows, max(4, MOST_GENES_A_GENERATION / self.size))
        return self.width * math.ceil(int(rows) / self.width)
