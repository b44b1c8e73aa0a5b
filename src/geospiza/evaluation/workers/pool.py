"""What every kind of worker provides. `processes` and `executors` hold the kinds that there are."""

from typing import Any, Protocol

from geospiza.evaluation.workers.messages import Reply


class WorkerPool(Protocol):
    """Workers that take numbered calls in chunks, and reply to each call."""

    size: int
    chunk_seconds: float
    """How much work is worth a message of its own."""

    def has_room(self, waiting: int) -> bool:
        """Return whether `send` may be called now, with so many calls waiting."""

    def send(self, calls: list[int], arguments: Any) -> None:
        """Start a chunk."""

    def receive(self) -> list[tuple[int, Reply]]:
        """Return what has come back, after waiting `POLL_SECONDS` at most."""

    def withdraw(self, after: int) -> None:
        """Give up those calls with higher numbers that have not begun. They reply `UNTRIED`."""

    def close(self) -> None:
        """Abandon all calls, and release what this run started."""
