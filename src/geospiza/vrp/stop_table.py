"""A dispatcher's table of stops, with the vehicles and matrices that go with it."""

import dataclasses
import math
import os
from pathlib import Path
from typing import Any

import numpy as np

from geospiza.core.arrays import Floats
from geospiza.core.checks import number, one_of
from geospiza.core.extras import needs_extra
from geospiza.files.table_options import explaining_options, find_name
from geospiza.files.tables import TableError, find_column, locate, read_table, refuse_errors
from geospiza.files.workbooks import WORKBOOK_SUFFIXES
from geospiza.places import tables
from geospiza.places.distances import MATRIX
from geospiza.places.places import Places
from geospiza.places.tables import words_of
from geospiza.vrp import columns
from geospiza.vrp.hours import minutes, window
from geospiza.vrp.problem import Problem
from geospiza.vrp.vehicle import Vehicle
from geospiza.vrp.vehicle_table import vehicles_in

_ROLES = {
    "window": columns.WINDOW,
    "earliest": columns.EARLIEST,
    "latest": columns.LATEST,
    "service": "service unload unloading to dwell handling duration minutes",
    "penalty": "penalty prize skip skipping if skipped",
}
_LOADS = {"demand", "load", "weight", "kg", "lb", "lbs", "tonnes", "volume", "m3", "m³", "litres"}
_LOADS |= {"liters", "quantity", "qty", "pallets", "parcels", "packages", "boxes", "crates"}
_LOADS |= {"cases", "cartons", "items", "units", "tons"}
_NOT_LOADS = {"id", "type", "price", "cost", "value", "time", "min", "minutes", "unit"}
_DEPOTS = {"depot", "warehouse", "hub"}
_FLEETS = {"vehicles", "fleet", "vans", "trucks"}
_OF_VEHICLES = "max_duration", "open_route", "fixed_cost", "distance_cost", "hourly_cost"
_OF_ALL_FILES = "encoding", "separator", "decimal", "thousands", "missing"
_OWN = "vehicles", "capacity", "shift", "depot", "speed", "distances", "durations", "seconds"
_OWN_COLUMNS = "name", "demand", "earliest", "latest", "service", "penalty", "ignore"


def read_stops(source: Any, options: dict[str, Any]) -> Problem:
    """Return the problem of a file or a DataFrame. `read` describes the options."""
    return _StopTable(source, options).problem()


