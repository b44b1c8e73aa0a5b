"""Formulas as a task. Applying a saved one needs neither Numba nor scikit-learn."""

import dataclasses
import functools
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from geospiza.cli.printing import aligned, note
from geospiza.cli.saving import save_picture
from geospiza.cli.tasks.task import Examples, Findings, Score
from geospiza.core.arrays import Floats
from geospiza.files.columns import NUMBER
from geospiza.files.tables import locate
from geospiza.formulas.export import identifiers, to_latex
from geospiza.formulas.formula import Formula
from geospiza.formulas.inputs import as_numbers, holds_dates
from geospiza.formulas.model import Model, r_squared, values_of, warn_if_undefined

_MOST_LISTED = 10


class FormulaTask:
    """See `Task`. `complexity` chooses among the formulas of a saved model."""

    stratified = False

    def __init__(self, options: dict[str, Any], complexity: int | None) -> None:
        self.plot, self.workers = options.pop("plot", None), options.pop("workers", 1)
        self.options, self.complexity = options, complexity
        self.exports: dict[str, Callable[[Model], bytes]] = {
            ".tex": lambda model: to_latex(model.formula(), model.names).encode()
        }

    def answers(self, column: pd.Series, model: Model | None) -> pd.Series:
        return pd.Series(_numbers(column), column.index, name=column.name)

    def fit(self, examples: Examples, **search: Any) -> Model:
        from geospiza.core.threads import worker_count
        from geospiza.formulas.learn import Data, learn
        from geospiza.formulas.settings import Settings

        seed, checkpoint = search.pop("seed"), search.pop("checkpoint")
        settings = Settings(
            n_jobs=worker_count("--workers", self.workers), **self.options, **search
        )
        inputs, answers, _ = examples
        data = Data(
            _columns(inputs), answers.to_numpy(), _weights(examples), list(inputs), answers.name
        )
        try:
            return learn(data, settings, seed, None, checkpoint)[0]
        except KeyboardInterrupt as error:
            if hasattr(error, "result"):
                error.result = error.result[0]
            raise

    def save(self, model: Model, path: Path) -> None:
        model.save(path)

    def load(self, path: Path) -> tuple[Model, str | None, dict[str, str]]:
        model = Model.load(path)
        formula = model.formula(self.complexity)
        model = dataclasses.replace(model, picked=[f for f, _ in model.front].index(formula))
        return model, model.target, {model.names[at]: NUMBER for at in sorted(formula.columns)}

    def predict(self, model: Model, inputs: pd.DataFrame) -> pd.DataFrame:
        """Evaluate the pick on the rows that have a value in each column that it reads."""
        gaps = inputs[[model.names[at] for at in sorted(model.formula().columns)]].isna()
        if (is_blank := gaps.any(axis=1)).any():
            lines = inputs.index[is_blank]
            listed = ", ".join(map(str, lines[:_MOST_LISTED])) + ", ..." * (
                len(lines) > _MOST_LISTED
            )
            note(
                f"Note: {inputs.attrs['source']}: {len(lines):,} of {len(inputs):,} rows get no "
                f"prediction, for a gap in {' or '.join(map(repr, gaps.columns[gaps.any()]))}: "
                f"{lines.name}{'s' * (len(lines) > 1)} {listed}"
            )
            inputs = inputs[~is_blank]
        values = _values(model, model.formula(), inputs)
        warn_if_undefined(values, functools.partial(locate, inputs))
        return pd.DataFrame({"value": values}, inputs.index)

    def score(self, examples: Examples, predictions: pd.DataFrame) -> Score:
        return {"rows": len(predictions), "r2": _r2(examples, predictions["value"].to_numpy())}

    def report(self, findings: Findings[Model]) -> tuple[dict[str, Any], str]:
        model, training, held_out, score, validation = findings
        front = model.listing()
        for row, (formula, _) in zip(front, model.front, strict=True):
            row["held_out_r2"] = held_out and _r2(
                held_out, _values(model, formula, held_out.inputs)
            )
        variables = identifiers(model.names)
        read = set().union(*(formula.columns for formula, _ in model.front))
        report = {
            "target": model.target,
            **front[model.picked],
            "held_out_r2": score and score["r2"],
            "held_out": score,
            "variables": {variables[at]: model.names[at] for at in sorted(read)},
            "training_rows": len(training.answers),
            "held_out_rows": score["rows"] if score else 0,
            "front": front,
            "seed": model.seed,
            "message": model.message,
        }
        if self.plot:
            _draw(findings, front, self.plot)
        return report, _as_text(report, validation)

    def report_applied(
        self, model: Model, predictions: pd.DataFrame, score: Score | None
    ) -> tuple[dict[str, Any], str]:
        expression = model.text(model.formula())
        summary = f"{model.target or 'y'} = {expression}"
        if score:
            summary += f"\nR² {_format(score['r2'])} on {score['rows']:,} rows"
        values = predictions["value"].to_numpy()
        return {
            "expression": expression,
            "r2": score and score["r2"],
            "predictions": values,
        }, summary

    def lines(self, model: Model, predictions: pd.DataFrame) -> list[str]:
        return ["" if math.isnan(value) else repr(value) for value in predictions["value"].tolist()]


