"""Worker processes of the run's own. One that hangs or dies is replaced, and the rest go on."""

import contextlib
import itertools
import math
import multiprocessing
import os
import pickle
import socket
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from multiprocessing import reduction
from multiprocessing.connection import wait
from time import perf_counter
from typing import Any

from geospiza.evaluation.errors import (
    SHUTDOWN_SECONDS,
    TERMINATED,
    CommandTimeoutError,
    WorkerDiedError,
    caused_elsewhere,
    describe_exit,
)
from geospiza.evaluation.workers.messages import POLL_SECONDS, Reply, Status, decode

# Unlike multiprocessing's start methods, this never runs the user's script again.
_BOOT = """\
import pickle, sys
sys.path[:], sys.argv[:] = pickle.load(sys.stdin.buffer)
from geospiza.evaluation.workers.fork_server import serve
serve(*pickle.load(sys.stdin.buffer))
"""
# Windows waits for at most 64 handles at once, and Python needs some of those.
_MOST_WAITED = 60 if sys.platform == "win32" else sys.maxsize
_GROUP_POLL_SECONDS = 0.002


class _Worker:
    """A worker as the run sees it. The first of its `calls` is running, until the `deadline`."""

    def __init__(self, number: int, pipe: Any) -> None:
        self.number, self.pipe = number, pipe
        self.is_ready = False
        self.calls: deque[int] = deque()
        self.deadline = math.inf


class ProcessPool:
    """A `WorkerPool` of up to `size` processes, numbered from `first`, which load `payload`.

    `pack` turns a chunk's arguments into bytes.
    """

    chunk_seconds = 0.005

    def __init__(
        self,
        payload: bytes,
        pack: Callable[[Any], bytes],
        size: int,
        timeout: float | None,
        first: int = 0,
    ) -> None:
        self.pack, self.size = pack, size
        self.timeout = math.inf if timeout is None else timeout
        self._workers: dict[Any, _Worker] = {}
        self._idle: list[_Worker] = []
        self._numbers = itertools.count(first)
        # When each call that a signal ended is to be reported: see `wait_if_terminated`.
        self._terminated: deque[tuple[float, tuple[int, Reply]]] = deque()
        self._orders, far_end = multiprocessing.Pipe()
        with far_end, _fork_server_needed():
            self._fork_server = _start_fork_server(far_end, payload)

    def has_room(self, waiting: int) -> bool:
        if self._idle:
            return True
        if len(self._workers) < self.size:
            starting = sum(not worker.is_ready for worker in self._workers.values())
            for _ in range(min(self.size - len(self._workers), waiting - starting)):
                self._start()
        return False

    def send(self, calls: list[int], arguments: Any) -> None:
        worker, packed = self._idle.pop(), self.pack(arguments)
        worker.calls.extend(calls)
        # If it has just died, `receive` finds that out.
        with contextlib.suppress(OSError):
            worker.pipe.send_bytes(packed)
        worker.deadline = perf_counter() + self.timeout

    def receive(self) -> list[tuple[int, Reply]]:
        workers, seconds = self._workers, POLL_SECONDS
        if timed := self.timeout < math.inf:
            soonest = min((worker.deadline for worker in workers.values()), default=math.inf)
            seconds = max(0, min(seconds, soonest - perf_counter()))
        replies = []
        for pipe in _readable(list(workers), seconds):
            replies += self._read(workers[pipe])
        if timed and soonest <= (now := perf_counter()):
            for worker in [worker for worker in workers.values() if worker.deadline <= now]:
                if not worker.pipe.poll():
                    replies += self._lose(worker, is_late=True)
        while self._terminated and self._terminated[0][0] <= perf_counter():
            replies.append(self._terminated.popleft()[1])
        return replies

    def withdraw(self, after: int) -> None:
        """A chunk is either one call or very short, so all are left to finish."""

    def close(self) -> None:
        self._orders.close()
        self._fork_server.wait()
        for pipe in self._workers:
            pipe.close()

    def _start(self) -> None:
        pipe, far_end = multiprocessing.Pipe()
        self._workers[pipe] = worker = _Worker(next(self._numbers), pipe)
        with far_end, _fork_server_needed():
            self._orders.send(("start", worker.number))
            if sys.platform == "win32":
                self._orders.send(far_end)
                return
            with socket.socket(fileno=os.dup(self._orders.fileno())) as orders:
                # After socket.setdefaulttimeout, making this object has unblocked our pipe.
                orders.setblocking(True)
                reduction.sendfds(orders, [far_end.fileno()])

    def _read(self, worker: _Worker) -> list[tuple[int, Reply]]:
        try:
            encoded = worker.pipe.recv_bytes()
        except (EOFError, OSError):
            return self._lose(worker, is_late=False)
        reply = decode(encoded)
        if reply.status == Status.BROKEN:
            raise reply.content
        if reply.status == Status.UNTRIED and worker.is_ready:
            # It has spent so long compiling, which does not count against the timeout.
            worker.deadline += reply.seconds
            return []
        replies = [(worker.calls.popleft(), reply)] if worker.is_ready else []
        if isinstance(reply.content, CommandTimeoutError):
            self._end(worker)
            return replies + _untried(worker)
        worker.is_ready = True
        worker.deadline = perf_counter() + self.timeout if worker.calls else math.inf
        if not worker.calls:
            self._idle.append(worker)
        return replies

    def _end(self, worker: _Worker) -> tuple[int, str]:
        """End a worker and its descendants, and return its exit code and its last stack."""
        with _fork_server_needed():
            self._orders.send(("end", worker.number))
            code, stack = self._orders.recv()
        self._workers.pop(worker.pipe).pipe.close()
        return code, stack

    def _lose(self, worker: _Worker, is_late: bool) -> list[tuple[int, Reply]]:
        """End a worker, fail the call that it was on, and hand back the rest of its chunk."""
        code, stack = self._end(worker)
        error: Exception = TimeoutError(f"the call took more than {self.timeout:g} s")
        if not is_late:
            when = "" if worker.is_ready else " while it was loading f"
            error = WorkerDiedError(f"the worker process {describe_exit(code)}{when}")
        caused_elsewhere(error, f"{stack}{type(error).__name__}: {error}\n")
        if not worker.is_ready:
            raise error
        if not worker.calls:
            self._idle.remove(worker)
            return []
        failed = worker.calls.popleft(), Reply(Status.RAISED, error, self.timeout if is_late else 0)
        if is_late or code not in TERMINATED:
            return [failed, *_untried(worker)]
        self._terminated.append((perf_counter() + SHUTDOWN_SECONDS, failed))
        return _untried(worker)


