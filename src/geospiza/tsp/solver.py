"""Solving a travelling salesman problem by edge assembly crossover (Nagata and Kobayashi, 2013)."""

import math
import os
from collections.abc import Callable
from typing import Any

from numpy.typing import ArrayLike

from geospiza.checkpoint.options import CheckpointLike, saver_for
from geospiza.core.checks import number, one_of
from geospiza.core.clock import Clock, work_time
from geospiza.core.random import new_stream, resolve_seed
from geospiza.core.threads import Team, worker_count
from geospiza.run.loop import drive
from geospiza.run.progress import Status
from geospiza.tsp.operators import Operators
from geospiza.tsp.problem import Problem, check_order
from geospiza.tsp.reading import as_problem
from geospiza.tsp.reduction import Reduction
from geospiza.tsp.restarts import Restarts
from geospiza.tsp.tour import Tour


def solve(
    problem: Problem | ArrayLike | str | os.PathLike[str],
    *,
    start: int | str | None = None,
    end: int | str | None = None,
    open_path: bool = False,
    max_time: float | None = None,
    target: float | None = None,
    workers: int = 1,
    seed: int | None = None,
    checkpoint: CheckpointLike = None,
    callback: Callable[[Tour], Any] | None = None,
    progress: bool | None = None,
) -> Tour:
    """Find a shortest tour. The search stops by itself when a larger population finds no better.

    Parameters
    ----------
    problem
        A `Problem`, a row of coordinates for each city, a square matrix of costs, a file, or
        a DataFrame with columns like those of a file.
    start, end
        The first and the last city, by name, by id or by position from 0. A number that could
        mean two cities is refused. An `end` other than the start makes the tour an open path.
    open_path
        Whether the tour ends at its last city, and does not return to its first.
    max_time
        Seconds after which to return the best so far. Compile time does not count.
    target
        A length that is good enough. Given `max_time` as well, the search does not stop by itself.
    workers
        The number of threads; -1 is one for each core. It does not change the result.
    seed
        Fixes the result, unless `max_time` cuts the search short.
    checkpoint
        A file that keeps the search. The same call resumes it, and a larger `max_time` extends it.
    callback
        Called with the best tour so far after each generation. It stops the search by returning
        True.
    progress
        Whether to show a bar. By default a terminal or notebook shows one after a second.

    Examples
    --------
    >>> costs = [[0, 1, 9, 9], [9, 0, 9, 1], [1, 9, 0, 9], [9, 9, 1, 0]]
    >>> solve(costs).order.tolist()
    [0, 1, 3, 2]
    >>> solve(costs, start=3, open_path=True).length
    3.0
    """
    began, resolved, threads = work_time(), resolve_seed(seed), worker_count("workers", workers)
    limit = math.inf if max_time is None else number("max_time", max_time, least=0)
    goal = -math.inf if target is None else number("target", target)
    one_of("open_path", open_path, (True, False))
    problem = as_problem(problem)
    first = None if start is None else problem.find(start, "start")
    last = None if end is None else problem.find(end, "end")
    if last is not None and last == first and len(problem) > 1:
        if open_path:
            raise ValueError("an open path cannot start and end at the same city")
        last = None
    reduction = Reduction(problem, first, last, bool(open_path) or last is not None)
    persists = target is not None and limit < math.inf
    # On a sphere `data` comes from sines, whose last digit may differ between releases of NumPy.
    cities = problem.points if problem.unit else problem.data
    identity = {"cities": cities, "distance": problem.kind, "fixed edges": problem.fixed}
    identity |= {"start": first, "end": last, "open_path": reduction.open_path, "seed": seed}
    saver = saver_for(checkpoint, "tsp.solve", identity, {"target": target, "persists": persists})
    with Team(threads) as team:
        search = _Search(
            problem, reduction, Operators(reduction.metric, team), resolved, goal, persists
        )
        search.unclocked = work_time() - began
        return drive(search, max_time=limit, callback=callback, progress=progress, checkpoint=saver)


class _Search:
    """The engine that `drive` steps. It keeps the best tour in the problem's own terms.

    Attributes
    ----------
    unclocked
        The seconds that it took to prepare the search, until they are put on the clock.
    """

    given = ("problem", "reduction", "operators", "target", "persists")

    def __init__(
        self,
        problem: Problem,
        reduction: Reduction,
        operators: Operators,
        seed: int,
        target: float,
        persists: bool,
    ) -> None:
        self.problem, self.reduction, self.operators = problem, reduction, operators
        self.seed, self.target, self.persists = seed, target, persists
        self.restarts = Restarts(operators, new_stream(seed))
        self.unclocked = 0.0
        self._keep_best()

    def step(self, clock: Clock) -> str | None:
        if self.unclocked:
            clock.set_elapsed(clock.elapsed() + self.unclocked)
            self.unclocked = 0.0
        if self._reason_to_stop() is None:
            self.restarts.step(clock)
            if self.restarts.best()[1] < self.reduced_length:
                self._keep_best()
        return self._reason_to_stop()

    def result(self, message: str) -> Tour:
        if self.length == math.inf:
            message += " Found no tour without a forbidden edge."
        order, open_path = self.order.copy(), self.reduction.open_path
        return Tour(order, self.length, open_path, message, self.seed, self.problem)

    def status(self) -> Status:
        return Status(None, f"population {self.restarts.population}, length {self.length:,.10g}")

    def record(self) -> dict[str, Any]:
        summary = f"A tour of {len(self.order):,} cities, of length {self.length:.12g}"
        return {"summary": summary, "order": self.order, "length": self.length, "seed": self.seed}

    def carry_on(self, record: dict[str, Any]) -> None:
        self.seed = record["seed"]
        self.restarts.adopt(self.reduction.nodes(check_order(record["order"], len(self.problem))))
        self._keep_best()

    def _reason_to_stop(self) -> str | None:
        # Three nodes make one tour.
        if self.operators.cities <= 3:
            return "There is no other tour."
        # The target may have been summed in another order.
        if self.length <= self.target + 1e-14 * abs(self.length) < math.inf:
            return "Reached the target."
        if self.restarts.converged and not self.persists:
            return "Converged."
        return None

    def _keep_best(self) -> None:
        nodes, self.reduced_length = self.restarts.best()
        order = self.reduction.order(nodes)
        length = self.problem.length(order, open_path=self.reduction.open_path)
        self.order, self.length = order, length
