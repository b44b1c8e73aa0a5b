"""The portfolio's schedule on reals: local searches between restarts of IPOP-CMA-ES.

As in HCMA (Loshchilov, Schoenauer and Sebag, 2013), a local search and STEP come before CMA-ES
with a surrogate. Any other genes stay as in the best solution.
"""

import math

import numpy as np

from geospiza.algorithms.auto.domain_reduction import box_round
from geospiza.algorithms.auto.progress import MOST_GENES_A_GENERATION, Progress
from geospiza.algorithms.auto.stage import Stage
from geospiza.algorithms.cmaes.cube import Cube
from geospiza.algorithms.cmaes.rates import default_population
from geospiza.algorithms.cmaes.strategy import MOST_FULL_GENES
from geospiza.algorithms.local.ask_and_tell import Rounds
from geospiza.algorithms.local.brent_step import BrentStep
from geospiza.algorithms.local.lbfgs import LBFGS
from geospiza.algorithms.local.multistart import Multistart
from geospiza.algorithms.lq_cmaes import LqCMAES
from geospiza.algorithms.subspace import RealSubspaceSearch
from geospiza.core.arrays import Floats
from geospiza.core.random import generator
from geospiza.core.ranking import FAILED

# With more infeasible solutions than this share, constraints are likely to block a descent.
_SELDOM_INFEASIBLE = 0.25
# The first standard deviation of CMA-ES, in a cube of width 2: from a random point; from the best,
# for another basin or for one near by; and to finish what a descent could not.
_WIDE, _MEDIUM, _NARROW, _FINE = 0.3, 0.15, 0.03, 0.005
# The last shares of the budget: too little for a wide run, for a large population, and for any.
_NO_ROOM, _LATE, _CLOSING = 0.25, 0.12, 0.03
# With more minima than this along each axis, a wide run will probably find a better one.
_MANY_MINIMA = 2
# A run needs so many evaluations a gene to gain by starting away from the best point.
_FRESH_START = 200


