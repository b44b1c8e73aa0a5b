"""CMA-ES's settings, and its restarts: IPOP (Auger and Hansen, 2005) and BIPOP (Hansen, 2009)."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Literal

import numpy as np

from geospiza.algorithms.algorithm import MOST_INDIVIDUALS, Setup, require_one_objective
from geospiza.algorithms.cmaes.cube import Cube
from geospiza.algorithms.cmaes.gaussian import Gaussian, Score
from geospiza.algorithms.cmaes.generation import ENDED, USED, advance
from geospiza.algorithms.cmaes.integers import IntegerFloor
from geospiza.algorithms.cmaes.rates import default_population
from geospiza.algorithms.generation_plan import GenerationPlan, Phase
from geospiza.algorithms.relaxation import require_numbers
from geospiza.core.arrays import Floats, Genomes, take
from geospiza.core.checks import one_of, positive, store, whole
from geospiza.core.jit import kernel
from geospiza.core.numba.intrinsics import copy_row
from geospiza.core.pool import Pool
from geospiza.core.random import generator
from geospiza.core.ranking import FAILED, best_row

MOST_FULL_GENES = 300
"""Above this many genes the covariance is diagonal unless the user says otherwise."""

_MOST_FULL_GENES_ASKED = 5_000
# Each run starts at random within this part of the cube, away from its folded edges.
_START_WITHIN = 0.8
# BIPOP's small runs narrow sigma by up to this factor.
_MOST_NARROWING = 0.01
_MOST_GROWTH = 512
_MOST_GENES_A_GENERATION = 2**22


@dataclass(frozen=True, kw_only=True)
class CMAES:
    """The covariance matrix adaptation evolution strategy, for reals and integers.

    Parameters
    ----------
    population
        The samples a generation in the first run. By default 4 + 3 ln n for n genes.
    sigma
        The first standard deviation, as a share of each gene's range. The first mean is the best
        starting solution, or else random.
    restarts
        What follows a run that has converged. "ipop" doubles the population; "bipop" alternates
        such runs with small, narrow ones; None ends the search.
    covariance
        "full" learns how genes depend on each other. "diagonal" learns only their scales, in time
        and memory linear in their number. By default "full" for up to 300 genes.
    active
        Whether the worse half of the samples narrows the distribution in their directions.

    Examples
    --------
    >>> import geospiza as gs
    >>> valley = gs.problems.rosenbrock(5)
    >>> gs.minimize(valley.objective, valley.space, algorithm=CMAES(), target=1e-9, seed=1).message
    'Reached the target.'
    """

    population: int | None = None
    sigma: float = 0.2
    restarts: Literal["ipop", "bipop"] | None = "ipop"
    covariance: Literal["full", "diagonal"] | None = None
    active: bool = True

    def __post_init__(self) -> None:
        if self.population is not None:
            store(self, population=whole("population", self.population, 2, MOST_INDIVIDUALS))
        store(self, sigma=positive("sigma", self.sigma, most=1))
        one_of("restarts", self.restarts, ("ipop", "bipop", None))
        one_of("covariance", self.covariance, ("full", "diagonal", None))
        one_of("active", self.active, (True, False))

    def start(self, setup: Setup) -> "CMAESState":
        """Begin a search."""
        require_one_objective(self, setup)
        require_numbers(self, setup.layout)
        if self.covariance == "full" and setup.layout.size > _MOST_FULL_GENES_ASKED:
            raise ValueError(
                f"covariance='full' takes at most {_MOST_FULL_GENES_ASKED:,} genes, "
                f"not {setup.layout.size:,}; use 'diagonal'"
            )
        return CMAESState(self, setup)


def most_population(size: int, first: int) -> int:
    """Return the population at which restarts stop growing."""
    return max(first, min(first * _MOST_GROWTH, _MOST_GENES_A_GENERATION // size))


class CMAESState:
    """A search under way. The starting solutions, if any, are a batch of their own."""

    def __init__(self, settings: CMAES, setup: Setup) -> None:
        self.settings, self.stream, self.cube = settings, setup.stream, Cube(setup.layout)
        size = self.cube.size
        self.diagonal = settings.covariance == "diagonal" or (
            settings.covariance is None and size > MOST_FULL_GENES
        )
        # Plain reals need no conversion: the kernel writes the genomes itself.
        plain = self.cube.relaxation.is_plain and size == setup.layout.size
        self.bounds = (self.cube.low, self.cube.high) if plain else None
        self.floor = None if self.cube.relaxation.is_plain else IntegerFloor(self.cube)
        self.first = self.large = settings.population or default_population(size)
        # BIPOP gives its large and its small runs equal shares of the evaluations.
        self.large_lead, self.in_small_run = 0, False
        self.gaussian: Gaussian | None = None
        self.record = Score(FAILED, FAILED)
        self.scored: Pool | None = None
        if len(setup.initial[0]) or not size:
            self.batch = setup.first_batch(1)
        else:
            self._begin(None, settings.sigma, self.first)

    def generation_plan(self) -> GenerationPlan | None:
        """The generations of the current run, where the points are themselves the genomes."""
        is_steady = self.gaussian and self.scored and len(self.scored) == len(self.batch[0])
        return self._plan if is_steady and self.bounds else None

    @cached_property
    def _plan(self) -> GenerationPlan:
        gaussian, scored = self.gaussian, self.scored
        assert gaussian is not None
        assert scored is not None
        rows = len(gaussian.points)
        samples = Pool([gaussian.points], np.zeros(rows), np.zeros(rows))
        keep = partial(_copy, _arrays(samples), _arrays(scored))
        tell = partial(advance, samples.costs, samples.violations, *gaussian.arrays())
        ended = gaussian.status[ENDED : ENDED + 1]
        return GenerationPlan([Phase([], samples, [keep, tell])], np.zeros(1, np.int64), ended)

    def ask(self) -> Genomes:
        if self.gaussian is not None and self.gaussian.status.item(ENDED):
            self._restart(self.gaussian)
        return self.batch

    def tell(self, costs: Floats, violations: Floats, spent: float) -> None:
        gaussian, told = self.gaussian, Pool(self.batch, costs, violations)
        if self.scored is None or len(self.scored) != len(told):
            self.scored = told.take(np.arange(len(told)))
        else:
            self.scored.overwrite(told)
        if gaussian is None:
            self._begin_at_best(costs, violations)
        elif gaussian.tell(costs, violations):
            self._restart(gaussian)
        elif self.bounds is None:
            self._offer(gaussian)

    def current_population(self) -> Pool | None:
        """Return the last samples that were scored."""
        return self.scored

    def adopt(self, migrants: Pool) -> None:
        """Move the mean to the best migrant, if it beats all that this search has seen."""
        gaussian, best = self.gaussian, migrants.best(1)
        if gaussian is not None and len(best) and len(self.batch[0]):
            score = Score(float(best.violations[0]), float(best.costs[0]))
            if score < min(self.record, gaussian.record):
                self.record = score
                gaussian.move_to(self.cube.places(best.genomes)[0])
                gaussian.draw()
                self._offer(gaussian)

    def _begin_at_best(self, costs: Floats, violations: Floats) -> None:
        if self.cube.size:
            start = self.cube.places(self.batch)[best_row(costs, violations)]
            self._begin(start, self.settings.sigma, self.first)
        else:
            self.batch = take(self.batch, slice(0))

    def _begin(self, start: Floats | None, sigma: float, population: int) -> None:
        if start is None:
            start = generator(self.stream).uniform(-_START_WITHIN, _START_WITHIN, self.cube.size)
        self.gaussian = Gaussian(
            *(self.stream, start, 2 * sigma, population),
            diagonal=self.diagonal,
            active=self.settings.active,
            bounds=self.bounds,
        )
        self._offer(self.gaussian)
        vars(self).pop("_plan", None)

    def _offer(self, gaussian: Gaussian) -> None:
        if self.floor is not None:
            self.floor.apply(gaussian)
        self.batch = [gaussian.points] if self.bounds else self.cube.genomes(gaussian.points)

    def _restart(self, ended: Gaussian) -> None:
        self.record = min(self.record, ended.record)
        self.large_lead += int(ended.status[USED]) * (-1 if self.in_small_run else 1)
        restarts, sigma = self.settings.restarts, self.settings.sigma
        self.in_small_run = restarts == "bipop" and self.large_lead > 0
        if restarts is None:
            self.batch = take(self.batch, slice(0))
        elif self.in_small_run:
            growth, narrowing = generator(self.stream).random(2)
            population = int(self.first * (self.large / self.first) ** growth**2)
            self._begin(None, sigma * _MOST_NARROWING**narrowing, population)
        else:
            self.large = min(2 * self.large, most_population(self.cube.size, self.first))
            self._begin(None, sigma, self.large)


def _arrays(pool: Pool) -> tuple[Floats, ...]:
    return pool.genomes[0].ravel(), pool.costs, pool.violations


@kernel
def _copy(sources: tuple[Floats, ...], targets: tuple[Floats, ...]) -> None:
    for index in range(len(sources)):
        copy_row(sources[index], targets[index])
