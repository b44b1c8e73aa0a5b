"""Simulated annealing of solutions, in short calls of the kernel on a team of threads."""

import math
from typing import NamedTuple

import numpy as np

from geospiza.core.arrays import Array, Floats
from geospiza.core.random import Stream, generator, spawn
from geospiza.core.threads import Team
from geospiza.vrp.decomposition import decompose
from geospiza.vrp.model import Model
from geospiza.vrp.moves import Task, try_moves
from geospiza.vrp.routes import LEAST_OVERLOAD, Routes, new_routes

# Temperatures and weights are in units of the usual cost of an edge.
LAST_TEMPERATURE = 0.05
_FIRST_WEIGHTS, _LEAST_WEIGHTS = (12.0, 5.0), (0.7, 0.3)
_ADAPTATION, _FASTEST_ADAPTATION = 30.0, 0.015
"""The log of the factor by which a weight can rise in one annealing, and at most in a move."""
_FALL = 0.25
"""Weights fall this much more slowly than they rise, so four solutions in five are feasible."""


class Individual(NamedTuple):
    """A solution that breaks no limit, and its cost with the penalties of its unserved stops."""

    solution: Array
    cost: float


class Annealing:
    """The state of one annealing.

    Attributes
    ----------
    progress
        From 0 to 1, as the temperature falls geometrically from `first_temperature`.
    parent
        The individual that a child may replace, or None if this is no child.
    """

    def __init__(
        self, solution: Array, weights: Floats, first_temperature: float, parent: int | None = None
    ) -> None:
        self.current, self.weights = solution, weights
        self.first_temperature, self.parent = first_temperature, parent
        self.best = Individual(solution, math.inf)
        self.progress = 0.0


class Annealer:
    """Advances the annealings of one problem."""

    def __init__(self, model: Model, team: Team) -> None:
        self.model, self.team = model, team
        self._workspaces: list[Routes] = []

    def weights(self, hard: bool = False) -> Floats:
        """Return the first weights of the penalties, their least and their most.

        At the most, it is cheaper to leave a stop unserved than to break a limit at all.
        """
        model = self.model
        units = model.scale / np.array([1.0, model.time_scale])
        most = 10 * model.unserved_cost / np.array([LEAST_OVERLOAD, model.travel.least_lateness])
        return np.array([most if hard else units * _FIRST_WEIGHTS, units * _LEAST_WEIGHTS, most])

    def complete(self, solution: Array, stream: Stream) -> Individual:
        """Insert a solution's unserved stops where they fit. If it breaks a limit, it costs inf."""
        annealing = Annealing(solution.copy(), self.weights(hard=True), LAST_TEMPERATURE)
        self.advance([annealing], 1, 0, 0.0, stream)
        return annealing.best

    def advance(
        self, annealings: list[Annealing], parts: int, moves: int, share: float, stream: Stream
    ) -> None:
        """Try so many moves on each part of each annealing, and count them as a share of it."""
        model, tasks = self.model, [self._tasks(one, parts, stream) for one in annealings]
        rise = min(_ADAPTATION * share / max(moves, 1), _FASTEST_ADAPTATION)

        def work(job: tuple[Annealing, Task]) -> float:
            annealing, task = job
            cooled = min(1.0, annealing.progress + share / 2)
            first = annealing.first_temperature
            temperature = model.scale * first * (LAST_TEMPERATURE / first) ** cooled
            try:
                state = self._workspaces.pop()
            except IndexError:
                state = new_routes(model)
            arrays = model.travel, model.stops, model.near, model.keys, model.capacity
            cost = try_moves(state, *arrays, task, moves, temperature, (rise, _FALL * rise))
            self._workspaces.append(state)
            return cost

        jobs = [(one, task) for one, own in zip(annealings, tasks, strict=True) for task in own]
        costs = iter(self.team.map(work, jobs))
        for annealing, own in zip(annealings, tasks, strict=True):
            if (cost := sum(next(costs) for _ in own)) < annealing.best.cost:
                annealing.best = Individual(own[0].best, cost)
            annealing.weights[0] = np.exp(np.log([task.weights[0] for task in own]).mean(axis=0))
            annealing.progress += share

    def _tasks(self, annealing: Annealing, parts: int, stream: Stream) -> list[Task]:
        """Return a task for each part. They share the solutions, and write to their own stops."""
        model, current = self.model, annealing.current
        of_stop, of_route = np.zeros(len(model), int), np.zeros(len(model.vehicle_type) + 1, int)
        if parts > 1:
            of_stop, of_route = decompose(model, current, parts, generator(stream))
        sequence, best = current[1].argsort(kind="stable"), np.zeros_like(current)
        return [
            Task(
                np.flatnonzero(of_stop == part),
                sequence[of_stop[sequence] == part],
                np.flatnonzero(of_route[1:] == part) + 1,
                current,
                best,
                annealing.weights.copy(),
                # The padding keeps two threads' streams off one cache line.
                np.resize(spawn(stream), 16),
            )
            for part in np.flatnonzero(np.bincount(of_stop))
        ]
