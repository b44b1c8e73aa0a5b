"""What the charts share."""

from typing import Any

import numpy as np

from geospiza.core.arrays import Floats
from geospiza.core.extras import needs_extra

COLOUR = "#1f6f8b"
MUTED = "#9aa5ad"
ACCENT = "#d1495b"


def axes_or_new(ax: Any) -> Any:
    """Return `ax`, or for None the axes of a new figure."""
    if ax is not None:
        return ax
    with needs_extra("plot"):
        from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1]


def label(ax: Any, x: str, y: str) -> None:
    """Name the axes. Users' names stay text, whatever dollar signs they hold."""
    ax.set_xlabel(x, parse_math=False)
    ax.set_ylabel(y, parse_math=False)
    ax.spines[["top", "right"]].set_visible(False)


def drawable(values: Floats) -> Floats:
    """Return NaN, which is left out of a chart, for what no axis could span."""
    return np.where(np.abs(values) < 1e300, values, np.nan)


def scale_for(values: Floats) -> str:
    """Return "log" for positive values that span more than a factor of 100, else "linear"."""
    finite = values[np.isfinite(values)]
    is_wide = len(finite) and 0 < finite.min() < finite.max() / 100
    return "log" if is_wide else "linear"
