"""A steady-state genetic algorithm (Whitley, 1989), which breeds from the best at any time.

It gives a free worker something to do while another algorithm waits for the end of its generation.
Real genes take differential evolution's mutation, whose steps shrink as the best converge.
"""

import numpy as np

from geospiza.algorithms.differences import write_mutants
from geospiza.algorithms.islands import leaders
from geospiza.core.arrays import Genomes, take
from geospiza.core.pool import Pool
from geospiza.core.random import Stream, generator
from geospiza.operators.variation import Variation
from geospiza.spaces.genes import Kind
from geospiza.spaces.layout import Layout

# More parents explore more, and converge later.
_PARENTS = 24
_FEWEST_PARENTS = 4
_CROSSOVER_RATE = 0.7
_WEIGHTS = 0.3, 0.9


class SteadyState:
    """Breeds from the best of all that it has observed."""

    def __init__(self, layout: Layout, stream: Stream, evaluated: Pool) -> None:
        self.layout, self.stream = layout, stream
        self.variation = Variation(layout, None, _CROSSOVER_RATE, None)
        self.parents = leaders(evaluated, _PARENTS) if len(evaluated) else evaluated

    def observe(self, evaluated: Pool) -> None:
        self.parents = leaders(self.parents.join(evaluated), _PARENTS)

    def breed(self, count: int, mutations: int) -> Genomes:
        """Return children that are mutated so many times, or random ones while parents are few."""
        parents, rng = self.parents, generator(self.stream)
        if len(parents) < _FEWEST_PARENTS:
            return self.layout.sample(self.stream, count)
        # The parents are in order, so the least of three draws wins a tournament. A front has none.
        draws = 3 if parents.costs.ndim == 1 else 1
        picks = rng.integers(len(parents), size=(draws, len(self.variation.picks_for(count)))).min(
            0
        )
        children = take(parents.genomes, picks[:count])
        self.variation.cross(parents.genomes, picks, children, self.stream)
        for genes, points, mutants in zip(
            self.layout.blocks, parents.genomes, children, strict=True
        ):
            if genes.kind is Kind.REAL:
                pairs = rng.random((count, len(parents))).argsort(axis=1)[:, :2]
                trios = np.column_stack([picks[:count], pairs])
                weights = rng.uniform(*_WEIGHTS, count)
                write_mutants(points, trios, weights, genes.low, genes.high, mutants)
        for _ in range(mutations):
            self.variation.mutate(children, self.stream)
        return children
