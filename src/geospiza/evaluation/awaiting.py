"""Waiting for what an ``async def`` function returns."""

import functools
import os
import threading
from collections.abc import Awaitable
from typing import Any


def awaited(returned: Any) -> Any:
    """Return a function's value, having waited for it if it is a coroutine or a future."""
    if not hasattr(returned, "__await__") or not isinstance(returned, Awaitable):
        return returned
    import asyncio

    async def wait() -> Any:
        return await returned

    future = asyncio.run_coroutine_threadsafe(wait(), _event_loop(os.getpid()))
    try:
        return future.result()
    finally:
        future.cancel()


@functools.cache
def _event_loop(_process: int) -> Any:
    """Start a loop on a thread of its own, as a notebook's thread already runs one.

    All calls share it, so that a client session made in one call works in the next.
    """
    import asyncio

    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop
