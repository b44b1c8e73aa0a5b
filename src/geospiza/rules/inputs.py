"""Checks of what `RuleClassifier` is given: the labels and the weights."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import assert_all_finite
from sklearn.utils.multiclass import check_classification_targets

from geospiza.core.arrays import Array, Floats
from geospiza.core.checks import number, one_of
from geospiza.files.frames import as_column, as_weights
from geospiza.rules.drawing import Targets, as_counts
from geospiza.rules.model import DecisionList

MOST_CLASSES = 1000


def warn_of_codes(rules: DecisionList, columns: dict[str, Any]) -> None:
    """Warn of a column of numbers in which the rules look only for words."""
    for name, values in rules.categories.items():
        if columns[name].dtype.kind not in "iuf":
            continue
        named = sorted(values)
        if columns[name].notna().any() and np.isnan(pd.to_numeric(named, errors="coerce")).all():
            warnings.warn(
                f"column {name!r} holds numbers, but the rules look for text such as {named[0]!r}; "
                "give it as it was in training",
                stacklevel=4,
            )


def read_targets(y: Any, rows: int, sample_weight: Any, class_weight: Any) -> tuple[Array, Targets]:
    """Return the sorted classes, and each row's place among them with the weights."""
    classes, labels = _read_labels(y, rows)
    weights = as_counts(None if sample_weight is None else as_weights(sample_weight, rows))
    totals = np.bincount(labels, weights, len(classes)).astype(float)
    return classes, Targets(labels, weights, totals, _class_weights(class_weight, classes, totals))


def _read_labels(y: Any, rows: int) -> tuple[Array, Array]:
    if y is None:
        raise ValueError("RuleClassifier requires y to be passed, but the target y is None")
    codes, found = pd.factorize(as_column(y, "y", rows))
    if (gaps := codes < 0).any():
        raise ValueError(
            f"y contains NaN or is missing in {gaps.sum()} of its rows, first in row "
            f"{gaps.argmax()}; drop those rows, or fill them in"
        )
    classes = np.asarray(found)
    if classes.dtype.kind == "O":
        texts = [isinstance(label, str) for label in classes]
        if any(texts) and not all(texts):
            raise ValueError("y mixes text with other labels; make them all text or all numbers")
        classes = classes if any(texts) else np.array(classes.tolist())
    if classes.dtype.kind not in "biuOU":
        assert_all_finite(classes, input_name="y")
        check_classification_targets(np.repeat(classes, 2))
    if classes.dtype.kind in "mM" or len(classes) > MOST_CLASSES:
        raise ValueError(
            f"y holds {len(classes):,} distinct values of type {classes.dtype}; classes must be "
            f"text or whole numbers, and at most {MOST_CLASSES}"
        )
    order = np.argsort(classes)
    return classes[order], np.argsort(order).astype(np.int16)[codes]


def _class_weights(class_weight: Any, classes: Array, totals: Floats) -> Floats:
    if isinstance(class_weight, dict):
        labels = classes.tolist()
        # A fold of a cross-validation may lack a class, so strays matter only if one has no weight.
        if not set(labels) <= set(class_weight):
            for label in class_weight:
                one_of("each key of class_weight", label, labels)
        given = [class_weight.get(label, 1.0) for label in labels]
        weights = np.array([number("class_weight", weight, 0, 1e100) for weight in given])
        if not weights @ totals:
            raise ValueError("class_weight leaves every row with weight zero")
        return weights
    if one_of("class_weight, if not a dict,", class_weight, (None, "balanced")) is None:
        return np.ones(len(classes))
    return np.asarray(totals.mean() / np.where(totals > 0, totals, np.inf))
