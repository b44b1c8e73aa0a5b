"""Running whole stretches of each island on a worker, when the objective is cheap.

The workers send back every evaluation, and the run records them in its usual order. So the run is
the same as without stretches, and whether to use them may depend on timing.
"""

from typing import Any

import numpy as np

from geospiza.algorithms.islands import Island, IslandsState
from geospiza.core.arrays import Floats, bytes_per_row, concatenate
from geospiza.core.clock import Clock
from geospiza.core.ranking import FAILED
from geospiza.run.batch import Batch
from geospiza.run.checkpoint import snapshot
from geospiza.run.evaluation import local_evaluator
from geospiza.run.evaluators import Evaluator, Objective
from geospiza.run.evolution import Evolution
from geospiza.run.workers.dispatch import Dispatch, Foreman, hire
from geospiza.run.workers.messages import Cargo, Ending, Reply, decode, encode
from geospiza.spaces.layout import Layout

# Slower solutions are better shared out singly, which can use more workers than there are islands.
_SLOWEST_SECONDS = 2e-4
# A process needs about this long to load Numba and the algorithms.
_LOADING_SECONDS = 1.0
_LONGEST_SECONDS = 0.5
_MOST_BYTES = 64_000_000
# A stretch is planned so that it fits the budget even if the populations grow this many times.
_GROWTH = 4


class Voyage:
    """What a worker runs: it takes an island on by some generations."""

    def __init__(
        self, objective: Objective, vectorized: bool, evolution: Evolution[Any], fail_fast: bool
    ) -> None:
        self.objective, self.vectorized, self.fail_fast = objective, vectorized, fail_fast
        self.layout: Layout = evolution.layout
        self.algorithm, self.signs = evolution.algorithm, evolution.keeper.signs

    def anchors(self) -> dict[str, Any]:
        """Return the objects that both sides have."""
        return snapshot.find_anchors({"layout": self.layout, "algorithm": self.algorithm}, {})

    def __call__(self, orders: tuple[bytes, int, float]) -> tuple[bytes, list[Batch]]:
        saved, generations, allowance = orders
        anchors, batches, clock = self.anchors(), [], Clock()
        island: Island = snapshot.load(saved, anchors)
        evaluator: Evaluator = local_evaluator(self.objective, self.layout, self.vectorized, 1)
        for _ in range(generations):
            batch = Batch([block.copy() for block in island.ask()], None, np.shape(self.signs))
            if (allowance := allowance - len(batch.done)) < 0:
                break
            if batch.done:
                evaluator.evaluate(batch, clock, self.fail_fast)
            batches.append(batch)
            if batch.errors:
                batch.errors = {row: _Sendable(error) for row, error in batch.errors.items()}
                if self.fail_fast:
                    break
            island.tell(*self._scores(batch))
        return snapshot.dump(island, anchors), batches

    def _scores(self, batch: Batch) -> tuple[Floats, Floats]:
        costs, violations = batch.values * self.signs, batch.violations.copy()
        failed = np.isnan(costs) if costs.ndim == 1 else np.isnan(costs).any(axis=1)
        costs[failed] = violations[failed] = FAILED
        return costs, violations


