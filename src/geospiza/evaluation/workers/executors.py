"""The user's own executor, or Dask cluster, as a `WorkerPool`. It is never shut down."""

import contextlib
import functools
import math
import os
import queue
from concurrent.futures import Executor, Future
from typing import Any

from geospiza.evaluation.workers.messages import POLL_SECONDS, Payload, Reply, Status, decode
from geospiza.evaluation.workers.remote_runner import release, run_chunk

# Smaller payload rides with every chunk, which is cheaper than being asked for it.
_LIGHT_BYTES = 50_000
_MOST_QUEUED = 1024


class _Chunk:
    """Calls to make. Only an executor that sends them elsewhere ever packs them."""

    __name__ = "geospiza"

    def __init__(
        self, payload: Payload, arguments: list[Any], timeout: float | None, is_laden: bool
    ) -> None:
        self.payload, self.arguments = payload, arguments
        self.timeout, self.is_laden = timeout, is_laden

    def __call__(self) -> Any:
        if self.timeout is None:
            return [self.payload.attempt(argument) for argument in self.arguments]
        return run_chunk(*self._packed())

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial, (run_chunk, *self._packed())

    def _packed(self) -> tuple[str, bytes | None, bytes, int, float | None]:
        payload = self.payload
        packed = payload.packed if self.is_laden or len(payload.packed) < _LIGHT_BYTES else None
        return (
            payload.token,
            packed,
            payload.pack(self.arguments),
            len(self.arguments),
            self.timeout,
        )


class ExecutorPool:
    """A `WorkerPool` on an ``Executor`` or a Dask ``Client``.

    With a timeout each of their workers hands its calls to a process of its own, as neither can
    stop a call that has begun.
    """

    def __init__(self, payload: Payload, workers: Any, timeout: float | None) -> None:
        self.payload, self.timeout = payload, timeout
        self._client = None if isinstance(workers, Executor) else workers
        if self._client is None:
            self._executor, self.chunk_seconds = workers, 0.002
            self.size = getattr(workers, "_max_workers", 0) or os.cpu_count() or 1
        else:
            self._executor, self.chunk_seconds = workers.get_executor(pure=False), 0.05
            self.size = max(1, sum(workers.nthreads().values()))
        self._laden = self.size
        self._sent: dict[Future[Any], tuple[list[int], list[Any]]] = {}
        self._ended: queue.SimpleQueue[Future[Any]] = queue.SimpleQueue()
        self._withdrawn: set[Future[Any]] = set()

    def has_room(self, waiting: int) -> bool:
        return len(self._sent) < max(_MOST_QUEUED, 2 * self.size)

    def send(self, calls: list[int], arguments: Any) -> None:
        future = self._executor.submit(
            _Chunk(self.payload, arguments, self.timeout, self._laden > 0)
        )
        self._laden = max(0, self._laden - 1)
        self._sent[future] = calls, arguments
        future.add_done_callback(self._ended.put)

    def receive(self) -> list[tuple[int, Reply]]:
        try:
            future = self._ended.get(timeout=POLL_SECONDS)
        except queue.Empty:
            return []
        calls, arguments = self._sent.pop(future)
        replies = self._replies(future, len(calls))
        if replies is None:
            self._laden += 1
            self.send(calls, arguments)
            return []
        return list(zip(calls, replies, strict=True))

    def withdraw(self, after: int) -> None:
        for future, (calls, _) in self._sent.items():
            if calls[0] > after and future.cancel():
                self._withdrawn.add(future)

    def close(self) -> None:
        self.withdraw(-1)
        release(self.payload.token)
        if self._client is not None and self.timeout is not None:
            # The cluster may be what went wrong.
            with contextlib.suppress(Exception):
                self._client.run(release, self.payload.token, on_error="ignore")

    def _replies(self, future: Future[Any], count: int) -> list[Reply] | None:
        if future in self._withdrawn:
            self._withdrawn.remove(future)
            return [Reply(Status.UNTRIED)] * count
        try:
            returned = future.result()
        except Exception as error:
            if type(error).__name__ != "KilledWorker":
                error.add_note("This came from workers, the executor, and not from f.")
                raise
            if self.timeout is not None:
                return [Reply(Status.RAISED, error)] * count
            # Dask blames every task that a dead worker held. Apart, only the guilty call fails.
            self.timeout = math.inf
            return [Reply(Status.UNTRIED)] * count
        if returned is None:
            return None
        replies = [decode(reply) if isinstance(reply, bytes) else reply for reply in returned]
        for reply in replies:
            if reply.status == Status.BROKEN:
                raise reply.content
        return replies