def _untried(worker: _Worker) -> list[tuple[int, Reply]]:
    return [(call, Reply(Status.UNTRIED)) for call in worker.calls]


def _start_fork_server(orders: Any, payload: bytes) -> "subprocess.Popen[bytes]":
    """Start it in a process group of its own, which leaves the terminal's Ctrl-C to the run."""
    options: dict[str, Any]
    if sys.platform == "win32":
        options = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
    else:
        orders = orders.fileno()
        options = {"process_group": 0, "pass_fds": [orders]}
    # -P keeps a file such as random.py in the current folder from standing in for a library.
    server = subprocess.Popen([sys.executable, "-P", "-c", _BOOT], stdin=subprocess.PIPE, **options)
    assert server.stdin is not None
    with server.stdin as boot:
        pickle.dump((sys.path, sys.argv), boot)
        reduction.ForkingPickler(boot).dump((orders, payload))
    return server


def _readable(pipes: list[Any], seconds: float) -> list[Any]:
    """Return the pipes that have something to read, after waiting `seconds` at most."""
    # On Windows, Ctrl-C cuts a wait short even if its handler only takes note of it.
    with contextlib.suppress(InterruptedError):
        if 0 < len(pipes) <= _MOST_WAITED:
            return wait(pipes, seconds)
        groups = [pipes[at : at + _MOST_WAITED] for at in range(0, len(pipes), _MOST_WAITED)]
        if ready := [pipe for group in groups for pipe in wait(group, 0)]:
            return ready
        time.sleep(min(seconds, _GROUP_POLL_SECONDS))
    return []


@contextlib.contextmanager
def _fork_server_needed() -> Iterator[None]:
    try:
        yield
    except InterruptedError:
        # Ctrl-C has cut a message short, so the run cannot wait for the end of its step.
        raise KeyboardInterrupt from None
    except (EOFError, ConnectionError) as error:
        raise WorkerDiedError("the process that starts the workers has ended") from error
