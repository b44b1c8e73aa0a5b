"""Crossover and mutation of the genes that are not numbers, such as choices and permutations."""

import numpy as np

from geospiza.algorithms.other_genes import OtherGenes
from geospiza.algorithms.relaxation import NUMBERS
from geospiza.core.arrays import Array, Genomes
from geospiza.core.random import Stream
from geospiza.spaces.layout import Layout


class Symbols:
    """Passes these genes from parents to children.

    Attributes
    ----------
    share
        Their share of all the genes.
    """

    def __init__(self, layout: Layout) -> None:
        self.others = OtherGenes(layout, NUMBERS)
        self.indices, variation = self.others.indices, self.others.variation
        variation.crossovers = [one for one in variation.crossovers if one.block in self.indices]
        self.share = sum(layout.blocks[index].size for index in self.indices) / layout.size

    def inherit(
        self,
        parents: Genomes,
        bases: Array,
        mates: Array,
        crosses: Array,
        children: Genomes,
        stream: Stream,
    ) -> None:
        """Give each child the genes of its base, crossed with its mate's where `crosses` holds."""
        for index in self.indices:
            children[index][:] = parents[index][bases]
        if self.indices and crosses.any():
            picks = np.column_stack([bases[crosses], mates[crosses]]).ravel()
            brood = [np.empty((len(picks), block.shape[1]), block.dtype) for block in parents]
            self.others.variation.cross(parents, picks, brood, stream)
            for index in self.indices:
                children[index][crosses] = brood[index][::2]
