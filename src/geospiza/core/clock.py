"""The time that a run has used, and whether it should stop."""

import math
from time import perf_counter
from typing import Any

from numba.core import event


class _CompileTimer(event.Listener):  # type: ignore[misc]
    """Adds up the time in Numba's compiler, loading from its cache included."""

    depth = 0
    seconds = 0.0
    since = 0.0

    def on_start(self, _event: Any) -> None:
        if not self.depth:
            self.since = perf_counter()
        self.depth += 1

    def on_end(self, _event: Any) -> None:
        self.depth -= 1
        if not self.depth:
            self.seconds += perf_counter() - self.since


_compiler = _CompileTimer()
event.register("numba:compiler_lock", _compiler)


def is_compiling() -> bool:
    """Return whether Numba is compiling now."""
    return _compiler.depth > 0


def work_time() -> float:
    """Return seconds from an arbitrary origin, on a clock that stands still while compiling."""
    return (_compiler.since if _compiler.depth else perf_counter()) - _compiler.seconds


class Clock:
    """Tells long steps when to return early.

    Attributes
    ----------
    limit
        The seconds allowed, or infinity.
    interrupted
        Ctrl-C has been pressed, and will be raised when the step returns.
    exposed
        Set by an engine while it runs users' code, where Ctrl-C is raised at once.
    """

    def __init__(self, max_time: float | None = None) -> None:
        self.limit = math.inf if max_time is None else max_time
        self.timed = self.limit < math.inf
        self.interrupted = False
        self.exposed = False
        self._start = work_time()

    def elapsed(self) -> float:
        """Return the seconds used, compile time aside."""
        return work_time() - self._start

    def set_elapsed(self, seconds: float) -> None:
        """Go on from the time that a resumed run had used."""
        self._start = work_time() - seconds

    def remaining(self) -> float:
        """Return the seconds left, which may be infinite or negative."""
        return self.limit - self.elapsed()

    def expired(self) -> bool:
        """Return whether the time is up or Ctrl-C is waiting."""
        return self.interrupted or (self.timed and self.elapsed() >= self.limit)


class Pace:
    """Sizes the calls to a kernel so that each comes back to Python in about `seconds`."""

    def __init__(self, seconds: float = 0.05, size: int = 1) -> None:
        self.seconds = seconds
        self.size = size
        self.seconds_each = math.inf

    def record(self, done: int, seconds: float) -> None:
        """Learn from a call that did `done` units of work. The size grows eightfold at most."""
        self.seconds_each = (seconds + 1e-9) / done
        self.size = int(min(8 * done, self.seconds / self.seconds_each)) or 1
