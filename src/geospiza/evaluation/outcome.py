"""What one evaluation can give besides a number."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

from numpy.typing import ArrayLike


@dataclass(frozen=True, init=False)
class Outcome:
    """An objective's value, with whatever else came out of the same simulation.

    Parameters
    ----------
    value
        The objective's value. From a vectorised objective, one value per solution.
    constraints
        Numbers that are feasible at 0 or below. From a vectorised objective, a list of arrays
        with one number per solution.
    info
        Anything else to keep, by name; it appears as ``result.info`` and in ``to_frame()``.
        From a vectorised objective, a dict of columns.
    equalities
        Numbers that are feasible within 1e-6 of 0, in the same form as `constraints`.
    features
        For `illuminate`, the solution's place in the archive. From a vectorised objective, an
        array with one row per solution, or a tuple of columns.

    Examples
    --------
    >>> Outcome(12.5, constraints=[-0.1], info={"stress": 240}).value
    12.5
    """

    value: Any
    constraints: ArrayLike = ()
    info: Mapping[str, Any] = field(default_factory=dict)
    equalities: ArrayLike = field(default=(), kw_only=True)
    features: ArrayLike = field(default=(), kw_only=True)

    def __init__(
        self,
        value: Any,
        constraints: ArrayLike = (),
        info: Mapping[str, Any] | None = None,
        *,
        equalities: ArrayLike = (),
        features: ArrayLike = (),
    ) -> None:
        # A frozen dataclass's own constructor would take longer than a quick objective does.
        own = self.__dict__
        own["value"], own["info"] = value, {} if info is None else info
        own["constraints"], own["equalities"], own["features"] = constraints, equalities, features

    def outputs(self) -> dict[str, Any]:
        """Return those of its constraints, equalities and features that were given."""
        given = {}
        for name in "constraints", "equalities", "features":
            if type(one := getattr(self, name)) is not tuple or one:
                given[name] = one
        return given


@dataclass(frozen=True)
class Failure:
    """A solution whose evaluation gave no value, the error in a line, and its traceback."""

    x: Any
    error: str
    traceback: str = field(default="", repr=False)


@runtime_checkable
class Numbered(Protocol):
    """An objective that wants to know the number of each evaluation."""

    def call_numbered(self, pair: tuple[Any, int]) -> Any:
        """Evaluate a solution, given with its number. A retry has the same, and a check has 0."""


@runtime_checkable
class Rescores(Protocol):
    """An objective whose constraints are limits on outputs that a checkpoint has stored."""

    def rescore(self, x: Any, outputs: dict[str, Any]) -> Outcome:
        """Judge a stored evaluation again, from its solution, its values by name and its info."""


@runtime_checkable
class Described(Protocol):
    """An objective that says what a checkpoint should record of it, in place of its code."""

    @property
    def identity(self) -> dict[str, Any]:
        """What must be the same on a resume, by name."""

    @property
    def objective_names(self) -> list[str]:
        """The name of each of its values."""

    def describe_limits(self) -> Any:
        """Return its constraints as JSON, for the report."""
