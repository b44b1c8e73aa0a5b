"""The default for programs: genetic programming (Koza, 1992), sized to the budget."""

from geospiza.algorithms.algorithm import Setup, State
from geospiza.algorithms.gp.search import ProgramSearch

_POPULATION, _FEWEST = 100, 16
# A small budget gets a smaller population, so that it lasts this many generations.
_FEWEST_GENERATIONS = 30


def start(setup: Setup, batch: int | None) -> State:
    """Begin a search that asks for `batch` solutions at a time, or with None as suits it."""
    affordable = _POPULATION if setup.budget is None else setup.budget // _FEWEST_GENERATIONS
    width = max(batch or setup.workers, _FEWEST)
    return ProgramSearch(setup, max(min(_POPULATION, affordable), width), width)
