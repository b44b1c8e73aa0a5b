"""A finished front of formulas: using it and saving it, without scikit-learn or Numba."""

import functools
import math
import os
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from geospiza.core.arrays import Floats
from geospiza.files.columns import KINDS, place_of
from geospiza.files.models import load_model, save_model
from geospiza.formulas.expressions.formula import GIVEN, OPERATIONS, Formula, column, number
from geospiza.formulas.expressions.printing import Python, identifiers
from geospiza.formulas.fitting.rows import values_of
from geospiza.formulas.inputs import Input

_KIND, _VERSION = "formula", 2
_MOST_TOKENS = 5000


class Constant(NamedTuple):
    """A fitted constant, and its standard error."""

    name: str
    value: float
    stderr: float


class Entry(NamedTuple):
    """A formula of the front, and how it does on the training rows."""

    formula: Formula
    error: float  # 1 - R² or, for two classes, the share that it gets wrong.
    loss: float | None = None  # The mean that was minimised, if that is not the squared error.
    constants: tuple[Constant, ...] = ()


@dataclass(frozen=True)
class Model:
    """Formulas from small to accurate, with the pick among them."""

    inputs: list[Input]
    target: str | None
    front: list[Entry]
    picked: int
    deviation: float  # Of the target, on the training rows.
    message: str
    seed: int
    named: bool = True  # The names are the table's own.
    settings: dict[str, Any] = field(default_factory=dict)
    loss: str = "squared"
    noise: str = ""  # A sentence on the kind and the size of the errors.
    outliers: list[Any] = field(default_factory=list)  # The labels of their rows.
    ignored: dict[str, str] = field(default_factory=dict)
    parts: dict[str, str] = field(default_factory=dict)  # What fills a template's, in the pick.
    classes: list[Any] | None = None  # If it is given, formulas are the log-odds of the second.

    @property
    def names(self) -> list[str]:
        """The columns' names."""
        return [one.name for one in self.inputs]

    @functools.cached_property
    def variables(self) -> list[str]:
        """What the columns are called in a formula's text."""
        called = {node.op for entry in self.front for node in entry.formula.nodes() if node.args}
        return identifiers(self.names, called - {"neg", "category"})

    def entry(self, complexity: int | None = None) -> Entry:
        """Return the pick, or the entry of the front that has this size."""
        if complexity is None:
            return self.front[self.picked]
        by_size = {entry.formula.size: entry for entry in self.front}
        if complexity not in by_size:
            raise ValueError(
                f"no formula has complexity {complexity!r}; the front has {list(by_size)}"
            )
        return by_size[complexity]

    def formula(self, complexity: int | None = None) -> Formula:
        """Return the pick, or the formula of the front that has this size."""
        return self.entry(complexity).formula

    def text(self, formula: Formula) -> str:
        """Return a formula as Python."""
        return Python(self.variables, self.inputs).text(formula)

    def reads(self, formula: Formula) -> list[str]:
        """Return the names of the columns that a formula needs."""
        return [self.inputs[at].name for at in sorted(formula.columns)]

    def predict(self, formula: Formula, columns: Mapping[str, pd.Series], rows: int) -> Floats:
        """Evaluate a formula on the columns that it `reads`, and warn of what is doubtful."""
        read, values = formula.columns, []
        for at, described in enumerate(self.inputs):
            values.append(
                described.for_prediction(columns[described.name]) if at in read else np.empty(0)
            )
        predicted = values_of(formula, values, rows)
        if not (finite := np.isfinite(predicted)).all():
            some = columns[self.reads(formula)[0]]
            first = place_of(some, int(finite.argmin())).replace(f"column {some.name!r}", "")
            warnings.warn(
                f"the formula has no finite value on {rows - finite.sum():,} of {rows:,} rows; "
                f"the first is {first.strip(', ')}",
                stacklevel=4,
            )
        return predicted

    def listing(self) -> list[dict[str, Any]]:
        """Describe each formula of the front, with its error on the training rows."""
        listed = []
        for formula, error, loss, _ in self.front:
            scores = {"mse": error * self.deviation * self.deviation, "r2": 1 - error}
            scores = scores if self.classes is None else {"accuracy": 1 - error}
            scores |= {} if loss is None else {"loss": loss}
            listed.append({"complexity": formula.size, **scores, "expression": self.text(formula)})
        return listed

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON. A formula is a list of tokens, each after its arguments."""
        front = [
            entry._asdict() | {"text": self.text(entry.formula), "formula": _tokens(entry.formula)}
            for entry in self.front
        ]
        content = {name: getattr(self, name) for name in self.__dataclass_fields__}
        content |= {"front": front, "inputs": [one._asdict() for one in self.inputs]}
        save_model(path, _KIND, _VERSION, content)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read what `save` wrote. Nothing in the file is run."""
        return load_model(path, _KIND, {1: cls._from_version_1, 2: cls._from_version_2})

    @classmethod
    def _from_version_1(cls, content: dict[str, Any]) -> Self:
        content = dict(content, inputs=[{"name": name} for name in content["names"]])
        content["settings"] = {**content["settings"], "loss": "squared"}
        content["front"] = [entry | {"formula": entry["tokens"]} for entry in content["front"]]
        del content["names"]
        return cls._from_version_2(content)

    @classmethod
    def _from_version_2(cls, content: dict[str, Any]) -> Self:
        inputs = list(map(_input, content["inputs"]))
        front = [
            Entry(
                _parse(entry["formula"], inputs),
                float(entry["error"]),
                entry.get("loss"),
                tuple(Constant(*constant) for constant in entry.get("constants", ())),
            )
            for entry in content["front"]
        ]
        checked: dict[str, Any] = {"inputs": inputs, "front": front}
        checked["picked"] = range(len(front)).index(content["picked"])
        checked["deviation"] = float(content["deviation"])
        model = cls(**content | checked)
        for entry, saved in zip(front, content["front"], strict=True):
            if model.text(entry.formula) != saved["text"]:
                raise ValueError(f"{saved['text']!r} does not match its tokens")
        return model


