"""An elite archive (De Jong, 1975), from which stages start and batches are filled."""

import numpy as np

from geospiza.algorithms.algorithm import Setup
from geospiza.algorithms.neighbourhood_de import write_neighbourly_mutants
from geospiza.algorithms.other_genes import OtherGenes
from geospiza.algorithms.relaxation import Relaxation
from geospiza.algorithms.symbol_variation import Symbols
from geospiza.algorithms.untried_solutions import Untried
from geospiza.core.arrays import Genomes, concatenate, take
from geospiza.core.dominance import front_numbers, lexical_order
from geospiza.core.pool import Pool
from geospiza.core.random import generator

_MOST_MEMBERS, _MOST_GENES = 2000, 2**21
# About so many genes are compared to find a neighbour.
_SEARCH_GENES = 800
_MUTANT_ROUNDS = 3


class Elite:
    """The best eighth of all that has been evaluated, up to a limit.

    Attributes
    ----------
    count, infeasible
        How many individuals it has been offered, and how many of them were infeasible.
    """

    def __init__(self, setup: Setup) -> None:
        self.layout, self.stream = setup.layout, setup.stream
        self.relaxation, self.symbols = Relaxation(self.layout), Symbols(self.layout)
        self.mutation = OtherGenes(self.layout, ())
        self.most = max(2, min(_MOST_MEMBERS, _MOST_GENES // self.layout.size))
        self.parts: list[Pool] = []
        self.count = self.infeasible = self.unsorted = 0

    def add(self, pool: Pool) -> None:
        """Offer it evaluated individuals, to keep."""
        self.parts.append(pool)
        self.infeasible += int(np.count_nonzero(pool.violations))
        self.count += len(pool)
        self.unsorted += len(pool)
        if self.unsorted > 2 * self.most:
            self.members()

    def members(self) -> Pool:
        """Return the members, best first. Of equals the later come first, to cross plateaus."""
        if self.unsorted:
            parts, self.unsorted = self.parts[::-1], 0
            costs = np.concatenate([part.costs for part in parts])
            violations = np.concatenate([part.violations for part in parts])
            joined = Pool(concatenate(*(part.genomes for part in parts)), costs, violations)
            kept = 4 + self.count // 8
            if costs.ndim == 1:
                self.parts = [joined.best(min(self.most, kept))]
            else:
                fronts = front_numbers(costs, violations, lexical_order(costs, violations))
                kept = min(self.most, max(kept, int((fronts == 0).sum())))
                self.parts = [joined.take(fronts.argsort(kind="stable")[:kept])]
        return self.parts[0]

    def offspring(self, count: int, untried: Untried) -> Genomes:
        """Claim untried solutions: near the members while there are any, then from anywhere."""
        if not self.count:
            return untried.claim_random(count)
        found = untried.claim(self.recombined(2 * count), count - (count + 2) // 4)
        for _ in range(_MUTANT_ROUNDS):
            if missing := count - len(found[0]):
                found = concatenate(found, untried.claim(self._mutants(4 * missing + 4), missing))
        missing = count - len(found[0])
        return concatenate(found, untried.claim_random(missing)) if missing else found

    def recombined(self, count: int) -> Genomes:
        """Return members moved by the whole difference between two that are near them."""
        members, relaxation, stream = self.members().genomes, self.relaxation, self.stream
        known = relaxation.points(members)
        bases, mates = generator(stream).integers(len(known), size=(2, count))
        points, draws = np.empty((count, known.shape[1])), 1 + _SEARCH_GENES // (known.shape[1] + 1)
        weights = np.ones(count)
        write_neighbourly_mutants(known, bases, weights, relaxation.bounds, draws, points, stream)
        children = relaxation.genomes(points)
        self.symbols.inherit(members, bases, mates, np.ones(count, bool), children, stream)
        return children

    def _mutants(self, count: int) -> Genomes:
        """Return mutants of members, mostly of the very best. Some may be unchanged."""
        members = self.members()
        rows = len(members) * generator(self.stream).random(count) ** 8
        mutants = take(members.genomes, rows.astype(np.int64))
        self.mutation.mutate(mutants, self.stream)
        return mutants


class Recombination:
    """A method that asks for nothing but the elite's recombinations.

    On a lattice a whole difference between good points is a step along a thin valley, which a
    scaled and rounded one, as in L-SHADE, would miss.
    """

    def __init__(self, elite: Elite, population: int) -> None:
        self.elite, self.population = elite, population

    def ask(self) -> Genomes:
        return self.elite.recombined(self.population)

    def tell(self, told: Pool, share: float) -> bool:
        return False
