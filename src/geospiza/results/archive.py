"""Keeping the solutions that no other beats in every objective, in bounded memory."""

import math
from typing import NamedTuple

import numpy as np

from geospiza.core.arrays import Array, Floats, Genomes, Indices, bytes_per_row, take
from geospiza.core.dominance import covers, crowding, front_covers, uncovered
from geospiza.core.jit import helper, kernel
from geospiza.core.ranking import FAILED, to_costs
from geospiza.evaluation.batch import Batch
from geospiza.evaluation.info import Info
from geospiza.results.journal import Entry
from geospiza.spaces.layout import Layout

MOST_SOLUTIONS = 20_000
_MOST_BYTES = 64_000_000
_FEWEST_SOLUTIONS = 100
_LEAST_ROOM = 256


class Members(NamedTuple):
    """Solutions. A row of `stamps` holds an evaluation's number and its generation."""

    genomes: Genomes
    costs: Floats
    stamps: Indices

    def take(self, rows: Array | slice) -> "Members":
        """Return the solutions in `rows`: a view for a slice, otherwise a copy."""
        return Members(take(self.genomes, rows), self.costs[rows], self.stamps[rows])

    def entries(self, signs: Floats, violation: float, infos: dict[int, Info]) -> list[Entry]:
        """Return an entry for each, given the violation that they share and infos by number."""
        values, violations, entries = self.costs * signs, np.array([violation]), []
        for row, (number, generation) in enumerate(self.stamps.tolist()):
            one, own = slice(row, row + 1), {0: infos[number]} if number in infos else {}
            genomes = take(self.genomes, one)
            entries.append(Entry(number, generation, genomes, values[one], violations, own, {}))
        return entries


def sift(members: Members, limit: int) -> tuple[Indices, bool]:
    """Return at most `limit` uncovered rows in lexical order, and whether there were more."""
    rows = uncovered(members.costs)
    if len(rows) <= limit:
        return rows, False
    return rows[_spread_evenly(members.costs[rows], limit)], True


def _spread_evenly(costs: Floats, limit: int) -> Array:
    """Mark the ends of a front, and rows at equal steps of crowding distance along it."""
    distances = crowding(costs, np.zeros(len(costs), np.int64), np.arange(len(costs)))
    ends = np.isinf(distances)
    # A few wide gaps must not use up the steps.
    lengths = np.minimum(distances, np.quantile(distances[~ends], 0.9) + 1e-12).cumsum()
    steps = np.floor(lengths * ((limit - ends.sum()) / lengths[-1]))
    marked: Array = ends | (np.diff(steps, prepend=0) > 0)
    return marked


