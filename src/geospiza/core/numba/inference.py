"""Finding the type of each call once: of a helper, and of one of Numba's own operations."""

import functools
from collections.abc import Callable
from typing import Any

from numba.core import types
from numba.core.registry import CPUDispatcher
from numba.core.typing.templates import AbstractTemplate, infer_global

from geospiza.core.numba.pipeline import LeanCompiler

_resolve = types.Function.get_call_type
_resolved: dict[Any, Any] = {}


def register_helper(function: Callable[..., Any], options: dict[str, Any]) -> None:
    """Let compiled code call `function`, which is compiled once for each set of argument types.

    Numba's ``register_jitable`` would compile it again for each caller with other options.
    """

    @functools.cache
    def dispatcher() -> Any:
        return CPUDispatcher(function, {}, options, LeanCompiler)

    class Template(AbstractTemplate):  # type: ignore[misc]
        key = function

        def generic(self, arguments: Any, keywords: Any) -> Any:
            return dispatcher()._type.get_call_type(self.context, arguments, keywords)

        def get_impl_key(self, signature: Any) -> Any:
            return dispatcher().get_overload(signature)

    infer_global(function, types.Function(Template))


def resolve_once(function: Any, context: Any, arguments: Any, keywords: Any) -> Any:
    """Return the signature of an operation such as float + int, searching Numba's templates once.

    Numba searches at every use, in every round of type inference, and again when it emits code.
    """
    key = function, *arguments
    if not keywords and key in _resolved:
        return _resolved[key]
    signature = _resolve(function, context, arguments, keywords)
    # Those that Numba writes in Python, such as `min`, depend on the caller's options too.
    if not keywords and function.get_impl_key(signature) is function.typing_key:
        _resolved[key] = signature
    return signature
