"""The permutation flow shop."""

import os

import numpy as np
from numpy.typing import ArrayLike

from geospiza.core.arrays import Array
from geospiza.core.jit import helper, kernel
from geospiza.problems.number_file import NumberFile
from geospiza.problems.problem import bind, numbers, require_order
from geospiza.spaces.permutation import Permutation


class FlowShop:
    """Order jobs that each pass through every machine in turn, so that the last ends soonest.

    `times` has a row a machine and a column a job.

    Examples
    --------
    >>> shop = FlowShop([[3, 1], [1, 4]])
    >>> shop.objective(np.array([0, 1])), shop.objective(np.array([1, 0]))
    (8, 6)
    """

    def __init__(self, times: ArrayLike) -> None:
        self.times = numbers("times", times, 2, least=0)
        self._by_job = np.ascontiguousarray(self.times.T)
        self.space = Permutation(len(self._by_job))
        self.objective = bind(_makespan, self._by_job)

    def starts(self, order: ArrayLike) -> Array:
        """Return when each machine (row) starts each job (column)."""
        ends = np.empty_like(self._by_job)
        free = np.zeros(len(self.times), self.times.dtype)
        for job in self.space.encode(order, "order"):
            _process(self._by_job[job], free)
            ends[job] = free
        starts: Array = ends.T - self.times
        return starts


def read_flowshop(path: str | os.PathLike[str]) -> FlowShop:
    """Read one instance in Taillard's format: jobs and machines, then a row a machine."""
    file = NumberFile(path)
    jobs, machines = file.sizes("jobs", "machines")
    return FlowShop([line.values for line in file.table(machines, jobs, "machine")])


@helper
def _process(durations: Array, free: Array) -> None:
    """Pass one job down the line; `free` holds when each machine is next free."""
    end = free[0]
    for machine in range(len(free)):
        free[machine] = end = max(end, free[machine]) + durations[machine]


@kernel(allocates=True)
def _makespan(times: Array, order: Array) -> float:
    require_order(order, len(times))
    free = np.zeros(times.shape[1], times.dtype)
    for job in order:
        _process(times[job], free)
    return free[-1]  # type: ignore[no-any-return]
