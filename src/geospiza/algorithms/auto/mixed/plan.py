"""Which method runs next, on which genes, and for how long."""

import math
from dataclasses import replace

from geospiza.algorithms.algorithm import Setup
from geospiza.algorithms.auto.choice import Auto, walked_blocks
from geospiza.algorithms.auto.elite import Elite, Kin
from geospiza.algorithms.auto.mixed.memory import Memory
from geospiza.algorithms.auto.mixed.niches import Niches
from geospiza.algorithms.auto.mixed.turn import Turn
from geospiza.algorithms.bayesian.features import feature_count
from geospiza.algorithms.cmaes import CMAES
from geospiza.algorithms.ga import GA
from geospiza.algorithms.local.coordinate_search import CoordinateSearch
from geospiza.algorithms.mixed_shade import MixedShade
from geospiza.algorithms.relaxation import NUMBERS
from geospiza.algorithms.subspace import SubspaceSearch
from geospiza.core.arrays import Genomes, take
from geospiza.operators.replacement import BestOfAll
from geospiza.spaces.genes import Kind

_MOST_FEATURES = 300
_GUIDED_THROUGHOUT = 700
_MOST_GENES_A_GENERATION = 2**21
# Integers with this many values are nearly reals.
_FINE_RANGE = 100
_SMALL_LATTICE = 8
_SELDOM_INFEASIBLE = 0.25
# Among fewer integers, the opening's model has already tried each one's neighbours.
_MANY_INTEGERS = 6


