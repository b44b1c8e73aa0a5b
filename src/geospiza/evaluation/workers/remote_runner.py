"""What runs in a worker of the user's executor or Dask cluster."""

import threading
from typing import TYPE_CHECKING

from geospiza.evaluation.workers.messages import Payload, Reply, Status, encode

if TYPE_CHECKING:
    from geospiza.evaluation.workers.processes import ProcessPool

# Nothing tells an executor's worker that a run has ended, so it lets go after a quiet spell.
_QUIET_SECONDS = 5.0

_stays: dict[str, "_Stay"] = {}
_lock = threading.Lock()


class _Stay:
    """One run's presence in this process: its objective, or idle processes that hold it."""

    def __init__(self, packed: bytes) -> None:
        self.packed = packed
        self.has_ended = False
        self._payload: Payload | None = None
        self._idle: list[tuple[ProcessPool, threading.Timer]] = []
        self._lock = threading.Lock()

    def call_here(self, arguments: bytes) -> list[Reply]:
        """Make the calls in this process."""
        with self._lock:
            payload = self._payload = self._payload or Payload.unpacked(self.packed)
        return [payload.attempt(argument) for argument in payload.unpack(arguments)]

    def call_apart(self, arguments: bytes, count: int, timeout: float) -> list[Reply]:
        """Make the calls in a process that can be ended."""
        from geospiza.evaluation.workers.processes import ProcessPool

        pool = self._take() or ProcessPool(self.packed, bytes, 1, timeout)
        replies: list[Reply] = []
        try:
            while not (pool.has_room(1) or self.has_ended):
                pool.receive()
            if not self.has_ended:
                pool.send(list(range(count)), arguments)
            while len(replies) < count and not self.has_ended:
                replies += (reply for _, reply in pool.receive())
        finally:
            self._put_back(pool, is_idle=len(replies) == count)
        return replies

    def end(self) -> None:
        """End the processes. Those that are busy follow within a moment."""
        self.has_ended = True
        self._close_one()
        while self._idle:
            self._close_one()

    def _take(self) -> "ProcessPool | None":
        with self._lock:
            if not self._idle:
                return None
            pool, timer = self._idle.pop()
        timer.cancel()
        return pool

    def _put_back(self, pool: "ProcessPool", is_idle: bool) -> None:
        with self._lock:
            if is_idle and not self.has_ended:
                timer = threading.Timer(_QUIET_SECONDS, self._close_one)
                timer.daemon = True
                self._idle.append((pool, timer))
                timer.start()
                return
        pool.close()

    def _close_one(self) -> None:
        with self._lock:
            oldest = self._idle.pop(0) if self._idle else None
        if oldest is not None:
            oldest[1].cancel()
            oldest[0].close()


def run_chunk(
    token: str, payload: bytes | None, arguments: bytes, count: int, timeout: float | None
) -> list[bytes] | None:
    """Return the encoded replies to a chunk, or None to ask for the payload."""
    with _lock:
        if token not in _stays:
            if payload is None:
                return None
            for old in list(_stays)[:-3]:
                del _stays[old]
            _stays[token] = _Stay(payload)
        stay = _stays[token]
    try:
        if timeout is None:
            return list(map(encode, stay.call_here(arguments)))
        return list(map(encode, stay.call_apart(arguments, count, timeout)))
    except Exception as error:
        return [encode(Reply(Status.BROKEN, error))]


def release(token: str) -> None:
    """Let go of all that a run has in this process."""
    with _lock:
        stay = _stays.pop(token, None)
    if stay is not None:
        stay.end()
