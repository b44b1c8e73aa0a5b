"""Reading what users write: their own functions, templates and starting formulas.

The text is parsed and never run.
"""

import ast
import difflib
import math
from collections.abc import Mapping, Sequence

from geospiza.core.checks import suggest
from geospiza.formulas.expressions.formula import (
    FREE,
    GIVEN,
    OPERATIONS,
    Formula,
    apply,
    as_exponent,
    column,
    inlined,
    number,
)

_SIGNS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**"}
_FUNCTIONS = {name: name for name in OPERATIONS if name.isalnum() and name not in ("neg", "part")}
_FUNCTIONS |= {"min": "minimum", "max": "maximum", "pow": "**", "ln": "log", "arctan": "atan"}
_RESERVED = {*_FUNCTIONS, *OPERATIONS, "square", "number", "column", "category", "float", "pi"}
_RESERVED |= {"add", "sub", "mul", "div"}
_LONGEST_TEXT, _LARGEST = 2000, 200
# An unknown name of so many letters, and so like a column's, is a slip and not a constant.
_LEAST_SLIP_LENGTH, _SLIP_LIKENESS = 3, 0.8


class Parser:
    """Turns text into formulas, and gathers the unknown names that it meets.

    Parameters
    ----------
    what
        The argument that held the text, for messages.
    variables
        The formula that each known name stands for.
    defined
        A call of each of the user's functions, by name.
    role
        Whether the numbers in the text are `GIVEN`, or `FREE` to be fitted.
    """

    def __init__(
        self, what: str, variables: Mapping[str, Formula], defined: Mapping[str, Formula], role: int
    ) -> None:
        self.what, self.variables, self.defined, self.role = what, variables, defined, role
        self.constants: list[str] = []
        self.parts: dict[str, tuple[Formula, ...]] = {}

    def parse(self, text: str) -> Formula:
        """Return a formula, in which each unknown constant and unknown part is 1."""
        formula = self._read(_syntax_tree(self.what, text))
        if formula.size > _LARGEST:
            raise ValueError(f"{self.what} has more than {_LARGEST} nodes")
        return formula

    def _read(self, node: ast.expr) -> Formula:
        match node:
            case ast.Constant(value=int() | float() as value) if abs(value) < 1e300:
                return number(value, self.role)
            case ast.Name(name):
                return self._named(name)
            case ast.UnaryOp(ast.UAdd(), operand):
                return self._read(operand)
            case ast.UnaryOp(ast.USub(), operand):
                inner = self._read(operand)
                is_plain = inner.op == "number" and inner.column <= FREE
                return inner._replace(value=-inner.value) if is_plain else apply("neg", inner)
            case ast.BinOp(left, op, right) if type(op) in _SIGNS:
                return _operation(_SIGNS[type(op)], self._read(left), self._read(right))
            case ast.Call(ast.Name(name), arguments, []):
                return self._call(name, tuple(map(self._read, arguments)))
        raise ValueError(
            f"{self.what}: {ast.unparse(node)!r} is not a number, a name, arithmetic or a function"
        )

    def _named(self, name: str) -> Formula:
        if name in self.variables:
            return self.variables[name]
        if name == "pi":
            return number(math.pi, GIVEN)
        known = {variable.casefold(): variable for variable in self.variables}
        alike = difflib.get_close_matches(name.casefold(), known, 1, _SLIP_LIKENESS)
        alike += [one for one in known if one.startswith(f"{name.casefold()}_")]
        if alike and len(name) >= _LEAST_SLIP_LENGTH:
            raise ValueError(
                f"{self.what}: {name!r} is no column; did you mean {known[alike[0]]!r}? If it is "
                "a constant, give it another name"
            )
        if name not in self.constants:
            self.constants.append(name)
        return number(1, 1 + self.constants.index(name))

    def _call(self, name: str, arguments: tuple[Formula, ...]) -> Formula:
        if name == "square":
            name, arguments = "pow", (*arguments, number(2))
        if name in self.defined or name in _FUNCTIONS:
            model = self.defined.get(name)
            wanted = len(model.args if model else OPERATIONS[_FUNCTIONS[name]].slopes)
            if len(arguments) != wanted:
                raise ValueError(f"{self.what}: {name} takes {wanted} argument{'s' * (wanted > 1)}")
            return (
                model._replace(args=arguments)
                if model
                else _operation(_FUNCTIONS[name], *arguments)
            )
        if name in self.parts:
            raise ValueError(f"{self.what}: the unknown part {name!r} may appear only once")
        self.parts[name] = arguments
        return Formula("part", (number(1),), column=len(self.parts) - 1)

    def refuse_parts(self) -> None:
        """Raise if the text called an unknown function."""
        for name in self.parts:
            hint = suggest(name, [*_FUNCTIONS, *self.defined])
            raise ValueError(f"{self.what}: there is no function {name!r}{hint}")


def _operation(op: str, *arguments: Formula) -> Formula:
    power = arguments[-1]
    is_plain = all(node.op in ("number", "/") and node.column <= FREE for node in power.nodes())
    if op == "**" and is_plain and all(node.value for node in power.nodes() if not node.args):
        simple = as_exponent(float(power.evaluate([])))
        return apply(op, arguments[0], simple if simple.column == GIVEN else power)
    return apply(op, *arguments)


def define(texts: Sequence[str]) -> dict[str, Formula]:
    """Return a call of each function, by name, from texts such as ``gauss(x) = exp(-x**2)``."""
    defined: dict[str, Formula] = {}
    for text in texts:
        head, _, body = text.partition("=")
        what = f"the function {head.strip()!r}"
        match _syntax_tree(what, head):
            case ast.Call(ast.Name(name), [*given], []) if len(given) in (1, 2):
                names = [one.id for one in given if isinstance(one, ast.Name)]
            case _:
                name, given, names = "", [], []
        if not names or len(set(names)) != len(given):
            raise ValueError(f"{what} must be written as name(x) = ... or name(x, y) = ...")
        if name in _RESERVED or name in defined:
            raise ValueError(f"{what} needs another name, as {name!r} is taken")
        arguments = tuple(map(column, range(len(names))))
        parser = Parser(what, dict(zip(names, arguments, strict=True)), defined, GIVEN)
        formula = inlined(parser.parse(body))
        parser.refuse_parts()
        if parser.constants:
            raise ValueError(f"{what}: {parser.constants[0]!r} is not one of its arguments")
        if len(formula.columns) < len(names) or formula.size > _LARGEST:
            raise ValueError(f"{what} must use each argument, in at most {_LARGEST} nodes")
        defined[name] = Formula(name, arguments, body=formula)
    return defined


def _syntax_tree(what: str, text: str) -> ast.expr:
    if not isinstance(text, str):
        raise TypeError(f"{what} must be text, not {text!r}")
    if len(text) > _LONGEST_TEXT:
        raise ValueError(f"{what} is longer than {_LONGEST_TEXT:,} characters")
    try:
        tree = ast.parse(text.strip().replace("^", "**"), mode="eval").body
    except (SyntaxError, RecursionError, MemoryError):
        raise ValueError(f"{what} cannot be read as a formula: {text!r}") from None
    if sum(isinstance(node, ast.expr) for node in ast.walk(tree)) > 2 * _LARGEST:
        raise ValueError(f"{what} has more than {_LARGEST} nodes")
    return tree
