"""A kind of vehicle."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import Any

from geospiza.core.checks import number, one_of, store, whole
from geospiza.places.places import LARGEST_COORDINATE
from geospiza.vrp.hours import minutes

MOST_VEHICLES = 100_000


@dataclasses.dataclass(frozen=True)
class Vehicle:
    """One or more vehicles that are alike. Each drives at most one route.

    Times are minutes, or are written as in "08:30".

    Parameters
    ----------
    count
        How many there are. None is as many as needed.
    capacity
        The most that one carries: a number, or one for each unit of the demands, in their order or
        by their names. None is no limit.
    depot, end
        Where it starts and ends, by name or position. By default both are the problem's depot.
    open_route
        Whether it ends at its last stop, and does not return.
    earliest, latest
        When it may leave, and when it must have ended. Its depots' hours apply too.
    max_duration
        The longest time from leaving to ending, with service and waiting.
    fixed_cost, distance_cost, hourly_cost
        What it costs to use it at all, for a unit of distance, and for 60 minutes on its route.
    name
        What timetables call it.
    """

    count: int | None = 1
    capacity: float | Sequence[float] | Mapping[str, float] | None = None
    _: dataclasses.KW_ONLY
    depot: int | str | None = None
    end: int | str | None = None
    open_route: bool = False
    earliest: Any = None
    latest: Any = None
    max_duration: Any = None
    fixed_cost: float = 0.0
    distance_cost: float = 1.0
    hourly_cost: float = 0.0
    name: str | None = None

    def __post_init__(self) -> None:
        if self.count is not None:
            store(self, count=whole("count", self.count, least=0, most=MOST_VEHICLES))
        one_of("open_route", self.open_route, (True, False))
        if self.open_route and self.end is not None:
            raise ValueError("a vehicle with an open route ends at its last stop, so it has no end")
        for cost in ("fixed_cost", "distance_cost", "hourly_cost"):
            number(cost, getattr(self, cost), least=0, most=LARGEST_COORDINATE)
        earliest, latest, longest = self.hours()
        number("earliest", earliest, least=0, most=LARGEST_COORDINATE)
        number("max_duration", longest, least=0)
        if latest < earliest:
            raise ValueError(
                f"a vehicle's latest time, {self.latest}, is before its earliest, {self.earliest}; "
                "write hours after midnight as in 25:30"
            )

    def hours(self) -> tuple[float, float, float]:
        """Return `earliest`, `latest` and `max_duration` as numbers."""
        earliest, latest, longest = (
            default if getattr(self, name) is None else minutes(name, getattr(self, name))
            for name, default in (
                ("earliest", 0.0),
                ("latest", math.inf),
                ("max_duration", math.inf),
            )
        )
        return earliest, latest, longest

    def capacities(self, units: Sequence[str]) -> list[float]:
        """Return the capacity in each unit of the demands."""
        given: Any = self.capacity
        if given is None:
            return [math.inf] * len(units)
        if isinstance(given, Mapping):
            named = {str(unit).casefold(): most for unit, most in given.items()}
            known = [unit.casefold() for unit in units]
            for unit in named:
                one_of("a capacity's unit", unit, known)
            given = [named.get(unit, math.inf) for unit in known]
        listed = list(given) if getattr(given, "ndim", isinstance(given, list | tuple)) else [given]
        if not units:
            raise ValueError("the vehicles have a capacity, but the stops have no demands")
        if len(listed) != len(units):
            raise ValueError(
                f"a capacity needs a number for each of {', '.join(map(repr, units))}, "
                f"but it has {len(listed)}; to limit only some, write --capacity {units[0]}=..."
            )
        return [number("capacity", most, least=0) for most in listed]
