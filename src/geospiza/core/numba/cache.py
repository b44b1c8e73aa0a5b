"""The disk cache of compiled kernels.

Numba's own cache misses a change to a helper in another file, and two processes that compile at
once can pair one's index with the other's code. This one keeps each signature in a file of its own
that is replaced atomically. A file starts with a checksum of its code and of the sources that it
was compiled from, so one that is outdated or damaged is compiled again.
"""

import contextlib
import functools
import hashlib
import logging
import os
import pickle
import sys
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import llvmlite.binding
import numba
from numba.core.caching import (
    CompileResultCacheImpl,
    InTreeCacheLocator,
    NullCache,
    UserProvidedCacheLocator,
)
from numba.core.compiler import CompileResult
from numba.core.runtime import _nrt_python
from numba.core.serialize import dumps
from numba.core.sigutils import normalize_signature

from geospiza.core.sources import digest

_CHECKSUM_BYTES = hashlib.sha256().digest_size


class KernelCache(NullCache):  # type: ignore[misc]
    """Loads one kernel's machine code, and saves it if any folder is writable."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    @functools.cached_property
    def _store(self) -> Any:
        """Numba's choice of a folder: the first that is writable."""
        try:
            return CompileResultCacheImpl(self._function)
        except RuntimeError:
            return None

    def folders(self) -> Iterator[str]:
        """Yield the folder that this user writes to, then any of a read-only install."""
        if self._store:
            yield self._store.locator.get_cache_path()
        source = self._function.__code__.co_filename
        chosen = [UserProvidedCacheLocator] if numba.config.CACHE_DIR else []
        for kind in *chosen, InTreeCacheLocator:
            if kind.from_function(self._function, source) is None:
                yield kind(self._function, source).get_cache_path()

    def load_overload(self, signature: Any, context: Any) -> Any:
        if sources := digest(self._function.__module__):
            name = self._file_name(signature, context.codegen())
            for folder in self.folders():
                with contextlib.suppress(OSError):
                    saved = Path(folder, name).read_bytes()
                    code = saved[_CHECKSUM_BYTES:]
                    if saved.startswith(_checksum(sources, code)):
                        _define_symbols()
                        return CompileResult._rebuild(context, *pickle.loads(code))
        _announce_compiling()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        sources = digest(self._function.__module__)
        if not (sources and self._store and self._store.check_cachable(compiled)):
            return
        code = dumps(self._store.reduce(compiled))
        path = Path(next(self.folders()), self._file_name(signature, compiled.codegen))
        draft = path.with_name(uuid.uuid4().hex)
        # A full disk costs the next run its compile time, and this run nothing.
        with contextlib.suppress(OSError):
            try:
                draft.write_bytes(_checksum(sources, code) + code)
                os.replace(draft, path)
            finally:
                draft.unlink(missing_ok=True)

    def _file_name(self, signature: Any, codegen: Any) -> str:
        """Return a short name, as Windows allows a whole path only 260 characters."""
        function, arguments = self._function, normalize_signature(signature)[0]
        machine = codegen.magic_tuple(), numba.config.BOUNDSCHECK, sys.version
        variant = function.__module__, function.__qualname__, arguments, machine
        suffix = hashlib.sha256(repr(variant).encode()).hexdigest()[:20]
        return f"{function.__name__.strip('<>')[:16]}.{suffix}.nbc"


def _checksum(sources: bytes, code: bytes) -> bytes:
    versions = f"{numba.__version__} {llvmlite.__version__}".encode()
    return hashlib.sha256(versions + sources + code).digest()


@functools.cache
def _define_symbols() -> None:
    """Define what machine code can link to, beyond what Numba's context defined when it was made.

    Numba calls ``context.refresh()`` here, which also imports the whole compiler and so doubles a
    script's start-up. The compiler refreshes the context itself whenever it runs.
    """
    import numba.cpython.hashing  # noqa: F401 (defines the seeds for hashing strings)

    for name, address in _nrt_python.c_helpers.items():
        llvmlite.binding.add_symbol(name if name.startswith("_") else f"NRT_{name}", address)


@functools.cache
def _announce_compiling() -> None:
    logging.getLogger("geospiza").warning(
        "Geospiza is compiling what this run needs; later runs start sooner."
    )
