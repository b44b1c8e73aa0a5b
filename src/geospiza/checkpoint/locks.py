"""Locks that hold although the run's own process opens and closes the checkpoint's files.

Closing a file, as a callback that copies it does, drops every POSIX lock that the process has on
it, and those are the locks that SQLite takes. See "How To Corrupt An SQLite Database File", 2.2.
"""

import contextlib
import struct
import sys
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from geospiza.checkpoint.options import CheckpointError

# Where SQLite holds a shared lock for as long as a connection is open in WAL mode.
_HELD_BYTES = {"": (0x40000002, 510), "-shm": (128, 1)}


@contextlib.contextmanager
def sole_writer(path: Path) -> Iterator[None]:
    """Hold a lock that ends with the process, on a second file so that readers are let in."""
    lock = FileLock(f"{path.resolve()}-lock", timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise CheckpointError(
            f"the checkpoint {path} is in use by another run: wait for that one to end, or name "
            "another file"
        ) from None
    try:
        yield
    finally:
        with contextlib.suppress(OSError):
            Path(lock.lock_file).unlink()
        lock.release()


@contextlib.contextmanager
def lasting_shared_locks(path: Path) -> Iterator[None]:
    """Double SQLite's shared locks with Linux's open file description locks, which stay.

    A reader that took itself for the last connection would delete the write-ahead log.
    """
    with contextlib.ExitStack() as files:
        if sys.platform == "linux":
            import fcntl

            for ending, (start, length) in _HELD_BYTES.items():
                # Some network file systems have no such locks.
                with contextlib.suppress(OSError):
                    file = files.enter_context(open(f"{path.resolve()}{ending}", "rb"))
                    request = struct.pack("hhqqi4x", fcntl.F_RDLCK, 0, start, length, 0)
                    fcntl.fcntl(file, fcntl.F_OFD_SETLK, request)
        yield
