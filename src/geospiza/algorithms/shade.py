"""Success-history adaptive differential evolution: L-SHADE (Tanabe and Fukunaga, 2014)."""

import math
from typing import NamedTuple

import numpy as np

from geospiza.algorithms.algorithm import Setup
from geospiza.algorithms.differences import draw_chances, draw_other, new_chances, write_trial
from geospiza.algorithms.one_to_one import OneToOne
from geospiza.core.arrays import Array, Floats
from geospiza.core.jit import FUSED, helper, kernel
from geospiza.core.numba.intrinsics import copy_row
from geospiza.core.random import Stream, below, normal, uniform
from geospiza.core.ranking import find_extremes, is_better

# The paper's H, p and r_arc.
_MEMORY = 6
_LEADING_SHARE = 0.11
_ARCHIVE_SHARE = 2.6
# The scale of the draws of f and cr round their remembered means.
_SPREAD = 0.1
# Gains are capped so that their sums stay finite.
_GREATEST_GAIN = 1e290


class History(NamedTuple):
    """The success history and the archive.

    Attributes
    ----------
    means
        The remembered f, and under them the remembered crossover rates.
    archive
        Members that lost to their trials.
    counts
        The rows of `archive` in use, and the number of times that `means` has been written.
    """

    means: Floats
    archive: Floats
    counts: Array


class ShadeState(OneToOne):
    """An L-SHADE search. The population falls from `first` to `last`, in steps of `multiple`."""

    def __init__(
        self, setup: Setup, first: int, last: int, f: float, cr: float, multiple: int = 1
    ) -> None:
        super().__init__(setup, first)
        self.first, self.last, self.multiple = first, last, multiple
        means = np.repeat([[f], [cr]], _MEMORY, axis=1)
        archive = np.zeros((int(_ARCHIVE_SHARE * first), self.points.shape[1]))
        self.history = History(means, archive, np.zeros(2, np.int64))
        self.controls = np.zeros((len(self.points), 2))
        self.chances = new_chances(*self.points.shape)
        self.leaders = np.zeros(leader_count(first), np.int64)

    def tell(self, costs: Floats, violations: Floats, spent: float) -> None:
        self.select(costs, violations, spent)
        self.breed()

    def select(self, costs: Floats, violations: Floats, spent: float) -> Array | slice:
        """Keep the better of each trial and its parent, shrink, and return the rows left."""
        self.take_batch()
        trials = self.trials, costs, violations, self.controls
        _survive(self.points, self.scores, *trials, *self.history, self.stream)
        size = self.first + (self.last - self.first) * min(spent, 1.0)
        rows = max(self.last, round(size / self.multiple) * self.multiple)
        if rows >= len(self.points):
            return slice(None)
        self.leaders, self.controls = self.leaders[: leader_count(rows)], self.controls[:rows]
        self.chances = self.chances[:rows]
        return self.keep_best(self.scores[0], self.scores[1], rows)

    def breed(self) -> None:
        """Write the next batch."""
        members = self.points, self.scores, self.trials, self.controls
        _breed(*members, *self.history, self.leaders, self.chances, self.bounds, self.stream)
        self.batch = self.relaxation.genomes(self.trials)


def leader_count(population: int) -> int:
    """Return how many of the best members trials are drawn towards."""
    return max(2, round(_LEADING_SHARE * population))


@helper(inline=False)
def _draw_controls(means: Floats, controls: Floats, stream: Stream) -> None:
    """Draw one trial's f (Cauchy) and crossover rate (normal) round a remembered pair."""
    slot, f = below(stream, means.shape[1]), 0.0
    while f <= 0:
        f = means[0, slot] + _SPREAD * math.tan(math.pi * (uniform(stream) - 0.5))
    controls[0] = min(f, 1.0)
    controls[1] = min(max(means[1, slot] + _SPREAD * normal(stream), 0.0), 1.0)


@helper(fastmath=FUSED)
def _current_to_pbest(
    points: Floats,
    row: int,
    leader: int,
    archive: Floats,
    controls: Floats,
    chances: Array,
    bounds: Floats,
    trial: Floats,
    stream: Stream,
) -> None:
    """Write a trial by current-to-pbest/1/bin."""
    size, parent = len(points), points[row]
    first = draw_other(stream, size, row, row, row, row, row)
    second = draw_other(stream, size + len(archive), row, first, row, row, row)
    behind = points[second] if second < size else archive[second - size]
    control = controls[0], controls[1], below(stream, len(parent))
    donors = parent, points[leader], parent, points[first], behind
    write_trial(parent, donors, 2, control, chances, bounds, trial)


@kernel(fastmath=FUSED)
def _breed(
    points: Floats,
    scores: Floats,
    trials: Floats,
    controls: Floats,
    means: Floats,
    archive: Floats,
    counts: Array,
    leaders: Array,
    chances: Array,
    bounds: Floats,
    stream: Stream,
) -> None:
    find_extremes(scores[0], scores[1], 1.0, leaders)
    draw_chances(chances, stream)
    counts[0] = min(counts[0], int(_ARCHIVE_SHARE * len(points)))
    kept = archive[: counts[0]]
    for row in range(len(points)):
        _draw_controls(means, controls[row], stream)
        leader = leaders[below(stream, len(leaders))]
        _current_to_pbest(
            points, row, leader, kept, controls[row], chances[row], bounds, trials[row], stream
        )


@kernel
def _survive(
    points: Floats,
    scores: Floats,
    trials: Floats,
    costs: Floats,
    violations: Floats,
    controls: Floats,
    means: Floats,
    archive: Floats,
    counts: Array,
    stream: Stream,
) -> None:
    """Let each trial replace its parent unless it is worse, and learn from those that are better.

    A trial with an f of 0 was not made by a difference, and teaches nothing.
    """
    f_sum = f_squares = cr_sum = cr_squares = 0.0
    room = min(len(archive), int(_ARCHIVE_SHARE * len(points)))
    for row in range(len(points)):
        cost, violation, f, cr = scores[0, row], scores[1, row], controls[row, 0], controls[row, 1]
        if is_better(cost, violation, costs[row], violations[row]):
            continue
        if f > 0 and is_better(costs[row], violations[row], cost, violation):
            gain = violation - violations[row] if violation > violations[row] else cost - costs[row]
            gain = min(gain, _GREATEST_GAIN)
            f_sum, f_squares = f_sum + gain * f, f_squares + gain * f * f
            cr_sum, cr_squares = cr_sum + gain * cr, cr_squares + gain * cr * cr
            slot = counts[0] if counts[0] < room else below(stream, room)
            counts[0] = min(counts[0] + 1, room)
            copy_row(points[row], archive[slot])
        scores[0, row], scores[1, row] = costs[row], violations[row]
        copy_row(trials[row], points[row])
    if f_squares > 0:
        # Lehmer's means. A rate of 0 is not kept for good, as the paper's is: it stalls on valleys.
        slot = counts[1] % means.shape[1]
        means[0, slot] = f_squares / f_sum
        means[1, slot] = cr_squares / cr_sum if cr_sum > 0 else 0.0
        counts[1] += 1
