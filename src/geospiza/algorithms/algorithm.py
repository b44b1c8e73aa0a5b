"""The Protocols that an algorithm follows, built in or a user's own."""

from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from geospiza.core.arrays import Floats, Genomes
from geospiza.core.pool import Pool
from geospiza.core.random import Stream
from geospiza.spaces.layout import Layout

MOST_INDIVIDUALS = 100_000_000


class Screen(Protocol):
    """The cheap constraints, which an algorithm may consult at no cost in calls."""

    def values(self, genomes: Genomes) -> tuple[Floats, Floats]:
        """Return the inequalities, met at 0 or below, and the equalities, with a row a genome."""

    def violations(self, genomes: Genomes) -> Floats:
        """Return the total by which each genome breaks them, 0 where it is feasible."""

    def repair(self, genomes: Genomes) -> None:
        """Move the real genes of each infeasible genome, in place, to meet them if it can."""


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
    screen
        The cheap constraints, if there are any. Violations may come with the values in any case.
    cheap
        Whether the objective is compiled or vectorised.
    workers
        How many solutions are out for evaluation at once, where the run does not wait for
        whole batches.
    noisy
        Whether the objective is known to give different values for one solution.
    """

    layout: Layout
    stream: Stream
    initial: Genomes
    budget: int | None = None
    objectives: int = 1
    screen: Screen | None = None
    cheap: bool = False
    workers: int = 1
    noisy: bool = False

    @property
    def constrained(self) -> bool:
        """Whether there are cheap constraints."""
        return self.screen is not None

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
        """Return the next batch, and leave it until `tell`. No rows means nothing is left.

        The run may repair it in place, to meet cheap constraints.
        """

    def tell(self, costs: Floats, violations: Floats, spent: float) -> None:
        """Take the batch's scores, to keep or change, and the share of the budget now spent.

        Neither holds NaN. A failed solution has infinite cost and violation, and one that broke a
        cheap constraint has infinite cost. With several objectives, `costs` has a column for each.
        """


@runtime_checkable
class Adopts(Protocol):
    """A state that can take in evaluated individuals that it did not ask for."""

    def adopt(self, migrants: Pool) -> None:
        """Take them. This is called only between a `tell` and the next `ask`."""


@runtime_checkable
class Observes(Protocol):
    """A state that builds models, and so wants every evaluation as soon as it is known."""

    def observe(self, evaluated: Pool) -> None:
        """Take evaluations, each once, with their constraints' values, before any `tell` of them.

        They include what the state proposed, and results from earlier runs, which may lie out of
        bounds. The arrays are not the state's to keep or change.
        """


@runtime_checkable
class Proposes(Protocol):
    """A state that can suggest more solutions while its batch is still being evaluated."""

    def propose(self, count: int) -> Genomes | None:
        """Return up to `count` solutions, unlike those pending. They are observed, never told."""


@runtime_checkable
class Recommends(Protocol):
    """A state that estimates the mean values of a noisy objective."""

    def recommend(self, count: int) -> Genomes:
        """Return up to `count` solutions, tried or not, in the order of their estimated means."""


@runtime_checkable
class Simplifies(Protocol):
    """A state that looks for smaller programs, so that of equal values the smallest is the best."""

    def simplify(self) -> bool:
        """Give the next batch to shrinking the best, or return False if there is nothing to try.

        This is called once the target is reached, between a `tell` and the next `ask`.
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
