"""The default method for several objectives."""

from geospiza.algorithms.algorithm import Setup, State
from geospiza.algorithms.nsga2 import NSGA2
from geospiza.algorithms.nsga3 import NSGA3


def start(setup: Setup, batch: int | None) -> State:
    """Begin a search that asks for `batch` solutions at a time, or with None as suits it."""
    method = NSGA2 if setup.objectives == 2 else NSGA3
    return method(population=max(2, batch or 96)).start(setup)
