"""Showing progress: a bar, which a thread of its own draws, or a line at each improvement."""

import contextlib
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple, TypeAlias

from geospiza.core.checks import one_of
from geospiza.core.clock import Clock

_QUIET_SECONDS = 1.0
_REFRESH_SECONDS = 0.2
_LINE_SECONDS = 10.0

Progress: TypeAlias = bool | Literal["log"] | None


class Status(NamedTuple):
    """The share of the work done, if known, and a few words on the run.

    `best` is anything that changes just when the best so far does.
    """

    share: float | None
    text: str
    best: str | None = None


class ImprovementLog:
    """Writes a line to standard error after each step that improves, or else now and then."""

    def __init__(self, step: Callable[[Clock], str | None], status: Callable[[], Status]) -> None:
        self._step, self._status = step, status
        self._shown: object = None

    def step(self, clock: Clock) -> str | None:
        """Take the step."""
        message, (_, text, best) = self._step(clock), self._status()
        if (mark := best or clock.elapsed() // _LINE_SECONDS) != self._shown:
            self._shown = mark
            print(f"{clock.elapsed():.0f} s, {text}", file=sys.stderr, flush=True)
        return message


@contextlib.contextmanager
def showing_progress(
    status: Callable[[], Status], clock: Clock, wanted: Progress
) -> Iterator[None]:
    """Show a bar on standard error: always, never, or with None once a watched run is long."""
    one_of("progress", wanted, (None, True, False, "log"))
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if wanted == "log" or not (watched if wanted is None else wanted):
        yield
        return
    finished = threading.Event()
    thread = threading.Thread(target=_draw, args=(status, clock, finished, bool(wanted)))
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()


def _draw(
    status: Callable[[], Status], clock: Clock, finished: threading.Event, at_once: bool
) -> None:
    if not at_once and finished.wait(_QUIET_SECONDS):
        return
    from rich.console import Console
    from rich.progress import BarColumn, TaskProgressColumn, TextColumn
    from rich.progress import Progress as Bar

    columns = BarColumn(24), TaskProgressColumn(), TextColumn("{task.description}", markup=False)
    # What the objective prints belongs on standard output, not beside the bar.
    keep_stdout = sys.stdout is None or not sys.stdout.isatty()
    with Bar(
        *columns, console=Console(stderr=True), auto_refresh=False, redirect_stdout=not keep_stdout
    ) as bar:
        task, last = bar.add_task("", total=None), False
        while True:
            share, text, _ = status()
            if clock.timed and clock.limit > 0:
                share = max(share or 0.0, clock.elapsed() / clock.limit)
            text = f"{clock.elapsed():.0f} s, {text}"
            total = None if share is None else 1.0
            bar.update(task, total=total, completed=share, description=text, refresh=True)
            if last:
                return
            last = finished.wait(_REFRESH_SECONDS)
