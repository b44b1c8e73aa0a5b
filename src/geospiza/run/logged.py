"""An optimisation that commits each costly evaluation as it ends, and replays those on resume."""

import itertools
from time import perf_counter
from typing import Any, TypeVar

import numpy as np

from geospiza.algorithms.islands import leaders
from geospiza.checkpoint import history
from geospiza.checkpoint.rows import batch_of, fill, genes_of, rows_of
from geospiza.checkpoint.snapshot import OutdatedError
from geospiza.checkpoint.store import Row, Store
from geospiza.core.clock import Clock
from geospiza.core.pool import Pool
from geospiza.core.ranking import best_first
from geospiza.evaluation.batch import Batch, Watched
from geospiza.run.limits import Limits
from geospiza.run.optimisation import Optimisation

Found = TypeVar("Found")

# An evaluation is costly above about five times what it costs to commit. A compiled or vectorised
# objective is chosen for speed, and must be slower still.
_COSTLY_SECONDS = 2e-4
_COSTLY_SECONDS_A_GENE = 5e-6
_CHEAP_KIND_FACTOR = 10
# A plain objective's first calls are committed whatever they cost, up to these totals.
_OPENING_CALLS = 2000
_OPENING_GENES = 200_000
_FEWEST_TIMED = 64
_MOST_HELD_ROWS = 2000
_CARRIED_SOLUTIONS = 50


