"""Pictures of a tour, and of vehicles' routes."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from geospiza.core.arrays import Floats
from geospiza.core.extras import needs_extra

with needs_extra("plot"):
    import matplotlib as mpl
    from matplotlib.patheffects import withStroke

_INK, _FILL, _START = "#1d3557", "#a8dadc", "#e63946"
_MOST_NAMES = 60
_MOST_DOTS = 5_000
# Matplotlib's usual colours, without the grey.
_COLOURS = 0, 1, 2, 3, 4, 5, 6, 8, 9
# Users' text stays text: a name with two dollar signs is no formula.
_PLAIN_TEXT: Any = {"text.parse_math": False, "text.usetex": False}


def plot_tour(
    points: Floats,
    *,
    closed: bool = True,
    names: Sequence[str] | None = None,
    degrees: bool = False,
    title: str = "",
    ax: Any = None,
) -> Any:
    """Draw points in the order given, and return the axes.

    With `degrees` they are longitudes and latitudes. Of many names, only the ends' are shown.
    """
    ax, x, y, weight = _begin(points, degrees, ax)
    path = np.arange(len(x) + closed) % len(x)
    if closed:
        ax.fill(x, y, color=_FILL, linewidth=0)
    ax.plot(x[path], y[path], color=_INK, linewidth=weight, solid_joinstyle="round")
    if len(x) <= _MOST_DOTS:
        ax.plot(x, y, "o", color=_INK, markersize=2.4 * weight, markeredgewidth=0)
    ends = [0] if closed else [0, len(x) - 1]
    ax.plot(x[ends], y[ends], "o", color=_START, markersize=7, markeredgecolor="white")
    return _finish(ax, x, y, names, ends, degrees, title)


def plot_routes(
    points: Floats,
    routes: Sequence[tuple[str, Sequence[int]]],
    depots: Sequence[int],
    unserved: Sequence[int],
    *,
    names: Sequence[str] | None = None,
    degrees: bool = False,
    title: str = "",
    ax: Any = None,
) -> Any:
    """Draw named routes, each a list of rows of `points` with its depots, and return the axes.

    Legs to and from a depot are faint, as they would hide the rest. Unserved stops are crosses.
    """
    ax, x, y, weight = _begin(points, degrees, ax)
    colours, keys = [mpl.color_sequences["tab10"][at] for at in _COLOURS], []
    for at, (name, route) in enumerate(routes):
        colour, stops = colours[at % len(colours)], [p for p in route if p not in depots]
        ax.plot(x[route], y[route], color=colour, linewidth=weight / 2, alpha=0.45)
        dots = {"marker": "o", "markersize": 2.6 * weight, "markeredgewidth": 0}
        keys += [(*ax.plot(x[stops], y[stops], color=colour, linewidth=weight, **dots), name)]
    keys = keys if len(keys) <= len(colours) else []
    ax.plot(x[depots], y[depots], "s", color=_INK, markersize=8, markeredgecolor="white")
    if unserved:
        keys += [(*ax.plot(x[unserved], y[unserved], "x", color="black"), "left out")]
    if keys:
        with mpl.rc_context(_PLAIN_TEXT):
            ax.legend(
                *zip(*keys, strict=True), loc="upper left", bbox_to_anchor=(1, 1), frameon=False
            )
    return _finish(ax, x, y, names, depots, degrees, title)


def _begin(points: Floats, degrees: bool, ax: Any) -> tuple[Any, Floats, Floats, float]:
    """Return the axes, where to draw the points, and the width of a line."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(7, 7), layout="constrained")[1]
    x, y = points.T
    return ax, _without_a_seam(x) if degrees else x, y, min(1.6, 40 / math.sqrt(len(x)))


def _finish(
    ax: Any,
    x: Floats,
    y: Floats,
    names: Sequence[str] | None,
    ends: Sequence[int],
    degrees: bool,
    title: str,
) -> Any:
    with mpl.rc_context(_PLAIN_TEXT):
        ax.set_title(title)
        for at, name in enumerate(names or ()):
            if len(x) <= _MOST_NAMES or at in ends:
                label = ax.annotate(name, (x[at], y[at]), (4, 4), textcoords="offset points")
                label.set(fontsize=8, path_effects=[withStroke(linewidth=3, foreground="white")])
    middle = math.radians(min(abs(y.min() + y.max()) / 2, 80))
    ax.set_aspect(1 / math.cos(middle) if degrees else 1)
    ax.set_axis_off()
    return ax


def _without_a_seam(longitudes: Floats) -> Floats:
    """Cut the globe at the widest stretch that has no place in it."""
    ranked = np.sort(longitudes % 360)
    western = ranked[np.diff(ranked, prepend=ranked[-1] - 360).argmax()]
    return np.asarray((longitudes % 360 - western) % 360 + western - 360 * (western > 180))
