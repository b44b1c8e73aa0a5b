"""The dispatcher of this package's kernels."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from numba.core import config, types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher

from geospiza.core.garbage import collector_paused
from geospiza.core.numba.cache import KernelCache
from geospiza.core.numba.inference import resolve_once
from geospiza.core.numba.linking import Codegen
from geospiza.core.numba.pipeline import LeanCompiler
from geospiza.core.numba.timers import own_compiling


class Kernel(CPUDispatcher):  # type: ignore[misc]
    """What ``numba.njit`` returns, with our own cache, pipeline, linking and timer.

    It compiles even under ``NUMBA_DISABLE_JIT=1``, which users set to debug their own functions:
    kernels use intrinsics and wrapping integers, and so cannot run as Python.
    """

    def __init__(self, function: Callable[..., Any], local_types: Any, options: Any) -> None:
        super().__init__(function, local_types, options, LeanCompiler)

    def enable_caching(self) -> None:
        self._cache = KernelCache(self.py_func)

    def compile(self, signature: Any) -> Any:
        with own_compiling, global_compiler_lock, collector_paused():
            # The compiler reloads the settings if the environment has changed, so do that first.
            config.reload_config()
            with (
                # Numba's versions of NumPy's functions go through ``numba.jit``.
                _replaced(config, "DISABLE_JIT", 0),
                _replaced(self.targetctx.codegen(), "__class__", Codegen),
                _replaced(types.Function, "get_call_type", resolve_once),
            ):
                return super().compile(signature)

    def _compilation_chain_init_hook(self) -> None:
        """Leave the slow search for Numba's plug-ins to the compiler, which may never run."""


@contextlib.contextmanager
def _replaced(owner: Any, name: str, value: Any) -> Iterator[None]:
    """Change part of Numba within a block. The compiler's lock keeps users' code from seeing it."""
    usual = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, usual)
