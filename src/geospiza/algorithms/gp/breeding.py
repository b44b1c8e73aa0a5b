"""Breeding programs by subtree crossover and mutation (Koza, 1992), without duplicates."""

import numpy as np

from geospiza.algorithms.algorithm import Setup
from geospiza.core.arrays import Genomes, take
from geospiza.core.seen import Seen, digests
from geospiza.operators.selection import hold_tournaments
from geospiza.operators.tree_mutation import TreeMutation
from geospiza.operators.variation import Variation

_CROSSOVER_RATE = 0.9
_TOURNAMENT = 2
# The programs remembered, and how often a duplicate is mutated before it is let through.
_REMEMBERED, _RETRIES = 2**17, 3


class Breeder:
    """Makes children, and remembers them so as to mutate any that it makes again."""

    def __init__(self, setup: Setup) -> None:
        self.layout, self.stream = setup.layout, setup.stream
        self.variation = Variation(setup.layout, None, _CROSSOVER_RATE, None)
        self.seen = Seen(_REMEMBERED)

    def children(self, parents: Genomes, count: int) -> Genomes:
        """Return `count` children of parents that come best first."""
        picks, places = self.variation.picks_for(count), np.arange(float(len(parents[0])))
        hold_tournaments(places, np.zeros_like(places), _TOURNAMENT, picks, self.stream)
        children = [np.empty((count, block.shape[1]), block.dtype) for block in parents]
        self.variation.cross(parents, picks, children, self.stream)
        self.variation.mutate(children, self.stream)
        rows, mutants = np.arange(count), children
        for _ in range(_RETRIES):
            self.seen.make_room(len(rows))
            rows = np.delete(rows, self.seen.number(digests(mutants))[1])
            if not len(rows):
                break
            mutants = take(children, rows)
            for at in self.layout.program_blocks:
                TreeMutation(1.0).apply(self.layout.blocks[at], mutants[at], self.stream)()
                children[at][rows] = mutants[at]
        return children
