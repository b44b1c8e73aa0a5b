"""Multistart over the options of conditional choices: a short trust region search of each.

An option with more to tune looks worse at first, so the models alone would settle on another.
"""

import numpy as np

from geospiza.algorithms.bayesian.observations import Observations
from geospiza.algorithms.bayesian.trust_region import TrustRegion
from geospiza.algorithms.relaxation import NUMBERS
from geospiza.core.arrays import Array, Genomes, Indices, take
from geospiza.spaces.layout import Layout

Path = tuple[tuple[int, int, int], ...]
"""The block, the column and the pick of each selector on the way to an option."""

# A short search ends when its latest steps, so many more than it has numbers, gained this share
# of the costs' range or this share of what it lags behind the best.
_WINDOW, _TOLERANCE, _HOPELESS = 2, 0.01, 0.2


class Options:
    """Keeps track of the options that have numbers of their own.

    Attributes
    ----------
    paths
        The way to each.
    is_untuned, is_unswitched
        For each, whether it still lacks a local search, and a try within the best solution.
    """

    def __init__(self, layout: Layout, data: Observations) -> None:
        self.layout, self.data = layout, data
        places = zip(layout.places, layout.conditions, strict=True)
        paths = (
            tuple((selector.block, selector.columns.start, pick) for selector, pick in conditions)
            for place, conditions in places
            if conditions and place.space.genes.kind in NUMBERS
        )
        self.paths: list[Path] = list(dict.fromkeys(paths))
        self.is_untuned, self.is_unswitched = np.ones((2, len(self.paths)), bool)
        self.region: TrustRegion | None = None

    def next_step(self, best: int, scale: float) -> TrustRegion | Genomes | None:
        """Return the region to step in, a solution to try, or None if all options are tuned.

        Those that have done best come first. Each is tried within the best solution before its
        search, which then need not tune the shared parameters from scratch.
        """
        if region := self.region:
            window, gains = region.size + _WINDOW, region.gains
            least = max(_TOLERANCE * scale, _HOPELESS * region.gain(best))
            if region.radius and (len(gains) < window or sum(gains[-window:]) > least):
                return region
        self.region, rows = None, self.data.ranked()
        held = self._held(rows)
        while len(found := np.argwhere(held & self.is_untuned)):
            at, option = found[0].tolist()
            if self.is_unswitched[option]:
                self.is_unswitched[option] = False
                return self.switched(best, [self.paths[option]])
            self.is_untuned &= ~held[at]
            if self.data.freedom(rows[at]):
                self.region = TrustRegion(self.data, rows.item(at))
                break
        return self.region

    def switched(self, row: int, paths: list[Path]) -> Genomes:
        """Return copies of a row, each with one of these options at its best settings so far."""
        copies = self.completed(np.full(len(paths), row))
        for at, path in enumerate(paths):
            for block, column, pick in path:
                copies[block][at, column] = pick
        return copies

    def completed(self, rows: Indices) -> Genomes:
        """Return some rows, with each inactive gene as in the best row where it is active."""
        genomes = take(self.data.genomes, rows)
        if not self.layout.is_conditional:
            return genomes
        ranked = take(self.data.genomes, self.data.ranked())
        blocks = zip(
            genomes, self.layout.active(genomes), ranked, self.layout.active(ranked), strict=True
        )
        for block, is_active, known, was_active in blocks:
            best = np.take_along_axis(known, was_active.argmax(axis=0)[None], axis=0)
            np.copyto(block, best, where=~is_active & was_active.any(axis=0))
        return genomes

    def _held(self, rows: Indices) -> Array:
        """Return for each row and option whether the one has the other."""
        held = np.ones((len(rows), len(self.paths)), bool)
        for option, path in enumerate(self.paths):
            for block, column, pick in path:
                held[:, option] &= self.data.genomes[block][rows, column] == pick
        return held
