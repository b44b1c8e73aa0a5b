"""CMA-ES with uncertainty handling (Hansen and others, 2009), and an averaged mean as its answer.

If the budget allows, a few short runs from different starts come first. The best is then refined:
some samples of each generation are evaluated twice, and when their ranks move almost as if at
random, the step size is raised until there is a signal again, and the population grows, as in
Hellwig and Beyer (2016). The mean then wanders round the optimum, and its average (Polyak and
Juditsky, 1992) is nearer than any one value of it. A response surface then corrects the average.
"""

import math
from collections import deque

import numpy as np

from geospiza.algorithms.algorithm import Setup
from geospiza.algorithms.cmaes.cube import Cube
from geospiza.algorithms.cmaes.gaussian import Gaussian
from geospiza.algorithms.cmaes.generation import ENDED, SIGMA
from geospiza.algorithms.cmaes.integers import IntegerFloor
from geospiza.algorithms.cmaes.rates import default_population
from geospiza.algorithms.cmaes.strategy import MOST_FULL_GENES
from geospiza.algorithms.noisy.response_surface import ResponseSurface
from geospiza.core.arrays import Floats, Genomes, concatenate, take
from geospiza.core.pool import Pool
from geospiza.core.random import generator
from geospiza.core.ranking import best_first, ranks

_ASSUMED_BUDGET = 10_000
# In the cube from -1 to 1, for up to so many genes. More get less, as their steps add up.
_FIRST_SIGMA, _FEW_GENES = 0.45, 10
# Runs from new starts may take this share of the budget. The rest refines the best of them.
_EXPLORING_SHARE, _MOST_RUNS = 0.65, 4
# A run is judged only after so many generations, and so many more for each gene.
_FEWEST_GENERATIONS, _GENERATIONS_A_GENE = 20, 1.0
# The share of a generation that is evaluated twice.
_REPEATED = 0.12
# Uncertainty is 0 if repeats keep their ranks and 1 if they rank at random. A higher limit allows
# narrower sampling, which has less bias and less signal.
_MOST_UNCERTAINTY = 0.6
# About so many repeats make up the measure of uncertainty.
_REMEMBERED_REPEATS = 12
# Each uncertain generation grows by this factor, up to the square root of the budget. Many genes
# need many generations, so they get less.
_GROWTH = 1.15
# Means are averaged as far back as their net move is under this share of a random walk's.
_MOST_DRIFT = 0.8
_MOST_MEANS = 200


