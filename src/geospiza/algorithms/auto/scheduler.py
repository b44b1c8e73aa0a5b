"""Which method of the portfolio runs next, on which genes, and for how long."""

import math
from dataclasses import replace

import numpy as np

from geospiza.algorithms.algorithm import Setup
from geospiza.algorithms.auto.choice import Auto, walked_blocks
from geospiza.algorithms.auto.elite import Elite
from geospiza.algorithms.auto.stage import Stage
from geospiza.algorithms.auto.zoom import box_round, landmarks
from geospiza.algorithms.bayesian.features import feature_count
from geospiza.algorithms.cmaes.cube import Cube
from geospiza.algorithms.cmaes.gaussian import Score
from geospiza.algorithms.cmaes.rates import default_population
from geospiza.algorithms.cmaes.strategy import CMAES, MOST_FULL_GENES
from geospiza.algorithms.local.brent_step import BrentStep
from geospiza.algorithms.local.lbfgs import LBFGS
from geospiza.algorithms.local.multistart import Multistart
from geospiza.algorithms.local.rounds import Rounds
from geospiza.algorithms.lq_cmaes import LqCMAES
from geospiza.algorithms.relaxation import NUMBERS
from geospiza.algorithms.subspace import RealSubspaceSearch, SubspaceSearch
from geospiza.core.arrays import Floats, Genomes, concatenate, take
from geospiza.core.pool import Pool
from geospiza.core.random import generator
from geospiza.core.ranking import FAILED
from geospiza.spaces.genes import Kind

# Up to this budget the models may have all of it. Beyond, they get fewer calls the larger it is.
_SMALL_BUDGET, _LEAST_MODELLED = 1000, 150
_MOST_FEATURES = 150
# From this budget on, a compiled or vectorised objective makes our own time count most.
_LARGE_BUDGET = 100_000
_MOST_GENES_A_GENERATION = 2**22
# Integers with this many values are nearly reals.
_FINE_RANGE = 100
# With more infeasible solutions than this share, constraints are likely to block a descent.
_SELDOM_INFEASIBLE = 0.25
# The first standard deviation of CMA-ES, in a cube of width 2: over all of it, round the best
# point, and to finish what a descent could not.
_WIDE, _NARROW, _FINE = 0.3, 0.03, 0.005
# The last shares of the budget: too little for a wide run, for a large population, and for any.
_NO_ROOM, _LATE, _CLOSING = 0.25, 0.12, 0.03
# Costs that differ by less than this share count as one.
_SAME = 1e-11


