"""Work that shares batches with other work."""

from typing import Generic, Protocol, TypeVar

import numpy as np

from geospiza.algorithms.cmaes.gaussian import Score
from geospiza.core.arrays import Floats, Indices


class Job(Protocol):
    """A search that asks for rounds of points, each made on demand so that it may be huge.

    Attributes
    ----------
    count
        The number of points in this round, or 0 once the job has ended.
    """

    count: int

    def rows(self, start: int, stop: int) -> Floats:
        """Return some of this round's points."""

    def learn(self, costs: Floats, violations: Floats, best: Score) -> None:
        """Take the round's scores, and the best score that anything has found."""


Work = TypeVar("Work", bound=Job)


class Ticket(Generic[Work]):
    """A job's progress through its round, which may span batches."""

    def __init__(self, job: Work) -> None:
        self.job, self.told, self.asked = job, 0, 0
        self.scores = np.empty((2, 0))

    def take(self, most: int) -> Floats:
        """Return the next points of the round."""
        self.asked = min(most, self.job.count - self.told)
        return self.job.rows(self.told, self.told + self.asked)

    def tell(self, costs: Floats, violations: Floats, best: Score) -> None:
        """Take the scores of the points last taken."""
        if not self.told:
            self.scores = np.empty((2, self.job.count))
        start, self.told = self.told, self.told + self.asked
        self.scores[0, start : self.told], self.scores[1, start : self.told] = costs, violations
        if self.told == self.job.count:
            self.told = 0
            # Costs may be huge or infinite. Each job checks what it computes from them.
            with np.errstate(all="ignore"):
                self.job.learn(self.scores[0], self.scores[1], best)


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
