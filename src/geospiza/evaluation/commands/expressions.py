"""Arithmetic on named values. The text is parsed and interpreted, and never run as code."""

import ast
import keyword
import math
import operator
import re
from collections.abc import Callable, Collection, Mapping
from typing import Any

from geospiza.core.checks import suggest
from geospiza.evaluation.commands.templates import look_up

_MOST_CHARACTERS = 2000
_CONSTANTS = {"pi": math.pi}
_FROM_MATH = "sqrt exp log log10 log2 sin cos tan asin acos atan atan2 sinh cosh tanh hypot"
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(math, name) for name in f"{_FROM_MATH} radians degrees floor ceil".split()},
    **{function.__name__: function for function in (abs, min, max, sum, len, round)},
}
_ARITHMETIC: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: math.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_COMPARISONS: dict[type, Callable[..., Any]] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}
_SIGNS = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "=="}
_LARGEST_WHOLE = 2**63


class Expression:
    """A formula over `known` names. Where it has no value, as in ``1 / 0``, it gives NaN.

    Attributes
    ----------
    names
        The known names that it uses.
    """

    def __init__(self, text: str, known: Collection[str]) -> None:
        self.text, self.names = text, set[str]()
        if len(text) > _MOST_CHARACTERS:
            raise ValueError(f"it is over {_MOST_CHARACTERS:,} characters: derive a part of it")
        # A parameter may well be called lambda, which Python's parser reserves.
        self._aliases = {f"{name}__": name for name in known if keyword.iskeyword(name)}
        for alias, name in self._aliases.items():
            text = re.sub(rf"""(?<!["'])\b{name}\b""", alias, text)
        try:
            self._tree = ast.parse(" ".join(text.split("\n")).strip(), mode="eval").body
            self._check(self._tree, known)
        except (SyntaxError, RecursionError, MemoryError):
            hint = "; write an equality with ==" if re.search(r"(?<![<>=!])=(?!=)", text) else ""
            raise ValueError(f"{self.text!r} is not arithmetic{hint}") from None

    def __call__(self, values: Mapping[str, Any]) -> Any:
        try:
            return self._value(self._tree, values)
        except (ArithmeticError, LookupError, ValueError):
            return math.nan
        except TypeError as error:
            raise TypeError(f"{self.text!r} cannot be worked out: {error}") from None

    def comparisons(self) -> list[tuple[str, str, str]]:
        """Return the left side, the sign and the right side of each link of ``a <= b <= c``."""
        tree = self._tree
        if not isinstance(tree, ast.Compare) or any(type(op) not in _SIGNS for op in tree.ops):
            raise ValueError(f"{self.text!r} must compare by <=, >=, <, > or ==, as in 'a/b <= 45'")
        sides = [self._text(side) for side in (tree.left, *tree.comparators)]
        return [(sides[at], _SIGNS[type(op)], sides[at + 1]) for at, op in enumerate(tree.ops)]

    def tidied(self) -> str:
        """Return its text with no needless brackets."""
        return self._text(self._tree)

    def _text(self, node: ast.expr) -> str:
        text = node.id if isinstance(node, ast.Name) else ast.unparse(node)
        for alias, name in self._aliases.items():
            text = text.replace(alias, name)
        return text

    def _check(self, node: ast.expr, known: Collection[str]) -> None:
        match node:
            case ast.Name() | ast.Attribute():
                if (name := self._text(node)) in known:
                    self.names.add(name)
                elif name not in _CONSTANTS:
                    hint = suggest(name, known) or "; if the program gives it, add it to [outputs]"
                    raise ValueError(f"{name!r} is no parameter, output or derived value{hint}")
                return
            case ast.Constant(int() | float() | str()):
                return
            case ast.Call(ast.Name(name), parts, []):
                if name not in _FUNCTIONS:
                    raise ValueError(f"there is no function {name!r}{suggest(name, _FUNCTIONS)}")
            case ast.BinOp(left, op, right) if type(op) in _ARITHMETIC:
                parts = [left, right]
            case ast.UnaryOp(sign, operand) if type(sign) in _ARITHMETIC:
                parts = [operand]
            case ast.Compare(left, ops, others) if all(type(one) in _COMPARISONS for one in ops):
                parts = [left, *others]
            case ast.IfExp(test, body, otherwise):
                parts = [test, body, otherwise]
            case ast.Subscript(sequence, index):
                parts = [sequence, index]
            case _:
                hint = "; write a power as a ** b" if "^" in self.text else ""
                raise ValueError(f"{ast.unparse(node)!r} is not arithmetic{hint}")
        for part in parts:
            self._check(part, known)

    def _value(self, node: Any, values: Mapping[str, Any]) -> Any:
        def of(part: ast.expr) -> Any:
            return self._value(part, values)

        match node:
            case ast.Constant(value):
                return value
            case ast.Name() | ast.Attribute():
                name = self._text(node)
                found = look_up(values, name) if name in self.names else _CONSTANTS[name]
                return math.nan if found is None else found
            case ast.Call(ast.Name(name), arguments):
                return _apply(name, [of(argument) for argument in arguments])
            case ast.Compare(left, ops, others):
                sides = [of(side) for side in (left, *others)]
                if any(side != side for side in sides):
                    raise ValueError("NaN is neither more nor less")
                links = zip(ops, sides, sides[1:], strict=False)
                return int(all(_COMPARISONS[type(op)](a, b) for op, a, b in links))
            case ast.IfExp(test, body, otherwise):
                return of(body if of(test) else otherwise)
            case ast.Subscript(sequence, index):
                return of(sequence)[of(index)]
        operands = [node.operand] if isinstance(node, ast.UnaryOp) else [node.left, node.right]
        return _ARITHMETIC[type(node.op)](*(_number(of(operand)) for operand in operands))


def _apply(name: str, arguments: list[Any]) -> Any:
    if name != "len" and len(arguments) == 1 and isinstance(arguments[0], dict):
        arguments = [list(arguments[0].values())]
    # Python's min and max would pass over a NaN, or not, according to its place.
    return math.nan if any(one != one for one in arguments) else _FUNCTIONS[name](*arguments)


def _number(value: Any) -> float:
    """Refuse text and lists, which Python would repeat, and keep whole numbers small."""
    if not isinstance(value, int | float):
        raise TypeError(f"{value!r} is not a number")
    return value if abs(value) < _LARGEST_WHOLE else float(value)
