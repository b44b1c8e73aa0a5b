"""The schedule of the algorithm portfolio: which method runs next, on which genes, for how long.

Global and local searches take turns, as in a memetic algorithm (Moscato, 1989). Methods that many
runs never reach are imported when they begin, which shortens start-up.
"""

import math
from dataclasses import replace

from geospiza.algorithms.algorithm import Setup
from geospiza.algorithms.auto.choice import (
    LONG_BLOCK,
    TOO_FEW_TO_ANNEAL,
    Auto,
    annealed_blocks,
    swapped_blocks,
)
from geospiza.algorithms.auto.domain_reduction import landmarks
from geospiza.algorithms.auto.elite import Recombination
from geospiza.algorithms.auto.progress import MOST_GENES_A_GENERATION, Progress
from geospiza.algorithms.auto.real_scheduler import RealScheduler
from geospiza.algorithms.auto.stage import Given, Stage
from geospiza.algorithms.bayesian.features import feature_count
from geospiza.algorithms.relaxation import NUMBERS
from geospiza.algorithms.subspace import SubspaceSearch
from geospiza.core.arrays import concatenate, take
from geospiza.spaces.genes import Kind
from geospiza.spaces.layout import Layout

# Up to this budget the models may have all of it. Beyond, they get fewer calls the larger it is,
# down to so many in all or a gene.
_SMALL_BUDGET, _LEAST_MODELLED, _MODELLED_A_GENE = 1000, 150, 25
# A modelled call takes time in proportion to the features plus an overhead, times the square of the
# objectives. This much work in all is two or three seconds.
_MOST_WORK, _OVERHEAD = 25_000, 15
_MOST_FEATURES, _BESIDE_SUBSETS = 150, 40
# Another gene takes about as many evaluations to settle as so many of a subset's swaps.
_SWAPS_A_GENE = 25
# Among more integers than this, good solutions are seldom near enough to recombine.
_SMALL_LATTICE = 8
_LOCAL = ["anneal", "swap", "integers", "descend", "refine"]


def modelled_calls(setup: Setup) -> int:
    """Return the most evaluations for Bayesian optimisation to choose, each in milliseconds."""
    layout, budget = setup.layout, setup.budget or math.inf
    features = sum(map(feature_count, layout.blocks))
    annealed = sum(layout.blocks[index].size for index in annealed_blocks(layout))
    # Long orders and strings give models little to go on, unless calls are very few.
    is_annealed = annealed > max(layout.size / 2, LONG_BLOCK - 1) and not layout.is_conditional
    if (
        (setup.cheap and budget > _SMALL_BUDGET)
        or any(genes.kind is Kind.PROGRAM for genes in layout.blocks)
        or features > _MOST_FEATURES
        or (is_annealed and (budget > TOO_FEW_TO_ANNEAL or setup.objectives > 1))
    ):
        return 0
    if swap_share(layout) > 0.5 and setup.objectives == 1 and not setup.noisy:
        # The models find the other genes, but a swap search learns a large subset sooner.
        return _BESIDE_SUBSETS
    affordable = _MOST_WORK / ((features + _OVERHEAD) * setup.objectives**2)
    wanted = max(_SMALL_BUDGET**2 / budget, _LEAST_MODELLED, _MODELLED_A_GENE * layout.size)
    return round(min(wanted, affordable, _SMALL_BUDGET))


def swap_share(layout: Layout) -> float:
    """Return about what share of the work lies in subsets that are always active."""
    subsets = [layout.blocks[at] for at in swapped_blocks(layout) if not layout.is_conditional]
    swaps = sum(genes.size * feature_count(genes) for genes in subsets)
    others = layout.size - sum(genes.size for genes in subsets)
    return swaps / (swaps + _SWAPS_A_GENE * others)


