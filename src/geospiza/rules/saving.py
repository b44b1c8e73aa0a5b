"""What a saved rule list holds. A change here needs a new version, and a reader for the old."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np

from geospiza.core.arrays import Array
from geospiza.core.checks import chance, number, one_of, whole
from geospiza.files.columns import CATEGORY, KINDS
from geospiza.rules.model import Condition, DecisionList, Rule

KIND, VERSION = "rules", 1


class Saved(NamedTuple):
    """A fitted classifier. `named` says whether its `columns` were the table's own names."""

    settings: dict[str, Any]
    target: str | None
    columns: list[str]
    named: bool
    ignored: dict[str, str]
    classes: Array
    rules: DecisionList


def to_content(saved: Saved) -> dict[str, Any]:
    """Return the content of a file. A rule's label is left out: it is the likeliest class."""
    settings = dict(saved.settings)
    if isinstance(settings["class_weight"], dict):
        # The keys of a JSON object could only be text.
        settings["class_weight"] = list(settings["class_weight"].items())
    rules = [{k: v for k, v in asdict(rule).items() if k != "label"} for rule in saved.rules]
    lookalikes = saved.rules.lookalikes
    return saved._asdict() | {"settings": settings, "rules": rules, "lookalikes": lookalikes}


def _read_version_1(content: dict[str, Any]) -> Saved:
    settings, classes, columns = dict(content["settings"]), content["classes"], content["columns"]
    if isinstance(settings["class_weight"], list):
        settings["class_weight"] = dict(settings["class_weight"])
    rules = DecisionList(
        tuple(_read_rule(rule, classes, columns) for rule in content["rules"]),
        {name: tuple(map(str, texts)) for name, texts in content["lookalikes"].items()},
    )
    if rules[-1].conditions:
        raise ValueError("its last rule must have no conditions")
    if any(test.kind != rules.columns[test.column] for rule in rules for test in rule.conditions):
        raise ValueError("its rules read one column in two ways")
    labels = np.array(classes, object if isinstance(classes[0], str) else None)
    named, ignored = bool(content["named"]), dict(content["ignored"])
    return Saved(settings, content["target"], list(columns), named, ignored, labels, rules)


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
    return Condition(
        column, kind, above, up_to, values, bool(test["negated"]), bool(test["missing"])
    )


READERS: dict[int, Callable[[dict[str, Any]], Saved]] = {1: _read_version_1}
