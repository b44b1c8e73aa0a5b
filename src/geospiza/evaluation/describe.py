"""Solutions as text and as table columns."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

_LONGEST_TEXT = 2000
# Wider solutions stay whole in one column: a table cannot show more.
_WIDEST = 1000


def show(solution: Any, precision: int = 17) -> str:
    """Return a solution as text of a readable length."""
    most = 24 if getattr(solution, "ndim", 1) > 1 else 200
    with np.printoptions(precision=precision, threshold=most, linewidth=88):
        text = repr(solution)
    return text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + " ..."


def note_solution(error: BaseException, function: str, solution: Any) -> None:
    """Tell the user, under the traceback, which solution caused an error."""
    error.add_note(f"Geospiza called {function} with x = {show(solution)}")


def alike(errors: Sequence[str]) -> list[list[int]]:
    """Group the places of errors whose first lines differ only in numbers, the largest first."""
    groups: dict[str, list[int]] = {}
    for at, error in enumerate(errors):
        kind = re.sub(r"(?<!status )(?<!signal )-?\b\d[\d.e+-]*", "", error.partition("\n")[0])
        groups.setdefault(kind, []).append(at)
    return sorted(groups.values(), key=len, reverse=True)


def columns(solutions: Sequence[Any], name: str = "") -> dict[str, list[Any]]:
    """Return a column for each variable: ``x``, ``x[0]``, ``x[0][1]``, ``key``, ``key.inner``.

    A cell is None where its solution lacks that variable, as with a conditional choice.
    """
    return _columns(list(solutions), name, _WIDEST)


class _Absent:
    """The type of a variable that a solution lacks."""


def _columns(values: list[Any], name: str, room: int) -> dict[str, list[Any]]:
    table: dict[str, list[Any]] = {}
    if dict in set(map(type, values)):
        absent = _Absent()
        dicts = [one if type(one) is dict else {} for one in values]
        others = [absent if own else one for one, own in zip(values, dicts, strict=True)]
        if set(map(type, others)) != {_Absent}:
            table = _list_columns(others, name or "x", room)
        for key in {key: None for own in dicts for key in own}:
            inner = f"{name}.{key}" if name else str(key)
            table |= _columns([own.get(key, absent) for own in dicts], inner, room)
    return table or _list_columns(values, name or "x", room)


def _list_columns(values: list[Any], name: str, room: int) -> dict[str, list[Any]]:
    """Split lists of one length into their elements, if there is room for so many columns."""
    types = set(map(type, values))
    if types - {_Absent} and all(issubclass(one, list | np.ndarray | _Absent) for one in types):
        sizes = {len(x) if getattr(x, "ndim", 1) else 0 for x in values if type(x) is not _Absent}
        if len(sizes) == 1 and 0 < (size := sizes.pop()) <= room:
            table: dict[str, list[Any]] = {}
            for at in range(size):
                cells = [x if type(x) is _Absent else x[at] for x in values]
                table |= _columns(cells, f"{name}[{at}]", room // size)
            return table
    return {
        name: [None if type(x) is _Absent else x for x in values] if _Absent in types else values
    }