def _numbers(column: pd.Series) -> Floats:
    return as_numbers(column, functools.partial(locate, column, column=column.name))


def _columns(inputs: pd.DataFrame) -> list[Floats]:
    """Return the inputs as numbers, or name the options that leave out those that are not."""
    columns, faults = [], {}
    for name, column in inputs.items():
        try:
            columns.append(_numbers(column))
        except ValueError as error:
            faults[name] = error
        if holds_dates(column):
            note(f"Note: the dates in column {name!r} count as seconds since 1970.")
    if faults:
        cure = " ".join(f"--ignore {name!r}" for name in list(faults)[:_MOST_LISTED])
        which = "the column" if len(faults) == 1 else "the columns with such cells"
        raise ValueError(f"{next(iter(faults.values()))}; {cure} leaves {which} out")
    return columns


def _values(model: Model, formula: Formula, inputs: pd.DataFrame) -> Floats:
    columns = [
        _numbers(inputs[name]) if at in formula.columns else np.empty(0)
        for at, name in enumerate(model.names)
    ]
    return values_of(formula, columns, len(inputs))


def _weights(examples: Examples) -> Floats | None:
    return None if examples.weights is None else examples.weights.to_numpy()


def _r2(examples: Examples, values: Floats) -> float:
    return r_squared(examples.answers.to_numpy(), values, _weights(examples))


def _format(r2: float | None) -> str:
    if r2 is None or not math.isfinite(r2):
        return "-" if r2 is None else "undefined"
    return f"{r2:z.6f}" if r2 > -10 else f"{r2:.2g}"


def _as_text(report: dict[str, Any], validation: str) -> str:
    rows = [
        [
            "*" * (row["complexity"] == report["complexity"]),
            *(row["complexity"], _format(row["r2"]), _format(row["held_out_r2"])),
            row["expression"],
        ]
        for row in report["front"]
    ]
    lines = [aligned(["", "size", "R²", "held out", "formula"], rows)]
    lines.append(f"\n{report['target']} = {report['expression']}")
    for variable, column in report["variables"].items():
        if variable != column:
            lines.append(f"  {variable} is the column {column!r}")
    scores = f"R² {_format(report['r2'])} on {report['training_rows']:,} training rows"
    if score := report["held_out"]:
        scores += f". {validation}: {_format(score['r2'])} on {score['rows']:,} rows"
    return "\n".join([*lines, f"{scores}. {report['message']} Seed {report['seed']}."])


def _draw(findings: Findings[Model], front: list[dict[str, Any]], path: Path) -> None:
    from geospiza.plot.formula import draw_formulas

    model, parts = findings.model, {"training": findings.training}
    if findings.held_out:
        parts["held out"] = findings.held_out
    keys = {"training": "r2", "held out": "held_out_r2"}
    figure = draw_formulas(
        sizes=[row["complexity"] for row in front],
        errors={label: [1 - row[keys[label]] for row in front] for label in parts},
        chosen=model.formula().size,
        pairs={
            label: (part.answers.to_numpy(), _values(model, model.formula(), part.inputs))
            for label, part in parts.items()
        },
        title=f"{model.target} = {model.text(model.formula())}",
        target=str(model.target),
    )
    save_picture(figure, path)
