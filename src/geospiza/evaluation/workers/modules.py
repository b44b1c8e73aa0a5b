"""Giving a worker the user's modules as the caller has them, whatever the files now say.

A worker imports each module from the source that it had when the run began, so that the import's
side effects happen and what cannot be pickled is made anew. It then replaces whatever differs from
the caller's module: a global, a class's attribute, or the code of a function.
"""

import contextlib
import importlib.machinery
import importlib.util
import inspect
import os
import pickle
import re
import sys
import time
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeAlias

from geospiza.evaluation.workers.pickling import CodePickler, is_users

State: TypeAlias = dict[Any, "bytes | State"]
"""Each member of a module, class or function: its pickle, or the state of its own members."""

_MISSING: Any = object()
_UUID = r"[\da-f]{8}(?:-?[\da-f]{4}){3}-?[\da-f]{12}"
_UNIQUE = rf"{_UUID}|\d+"
_SCRATCH_DEPTH = 3
_LOADED_AT = time.time()


class Modules:
    """The user's modules that `names` lead to. It adds the names that they mention to `names`."""

    def __init__(self, names: set[str]) -> None:
        loaded = {name: one for name, one in sys.modules.copy().items() if is_users(one)}
        self.states: dict[str, State] = {}
        while fresh := [name for name in loaded.keys() - self.states if _is_named(name, names)]:
            self.states |= {name: _state(loaded[name], name, names, ()) for name in fresh}
        self.sources: dict[str, tuple[str, bytes]] = {}
        for name, module in loaded.items() if self.states else ():
            with contextlib.suppress(OSError):
                self.sources[name] = (file := str(module.__file__)), Path(file).read_bytes()
        # The packages above them that have no file, with the folders that they stand for.
        self.namespaces: dict[str, list[str]] = {}
        for name in self.sources:
            while name := name.rpartition(".")[0]:
                if not getattr(package := sys.modules.get(name), "__file__", None):
                    self.namespaces[name] = list(getattr(package, "__path__", ()))
        self._depth, self._imported = 0, list[types.ModuleType]()

    def are_here(self) -> bool:
        """Return whether importing them in this process, as it stands, gives the caller's."""
        for name, state in self.states.items():
            module = importlib.import_module(name)
            source = self.sources.get(name, ("", b""))[1].decode(errors="replace")
            # What both the source and the caller leave empty is for an initializer to fill.
            empty = re.findall(r"(?m)^(\w+)[^=\n]*= *(?:None|\{\}|\[\])", source)
            for owner, key, value in _differences(module, name, state):
                if owner is not module or key not in empty or value not in (None, {}, []):
                    return False
        return True

    def find_spec(self, name: str, *_: Any) -> importlib.machinery.ModuleSpec | None:
        """Serve the modules to ``import``, once this is in ``sys.meta_path``."""
        if name in self.namespaces:
            spec = importlib.machinery.ModuleSpec(name, None)
            spec.submodule_search_locations = self.namespaces[name]
            return spec
        if name not in self.sources:
            return None
        file = self.sources[name][0]
        return importlib.util.spec_from_file_location(name, file, loader=_Loader(name, file, self))

    @contextlib.contextmanager
    def importing(self, module: types.ModuleType) -> Iterator[None]:
        """Restore a module when the outermost import ends, as modules may import each other."""
        self._depth += 1
        try:
            yield
            self._imported.append(module)
            while self._depth == 1 and self._imported:
                name = (done := self._imported.pop(0)).__name__
                for change in _differences(done, name, self.states.get(name, {})):
                    _assign(*change)
        finally:
            self._depth -= 1


class _Loader(importlib.machinery.SourceFileLoader):
    def __init__(self, name: str, file: str, modules: Modules) -> None:
        super().__init__(name, file)
        self.modules = modules

    def exec_module(self, module: types.ModuleType) -> None:
        code = self.source_to_code(self.modules.sources[self.name][1], self.path)
        with self.modules.importing(module):
            exec(code, vars(module))


def _is_named(module: str, names: set[str]) -> bool:
    return module in names or module.rpartition(".")[2] in names


def _state(owner: Any, home: str, names: set[str], above: tuple[int, ...]) -> State:
    state: State = {}
    for key, value in _members(owner).items():
        inner = _definition(owner, key, value, home)
        if inner is None and (pickled := _pickled(value, names)):
            state[key] = pickled
            continue
        inner = _holder(value) if inner is None else inner
        if inner is not None and id(inner) not in above:
            state[key] = _state(inner, home, names, (*above, id(inner)))
    return state


