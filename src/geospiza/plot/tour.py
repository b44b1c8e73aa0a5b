"""A picture of a tour."""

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
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(7, 7), layout="constrained")[1]
    x, y = points.T
    x = _without_a_seam(x) if degrees else x
    weight = min(1.6, 40 / math.sqrt(len(x)))
    path = np.arange(len(x) + closed) % len(x)
    if closed:
        ax.fill(x, y, color=_FILL, linewidth=0)
    ax.plot(x[path], y[path], color=_INK, linewidth=weight, solid_joinstyle="round")
    if len(x) <= _MOST_DOTS:
        ax.plot(x, y, "o", color=_INK, markersize=2.4 * weight, markeredgewidth=0)
    ends = [0] if closed else [0, len(x) - 1]
    ax.plot(x[ends], y[ends], "o", color=_START, markersize=7, markeredgecolor="white")
    # Users' text stays text: a name with two dollar signs is no formula.
    with mpl.rc_context({"text.parse_math": False, "text.usetex": False}):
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
