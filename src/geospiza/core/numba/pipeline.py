"""Numba's compiler pipeline, less the work that code without reference counts does not need."""

import contextlib
import importlib
import inspect
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

from numba.core import cgutils, typed_passes, types, untyped_passes
from numba.core.compiler import Compiler, DefaultPassBuilder
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.targetconfig import ConfigStack


class _ElementLower(Lower):  # type: ignore[misc]
    """Reads and writes an element without first copying the array's header to the stack.

    LLVM would remove those copies again, but they are most of the code that it would be given.
    """

    def init(self) -> None:
        super().init()
        # A run that only loads its kernels is spared this large import.
        self._arrays = importlib.import_module("numba.np.arrayobj")

    def lower_getitem(self, kind: Any, expr: Any, array: Any, index: Any, signature: Any) -> Any:
        if (element := self._element(array, index, signature)) is None:
            return super().lower_getitem(kind, expr, array, index, signature)
        value = self._arrays.load_item(self.context, self.builder, signature.args[0], element)
        return self.context.cast(self.builder, value, signature.return_type, kind)

    def lower_setitem(self, array: Any, index: Any, value: Any, signature: Any) -> Any:
        if (element := self._element(array, index, signature)) is None:
            return super().lower_setitem(array, index, value, signature)
        kind, _, given = signature.args
        stored = self.context.cast(self.builder, self._cast_var(value, given), given, kind.dtype)
        return self._arrays.store_item(self.context, self.builder, kind, stored, element)

    def _element(self, array: Any, index: Any, signature: Any) -> Any:
        """Return the element's address, or None unless there is an integer for each axis."""
        kind, index_kind = signature.args[:2]
        is_tuple = isinstance(index_kind, types.BaseTuple)
        axes = index_kind.types if is_tuple else [index_kind]
        if not isinstance(kind, types.Array) or len(axes) != kind.ndim:
            return None
        if not all(isinstance(axis, types.Integer) for axis in axes):
            return None
        context, builder = self.context, self.builder
        header, place = self._cast_var(array, kind), self._cast_var(index, index_kind)
        position = context.data_model_manager[kind].get_field_position
        fields = "data", "shape", "strides"
        view = SimpleNamespace(**{f: builder.extract_value(header, position(f)) for f in fields})
        places = cgutils.unpack_tuple(builder, place, len(axes)) if is_tuple else [place]
        checked = context.enable_boundscheck
        return self._arrays.basic_indexing(context, builder, kind, view, axes, places, checked)[0]


@register_pass(mutates_CFG=True, analysis_only=False)
class _ElementLowering(typed_passes.NativeLowering):  # type: ignore[misc]
    _name = "geospiza_lowering"
    lowering_class = _ElementLower


class LeanCompiler(Compiler):  # type: ignore[misc]
    """Compiles kernels and helpers."""

    def __init__(self, *arguments: Any) -> None:
        # This module imports SciPy's BLAS just to learn that it is there. Its users check again.
        with replaced(importlib.import_module("numba.np.linalg"), "ensure_blas", lambda: None):
            importlib.import_module("numba.np.arraymath")
        super().__init__(*arguments)

    def define_pipelines(self) -> Any:
        state = self.state
        state.library = state.targetctx.codegen().create_library(state.func_id.func_qualname)
        state.library.enable_object_caching()
        has_loop = any(instruction.opname == "FOR_ITER" for instruction in state.bc)
        state.library.vectorises_alone = has_loop and state.flags.forceinline
        changes: dict[Any, Any] = {typed_passes.AnnotateTypes: None}
        if not state.flags.nrt:
            # These fuse array expressions, and mark where each variable's reference ends.
            changes[typed_passes.NopythonRewrites] = changes[typed_passes.IRLegalization] = None
            changes[typed_passes.NativeLowering] = _ElementLowering
            if not any(map(inspect.iscode, state.func_id.code.co_consts)):
                changes[untyped_passes.InlineClosureLikes] = None
            # Numba compiles `min`, `int` and the like again for each caller whose flags differ.
            handed_down = ConfigStack().top()
            handed_down.release_gil = False
            handed_down.forceinline = handed_down.no_cpython_wrapper = True
        manager = DefaultPassBuilder.define_nopython_pipeline(state)
        passes = [(changes.get(step, step), description) for step, description in manager.passes]
        manager.passes = [(step, description) for step, description in passes if step]
        manager.finalize()
        return [manager]


@contextlib.contextmanager
def replaced(owner: Any, name: str, value: Any) -> Iterator[None]:
    """Change part of Numba within a block. The compiler's lock keeps users' code from seeing it."""
    usual = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, usual)
