"""What a checkpoint says of its run, read from the plain tables and without the run's code."""

import functools
import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from geospiza.algorithms.quality_diversity.grid import NO_CELL, FeatureGrid
from geospiza.checkpoint.rows import value_of
from geospiza.checkpoint.store import Row, Store
from geospiza.core.arrays import Floats, Indices
from geospiza.core.dominance import uncovered
from geospiza.core.ranking import FAILED, best_first
from geospiza.evaluation.describe import columns
from geospiza.evaluation.info import Info
from geospiza.files.json_values import jsonable
from geospiza.results.runners_up import best_distinct


class Record:
    """A run as it stood at one moment.

    Attributes
    ----------
    rows
        The evaluations that were kept: all the costly ones, and a selection of cheap ones.
    values, violations
        Their scores, with a column of values for each objective.
    known, retries
        How many rows were known before the run, and how many calls were second or later tries.
    is_complete
        Whether every evaluation has its row.
    """

    def __init__(self, path: Path) -> None:
        with Store(path) as store, store.explaining():
            self.about, self.rows = store.about, store.rows()
            self.kind: str = self.about["kind"]
            self.directions: list[str] = self.about.get("directions", [])
            count = len(self.directions)
            self.values: Floats = np.array([value_of(row) for row in self.rows], float)
            self.values = self.values.reshape(len(self.rows), count)
            is_settled, self.path = store.is_settled(), path
            self.xs = [json.loads(row.x) for row in self.rows]
        unnamed = ["value"] if count == 1 else [f"objective {at}" for at in range(count)]
        self.names: list[str] = self.about.get("names") or unnamed
        # A noisy run's best are those that it measured, and their rows stand for the means.
        noise, places = (
            self.about.get("noise") or {},
            {row.number: at for at, row in enumerate(self.rows)},
        )
        self.measured = [places[number] for number in noise.get("numbers", [])]
        self.stderr = dict(zip(self.measured, noise.get("stderr", []), strict=True))
        for at, fun in zip(self.measured, noise.get("fun", []), strict=True):
            self.values[at], text = fun, json.dumps(fun) if count > 1 else fun
            self.rows[at] = self.rows[at]._replace(fun=text, violation=noise["violation"])
        self.costs = self.values * [1 if one == "min" else -1 for one in self.directions]
        self.violations: Floats = np.array([row.violation for row in self.rows], float)
        self.violations[np.isnan(self.values).any(axis=1)] = FAILED
        self.numbers: Indices = np.array([row.number for row in self.rows], np.int64)
        later = sum(row.tries for row in self.rows if not is_settled(row.number))
        self.nfev: int = self.about.get("nfev", 0) + later
        self.failed = [at for at, row in enumerate(self.rows) if row.error is not None]
        called = [row for row in self.rows if row.number > 0]
        self.known, self.retries = len(self.rows) - len(called), sum(r.tries - 1 for r in called)
        self.is_complete = len(called) + self.retries >= self.nfev

    @functools.cached_property
    def best(self) -> Indices:
        """The place in `rows` of the best or, with several objectives, of each on the front."""
        least = self.violations.min(initial=FAILED)
        nearest: Indices = np.flatnonzero((self.violations == least) & (least < FAILED))
        nearest = np.array(self.measured) if self.measured else nearest
        if len(nearest):
            costs = self.costs[nearest]
            nearest = nearest[uncovered(costs) if len(self.names) > 1 else [costs.argmin()]]
        return nearest

    @functools.cached_property
    def grid(self) -> FeatureGrid | None:
        """The cells of a run of `illuminate`."""
        return FeatureGrid(self.about["grid"]) if "grid" in self.about else None

    @functools.cached_property
    def elites(self) -> tuple[Indices, Indices]:
        """The filled cells of the `grid` in order, and the place in `rows` of the best in each."""
        assert self.grid is not None
        rows = np.flatnonzero((self.violations == 0) & (self.costs[:, 0] < FAILED))
        rows = rows[self.costs[rows, 0].argsort(kind="stable")]
        count, given = len(self.grid.axes), (self.features(at) for at in rows.tolist())
        features = [one if len(one) == count else [np.nan] * count for one in given]
        cells = self.grid.cells(np.array(features, float).reshape(-1, count))
        cells, firsts = np.unique(cells, return_index=True)
        return cells[cells != NO_CELL], rows[firsts[cells != NO_CELL]]

    def features(self, at: int) -> list[float]:
        """Return an evaluation's features, if it gave any."""
        return list(json.loads(self.rows[at].outputs or "{}").get("features", ()))

    def top(self, count: int) -> Indices:
        """Return the places of the best distinct solutions, by the first objective."""
        places = best_distinct(self.costs[:, 0], self.violations, self.xs.__getitem__, count)
        return np.array(places, np.int64)

    def is_logarithmic(self, column: str) -> bool:
        """Return whether a parameter, or an element such as ``x[2]``, has a log scale."""
        return column.partition("[")[0] in self.about["logarithmic"]

    def bounds(self, column: str) -> tuple[float, float] | None:
        """Return the range of a numeric parameter or element. Format 1 did not store them."""
        name, _, indices = column.partition("[")
        if name not in (ranges := self.about.get("ranges", {})):
            return None
        sides = [np.asarray(side) for side in ranges[name]]
        place = tuple(map(int, re.findall(r"\d+", indices)))
        if any(side.ndim not in (0, len(place)) for side in sides):
            return None
        low, high = (side.item(place[: side.ndim]) for side in sides)
        return low, high

    def outputs(self, at: int) -> dict[str, Any]:
        """Return an evaluation's info, and its objectives' values by name."""
        return self.info(at) | dict(zip(self.names, self.values[at].tolist(), strict=True))

    def excesses(self, rows: Iterable[int]) -> dict[str, list[Any]]:
        """Return the outcomes' columns, such as ``constraints[0]``, with None for a gap."""
        stored = [json.loads(self.rows[at].outputs or "{}") for at in rows]
        table = {}
        for kind in "constraints", "equalities", "features":
            lists = [one.get(kind, ()) for one in stored]
            for at in range(max(map(len, lists), default=0)):
                table[f"{kind}[{at}]"] = [one[at] if at < len(one) else None for one in lists]
        return table

    def improvements(self, objective: int) -> Indices:
        """Return the places of the evaluations that beat all before them in one objective."""
        order = best_first(self.costs[:, objective], self.violations)
        order = order[self.violations[order] < FAILED]
        return np.unique(np.minimum.accumulate(order))

    def info(self, at: int) -> Info:
        """Return what else an evaluation gave. Only the best have their large arrays."""
        text = self.rows[at].info or "{}"
        if '"$array"' not in text or at not in self.best:
            return Info.from_json(text)
        with Store(self.path) as store, store.explaining():
            return Info.from_json(text, store)

    def table(self) -> dict[str, list[Any]]:
        """Return a column for each parameter, objective and item of info."""
        if "record" in self.about:
            raise ValueError(f"a checkpoint of {self.kind} holds no evaluations for a table")
        own: dict[str, list[Any]] = dict(zip(self.names, self.values.T.tolist(), strict=True))
        own["feasible"] = (self.violations == 0).tolist()
        if self.grid is not None:
            own["elite"] = np.isin(range(len(self.rows)), self.elites[1]).tolist()
        own |= self.excesses(range(len(self.rows)))
        own["seconds"] = [row.seconds for row in self.rows]
        own["error"] = [row.error for row in self.rows]
        infos = [jsonable(self.info(at)) for at in range(len(self.rows))]
        for key in {key: None for info in infos for key in info}:
            own[f"info.{key}"] = [info.get(key) for info in infos]
        first = {"evaluation": self.numbers.tolist()}
        xs = columns(self.xs).items()
        return first | {f"x.{name}" if name in first | own else name: x for name, x in xs} | own

    def summary(self) -> dict[str, Any]:
        """Return the state of the run, its best and its failures, as plain data."""
        about = self.about
        summary = {name: about.get(name) for name in ("kind", "message", "seconds", "problem")}
        if "record" in about:
            return summary | {"best": about["record"]}
        summary |= {"nfev": self.nfev, "directions": self.directions, "objectives": self.names}
        summary |= self._found()
        failures = [
            {"evaluation": row.number, "x": x, "error": row.error, "traceback": row.traceback}
            for row, x in ((self.rows[at], self.xs[at]) for at in self.failed)
        ]
        return summary | {"failures": failures}

    def _found(self) -> dict[str, Any]:
        if self.grid is not None:
            rows = self.elites[1].tolist()
            elites = [self.solution(at) | {"features": self.features(at)} for at in rows]
            return {"coverage": len(elites) / self.grid.size, "elites": elites}
        best = [self.solution(at) for at in self.best.tolist()]
        return {"best": best[0] if best else None} if len(self.names) == 1 else {"front": best}

    def solution(self, at: int) -> dict[str, Any]:
        """Return an evaluation as plain data."""
        row: Row = self.rows[at]
        solution = {"evaluation": row.number, "x": self.xs[at], "fun": value_of(row)}
        if (errors := self.stderr.get(at)) is not None:
            solution["stderr"] = errors if len(errors) > 1 else errors[0]
        return solution | {"feasible": row.violation == 0, "info": self.info(at)}
