"""Formulas as Python text and as SymPy expressions."""

import functools
import keyword
import operator
import unicodedata
from collections.abc import Sequence
from typing import Any

from geospiza.core.extras import needs_extra
from geospiza.formulas.formula import OPERATIONS, Formula, apply, number

_BINDING = {"+": 1, "-": 1, "*": 2, "/": 2, "neg": 3, "**": 4}
_TIGHTEST = 5


def identifiers(names: Sequence[str]) -> list[str]:
    """Return a distinct Python name for each column: ``height m`` becomes ``height_m``."""
    plain = [_identifier(name) for name in names]
    taken = {name for name, fit in zip(names, plain, strict=True) if name == fit}
    chosen: list[str] = []
    for name, fit in zip(names, plain, strict=True):
        while name != fit and fit in taken:
            fit += "_"
        taken.add(fit)
        chosen.append(fit)
    return chosen


def _identifier(name: str) -> str:
    # Python reads names in this normal form, in which "m²" is "m2".
    letters = unicodedata.normalize("NFKC", name)
    name = "_".join("".join(c if f"_{c}".isidentifier() else " " for c in letters).split())
    name = name if name.isidentifier() else f"x_{name}"
    return f"{name}_" if keyword.iskeyword(name) or name in OPERATIONS.keys() - {"neg"} else name


def to_text(formula: Formula, names: Sequence[str]) -> str:
    """Return Python that does the same operations in the same order."""
    return _written(formula, names)[0]


def _written(formula: Formula, names: Sequence[str]) -> tuple[str, int]:
    """Return the text, and how tightly its outermost operator binds."""
    op = formula.op
    if op == "number":
        text = repr(formula.value + 0.0).removesuffix(".0")
        return text, _BINDING["neg"] if formula.value < 0 else _TIGHTEST
    if op == "column":
        if formula.value:
            return _written(_with_origin_spelt_out(formula), names)
        return names[formula.column], _TIGHTEST
    if op not in _BINDING:
        return f"{op}({to_text(formula.args[0], names)})", _TIGHTEST

    def operand(part: Formula, least: int) -> str:
        text, binding = _written(part, names)
        return text if binding >= least else f"({text})"

    binding = _BINDING[op]
    last = operand(formula.args[-1], binding + 1)
    if op == "neg":
        return f"-{last}", binding
    first = operand(formula.args[0], binding + (op == "**"))
    return f"{first} {op} {last}" if binding == 1 else f"{first}{op}{last}", binding


def _with_origin_spelt_out(column: Formula) -> Formula:
    sign = "-" if column.value > 0 else "+"
    return apply(sign, column._replace(value=0.0), number(abs(column.value)))


def to_sympy(formula: Formula, names: Sequence[str]) -> Any:
    """Return an expression in plain symbols that bear the columns' exact names."""
    with needs_extra("learn"):
        import sympy

    binary = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
    functions = {**binary, "**": operator.pow, "neg": operator.neg, "abs": sympy.Abs}

    # SymPy multiplies out c (t - origin) when it can, and the origin's digits then swamp the rest.
    # In an exponent, only exact fractions keep it from going on to an overflow.
    def build(part: Formula, exactly: bool) -> Any:
        if part.op == "number":
            is_plain = (2 * part.value).is_integer() and abs(part.value) < 1e15
            text = repr(part.value)
            return sympy.Rational(text) if exactly or is_plain else sympy.Float(text, 17)
        if part.op == "column" and part.value:
            return build(_with_origin_spelt_out(part), exactly)
        if part.op == "column":
            return sympy.Symbol(names[part.column])
        exactly = exactly or (part.op == "exp" and _has_origin(part))
        function = functions.get(part.op) or getattr(sympy, part.op)
        return function(*(build(argument, exactly) for argument in part.args))

    with sympy.evaluate(not _has_origin(formula)):
        return build(formula, exactly=False)


def _has_origin(formula: Formula) -> bool:
    return any(node.op == "column" and node.value for node in formula.nodes())


def to_latex(formula: Formula, names: Sequence[str]) -> str:
    """Return LaTeX for maths mode. A name that is not a plain word is set as text."""
    expression = to_sympy(formula, names)
    import sympy

    shown = {
        symbol: rf"\text{{{symbol.name.translate(_latex_escapes())}}}"
        for symbol in expression.free_symbols
        if not (symbol.name.isascii() and symbol.name.isalnum() and _is_short(symbol.name))
    }
    return str(sympy.latex(expression, symbol_names=shown, mul_symbol="dot"))


def _is_short(name: str) -> bool:
    """Return whether a name is one letter, Latin or Greek, perhaps with a number."""
    from sympy.printing.latex import greek_letters_set

    stem = name.rstrip("0123456789")
    return len(stem) == 1 or stem.lower() in greek_letters_set


@functools.cache
def _latex_escapes() -> dict[int, str]:
    named = {"\\": r"\textbackslash{}", "^": r"\^{}", "~": r"\~{}"}
    return str.maketrans({**{letter: "\\" + letter for letter in "#$%&_{}"}, **named})
