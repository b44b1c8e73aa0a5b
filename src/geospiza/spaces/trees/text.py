"""Programs as Python text, and back, by Python's own grammar and precedence of operators.

Text is parsed and never run.
"""

import ast
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

from geospiza.core.checks import suggest
from geospiza.spaces.trees.symbols import Role, Symbol, type_name

_ATOM, _POWER, _UNARY, _COMPARISON = 12, 11, 10, 3


class Operator(NamedTuple):
    """How Python writes one of its operators, and how tightly that binds."""

    sign: str
    precedence: int
    node: type[ast.AST]


_OPERATORS = {
    operator.pow: Operator("**", _POWER, ast.Pow),
    operator.neg: Operator("-", _UNARY, ast.USub),
    operator.invert: Operator("~", _UNARY, ast.Invert),
    operator.mul: Operator("*", 9, ast.Mult),
    operator.truediv: Operator("/", 9, ast.Div),
    operator.floordiv: Operator("//", 9, ast.FloorDiv),
    operator.mod: Operator("%", 9, ast.Mod),
    operator.add: Operator("+", 8, ast.Add),
    operator.sub: Operator("-", 8, ast.Sub),
    operator.and_: Operator("&", 6, ast.BitAnd),
    operator.xor: Operator("^", 5, ast.BitXor),
    operator.or_: Operator("|", 4, ast.BitOr),
    operator.lt: Operator("<", _COMPARISON, ast.Lt),
    operator.le: Operator("<=", _COMPARISON, ast.LtE),
    operator.gt: Operator(">", _COMPARISON, ast.Gt),
    operator.ge: Operator(">=", _COMPARISON, ast.GtE),
    operator.eq: Operator("==", _COMPARISON, ast.Eq),
    operator.ne: Operator("!=", _COMPARISON, ast.NotEq),
    operator.not_: Operator("not ", 2, ast.Not),
}


Phrase: TypeAlias = tuple[str, int]
"""An expression, with the precedence of its outermost operator."""


def operator_of(symbol: Symbol) -> Operator | None:
    """Return the sign of one of Python's own operators, unless the user has renamed it."""
    for function, found in _OPERATORS.items():
        if function is symbol.value and symbol.name == function.__name__:
            return None if any(symbol.lazy) or symbol.role is not Role.FUNCTION else found
    return None


def literal(text: str) -> Phrase:
    """Return the phrase for a name or a constant."""
    return text, _UNARY if text[0] == "-" else _ATOM


def phrasing(symbol: Symbol, name: str) -> Callable[..., Phrase]:
    """Return the function that joins the phrases of a function's arguments."""
    found = operator_of(symbol)
    if found is None:
        call = f"{name}({', '.join('lambda: ' * lazy + '{[0]}' for lazy in symbol.lazy)})".format
        return lambda *arguments: (call(*arguments), _ATOM)
    sign, precedence, _ = found
    least_left = precedence + (precedence in (_POWER, _COMPARISON))

    def unary(operand: Phrase) -> Phrase:
        # Brackets also tell the negation of a constant from a negative constant.
        is_bare = operand[1] >= precedence and not (sign == "-" and operand[0][0].isdigit())
        return sign + (operand[0] if is_bare else f"({operand[0]})"), precedence

    def binary(left: Phrase, right: Phrase) -> Phrase:
        first = left[0] if left[1] >= least_left else f"({left[0]})"
        second = right[0] if right[1] > precedence else f"({right[0]})"
        return f"{first} {sign} {second}", precedence

    return unary if len(symbol.takes) == 1 else binary


class Parser:
    """Turns text into nodes in prefix order: pairs of a symbol's number, from 1, and a value."""

    def __init__(self, symbols: Sequence[Symbol]) -> None:
        self.symbols = dict(enumerate(symbols, 1))
        self.named = {s.name: at for at, s in self.symbols.items() if s.name.isidentifier()}
        signs = {at: operator_of(symbol) for at, symbol in self.symbols.items()}
        self.operators = {found.node: at for at, found in signs.items() if found}

    def parse(self, text: str, kind: Any) -> list[tuple[int, float]]:
        """Return the nodes of an expression of this type, or raise ValueError."""
        try:
            return self._nodes(ast.parse(text.strip(), mode="eval").body, kind)
        except SyntaxError as error:
            raise ValueError(f"it is not a Python expression ({error.msg})") from None
        except (MemoryError, RecursionError):
            raise ValueError("it is nested too deeply") from None

    def _nodes(self, node: ast.expr, kind: Any) -> list[tuple[int, float]]:
        if self._is_literal(node):
            return [self._constant(node, kind)]
        number, arguments = self._head(node)
        symbol = self.symbols[number]
        if (symbol.role is Role.FUNCTION) == isinstance(node, ast.Name):
            raise ValueError(f"{ast.unparse(node)} misuses the {symbol.role.value} {symbol.name}")
        if symbol.returns != kind:
            given, wanted = type_name(symbol.returns), type_name(kind)
            raise ValueError(f"{ast.unparse(node)} gives {given} where {wanted} is needed")
        if len(arguments) != len(symbol.takes):
            raise ValueError(
                f"{symbol.name} takes {len(symbol.takes)} arguments, not {len(arguments)}"
            )
        nodes = [(number, 0.0)]
        for argument, taken, lazy in zip(arguments, symbol.takes, symbol.lazy, strict=True):
            if lazy and isinstance(argument, ast.Lambda) and not ast.unparse(argument.args):
                argument = argument.body
            nodes += self._nodes(argument, taken)
        return nodes

    def _is_literal(self, node: ast.expr) -> bool:
        match node:
            case ast.UnaryOp(ast.USub(), ast.Constant() as operand):
                adjacent = operand.col_offset == node.col_offset + 1
                return adjacent or ast.USub not in self.operators
        return isinstance(node, ast.Constant)

    def _head(self, node: ast.expr) -> tuple[int, list[ast.expr]]:
        match node:
            case ast.Name(name):
                return self._number_of(name), []
            case ast.Call(ast.Name(name), arguments, []):
                return self._number_of(name), arguments
            case ast.UnaryOp(sign, operand) if type(sign) in self.operators:
                return self.operators[type(sign)], [operand]
            case ast.BinOp(left, sign, right) | ast.Compare(left, [sign], [right]) if (
                type(sign) in self.operators
            ):
                return self.operators[type(sign)], [left, right]
        raise ValueError(f"{ast.unparse(node)} is not made by any of the functions")

    def _number_of(self, name: str) -> int:
        if name not in self.named:
            raise ValueError(f"the name {name!r} is unknown{suggest(name, self.named)}")
        return self.named[name]

    def _constant(self, node: ast.expr, kind: Any) -> tuple[int, float]:
        try:
            value = ast.literal_eval(node)
        except (TypeError, ValueError):
            raise ValueError(f"{ast.unparse(node)} is not a constant") from None
        suited = [(at, symbol) for at, symbol in self.symbols.items() if symbol.returns == kind]
        for number, symbol in suited:
            if symbol.role is Role.VALUE and symbol.name == repr(value):
                return number, 0.0
        for role in {int: (Role.INTEGER, Role.REAL), float: (Role.REAL,)}.get(type(value), ()):
            for number, symbol in suited:
                if symbol.role is role and symbol.low <= value <= symbol.high:
                    return number, value + 0.0
        raise ValueError(f"{value!r} is not among the constants that may stand there")
