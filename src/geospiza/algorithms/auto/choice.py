"""The algorithm that runs when the user names none."""

import importlib
from dataclasses import dataclass

from geospiza.algorithms.algorithm import MOST_INDIVIDUALS, Setup, State
from geospiza.core.checks import store, whole
from geospiza.spaces.genes import Kind


@dataclass(frozen=True, kw_only=True)
class Auto:
    """Choose a method from the space, the budget and what the run sees.

    Parameters
    ----------
    batch
        The fewest solutions to ask for at a time, to keep that many workers busy. By default it
        follows from the space and the budget, and never from the number of workers, so that a
        seed fixes the run.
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


def _method_for(setup: Setup) -> str:
    kinds = [genes.kind for genes in setup.layout.blocks]
    if setup.objectives > 1:
        return "fronts"
    if Kind.PROGRAM in kinds:
        return "programs"
    if kinds in ([Kind.PERMUTATION], [Kind.BIT], [Kind.CHOICE]):
        return "discrete"
    return "reals" if kinds == [Kind.REAL] and not setup.constrained else "mixed"
