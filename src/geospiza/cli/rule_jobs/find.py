"""Finding rules in a table, and reporting them with a held-out score."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from geospiza.cli.learning import HOLDOUT, TableFile, among, labels_in
from geospiza.cli.printing import best_so_far, note, show, show_json
from geospiza.cli.rule_jobs.apply import (
    describe,
    predictions_of,
    score_of,
    write_predictions,
)
from geospiza.core.random import resolve_seed
from geospiza.files.tables import find_column
from geospiza.rules.classifier import RuleClassifier

_MOST_NUMERIC_CLASSES = 30


def find(
    file: TableFile,
    target: str,
    output: Path | None,
    as_json: bool,
    *,
    ignore: Sequence[str] = (),
    balanced: bool = False,
    holdout: float = HOLDOUT,
    seed: int | None = None,
    save: Path | None = None,
    **options: Any,
) -> None:
    """Fit rules to all but the held-out rows, and report those very rules."""
    class_weight, is_ignored = "balanced" if balanced else None, among(ignore)
    learner = RuleClassifier(class_weight=class_weight, random_state=resolve_seed(seed), **options)
    table = file.read(lambda name: not is_ignored(name))
    labels = _classes(labels_in(table, target))
    left_out = {labels.name, *(find_column(table, name) for name in ignore)}
    if len(left_out) == table.shape[1]:
        raise ValueError(f"{file.path} has no column left from which to predict {labels.name!r}")
    # The reader has settled which columns are text, so the classifier need not ask again.
    text = dict.fromkeys(table.select_dtypes(exclude="number"), "category")
    inputs = table.astype(text).drop(columns=list(left_out)).loc[labels.index]
    held = _hold_out(labels, holdout, learner.random_state)
    with best_so_far(lambda: learner.fit(inputs[~held], labels[~held])) as found:
        for name, reason in found.ignored_.items():
            note(f"Note: the column {name!r} is left out, as {reason}")
        if save is not None:
            found.save(save)
        if output is not None:
            predictions = predictions_of(found.rules_, found.apply(table), table)
            write_predictions(file, predictions, found.target_, output)
        score = score_of(labels[held], found.predict(inputs[held])) if held.any() else None
        _report(found, int((~held).sum()), score, as_json)


def _report(found: RuleClassifier, rows: int, score: Any, as_json: bool) -> None:
    if as_json:
        facts = "label", "probabilities", "rows", "coverage", "accuracy"
        rules = [
            {"if": rule.premise, **{fact: getattr(rule, fact) for fact in facts}}
            for rule in found.rules_
        ]
        about = {"target": found.target_, "classes": found.classes_, "ignored": found.ignored_}
        show_json(
            {**about, "rules": rules, "rows": rows, "held_out": score, "seed": found.random_state}
        )
        return
    show(f"Rules for {found.target_}, from {rows:,} rows (seed {found.random_state}):\n")
    show(found.rules_)
    if score is not None:
        show(f"\nHeld out: {describe(score)}")


def _classes(labels: Any) -> Any:
    """Return labels as whole numbers or text, or refuse a column that does not hold classes."""
    count, numeric = labels.nunique(), labels.dtype.kind in "if"
    if count > _MOST_NUMERIC_CLASSES and (numeric or count > len(labels) / 2):
        advice = "use geospiza formula, or --text if they are codes" if numeric else "is it an id?"
        raise ValueError(
            f"the column {labels.name!r} has {count:,} different values in {len(labels):,} rows, "
            f"and rules predict classes; {advice}"
        )
    if labels.dtype.kind != "f":
        return labels
    return labels.astype(int if ((labels % 1 == 0) & (labels.abs() < 2**53)).all() else str)


def _hold_out(labels: Any, share: float, seed: int) -> Any:
    """Mark that share of each class's rows, rounded down so that every class is still learned."""
    classes = labels.sample(frac=1, random_state=seed % 2**32).groupby(labels)
    held = classes.cumcount() + 1 <= share * classes.transform("size") + 1e-9
    if share and not held.any():
        note("Note: there are too few rows to hold any out")
    return held.loc[labels.index].to_numpy()
