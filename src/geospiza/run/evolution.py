"""One algorithm's search of one space, whoever evaluates it."""

import functools
import math
from collections.abc import Iterable
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from geospiza.algorithms.algorithm import Algorithm, Setup, State
from geospiza.algorithms.start import encode_starts, start_state
from geospiza.core.arrays import Floats, Genomes, Indices, take
from geospiza.core.pool import Pool
from geospiza.core.random import new_stream, resolve_seed
from geospiza.core.ranking import FAILED
from geospiza.evaluation.batch import Batch
from geospiza.evaluation.errors import error_text
from geospiza.evaluation.outcome import Failure
from geospiza.evaluation.screen import Cache, Constraints
from geospiza.results.best import Keeper
from geospiza.results.result import Prefix, Summary
from geospiza.run.limits import Limits
from geospiza.run.progress import Status
from geospiza.spaces.layout import Layout

Found = TypeVar("Found")

# So many candidates in a row, all cached or all no nearer to feasible, end a run.
_MOST_BARREN = 100_000
# A run that ends on so many failures in a row has likely lost its server or its disk.
_OUTAGE = 20
_NOTHING_NEW = "Found nothing new to evaluate."


class Failed(NamedTuple):
    """A `Failure` as it is kept, with the number of its evaluation."""

    number: int
    generation: int
    genomes: Genomes
    error: str
    traceback: str


class Backlog:
    """A generation of which only some rows need evaluating, or which is evaluated in parts."""

    def __init__(self, genomes: Genomes, shape: tuple[int, ...]) -> None:
        size = len(genomes[0])
        self.genomes = genomes
        self.costs: Floats = np.full((size, *shape), FAILED)
        self.violations: Floats = np.zeros(size)
        self.waiting = np.ones(size, bool)
        self.entries: Indices | None = None
        self.fresh: Indices | None = None


