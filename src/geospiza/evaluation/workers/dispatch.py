"""Sharing batches among workers."""

import itertools
import logging
import math
import sys
import time
from collections import Counter, deque
from concurrent.futures import Executor
from typing import Any, NamedTuple

import numpy as np

from geospiza.core.clock import Clock
from geospiza.core.random import new_stream
from geospiza.core.threads import worker_count
from geospiza.evaluation.batch import Batch
from geospiza.evaluation.evaluator import Report
from geospiza.evaluation.local import Caller, Chunker, Objective, rows_at_once, span_of
from geospiza.evaluation.workers.messages import Payload, Reply, Status
from geospiza.evaluation.workers.pool import WorkerPool
from geospiza.spaces.layout import Layout

# Idle workers are worth a word once they have waited this long in all, and most of the time.
_IDLE_SECONDS = 60.0


def open_pool(payload: Payload, workers: Any, timeout: float | None) -> WorkerPool:
    """Return the pool that `workers` stands for."""
    client = getattr(sys.modules.get("distributed"), "Client", Executor)
    if isinstance(workers, Executor | client):
        from geospiza.evaluation.workers.executors import borrow

        return borrow(payload, workers, timeout)
    from geospiza.evaluation.workers.processes import ProcessPool

    try:
        size = worker_count("workers", workers)
    except TypeError:
        raise TypeError(
            f"workers must be a count, an Executor or a Dask Client, not {workers!r}"
        ) from None
    return ProcessPool(payload.packed, payload.pack, size, timeout)


def payload_for(objective: Objective, layout: Layout, sample: Any = None) -> Payload:
    """Return the objective with those of the space's options that have an identity to keep."""
    lists = (
        vars(place.space).get(name) for place in layout.places for name in ("options", "items")
    )
    options = [item for items in lists if isinstance(items, np.ndarray) for item in items]
    shared = [
        item
        for item in options + layout.constants
        if not isinstance(item, int | float | str | None)
    ]
    return Payload(objective, shared, sample)


class _Call(NamedTuple):
    """One solution of a batch or, for a vectorised objective, one chunk."""

    batch: Batch
    start: int
    stop: int
    report: Report


