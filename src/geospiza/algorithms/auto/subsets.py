"""The default for a space of one subset: tabu search (Glover, 1989) over swaps."""

from geospiza.algorithms.algorithm import Setup, State
from geospiza.algorithms.swap_search.state import SwapSearch
from geospiza.spaces.subset import SubsetGenes

# A narrow batch needs fewer evaluations, and a wide one less of our time. A step takes as long as
# its swaps and so many more, and a run may take as long as so many swaps: a second or two.
_SWAPS_A_STEP, _SWAPS_A_RUN, _SWAPS_A_CHEAP_RUN = 8000, 40_000_000, 20_000_000
_USUAL_BUDGET = 10_000


def start(setup: Setup, batch: int | None) -> State:
    """Begin a search that asks for `batch` solutions at a time, or with None as suits it."""
    genes = setup.layout.blocks[0]
    assert isinstance(genes, SubsetGenes)
    swaps, budget = genes.size * genes.count, setup.budget or _USUAL_BUDGET
    steps = (_SWAPS_A_CHEAP_RUN if setup.cheap else _SWAPS_A_RUN) / (swaps + _SWAPS_A_STEP)
    width = min(round(budget / steps), swaps // 4)
    return SwapSearch(setup, batch or max(width, setup.workers))
