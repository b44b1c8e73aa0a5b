"""Reading the user's functions, inputs and constants into typed symbols (Montana, 1995)."""

import collections.abc
import inspect
import keyword
import math
import typing
import unicodedata
from collections.abc import Iterable, Mapping, Set
from dataclasses import replace
from typing import Any

import numpy as np

from geospiza.core.checks import whole
from geospiza.spaces.integer import Integer
from geospiza.spaces.real import Real
from geospiza.spaces.trees.symbols import Role, Symbol, type_name

_MOST_ARGUMENTS = 64
_EXACT_INTEGERS = 2**53


def read_functions(functions: Any) -> list[Symbol]:
    """Return a symbol for each function in a list, or in a dict by name."""
    if isinstance(functions, Mapping):
        return [_function(entry, name) for name, entry in functions.items()]
    return [_function(entry, None) for entry in _listed("functions", functions)]


def read_inputs(inputs: Any) -> list[Symbol]:
    """Return a symbol for each input in a list of names, or in a dict of types by name."""
    names = [inputs] if isinstance(inputs, str) else _listed("inputs", inputs)
    types = inputs if isinstance(inputs, Mapping) else {}
    return [
        Symbol(Role.INPUT, _checked_name(name), at, types.get(name, Any) if types else Any)
        for at, name in enumerate(names)
    ]


def read_constants(constants: Any) -> list[Symbol]:
    """Return a symbol for each literal or range in a list, or each value in a dict by name."""
    if isinstance(constants, Mapping):
        return [_named_value(name, value) for name, value in constants.items()]
    if isinstance(constants, Real | Integer):
        return [_range(constants)]
    return [
        symbol
        for entry in _listed("constants", constants)
        for symbol in (
            read_constants(entry)
            if isinstance(entry, Mapping | Real | Integer)
            else [_fixed(entry)]
        )
    ]


def with_types(symbols: list[Symbol], returns: Any) -> tuple[list[Symbol], Any]:
    """Fill in the types that were left out, which is safe only where one type is in use."""
    named = [returns, *(kind for symbol in symbols for kind in (symbol.returns, *symbol.takes))]
    types = [kind for kind in dict.fromkeys(map(_plain_type, named)) if kind is not Any]
    if len(types) <= 1:
        only = types[0] if types else Any
        return [replace(s, returns=only, takes=(only,) * len(s.takes)) for s in symbols], only
    several = f"as the types {', '.join(map(type_name, types))} are in use"
    if returns is Any:
        raise TypeError(f"returns must give the type of a program's result, {several}")
    typed = []
    for symbol in symbols:
        if symbol.role not in (Role.FUNCTION, Role.INPUT):
            symbol = replace(symbol, returns=_type_of_constant(symbol, types))
        elif any(kind is Any for kind in (symbol.returns, *symbol.takes)):
            how = "annotate it, or give (function, [argument types], result type)"
            how = "give inputs as a dict of types" if symbol.role is Role.INPUT else how
            raise TypeError(f"{symbol.role.value} {symbol.name!r} needs types, {several}: {how}")
        takes = tuple(map(_plain_type, symbol.takes))
        typed.append(replace(symbol, returns=_plain_type(symbol.returns), takes=takes))
    return typed, _plain_type(returns)


def _plain_type(kind: Any) -> Any:
    return type(None) if kind is None else kind


def _type_of_constant(symbol: Symbol, types: list[Any]) -> Any:
    for kind in (*type(symbol.value).__mro__, *[float] * (symbol.role is Role.INTEGER)):
        for known in types:
            if kind in (known, typing.get_origin(known)):
                return known
    raise TypeError(
        f"no function takes the constant {symbol.name}, a {type(symbol.value).__name__}"
    )


def _listed(name: str, items: Any) -> list[Any]:
    ordered = isinstance(items, collections.abc.KeysView) or not isinstance(items, Set | str)
    if not ordered or not isinstance(items, Iterable):
        raise TypeError(f"{name} must be a list or a dict, not {items!r}")
    return list(items)


def _checked_name(name: Any) -> str:
    if not isinstance(name, str) or not name.isidentifier() or keyword.iskeyword(name):
        raise ValueError(f"{name!r} cannot be a name in a program, which is printed as Python")
    # Python reads the micro sign as the Greek mu, for one.
    return unicodedata.normalize("NFKC", name)


