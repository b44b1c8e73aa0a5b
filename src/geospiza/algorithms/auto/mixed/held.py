"""Searching some blocks of a space while the other genes are held."""

from dataclasses import replace

import numpy as np

from geospiza.algorithms.algorithm import Algorithm, Setup
from geospiza.core.arrays import Array, Genomes
from geospiza.core.pool import Pool
from geospiza.spaces.genes import Genes, Kind
from geospiza.spaces.layout import Layout

# A search in floats tells neighbouring integers apart with ease up to this far from its middle.
_EXACT_REACH = 2**40


class Held:
    """Runs an algorithm on the blocks in `indices`, with the rest as in `base`, one individual.

    With `zooms`, vast integers are searched only near the base, where floats are exact.
    """

    def __init__(
        self,
        setup: Setup,
        algorithm: Algorithm,
        indices: list[int],
        base: Genomes,
        starts: Genomes,
        zooms: bool = False,
    ) -> None:
        self.base, self.indices = base, indices
        places = (place for place in setup.layout.places if place.block in indices)
        layout = Layout(dict(enumerate(place.space for place in places)))
        if zooms:
            centres = (base[index][0] for index in indices)
            layout.blocks = tuple(map(_zoomed, layout.blocks, centres))
        initial = [starts[at].astype(g.dtype) for at, g in zip(indices, layout.blocks, strict=True)]
        self.state = algorithm.start(replace(setup, layout=layout, initial=initial))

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


def is_vast(genes: Genes) -> Array:
    """Return which genes are integers of so wide a range that floats would blur them."""
    reach = genes.high / 2 - np.where(genes.log, 0, genes.low / 2)
    vast: Array = (genes.kind is Kind.INTEGER) & (reach > _EXACT_REACH)
    return vast


def _zoomed(genes: Genes, centre: Array) -> Genes:
    low, high, vast = genes.low.copy(), genes.high.copy(), is_vast(genes)
    for gene in np.flatnonzero(vast):
        low[gene] = max(int(low[gene]), int(centre[gene]) - _EXACT_REACH)
        high[gene] = min(int(high[gene]), int(centre[gene]) + _EXACT_REACH)
    return replace(genes, low=low, high=high, log=genes.log & ~vast)
