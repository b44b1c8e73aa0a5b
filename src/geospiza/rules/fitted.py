"""A fitted list of rules with what it was fitted on, and its file."""

import datetime
import os
from collections.abc import Callable
from dataclasses import asdict
from decimal import Decimal
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from geospiza.core.arrays import Array
from geospiza.core.checks import chance, number, one_of, whole
from geospiza.files.columns import CATEGORY, KINDS
from geospiza.files.models import load_model, save_model
from geospiza.rules.model import Condition, DecisionList, Rule

_KIND, _VERSION = "rules", 2
_LABEL_READERS: dict[type, Callable[[str], Any]] = {
    pd.Timestamp: pd.Timestamp,
    pd.Timedelta: pd.Timedelta,
    datetime.date: datetime.date.fromisoformat,
    datetime.time: datetime.time.fromisoformat,
    Decimal: Decimal,
}
"""Types of label that JSON lacks, and that come back from their text."""


class FittedRules(NamedTuple):
    """`named` says whether `columns` were the table's own names. `ignored` says why, by name."""

    settings: dict[str, Any]
    target: str | None
    columns: list[str]
    named: bool
    ignored: dict[str, str]
    classes: Array
    rules: DecisionList

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write JSON. A rule's label is left out, as it is the likeliest class."""
        settings = dict(self.settings)
        if isinstance(weights := settings["class_weight"], dict):
            # The keys of a JSON object could only be text.
            settings["class_weight"] = [(_write_label(key), weights[key]) for key in weights]
        content = {
            "settings": settings,
            "classes": list(map(_write_label, self.classes)),
            "rules": [{k: v for k, v in asdict(r).items() if k != "label"} for r in self.rules],
            "lookalikes": self.rules.lookalikes,
        }
        save_model(path, _KIND, _VERSION, self._asdict() | content)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read what `save` wrote. Version 2 only added to version 1."""
        return load_model(path, _KIND, dict.fromkeys((1, _VERSION), cls._from_content))

    @classmethod
    def _from_content(cls, content: dict[str, Any]) -> Self:
        settings, columns = dict(content["settings"]), list(content["columns"])
        classes = list(map(_read_label, content["classes"]))
        if isinstance(weights := settings["class_weight"], list):
            settings["class_weight"] = {_read_label(label): weight for label, weight in weights}
        rules = DecisionList(
            tuple(_read_rule(rule, classes, columns) for rule in content["rules"]),
            {name: tuple(map(str, texts)) for name, texts in content["lookalikes"].items()},
        )
        if rules[-1].conditions:
            raise ValueError("its last rule must have no conditions")
        if any(test.kind != rules.columns[test.column] for r in rules for test in r.conditions):
            raise ValueError("its rules read one column in two ways")
        named, ignored = bool(content["named"]), dict(content["ignored"])
        return cls(settings, content["target"], columns, named, ignored, as_classes(classes), rules)


def as_classes(labels: list[Any]) -> Array:
    """Return labels as an array of numbers if they are plain numbers, and else of objects."""
    if all(
        type(label) in (bool, int, float) or isinstance(label, np.number | np.bool_)
        for label in labels
    ):
        return np.array(labels)
    return np.fromiter(labels, object, len(labels))


def _write_label(label: Any) -> Any:
    if isinstance(label, pd.Interval):
        return {"interval": [_write_label(label.left), _write_label(label.right), label.closed]}
    if isinstance(label, pd.Period):
        return {"period": [str(label.start_time), label.freqstr]}
    if isinstance(label, tuple):
        return list(map(_write_label, label))
    return {type(label).__name__: str(label)} if type(label) in _LABEL_READERS else label


def _read_label(label: Any) -> Any:
    if isinstance(label, list):
        return tuple(map(_read_label, label))
    if not isinstance(label, dict):
        return label
    ((name, written),) = label.items()
    if name in ("interval", "period"):
        return (pd.Interval if name == "interval" else pd.Period)(*map(_read_label, written))
    return {kind.__name__: read for kind, read in _LABEL_READERS.items()}[name](written)


def _read_rule(rule: dict[str, Any], classes: list[Any], columns: list[str]) -> Rule:
    conditions = tuple(_read_condition(condition, columns) for condition in rule["conditions"])
    probabilities = tuple(chance("a probability", each) for each in rule["probabilities"])
    if len(probabilities) != len(classes):
        raise ValueError(f"each rule must have {len(classes)} probabilities")
    return Rule(
        conditions,
        whole("needed", rule["needed"], min(1, len(conditions)), len(conditions)),
        classes[np.argmax(probabilities)],
        probabilities,
        number("rows", rule["rows"], 0, 1e300),
        chance("coverage", rule["coverage"]),
        chance("accuracy", rule["accuracy"]),
    )


def _read_condition(test: dict[str, Any], columns: list[str]) -> Condition:
    kind = one_of("kind", test["kind"], KINDS)
    above, up_to = (None if test[n] is None else number(n, test[n]) for n in ("above", "up_to"))
    bounded = above is not None or up_to is not None
    if (bounded and (kind == CATEGORY or test["negated"])) or (test["values"] and kind != CATEGORY):
        raise ValueError(f"its test of {test['column']!r} does not suit a {kind}")
    column, values = one_of("column", test["column"], columns), tuple(map(str, test["values"]))
    flags, order = (
        (bool(test["negated"]), bool(test["missing"])),
        tuple(map(str, test.get("order", ()))),
    )
    return Condition(column, kind, above, up_to, values, *flags, order if values else ())
