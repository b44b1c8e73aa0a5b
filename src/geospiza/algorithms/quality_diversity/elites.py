"""The best solution so far in each cell, which a run's keeper fills and its algorithm reads."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from geospiza.algorithms.algorithm import Setup
from geospiza.algorithms.quality_diversity.grid import NO_CELL, FeatureGrid
from geospiza.core.arrays import Array, Floats, Genomes, Indices, take
from geospiza.core.jit import kernel
from geospiza.core.pool import Pool
from geospiza.spaces.layout import Layout

NO_SLOT = -1
_LEAST_ROOM = 1024


class Placed(NamedTuple):
    """Solutions with their features. A row of `stamps` is an evaluation's number and generation."""

    genomes: Genomes
    costs: Floats
    features: Floats
    stamps: Indices

    def take(self, rows: Array) -> "Placed":
        """Return a copy of the solutions in `rows`."""
        return Placed(
            take(self.genomes, rows), self.costs[rows], self.features[rows], self.stamps[rows]
        )


class Elites:
    """Filled cells are given slots, counted from 0, which they keep.

    A new elite is appended to `store`, and the replaced ones are dropped only when that is full and
    new arrays are made. So a row never changes, and a copy of `rows` is a snapshot.

    Attributes
    ----------
    count
        The number of filled cells.
    asked
        The slot of each solution in the algorithm's latest batch, or `NO_SLOT` if it has none or
        was not evaluated. An algorithm that wants them puts an array here.
    """

    def __init__(self, layout: Layout, grid: FeatureGrid) -> None:
        genomes: Genomes = [np.empty((0, genes.size), genes.dtype) for genes in layout.blocks]
        features, stamps = np.empty((0, len(grid.axes))), np.empty((0, 2), np.int64)
        self.store, self.grid = Placed(genomes, np.empty(0), features, stamps), grid
        self.asked: Indices | None = None
        self.count = self._used = 0
        self._slots = np.full(grid.size, NO_SLOT, np.int32)
        self._rows: Indices = np.empty(0, np.int64)

    @property
    def rows(self) -> Indices:
        """For each slot, the row of `store` that holds its elite."""
        return self._rows[: self.count]

    def add(
        self, new: Pool, features: Floats, cells: Indices, first: int, generation: int
    ) -> tuple[Indices, Indices]:
        """Keep those that beat their cells' elites. Return their rows, and the slots of all."""
        if self._used + len(cells) > len(self.store.costs):
            self._make_room(len(cells))
        store, start = self.store, self._used
        winners, slots = np.empty((2, len(cells)), np.int64)
        self.count, self._used = _compete(
            new.costs,
            cells,
            self._slots,
            self._rows,
            store.costs,
            self.count,
            start,
            winners,
            slots,
        )
        winners, span = winners[: self._used - start], slice(start, self._used)
        if len(winners):
            sources, targets = [*new.genomes, features], [*store.genomes, store.features]
            for source, target in zip(sources, targets, strict=True):
                source.take(winners, 0, target[span], "clip")
            store.stamps[span, 0], store.stamps[span, 1] = first + winners, generation
        return winners, slots

    def _make_room(self, arriving: int) -> None:
        capacity = self.count + arriving + max(self.count, min(_LEAST_ROOM, self.grid.size))

        def moved(old: Array) -> Array:
            new = np.zeros((capacity, *old.shape[1:]), old.dtype)
            old.take(self.rows, 0, new[: self.count], "clip")
            return new

        genomes, costs, features, stamps = self.store
        self.store = Placed(list(map(moved, genomes)), moved(costs), moved(features), moved(stamps))
        self._rows, self._used = np.arange(capacity), self.count


@kernel
def _compete(
    costs: Floats,
    cells: Indices,
    slot_of: Array,
    row_of: Indices,
    stored: Floats,
    count: int,
    start: int,
    winners: Indices,
    slots: Indices,
) -> tuple[int, int]:
    """Append the winners' costs from row `start`. Return the numbers of slots and rows in use."""
    used = start
    for row in range(len(cells)):
        slots[row] = NO_SLOT
        if cells[row] == NO_CELL:
            continue
        is_new = slot_of[cells[row]] == NO_SLOT
        if is_new:
            slot_of[cells[row]] = count
            count += 1
        slot = slots[row] = slot_of[cells[row]]
        if is_new or costs[row] < stored[row_of[slot]]:
            row_of[slot], stored[used], winners[used - start] = used, costs[row], row
            used += 1
    return count, used


@dataclass(frozen=True, eq=False)
class ArchiveSetup(Setup):
    """What an algorithm is told at the start of `illuminate`."""

    elites: Elites = field(kw_only=True)


def elites_of(algorithm: object, setup: Setup) -> Elites:
    """Return the run's elites, or refuse a run that keeps none."""
    if not isinstance(setup, ArchiveSetup):
        raise TypeError(f"algorithm {type(algorithm).__name__} is for illuminate")
    return setup.elites
