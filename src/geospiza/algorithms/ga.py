"""The genetic algorithm (Holland, 1975; Goldberg, 1989)."""

import copy
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from geospiza.algorithms.algorithm import MOST_INDIVIDUALS, Setup, require_one_objective
from geospiza.algorithms.generation_plan import GenerationPlan, Phase
from geospiza.core.arrays import Floats, Genomes, Indices, take
from geospiza.core.calls import Call, make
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
    """A traced generation: a population, and what was bred from it, which at first is nothing."""

    parents: Pool
    fitness: Floats
    chances: Floats
    variation: Variation
    brood: int
    picks: Indices
    crossing: int
    cuts: list[Indices]
    crossed: Genomes
    mutated: Genomes


class GAState:
    """A genetic algorithm under way. Its two pools hold the parents and the children."""

    def __init__(self, ga: GA, setup: Setup) -> None:
        selection = ga.selection or (StochasticUniversal() if ga.scaling else Tournament(3))
        self.scaling: Scaling = adapted(ga.scaling or SigmaScaling(), Scaling)
        self.selection: Selection = adapted(selection, Selection)
        self.replacement: Replacement = adapted(ga.replacement or Elitism(), Replacement)
        self.variation = Variation(setup.layout, ga.crossover, ga.crossover_rate, ga.mutation)
        self.population, self.stream = ga.population, setup.stream
        self.brood = self.replacement.brood(ga.population)
        self.picks = self.variation.picks_for(self.brood)
        self.cuts = self.variation.cuts_for(self.picks)
        self.trace: list[Breeding] | None = [] if ga.trace else None
        self.founders = setup.first_batch(ga.population)
        self.pools: list[Pool] = []
        self.turn = np.zeros(1, np.int64)

    def generation_plan(self) -> GenerationPlan | None:
        """The generations after the first."""
        return self._plan if self.pools else None

    @cached_property
    def _plan(self) -> GenerationPlan:
        roles = (
            [self.pools, self.pools[::-1]] if self.replacement.children_live_on else [self.pools]
        )
        return GenerationPlan([self._phase(*pools) for pools in roles], self.turn)

    def ask(self) -> Genomes:
        return self.founders or self._plan.ask()

    def tell(self, costs: Floats, violations: Floats, spent: float) -> None:
        if self.pools:
            self._plan.tell(costs, violations)
            return
        parents, self.founders = Pool(self.founders, costs.copy(), violations.copy()), []
        if len(parents) > self.population:
            parents = parents.best(self.population)
        rows = self.brood * (1 + self.replacement.evaluates_unmutated)
        children = [np.zeros((rows, block.shape[1]), block.dtype) for block in parents.genomes]
        self.pools = [parents, Pool(children, np.zeros(rows), np.zeros(rows))]
        if self.trace is not None:
            self._trace_population(parents)

    def current_population(self) -> Pool | None:
        return self.pools[self.turn[0]] if self.pools else None

    def adopt(self, migrants: Pool) -> None:
        """Let evaluated individuals from elsewhere replace worse ones. Call it after `tell`."""
        if self.pools:
            count = min(len(migrants), self.population)
            displace(migrants, self.pools[self.turn[0]], count, on_merit=True)

    def _phase(self, parents: Pool, children: Pool) -> Phase:
        picks, stream = self.picks, self.stream
        brood = take(children.genomes, slice(self.brood))
        ask = [self.selection.pick(parents.costs, parents.violations, self.scaling, picks, stream)]
        ask += self.variation.crossing_calls(parents.genomes, picks, brood, self.cuts, stream)
        if self.replacement.evaluates_unmutated:
            unmutated = take(children.genomes, slice(self.brood, None))
            ask += [partial(np.copyto, *pair) for pair in zip(unmutated, brood, strict=True)]
        mutations = self.variation.mutation_calls(brood, stream)
        tell = self.replacement.replace(parents, children, stream)
        if self.trace is not None:
            mutations = [partial(self._trace_children, parents, brood, mutations)]
            survivors = children if self.replacement.children_live_on else parents
            tell = [*tell, partial(self._trace_population, survivors)]
        return Phase(ask + mutations, children, tell)

    def _trace_population(self, parents: Pool) -> None:
        assert self.trace is not None
        self.trace.append(self._unbred(parents))

    def _trace_children(self, parents: Pool, brood: Genomes, mutations: list[Call]) -> None:
        assert self.trace is not None
        crossed = copy.deepcopy(brood)
        make(mutations)
        # Migrants may have joined the population since it was traced.
        self.trace[-1] = self._unbred(parents)._replace(
            picks=self.picks.copy(),
            crossing=int(self.variation.crossing[0]),
            cuts=copy.deepcopy(self.cuts),
            crossed=crossed,
            mutated=copy.deepcopy(brood),
        )

    def _unbred(self, parents: Pool) -> Breeding:
        weights = self.selection.weights(parents.costs, parents.violations, self.scaling)
        fitness = self.scaling.fitness(parents.costs, parents.violations)
        nobody = take(parents.genomes, self.picks[:0])
        population = copy.deepcopy(parents), fitness, weights / weights.sum()
        return Breeding(
            *population, self.variation, self.brood, self.picks[:0], 0, [], nobody, nobody
        )
