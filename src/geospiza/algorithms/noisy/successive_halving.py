"""Successive halving (Karnin, Koren and Somekh, 2013), which picks the solution of best mean.

Only values that are taken after that make up the winner's estimate, so the luck that helped it to
win does not flatter it.
"""

import math
from typing import NamedTuple

import numpy as np

from geospiza.core.arrays import Floats, Genomes
from geospiza.core.ranking import FAILED, best_first, total_violation

FEWEST_SAMPLES = 3


class Sample(NamedTuple):
    """One evaluation: its costs, which are infinite if it failed, and its outcome's constraints."""

    costs: Floats
    inequalities: Floats
    equalities: Floats


class Mean(NamedTuple):
    """The mean costs of some samples, their standard errors, and the violation of their means."""

    costs: Floats
    stderr: Floats
    violation: float


def mean_of(samples: list[Sample]) -> Mean:
    """Average samples, leaving out failures unless they are the most."""
    good = [one for one in samples if (one.costs < FAILED).all()]
    if 2 * len(good) <= len(samples):
        return Mean(np.full_like(samples[0].costs, FAILED), np.nan * samples[0].costs, FAILED)
    costs, inequalities, equalities = (_padded(column) for column in zip(*good, strict=True))
    # A noisy inequality must hold by its own error, and an equality can hold to no less than that.
    doubtful = (
        inequalities[0]
        + (inequalities - inequalities[0]).mean(axis=0)
        + np.nan_to_num(_stderr(inequalities))
    )
    unexplained = np.maximum(
        np.abs(equalities.mean(axis=0)) - 2 * np.nan_to_num(_stderr(equalities)), 0
    )
    violation = total_violation(doubtful, unexplained)
    return Mean(costs.mean(axis=0), _stderr(costs), float(violation))


def _padded(rows: tuple[Floats, ...]) -> Floats:
    width = max(map(len, rows))
    return np.array(
        [np.pad(row, (0, width - len(row))) if len(row) < width else row for row in rows]
    )


@np.errstate(all="ignore")
def _stderr(rows: Floats) -> Floats:
    """Return the deviation of the mean's posterior, which is wider as the samples are fewer."""
    count = len(rows)
    # Taking off the first row makes equal rows give exactly 0.
    squares = count * np.var(rows - rows[0], axis=0)
    errors: Floats = (
        np.sqrt(squares / count / max(count - 3, 0.25)) if count > 1 else np.nan * squares
    )
    return errors


class Race:
    """Says which candidate to evaluate next, until its calls are spent.

    Attributes
    ----------
    field
        The candidates that are still in, the likeliest winner first.
    measured
        By candidate, the samples that had no part in choosing it.
    """

    def __init__(
        self, candidates: Genomes, entrants: int, racing: int, measuring: int, winners: int = 1
    ) -> None:
        """Spend `racing` calls on picking one, and then `measuring` on the first `winners`.

        Candidates after the first `entrants` are in reserve, for when a winner proves infeasible.
        """
        self.candidates, self.winners = candidates, winners
        self.field = list(range(entrants))
        self._reserve = list(range(entrants, len(candidates[0])))
        self.racing, self.calls = racing, racing + measuring
        self.measured: dict[int, list[Sample]] = {}
        self._raced: dict[int, list[Sample]] = {}
        self._queue: list[int] = []
        self._out, self._is_measuring = 0, False
        self._rounds = math.ceil(math.log2(len(self.field))) if racing else 0
        self._standing = len(self.field) if racing else winners
        self._plan_round()

    @property
    def is_over(self) -> bool:
        """Whether all its samples are in."""
        return not (self._queue or self._out)

    def next(self, count: float) -> list[int]:
        """Return up to `count` candidates to evaluate; none while a round is being waited for."""
        count = int(min(count, len(self._queue)))
        chosen, self._queue = self._queue[:count], self._queue[count:]
        self._out += count
        return chosen

    def take(self, candidate: int, sample: Sample) -> None:
        """Take an evaluation that `next` asked for."""
        (self.measured if self._is_measuring else self._raced).setdefault(candidate, []).append(
            sample
        )
        self._out -= 1
        if self.is_over:
            self._end_round()
            self._plan_round()

    def _plan_round(self) -> None:
        entrants = self.field[: self._standing]
        self._is_measuring = self._rounds == 0
        if not self._is_measuring:
            calls = len(entrants) * max(1, self.racing // self._rounds // len(entrants))
            self.racing -= calls
        elif self.winners == 1 and len(self.candidates[0]) > 1 and entrants[0] not in self.measured:
            # A first look leaves calls for the runner-up, should this one prove infeasible.
            calls = max(FEWEST_SAMPLES + 1, self.calls // 3)
        else:
            calls = self.calls
        calls = min(calls, self.calls)
        self.calls -= calls
        self._queue = [entrants[at % len(entrants)] for at in range(calls)]

    def _end_round(self) -> None:
        if not self._is_measuring:
            entrants = [one for one in self.field[: self._standing] if one in self._raced]
            means = [mean_of(self._raced[one]) for one in entrants]
            scores = np.array([[one.costs[0], one.violation] for one in means]).T
            self.field[: len(entrants)] = [entrants[at] for at in best_first(*scores)]
            self._rounds -= 1
            self._standing = (self._standing + 1) // 2 if self._rounds else 1
        elif self.winners == 1 and self.calls >= FEWEST_SAMPLES:
            untried = [one for one in self._reserve + self.field if one not in self.measured]
            if untried and mean_of(self.measured[self.field[0]]).violation > 0:
                self.field = [untried[0], *(one for one in self.field if one != untried[0])]
