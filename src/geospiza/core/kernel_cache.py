"""The disk cache of compiled kernels.

Numba's own cache misses a change to a helper in another file, and two processes that compile at
once can pair one's index with the other's code. This one keys a kernel on every source file that
its module imports, and keeps each signature in a file of its own that is replaced atomically.
"""

import contextlib
import functools
import hashlib
import logging
import os
import pickle
import re
import sys
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import CompileResultCacheImpl, NullCache
from numba.core.serialize import dumps

_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(r"^from (geospiza[\w.]*) import", re.MULTILINE)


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
        context.refresh()
        if self._store is not None:
            stamp = _stamp(self._function.__module__)
            with contextlib.suppress(OSError, EOFError, pickle.UnpicklingError):
                saved = self._path(signature, context.codegen()).read_bytes()
                if saved.startswith(stamp):
                    return self._store.rebuild(context, pickle.loads(saved[len(stamp) :]))
        _announce_compiling()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if self._store is None or not self._store.check_cachable(compiled):
            return
        path = self._path(signature, compiled.codegen)
        draft = path.with_suffix(f".{uuid.uuid4().hex}")
        try:
            draft.write_bytes(
                _stamp(self._function.__module__) + dumps(self._store.reduce(compiled))
            )
            os.replace(draft, path)
        except OSError:
            # A full disk costs the next run its compile time, and this run nothing.
            draft.unlink(missing_ok=True)

    def _path(self, signature: Any, codegen: Any) -> Path:
        variant = (signature, codegen.magic_tuple(), numba.config.BOUNDSCHECK, sys.version)
        digest = hashlib.sha256(repr(variant).encode()).hexdigest()[:20]
        name = f"{self._function.__module__}.{self._function.__qualname__}.{digest}.nbc"
        return Path(self._store.locator.get_cache_path(), name)


@functools.cache
def _announce_compiling() -> None:
    logging.getLogger("geospiza").warning(
        "Geospiza is compiling what this run needs; later runs start sooner."
    )


@functools.cache
def _stamp(module: str) -> bytes:
    """Digest the sources of `module` and of all that it imports from this package."""
    sources: dict[Path, str] = {}
    waiting = [Path(str(sys.modules[module].__file__))]
    while waiting:
        path = waiting.pop()
        if path not in sources:
            sources[path], imported = _read(path)
            waiting += imported
    return hashlib.sha256("".join([numba.__version__, *sources.values()]).encode()).digest()


@functools.cache
def _read(path: Path) -> tuple[str, list[Path]]:
    source = path.read_text(encoding="utf-8")
    imported = []
    for module in _IMPORT.findall(source):
        place = _ROOT.joinpath(*module.split("."))
        imported += sorted(place.glob("*.py")) if place.is_dir() else [place.with_suffix(".py")]
    return source, imported
