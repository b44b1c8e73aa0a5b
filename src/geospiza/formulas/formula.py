"""A formula as it is printed: ordinary arithmetic in float64, in the table's units."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from geospiza.core.arrays import Floats


class Operation(NamedTuple):
    """A NumPy function, and its derivative by each argument from the result and the arguments."""

    apply: Any
    slopes: tuple[Callable[..., Any], ...]


OPERATIONS = {
    "+": Operation(np.add, (lambda *_: 1.0, lambda *_: 1.0)),
    "-": Operation(np.subtract, (lambda *_: 1.0, lambda *_: -1.0)),
    "*": Operation(np.multiply, (lambda _f, _a, b: b, lambda _f, a, _b: a)),
    "/": Operation(np.divide, (lambda _f, _a, b: 1 / b, lambda f, _a, b: -f / b)),
    "**": Operation(
        lambda a, b: a**b, (lambda _f, a, b: b * a ** (b - 1), lambda f, a, _b: f * np.log(a))
    ),
    "neg": Operation(np.negative, (lambda *_: -1.0,)),
    "sqrt": Operation(np.sqrt, (lambda f, _a: 0.5 / f,)),
    "abs": Operation(np.abs, (lambda _f, a: np.sign(a),)),
    "log": Operation(np.log, (lambda _f, a: 1 / a,)),
    "exp": Operation(np.exp, (lambda f, _a: f,)),
    "sin": Operation(np.sin, (lambda _f, a: np.cos(a),)),
    "cos": Operation(np.cos, (lambda _f, a: -np.sin(a),)),
    "tanh": Operation(np.tanh, (lambda f, _a: 1 - f * f,)),
}


class Formula(NamedTuple):
    """An operation on `args`; or a "number", `value`; or a "column", less the origin `value`."""

    op: str
    args: tuple["Formula", ...] = ()
    value: float = 0.0
    column: int = 0

    def nodes(self) -> Iterator["Formula"]:
        """Yield each part, after its arguments."""
        for argument in self.args:
            yield from argument.nodes()
        yield self

    @property
    def size(self) -> int:
        """The number of numbers, names, operators and functions in the printed text."""
        return sum(3 if node.op == "column" and node.value else 1 for node in self.nodes())

    @property
    def columns(self) -> set[int]:
        """The columns that it reads."""
        return {node.column for node in self.nodes() if node.op == "column"}

    def evaluate(self, columns: Sequence[Floats]) -> Any:
        """Return the value on each row, or one number if no column is read."""
        if self.op == "number":
            return np.float64(self.value)
        if self.op == "column":
            return columns[self.column] - self.value if self.value else columns[self.column]
        return OPERATIONS[self.op].apply(*[argument.evaluate(columns) for argument in self.args])


class Entry(NamedTuple):
    """A formula and its 1 - R² on the training rows."""

    formula: Formula
    error: float


def number(value: float) -> Formula:
    """Return a constant."""
    return Formula("number", value=float(value))


def apply(op: str, *args: Formula) -> Formula:
    """Return an operation on formulas."""
    return Formula(op, args)
