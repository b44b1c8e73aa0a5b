"""Sharing a batch among workers."""

import logging
import math
import sys
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any

import numpy as np

from geospiza.core.arrays import take
from geospiza.core.clock import Clock
from geospiza.core.numba.objectives import is_compiled
from geospiza.core.threads import worker_count
from geospiza.evaluation.batch import Batch, Watched
from geospiza.evaluation.chunking import Chunking
from geospiza.evaluation.local import Objective, rows_at_once
from geospiza.evaluation.workers.messages import Payload, Reply, Status, WorkerPool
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
    shared = [item for item in options if not isinstance(item, int | float | str | None)]
    return Payload(objective, shared, sample)


class Dispatcher:
    """Gets numbered calls done by a pool, in order, in chunks that suit how long they take."""

    def __init__(self, pool: WorkerPool, most_at_once: int) -> None:
        self.pool, self.most_at_once = pool, most_at_once
        self.seconds, self.calls = 0.0, 0

    def run(
        self,
        calls: list[int],
        arguments: Callable[[list[int]], list[Any]],
        accept: Callable[[int, Reply], None],
        clock: Clock,
        fail_fast: bool = False,
        heeds_time: bool = True,
    ) -> None:
        """Hand each call's reply to `accept` as it comes.

        Once time is up, only calls that have begun are waited for. With `fail_fast`, only those
        before a failure are, so that it is the one that a single worker would have met.
        """
        pool, waiting, running = self.pool, deque(calls), set[int]()
        last: float = math.inf
        # Ctrl-C waits for the next look, so that no worker is lost from view.
        was_exposed, clock.exposed = clock.exposed, False
        while (waiting or running) and not clock.interrupted:
            while waiting and pool.has_room(len(waiting)):
                chunk = [waiting.popleft() for _ in range(self._chunk_size(len(waiting)))]
                running.update(chunk)
                pool.send(chunk, arguments(chunk))
            replies, cutoff = pool.receive(), last
            for call, reply in replies:
                running.discard(call)
                if reply.status != Status.UNTRIED:
                    self.seconds, self.calls = self.seconds + reply.seconds, self.calls + 1
                    accept(call, reply)
                    if fail_fast and reply.status == Status.RAISED:
                        cutoff = min(cutoff, call)
                        running = {other for other in running if other < call}
                elif call < last:
                    waiting.appendleft(call)
            if heeds_time and clock.expired():
                cutoff = min(cutoff, calls[0])
            if cutoff < last:
                last, waiting = cutoff, deque(call for call in waiting if call <= cutoff)
                pool.withdraw(int(last))
        clock.exposed = was_exposed

    def _chunk_size(self, waiting: int) -> int:
        worth = self.pool.chunk_seconds * self.calls / (self.seconds + 1e-9)
        # No worker takes more than its share of what is left, so that all end together.
        return max(1, min(int(worth), self.most_at_once, -(-waiting // self.pool.size)))


class Dispatch:
    """The `Evaluator` for workers. A call takes a solution or, if vectorised, a chunk."""

    def __init__(
        self,
        objective: Objective,
        layout: Layout,
        chunking: Chunking | None,
        workers: Any,
        timeout: float | None,
    ) -> None:
        self.objective, self.layout = objective, layout
        self.chunking, self.workers = chunking, workers
        lowest = [genes.low[None].astype(genes.dtype) for genes in layout.blocks]
        is_numeric = is_compiled(objective) and not chunking and not isinstance(layout.space, dict)
        sample = layout.solution(lowest) if is_numeric else None
        sample = sample if isinstance(sample, np.ndarray | int | float) else None
        pool = open_pool(payload_for(objective, layout, sample), workers, timeout)
        self.dispatcher, self.pools = Dispatcher(pool, 1), [pool]
        self._most_at_once, self._rows = 1 if chunking else rows_at_once(layout), 0
        self._rounds, self._has_warned = 0, False

    def seconds_each(self) -> float:
        """Return the mean time that a solution has taken on a worker."""
        return self.dispatcher.seconds / self._rows if self._rows else math.inf

    def evaluate(self, batch: Batch, clock: Clock, fail_fast: bool) -> None:
        layout, genomes = self.layout, batch.genomes
        stops = dict(self.chunking.undone(batch)) if self.chunking else {}

        def arguments(starts: list[int]) -> list[Any]:
            if stops:
                return [layout.decode(take(genomes, slice(at, stops[at]))) for at in starts]
            return list(layout.solutions(take(genomes, np.array(starts))))

        def accept(start: int, reply: Reply) -> None:
            stop = stops.get(start, start + 1)
            self._rows += stop - start
            if reply.status == Status.RAISED:
                if not isinstance(reply.content, Exception):
                    raise reply.content
                for row in range(start, stop):
                    batch.fail(row, reply.content)
            elif stops:
                batch.store_many(start, stop, reply.content)
            else:
                batch.store(start, reply.content)

        calls = list(stops if self.chunking else range(len(batch.done)))
        # Replies that wait unread in a chunk would be lost to a checkpoint if the run were killed.
        self.dispatcher.most_at_once = 1 if isinstance(batch.done, Watched) else self._most_at_once
        self.dispatcher.run(calls, arguments, accept, clock, fail_fast)
        if not (self.chunking or self._has_warned or 0 in batch.done):
            self._rounds += math.ceil(len(calls) / self.dispatcher.pool.size)
            self._mention_idleness()

    def _mention_idleness(self) -> None:
        """The algorithm never sees the workers, so only the user can widen its batches."""
        size, calls = self.dispatcher.pool.size, self.dispatcher.calls
        unused = self._rounds * size - calls
        if (
            self._rounds >= 3
            and unused > calls > 0
            and unused * self.seconds_each() > _IDLE_SECONDS
        ):
            self._has_warned = True
            logging.getLogger("geospiza").warning(
                f"Only {calls / self._rounds:.0f} of {size} workers have a call at a time. Ask "
                f"for wider batches with algorithm=Auto(batch={size}), or a larger population; in "
                "a problem file, that is batch under [algorithm]."
            )

    def close(self) -> None:
        for pool in self.pools:
            pool.close()
