"""A front of trade-offs."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np

from geospiza.core.arrays import Floats
from geospiza.plot.axes import ACCENT, COLOUR, MUTED, axes_or_new, drawable, label

_MOST_LINES = 80
_INCHES_AN_AXIS = 1.1
_TITLE_WIDTH = 12


def plot_front(
    values: Floats,
    directions: Sequence[str],
    ax: Any = None,
    names: Sequence[str] | None = None,
    knee: int | None = None,
) -> Any:
    """Draw a row of `values` for each solution, mark the row `knee`, and return the axes.

    Two objectives make a scatter, and a third its colour. More make parallel axes, best on top.
    """
    is_new, ax, values = ax is None, axes_or_new(ax), drawable(values)
    marked = values[[] if knee is None else [knee]]
    values = values[~np.isnan(values).any(axis=1)]
    names = names or [f"objective {column}" for column in range(len(directions))]
    titles = [f"{name} ({direction})" for name, direction in zip(names, directions, strict=True)]
    if len(titles) > 3:
        if is_new:
            ax.figure.set_figwidth(max(ax.figure.get_figwidth(), _INCHES_AN_AXIS * len(titles)))
        _parallel_axes(ax, values, marked, directions, titles)
        return ax
    colours = values[:, 2] if len(titles) == 3 else COLOUR
    dots = ax.scatter(*values.T[:2], s=14, c=colours, linewidths=0, rasterized=len(values) > 2000)
    if len(titles) == 3:
        ax.figure.colorbar(dots, ax=ax).set_label(titles[2], parse_math=False)
    if len(marked):
        ax.plot(*marked.T[:2], "o", markersize=10, fillstyle="none", color=ACCENT, label="knee")
        ax.legend(frameon=False)
    label(ax, *titles[:2])
    return ax


def _parallel_axes(
    ax: Any, values: Floats, marked: Floats, directions: Sequence[str], titles: list[str]
) -> None:
    """Draw a line a solution, coloured by its first objective so that the eye can follow it."""
    from matplotlib.collections import LineCollection

    places = np.arange(len(titles))
    ax.set_xticks(places, [textwrap.fill(one, _TITLE_WIDTH) for one in titles], parse_math=False)
    ax.set_yticks([0, 1], ["worst", "best"])
    ax.tick_params(length=0)
    ax.set(xlim=(-0.3, len(titles) - 0.7), ylim=(-0.1, 1.1))
    ax.spines[:].set_visible(False)
    ax.vlines(places, 0, 1, color=MUTED, linewidth=1, zorder=3)
    if not len(values):
        return
    is_min = np.array(directions) == "min"
    least, most = values.min(axis=0), values.max(axis=0)
    best, worst = np.where(is_min, least, most), np.where(is_min, most, least)
    spans = np.where(best == worst, 1, worst - best)
    heights = _spread_out(1 - (values - best) / spans)
    lines = np.stack(np.broadcast_arrays(places, heights), axis=2)
    style: Any = {"cmap": "viridis", "clim": (0, 1.15), "linewidths": 1, "alpha": 0.55}
    ax.add_collection(LineCollection(list(lines), array=1 - heights[:, 0], **style))
    if len(marked):
        ax.plot(
            1 - (marked[0] - best) / spans,
            "o-",
            color=ACCENT,
            linewidth=2.5,
            zorder=4,
            label="knee",
        )
        ax.legend(frameon=False, loc="lower right", bbox_to_anchor=(1, 0.98))
    for column, ends in enumerate(zip(worst, best, strict=True)):
        for height, end in zip((-0.05, 1.05), ends, strict=True):
            ax.text(column, height, f"{end + 0:.4g}", ha="center", va="center")


def _spread_out(heights: Floats) -> Floats:
    """Return as many rows as a picture can show: the ends of each column, then the most remote."""
    if len(heights) <= _MOST_LINES:
        return heights
    rows, gaps = [*heights.argmax(axis=0), *heights.argmin(axis=0)], np.full(len(heights), np.inf)
    for at in range(_MOST_LINES):
        if at == len(rows):
            rows.append(gaps.argmax())
        gaps = np.minimum(gaps, np.square(heights - heights[rows[at]]).sum(axis=1))
    shown: Floats = heights[rows]
    return shown
