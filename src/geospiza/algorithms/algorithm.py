"""The Protocols that an algorithm follows, built in or a user's own."""

from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from geospiza.core.arrays import Floats, Genomes
from geospiza.core.random import Stream
from geospiza.spaces.layout import Layout

MOST_INDIVIDUALS = 100_000_000


@dataclass(frozen=True, eq=False)
class Setup:
    """What an algorithm is told at the start.

    Attributes
    ----------
    layout
        The space; ``layout.blocks`` describes each array of a population.
    stream
        The source of all the algorithm's randomness.
    initial
        The user's starting solutions, perhaps none. The first batch should begin with them;
        otherwise they are evaluated without the algorithm's knowledge.
    budget
        The most evaluations that the run may make, if that is known.
    objectives
        The number of costs that a solution has.
    constrained
        Whether there are cheap constraints. Violations may come with the values in any case.
    cheap
        Whether the objective is compiled or vectorised.
    """

    layout: Layout
    stream: Stream
    initial: Genomes
    budget: int | None = None
    objectives: int = 1
    constrained: bool = False
    cheap: bool = False

    def first_batch(self, count: int) -> Genomes:
        """Return all the starting solutions, then random ones to make up `count`."""
        genomes = self.layout.sample(self.stream, max(count, len(self.initial[0])))
        for block, starts in zip(genomes, self.initial, strict=True):
            block[: len(starts)] = starts
        return genomes


class State(Protocol):
    """One algorithm's search of one space. Calls to `ask` and `tell` alternate.

    So that a checkpoint can save it, a built-in state keeps only arrays, numbers, text, frozen
    settings, containers of these and other such objects: no closures, and no generators.
    """

    def ask(self) -> Genomes:
        """Return the next batch, left unchanged until `tell`. No rows means nothing is left."""

    def tell(self, costs: Floats, violations: Floats, spent: float) -> None:
        """Take the batch's scores, to keep or change, and the share of the budget now spent.

        Neither holds NaN. A failed solution has infinite cost and violation, and one that broke a
        cheap constraint has infinite cost. With several objectives, `costs` has a column for each.
        """


@runtime_checkable
class Algorithm(Protocol):
    """Settings that can start a search."""

    def start(self, setup: Setup) -> State:
        """Return a new state, or raise if these settings do not suit the setup."""


def require_one_objective(algorithm: object, setup: Setup) -> None:
    """Refuse a run with several objectives."""
    if setup.objectives > 1:
        raise TypeError(f"algorithm {type(algorithm).__name__} takes one objective; try NSGA2")
