"""A formula as it is printed: ordinary arithmetic in float64, in the table's units."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from geospiza.core.arrays import Floats

FREE, GIVEN = 0, -1
"""A number's `column`: it is fitted, or it is not. Above 0, it is a named constant."""

WAVES = ("sin", "cos")


class Operation(NamedTuple):
    """A NumPy function, and its derivative by each argument from the result and the arguments."""

    apply: Any
    slopes: tuple[Callable[..., Any], ...]


def _erf(x: Any) -> Any:
    from scipy.special import erf

    return erf(x)


OPERATIONS = {
    "+": Operation(np.add, (lambda *_: 1.0, lambda *_: 1.0)),
    "-": Operation(np.subtract, (lambda *_: 1.0, lambda *_: -1.0)),
    "*": Operation(np.multiply, (lambda _f, _a, b: b, lambda _f, a, _b: a)),
    "/": Operation(np.divide, (lambda _f, _a, b: 1 / b, lambda f, _a, b: -f / b)),
    "**": Operation(
        lambda a, b: a**b, (lambda _f, a, b: b * a ** (b - 1), lambda f, a, _b: f * np.log(a))
    ),
    "minimum": Operation(np.minimum, (lambda _f, a, b: a < b, lambda _f, a, b: a >= b)),
    "maximum": Operation(np.maximum, (lambda _f, a, b: a > b, lambda _f, a, b: a <= b)),
    "neg": Operation(np.negative, (lambda *_: -1.0,)),
    "sqrt": Operation(np.sqrt, (lambda f, _a: 0.5 / f,)),
    "abs": Operation(np.abs, (lambda _f, a: np.sign(a),)),
    "log": Operation(np.log, (lambda _f, a: 1 / a,)),
    "log10": Operation(np.log10, (lambda _f, a: 1 / (a * math.log(10)),)),
    "exp": Operation(np.exp, (lambda f, _a: f,)),
    "sin": Operation(np.sin, (lambda _f, a: np.cos(a),)),
    "cos": Operation(np.cos, (lambda _f, a: -np.sin(a),)),
    "tanh": Operation(np.tanh, (lambda f, _a: 1 - f * f,)),
    "atan": Operation(np.arctan, (lambda _f, a: 1 / (1 + a * a),)),
    "erf": Operation(_erf, (lambda _f, a: 2 / math.sqrt(math.pi) * np.exp(-a * a),)),
    # What fills an unknown part of a template. The mark is dropped before printing.
    "part": Operation(lambda a: a, (lambda *_: 1.0,)),
}


class Formula(NamedTuple):
    """A node of an expression, with all that lies under it.

    `op` is one of the `OPERATIONS` on `args`, or one of these:

    - "number", which is `value`;
    - "column", less the origin `value`;
    - "category", whose `args` are a number for each code in `column`, and last one for any other;
    - the name of a user's function, whose `body` reads its arguments as columns.
    """

    op: str
    args: tuple["Formula", ...] = ()
    value: float = 0.0
    column: int = 0
    body: "Formula | None" = None

    def nodes(self) -> Iterator["Formula"]:
        """Yield each part, after its arguments."""
        for argument in self.args:
            yield from argument.nodes()
        yield self

    def rewritten(self, change: Callable[["Formula"], "Formula"]) -> "Formula":
        """Return the formula with `change` applied to each part, after its arguments."""
        if not self.args:
            return change(self)
        return change(self._replace(args=tuple(part.rewritten(change) for part in self.args)))

    def of(self, arguments: Sequence["Formula"]) -> "Formula":
        """Return the formula with these in place of its columns."""
        return self.rewritten(lambda node: arguments[node.column] if node.op == "column" else node)

    def count_of(self, *ops: str) -> int:
        """Return the number of nodes that have one of these operations."""
        return sum(node.op in ops for node in self.nodes())

    @property
    def size(self) -> int:
        """The number of numbers, names, operators and functions in the printed text.

        The constants of a category count as three, like a multiple of a column.
        """
        if self.op == "category" or (self.op == "column" and self.value):
            return 3
        return (self.op != "part") + sum(argument.size for argument in self.args)

    @property
    def columns(self) -> set[int]:
        """The columns that it reads."""
        return {node.column for node in self.nodes() if node.op in ("column", "category")}

    def evaluate(self, columns: Sequence[Floats]) -> Any:
        """Return the value on each row, or one number if no column is read."""
        if self.op == "number":
            return np.float64(self.value)
        if self.op == "column":
            return columns[self.column] - self.value if self.value else columns[self.column]
        arguments = [argument.evaluate(columns) for argument in self.args]
        if self.op == "category":
            return np.array(arguments)[columns[self.column].astype(np.intp)]
        return self.body.evaluate(arguments) if self.body else OPERATIONS[self.op].apply(*arguments)


def number(value: float, role: int = FREE) -> Formula:
    """Return a constant."""
    return Formula("number", value=float(value), column=role)


def as_exponent(value: float) -> Formula:
    """Return a constant power. Halves and thirds are taken as exact, and the rest are fitted."""
    sixths = 6 * value
    is_simple = abs(sixths) < 1e6 and abs(sixths - round(sixths)) < 1e-9
    return number(round(sixths) / 6, GIVEN) if is_simple else number(value)


def column(index: int, origin: float = 0.0) -> Formula:
    """Return a column, less an origin."""
    return Formula("column", value=origin, column=index)


def apply(op: str, *args: Formula) -> Formula:
    """Return an operation on formulas."""
    return Formula(op, args)


def inlined(formula: Formula) -> Formula:
    """Return a formula with the bodies of users' functions written out."""
    return formula.rewritten(lambda node: node.body.of(node.args) if node.body else node)
