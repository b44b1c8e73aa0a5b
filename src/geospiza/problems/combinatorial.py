"""Test problems on bits and tours."""

import math

from numpy.typing import ArrayLike

from geospiza.core.arrays import Array
from geospiza.core.checks import number, whole
from geospiza.core.jit import kernel
from geospiza.problems.problem import Problem, bind, numbers, require_order
from geospiza.spaces.binary import Binary
from geospiza.spaces.permutation import Permutation


def onemax(size: int = 100) -> Problem:
    """Maximise the number of ones."""
    return Problem(_count_ones, Binary(size), "max", size)


def trap(blocks: int = 10, width: int = 4) -> Problem:
    """Maximise a deceptive sum: a block of all ones scores `width`, but any other its zeros - 1."""
    size = whole("blocks", blocks, least=1) * whole("width", width, least=2)
    return Problem(bind(_trap, int(width)), Binary(size), "max", size)


def knapsack(values: ArrayLike, weights: ArrayLike, capacity: float) -> Problem:
    """Maximise the value packed. A load over `capacity` scores minus its excess weight."""
    values, weights = numbers("values", values, 1, least=0), numbers("weights", weights, 1, least=0)
    if len(values) != len(weights):
        raise ValueError(f"values has {len(values)} items, but weights has {len(weights)}")
    goods = values, weights, number("capacity", capacity, least=0)
    return Problem(bind(_packed_value, goods), Binary(len(values)), "max")


def travelling_salesman(points: ArrayLike) -> Problem:
    """Minimise the length of a closed tour, as a black box. `geospiza.tsp` is far stronger."""
    points = numbers("points", points, 2)
    return Problem(bind(_tour_length, points.astype(float)), Permutation(len(points)))


@kernel(allocates=True)
def _count_ones(bits: Array) -> int:
    total = 0
    for position in range(len(bits)):
        total += bits[position]
    return total


@kernel(allocates=True)
def _trap(width: int, bits: Array) -> int:
    total = 0
    for start in range(0, len(bits), width):
        ones = _count_ones(bits[start : start + width])
        total += width if ones == width else width - 1 - ones
    return total


@kernel(allocates=True)
def _packed_value(goods: tuple[Array, Array, float], packed: Array) -> float:
    values, weights, capacity = goods
    if len(packed) != len(values):
        raise ValueError("the solution must have a bit for each item")
    value = weight = 0.0
    for item in range(len(packed)):
        value += values[item] * packed[item]
        weight += weights[item] * packed[item]
    return value if weight <= capacity else capacity - weight


@kernel(allocates=True)
def _tour_length(points: Array, order: Array) -> float:
    require_order(order, len(points))
    total = 0.0
    for leg in range(len(order)):
        squares = 0.0
        for axis in range(points.shape[1]):
            squares += (points[order[leg], axis] - points[order[leg - 1], axis]) ** 2
        total += math.sqrt(squares)
    return total
