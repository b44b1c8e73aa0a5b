"""A slow and obvious reading of the rules, which shares no code with the solver.

An instance is plain lists: `length` and `time` matrices, `demand`, `earliest`, `latest`, `service`
and `penalty` for each place, `stops`, and a dict for each of the `vehicles`.
"""

import itertools
import math
from types import SimpleNamespace

import numpy as np

from geospiza import vrp

DUST = 1e-7


def drive(instance, vehicle, route, leaving):
    """Return when a route ends, or None if it is late anywhere."""
    now, here = leaving, vehicle["depot"]
    for stop in route:
        now = max(now + instance.time[here][stop], instance.earliest[stop])
        if now > instance.latest[stop] + DUST:
            return None
        now, here = now + instance.service[stop], stop
    if not vehicle["open_route"]:
        now += instance.time[here][vehicle["end"]]
        if now > instance.latest[vehicle["end"]] + DUST:
            return None
    return None if now > vehicle["latest"] + DUST else now


def route_cost(instance, vehicle, route):
    """Return a route's cost, or infinity if it breaks a limit."""
    if not route:
        return 0.0
    for unit, most in enumerate(vehicle["capacity"]):
        if sum(instance.demand[stop][unit] for stop in route) > most + DUST:
            return math.inf
    path = [vehicle["depot"], *route] + ([] if vehicle["open_route"] else [vehicle["end"]])
    length = sum(instance.length[a][b] for a, b in itertools.pairwise(path))
    early = max(vehicle["earliest"], instance.earliest[path[0]])
    late = min(instance.latest[path[0]], 1e4)
    if length == math.inf or drive(instance, vehicle, route, early) is None:
        return math.inf
    # Leaving later never makes a route last longer, so find the latest time by bisection.
    for _ in range(36):
        middle = (early + late) / 2
        is_in_time = drive(instance, vehicle, route, middle) is not None
        early, late = (middle, late) if is_in_time else (early, middle)
    duration = drive(instance, vehicle, route, early) - early
    if duration > vehicle["max_duration"] + 10 * DUST:
        return math.inf
    running = vehicle["distance_cost"] * length + vehicle["hourly_cost"] * duration / 60
    return vehicle["fixed_cost"] + running


def score(instance, costs, left_out):
    """Return the number of stops left out that must be served, and the cost."""
    penalties = [instance.penalty[stop] for stop in left_out]
    return penalties.count(math.inf), sum(costs) + sum(p for p in penalties if p < math.inf)


def verify(instance, plan):
    """Assert that a plan keeps every limit and tells the truth. Return its score."""
    served = [stop for route in plan.routes for stop in route]
    assert len(served) == len(set(served))
    assert sorted([*served, *plan.unserved]) == instance.stops
    pairs = zip(instance.vehicles, plan.routes, strict=True)
    missing, cost = score(instance, [route_cost(instance, *pair) for pair in pairs], plan.unserved)
    assert cost < math.inf
    assert math.isclose(plan.cost, cost, abs_tol=1e-4)
    assert plan.feasible == (missing == 0)
    assert not plan.violations
    return missing, cost


def brute_force(instance):
    """Return the best score, over every order of every share of the stops among the vehicles."""
    stops, best = instance.stops, {frozenset(): 0.0}
    shares = [c for size in range(len(stops) + 1) for c in itertools.combinations(stops, size)]
    for vehicle in instance.vehicles:
        before = best.copy()
        for share in shares:
            cost = min(route_cost(instance, vehicle, r) for r in itertools.permutations(share))
            for done, so_far in before.items():
                if done.isdisjoint(share) and so_far + cost < best.get(done | {*share}, math.inf):
                    best[done | {*share}] = so_far + cost
    return min(score(instance, [cost], set(stops) - done) for done, cost in best.items())


def random_instance(seed, stops, vehicles):
    """Return an instance, with each feature there by chance, and its `Problem`."""
    rng = np.random.default_rng(seed)

    def maybe(value, otherwise, chance=0.5):
        return value if rng.random() < chance else otherwise

    depots = int(rng.integers(1, 3))
    size, each = depots + stops, stops / vehicles
    points = rng.integers(0, 100, (size, 2))
    length = time = np.linalg.norm(points[:, None] - points, axis=2)
    places, durations = points, None
    if rng.random() < 0.5:
        length = length * rng.uniform(0.5, 2, length.shape)
        length[(rng.random(length.shape) < maybe(0.2, 0)) & (length > 0)] = math.inf
        places, durations = vrp.Places.from_matrix(length), maybe(time, None)
        time = length if durations is None else time
    is_stop, hours, units = np.arange(size) >= depots, rng.random() < 0.6, rng.integers(1, 3)
    earliest = rng.integers(0, 300, size) * is_stop * hours
    fields = {
        "demand": rng.integers(0, 10, (size, units)) / 10 * is_stop[:, None],
        "earliest": earliest,
        "latest": earliest + np.where(is_stop, rng.integers(20, 300, size), 600)
        if hours
        else np.full(size, math.inf),
        "service": rng.integers(0, 20, size) * is_stop,
        "penalty": np.where(rng.random(size) < maybe(0.7, 0), rng.integers(0, 120, size), math.inf),
    }
    fleet = []
    for _ in range(vehicles):
        depot, is_open = int(rng.integers(depots)), maybe(True, False, 0.25)
        vehicle = {
            "capacity": (rng.uniform(0.3, 0.9, units) * each).round(1).tolist(),
            "depot": depot,
            "end": None if is_open else maybe(depots - 1 - depot, depot, 0.25),
            "open_route": is_open,
            "earliest": maybe(50, 0, 0.2),
            "latest": maybe(400, math.inf, 0.3 * hours),
            "max_duration": maybe(280, math.inf, 0.3),
            "fixed_cost": maybe(60, 0),
            "distance_cost": maybe(maybe(0, 2, 0.2), 1),
            "hourly_cost": maybe(30, 0, 0.25),
        }
        fleet.append(maybe(fleet[-1], vehicle, 0.4) if fleet else vehicle)
    listed = [vrp.Vehicle(**vehicle) for vehicle in fleet]
    problem = vrp.Problem(places, listed, depots=range(depots), durations=durations, **fields)
    plain = {
        name: values.tolist()
        for name, values in (fields | {"length": length, "time": time}).items()
    }
    return SimpleNamespace(**plain, stops=list(range(depots, size)), vehicles=fleet), problem
