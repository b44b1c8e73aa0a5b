"""A vehicle routing problem: places, what each stop needs, and the vehicles."""

import functools
import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from geospiza.core.arrays import Array, Floats, Indices
from geospiza.core.checks import positive
from geospiza.places.distances import MATRIX, distances
from geospiza.places.places import LARGEST_COORDINATE, MOST_PLACES, Places, require
from geospiza.vrp.hours import is_written_as_time, minutes
from geospiza.vrp.vehicle import MOST_VEHICLES, Vehicle

NOWHERE = -1
"""The end of an open route, which is at no distance from any place."""

TOLERANCE = 1e-12
"""A limit may be passed by this share of it, so that loads of 0.1 and 0.2 fit into 0.3."""

_LIMITS = "earliest", "latest", "max_duration"
_COSTS = "fixed_cost", "distance_cost", "hourly_cost"
_FLEET = np.dtype(
    [(name, np.int64) for name in ("count", "start", "end")]
    + [(name, np.float64) for name in _LIMITS + _COSTS]
)


class Problem:
    """Stops to serve from depots. Places count from 0. `read` makes one from a file or a DataFrame.

    Times are minutes, or are written as in "08:30". Each of `demand`, `earliest`, `latest`,
    `service` and `penalty` is one value for all stops, or a value for each place, depots included.

    Parameters
    ----------
    places
        `Places`, a row of plane coordinates for each place, or a square matrix of distances.
    vehicles
        A `Vehicle` or several. By default there are as many as needed, with no limits.
    demand
        What is delivered. For several units, give a column for each, or a dict by their names.
    earliest, latest
        When service may begin; a vehicle that is early waits. For a depot, its opening hours.
    service
        The time spent at a stop.
    penalty
        The cost of leaving a stop out. Infinity, the default, means that it must be served.
    depots
        The places that are not stops, or a mask of them. By default those that the vehicles name,
        or else the first.
    speed
        Distance an hour. Without it or `durations`, a unit of distance takes a unit of time.
    durations
        The time from each row's place to each column's.
    by_the_clock
        Whether times are minutes, to be shown as in 08:30. A speed, degrees or such a time say so.

    Attributes
    ----------
    stops
        The places that are not depots.
    units
        The name of each column of `demand`.
    fleet, capacity
        A row for each of `vehicles`, with its places as positions and its limits as numbers.
    """

    def __init__(
        self,
        places: Places | ArrayLike,
        vehicles: Vehicle | Iterable[Vehicle] | None = None,
        *,
        demand: Any = None,
        earliest: Any = None,
        latest: Any = None,
        service: Any = None,
        penalty: Any = None,
        depots: Iterable[int | str] | None = None,
        speed: float | None = None,
        durations: ArrayLike | None = None,
        by_the_clock: bool = False,
    ) -> None:
        if hasattr(places, "columns"):
            raise TypeError(
                "places cannot be a DataFrame; vrp.read takes one by its columns' names"
            )
        self.places = places if isinstance(places, Places) else Places.from_array(places)
        if self.places.kind == MATRIX:
            require("distances", self.places.data, self.places.data >= 0, "0 or more")
        self._set_depots(_listed(vehicles), depots)
        self.by_the_clock = by_the_clock or any(
            is_written_as_time(getattr(one, limit)) for one in self.vehicles for limit in _LIMITS
        )
        self._set_demand(demand)
        self.earliest = self._each_place("earliest", earliest, 0.0)
        self.latest = self._each_place("latest", latest, math.inf)
        self.service = self._each_place("service", service, 0.0)
        self.penalty = self._each_place("penalty", penalty, math.inf)
        self.service[self.depots] = 0.0
        if (closed := self.latest < self.earliest).any():
            raise ValueError(
                f"{self.name_of(int(closed.argmax()))!r} closes before it opens; "
                "write hours after midnight as in 25:30"
            )
        self._set_fleet()
        self._set_travel(speed, durations)

    def __len__(self) -> int:
        return len(self.places)

    def __repr__(self) -> str:
        return f"<Problem {self.places.name!r}: {len(self.stops):,} stops>".replace(" '':", ":")

    @functools.cached_property
    def timed(self) -> bool:
        """Whether time limits a route or adds to its cost."""
        limits = self.latest, self.fleet["latest"], self.fleet["max_duration"]
        return bool(np.isfinite(np.concatenate(limits)).any() or self.fleet["hourly_cost"].any())

    def name_of(self, place: int) -> str:
        """Return a place's name, or else its position as text."""
        return self.places.names[place] if self.places.names else str(place)

    def travel(self, tails: ArrayLike, heads: ArrayLike) -> tuple[Floats, Floats]:
        """Return the distance and the time from each tail to its head.

        Where either is infinite there is no road, and both are.
        """
        tail, head = (np.array(ends, np.int64) for ends in np.broadcast_arrays(tails, heads))
        head = np.where(head == NOWHERE, tail, head)
        length = distances(self.places.data, self.places.kind, tail.ravel(), head.ravel())
        length = np.where(tail == head, 0.0, length.reshape(tail.shape))
        time = self.pace * length if self.durations is None else self.durations[tail, head]
        no_road = np.isinf(length) | np.isinf(time)
        return np.where(no_road, math.inf, length), np.where(no_road, math.inf, time)

    def _set_depots(self, vehicles: list[Vehicle], depots: Iterable[int | str] | None) -> None:
        find = self.places.find
        given: Any = [depots] if isinstance(depots, int | str) else [] if depots is None else depots
        if getattr(given, "dtype", None) == np.bool_ and np.shape(given) == (len(self),):
            starts = set(np.flatnonzero(np.asarray(given)).tolist())
        else:
            starts = {find(place, "depot") for place in given}
        named = {find(one.depot, "depot") for one in vehicles if one.depot is not None}
        homes = sorted(starts or named or {0})
        self.vehicles: list[Vehicle] = []
        self._ends: list[tuple[int, int]] = []
        for one in vehicles:
            if one.depot is None and one.count is not None and len(homes) > 1:
                raise ValueError(f"there are {len(homes)} depots, so say which each vehicle has")
            for start in homes if one.depot is None else [find(one.depot, "depot")]:
                end = start if one.end is None else find(one.end, "end")
                self.vehicles.append(one)
                self._ends.append((start, NOWHERE if one.open_route else end))
        self.depots: Indices = np.setdiff1d([*homes, *np.ravel(self._ends)], [NOWHERE])
        self.stops: Indices = np.setdiff1d(np.arange(len(self)), self.depots)

    def _set_demand(self, demand: Any) -> None:
        if demand is None:
            demand = {}
        elif hasattr(demand, "columns"):
            demand = dict(demand.items())
        elif not isinstance(demand, Mapping):
            columns = np.asanyarray(demand).T if np.ndim(demand) == 2 else [demand]
            demand = {f"load {at}": column for at, column in enumerate(columns, 1)}
            demand = {"load": columns[0]} if len(columns) == 1 else demand
        self.units = tuple(map(str, demand))
        self.demand = np.zeros((len(self), len(demand)))
        for unit, column in enumerate(demand.values()):
            self.demand[self.stops, unit] = self._each_place("demand", column, 0.0)[self.stops]

    def _each_place(self, name: str, given: Any, default: float) -> Floats:
        """Return a number for each place. None stands for the default, and nothing else does."""
        values = np.full(len(self), default)
        if given is None:
            return values
        cells: Array = given if np.ma.is_masked(given) else np.asarray(given)
        if cells.dtype.kind in "OUm" and not np.ma.is_masked(given):
            cells = cells.astype("m8[us]").astype(object) if cells.dtype.kind == "m" else cells
            cells = cells if cells.dtype == object else np.array(given, object)
            is_time = name in ("earliest", "latest", "service")
            self.by_the_clock |= is_time and any(map(is_written_as_time, cells.flat))
            convert = functools.partial(minutes, name) if is_time else float
            cells = np.reshape(
                [default if x is None else convert(x) for x in cells.flat], cells.shape
            )
        if cells.dtype.kind == "M":
            raise ValueError(f"{name} must hold times of day, and not dates")
        if cells.shape not in ((), (len(self),)):
            raise ValueError(
                f"{name} must be one value, or one for each of the {len(self):,} places with the "
                f"depots, not of the shape {cells.shape}"
            )
        where = slice(None) if cells.ndim else self.stops
        values[where] = Places.as_numbers(name, cells, MOST_PLACES)
        valid = (values >= 0) & ((values <= LARGEST_COORDINATE) | (values == default))
        require(name, values, valid, "a number of 0 or more")
        return values

    def _set_fleet(self) -> None:
        self.fleet = np.zeros(len(self.vehicles), _FLEET)
        for row, (one, (start, end)) in enumerate(zip(self.vehicles, self._ends, strict=True)):
            earliest, latest, longest = one.hours()
            closing = math.inf if end == NOWHERE else self.latest[end]
            hours = max(earliest, self.earliest[start]), min(latest, closing), longest
            count = len(self.stops) if one.count is None else one.count
            self.fleet[row] = count, start, end, *hours, *(getattr(one, cost) for cost in _COSTS)
        self.capacity = np.array([one.capacities(self.units) for one in self.vehicles])
        if sum(one.count or 0 for one in self.vehicles) > MOST_VEHICLES:
            raise ValueError(f"there are more vehicles than the limit of {MOST_VEHICLES:,}")

    def _set_travel(self, speed: float | None, durations: ArrayLike | None) -> None:
        if speed is not None and durations is not None:
            raise ValueError("give a speed or durations, not both")
        self.pace = 1.0 if speed is None else 60 / positive("speed", speed)
        self.durations = None if durations is None else Places.from_matrix(durations).data
        if self.durations is not None:
            require("durations", self.durations, self.durations >= 0, "0 or more")
            if len(self.durations) != len(self):
                raise ValueError(f"durations has {len(self.durations)} places, not {len(self)}")
        is_told = speed is not None or durations is not None
        if self.timed and not is_told and (self.by_the_clock or self.places.in_degrees):
            raise ValueError(
                "with hours to keep, the time between places must be known: give a speed "
                f"(--speed, in {self.places.unit or 'distance'} an hour) or durations (--durations)"
            )
        self.by_the_clock |= self.places.in_degrees or speed is not None
        self.has_times = is_told or self.timed


def _listed(vehicles: Vehicle | Iterable[Vehicle] | None) -> list[Vehicle]:
    if vehicles is None:
        return [Vehicle(None)]
    listed: list[Any] = list(vehicles) if isinstance(vehicles, Iterable) else [vehicles]
    if not all(isinstance(one, Vehicle) for one in listed):
        raise TypeError(
            "vehicles must be a Vehicle or a list of them, as in Vehicle(5, capacity=800)"
        )
    if all(one.count == 0 for one in listed):
        raise ValueError("there are no vehicles")
    return listed
