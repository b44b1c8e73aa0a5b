"""A plan as a table, JSON, GeoJSON or a VRPLIB solution."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from geospiza.core.extras import needs_extra
from geospiza.files.atomic import write_atomically
from geospiza.files.endings import TABLE_SUFFIXES, check_ending
from geospiza.files.json_values import jsonable
from geospiza.vrp.hours import clock_time
from geospiza.vrp.plan import Plan
from geospiza.vrp.problem import Problem
from geospiza.vrp.timetable import Timetable

TIMES = "arrival", "wait", "start", "departure"
_SUFFIXES = (*TABLE_SUFFIXES, ".json", ".geojson", ".sol")


def check_writable(problem: Problem, path: str | os.PathLike[str]) -> None:
    """Refuse a name that promises a format in which this problem's plans cannot be written."""
    check_ending(path, _SUFFIXES)
    if Path(path).suffix.lower() == ".geojson" and not problem.places.in_degrees:
        raise ValueError(f"cannot write {path}: GeoJSON needs latitudes and longitudes")


def write(plan: Plan, path: str | os.PathLike[str]) -> None:
    """Save a plan in the format that the name ends in."""
    check_writable(plan.problem, path)
    suffix = Path(path).suffix.lower()
    if suffix in TABLE_SUFFIXES:
        from geospiza.files.tables import write_table

        write_table(as_frame(plan), path)
    elif suffix == ".sol":
        lines = [
            " ".join([f"Route #{at}:", *map(str, one)]) for at, one in enumerate(plan.routes, 1)
        ]
        write_atomically(path, "\n".join([*lines, f"Cost {plan.cost:.12g}", ""]).encode())
    else:
        data = as_dict(plan) if suffix == ".json" else _as_geojson(plan)
        write_atomically(path, json.dumps(jsonable(data, lambda _: None)).encode())


def visits(problem: Problem, timetable: Timetable, by_the_clock: bool) -> Iterator[dict[str, Any]]:
    """Yield what happens at each place of a route. Times are numbers, or else written as 08:30."""
    columns = {"distance": timetable.legs.tolist()}
    for name in TIMES if problem.has_times else ():
        times = getattr(timetable, name)
        columns[name] = times.tolist()
        if by_the_clock and timetable.distance < float("inf"):
            columns[name] = list(map(round if name == "wait" else clock_time, columns[name]))
    for at, place in enumerate(timetable.places.tolist()):
        load = dict(zip(problem.units, timetable.load[at].tolist(), strict=True))
        figures = {name: column[at] for name, column in columns.items()}
        yield {"place": place, "name": problem.name_of(place)} | figures | {"load": load}


def as_dict(plan: Plan) -> dict[str, Any]:
    """Return the plan as plain data."""
    problem = plan.problem
    fields = "feasible", "cost", "distance", "routes", "vehicles", "violations", "message", "seed"
    timetables = [
        _totals(problem, one) | {"visits": list(visits(problem, one, by_the_clock=False))}
        for one in plan.timetables
    ]
    unserved = [
        {"place": stop, "name": problem.name_of(stop), "reason": reason}
        for stop, reason in plan.unserved.items()
    ]
    about = {"name": problem.places.name, "unit": problem.places.unit}
    about |= {field: getattr(plan, field) for field in fields}
    return about | {"timetables": timetables, "unserved": unserved}


def as_frame(plan: Plan) -> Any:
    """Return a row for each visit and each stop left out, indexed by the place's position."""
    with needs_extra("learn"):
        import pandas as pd

    problem, rows = plan.problem, []
    for one in plan.timetables:
        for number, visit in enumerate(visits(problem, one, problem.by_the_clock)):
            load = {f"{unit} on board": amount for unit, amount in visit.pop("load").items()}
            rows.append({"vehicle": one.vehicle, "visit": number} | visit | load)
    for stop, reason in plan.unserved.items():
        rows.append({"place": stop, "name": problem.name_of(stop), "left out because": reason})
    first = ["vehicle", "visit", "place", "name"]
    frame = pd.DataFrame(
        rows, columns=list(dict.fromkeys(first + [key for row in rows for key in row]))
    )
    frame = frame.set_index("place").rename_axis(None).rename(columns={"name": "place"})
    if (table := problem.places.table) is None:
        return frame
    given = table.drop(columns=[problem.places.name_column], errors="ignore").iloc[frame.index]
    given = given.rename(columns=lambda name: f"{name} (given)" if name in frame else name)
    return pd.concat([frame, given.set_axis(frame.index)], axis=1)


def _totals(problem: Problem, timetable: Timetable) -> dict[str, Any]:
    fields = ["vehicle", "cost", "distance"] + ["duration"] * problem.has_times
    return {field: getattr(timetable, field) for field in fields}


def _as_geojson(plan: Plan) -> dict[str, Any]:
    """Return a line for each route and a point for each visit or stop left out (RFC 7946)."""
    problem, features = plan.problem, []

    def add(shape: str, places: Any, properties: dict[str, Any]) -> None:
        assert problem.places.points is not None
        points = problem.places.points[places].copy()
        points[..., 0] -= 360 * (points[..., 0] / 360).round()
        geometry = {"type": shape, "coordinates": points.tolist()}
        features.append({"type": "Feature", "geometry": geometry, "properties": properties})

    for one in plan.timetables:
        add("LineString", one.places, _totals(problem, one))
        for number, visit in enumerate(visits(problem, one, problem.by_the_clock)):
            add("Point", visit["place"], {"vehicle": one.vehicle, "visit": number} | visit)
    for stop, reason in plan.unserved.items():
        add("Point", stop, {"place": stop, "name": problem.name_of(stop), "reason": reason})
    return {"type": "FeatureCollection", "features": features}
