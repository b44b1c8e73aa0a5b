"""An engine's state as bytes: JSON for its structure, and then the contents of its arrays.

The bytes hold no code. Loading makes only containers, arrays and the objects that searches are made
of. Anything else, such as a user's operator, is an anchor: a name for an object that the resuming
call has made again. Sharing between objects, and between views of one array, is kept.

Plain data, with no such objects, is part of the checkpoint's format, and any release must load it.
"""

import enum
import functools
import importlib
import inspect
import json
import os
import re
import struct
import zlib
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.lib.format import descr_to_dtype, dtype_to_descr

from geospiza.core import sources
from geospiza.core.arrays import Array
from geospiza.core.threads import Team
from geospiza.evaluation.info import ArrayStore, Info

_HEADER = struct.Struct("<IQ")
_SCALARS = frozenset({type(None), bool, int, float, str})
_COLLECTIONS = {kind.__name__: kind for kind in (list, tuple, set, frozenset)}
# Longer text, such as a traceback, is stored once however often it occurs.
_LONGEST_REPEATED = 80
# A file may name nothing that starts a process, writes a file or turns text into code.
_CLASS_HOMES = re.compile(
    r"geospiza\.(?!spaces\.(program|trees\.(?!genes))"
    r"|core\.numba|evaluation\.(command|workers)|run\.(known|restoring|resume|search_file))"
    r"(algorithms|core|evaluation|formulas|lcs|operators|places|results|rules|run|spaces|tsp|vrp)"
    r"\.[\w.]+"
)
_FUNCTION_HOMES = ("geospiza.algorithms.", "geospiza.operators.")


class UnsavableError(TypeError):
    """The state holds something that is neither plain data, this package's, nor an anchor."""


class OutdatedError(Exception):
    """The snapshot was made by other code than this."""


def is_ours(thing: Any) -> bool:
    """Return whether a class or function belongs to this package."""
    module = str(getattr(thing, "__module__", ""))
    # Those classes extend Numba's, and count as Numba's.
    return module.startswith("geospiza.") and not module.startswith("geospiza.core.numba.")


def attributes(instance: Any, leaving_out: Iterable[str] = ()) -> dict[str, Any]:
    """Return an object's attributes, without the cached properties that it can compute again."""
    state: Any = object.__getstate__(instance)
    parts = state if isinstance(state, tuple) else (state,)
    return {
        name: value
        for part in parts
        for name, value in (part or {}).items()
        if name not in leaving_out
        and not isinstance(getattr(type(instance), name, None), functools.cached_property)
    }


def find_anchors(given: Mapping[str, Any], fresh: Mapping[str, Any]) -> dict[str, Any]:
    """Return by path all that is reached from `given`, and what cannot be saved of `fresh`."""
    anchors = dict(_walk(given))
    return anchors | {path: item for path, item in _walk(fresh) if _parts(item) is None}


def holds(roots: Mapping[str, Any], kind: type) -> bool:
    """Return whether an instance of `kind` is reached from `roots`."""
    return any(isinstance(item, kind) for _, item in _walk(roots))


def foreign(root: Any) -> list[Any]:
    """Return what our own objects hold that is neither plain data nor ours."""
    return [item for _, item in _walk({"": root}) if _parts(item) is None and not is_ours(item)]


