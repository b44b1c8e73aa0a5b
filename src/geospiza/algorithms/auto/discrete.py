"""The default for permutations, and strings of bits or choices: simulated annealing."""

from geospiza.algorithms.algorithm import Setup, State
from geospiza.algorithms.annealing.state import AnnealingState

# A narrow batch needs fewer evaluations, as annealing moves once a batch; a wide one less time.
_NARROWEST, _USUAL, _WIDEST = 4, 8, 64
_FEWEST_STEPS, _AMPLE_STEPS = 40, 25_000
_LARGE_BUDGET = 1_000_000
# An objective with such a budget may be costly and run on many workers, which must be kept busy.
_FOR_WORKERS, _WORKERS_BUDGETS = 32, range(1000, 100_000)


def start(setup: Setup, batch: int | None) -> State:
    """Begin a search that asks for `batch` solutions at a time, or with None as suits it."""
    budget = setup.budget or _LARGE_BUDGET
    width = max(
        _NARROWEST, min(budget // _FEWEST_STEPS, _USUAL), min(budget // _AMPLE_STEPS, _WIDEST)
    )
    if not setup.cheap and (setup.budget is None or setup.budget in _WORKERS_BUDGETS):
        width = _FOR_WORKERS
    width = batch or max(width, setup.workers)
    return AnnealingState(setup, width, cheap=setup.cheap and budget >= _LARGE_BUDGET)
