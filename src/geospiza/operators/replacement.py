"""Forming the next generation."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from geospiza.core.arrays import Array, Floats, Indices
from geospiza.core.calls import Call, make
from geospiza.core.checks import store, whole
from geospiza.core.jit import kernel
from geospiza.core.numba.intrinsics import copy_row
from geospiza.core.pool import Pool
from geospiza.core.random import Stream
from geospiza.core.ranking import find_extremes, is_better


class Replacement(ABC):
    """Decides how many children are bred, and who lives on."""

    evaluates_unmutated: ClassVar[bool] = False
    children_live_on: ClassVar[bool] = False
    """Whether the next population forms in the children's place rather than the parents'."""

    def brood(self, population: int) -> int:
        """Return the number of children a generation, or raise if the population is too small."""
        return population

    @abstractmethod
    def replace(self, parents: Pool, children: Pool, stream: Stream) -> list[Call]:
        """Return the calls that form the next population in place of one of these."""


@dataclass(frozen=True)
class Generational(Replacement):
    """The children replace their parents."""

    children_live_on = True

    def replace(self, parents: Pool, children: Pool, stream: Stream) -> list[Call]:
        return []


@dataclass(frozen=True)
class Elitism(Replacement):
    """The children replace their parents, but for the best `elites` of them (De Jong, 1975)."""

    elites: int = 1
    children_live_on = True

    def __post_init__(self) -> None:
        store(self, elites=whole("elites", self.elites, least=0))

    def brood(self, population: int) -> int:
        whole("elites", self.elites, most=population - 1)
        return population

    def replace(self, parents: Pool, children: Pool, stream: Stream) -> list[Call]:
        return displacement(parents, children, self.elites, on_merit=False)


@dataclass(frozen=True)
class BestOfAll(Replacement):
    """(μ + λ): the best of the parents and children together live on; a child wins a tie."""

    def replace(self, parents: Pool, children: Pool, stream: Stream) -> list[Call]:
        return displacement(children, parents, len(parents), on_merit=True)


@dataclass(frozen=True)
class BestOfChildren(Replacement):
    """Each child is evaluated before and after mutation, and the better half of all lives on."""

    evaluates_unmutated = True

    def replace(self, parents: Pool, children: Pool, stream: Stream) -> list[Call]:
        return displacement(children, parents, len(parents), on_merit=False)


@dataclass(frozen=True)
class SteadyState(Replacement):
    """Breed only a few `children`, which replace the worst of the population (Whitley, 1989)."""

    children: int = 2

    def __post_init__(self) -> None:
        store(self, children=whole("children", self.children, least=1))

    def brood(self, population: int) -> int:
        return whole("children", self.children, most=population)

    def replace(self, parents: Pool, children: Pool, stream: Stream) -> list[Call]:
        return displacement(children, parents, self.children, on_merit=False)


def displace(source: Pool, target: Pool, count: int, on_merit: bool) -> None:
    """Make the calls of `displacement` now."""
    make(displacement(source, target, count, on_merit))


def displacement(source: Pool, target: Pool, count: int, on_merit: bool) -> list[Call]:
    """Return the calls that copy the best `count` of `source` over the worst of `target`.

    With `on_merit`, nobody gives way to a worse individual.
    """
    if not count:
        return []
    moves = np.empty((2, count), np.int64)
    scores = source.costs, source.violations, target.costs, target.violations
    blocks = zip(source.genomes, target.genomes, strict=True)
    return [
        partial(_move_scores, *scores, moves, on_merit),
        *(partial(move_rows, *pair, moves) for pair in blocks),
    ]


@kernel
def _move_scores(
    costs: Floats,
    violations: Floats,
    target_costs: Floats,
    target_violations: Floats,
    moves: Indices,
    on_merit: bool,
) -> None:
    """Fill `moves` with rows and the slots that they take, -1 for none, and move their scores."""
    find_extremes(costs, violations, 1.0, moves[0])
    find_extremes(target_costs, target_violations, -1.0, moves[1])
    for move in range(moves.shape[1]):
        row, slot = moves[0, move], moves[1, move]
        cost, violation = costs[row], violations[row]
        if on_merit and is_better(target_costs[slot], target_violations[slot], cost, violation):
            moves[1, move] = -1
        else:
            target_costs[slot], target_violations[slot] = cost, violation


@kernel
def move_rows(source: Array, target: Array, moves: Indices) -> None:
    """Copy each row ``moves[0]`` of `source` over the row ``moves[1]`` of `target`, unless -1."""
    for move in range(moves.shape[1]):
        if moves[1, move] >= 0:
            copy_row(source[moves[0, move]], target[moves[1, move]])
