"""De Jong's five functions (1975), and Rastrigin's and Ackley's. All are to be minimised."""

import math

import numpy as np

from geospiza.core.arrays import Floats
from geospiza.core.jit import REORDERED, kernel
from geospiza.core.random import mix, normal
from geospiza.problems.problem import Problem
from geospiza.spaces.real import Real


def sphere(size: int = 3) -> Problem:
    """The sum of squares."""
    return Problem(_sphere, Real(-5.12, 5.12, size), optimum=0.0)


def rosenbrock(size: int = 2) -> Problem:
    """A curved valley, whose lowest point is all ones."""
    return Problem(_rosenbrock, Real(-2.048, 2.048, size), optimum=0.0)


def step(size: int = 5) -> Problem:
    """The sum of the genes rounded down: flat almost everywhere."""
    return Problem(_step, Real(-5.12, 5.12, size), optimum=-6.0 * size)


def noisy_quartic(size: int = 30) -> Problem:
    """A weighted sum of fourth powers plus standard normal noise.

    The noise is drawn from the solution itself, so that a seed still fixes the run.
    """
    return Problem(_noisy_quartic, Real(-1.28, 1.28, size))


def foxholes() -> Problem:
    """Shekel's plain with 25 narrow holes, the deepest near (-32, -32)."""
    return Problem(_foxholes, Real(-65.536, 65.536, 2), optimum=0.998003837794449)


def rastrigin(size: int = 10) -> Problem:
    """A bowl under a regular grid of local minima."""
    return Problem(_rastrigin, Real(-5.12, 5.12, size), optimum=0.0)


def ackley(size: int = 10) -> Problem:
    """A rippled plain with one funnel, at the origin."""
    return Problem(_ackley, Real(-32.768, 32.768, size), optimum=0.0)


@kernel(allocates=True, fastmath=REORDERED)
def _sphere(x: Floats) -> float:
    total = 0.0
    for gene in range(len(x)):
        total += x[gene] ** 2
    return total


@kernel(allocates=True, fastmath=REORDERED)
def _rosenbrock(x: Floats) -> float:
    total = 0.0
    for gene in range(len(x) - 1):
        total += 100 * (x[gene + 1] - x[gene] ** 2) ** 2 + (1 - x[gene]) ** 2
    return total


@kernel(allocates=True)
def _step(x: Floats) -> float:
    total = 0.0
    for value in x:
        total += math.floor(value)
    return total


@kernel(allocates=True)
def _noisy_quartic(x: Floats) -> float:
    total, stream = 0.0, np.zeros(1, np.uint64)
    for gene in range(len(x)):
        total += (gene + 1) * x[gene] ** 4
        stream[0] = mix(stream[0] ^ np.float64(x[gene]).view(np.uint64))
    return total + normal(stream)


@kernel(allocates=True)
def _foxholes(x: Floats) -> float:
    if len(x) != 2:
        raise ValueError("foxholes takes two genes")
    total = 0.002
    for hole in range(25):
        across, up = 16 * (hole % 5 - 2), 16 * (hole // 5 - 2)
        total += 1 / (hole + 1 + (x[0] - across) ** 6 + (x[1] - up) ** 6)
    return 1 / total


@kernel(allocates=True)
def _rastrigin(x: Floats) -> float:
    total = 0.0
    for value in x:
        total += value**2 + 10 * (1 - math.cos(2 * math.pi * value))
    return total


@kernel(allocates=True)
def _ackley(x: Floats) -> float:
    waves = 0.0
    for value in x:
        waves += math.cos(2 * math.pi * value)
    funnel = 20 * (1 - math.exp(-0.2 * math.sqrt(_sphere(x) / len(x))))
    return funnel + (math.e - math.exp(waves / len(x)))
