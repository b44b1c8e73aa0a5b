"""Calling Python from inside a kernel, through CPython's C API.

A kernel knows an object by its ``id``, so Python must keep the object alive. All but `take_gil`
and `raise_if` need the GIL.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from geospiza.core.calls import Call
from geospiza.core.jit import kernel


def _call(context: Any, builder: Any, name: str, returns: Any, *arguments: Any) -> Any:
    """Emit a call to a function of the C API that Numba has no wrapper for."""
    kind = ir.FunctionType(returns, [argument.type for argument in arguments])
    return builder.call(context.get_python_api(builder)._get_function(kind, name), arguments)


def _object(context: Any, builder: Any, address: Any) -> Any:
    return builder.inttoptr(address, context.get_value_type(types.pyobject))


def _take_gil(_context: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, _values: Any) -> Any:
        return _call(context, builder, "PyGILState_Ensure", ir.IntType(32))

    return types.int32(), emit


def _release_gil(_context: Any, state: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> None:
        _call(context, builder, "PyGILState_Release", ir.VoidType(), *values)

    return types.void(types.int32), emit


def _call_object(_context: Any, function: Any, argument: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        callee, given = (_object(context, builder, value) for value in values)
        # This function's arguments end at the first null one.
        returned = context.get_python_api(builder).call_function_objargs(callee, [given])
        return builder.ptrtoint(returned, context.get_value_type(types.intp))

    return types.intp(types.intp, types.intp), emit


def _release(_context: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> None:
        context.get_python_api(builder).decref(_object(context, builder, values[0]))

    return types.void(types.intp), emit


def _type_of(_context: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        kind = context.get_python_api(builder).get_type(_object(context, builder, values[0]))
        return builder.ptrtoint(kind, context.get_value_type(types.intp))

    return types.intp(types.intp), emit


def _to_float(_context: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        api = context.get_python_api(builder)
        number = api.float_as_double(_object(context, builder, values[0]))
        has_failed = api.c_api_error()
        with builder.if_then(has_failed, likely=False):
            api.err_clear()
        parts = number, builder.not_(has_failed)
        return context.make_tuple(builder, signature.return_type, parts)

    return types.Tuple([types.float64, types.boolean])(types.intp), emit


def _raise_if(_context: Any, has_raised: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> None:
        with builder.if_then(values[0], likely=False):
            context.call_conv.return_exc(builder)

    return types.void(types.boolean), emit


take_gil: Callable[[], int] = intrinsic(_take_gil)
"""Wait for the GIL, and return the state that `release_gil` needs."""
release_gil: Callable[[int], None] = intrinsic(_release_gil)
call_object: Callable[[int, int], int] = intrinsic(_call_object)
"""Return ``function(argument)``, to `release` later, or 0 if it raised. 0 is no argument."""
release: Callable[[int], None] = intrinsic(_release)
"""Drop the reference to what `call_object` returned, even if that was 0."""
type_of: Callable[[int], int] = intrinsic(_type_of)
to_float: Callable[[int], tuple[float, bool]] = intrinsic(_to_float)
"""Return an object as a float, and whether it could be made one."""
raise_if: Callable[[bool], None] = intrinsic(_raise_if)
"""Leave the kernel with the exception that Python has raised. Release the GIL first."""


def from_kernel(call: Callable[[], object]) -> Call:
    """Return a kernel's call that makes a Python one, which the caller must keep alive."""
    return partial(_call_back, id(call))


@kernel
def _call_back(function: int) -> None:
    gil = take_gil()
    returned = call_object(function, 0)
    release(returned)
    release_gil(gil)
    raise_if(returned == 0)
