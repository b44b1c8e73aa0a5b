"""Applying saved formulas to a table. This needs neither Numba nor scikit-learn."""

import functools
import math
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from geospiza.cli.learning import TableFile, among
from geospiza.cli.printing import note, show, show_json
from geospiza.core.arrays import Floats
from geospiza.files.tables import find_column, locate
from geospiza.formulas.formula import Formula
from geospiza.formulas.inputs import as_numbers
from geospiza.formulas.model import Model, r_squared, values_of, warn_if_undefined


def apply(
    file: TableFile,
    path: Path,
    target: str | None,
    size: int | None,
    output: Path | None,
    as_json: bool,
) -> None:
    """Predict each row from saved formulas, and score them if the table has the target."""
    model = Model.load(path)
    formula = model.formula(size)
    table = file.read(among([target, *(model.names[index] for index in formula.columns)]))
    predictions = predict(table, model, formula)
    if target is None:
        alike = filter(among([model.target]), table.columns)
        target = next((name for name in alike if _is_complete(table[name])), None)
    report: dict[str, Any] = {"expression": model.text(formula), "r2": None}
    if target is not None:
        report["r2"] = r_squared(
            numbers_in(table, find_column(table, target)), predictions.to_numpy(), None
        )
    if output is not None:
        write_predictions(file, model, predictions, output)
    if as_json:
        show_json(report | {"predictions": predictions.to_numpy()})
        return
    remark = note if output is None else show
    remark(f"{model.target or 'y'} = {report['expression']}")
    if target is not None:
        remark(f"R² {format_score(report['r2'])} on {len(table):,} rows")
    if output is None:
        show("\n".join(map(repr, predictions.tolist())))


def predict(table: Any, model: Model, formula: Formula) -> pd.Series:
    """Evaluate a formula on a table, which needs only the columns that the formula reads."""
    read = formula.columns
    columns = [
        numbers_in(table, find_column(table, name)) if index in read else np.empty(0)
        for index, name in enumerate(model.names)
    ]
    values = values_of(formula, columns, len(table))
    warn_if_undefined(values, functools.partial(locate, table))
    return pd.Series(values, table.index)


def write_predictions(file: TableFile, model: Model, predictions: pd.Series, path: Path) -> None:
    """Write the table with one more column."""
    file.write_with(predictions.to_frame(f"predicted {model.target or 'y'}"), path)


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
