"""Rules as a task. Applying saved ones needs no Numba."""

import csv
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from geospiza.cli.printing import aligned, note
from geospiza.cli.tasks.task import Examples, Findings, Score
from geospiza.files.columns import place_of, text_of
from geospiza.files.spellings import respelled
from geospiza.files.tables import find_column
from geospiza.rules.binning import COUNTS_ROWS
from geospiza.rules.fitted import FittedRules
from geospiza.rules.sql import to_sql

_MOST_NUMERIC_CLASSES = 30
_WIDEST_CONFUSION_MATRIX = 12


class RulesTask:
    """See `Task`."""

    stratified = True

    def __init__(self, options: dict[str, Any]) -> None:
        self.class_weight = "balanced" if options.pop("balanced", False) else None
        self.keep, self.orders = options.pop("keep", ()), options.pop("order", ())
        self.options = options
        self.exports: dict[str, Callable[[FittedRules, pd.DataFrame], bytes]] = {
            ".sql": lambda model, _: f"{to_sql(model.rules)}\n".encode()
        }

    def answers(self, column: pd.Series, model: FittedRules | None) -> pd.Series:
        """Return labels as whole numbers or text, or refuse a column that does not hold classes."""
        if model is not None:
            return respelled(column, map(text_of, model.classes))
        count, numeric = column.nunique(), column.dtype.kind in "if"
        if count > _MOST_NUMERIC_CLASSES and (numeric or count > len(column) / 2):
            advice = (
                "use geospiza formula, or --text if they are codes" if numeric else "is it an id?"
            )
            raise ValueError(
                f"the column {column.name!r} has {count:,} different values in {len(column):,} "
                f"rows, and rules predict classes; {advice}"
            )
        if column.dtype.kind != "f":
            return column
        return column.astype(int if ((column % 1 == 0) & (column.abs() < 2**53)).all() else str)

    def fit(self, examples: Examples, **search: Any) -> FittedRules:
        from geospiza.rules.learner import learn
        from geospiza.rules.settings import Settings

        search["random_state"] = search.pop("seed")
        inputs, answers, weights = examples
        keep = [find_column(inputs, name) for name in self.keep] or None
        settings = Settings(class_weight=self.class_weight, keep=keep, **self.options, **search)
        for order in self.orders:
            inputs = _with_order(inputs, order)
        return learn(inputs, answers, weights, settings)

    def save(self, model: FittedRules, path: Path) -> None:
        model.save(path)

    def load(self, path: Path) -> tuple[FittedRules, str | None, dict[str, str]]:
        model = FittedRules.load(path)
        return model, model.target, model.rules.columns

    def predict(self, model: FittedRules, inputs: pd.DataFrame) -> pd.DataFrame:
        by_rule = [(rule.label, max(rule.probabilities), at) for at, rule in enumerate(model.rules)]
        verdicts = pd.DataFrame(by_rule, columns=["label", "probability", "rule"])
        return verdicts.take(model.rules.apply(inputs, len(inputs))).set_axis(inputs.index)

    def score(self, examples: Examples, predictions: pd.DataFrame) -> Score:
        """Compare labels as text, since one file's 1 is another's 1.0."""
        both = pd.concat([examples.answers.astype(object), predictions["label"].astype(object)])
        codes, found = pd.factorize(both, sort=True)
        merged, classes = pd.factorize(np.array(list(map(text_of, found)), object))
        truth, guesses = merged[codes].reshape(2, -1)
        size = len(classes)
        counts = np.bincount(truth * size + guesses, examples.weights, size**2).reshape(size, size)
        totals = counts.sum(axis=1)
        recall = {classes[at]: counts[at, at] / totals[at] for at in np.flatnonzero(totals)}
        return {
            "rows": len(truth),
            "accuracy": counts.trace() / totals.sum(),
            "balanced_accuracy": np.mean(list(recall.values())),
            "commonest_class": totals.max() / totals.sum(),
            "recall": recall,
            "classes": classes.tolist(),
            "confusion_matrix": counts,
        }

    def report(self, findings: Findings[FittedRules]) -> tuple[dict[str, Any], str]:
        model, training, _, score, validation = findings
        for name, reason in model.ignored.items():
            if reason != COUNTS_ROWS:  # The learner has warned of these.
                note(f"Note: the column {name!r} is left out, as {reason}")
        facts = "label", "probabilities", "rows", "coverage", "accuracy"
        rows, seed = len(training.answers), model.settings["random_state"]
        report = {
            "target": model.target,
            "classes": model.classes,
            "ignored": model.ignored,
            "rules": [
                {"if": rule.premise, **{fact: getattr(rule, fact) for fact in facts}}
                for rule in model.rules
            ],
            "rows": rows,
            "held_out": score,
            "seed": seed,
        }
        text = f"Rules for {model.target}, from {rows:,} rows (seed {seed}):\n\n{model.rules}"
        return report, text + (f"\n\n{validation}: {_describe(score)}" if score else "")

    def report_applied(
        self, model: FittedRules, predictions: pd.DataFrame, score: Score | None
    ) -> tuple[dict[str, Any], str]:
        keys = "predictions", "probabilities", "rules"
        lists = dict(
            zip(keys, (column.to_numpy() for _, column in predictions.items()), strict=True)
        )
        return lists | {"score": score}, _describe(score) if score else ""

    def lines(self, model: FittedRules, predictions: pd.DataFrame) -> list[str]:
        verdicts = [
            f"{rule.label} (rule {at}, {max(rule.probabilities):.0%})"
            for at, rule in enumerate(model.rules)
        ]
        rows = zip(predictions.index.tolist(), predictions["rule"].tolist(), strict=True)
        return [f"line {line}: {verdicts[rule]}" for line, rule in rows]


def _with_order(inputs: pd.DataFrame, order: str) -> pd.DataFrame:
    """Return a table in which the column that an ``--order`` names is an ordered Categorical."""
    name, _, listed = order.partition("=")
    levels = [level.strip() for level in next(csv.reader([listed], skipinitialspace=True), [])]
    if len(levels) < 2 or len(set(levels)) < len(levels):
        raise ValueError(f"--order takes a column and its categories, as size=S,M,L, not {order!r}")
    name = find_column(inputs, name)
    column = respelled(inputs[name], levels)
    if (strays := column.notna() & ~column.isin(levels)).any():
        row = int(strays.argmax())
        raise ValueError(f"{place_of(inputs[name], row)}: --order lacks {column.iloc[row]!r}")
    inputs = inputs.copy(deep=False)
    inputs[name] = column.cat.set_categories(levels, ordered=True)
    return inputs


def _describe(score: Score) -> str:
    """Put a score into words, above the confusion matrix and each class's recall."""
    text = "{accuracy:.1%} right on {rows:,} rows; always guessing gets {commonest_class:.1%}."
    if folds := [fold["accuracy"] for fold in score.get("folds", ())]:
        text += f" The folds range from {min(folds):.1%} to {max(folds):.1%}."
    shown = score["classes"] if len(score["classes"]) <= _WIDEST_CONFUSION_MATRIX else []
    rows = [
        [label, *(f"{count:,.10g}" for count in counts[: len(shown)].round(2)), f"{recall:.1%}"]
        for label, counts in zip(score["classes"], score["confusion_matrix"], strict=True)
        if (recall := score["recall"].get(label)) is not None
    ]
    header = ["true class", *(f"as {label}" for label in shown), "recall"]
    return f"{text.format(**score)}\n\n{aligned(header, rows)}"
