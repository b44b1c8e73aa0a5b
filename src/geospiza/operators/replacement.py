"""Forming the next generation."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from geospiza.core.arrays import Array, Floats, Indices
from geospiza.core.checks import store, whole
from geospiza.core.jit import kernel
from geospiza.core.pool import Pool
from geospiza.core.random import Stream
from geospiza.core.ranking import find_extremes, is_better


class Replacement(ABC):
    """Decides how many children are bred, and who lives on."""

    evaluates_unmutated: ClassVar[bool] = False

    def brood(self, population: int) -> int:
        """Return the number of children a generation, or raise if the population is too small."""
        return population

    @abstractmethod
    def survivors(self, parents: Pool, children: Pool, stream: Stream) -> Pool:
        """Return the next population, which may be either argument, changed in place."""


@dataclass(frozen=True)
class Generational(Replacement):
    """The children replace their parents."""

    def survivors(self, parents: Pool, children: Pool, stream: Stream) -> Pool:
        return children


@dataclass(frozen=True)
class Elitism(Replacement):
    """The children replace their parents, but the best `elites` parents oust the worst children."""

    elites: int = 1

    def __post_init__(self) -> None:
        store(self, elites=whole("elites", self.elites, least=0))

    def brood(self, population: int) -> int:
        whole("elites", self.elites, most=population - 1)
        return population

    def survivors(self, parents: Pool, children: Pool, stream: Stream) -> Pool:
        return displace(parents, children, self.elites, on_merit=False)


@dataclass(frozen=True)
class BestOfAll(Replacement):
    """The best of the parents and children together live on; a child wins a tie."""

    def survivors(self, parents: Pool, children: Pool, stream: Stream) -> Pool:
        return displace(children, parents, len(parents), on_merit=True)


@dataclass(frozen=True)
class BestOfChildren(Replacement):
    """Each child is evaluated before and after mutation, and the better half of all lives on."""

    evaluates_unmutated = True

    def survivors(self, parents: Pool, children: Pool, stream: Stream) -> Pool:
        return children.best(len(parents))


@dataclass(frozen=True)
class SteadyState(Replacement):
    """Each generation breeds only a few `children`, which replace the worst of the population."""

    children: int = 2

    def __post_init__(self) -> None:
        store(self, children=whole("children", self.children, least=1))

    def brood(self, population: int) -> int:
        return whole("children", self.children, most=population)

    def survivors(self, parents: Pool, children: Pool, stream: Stream) -> Pool:
        return displace(children, parents, self.children, on_merit=False)


def displace(source: Pool, target: Pool, count: int, on_merit: bool) -> Pool:
    """Copy the best `count` of `source` over the worst of `target`, and return `target`.

    With `on_merit`, nobody gives way to a worse individual.
    """
    if count:
        moves = np.empty((2, count), np.int64)
        moved = _move_scores(
            source.costs, source.violations, target.costs, target.violations, moves, on_merit
        )
        for index, block in enumerate(source.genomes):
            _move_rows(block, target.genomes[index], moves, moved)
    return target


@kernel
def _move_scores(
    costs: Floats,
    violations: Floats,
    target_costs: Floats,
    target_violations: Floats,
    moves: Indices,
    on_merit: bool,
) -> int:
    find_extremes(costs, violations, 1.0, moves[0])
    find_extremes(target_costs, target_violations, -1.0, moves[1])
    for move in range(moves.shape[1]):
        row, slot = moves[0, move], moves[1, move]
        cost, violation = costs[row], violations[row]
        if on_merit and is_better(target_costs[slot], target_violations[slot], cost, violation):
            return move
        target_costs[slot], target_violations[slot] = cost, violation
    return int(moves.shape[1])


@kernel
def _move_rows(source: Array, target: Array, moves: Indices, count: int) -> None:
    for move in range(count):
        row, slot = source[moves[0, move]], target[moves[1, move]]
        for gene in range(len(row)):
            slot[gene] = row[gene]