class _Sendable(Exception):
    """Arrives in another process as the exception that it holds, with its traceback."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _received, (encode(Reply(Ending.RAISED, self.args[0])),)


def _received(encoded: bytes) -> Any:
    return decode(encoded).content


class Stretches:
    """Takes an evolution of islands from one migration to the next, where that pays."""

    def __init__(self, evolution: Evolution[Any], dispatch: Dispatch, fail_fast: bool) -> None:
        self.evolution, self.dispatch = evolution, dispatch
        self.voyage = Voyage(dispatch.objective, bool(dispatch.chunking), evolution, fail_fast)
        self.anchors, self.is_possible = self.voyage.anchors(), True
        self._foreman: Foreman | None = None

    @classmethod
    def of(cls, evolution: Evolution[Any], dispatch: Any, fail_fast: bool) -> "Stretches | None":
        """Return stretches, unless an island's next generation could depend on the others."""
        tied = evolution.constraints or evolution.cache or evolution.limits.target is not None
        return None if tied else cls(evolution, dispatch, fail_fast)

    def run(self, clock: Clock) -> list[Batch]:
        """Return the generations of a stretch, now recorded, or none if there can be no stretch."""
        evolution, state = self.evolution, self.evolution.islands()
        count = self._length(state, clock) if state and self.is_possible else 0
        if state is None or count < 2 or (voyages := self._sail(state, count, clock)) is None:
            return []
        logs = [batches for _, batches in voyages]
        failed = self.voyage.fail_fast and any(batch.errors for log in logs for batch in log)
        if not failed and min(map(len, logs)) < count:
            self.is_possible = False
            return []
        state.islands = [snapshot.load(saved, self.anchors) for saved, _ in voyages]
        generations = [
            _joined([log[at] for log in logs if at < len(log)]) for at in range(max(map(len, logs)))
        ]
        for batch in generations:
            evolution.absorb(batch)
            if not failed:
                state.end_generation(evolution.spent())
        evolution.reason = evolution.stop_reason()
        return generations

    def _length(self, state: IslandsState, clock: Clock) -> int:
        evolution, seconds = self.evolution, self.dispatch.seconds_each()
        is_early = isinstance(self.dispatch.workers, int) and clock.elapsed() < _LOADING_SECONDS
        rows = sum(len(island.asked[0]) for island in state.islands)
        if is_early or seconds > _SLOWEST_SECONDS or evolution.backlog is not None or not rows:
            return 0
        return int(
            min(
                state.until_migration(),
                evolution.generations_left(_GROWTH * rows) - 1,
                min(_LONGEST_SECONDS, clock.remaining()) / (rows * seconds + 1e-9),
                _MOST_BYTES / (rows * bytes_per_row(state.islands[0].asked)),
            )
        )

    def _sail(
        self, state: IslandsState, count: int, clock: Clock
    ) -> list[tuple[bytes, list[Batch]]] | None:
        """Return each island's new state and its batches, or None if any did not come back."""
        evolution, replies = self.evolution, dict[int, Reply]()
        sizes = np.array([len(island.asked[0]) for island in state.islands]) + 1e-9
        allowances = (evolution.limits.evals - evolution.nfev) * sizes / sizes.sum()
        try:
            saved = [snapshot.dump(island, self.anchors) for island in state.islands]
        except snapshot.UnsavableError:
            self.is_possible = False
            return None
        if self._foreman is None:
            self._foreman = Foreman(hire(Cargo(self.voyage), self.dispatch.workers, None), 1)
            self.dispatch.crews.append(self._foreman.crew)

        def orders(numbers: list[int]) -> list[Any]:
            return [(saved[number], count, allowances.item(number)) for number in numbers]

        numbers = list(range(len(saved)))
        self._foreman.run(numbers, orders, replies.__setitem__, clock, heeds_time=False)
        if sum(reply.ending == Ending.RETURNED for reply in replies.values()) < len(saved):
            # Single calls will find what went wrong, and blame the right solution.
            self.is_possible = False
            return None
        return [replies[number].content for number in numbers]


def _joined(parts: list[Batch]) -> Batch:
    """Return the islands' batches as one generation."""
    parts = [part.finished() if 0 in part.done else part for part in parts]
    batch = Batch(concatenate(*(part.genomes for part in parts)), None, ())
    batch.values = np.concatenate([part.values for part in parts])
    batch.violations = np.concatenate([part.violations for part in parts])
    start = 0
    for part in parts:
        batch.infos |= {start + row: info for row, info in part.infos.items()}
        for row, error in part.errors.items():
            batch.errors[start + row] = error.args[0] if isinstance(error, _Sendable) else error
        start += len(part.done)
    batch.mark(0, start)
    return batch
