"""The files that a command depends on, which are part of the objective's identity."""

import contextlib
import glob
import hashlib
import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from geospiza.evaluation.commands.templates import HERE, Template

WRITTEN = "written-by-the-program.txt"
"""In the folder of the calls, the list of named files that have turned out not to be inputs."""

_ANY = "\0"
_PATH_START = re.compile(r"""(?:^|(?<=[\s"'=,:;<>(@]))(?:/|[A-Za-z]:[\\/]|\\\\(?=\w))""")
_PATH_END = re.compile(r"""$|[\s"',:;<>|&)]""")
_LONGEST_PATH = 1000


def named_in(argument: Template, here: Path) -> Iterator[Path]:
    """Yield the paths that an argument names by ``{here}``, and the files that it names in full.

    A path may be only a part of the argument, and a parameter in it stands for any text. One by
    ``{here}`` may be a folder, or may not exist yet.
    """
    marks = (part if isinstance(part, str) else part[0] for part in argument.parts)
    text = "".join(
        mark if at % 2 == 0 else str(here) if mark == HERE else _ANY
        for at, mark in enumerate(marks)
    )
    starts = {found.start() for found in _PATH_START.finditer(text)}
    starts |= {found.start() for found in re.finditer(re.escape(str(here)), text)}
    for start in sorted(starts):
        rest = text[start : start + _LONGEST_PATH]
        if rest.startswith(("/dev/", "/proc/")) and not rest.startswith("/dev/shm/"):
            continue
        is_here = rest.startswith(str(here))
        ends = [end.start() for end in _PATH_END.finditer(rest, len(str(here)) * is_here)]
        for name in (rest[:end] for end in ends):
            if _ANY in name:
                paths = map(Path, sorted(glob.glob(glob.escape(name).replace(_ANY, "*"))))
                yield from (path for path in paths if path.is_file())
                continue
            is_inside = is_here and here in Path(os.path.abspath(name)).parents
            is_shortest = len(name) == ends[0]
            if os.path.isfile(name) or (is_inside and (is_shortest or os.path.isdir(name))):
                yield Path(name)


def digest(path: Path, left_out: Collection[str] = ()) -> str:
    """Return a digest of a file, or of a folder less the paths that begin as `left_out` do."""
    if path.is_file():
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    inner = (one for one in _files_in(path) if not str(one).startswith(tuple(left_out)))
    digests = [(one.relative_to(path).as_posix(), digest(one)) for one in inner]
    return hashlib.sha256(ascii(digests).encode()).hexdigest()


def stamp(path: Path) -> list[tuple[int, int]]:
    """Return what changes when a file, or any in a folder, is written. It is empty for no file."""
    with contextlib.suppress(OSError):
        stats = map(os.stat, _files_in(path) if path.is_dir() else [path])
        return [(one.st_mtime_ns, one.st_size) for one in stats]
    return []


def _files_in(folder: Path) -> list[Path]:
    files = (one for one in folder.rglob("*") if one.is_file())
    return sorted(one for one in files if not {"__pycache__", ".git"} & set(one.parts))
