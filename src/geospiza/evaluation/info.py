"""The run's copy of an outcome's ``info``."""

import functools
import json
import sys
from collections.abc import Callable, Mapping
from typing import Any, Protocol

import numpy as np

from geospiza.core.arrays import Array
from geospiza.files.json_values import jsonable

# A larger value is the first to go when memory is short, and a checkpoint stores it as bytes.
_SMALL_BYTES = 2048
_SCALARS = frozenset({float, int, bool, np.float64})


class ArrayStore(Protocol):
    """Keeps each distinct array once."""

    def put_array(self, array: Array) -> str:
        """Keep an array, and return its key."""

    def get_array(self, key: str) -> Array:
        """Return the array that has this key."""


class Info(dict[str, Any]):
    """What else an evaluation gave, by name. A checkpoint keeps it as JSON, and so as data."""

    _stored: str | None = None

    @classmethod
    def copied(cls, info: Mapping[str, Any]) -> "Info":
        """Copy its arrays and containers too, which an objective may fill again."""
        copy = cls(info)
        if _SCALARS.issuperset(map(type, copy.values())):
            copy.nbytes = 0
            return copy
        return cls(_with_arrays(dict(copy), np.ndarray.copy))

    @functools.cached_property
    def nbytes(self) -> int:
        """About how much memory its large values take."""
        return sum(size for size in map(_size, self.values()) if size > _SMALL_BYTES)

    def small_part(self) -> "Info":
        """Return it without its large values."""
        return Info({name: one for name, one in self.items() if _size(one) <= _SMALL_BYTES})

    def to_json(self, store: ArrayStore | None = None) -> str:
        """Return it as JSON, with the type of each array of numbers under "$arrays".

        A large array goes into the `store`, and only its key is written, under "$array".
        """

        def stored(array: Array) -> Any:
            is_large = array.nbytes > _SMALL_BYTES and array.dtype.kind in "biufc"
            return {"$array": store.put_array(array)} if store and is_large else array

        if store and self._stored:
            return self._stored
        plain = _with_arrays(dict(self), stored)
        types = {
            str(name): value.dtype.name
            for name, value in plain.items()
            if isinstance(value, np.ndarray) and value.dtype.kind in "biuf"
        }
        text = json.dumps(jsonable(plain) | ({"$arrays": types} if types else {}))
        # Each snapshot would otherwise digest the large arrays again.
        self._stored = text if store and self.nbytes else None
        return text

    @classmethod
    def from_json(cls, text: str, store: ArrayStore | None = None) -> "Info":
        """Undo `to_json`, as far as can be. With no `store`, a note stands for a large array."""

        def fetched(fields: dict[str, Any]) -> Any:
            if fields.keys() != {"$array"}:
                return fields
            return store.get_array(fields["$array"]) if store else "(a large array)"

        info = cls(json.loads(text, object_hook=fetched))
        for name, dtype in info.pop("$arrays", {}).items():
            info[name] = np.array(info[name], dtype)
        return info


def _with_arrays(item: Any, change: Callable[[Array], Any]) -> Any:
    """Return a copy of nested containers, with each array changed."""
    if type(item) is dict:
        return {key: _with_arrays(value, change) for key, value in item.items()}
    if type(item) in (list, tuple, set):
        return type(item)(_with_arrays(value, change) for value in item)
    return change(item) if isinstance(item, np.ndarray) else item


def _size(item: Any) -> int:
    if isinstance(item, dict | list | tuple | set):
        return sum(map(_size, item.values() if isinstance(item, dict) else item))
    return int(getattr(item, "nbytes", 0)) or sys.getsizeof(item)
