"""Domain reduction (Stander and Craig, 2002), where the bounds only stand in for infinity.

Every step of a search is a share of its box. Where the best point is tiny beside that, differences
are too coarse and rounding blurs the genes.
"""

from dataclasses import replace

import numpy as np

from geospiza.core.arrays import Array, Floats, Genomes
from geospiza.core.random import Stream, generator
from geospiza.spaces.genes import Genes, Kind
from geospiza.spaces.layout import Layout
from geospiza.spaces.real import Real

# In multiples of a gene's magnitude, or of 1: a range that is loose, and the small box's reach.
_LOOSE, _REACH = 300, 10


def _are_loose(genes: Genes, point: Floats) -> Array:
    loose: Array = (genes.high - genes.low) / _LOOSE > np.maximum(np.abs(point), 1)
    return loose


def landmarks(layout: Layout, stream: Stream) -> Genomes:
    """Return a solution with its reals in the middle, and in a vast box one with modest reals."""
    genomes, count = layout.sample(stream, 2), 1
    for genes, block in zip(layout.blocks, genomes, strict=True):
        if genes.kind is Kind.REAL:
            block[:] = genes.low + (genes.high - genes.low) / 2
            modest = np.clip(generator(stream).uniform(0.1, 1, genes.size), genes.low, genes.high)
            loose = _are_loose(genes, modest)
            block[1, loose], count = modest[loose], 2 if loose.any() else 1
    return [block[:count] for block in genomes]


def box_round(genes: Genes, point: Floats) -> Layout:
    """Return the whole box, or a small one round `point` if most genes that can be are loose."""
    possible, loose = _are_loose(genes, np.clip(0, genes.low, genes.high)), _are_loose(genes, point)
    loose &= 2 * loose.sum() >= possible.sum()
    reach = np.where(loose, np.maximum(np.abs(point), 1), np.inf) * _REACH
    low, high = np.maximum(point - reach, genes.low), np.minimum(point + reach, genes.high)
    # A `Real` would check a million bounds one by one.
    space = Real(0, 1, genes.size)
    space.genes = replace(genes, low=low, high=high)
    return Layout(space)
