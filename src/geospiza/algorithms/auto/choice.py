"""Algorithm selection (Rice, 1976): which method runs when the user names none."""

import importlib
import math
from dataclasses import dataclass

from geospiza.algorithms.algorithm import MOST_INDIVIDUALS, Setup, State
from geospiza.core.checks import store, whole
from geospiza.spaces.genes import Genes, Kind
from geospiza.spaces.layout import Layout
from geospiza.spaces.subset import SubsetGenes

_SYMBOLS = Kind.PERMUTATION, Kind.BIT, Kind.CHOICE
LONG_BLOCK, _MOST_LABELS = 10, 8
# With no more evaluations than this, a mix of kinds is better modelled than annealed.
TOO_FEW_TO_ANNEAL = 600
# A swap search keeps a few numbers for each swap, and goes through them all at every step.
_MOST_SWAPS = 4_000_000


@dataclass(frozen=True, kw_only=True)
class Auto:
    """Choose a method from the space, the budget and what the run sees.

    Parameters
    ----------
    batch
        How many solutions to ask for at a time, or a multiple of that. A seed then fixes the run
        for any number of workers. By default it follows the number of workers.
    """

    batch: int | None = None

    def __post_init__(self) -> None:
        if self.batch is not None:
            store(self, batch=whole("batch", self.batch, 1, MOST_INDIVIDUALS))

    def start(self, setup: Setup) -> State:
        """Begin a search."""
        # Importing only the method that runs shortens start-up.
        method = importlib.import_module(f"geospiza.algorithms.auto.{_method_for(setup)}")
        state: State = method.start(setup, self.batch)
        return state


def annealed_blocks(layout: Layout) -> list[int]:
    """Return the blocks that simulated annealing should take together, if there are any."""
    blocks = dict(enumerate(layout.blocks))
    symbols = [at for at, genes in blocks.items() if genes.kind in _SYMBOLS]
    long_kinds = {blocks[at].kind for at in symbols if blocks[at].size >= LONG_BLOCK}
    if Kind.PERMUTATION in long_kinds:
        # Beside an order, many small integers are likelier to name machines than amounts.
        symbols += [at for at, genes in blocks.items() if _are_labels(genes)]
    return sorted(symbols) if long_kinds or len(blocks) == 1 else []


def swapped_blocks(layout: Layout) -> list[int]:
    """Return the blocks that a swap search should take, one at a time."""
    return [
        at
        for at, genes in enumerate(layout.blocks)
        if isinstance(genes, SubsetGenes) and genes.size * genes.count <= _MOST_SWAPS
    ]


def _are_labels(genes: Genes) -> bool:
    is_long = genes.kind is Kind.INTEGER and genes.size >= LONG_BLOCK
    return is_long and bool((genes.high / 2 - genes.low / 2).max() < _MOST_LABELS / 2)


def _method_for(setup: Setup) -> str:
    kinds = [genes.kind for genes in setup.layout.blocks]
    if setup.noisy:
        return "noisy"
    if setup.objectives > 1 or setup.layout.is_conditional:
        return "portfolio"
    if len(kinds) == 1 and swapped_blocks(setup.layout):
        return "subsets"
    if Kind.PROGRAM in kinds:
        return "programs"
    needs_model = len(kinds) > 1 and (setup.budget or math.inf) <= TOO_FEW_TO_ANNEAL
    if len(annealed_blocks(setup.layout)) == len(kinds) and not needs_model:
        return "discrete"
    return "portfolio"
