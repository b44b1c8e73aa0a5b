"""One algorithm's search of one space, whoever evaluates it. Only this changes its counters."""

import math
from collections.abc import Iterable, Iterator
from typing import Any, Generic, TypeVar

import numpy as np

from geospiza.algorithms.algorithm import Algorithm, Setup
from geospiza.algorithms.auto.choice import Auto
from geospiza.algorithms.generation_plan import GenerationPlan
from geospiza.algorithms.islands import leaders
from geospiza.core.arrays import Floats, Genomes, take
from geospiza.core.checks import one_of
from geospiza.core.pool import Pool
from geospiza.core.protocols import follows
from geospiza.core.random import new_stream, resolve_seed
from geospiza.core.ranking import FAILED
from geospiza.evaluation.batch import Batch, Purpose
from geospiza.evaluation.constraints import Constraints
from geospiza.results.best import Best
from geospiza.results.journal import as_batch
from geospiza.results.keeper import Estimate, Keeper, KeepsGrid
from geospiza.run.counts import Counts
from geospiza.run.failures import Failures
from geospiza.run.limits import Limits
from geospiza.run.noise.handler import NoiseHandler
from geospiza.run.running_algorithm import RunningAlgorithm, Scores, widened
from geospiza.run.screening import Screening

Found = TypeVar("Found")

_ON_TARGET = "Reached the target."
NOTHING_NEW = "Found nothing new to evaluate."


