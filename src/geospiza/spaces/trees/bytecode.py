"""Copy-and-patch compilation (Xu and Kjolstad, 2021) of programs to Python bytecode.

Python's compiler takes as long over a program as dozens of calls do. So it runs once for a space,
on a template for each symbol with holes for the arguments. A program is then its symbols' templates
joined together, which costs about as much as one call.
"""

import dis
import enum
import functools
import sys
from collections.abc import Iterator, Sequence
from types import CodeType, FunctionType
from typing import Any

from geospiza.spaces.trees.inlining import arithmetic_of
from geospiza.spaces.trees.symbols import MOST_DEPTH, Role, Symbol
from geospiza.spaces.trees.text import literal, operator_of, phrasing

# Python does not check bytecode, so add a version only once the tests have passed on it.
IS_SUPPORTED = sys.implementation.name == "cpython" and sys.version_info < (3, 15)

# An entry of the line table, which puts two bytes of code on the first line (CPython's
# Objects/locations.md). Tracebacks and debuggers need the table to cover the code exactly.
_LINE_ENTRY = b"\xe8\x00"


class _Hole(enum.Enum):
    """What fills a hole in a template."""

    ARGUMENT = enum.auto()
    LAZY_ARGUMENT = enum.auto()
    INTEGER = enum.auto()
    REAL = enum.auto()


class Assembler:
    """Makes functions of the programs of one space.

    A template is a list of pieces of bytecode and holes, last first. It has no jumps, and leaves
    one value on the stack, so it can stand in any hole.
    """

    def __init__(self, symbols: Sequence[Symbol], inputs: Sequence[str]) -> None:
        self._scope = {f"s{at}": symbol.value for at, symbol in enumerate(symbols)}
        self._scope["bind"] = functools.partial
        # The source is made of numbered names, signs and numbers: no text of the user's.
        parameters = ", ".join(f"x{at}" for at in range(len(inputs)))
        lines = [f"def program({parameters}):", "global end", "end = hole"]
        lines += [_statement(symbol, f"s{at}", parameters) for at, symbol in enumerate(symbols)]
        module = compile("\n ".join([*lines, "return hole"]), "<program>", "exec")
        code = next(one for one in module.co_consts if isinstance(one, CodeType))
        spares = [f".{name}" for name in code.co_varnames[len(inputs) :]]
        self._code = code.replace(co_varnames=(*inputs, *spares))
        (self._start, _), *statements, (_, self._end) = _split(code)
        self._templates: list[Any] = [None, *map(_template, symbols, statements)]

    def function(self, symbols: Iterator[int], numbers: Iterator[float]) -> Any:
        """Return a function of the inputs that computes the next tree, given in prefix order."""
        code, templates, argument = self._code, self._templates, _Hole.ARGUMENT
        pieces, constants = [self._start], list(code.co_consts)
        pending: list[Any] = [self._end, argument]
        while pending:
            part = pending.pop()
            if part is argument:
                part = templates[next(symbols)]
            if type(part) is bytes:
                pieces.append(part)
            elif type(part) is list:
                pending += part
            else:
                pieces.append(_load_constant(len(constants)))
                if part is _Hole.LAZY_ARGUMENT:
                    constants.append(self.function(symbols, numbers))
                else:
                    constants.append(int(next(numbers)) if part is _Hole.INTEGER else next(numbers))
        bytecode = b"".join(pieces)
        patched = code.replace(
            co_code=bytecode,
            co_consts=tuple(constants),
            # Each level of the tree needs no more of the stack than the greediest template.
            co_stacksize=code.co_stacksize * min(len(pieces), MOST_DEPTH + 1),
            co_linetable=_LINE_ENTRY * (len(bytecode) // 2),
        )
        return FunctionType(patched, self._scope)


def _statement(symbol: Symbol, name: str, parameters: str) -> str:
    """Return source that stores a symbol's value in `end`, and reads `hole` for each argument."""
    if symbol.role is Role.INPUT:
        return f"end = x{symbol.value}"
    if symbol.role is not Role.FUNCTION:
        return "end = hole" if symbol.is_number else f"end = {name}"
    holes = [f"bind(hole, {parameters})" if lazy else "hole" for lazy in symbol.lazy]
    if operator_of(symbol):
        return f"end = {phrasing(symbol, name)(*map(literal, holes))[0]}"
    spares = [f"t{at}" for at in range(len(holes))]
    if holes and (arithmetic := arithmetic_of(symbol.value, spares)):
        return f"{', '.join(spares)} = {', '.join(holes)}; end = {arithmetic}"
    return f"end = {name}({', '.join(holes)})"


def _split(code: CodeType) -> list[list[bytes]]:
    """Cut bytecode at each store of `end`, and then at each load of `hole`."""
    instructions, bytecode = list(dis.get_instructions(code)), code.co_code
    stops = [*(one.offset for one in instructions[1:]), len(bytecode)]
    statements = [[b""]]
    for one, stop in zip(instructions, stops, strict=True):
        if one.opname == "STORE_GLOBAL":
            statements.append([b""])
        elif (one.opname, one.argval) == ("LOAD_GLOBAL", "hole"):
            statements[-1].append(b"")
        else:
            statements[-1][-1] += bytecode[one.offset : stop]
    return statements


def _template(symbol: Symbol, pieces: list[bytes]) -> Any:
    """Return the pieces with holes between them, or one part alone if there is no other."""
    if symbol.is_number:
        return _Hole.INTEGER if symbol.role is Role.INTEGER else _Hole.REAL
    parts: list[Any] = pieces[:1]
    for lazy, piece in zip(symbol.lazy, pieces[1:], strict=True):
        parts += [_Hole.LAZY_ARGUMENT if lazy else _Hole.ARGUMENT, piece]
    return [part for part in reversed(parts) if part] if symbol.takes else parts[0]


@functools.cache
def _load_constant(index: int) -> bytes:
    high, low = divmod(index, 256)
    return bytes([dis.EXTENDED_ARG, high] * (high > 0) + [dis.opmap["LOAD_CONST"], low])
