"""Finding and ending all that a worker started, also after its parent has gone."""

import contextlib
import ctypes
import os
import signal
import struct
import sys
from collections.abc import Container
from typing import Any

import psutil

_MARK = "GEOSPIZA_WORKER"
_PR_SET_CHILD_SUBREAPER = 36
_JOB_EXTENDED_LIMITS, _KILL_ON_JOB_CLOSE, _DIE_ON_UNHANDLED_EXCEPTION = 9, 0x2000, 0x400


def adopt_orphans() -> None:
    """On Linux, become the parent of each descendant whose own parent ends. See prctl(2)."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))


def reap_orphans(workers: Container[int | None]) -> None:
    """Clear away the adopted processes that have ended."""
    if sys.platform == "linux":
        with contextlib.suppress(ChildProcessError):
            peek = os.WEXITED | os.WNOHANG | os.WNOWAIT
            while (ended := os.waitid(os.P_ALL, 0, peek)) and ended.si_pid not in workers:
                os.waitpid(ended.si_pid, 0)


def mark_descendants() -> None:
    """In a worker, make all that it starts known as its own."""
    if sys.platform == "win32":
        # Windows ends a job's processes as its last handle closes, which is when the worker ends.
        kernel = ctypes.WinDLL("kernel32")
        job = ctypes.c_void_p(kernel.CreateJobObjectW(None, None))
        # Without the second flag, a program that crashes would wait behind a dialog.
        flags = _KILL_ON_JOB_CLOSE | _DIE_ON_UNHANDLED_EXCEPTION
        limits = struct.pack("qqINNINII6Q4N", 0, 0, flags, *[0] * 16)
        kernel.SetInformationJobObject(job, _JOB_EXTENDED_LIMITS, limits, len(limits))
        kernel.AssignProcessToJobObject(job, ctypes.c_void_p(-1))
    else:
        # Not a session, which Linux would schedule as a group of its own, whatever its `nice`.
        os.setpgid(0, 0)
        os.environ[_MARK] = str(os.getpid())


def kill_descendants(worker: int | None = None) -> None:
    """In the fork server, kill a worker and all that it started, or with None every worker's."""
    killed: set[Any] = set()
    # One of them may start another before it is killed.
    while family := set(_family(worker)) - killed:
        killed |= family
        for process in family:
            with contextlib.suppress(psutil.Error):
                process.kill()
    if worker and sys.platform != "win32":
        with contextlib.suppress(OSError):
            os.killpg(worker, signal.SIGKILL)


def _family(worker: int | None) -> list[Any]:
    if worker is None:
        return list(psutil.Process().children(recursive=True))
    family: list[Any] = []
    for child in psutil.Process().children():
        with contextlib.suppress(psutil.Error):
            if child.pid == worker or child.environ().get(_MARK) == str(worker):
                family += child, *child.children(recursive=True)
    return family