class Dispatcher:
    """The evaluator for a pool of workers. It starts calls in the order that they were submitted.

    Once time is up, only calls that have begun are waited for. With `fail_fast`, only those before
    a failure are, so that it is the one that a single worker would have met.
    """

    def __init__(
        self,
        objective: Objective,
        layout: Layout,
        vectorized: bool,
        workers: Any,
        timeout: float | None,
    ) -> None:
        self.caller, self.layout = Caller(objective, layout), layout
        self.chunker = Chunker(layout) if vectorized else None
        one = layout.sample(new_stream(0), 1)
        sample = layout.decode(one) if vectorized else layout.solution(one)
        sample = sample if isinstance(sample, np.ndarray | int | float) else None
        self.pool = open_pool(payload_for(self.caller.function, layout, sample), workers, timeout)
        self._calls: dict[int, _Call] = {}
        self._waiting: deque[int] = deque()
        self._open: Counter[Batch] = Counter()
        self._numbers, self._last_to_start = itertools.count(), math.inf
        self._seconds, self._replies, self._ended = 0.0, 0, 0.0
        self._rounds, self._has_warned = 0, False

    @property
    def size(self) -> int:
        return self.pool.size

    @property
    def is_busy(self) -> bool:
        return bool(self._calls)

    def evaluate(self, batch: Batch, clock: Clock, fail_fast: bool, report: Report = None) -> None:
        self.submit(batch, report)
        while batch in self._open and not clock.interrupted:
            self.wait(clock, fail_fast)
        if not (self.chunker or self._has_warned or 0 in batch.done):
            self._rounds += math.ceil(len(batch.done) / self.size)
            self._mention_idleness()

    def submit(self, batch: Batch, report: Report = None) -> None:
        if batch in self._open or self._last_to_start < math.inf:
            return
        rows = ((row, row + 1) for row, is_done in enumerate(batch.done) if not is_done)
        for span in self.chunker.undone(batch) if self.chunker else rows:
            self._waiting.append(number := next(self._numbers))
            self._calls[number] = _Call(batch, *span, report)
            self._open[batch] += 1
        self._send()

    def wait(self, clock: Clock, fail_fast: bool) -> None:
        # Ctrl-C waits for the next look, so that no worker is lost from view.
        was_exposed, clock.exposed = clock.exposed, False
        replies = self.pool.receive()
        for number, reply in replies:
            if fail_fast and reply.status == Status.RAISED and number in self._calls:
                self._start_none_after(number)
        if clock.expired():
            self._start_none_after(0)
        untried = [number for number, reply in replies if reply.status == Status.UNTRIED]
        for number in sorted(self._calls.keys() & untried, reverse=True):
            if number <= self._last_to_start:
                self._waiting.appendleft(number)
            else:
                self._forget(number)
        for number, reply in replies:
            if number in self._calls and reply.status != Status.UNTRIED:
                self._accept(self._forget(number), reply, fail_fast)
        for number, reply in replies:
            if fail_fast and reply.status == Status.RAISED:
                for later in [one for one in self._calls if one > number]:
                    self._forget(later)
        # Only now, so that a kill costs no more than a call a worker.
        self._send()
        clock.exposed = was_exposed

    def close(self) -> None:
        self.pool.close()

    def _send(self) -> None:
        while self._waiting and self.pool.has_room(len(self._waiting)):
            numbers = [self._waiting.popleft()]
            batch, start, stop, report = self._calls[numbers[0]]
            if self.chunker:
                self.pool.send(numbers, [self.layout.decode(span_of(batch.genomes, start, stop))])
                continue
            # Replies that wait unread in a message would be lost to a checkpoint by a kill.
            most = 1 if report else self._calls_a_message()
            while self._waiting and len(numbers) < most:
                if self._calls[self._waiting[0]][:2] != (batch, stop):
                    break
                numbers.append(self._waiting.popleft())
                stop += 1
            self.pool.send(numbers, list(self.caller.arguments(batch, start, stop)))

    def _calls_a_message(self) -> int:
        worth = self.pool.chunk_seconds * self._replies / (self._seconds + 1e-9)
        # No worker takes more than its share of what is left, so that all end together.
        return min(int(worth), rows_at_once(self.layout), len(self._waiting) // self.size + 1)

    def _start_none_after(self, last: int) -> None:
        if last < self._last_to_start:
            self._last_to_start = last
            for number in [one for one in self._waiting if one > last]:
                self._forget(number)
            self._waiting = deque(one for one in self._waiting if one <= last)
            self.pool.withdraw(last)

    def _forget(self, number: int) -> _Call:
        call = self._calls.pop(number)
        self._open[call.batch] -= 1
        if not self._open[call.batch]:
            del self._open[call.batch]
        return call

    def _accept(self, call: _Call, reply: Reply, fail_fast: bool) -> None:
        batch, start, stop, report = call
        self._seconds, self._replies = self._seconds + reply.seconds, self._replies + 1
        if reply.status == Status.RAISED:
            if not isinstance(reply.content, Exception):
                raise reply.content
            for row in range(start, stop):
                batch.fail(row, reply.content, is_raised=fail_fast)
        elif self.chunker:
            batch.store_many(start, stop, reply.content)
        else:
            batch.store(start, reply.content)
        # No two calls end at one moment, so that a resume can take them in the same order.
        batch.ended = self._ended = max(time.time(), self._ended + 1e-6)
        if report is not None:
            report(batch, start, stop, reply.seconds)

    def _mention_idleness(self) -> None:
        """A named algorithm never sees the workers, so only the user can widen its batches."""
        size, calls = self.size, self._replies
        unused = self._rounds * size - calls
        if (
            self._rounds >= 3
            and unused > calls > 0
            and unused * self._seconds > _IDLE_SECONDS * calls
        ):
            self._has_warned = True
            logging.getLogger("geospiza").warning(
                f"Only {calls / self._rounds:.0f} of {size} workers have a call at a time. Use a "
                "larger population or batch, or the default algorithm, which keeps them all busy."
            )
