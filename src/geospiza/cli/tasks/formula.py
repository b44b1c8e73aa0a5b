"""Formulas as a task. Applying a saved one needs neither Numba nor scikit-learn."""

import dataclasses
import math
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from geospiza.cli.printing import aligned, note
from geospiza.cli.saving import save_picture
from geospiza.cli.tasks.task import Examples, Findings, Score
from geospiza.core.arrays import Floats
from geospiza.files.columns import (
    CATEGORY,
    FLAG,
    NUMBER,
    finite_numbers,
    kind_of,
    place_of,
    text_of,
)
from geospiza.files.spellings import respelled
from geospiza.files.tables import find_column
from geospiza.formulas.expressions.export import cell_of, to_c, to_excel, to_sql
from geospiza.formulas.expressions.formula import Formula
from geospiza.formulas.fitting.losses import expit
from geospiza.formulas.inputs import two_classes
from geospiza.formulas.model import Model, r_squared
from geospiza.formulas.summary import first_few, summary

_TITLES = {"r2": "R²", "accuracy": "Accuracy"}


class FormulaTask:
    """See `Task`. `complexity` chooses among the formulas of a saved model.

    A target of two words, or of True and False, is two classes. They are then `stratified`.
    """

    def __init__(self, options: dict[str, Any], complexity: int | None) -> None:
        self.plot, self.workers = options.pop("plot", None), options.pop("workers", 1)
        self.options, self.complexity, self.stratified = options, complexity, False
        self.exports: dict[str, Callable[[Model, pd.DataFrame], bytes]] = {
            ".c": lambda model, _: to_c(model.formula(), model.inputs).encode(),
            ".sql": lambda model, _: f"{to_sql(model.formula(), model.inputs)}\n".encode(),
            ".tex": _latex,
            ".txt": _excel,
        }

    @property
    def measure(self) -> str:
        """What a score is called in JSON."""
        return "accuracy" if self.stratified else "r2"

    def answers(self, column: pd.Series, model: Model | None) -> pd.Series:
        if model and model.classes:
            known = list(map(text_of, model.classes))
            texts = respelled(column, known).astype(object)
            if (is_new := ~texts.isin(known).to_numpy()).any():
                raise ValueError(
                    f"{place_of(column, int(is_new.argmax()))}: not {' or '.join(known)}"
                )
            return texts.map(dict(zip(known, model.classes, strict=True))).rename(column.name)
        kind = kind_of(column, numerals=NUMBER)
        if not model and kind in (FLAG, CATEGORY) and column.nunique() == 2:
            self.stratified = True
            return column
        values = finite_numbers(column, NUMBER if kind == CATEGORY else kind)
        return pd.Series(values, column.index, name=column.name)

    def fit(self, examples: Examples, **search: Any) -> Model:
        from geospiza.core.threads import worker_count
        from geospiza.formulas.settings import Settings
        from geospiza.formulas.training import Data, learn

        seed, checkpoint = search.pop("seed"), search.pop("checkpoint")
        if self.stratified and "loss" in self.options:
            raise ValueError("--loss is for a target of numbers, and this one has two classes")
        settings = Settings(
            n_jobs=worker_count("--workers", self.workers), **self.options, **search
        )
        inputs, answers, _ = examples
        target, classes = two_classes(answers) if self.stratified else (answers.to_numpy(), None)
        data = Data(dict(inputs.items()), target, _weights(examples), answers.name, classes=classes)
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
        entry, self.stratified = model.entry(self.complexity), bool(model.classes)
        read = [model.inputs[at] for at in sorted(entry.formula.columns)]
        model = dataclasses.replace(model, picked=model.front.index(entry))
        return model, model.target, {one.name: one.kind or NUMBER for one in read}

    def predict(self, model: Model, inputs: pd.DataFrame) -> pd.DataFrame:
        """Evaluate the pick on the rows that have a value in each column that it reads."""
        gaps = inputs[model.reads(model.formula())].isna()
        if (is_blank := gaps.any(axis=1)).any():
            lines = inputs.index[is_blank]
            note(
                f"Note: {inputs.attrs['source']}: {len(lines):,} of {len(inputs):,} rows get no "
                f"prediction, for a gap in {' or '.join(map(repr, gaps.columns[gaps.any()]))}: "
                f"{lines.name}{'s' * (len(lines) > 1)} {first_few(lines)}"
            )
        return _predictions(model, model.formula(), inputs)

    def score(self, examples: Examples, predictions: pd.DataFrame) -> Score:
        answers, values = examples.answers.to_numpy(), predictions["value"].to_numpy()
        if self.stratified:
            value = float(np.average(answers == values, weights=_weights(examples)))
        else:
            value = r_squared(answers, values, _weights(examples))
        return {"rows": len(predictions), self.measure: value}

    def report(self, findings: Findings[Model]) -> tuple[dict[str, Any], str]:
        model, training, held_out, score, validation = findings
        front, key = model.listing(), f"held_out_{self.measure}"
        for row, entry in zip(front, model.front, strict=True):
            row[key] = held_out and self._quiet_score(model, entry.formula, held_out)
        read = set().union(*(entry.formula.columns for entry in model.front))
        report = {
            "target": model.target,
            **front[model.picked],
            key: score and score[self.measure],
            "held_out": score,
            "constants": [constant._asdict() for constant in model.entry().constants],
            "minimised": model.loss,
            "outliers": model.outliers,
            "ignored": model.ignored,
            "variables": {model.variables[at]: model.names[at] for at in sorted(read)},
            "training_rows": len(training.answers),
            "held_out_rows": score["rows"] if score else 0,
            "front": front,
            "seed": model.seed,
            "message": model.message,
        }
        if model.outliers:
            kept = training.at(training.answers.index.drop(model.outliers))
            report["r2_without_outliers"] = self._quiet_score(model, model.formula(), kept)
        if self.plot:
            self._draw(findings, front)
        return report, self._as_text(model, report, validation)

    def report_applied(
        self, model: Model, predictions: pd.DataFrame, score: Score | None
    ) -> tuple[dict[str, Any], str]:
        text, measure = summary(model).partition("\n")[0], self.measure
        if score:
            text += f"\n{_TITLES[measure]} {_format(score[measure])} on {score['rows']:,} rows"
        report = {"expression": model.text(model.formula()), measure: score and score[measure]}
        return report | {"predictions": predictions["value"].to_numpy()}, text

    def lines(self, model: Model, predictions: pd.DataFrame) -> list[str]:
        return ["" if pd.isna(value) else str(value) for value in predictions["value"].tolist()]

    def _quiet_score(self, model: Model, formula: Formula, examples: Examples) -> float | None:
        with warnings.catch_warnings(action="ignore"):
            predictions = _predictions(model, formula, examples.inputs)
        if predictions.empty:
            return None
        return float(self.score(examples.at(predictions.index), predictions)[self.measure])

    def _as_text(self, model: Model, report: dict[str, Any], validation: str) -> str:
        measure, title = self.measure, _TITLES[self.measure]
        rows = [
            [
                "*" * (row["complexity"] == report["complexity"]),
                *(row["complexity"], _format(row[measure]), _format(row[f"held_out_{measure}"])),
                row["expression"],
            ]
            for row in report["front"]
        ]
        scores = f"{title} {_format(report[measure])} on {report['training_rows']:,} training rows"
        if model.outliers:
            scores += f", and {_format(report['r2_without_outliers'])} without the outliers"
        if score := report["held_out"]:
            scores += f". {validation}: {_format(score[measure])} on {score['rows']:,} rows"
        table = aligned(["", "size", title, "held out", "formula"], rows)
        return f"{table}\n\n{summary(model)}\n{scores}. {report['message']} Seed {report['seed']}."

    def _draw(self, findings: Findings[Model], front: list[dict[str, Any]]) -> None:
        from geospiza.plot.formula import draw_formulas

        model, parts = findings.model, {"training": findings.training}
        if findings.held_out:
            parts["held out"] = findings.held_out
        keys, pairs = {"training": self.measure, "held out": f"held_out_{self.measure}"}, {}
        for label, part in parts.items():
            with warnings.catch_warnings(action="ignore"):
                predicted = _predictions(model, model.formula(), part.inputs)
            observed = part.answers.loc[predicted.index]
            observed = observed == model.classes[1] if model.classes else observed
            pairs[label] = observed.to_numpy(float), predicted.iloc[:, -1].to_numpy()
        figure = draw_formulas(
            sizes=[row["complexity"] for row in front],
            errors={label: [1 - (row[keys[label]] or 0) for row in front] for label in parts},
            chosen=model.formula().size,
            pairs=pairs,
            title=summary(model).partition("\n")[0],
            target=str(model.target),
            measure=_TITLES[self.measure],
        )
        save_picture(figure, self.plot)


