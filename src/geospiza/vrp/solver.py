"""Solving a vehicle routing problem."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np

from geospiza.checkpoint.options import CheckpointLike, saver_for
from geospiza.core.clock import Clock, work_time
from geospiza.core.random import new_stream, resolve_seed
from geospiza.core.threads import Team, worker_count
from geospiza.run.loop import drive
from geospiza.run.progress import Status
from geospiza.vrp.annealing import Annealer
from geospiza.vrp.genetic import GeneticSearch
from geospiza.vrp.given_routes import RoutesLike, given_routes
from geospiza.vrp.model import Model
from geospiza.vrp.plan import Plan, plan_of
from geospiza.vrp.problem import Problem
from geospiza.vrp.reach import servable_stops
from geospiza.vrp.reading import read


def solve(
    problem: Problem | str | os.PathLike[str],
    *,
    initial: RoutesLike | None = None,
    max_time: float | None = None,
    workers: int = 1,
    seed: int | None = None,
    checkpoint: CheckpointLike = None,
    callback: Callable[[Plan], Any] | None = None,
    progress: bool | None = None,
) -> Plan:
    """Find the cheapest routes that serve every stop, or else as many as can be served.

    Parameters
    ----------
    problem
        A `Problem`, or a file that `read` takes with no options.
    initial
        Routes to start from: a `Plan`, a file or table that one was written to, or lists of stops.
        They may be of another day: stops are matched by name, and new ones are added.
    max_time
        Seconds that the search may take; it paces itself to use them. Compile time does not count.
    workers
        The number of threads; -1 is one for each core.
    seed
        Fixes the plan for this number of workers, unless `max_time` hurries or ends the search.
    checkpoint
        A file that keeps the search. The same call resumes it, and a larger `max_time` extends it.
    callback
        Called with the best plan so far, many times a second. It stops the search by returning
        True.
    progress
        Whether to show a bar. By default a terminal or notebook shows one after a second.
    """
    began, resolved, threads = work_time(), resolve_seed(seed), worker_count("workers", workers)
    problem = problem if isinstance(problem, Problem) else read(problem)
    routes = None if initial is None else given_routes(problem, initial, strict=False)
    saver = saver_for(checkpoint, "vrp.solve", _identity(problem) | {"seed": seed})
    with Team(threads) as team:
        search = _Search(problem, team, resolved)
        if routes is not None:
            search.adopt(routes)
        search.unclocked = work_time() - began
        return drive(
            search, max_time=max_time, callback=callback, progress=progress, checkpoint=saver
        )


def evaluate(problem: Problem, routes: RoutesLike) -> Plan:
    """Return the plan that has these routes, with its cost, timetables and violations.

    `routes` is whatever `solve` takes as `initial`. A number in a list is a position from 0.
    """
    return plan_of(problem, given_routes(problem, routes, strict=True), "Not searched.", None)


def _identity(problem: Problem) -> dict[str, Any]:
    """Return what a checkpoint must have been made for."""
    places = problem.places
    # On a sphere `data` comes from sines, whose last digit may differ between releases of NumPy.
    identity: dict[str, Any] = {
        "set of places": places.points if places.unit else places.data,
        "distance": places.kind,
    }
    identity |= {"fleet": problem.fleet.tolist(), "speed": 60 / problem.pace}
    names = "depots", "capacity", "demand", "earliest", "latest", "service", "penalty", "durations"
    return identity | {name: getattr(problem, name) for name in names}


class _Search:
    """The engine that `drive` steps. It gives the best solution in the problem's own terms.

    Attributes
    ----------
    genetic
        The search, or None if no stop can be served.
    unclocked
        The seconds that it took to prepare the search, until they are put on the clock.
    """

    given = ("problem", "annealer")

    def __init__(self, problem: Problem, team: Team, seed: int) -> None:
        self.problem, self.seed, self.unclocked = problem, seed, 0.0
        stops = servable_stops(problem)
        self.annealer = Annealer(Model(problem, stops), team) if len(stops) else None
        self.genetic = self.annealer and GeneticSearch(self.annealer, new_stream(seed))

    def adopt(self, routes: list[tuple[int, list[int]]]) -> None:
        if self.genetic:
            self.genetic.adopt(self.genetic.annealer.model.solution_of(routes))

    def step(self, clock: Clock) -> str | None:
        if self.unclocked:
            clock.set_elapsed(clock.elapsed() + self.unclocked)
            self.unclocked = 0.0
        if not self.genetic:
            return "There is no stop that can be served."
        if not clock.expired():
            self.genetic.step(clock)
        return "Converged." if self.genetic.is_finished(clock) else None

    def result(self, message: str) -> Plan:
        return plan_of(self.problem, self._routes(), message, self.seed)

    def status(self) -> Status:
        if not self.genetic:
            return Status(None, "")
        solution, cost = self.genetic.best
        model = self.genetic.annealer.model
        missing = np.count_nonzero(model.stops["penalty"][solution[0] == 0] == model.unserved_cost)
        cost -= missing * model.unserved_cost
        return Status(None, f"cost {cost:,.8g}" + f", {missing:,} unserved" * bool(missing))

    def record(self) -> dict[str, Any]:
        routes = self._routes()
        summary = f"A plan of {len(routes):,} routes, of {self.status()[1] or 'no cost'}"
        return {"summary": summary, "routes": routes, "seed": self.seed}

    def carry_on(self, record: dict[str, Any]) -> None:
        self.seed = record["seed"]
        self.adopt(record["routes"])

    def _routes(self) -> list[tuple[int, list[int]]]:
        if not self.genetic:
            return []
        return self.genetic.annealer.model.routes_of(self.genetic.best.solution)
