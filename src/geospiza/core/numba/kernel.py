"""The dispatcher of this package's kernels."""

from collections.abc import Callable
from typing import Any

from numba.core import config
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher

from geospiza.core.numba.cache import KernelCache
from geospiza.core.numba.linking import InternalizingCompiler
from geospiza.core.numba.timers import own_compiling


class Kernel(CPUDispatcher):  # type: ignore[misc]
    """What ``numba.njit`` returns, with our own cache, linking and timer.

    It compiles even under ``NUMBA_DISABLE_JIT=1``, which users set to debug their own functions:
    kernels use intrinsics and wrapping integers, and so cannot run as Python.
    """

    def __init__(self, function: Callable[..., Any], local_types: Any, options: Any) -> None:
        super().__init__(function, local_types, options, InternalizingCompiler)

    def enable_caching(self) -> None:
        self._cache = KernelCache(self.py_func)

    def compile(self, signature: Any) -> Any:
        with own_compiling, global_compiler_lock:
            # The compiler reloads the settings if the environment has changed, so do that first.
            config.reload_config()
            # Helpers, and Numba's versions of NumPy's functions, go through ``numba.jit``.
            disabled, config.DISABLE_JIT = config.DISABLE_JIT, 0
            try:
                return super().compile(signature)
            finally:
                config.DISABLE_JIT = disabled

    def _compilation_chain_init_hook(self) -> None:
        """Leave the slow search for Numba's plug-ins to the compiler, which may never run."""
