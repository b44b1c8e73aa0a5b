"""Calls bound to their arguments, which Python can make one by one or a kernel all together."""

import inspect
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, TypeAlias
from weakref import WeakKeyDictionary

import numba
from llvmlite import ir
from numba import types
from numba._dispatcher import compute_fingerprint
from numba.extending import intrinsic, is_jitted

Call: TypeAlias = "partial[None]"
"""A function that returns nothing, with all its arguments given by position."""

_addresses: WeakKeyDictionary[Any, dict[bytes, int]] = WeakKeyDictionary()


def make(calls: Iterable[Call]) -> None:
    """Make the calls in turn."""
    for call in calls:
        call()


def are_kernels(calls: Iterable[Call]) -> bool:
    """Return whether compiled code can make all these calls."""
    return all(is_jitted(call.func) for call in calls)


def addressed(calls: Iterable[Call]) -> tuple[tuple[int, tuple[Any, ...]], ...]:
    """Return each kernel's address beside its arguments, as `make_compiled` takes them."""
    return tuple((_address(call.func, call.args), call.args) for call in calls)


def _address(function: Any, arguments: tuple[Any, ...]) -> int:
    code = function.py_func.__code__
    if code.co_flags & inspect.CO_VARARGS:
        arguments = (*arguments[: code.co_argcount], arguments[code.co_argcount :])
    # Naming the types takes a hundred times as long as recognising them.
    fingerprint, known = compute_fingerprint(arguments), _addresses.setdefault(function, {})
    if fingerprint not in known:
        compiled = function.get_compile_result(types.none(*map(numba.typeof, arguments)))
        if compiled.signature.return_type != types.none:
            raise TypeError(f"{function} must return nothing")
        name = compiled.fndesc.llvm_func_name
        known[fingerprint] = int(compiled.library.get_pointer_to_function(name))
    return known[fingerprint]


def _make_compiled(_context: Any, calls: Any) -> Any:
    """Make `addressed` calls from a kernel, in Numba's own convention, which carries exceptions.

    An address keeps the caller's code independent of the callee's, so the caller can be cached
    even when it calls a user's function. The convention flattens tuples, so ``*settings`` fit.
    """

    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        for index, (_, argument_types) in enumerate(calls):
            call = builder.extract_value(values[0], index)
            packed = builder.extract_value(call, 1)
            arguments = [builder.extract_value(packed, at) for at in range(len(argument_types))]
            form = context.call_conv.get_function_type(types.none, argument_types)
            callee = builder.inttoptr(builder.extract_value(call, 0), ir.PointerType(form))
            status, _ = context.call_conv.call_function(
                builder, callee, types.none, argument_types, arguments
            )
            with builder.if_then(status.is_error, likely=False):
                context.call_conv.return_status_propagate(builder, status)
        return context.get_dummy_value()

    return types.none(calls), emit


make_compiled: Callable[[Any], None] = intrinsic(_make_compiled)
