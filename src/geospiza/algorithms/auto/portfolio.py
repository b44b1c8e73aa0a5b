"""The default for numbers, mixes and fronts: an algorithm portfolio (Gomes and Selman, 2001).

Its methods run in turn. Bayesian optimisation comes first, where evaluations may be costly. The
scheduler picks the rest.
"""

import math
from typing import TYPE_CHECKING

import numpy as np

from geospiza.algorithms.algorithm import Adopts, Setup, State
from geospiza.algorithms.auto.progress import Progress
from geospiza.algorithms.auto.scheduler import Scheduler, modelled_calls
from geospiza.algorithms.auto.stage import Stage
from geospiza.algorithms.untried_solutions import Untried
from geospiza.core.arrays import Floats, Genomes, concatenate, take
from geospiza.core.pool import Pool
from geospiza.core.ranking import FAILED, best_row

if TYPE_CHECKING:
    from geospiza.algorithms.bayesian.search import BayesianSearch

# The search keeps some thirty numbers for each gene.
_MOST_GENES = 4_000_000
# A generation that is nearly all copies is filled up to this share of its size.
_LEAST_NEW = 0.25


def start(setup: Setup, batch: int | None) -> State:
    """Begin a search that asks for multiples of `batch` solutions, or with None as suits it."""
    if setup.layout.size > _MOST_GENES:
        raise ValueError(
            f"the default algorithm takes at most {_MOST_GENES:,} genes of this kind, not "
            f"{setup.layout.size:,}, as more would need gigabytes of memory; name an algorithm "
            "with a small population, such as GA(population=4)"
        )
    return Portfolio(setup, batch)


class Portfolio:
    """Asks for the new solutions of each generation, and answers for the others from memory.

    Attributes
    ----------
    model
        The Bayesian search, until it hands over to the first `stage`.
    is_lean
        Whether our own time matters so much, and copies are so rare, that none are looked for.
    """

    def __init__(self, setup: Setup, batch: int | None) -> None:
        self.multiple, self.progress = batch or 1, Progress(setup, batch or setup.workers)
        self.setup, self.scheduler = setup, Scheduler(self.progress)
        shape = (setup.objectives,) * (setup.objectives > 1)
        self.untried, self.elite = Untried(setup.layout, setup.stream, shape), self.progress.elite
        self.model: BayesianSearch | None = None
        self.stage: Stage | None = None
        if allowance := modelled_calls(setup):
            # SciPy's special functions take a while to import.
            from geospiza.algorithms.bayesian import search

            self.model = search.BayesianSearch(setup, self.untried, allowance)
        is_alone = self.progress.width == 1 and self.model is None and not setup.constrained
        self.is_lean = setup.cheap and is_alone and self.elite.relaxation.is_plain
        self.is_lean &= bool((self.elite.relaxation.low < self.elite.relaxation.high).any())
        self.has_asked = self.is_observed = False
        self.record = FAILED, FAILED

    # Costs may be huge or infinite, whatever the user's `np.seterr` says. Each method checks.
    @np.errstate(all="ignore")
    def ask(self) -> Genomes:
        if self.model is None:
            self.batch = self._new_part()
        else:
            self.batch = self.model.ask(self.multiple)
        self.has_asked = True
        return self.batch

    @np.errstate(all="ignore")
    def propose(self, count: int) -> Genomes:
        """Return solutions to evaluate while the batch is pending."""
        if self.model is None:
            return self.elite.offspring(count, self.untried)
        return self.model.propose(count)

    @np.errstate(all="ignore")
    def observe(self, evaluated: Pool) -> None:
        """Learn from evaluations as soon as they are known."""
        self.is_observed = True
        if self.has_asked:
            self.progress.count(len(evaluated))
        if self.model is not None:
            self.model.observe(evaluated)

    @np.errstate(all="ignore")
    def tell(self, costs: Floats, violations: Floats, spent: float) -> None:
        batch, evaluated = Pool(self.batch, costs, violations), len(costs)
        if self.setup.constrained:
            has_cost = (costs.reshape(evaluated, -1) < FAILED).any(axis=1)
            evaluated = int(np.count_nonzero(has_cost | (violations == 0) | (violations == FAILED)))
        if not self.is_observed:
            # As on an island, where a state is only asked and told.
            self.observe(batch)
            self.is_observed = False
        self.progress.spend(spent)
        if not self.is_lean:
            self._remember(batch)
        elif costs.ndim == 1:
            self._remember_best(batch)
        if self.model is not None:
            if self.model.tell(self.progress.left, is_rejected=not evaluated):
                self.scheduler.take_over(self.model.has_descended())
                self.model = None
        elif self.stage and self._tell_stage(self.stage, batch, evaluated):
            self.stage = None

    @np.errstate(all="ignore")
    def adopt(self, migrants: Pool) -> None:
        """Let later stages, and the search of a front, start from these too."""
        self._remember(migrants.take(np.arange(len(migrants))))
        if self.stage and isinstance(self.stage.method, Adopts):
            self.stage.method.adopt(migrants)

    def recommend(self, count: int) -> Genomes:
        """Return the solutions whose estimated means are best, or with no model their values."""
        if self.model is None and self.elite.count:
            return take(self.elite.members().genomes, slice(count))
        return self.model.recommend(count) if self.model else self.setup.initial

    def _new_part(self) -> Genomes:
        """Return the untried solutions of the next generation, filled up with the elite's."""
        self.stage = self.stage or self.scheduler.next_stage()
        self.generation = generation = self.stage.method.ask()
        if self.is_lean:
            return generation
        self.keys = self.untried.keys(generation)
        self.fresh = self.untried.number(self.keys)[1]
        wanted = max(len(self.fresh), _LEAST_NEW * len(self.keys), 1)
        missing = self.multiple * math.ceil(wanted / self.multiple) - len(self.fresh)
        batch = take(generation, self.fresh)
        return concatenate(batch, self.elite.offspring(missing, self.untried)) if missing else batch

    def _tell_stage(self, stage: Stage, batch: Pool, evaluated: int) -> bool:
        if self.is_lean:
            return stage.tell(batch, len(batch), evaluated)
        fresh, seen = len(self.fresh), self.untried.seen
        numbers = self.untried.number(self.keys)[0]
        # The run may have repaired the batch, which gives its solutions other numbers.
        seen.costs[numbers[self.fresh]] = batch.costs[:fresh]
        seen.violations[numbers[self.fresh]] = batch.violations[:fresh]
        if self.setup.constrained:
            for block, repaired in zip(self.generation, batch.genomes, strict=True):
                block[self.fresh] = repaired[:fresh]
        told = Pool(self.generation, seen.costs[numbers], seen.violations[numbers])
        is_over = stage.tell(told, fresh, evaluated)
        if fresh < len(batch) and isinstance(stage.method, Adopts):
            stage.method.adopt(batch.take(np.arange(fresh, len(batch))))
        return is_over

    def _remember(self, pool: Pool) -> None:
        numbers, seen = self.untried.number(self.untried.keys(pool.genomes))[0], self.untried.seen
        seen.costs[numbers], seen.violations[numbers] = pool.costs, pool.violations
        self.elite.add(Pool(pool.genomes, pool.costs.copy(), pool.violations.copy()))

    def _remember_best(self, batch: Pool) -> None:
        row = best_row(batch.costs, batch.violations)
        if (score := (batch.violations.item(row), batch.costs.item(row))) <= self.record:
            self.record = score
            self.elite.add(batch.take(np.array([row])))
