"""The user's own executor, or Dask cluster, as a `WorkerPool`. It is never shut down."""

import contextlib
import functools
import math
import os
import queue
import sys
import uuid
from collections import deque
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any

from geospiza.evaluation.workers import remote_runner
from geospiza.evaluation.workers.messages import POLL_SECONDS, Payload, Reply, Status, decode

# A smaller payload goes with every chunk, which is cheaper than being asked for it.
_SMALL_PAYLOAD_BYTES = 50_000
_MOST_QUEUED = 1024
_RECOUNT_SECONDS = 2.0


@dataclass(eq=False)
class _Chunk:
    """Calls to make. Only an executor that sends them elsewhere ever pickles them."""

    payload: Payload
    calls: list[int]
    arguments: list[Any]
    timeout: float | None
    has_payload: bool
    name: str = field(default_factory=lambda: uuid.uuid4().hex)

    __name__ = "geospiza"

    def __call__(self) -> Any:
        if self.timeout is None:
            return [self.payload.attempt(argument) for argument in self.arguments]
        return remote_runner.run_chunk(*self._packed())

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial, (remote_runner.run_chunk, *self._packed())

    def _packed(self) -> tuple[str, str, bytes | None, bytes, int, float | None]:
        payload = self.payload
        is_sent = self.has_payload or len(payload.packed) < _SMALL_PAYLOAD_BYTES
        packed, arguments = payload.packed if is_sent else None, payload.pack(self.arguments)
        return self.name, payload.token, packed, arguments, len(self.calls), self.timeout

    def replies(self, status: Status, content: Any = None) -> list[tuple[int, Reply]]:
        """Return the same reply to each of its calls."""
        return [(call, Reply(status, content)) for call in self.calls]


def borrow(payload: Payload, workers: Any, timeout: float | None) -> "ExecutorPool":
    """Return the pool for an ``Executor`` or a Dask ``Client``."""
    if not isinstance(workers, Executor):
        return DaskPool(payload, workers, workers.get_executor(pure=False), timeout)
    dask = sys.modules.get("distributed.cfexecutor")
    if dask and isinstance(workers, dask.ClientExecutor):
        return DaskPool(payload, workers._client, workers, timeout)
    size = getattr(workers, "_max_workers", 0) or os.cpu_count() or 1
    return ExecutorPool(payload, workers, size, timeout)


class ExecutorPool:
    """A `WorkerPool` on an ``Executor``.

    With a timeout each of its workers hands the calls to a process of its own, as an executor
    cannot stop a call that has begun.
    """

    chunk_seconds = 0.002

    def __init__(
        self, payload: Payload, executor: Executor, size: int, timeout: float | None
    ) -> None:
        self.payload, self.executor, self.size, self.timeout = payload, executor, size, timeout
        self._payloads_due = size
        self._sent: dict[Future[Any], _Chunk] = {}
        self._ended: queue.SimpleQueue[Future[Any]] = queue.SimpleQueue()
        self._cancelled: set[_Chunk] = set()

    def has_room(self, waiting: int) -> bool:
        return len(self._sent) < max(_MOST_QUEUED, 2 * self.size)

    def send(self, calls: list[int], arguments: Any) -> None:
        chunk = _Chunk(self.payload, calls, arguments, self.timeout, self._payloads_due > 0)
        self._payloads_due = max(0, self._payloads_due - 1)
        self._sent[future := self.executor.submit(chunk)] = chunk
        future.add_done_callback(self._ended.put)

    def receive(self) -> list[tuple[int, Reply]]:
        try:
            future = self._ended.get(timeout=POLL_SECONDS)
        except queue.Empty:
            return []
        chunk = self._sent.pop(future)
        if chunk in self._cancelled:
            self._cancelled.remove(chunk)
            return chunk.replies(Status.UNTRIED)
        try:
            returned = future.result()
        except Exception as error:
            return self._lost(chunk, error)
        if returned is None:
            self._payloads_due += 1
            self.send(chunk.calls, chunk.arguments)
            return []
        replies = [decode(reply) if isinstance(reply, bytes) else reply for reply in returned]
        for reply in replies:
            if reply.status == Status.BROKEN:
                raise reply.content
        return list(zip(chunk.calls, replies, strict=True))

    def withdraw(self, after: int) -> None:
        for future, chunk in self._sent.items():
            if chunk.calls[0] > after and future.cancel():
                self._cancelled.add(chunk)

    def close(self) -> None:
        for future in self._sent:
            future.cancel()
        remote_runner.release(self.payload.token)

    def _lost(self, chunk: _Chunk, error: Exception) -> list[tuple[int, Reply]]:
        error.add_note("This came from workers, the executor, and not from f.")
        raise error


class DaskPool(ExecutorPool):
    """A `WorkerPool` on a Dask cluster, whose workers may come and go.

    Dask blames every task that a dead worker held. So from the first such blame, calls run in
    child processes, where a crash fails only its own call. A call that is blamed even so is made
    once more with no other in flight, and fails only if a worker dies then too.
    """

    chunk_seconds = 0.05

    def __init__(
        self, payload: Payload, client: Any, executor: Executor, timeout: float | None
    ) -> None:
        self.client = client
        super().__init__(payload, executor, self._count_threads() or 1, timeout)
        self._suspects: deque[tuple[int, Any]] = deque()
        self._alone: int | None = None

    def has_room(self, waiting: int) -> bool:
        return not self._suspects and self._alone is None and super().has_room(waiting)

    def receive(self) -> list[tuple[int, Reply]]:
        if perf_counter() > self._counted + _RECOUNT_SECONDS:
            self.size = self._count_threads() or 1
        if self._suspects and not self._sent:
            self._alone, argument = self._suspects.popleft()
            self.send([self._alone], [argument])
        replies = super().receive()
        if not self._sent:
            self._alone = None
        return replies

    def withdraw(self, after: int) -> None:
        """Tell the workers, as Dask's own `cancel` would lose the calls that are running."""
        if self._count_threads():
            names = [chunk.name for chunk in self._sent.values() if chunk.calls[0] > after]
            self.client.run(remote_runner.withdraw, names, on_error="ignore")
        else:
            super().withdraw(after)

    def close(self) -> None:
        super().close()
        # The cluster may be what went wrong, and a worker that is still in a call may not answer.
        with contextlib.suppress(Exception):
            release, token = remote_runner.release, self.payload.token
            self.client.run(release, token, on_error="ignore", callback_timeout=_RECOUNT_SECONDS)

    def _count_threads(self) -> int:
        self._counted = perf_counter()
        return int(sum(self.client.nthreads().values()))

    def _lost(self, chunk: _Chunk, error: Exception) -> list[tuple[int, Reply]]:
        if not isinstance(error, sys.modules["distributed"].KilledWorker):
            return super()._lost(chunk, error)
        if chunk.timeout is None:
            self.timeout = math.inf
            return chunk.replies(Status.UNTRIED)
        if chunk.calls == [self._alone]:
            return chunk.replies(Status.RAISED, error)
        self._suspects += zip(chunk.calls, chunk.arguments, strict=True)
        return []
