"""Finding how many objectives there are, where `pareto` is given no directions.

The search begins as if there were two, and evaluates one solution at a time until one gives its
values. It then begins again with the right number, and with the calls that have been made.
"""

import contextlib
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from geospiza.checkpoint.options import Checkpoint, CheckpointLike
from geospiza.core.arrays import take
from geospiza.core.clock import Clock
from geospiza.evaluation.batch import Batch
from geospiza.evaluation.compiled import Compiled
from geospiza.evaluation.evaluator import Evaluator, Report
from geospiza.evaluation.local import Plain
from geospiza.evaluation.outcome import Outcome
from geospiza.evaluation.values import as_numbers
from geospiza.results.front_keeper import FrontKeeper
from geospiza.run.evolution import Evolution
from geospiza.run.known import known_count
from geospiza.run.loop import drive
from geospiza.run.optimisation import Optimisation
from geospiza.spaces.layout import Layout


def stored_count(layout: Layout, checkpoint: CheckpointLike, known: Any) -> int | None:
    """Return the number of objectives in a checkpoint or in known results, if they show it."""
    path = None if checkpoint is None else Path(Checkpoint.of(checkpoint).path)
    if path is not None and path.exists() and path.stat().st_size:
        from geospiza.checkpoint.store import Store

        with Store(path) as store:
            if store.about:
                # The checkpoint of another kind of run is refused when it is resumed.
                return max(2, len(store.about.get("directions", ())))
    return known_count(known, layout)


def count_objectives(
    evolution: Evolution[Any], evaluator: Evaluator, max_time: float | None, **handling: Any
) -> tuple[Any, float | None]:
    """Find their number. Return the result if no call showed it, and the time that is left."""
    keeper, limits, began = evolution.keeper, evolution.limits, time.monotonic()
    assert isinstance(keeper, FrontKeeper)
    if isinstance(evaluator, Compiled):
        evaluator = Plain(evaluator.objective, evolution.layout)
    evolution.limits, probes = replace(limits, window=0, is_ordered=True), _OneAtATime(evaluator)
    with contextlib.suppress(_CountedError):
        trial = Optimisation(evolution, probes, fuses=False, **handling)
        return drive(trial, max_time=max_time, progress=False), None
    keeper.direct(["min"] * probes.made[-1].values.shape[1])
    evolution.limits = limits
    _begin_again(evolution, probes.made)
    return None, max_time and max(0.0, max_time - (time.monotonic() - began))


def _begin_again(evolution: Evolution[Any], made: list[Batch]) -> None:
    *failed, last = made
    evolution.reset()
    evolution.start()
    # Where the algorithm still begins with that solution, the run is the one that directions give.
    asked = None if failed else evolution.propose(1)
    if asked is not None and all(map(np.array_equal, asked.genomes, last.genomes)):
        last.rows, evolution.pending = asked.rows, [last]
        evolution.settle(last)
        return
    evolution.reset()
    for batch in failed:
        batch.values = np.full_like(last.values, np.nan)
    for batch in made:
        evolution.add(batch, generation=1)
    evolution.start(evolution.counts.nfev)


class _CountedError(Exception):
    """A call has given its values."""


class _Probe(Batch):
    """One solution, whose values may be of any number."""

    __slots__ = ()

    def store(self, row: int, returned: Any) -> None:
        self._make_room(returned)
        super().store(row, returned)

    def store_many(self, start: int, stop: int, returned: Any) -> None:
        self._make_room(returned)
        super().store_many(start, stop, returned)

    def _make_room(self, returned: Any) -> None:
        values = returned.value if isinstance(returned, Outcome) else returned
        count = as_numbers(values, "The objective's values").size
        if count < 2:
            raise ValueError("The objective must return two numbers or more; minimize takes one")
        self.values = np.empty((1, count))


class _OneAtATime:
    """An evaluator that passes failures on, and raises `_CountedError` at the first values."""

    def __init__(self, evaluator: Evaluator) -> None:
        self.evaluator = evaluator
        self.made: list[Batch] = []

    def evaluate(self, batch: Batch, clock: Clock, fail_fast: bool, report: Report = None) -> None:
        row = batch.done.find(0)
        probe = _Probe(take(batch.genomes, np.array([row])), (2,), len(self.made) + 1)
        self.evaluator.evaluate(probe, clock, fail_fast)
        if probe.done[0]:
            self.made.append(probe.part(0, 1))
            if not probe.errors:
                raise _CountedError
            batch.fail(row, probe.errors[0], is_raised=fail_fast)

    def close(self) -> None:
        """The run that follows closes the evaluator."""
