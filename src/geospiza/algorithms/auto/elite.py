"""The best distinct solutions so far, and new ones bred among neighbours."""

import numpy as np

from geospiza.algorithms.auto.mixed.memory import Memory
from geospiza.algorithms.others import Others
from geospiza.algorithms.relaxation import Relaxation
from geospiza.algorithms.symbols import Symbols
from geospiza.core.arrays import Floats, Genomes, Indices, concatenate, take
from geospiza.core.jit import helper, kernel
from geospiza.core.pool import Pool
from geospiza.core.random import Stream, below, generator
from geospiza.spaces.layout import Layout

_MOST_MEMBERS = 2000
_MOST_GENES = 2**21
# About so many genes are compared to find a neighbour.
_SEARCH_GENES = 800


class Elite:
    """The best eighth of all that has been evaluated, up to a limit.

    Attributes
    ----------
    count, infeasible
        How many individuals it has been offered, and how many of them were infeasible.
    """

    def __init__(self, layout: Layout, stream: Stream) -> None:
        self.stream, self.relaxation = stream, Relaxation(layout)
        self.symbols, self.mutation = Symbols(layout), Others(layout, ())
        self.most = max(4, min(_MOST_MEMBERS, _MOST_GENES // layout.size))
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
            joined = Pool(
                concatenate(*(part.genomes for part in parts)),
                np.concatenate([part.costs for part in parts]),
                np.concatenate([part.violations for part in parts]),
            )
            self.parts = [joined.best(min(self.most, 4 + self.count // 8))]
        return self.parts[0]

    def relatives(self, count: int) -> Genomes:
        """Return the fourth corners of parallelograms of neighbouring members.

        Where the good solutions lie along a thin ridge, these land on it too.
        """
        members, relaxation = self.members().genomes, self.relaxation
        known, spans = relaxation.points(members), relaxation.high - relaxation.low
        trios, tries = np.empty((count, 3), np.int64), 1 + _SEARCH_GENES // max(4, len(spans))
        _pick_trios(known / np.where(spans > 0, spans, 1), tries, trios, self.stream)
        a, b, corner = trios.T
        with np.errstate(over="ignore"):
            points = known[a] + (known[b] - known[corner])
        children = relaxation.genomes(points.clip(relaxation.low, relaxation.high))
        self.symbols.inherit(members, a, b, np.ones(count, bool), children, self.stream)
        return children

    def mutants(self, count: int) -> Genomes:
        """Return mutants of members, mostly of the very best. Some may be unchanged."""
        members = self.members()
        rows = len(members) * generator(self.stream).random(count) ** 8
        mutants = take(members.genomes, rows.astype(np.int64))
        self.mutation.mutate(mutants, self.stream)
        return mutants


class Kin:
    """A method that asks for nothing but the elite's relatives."""

    def __init__(self, elite: Elite, memory: Memory, width: int) -> None:
        self.elite, self.memory, self.width = elite, memory, width

    def ask(self) -> Genomes:
        relatives = self.elite.relatives(3 * self.width + 16)
        return take(relatives, self.memory.new_rows(relatives)[: self.width])

    def tell(self, told: Pool, share: float) -> bool:
        return False


@helper(inline=False)
def _nearest_of_some(points: Floats, row: int, tries: int, stream: Stream) -> int:
    nearest, least = row, np.inf
    for _ in range(1 + below(stream, tries)):
        other, distance = below(stream, len(points)), 0.0
        for gene in range(points.shape[1]):
            distance += abs(points[other, gene] - points[row, gene])
        if distance < least and other != row:
            nearest, least = other, distance
    return nearest


@kernel
def _pick_trios(points: Floats, tries: int, trios: Indices, stream: Stream) -> None:
    for trio in range(len(trios)):
        trios[trio, 2] = corner = below(stream, len(points))
        for side in range(2):
            trios[trio, side] = _nearest_of_some(points, corner, tries, stream)
