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
    """Return a column for each variable: ``x``, ``x[0]``, ``key``, ``key[0]``, ``key.inner``."""
    first = solutions[0] if len(solutions) else None
    if type(first) is dict and all(
        type(other) is dict and other.keys() == first.keys() for other in solutions
    ):
        table = {}
        for key in first:
            inner = f"{name}.{key}" if name else str(key)
            table.update(columns([solution[key] for solution in solutions], inner))
        return table
    name = name or "x"
    sizes = {len(x) if isinstance(x, list | np.ndarray) else 0 for x in solutions}
    if len(sizes) == 1 and 0 < (size := sizes.pop()) <= _WIDEST:
        return {f"{name}[{gene}]": [x[gene] for x in solutions] for gene in range(size)}
    return {name: list(solutions)}
