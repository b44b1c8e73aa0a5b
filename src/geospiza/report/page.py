"""A checkpoint as one HTML page that needs no other file and runs no script."""

import base64
import datetime
import io
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from geospiza.checkpoint.record import Record
from geospiza.core.extras import MissingExtraError, needs_extra
from geospiza.evaluation.describe import alike, columns
from geospiza.plot.convergence import plot_convergence
from geospiza.plot.front import plot_front
from geospiza.plot.parameter import plot_parameter
from geospiza.results.markup import facts, table, text

_MOST_PARAMETERS = 12
_MOST_OBJECTIVES = 3
_MOST_OPTIONS = 30
_MOST_DOTS = 5000
_MOST_ROWS = 200
_HEAD = """<!DOCTYPE html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.45 system-ui, sans-serif; color: #1d2730; background: white;
  max-width: 62rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h1 { margin-bottom: .2rem } h2 { margin-top: 2.2rem; border-bottom: 1px solid #d5dbe0 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .2rem 1.2rem .2rem 0; text-align: left; vertical-align: top }
th { color: #55626d; font-weight: 600; white-space: nowrap }
.wide { max-height: 26rem; overflow: auto } .wide td { white-space: nowrap }
.charts { display: flex; flex-wrap: wrap; gap: .5rem } img { max-width: 100% }
pre { background: #f3f5f7; padding: .6rem; overflow: auto; font-size: 13px }
summary { cursor: pointer; padding: .15rem 0 } small { color: #55626d }
</style>
"""


def status(record: Record) -> str:
    """Return why the run stopped, or when it was last heard of."""
    written = datetime.datetime.fromtimestamp(record.about["written"]).astimezone()
    unfinished = f"Still running, or killed; last saved {written:%Y-%m-%d %H:%M:%S %Z}."
    return record.about["message"] or unfinished


def page(record: Record, title: str) -> str:
    """Return the whole page."""
    parts = [f"<title>{text(title)}</title><h1>{text(title)}</h1><p>{text(status(record))}</p>"]
    if "record" in record.about:
        parts += "<h2>Best</h2>", facts(record.about["record"])
    else:
        parts += _overview(record), *_best(record), *_charts(record), *_failures(record)
    settings = record.about["problem"] | {"Geospiza": record.about["version"]}
    parts += "<h2>Settings</h2>", facts({name: one[:2000] for name, one in settings.items()})
    return _HEAD + "\n".join(parts) + "</html>\n"


def _overview(record: Record) -> str:
    budget = record.about["budgets"][-1][1]
    counts = f"{record.nfev:,}" + (f" of {budget:,}" if budget < np.inf else "")
    time = datetime.timedelta(seconds=round(record.about["seconds"]))
    overview = f"<p>{counts} evaluations in {time}; {len(record.failed):,} failed"
    retries = sum(row.tries - 1 for row in record.rows)
    overview += f", and {retries:,} were retries." if retries else "."
    if sum(row.tries for row in record.rows) < record.nfev:
        overview += f" They were cheap, so only {len(record.rows):,} were kept, the best included."
    return overview + "</p>"


