"""Formulas as Python text, and the order of operations that every language shares."""

import keyword
import math
import unicodedata
from collections.abc import Collection, Sequence

from geospiza.formulas.expressions.formula import Formula, apply, number
from geospiza.formulas.inputs import NARROW_INTEGERS, Input

LOOSEST, SUM, PRODUCT, SIGN, POWER, TIGHTEST = range(6)
"""How tightly the outermost operator of some text binds."""

_BINDING = {"+": SUM, "-": SUM, "*": PRODUCT, "/": PRODUCT, "neg": SIGN, "**": POWER}
_RESERVED = frozenset({"sqrt", "abs", "log", "exp", "sin", "cos", "tanh"})
# Arithmetic on integers gives what that on floats does only below this.
_LARGEST_EXACT = 2.0**53
# New rows may have larger integers than those of training.
_HEADROOM = 1000


def identifiers(names: Sequence[str], functions: Collection[str] = ()) -> list[str]:
    """Return a distinct Python name for each column: ``height m`` becomes ``height_m``.

    None is that of a default function, or of the further `functions`.
    """
    plain = [_identifier(name, _RESERVED.union(functions)) for name in names]
    taken = {name for name, fit in zip(names, plain, strict=True) if name == fit}
    chosen: list[str] = []
    for name, fit in zip(names, plain, strict=True):
        while name != fit and fit in taken:
            fit += "_"
        taken.add(fit)
        chosen.append(fit)
    return chosen


def _identifier(name: str, reserved: Collection[str]) -> str:
    # Python reads names in this normal form, in which "m²" is "m2".
    letters = unicodedata.normalize("NFKC", name)
    name = "_".join("".join(c if f"_{c}".isidentifier() else " " for c in letters).split())
    name = name if name.isidentifier() else f"x_{name}"
    return f"{name}_" if keyword.iskeyword(name) or name in reserved else name


def with_origin_spelt_out(column: Formula) -> Formula:
    """Return a column that has an origin as a difference."""
    sign = "-" if column.value > 0 else "+"
    return apply(sign, column._replace(value=0.0), number(abs(column.value)))


class Python:
    """Writes Python that does a formula's operations in the same order. Other languages extend it.

    `names` are what the `inputs` are called in the text.
    """

    def __init__(self, names: Sequence[str], inputs: Sequence[Input] = ()) -> None:
        self.names, self.inputs = names, inputs or [Input(name) for name in names]

    def text(self, formula: Formula, least: int = LOOSEST) -> str:
        """Return a formula, in brackets unless it binds at least so tightly."""
        text, binding = self.written(formula)
        return text if binding >= least else f"({text})"

    def written(self, formula: Formula) -> tuple[str, int]:
        """Return the text, and how tightly its outermost operator binds."""
        op = formula.op
        if op in ("number", "float"):
            return self.number(formula)
        if op == "column" and formula.value:
            return self.written(with_origin_spelt_out(formula))
        if op == "column":
            return self.column(formula.column), TIGHTEST
        if op == "category":
            return self.category(formula)
        formula = self.in_floats(formula)
        if op not in _BINDING:
            return self.call(formula), TIGHTEST
        binding = _BINDING[op]
        last = self.text(formula.args[-1], binding + 1)
        if op == "neg":
            return f"-{last}", binding
        first = self.text(formula.args[0], binding + (op == "**"))
        return f"{first} {op} {last}" if binding == SUM else f"{first}{op}{last}", binding

    def number(self, formula: Formula) -> tuple[str, int]:
        """Write a constant."""
        text = repr(formula.value + 0.0)
        text = text if formula.op == "float" else text.removesuffix(".0")
        return text, SIGN if formula.value < 0 else TIGHTEST

    def column(self, index: int) -> str:
        """Write a column of numbers."""
        return self.names[index]

    def call(self, formula: Formula) -> str:
        """Write a function and its arguments."""
        return f"{formula.op}({', '.join(map(self.text, formula.args))})"

    def category(self, formula: Formula) -> tuple[str, int]:
        """Write a constant for each category."""
        name, described, terms = self.names[formula.column], self.inputs[formula.column], []
        for label, constant in zip(described.categories, formula.args, strict=False):
            literal = label if described.has_numeric_labels else repr(label)
            terms.append("-" if constant.value < 0 else "+")
            terms.append(f"{abs(constant.value)!r}*({name} == {literal})")
        return "-" * (terms[0] == "-") + " ".join(terms[1:]), LOOSEST

    def in_floats(self, formula: Formula) -> Formula:
        """Make an operation on columns of integers one on floats, wherever it could overflow."""
        reaches = [self._integer_reach(argument) for argument in formula.args]
        if None in reaches or not formula.columns or not self._may_overflow(formula, reaches):
            return formula
        arguments = list(formula.args)
        for index, argument in enumerate(arguments):
            if argument.op == "number":
                arguments[index] = argument._replace(op="float")  # It keeps its decimal point.
                break
        else:
            arguments[0] = apply("*", Formula("float", value=1.0), arguments[0])
        return formula._replace(args=tuple(arguments))

    def _may_overflow(self, formula: Formula, reaches: Sequence[float | None]) -> bool:
        sizes = [reach or 0.0 for reach in reaches]
        if formula.op == "/":
            return False
        if formula.op == "**" or formula.body:
            return True
        if formula.op == "*":
            return not math.prod(sizes) < _LARGEST_EXACT
        return not sum(sizes) < _LARGEST_EXACT

    def _integer_reach(self, formula: Formula) -> float | None:
        """Return how large a part can be if its text computes in integers, and otherwise None."""
        if formula.op == "number":
            is_integer = formula.value.is_integer() and abs(formula.value) < 1e16
            return abs(formula.value) if is_integer else None
        if formula.op == "column" and formula.value:
            return self._integer_reach(with_origin_spelt_out(formula))
        if formula.op == "column":
            described = self.inputs[formula.column]
            if described.integers == NARROW_INTEGERS:
                return math.inf
            return (
                _HEADROOM * max(1, -described.low, described.high) if described.integers else None
            )
        if formula.op not in ("+", "-", "*", "neg", "abs", "minimum", "maximum"):
            return None
        reaches = [self._integer_reach(argument) for argument in formula.args]
        if None in reaches or self._may_overflow(formula, reaches):
            return None
        sizes = [reach or 0.0 for reach in reaches]
        return math.prod(sizes) if formula.op == "*" else sum(sizes)
