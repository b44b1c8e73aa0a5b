"""Writing a file so that a failure halfway leaves the old one whole."""

import os
import shutil
import uuid
from pathlib import Path


def check_writable(path: str | os.PathLike[str]) -> None:
    """Refuse a file that is read-only, or that a program such as Excel has locked on Windows."""
    try:
        if os.path.isfile(path):
            os.close(os.open(path, os.O_WRONLY))
    except PermissionError as error:
        why = (
            "it is read-only, or another program has it open; close it there, or name another file"
        )
        raise PermissionError(error.errno, why, os.fspath(path)) from None


def write_atomically(path: str | os.PathLike[str], content: bytes) -> None:
    """Put `content` at `path` in one step. A link is followed, and permissions are kept."""
    if Path(path).exists() and not Path(path).is_file():
        # A pipe or a device must be written to, never replaced.
        Path(path).write_bytes(content)
        return
    check_writable(path)
    target = Path(path).resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        if draft.exists():
            draft.unlink()
