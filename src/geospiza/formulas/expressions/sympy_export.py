"""Formulas as SymPy expressions, and through them as LaTeX."""

import operator
import re
from collections.abc import Sequence
from typing import Any

from geospiza.core.extras import needs_extra
from geospiza.formulas.expressions.formula import Formula, inlined
from geospiza.formulas.expressions.printing import with_origin_spelt_out
from geospiza.formulas.inputs import Input

with needs_extra("learn"):
    import sympy

_FUNCTIONS = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "**": operator.pow,
    "neg": operator.neg,
    "abs": sympy.Abs,
    "minimum": sympy.Min,
    "maximum": sympy.Max,
    "log10": lambda x: sympy.log(x, 10),
}
# Omicron and the other capitals look like Latin letters, for which they would be mistaken.
_GREEK = (
    "alpha|beta|gamma|delta|epsilon|zeta|eta|theta|iota|kappa|lambda|mu|nu|xi|pi|rho|sigma|tau|"
    "upsilon|phi|chi|psi|omega|Gamma|Delta|Theta|Lambda|Xi|Pi|Sigma|Upsilon|Phi|Psi|Omega"
)
_SYMBOL = re.compile(f"(?:({_GREEK})|([A-Za-z]))([0-9]*)")
_ESCAPES = str.maketrans(
    {letter: "\\" + letter for letter in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\^{}", "~": r"\~{}"}
)
_REMOTE_ORIGIN = 1000


def to_sympy(formula: Formula, inputs: Sequence[Input]) -> Any:
    """Return an expression in plain symbols that bear the columns' exact names."""

    # SymPy multiplies out c (t - origin) when it can, and the origin's digits then swamp the rest.
    # In an exponent, only exact fractions keep it from going on to an overflow.
    def build(part: Formula, exactly: bool) -> Any:
        if part.op == "number":
            is_plain = (2 * part.value).is_integer() and abs(part.value) < 1e15
            text = repr(part.value)
            return sympy.Rational(text) if exactly or is_plain else sympy.Float(text, 17)
        if part.op == "column" and part.value:
            return build(with_origin_spelt_out(part), exactly)
        if part.op == "column":
            return sympy.Symbol(inputs[part.column].name)
        exactly = exactly or (part.op == "exp" and _has_origin(part))
        arguments = [build(argument, exactly) for argument in part.args]
        if part.op == "category":
            return _cases(inputs[part.column], arguments)
        return (_FUNCTIONS.get(part.op) or getattr(sympy, part.op))(*arguments)

    with sympy.evaluate(not _has_origin(formula)):
        return build(inlined(formula), exactly=False)


def _cases(described: Input, constants: list[Any]) -> Any:
    label = sympy.Number if described.has_numeric_labels else sympy.Symbol
    name = sympy.Symbol(described.name)
    tests = [sympy.Eq(name, label(text), evaluate=False) for text in described.categories]
    return sympy.Piecewise(*zip(constants, [*tests, True], strict=True), evaluate=False)


def _has_origin(formula: Formula) -> bool:
    return any(
        (node.op == "column" and node.value)
        or (
            node.op in ("+", "-")
            and {part.op for part in node.args} == {"column", "number"}
            and max(abs(part.value) for part in node.args) > _REMOTE_ORIGIN
        )
        for node in formula.nodes()
    )


def to_latex(formula: Formula, inputs: Sequence[Input]) -> str:
    """Return LaTeX for maths mode. A name is set as text unless it is a letter, Latin or Greek."""
    expression = to_sympy(formula, inputs)
    shown = {symbol: _latex_name(symbol.name) for symbol in expression.free_symbols}
    if "e" in shown.values():
        expression = expression.replace(sympy.exp, sympy.Function("exp"))
    return str(sympy.latex(expression, symbol_names=shown, mul_symbol="dot"))


def _latex_name(name: str) -> str:
    if not (parts := _SYMBOL.fullmatch(name)):
        return rf"\text{{{name.translate(_ESCAPES)}}}"
    greek, latin, digits = parts.groups()
    return (latin or f"\\{greek}") + f"_{{{digits}}}" * bool(digits)
