"""The grid of cells into which solutions are sorted by their features."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from geospiza.core.arrays import Floats, Indices
from geospiza.core.checks import number, whole
from geospiza.core.jit import kernel

Axis = tuple[float, float, int]
"""A feature's low, its high, and its number of cells."""

NO_CELL = -1
MOST_CELLS = 10_000_000
_MOST_FEATURES = 24


class FeatureGrid:
    """Equal cells, numbered with the last feature changing fastest.

    A cell includes its lower edge. The cells at each end also take all that lies beyond them.
    """

    def __init__(self, axes: Iterable[Sequence[float]]) -> None:
        if isinstance(axes, str | Mapping) or not isinstance(axes, Iterable):
            raise TypeError(f"features must be a list of (low, high, cells), not {axes!r}")
        self.axes = [_checked(axis, f"features[{at}]") for at, axis in enumerate(axes)]
        if not 0 < len(self.axes) <= _MOST_FEATURES:
            raise ValueError(
                f"features must hold from 1 to {_MOST_FEATURES} of (low, high, cells), "
                f"not {len(self.axes)}"
            )
        self.shape = tuple(cells for *_, cells in self.axes)
        self.size = math.prod(self.shape)
        if self.size > MOST_CELLS:
            raise ValueError(f"features make {self.size:,} cells, and the most is {MOST_CELLS:,}")
        self._table = np.array(self.axes, float)

    def cells(self, features: Floats) -> Indices:
        """Return the cell of each row of features, or `NO_CELL` if one is NaN or missing."""
        cells = np.full(len(features), NO_CELL)
        if features.shape[1] == len(self.axes):
            _locate(np.ascontiguousarray(features), self._table, cells)
        return cells

    def indices(self, cells: Indices) -> Indices:
        """Return a row for each cell, with its index along each feature."""
        return np.column_stack(np.unravel_index(cells, self.shape))

    def coarser(self, factor: float) -> "FeatureGrid":
        """Return a grid over the same ranges, with about `factor` times fewer cells."""
        each = factor ** (1 / len(self.axes))
        return FeatureGrid((low, high, max(1, round(n / each))) for low, high, n in self.axes)

    def count_outside(self, features: Floats) -> int:
        """Return how many rows have a feature beyond its range, by more than rounding."""
        low, high, _ = self._table.T
        slack = 1e-9 * (high - low)
        return int(((features < low - slack) | (features > high + slack)).any(axis=1).sum())


def _checked(axis: Any, name: str) -> Axis:
    if isinstance(axis, str) or not isinstance(axis, Sequence | np.ndarray) or len(axis) != 3:
        raise TypeError(f"{name} must be (low, high, cells), as in [(0, 1, 20)], not {axis!r}")
    low, high = number(f"{name}'s low", axis[0]), number(f"{name}'s high", axis[1])
    if not 0 < high - low < math.inf:
        raise ValueError(f"{name} needs a finite low below a finite high, unlike {axis!r}")
    return low, high, whole(f"{name}'s cells", axis[2], least=1)


@kernel
def _locate(features: Floats, axes: Floats, cells: Indices) -> None:
    for row in range(len(features)):
        cell = 0
        for column in range(len(axes)):
            low, high, count = axes[column, 0], axes[column, 1], axes[column, 2]
            # The small addition keeps a value on an edge, such as 0.29 of 100, in the upper cell.
            place = (features[row, column] - low) / (high - low) * count + 1e-9
            if np.isnan(place):
                cell = NO_CELL
                break
            cell = cell * int(count) + int(min(max(place, 0.0), count - 1))
        cells[row] = cell
