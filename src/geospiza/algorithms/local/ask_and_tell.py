"""The ask-and-tell interface (Collette and others, 2010) of the searches on reals.

L-BFGS, Brent-STEP, multistart and lq-CMA-ES each ask for rounds of points in the cube from -1 to 1.
The arithmetic that they share is here too.
"""

from typing import Protocol

import numpy as np

from geospiza.algorithms.cmaes.gaussian import Score
from geospiza.core.arrays import Floats, Indices


class Rounds(Protocol):
    """A search whose points are made on demand, so that a round of them may be huge.

    Attributes
    ----------
    count
        The number of points in this round, or 0 once the search has ended.
    """

    count: int

    def rows(self, start: int, stop: int) -> Floats:
        """Return some of this round's points."""

    def learn(self, costs: Floats, violations: Floats, best: Score) -> None:
        """Take the round's scores, and the best score that any search has found."""


def feasible_costs(costs: Floats, violations: Floats) -> Floats:
    """Return the costs, with infinity for each that is infeasible or not finite."""
    return np.where((violations == 0) & (costs > -np.inf), costs, np.inf)


def moved(origin: Floats, genes: Indices, values: Floats) -> Floats:
    """Return copies of `origin`, each with one gene set to a new value."""
    points = np.empty((len(genes), len(origin)))
    points[:] = origin
    points[np.arange(len(genes)), genes] = values
    return points


def vertex(places: Floats, costs: Floats) -> tuple[Floats, Floats]:
    """Return the place and cost of the lowest point of a parabola through three points."""
    (a, b, c), (at_a, at_b, at_c) = places, costs
    left, right = (at_b - at_a) / (b - a), (at_c - at_b) / (c - b)
    bend = (right - left) / (c - a)
    place = (a + b) / 2 - left / (2 * bend)
    return place, at_b - bend * (place - b) ** 2
