"""A drawing of a tree."""

from collections.abc import Sequence
from typing import Any

from geospiza.core.extras import needs_extra

_INCHES_A_LETTER = 0.09
_INCHES_A_LEVEL = 0.6
_MOST_INCHES = 60.0


def draw_tree(labels: Sequence[str], arities: Sequence[int], ax: Any = None) -> Any:
    """Draw nodes given in prefix order, with the root on top, and return the axes."""
    parents, xs, levels, width = _lay_out(labels, arities)
    if ax is None:
        with needs_extra("plot"):
            from matplotlib import pyplot

        size = min(_MOST_INCHES, 1 + width * _INCHES_A_LETTER), (max(levels) + 1) * _INCHES_A_LEVEL
        ax = pyplot.subplots(figsize=size, layout="constrained")[1]
    for node, parent in enumerate(parents):
        if parent >= 0:
            ax.plot([xs[parent], xs[node]], [levels[parent], levels[node]], color="0.6", lw=1)
        box = {"boxstyle": "round", "fc": "#dbe9f6" if arities[node] else "#fdf0d5", "ec": "0.5"}
        ax.text(
            xs[node],
            levels[node],
            labels[node],
            ha="center",
            va="center",
            bbox=box,
            parse_math=False,
        )
    ax.set(xlim=(0, width), ylim=(max(levels) + 0.5, -0.5))
    ax.set_axis_off()
    return ax


def _lay_out(
    labels: Sequence[str], arities: Sequence[int]
) -> tuple[list[int], list[float], list[int], float]:
    """Give each subtree a strip wide enough for its labels, and put its root in the middle."""
    parents, levels, open_places = [], [], [(-1, 0)]
    for node, arity in enumerate(arities):
        parent, level = open_places.pop()
        parents.append(parent)
        levels.append(level)
        open_places += [(node, level + 1)] * arity

    below, widths = [0.0] * len(labels), [0.0] * len(labels)
    for node in reversed(range(len(labels))):
        widths[node] = max(len(labels[node]) + 2.5, below[node])
        if node:
            below[parents[node]] += widths[node]

    xs, free = [], [0.0] * len(labels)
    for node, parent in enumerate(parents):
        left = free[parent] if node else 0.0
        free[parent] += widths[node]
        xs.append(left + widths[node] / 2)
        free[node] = xs[node] - below[node] / 2
    return parents, xs, levels, widths[0]