def _predictions(model: Model, formula: Formula, inputs: pd.DataFrame) -> pd.DataFrame:
    """Return a formula's value or class on the rows that have no gap in what it reads."""
    inputs = inputs[model.reads(formula)].dropna()
    values = model.predict(formula, dict(inputs.items()), len(inputs))
    if not model.classes:
        return pd.DataFrame({"value": values}, inputs.index)
    classes = np.array(model.classes, object)[(values > 0).astype(int)]
    added = {"value": classes, f"probability of {model.classes[1]}": expit(values)}
    return pd.DataFrame(added, inputs.index)[~np.isnan(values)]


def _latex(model: Model, _: pd.DataFrame) -> bytes:
    from geospiza.formulas.expressions.sympy_export import to_latex

    return to_latex(model.formula(), model.inputs).encode()


def _excel(model: Model, table: pd.DataFrame) -> bytes:
    """Write a formula for the table as it is, with its target and its unused columns."""
    read = model.reads(model.formula())
    cells = {name: cell_of(table.columns.get_loc(find_column(table, name))) for name in read}
    places = ", ".join(f"{name!r} in {cell}" for name, cell in cells.items())
    note(f"Note: the formula for Excel reads {places or 'no cell'}")
    return f"{to_excel(model.formula(), model.inputs, cells)}\n".encode()


def _weights(examples: Examples) -> Floats | None:
    return None if examples.weights is None else examples.weights.to_numpy()


def _format(score: float | None) -> str:
    if score is None or not math.isfinite(score):
        return "-" if score is None else "undefined"
    return f"{score:z.6f}" if score > -10 else f"{score:.2g}"