class Evolution(Generic[Found]):
    """Proposes batches, and takes their values back in any parts.

    Attributes
    ----------
    reason
        Why the search should stop, once it should.
    failing
        The failures since the last batch in which a call returned.
    """

    def __init__(
        self,
        keeper: Keeper[Found],
        limits: Limits,
        constraints: Constraints,
        *,
        algorithm: Algorithm | None,
        x0: Any,
        initial: Iterable[Any],
        seed: int | None,
        cache: bool = False,
        cheap: bool = False,
    ) -> None:
        self.keeper, self.limits, self.layout = keeper, limits, keeper.layout
        self.constraints = constraints if constraints.functions else None
        self.cache = Cache(self.layout, keeper.shape) if cache else None
        self.algorithm, self.seed, self.cheap = algorithm, resolve_seed(seed), cheap
        self.start(encode_starts(self.layout, x0, initial))
        self.backlog: Backlog | None = None
        self.failures: list[Failed] = []
        self.nfev = self.nit = self.improved_nfev = self.improved_nit = self.barren = 0
        self.least_violation, self.failing = FAILED, 0
        self.reason: str | None = None

    def start(self, initial: Genomes, *key: int) -> None:
        """Start the algorithm from the seed, and from `key` for a further start."""
        self.initial = [block.copy() for block in initial]
        setup = Setup(
            self.layout,
            new_stream(self.seed, *key),
            initial,
            budget=None if self.limits.evals == math.inf else int(self.limits.evals),
            objectives=math.prod(self.keeper.shape),
            screen=self.constraints,  # type: ignore[arg-type]
            cheap=self.cheap,
        )
        self.state: State = start_state(self.algorithm, setup)

    def restart(self, known: Pool) -> None:
        """Start the algorithm again from solutions that need no evaluation."""
        self.start(known.genomes, self.nfev)
        self.backlog = backlog = self._screened(self.state.ask())
        rows = slice(len(known))
        backlog.costs[rows], backlog.violations[rows] = known.costs, known.violations
        backlog.waiting[rows] = False

    def propose(self) -> Batch:
        """Return the solutions that wait for a value, as many as the budget allows."""
        shape, allowed = self.keeper.shape, self.limits.evals - self.nfev
        if self.backlog is None:
            genomes = self.state.ask()
            if 0 < len(genomes[0]) <= allowed and not (self.constraints or self.cache):
                return Batch(genomes, None, shape)
            self.backlog = self._screened(genomes)
        rows = np.flatnonzero(self.backlog.waiting)
        rows = rows[: int(min(len(rows), allowed))]
        return Batch(take(self.backlog.genomes, rows), rows, shape)

    def settle(self, batch: Batch) -> None:
        """Take the rows of a proposed batch that are done. The rest are proposed again."""
        if 0 in batch.done:
            self.hold(batch)
            batch = batch.finished()
        costs = self._record(batch) if batch.done else batch.values
        backlog = self.backlog
        if backlog is None:
            self._advance(costs, batch.violations)
        else:
            rows = batch.rows
            backlog.costs[rows], backlog.violations[rows] = costs, batch.violations
            backlog.waiting[rows] = False
            if not backlog.waiting.any():
                self._complete(backlog)
        self.reason = self.stop_reason()

    def hold(self, batch: Batch) -> None:
        """Have a proposed batch proposed again."""
        if batch.rows is None:
            batch.rows = np.arange(len(batch.done))
            self.backlog = Backlog(batch.genomes, self.keeper.shape)

    def absorb(self, batch: Batch) -> Floats:
        """Record a generation that was made elsewhere, and return its costs."""
        costs = self._record(batch)
        self.nit += 1
        return costs

    def stop_reason(self) -> str | None:
        """Return the first stopping rule that holds."""
        limits = self.limits
        if limits.target is not None and self.keeper.has_reached(limits.target):
            return "Reached the target."
        if self.nfev >= limits.evals:
            return limits.evals_message
        if self.nit >= limits.generations:
            return "Reached max_generations."
        if self.nit - self.improved_nit >= limits.patience:
            return f"No improvement in {limits.patience} generations (patience)."
        if self.nfev - self.improved_nfev >= limits.stall:
            return f"Converged: no improvement in {limits.stall:,} evaluations."
        return _NOTHING_NEW if self.barren >= _MOST_BARREN else None

    def generations_left(self, rows: int) -> float:
        """Return how many generations of so many evaluations fit before a limit could be met."""
        limits = self.limits
        evals = min(limits.evals, self.improved_nfev + limits.stall) - self.nfev
        generations = min(limits.generations, self.improved_nit + limits.patience) - self.nit
        return min(evals / rows, generations)

    def spent(self) -> float:
        """Return the share of the budget spent, 0 if there is no budget."""
        return max(self.nfev / self.limits.evals, self.nit / self.limits.generations)

    def status(self, in_flight: int = 0) -> Status:
        """Say how far the search is, counting evaluations that have yet to be settled."""
        nfev, limits = self.nfev + in_flight, self.limits
        bounded = min(limits.evals, limits.generations) < math.inf
        share = max(self.spent(), nfev / limits.evals) if bounded else None
        failed = f", {len(self.failures):,} failed" if self.failures else ""
        return Status(share, f"{nfev:,} evaluations{failed}, {self.keeper.describe()}")

    def result(self, message: str) -> Found:
        """Return what has been found so far."""
        trace = getattr(self.state, "trace", None)
        if self.failing >= _OUTAGE and self.improved_nfev:
            message += f" The last {self.failing:,} solutions all failed."
        return self.keeper.result(
            Summary(
                *(
                    self.nfev,
                    self.nit,
                    message,
                    self.seed,
                    functools.partial(_failures, Prefix(self.failures), self.layout),
                ),
                breedings=None if trace is None else Prefix(trace),
            )
        )

    def _screened(self, genomes: Genomes) -> Backlog:
        backlog = Backlog(genomes, self.keeper.shape)
        size = len(backlog.waiting)
        self.barren += size or _MOST_BARREN
        if size and self.constraints is not None:
            backlog.violations = self.constraints.violations(genomes)
            backlog.waiting = backlog.violations == 0
            if (least := backlog.violations.min()) < self.least_violation:
                self.least_violation, self.barren = float(least), 0
        if size and self.cache is not None:
            backlog.entries, backlog.fresh = self.cache.look_up(genomes)
            is_fresh = np.zeros(size, bool)
            is_fresh[backlog.fresh] = True
            backlog.waiting &= is_fresh
        return backlog

    def _record(self, batch: Batch) -> Floats:
        costs, improved = self.keeper.record(batch, self.nfev, self.nit + 1)
        for row in sorted(batch.errors) if batch.errors else ():
            genomes, stamp = take(batch.genomes, np.array([row])), self.nfev + row + 1
            self.failures.append(
                Failed(stamp, self.nit + 1, genomes, *error_text(batch.errors[row]))
            )
        self.nfev += len(batch.done) + (sum(batch.retried.values()) if batch.retried else 0)
        self.barren = 0
        self.failing = (self.failing + len(batch.errors)) * (len(batch.errors) == len(batch.done))
        if improved:
            self.improved_nfev, self.improved_nit = self.nfev, self.nit + 1
        return costs

    def _complete(self, backlog: Backlog) -> None:
        self.backlog = None
        costs, violations, cache = backlog.costs, backlog.violations, self.cache
        if cache is not None and backlog.entries is not None:
            entries, fresh = backlog.entries, backlog.fresh
            cache.costs[entries[fresh]] = costs[fresh]
            cache.violations[entries[fresh]] = violations[fresh]
            costs, violations = cache.costs[entries], cache.violations[entries]
        if len(costs):
            self._advance(costs, violations)

    def _advance(self, costs: Floats, violations: Floats) -> None:
        self.nit += 1
        self.state.tell(costs, violations, self.spent())


def _failures(failed: Prefix[Failed], layout: Layout) -> list[Failure]:
    return [Failure(layout.solution(one.genomes), one.error, one.traceback) for one in failed()]
