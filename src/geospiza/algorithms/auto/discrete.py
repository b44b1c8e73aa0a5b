"""The default method for a permutation, or a string of bits or choices."""

from geospiza.algorithms.algorithm import Setup, State
from geospiza.algorithms.memetic.state import MemeticState

_NARROWEST, _WIDEST, _FEWEST_STEPS = 4, 32, 30


def start(setup: Setup, batch: int | None) -> State:
    """Begin a search that asks for `batch` solutions at a time, or with None as suits it."""
    affordable = _WIDEST if setup.budget is None else setup.budget // _FEWEST_STEPS
    return MemeticState(setup, batch or min(max(affordable, _NARROWEST), _WIDEST))
