"""Finding and starting a program, which Windows does in its own way."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from geospiza.evaluation.errors import CommandError

_WINDOWS = sys.platform == "win32"
_BATCH_ENDINGS = (".bat", ".cmd")
_ENDINGS = (".com", ".exe", *_BATCH_ENDINGS) if _WINDOWS else ()
# cmd.exe takes the first kind for plain text between double quotes, and the second nowhere.
_NEEDS_QUOTES = re.compile(r"[\s&|<>^()]|^$")
_ALWAYS_CODE = re.compile(r'["\r\n]|%\w+[%:]')


def program_in(folder: Path, word: str) -> Path | None:
    """Return the file that `word` names in `folder`. On Windows, "solve" may be "solve.exe"."""
    return next(filter(os.path.isfile, (folder / (word + end) for end in (*_ENDINGS, ""))), None)


def executable(word: str) -> str | None:
    """Return the whole path of a program that the system can start, or None."""
    found = shutil.which(word)
    # Windows takes any file for executable, but cannot start a script by its first line.
    is_program = not _WINDOWS or str(found).lower().endswith(_ENDINGS)
    return os.path.abspath(found) if found and is_program else None


def start(arguments: list[str], **options: Any) -> "subprocess.Popen[bytes]":
    """Start a program, which gets each argument as text. The options are those of ``Popen``."""
    try:
        if _WINDOWS and arguments[0].lower().endswith(_BATCH_ENDINGS):
            # Windows hands a batch file's arguments to its shell in any case.
            return subprocess.Popen(batch_line(arguments), shell=True, **options)
        return subprocess.Popen(arguments, **options)
    except OSError as error:
        raise CommandError(f"cannot run {arguments[0]}: {error.strerror}") from None


def batch_line(arguments: list[str]) -> str:
    """Return a line for cmd.exe in which no argument is taken for code."""
    for word in filter(_ALWAYS_CODE.search, arguments):
        raise CommandError(
            f"a batch file cannot be given {word!r}, as Windows would take it for code; "
            "pass the value in a template"
        )
    return " ".join(f'"{word}"' if _NEEDS_QUOTES.search(word) else word for word in arguments)


def as_typed(arguments: list[str]) -> str:
    """Return a command as a user of this system would type it."""
    return subprocess.list2cmdline(arguments) if _WINDOWS else shlex.join(arguments)
