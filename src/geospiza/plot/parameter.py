"""One parameter against the value."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from geospiza.core.arrays import Array, Floats
from geospiza.plot.axes import ACCENT, COLOUR, MUTED, drawable, label, scale_for

_LONGEST_LABEL = 14
_CROWD = 300


def plot_parameter(
    ax: Any, settings: Sequence[Any], values: Floats, feasible: Array, best: Array, name: str
) -> None:
    """Draw a dot an evaluation, a ring round the `best`, and a tick for one with no value."""
    values = drawable(values)
    # An inactive parameter is None, which becomes NaN and is not drawn.
    if all(setting is None or type(setting) in (int, float) for setting in settings):
        places = np.array(settings, float)
    else:
        options, places = np.unique(list(map(str, settings)), return_inverse=True)
        labels = [option[:_LONGEST_LABEL] for option in options.tolist()]
        slant = 60 * (sum(map(len, labels)) > 2 * _LONGEST_LABEL)
        ax.set_xticks(range(len(labels)), labels, parse_math=False, rotation=slant)
        # Spread out, a crowd of evaluations shows as one.
        places = places + 0.25 * np.sin(np.arange(len(places)) * 2.4)
    dots = {"s": 16 if len(values) < _CROWD else 8, "linewidths": 0, "rasterized": True}
    for rows, colour, alpha in (~feasible, MUTED, 0.5), (feasible, COLOUR, 0.8):
        ax.scatter(places[rows], values[rows], color=colour, alpha=alpha, **dots)
    if len(best) == 1:
        ax.scatter(places[best], values[best], s=70, facecolors="none", edgecolors="black")
    missing = places[np.isnan(values)]
    at_foot = {"transform": ax.get_xaxis_transform(), "rasterized": True}
    ax.plot(missing, np.full(len(missing), 0.02), "|", color=ACCENT, alpha=0.6, **at_foot)
    ax.set_yscale(scale_for(values))
    label(ax, name, "")
