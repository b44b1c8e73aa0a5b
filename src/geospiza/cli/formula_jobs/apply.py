"""Applying saved formulas to a table. This needs neither Numba nor scikit-learn."""

import functools
import math
from pathlib import Path
from typing import Any

import numpy as np

from geospiza.cli.common import note, show, show_json
from geospiza.core.arrays import Floats
from geospiza.files.tables import find_column, locate, write_table
from geospiza.formulas.formula import Formula
from geospiza.formulas.inputs import as_numbers
from geospiza.formulas.model import Model, r_squared, values_of, warn_if_undefined


def apply(
    table: Any, path: Path, target: str | None, size: int | None, output: Path | None, as_json: bool
) -> None:
    """Predict each row from saved formulas, and score them if the table has the target."""
    model = Model.load(path)
    formula = model.formula(size)
    predictions = predict(table, model, formula)
    if target is None:
        wanted = str(model.target).casefold()
        alike = [name for name in table.columns if name.casefold() == wanted]
        target = next((name for name in alike if _is_complete(table[name])), None)
    report: dict[str, Any] = {"expression": model.text(formula), "r2": None}
    if target is not None:
        report["r2"] = r_squared(numbers_in(table, find_column(table, target)), predictions, None)
    if output is not None:
        write_predictions(table, model, predictions, output)
    if as_json:
        show_json(report | {"predictions": predictions})
        return
    remark = note if output is None else show
    remark(f"{model.target or 'y'} = {report['expression']}")
    if target is not None:
        remark(f"R² {format_score(report['r2'])} on {len(table):,} rows")
    if output is None:
        show("\n".join(map(repr, predictions.tolist())))


def predict(table: Any, model: Model, formula: Formula) -> Floats:
    """Evaluate a formula on a table, which needs only the columns that the formula reads."""
    read = formula.columns
    columns = [
        numbers_in(table, find_column(table, name)) if index in read else np.empty(0)
        for index, name in enumerate(model.names)
    ]
    values = values_of(formula, columns, len(table))
    warn_if_undefined(values, functools.partial(locate, table))
    return values


def write_predictions(table: Any, model: Model, predictions: Floats, path: Path) -> None:
    """Write the table with one more column."""
    name = f"predicted {model.target or 'y'}"
    while name in table.columns:
        name += " again"
    write_table(table.assign(**{name: predictions}), path)


def numbers_in(table: Any, name: str) -> Floats:
    """Return a column's numbers, or name the line of the first cell that is not one."""
    return as_numbers(table[name], functools.partial(locate, table, column=name))


def format_score(r2: float | None) -> str:
    """Write an R² for people."""
    if r2 is None or not math.isfinite(r2):
        return "-" if r2 is None else "undefined"
    return f"{r2:z.6f}" if r2 > -10 else f"{r2:.2g}"


def _is_complete(column: Any) -> bool:
    return bool(column.dtype.kind in "if" and (column.abs() < math.inf).all())
