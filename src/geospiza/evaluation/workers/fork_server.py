"""The process that starts workers and ends them, and the loop that each worker runs.

It is a fresh interpreter that has loaded NumPy but none of the user's code, so on Linux it forks a
worker safely in milliseconds. When the run's end of its pipe closes, as it does even under SIGKILL,
it ends every worker and all that they started.
"""

import contextlib
import faulthandler
import functools
import gc
import itertools
import multiprocessing
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle
from typing import Any

import numpy as np

import geospiza.evaluation.outcome  # noqa: F401 (loaded once for all the workers)
from geospiza.evaluation.workers import descendants, messages, pickling
from geospiza.evaluation.workers.messages import POLL_SECONDS, Payload, Reply, Status, encode

_POSIX = os.name == "posix"
_FORKS = sys.platform == "linux"
# A job's scheduler sends these to every process. This one must stay, to end the others.
_STOP_SIGNALS = (signal.SIGTERM, signal.SIGHUP, signal.SIGINT) if _POSIX else ()
_STACK_WRITING_SECONDS = 0.002
_STACK_REPLY_SECONDS = 0.5


def serve(orders: Any, payload: bytes) -> None:
    """Follow orders until the run has gone: ("start", number) and ("end", number)."""
    descendants.adopt_orphans()
    if _POSIX:
        orders = Connection(orders)
        # Outside the terminal's process group, using the terminal would otherwise stop a worker.
        for number in *_STOP_SIGNALS, signal.SIGTTIN, signal.SIGTTOU:
            signal.signal(number, signal.SIG_IGN)
    # A collection in a forked worker would touch, and so copy, every page of these objects.
    gc.freeze()
    workers: dict[int, _Worker] = {}
    try:
        with contextlib.suppress(EOFError, OSError):
            while True:
                if orders.poll(POLL_SECONDS):
                    order, number = orders.recv()
                    if order == "start":
                        workers[number] = _Worker(orders, payload, number)
                    else:
                        orders.send(workers.pop(number).end())
                # A dead worker's children may hold its pipe open, which would hide its death.
                for worker in workers.values():
                    if not worker.process.is_alive():
                        worker.kill()
                descendants.reap_orphans({worker.process.pid for worker in workers.values()})
    finally:
        descendants.kill_descendants()
        for worker in workers.values():
            # On Linux, all of its process group were among those descendants.
            worker.is_killed |= _FORKS
            worker.kill()
        descendants.reap_orphans(())
        # Tidying up an interpreter takes longer than all the rest, and the run is waiting.
        os._exit(0)


class _Worker:
    """A worker as its fork server sees it. It writes its Python stack to `stack` as it ends."""

    def __init__(self, orders: Any, payload: bytes, number: int) -> None:
        context: Any = multiprocessing.get_context("fork" if _FORKS else "spawn")
        self.stack, stack = multiprocessing.Pipe(duplex=not _POSIX)
        self.is_killed = False
        with Connection(recv_handle(orders)) if _POSIX else orders.recv() as pipe, stack:
            arguments = pipe, stack, payload, number, orders if _FORKS else None
            self.process = context.Process(target=_work, args=arguments)
            self.process.start()

    def kill(self) -> None:
        """Kill the worker and all that it started."""
        if not self.is_killed:
            descendants.kill_descendants(self.process.pid)
        self.is_killed = True
        self.process.join()

    def end(self) -> tuple[int | None, str]:
        """Kill the worker, and return its exit code and its last stack."""
        with self.stack:
            written = self._end_with_signal() if _POSIX else self._end_with_message()
        lines = written.decode(errors="replace").splitlines(keepends=True)
        users = itertools.takewhile(lambda line: messages.__file__ not in line, lines)
        return self.process.exitcode, "".join(users)

    def _end_with_signal(self) -> bytes:
        if self.process.is_alive():
            # The handler returns, so the worker still lives and its children can be found.
            os.kill(self.process.pid, signal.SIGUSR1)
            self.stack.poll(POLL_SECONDS)
            time.sleep(_STACK_WRITING_SECONDS)
        self.kill()
        return os.read(self.stack.fileno(), 2**16) if self.stack.poll() else b""

    def _end_with_message(self) -> bytes:
        written = b""
        with contextlib.suppress(EOFError, OSError):
            self.stack.send_bytes(b"?")
            written = self.stack.recv_bytes() if self.stack.poll(_STACK_REPLY_SECONDS) else b""
        self.kill()
        return written


def _tell_stack(stack: Any, thread: int) -> None:
    """Send a thread's stack when asked, as Windows has no signal for it. This needs the GIL."""
    with contextlib.suppress(EOFError, OSError):
        stack.recv_bytes()
        frames = traceback.format_stack(sys._current_frames()[thread])
        text = "".join(["Stack (most recent call first):\n", *reversed(frames)])
        stack.send_bytes(text.encode(errors="replace"))


def _work(pipe: Any, stack: Any, packed: bytes, number: int, inherited: Any) -> None:
    """Load the objective, say so, and then answer each call as soon as it ends."""
    if inherited is not None:
        inherited.close()
    descendants.mark_descendants()
    for stop in _STOP_SIGNALS:
        signal.signal(stop, signal.SIG_DFL)
    if _POSIX:
        os.set_inheritable(pipe.fileno(), False)
        faulthandler.enable(stack.fileno(), all_threads=False)
        faulthandler.register(signal.SIGUSR1, stack.fileno(), all_threads=False)
    else:
        threading.Thread(
            target=_tell_stack, args=(stack, threading.get_ident()), daemon=True
        ).start()
    # Forked workers would otherwise share the state of NumPy's own generator.
    np.random.seed()
    pickling.is_first_worker = number == 0
    try:
        payload = Payload.load(packed)
    except Exception as error:
        error.add_note("A worker process met this while it was loading f.")
        pipe.send_bytes(encode(Reply(Status.BROKEN, error)))
        return
    with contextlib.suppress(EOFError, ConnectionError):
        pipe.send_bytes(encode(Reply(Status.UNTRIED)))
        attempt: Callable[[Any], Reply] = functools.partial(_first_attempt, payload, pipe)
        while True:
            for argument in payload.unpack(pipe.recv_bytes()):
                reply, attempt = encode(attempt(argument)), payload.attempt
                # A worker is killed in the end, and what it printed must not be lost.
                if sys.stdout is not None:
                    sys.stdout.flush()
                pipe.send_bytes(reply)


def _first_attempt(payload: Payload, pipe: Any, argument: Any) -> Reply:
    """Make a call, and meanwhile report the seconds that Numba compiles, to extend its timeout.

    Every new worker compiles what f calls, so a short timeout would otherwise fail every call.
    """
    if "numba" not in sys.modules:
        return payload.attempt(argument)
    from geospiza.core.numba.timers import users_compiling

    def report(reported: float) -> None:
        while not has_ended.wait(POLL_SECONDS / 2):
            if (seconds := users_compiling.seconds()) > reported:
                pipe.send_bytes(encode(Reply(Status.UNTRIED, seconds=seconds - reported)))
                reported = seconds

    has_ended = threading.Event()
    reporter = threading.Thread(target=report, args=[users_compiling.seconds()], daemon=True)
    reporter.start()
    reply = payload.attempt(argument)
    has_ended.set()
    reporter.join()
    return reply
