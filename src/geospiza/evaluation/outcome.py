"""What one evaluation can give besides a number."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from geospiza.files.json_values import jsonable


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


class Info(dict[str, Any]):
    """The run's copy of an outcome's ``info``. A checkpoint keeps it as JSON, and so as data."""

    def to_json(self) -> str:
        """Return it as JSON, with the type of each array of numbers under "$arrays"."""
        arrays = {
            str(name): value.dtype.name
            for name, value in self.items()
            if isinstance(value, np.ndarray) and value.dtype.kind in "biuf"
        }
        return json.dumps(jsonable(self) | ({"$arrays": arrays} if arrays else {}))

    @classmethod
    def from_json(cls, text: str) -> "Info":
        """Undo `to_json`, as far as can be."""
        info = cls(json.loads(text))
        for name, dtype in info.pop("$arrays", {}).items():
            info[name] = np.array(info[name], dtype)
        return info


@dataclass(frozen=True)
class Failure:
    """A solution whose evaluation gave no value, the error in a line, and its traceback."""

    x: Any
    error: str
    traceback: str = field(default="", repr=False)
