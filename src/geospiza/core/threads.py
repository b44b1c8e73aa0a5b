"""Threads for work that releases the GIL."""

import itertools
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, Self, TypeVar

from geospiza.core.checks import whole

Part = TypeVar("Part")
Output = TypeVar("Output")

MOST_WORKERS = 4096


def worker_count(name: str, count: Any) -> int:
    """Check a number of workers; -1 means one for each core."""
    if count == -1:
        # Unlike os.cpu_count, this heeds a container's or a batch job's share of the machine.
        from loky import cpu_count

        return int(cpu_count())
    return whole(name, count, least=1, most=MOST_WORKERS)


def split(start: int, stop: int, parts: int) -> list[tuple[int, int]]:
    """Cut a range into at most `parts` spans of nearly equal length, none of them empty."""
    parts = max(1, min(parts, stop - start))
    edges = [start + (stop - start) * part // parts for part in range(parts + 1)]
    return list(itertools.pairwise(edges))


class Team:
    """`size` threads, the caller's among them. Leaving the ``with`` block ends them."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._pool = ThreadPoolExecutor(size - 1, "geospiza") if size > 1 else None

    def map(self, work: Callable[[Part], Output], parts: Sequence[Part]) -> list[Output]:
        """Return ``work(part)`` for each part, in order. A free thread takes the next part."""
        if self._pool is None or len(parts) < 2:
            return [work(part) for part in parts]
        outputs: list[Any] = [None] * len(parts)
        waiting = list(enumerate(parts))[::-1]

        def drain() -> None:
            try:
                while True:
                    try:
                        index, part = waiting.pop()
                    except IndexError:
                        return
                    outputs[index] = work(part)
            finally:
                waiting.clear()

        helpers = [self._pool.submit(drain) for _ in range(min(self.size, len(parts)) - 1)]
        try:
            drain()
            for future in helpers:
                future.result()
        except BaseException:
            wait(helpers)
            raise
        return outputs

    def close(self) -> None:
        """End the threads."""
        if self._pool is not None:
            self._pool.shutdown()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()
