"""An archive's values over its grid of features."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from geospiza.core.arrays import Floats, Indices
from geospiza.core.checks import whole
from geospiza.plot.axes import COLOUR, axes_or_new, drawable, label


def plot_heat_map(
    grid: Sequence[Sequence[Any]],
    cells: Indices,
    values: Floats,
    direction: str,
    ax: Any = None,
    shown: Sequence[int] | None = None,
) -> Any:
    """Draw the best of the `values` in each cell of the features `shown`, and return the axes.

    `grid` holds each feature's low, high and number of cells. The best are the brightest.
    """
    if shown is None:
        shown = range(len(grid))[:2]
    elif len({whole("each of features", at, 0, len(grid) - 1) for at in shown}) != 2:
        raise ValueError(f"features must be the indices of two features, not {shown!r}")
    best = np.full([grid[at][2] for at in shown], np.nan)
    (np.fmax if direction == "max" else np.fmin).at(best, tuple(cells.T[list(shown)]), values)
    ax, best, names = axes_or_new(ax), drawable(best), [f"features[{at}]" for at in shown]
    title = f"value ({direction})" + ", best over the other features" * (len(grid) > 2)
    if len(grid) == 1:
        low, high, count = grid[0]
        edges = np.linspace(low, high, count + 1)
        ax.hlines(best, edges[:-1], edges[1:], color=COLOUR, linewidth=2)
        ax.set_xlim(low, high)
        label(ax, names[0], title)
        return ax
    image = ax.imshow(
        best.T,
        cmap="viridis" if direction == "max" else "viridis_r",
        origin="lower",
        extent=[end for at in shown for end in grid[at][:2]],
        aspect="auto",
        interpolation="nearest",
    )
    ax.figure.colorbar(image, ax=ax).set_label(title)
    label(ax, *names)
    return ax
