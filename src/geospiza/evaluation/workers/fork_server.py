"""The process that starts workers and ends them, and the loop that each worker runs.

It is a fresh interpreter that has loaded NumPy but none of the user's code, so on Linux it
forks a worker safely in milliseconds. When the run's end of its pipe closes, as it does even under
SIGKILL, it ends every worker and all that they started.
"""

import contextlib
import faulthandler
import gc
import itertools
import multiprocessing
import os
import signal
import sys
import time
from multiprocessing.reduction import recv_handle
from typing import Any

import loky.backend
import psutil

import geospiza.evaluation.outcome  # noqa: F401 (loaded once, with NumPy, for all the workers)
from geospiza.evaluation.workers import messages
from geospiza.evaluation.workers.messages import POLL_SECONDS, Payload, Reply, Status, encode

_POSIX = os.name == "posix"
_FORKS = sys.platform == "linux"


def serve(orders: Any, payload: bytes) -> None:
    """Follow orders until the run has gone: ("start", number) and ("end", number)."""
    _detach()
    # A collection in a forked worker would touch, and so copy, every page of these objects.
    gc.freeze()
    workers: dict[int, _Worker] = {}
    try:
        with contextlib.suppress(EOFError, OSError):
            while True:
                if orders.poll(POLL_SECONDS):
                    order, number = orders.recv()
                    if order == "start":
                        workers[number] = _Worker(orders, payload)
                    else:
                        orders.send(workers.pop(number).end())
                for worker in workers.values():
                    worker.notice_death()
    finally:
        _kill(psutil.Process().children(recursive=True) if workers else [])
        for worker in workers.values():
            worker.kill_group()
            worker.process.join()
        # Tidying up an interpreter takes longer than all the rest, and the run is waiting.
        os._exit(0)


class _Worker:
    """A worker as its fork server sees it. It writes its Python stack to `stack` as it ends."""

    def __init__(self, orders: Any, payload: bytes) -> None:
        context = multiprocessing.get_context("fork") if _FORKS else loky.backend.get_context()
        self.stack, stack = multiprocessing.Pipe(duplex=False)
        self.is_cleared = False
        with type(orders)(recv_handle(orders)) as line, stack:
            arguments = line, stack, payload, orders if _FORKS else None
            self.process = context.Process(target=_serve, args=arguments)
            self.process.start()

    def notice_death(self) -> None:
        """End a dead worker's children, which may be holding its pipe open."""
        if not self.process.is_alive():
            self.kill_group()

    def kill_group(self) -> None:
        """End the worker's process group, which holds even those that have lost their parent."""
        if _POSIX and not self.is_cleared:
            with contextlib.suppress(OSError):
                os.killpg(self.process.pid or 0, signal.SIGKILL)
        self.is_cleared = True

    def end(self) -> tuple[int | None, str]:
        """End the worker and its descendants, and return its exit code and its last stack."""
        with contextlib.suppress(psutil.Error):
            process = psutil.Process(self.process.pid) if self.process.is_alive() else None
            family = [process, *process.children(recursive=True)] if process else []
            if process and _POSIX:
                process.send_signal(signal.SIGUSR1)
                self.stack.poll(POLL_SECONDS)
                time.sleep(0.002)
            _kill(family)
        self.kill_group()
        self.process.join()
        with self.stack:
            written = os.read(self.stack.fileno(), 2**16) if _POSIX and self.stack.poll() else b""
        lines = written.decode(errors="replace").splitlines(keepends=True)
        users = itertools.takewhile(lambda line: messages.__file__ not in line, lines)
        return self.process.exitcode, "".join(users)


def _kill(processes: list[Any]) -> None:
    for process in processes:
        with contextlib.suppress(psutil.Error):
            process.kill()


def _detach() -> None:
    """Leave the terminal's Ctrl-C to the run, and allow processes of our own."""
    multiprocessing.current_process().daemon = False
    if _POSIX:
        # Not a session, which Linux would schedule as a group of its own, whatever its `nice`.
        os.setpgid(0, 0)
        for stopper in signal.SIGTTIN, signal.SIGTTOU:
            signal.signal(stopper, signal.SIG_IGN)
    else:
        signal.signal(signal.SIGINT, signal.SIG_IGN)


def _serve(line: Any, stack: Any, packed: bytes, inherited: Any) -> None:
    """Load the objective, say so, and then answer each call as soon as it ends."""
    if inherited is not None:
        inherited.close()
    _detach()
    if _POSIX:
        os.set_inheritable(line.fileno(), False)
        faulthandler.enable(stack.fileno(), all_threads=False)
        faulthandler.register(signal.SIGUSR1, stack.fileno(), all_threads=False)
    try:
        payload = Payload.unpacked(packed)
    except Exception as error:
        error.add_note("A worker process met this while it was loading f.")
        line.send_bytes(encode(Reply(Status.BROKEN, error)))
        return
    with contextlib.suppress(EOFError, ConnectionError):
        line.send_bytes(encode(Reply(Status.UNTRIED)))
        while True:
            for argument in payload.unpack(line.recv_bytes()):
                reply = encode(payload.attempt(argument))
                # A worker is killed in the end, and what it printed must not be lost.
                if sys.stdout is not None:
                    sys.stdout.flush()
                line.send_bytes(reply)
