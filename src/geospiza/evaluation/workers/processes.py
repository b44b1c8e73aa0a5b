"""Worker processes of the run's own. One that hangs or dies is replaced, and the rest go on."""

import contextlib
import itertools
import math
import multiprocessing
import threading
from collections import deque
from collections.abc import Callable, Iterator
from multiprocessing.connection import wait
from multiprocessing.reduction import send_handle
from time import perf_counter
from typing import Any

import loky.backend

from geospiza.evaluation.errors import (
    CommandTimeoutError,
    WorkerDiedError,
    caused_elsewhere,
    describe_exit,
)
from geospiza.evaluation.workers.fork_server import serve
from geospiza.evaluation.workers.messages import POLL_SECONDS, Reply, Status, decode

_STARTING = threading.Lock()


class _Slot:
    """A worker as the run sees it. The first of its `calls` is running, until the `deadline`."""

    def __init__(self, number: int, line: Any) -> None:
        self.number, self.line = number, line
        self.is_ready = False
        self.calls: deque[int] = deque()
        self.deadline = math.inf


class ProcessPool:
    """Up to `size` processes, which load `payload`. `pack` turns arguments into bytes."""

    chunk_seconds = 0.005

    def __init__(
        self, payload: bytes, pack: Callable[[Any], bytes], size: int, timeout: float | None
    ) -> None:
        self.pack, self.size = pack, size
        self.timeout = math.inf if timeout is None else timeout
        self._slots: dict[Any, _Slot] = {}
        self._idle: list[_Slot] = []
        self._numbers = itertools.count()
        self._orders, orders = multiprocessing.Pipe()
        with orders, _allowed_children():
            context = loky.backend.get_context("loky")
            self._fork_server = context.Process(target=serve, args=(orders, payload), daemon=True)
            self._fork_server.start()

    def has_room(self, waiting: int) -> bool:
        if self._idle:
            return True
        if len(self._slots) < self.size:
            starting = sum(not slot.is_ready for slot in self._slots.values())
            for _ in range(min(self.size - len(self._slots), waiting - starting)):
                self._start()
        return False

    def send(self, calls: list[int], arguments: Any) -> None:
        slot, packed = self._idle.pop(), self.pack(arguments)
        slot.calls.extend(calls)
        # If it has just died, `receive` finds that out.
        with contextlib.suppress(OSError):
            slot.line.send_bytes(packed)
        slot.deadline = perf_counter() + self.timeout

    def receive(self) -> list[tuple[int, Reply]]:
        slots, seconds = self._slots, POLL_SECONDS
        if timed := self.timeout < math.inf:
            soonest = min((slot.deadline for slot in slots.values()), default=math.inf)
            seconds = max(0, min(seconds, soonest - perf_counter()))
        replies = []
        for line in wait(list(slots), seconds):
            replies += self._hear(slots[line])
        if timed and soonest <= (now := perf_counter()):
            for slot in [slot for slot in slots.values() if slot.deadline <= now]:
                if not slot.line.poll():
                    replies += self._lose(slot, is_late=True)
        return replies

    def withdraw(self, after: int) -> None:
        """A chunk is either one call or very short, so all are left to finish."""

    def close(self) -> None:
        self._orders.close()
        self._fork_server.join()
        for line in self._slots:
            line.close()

    def _start(self) -> None:
        line, far_end = multiprocessing.Pipe()
        self._slots[line] = slot = _Slot(next(self._numbers), line)
        with far_end, _fork_server_needed():
            self._orders.send(("start", slot.number))
            send_handle(self._orders, far_end.fileno(), self._fork_server.pid)

    def _hear(self, slot: _Slot) -> list[tuple[int, Reply]]:
        try:
            encoded = slot.line.recv_bytes()
        except (EOFError, OSError):
            return self._lose(slot, is_late=False)
        reply = decode(encoded)
        if reply.status == Status.BROKEN:
            raise reply.content
        replies = [(slot.calls.popleft(), reply)] if slot.is_ready else []
        if isinstance(reply.content, CommandTimeoutError):
            self._end(slot)
            return [*replies, *((call, Reply(Status.UNTRIED)) for call in slot.calls)]
        slot.is_ready = True
        slot.deadline = perf_counter() + self.timeout if slot.calls else math.inf
        if not slot.calls:
            self._idle.append(slot)
        return replies

    def _end(self, slot: _Slot) -> tuple[int, str]:
        """End a worker and its descendants, and return its exit code and its last stack."""
        with _fork_server_needed():
            self._orders.send(("end", slot.number))
            code, stack = self._orders.recv()
        self._slots.pop(slot.line).line.close()
        return code, stack

    def _lose(self, slot: _Slot, is_late: bool) -> list[tuple[int, Reply]]:
        """End a worker, fail the call that it was on, and hand back the rest of its chunk."""
        code, stack = self._end(slot)
        error: Exception = TimeoutError(f"the call took more than {self.timeout:g} s")
        if not is_late:
            when = "" if slot.is_ready else " while it was loading f"
            error = WorkerDiedError(f"the worker process {describe_exit(code)}{when}")
        caused_elsewhere(error, f"{stack}{type(error).__name__}: {error}\n")
        if not slot.is_ready:
            raise error
        if not slot.calls:
            self._idle.remove(slot)
            return []
        first, *rest = slot.calls
        return [
            (first, Reply(Status.RAISED, error, self.timeout if is_late else 0.0)),
            *((call, Reply(Status.UNTRIED)) for call in rest),
        ]


@contextlib.contextmanager
def _fork_server_needed() -> Iterator[None]:
    try:
        yield
    except (EOFError, ConnectionError) as error:
        raise WorkerDiedError("the process that starts the workers has ended") from error


@contextlib.contextmanager
def _allowed_children() -> Iterator[None]:
    """Let a daemon, such as a Dask worker, start the fork server, which cannot outlive it."""
    with _STARTING:
        this = multiprocessing.current_process()
        was, this.daemon = this.daemon, False
        try:
            yield
        finally:
            this.daemon = was
