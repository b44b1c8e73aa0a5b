"""Ready-made problems, each with a space and a compiled objective."""

from geospiza.problems.assignment import Assignment, read_assignment
from geospiza.problems.combinatorial import knapsack, onemax, trap, travelling_salesman
from geospiza.problems.continuous import (
    ackley,
    foxholes,
    noisy_quartic,
    rastrigin,
    rosenbrock,
    sphere,
    step,
)
from geospiza.problems.engineering import Design, gear_train, pressure_vessel, spring, welded_beam
from geospiza.problems.flowshop import FlowShop, read_flowshop
from geospiza.problems.jobshop import JobShop, read_jobshop
from geospiza.problems.problem import Problem

__all__ = [
    "Assignment", "Design", "FlowShop", "JobShop", "Problem", "ackley", "foxholes", "gear_train",
    "knapsack", "noisy_quartic", "onemax", "pressure_vessel", "rastrigin", "read_assignment",
    "read_flowshop", "read_jobshop", "rosenbrock", "sphere", "spring", "step", "trap",
    "travelling_salesman", "welded_beam",
]  # fmt: skip
