"""The dispatcher of this package's kernels."""

from collections.abc import Callable
from typing import Any

from numba.core import config, types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher

from geospiza.core.garbage import collector_paused
from geospiza.core.numba.cache import KernelCache
from geospiza.core.numba.inference import resolve_once
from geospiza.core.numba.linking import Codegen
from geospiza.core.numba.pipeline import LeanCompiler, replaced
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
                replaced(config, "DISABLE_JIT", 0),
                replaced(self.targetctx.codegen(), "__class__", Codegen),
                replaced(types.Function, "get_call_type", resolve_once),
            ):
                return super().compile(signature)

    def _compilation_chain_init_hook(self) -> None:
        """Leave the slow search for Numba's plug-ins to the compiler, which may never run."""