class Logged(Optimisation[Found]):
    """While it `is_logging`, the table has every evaluation since the snapshot.

    Attributes
    ----------
    is_spoiled
        A batch was cut short, and part of it was settled for the sake of the result. A resume
        must settle that batch whole, so this state is not to be saved.
    """

    store: Store
    saver: Any
    is_logging = True
    is_spoiled = False
    _last_stored = 0

    def step(self, clock: Clock) -> str | None:
        evolution = self.evolution
        if not self.is_logging:
            return super().step(clock)
        if evolution.reason:
            return evolution.reason
        batch = evolution.propose()
        if self._last_stored > evolution.nfev:
            self._refill(batch)
        batch.done = Watched(batch.done, lambda rows: self._log_if_costly(batch, rows, clock))
        return self._carry_out(batch, clock)

    def start_timing(self, clock: Clock) -> None:
        """Measure the objective's cost from now."""
        self._began, self._logging_seconds = clock.elapsed(), 0.0
        self._counted = self._first = self.evolution.nfev

    def is_costly(self, clock: Clock) -> bool:
        """Return whether the evaluations since `start_timing` were worth a commit each."""
        evolution, genes = self.evolution, self.evolution.layout.size
        nfev = max(evolution.nfev, self._counted)
        opening = 0 if evolution.cheap else min(_OPENING_CALLS, _OPENING_GENES / genes)
        if not self.saver.has_snapshots or nfev < opening:
            return True
        if nfev == self._first or (self.is_logging and nfev < self._first + _FEWEST_TIMED):
            return self.is_logging
        seconds = (clock.elapsed() - self._began - self._logging_seconds) / (nfev - self._first)
        if hasattr(self.evaluator, "seconds_each"):
            seconds = self.evaluator.seconds_each()
        least = max(_COSTLY_SECONDS, genes * _COSTLY_SECONDS_A_GENE)
        return bool(seconds > least * (_CHEAP_KIND_FACTOR if evolution.cheap else 1))

    def replay(self, budgets: list[list[float]], settled: int, clock: Clock) -> None:
        """Settle the stored batches that come next, but hold the last if it may be unfinished.

        `budgets` holds the evaluations and generations allowed from each count of evaluations on,
        and `settled` is a count that the run is known to have passed.
        """
        evolution, self._last_stored = self.evolution, self.store.last_number()
        while self._last_stored > evolution.nfev:
            if clock.interrupted:
                raise KeyboardInterrupt
            _, evals, generations = [one for one in budgets if one[0] <= evolution.nfev][-1]
            evolution.limits = Limits(evals, generations)
            if evolution.stop_reason():
                raise OutdatedError("the algorithm stops sooner than it did")
            batch = evolution.propose()
            self._fill(batch, self._stored(batch))
            if settled <= evolution.nfev and self._last_stored <= evolution.nfev + len(batch.done):
                evolution.hold(batch)
                return
            if 0 in batch.done:
                raise OutdatedError("the algorithm asks for other solutions than it did")
            evolution.settle(batch)

    def carry_on(self, nfev: int, nit: int) -> None:
        """Give a new evolution all that is stored, and start its algorithm from the best.

        `nfev` and `nit` are the counts at the last snapshot.
        """
        evolution, later = self.evolution, self.store.rows(nfev)
        with self.store.explaining():
            best = self._absorb(self.store.rows(0, nfev), None)
            history.load(evolution.keeper, self.store.snapshot("history"))
            best = self._absorb(later, best)
        evolution.nfev = max(evolution.nfev, nfev + sum(row.tries for row in later))
        evolution.nit, self._last_stored = max(evolution.nit - 1, nit), 0
        if best:
            evolution.restart(best)

    def _absorb(self, stored: list[Row], best: Pool | None) -> Pool | None:
        """Record each run of consecutive rows, and return the best of them and of `best`."""
        evolution, cache = self.evolution, self.evolution.cache
        runs = itertools.groupby(enumerate(stored), lambda p: (p[1].number - p[0], p[1].generation))
        for _, pairs in runs:
            rows = [row for _, row in pairs]
            batch = batch_of(evolution.layout, evolution.keeper.shape, rows)
            evolution.nfev, evolution.nit = rows[0].number - 1, rows[0].generation - 1
            pool = Pool(batch.genomes, evolution.absorb(batch), batch.violations)
            if cache is not None:
                entries, _ = cache.look_up(pool.genomes)
                cache.costs[entries], cache.violations[entries] = pool.costs, pool.violations
            best = leaders(pool if best is None else best.join(pool), _CARRIED_SOLUTIONS)
        return best

    def _evaluate(self, batch: Batch, clock: Clock) -> None:
        if 0 not in batch.done or (self._last_stored and clock.expired()):
            return
        if 1 not in batch.done or self.vectorized:
            self.evaluator.evaluate(batch, clock, self._fail_fast)
        else:
            undone = [row for row, done in enumerate(batch.done) if not done]
            self._evaluate_rows(batch, undone, clock, is_retry=False)

    def _cut_short(self, batch: Batch) -> None:
        if not self.is_logging:
            self.evolution.hold(batch)
            done = np.flatnonzero(batch.done)
            costs = np.atleast_2d((batch.values[done] * self.evolution.keeper.signs).T)[0]
            kept = done[best_first(costs, batch.violations[done])[:_MOST_HELD_ROWS]]
            self.saver.save()
            self._log(batch, kept.tolist())
        self.is_spoiled = True

    def _log_if_costly(self, batch: Batch, rows: range, clock: Clock) -> None:
        self._counted += len(rows)
        self.is_logging = self.is_logging and self.is_costly(clock)
        if self.is_logging:
            self._log(batch, rows)

    def _log(self, batch: Batch, rows: Any) -> None:
        began, evolution = perf_counter(), self.evolution
        stamps = [(evolution.nfev + row + 1, evolution.nit + 1) for row in rows]
        self.store.commit(rows=rows_of(evolution.layout, batch, rows, stamps))
        self._logging_seconds += perf_counter() - began

    def _stored(self, batch: Batch) -> list[Row]:
        nfev = self.evolution.nfev
        return self.store.rows(nfev, nfev + len(batch.done))

    def _fill(self, batch: Batch, rows: list[Row]) -> None:
        for row in rows:
            at = row.number - self.evolution.nfev - 1
            if row.genes != genes_of(batch.genomes, at):
                raise OutdatedError("the algorithm asks for other solutions than it did")
            with self.store.explaining():
                fill(batch, at, row)

    def _refill(self, batch: Batch) -> None:
        """Fill in an unfinished batch. Failures that would end the run are to be tried again."""
        evolution, rows = self.evolution, self._stored(batch)
        failed = [row for row in rows if row.error is not None]
        retries = sum(row.tries - 1 for row in rows)
        is_final = evolution.limits.evals <= evolution.nfev + len(batch.done) + retries or any(
            row.tries > self.retries for row in failed
        )
        if is_final and (self.raises or (not evolution.nfev and len(failed) == len(batch.done))):
            rows = [row for row in rows if row.error is None]
        self._fill(batch, rows)
