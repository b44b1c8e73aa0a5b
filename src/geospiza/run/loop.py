"""The one loop that drives every engine: time, callbacks, progress, Ctrl-C and checkpoints."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, Protocol, TypeVar, runtime_checkable

import numpy as np

from geospiza.core.checks import number
from geospiza.core.clock import Clock, is_compiling
from geospiza.core.protocols import follows
from geospiza.run.progress import ImprovementLog, Progress, Status, showing_progress

if TYPE_CHECKING:
    from geospiza.checkpoint.saver import Saver

Found = TypeVar("Found")
Found_co = TypeVar("Found_co", covariant=True)

RUNNING = "Running."


class Engine(Protocol[Found_co]):
    """A search, solver or learner."""

    def step(self, clock: Clock) -> str | None:
        """Do some work, and return the reason to stop if there is one.

        A step returns within a fraction of a second of ``clock.expired()``.
        """

    def result(self, message: str) -> Found_co:
        """Return the best so far. `message` says why the run stopped, or that it has not."""

    def status(self) -> Status:
        """Say how far the run is. Another thread calls this in the middle of a step."""


@runtime_checkable
class Drains(Protocol):
    """An engine that may have work under way between its steps."""

    def drain(self, clock: Clock) -> None:
        """Wait for that work, as the run has stopped."""


def drive(
    engine: Engine[Found],
    *,
    max_time: float | None = None,
    callback: Callable[[Found], Any] | None = None,
    progress: Progress = None,
    checkpoint: "Saver | None" = None,
) -> Found:
    """Step `engine` until something stops it, and return its result.

    Whatever is raised on the way carries the best so far as its ``result``. With a `checkpoint`,
    from `saver_for`, the engine must be `Resumable`, and `max_time` counts its earlier calls too.
    """
    if callback is not None and not callable(callback):
        raise TypeError(f"callback must be a function, not {callback!r}")
    clock = Clock(None if max_time is None else number("max_time", max_time, least=0))
    kept = contextlib.nullcontext() if checkpoint is None else checkpoint.keeping(engine, clock)
    try:
        with _interrupts_deferred(clock), showing_progress(engine.status, clock, progress), kept:
            step = (checkpoint or engine).step
            step = ImprovementLog(step, engine.status).step if progress == "log" else step
            message = _step_until_stopped(engine, step, clock, callback)
            if follows(engine, Drains):
                engine.drain(clock)
            if checkpoint is not None:
                checkpoint.message = message
    except BaseException as error:
        # An exception with no writable attribute of that name must still get through.
        with contextlib.suppress(AttributeError):
            error.result = engine.result(f"Stopped by {type(error).__name__}.")  # type: ignore[attr-defined]
        raise
    return engine.result(message)


def _step_until_stopped(
    engine: Engine[Found],
    step: Callable[[Clock], str | None],
    clock: Clock,
    callback: Callable[[Found], Any] | None,
) -> str:
    while True:
        message = step(clock)
        if clock.interrupted:
            raise KeyboardInterrupt
        if callback is not None and _asks_to_stop(callback, engine.result(RUNNING), clock):
            return message or "The callback asked to stop."
        if message is not None:
            return message
        if clock.timed and clock.remaining() <= 0:
            return "Reached max_time."


def _asks_to_stop(callback: Callable[[Found], Any], so_far: Found, clock: Clock) -> bool:
    clock.exposed = True
    try:
        answer = callback(so_far)
    except StopIteration:
        return True
    finally:
        clock.exposed = False
    # Only True itself: a callback that ends in ``file.write(...)`` returns a count.
    return answer is True or answer is np.True_


@contextlib.contextmanager
def _interrupts_deferred(clock: Clock) -> Iterator[None]:
    """Hold a first Ctrl-C until the step ends, so that the engine's state stays whole."""

    def handle(_number: int, _frame: Any) -> None:
        if clock.exposed or clock.interrupted or is_compiling():
            raise KeyboardInterrupt
        clock.interrupted = True

    if (
        threading.current_thread() is not threading.main_thread()
        or signal.getsignal(signal.SIGINT) is not signal.default_int_handler
    ):
        yield
        return
    signal.signal(signal.SIGINT, handle)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    if clock.interrupted:
        raise KeyboardInterrupt
