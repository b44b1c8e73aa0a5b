"""The Protocol of what collects a run's findings, and the parts that every result has."""

from collections.abc import Callable
from typing import Any, Generic, NamedTuple, Protocol, TypeVar, runtime_checkable

from geospiza.algorithms.algorithm import Setup
from geospiza.core.arrays import Floats
from geospiza.core.checks import one_of
from geospiza.core.pool import Pool
from geospiza.core.protocols import follows
from geospiza.evaluation.batch import Batch
from geospiza.evaluation.outcome import Failure
from geospiza.results.journal import Entry
from geospiza.spaces.layout import Layout

Found_co = TypeVar("Found_co", covariant=True)
Item = TypeVar("Item")


class Prefix(Generic[Item]):
    """The items that a growing list holds now. A callback's result would be slow to copy them."""

    def __init__(self, growing: list[Item]) -> None:
        self._growing, self._length = growing, len(growing)

    def __call__(self) -> list[Item]:
        return self._growing[: self._length]


class Estimate(NamedTuple):
    """The best of a noisy run, or its front, measured by at least so many `samples` each.

    Each entry is a solution's last evaluation, with the mean in place of its value. `stderr` has a
    row for each, and a column for each objective.
    """

    entries: list[Entry]
    stderr: Floats
    samples: int

    def describe(self) -> str:
        """Return a few words for the progress bar."""
        if self.stderr.shape[1] > 1:
            return f"{len(self.entries)} solutions measured"
        return f"best {self.entries[0].values.item():.6g} ± {self.stderr.item():.2g}"


class Summary(NamedTuple):
    """What every kind of result says about its run."""

    nfev: int
    nit: int
    message: str
    seed: int | None
    failures: Callable[[], list[Failure]]
    breedings: Prefix[Any] | None
    population: Pool | None
    is_noisy: bool = False
    estimate: Estimate | None = None


@runtime_checkable
class KeepsTrace(Protocol):
    """A state that can keep a record of how each generation was bred."""

    trace: list[Any] | None


@runtime_checkable
class HoldsEvaluations(Protocol):
    """A result that can be another run's `known`."""

    def _evaluations(self) -> tuple[Layout, list[Entry]]:
        """Return its space, and every evaluation that it has kept."""


@runtime_checkable
class NamesObjectives(Protocol):
    """A keeper or a result whose objectives may have names."""

    @property
    def names(self) -> tuple[str, ...]:
        """The names, or none."""


def names_of(holder: object) -> tuple[str, ...]:
    """Return the names of a keeper's or a result's objectives, if they have any."""
    return holder.names if follows(holder, NamesObjectives) else ()


@runtime_checkable
class CountsObjectives(Protocol):
    """A keeper that may have to learn the number of objectives from the first call."""

    is_counted: bool


@runtime_checkable
class KeepsGrid(Protocol):
    """A keeper that sorts solutions into cells by their features."""

    @property
    def axes(self) -> list[tuple[float, float, int]]:
        """Each feature's low, high and number of cells."""

    def extend(self, setup: Setup) -> Setup:
        """Return the setup with the cells' elites, from which the algorithm breeds."""


class Keeper(Protocol[Found_co]):
    """Turns values into costs, and remembers what is worth reporting."""

    layout: Layout
    shape: tuple[int, ...]
    """The shape of one solution's value."""
    signs: Floats
    """For each objective, the factor that turns a value into a cost."""

    def clear(self) -> None:
        """Forget all that was recorded."""

    def record(self, batch: Batch, generation: int) -> tuple[Floats, bool]:
        """Return an evaluated batch's costs and whether it improved on all before it.

        Rows with a NaN value get `FAILED` as their cost and, in the batch, their violation.
        """

    def entries(self) -> list[Entry]:
        """Return every evaluation that is still held, perhaps some of them twice."""

    def winners(self, after: int) -> list[Entry]:
        """Return the evaluations with higher numbers that a checkpoint needs for the result."""

    @property
    def history(self) -> Any:
        """The object that `plain_history` describes, which a snapshot therefore leaves out."""

    def plain_history(self) -> Any:
        """Return what the result's history is made from, as data that outlasts releases."""

    def restore_history(self, plain: Any) -> None:
        """Undo `plain_history`."""

    def has_reached(self, target: float) -> bool:
        """Return whether a feasible solution is at least as good as `target`."""

    def describe(self) -> str:
        """Return a few words for the progress bar."""

    def result(self, summary: Summary) -> Found_co:
        """Return what has been found."""


def sign_of(direction: str, name: str = "direction") -> float:
    """Return the factor that turns a value into a cost."""
    return 1.0 if one_of(name, direction, ("min", "max")) == "min" else -1.0


def why_unsuccessful(summary: Summary, any_value: bool) -> str:
    """Return the message of a run that found no feasible solution with a value."""
    if any_value:
        reason = "No solution met the constraints; x is the nearest."
    elif summary.nfev:
        reason = "No valid solution was found: every evaluation failed or gave NaN."
    else:
        reason = "Nothing was evaluated: no candidate met the constraints, or none was told."
    return f"{reason} {summary.message}"
