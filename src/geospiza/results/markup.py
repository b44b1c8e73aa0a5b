"""HTML in which users' text stays text."""

import html
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from geospiza.evaluation.describe import columns, show

_MOST_NOTEBOOK_ROWS = 30
_MOST_NOTEBOOK_COLUMNS = 12


def text(value: Any) -> str:
    """Return a value as HTML. A float is cut to 8 digits."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float):
        return f"{value:.8g}"
    return html.escape(value if isinstance(value, str) else show(value, precision=8))


def table(headings: Sequence[str], rows: Iterable[Iterable[Any]]) -> str:
    """Return a table of values."""
    head = "".join(f"<th>{text(heading)}</th>" for heading in headings)
    body = "".join(f"<tr>{''.join(f'<td>{text(cell)}</td>' for cell in row)}</tr>" for row in rows)
    return f"<table><tr>{head}</tr>{body}</table>"


def facts(values: Mapping[Any, Any]) -> str:
    """Return a table with a row for each name."""
    left = ' style="text-align: left"'
    rows = (
        f"<tr><th{left}>{text(str(name))}</th><td{left}>{text(value)}</td></tr>"
        for name, value in values.items()
    )
    return f"<table>{''.join(rows)}</table>"


def notebook_view(result: Any, found: str) -> str:
    """Return what a notebook shows of a result, given the HTML of what it found."""
    counts = f"{result.nfev:,} evaluations in {result.nit:,} generations"
    counts += f", {len(result.failures):,} failed" if result.failures else ""
    summary = f"<p><b>{text(result.message)}</b><br>{counts}; seed {result.seed}</p>"
    # Without these classes a notebook would typeset whatever lies between two dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore">{summary}{found}</div>'


def solution_view(x: Any, fun: float, info: Mapping[str, Any]) -> str:
    """Return a solution with its value, by name."""
    parts = {f"x[{key!r}]": part for key, part in x.items()} if type(x) is dict else {"x": x}
    return facts({"fun": fun} | parts | {f"info[{key!r}]": part for key, part in info.items()})


def front_view(xs: Sequence[Any], fun: Any, directions: Sequence[str]) -> str:
    """Return an even selection of a front's solutions."""
    step = 1 + max(0, len(fun) - 1) // _MOST_NOTEBOOK_ROWS
    parameters = columns(xs[::step])
    if len(parameters) > _MOST_NOTEBOOK_COLUMNS:
        parameters = {"x": list(xs[::step])}
    headings = ["", *(f"fun[{at}] ({one})" for at, one in enumerate(directions)), *parameters]
    cells = range(0, len(fun), step), *fun[::step].T.tolist(), *parameters.values()
    return f"{table(headings, zip(*cells, strict=True))}<p>{len(fun):,} solutions</p>"
