"""What a run does about noise: check for it, and once it is there, estimate the best."""

import math
from typing import TYPE_CHECKING, Any

from geospiza.core.arrays import Genomes
from geospiza.core.pool import Pool
from geospiza.evaluation.batch import Batch
from geospiza.evaluation.constraints import Constraints
from geospiza.results.keeper import Estimate, Keeper
from geospiza.run.limits import Limits
from geospiza.run.noise.check import NoiseCheck

if TYPE_CHECKING:
    from geospiza.run.noise.estimator import Estimator


class NoiseHandler:
    """Asks for solutions to be evaluated again. It has a `check` until it has an `estimator`."""

    def __init__(self, keeper: Keeper[Any], constraints: Constraints | None, cheap: bool) -> None:
        self.check: NoiseCheck | None = NoiseCheck(is_batched=cheap)
        self.estimator: Estimator | None = None
        self._parts = keeper.layout, keeper.signs, constraints

    @property
    def estimate(self) -> Estimate | None:
        """The best solution, or front, with its measured mean."""
        return self.estimator.estimate if self.estimator else None

    def assume_noise(self, estimate: Estimate | None = None) -> list[Pool]:
        """Stop checking and begin to estimate. Return what has been evaluated so far."""
        from geospiza.run.noise.estimator import Estimator

        evaluated, self.check = self.check.evaluated if self.check else [], None
        self.estimator = Estimator(*self._parts)
        self.estimator.estimate = estimate
        for pool in evaluated:
            self.estimator.observe(pool)
        return evaluated

    def observe(self, evaluated: Pool, is_own: bool = True) -> None:
        """Take evaluations that it did not ask for."""
        if self.check is not None:
            self.check.observe(evaluated, is_own)
        elif self.estimator is not None:
            self.estimator.observe(evaluated)

    def has_work(self, limits: Limits) -> bool:
        """Return whether a run that could stop should wait for it."""
        if self.check is not None:
            return self.check.has_work(limits.evals)
        return self.estimator is not None and self.estimator.has_work

    def reserve(self, limits: Limits) -> int:
        """Return how much of the budget is not for the search."""
        return self.estimator.calls_needed(limits.evals) if self.estimator else 0

    def plan(self, limits: Limits, room: float, last_calls: float | None) -> float:
        """Begin any race that is due, and return how many more calls the search may make.

        `last_calls` is what the last race may take, if the run is to end before its budget does.
        """
        left, estimator = room - self.reserve(limits), self.estimator
        if estimator is not None and (last_calls is not None or left <= 0):
            estimator.begin_last_race(room if left <= 0 else min(room, last_calls or math.inf))
            left = 0 if estimator.is_racing else room
        elif estimator is not None:
            estimator.begin_race_if_due(left, has_target=limits.target is not None)
        return left if last_calls is None else 0

    def repeats(self, count: float, first: int, limits: Limits, is_ending: bool) -> Genomes | None:
        """Return up to `count` solutions to evaluate again, whose numbers begin at `first`."""
        if self.check is not None:
            return self.check.begin() if self.check.is_due(limits.evals, is_ending) else None
        return self.estimator.next(count, first) if self.estimator else None

    def finds_noise(self, batch: Batch, evaluated: Pool, generation: int) -> bool:
        """Take what `repeats` asked for, and return whether it is the first sign of noise."""
        if self.estimator is not None:
            self.estimator.take(batch, evaluated, generation)
        return self.check is not None and self.check.finds_noise(evaluated)
