"""A checkpoint as one HTML page that needs no other file and runs no script."""

import datetime
import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from geospiza.checkpoint.record import Record
from geospiza.evaluation.describe import alike, columns
from geospiza.report import charts, findings
from geospiza.results.importance import MOST_OPTIONS, importance
from geospiza.results.markup import brief, environment

_MOST_CHARTED, _MOST_OBJECTIVES, _MOST_DOTS = 12, 3, 5000
_MOST_ROWS, _TOP = 200, 10
_LEAST_DIGITS, _MOST_DIGITS = 4, 9


def status(record: Record) -> str:
    """Return why the run stopped, or when it was last heard of."""
    written = datetime.datetime.fromtimestamp(record.about["written"]).astimezone()
    unfinished = f"Still running, or killed; last saved {written:%Y-%m-%d %H:%M:%S %Z}."
    return record.about["message"] or unfinished


def page(record: Record, title: str) -> str:
    """Return the whole page."""
    parts: dict[str, Any] = {"title": title, "status": status(record), "record": record}
    if "record" not in record.about:
        timing = findings.timing(record)
        parts |= {"timing": timing, "timeline": timing and charts.timeline(record, timing)}
        parts["failures"] = list(_failures(record))
        if record.grid is not None:
            parts |= _archive(record)
        elif len(record.best):
            parts |= _best(record)
    templates = environment("geospiza.report")
    templates.filters |= {"duration": _duration, "median": np.median}
    return templates.get_template("page.html").render(parts)


def _archive(record: Record) -> dict[str, Any]:
    """Return the parts of the page for a run of `illuminate`."""
    elites = record.elites[1]
    rows = elites[:: 1 + max(0, len(elites) - 1) // _MOST_ROWS].tolist()
    features = columns([record.features(at) for at in rows], "features")
    number, value, *parameters = _listing(record, rows)
    listed = [number, value, *((name, _told_apart(one)) for name, one in features.items())]
    return {"filled": len(elites), "heat": charts.heat_map(record), "listed": listed + parameters}


def _best(record: Record) -> dict[str, Any]:
    """Return the parts of the page that need at least one value."""
    every = np.arange(0, len(record.rows), 1 + len(record.rows) // _MOST_DOTS)
    rows, best = np.union1d(record.best, every), record.best.item(0)
    settings = columns([record.xs[at] for at in rows])
    objectives = range(len(record.names))[:_MOST_OBJECTIVES]
    shares = [importance(settings, record.values[rows, column]) for column in objectives]
    drawable = [name for name, one in settings.items() if _is_drawable(one)]
    scatters = []
    for column, share in zip(objectives, shares, strict=True):
        names = sorted(drawable, key=lambda name: -share.get(name, 0))[:_MOST_CHARTED]
        scatters.append(
            [charts.parameter(record, rows, column, one, settings[one]) for one in names]
        )
    is_front = len(record.names) > 1
    listed = (
        record.best[:: 1 + (len(record.best) - 1) // _MOST_ROWS] if is_front else record.top(_TOP)
    )
    return {
        "best": record.solution(best),
        "exact": json.dumps(record.xs[best], ensure_ascii=False),
        "front": charts.front(record) if is_front else None,
        "parameters": list(findings.parameters(record)),
        "shares": shares,
        "limits": list(findings.limit_states(record, rows)),
        "listed": _listing(record, listed.tolist()),
        "convergence": [charts.convergence(record, column) for column in objectives],
        "scatters": scatters,
        "drawable": len(drawable),
    }


def _is_drawable(settings: list[Any]) -> bool:
    distinct = set(map(str, settings))
    are_numbers = all(isinstance(one, int | float | None) for one in settings)
    return len(distinct) > 1 and (are_numbers or len(distinct) <= MOST_OPTIONS)


def _listing(record: Record, rows: list[int]) -> list[tuple[str, list[Any]]]:
    """Return the columns of a table of solutions."""
    listed = [*zip(record.names, record.values[rows].T.tolist(), strict=True)]
    if record.violations[rows].any():
        listed.append(("feasible", ["no" if record.violations[at] else "yes" for at in rows]))
    listed += columns([record.xs[at] for at in rows]).items()
    return [_numbers(record, rows), *((name, _told_apart(cells)) for name, cells in listed)]


def _numbers(record: Record, rows: list[int]) -> tuple[str, list[Any]]:
    return "evaluation", [one if one > 0 else "known" for one in record.numbers[rows].tolist()]


def _told_apart(cells: list[Any]) -> list[str]:
    """Return a column as text, with the fewest digits that show most of its differences."""
    distinct = len(set(map(str, cells)))
    for digits in range(_LEAST_DIGITS, _MOST_DIGITS + 1):
        texts = ["" if cell is None else brief(cell, digits) for cell in cells]
        if 2 * len(set(texts)) > distinct:
            break
    return texts


def _failures(record: Record) -> Iterator[dict[str, Any]]:
    for kind in alike([str(record.rows[at].error) for at in record.failed])[:_MOST_ROWS]:
        rows = [record.failed[at] for at in kind[:_MOST_ROWS]]
        lines = [str(record.rows[at].error).partition("\n")[0] for at in rows]
        table = [_numbers(record, rows), *columns([record.xs[at] for at in rows]).items()]
        table += [("error", lines)] * (len(set(lines)) > 1)
        trace = record.rows[rows[0]].traceback or ""
        yield {"count": len(kind), "lines": lines, "traceback": trace, "table": table}


def _duration(seconds: float) -> str:
    if seconds < 1:
        return f"{1000 * seconds:.3g} ms"
    return f"{seconds:.3g} s" if seconds < 100 else str(datetime.timedelta(seconds=round(seconds)))
