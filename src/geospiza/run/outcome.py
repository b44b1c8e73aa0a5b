"""What one evaluation can give besides a number."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Outcome:
    """An objective's value, with whatever else came out of the same simulation.

    Parameters
    ----------
    value
        The objective's value. From a vectorised objective, a value a solution.
    constraints
        Numbers that are feasible at 0 or below. From a vectorised objective, a list of arrays
        with a number a solution.
    info
        Anything else to keep, by name; it appears as ``result.info`` and in ``to_frame()``.
        From a vectorised objective, a dict of columns.

    Examples
    --------
    >>> Outcome(12.5, constraints=[-0.1], info={"stress": 240})
    Outcome(value=12.5, constraints=[-0.1], info={'stress': 240})
    """

    value: Any
    constraints: ArrayLike = ()
    info: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Failure:
    """A solution whose evaluation gave no value, the error in a line, and its traceback."""

    x: Any
    error: str
    traceback: str = field(default="", repr=False)
