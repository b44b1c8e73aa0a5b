"""The genetic algorithm."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from geospiza.algorithms.algorithm import MOST_INDIVIDUALS, Setup, require_one_objective
from geospiza.core.arrays import Floats, Genomes, Indices, take
from geospiza.core.checks import chance, store, whole
from geospiza.core.pool import Pool
from geospiza.operators.custom import CustomReplacement, CustomScaling, CustomSelection, adapted
from geospiza.operators.replacement import Elitism, Replacement, displace
from geospiza.operators.scaling import Scaling, SigmaScaling
from geospiza.operators.selection import Selection, StochasticUniversal, Tournament
from geospiza.operators.variation import CrossoverSetting, MutationSetting, Variation


@dataclass(frozen=True, kw_only=True)
class GA:
    """The genetic algorithm: select, cross, mutate, replace.

    Parameters
    ----------
    population
        The number of individuals.
    scaling
        How costs become fitness, for selection in proportion to it. By default `SigmaScaling`.
    selection
        By default `Tournament(3)`, or `StochasticUniversal` if a scaling is given.
    crossover, mutation
        An operator, or a dict of them by key for a dict space. A list of mutations is applied in
        turn, and an empty list is no mutation. By default each kind of gene gets its own.
    crossover_rate
        The chance that a pair is crossed rather than copied.
    replacement
        By default `Elitism(1)`.
    trace
        Keep every generation, for ``result.trace``.

    Examples
    --------
    >>> import geospiza as gs
    >>> ga = GA(population=50, crossover=gs.operators.OnePoint())
    >>> gs.maximize(sum, gs.Binary(20), algorithm=ga, target=20, seed=1).fun
    20.0
    """

    population: int = 100
    scaling: Scaling | CustomScaling | None = None
    selection: Selection | CustomSelection | None = None
    crossover: CrossoverSetting = None
    crossover_rate: float = 0.9
    mutation: MutationSetting = None
    replacement: Replacement | CustomReplacement | None = None
    trace: bool = False

    def __post_init__(self) -> None:
        store(
            self,
            population=whole("population", self.population, 2, MOST_INDIVIDUALS),
            crossover_rate=chance("crossover_rate", self.crossover_rate),
        )

    def start(self, setup: Setup) -> "GAState":
        """Begin a search."""
        require_one_objective(self, setup)
        return GAState(self, setup)


class Breeding(NamedTuple):
    """A traced generation: a population, and what was bred from it."""

    parents: Pool
    fitness: Floats
    chances: Floats
    picks: Indices
    variation: Variation
    crossing: int
    cuts: list[Indices]
    crossed: Genomes
    mutated: Genomes


class GAState:
    """A genetic algorithm under way. Parents and children trade two buffers between them."""

    def __init__(self, ga: GA, setup: Setup) -> None:
        selection = ga.selection or (StochasticUniversal() if ga.scaling else Tournament(3))
        self.scaling: Scaling = adapted(ga.scaling or SigmaScaling(), Scaling)
        self.selection: Selection = adapted(selection, Selection)
        self.replacement: Replacement = adapted(ga.replacement or Elitism(), Replacement)
        self.variation = Variation(setup.layout, ga.crossover, ga.crossover_rate, ga.mutation)
        self.population, self.stream = ga.population, setup.stream
        self.brood = self.replacement.brood(ga.population)
        self.picks = self.variation.picks_for(self.brood)
        self.trace: list[Breeding] | None = [] if ga.trace else None
        self.parents: Pool | None = None
        self.children = setup.first_batch(ga.population)

    def ask(self) -> Genomes:
        parents, stream = self.parents, self.stream
        if parents is None:
            return self.children
        self.selection.pick(parents.costs, parents.violations, self.scaling, self.picks, stream)
        brood = self.children
        if self.replacement.evaluates_unmutated:
            brood = take(brood, slice(self.brood))
        self.variation.cross(parents.genomes, self.picks, brood, stream)
        if self.replacement.evaluates_unmutated:
            for block in self.children:
                block[self.brood :] = block[: self.brood]
        if self.trace is None:
            self.variation.mutate(brood, stream)
        else:
            self.trace.append(self._mutate_traced(parents, brood))
        return self.children

    def tell(self, costs: Floats, violations: Floats, spent: float) -> None:
        children, parents = Pool(self.children, costs, violations), self.parents
        if parents is None:
            too_many = len(children) > self.population
            self.parents = children.best(self.population) if too_many else children
            rows = self.brood * (1 + self.replacement.evaluates_unmutated)
            self.children = [np.empty((rows, b.shape[1]), b.dtype) for b in self.children]
            return
        self.parents = self.replacement.survivors(parents, children, self.stream)
        if self.parents is children:
            self.children = parents.genomes

    def adopt(self, migrants: Pool) -> None:
        """Let evaluated individuals from elsewhere oust worse ones. Call it after `tell`."""
        if self.parents is not None:
            displace(migrants, self.parents, min(len(migrants), self.population), on_merit=True)

    def _mutate_traced(self, parents: Pool, brood: Genomes) -> Breeding:
        crossed = [block.copy() for block in brood]
        self.variation.mutate(brood, self.stream)
        weights = self.selection.weights(parents.costs, parents.violations, self.scaling)
        return Breeding(
            parents.take(np.arange(len(parents))),
            self.scaling.fitness(parents.costs, parents.violations),
            weights / weights.sum(),
            self.picks.copy(),
            self.variation,
            self.variation.crossing,
            [cuts.copy() for cuts in self.variation.cuts],
            crossed,
            [block.copy() for block in brood],
        )