def _differences(owner: Any, home: str, state: State) -> Iterator[tuple[Any, Any, Any]]:
    """Yield the owner, the key and the caller's value of each member that differs here."""
    members = _members(owner)
    for key, part in state.items():
        ours = members.get(key, _MISSING)
        if isinstance(part, bytes):
            if _pickled(ours, set()) == part or (theirs := _loaded(part)) is _MISSING:
                continue
            if _canonical(ours) != _canonical(theirs := _with_own_scratch(ours, theirs)):
                yield owner, key, theirs
            continue
        inner = _definition(owner, key, ours, home)
        code, is_plain = part.get("__code__"), inspect.ismodule(owner) and 0 not in part
        # The file may have lost a function before the run began. One with no closure is rebuilt.
        if inner is None and isinstance(code, bytes) and is_plain:
            inner = types.FunctionType(pickle.loads(code), vars(owner))
            yield owner, key, inner
        if (inner := _holder(ours) if inner is None else inner) is not None:
            yield from _differences(inner, home, part)


def _with_own_scratch(ours: Any, theirs: Any, depth: int = _SCRATCH_DEPTH) -> Any:
    """Return the caller's value, but with this process's own scratch files."""
    if isinstance(ours, str | Path) and isinstance(theirs, str | Path):
        return ours if _is_scratch(ours, theirs) else theirs
    if depth and type(ours) is type(theirs) and _holder(ours) is not None:
        members = _members(ours)
        for key, value in _members(theirs).items():
            if (kept := _with_own_scratch(members.get(key), value, depth - 1)) is not value:
                _assign(theirs, key, kept)
    return theirs


def _is_scratch(ours: str | Path, theirs: str | Path) -> bool:
    """Return whether a name has this process's id or a UUID, or leads through a new folder."""
    is_same_form = re.sub(_UNIQUE, "", str(ours)) == re.sub(_UNIQUE, "", str(theirs))
    if is_same_form and re.search(rf"(?<!\d){os.getpid()}(?!\d)|{_UUID}", str(ours)):
        return True
    own = {Path(ours), *Path(ours).parents} - {Path(theirs), *Path(theirs).parents}
    if len(str(ours)) == len(str(theirs)) and own:
        with contextlib.suppress(OSError, ValueError):
            return min(own, key=lambda path: len(path.parts)).stat().st_ctime > _LOADED_AT
    return False


def _loaded(pickled: bytes) -> Any:
    try:
        return pickle.loads(pickled)
    except Exception:
        return _MISSING


def _pickled(value: Any, names: set[str], kind: type[CodePickler] = CodePickler) -> bytes:
    try:
        return b"" if value is _MISSING else kind(names).pickled(value)
    except Exception:
        return b""


def _canonical(value: Any) -> bytes:
    return _pickled(value, set(), _CanonicalPickler)


class _CanonicalPickler(CodePickler):
    """Gives equal values equal bytes, whatever a set's order or which strings are one object."""

    def persistent_id(self, item: Any) -> Any:
        if type(item) in (set, frozenset):
            return sorted(map(_canonical, item))
        if type(item) is types.CodeType:
            return item.co_code, item.co_consts, item.co_names, item.co_varnames, item.co_argcount
        return ascii(item).encode() if type(item) is str else None


def _definition(owner: Any, key: Any, value: Any, home: str) -> Any:
    """Return the function or class that `home` defines under `key`, less its decorator, or None."""
    if isinstance(value, property):
        value = value.fget
    elif isinstance(value, staticmethod | classmethod):
        value = value.__func__
    elif callable(value) and not (inspect.isfunction(value) or inspect.isclass(value)):
        value = inspect.getattr_static(value, "__wrapped__", None)
    if not (inspect.isfunction(value) or inspect.isclass(value)):
        return None
    name = owner.__name__ if inspect.isfunction(owner) else key
    return value if (value.__module__, value.__name__) == (home, name) else None


def _holder(value: Any) -> Any:
    """Return `value` if it may hold the user's settings beside a lock or a connection, or None."""
    is_holder = type(value) is dict or is_users(sys.modules.get(type(value).__module__))
    return value if is_holder else None


def _members(owner: Any) -> dict[Any, Any]:
    """Return an object's attributes or a dict's items, and a function's closure by position."""
    if type(owner) is dict:
        return dict(owner)
    attributes = getattr(owner, "__dict__", {}).items()
    members = {key: one for key, one in attributes if not key.endswith("__") or callable(one)}
    if inspect.isfunction(owner):
        members |= {key: getattr(owner, key) for key in ("__code__", "__defaults__")}
        members["__kwdefaults__"] = owner.__kwdefaults__
        for at, cell in enumerate(owner.__closure__ or ()):
            with contextlib.suppress(ValueError):
                members[at] = cell.cell_contents
    return members


def _assign(owner: Any, key: Any, value: Any) -> None:
    if type(owner) is dict:
        owner[key] = value
    elif isinstance(key, int):
        owner.__closure__[key].cell_contents = value
    elif inspect.isclass(owner):
        type.__setattr__(owner, key, value)
    else:
        object.__setattr__(owner, key, value)
