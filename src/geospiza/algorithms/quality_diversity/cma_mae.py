"""CMA-MAE: covariance matrix adaptation MAP-annealing (Fontaine and Nikolaidis, 2023).

Several runs of CMA-ES, the emitters, rank their samples by how far each beats the threshold of its
cell. So an emitter first improves a region, and is then driven on to others.
"""

import math
from dataclasses import dataclass

import numpy as np

from geospiza.algorithms.algorithm import MOST_INDIVIDUALS, Setup
from geospiza.algorithms.cmaes.gaussian import Gaussian
from geospiza.algorithms.cmaes.strategy import MOST_FULL_GENES
from geospiza.algorithms.quality_diversity.elites import NO_SLOT, elites_of
from geospiza.algorithms.quality_diversity.grid import FeatureGrid
from geospiza.algorithms.quality_diversity.thresholds import Thresholds, baseline_for
from geospiza.core.arrays import Floats, Genomes, concatenate
from geospiza.core.checks import chance, positive, store, whole
from geospiza.core.random import generator
from geospiza.core.ranking import FAILED, best_row
from geospiza.spaces.genes import Kind
from geospiza.spaces.layout import Layout

_ASSUMED_CALLS_A_CELL, _LEAST_ASSUMED_BUDGET = 50, 20_000
_LEAST_POPULATION, _MOST_POPULATION = 8, 36
# More emitters cover more at once, but each needs about so many generations to adapt.
_GENERATIONS, _MOST_EMITTERS = 150, 15
_MOST_GENES_A_GENERATION = 2**22
# The first step's length, as a share of a gene's range, and the most that one gene takes of it.
_FIRST_STEP, _MOST_SIGMA = 0.3, 0.2
# The learning rate is this over the calls a cell, so that thresholds arrive as the budget ends.
_ANNEALING, _MOST_RATE = 10.0, 0.5
# With fewer calls a cell, samples seldom meet a threshold, and an emitter stays where it is. The
# thresholds of a coarser grid then count too. With more calls they would blur the last cells.
_FEW_CALLS_A_CELL, _CELLS_A_BLOCK, _COARSE_WEIGHT = 4, 25, 2.0


@dataclass(frozen=True, kw_only=True)
class CMAMAE:
    """For `illuminate` on reals: runs of CMA-ES that seek whatever improves the archive most.

    Parameters
    ----------
    emitters, population
        How many runs go on at once, and the samples that each makes a generation. By default both
        grow with the budget, to 15 and 36.
    sigma
        The first standard deviation, as a share of each gene's range. By default 0.3 over the
        square root of the number of genes, and at most 0.2.
    learning_rate
        How fast a cell loses its appeal, from 0 to 1. A low rate improves the best cells for
        longer, and a high one moves on to others sooner. By default it suits the budget.
    """

    emitters: int | None = None
    population: int | None = None
    sigma: float | None = None
    learning_rate: float | None = None

    def __post_init__(self) -> None:
        if self.emitters is not None:
            store(self, emitters=whole("emitters", self.emitters, 1, MOST_INDIVIDUALS))
        if self.population is not None:
            store(self, population=whole("population", self.population, 2, MOST_INDIVIDUALS))
        if self.sigma is not None:
            store(self, sigma=positive("sigma", self.sigma, most=1))
        if self.learning_rate is not None:
            store(self, learning_rate=chance("learning_rate", self.learning_rate))

    def start(self, setup: Setup) -> "CMAMAEState":
        """Begin a search."""
        if not suits(setup.layout):
            raise TypeError("algorithm CMAMAE suits reals alone; MAPElites suits any space")
        return CMAMAEState(self, setup)


def suits(layout: Layout) -> bool:
    """Return whether all of a space's genes are reals."""
    return [genes.kind for genes in layout.blocks] == [Kind.REAL]


