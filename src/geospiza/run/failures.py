"""The calls that failed, and whether they mark an outage or only a region of the space."""

import math
from typing import NamedTuple

import numpy as np

from geospiza.core.arrays import Genomes, take
from geospiza.evaluation.batch import Batch, Purpose
from geospiza.evaluation.errors import error_text

FEWEST_IN_A_ROW = 10
# A run of failures is looked into once it would be this unlikely at the run's usual rate.
_UNLIKELY = 1e-7
_PROBES = 3


class Failed(NamedTuple):
    """A `Failure` as it is kept, with the number of its evaluation."""

    number: int
    generation: int
    genomes: Genomes
    error: str
    traceback: str


class Failures:
    """Lists failed calls. After many in a row, a solution that has worked is tried again: a probe.

    Attributes
    ----------
    streak
        How many of the latest solutions have failed.
    since
        The number of the first of them.
    """

    def __init__(self) -> None:
        self.streak = self.since = self._failed_probes = self._solutions = 0
        self.listed: list[Failed] = []

    def note(self, batch: Batch, generation: int) -> None:
        """Take the next evaluated batch."""
        size = start = len(batch.done)
        if not batch.errors:
            self.note_successes(size)
            return
        for row in sorted(batch.errors):
            genomes, texts = take(batch.genomes, np.array([row])), error_text(batch.errors[row])
            self.listed.append(Failed(batch.first + row, generation, genomes, *texts))
        while start - 1 in batch.errors:
            start -= 1
        if start or not self.streak:
            self.streak, self._failed_probes, self.since = 0, 0, batch.first + start
        self.streak += size - start
        self._failed_probes += batch.purpose is Purpose.PROBE and not start
        self._solutions += size

    def note_successes(self, count: int) -> None:
        """Take so many solutions in a row that did not fail."""
        self.streak, self._failed_probes, self._solutions = 0, 0, self._solutions + count

    @property
    def is_all_failed(self) -> bool:
        """Whether there have been evaluations, and every one has failed."""
        return 0 < len(self.listed) == self._solutions

    @property
    def needs_probe(self) -> bool:
        """Whether the failures are too many to be chance."""
        if self.streak < FEWEST_IN_A_ROW or self.is_all_failed:
            return False
        rate = (len(self.listed) - self.streak + 1) / (self._solutions - self.streak + 2)
        return self._failed_probes > 0 or self.streak * math.log(rate) < math.log(_UNLIKELY)

    @property
    def is_outage(self) -> bool:
        """Whether the probes have failed as well."""
        return self._failed_probes >= _PROBES

    def outage_message(self) -> str:
        """Say why the run has stopped, and what to do."""
        return (
            "Stopped for an outage: even a solution that had worked now fails, with "
            f"{self.listed[-1].error.splitlines()[0]}. Mend the cause and run again; a "
            "checkpoint then tries the failed solutions again."
        )
