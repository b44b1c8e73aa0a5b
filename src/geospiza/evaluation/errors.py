"""Failures that happened in another process, or in an earlier call."""

import signal
import subprocess
import sys
import time
import traceback

SHUTDOWN_SECONDS = 2.0
"""How long a call that a signal ended waits to count as failed, in case the run is ended too."""

# Windows reports a crash as an exit status with its top bits set: an NTSTATUS code.
_FIRST_CRASH, _CONSOLE_CLOSED = 0xC0000000, 0xC000013A
_CRASHES = {
    0xC0000005: "access violation",
    0xC00000FD: "stack overflow",
    0xC0000135: "a DLL was not found",
}
# SIGHUP, SIGINT, SIGKILL and SIGTERM, as Python and as a shell report them.
_SIGNALLED = [code for number in (1, 2, 9, 15) for code in (-number, 128 + number)]
TERMINATED = frozenset([*_SIGNALLED, _CONSOLE_CLOSED])


class ElsewhereError(Exception):
    """An exception that is known by its text: its last line, and its traceback."""

    def __init__(self, line: str, trace: str) -> None:
        super().__init__(line, trace)
        self.line, self.trace = line, trace

    def __str__(self) -> str:
        return "\n" + self.trace.rstrip()


class WorkerDiedError(RuntimeError):
    """The process that was running the objective ended."""


class SetupError(ValueError):
    """The objective cannot go on, through no fault of the solution. It ends the run."""


class CommandError(ValueError):
    """A program failed, or gave no values."""

    returncode = 0


class CommandTimeoutError(TimeoutError):
    """A worker gave up waiting for a program. Ending that worker ends the program too."""


def wait_if_terminated(error: BaseException) -> None:
    """Wait, if `error` tells of a program that was ended from outside.

    A cluster's scheduler signals a job's processes one by one. If the run is next, the call must
    not be stored as a failure, so that a resume makes it again.
    """
    exits = CommandError, subprocess.CalledProcessError
    if isinstance(error, exits) and error.returncode in TERMINATED:
        time.sleep(SHUTDOWN_SECONDS)


def caused_elsewhere(error: BaseException, trace: str) -> BaseException:
    """Return `error`, with the traceback that it has from another process."""
    error.__cause__ = ElsewhereError(f"{type(error).__name__}: {error}", trace)
    return error


def error_text(error: BaseException) -> tuple[str, str]:
    """Return an exception as one line, and its traceback."""
    for told in error, error.__cause__:
        if isinstance(told, ElsewhereError):
            return told.line, sys.intern(told.trace)
    # Many failures often share one traceback, which then is stored once.
    trace = sys.intern("".join(traceback.format_exception(error)))
    return f"{type(error).__name__}: {error}", trace


def describe_exit(code: int) -> str:
    """Return how a process ended, from its exit code as Python gives it."""
    if code in _CRASHES:
        return f"crashed with status 0x{code:X} ({_CRASHES[code]})"
    if code >= _FIRST_CRASH:
        return f"exited with status 0x{code:X}"
    if code >= 0:
        return f"exited with status {code}"
    return f"was ended by signal {-code} ({signal.strsignal(-code)})"
