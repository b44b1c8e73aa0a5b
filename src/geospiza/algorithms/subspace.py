"""Searching some blocks of a space while the other genes are held."""

from dataclasses import replace

import numpy as np

from geospiza.algorithms.algorithm import Algorithm, Setup
from geospiza.core.arrays import Genomes
from geospiza.core.pool import Pool
from geospiza.spaces.layout import Layout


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
