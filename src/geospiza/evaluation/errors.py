"""Failures that happened in another process, or in an earlier call."""

import signal
import sys
import traceback


class ElsewhereError(Exception):
    """An exception that is known by its text: its last line, and its traceback."""

    def __init__(self, line: str, trace: str) -> None:
        super().__init__(line, trace)
        self.line, self.trace = line, trace

    def __str__(self) -> str:
        return "\n" + self.trace.rstrip()


class WorkerDiedError(RuntimeError):
    """The process that was running the objective ended."""


class CommandTimeoutError(TimeoutError):
    """A worker gave up waiting for a program. Ending that worker ends the program too."""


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
    if code >= 0:
        return f"exited with status {code}"
    return f"was ended by signal {-code} ({signal.strsignal(-code)})"
