"""Users' functions that Numba compiles."""

import functools
from collections.abc import Callable
from typing import Any

import numba
from numba.core import types
from numba.core.dispatcher import Dispatcher
from numba.core.errors import TypingError
from numba.extending import intrinsic

from geospiza.core.numba.calls import address_of, emit_call
from geospiza.core.numba.timers import own_compiling

_NUMBER = types.Float | types.Integer | types.Boolean


def is_compiled(f: Any) -> bool:
    """Return whether compiled code can call `f`. Python must call any other callable."""
    return isinstance(f, Dispatcher) and bool(f.targetoptions.get("nopython"))


def warm_up(f: Any, sample: Any) -> None:
    """Compile what ``f(sample)`` would, without the call. Other callables are left alone."""
    arguments = [sample]
    keywords: dict[str, Any] = {}
    while isinstance(f, functools.partial):
        f, arguments, keywords = f.func, [*f.args, *arguments], f.keywords | keywords
    if isinstance(f, Dispatcher):
        kinds = {name: f.typeof_pyval(value) for name, value in keywords.items()}
        f.get_call_template(tuple(map(f.typeof_pyval, arguments)), kinds)


def forget_unpickled() -> None:
    """Make the next unpickling build functions anew.

    Numba would return those that it unpickled before, though they may since have been recompiled
    with other globals.
    """
    Dispatcher._memo.clear()


class Overload:
    """The machine code that Python runs for ``f(sample)``, for a kernel to call by address.

    A copy compiled into the kernel could differ from it: in its globals, in how it rounds, and in
    whether a division by zero raises.
    """

    def __init__(self, f: Any, sample: Any) -> None:
        kind = _array_type(sample.dtype, sample.ndim) if sample.ndim else numba.typeof(sample)
        self._f, self._compiled = f, f.overloads.get((kind,)) or _compiled_for(f, kind)
        signature = self._compiled.signature
        self.address = address_of(self._compiled)
        self.returns = types.unliteral(signature.return_type)
        # Defaults are constants in the code and ``*args`` is flattened, so one value is passed.
        first = signature.args[0]
        self.signature = self.returns(first[0] if isinstance(first, types.BaseTuple) else first)

    def is_current(self) -> bool:
        """Return False once ``f.recompile()`` has replaced this code."""
        # An ordered dict would hash each of its keys on the way.
        return id(self._compiled) in map(id, dict.values(self._f.overloads))

    def returns_number(self) -> bool:
        """Return whether it returns one real number."""
        return isinstance(self.returns, _NUMBER)

    def returns_numbers(self) -> bool:
        """Return whether it returns a tuple, list or one-dimensional array of real numbers."""
        returns = self.returns
        if isinstance(returns, types.BaseTuple):
            return all(isinstance(each, _NUMBER) for each in returns)
        is_row = isinstance(returns, types.Array) and returns.ndim == 1
        is_list = isinstance(returns, types.List | types.ListType)
        return (is_row or is_list) and isinstance(returns.dtype, _NUMBER)


@functools.cache
def _array_type(dtype: Any, ndim: int) -> Any:
    """Return what ``typeof`` would for a contiguous array, which takes far longer."""
    return types.Array(numba.from_dtype(dtype), ndim, "C")


def _compiled_for(f: Any, kind: Any) -> Any:
    """Return the overload that Numba chooses for an argument of this type, or else compiles."""
    try:
        with own_compiling:
            signature = numba.typeof(f).get_call_type(f.typingctx, (kind,), {})
    except TypingError as error:
        raise TypeError(f"Numba cannot compile f for this space's {kind}") from error
    if signature is None:
        raise TypeError(f"No signature of f takes this space's {kind}: it has {f.signatures}")
    return f.overloads[signature.args]


def caller(signature: Any) -> Callable[[int, Any], Any]:
    """Return ``call(address, x)`` for kernels, which calls an `Overload` with this signature."""
    returns = signature.return_type
    # A tuple of mixed types cannot be indexed in a loop.
    is_tuple = isinstance(returns, types.BaseTuple)
    converted = types.UniTuple(types.float64, len(returns)) if is_tuple else returns

    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        returned = emit_call(context, builder, values[0], signature, values[1:])
        if not is_tuple:
            return returned
        numbers = [
            context.cast(builder, builder.extract_value(returned, at), kind, types.float64)
            for at, kind in enumerate(returns)
        ]
        return context.make_tuple(builder, converted, numbers)

    def call(_context: Any, address: Any, x: Any) -> Any:
        return converted(types.intp, signature.args[0]), emit

    return intrinsic(call)  # type: ignore[no-any-return]
