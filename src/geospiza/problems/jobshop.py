"""The job shop."""

import os

import numpy as np
from numpy.typing import ArrayLike

from geospiza.core.arrays import Array
from geospiza.core.jit import helper, kernel
from geospiza.problems.number_file import NumberFile
from geospiza.problems.problem import bind, numbers, require_order
from geospiza.spaces.permutation import Permutation


class JobShop:
    """Schedule jobs that each have their own route through the machines, to end soonest.

    `machines` and `times` have a row a job and a column a step; machines count from 0. In a
    solution, element e means "the next step of job ``e // steps``", so every order is feasible.

    Examples
    --------
    >>> shop = JobShop(machines=[[0, 1], [1, 0]], times=[[3, 2], [2, 4]])
    >>> shop.objective(np.array([0, 2, 1, 3]))
    7
    """

    def __init__(self, machines: ArrayLike, times: ArrayLike) -> None:
        self.machines = numbers("machines", machines, 2, least=0)
        self.times = numbers("times", times, 2, least=0)
        if self.machines.shape != self.times.shape:
            raise ValueError("machines and times must have one shape: a row a job, a column a step")
        if self.machines.dtype.kind != "i":
            raise ValueError("machines must be small whole numbers")
        labels, indices = np.unique(self.machines, return_inverse=True)
        jobs = np.arange(self.times.size) // self.times.shape[1]
        self._shop = jobs, indices.reshape(self.times.shape), self.times, len(labels)
        self.space = Permutation(self.times.size)
        self.objective = bind(_makespan, self._shop)

    def starts(self, order: ArrayLike) -> Array:
        """Return when each job (row) starts each of its steps (column)."""
        starts = np.empty_like(self.times)
        _schedule(self._shop, self.space.encode(order, "order"), starts)
        return starts


def read_jobshop(path: str | os.PathLike[str]) -> JobShop:
    """Read the standard format: jobs and machines, then a row a job of machine, time pairs."""
    file = NumberFile(path)
    jobs, machines = file.sizes("jobs", "machines")
    lines = file.table(jobs, 2 * machines, "job")
    for number, values in lines:
        for machine in set(values[::2]) - set(range(machines)):
            raise file.error(
                f"has machine {machine:g}; they count from 0 to {machines - 1}", number
            )
    table = np.array([line.values for line in lines])
    return JobShop(table[:, ::2], table[:, 1::2])


_Shop = tuple[Array, Array, Array, int]


@helper(allocates=True)
def _schedule(shop: _Shop, order: Array, starts: Array) -> float:
    """Start each step as soon as its job and its machine are free, and return the last end."""
    job_of, machines, times, machine_count = shop
    next_step = np.zeros(len(times), np.int64)
    job_free, machine_free = np.zeros(len(times), times.dtype), np.zeros(machine_count, times.dtype)
    makespan = job_free[0]
    for element in order:
        job = job_of[element]
        step = next_step[job]
        machine = machines[job, step]
        starts[job, step] = start = max(job_free[job], machine_free[machine])
        job_free[job] = machine_free[machine] = end = start + times[job, step]
        next_step[job] += 1
        makespan = max(makespan, end)
    return makespan  # type: ignore[no-any-return]


@kernel(allocates=True)
def _makespan(shop: _Shop, order: Array) -> float:
    require_order(order, shop[2].size)
    return _schedule(shop, order, np.empty(shop[2].shape, shop[2].dtype))
