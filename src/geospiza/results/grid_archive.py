"""What `illuminate` found."""

import functools
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from geospiza.algorithms.quality_diversity.elites import Placed
from geospiza.algorithms.quality_diversity.grid import FeatureGrid
from geospiza.core.arrays import Floats, Indices, take
from geospiza.core.checks import number
from geospiza.evaluation.info import Info
from geospiza.evaluation.outcome import Failure
from geospiza.results.journal import Entry, to_frame
from geospiza.results.keeper import Prefix, Summary, sign_of
from geospiza.spaces.layout import Layout

if TYPE_CHECKING:
    import pandas as pd

Milestone = tuple[int, int, int, float]
"""The evaluations, generations and filled cells so far, and the least cost."""


@dataclass(frozen=True, eq=False, repr=False)
class GridArchive:
    """The best feasible solution found in each cell, its elite, in the order of the cells.

    Of several with the same value, the first is kept. ``len(archive)`` counts the filled cells.

    Attributes
    ----------
    direction
        "min" or "max".
    nfev, nit
        The number of evaluations, and of whole generations.
    seed
        The seed that repeats the run.
    """

    direction: str
    nfev: int
    nit: int
    seed: int | None
    _summary: Summary = field(kw_only=True)
    _layout: Layout = field(kw_only=True)
    _grid: FeatureGrid = field(kw_only=True)
    _store: Placed = field(kw_only=True)
    _rows: Indices = field(kw_only=True)
    _infos: dict[int, Info] = field(kw_only=True)
    _unplaced: int = field(kw_only=True)
    _milestones: Prefix[Milestone] = field(kw_only=True)

    def __len__(self) -> int:
        return len(self._rows)

    def __repr__(self) -> str:
        lines = {"message": self.message, "success": self.success}
        lines |= {"coverage": f"{self.coverage:.4g} ({len(self):,} of {self._grid.size:,} cells)"}
        lines |= {"fun": f"{self.fun.min():.8g} to {self.fun.max():.8g}"} if len(self) else {}
        lines |= {"nfev": self.nfev, "nit": self.nit, "seed": self.seed}
        lines |= {"failures": len(self.failures)} if self.failures else {}
        return "\n".join(f"{name:>8}: {value}" for name, value in lines.items())

    @functools.cached_property
    def x(self) -> Any:
        """The solutions as the objective receives them: rows of an array, or else a list."""
        return self._layout.solutions(self._elites.genomes)

    @functools.cached_property
    def fun(self) -> Floats:
        """Their values."""
        return self._elites.costs * self._sign

    @functools.cached_property
    def features(self) -> Floats:
        """Their features as the objective gave them, with one row per solution."""
        return self._elites.features.copy()

    @functools.cached_property
    def cells(self) -> Indices:
        """Their cells, with one row per solution and an index from 0 for each feature."""
        return self._grid.indices(self._grid.cells(self._elites.features))

    @functools.cached_property
    def info(self) -> list[dict[str, Any]]:
        """The ``info`` of each one's `Outcome`."""
        return [dict(self._infos.get(one, {})) for one in self._elites.stamps[:, 0].tolist()]

    @property
    def coverage(self) -> float:
        """The share of the cells that are filled, from 0 to 1."""
        return len(self) / self._grid.size

    @property
    def success(self) -> bool:
        """Whether any cell is filled."""
        return len(self) > 0

    @property
    def message(self) -> str:
        """Why the run stopped, and how many features were NaN or beyond their range."""
        message = self._summary.message
        if not self.success:
            message = f"No feasible solution with a value and features was found. {message}"
        if self._unplaced:
            message += f" Solutions left out for a NaN or missing feature: {self._unplaced:,}."
        if outside := self._grid.count_outside(self._elites.features):
            message += f" Elites beyond a feature's range, kept in the nearest cell: {outside:,}."
        return message

    @functools.cached_property
    def failures(self) -> list[Failure]:
        """Each solution whose evaluation failed, after any retries."""
        return self._summary.failures()

    @functools.cached_property
    def history(self) -> "np.recarray[Any, Any]":
        """The ``nfev``, ``nit``, ``coverage`` and best ``fun`` whenever either of those improved.

        Past 10,000 rows the older ones are thinned.
        """
        rows = [
            (nfev, nit, filled / self._grid.size, cost * self._sign)
            for nfev, nit, filled, cost in self._milestones()
        ]
        fields = [("nfev", int), ("nit", int), ("coverage", float), ("fun", float)]
        return np.array(rows, fields).view(np.recarray)

    def qd_score(self, baseline: float) -> float:
        """Return the sum, over the cells, of how much better than `baseline` the elite is.

        `baseline` is the worst value of interest. An empty cell counts 0, as does a worse elite,
        so the score never falls as a run goes on.
        """
        costs, worst = self._store.costs[self._rows], self._sign * number("baseline", baseline)
        return float((worst - costs[costs < worst]).sum())

    def to_frame(self) -> "pd.DataFrame":
        """Return a table with one row per solution, as in `x`, indexed by evaluation number."""
        layout, entries = self._evaluations()
        return to_frame(entries, layout).loc[self._elites.stamps[:, 0]]

    def plot(self, ax: Any = None, features: tuple[int, int] | None = None) -> Any:
        """Draw a heat map with Matplotlib, on `ax` if given, and return the axes.

        `features` are the indices of the two to show, by default the first. A square shows the
        best value over any others. A grid of one feature is drawn as steps.
        """
        from geospiza.plot.heat_map import plot_heat_map

        return plot_heat_map(self._grid.axes, self.cells, self.fun, self.direction, ax, features)

    def _evaluations(self) -> tuple[Layout, list[Entry]]:
        return self._layout, entries_of(self._elites, np.array([self._sign]), self._infos)

    def _repr_html_(self) -> str:
        from geospiza.results.markup import front_view

        features = {f"features[{at}]": one for at, one in enumerate(self.features.T)}
        return front_view(self, self.x, {f"fun ({self.direction})": self.fun} | features)

    @property
    def _sign(self) -> float:
        return sign_of(self.direction)

    @functools.cached_property
    def _elites(self) -> Placed:
        # Put off until needed, as a callback gets an archive in every generation.
        cells = self._grid.cells(self._store.features[self._rows])
        return self._store.take(self._rows[cells.argsort()])


def entries_of(elites: Placed, signs: Floats, infos: dict[int, Info]) -> list[Entry]:
    """Return an entry for each elite, given infos by the number of the evaluation."""
    values, feasible, entries = elites.costs * signs, np.zeros(1), []
    for row, (first, generation) in enumerate(elites.stamps.tolist()):
        one, info = slice(row, row + 1), {0: infos[first]} if first in infos else {}
        rest = values[one], feasible, info, {"features": elites.features[one]}
        entries.append(Entry(first, generation, take(elites.genomes, one), *rest))
    return entries
