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
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core.caching import CompileResultCacheImpl, NullCache
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from geospiza.core.sources import digest

_CHECKSUM_BYTES = hashlib.sha256().digest_size


class KernelCache(NullCache):  # type: ignore[misc]
    """Loads and saves one kernel's machine code, or does nothing where no folder is writable."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    @functools.cached_property
    def _store(self) -> Any:
        try:
            return CompileResultCacheImpl(self._function)
        except RuntimeError:
            return None

    def load_overload(self, signature: Any, context: Any) -> Any:
        if (sources := digest(self._function.__module__)) and self._store:
            with contextlib.suppress(OSError):
                saved = self._path(signature, context.codegen()).read_bytes()
                code = saved[_CHECKSUM_BYTES:]
                if saved.startswith(_checksum(sources, code)):
                    _define_symbols(context)
                    return self._store.rebuild(context, pickle.loads(code))
        _announce_compiling()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        sources = digest(self._function.__module__)
        if not (sources and self._store and self._store.check_cachable(compiled)):
            return
        code = dumps(self._store.reduce(compiled))
        path = self._path(signature, compiled.codegen)
        draft = path.with_suffix(f".{uuid.uuid4().hex}")
        # A full disk costs the next run its compile time, and this run nothing.
        with contextlib.suppress(OSError):
            try:
                draft.write_bytes(_checksum(sources, code) + code)
                os.replace(draft, path)
            finally:
                draft.unlink(missing_ok=True)

    def _path(self, signature: Any, codegen: Any) -> Path:
        variant = (signature, codegen.magic_tuple(), numba.config.BOUNDSCHECK, sys.version)
        suffix = hashlib.sha256(repr(variant).encode()).hexdigest()[:20]
        name = f"{self._function.__module__}.{self._function.__qualname__}.{suffix}.nbc"
        return Path(self._store.locator.get_cache_path(), name)


def _checksum(sources: bytes, code: bytes) -> bytes:
    versions = f"{numba.__version__} {llvmlite.__version__}".encode()
    return hashlib.sha256(versions + sources + code).digest()


def _define_symbols(context: Any) -> None:
    """Define what machine code can link to, beyond what the context defined when it was made.

    Numba calls ``context.refresh()`` here, which also imports the whole compiler and so doubles a
    script's start-up. The compiler refreshes the context itself whenever it runs.
    """
    import numba.cpython.hashing  # noqa: F401 (defines the seeds for hashing strings)

    rtsys.initialize(context)


@functools.cache
def _announce_compiling() -> None:
    logging.getLogger("geospiza").warning(
        "Geospiza is compiling what this run needs; later runs start sooner."
    )
