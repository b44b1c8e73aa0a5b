"""Reading what users' functions return as numbers."""

import reprlib
import sys
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from geospiza.core.arrays import Floats

PLAIN = frozenset({float, int, np.float64})


def as_numbers(returned: Any, source: str) -> Floats:
    """Return real numbers as an array, refusing text, None and complex numbers.

    A masked element, or pandas' NA, becomes NaN.
    """
    if type(returned) in PLAIN or are_plain(returned):
        return np.array(returned, np.float64)
    if hasattr(returned, "detach"):
        returned = returned.detach().cpu()
    try:
        if isinstance(returned, list | tuple) and set(map(type, returned)) != {np.ndarray}:
            return np.array([as_numbers(part, source) for part in returned])
        array = np.asanyarray(returned)
        if array.dtype.kind == "O":
            return np.reshape([_as_number(item) for item in array.flat], array.shape)
        if array.dtype.kind in "biuf":
            numbers = array.astype(np.float64, copy=False)
            return numbers if type(numbers) is np.ndarray else _unmasked(numbers)
    except (TypeError, ValueError):
        pass
    raise TypeError(f"{source} must be real numbers, not {reprlib.repr(returned)}")


def are_plain(returned: Any) -> bool:
    """Return whether this is a list or a tuple of plain numbers."""
    return type(returned) in (list, tuple) and PLAIN.issuperset(map(type, returned))


def _unmasked(numbers: Any) -> Floats:
    return np.asarray(np.ma.filled(numbers, np.nan))


def _as_number(item: Any) -> float:
    if isinstance(item, str):
        raise TypeError
    pandas = sys.modules.get("pandas")
    return np.nan if item is np.ma.masked or (pandas and item is pandas.NA) else float(item)


def as_row(returned: Any, source: str) -> Floats:
    """Return one solution's constraints as a matrix of one row, refusing True and False."""
    if are_plain(returned):
        return np.array(returned, np.float64, ndmin=2)
    return _as_amounts(returned, source).reshape(1, -1)


def as_columns(returned: Any, count: int, source: str) -> Floats:
    """Return a row for each of `count` solutions, from one array or a list of columns."""
    amounts = _as_amounts(returned, source)
    if isinstance(returned, list | tuple) or amounts.ndim == 1:
        amounts = np.atleast_2d(amounts).T if amounts.size else amounts.reshape(count, 0)
    if amounts.ndim != 2 or len(amounts) != count:
        raise ValueError(
            f"{source} must give a number for each of {count} solutions, "
            f"not an array of shape {np.shape(returned)}"
        )
    return amounts


def as_features(returned: Any, count: int | None, source: str) -> Floats:
    """Return a row of features for each of `count` solutions, or with None for one alone.

    As with several objectives, a tuple holds columns, and an array or a list holds rows.
    """
    features = as_numbers(returned, source)
    if count is None:
        return features.reshape(1, -1).copy()
    if features.ndim == 1:
        features = features[:, None] if features.size else features.reshape(count, 0)
    elif isinstance(returned, tuple):
        features = features.T
    if features.ndim != 2 or len(features) != count:
        raise ValueError(
            f"{source} must be an array with a row for each of {count} solutions, or a tuple of "
            f"columns, not a {type(returned).__name__} of shape {np.shape(returned)}"
        )
    return features.copy()


def _as_amounts(returned: Any, source: str) -> Floats:
    # True would count as 1, so "x <= limit" would be feasible just where it is false.
    if any(map(_holds_verdicts, returned if isinstance(returned, list | tuple) else [returned])):
        raise TypeError(
            f"{source} must be numbers, not True or False: write a <= b, or a == b, as a - b"
        )
    # The function may fill its array again at the next call.
    return as_numbers(returned, source).copy()


def _holds_verdicts(part: Any) -> bool:
    # PyTorch's types have no kind, and naming one of NumPy's takes microseconds.
    dtype = getattr(part, "dtype", type(part))
    if isinstance(dtype, np.dtype):
        return dtype.kind == "b"
    return dtype is bool or str(dtype) in ("torch.bool", "boolean")


Outputs = dict[str, Floats]
"""An `Outcome`'s constraints, equalities and features by name, each with a row a solution."""


def stacked(parts: Iterable[tuple[int, Outputs]], rows: int, filler: float = np.nan) -> Outputs:
    """Join outputs, each given with its first row. The `filler` stands for the rest."""
    by_name = defaultdict[str, dict[int, Floats]](dict)
    for start, outputs in parts:
        for name, block in outputs.items():
            by_name[name][start] = block
    joined = {}
    for name, blocks in by_name.items():
        shapes = {block.shape for block in blocks.values()}
        joined[name] = table = np.full((rows, width := max(shape[1] for shape in shapes)), filler)
        if shapes == {(1, width)}:
            table[list(blocks)] = np.concatenate(list(blocks.values()))
            continue
        for start, block in blocks.items():
            table[start : start + len(block), : block.shape[1]] = block
    return joined


def rows_in(outputs: Outputs, rows: Any) -> Outputs:
    """Return some rows of each kind of output."""
    return {name: block[rows] for name, block in outputs.items()}
