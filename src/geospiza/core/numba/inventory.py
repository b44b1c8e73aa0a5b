"""Which kernels this process knows, and whether their machine code is on disk."""

import os
import weakref
from typing import NamedTuple

from numba.core.registry import cpu_target

from geospiza.core.numba.cache import KernelCache
from geospiza.core.numba.kernel import Kernel


class Entry(NamedTuple):
    """A kernel. It is saved if it has been called, and each version of it is in some folder."""

    module: str
    name: str
    folder: str | None
    is_saved: bool


def inventory() -> list[Entry]:
    """Return the kernels of the modules imported so far, but for those that are never cached."""
    known = [
        each() for each in list(cpu_target.typing_context._globals) if type(each) is weakref.ref
    ]
    kernels = [each for each in known if isinstance(each, Kernel)]
    return [_entry(kernel) for kernel in kernels if isinstance(kernel._cache, KernelCache)]


def _entry(kernel: Kernel) -> Entry:
    cache, function = kernel._cache, kernel.py_func
    folders = list(cache.folders())
    names = [cache._file_name(each, kernel.targetctx.codegen()) for each in kernel.signatures]
    found = [any(os.path.exists(os.path.join(at, name)) for at in folders) for name in names]
    folder = folders[0] if cache._store else None
    name = f"{function.__module__}.{function.__qualname__}"
    return Entry(function.__module__, name, folder, bool(found) and all(found))


def processor() -> str:
    """Return LLVM's name for the kind of processor that kernels are compiled for."""
    return str(cpu_target.target_context.codegen().magic_tuple()[1])
