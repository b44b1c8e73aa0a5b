"""The default for permutations, and strings of bits or choices: simulated annealing."""

from geospiza.algorithms.algorithm import Setup, State
from geospiza.algorithms.annealing.state import AnnealingState

# A narrow batch needs fewer evaluations, as annealing moves once a batch; a wide one less time.
_NARROWEST, _USUAL, _WIDEST = 4, 8, 64
_FEWEST_STEPS, _AMPLE_STEPS = 40, 25_000
_LARGE_BUDGET = 1_000_000


def start(setup: Setup, batch: int | None) -> State:
    """Begin a search that asks for `batch` solutions at a time, or with None as suits it."""
    budget = setup.budget or _LARGE_BUDGET
    width = max(_NARROWEST, min(budget // _FEWEST_STEPS, _USUAL))
    if setup.budget or setup.cheap:
        width = max(width, min(budget // _AMPLE_STEPS, _WIDEST))
    width = batch or max(width, setup.workers)
    return AnnealingState(setup, width, cheap=setup.cheap and budget >= _LARGE_BUDGET)