class Evolution(Generic[Found]):
    """Hands out batches with `propose`, and takes them back with `settle`, in any parts.

    Attributes
    ----------
    pending
        The batches that have been handed out and not settled, by their numbers.
    reason
        Why the search should stop, once it should.
    """

    running: RunningAlgorithm

    def __init__(
        self,
        keeper: Keeper[Found],
        limits: Limits,
        constraints: Constraints,
        *,
        algorithm: Algorithm | None,
        initial: Genomes,
        seed: int | None,
        cache: bool = False,
        cheap: bool = False,
        probes: bool = False,
        noisy: bool | None = None,
    ) -> None:
        """`probes` says whether it may ask for an old solution again, to look for an outage."""
        self.keeper, self.limits, self.layout = keeper, limits, keeper.layout
        self.constraints = constraints if constraints.parts else None
        self.algorithm, self.initial, self.seed = algorithm, initial, resolve_seed(seed)
        self.wants_cache, self.cheap, self.probes = cache, cheap, probes
        if one_of("noisy", noisy, (None, True, False)) and cache:
            raise ValueError("cache=True never evaluates a solution twice, which noisy=True needs")
        is_default = algorithm is None or isinstance(algorithm, Auto)
        self.noisy = None if noisy is None and is_default and not cache else bool(noisy)
        self.reset()

    def reset(self) -> None:
        """Forget all that has happened. `add` may come next, and then `start`."""
        self.keeper.clear()
        self.pending: list[Batch] = []
        self.counts, self.failures, self.is_repeatable = Counts(), Failures(), True
        self.reason: str | None = None
        self._screening = Screening(
            self.layout, self.keeper.shape, self.constraints, self.wants_cache
        )
        # What has been added before the algorithm starts, and None once it has.
        self._evaluated: list[Pool] | None = []
        self._ending: str | None = None
        self.noise = (
            None if self.noisy is False else NoiseHandler(self.keeper, self.constraints, self.cheap)
        )
        if self.noisy:
            self.assume_noise()

    def assume_noise(self, estimate: Estimate | None = None) -> None:
        """Take the objective for noisy, before `start`."""
        self.noise = self.noise or NoiseHandler(self.keeper, self.constraints, self.cheap)
        self._evaluated = self.noise.assume_noise(estimate)
        self._screening = Screening(self.layout, self.keeper.shape, self.constraints, cache=False)
        self._screening.is_noisy = True
        for pool in self._evaluated:
            self._screening.remember(pool)

    @property
    def is_noisy(self) -> bool:
        """Whether the objective is known to be noisy."""
        return self.noise is not None and self.noise.estimator is not None

    @property
    def estimate(self) -> Estimate | None:
        """A noisy run's best, once it has been measured again."""
        return self.noise.estimate if self.noise else None

    def start(self, *key: int, outside: Iterable[Batch] = ()) -> None:
        """Start the algorithm from the seed and any `key`, with what has been added.

        The evaluations `outside` the space can only inform its models.
        """
        setup = Setup(
            self.layout,
            new_stream(self.seed, *key),
            self.initial,
            budget=None if self.limits.evals == math.inf else int(self.limits.evals),
            objectives=math.prod(self.keeper.shape),
            screen=self.constraints,
            cheap=self.cheap,
            workers=max(1, self.limits.window),
            noisy=self.is_noisy,
        )
        if follows(self.keeper, KeepsGrid):
            setup = self.keeper.extend(setup)
        algorithm = widened(self.algorithm, self.limits)
        self.running = RunningAlgorithm(algorithm, setup, self._screening, self._evaluated or [])
        self._evaluated = None
        if isinstance(self.keeper, Best):
            self.keeper.prefers_small = self.running.simplifier is not None
        if self.noise is not None and self.noise.estimator is not None:
            self.noise.estimator.recommender = self.running.recommender
        self.inform(outside)
        self.reason = self.stop_reason()

    @property
    def room(self) -> float:
        """How many more evaluations the budget allows, after those that are pending."""
        return self.limits.evals - self.counts.nfev - sum(batch.calls for batch in self.pending)

    def top_up(self) -> Iterator[Batch]:
        """Propose what the run should now have pending: a generation, or a window of calls."""
        window = self.limits.window
        self.is_repeatable &= self.limits.is_ordered or not window
        while len(self.pending) < (window or 1) and not self.reason:
            if (batch := self.propose(1 if window else math.inf, extras=window > 0)) is None:
                return
            yield batch
            if not window:
                return

    def due(self) -> Batch | None:
        """Return the pending batch that is next to be settled, if that is decided yet."""
        if self.limits.is_ordered or not self.limits.window:
            return self.pending[0]
        finished = (batch for batch in self.pending if 0 not in batch.done)
        return min(finished, key=lambda batch: batch.ended, default=None)

    def propose(
        self, most: float = math.inf, extras: bool = False, checks: bool = True
    ) -> Batch | None:
        """Hand out up to `most` solutions, or return None if none can be had before a `settle`.

        With `extras`, others are found while the algorithm waits for its own. Without `checks`,
        none is a repeat unless the objective is known to be noisy. The batch is empty if a whole
        generation needed no evaluation.
        """
        allowed = min(most, self.room if self.pending else self.limits.evals - self.counts.nfev)
        if allowed <= 0:
            return None
        if self.probes and self.failures.needs_probe and len(best := leaders(self.held(), 1)):
            is_out = any(batch.purpose is Purpose.PROBE for batch in self.pending)
            return None if is_out else self._hand_out(best.genomes, None, Purpose.PROBE)
        if not checks:
            self._allow_extras()
            if not self.is_noisy and (reason := self._rule_met()):
                self.reason = reason
                return None
        if self.noise is not None and (checks or self.is_noisy):
            allowed_repeats, allowed = allowed, min(allowed, self._plan_for_noise(self.noise))
            first, is_ending = self.counts.numbered + 1, allowed <= 0
            if repeats := self.noise.repeats(allowed_repeats, first, self.limits, is_ending):
                return self._hand_out(repeats, None, Purpose.REPEAT)
            if is_ending:
                self.reason = self.stop_reason()
                return None
        if waiting := self.running.ask(allowed):
            return self._hand_out(*waiting)
        if self._tell(self.running.whole_generation()):
            self.reason = self.stop_reason()
            return Batch(take(self.initial, np.empty(0, np.int64)), self.keeper.shape)
        if extras:
            self._allow_extras()
            if len((genomes := self.running.extras(int(allowed)))[0]):
                return self._hand_out(genomes, None, Purpose.EXTRA)
        return None

    def settle(self, batch: Batch) -> None:
        """Take the rows of a pending batch that are done. The rest stay pending."""
        at, parts = self.pending.index(batch), [batch]
        if 0 in batch.done:
            self.running.track_rows(batch)
            self.pending[at : at + 1] = [batch.part(*span) for span in batch.spans(is_done=False)]
            parts = [batch.part(*span) for span in batch.spans(is_done=True)]
        else:
            del self.pending[at]
        for part in parts:
            costs = self._record(part, self.counts.nit + 1)
            if part.purpose is Purpose.REPEAT:
                self._take_repeats(part, costs)
            elif part.purpose is not Purpose.PROBE:
                self._learn(part, costs)
        self.reason = self.stop_reason()

    def add(self, batch: Batch, generation: int | None = None) -> None:
        """Take evaluations that the algorithm did not ask for.

        With a `generation` they are this run's own, from a checkpoint, and count in its budget.
        Otherwise they are free, and get numbers below 1.
        """
        if not batch.done:
            return None
        if generation is None:
            batch.first = self.counts.lowest_number - len(batch.done)
        self.counts.lowest_number = min(self.counts.lowest_number, batch.first)
        if batch.first > 0:
            assert generation is not None
            self.counts.nit = max(self.counts.nit, generation - 1)
            self.counts.numbered = max(self.counts.numbered, batch.first + len(batch.done) - 1)
            costs, kept = self._record(batch, generation), np.ones(len(batch.done), bool)
        else:
            costs, _ = self.keeper.record(batch, 0)
            # What failed in another run may work in this one.
            kept = batch.violations < FAILED
        pool = batch.pool(costs)
        self._screening.remember(pool.take(kept))
        is_started, check = self._evaluated is None, self.noise and self.noise.check
        if self.noise is not None:
            self.noise.observe(pool, is_own=False)
        if check and batch.first < 1 and check.sees_differing_repeats(self.layout):
            return self._restart_for_noise() if is_started else self.assume_noise()
        if self._evaluated is not None:
            return self._evaluated.append(pool)
        self.running.observe(pool, is_migrant=True)
        self.reason = self.stop_reason()
        return None

    def inform(self, outside: Iterable[Batch]) -> None:
        """Show the algorithm's models evaluations that lie outside the space."""
        if (observer := self.running.observer) is not None:
            for batch in outside:
                observer.observe(batch.pool(batch.costs(self.keeper.signs)))

    def expect(self, batch: Batch) -> None:
        """Make pending a batch that was handed out before the algorithm was started again."""
        batch.purpose = Purpose.EXTRA
        self.pending.append(batch)

    def set_limits(self, limits: Limits) -> None:
        """Change the limits. Of a pending generation, take back what a lower budget cannot hold."""
        self.limits, self._ending = limits, None
        if self.room < 0 and [batch.purpose for batch in self.pending] == [Purpose.ASKED]:
            self.running.track_rows(batch := self.pending.pop())
            kept = max(int(self.room) - (batch.calls - len(batch.done)), batch.done.rfind(1) + 1)
            self.pending += [batch.part(0, kept)] * (kept > 0)
            self.counts.numbered = batch.first + kept - 1
            self.running.take_back(batch, kept)
        self.reason = self.stop_reason()

    def end_soon(self, reason: str) -> None:
        """Stop, once a noisy run's best has been measured."""
        self._ending = reason
        self.reason = self.stop_reason()

    def close(self) -> None:
        """Record what is done of the pending batches, for the result. The search cannot go on."""
        while self.pending:
            (batch := self.pending.pop(0)).cancel_retries()
            for span in batch.spans(is_done=True):
                self._record(batch.part(*span), self.counts.nit + 1)

    def generation_plan(self) -> GenerationPlan | None:
        """Return the plan for the fused loop, unless each generation must pass through here."""
        is_watched = self._screening.is_active or self.noise or self.limits.window
        return None if is_watched or self.failures.listed else self.running.generation_plan()

    def count_fused(self, generations: int, rows: int, improved: int, rest: Batch | None) -> None:
        """Count the fused loop's generations. `improved` is the last that did, from 1, or 0.

        `rest` is the generation at which it broke off, which becomes pending.
        """
        self.counts.add_generations(generations, rows, improved)
        self.failures.note_successes(generations * rows)
        self.reason = self.stop_reason()
        if rest is not None:
            rest.first, self.running.is_asking = self.counts.numbered + 1, True
            self.counts.numbered += rows
            self.pending.append(rest)

    def stop_reason(self) -> str | None:
        """Return the first stopping rule that holds, unless noise must be dealt with first."""
        reason, noise = self._rule_met(), self.noise
        if reason is None or noise is None or self._is_spent():
            return reason
        is_final = self.failures.is_outage or (self.is_noisy and reason == _ON_TARGET)
        return None if noise.has_work(self.limits) and not is_final else reason

    def _rule_met(self) -> str | None:
        target, judge = self.limits.target, self.noise.estimator if self.noise else None
        if target is not None and (judge or self.keeper).has_reached(target):
            return _ON_TARGET if self._limit_met() or not self.running.simplify() else None
        return self._limit_met()

    def _limit_met(self) -> str | None:
        if self.failures.streak and self.failures.is_outage:
            return self.failures.outage_message()
        if self._is_spent():
            return self.limits.evals_message
        if reason := self.counts.limit_met(self.limits):
            return reason
        return NOTHING_NEW if self._screening.is_exhausted else self._ending

    def _is_spent(self) -> bool:
        # A resume with a lower budget may find more pending than that allows.
        return self.counts.nfev >= self.limits.evals or (bool(self.pending) and self.room < 0)

    def spent(self) -> float:
        """Return the share of the budget spent, 0 if there is no budget."""
        evals = self.limits.evals - (self.noise.reserve(self.limits) if self.noise else 0)
        return min(1.0, max(self.counts.nfev / evals, self.counts.nit / self.limits.generations))

    def held(self) -> Pool:
        """Return the evaluations that the keeper still holds."""
        batch = as_batch(self.keeper.entries(), self.layout, self.keeper.shape)
        return Pool(batch.genomes, batch.costs(self.keeper.signs), batch.violations)

    def _plan_for_noise(self, noise: NoiseHandler) -> float:
        """Return how many more calls the search itself may make."""
        last_calls: float | None = None
        if (reason := self._rule_met()) is not None:
            needed = noise.estimator.calls_needed(self.counts.nfev) if noise.estimator else 1
            # Where every solution has been tried, the rest of the budget tells them apart.
            last_calls = self.room if reason == NOTHING_NEW else max(1, needed)
        return noise.plan(self.limits, self.room, last_calls)

    def _take_repeats(self, batch: Batch, costs: Floats) -> None:
        if (noise := self.noise) is None:
            return
        if noise.finds_noise(batch, batch.pool(costs), self.counts.nit + 1):
            self._restart_for_noise()
        elif noise.check is not None and not noise.check.left:
            self.noise = None

    def _restart_for_noise(self) -> None:
        """Start the algorithm again, as it took all that it has learned for exact."""
        self.assume_noise()
        for pending in self.pending:
            pending.purpose = Purpose.EXTRA
        self.start(self.counts.nfev)

    def _hand_out(self, genomes: Genomes, rows: Any = None, why: Purpose = Purpose.ASKED) -> Batch:
        batch = Batch(genomes, self.keeper.shape, self.counts.numbered + 1, rows, why)
        self.counts.numbered += len(batch.done)
        self.pending.append(batch)
        return batch

    def _allow_extras(self) -> None:
        """Get ready to find new solutions at any time, which takes a memory of all the old."""
        if self.running.breeder is None:
            from geospiza.algorithms.steady_state import SteadyState

            held, stream = self.held(), new_stream(self.seed, self.counts.numbered, 1)
            self.running.breeder = SteadyState(self.layout, stream, held)
            self._screening.cache_all(held, [batch.genomes for batch in self.pending])

    def _record(self, batch: Batch, generation: int) -> Floats:
        costs, improved = self.keeper.record(batch, generation)
        self.counts.nfev += (calls := batch.calls)
        self.counts.numbered += calls - len(batch.done)
        self._screening.fruitless = 0
        self.failures.note(batch, generation)
        if improved and batch.purpose is not Purpose.REPEAT:
            self.counts.improved_nfev, self.counts.improved_nit = self.counts.nfev, generation
        return costs

    def _learn(self, batch: Batch, costs: Floats) -> None:
        """Pass a recorded batch on to the cache and the algorithm."""
        running, is_extra = self.running, batch.purpose is Purpose.EXTRA
        scores = running.score(batch, costs)
        if running.observer or running.breeder or self.noise or is_extra:
            running.observe(pool := batch.pool(costs), is_migrant=is_extra)
            if self.noise is not None:
                self.noise.observe(pool)
        self._tell(scores)

    def _tell(self, scores: Scores | None) -> bool:
        """Give the algorithm its generation's scores, and return whether there was a generation."""
        if scores is not None and len(scores[0]):
            self.counts.nit += 1
            self.running.tell(*scores, self.spent())
        return scores is not None
