"""The best value against the number of evaluations."""

from typing import Any

import numpy as np

from geospiza.core.arrays import Array, Floats
from geospiza.plot.axes import COLOUR, MUTED, axes_or_new, drawable, label, scale_for


def plot_convergence(
    numbers: Array, values: Floats, feasible: Array, total: int, ax: Any = None, name: str = "value"
) -> Any:
    """Draw each new best at the number of its evaluation, up to `total`, and return the axes."""
    ax, values = axes_or_new(ax), drawable(values)
    edges = np.append(numbers, total)
    unmet = int(np.count_nonzero(~feasible))
    for start, stop, style in (
        (0, unmet, {"color": MUTED, "linestyle": "--", "label": "infeasible"}),
        (unmet, len(values), {"color": COLOUR}),
    ):
        if start < stop:
            heights = np.append(values[start:stop], values[stop - 1])
            ax.step(edges[start : stop + 1], heights, where="post", **style)
    if unmet:
        ax.legend(frameon=False)
    # A run that reaches exactly 0 falls off the foot of a log scale, which shows it well.
    ax.set_yscale(scale_for(values[values != 0]))
    ax.set_xlim(0, max(total, 1))
    label(ax, "evaluations", f"best {name}")
    return ax
