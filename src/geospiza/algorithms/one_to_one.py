"""One-to-one survival, as in differential evolution and in a particle swarm's personal bests."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from geospiza.algorithms.algorithm import Setup
from geospiza.algorithms.generation_plan import GenerationPlan, Phase
from geospiza.algorithms.relaxation import Relaxation
from geospiza.core.arrays import Array, Floats, Genomes
from geospiza.core.calls import Call
from geospiza.core.jit import helper
from geospiza.core.numba.intrinsics import copy_row, trailing_zeros
from geospiza.core.pool import Pool
from geospiza.core.ranking import FAILED, best_first, is_better
from geospiza.operators.replacement import displace


class OneToOne:
    """Points, their scores (a row of costs and one of violations), and a trial for each.

    The members start as failed, so the first batch replaces them all.
    """

    def __init__(self, setup: Setup, size: int) -> None:
        self.relaxation, self.stream = Relaxation(setup.layout), setup.stream
        self.bounds = self.relaxation.bounds
        self.batch = setup.first_batch(size)
        self.trials = self.relaxation.points(self.batch)
        self.points = self.trials.copy()
        self.scores = np.full((2, len(self.points)), FAILED)
        self.is_told = False

    def ask(self) -> Genomes:
        return self.batch

    def current_population(self) -> Pool | None:
        return Pool(self.relaxation.genomes(self.points), *self.scores) if self.is_told else None

    def adopt(self, migrants: Pool) -> None:
        """Let evaluated individuals from elsewhere replace worse ones. Call it after `tell`."""
        points = self.relaxation.points(migrants.genomes)
        arrivals = Pool([points], migrants.costs, migrants.violations)
        members = Pool([self.points], self.scores[0], self.scores[1])
        displace(arrivals, members, min(len(arrivals), len(members)), on_merit=True)

    def take_batch(self) -> None:
        """Note that the batch has been scored, perhaps after a repair."""
        self.is_told = True
        copy_reals(self.relaxation, self.batch, self.trials)

    def keep_best(self, costs: Floats, violations: Floats, size: int) -> Array:
        """Cut down to the `size` members that are best by these scores, and return their rows."""
        rows = best_first(costs, violations)[:size]
        self.points, self.scores = self.points[rows], self.scores.take(rows, axis=1)
        self.trials = self.trials[rows]
        return rows


class OneKernel(OneToOne, ABC):
    """A population of fixed size, whose generation is one call of one kernel."""

    def __init__(self, setup: Setup, size: int) -> None:
        super().__init__(setup, size)
        self.size = size

    @abstractmethod
    def advance(self, costs: Floats, violations: Floats) -> Call:
        """Return the call that takes the trials' scores and writes the next trials."""

    def generation_plan(self) -> GenerationPlan | None:
        """The generations after the first, where the trials are themselves the genomes."""
        return self._plan if self.batch[0] is self.trials else None

    @cached_property
    def _plan(self) -> GenerationPlan:
        trials = Pool(self.batch, np.zeros(self.size), np.zeros(self.size))
        phase = Phase([], trials, [self.advance(trials.costs, trials.violations)])
        return GenerationPlan([phase], np.zeros(1, np.int64))

    def tell(self, costs: Floats, violations: Floats, spent: float) -> None:
        self.take_batch()
        if len(costs) > self.size:
            rows = self.keep_best(costs, violations, self.size)
            costs, violations = costs[rows], violations[rows]
        self.advance(costs, violations)()
        self.batch = self.relaxation.genomes(self.trials)


def copy_reals(relaxation: Relaxation, genomes: Genomes, points: Floats) -> None:
    """Bring points up to date with their genomes, whose reals the run may have repaired."""
    for index, columns in relaxation.columns.items():
        if genomes[index] is not points and genomes[index].dtype.kind == "f":
            points[:, columns] = genomes[index]


@helper
def keep_better(
    points: Floats, scores: Floats, trials: Floats, costs: Floats, violations: Floats
) -> None:
    """Let each trial replace its member unless it is worse."""
    # Winners are first noted as bits, since a branch on each row would often be mispredicted.
    for start in range(0, len(points), 64):
        winners = np.uint64(0)
        for row in range(start, min(start + 64, len(points))):
            wins = not is_better(scores[0, row], scores[1, row], costs[row], violations[row])
            winners |= np.uint64(wins) << np.uint64(row - start)
        while winners:
            row, winners = start + trailing_zeros(winners), winners & (winners - np.uint64(1))
            scores[0, row], scores[1, row] = costs[row], violations[row]
            copy_row(trials[row], points[row])
