"""Digests of this package's source, as this process imported it.

An upgrade can replace the files under a running process. So their state is noted when the package
is first imported, and a file that has changed since then has no digest.
"""

import functools
import hashlib
import os
import re
from collections.abc import Iterator

_PACKAGE = os.path.dirname(os.path.dirname(__file__))
_IMPORT = re.compile(rb"^from (geospiza[\w.]*) import", re.MULTILINE)


def digest(module: str) -> bytes | None:
    """Digest `module` and all that it imports from this package, unless any of it has changed."""
    return _digest(_files_of(module))


def package_digest() -> bytes | None:
    """Digest the whole package, unless any of it has changed."""
    return _digest(sorted(_AT_IMPORT))


def _digest(waiting: list[str]) -> bytes | None:
    hashes = {}
    try:
        while waiting:
            if (path := waiting.pop()) not in hashes:
                hashes[path], imported = _read(path)
                if _state(path) != _AT_IMPORT[path]:
                    return None
                waiting += imported
    except OSError:
        return None
    return hashlib.sha256(b"".join(hashes.values())).digest() if hashes else None


@functools.cache
def _read(path: str) -> tuple[bytes, list[str]]:
    """Return a file's hash, and the files that it imports."""
    with open(path, "rb") as file:
        source = file.read()
    imported = [other for name in _IMPORT.findall(source) for other in _files_of(name.decode())]
    return hashlib.sha256(source).digest(), imported


def _files_of(module: str) -> list[str]:
    """Return a module's file, or the files directly in a package."""
    place = os.path.join(os.path.dirname(_PACKAGE), *module.split("."))
    if place + ".py" in _AT_IMPORT:
        return [place + ".py"]
    return sorted(path for path in _AT_IMPORT if os.path.dirname(path) == place)


def _state(path: str) -> tuple[int, ...]:
    status = os.stat(path)
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size


def _all_files() -> Iterator[str]:
    for folder, inner, names in os.walk(_PACKAGE):
        inner[:] = (name for name in inner if name != "__pycache__")
        # An editor's lock file, such as ".#jit.py", is a link to nowhere.
        yield from (os.path.join(folder, name) for name in names if re.fullmatch(r"\w+\.py", name))


_AT_IMPORT = {path: _state(path) for path in _all_files()}