def _function(entry: Any, name: str | None) -> Symbol:
    function, *declared = entry if isinstance(entry, tuple) and entry else (entry,)
    if not callable(function):
        raise TypeError(f"functions must be callable, not {function!r}")
    if name is None:
        name = getattr(function, "__name__", "")
        if not name.isidentifier():
            raise ValueError(f"{function!r} has no name; give functions as a dict by name")
    if not declared:
        takes, returns = _signature(function, name)
    elif len(declared) == 1 and not isinstance(declared[0], Iterable):
        takes, returns = [Any] * whole(f"the arity of {name}", declared[0], 0, _MOST_ARGUMENTS), Any
    elif len(declared) == 2 and isinstance(declared[0], list | tuple):
        takes, returns = declared
    else:
        raise TypeError(
            f"give {name!r} as (function, arity) or (function, [argument types], result type)"
        )
    lazy = tuple(map(_is_lazy, takes))
    takes = [
        (typing.get_args(kind) or [Any])[-1] if delayed else kind
        for kind, delayed in zip(takes, lazy, strict=True)
    ]
    return Symbol(Role.FUNCTION, _checked_name(name), function, returns, tuple(takes), lazy)


def _is_lazy(kind: Any) -> bool:
    is_callable = (typing.get_origin(kind) or kind) is collections.abc.Callable
    return is_callable and typing.get_args(kind)[:1] in ((), ([],))


def _signature(function: Any, name: str) -> tuple[list[Any], Any]:
    """Return the types of the arguments that have no default, and the type of the result."""
    if isinstance(function, np.ufunc):
        return [Any] * function.nin, Any
    unknown = f"cannot tell how many arguments {name!r} takes; give it as ({name}, 2), say"
    try:
        signature = inspect.signature(function, eval_str=True)
    except NameError as error:
        raise TypeError(f"cannot read the annotations of {name!r}: {error}") from None
    except (TypeError, ValueError):
        raise TypeError(unknown) from None
    takes = []
    for parameter in signature.parameters.values():
        if parameter.kind is parameter.VAR_POSITIONAL:
            raise TypeError(unknown)
        if parameter.default is parameter.empty and parameter.kind is not parameter.VAR_KEYWORD:
            if parameter.kind is parameter.KEYWORD_ONLY:
                raise TypeError(f"{name!r} needs the keyword {parameter.name}; give it a default")
            takes.append(parameter.annotation)
    returns = function if isinstance(function, type) else signature.return_annotation
    *takes, returns = (Any if kind is signature.empty else kind for kind in (*takes, returns))
    return takes, returns


def _named_value(name: Any, value: Any) -> Symbol:
    if isinstance(value, Real | Integer):
        raise TypeError(f"the random constant {name!r} takes no name; put it in a list")
    return Symbol(Role.VALUE, _checked_name(name), value)


def _range(space: Real | Integer) -> Symbol:
    if space.box.shape:
        raise ValueError(f"a random constant is one number, not {space!r}")
    if space.grid:
        raise ValueError(f"a random constant takes no step, so list the values of {space!r}")
    low, high = space.box.low.item(), space.box.high.item()
    if isinstance(space, Integer) and max(-low, high) > _EXACT_INTEGERS:
        raise ValueError(f"a random integer constant must lie within ±2**53, unlike {space!r}")
    return _number(repr(space), low + 0, high + 0, space.box.log)


def _number(name: str, low: float, high: float, log: bool = False) -> Symbol:
    role = Role.INTEGER if isinstance(low, int) else Role.REAL
    return Symbol(role, name, low, low=low, high=high, log=log)


def _fixed(value: Any) -> Symbol:
    value = value.item() if isinstance(value, np.generic) else value
    if (type(value) is int and abs(value) <= _EXACT_INTEGERS) or (
        type(value) is float and math.isfinite(value)
    ):
        return _number(repr(value), value + 0, value + 0)
    if value is None or type(value) in (bool, int, str, bytes):
        return Symbol(Role.VALUE, repr(value), value)
    raise ValueError(f"the constant {value!r} needs a name to be printed by: give {{name: value}}")
