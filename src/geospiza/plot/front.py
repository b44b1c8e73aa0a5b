"""A front of trade-offs."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from geospiza.core.arrays import Floats
from geospiza.plot.axes import COLOUR, axes_or_new, drawable, label

_MOST_LINES = 500


def plot_front(
    values: Floats, directions: Sequence[str], ax: Any = None, names: Sequence[str] | None = None
) -> Any:
    """Draw a row of `values` for each solution, and return the axes.

    Two objectives make a scatter, and a third its colour. More make parallel axes, best on top.
    """
    ax, values = axes_or_new(ax), drawable(values)
    values = values[~np.isnan(values).any(axis=1)]
    names = names or [f"objective {column}" for column in range(len(directions))]
    titles = [f"{name} ({direction})" for name, direction in zip(names, directions, strict=True)]
    if len(titles) > 3:
        _parallel_axes(ax, values, directions, titles)
        return ax
    colours = values[:, 2] if len(titles) == 3 else COLOUR
    dots = ax.scatter(*values.T[:2], s=14, c=colours, linewidths=0, rasterized=len(values) > 2000)
    if len(titles) == 3:
        ax.figure.colorbar(dots, ax=ax).set_label(titles[2], parse_math=False)
    label(ax, *titles[:2])
    return ax


def _parallel_axes(ax: Any, values: Floats, directions: Sequence[str], titles: list[str]) -> None:
    ax.set_xticks(range(len(titles)), titles, parse_math=False, rotation=25, ha="right")
    ax.set_yticks([0, 1], ["worst", "best"])
    ax.set_xlim(-0.5, len(titles) - 0.5)
    ax.spines[:].set_visible(False)
    ax.grid(axis="x")
    ax.set_ylim(-0.1, 1.1)
    if not len(values):
        return
    is_min = np.array(directions) == "min"
    least, most = values.min(axis=0), values.max(axis=0)
    best, worst = np.where(is_min, least, most), np.where(is_min, most, least)
    shown = values[:: 1 + len(values) // _MOST_LINES]
    heights = 1 - (shown - best) / np.where(best == worst, 1, worst - best)
    ax.plot(heights.T, color=COLOUR, linewidth=0.8, alpha=max(0.1, len(shown) ** -0.35))
    for column, ends in enumerate(zip(worst, best, strict=True)):
        for height, end in zip((-0.05, 1.05), ends, strict=True):
            ax.text(column, height, f"{end:.4g}", ha="center", va="center", backgroundcolor="white")
