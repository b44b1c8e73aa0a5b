"""Applying saved formulas to a table. This needs neither Numba nor scikit-learn."""

import functools
import math
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from geospiza.cli.learning import TableFile, among, labels_in
from geospiza.cli.printing import note, show, show_json
from geospiza.core.arrays import Floats
from geospiza.files.tables import find_column, locate
from geospiza.formulas.formula import Formula
from geospiza.formulas.inputs import as_numbers
from geospiza.formulas.model import Model, r_squared, values_of, warn_if_undefined

_MOST_LISTED = 10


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
    answers = _answers(table, target, model.target)
    scored = answers.index.intersection(predictions.index)
    report: dict[str, Any] = {"expression": model.text(formula), "r2": None}
    if len(scored):
        report["r2"] = r_squared(
            answers.loc[scored].to_numpy(), predictions.loc[scored].to_numpy(), None
        )
    if output is not None:
        write_predictions(file, model, predictions, output)
    if as_json:
        show_json(report | {"predictions": predictions.reindex(table.index).to_numpy()})
        return
    remark = note if output is None else show
    remark(f"{model.target or 'y'} = {report['expression']}")
    if len(scored):
        remark(f"R² {format_score(report['r2'])} on {len(scored):,} rows")
    if output is None:
        show("\n".join(predictions.map(repr).reindex(table.index, fill_value="")))


def predict(table: Any, model: Model, formula: Formula) -> pd.Series:
    """Evaluate a formula on the rows that have a value in each column that it reads."""
    read = {index: find_column(table, model.names[index]) for index in sorted(formula.columns)}
    gaps = table[list(read.values())].isna()
    if (is_blank := gaps.any(axis=1)).any():
        lines = table.index[is_blank]
        listed = ", ".join(map(str, lines[:_MOST_LISTED])) + ", ..." * (len(lines) > _MOST_LISTED)
        note(
            f"Note: {table.attrs['source']}: {len(lines):,} of {len(table):,} rows get no "
            f"prediction, for a gap in {' or '.join(map(repr, gaps.columns[gaps.any()]))}: "
            f"{lines.name}{'s' * (len(lines) > 1)} {listed}"
        )
        table = table[~is_blank]
    columns = [
        numbers_in(table, read[index]) if index in read else np.empty(0)
        for index in range(len(model.names))
    ]
    values = values_of(formula, columns, len(table))
    warn_if_undefined(values, functools.partial(locate, table))
    return pd.Series(values, table.index)


def _answers(table: Any, asked: str | None, learned: str | None) -> pd.Series:
    """Return the target where it has a value. Only a score that was asked for must be possible."""
    present = (name for name in filter(among([learned]), table) if table[name].notna().any())
    if (target := asked or next(present, None)) is not None:
        labels = labels_in(table, target)
        try:
            return pd.Series(numbers_in(table.loc[labels.index], labels.name), labels.index)
        except ValueError as error:
            if asked:
                raise
            note(f"Note: there is no R², because of {error}")
    return pd.Series(dtype=float)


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
