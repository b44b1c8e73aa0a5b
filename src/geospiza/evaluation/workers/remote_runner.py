"""What runs in a worker of the user's executor or Dask cluster."""

import functools
import math
import threading
from collections import deque
from collections.abc import Iterable

from geospiza.evaluation.workers.messages import Payload, Reply, Status, encode
from geospiza.evaluation.workers.processes import ProcessPool

# Nothing tells an executor's worker that a run has ended, so idle processes end after this long.
_IDLE_SECONDS = 5.0
_MOST_RUNS = 4
_MOST_WITHDRAWN = 10_000

_runners: dict[str, "_Runner"] = {}
_withdrawn: deque[str] = deque(maxlen=_MOST_WITHDRAWN)
_lock = threading.Lock()


class _Runner:
    """Makes one run's calls: in this process, or in child processes that can be ended."""

    def __init__(self, packed: bytes) -> None:
        self.packed = packed
        self.has_ended = False
        self._idle: list[tuple[ProcessPool, threading.Timer]] = []
        self._lock = threading.Lock()

    @functools.cached_property
    def _payload(self) -> Payload | None:
        return Payload.load_shared(self.packed)

    def call(self, arguments: bytes, count: int, timeout: float | None) -> list[Reply]:
        """Return the replies to a chunk."""
        with self._lock:
            payload = self._payload if timeout is None else None
        if payload is not None:
            return [payload.attempt(argument) for argument in payload.unpack(arguments)]
        pool = self._take(-1) or ProcessPool(self.packed, bytes, 1, timeout or math.inf, first=1)
        replies: dict[int, Reply] = {}
        try:
            while not (pool.has_room(1) or self.has_ended):
                pool.receive()
            if not self.has_ended:
                pool.send(list(range(count)), arguments)
            while len(replies) < count and not self.has_ended:
                replies.update(pool.receive())
        finally:
            self._put_back(pool, is_idle=len(replies) == count)
        return [replies.get(call, Reply(Status.UNTRIED)) for call in range(count)]

    def end(self) -> None:
        """End the processes. Those that are busy follow within a moment."""
        self.has_ended = True
        while self._close_oldest():
            pass

    def _take(self, at: int) -> ProcessPool | None:
        with self._lock:
            if not self._idle:
                return None
            pool, timer = self._idle.pop(at)
        timer.cancel()
        return pool

    def _put_back(self, pool: ProcessPool, is_idle: bool) -> None:
        with self._lock:
            if is_idle and not self.has_ended:
                timer = threading.Timer(_IDLE_SECONDS, self._close_oldest)
                timer.daemon = True
                self._idle.append((pool, timer))
                timer.start()
                return
        pool.close()

    def _close_oldest(self) -> bool:
        if pool := self._take(0):
            pool.close()
        return pool is not None


def run_chunk(
    name: str, token: str, packed: bytes | None, arguments: bytes, count: int, timeout: float | None
) -> list[bytes] | None:
    """Return the encoded replies to a chunk of the run `token`, or None to ask for its payload."""
    with _lock:
        if name in _withdrawn:
            return [encode(Reply(Status.UNTRIED))] * count
        if token not in _runners:
            if packed is None:
                return None
            if len(_runners) == _MOST_RUNS:
                del _runners[next(iter(_runners))]
            _runners[token] = _Runner(packed)
        runner = _runners[token]
    try:
        return list(map(encode, runner.call(arguments, count, timeout)))
    except Exception as error:
        return [encode(Reply(Status.BROKEN, error))]


def withdraw(names: Iterable[str]) -> None:
    """Have these chunks reply `UNTRIED`, unless they have begun."""
    with _lock:
        _withdrawn.extend(names)


def release(token: str) -> None:
    """Let go of all that a run has in this process."""
    with _lock:
        runner = _runners.pop(token, None)
    if runner is not None:
        runner.end()
