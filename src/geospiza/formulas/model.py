"""A finished front of formulas: using it and saving it, without scikit-learn or Numba."""

import math
import os
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from geospiza.core.arrays import Floats
from geospiza.files.models import load_model, save_model
from geospiza.formulas.export import identifiers, to_text
from geospiza.formulas.formula import OPERATIONS, Entry, Formula, number
from geospiza.formulas.rows import chunks

_KIND = "formula"


@dataclass(frozen=True)
class Model:
    """Formulas from small to accurate, with the pick among them."""

    names: list[str]
    target: str | None
    front: list[Entry]
    picked: int
    deviation: float  # Of the target, on the training rows.
    message: str
    seed: int
    named: bool = True  # The names are the table's own.
    settings: dict[str, Any] = field(default_factory=dict)

    def formula(self, complexity: int | None = None) -> Formula:
        """Return the pick, or the formula of the front that has this size."""
        if complexity is None:
            return self.front[self.picked].formula
        by_size = {entry.formula.size: entry.formula for entry in self.front}
        if complexity not in by_size:
            raise ValueError(
                f"no formula has complexity {complexity!r}; the front has {list(by_size)}"
            )
        return by_size[complexity]

    def text(self, formula: Formula) -> str:
        """Return a formula as Python."""
        return to_text(formula, identifiers(self.names))

    def listing(self) -> list[dict[str, Any]]:
        """Describe each formula of the front, with its error on the training rows."""
        return [
            {
                "complexity": formula.size,
                "mse": error * self.deviation * self.deviation,
                "r2": 1 - error,
                "expression": self.text(formula),
            }
            for formula, error in self.front
        ]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON. A formula is a list of tokens, each after its arguments."""
        front = [
            {"text": self.text(formula), "error": error, "tokens": _tokens(formula)}
            for formula, error in self.front
        ]
        save_model(path, _KIND, 1, {**vars(self), "front": front})

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read what `save` wrote. Nothing in the file is run."""
        return load_model(path, _KIND, {1: cls._from_version_1})

    @classmethod
    def _from_version_1(cls, content: dict[str, Any]) -> Self:
        names = [str(name) for name in content["names"]]
        front = []
        for entry in content["front"]:
            front.append(Entry(_parse(entry["tokens"], len(names)), float(entry["error"])))
            if to_text(front[-1].formula, identifiers(names)) != entry["text"]:
                raise ValueError(f"{entry['text']!r} does not match its tokens")
        picked = range(len(front)).index(content["picked"])
        return cls(
            *(names, content["target"], front, picked, float(content["deviation"])),
            *(content["message"], content["seed"], content["named"], dict(content["settings"])),
        )


def values_of(formula: Formula, columns: Sequence[Floats], length: int) -> Floats:
    """Evaluate a formula on each row. It is NaN or infinite wherever ordinary maths makes it so."""
    values = np.empty(length)
    with np.errstate(all="ignore"):
        for span, pieces in chunks(columns, length, [formula]):
            values[span] = formula.evaluate(pieces)
    return values


def r_squared(target: Floats, predicted: Floats, weights: Floats | None) -> float:
    """Return the share of the target's variance that the predictions explain."""
    with np.errstate(all="ignore"):
        spread = target - np.average(target, weights=weights)
        reach = np.abs(spread).max()
        if not reach:
            return 1.0 if np.allclose(predicted, target, rtol=1e-12, atol=0) else math.nan
        unexplained = np.average(((target - predicted) / reach) ** 2, weights=weights)
        return float(1 - unexplained / np.average((spread / reach) ** 2, weights=weights))


def warn_if_undefined(values: Floats, place: Callable[[int], str]) -> None:
    """Say where a formula has no finite value. `place` names a row from its position."""
    if count := int((~np.isfinite(values)).sum()):
        first = place(int(np.isfinite(values).argmin()))
        warnings.warn(
            f"the formula has no finite value on {count:,} of {len(values):,} rows; "
            f"the first is {first}",
            stacklevel=3,
        )


def _tokens(formula: Formula) -> list[Any]:
    return [
        {"number": node.value, "column": [node.column, node.value]}.get(node.op, node.op)
        for node in formula.nodes()
    ]


def _parse(tokens: list[Any], columns: int) -> Formula:
    stack: list[Formula] = []
    for token in tokens:
        if isinstance(token, list):
            stack.append(Formula("column", (), float(token[1]), range(columns).index(token[0])))
        elif token in OPERATIONS:
            arguments = [stack.pop() for _ in OPERATIONS[token].slopes]
            stack.append(Formula(token, tuple(reversed(arguments))))
        else:
            stack.append(number(token))
    if (
        len(stack) != 1
        or len(tokens) > 500
        or not all(math.isfinite(node.value) for node in stack[0].nodes())
    ):
        raise ValueError("its tokens do not make a formula")
    return stack[0]
