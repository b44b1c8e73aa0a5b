"""Instances in VRPLIB's format, with the keywords that PyVRP adds for fleets, and in Solomon's."""

import dataclasses
import itertools
import math
import re
from pathlib import Path
from typing import Any

import numpy as np

from geospiza.core.arrays import Floats
from geospiza.places.distances import EUC, EUCLIDEAN, TENTHS
from geospiza.places.keyword_file import Dialect, KeywordFile
from geospiza.places.places import Places
from geospiza.places.tsplib import places_in_file
from geospiza.vrp.problem import Problem
from geospiza.vrp.vehicle import Vehicle

ROUNDINGS = {"round": EUC, "dimacs": TENTHS, "exact": EUCLIDEAN}

_OF_VEHICLES = {
    "CAPACITY": "capacity",
    "VEHICLES_DEPOT": "depot",
    "VEHICLES_FIXED_COST": "fixed_cost",
    "VEHICLES_UNIT_DISTANCE_COST": "distance_cost",
    "VEHICLES_MAX_DURATION": "max_duration",
    # In the instances that have it, this limit counts the service times too.
    "DISTANCE": "max_duration",
}
_OF_STOPS = ("DEMAND", "SERVICE_TIME", "TIME_WINDOW", "PRIZE")
_UNSUPPORTED = ("VEHICLES_MAX_DISTANCE", "VEHICLES_MAX_RELOADS", "RELEASE_TIME")
_TYPES = ("CVRP", "ACVRP", "DCVRP", "OVRP", "HFVRP", "MDVRP")
_TYPES_WITH_HOURS = ("VRPTW", "CVRPTW", "MDVRPTW", "PCVRPTW")
_INSTANCE = Dialect(
    "a VRPLIB file that can be solved here",
    ("VRP", *_TYPES, *_TYPES_WITH_HOURS),
    (*_OF_STOPS, *_OF_VEHICLES, "DEPOT"),
    (*_OF_STOPS, *_OF_VEHICLES, *_UNSUPPORTED, "VEHICLES"),
    "place",
    "places",
)
_SOLOMON = re.compile(
    r"\s*(\S.*\n)?\s*VEHICLE\s+NUMBER\s+CAPACITY\s+(\d+)\s+(\d+\.?\d*)\s+CUSTOMER\s+CUST.*\n",
    re.IGNORECASE,
)
_KEYWORD = re.compile(r"DIMENSION\s*:|EDGE_WEIGHT_|_SECTION", re.IGNORECASE)
_SOLOMON_COLUMNS = 7


def is_instance(path: Path) -> bool:
    """Return whether a file is in either format. A pipe, which can be read only once, is VRPLIB."""
    head = _head(path)
    is_named_so = path.suffix.lower() in (".vrp", ".gz") or not path.is_file()
    return is_named_so or bool(_SOLOMON.match(head) or _KEYWORD.search(head))


def _head(path: Path) -> str:
    if not path.is_file():
        return ""
    with path.open(encoding="utf-8-sig", errors="replace") as text:
        return text.read(2_000)


def read_instance(path: Path, rounding: str | None) -> Problem:
    """Read either format. Only the beginning of a file tells which it is."""
    if _SOLOMON.match(_head(path)):
        return _read_solomon(path, rounding or "exact")
    return _read_vrplib(KeywordFile(path, _INSTANCE), rounding)


def _read_vrplib(file: KeywordFile, rounding: str | None) -> Problem:
    for keyword in file.settings.keys() & _UNSUPPORTED:
        raise file.error(f"{keyword} is not supported", file.settings[keyword][1])
    kind = file.choice("TYPE", _INSTANCE.types) if "TYPE" in file.settings else "VRP"
    places = places_in_file(Places, file)
    if places.kind == EUC:
        is_rounded = kind == "CVRP" and not (places.data % 1).any()
        kind_of_distance = ROUNDINGS[rounding or ("round" if is_rounded else "exact")]
        places = dataclasses.replace(places, kind=kind_of_distance)
    elif rounding not in (None, "exact") and (rounding != "round" or (places.data % 1).any()):
        raise file.error(f"the rounding {rounding!r} applies only to straight distances")
    if kind in _TYPES_WITH_HOURS:
        file.section("TIME_WINDOW_SECTION")
    file.section("DEMAND_SECTION")
    count = len(places)
    windows = _values(file, "TIME_WINDOW", count, width=2)
    service, prize = (
        _values(file, keyword, count, width=1) for keyword in ("SERVICE_TIME", "PRIZE")
    )
    depots, vehicles = _depots(file, count), _vehicles(file, is_open=kind == "OVRP")
    demand = _values(file, "DEMAND", count)
    try:
        return Problem(
            places,
            vehicles,
            demand=demand,
            earliest=None if windows is None else windows[:, 0],
            latest=None if windows is None else windows[:, 1],
            service=None if service is None else service[:, 0],
            # A stop with no prize must be served.
            penalty=None if prize is None else np.where(prize > 0, prize, math.inf)[:, 0],
            depots=depots,
        )
    except ValueError as error:
        raise file.error(str(error)) from None


