"""Telling whether a call poses the same problem as the one that a checkpoint recorded."""

import bisect
import dataclasses
import dis
import functools
import hashlib
import inspect
import os
import re
import sys
import sysconfig
import types
from collections import deque
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from geospiza.checkpoint.snapshot import attributes, foreign, is_ours

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
_LIBRARIES = (sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"))
_PLAIN = (type(None), bool, int, float, complex, str, bytes, range, np.generic)
_MOST_NAMED, _MOST_PARTS = 2000, 100_000
_MOST_SAMPLED = 2**24
_ABSENT = object()


def describe(value: Any) -> str:
    """Return settings or data as text that is the same in every process and release.

    Settings show only what is not the default, so that a release can add to them.
    """
    if dataclasses.is_dataclass(value) and is_ours(type(value)):
        texts = {one: describe(getattr(value, one.name)) for one in dataclasses.fields(value)}
        chosen = (f"{f.name}={text}" for f, text in texts.items() if text != describe(f.default))
        return f"{type(value).__name__}({', '.join(chosen)})"
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key!r}: {describe(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(describe, value)) + "]"
    if isinstance(value, set | frozenset):
        return "{" + ", ".join(sorted(map(describe, value))) + "}"
    if (array := _as_array(value)) is not None:
        return f"data of shape {array.shape}, checksum {_array_digest(array)}"
    if isinstance(value, _PLAIN) or is_ours(type(value)):
        with np.printoptions(threshold=sys.maxsize, floatmode="unique"):
            return _ADDRESS.sub("", repr(value.item() if isinstance(value, np.generic) else value))
    if isinstance(value, os.PathLike):
        return repr(os.fspath(value))
    return f"<{getattr(value, '__name__', type(value).__name__)}>"


def fingerprint(roots: Mapping[str, Any]) -> dict[str, str]:
    """Return a digest, by a path such as ``f.SCALE``, of each piece of code and data in reach.

    It follows the user's own functions to the globals, closures, defaults and attributes that they
    name. A library's code and objects count by their names alone: a resume also evaluates the
    stored best again, which shows what reading code cannot.
    """
    parts = list(_Traversal(roots).parts.items())
    rest = {"other data in reach": digest(repr(parts[_MOST_NAMED:]).encode())}
    return dict(parts[:_MOST_NAMED]) | (rest if len(parts) > _MOST_NAMED else {})


def users_parts(name: str, settings: Any) -> dict[str, Any]:
    """Return the user's functions and objects in a space or an algorithm, as roots to fingerprint.

    Our own attributes are left out, and no name depends on them, so that a release may change them.
    """
    parts: dict[str, list[Any]] = {}
    for part in {id(part): part for part in foreign(settings)}.values():
        own_name = getattr(part, "__name__", type(part).__name__)
        parts.setdefault(f"{name}.{own_name}", []).append(part)
    return parts


def _as_array(value: Any) -> Any:
    is_table = type(value).__module__.startswith("pandas") and hasattr(value, "to_numpy")
    return np.asarray(value) if is_table or isinstance(value, np.ndarray) else None


def digest(content: Any) -> str:
    """Return a short digest of bytes."""
    return hashlib.sha256(content).hexdigest()[:16]


def _array_digest(array: Any) -> str:
    """Digest an array. A large one also gets the digest of a sample, which format 1 has alone."""
    flat = array.reshape(-1)
    digests = [
        digest(describe(part.tolist()).encode() if array.dtype.hasobject else _bytes_of(part))
        for part in [flat[:: 1 + flat.size // _MOST_SAMPLED]]
        + [flat] * (flat.size >= _MOST_SAMPLED)
    ]
    return ", of all ".join(digests)


def _bytes_of(array: Any) -> Any:
    return np.ascontiguousarray(array).view(np.uint8)


def _is_users(module: str | None) -> bool:
    if module in sys.builtin_module_names or str(module).startswith("geospiza"):
        return False
    file = getattr(sys.modules.get(module or ""), "__file__", None) or ""
    return module == "__main__" or not (file.startswith(_LIBRARIES) or "-packages" in file)


def _objects_in(path: str, container: Any) -> Iterator[tuple[str, Any]]:
    """Yield what `describe` does not spell out in full."""
    for key, item in container.items() if isinstance(container, Mapping) else enumerate(container):
        if isinstance(item, Mapping | list | tuple):
            yield from _objects_in(f"{path}[{describe(key)}]", item)
        elif not (isinstance(item, _PLAIN) or (type(item) is np.ndarray and item.dtype != object)):
            yield f"{path}[{describe(key)}]", item


def _instructions(code: types.CodeType) -> Iterator[tuple[str, Any]]:
    """Yield what a function and those inside it do, without line numbers or docstrings."""
    steps = [one for one in dis.get_instructions(code) if one.opname not in ("NOP", "EXTENDED_ARG")]
    offsets = [one.offset for one in steps]
    for one in steps:
        if isinstance(one.argval, types.CodeType):
            yield from _instructions(one.argval)
        else:
            is_jump = one.opcode in dis.hasjrel
            yield one.opname, bisect.bisect_left(offsets, one.argval) if is_jump else one.argval


class _Traversal:
    """Visits values breadth first, and users' objects again whenever more code names more."""

    def __init__(self, roots: Mapping[str, Any]) -> None:
        self.parts: dict[str, str] = {}
        self.names = {"__call__", "start", "ask", "tell", "cross", "mutate", "select", "scale"}
        self.owners: list[tuple[str, Any, set[str]]] = []
        self.waiting, seen = deque(roots.items()), {}
        while self.waiting and len(self.parts) < _MOST_PARTS:
            path, value = self.waiting.popleft()
            if isinstance(value, _PLAIN) or id(value) not in seen:
                seen[id(value)] = value
                self.parts[path] = digest(self._visit(path, value).encode(errors="replace"))
            if not self.waiting:
                self._open_owners()

    def _visit(self, path: str, value: Any) -> str:
        if isinstance(value, types.FunctionType):
            return self._function(path, value)
        if isinstance(value, Mapping | list | tuple):
            self.waiting += _objects_in(path, value)
        elif isinstance(value, np.ndarray):
            self.waiting += _objects_in(path, value.tolist() if value.dtype == object else ())
        elif _as_array(value) is not None:
            labels = [np.asarray(axis) for axis in getattr(value, "axes", ())]
            return describe([value, *labels])
        elif not isinstance(value, _PLAIN):
            self._follow(path, value)
        return type(value).__name__ if is_ours(type(value)) else describe(value)

    def _function(self, path: str, function: types.FunctionType) -> str:
        reached = dict(function.__kwdefaults__ or {})
        reached |= {f"default {at}": item for at, item in enumerate(function.__defaults__ or ())}
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        reached |= {name: cell.cell_contents for name, cell in cells if cell != types.CellType()}
        text = function.__qualname__
        if _is_users(function.__globals__.get("__name__")):
            steps = list(_instructions(function.__code__))
            text = describe(steps)
            self.names |= {name for step, name in steps if step.endswith(("_ATTR", "_METHOD"))}
            used = (name for step, name in steps if step == "LOAD_GLOBAL")
            reached |= {n: function.__globals__[n] for n in used if n in function.__globals__}
        self.waiting += ((f"{path}.{name}", item) for name, item in reached.items())
        return text

    def _follow(self, path: str, value: Any) -> None:
        """Queue what an object leads to, unless it is a library's."""
        home = value.__name__ if inspect.ismodule(value) else getattr(value, "__module__", None)
        names: Any = ()
        if isinstance(value, functools.partial):
            names = "func", "args", "keywords"
        elif isinstance(value, types.MethodType):
            names = "__func__", "__self__"
        elif isinstance(value, property):
            names = ("fget",)
        elif inspect.getattr_static(value, "__wrapped__", None) is not None:
            names = ("__wrapped__",)
        elif is_ours(type(value)):
            names = attributes(value)
        elif type(value).__name__.endswith("Namespace") or (home and _is_users(home)):
            fields = dataclasses.fields(value) if dataclasses.is_dataclass(value) else ()
            self.names |= {field.name for field in fields}
            self.owners.append((path, value, set()))
        self.waiting += ((f"{path}.{name}", getattr(value, name)) for name in names)

    def _open_owners(self) -> None:
        for path, owner, opened in self.owners:
            for name in sorted(self.names - opened):
                found = inspect.getattr_static(owner, name, _ABSENT)
                if isinstance(found, types.MemberDescriptorType):
                    found = getattr(owner, name, _ABSENT)
                if found is not _ABSENT:
                    self.waiting.append((f"{path}.{name}", found))
            opened |= self.names