class RealScheduler:
    """Each public method returns a stage, or None if it has nothing to gain.

    Attributes
    ----------
    cube
        The box of the latest stage: the whole, or a part if the bounds are loose.
    """

    def __init__(self, progress: Progress, block: int) -> None:
        self.progress, self.block, self.stream = progress, block, progress.setup.stream
        self.genes, self.share = progress.setup.layout.blocks[block], progress.share([block])
        self.descent: LBFGS | None = None
        self.sweep: BrentStep | None = None
        self.run: LqCMAES | None = None
        self.starts: Multistart | None = None
        self.largest = max(16 * self.genes.size, 128 if progress.is_thrifty else 64)

    @property
    def is_free(self) -> bool:
        """Whether constraints and failures leave a descent room to move."""
        elite = self.progress.elite
        is_seldom = elite.infeasible <= _SELDOM_INFEASIBLE * elite.count
        return is_seldom and not self.progress.score().violation

    @property
    def has_wide_basins(self) -> bool:
        """Whether the best point is a smooth minimum, with few others along the axes."""
        return bool(self.descent and self.descent.is_at_smooth_minimum and not self._is_rugged())

    def descend(self) -> Stage | None:
        """Run L-BFGS from the best point."""
        if not self.progress.has_news("descend") or not self.is_free or self._is_early():
            return None
        start = self._place()
        eager = self.progress.width > len(start) + 4
        self.descent = LBFGS(start, survey=self.descent is None, eager=eager)
        return self._stage(self.descent)

    def search_axes(self) -> Stage | None:
        """Run Brent-STEP through the best point."""
        progress = self.progress
        if (
            not self.is_free
            or progress.left < 30 * progress.size
            or progress.score().cost == FAILED
        ):
            return None
        self.sweep = BrentStep(self.stream, self._place(), progress.score().cost)
        return self._stage(self.sweep)

    def refine(self) -> Stage | None:
        """Run a small CMA-ES where a descent failed on a kink, a constraint or noise."""
        progress, descent = self.progress, self.descent
        is_settled = bool(descent and descent.settled and not progress.has_news("descend"))
        is_settled |= bool(self.run and self.run.has_converged_near(progress.score()))
        # Where a descent gained nothing, other basins are worth more than this one's last digits.
        is_settled |= bool(descent and descent.was_in_vain and self._has_yet_to_explore())
        if not progress.has_news("refine") or is_settled or self._is_early():
            return None
        run = self._cmaes(self._place(), _FINE if self.is_free else _NARROW, 0, modelled=False)
        allowance = math.inf if self.share > 0.5 else progress.allowance(0.5, 200 * progress.size)
        return self._stage(run, allowance)

    def explore(self) -> Stage | None:
        """Restart CMA-ES with as large a population as the budget allows (Auger and Hansen, 2005).

        Runs from a random point and from the best take turns. The last stay very near the best.
        """
        progress, run = self.progress, self.run
        if self.share <= 0.5:
            return None
        left, horizon = progress.left, progress.used + progress.left
        start = self._place(zoom=progress.rounds % 4 != 2)
        # A run takes about as many generations whatever its population.
        generations = 55.0 + 8 * len(start)
        if run and run.sigma > _NARROW:
            generations = min(generations, 1.1 * run.generations)
        affordable = left / generations
        if left < _NO_ROOM * horizon:
            self.run = self._cmaes(start, _NARROW, min(affordable, 3 * len(start)), modelled=True)
        else:
            sigma = _MEDIUM
            if left > _FRESH_START * len(start) and (run is None or run.sigma < _WIDE):
                start, sigma = generator(self.stream).uniform(-0.5, 0.5, len(start)), _WIDE
            self.run = self._cmaes(start, sigma, min(affordable, self.largest), modelled=True)
            self.largest *= 2
        return self._stage(self.run, self._before_closing() or left)

    def multistart(self) -> Stage | None:
        """Run L-BFGS from random places."""
        progress = self.progress
        allowance = self._before_closing()
        is_small = progress.size**2 < MOST_GENES_A_GENERATION and allowance > 10 * progress.size
        if not (self.share == 1 and self.is_free and is_small):
            return None
        size = len(self._place())
        if self.starts is None:
            self.starts = Multistart(self.stream, size, 1 + progress.width // size)
            # Until CMA-ES has run, the best minimum too is the end of a local search.
            self.starts.minima += [progress.score().cost] * (self.run is None)
        self.starts.resume(progress.used // (100 if progress.is_thrifty else 1), progress.score())
        return self._stage(self.starts, allowance) if self.starts.count else None

    def has_outgrown_box(self) -> bool:
        """Return whether the box round the best point is no longer much like the latest."""
        before = self.cube.half
        self._place()
        return bool((np.abs(np.log(self.cube.half / before)) > 1).any())

    def _before_closing(self) -> float:
        """Return the evaluations that are left, less those for the last local searches."""
        progress = self.progress
        closing = _CLOSING * (progress.used + progress.left)
        return progress.left - closing if progress.left > 2 * closing else 0

    def _is_rugged(self) -> bool:
        return bool(self.sweep and self.sweep.minima > _MANY_MINIMA and not self.sweep.additive)

    def _is_early(self) -> bool:
        """Return whether the best point is one of many minima, and no wide run has been tried."""
        return self._is_rugged() and self._has_yet_to_explore()

    def _has_yet_to_explore(self) -> bool:
        return self.share > 0.5 and self.run is None

    def _cmaes(self, start: Floats, sigma: float, population: float, modelled: bool) -> LqCMAES:
        progress, size = self.progress, len(start)
        horizon = progress.used + progress.left
        return LqCMAES(
            *(self.stream, start, sigma),
            progress.population(max(population, default_population(size))),
            # A full covariance takes some n² evaluations to learn.
            diagonal=size > MOST_FULL_GENES or (size > 30 and horizon < 5 * size**2),
            modelled=modelled and not progress.is_thrifty,
            deadline=math.inf if progress.is_thrifty else progress.left - _LATE * horizon,
        )

    def _stage(self, rounds: Rounds, allowance: float = math.inf) -> Stage:
        best, width = self.progress.best(), self.progress.width
        return Stage(RealSubspaceSearch(rounds, self.cube, self.block, best, width), allowance)

    def _place(self, zoom: bool = True) -> Floats:
        """Choose the box in which to search, and return the best solution's place in it."""
        genes, reals = self.genes, self.progress.best().genomes[self.block]
        self.cube: Cube = Cube(box_round(genes, reals[0] if zoom else genes.high - genes.low))
        place: Floats = self.cube.places([reals])[0]
        return place
