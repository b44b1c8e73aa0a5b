"""A picture of a front of formulas, and of how well the chosen one predicts."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from geospiza.core.arrays import Floats
from geospiza.core.extras import needs_extra

_MOST_POINTS = 3000
_LEAST_ERROR = 1e-16
_DECADES = 1000  # Values that span this factor are drawn on logarithmic axes.


def draw_formulas(
    sizes: Sequence[int],
    errors: Mapping[str, Sequence[float]],
    chosen: int,
    pairs: Mapping[str, tuple[Floats, Floats]],
    title: str,
    target: str,
    measure: str = "R²",
) -> Any:
    """Return a figure of 1 - `measure` by size, and of predicted against observed values.

    `errors` and `pairs` have an entry for each set of rows; `chosen` is the size to mark.
    """
    with needs_extra("plot"):
        from matplotlib.figure import Figure
        from matplotlib.ticker import MaxNLocator

    figure = Figure(figsize=(10, 4.6), layout="constrained")
    front, fit = figure.subplots(1, 2)
    for label, values in errors.items():
        shown = np.maximum(values, _LEAST_ERROR)
        front.plot(sizes, shown, "o-", drawstyle="steps-post", markersize=4, label=label)
    front.axvline(chosen, color="0.5", linestyle=":", label="chosen")
    front.set(xlabel="size of formula", ylabel=f"error, 1 − {measure}", yscale="log")
    front.xaxis.set_major_locator(MaxNLocator(integer=True))
    front.legend()

    for label, (observed, predicted) in pairs.items():
        every = 1 + len(observed) // _MOST_POINTS
        fit.scatter(observed[::every], predicted[::every], s=10, alpha=0.6, lw=0, label=label)
    ends = [
        function([function(one) for one, _ in pairs.values() if len(one)])
        for function in (np.min, np.max)
    ]
    fit.plot(ends, ends, color="0.5", lw=1)
    if 0 < _DECADES * ends[0] < ends[1]:
        fit.set(xscale="log", yscale="log")
    fit.set_xlabel(f"{target}, observed", parse_math=False)
    fit.set_ylabel(f"{target}, by the formula", parse_math=False)
    figure.suptitle(textwrap.fill(title, 120), parse_math=False, fontsize=10)
    return figure