def r_squared(target: Floats, predicted: Floats, weights: Floats | None) -> float:
    """Return the share of the target's variance that the predictions explain."""
    with np.errstate(all="ignore"):
        spread = target - np.average(target, weights=weights)
        reach = np.abs(spread).max()
        if not reach:
            return 1.0 if np.allclose(predicted, target, rtol=1e-12, atol=0) else math.nan
        unexplained = np.average(((target - predicted) / reach) ** 2, weights=weights)
        return float(1 - unexplained / np.average((spread / reach) ** 2, weights=weights))


def _input(saved: dict[str, Any]) -> Input:
    described = Input(**saved)
    categories = tuple(map(str, described.categories))
    if described.kind not in (None, *KINDS):
        raise ValueError(f"{described.kind!r} is no kind of column")
    # Numeric labels are written into code with no quotes.
    if described.has_numeric_labels and not all(math.isfinite(float(text)) for text in categories):
        raise ValueError(f"the categories of {described.name!r} are not numbers")
    return described._replace(
        name=str(described.name), categories=categories, fill=float(described.fill)
    )


def _tokens(formula: Formula) -> list[Any]:
    def token(node: Formula) -> Any:
        if node.body:
            return {"function": node.op, "arguments": len(node.args), "body": _tokens(node.body)}
        plain = {"number": node.value, "column": [node.column, node.value]}
        return {"category": node.column} if node.op == "category" else plain.get(node.op, node.op)

    return list(map(token, formula.nodes()))


def _parse(tokens: list[Any], inputs: list[Input]) -> Formula:
    stack: list[Formula] = []
    places = range(len(inputs))
    for token in tokens[:_MOST_TOKENS]:
        match token:
            case [at, origin]:
                node, count = column(places.index(at), float(origin)), 0
            case {"category": at}:
                node, count = (
                    Formula("category", column=places.index(at)),
                    len(inputs[at].categories) + 1,
                )
            case {"function": str(name), "arguments": 1 | 2 as count, "body": body} if (
                name.isidentifier()
            ):
                node = Formula(name, body=_parse(body, [Input("")] * count))
            case str():
                node, count = Formula(token), len(OPERATIONS[token].slopes)
            case _:
                node, count = number(token, GIVEN), 0
        stack.append(node._replace(args=tuple([stack.pop() for _ in range(count)][::-1])))
    if (
        len(stack) != 1
        or stack[0].size > 500
        or not all(math.isfinite(n.value) for n in stack[0].nodes())
    ):
        raise ValueError("its tokens do not make a formula")
    return stack[0]