class CMAMAEState:
    """A search under way. The first batch is the starts, random solutions and the space's middle.

    The emitters begin at the best of those or, if elites were known before, at random elites.
    """

    def __init__(self, settings: CMAMAE, setup: Setup) -> None:
        self.elites = elites = elites_of(settings, setup)
        self.stream, self.genes = setup.stream, setup.layout.blocks[0]
        size, cells = self.genes.size, elites.grid.size
        budget = setup.budget or max(_ASSUMED_CALLS_A_CELL * cells, _LEAST_ASSUMED_BUDGET)
        usual = min(max(math.isqrt(budget) // 2, _LEAST_POPULATION), _MOST_POPULATION)
        self.population = settings.population or usual
        fitting = min(budget // _GENERATIONS, _MOST_GENES_A_GENERATION // size) // self.population
        count = settings.emitters or min(max(fitting, 1), _MOST_EMITTERS)
        self.points = np.zeros((count * self.population, size))
        self.sigma = settings.sigma or min(_FIRST_STEP / math.sqrt(size), _MOST_SIGMA)
        self.emitters: list[Gaussian] = []

        rate = settings.learning_rate
        rate = min(_ANNEALING * cells / budget, _MOST_RATE) if rate is None else rate
        self.thresholds = Thresholds(rate, elites.store.costs[elites.rows])
        self.coarse: tuple[FeatureGrid, Thresholds] | None = None
        if budget < _FEW_CALLS_A_CELL * cells:
            grid = elites.grid.coarser(_CELLS_A_BLOCK)
            self.coarse = grid, Thresholds(1 - (1 - rate) ** (grid.size / cells), np.empty(0))

        self.has_known = elites.count > 0
        self.half = (self.genes.high - self.genes.low) / 2
        middle = [(self.genes.low + self.half)[None]]
        self.batch = concatenate(setup.first_batch(self.population), middle)

    def ask(self) -> Genomes:
        self.elites.asked = np.full(len(self.batch[0]), NO_SLOT)
        return self.batch

    def tell(self, costs: Floats, violations: Floats, spent: float) -> None:
        if self.emitters:
            excesses = self._excesses(costs)
            for at, emitter in enumerate(self.emitters):
                rows = self._rows_of(at)
                if emitter.tell(excesses[rows], violations[rows]):
                    self.emitters[at] = self._emitter(at, self._restart_point())
        elif self.has_known or violations.min() < FAILED:
            best = self.batch[0][best_row(costs, violations)]
            self.emitters = [
                self._emitter(at, self._restart_point() if self.has_known else best)
                for at in range(len(self.points) // self.population)
            ]
            self.batch = [self.points]
        else:
            self.batch = [self.genes.sample(self.stream, self.population)]

    def _excesses(self, costs: Floats) -> Floats:
        elites, slots, baseline = self.elites, self.elites.asked, baseline_for(self.elites)
        assert slots is not None
        excesses = self.thresholds.excesses(costs, slots, baseline)
        if self.coarse is not None and elites.count:
            grid, thresholds = self.coarse
            blocks = grid.cells(elites.store.features[elites.rows[slots]])
            blocks[slots == NO_SLOT] = NO_SLOT
            excesses += _COARSE_WEIGHT * thresholds.excesses(costs, blocks, baseline)
        return excesses

    def _restart_point(self) -> Floats:
        elites = self.elites
        if not elites.count:
            return self.genes.sample(self.stream, 1).ravel()
        point: Floats = elites.store.genomes[0][generator(self.stream).choice(elites.rows)]
        return point

    def _emitter(self, at: int, start: Floats) -> Gaussian:
        offsets = np.divide(start - self.genes.low, np.where(self.half > 0, self.half, 1))
        emitter = Gaussian(
            *(self.stream, (offsets - 1).clip(-1, 1), 2 * self.sigma, self.population),
            diagonal=len(start) > MOST_FULL_GENES,
            active=False,
            bounds=(self.genes.low, self.genes.high),
        )
        # From now on it draws straight into its rows of the batch.
        rows = self.points[self._rows_of(at)]
        rows[:], emitter.points = emitter.points, rows
        return emitter

    def _rows_of(self, emitter: int) -> slice:
        return slice(emitter * self.population, (emitter + 1) * self.population)
