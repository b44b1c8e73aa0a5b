"""A model's pick as a few lines of text."""

import math
from collections.abc import Sequence

from geospiza.formulas.model import Constant, Model

_MOST_LISTED = 20


def summary(model: Model) -> str:
    """Return the pick, its constants with their standard errors, the noise and the outliers."""
    entry, target = model.entry(), model.target or "y"
    left = f"log-odds that {target} is {model.classes[1]}" if model.classes else target
    lines = [f"{left} = {model.text(entry.formula)}"]
    lines += [f"  {name} = {text}" for name, text in model.parts.items()]
    for at in sorted(entry.formula.columns):
        variable, described = model.variables[at], model.inputs[at]
        if variable != described.name:
            lines.append(f"  {variable} is the column {described.name!r}")
        if "date" in (described.kind or ""):
            lines.append(f"  {variable} is in seconds since 1970")
    if not model.message.startswith("Found an exact"):
        lines += [f"  {_with_error(constant)}" for constant in entry.constants]
    lines += [model.noise] * bool(model.noise)
    if model.outliers:
        lines.append(f"Left out as outliers: {first_few(model.outliers)}")
    return "\n".join(lines)


def first_few(labels: Sequence[object]) -> str:
    """Return the start of a list of rows."""
    return ", ".join(map(str, labels[:_MOST_LISTED])) + ", ..." * (len(labels) > _MOST_LISTED)


def _with_error(constant: Constant) -> str:
    name, value, stderr = constant
    error = (
        f"± {float(f'{stderr:.2g}'):g}" if math.isfinite(stderr) else "(not determined by the data)"
    )
    return f"{repr(value).removesuffix('.0')} {error}" + f"  ({name})" * (not name.startswith("#"))
