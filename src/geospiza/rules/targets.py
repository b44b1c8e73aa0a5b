"""The classes that rules predict, and the weights of rows and classes."""

from typing import Any

import numpy as np
import pandas as pd

from geospiza.core.arrays import Array, Floats
from geospiza.core.checks import number, one_of
from geospiza.files.frames import as_column, as_weights
from geospiza.rules.fitted import as_classes
from geospiza.rules.subsample import Targets, as_counts

MOST_CLASSES = 1000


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
    labels = found.tolist()
    if len({isinstance(label, str) for label in labels}) > 1:
        raise ValueError("y mixes text with other labels; make them all text or all numbers")
    for label in labels:
        if isinstance(label, float | complex) and not (label.imag == 0 and label.real.is_integer()):
            raise ValueError(
                f"Unknown label type: y holds continuous values such as {label!r}, and rules "
                "predict classes; group them with pandas.cut, or use SymbolicRegressor"
            )
    if len(labels) > MOST_CLASSES:
        raise ValueError(f"y holds {len(labels):,} classes; the most is {MOST_CLASSES}")
    try:
        order = sorted(range(len(labels)), key=labels.__getitem__)
    except TypeError:
        order = sorted(range(len(labels)), key=lambda at: str(labels[at]))
    classes = np.asarray(found) if found.dtype.kind in "biuf" else as_classes(labels)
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
