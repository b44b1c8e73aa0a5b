"""Telling an outage, in which every call fails, from a region of the space that fails."""

import math

from geospiza.evaluation.batch import Batch, Purpose

FEWEST_IN_A_ROW = 10
# A run of failures is looked into once it would be this unlikely at the run's usual rate.
_UNLIKELY = 1e-7
_PROBES = 3


class OutageDetector:
    """After many failures in a row, a solution that has worked is tried again: a probe.

    Attributes
    ----------
    streak
        How many of the latest solutions have failed.
    since
        The number of the first of them.
    """

    def __init__(self) -> None:
        self.streak = self.since = self._failed_probes = self._failures = self._solutions = 0

    def note(self, batch: Batch) -> None:
        """Take the next evaluated batch."""
        size = start = len(batch.done)
        if not batch.errors:
            self.streak, self._failed_probes, self._solutions = 0, 0, self._solutions + size
            return
        while start - 1 in batch.errors:
            start -= 1
        if start or not self.streak:
            self.streak, self._failed_probes, self.since = 0, 0, batch.first + start
        self.streak += size - start
        self._failed_probes += batch.purpose is Purpose.PROBE and not start
        self._failures, self._solutions = self._failures + len(batch.errors), self._solutions + size

    @property
    def is_all_failed(self) -> bool:
        """Whether there have been evaluations, and every one has failed."""
        return 0 < self._failures == self._solutions

    @property
    def needs_probe(self) -> bool:
        """Whether the failures are too many to be chance."""
        if self.streak < FEWEST_IN_A_ROW or self.is_all_failed:
            return False
        rate = (self._failures - self.streak + 1) / (self._solutions - self.streak + 2)
        return self._failed_probes > 0 or self.streak * math.log(rate) < math.log(_UNLIKELY)

    @property
    def is_outage(self) -> bool:
        """Whether the probes have failed as well."""
        return self._failed_probes >= _PROBES
