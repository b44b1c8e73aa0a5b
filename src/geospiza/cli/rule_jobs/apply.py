"""Applying rules to a table, and scoring them where it has the answers."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from geospiza.cli.learning import TableFile, among, labels_in
from geospiza.cli.printing import note, show, show_json
from geospiza.core.arrays import Indices
from geospiza.files.columns import NUMBER, text_of
from geospiza.files.models import load_model
from geospiza.files.spellings import respelled
from geospiza.files.tables import find_column
from geospiza.rules.model import DecisionList
from geospiza.rules.saving import KIND, READERS


def apply(
    file: TableFile, model: Path, target: str | None, output: Path | None, as_json: bool
) -> None:
    """Predict each row from saved rules, and score them if the table has the target."""
    saved = load_model(model, KIND, READERS)
    rules, kinds = saved.rules, saved.rules.columns
    # A code such as 007 stays text, though this file may hold nothing but numbers in its column.
    numeric_target = [target or saved.target] * (saved.classes.dtype.kind not in "OU")
    text = [name for name in kinds if kinds[name] != NUMBER]
    table, original = file.read_with_original(among([*kinds, *numeric_target]), text)
    columns = {name: table[find_column(table, name)] for name in kinds}
    for name in rules.categories:
        # The rules must know if a workbook has numbers here, which may have lost their zeros.
        cells = original[columns[name].name].mask(columns[name].isna()).infer_objects()
        if cells.dtype.kind in "if":
            cells.attrs = table.attrs
            columns[name] = cells
    answers = list(filter(among([saved.target]), table))
    labels = score = None
    if target is not None or table[answers].notna().any(axis=None):
        labels = labels_in(table, target or str(saved.target))
    deciding = rules.apply(columns, len(table))
    if labels is not None:
        labels = respelled(labels, map(text_of, saved.classes))
    predictions = predictions_of(rules, deciding, table)
    if labels is not None:
        score = score_of(labels, predictions["label"].loc[labels.index])
    if output is not None:
        write_predictions(file, predictions, saved.target, output)
    if as_json:
        lists = predictions.set_axis(["predictions", "probabilities", "rules"], axis=1)
        show_json({**lists.to_dict("list"), "score": score})
        return
    if score is not None:
        (note if output is None else show)(describe(score))
    if output is None:
        verdicts = [
            f"{r.label} (rule {at}, {max(r.probabilities):.0%})" for at, r in enumerate(rules)
        ]
        rows = zip(table.index.tolist(), np.array(verdicts, object)[deciding], strict=True)
        show("\n".join(f"line {line}: {verdict}" for line, verdict in rows))


def predictions_of(rules: DecisionList, deciding: Indices, table: pd.DataFrame) -> pd.DataFrame:
    """Return the label, its probability and the rule for each row of a table."""
    by_rule = [(rule.label, max(rule.probabilities), index) for index, rule in enumerate(rules)]
    verdicts = pd.DataFrame(by_rule, columns=["label", "probability", "rule"])
    return verdicts.take(deciding).set_axis(table.index)


def write_predictions(
    file: TableFile, predictions: pd.DataFrame, target: str | None, path: Path
) -> None:
    """Write the table with three more columns."""
    file.write_with(predictions.rename(columns={"label": f"predicted {target or 'class'}"}), path)


def score_of(labels: Any, predicted: Any) -> dict[str, Any]:
    """Compare predictions with labels as text, since one file's 1 is another's 1.0."""
    truth, guesses = (
        pd.Series(each).astype("category").map(text_of).to_numpy(str)
        for each in (labels, predicted)
    )
    right = pd.Series(truth == guesses)
    return {
        "rows": len(right),
        "accuracy": right.mean(),
        "balanced_accuracy": right.groupby(truth).mean().mean(),
        "commonest_class": right.groupby(truth).size().max() / len(right),
    }


def describe(score: dict[str, Any]) -> str:
    """Put a score into words."""
    return (
        "{accuracy:.1%} right on {rows:,} rows, and {balanced_accuracy:.1%} of the average class. "
        "Always guessing the commonest gets {commonest_class:.1%}."
    ).format(**score)
