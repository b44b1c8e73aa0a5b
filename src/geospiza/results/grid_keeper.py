"""Collecting the best solution in each cell of a grid of features."""

import dataclasses
import math
from typing import Any

import numpy as np

from geospiza.algorithms.algorithm import Setup
from geospiza.algorithms.quality_diversity.elites import ArchiveSetup, Elites
from geospiza.algorithms.quality_diversity.grid import NO_CELL, Axis, FeatureGrid
from geospiza.core.arrays import Floats, Indices
from geospiza.core.pool import Pool
from geospiza.core.ranking import FAILED, to_costs
from geospiza.evaluation.batch import Batch, Purpose
from geospiza.evaluation.info import Info
from geospiza.results.grid_archive import GridArchive, Milestone, entries_of
from geospiza.results.journal import Entry
from geospiza.results.keeper import Prefix, Summary, sign_of
from geospiza.spaces.layout import Layout

_LONGEST_HISTORY = 10_000


class GridKeeper:
    """The `Keeper` for `illuminate`.

    Attributes
    ----------
    unplaced
        How many feasible solutions with a value had no cell, as a feature was NaN or missing.
    """

    shape: tuple[int, ...] = ()

    def __init__(self, layout: Layout, grid: FeatureGrid, direction: str) -> None:
        self.layout, self.grid, self.direction = layout, grid, direction
        self.signs = np.array([sign_of(direction)])
        self.clear()

    @property
    def axes(self) -> list[Axis]:
        return self.grid.axes

    def extend(self, setup: Setup) -> Setup:
        given = {one.name: getattr(setup, one.name) for one in dataclasses.fields(setup)}
        return ArchiveSetup(**given, elites=self.elites)

    def clear(self) -> None:
        self.elites = Elites(self.layout, self.grid)
        self.infos: dict[int, Info] = {}
        self.history: list[Milestone] = []
        self.cost, self.unplaced, self._calls, self._has_features = FAILED, 0, 0, False

    def record(self, batch: Batch, generation: int) -> tuple[Floats, bool]:
        elites, costs = self.elites, np.empty_like(batch.values)
        to_costs(batch.values, self.signs, costs, batch.violations)
        features, cells = self._place(batch, costs)
        filled, pool = elites.count, Pool(batch.genomes, costs, batch.violations)
        winners, slots = elites.add(pool, features, cells, batch.first, generation)
        if elites.asked is not None and batch.purpose is Purpose.ASKED:
            elites.asked[slice(None) if batch.rows is None else batch.rows] = slots
        self._calls = max(self._calls, batch.first - 1 + len(costs))
        if not len(winners):
            return costs, False
        if batch.infos:
            self._keep_infos(batch, winners)
        if (least := float(costs[winners].min())) < self.cost or elites.count > filled:
            self.cost = min(self.cost, least)
            if len(self.history) >= _LONGEST_HISTORY:
                self.history = self.history[::2]
            self.history.append((self._calls, generation, elites.count, self.cost))
        return costs, True

    def entries(self) -> list[Entry]:
        return self.winners(-math.inf)

    def winners(self, after: float) -> list[Entry]:
        store, rows = self.elites.store, self.elites.rows
        return entries_of(store.take(rows[store.stamps[rows, 0] > after]), self.signs, self.infos)

    def plain_history(self) -> Any:
        return {"milestones": np.array(self.history, float), "unplaced": self.unplaced}

    def restore_history(self, plain: Any) -> None:
        milestones, self.unplaced = plain["milestones"].tolist(), plain["unplaced"]
        self.history = [(int(nfev), int(nit), int(n), cost) for nfev, nit, n, cost in milestones]

    def has_reached(self, target: float) -> bool:
        """An archive has no one value to compare, so `illuminate` refuses a target."""
        return False

    def describe(self) -> str:
        filled = f"{self.elites.count:,} of {self.grid.size:,} cells"
        return filled + f", best {self.cost * self.signs.item():.6g}" * (self.elites.count > 0)

    def result(self, summary: Summary) -> GridArchive:
        return GridArchive(
            *(self.direction, summary.nfev, summary.nit, summary.seed),
            _summary=summary,
            _layout=self.layout,
            _grid=self.grid,
            _store=self.elites.store,
            _rows=self.elites.rows.copy(),
            _infos=self.infos,
            _unplaced=self.unplaced,
            _milestones=Prefix(self.history),
        )

    def _place(self, batch: Batch, costs: Floats) -> tuple[Floats, Indices]:
        """Return a batch's features and cells. A solution that should have had a cell fails."""
        features = batch.outputs().get("features", np.empty((len(costs), 0)))
        usable = (batch.violations == 0) & (costs < FAILED)
        given, wanted = features.shape[1], len(self.axes)
        self._has_features |= given == wanted
        if given > wanted or (not self._has_features and usable.any()):
            source = "f" if batch.first > 0 else "known"
            raise ValueError(
                f"{source} must give Outcome(value, features=[...]) with a feature for each "
                f"(low, high, cells): the grid has {wanted}, and {source} gave {given or 'none'}"
            )
        cells = self.grid.cells(features)
        if (unplaced := usable & (cells == NO_CELL)).any():
            self.unplaced += int(unplaced.sum())
            costs[unplaced] = batch.violations[unplaced] = FAILED
        cells[~usable] = NO_CELL
        return features, cells

    def _keep_infos(self, batch: Batch, winners: Indices) -> None:
        own = (row for row in winners.tolist() if row in batch.infos)
        self.infos.update({batch.first + row: batch.infos[row] for row in own})
        if len(self.infos) > 2 * self.elites.count:
            # A new dict, as earlier results read the old one.
            numbers = self.elites.store.stamps[self.elites.rows, 0].tolist()
            self.infos = {number: self.infos[number] for number in numbers if number in self.infos}
