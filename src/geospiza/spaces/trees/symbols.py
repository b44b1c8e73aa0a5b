"""The function set and terminal set (Koza, 1992): the symbols that programs are made of."""

import enum
import typing
from dataclasses import dataclass
from typing import Any

MOST_DEPTH = 90
"""Python's parser refuses expressions that are nested much deeper."""


class Role(enum.Enum):
    """What a node does."""

    FUNCTION = "function"
    INPUT = "input"
    VALUE = "terminal"
    INTEGER = "integer constant"
    REAL = "real constant"


@dataclass(frozen=True, eq=False)
class Symbol:
    """A kind of node. A type that the user left out is `typing.Any` until `with_types`.

    Attributes
    ----------
    value
        The function, the input's position, or the terminal's value.
    lazy
        For each argument, whether it is passed as a function that computes it.
    low, high, log
        The range of a number. A fixed number has a range of one value.
    """

    role: Role
    name: str
    value: Any = None
    returns: Any = Any
    takes: tuple[Any, ...] = ()
    lazy: tuple[bool, ...] = ()
    low: float = 0.0
    high: float = 0.0
    log: bool = False

    @property
    def is_number(self) -> bool:
        """Whether each node of this kind carries a number of its own."""
        return self.role in (Role.INTEGER, Role.REAL)


def type_name(kind: Any) -> str:
    """Name a type the same way in every process."""
    return str(kind if typing.get_args(kind) else getattr(kind, "__name__", kind))
