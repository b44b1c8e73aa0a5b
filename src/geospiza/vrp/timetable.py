"""One vehicle's day, worked out from the problem alone, with no help from the search."""

import dataclasses
import math

import numpy as np

from geospiza.core.arrays import Floats, Indices
from geospiza.vrp.problem import NOWHERE, TOLERANCE, Problem

# Sums in another order than the search's may differ in their last digits.
_SLACK = 1 + 100 * TOLERANCE


@dataclasses.dataclass(frozen=True, eq=False)
class Timetable:
    """A route, with an entry in each array for each place on it, the depots included.

    The vehicle leaves as early as it can without waiting more than it must.

    Attributes
    ----------
    vehicle
        Its name.
    legs
        The distance from the place before.
    arrival, start, departure
        When it arrives, begins the service, and leaves.
    load
        What is on board as it leaves, with a column for each unit.
    violations
        The limits that it breaks, in words.
    """

    vehicle: str
    places: Indices
    legs: Floats
    arrival: Floats
    start: Floats
    departure: Floats
    load: Floats
    cost: float
    violations: list[str]

    @property
    def distance(self) -> float:
        """The length of the route."""
        return float(self.legs.sum())

    @property
    def duration(self) -> float:
        """The time from leaving the depot to the end of the route."""
        return float(self.departure[-1] - self.departure[0])

    @property
    def wait(self) -> Floats:
        """The time from arriving at each place to beginning its service."""
        return self.start - self.arrival


@np.errstate(invalid="ignore")
def make_timetable(problem: Problem, row: int, name: str, stops: list[int]) -> Timetable:
    """Return the timetable of a vehicle from a row of the fleet. A leg with no road is endless."""
    vehicle = problem.fleet[row]
    places = np.array([vehicle["start"], *stops, vehicle["end"]])
    places = places[places != NOWHERE]
    legs, driving = problem.travel(np.append(places[0], places[:-1]), places)
    earliest, latest, service = (
        times[places] for times in (problem.earliest, problem.latest, problem.service)
    )
    earliest[0], earliest[len(stops) + 1 :] = vehicle["earliest"], 0.0
    latest[-1] = min(latest[-1], vehicle["latest"] - service[-1])
    # With no waiting, each service would start this long after leaving.
    offset = np.cumsum(driving + np.append(0.0, service[:-1]))
    leaving = max(earliest[0], min((earliest - offset).max(), (latest - offset).min()))
    start = np.maximum(
        offset + np.maximum.accumulate(np.maximum(earliest - offset, leaving)), earliest
    )
    departure = start + service
    arrival = np.minimum(np.append(start[0], departure[:-1] + driving[1:]), start)
    delivered = problem.demand[places]
    load = np.cumsum(np.vstack([delivered[1:], delivered[:1]])[::-1], axis=0)[::-1]
    duration = departure[-1] - departure[0]
    cost = vehicle["fixed_cost"] + vehicle["distance_cost"] * legs.sum()
    cost += vehicle["hourly_cost"] * duration / 60

    late = places[start - latest > (_SLACK - 1) * departure]
    broken = [f"is late at {problem.name_of(place)}" for place in late]
    broken += [f"has no road to {problem.name_of(place)}" for place in places[legs == math.inf]]
    overloaded = np.flatnonzero(load[0] > problem.capacity[row] * _SLACK)
    broken += [f"carries too much {problem.units[unit]}" for unit in overloaded]
    broken += ["is out too long"] * bool(
        duration - vehicle["max_duration"] > (_SLACK - 1) * departure[-1]
    )
    cost = float(cost) if legs.sum() < math.inf else math.inf
    violations = [f"{name} {what}" for what in broken]
    return Timetable(name, places, legs, arrival, start, departure, load, cost, violations)
