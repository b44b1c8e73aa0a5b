"""The quadratic assignment problem."""

import os

import numpy as np
from numpy.typing import ArrayLike

from geospiza.core.arrays import Array
from geospiza.core.jit import REORDERED, kernel
from geospiza.problems.number_file import NumberFile
from geospiza.problems.problem import bind, numbers, require_order
from geospiza.spaces.permutation import Permutation


class Assignment:
    """Put facility i at site ``x[i]`` so that the sum of flow times distance is least.

    Examples
    --------
    >>> problem = Assignment(flows=[[0, 3], [1, 0]], distances=[[0, 2], [5, 0]])
    >>> problem.objective(np.array([0, 1])), problem.objective(np.array([1, 0]))
    (11, 17)
    """

    def __init__(self, flows: ArrayLike, distances: ArrayLike) -> None:
        self.flows, self.distances = numbers("flows", flows, 2), numbers("distances", distances, 2)
        size = len(self.flows)
        if not self.flows.shape == self.distances.shape == (size, size):
            raise ValueError("flows and distances must be square matrices of one size")
        self.space = Permutation(size)
        self.objective = bind(_cost, (self.flows, self.distances))


def read_assignment(path: str | os.PathLike[str]) -> Assignment:
    """Read a QAPLIB file: the size, then two matrices, whose rows may be wrapped."""
    file = NumberFile(path)
    (size,) = file.sizes("facilities")
    values = [value for line in file.lines for value in line.values][1:]
    if len(values) != 2 * size**2:
        raise file.error(
            f"has {len(values)} numbers after the size; two matrices need {2 * size**2}"
        )
    return Assignment(*np.reshape(values, (2, size, size)))


@kernel(allocates=True, fastmath=REORDERED)
def _cost(matrices: tuple[Array, Array], sites: Array) -> float:
    flows, distances = matrices
    require_order(sites, len(flows))
    total = 0
    for facility in range(len(sites)):
        outgoing, away = flows[facility], distances[sites[facility]]
        for other in range(len(sites)):
            total += outgoing[other] * away[np.uint64(sites[other])]
    return total
