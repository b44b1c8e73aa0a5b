"""Subspace search (block coordinate descent): some blocks vary, and the other genes are held."""

from dataclasses import replace

import numpy as np

from geospiza.algorithms.algorithm import Algorithm, Setup
from geospiza.algorithms.cmaes.cube import Cube
from geospiza.algorithms.cmaes.gaussian import Score
from geospiza.algorithms.local.ask_and_tell import Rounds
from geospiza.core.arrays import Genomes
from geospiza.core.pool import Pool
from geospiza.core.ranking import best_row
from geospiza.spaces.layout import Layout

# A round is cut into parts of about this many genes, so that memory stays linear in the genes.
_MOST_GENES_A_PART = 2**18


class SubspaceSearch:
    """Runs an algorithm on the blocks in `indices`, with the rest as in `base`, one individual."""

    def __init__(
        self,
        setup: Setup,
        algorithm: Algorithm,
        indices: list[int],
        base: Genomes,
        starts: Genomes,
    ) -> None:
        self.base, self.indices = base, indices
        places = (place for place in setup.layout.places if place.block in indices)
        layout = Layout(dict(enumerate(place.space for place in places)))
        initial = [starts[index] for index in indices]
        self.state = algorithm.start(replace(setup, layout=layout, initial=initial, screen=None))

    def ask(self) -> Genomes:
        parts = dict(zip(self.indices, self.state.ask(), strict=True))
        rows = len(parts[self.indices[0]])
        return [
            np.asarray(parts[index], block.dtype) if index in parts else block.repeat(rows, axis=0)
            for index, block in enumerate(self.base)
        ]

    def tell(self, told: Pool, share: float) -> bool:
        self.state.tell(told.costs, told.violations, share)
        return False


class RealSubspaceSearch:
    """Runs a search in rounds on one block of reals, with the rest as in `base`, one individual."""

    def __init__(self, rounds: Rounds, cube: Cube, block: int, base: Pool, width: int) -> None:
        self.rounds, self.cube, self.block, self.base = rounds, cube, block, base.genomes
        self.most = width * max(1, _MOST_GENES_A_PART // (cube.size * width))
        self.best = Score(base.violations.item(0), base.costs.item(0))
        self.told, self.scores = 0, np.empty((2, 0))

    def ask(self) -> Genomes:
        places = self.rounds.rows(self.told, min(self.told + self.most, self.rounds.count))
        return [
            self.cube.genomes(places)[0] if index == self.block else block.repeat(len(places), 0)
            for index, block in enumerate(self.base)
        ]

    def tell(self, told: Pool, share: float) -> bool:
        row = best_row(told.costs, told.violations)
        self.best = min(self.best, Score(told.violations.item(row), told.costs.item(row)))
        if not self.told:
            self.scores = np.empty((2, self.rounds.count))
        start, self.told = self.told, self.told + len(told)
        self.scores[0, start : self.told] = told.costs
        self.scores[1, start : self.told] = told.violations
        if self.told == self.rounds.count:
            self.told = 0
            self.rounds.learn(self.scores[0], self.scores[1], self.best)
        return not self.rounds.count
