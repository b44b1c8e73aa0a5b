"""The default method for a permutation, or a string of bits or choices."""

from geospiza.algorithms.algorithm import Setup, State
from geospiza.algorithms.ga import GA


def start(setup: Setup, batch: int | None) -> State:
    """Begin a search that asks for `batch` solutions at a time, or with None as suits it."""
    return GA(population=max(2, batch or 100)).start(setup)