def _best(record: Record) -> Iterator[str]:
    best, names = record.best.tolist(), record.names
    yield "<h2>Best</h2>" if len(names) == 1 else f"<h2>Front of {len(best):,} solutions</h2>"
    if not best:
        yield "<p>No evaluation has given a value.</p>"
        return
    if record.violations[best[0]] > 0:
        yield "<p><b>No solution has met the constraints. This is the nearest.</b></p>"
    if len(names) == 1:
        at, x = best[0], record.xs[best[0]]
        value = {f"{names[0]} ({record.directions[0]})": record.values.item(at)}
        yield facts(value | {"evaluation": record.rows[at].number} | record.info(at))
        # In full, as a rounded copy of a solution at a constraint's edge may break it.
        parameters = x if isinstance(x, dict) else {"x": x}
        yield "<h3>Parameters</h3>" + facts({name: str(one) for name, one in parameters.items()})
        return
    yield _chart(lambda ax: plot_front(record.values[best], record.directions, ax, names), "front")
    shown = best[:: 1 + (len(best) - 1) // _MOST_ROWS]
    parameters = columns([record.xs[at] for at in shown])
    cells = record.numbers[shown].tolist(), *record.values[shown].T.tolist(), *parameters.values()
    rows = table(["evaluation", *names, *parameters], zip(*cells, strict=True))
    yield f'<div class="wide">{rows}</div>' + _cut(len(shown), len(best), "solutions")


def _charts(record: Record) -> Iterator[str]:
    if not len(record.best):
        return
    objectives = list(enumerate(record.names))[:_MOST_OBJECTIVES]
    size = (7, 3.4) if len(objectives) == 1 else (4.9, 3)
    yield '<h2>Convergence</h2><div class="charts">'
    yield from (_convergence(record, column, name, size) for column, name in objectives)
    yield "</div>"
    shown = np.union1d(
        record.best[:1], np.arange(0, len(record.rows), 1 + len(record.rows) // _MOST_DOTS)
    )
    parameters = {
        name: settings
        for name, settings in columns([record.xs[at] for at in shown]).items()
        if type(settings[0]) in (int, float) or len(set(map(str, settings))) <= _MOST_OPTIONS
    }
    for column, objective in objectives if parameters else ():
        yield f"<h2>Parameters against {text(objective)}</h2>"
        yield "<small>Grey is infeasible, and a red tick an evaluation with no value.</small>"
        yield '<div class="charts">'
        for name in list(parameters)[:_MOST_PARAMETERS]:
            yield _parameter(record, shown, column, name, parameters[name])
        yield "</div>" + _cut(_MOST_PARAMETERS, len(parameters), "parameters")


def _convergence(record: Record, column: int, name: str, size: tuple[float, float]) -> str:
    steps = record.improvements(column)
    history = record.numbers[steps], record.values[steps, column], record.violations[steps] == 0
    total = max(record.nfev, record.numbers.item(-1))
    return _chart(lambda ax: plot_convergence(*history, total, ax, name), f"best {name}", size)


def _parameter(record: Record, shown: Any, column: int, name: str, settings: list[Any]) -> str:
    def draw(ax: Any) -> None:
        logs = record.about["logarithmic"]
        if name in logs or name.rpartition("[")[0] in logs:
            ax.set_xscale("log")
        best = np.flatnonzero(np.isin(shown, record.best) & (len(record.names) == 1))
        values, feasible = record.values[shown, column], record.violations[shown] == 0
        plot_parameter(ax, settings, values, feasible, best, name)

    return _chart(draw, name, (3.35, 2.5))


def _chart(draw: Callable[[Any], Any], name: str, size: tuple[float, float] = (7, 4.2)) -> str:
    try:
        with needs_extra("plot"):
            from matplotlib import rc_context
            from matplotlib.figure import Figure
    except MissingExtraError as error:
        return f"<p><small>No chart of {text(name)}: {text(str(error))}.</small></p>"
    figure, file = Figure(size, layout="constrained"), io.BytesIO()
    # The browser draws the text, in whatever script the user's names are written.
    with rc_context({"svg.fonttype": "none", "font.size": 9}), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        draw(figure.subplots())
        figure.savefig(file, format="svg", dpi=150)
    picture = base64.b64encode(file.getvalue()).decode()
    return f'<img alt="{text(name)}" src="data:image/svg+xml;base64,{picture}">'


def _failures(record: Record) -> Iterator[str]:
    if not record.failed:
        return
    yield f"<h2>Failures: {len(record.failed):,}</h2>"
    kinds = alike([str(record.rows[at].error) for at in record.failed])
    for kind in kinds[:_MOST_ROWS]:
        shown = [record.failed[at] for at in kind[:_MOST_ROWS]]
        parameters = columns([record.xs[at] for at in shown])
        lines = [str(record.rows[at].error).partition("\n")[0] for at in shown]
        rows = zip(record.numbers[shown].tolist(), *parameters.values(), lines, strict=True)
        like = "like " * (len(set(lines)) > 1)
        yield f"<details><summary><b>{len(kind):,} ×</b> {like}{text(lines[0])}</summary>"
        yield f"<pre>{text(record.rows[shown[0]].traceback or '')}</pre>"
        yield f'<div class="wide">{table(["evaluation", *parameters, "error"], rows)}</div>'
        yield _cut(len(shown), len(kind), "failures") + "</details>"
    yield _cut(_MOST_ROWS, len(kinds), "kinds of failure")


def _cut(shown: int, count: int, things: str) -> str:
    note = f"<p><small>{shown:,} of {count:,} {things} are shown; --csv writes all.</small></p>"
    return note if shown < count else ""
