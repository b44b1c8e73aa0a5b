"""The time that a run has used, and whether it should stop."""

import math

from geospiza.core.numba.timers import own_compiling, users_compiling


def is_compiling() -> bool:
    """Return whether Numba is compiling now."""
    return bool(own_compiling.depth or users_compiling.depth)


work_time = own_compiling.time_outside
"""Return seconds from an arbitrary origin, on a clock that stops while our kernels compile."""


class Clock:
    """Tells long steps when to return early.

    It leaves out the time spent compiling our kernels, and what users' code compiles before the
    clock is next read, once. So an objective's first call may compile for free, but no later one.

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
        self._compiled_before, self._excused = users_compiling.seconds(), 0.0

    def elapsed(self) -> float:
        """Return the seconds used, compile time aside."""
        excused = self._excused
        if not excused:
            excused = users_compiling.seconds() - self._compiled_before
            self._excused = 0.0 if users_compiling.depth else excused
        return work_time() - self._start - excused

    def set_elapsed(self, seconds: float) -> None:
        """Go on from the time that a resumed run had used."""
        self._start += self.elapsed() - seconds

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
