"""Pickling the user's code and data, and noting which of the user's modules they depend on."""

import functools
import inspect
import io
import marshal
import mmap
import os
import pickle
import random
import sys
import sysconfig
import types
from typing import Any

import cloudpickle
import numpy as np

_STANDARD_LIBRARY = sysconfig.get_path("stdlib")
_GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)

is_first_worker = False
"""Set in the one worker whose random generators go on from the caller's state."""


def is_users(module: Any) -> bool:
    """Return whether a module is the user's own source file, and no part of a library."""
    if type(module) is not types.ModuleType:
        return False
    name, file = module.__name__, vars(module).get("__file__") or ""
    is_library = file.startswith(_STANDARD_LIBRARY) or "-packages" in file
    is_excluded = name.partition(".")[0] in ("__main__", "__mp_main__", "geospiza")
    return file.endswith(".py") and not (is_library or is_excluded)


class CodePickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Pickles as cloudpickle does: what can be imported by its name, and the rest by value.

    Attributes
    ----------
    names
        The modules that it has referred to, and each name that occurs in code.
    scripted
        The functions and classes of ``__main__`` that it has pickled by value.
    """

    def __init__(self, names: set[str]) -> None:
        self.file = io.BytesIO()
        super().__init__(self.file)
        self.names, self.scripted = names, dict[str, Any]()

    def pickled(self, item: Any) -> bytes:
        """Return all that has been pickled, which ends with `item`."""
        self.dump(item)
        return self.file.getvalue()

    def reducer_override(self, item: Any) -> Any:
        if isinstance(item, types.CodeType):
            self._note_names(item)
            # cloudpickle would drop the name of the source file, which a traceback needs.
            return marshal.loads, (marshal.dumps(item),)
        if type(item) in _GENERATORS:
            if item is np.random.mtrand._rand:
                return getattr, (np.random.mtrand, "_rand")
            return _own_stream, (pickle.dumps(item), os.urandom(8))
        if isinstance(item, np.memmap) and isinstance(item.base, mmap.mmap) and item.mode == "r":
            order = "F" if np.isfortran(item) else "C"
            return np.memmap, (item.filename, item.dtype, "r", item.offset, item.shape, order)
        if isinstance(item, types.ModuleType):
            self.names.add(item.__name__)
        elif callable(item) and (home := _home(item)):
            if home.__name__ != "__main__":
                self.names.add(home.__name__)
                return NotImplemented if isinstance(item, type) else item.__qualname__
            self.scripted[item.__qualname__] = item
        if isinstance(item, functools._lru_cache_wrapper):
            return _cached, (item.__wrapped__, item.cache_parameters())
        return super().reducer_override(item)

    def _note_names(self, code: types.CodeType) -> None:
        self.names.update(code.co_names)
        for constant in code.co_consts:
            if isinstance(constant, types.CodeType):
                self._note_names(constant)


def _home(item: Any) -> types.ModuleType | None:
    """Return the user's module or script in which a class or a function has its name."""
    is_named = inspect.isfunction(item) or inspect.isclass(item)
    if not (is_named or inspect.getattr_static(item, "__wrapped__", None)):
        return None
    home = sys.modules.get(getattr(item, "__module__", ""))
    if not (is_users(home) or home is sys.modules["__main__"]):
        return None
    path = getattr(item, "__qualname__", "").split(".")
    found = functools.reduce(lambda owner, name: getattr(owner, name, None), path, home)
    return home if found is item else None


def _cached(function: Any, settings: dict[str, Any]) -> Any:
    return functools.lru_cache(**settings)(function)


def _own_stream(pickled: bytes, _unique: bytes) -> Any:
    """Load a random generator and seed it anew, as copies would all draw the same numbers.

    `_unique` makes each pickle differ, so a generator that a module seeds is replaced too.
    """
    generator = pickle.loads(pickled)
    if is_first_worker:
        return generator
    if isinstance(generator, random.Random):
        return random.Random()
    bits = generator.bit_generator if type(generator) is np.random.Generator else None
    return np.random.Generator(type(bits)()) if bits else np.random.RandomState()
