"""MAP-Elites (Mouret and Clune, 2015)."""

import math
from dataclasses import dataclass

import numpy as np

from geospiza.algorithms.algorithm import MOST_INDIVIDUALS, Setup
from geospiza.algorithms.quality_diversity.elites import elites_of
from geospiza.algorithms.quality_diversity.iso_line import iso_line
from geospiza.core.arrays import Floats, Genomes, Indices, take
from geospiza.core.checks import chance, store, whole
from geospiza.core.pool import Pool
from geospiza.core.random import generator
from geospiza.core.ranking import FAILED
from geospiza.operators.variation import CrossoverSetting, MutationSetting, Variation
from geospiza.spaces.genes import Kind

# A wider batch is quicker to make, and learns from the archive less often.
_NARROWEST, _WIDEST, _UNBUDGETED = 16, 512, 128
_MOST_MUTATIONS = 8
# Until a solution is feasible, so many of the nearest are the parents.
_NEAREST = 16


@dataclass(frozen=True, kw_only=True)
class MAPElites:
    """For `illuminate` on any space: breed from elites that are picked at random.

    Parameters
    ----------
    batch
        The solutions a generation. By default the square root of the budget, from 16 to 512.
    crossover, crossover_rate, mutation
        As for `GA`. If neither operator is given, reals take a normal step and another along the
        line to a second elite.
    """

    batch: int | None = None
    crossover: CrossoverSetting = None
    crossover_rate: float = 0.5
    mutation: MutationSetting = None

    def __post_init__(self) -> None:
        if self.batch is not None:
            store(self, batch=whole("batch", self.batch, 1, MOST_INDIVIDUALS))
        store(self, crossover_rate=chance("crossover_rate", self.crossover_rate))

    def start(self, setup: Setup) -> "MAPElitesState":
        """Begin a search."""
        return MAPElitesState(self, setup)


class MAPElitesState:
    """A search under way. The first batch is the starting solutions, and random ones."""

    def __init__(self, settings: MAPElites, setup: Setup) -> None:
        self.elites = elites_of(settings, setup)
        self.layout, self.stream = setup.layout, setup.stream
        usual = math.isqrt(setup.budget) if setup.budget else _UNBUDGETED
        self.width = settings.batch or min(max(usual, _NARROWEST), _WIDEST)
        operators = settings.crossover, settings.crossover_rate, settings.mutation
        self.variation = Variation(self.layout, *operators)
        reals = [at for at, genes in enumerate(self.layout.blocks) if genes.kind is Kind.REAL]
        self.lined = reals if settings.crossover is None and settings.mutation is None else []
        self.batch = setup.first_batch(self.width)
        self.nearest: Pool | None = None

    def ask(self) -> Genomes:
        return self.batch

    def tell(self, costs: Floats, violations: Floats, spent: float) -> None:
        if self.elites.count:
            self.batch = self._breed(self.elites.store.genomes, self.elites.rows)
            return
        told = Pool(self.batch, costs, violations)
        self.nearest = (self.nearest.join(told) if self.nearest else told).best(_NEAREST)
        violations = self.nearest.violations
        if len(rows := np.flatnonzero((violations > 0) & (violations < FAILED))):
            self.batch = self._breed(self.nearest.genomes, rows)
        else:
            self.batch = self.layout.sample(self.stream, self.width)

    def _breed(self, parents: Genomes, rows: Indices) -> Genomes:
        picks = generator(self.stream).choice(rows, len(self.variation.picks_for(self.width)))
        children = take(parents, own := picks[: self.width])
        if len(self.lined) < len(children):
            self.variation.cross(parents, picks, children, self.stream)
            self.variation.mutate(children, self.stream)
        for at in self.lined:
            iso_line(self.stream, self.layout.blocks[at], parents[at], own, rows, children[at])
        if len(self.lined) < len(children):
            self._mutate_copies(children, take(parents, own))
        return children

    def _mutate_copies(self, children: Genomes, parents: Genomes) -> None:
        """Mutate again each child that equals its parent, on which a call would be wasted."""
        rows = np.arange(self.width)
        for _ in range(_MOST_MUTATIONS):
            both = (self.layout.identity(take(one, rows)) for one in (children, parents))
            same = [(new == old).all(axis=1) for new, old in zip(*both, strict=True)]
            if not len(rows := rows[np.logical_and.reduce(same)]):
                return
            self.variation.mutate(copies := take(children, rows), self.stream)
            for block, mutated in zip(children, copies, strict=True):
                block[rows] = mutated
