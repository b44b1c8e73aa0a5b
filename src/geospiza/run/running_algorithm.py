"""An algorithm's state, its generation in progress, and what reaches it from elsewhere."""

import dataclasses
import math
from typing import TYPE_CHECKING, Any

import numpy as np

from geospiza.algorithms.algorithm import (
    Algorithm,
    Observes,
    Proposes,
    Recommends,
    Setup,
    Simplifies,
)
from geospiza.algorithms.auto.choice import Auto
from geospiza.algorithms.generation_plan import GenerationPlan, PlansGenerations
from geospiza.algorithms.islands import leaders
from geospiza.algorithms.population import HasPopulation
from geospiza.algorithms.start import ability, offer, start_state
from geospiza.core.arrays import Floats, Genomes, Indices, concatenate, take
from geospiza.core.pool import Pool
from geospiza.evaluation.batch import Batch, Purpose
from geospiza.results.keeper import KeepsTrace
from geospiza.run.generation import Generation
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

Scores = tuple[Floats, Floats]
"""A whole generation's costs and violations."""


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

    def __init__(
        self, algorithm: Algorithm | None, setup: Setup, screening: Screening, evaluated: list[Pool]
    ) -> None:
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
        self.simplifier: Simplifies | None = ability(self.state, Simplifies)
        self._planner: PlansGenerations | None = ability(self.state, PlansGenerations)
        self._proposer: Proposes | None = ability(self.state, Proposes)
        self._tracer: KeepsTrace | None = ability(self.state, KeepsTrace)
        self._holder: HasPopulation | None = ability(self.state, HasPopulation)
        self.breeder: SteadyState | None = None
        self.is_asking = self._has_told = False
        self._screening, self._is_cheap = screening, setup.cheap
        # None while no generation is out, or one is out as a single batch.
        self._generation: Generation | None = None
        for pool in evaluated:
            self.observe(pool)

    def ask(self, most: float) -> tuple[Genomes, Indices | None] | None:
        """Return up to `most` solutions that are worth a call, or None if all are out.

        Their rows in the generation come with them, unless they are all of it.
        """
        if not self.is_asking:
            genomes = self._next_generation()
            if 0 < len(genomes[0]) <= most and not self._screening.is_active:
                return genomes, None
            self._generation = self._screening.generation(genomes)
        generation = self._generation
        if generation is None or not len(rows := generation.waiting.nonzero()[0]):
            return None
        rows = rows[: int(min(len(rows), most))]
        generation.waiting[rows] = False
        return take(generation.genomes, rows), rows

    def track_rows(self, batch: Batch) -> None:
        """Get ready for a generation that went out whole to come back in parts."""
        if batch.purpose is Purpose.ASKED and batch.rows is None:
            size = len(batch.done)
            batch.rows = np.arange(size)
            self._generation = Generation(batch.genomes, self._screening.shape, np.zeros(size))
            self._generation.waiting[:] = False

    def take_back(self, batch: Batch, start: int) -> None:
        """Let the rows of a tracked batch, from `start` on, be asked for again."""
        if self._generation is not None and batch.rows is not None:
            self._generation.waiting[batch.rows[start:]] = True

    def score(self, batch: Batch, costs: Floats) -> Scores | None:
        """Take a batch's scores, and return the generation's if it is now whole."""
        self._screening.score(batch, costs, self._generation)
        is_asked = batch.purpose is Purpose.ASKED
        if self._generation is None:
            return (costs, batch.violations) if is_asked else None
        if is_asked and batch.rows is not None:
            self._generation.score(batch.rows, costs, batch.violations)
        return self.whole_generation()

    def whole_generation(self) -> Scores | None:
        """End a generation that came in parts and return its scores, unless one is to come."""
        generation, screening = self._generation, self._screening
        if generation is None or not generation.complete(screening.cache):
            return None
        self._generation, self.is_asking = None, False
        if self._is_cheap:
            # Looking every solution up would cost more than repeating a known one.
            screening.forget_known()
        return generation.costs, screening.ranked_last(generation)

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

    def extras(self, count: int) -> Genomes:
        """Return up to `count` new, feasible solutions: the state's own if it has any."""
        assert self.breeder is not None
        genomes = self._proposer.propose(count) if self._proposer else None
        genomes = genomes and self._screening.new(genomes, count)
        for tries in range(_MOST_BREEDING_TRIES):
            if genomes and len(genomes[0]):
                break
            genomes = self._screening.new(self.breeder.breed(2 * count << tries, 1 + tries), count)
        return genomes or []

    def simplify(self) -> bool:
        """Return whether a run that has reached its target should go on, to shrink its best."""
        if self.simplifier is None:
            return False
        if not self.is_asking:
            self._offer_migrants()
        return self.is_asking or self.simplifier.simplify()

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

    def _next_generation(self) -> Genomes:
        """Ask the state, after offering it what came from elsewhere."""
        self._offer_migrants()
        self.is_asking = True
        return self.state.ask()

    def _offer_migrants(self) -> None:
        if self._migrants and self._has_told:
            if len(migrants := _leaders(self._migrants)):
                offer(self.state, migrants)
            self._migrants = []


def _leaders(pools: list[Pool]) -> Pool:
    genomes = concatenate(*(pool.genomes for pool in pools))
    costs = np.concatenate([pool.costs for pool in pools])
    violations = np.concatenate([pool.violations for pool in pools])
    return leaders(Pool(genomes, costs, violations), _MOST_MIGRANTS)
