"""What the solver found."""

import collections
import dataclasses
import functools
import math
import os
from typing import Any

import numpy as np

from geospiza.vrp import reach
from geospiza.vrp.problem import Problem
from geospiza.vrp.timetable import Timetable, make_timetable


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Plan:
    """Routes for the vehicles of a problem. Its figures are worked out from the routes alone.

    Attributes
    ----------
    routes
        A list for each vehicle, in the order of the fleet: its stops as positions from 0, without
        the depots. An idle vehicle's is empty. Of an unlimited kind, only those in use are listed.
    kinds
        For each route, the position of its `Vehicle` in the problem's `vehicles`.
    message
        Why the search stopped.
    seed
        The seed that repeats the search.
    """

    routes: list[list[int]]
    kinds: list[int]
    message: str
    seed: int | None
    problem: Problem

    def __repr__(self) -> str:
        return f"<Plan: {self.summary()}>"

    @property
    def cost(self) -> float:
        """The vehicles' costs, and the penalties of the optional stops that are left out."""
        penalties = self.problem.penalty[self._left_out]
        return math.fsum([*(one.cost for one in self.timetables), *penalties[penalties < math.inf]])

    @property
    def distance(self) -> float:
        """The length of all routes."""
        return math.fsum(one.distance for one in self.timetables)

    @property
    def feasible(self) -> bool:
        """Whether every stop that must be served is, and no route breaks a limit."""
        return not self.violations and bool((self.problem.penalty[self._left_out] < math.inf).all())

    @property
    def violations(self) -> list[str]:
        """The limits that routes break, in words. A plan from `solve` has none."""
        return [text for one in self.timetables for text in one.violations]

    @functools.cached_property
    def unserved(self) -> dict[int, str]:
        """Each stop that is left out, and why."""
        problem = self.problem
        obstacles = reach.obstacles(problem) if self._left_out else np.zeros(0, int)
        return {
            stop: reach.REASONS[obstacles[stop]]
            or (
                "too few vehicles" if problem.penalty[stop] == math.inf else "not worth its penalty"
            )
            for stop in self._left_out
        }

    @functools.cached_property
    def vehicles(self) -> list[str]:
        """The name of each route's vehicle. Those that share a name are numbered."""
        names = [self.problem.vehicles[kind].name for kind in self.kinds]
        counts, seen, numbered = collections.Counter(names), collections.Counter[str](), []
        for name in names:
            seen[name or "Vehicle"] += 1
            is_alone = name and counts[name] == 1
            numbered.append(
                name if name and is_alone else f"{name or 'Vehicle'} {seen[name or 'Vehicle']}"
            )
        return numbered

    @functools.cached_property
    def timetables(self) -> list[Timetable]:
        """The timetable of each vehicle that is in use."""
        rows = zip(self.kinds, self.vehicles, self.routes, strict=True)
        return [
            make_timetable(self.problem, kind, name, route) for kind, name, route in rows if route
        ]

    def summary(self) -> str:
        """Return the plan in one line."""
        served, stops = sum(map(len, self.routes)), len(self.problem.stops)
        used, unit = len(self.timetables), self.problem.places.unit
        parts = [f"{served:,}" + f" of {stops:,}" * (served < stops) + " stop" + "s" * (stops != 1)]
        parts.append(f"{used:,} vehicle" + "s" * (used != 1))
        parts.append(f"{self.distance:,.1f} {unit}" if unit else f"distance {self.distance:,.8g}")
        parts += [f"cost {self.cost:,.2f}"] * (not math.isclose(self.cost, self.distance))
        return ", ".join(parts + ["not feasible"] * (not self.feasible))

    def to_frame(self) -> Any:
        """Return a DataFrame of all visits and then the stops left out, with the columns read."""
        from geospiza.vrp.writing import as_frame

        return as_frame(self)

    def to_dict(self) -> dict[str, Any]:
        """Return the plan and its timetables as plain data, as a .json file has them."""
        from geospiza.vrp.writing import as_dict

        return as_dict(self)

    def write(self, path: str | os.PathLike[str]) -> None:
        """Save a .csv, .tsv, .xlsx or .parquet table, .json, .geojson, or VRPLIB's .sol."""
        from geospiza.vrp.writing import write

        write(self, path)

    def plot(self, ax: Any = None) -> Any:
        """Draw the routes, on new Matplotlib axes unless given some, and return the axes."""
        from geospiza.plot.tour import plot_routes

        places = self.problem.places
        if places.points is None:
            raise ValueError("cannot draw the plan: the problem has distances but no coordinates")
        return plot_routes(
            places.points,
            [(one.vehicle, one.places.tolist()) for one in self.timetables],
            self.problem.depots.tolist(),
            self._left_out,
            names=places.names,
            degrees=places.in_degrees,
            title=f"{places.name}: {self.summary()}" if places.name else self.summary(),
            ax=ax,
        )

    @functools.cached_property
    def _left_out(self) -> list[int]:
        served = {stop for route in self.routes for stop in route}
        return [stop for stop in self.problem.stops.tolist() if stop not in served]


def plan_of(
    problem: Problem, routes: list[tuple[int, list[int]]], message: str, seed: int | None
) -> Plan:
    """Return the plan of routes that each have a row of the fleet, with the idle vehicles added."""
    driven = collections.defaultdict(list)
    for kind, route in routes:
        driven[kind].append(route)
    listed = [
        (kind, route)
        for kind, one in enumerate(problem.vehicles)
        for route in driven[kind] + [[] for _ in range((one.count or 0) - len(driven[kind]))]
    ]
    return Plan(
        [route for _, route in listed], [kind for kind, _ in listed], message, seed, problem
    )
