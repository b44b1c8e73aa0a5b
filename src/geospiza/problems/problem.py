"""What the ready-made problems share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from geospiza.core.arrays import Array
from geospiza.core.jit import helper, kernel


@dataclass(frozen=True)
class Problem:
    """An objective, its space, whether to "min" or "max" it, and its best value if known."""

    objective: Callable[[Any], Any]
    space: Any
    direction: str = "min"
    optimum: float | None = None


def bind(function: Callable[[Any, Any], Any], data: Any) -> Callable[[Any], Any]:
    """Return the compiled objective ``x -> function(data, x)``."""

    def objective(x: Array) -> Any:
        return function(data, x)

    return kernel(allocates=True, cache=False)(objective)


def numbers(name: str, values: ArrayLike, dimensions: int, least: float = -np.inf) -> Array:
    """Return a checked copy of a problem's data: int64 if small and whole, otherwise float64."""
    try:
        array = np.array(values, float, order="C")
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a table of numbers: {error}") from None
    if array.ndim != dimensions or not array.size:
        raise ValueError(f"{name} must have {dimensions} dimensions, not shape {array.shape}")
    if len(wrong := np.argwhere(~np.isfinite(array) | (array < least))):
        rule = "finite" + f" and at least {least}" * (least > -np.inf)
        raise ValueError(f"{name}{wrong[0].tolist()} must be {rule}, not {array[tuple(wrong[0])]}")
    is_whole = np.all(array % 1 == 0) and np.abs(array).sum() < 2**31
    return array.astype(np.int64) if is_whole else array


@helper(allocates=True, inline=False)
def require_order(order: Array, size: int) -> None:
    """Raise unless `order` is a permutation of `size`: users call objectives themselves too."""
    unseen = np.ones(size, np.bool_)
    valid = len(order) == size
    for element in order:
        valid = valid and 0 <= element < size and unseen[element]
        if valid:
            unseen[element] = False
    if not valid:
        raise ValueError("the order must hold each number from 0 to its length - 1, once")
