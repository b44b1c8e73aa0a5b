"""HTML from templates, in which users' text stays text."""

from collections.abc import Mapping, Sequence
from typing import Any

import jinja2
import numpy as np

from geospiza.evaluation.describe import columns, show

_MOST_NOTEBOOK_ROWS = 30
_MOST_NOTEBOOK_COLUMNS = 12


def brief(value: Any, digits: int = 6) -> str:
    """Return a value as text, with each float cut to so many significant digits."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float):
        text = f"{value:.{digits}g}"
        return f"{float(text):.0f}" if "e+" in text and abs(value) < 1e9 else text
    if type(value) is list and len(value) <= _MOST_NOTEBOOK_ROWS:
        return f"[{', '.join(brief(item, digits) for item in value)}]"
    if type(value) is dict and len(value) <= _MOST_NOTEBOOK_ROWS:
        return f"{{{', '.join(f'{key}: {brief(one, digits)}' for key, one in value.items())}}}"
    return value if isinstance(value, str) else show(value, precision=digits)


def environment(*packages: str) -> jinja2.Environment:
    """Return what renders the templates of this package and of `packages`, escaping all values."""
    loaders = [jinja2.PackageLoader(name) for name in ("geospiza.results", *packages)]
    made = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    made.filters |= {"brief": brief, "commas": "{:,}".format, "percent": "{:.0%}".format}
    return made


_NOTEBOOK = environment().get_template("notebook.html")


def solution_view(result: Any) -> str:
    """Return what a notebook shows of a result."""
    x = result.x
    facts = {f"x[{key!r}]": part for key, part in x.items()} if type(x) is dict else {"x": x}
    facts |= {f"info[{key!r}]": part for key, part in result.info.items()}
    return _NOTEBOOK.render(result=result, facts={"fun": result.fun} | facts)


def front_view(result: Any, xs: Sequence[Any], objectives: Mapping[str, Any]) -> str:
    """Return what a notebook shows of many solutions, given a column of values by each heading."""
    step = 1 + max(0, len(xs) - 1) // _MOST_NOTEBOOK_ROWS
    parameters = columns(xs[::step])
    if len(parameters) > _MOST_NOTEBOOK_COLUMNS:
        parameters = {"x": list(xs[::step])}
    shown = [
        ("", range(0, len(xs), step)),
        *((name, one[::step]) for name, one in objectives.items()),
    ]
    return _NOTEBOOK.render(result=result, columns=[*shown, *parameters.items()], count=len(xs))
