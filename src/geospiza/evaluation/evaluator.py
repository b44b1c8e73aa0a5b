"""The Protocols of whatever gets a batch its values."""

from collections.abc import Callable
from typing import Protocol, TypeAlias, runtime_checkable

from geospiza.core.clock import Clock
from geospiza.evaluation.batch import Batch

Report: TypeAlias = Callable[[Batch, int, int, float], None] | None
"""Hears, on any thread, that rows from a start to a stop are done, and the seconds they took."""


class Evaluator(Protocol):
    """Calls the objective."""

    def evaluate(self, batch: Batch, clock: Clock, fail_fast: bool, report: Report = None) -> None:
        """Fill in the rows that are not done, noting the objective's exceptions in the batch.

        It leaves rows undone once the clock has expired or, with `fail_fast`, a row has failed,
        but a run always gets at least one.
        """

    def close(self) -> None:
        """Release threads or processes."""


@runtime_checkable
class Overlaps(Evaluator, Protocol):
    """An evaluator that can work on several batches at once."""

    @property
    def size(self) -> int:
        """How many calls can run at once."""

    @property
    def is_busy(self) -> bool:
        """Whether any call is queued or running."""

    def submit(self, batch: Batch, report: Report = None) -> None:
        """Queue the rows that are not done, and return at once. It is safe to repeat."""

    def wait(self, clock: Clock, fail_fast: bool) -> None:
        """Take in whatever has come back, after waiting a moment at most."""
