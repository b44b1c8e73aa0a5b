"""Inline expansion (Scheifler, 1977) of functions that only do arithmetic on their arguments.

Calling ``lambda a, b: a * a + b`` costs more than its arithmetic does. A function that reads a
name, calls or branches is left as a call. So is one that divides, so that a traceback shows it.
"""

import dis
from collections.abc import Sequence
from types import FunctionType
from typing import Any

_BINARY = {"+", "-", "*", "&", "|", "^", "<", "<=", ">", ">=", "==", "!="}
_UNARY = {"UNARY_NEGATIVE": "-", "UNARY_INVERT": "~", "UNARY_NOT": "not "}
# Infinity has no literal, and Python refuses to print a huge integer.
_LARGEST_LITERAL = 1e300


def arithmetic_of(function: Any, arguments: Sequence[str]) -> str | None:
    """Return a function's body as an expression in these names, or None if it does any more."""
    if type(function) is not FunctionType or function.__code__.co_argcount != len(arguments):
        return None
    names = dict(zip(function.__code__.co_varnames, arguments, strict=False))
    stack: list[str] = []
    for one in dis.get_instructions(function):
        action, value = one.opname, one.argval
        if action.startswith("LOAD_FAST") and "STORE" not in action:
            # Since Python 3.13 one instruction may load two.
            loaded = value if isinstance(value, tuple) else (value,)
            if not names.keys() >= set(loaded):
                return None
            stack += [names[name] for name in loaded]
        elif action in ("LOAD_CONST", "LOAD_SMALL_INT") and _is_plain_number(value):
            stack.append(f"({value!r})")
        elif action in ("BINARY_OP", "COMPARE_OP") and one.argrepr in _BINARY:
            stack[-2:] = [f"({stack[-2]} {one.argrepr} {stack[-1]})"]
        elif action in _UNARY:
            stack[-1] = f"({_UNARY[action]}{stack[-1]})"
        elif action == "RETURN_VALUE":
            # A bare argument may be a borrowed reference, which must not outlive its variable.
            return None if stack[-1] in arguments else stack[-1]
        elif action not in ("RESUME", "NOP", "TO_BOOL"):
            return None
    return None


def _is_plain_number(value: Any) -> bool:
    return type(value) in (int, float) and bool(abs(value) < _LARGEST_LITERAL)
