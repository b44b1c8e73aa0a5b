"""Threads for work that releases the GIL."""

import contextlib
import itertools
import math
import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any, Self, TypeVar

from geospiza.core.checks import whole

Part = TypeVar("Part")
Output = TypeVar("Output")

MOST_WORKERS = 4096
_CGROUP = Path("/sys/fs/cgroup")


def worker_count(name: str, count: Any) -> int:
    """Check a number of workers. As in joblib, -1 is one for each core, -2 one fewer, and so on."""
    number = whole(name, count, least=-MOST_WORKERS, most=MOST_WORKERS)
    if number == 0:
        raise ValueError(f"{name} must be at least 1, or -1 for one on each core, not 0")
    return number if number > 0 else max(1, usable_cores() + 1 + number)


def usable_cores() -> int:
    """Return the cores that this process may use, within a batch job's or a container's share."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    # Version 2 of Linux's control groups, then version 1. No limit reads "max", or -1.
    for files in ["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]:
        with contextlib.suppress(OSError, ValueError):
            quota, period = map(int, " ".join((_CGROUP / f).read_text() for f in files).split())
            return min(cores, math.ceil(quota / period)) if quota > 0 else cores
    return cores


def split(start: int, stop: int, parts: int) -> list[tuple[int, int]]:
    """Cut a range into at most `parts` spans of nearly equal length, none of them empty."""
    parts = max(1, min(parts, stop - start))
    edges = [start + (stop - start) * part // parts for part in range(parts + 1)]
    return list(itertools.pairwise(edges))


class Team:
    """A team of `size` threads, as in OpenMP: the caller's is one of them."""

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
