"""Making a kernel run its own copies of the functions that it calls.

Numba copies a callee into each caller and optimises it again there, which under fast-math can
change its rounding. The copy is a weak symbol, so a process that has just compiled the original
would run that instead, and a first run would differ from the later ones that load the cache.
"""

from typing import Any

from llvmlite.binding import Linkage
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _InternalizingLibrary(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        super()._optimize_final_module()
        for function in self._final_module.functions:
            if function.linkage == Linkage.linkonce_odr:
                function.linkage = Linkage.internal


class InternalizingCompiler(Compiler):  # type: ignore[misc]
    """Numba's own pipeline, with the callees' copies given internal linkage."""

    def define_pipelines(self) -> Any:
        state, name = self.state, self.state.func_id.func_qualname
        state.library = _InternalizingLibrary(state.targetctx.codegen(), name)
        state.library.enable_object_caching()
        return super().define_pipelines()
