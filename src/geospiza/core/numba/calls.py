"""Calling compiled functions by address, from a kernel.

An address keeps the caller's code independent of the callee's, so the caller can be cached even
when it calls a user's function. The calls use Numba's own convention, which carries exceptions.
"""

import inspect
from collections.abc import Callable, Iterable, Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numba
from llvmlite import ir
from numba import types
from numba._dispatcher import compute_fingerprint
from numba.extending import intrinsic, is_jitted

from geospiza.core.calls import Call

_addresses: WeakKeyDictionary[Any, dict[bytes, int]] = WeakKeyDictionary()
_entries: WeakKeyDictionary[Any, int] = WeakKeyDictionary()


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
    # A fingerprint of the arguments' types takes a hundredth of the time of `typeof`.
    fingerprint, known = compute_fingerprint(arguments), _addresses.setdefault(function, {})
    if fingerprint not in known:
        compiled = function.get_compile_result(types.none(*map(numba.typeof, arguments)))
        if compiled.signature.return_type != types.none:
            raise TypeError(f"{function} must return nothing")
        known[fingerprint] = address_of(compiled)
    return known[fingerprint]


def address_of(compiled: Any) -> int:
    """Return the address of the machine code in one of Numba's compile results."""
    library = compiled.library
    if library not in _entries:
        _entries[library] = int(library.get_pointer_to_function(compiled.fndesc.llvm_func_name))
    return _entries[library]


def emit_call(
    context: Any, builder: Any, address: Any, signature: Any, arguments: Sequence[Any]
) -> Any:
    """Emit a call to `address` that passes any exception on, and return its value."""
    convention, kinds = context.call_conv, (signature.return_type, signature.args)
    callee = builder.inttoptr(address, ir.PointerType(convention.get_function_type(*kinds)))
    status, returned = convention.call_function(builder, callee, *kinds, arguments)
    with builder.if_then(status.is_error, likely=False):
        convention.return_status_propagate(builder, status)
    return returned


def _make_compiled(_context: Any, calls: Any) -> Any:
    """Make `addressed` calls. The convention flattens tuples, so ``*settings`` fit."""

    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        for index, (_, kinds) in enumerate(calls):
            call = builder.extract_value(values[0], index)
            address, packed = builder.extract_value(call, 0), builder.extract_value(call, 1)
            arguments = [builder.extract_value(packed, at) for at in range(len(kinds))]
            emit_call(context, builder, address, types.none(*kinds), arguments)
        return context.get_dummy_value()

    return types.none(calls), emit


make_compiled: Callable[[Any], None] = intrinsic(_make_compiled)
