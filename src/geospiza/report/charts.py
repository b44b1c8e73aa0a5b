"""The report's charts, as pictures to embed."""

import base64
import io
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from geospiza.checkpoint.record import Record
from geospiza.core.arrays import Indices
from geospiza.core.extras import MissingExtraError, needs_extra
from geospiza.plot.axes import ACCENT, COLOUR, label
from geospiza.plot.convergence import plot_convergence
from geospiza.plot.front import plot_front
from geospiza.plot.heat_map import plot_heat_map
from geospiza.plot.parameter import plot_parameter
from geospiza.report.findings import Timing

_WIDE, _HALF, _SMALL = (9.6, 3.0), (4.9, 3.0), (3.3, 2.4)
_MOST_BARS = 2000
_UNITS = (("hours", 3600), ("minutes", 60), ("seconds", 1))


class Chart(NamedTuple):
    """A picture as base64 SVG or, if that is empty, why it is `missing`."""

    name: str
    picture: str
    missing: str = ""


def front(record: Record) -> Chart:
    """Return the trade-offs."""
    values, names = record.values[record.best], record.names
    return _chart("front", (7, 4.2), lambda ax: plot_front(values, record.directions, ax, names))


def heat_map(record: Record) -> Chart:
    """Return the value of each cell's elite."""
    assert record.grid is not None
    (cells, rows), grid = record.elites, record.grid
    drawn = grid.axes, grid.indices(cells), record.values[rows, 0], record.directions[0]
    return _chart("archive", (7, 5), lambda ax: plot_heat_map(*drawn, ax))


def convergence(record: Record, column: int) -> Chart:
    """Return the best value of one objective so far."""
    steps, name = record.improvements(column), record.names[column]
    numbers = record.numbers[steps].clip(0)
    history = numbers, record.values[steps, column], record.violations[steps] == 0
    total, size = max(record.nfev, numbers[-1]), _WIDE if len(record.names) == 1 else _HALF
    return _chart(f"best {name}", size, lambda ax: plot_convergence(*history, total, ax, name))


def parameter(record: Record, rows: Indices, column: int, name: str, settings: list[Any]) -> Chart:
    """Return one parameter, whose `settings` are those of `rows`, against one objective."""

    def draw(ax: Any) -> None:
        if record.is_logarithmic(name):
            ax.set_xscale("log")
        best = np.flatnonzero(np.isin(rows, record.best) & (len(record.names) == 1))
        values, feasible = record.values[rows, column], record.violations[rows] == 0
        plot_parameter(ax, settings, values, feasible, best, name)

    return _chart(name, _SMALL, draw)


def timeline(record: Record, timing: Timing) -> Chart:
    """Return a bar for each call, in a row for each worker."""

    def draw(ax: Any) -> None:
        starts, seconds, lanes, rows = (
            one[:_MOST_BARS] for one in (timing.starts, timing.seconds, timing.lanes, timing.rows)
        )
        end = (starts + seconds).max()
        unit, length = next((one for one in _UNITS if end > 3 * one[1]), _UNITS[-1])
        colours = np.where(np.isin(rows, record.failed), ACCENT, COLOUR)
        outline = {"edgecolor": "white", "linewidth": 0.4, "rasterized": len(rows) > 300}
        ax.barh(lanes + 1, seconds / length, left=starts / length, color=colours, **outline)
        ax.yaxis.get_major_locator().set_params(integer=True, min_n_ticks=1)
        label(ax, unit, "worker")

    return _chart("calls", (_WIDE[0], min(1.0 + 0.22 * timing.workers, 4.5)), draw)


def _chart(name: str, size: tuple[float, float], draw: Callable[[Any], Any]) -> Chart:
    try:
        with needs_extra("plot"):
            from matplotlib import rc_context
            from matplotlib.figure import Figure
    except MissingExtraError as error:
        return Chart(name, "", str(error))
    figure, file = Figure(size, layout="constrained"), io.BytesIO()
    # The browser draws the text, in whatever script the user's names are written.
    with rc_context({"svg.fonttype": "none", "font.size": 9}), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        draw(figure.subplots())
        figure.savefig(file, format="svg", dpi=150)
    return Chart(name, base64.b64encode(file.getvalue()).decode())