def _values(file: KeywordFile, keyword: str, count: int, width: int = 0) -> Floats | None:
    """Return a row for each place or vehicle, from a section or from one value for all."""
    heading = f"{keyword}_SECTION"
    if heading not in file.sections:
        if keyword not in file.settings:
            return None
        text, line = file.settings[keyword]
        if width > 1 or not re.fullmatch(r"\d+\.?\d*([eE][-+]?\d+)?", text):
            raise file.error(f"{keyword} must be a number of 0 or more, not {text[:40]!r}", line)
        return np.full((count, 1), float(text))
    section = file.section(heading)
    counts = np.diff(section.ends, prepend=0)
    if len(counts) != count:
        problem = f"{heading} has {len(counts):,} lines, not {count:,}; is the file cut short?"
        raise file.error(problem, section.line_of(len(section.values)))
    needed = 1 + (width or max(1, counts[0] - 1))
    if (counts != needed).any():
        row = int(np.argmax(counts != needed))
        raise file.error(f"has {counts[row]} numbers, not {needed}", section.lines[row])
    if section.values.min() < 0:
        raise file.error("a number is negative", section.line_of(section.values.argmin()))
    rows = np.empty((count, needed - 1))
    numbers = file.places(section, np.arange(count) * needed, count, once=True)
    rows[numbers] = section.values.reshape(count, -1)[:, 1:]
    return rows


def _depots(file: KeywordFile, count: int) -> list[str]:
    if "DEPOT_SECTION" not in file.sections:
        return ["1"]
    section = file.section("DEPOT_SECTION")
    listed = np.arange(np.argmax(np.append(section.values, -1) == -1))
    return [str(place + 1) for place in file.places(section, listed, count, once=True)] or ["1"]


def _vehicles(file: KeywordFile, is_open: bool) -> list[Vehicle]:
    is_counted = "VEHICLES" in file.settings
    if is_counted or any(f"{keyword}_SECTION" in file.sections for keyword in _OF_VEHICLES):
        text, line = file.setting("VEHICLES")
        if not re.fullmatch("[0-9]{1,5}", text) or not int(text):
            raise file.error(f"VEHICLES must be from 1 to 99,999, not {text[:40]!r}", line)
    if "CAPACITY_SECTION" not in file.sections:
        file.setting("CAPACITY")
    count = int(text) if is_counted else 1
    each: list[dict[str, Any]] = [{} for _ in range(count)]
    for keyword, field in _OF_VEHICLES.items():
        rows = _values(file, keyword, count, width=int(field != "capacity"))
        for one, row in zip(each, [] if rows is None else rows.tolist(), strict=False):
            one[field] = {"capacity": row, "depot": f"{row[0]:.15g}"}.get(field, row[0])
    return [
        Vehicle(len(list(alike)) if is_counted else None, open_route=is_open, **fields)
        for fields, alike in itertools.groupby(each)
    ]


def _read_solomon(path: Path, rounding: str) -> Problem:
    """Read the format of Solomon (1987). Places are named by their numbers, which count from 0."""
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    header = _SOLOMON.match(text)
    assert header
    rows = []
    for line, written in enumerate(text[header.end() :].split("\n"), header[0].count("\n") + 1):
        if words := written.split():
            try:
                rows.append(np.array(words, float).reshape(_SOLOMON_COLUMNS))
            except ValueError:
                raise ValueError(
                    f"{path}, line {line}: a customer needs a number, x, y, a demand, a ready "
                    "time, a due date and a service time"
                ) from None
    number, x, y, demand, earliest, latest, service = np.reshape(rows, (-1, _SOLOMON_COLUMNS)).T
    places = Places.from_points(np.column_stack([x, y]), names=[f"{n:.15g}" for n in number])
    places = dataclasses.replace(
        places, kind=ROUNDINGS[rounding], name=(header[1] or path.stem).strip()
    )
    vehicle = Vehicle(int(header[2]), float(header[3]))
    return Problem(
        places, vehicle, demand=demand, earliest=earliest, latest=latest, service=service
    )
