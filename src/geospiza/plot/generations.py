"""A population's best value, mean value and diversity against the generation."""

from typing import Any

import numpy as np

from geospiza.core.arrays import Array, Floats
from geospiza.core.extras import needs_extra
from geospiza.plot.axes import ACCENT, COLOUR, MUTED, drawable, label, scale_for


def plot_generations(
    generations: Array, best: Floats, mean: Floats, diversity: Floats, axes: Any = None
) -> Any:
    """Draw the values on the first of two axes and the diversity on the second, and return both."""
    if axes is None:
        with needs_extra("plot"):
            from matplotlib import pyplot

        axes = pyplot.subplots(2, sharex=True, height_ratios=(2, 1), layout="constrained")[1]
    above, below = axes
    best, mean = drawable(best), drawable(mean)
    for number, (bests, means) in enumerate(zip(*np.atleast_2d(best.T, mean.T), strict=True)):
        name, colour = (f" f{number + 1}", f"C{number}") if best.ndim > 1 else ("", COLOUR)
        above.plot(generations, bests, color=colour, label=f"best{name}")
        above.plot(generations, means, "--", color=colour if name else MUTED, label=f"mean{name}")
    values = np.append(best, mean)
    above.set_yscale(scale_for(values[values != 0]))
    above.legend(frameon=False)
    label(above, "", "value")
    below.plot(generations, diversity, color=ACCENT)
    below.set_ylim(bottom=0)
    label(below, "generation", "diversity")
    return axes
