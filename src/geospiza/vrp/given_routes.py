"""Routes that users bring: an earlier plan, a file of one, or lists of stops."""

import collections
import json
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeAlias

from geospiza.core.checks import whole
from geospiza.files.table_options import explaining_options
from geospiza.vrp.plan import Plan, plan_of
from geospiza.vrp.problem import Problem

RoutesLike: TypeAlias = Plan | Iterable[Iterable[int | str]] | str | os.PathLike[str]
_Named: TypeAlias = list[tuple[str | None, list[Any]]]
"""Routes with their vehicles' names, where they have names."""


def given_routes(problem: Problem, given: RoutesLike, strict: bool) -> list[tuple[int, list[int]]]:
    """Return each route's row of the fleet, and its stops.

    A route goes to the vehicle of its name or else of its position. If `strict`, every stop and
    vehicle must be found. Otherwise those that today's problem lacks are dropped.
    """
    named = _named_routes(given, strict)
    routes = _positions(problem, [stops for _, stops in named], strict)
    if any(stops for _, stops in named) and not any(routes):
        raise ValueError("none of the stops of the given routes is a stop of this problem")
    unlimited = [kind for kind, one in enumerate(problem.vehicles) if one.count is None]
    idle = plan_of(problem, [], "", None)
    free = dict(zip(idle.vehicles, idle.kinds, strict=True))
    kinds = [free.pop(name, None) if name else None for name, _ in named]
    for at, (name, stops) in enumerate(named):
        if kinds[at] is None and free:
            kinds[at] = free.pop(next(iter(free)))
        elif kinds[at] is None and unlimited and routes[at]:
            kinds[at] = _cheapest_kind(problem, unlimited, routes[at])
        elif kinds[at] is None and strict and routes[at]:
            raise ValueError(f"there is no vehicle for {name or f'the route {stops}'}")
    return [(kind, route) for kind, route in zip(kinds, routes, strict=True) if kind is not None]


def _cheapest_kind(problem: Problem, kinds: list[int], route: list[int]) -> int:
    def badness(kind: int) -> tuple[int, float]:
        timetable = Plan([route], [kind], "", None, problem).timetables[0]
        return len(timetable.violations), timetable.cost

    return min(kinds, key=badness)


def _named_routes(given: Any, strict: bool) -> _Named:
    if isinstance(given, Plan):
        names = given.problem.places.names
        routes = [[names[stop] if names else stop for stop in route] for route in given.routes]
        return list(zip(given.vehicles, routes, strict=True))
    if hasattr(given, "columns"):
        return _in_table(given, strict)
    if not isinstance(given, str | os.PathLike):
        listed = list(given)
        if not all(isinstance(route, Iterable) and not isinstance(route, str) for route in listed):
            raise TypeError("routes must be a list of stops for each vehicle, as in [[3, 1], [2]]")
        return [(None, list(route)) for route in listed]
    path = Path(given)
    if path.suffix.lower() == ".sol":
        return _in_solution_file(path)
    if path.suffix.lower() != ".json":
        from geospiza.files.tables import read_table

        with explaining_options("No option applies to a plan: mend it, and save it as xlsx."):
            table = read_table(path, text=["vehicle", "place"], needed=lambda _: False)
        return _in_table(table, strict)
    try:
        timetables = json.loads(path.read_text(encoding="utf-8-sig"))["timetables"]
        return [(one["vehicle"], [visit["name"] for visit in one["visits"]]) for one in timetables]
    except (KeyError, TypeError, ValueError):
        raise ValueError(f"{path} is not a plan as `geospiza vrp` writes it") from None


def _in_table(table: Any, strict: bool) -> _Named:
    """Return the rows of each vehicle in the table's order. A stop left out has no vehicle."""
    from geospiza.files.tables import find_column, locate

    vehicle, place = (find_column(table, name) for name in ("vehicle", "place"))
    routes = table.groupby(vehicle, sort=False)
    for visit in (name for name in table if str(name).casefold() == "visit"):
        if (is_lost := table[vehicle].isna() & table[visit].notna()).any():
            raise ValueError(f"{locate(table, is_lost.argmax(), vehicle)}: there is no value")
        for name, numbers in routes[visit] if strict else ():
            if not numbers.dropna().is_monotonic_increasing:
                raise ValueError(
                    f"the rows of {name} are not in the order of {visit!r}; sort them by it, or "
                    "delete that column if their order is meant"
                )
    return [(str(name), list(map(str, rows[place]))) for name, rows in routes]


def _in_solution_file(path: Path) -> _Named:
    routes: _Named = []
    for line, text in enumerate(path.read_text("utf-8-sig", errors="replace").splitlines(), 1):
        if route := re.fullmatch(r"\s*route\s*#?\s*(\d{1,5})\s*:([\d\s]*)", text, re.IGNORECASE):
            routes += [(None, []) for _ in range(int(route[1]) - 1 - len(routes))]
            routes.append((None, list(map(int, route[2].split()))))
        elif re.match(r"\s*route\s*[#\d]", text, re.IGNORECASE):
            raise ValueError(f"{path}, line {line}: a route is written as in 'Route #1: 4 2 7'")
    if not routes:
        raise ValueError(f"{path} has no routes")
    return routes


def _positions(problem: Problem, routes: list[list[Any]], strict: bool) -> list[list[int]]:
    """Return routes as positions, without depots. Stops that share a name are taken in turn."""
    unused = collections.defaultdict(list)
    for stop in problem.stops[::-1].tolist():
        unused[problem.name_of(stop)].append(stop)
    depots = {*problem.depots.tolist(), *map(problem.name_of, problem.depots)}
    found: list[list[int]] = []
    for route in routes:
        found.append([])
        for stop in route:
            place = stop if isinstance(stop, str) else whole("a stop's position", stop, least=0)
            if isinstance(place, str) and unused[place]:
                found[-1].append(unused[place].pop())
            elif (
                isinstance(place, int)
                and place < len(problem)
                and place in unused[problem.name_of(place)]
            ):
                unused[problem.name_of(place)].remove(place)
                found[-1].append(place)
            elif strict and place not in depots:
                raise ValueError(f"{stop!r} comes twice, or is not a stop of this problem")
    return found