class Scheduler:
    """An opening of local searches, then rounds of global searches, each followed by local ones."""

    def __init__(self, progress: Progress) -> None:
        self.progress, self.setup, layout = progress, progress.setup, progress.setup.layout
        self.annealed, self.swapped = annealed_blocks(layout), swapped_blocks(layout)
        kinds = {
            genes.kind: index
            for index, genes in enumerate(layout.blocks)
            if genes.kind in NUMBERS
            and index not in self.annealed
            and (genes.low < genes.high).any()
        }
        self.reals = RealScheduler(progress, kinds[Kind.REAL]) if Kind.REAL in kinds else None
        self.integers, self.evolved = kinds.get(Kind.INTEGER), 0.0
        self.step, self.steps = "", ["survey", *_LOCAL[:-1], "axes", *_LOCAL[-2:]]

    def take_over(self, has_descended: bool) -> None:
        """Begin where Bayesian optimisation ended, which has tried the starts."""
        self.setup = replace(self.setup, initial=take(self.setup.initial, slice(0)))
        if has_descended:
            self.steps.remove("descend")

    def next_stage(self) -> Stage:
        """Return the next stage that has something to gain."""
        progress = self.progress
        if self.setup.objectives > 1:
            return self._front()
        if self.step == "descend" and self.reals and self.reals.has_outgrown_box():
            self.steps.insert(0, self.step)
        elif self.step not in ("", "integers"):
            progress.marks[self.step] = progress.score()
        while True:
            if not self.steps:
                order = ["recombine", "explore", "multistart", "evolve"][
                    :: 1 if self._is_plain() else -1
                ]
                if self.reals and self.reals.has_wide_basins and self._is_plain():
                    order[1:3] = order[2:0:-1]
                self.steps = [step for first in order for step in (first, *_LOCAL)]
                progress.rounds += 1
            self.step = self.steps.pop(0)
            if stage := self._begin(self.step):
                return stage

    def _begin(self, step: str) -> Stage | None:
        steps = {"survey": self._survey, "evolve": self._evolve, "recombine": self._recombine}
        begin = steps | {"anneal": self._anneal, "swap": self._swap, "integers": self._integers}
        if reals := self.reals:
            begin |= {"descend": reals.descend, "axes": reals.search_axes, "refine": reals.refine}
            begin |= {"explore": reals.explore, "multistart": reals.multistart}
        return begin[step]() if step in begin else None

    def _is_plain(self) -> bool:
        return bool(self.reals and self.reals.share == 1 and self.reals.is_free)

    def _survey(self) -> Stage | None:
        """Try the starts and a few other solutions, so that there is a best to improve."""
        setup, elite = self.setup, self.progress.elite
        genomes = concatenate(setup.initial, landmarks(setup.layout, setup.stream))
        if not elite.count and not elite.relaxation.is_plain:
            rows = self.progress.population(32)
            genomes = concatenate(genomes, setup.layout.sample(setup.stream, rows))
        return Stage(Given(genomes))

    def _front(self) -> Stage:
        """Use a small population: it converges sooner, and the result keeps what it lets go."""
        from geospiza.algorithms.front_search import FrontSearch

        setup, elite, budget = self.setup, self.progress.elite, self.setup.budget or 30_000
        size = 32 * min(max(round(math.sqrt(budget * (setup.objectives - 1)) / 100), 1), 8)
        size = self.progress.population(min(size, max(8, math.sqrt(budget))))
        starts = concatenate(setup.initial, *([elite.members().genomes] if elite.count else []))
        return Stage(FrontSearch(replace(setup, initial=starts), size))

    def _evolve(self) -> Stage | None:
        """Evolve all the genes together. A run too short to stand alone starts from the elite."""
        from geospiza.algorithms.ga import GA
        from geospiza.algorithms.mixed_shade import MixedShade
        from geospiza.operators.replacement import BestOfAll

        progress, size = self.progress, self.progress.size
        is_mostly_annealed = max(progress.share(self.annealed), swap_share(self.setup.layout)) > 0.5
        is_minor = is_mostly_annealed or self._is_small_lattice()
        allowance = progress.allowance(0.15 if is_minor else 0.7, 500 * size)
        if self._is_plain():
            # On reals alone it is for what CMA-ES has missed, and needs a long run.
            allowance = min(progress.left / 2, progress.used)
            if allowance < 2000 * size or progress.used < 2 * self.evolved:
                return None
            self.evolved = progress.used + allowance
        last = progress.population(128 if progress.is_thrifty else 16)
        most = min(18 * size, allowance / 80, MOST_GENES_A_GENERATION / size)
        first, patience = last * max(1, round(most / last)), 50 + 5 * size
        stands_alone = allowance >= 300 * size and not is_mostly_annealed
        starts = take(progress.elite.members().genomes, slice(0 if stands_alone else first // 2))
        if self.reals or self.integers is not None:
            shade = MixedShade(replace(self.setup, initial=starts), first, last)
            return Stage(shade, allowance, patience)
        ga, every = GA(population=first, replacement=BestOfAll()), list(range(len(starts)))
        return Stage(SubspaceSearch(self.setup, ga, every, starts, starts), allowance, patience)

    def _recombine(self) -> Stage | None:
        """Recombine the elite, where the genes are a few integers."""
        progress = self.progress
        if not self._is_small_lattice():
            return None
        method = Recombination(
            progress.elite, progress.population(128 if progress.is_thrifty else 32)
        )
        return Stage(method, progress.allowance(0.9, 5000 * progress.size))

    def _is_small_lattice(self) -> bool:
        return self.integers is not None and not self.reals and self.progress.size <= _SMALL_LATTICE

    def _anneal(self) -> Stage | None:
        """Anneal the long permutations and strings."""
        progress = self.progress
        if not self.annealed:
            return None
        best, share = progress.best().genomes, progress.share(self.annealed)
        part, each = (0.85, 3000) if share > 0.5 else (1 / 3, 100)
        allowance = progress.allowance(part * share, each * share * progress.size)
        # Told of a small budget, `Auto` would hand these blocks back to a portfolio.
        setup, width = replace(self.setup, budget=None), progress.population(8)
        annealing = SubspaceSearch(setup, Auto(batch=width), self.annealed, best, best)
        return Stage(annealing, max(allowance, 8 * width), 50 + allowance / width / 2)

    def _swap(self) -> Stage | None:
        """Search a subset by swaps: each time the next one, if there are several."""
        progress = self.progress
        if not self.swapped:
            return None
        self.swapped.append(block := self.swapped.pop(0))
        genes, best = self.setup.layout.blocks[block], progress.best().genomes
        share = max(0.7 * swap_share(self.setup.layout), 0.2) / len(self.swapped)
        allowance = progress.allowance(share, genes.size * feature_count(genes))
        setup = replace(self.setup, budget=math.ceil(allowance), workers=progress.population(1))
        return Stage(SubspaceSearch(setup, Auto(), [block], best, best), allowance, allowance)

    def _integers(self) -> Stage | None:
        """Search the integers one at a time, and again for as long as that gains."""
        from geospiza.algorithms.local.coordinate_search import CoordinateSearch

        progress, block = self.progress, self.integers
        if block is None or not progress.has_news("integers"):
            return None
        progress.marks["integers"] = progress.score()
        genes, width = self.setup.layout.blocks[block], progress.population(16)
        search = CoordinateSearch(self.setup.stream, genes, block, progress.best(), width)
        # However few the genes, each halving of a step takes a generation.
        halvings = math.log2(2 + (genes.high / 2 - genes.low / 2).max())
        return Stage(search, progress.allowance(0.9, 100 * genes.size + 2 * halvings * width))