class _StopTable:
    """A table of stops while it is read.

    Attributes
    ----------
    given, saved_as
        The options that describe the problem, and those that say how the files are saved.
    roles, loads
        The column of each role, and the columns that may be demands.
    """

    def __init__(self, source: Any, options: dict[str, Any]) -> None:
        self.given = {
            key: options.pop(key) for key in _OWN + _OWN_COLUMNS + _OF_VEHICLES if key in options
        }
        self.path = Path(source) if isinstance(source, str | os.PathLike) else None
        self.sheets = _sheet_names(self.path)
        self.saved_as = {key: options[key] for key in _OF_ALL_FILES if key in options}
        if self.path is None:
            self.coordinates = tables.pop_coordinates(options)
            self.table = self.original = tables.table_of_frame(source)
            for key in options:
                one_of("an option for a DataFrame", key, _OWN + _OWN_COLUMNS + _OF_VEHICLES)
        else:
            self._choose_sheets(options)
            name = self.given.get("name")
            self.table, self.original, self.coordinates = tables.read_rows(source, name, options)
        if not len(self.table):
            raise TableError(f"{self.table.attrs['source']} has no stops")
        in_minutes = "speed" in self.given or "shift" in self.given or self.given.get("seconds")
        self.times = columns.Times(bool(in_minutes))
        self._find_columns()
        refuse_errors(self.table, self.roles.values())

    def problem(self) -> Problem:
        table, given = self.table, self.given
        places, durations = self._places()
        self.times.by_the_clock |= places.in_degrees
        fields: dict[str, Any] = {**self.times.hours(table, self.roles)}
        vehicles = self._vehicles()
        for role, convert in (("service", minutes), ("penalty", number)):
            default = convert(role, given[role]) if role in given else None
            cells: list[Any] = [None] * len(table)
            if role in self.roles:
                read = self.times.durations if role == "service" else columns.numbers_in
                cells = list(read(table, self.roles[role]))
            fields[role] = [default if cell is None or cell != cell else cell for cell in cells]
        self.times.check()
        demand = {load: columns.numbers_in(table, load) for load in self.loads}
        problem = Problem(
            places,
            vehicles,
            demand={
                load: np.nan_to_num(values, posinf=math.inf) for load, values in demand.items()
            },
            depots=self._depots(places, vehicles, list(demand.values())),
            speed=given.get("speed"),
            durations=durations,
            by_the_clock=self.times.by_the_clock,
            **fields,
        )
        for (load, values), limits in zip(demand.items(), problem.capacity.T, strict=True):
            for row in problem.stops[np.isnan(values[problem.stops]) & (limits.min() < math.inf)]:
                raise TableError(f"{locate(table, row, load)}: there is no value; 0 is no load")
        return problem

    def _choose_sheets(self, options: dict[str, Any]) -> None:
        """A sheet named like "vehicles" has those, and the one that is left has the stops."""
        fleets = [sheet for sheet in self.sheets if words_of(sheet) & _FLEETS]
        if len(fleets) == 1 < len(self.sheets) and fleets[0] != options.get("sheet"):
            self.given.setdefault("vehicles", fleets[0])
        named = {source.casefold() for source in self.given.values() if isinstance(source, str)}
        rest = [one for one in self.sheets if one.casefold() not in named and one not in fleets]
        if len(rest) == 1 < len(self.sheets):
            options.setdefault("sheet", rest[0])

    def _find_columns(self) -> None:
        """Settle the columns that the options name, and then the others by their own names."""
        table, given, capacity = self.table, self.given, self.given.get("capacity")
        self.roles = {
            role: find_column(table, given.pop(role))
            for role in ("earliest", "latest", "service", "penalty")
            if isinstance(given.get(role), str) and not given[role][:1].isdigit()
        }
        for role in given.keys() & {"earliest", "latest"}:
            raise ValueError(f"{role} names a column; for the vehicles' hours, give a shift")
        loads = [self._load_column(name) for name in _listed(given.get("demand"))]
        if isinstance(capacity, dict):
            given["capacity"] = {self._load_column(name): most for name, most in capacity.items()}
            if len(given["capacity"]) < len(capacity):
                raise ValueError(f"capacity names one column twice: {list(capacity)}")
            loads = loads or list(given["capacity"])
        self.loads = loads.copy()
        others = [*self.coordinates.values(), *_listed(given.get("name"))]
        taken = {*self.roles.values(), *self.loads, *(find_column(table, name) for name in others)}
        free = [name for name in self._not_ignored(table) if name not in taken]
        unsettled = [name for name in free if columns.role_of(name, _ROLES) not in self.roles]
        self.roles |= columns.find_roles(table, unsettled, _ROLES)
        free = [name for name in free if name not in self.roles.values()]
        for name in free:
            if not loads and words_of(name) & _LOADS and not words_of(name) & _NOT_LOADS:
                self.loads.append(name)
            elif columns.holds_times(table[name]):
                raise TableError(
                    f"{table.attrs['source']}: cannot tell what the times in {name!r} are; name "
                    "it with --earliest, --latest or --service, or leave it out with --ignore"
                )

    def _load_column(self, name: str) -> str:
        """Return the column of a load, which may add a unit to its name, as "Weight (kg)" does."""
        words = words_of(name)
        alike = [one for one in self.table if words <= words_of(one) <= words | _LOADS]
        return str(alike[0]) if len(alike) == 1 else find_column(self.table, name)

    def _not_ignored(self, table: Any) -> list[str]:
        ignored = {name.casefold() for name in _listed(self.given.get("ignore"))}
        return [
            name for name in table if name.casefold() not in ignored and table[name].notna().any()
        ]

    def _places(self) -> tuple[Places, Floats | None]:
        """Return the places, and the matrix of durations if there is one."""
        given, name = self.given, self.given.get("name")
        table = self.table.drop(columns=[*self.roles.values(), *self.loads])
        has_matrix = "distances" in given or "durations" in given
        if has_matrix and not self.coordinates and not tables.has_coordinates(table):
            places = Places(np.zeros((len(table), 0)), MATRIX)
            places = tables.with_names(places, table, self.original, name)
        else:
            places = tables.places_in_table(Places, table, self.original, name, self.coordinates)
        distances, durations = (self._matrix(key, places) for key in ("distances", "durations"))
        if durations is not None and given.get("seconds"):
            durations = durations / 60
        if distances is None and not places.data.size:
            distances = durations
        if distances is not None:
            places = dataclasses.replace(places, data=distances, kind=MATRIX)
        return dataclasses.replace(places, name=self.path.stem if self.path else ""), durations

    def _matrix(self, key: str, places: Places) -> Floats | None:
        """Return a matrix in the order of the stops. An array is taken to be in that order."""
        if (source := self.given.get(key)) is None:
            return None
        if isinstance(source, str | os.PathLike):
            matrix = tables.matrix_in_table(self._other_table(source))
        elif list(getattr(source, "columns", range(len(source)))) != list(range(len(source))):
            matrix = tables.places_in_frame(Places, source)
        else:
            matrix = Places.from_matrix(source)
        if matrix.kind != MATRIX or (matrix.names is None and len(matrix) != len(places)):
            raise ValueError(
                f"{key} must have a row and a column for each of the {len(places):,} places"
            )
        if matrix.names is None:
            return matrix.data
        labels, known = places.names or (), set(matrix.names)
        if places.ids and not known.issuperset(labels) and known.issuperset(places.ids):
            labels = places.ids
        rows = [matrix.find(label, key) for label in labels]
        return matrix.data[np.ix_(rows, rows)]

    def _other_table(self, source: str | os.PathLike[str], **options: Any) -> Any:
        """Read a sheet of the stops' workbook, or else another file that is saved in their way."""
        if self.path and str(source).casefold() in map(str.casefold, self.sheets):
            options["sheet"] = find_name(self.sheets, str(source), str(self.path))
            source = self.path
        shared = ", ".join(f"--{name}" for name in _OF_ALL_FILES)
        with explaining_options(f"Only {shared} apply to this table; mend anything else in it."):
            return read_table(source, **self.saved_as, **options)

    def _vehicles(self) -> list[Vehicle]:
        given, source = self.given, self.given.get("vehicles")
        defaults = {key: given[key] for key in _OF_VEHICLES if key in given}
        if "shift" in given:
            defaults["earliest"], defaults["latest"] = window("shift", given["shift"])
        if "capacity" in given:
            if not self.loads:
                raise TableError(
                    f"{self.table.attrs['source']}: found no column of loads; name it with --demand"
                )
            limits = Vehicle(capacity=given["capacity"]).capacities(self.loads)
            defaults["capacity"] = dict(zip(self.loads, limits, strict=True))
        if source is None or isinstance(source, int | float | np.number):
            defaults["count"] = source
            return [Vehicle(**defaults)]
        if isinstance(source, str | os.PathLike):
            table = self._other_table(source, needed=lambda _: False)
        elif hasattr(source, "columns"):
            table = tables.table_of_frame(source)
        elif defaults:
            raise ValueError(f"give {next(iter(defaults))} to each Vehicle, and not beside them")
        else:
            return _listed(source)
        refuse_errors(table, self._not_ignored(table))
        return vehicles_in(table, self._not_ignored(table), self.loads, self.times, defaults)

    def _depots(self, places: Places, vehicles: list[Vehicle], loads: list[Floats]) -> Any:
        """Return the depots: those that the options or the table name, or else the first row."""
        if "depot" in self.given:
            return _listed(self.given["depot"])
        table, is_empty = self.table, np.nansum([np.zeros(len(places)), *loads], axis=0) == 0
        marked = np.zeros(len(places), bool)
        for name in self._not_ignored(table):
            words = words_of(name)
            if words <= {"is", "depot"} and "depot" in words:
                marked |= [bool(flag) for flag in columns.flags_in(table, name)]
            elif words & {"type", "kind", "role"}:
                marked |= [str(cell).strip().casefold() in _DEPOTS for cell in table[name]]
        if not marked.any():
            # A customer may be called "Home Depot", but it then has a load.
            spelled = [words_of(name) for name in places.names or ()]
            marked = is_empty & [
                bool(words & _DEPOTS if loads else words <= _DEPOTS) for words in spelled
            ]
        if marked.any() or all(getattr(one, "depot", None) is not None for one in vehicles):
            return marked
        if not is_empty[0]:
            raise TableError(
                f"{table.attrs['source']}: cannot tell which place is the depot, as the first "
                "has a load; name it with --depot"
            )
        return np.arange(len(places)) == 0


def _listed(given: Any) -> list[Any]:
    return [] if given is None else list(given) if isinstance(given, list | tuple) else [given]


def _sheet_names(path: Path | None) -> list[str]:
    """Return a workbook's sheets. If it is damaged, reading the table will say so."""
    if path is None or path.suffix.lower() not in WORKBOOK_SUFFIXES or not path.is_file():
        return []
    with needs_extra("learn"):
        import python_calamine as calamine

    try:
        with calamine.CalamineWorkbook.from_path(path) as book:
            return list(book.sheet_names)
    except (calamine.CalamineError, OSError):
        return []