def _walk(roots: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    waiting, seen = deque(roots.items()), set()
    while waiting:
        path, item = waiting.popleft()
        if type(item) not in _SCALARS:
            yield path, item
            if id(item) not in seen:
                seen.add(id(item))
                parts = _parts(item) or ()
                waiting += (
                    (f"{path}.{key}", part) for key, part in parts if type(part) not in _SCALARS
                )


def _parts(item: Any) -> Iterable[tuple[Any, Any]] | None:
    """Return what an object holds, or None if it is not of a kind that can be saved."""
    if type(item) is np.ndarray:
        return enumerate(item.flat) if item.dtype == object else ()
    if type(item) is dict:
        return enumerate(item.values())
    if type(item) in (list, tuple, deque) or (isinstance(item, tuple) and is_ours(type(item))):
        return enumerate(item)
    if type(item) is Info:
        return ()
    if isinstance(item, np.generic | np.dtype | enum.Enum | bytes | bytearray | set | slice):
        return ()
    return attributes(item).items() if is_ours(type(item)) and type(item) is not Team else None


def dump(
    state: Any, anchors: Mapping[str, Any] | None = None, store: ArrayStore | None = None
) -> bytes:
    """Return `state` as bytes: for this code alone, or with no `anchors` as plain data.

    The large arrays of infos go into the `store`, if there is one.
    """
    writer = _Writer(anchors, store)
    stamp = None if anchors is None else _stamp()
    structure = json.dumps([stamp, writer.write(state)], separators=(",", ":")).encode()
    checksum = zlib.crc32(structure)
    for content in writer.contents:
        checksum = zlib.crc32(content, checksum)
    return b"".join([_HEADER.pack(checksum, len(structure)), structure, *writer.contents])


def load(
    saved: bytes, anchors: Mapping[str, Any] | None = None, store: ArrayStore | None = None
) -> Any:
    """Return the state that `dump` saved. Damage is a ValueError."""
    body = memoryview(saved)[_HEADER.size :]
    if len(saved) < _HEADER.size or zlib.crc32(body) != _HEADER.unpack_from(saved)[0]:
        raise ValueError("the snapshot's checksum is wrong")
    length = _HEADER.unpack_from(saved)[1]
    stamp, root = json.loads(bytes(body[:length]))
    if anchors is not None and stamp != _stamp():
        raise OutdatedError("another version of Geospiza wrote it")
    return _Reader(anchors, body[length:], store).read(root)


@functools.cache
def _stamp() -> str:
    """Digest the package. A change anywhere, in a kernel too, may change what an array means."""
    # If the files have changed since they were imported, no other process has this code.
    return (sources.package_digest() or os.urandom(8)).hex()[:16]


@functools.cache
def _look_up(module: str, name: str) -> Any:
    """Return the class, kernel or function with this name, or None if no snapshot may hold it."""
    if not _CLASS_HOMES.fullmatch(module):
        return None
    found = getattr(importlib.import_module(module), name, None)
    is_allowed = not inspect.isfunction(found) or module.startswith(_FUNCTION_HOMES)
    return found if is_allowed and getattr(found, "__module__", None) == module else None


class _Writer:
    """Turns objects into nested lists, each with its kind first. Both sides number them alike."""

    def __init__(self, anchors: Mapping[str, Any] | None, store: ArrayStore | None) -> None:
        self.is_plain, self.store = anchors is None, store
        self.paths = {id(item): path for path, item in reversed(list((anchors or {}).items()))}
        # Holding on to each object keeps its id from being used again.
        self.seen: dict[int, tuple[int, Any]] = {}
        self.contents: list[Any] = []

    def write(self, item: Any) -> Any:
        if type(item) in _SCALARS and not (type(item) is str and len(item) > _LONGEST_REPEATED):
            return item
        if id(item) in self.seen:
            return ["again", self.seen[id(item)][0]]
        self.seen[id(item)] = len(self.seen), item
        if id(item) in self.paths:
            return ["anchor", self.paths[id(item)]]
        if type(item) is np.ndarray:
            return self._array(item)
        return self._builtin(item) or self._own(item)

    def _all(self, items: Iterable[Any]) -> list[Any]:
        return [self.write(item) for item in items]

    def _builtin(self, item: Any) -> list[Any] | None:
        kind = type(item)
        if kind in (list, tuple, set, frozenset):
            return [kind.__name__, self._all(item)]
        if kind is dict:
            return ["dict", self._all(part for pair in item.items() for part in pair)]
        if kind is deque:
            return ["deque", item.maxlen, self._all(item)]
        if kind in (slice, range):
            return [kind.__name__, self._all((item.start, item.stop, item.step))]
        if kind in (bytes, bytearray):
            return [kind.__name__, item.hex()]
        if isinstance(item, np.generic):
            return ["scalar", self.write(np.array(item))]
        if isinstance(item, np.dtype):
            return ["dtype", self.write(dtype_to_descr(item))]
        if kind is Info:
            return ["info", item.to_json(self.store)]
        return ["text", item] if kind is str else None

    def _array(self, array: Array) -> list[Any]:
        if array.dtype == object:
            return ["objects", array.shape, self._all(array.flat)]
        whole = array
        while type(whole.base) is np.ndarray:
            whole = whole.base
        form = [self.write(dtype_to_descr(array.dtype)), array.shape, array.flags.writeable]
        if whole is not array and whole.flags.forc and array.size:
            offset = array.ctypes.data - whole.ctypes.data
            return ["view", *form, self.write(whole), offset, array.strides]
        order: Any = "F" if array.flags.fnc else "C"
        self.contents.append(array.ravel(order).view(np.uint8).data)
        return ["array", *form, order]

    def _own(self, item: Any) -> list[Any]:
        named = item if hasattr(item, "__qualname__") else type(item)
        module, name = getattr(named, "__module__", ""), named.__qualname__
        if self.is_plain or _look_up(module, name) is not named or type(item) is Team:
            raise UnsavableError(f"a checkpoint cannot hold {item!r}")
        if named is item:
            return ["name", module, name]
        if isinstance(item, enum.Enum):
            return ["member", module, name, item.name]
        if isinstance(item, tuple):
            return ["record", module, name, self._all(item)]
        state = item.__getstate__() if hasattr(item, "__setstate__") else attributes(item)
        return ["object", module, name, self.write(state)]


class _Reader:
    """Undoes `_Writer`."""

    def __init__(
        self, anchors: Mapping[str, Any] | None, contents: memoryview, store: ArrayStore | None
    ) -> None:
        self.anchors, self.contents, self.store = anchors, contents, store
        self.seen: list[Any] = []

    def read(self, node: Any) -> Any:
        if type(node) is not list:
            return node
        kind, *fields = node
        if kind == "again":
            return self.seen[fields[0]]
        number = len(self.seen)
        self.seen.append(None)
        self.seen[number] = self._build(kind, *fields)
        return self.seen[number]

    def _all(self, nodes: list[Any]) -> list[Any]:
        return [self.read(node) for node in nodes]

    def _build(self, kind: str, first: Any, *rest: Any) -> Any:
        match kind:
            case "list" | "tuple" | "set" | "frozenset":
                return _COLLECTIONS[kind](self._all(first))
            case "dict":
                flat = self._all(first)
                return dict(zip(flat[::2], flat[1::2], strict=True))
            case "deque":
                return deque(self._all(*rest), first)
            case "slice" | "range":
                return (slice if kind == "slice" else range)(*self._all(first))
            case "bytes" | "bytearray":
                return (bytes if kind == "bytes" else bytearray).fromhex(first)
            case "text":
                return first
            case "info":
                return Info.from_json(first, self.store)
            case "scalar":
                return self.read(first)[()]
            case "dtype":
                return descr_to_dtype(self.read(first))
            case "objects":
                return np.fromiter(self._all(*rest), object).reshape(first)
            case "array" | "view":
                return self._array(first, *rest)
            case "anchor":
                if self.anchors is None or first not in self.anchors:
                    raise OutdatedError(f"this call has no {first}")
                return self.anchors[first]
        if self.anchors is None or (named := _look_up(first, rest[0])) is None:
            raise ValueError(f"it names {first}.{rest[0]}, which is no part of a search")
        return self._own(kind, named, *rest[1:])

    def _array(self, descr: Any, shape: list[int], writeable: bool, *where: Any) -> Array:
        dtype = descr_to_dtype(self.read(descr))
        if dtype.hasobject:
            raise ValueError("the snapshot holds an array of addresses")
        if len(where) == 1:
            flat = np.frombuffer(self.contents, dtype, int(np.prod(shape)))
            self.contents = self.contents[flat.nbytes :]
            array = flat.reshape(shape, order=where[0]).copy(where[0])
        else:
            whole, offset, strides = self._all(list(where[:1])) + list(where[1:])
            array = np.ndarray(shape, dtype, whole.ravel("K").view(np.uint8), offset, strides)
        array.flags.writeable = writeable
        return array

    def _own(self, kind: str, named: Any, content: Any = None) -> Any:
        if kind == "name":
            return named
        if kind == "member":
            return named[content]
        if kind == "record":
            return tuple.__new__(named, self._all(content))
        # Its attributes may lead back to it.
        self.seen[-1] = instance = named.__new__(named)
        state = self.read(content)
        if hasattr(instance, "__setstate__"):
            instance.__setstate__(state)
        else:
            assign(instance, state)
        return instance


def assign(instance: Any, state: Mapping[str, Any]) -> None:
    """Set an object's attributes, frozen or not, and drop what it had cached."""
    for name in getattr(instance, "__dict__", {}).keys() - attributes(instance).keys():
        del instance.__dict__[name]
    for name, value in state.items():
        object.__setattr__(instance, name, value)