class _Run:
    """One Gaussian, with the mean and the typical score of each of its latest generations."""

    def __init__(self, gaussian: Gaussian) -> None:
        self.gaussian = gaussian
        self.means: deque[Floats] = deque(maxlen=_MOST_MEANS)
        self.scores: deque[tuple[float, float]] = deque(maxlen=_MOST_MEANS)

    def score(self) -> tuple[float, ...]:
        """Return the typical violation and cost of its last third."""
        return tuple(np.median(list(self.scores)[-1 - len(self.scores) // 3 :], axis=0))

    def has_stagnated(self) -> bool:
        """Return whether its last third was hardly more often better than the third before."""
        third = len(self.scores) // 3
        order = ranks(*np.array(self.scores)[-2 * third :].T[::-1].copy())
        return bool(order[:third].mean() - order[third:].mean() < third / 2)


class NoisyCMAES:
    """A search of reals and integers under way."""

    def __init__(self, setup: Setup, multiple: int = 1) -> None:
        """Each batch has a `multiple` of so many solutions."""
        self.stream, self.cube, self.multiple = setup.stream, Cube(setup.layout), multiple
        self.floor = None if self.cube.relaxation.is_plain else IntegerFloor(self.cube)
        size, self.budget = self.cube.size, setup.budget or _ASSUMED_BUDGET
        # A generation that is much wider than the workers seldom leaves one waiting for its end.
        self.width = float(max(default_population(size), 3 * setup.workers))
        self.narrowing = min(1.0, math.sqrt(_FEW_GENES / size))
        self.fewest = _FEWEST_GENERATIONS + int(_GENERATIONS_A_GENE * size)
        self.is_exploring = 2 * self.fewest * self.width < _EXPLORING_SHARE * self.budget
        self.runs: list[_Run] = []
        self.surface = ResponseSurface(size)
        self.uncertainty, self.repeats = 0.0, 0
        self.batch = setup.initial
        self.scored: Pool | None = None
        if not len(self.batch[0]):
            self._begin(np.zeros(size))

    def ask(self) -> Genomes:
        return self.batch

    @np.errstate(all="ignore")
    def tell(self, costs: Floats, violations: Floats, spent: float) -> None:
        self.scored, order = Pool(self.batch, costs, violations), ranks(costs, violations)
        self.surface.record(places := self.cube.places(self.batch), costs, violations)
        if not self.runs:
            better = best_first(costs, violations)[: 1 + len(costs) // 4]
            return self._begin(places[better].mean(axis=0))
        run, count = self.runs[-1], len(order) - self.repeats
        if self.repeats:
            self._handle_uncertainty(run.gaussian, order[: self.repeats], order[count:], len(order))
        self._note(run, places[:count], order[:count], costs, violations)
        run.gaussian.tell(order[:count].copy(), np.zeros(count))
        # Its own tests for stagnation take noise for the end of progress.
        run.gaussian.status[ENDED] = 0
        if not 0 < (deviations := run.gaussian.deviations()).min() <= deviations.max() < math.inf:
            return self._begin(self.runs.pop().means[-1])
        if self.is_exploring and len(run.scores) >= self.fewest:
            is_late = spent > _EXPLORING_SHARE
            if is_late or run.has_stagnated():
                has_room = spent + self.fewest * self.width / self.budget < _EXPLORING_SHARE
                if has_room and len(self.runs) < _MOST_RUNS:
                    return self._begin(generator(self.stream).uniform(-0.6, 0.6, self.cube.size))
                self.is_exploring, self.runs = False, [self._best_run()]
        return self._draw()

    def current_population(self) -> Pool | None:
        return self.scored

    def recommend(self, count: int) -> Genomes | None:
        """Return the modelled minimum, the average of the settled means, and the last mean."""
        if not (self.runs and self.runs[0].means):
            return None
        run = self._best_run()
        means = np.array(run.means)[::-1]
        scaled = means / run.gaussian.deviations()
        walked = np.square(np.diff(scaled, axis=0)).sum(axis=1).cumsum()
        is_drifting = np.square(scaled[1:] - scaled[0]).sum(axis=1) > _MOST_DRIFT * walked
        settled = 2 + np.flatnonzero(~is_drifting[: 2 * len(means) // 3]).max(initial=-1)
        average = means[:settled].mean(axis=0)
        modelled = self.surface.minimum(average, run.gaussian)
        return self.cube.genomes(np.array([modelled, average, means[0]])[:count])

    def _best_run(self) -> _Run:
        return min((run for run in self.runs if run.scores), key=_Run.score)

    def _note(
        self, run: _Run, places: Floats, order: Floats, costs: Floats, violations: Floats
    ) -> None:
        # Unlike the Gaussian's own mean, this one is of the samples as they were repaired.
        count = len(order)
        weights = np.maximum(np.log((count + 1) / 2 / (1 + ranks(order, np.zeros(count)))), 1e-9)
        run.means.append(weights @ places / weights.sum())
        run.scores.append((float(np.median(violations)), float(np.nan_to_num(np.median(costs)))))

    def _handle_uncertainty(
        self, gaussian: Gaussian, first: Floats, second: Floats, rows: int
    ) -> None:
        """Take the two ranks of each repeated sample, and leave their mean in `first`."""
        # Two ranks at random differ by a third of their range.
        moved = max(0.0, np.abs(first - second).mean() - 1) / (rows / 3 - 1)
        self.uncertainty += (moved - self.uncertainty) * min(0.5, len(first) / _REMEMBERED_REPEATS)
        first[:] = (first + second) / 2
        if (excess := self.uncertainty - _MOST_UNCERTAINTY) > 0:
            typical = math.exp(np.log(gaussian.deviations()).mean())
            room = _FIRST_SIGMA * self.narrowing**3 / typical
            gaussian.status[SIGMA] *= max(1, min(math.exp(excess), room))
            widest = math.sqrt(self.budget) * self.narrowing**2
            self.width = max(self.width, min(widest, self.width * _GROWTH))

    def _begin(self, start: Floats) -> None:
        sigma, is_diagonal = _FIRST_SIGMA * self.narrowing, self.cube.size > MOST_FULL_GENES
        self.runs.append(_Run(Gaussian(self.stream, start, sigma, 4, diagonal=is_diagonal)))
        self._draw()

    def _draw(self) -> None:
        gaussian, wanted = self.runs[-1].gaussian, self.width + 2 * (not self.is_exploring)
        size = self.multiple * math.ceil(wanted / self.multiple)
        self.repeats = 0 if self.is_exploring else max(1, round(_REPEATED * size))
        gaussian.resize(size - self.repeats)
        if self.floor is not None:
            self.floor.apply(gaussian)
        samples = self.cube.genomes(gaussian.points)
        self.batch = concatenate(samples, take(samples, slice(self.repeats)))
