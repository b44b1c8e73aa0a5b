"""Digests of data: arrays, and a library's objects, such as a fitted model or a sparse matrix."""

import hashlib
import inspect
import io
import pickle
from typing import Any

import numpy as np

_MOST_ELEMENTS = 2**24
_MOST_OBJECTS = 200_000
# These hold the state of a process, and no data of the problem.
_LIVE = (
    *("concurrent.", "distributed.", "logging", "multiprocessing.", "tempfile", "tqdm."),
    *("numpy.random", "random"),
)


def digest(content: Any) -> str:
    """Return a short digest of bytes."""
    return hashlib.sha256(content).hexdigest()[:16]


def sample(array: Any) -> Any:
    """Return an array's elements in a row, evenly thinned if there are too many to read."""
    return array.reshape(-1)[:: 1 + array.size // _MOST_ELEMENTS]


def content_digest(value: Any) -> str:
    """Digest what an object would be pickled as. It is empty for one that cannot be."""
    pickler = _Steady(file := io.BytesIO(), protocol=4)
    # With no memo, it does not matter which equal parts are one object.
    pickler.fast, pickler.room = True, _MOST_OBJECTS
    try:
        pickler.dump(value)
    except Exception:
        if pickler.room > 0:
            return ""
    return digest(file.getvalue())


class _Steady(pickle.Pickler):
    """Writes the same bytes in every process. Nothing ever loads them."""

    room: int

    def persistent_id(self, item: Any) -> Any:
        self.room -= 1
        if self.room < 0:
            raise OverflowError
        kind = type(item)
        if kind in (set, frozenset):
            return " ".join(sorted(map(content_digest, item)))
        if kind is np.ndarray and not item.dtype.hasobject:
            # The padding between the fields of a record holds anything.
            columns = [item[name] for name in item.dtype.names or ()] or [item]
            return f"{item.shape} {[digest(sample(column).tobytes()) for column in columns]}"
        if kind.__module__.startswith("torch") and hasattr(kind, "detach"):
            return content_digest(item.detach().cpu().numpy())
        if inspect.isfunction(item) or inspect.isclass(item):
            return item.__name__
        return kind.__name__ if kind.__module__.startswith(_LIVE) else None
