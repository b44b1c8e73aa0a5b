"""The default for several objectives: NSGA-II or III, sized to the budget and the space."""

import dataclasses
import math

import numpy as np

from geospiza.algorithms.algorithm import Setup, State
from geospiza.algorithms.elitist import ElitistState
from geospiza.algorithms.front_differences import WithDifferences
from geospiza.algorithms.nsga2 import Crowding
from geospiza.algorithms.nsga3 import Niching
from geospiza.core.arrays import Floats, Genomes, concatenate, take
from geospiza.core.pool import Pool
from geospiza.core.seen import Seen, digests
from geospiza.operators.variation import Variation
from geospiza.spaces.genes import Kind

_WIDTH, _WIDE_BUDGET = 32, 1000
_MOST_REMEMBERED = 2**18
_BREEDINGS = 8
# After so many fruitless draws for each solution known, one left untried is all but impossible.
_DRAWS_FOR_EACH_KNOWN = 20


def start(setup: Setup, batch: int | None) -> State:
    """Begin a search that asks for `batch` solutions at a time, or with None as suits it."""
    population = _population(setup)
    if batch is not None:
        population = batch * math.ceil(population / batch)
    for block, genes in enumerate(setup.layout.blocks):
        if genes.kind is Kind.REAL and (genes.low < genes.high).any():
            return WithDifferences(_elitist(setup, population), block, genes)
    return WithoutCopies(setup, population)


def _population(setup: Setup) -> int:
    """Return a small population: it converges sooner, and the result keeps what it lets go."""
    budget = setup.budget or 30_000
    if budget < _WIDE_BUDGET:
        return max(8, round(math.sqrt(budget)))
    return _WIDTH * min(max(round(math.sqrt(budget * (setup.objectives - 1)) / 100), 1), 8)


def _elitist(setup: Setup, population: int) -> ElitistState:
    judge = Crowding() if setup.objectives == 2 else Niching(setup.objectives, population)
    return ElitistState(setup, population, Variation(setup.layout, None, 1.0, None), judge)


class WithoutCopies:
    """Breeds again in place of children that have been tried, which on a discrete space is most."""

    def __init__(self, setup: Setup, width: int) -> None:
        self.layout, self.stream, self.width = setup.layout, setup.stream, width
        self.seen = Seen(max(_MOST_REMEMBERED, 4 * width))
        self._untried(setup.initial, len(setup.initial[0]))
        self.batch = self._filled(setup.initial)
        self.state = _elitist(
            dataclasses.replace(setup, initial=self.batch), min(width, len(self.batch[0]))
        )

    def ask(self) -> Genomes:
        if self.state.parents is None:
            return self.batch
        batch = take(self.batch, slice(0))
        for attempt in range(_BREEDINGS):
            children = self.state.ask()
            for _ in range(attempt):
                self.state.variation.mutate(children, self.stream)
            batch = concatenate(batch, self._untried(children, self.width - len(batch[0])))
            if len(batch[0]) == self.width:
                break
        self.batch = self._filled(batch)
        return self.batch

    def tell(self, costs: Floats, violations: Floats, spent: float) -> None:
        if self.state.parents is None:
            self.state.tell(costs, violations, spent)
        else:
            self.adopt(Pool(self.batch, costs, violations))

    def adopt(self, migrants: Pool) -> None:
        """Let evaluated individuals compete with the parents."""
        self.state.adopt(migrants)

    def _filled(self, batch: Genomes) -> Genomes:
        """Make up a batch with random untried solutions, as far as any are left."""
        fruitless, draws = 0, self.width
        while len(batch[0]) < self.width and fruitless <= _DRAWS_FOR_EACH_KNOWN * self.seen.count:
            found = self._untried(
                self.layout.sample(self.stream, draws), self.width - len(batch[0])
            )
            fruitless = 0 if len(found[0]) else fruitless + draws
            batch, draws = concatenate(batch, found), min(2 * draws, 4096)
        return batch

    def _untried(self, genomes: Genomes, most: int) -> Genomes:
        """Return up to `most` of the rows that have not been met, and remember just those."""
        keys, rows, start = digests(self.layout.identity(genomes)), np.empty(0, np.int64), 0
        self.seen.make_room(most)
        while start < len(keys) and len(rows) < most:
            stop = start + most - len(rows)
            rows = np.append(rows, start + self.seen.number(keys[start:stop])[1])
            start = stop
        return take(genomes, rows)