def modelled_calls(setup: Setup) -> int:
    """Return the most evaluations for Bayesian optimisation to choose, each in milliseconds."""
    blocks, budget = setup.layout.blocks, setup.budget or math.inf
    if (
        (setup.cheap and budget > _SMALL_BUDGET)
        or any(genes.kind is Kind.PROGRAM for genes in blocks)
        or sum(map(feature_count, blocks)) > _MOST_FEATURES
    ):
        return 0
    least = min(max(_LEAST_MODELLED, 25 * setup.layout.size), _SMALL_BUDGET // 2)
    return round(min(max(_SMALL_BUDGET**2 / budget, least), _SMALL_BUDGET))


class Scheduler:
    """An opening of local searches, then rounds of global searches, each followed by local ones.

    A step's name is that of the method which begins its stage, or returns None to skip it.

    Attributes
    ----------
    width
        The number of which every population is a multiple.
    used, left
        The evaluations so far and to come. With no budget it plans for as many again.
    ended
        The best score when each step last ended.
    """

    def __init__(self, setup: Setup, width: int) -> None:
        self.setup, self.width, self.elite = setup, width, Elite(setup)
        self.blocks, self.size, self.stream = setup.layout.blocks, setup.layout.size, setup.stream
        kinds = {at: g.kind for at, g in enumerate(self.blocks) if (g.low < g.high).any()}
        self.walked = walked_blocks(setup.layout)
        self.numbers = [
            at for at, kind in kinds.items() if kind in NUMBERS and at not in self.walked
        ]
        self.reals = [at for at in self.numbers if kinds[at] is Kind.REAL]
        self.integers = [at for at in self.numbers if at not in self.reals]
        self.is_thrifty = setup.cheap and (setup.budget or _LARGE_BUDGET) >= _LARGE_BUDGET
        self.used, self.left = 0, float(setup.budget or 2000 * self.size)
        self.mark, self.rounds = (0, math.inf), 0
        self.step, self.steps = "", ["survey", *self._local_steps(), "sweep", "descend", "refine"]
        self.ended: dict[str, Score] = {}
        self.covariance: Floats | None = None
        self.descent: LBFGS | None = None
        self.sweep: BrentStep | None = None
        self.run: LqCMAES | None = None
        self.multistart: Multistart | None = None
        self.has_starts, self.is_zoomed = bool(len(setup.initial[0])), False
        self.evolved, self.explored = 0.0, Score(FAILED, FAILED)
        self.largest = max(8 * self.size, 64 if self.is_thrifty else 32)

    def count(self, evaluations: int) -> None:
        """Note evaluations."""
        self.used += evaluations
        self.left = self.left - evaluations if self.left > evaluations else self.used

    def spend(self, spent: float) -> None:
        """Note the share of the budget spent, which tells of generations and extensions too."""
        used, before = self.mark
        if spent > before and self.used > used:
            self.left = (self.used - used) * (1 - spent) / (spent - before)
        else:
            self.mark = self.used, spent

    def take_over(self, covariance: Floats | None) -> None:
        """Begin where Bayesian optimisation ended, knowing the shape of the reals' valley."""
        self.covariance = covariance
        self.setup = replace(self.setup, initial=take(self.setup.initial, slice(0)))

    def next_stage(self) -> Stage:
        """Return the next stage that has something to gain."""
        if self.setup.objectives > 1:
            return self._front()
        if self.step:
            self._conclude()
        while True:
            if not self.steps:
                self.steps, self.rounds = self._round(), self.rounds + 1
            self.step = self.steps.pop(0)
            stage: Stage | None = getattr(self, f"_{self.step}")()
            if stage is not None:
                return stage

    def _local_steps(self) -> list[str]:
        return ["walk", "numbers", "integers", "descend"]

    def _round(self) -> list[str]:
        local = [*self._local_steps(), "refine"]
        steps = [["explore", *local], ["multistart", *local], ["evolve", *local]]
        return [step for part in (steps if self._is_plain() else steps[::-1]) for step in part]

    def _conclude(self) -> None:
        best, before = self._score(), self.ended.get(self.step)
        # A coordinate search that gained may gain again, so its mark is set when it begins.
        self.ended[self.step] = self.ended[self.step] if self.step == "integers" else best
        if self.step == "refine":
            self.ended["descend"] = best
        elif self.step == "descend" and self.descent:
            if self.descent.settled and self.descent.cost - best.cost <= _SAME * abs(best.cost):
                self.ended["refine"] = best
            if self.is_zoomed and best != before and not self._suits():
                del self.ended["descend"]
                self.steps.insert(0, "descend")

    # The stages of the whole space.

    def _survey(self) -> Stage | None:
        """Try the starts and a few other solutions, so that there is a best to improve."""
        setup = self.setup
        genomes = concatenate(setup.initial, landmarks(setup.layout, self.stream))
        if not self.elite.count and not self.elite.relaxation.is_plain:
            genomes = concatenate(genomes, setup.layout.sample(self.stream, self._rows(32)))
        return Stage(Given(genomes))

    def _front(self) -> Stage:
        """Use a small population: it converges sooner, and the result keeps what it lets go."""
        # Runs of one objective do without these imports.
        from geospiza.algorithms.front_search import FrontSearch

        setup = self.setup
        budget = setup.budget or 30_000
        size = 32 * min(max(round(math.sqrt(budget * (setup.objectives - 1)) / 100), 1), 8)
        size = self._rows(min(size, max(8, math.sqrt(budget))))
        known = [self.elite.members().genomes] if self.elite.count else []
        return Stage(FrontSearch(replace(setup, initial=concatenate(setup.initial, *known)), size))

    def _evolve(self) -> Stage | None:
        """Evolve all the genes together. A run too short to stand alone starts from the elite."""
        from geospiza.algorithms.ga import GA
        from geospiza.algorithms.mixed_shade import MixedShade
        from geospiza.operators.replacement import BestOfAll

        is_mostly_walked = self._share(self.walked) > 0.5
        allowance = self._allowance(0.15 if is_mostly_walked else 0.7, 500 * self.size)
        if self._is_plain():
            allowance = min(self.left / 2, self.used)
            if allowance < 2000 * self.size or self.used < 2 * self.evolved:
                return None
            self.evolved = self.used + allowance
        last = self._rows(128 if self.is_thrifty else 16)
        most = min(18 * self.size, allowance / 80, _MOST_GENES_A_GENERATION / self.size)
        first = last * max(1, round(most / last))
        stands_alone = allowance >= 300 * self.size and not is_mostly_walked
        starts = take(self.elite.members().genomes, slice(0 if stands_alone else first // 2))
        patience = 50 + 5 * self.size
        if self.numbers:
            shade = MixedShade(replace(self.setup, initial=starts), first, last)
            return Stage(shade, allowance, patience)
        ga, every = GA(population=first, replacement=BestOfAll()), list(range(len(self.blocks)))
        return Stage(SubspaceSearch(self.setup, ga, every, starts, starts), allowance, patience)

    # The stages of permutations, strings and integers.

    def _walk(self) -> Stage | None:
        if not self.walked:
            return None
        best, share = self._best().genomes, self._share(self.walked)
        part, each = (0.85, 3000) if share > 0.5 else (1 / 3, 100)
        allowance, width = self._allowance(part * share, each * share * self.size), self._rows(8)
        # Told of a small budget, `Auto` would hand these blocks back to a portfolio.
        setup = replace(self.setup, budget=None)
        walk = SubspaceSearch(setup, Auto(batch=width), self.walked, best, best)
        return Stage(walk, max(allowance, 8 * width), 50 + allowance / width / 2)

    def _numbers(self) -> Stage | None:
        """Run CMA-ES on the reals and the integers together, if these are nearly reals."""
        spans = [(self.blocks[at].high / 2 - self.blocks[at].low / 2).max() for at in self.integers]
        if 2 * max(spans, default=0) < _FINE_RANGE or not self._has_news() or not self.rounds:
            return None
        best, share, population = self._best().genomes, self._share(self.numbers), self._rows(12)
        cmaes = CMAES(population=population, sigma=0.01, restarts=None)
        allowance = self._allowance(share, population * (12 + 5 * self.size * share))
        search = SubspaceSearch(self.setup, cmaes, self.numbers, best, best)
        return Stage(search, max(allowance, 20 * population), 20 + 2 * self.size * share)

    def _integers(self) -> Stage | None:
        from geospiza.algorithms.local.coordinate_search import CoordinateSearch

        if not self.integers or not self._has_news():
            return None
        genes, width = self.blocks[self.integers[0]], self._rows(16)
        self.ended[self.step] = self._score()
        search = CoordinateSearch(self.stream, genes, self.integers[0], self._best(), width)
        # However few the genes, each halving of a step takes a generation.
        halvings = math.log2(2 + (genes.high / 2 - genes.low / 2).max())
        return Stage(search, self._allowance(0.9, 100 * genes.size + 2 * halvings * width))

    # The stages of the reals, with any other genes as in the best solution.

    def _descend(self) -> Stage | None:
        if not self.reals or not self._has_news() or not self._is_free():
            return None
        start = self._place()
        if self.sweep and self.sweep.additive and self.sweep.gained and not self.rounds:
            start = self.sweep.best_place()
        self.descent = LBFGS(start, self.descent is None, eager=self.width > len(start) + 4)
        return self._on_reals(self.descent)

    def _sweep(self) -> Stage | None:
        if not self.descent or self.left < 30 * self.size or self._score().cost == FAILED:
            return None
        self.sweep = BrentStep(self.stream, self._place(), self._score().cost)
        return self._on_reals(self.sweep)

    def _refine(self) -> Stage | None:
        """Run a small CMA-ES where a descent failed on a kink, a constraint or noise."""
        has_many_minima = self.sweep and self.sweep.minima > 2
        # Among many minima, a wide run will probably find a better one.
        if not self.reals or not self._has_news() or (has_many_minima and not self.rounds):
            return None
        start = self._place()
        run = self._cmaes(start, _FINE if self._is_free() else _NARROW, 0, False)
        learned = self.descent.fine_curvature.covariance() if self.descent else None
        for covariance in (self.covariance, learned):
            if covariance is not None:
                run.gaussian.reshape(covariance)
        share = self._share(self.reals)
        return self._on_reals(
            run, math.inf if share > 0.5 else self._allowance(0.5, 200 * self.size)
        )

    def _explore(self) -> Stage | None:
        """Restart CMA-ES with as large a population as the budget allows (Auger and Hansen, 2005).

        It stays near the best point if the whole cube showed no trend, or while that pays.
        """
        if self._share(self.reals) <= 0.5:
            return None
        run, horizon, before = self.run, self.used + self.left, self.explored
        self.explored = best = self._score()
        is_narrow = self.left < _NO_ROOM * horizon
        if run is not None and run.sigma == _WIDE:
            is_narrow |= run.is_adrift(_NARROW)
        elif run is not None:
            is_narrow |= run.gaussian.record == best < before
        start = self._place(zoom=self.rounds % 4 != 2)
        # A run takes about this many generations, whatever its population.
        affordable = self.left / (55 + 8 * len(start))
        if is_narrow:
            self.run = self._cmaes(start, _NARROW, min(affordable, 3 * len(start)), True)
        else:
            if run is not None or not self.has_starts:
                start = generator(self.stream).uniform(-0.5, 0.5, len(start))
            self.largest *= 2
            self.run = self._cmaes(start, _WIDE, min(affordable, self.largest), True)
        return self._on_reals(self.run, max(self.left - _CLOSING * horizon, self.left / 2))

    def _multistart(self) -> Stage | None:
        if not self._is_plain() or self.size**2 > _MOST_GENES_A_GENERATION:
            return None
        size = len(self._place())
        self.multistart = self.multistart or Multistart(self.stream, size, 1 + self.width // size)
        self.multistart.resume(self.used // (100 if self.is_thrifty else 1), self._score())
        allowance = self.left - _CLOSING * (self.used + self.left)
        return (
            self._on_reals(self.multistart, allowance)
            if self.multistart.count and allowance > 0
            else None
        )

    def _cmaes(self, start: Floats, sigma: float, population: float, modelled: bool) -> LqCMAES:
        size, horizon = len(start), self.used + self.left
        return LqCMAES(
            *(self.stream, start, sigma, self._rows(max(population, default_population(size)))),
            # A full covariance takes some n² evaluations to learn.
            diagonal=size > MOST_FULL_GENES or (size > 30 and horizon < 5 * size**2),
            modelled=modelled and not self.is_thrifty,
            deadline=math.inf if self.is_thrifty else self.left - _LATE * horizon,
        )

    def _on_reals(self, rounds: Rounds, allowance: float = math.inf) -> Stage:
        search = RealSubspaceSearch(rounds, self.cube, self.reals[0], self._best(), self.width)
        return Stage(search, allowance)

    def _place(self, zoom: bool = True) -> Floats:
        """Choose the box in which to search the reals, and return the best solution's place."""
        genes, reals = self.blocks[self.reals[0]], self._best().genomes[self.reals[0]]
        box = box_round(genes, reals[0] if zoom else genes.high - genes.low)
        self.cube = Cube(box)
        self.is_zoomed = bool((self.cube.half < (genes.high - genes.low)[self.cube.free] / 2).any())
        place: Floats = self.cube.places([reals])[0]
        return place

    def _suits(self) -> bool:
        """Return whether the box round the best point is much as it was."""
        before = self.cube.half
        self._place()
        return bool((np.abs(np.log(self.cube.half / before)) < 1).all())

    # What the stages share.

    def _is_free(self) -> bool:
        """Return whether constraints and failures leave a descent room to move."""
        is_seldom = self.elite.infeasible <= _SELDOM_INFEASIBLE * self.elite.count
        return is_seldom and not self._score().violation

    def _is_plain(self) -> bool:
        return self._share(self.reals) == 1 and self._is_free()

    def _has_news(self) -> bool:
        """Return whether the best solution is better than when this step last ended."""
        violation, cost = self._score()
        return Score(violation, cost + _SAME * abs(cost)) < self.ended.get(
            self.step, (math.inf,) * 2
        )

    def _best(self) -> Pool:
        return self.elite.members().take(np.arange(1))

    def _score(self) -> Score:
        members = self.elite.members()
        return Score(members.violations.item(0), members.costs.item(0))

    def _allowance(self, share: float, usual: float) -> float:
        """Return a share of what is left, but at most an amount that doubles with each round."""
        return float(min(share * self.left, usual * 2 ** min(self.rounds, 20)))

    def _share(self, indices: list[int]) -> float:
        return sum(self.blocks[index].size for index in indices) / self.size

    def _rows(self, rows: float) -> int:
        """Return the least multiple of the width that holds so many rows, if memory allows."""
        rows = min(rows, max(4, _MOST_GENES_A_GENERATION / self.size))
        return self.width * math.ceil(int(rows) / self.width)


class Given:
    """A method that asks for one generation, chosen beforehand."""

    def __init__(self, genomes: Genomes) -> None:
        self.genomes = genomes

    def ask(self) -> Genomes:
        return self.genomes

    def tell(self, told: Pool, share: float) -> bool:
        return True
