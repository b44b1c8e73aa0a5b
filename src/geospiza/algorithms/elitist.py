"""Elitist (μ + λ) survival for NSGA-II and NSGA-III (Deb and others, 2002)."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Protocol

import numpy as np

from geospiza.algorithms.algorithm import MOST_INDIVIDUALS, Setup
from geospiza.core.arrays import Floats, Genomes, Indices
from geospiza.core.calls import Call, make
from geospiza.core.checks import chance, store, whole
from geospiza.core.jit import kernel
from geospiza.core.pool import Pool
from geospiza.core.random import Stream
from geospiza.operators.replacement import move_rows
from geospiza.operators.selection import hold_tournaments
from geospiza.operators.variation import CrossoverSetting, MutationSetting, Variation


class Ranking(Protocol):
    """Puts solutions with several costs in one order."""

    def standings(self, costs: Floats, violations: Floats, places: int, stream: Stream) -> Floats:
        """Return each one's front number plus a fraction. The lowest will fill the `places`."""


@dataclass(frozen=True, kw_only=True)
class MultiObjectiveGA:
    """The settings that the genetic algorithms for several objectives share with `GA`."""

    population: int = 100
    crossover: CrossoverSetting = None
    crossover_rate: float = 1.0
    mutation: MutationSetting = None

    def __post_init__(self) -> None:
        store(
            self,
            population=whole("population", self.population, 2, MOST_INDIVIDUALS),
            crossover_rate=chance("crossover_rate", self.crossover_rate),
        )

    def _variation(self, setup: Setup) -> Variation:
        if setup.objectives < 2:
            raise TypeError(f"algorithm {type(self).__name__} takes several objectives: use pareto")
        return Variation(setup.layout, self.crossover, self.crossover_rate, self.mutation)


class ElitistState:
    """Breeds from the winners of binary tournaments on their standings.

    Attributes
    ----------
    admitted
        The rows of the latest newcomers that took a parent's place.
    """

    def __init__(
        self, setup: Setup, population: int, variation: Variation, ranking: Ranking
    ) -> None:
        self.population, self.stream = population, setup.stream
        self.variation, self.ranking = variation, ranking
        self.picks = variation.picks_for(population)
        self.standings, self.no_violations = np.zeros(population), np.zeros(population)
        self.parents: Pool | None = None
        self.children = setup.first_batch(population)
        self.admitted: Indices = np.empty(0, np.int64)

    @cached_property
    def _breeding(self) -> list[Call]:
        assert self.parents is not None
        variation, picks, stream = self.variation, self.picks, self.stream
        mating = self.parents.genomes, picks, self.children, variation.cuts_for(picks)
        return [
            partial(hold_tournaments, self.standings, self.no_violations, 2, picks, stream),
            *variation.crossing_calls(*mating, stream),
            *variation.mutation_calls(self.children, stream),
        ]

    def ask(self) -> Genomes:
        if self.parents is not None:
            make(self._breeding)
        return self.children

    def tell(self, costs: Floats, violations: Floats, spent: float) -> None:
        children = Pool(self.children, costs, violations)
        if self.parents is not None:
            self.adopt(children)
            return
        standings = self.rank(costs, violations, self.children)
        best = standings.argsort()[: self.population]
        self.parents, self.standings = children.take(best), standings[best]
        self.children = [block[best] for block in self.children]

    def rank(self, costs: Floats, violations: Floats, *parts: Genomes) -> Floats:
        """Return the standings of individuals, whose genomes are the `parts` end to end."""
        return self.ranking.standings(costs, violations, self.population, self.stream)

    def current_population(self) -> Pool | None:
        return self.parents

    def adopt(self, migrants: Pool) -> None:
        """Let evaluated individuals compete with the parents."""
        parents, count = self.parents, len(migrants)
        assert parents is not None
        # Newcomers go first and so win ties, which lets the search drift over plateaus.
        costs = np.concatenate((migrants.costs, parents.costs))
        violations = np.concatenate((migrants.violations, parents.violations))
        standings = self.rank(costs, violations, migrants.genomes, parents.genomes)
        moves = np.empty((2, count), np.int64)
        order = standings.argpartition(self.population - 1)
        scores = parents.costs, parents.violations, self.standings
        moved = _replace_scores(order, costs, violations, standings, *scores, moves)
        for source, target in zip(migrants.genomes, parents.genomes, strict=True):
            move_rows(source, target, moves)
        self.admitted = moves[0, :moved]


@kernel
def _replace_scores(
    order: Indices,
    costs: Floats,
    violations: Floats,
    standings: Floats,
    kept_costs: Floats,
    kept_violations: Floats,
    kept_standings: Floats,
    moves: Indices,
) -> int:
    """Pair each newcomer early in `order` with a parent late in it, and move its scores there."""
    places, newcomers = len(kept_costs), moves.shape[1]
    for place in range(places):
        kept_standings[place] = standings[newcomers + place]
    moved, late = 0, places
    for row in order[:places]:
        if row < newcomers:
            while order[late] < newcomers:
                late += 1
            place = order[late] - newcomers
            moves[0, moved], moves[1, moved] = row, place
            kept_violations[place], kept_standings[place] = violations[row], standings[row]
            for column in range(costs.shape[1]):
                kept_costs[place, column] = costs[row, column]
            moved, late = moved + 1, late + 1
    for move in range(moved, newcomers):
        moves[1, move] = -1
    return moved
