"""Genetic mutation for the genes that a method has no step of its own for, such as EP's bits."""

from collections.abc import Collection

import numpy as np

from geospiza.core.arrays import Array, Genomes, take
from geospiza.core.random import Stream
from geospiza.operators.variation import MutationSetting, Variation
from geospiza.spaces.genes import Kind
from geospiza.spaces.layout import Layout

# Some genes cannot change: a choice of one option, or any gene under a rate of 0.
_MOST_TRIES = 30


class OtherGenes:
    """Mutates the blocks of a space that are not of the kinds in `handled`.

    Attributes
    ----------
    indices
        Which blocks these are.
    overruled
        Whether `mutation` names an operator for one of the other blocks, which is not applied.
    """

    def __init__(
        self, layout: Layout, handled: Collection[Kind], mutation: MutationSetting = None
    ) -> None:
        self.indices = [at for at, genes in enumerate(layout.blocks) if genes.kind not in handled]
        self.variation = variation = Variation(layout, None, 1.0, mutation)
        defaults = Variation(layout, None, 1.0, None).mutations
        usual = [one.operator for one in defaults if one.block not in self.indices]
        given = [one.operator for one in variation.mutations if one.block not in self.indices]
        self.overruled = given != usual
        variation.mutations = [one for one in variation.mutations if one.block in self.indices]

    def mutate(self, genomes: Genomes, stream: Stream) -> None:
        """Mutate in place, at the operators' own rates."""
        self.variation.mutate(genomes, stream)

    def change(self, genomes: Genomes, rows: Array, stream: Stream) -> None:
        """Mutate some rows in place, again and again until each differs from what it was."""
        for _ in range(_MOST_TRIES if self.variation.mutations else 0):
            if not len(rows):
                return
            mutants, is_same = take(genomes, rows), np.ones(len(rows), bool)
            self.variation.mutate(mutants, stream)
            for index in self.indices:
                is_same &= (mutants[index] == genomes[index][rows]).all(axis=1)
                genomes[index][rows] = mutants[index]
            rows = rows[is_same]
