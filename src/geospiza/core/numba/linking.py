"""Making machine code once, of a kernel together with its own copies of what it calls.

Numba optimises each function three times and makes machine code of it, and then does most of that
again in every caller. Here a function that Python cannot call is only tidied, and waits for the
kernel that takes it in.
"""

from typing import Any

import llvmlite.binding as llvm
from numba.core.codegen import JITCodeLibrary, JITCPUCodegen

_NEEDS_ADDRESS = "_ZN7cpython", "cfunc.", "Py", "numba_unpickle", ".numba.unresolved"
"""How names start in code that is called from outside, calls Python, or recurses indirectly."""


class Library(JITCodeLibrary):  # type: ignore[misc]
    """One function's code.

    Attributes
    ----------
    vectorises_alone
        Whether its loops are optimised before they are inlined. Within a caller's loop, LLVM would
        test once whether any rows overlap, and on finding that some do would vectorise none.
    """

    vectorises_alone = False
    _needs_address = _counts_references = False

    def add_ir_module(self, module: Any) -> None:
        self._needs_address |= any(name.startswith(_NEEDS_ADDRESS) for name in module.globals)
        self._counts_references |= "NRT_decref" in module.globals
        self._own_names = set(module.globals)
        super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration and module.name != "wrapper":
                passes = llvm.create_new_function_pass_manager()
                passes.add_sroa_pass()
                passes.add_simplify_cfg_pass()
                passes.add_instruction_combine_pass()
                passes.run(function, self._codegen._pass_builder())

    def _optimize_final_module(self) -> None:
        if not (self._needs_address or self.vectorises_alone):
            return
        if self._counts_references:
            # Numba's extra round removes the counting that would stop a loop from vectorising.
            super()._optimize_final_module()
        else:
            passes, builder = self._codegen._module_pass_manager()
            passes.run(self._final_module, builder)

    def _finalize_final_module(self) -> None:
        is_loaded = self._shared_module is not None
        if self._needs_address or is_loaded:
            # As weak symbols, the copies could give way to another kernel's, which may round
            # otherwise under fast-math. A first run would then differ from the later ones.
            for function in self._final_module.functions:
                if function.linkage == llvm.Linkage.linkonce_odr:
                    function.linkage = llvm.Linkage.internal
            super()._finalize_final_module()
        else:
            # Callers then leave out the pointer to its globals, which loading them would import.
            for variable in self._final_module.global_variables:
                if variable.name.startswith("_ZN08NumbaEnv") and variable.name in self._own_names:
                    variable.linkage = llvm.Linkage.linkonce_odr
            self._finalized = True


class Codegen(JITCPUCodegen):  # type: ignore[misc]
    """What Numba's code generator becomes while a kernel compiles."""

    _library_class = Library

    def set_env(self, name: str, environment: Any) -> None:
        """Point a function to its Python globals, unless it has no machine code to read them."""
        if self._engine.is_symbol_defined(name):
            super().set_env(name, environment)
