"""The one place that sets Numba's options.

Kernels check no bounds, so their callers validate. They release the GIL, divide by zero as NumPy
does, and are cached on disk.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast, overload

from geospiza.core.numba.inference import register_helper
from geospiza.core.numba.kernel import Kernel

Function = TypeVar("Function", bound=Callable[..., Any])

FUSED = frozenset({"contract"})
"""Fast-math flags that allow fused multiply-add. NaN and infinity keep their meaning."""
REORDERED = frozenset({"contract", "reassoc", "nsz"})
"""Flags that also let sums vectorise. NaN and infinity keep their meaning."""


def _options(allocates: bool, fastmath: frozenset[str]) -> dict[str, Any]:
    return {
        "nopython": True,
        "error_model": "numpy",
        "fastmath": set(fastmath) or False,
        "no_cfunc_wrapper": True,
        # Without Numba's runtime a row view costs no atomic reference count.
        "_nrt": allocates,
    }


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(
    *, allocates: bool = False, fastmath: frozenset[str] = ..., cache: bool = True
) -> Callable[[Function], Function]: ...
def kernel(
    function: Any = None,
    /,
    *,
    allocates: bool = False,
    fastmath: frozenset[str] = frozenset(),
    cache: bool = True,
) -> Any:
    """Compile a function that Python calls.

    Parameters
    ----------
    allocates
        Whether it creates or returns arrays.
    fastmath
        LLVM's fast-math flags, such as `FUSED`.
    cache
        False for a closure over users' data or functions.
    """

    def compile_lazily(function: Function) -> Function:
        options = _options(allocates, fastmath) | {"nogil": True}
        dispatcher = Kernel(function, {}, options)
        if cache:
            dispatcher.enable_caching()
        return cast(Function, dispatcher)

    return compile_lazily(function) if function else compile_lazily


@overload
def helper(function: Function, /) -> Function: ...
@overload
def helper(
    *, allocates: bool = False, fastmath: frozenset[str] = ..., inline: bool = True
) -> Callable[[Function], Function]: ...
def helper(
    function: Any = None,
    /,
    *,
    allocates: bool = False,
    fastmath: frozenset[str] = frozenset(),
    inline: bool = True,
) -> Any:
    """Mark a step that kernels call. It compiles faster than a kernel, having no Python entry.

    Called from Python it runs as plain Python. Pass ``inline=False`` for a large step.
    """

    def register(function: Function) -> Function:
        options = {"forceinline": inline, "no_cpython_wrapper": True}
        register_helper(function, _options(allocates, fastmath) | options)
        return function

    return register(function) if function else register


def specialise(template: Function, step: Callable[..., Any], **options: Any) -> Function:
    """Compile `template`, a closure over the helper `step`, as a kernel of `step`'s module.

    Passing `step` as an argument would cost microseconds a call and could not be cached.
    """
    template.__module__ = step.__module__
    template.__qualname__ = f"{step.__name__}_{template.__name__}"
    return kernel(**options)(template)
