"""The shapes of solutions, and reading a user's solution gene by gene."""

import math
import sys
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np

from geospiza.core.checks import whole
from geospiza.spaces.genes import MOST_GENES

Shape: TypeAlias = tuple[int, ...]
"""As in NumPy, the shape of a scalar is empty."""
Size: TypeAlias = int | Shape


def checked_shape(size: Any) -> Shape:
    """Check a number of genes, or the lengths of an array's axes."""
    lengths = size if isinstance(size, tuple | list) and size else [size]
    shape = tuple(whole("size", length, least=1) for length in lengths)
    whole("size", math.prod(shape), most=MOST_GENES)
    return shape


def size_argument(shape: Shape) -> list[str]:
    """Return the argument that gives a space this shape, if it needs one."""
    return [f"size={shape if len(shape) > 1 else shape[0]}"] if shape else []


def subscript(gene: int, shape: Shape) -> str:
    """Return where a gene lies in its solution, such as ``[2][0]``."""
    return "".join(f"[{index}]" for index in np.unravel_index(gene, shape)) if shape else ""


def elements(value: Any, shape: Shape, name: str) -> list[tuple[str, Any]]:
    """Return each gene's name and value, row by row."""
    if not shape:
        value = present(value, name)
        return [(name, value.tolist() if isinstance(value, np.ndarray) else value)]
    named = listed(value, name, f"{shape[0]} values")
    if len(named) != shape[0]:
        raise ValueError(f"{name} must have {shape[0]} values, not {len(named)}")
    if len(shape) > 1:
        return [pair for label, row in named for pair in elements(row, shape[1:], label)]
    return named


def listed(value: Any, name: str, wanted: str) -> list[tuple[str, Any]]:
    """Return the name and value of each element of a sequence."""
    value = present(value, name)
    if isinstance(value, np.ndarray) and not np.ma.is_masked(value):
        value = value.tolist()
    if isinstance(value, str | Mapping | set | frozenset) or not isinstance(value, Iterable):
        raise TypeError(f"{name} must be a sequence of {wanted}, not {value!r}")
    named = ((f"{name}[{index}]", element) for index, element in enumerate(value))
    return [(label, present(element, label)) for label, element in named]


def present(value: Any, name: str) -> Any:
    """Refuse NumPy's and pandas' marks for a missing value, which compare in ways of their own."""
    is_masked = isinstance(value, np.ndarray) and not value.ndim and np.ma.is_masked(value)
    if is_masked or ("pandas" in sys.modules and value is sys.modules["pandas"].NA):
        raise ValueError(
            f"{name} is missing ({'masked' if is_masked else 'NA'}), but needs a value"
        )
    return value
