"""The time that this process has spent compiling, or loading compiled code."""

from collections.abc import Callable
from time import perf_counter
from typing import Any

from numba.core import event


class Stopwatch(event.Listener):  # type: ignore[misc]
    """Adds up the time within ``with`` blocks, or within Numba's events. Either may nest."""

    def __init__(self, now: Callable[[], float]) -> None:
        self._now = now
        self.depth, self._since, self._seconds = 0, 0.0, 0.0

    def seconds(self) -> float:
        """Return the total so far."""
        return self._seconds + (self._now() - self._since if self.depth else 0.0)

    def time_outside(self) -> float:
        """Return the time on a clock that stands still while this stopwatch runs."""
        return (self._since if self.depth else self._now()) - self._seconds

    def on_start(self, _event: Any = None) -> None:
        if not self.depth:
            self._since = self._now()
        self.depth += 1

    def on_end(self, *_event: Any) -> None:
        if self.depth == 1:
            self._seconds += self._now() - self._since
        self.depth -= 1

    __enter__, __exit__ = on_start, on_end


own_compiling = Stopwatch(perf_counter)
"""Runs while this package compiles: a kernel, or the objective for the compiled loop."""
users_compiling = Stopwatch(own_compiling.time_outside)
"""Adds up all other time in Numba's compiler."""
event.register("numba:compiler_lock", users_compiling)