class Archive:
    """Holds every uncovered solution with the least violation so far, and some covered ones.

    A sorted front screens newcomers. Those that pass are appended, and only when the arrays are
    full is everything sifted into new ones. So rows never change, and a view of them is a snapshot.

    Attributes
    ----------
    ideal
        The least of each cost, then the violation that all the members have.
    infos
        The members' ``info``, by the number of the evaluation.
    thinned
        Whether uncovered solutions have been dropped to keep within `limit`.
    """

    def __init__(self, layout: Layout, signs: Floats) -> None:
        genomes: Genomes = [np.empty((0, genes.size), genes.dtype) for genes in layout.blocks]
        self.signs = signs
        fitting = min(MOST_SOLUTIONS, _MOST_BYTES // bytes_per_row(genomes))
        self.limit = max(fitting, _FEWEST_SOLUTIONS, 4 * len(signs))
        self.store = Members(genomes, np.empty((0, len(signs))), np.empty((0, 2), np.int64))
        self.screen: Floats = np.empty((len(signs), 0))
        self.ideal: Floats = np.full(len(signs) + 1, FAILED)
        self.infos: dict[int, Info] = {}
        self.size, self.thinned = 0, False

    def members(self) -> Members:
        """Return a view of all that is held."""
        return self.store.take(slice(self.size))

    def entries(self, after: float = -math.inf) -> list[Entry]:
        """Return the uncovered members whose evaluations have numbers above `after`."""
        members = self.members()
        rows = sift(members, self.limit)[0] if self.size else np.empty(0, np.int64)
        chosen = members.take(rows[members.stamps[rows, 0] > after])
        return chosen.entries(self.signs, self.ideal.item(-1), self.infos)

    def add(self, batch: Batch, generation: int) -> tuple[Floats, bool, bool]:
        """Return a batch's costs, whether any is uncovered, and whether `ideal` has moved."""
        costs, rows = np.empty_like(batch.values), np.empty(len(batch.done), np.int64)
        nearest = to_costs(batch.values, self.signs, costs, batch.violations)
        if batch.violations.item(nearest) < self.ideal.item(-1):
            self._rebuild(np.empty(0, np.int64), len(rows))
            self.ideal[:], self.thinned = FAILED, False
        elif self.size + len(rows) > len(self.store.costs):
            kept, thinned = sift(self.members(), self.limit)
            self._rebuild(kept, len(rows))
            self.thinned |= thinned
        store, start = self.store, self.size
        count, moved = _screen(costs, batch.violations, self.screen, self.ideal, rows)
        if not count:
            return costs, False, False
        self.size += count
        improved = _append(costs, rows, start, count, store.costs, self.screen.shape[1])
        _stamp(rows, store.stamps[start : self.size], batch.first, generation)
        for block, stored in zip(batch.genomes, store.genomes, strict=True):
            block.take(rows[:count], 0, stored[start : self.size], "clip")
        if batch.infos:
            passed = [row for row in rows[:count].tolist() if row in batch.infos]
            self.infos.update({batch.first + row: batch.infos[row] for row in passed})
        return costs, improved, moved

    def _rebuild(self, rows: Indices, arriving: int) -> None:
        """Move `rows`, a front in lexical order, to new arrays that have room for more."""
        self.size = size = len(rows)
        capacity = size + arriving + max(size, min(_LEAST_ROOM, self.limit))

        def moved(old: Array) -> Array:
            new = np.empty((capacity, old.shape[1]), old.dtype)
            old.take(rows, 0, new[:size], "clip")
            return new

        genomes, costs, stamps = self.store
        self.store = Members([moved(block) for block in genomes], moved(costs), moved(stamps))
        self.screen = self.store.costs[:size].T.copy()
        if self.infos:
            numbers = self.store.stamps[:size, 0].tolist()
            self.infos = {number: self.infos[number] for number in numbers if number in self.infos}


@kernel
def _screen(
    costs: Floats, violations: Floats, screen: Floats, ideal: Floats, rows: Indices
) -> tuple[int, bool]:
    """List the rows that pass. Return their number, and whether they moved the ideal point."""
    least = ideal[-1]
    for violation in violations:
        least = min(least, violation)
    count, moved, ideal[-1] = 0, least < ideal[-1], least
    for row in range(len(costs) if least < FAILED else 0):
        if violations[row] == least and not front_covers(screen, screen.shape[1], costs[row]):
            rows[count] = row
            count += 1
            for column in range(costs.shape[1]):
                if costs[row, column] < ideal[column]:
                    ideal[column], moved = costs[row, column], True
    return count, moved


@helper
def _any_covers(stored: Floats, start: int, stop: int, costs: Floats) -> bool:
    while stop > start and not covers(stored[stop - 1], costs):
        stop -= 1
    return stop > start


@kernel
def _append(
    costs: Floats, rows: Indices, start: int, count: int, stored: Floats, screened: int
) -> bool:
    """Store the rows that passed, and return whether any also escapes the earlier newcomers."""
    improved = False
    for index in range(count):
        newcomer = costs[rows[index]]
        improved = improved or not _any_covers(stored, screened, start, newcomer)
        for column in range(len(newcomer)):
            stored[start + index, column] = newcomer[column]
    return improved


@kernel
def _stamp(rows: Indices, stamps: Indices, first: int, generation: int) -> None:
    for index in range(len(stamps)):
        stamps[index, 0], stamps[index, 1] = first + rows[index], generation
