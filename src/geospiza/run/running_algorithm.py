"""An algorithm's state, with what passes to and from it outside its own generations."""

import dataclasses
import math
from typing import TYPE_CHECKING, Any

import numpy as np

from geospiza.algorithms.algorithm import Algorithm, Observes, Proposes, Recommends, Setup
from geospiza.algorithms.auto.choice import Auto
from geospiza.algorithms.generation_plan import GenerationPlan, PlansGenerations
from geospiza.algorithms.islands import leaders
from geospiza.algorithms.population import HasPopulation
from geospiza.algorithms.start import ability, offer, start_state
from geospiza.core.arrays import Floats, Genomes, concatenate
from geospiza.core.pool import Pool
from geospiza.results.keeper import KeepsTrace
from geospiza.run.limits import Limits
from geospiza.run.screening import Screening

if TYPE_CHECKING:
    from geospiza.algorithms.steady_state import SteadyState

# The most solutions that an algorithm is offered at once from outside its own generations.
_MOST_MIGRANTS = 50
# Each try at finding something new breeds twice as many as the last.
_MOST_BREEDING_TRIES = 8
# The default's batch where generations limit the run: alone, and beside `max_evals`.
_GENERATION, _GENERATION_IN_A_BUDGET = 16, 4


def widened(algorithm: Algorithm | None, limits: Limits) -> Algorithm | None:
    """Keep a limit in generations from meaning single calls, which the default asks for."""
    is_counted = min(limits.generations, limits.patience) < math.inf and not limits.window
    if is_counted and (algorithm or Auto()) == Auto():
        return Auto(batch=_GENERATION if limits.evals == math.inf else _GENERATION_IN_A_BUDGET)
    return algorithm


class RunningAlgorithm:
    """Asks and tells a state, and uses whichever optional abilities it has.

    Attributes
    ----------
    is_asking
        Whether it has been asked for a generation, and not yet told.
    breeder
        What finds further solutions meanwhile, where the state cannot.
    """

    def __init__(self, algorithm: Algorithm | None, setup: Setup, evaluated: list[Pool]) -> None:
        """Start `algorithm`, with what has been `evaluated` before."""
        best, stream = [_leaders(evaluated)] if evaluated else [], setup.stream.copy()
        # The best join the first generation, for which the cache supplies their scores.
        initial = concatenate(setup.initial, *(one.genomes for one in best))
        self.state = start_state(algorithm, dataclasses.replace(setup, initial=initial))
        self._migrants: list[Pool] = []
        if best and ability(self.state, Observes):
            # A state that observes them has no need to ask for them.
            alone = dataclasses.replace(setup, initial=concatenate(setup.initial), stream=stream)
            self.state, self._migrants = start_state(algorithm, alone), best
        self.observer: Observes | None = ability(self.state, Observes)
        self.recommender: Recommends | None = ability(self.state, Recommends)
        self._planner: PlansGenerations | None = ability(self.state, PlansGenerations)
        self._proposer: Proposes | None = ability(self.state, Proposes)
        self._tracer: KeepsTrace | None = ability(self.state, KeepsTrace)
        self._holder: HasPopulation | None = ability(self.state, HasPopulation)
        self.breeder: SteadyState | None = None
        self.is_asking = self._has_told = False
        for pool in evaluated:
            self.observe(pool)

    def ask(self) -> Genomes:
        """Return the next generation, after offering the state what came from elsewhere."""
        if self._migrants and self._has_told:
            if len(migrants := _leaders(self._migrants)):
                offer(self.state, migrants)
            self._migrants = []
        self.is_asking = True
        return self.state.ask()

    def tell(self, costs: Floats, violations: Floats, spent: float) -> None:
        """Give the state its generation's scores."""
        self.is_asking, self._has_told = False, True
        self.state.tell(costs, violations, spent)

    def observe(self, evaluated: Pool, is_migrant: bool = False) -> None:
        """Pass evaluations on as soon as they are known. A migrant was not asked for."""
        for observer in self.observer, self.breeder:
            if observer is not None:
                observer.observe(evaluated)
        if is_migrant:
            self._migrants.append(evaluated)

    def extras(self, count: int, screening: Screening) -> Genomes:
        """Return up to `count` new, feasible solutions: the state's own if it has any."""
        assert self.breeder is not None
        genomes = self._proposer.propose(count) if self._proposer else None
        genomes = genomes and screening.new(genomes, count)
        for tries in range(_MOST_BREEDING_TRIES):
            if genomes and len(genomes[0]):
                break
            genomes = screening.new(self.breeder.breed(2 * count << tries, 1 + tries), count)
        return genomes or []

    def generation_plan(self) -> GenerationPlan | None:
        """Return the state's plan for the fused loop, unless it needs more than ask and tell."""
        if self._planner is None or self.is_asking or self.observer or self._migrants:
            return None
        return self._planner.generation_plan()

    def trace(self) -> list[Any] | None:
        """Return how each generation was bred, if the state keeps that."""
        return self._tracer.trace if self._tracer else None

    def population(self, copied: bool) -> Pool | None:
        """Return the state's population, if it has one."""
        pool = self._holder.current_population() if self._holder else None
        return pool.take(np.arange(len(pool))) if pool is not None and copied else pool


def _leaders(pools: list[Pool]) -> Pool:
    genomes = concatenate(*(pool.genomes for pool in pools))
    costs = np.concatenate([pool.costs for pool in pools])
    violations = np.concatenate([pool.violations for pool in pools])
    return leaders(Pool(genomes, costs, violations), _MOST_MIGRANTS)