class Plan:
    """An opening, then rounds of one search of the whole space and several that refine its parts.

    Attributes
    ----------
    left
        The evaluations that were left when the current turn began.
    refined
        The best score when each step last ended.
    """

    def __init__(self, setup: Setup, width: int, memory: Memory, elite: Elite) -> None:
        self.setup, self.width, self.memory, self.elite = setup, width, memory, elite
        self.blocks, self.size = setup.layout.blocks, setup.layout.size
        kinds = list(enumerate(genes.kind for genes in self.blocks))
        self.reals = [at for at, kind in kinds if kind is Kind.REAL]
        self.walked = walked_blocks(setup.layout)
        self.numbers = [at for at, kind in kinds if kind in NUMBERS and at not in self.walked]
        self.integers = [at for at in self.numbers if at not in self.reals]
        integers = [self.blocks[at] for at in self.integers]
        self.is_fine = any((g.high / 2 - g.low / 2).max() >= _FINE_RANGE / 2 for g in integers)
        self.is_lattice = bool(integers) and not self.reals and self.size <= _SMALL_LATTICE
        self.is_mostly_walked = self._share(self.walked) > 0.5
        self.left, self.rounds = math.inf, 0
        self.steps = self._opening()
        self.step: str | None = None
        self.refined: dict[str, tuple[float, float]] = {}

    def next_turn(self, left: float) -> Turn:
        """Return the next turn, given the evaluations that are left."""
        self.left, turn = left, None
        if self.step is not None:
            self.refined[self.step] = self._best_score()
        while turn is None:
            if not self.steps:
                self.steps, self.rounds = self._round(), self.rounds + 1
            self.step = self.steps.pop(0)
            turn = self._begin(self.step)
        return turn

    def _opening(self) -> list[str]:
        budget = self.setup.budget or math.inf
        if (
            (self.setup.cheap and budget > _GUIDED_THROUGHOUT)
            or any(genes.kind is Kind.PROGRAM for genes in self.blocks)
            or sum(map(feature_count, self.blocks)) > _MOST_FEATURES
        ):
            return ["survey", *self._first_parts()]
        return ["guided", *self._first_parts()]

    def _first_parts(self) -> list[str]:
        """Return the steps that go straight for the large parts of the space."""
        if self.is_mostly_walked:
            return ["walk", *self._refinements()]
        many = sum(self.blocks[index].size for index in self.integers) >= _MANY_INTEGERS
        mostly_real = self._share(self.reals) > 0.5
        return [*["steps"] * (many or self.is_fine), *["descend"] * mostly_real]

    def _round(self) -> list[str]:
        restart = self._share(self.reals) > 0.5
        steps = ["whole", "niches", "walk", *self._refinements()]
        return [*steps, *["kin"] * self.is_lattice, *["restart"] * restart]

    def _refinements(self) -> list[str]:
        return (
            ["numbers"] * self.is_fine
            + ["steps"] * len(self.integers)
            + ["reals"] * len(self.reals)
        )

    def _begin(self, step: str) -> Turn | None:
        """Return a step's turn, if it has one."""
        if step in ("reals", "numbers"):
            return self._refine(step)
        begin = {
            "guided": self._guided,
            "survey": self._survey,
            "walk": self._walk,
            "steps": self._steps,
            "descend": self._descend,
            "whole": self._whole,
            "niches": self._niches,
            "kin": self._kin,
            "restart": self._restart,
        }
        return begin[step]()

    def _guided(self) -> Turn:
        # SciPy takes a while to import, and runs with no model do without it.
        from geospiza.algorithms.bayesian.search import BayesianSearch

        allowance = self.left if self.left <= _GUIDED_THROUGHOUT else min(40 * self.size + 100, 400)
        first = self._wide(min(max(12, self.size + 4), 32))
        guided = BayesianSearch(self.setup, self.memory, self.width, first)
        return Turn(guided, allowance, (150 + 10 * self.size) / self.width)

    def _survey(self) -> Turn:
        """Try the starts and a few random solutions, so that there is a best to refine."""
        return Turn(self._held_ga(self.setup.initial, self._wide(32)), allowance=0, patience=0)

    def _whole(self) -> Turn:
        """Evolve all the genes together. A run too short to stand alone starts from the elite."""
        share = 0.15 if self.is_lattice or self.is_mostly_walked else 0.7
        allowance = self._allowance(share, (500 if self._has_niches() else 1000) * self.size)
        last = self._wide(16)
        most = min(18 * self.size, allowance / 80, _MOST_GENES_A_GENERATION / self.size)
        first = last * max(1, round(most / last))
        stands_alone = allowance >= 300 * self.size and not self.is_mostly_walked
        starts = take(self.elite.members().genomes, slice(0 if stands_alone else first // 2))
        patience = 50 + 5 * self.size
        if not self.numbers:
            return Turn(self._held_ga(starts, first), allowance, patience)
        return Turn(
            MixedShade(replace(self.setup, initial=starts), first, last), allowance, patience
        )

    def _walk(self) -> Turn | None:
        if not self.walked:
            return None
        best, share = self._best(), self._share(self.walked)
        # Told of a small budget, `Auto` would hand these blocks back to a plan like this one.
        setup = replace(self.setup, budget=None)
        held = SubspaceSearch(setup, Auto(batch=self.width), self.walked, best, best)
        part, each = (0.85, 3000) if self.is_mostly_walked else (1 / 3, 100)
        allowance = self._allowance(part * share, each * share * self.size)
        return Turn(held, max(allowance, 8 * self.width), 50 + allowance / self.width / 2)

    def _refine(self, step: str) -> Turn | None:
        """Run CMA-ES from the best solution: if that is new to it, or little budget is left."""
        indices, best = self.reals if step == "reals" else self.numbers, self._best()
        share, population = self._share(indices), self._wide(12)
        usual = population * (25 + 10 * self.size * share)
        if self.left < 3 * usual:
            allowance = self.left * (1 if self.rounds else share)
        elif self.refined.get(step) == self._best_score():
            return None
        elif step == "reals" and share > 0.5:
            allowance = share * self.left
        else:
            allowance = self._allowance(share, usual / 2)
        sigma = 0.01 if self.rounds else 0.1
        cmaes = CMAES(population=population, sigma=sigma, restarts=None)
        held = SubspaceSearch(self.setup, cmaes, indices, best, best)
        return Turn(held, max(allowance, 20 * population), self._cmaes_patience(indices))

    def _steps(self) -> Turn | None:
        if self.refined.get("steps") == self._best_score():
            return None
        block, base = self.integers[0], self.elite.members().best(1)
        genes = self.blocks[block]
        stepping = CoordinateSearch(self.setup.stream, genes, block, base, self._wide(16))
        # However few the genes, each halving of a step takes a generation.
        halvings = math.log2(2 + (genes.high / 2 - genes.low / 2).max())
        return Turn(stepping, self._allowance(0.9, 100 * genes.size + 2 * halvings * self.width))

    def _descend(self) -> Turn | None:
        """Give the reals to their own default, unless constraints are likely to block its steps."""
        share, best = self._share(self.reals), self._best()
        if self.elite.infeasible > _SELDOM_INFEASIBLE * self.elite.count:
            return self._refine("reals")
        allowance = self._allowance(0.8 * share, 2000 * share * self.size)
        setup = replace(self.setup, screen=None, budget=math.ceil(allowance))
        held = SubspaceSearch(setup, Auto(batch=self.width), self.reals, best, best)
        return Turn(held, allowance, self._cmaes_patience(self.reals))

    def _niches(self) -> Turn | None:
        if not self._has_niches():
            return None
        niches = Niches(self.elite, self.reals[0], self._wide(16))
        return Turn(niches, self._allowance(0.5, 500 * self.size), 50 + 5 * self.size)

    def _restart(self) -> Turn:
        growth = 2 ** min(self.rounds, 6)
        rows = min(growth * 16, _MOST_GENES_A_GENERATION / self.size)
        cmaes, best = CMAES(population=self._wide(rows), restarts=None), self._best()
        held = SubspaceSearch(self.setup, cmaes, self.reals, best, take(best, slice(0)))
        return Turn(held, 0.7 * self.left, self._cmaes_patience(self.reals))

    def _kin(self) -> Turn:
        kin = Kin(self.elite, self.memory, self._wide(128 if self.setup.cheap else 1))
        return Turn(kin, self._allowance(0.9, 5000 * self.size), 1000)

    def _held_ga(self, starts: Genomes, population: int) -> SubspaceSearch:
        ga = GA(population=max(2, population), replacement=BestOfAll())
        return SubspaceSearch(self.setup, ga, list(range(len(self.blocks))), starts, starts)

    def _allowance(self, share: float, usual: float) -> float:
        """Return a share of what is left, but at most an amount that doubles with each round."""
        return float(min(share * self.left, usual * 2 ** min(self.rounds, 20)))

    def _cmaes_patience(self, indices: list[int]) -> float:
        return 20 + 2 * self.size * self._share(indices)

    def _has_niches(self) -> bool:
        is_mixed = bool(self.reals) and len(self.blocks) > 1 and not self.walked
        return is_mixed and self.elite.infeasible > 0

    def _best_score(self) -> tuple[float, float]:
        members = self.elite.members()
        return members.violations.item(0), members.costs.item(0)

    def _best(self) -> Genomes:
        return take(self.elite.members().genomes, slice(1))

    def _share(self, indices: list[int]) -> float:
        return sum(self.blocks[index].size for index in indices) / self.size

    def _wide(self, rows: float) -> int:
        """Return the least multiple of the width that holds so many rows."""
        return self.width * max(1, math.ceil(rows / self.width))
