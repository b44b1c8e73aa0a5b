"""Keeping the best solution ever evaluated."""

import math
from typing import Any

import numpy as np

from geospiza.algorithms.gp.smallest import smaller_row
from geospiza.core.arrays import Floats
from geospiza.core.pool import Pool
from geospiza.core.ranking import FAILED, is_better, to_costs
from geospiza.evaluation.batch import Batch
from geospiza.results.journal import Entry, Journal, Packed, entry
from geospiza.results.keeper import Summary, sign_of, why_unsuccessful
from geospiza.results.result import Result
from geospiza.spaces.layout import Layout

_MOST_WINNERS = 32


class Best:
    """The `Keeper` for one objective.

    Attributes
    ----------
    prefers_small
        Whether the smallest of equally good programs is kept, and not the first.
    """

    shape: tuple[int, ...] = ()

    def __init__(self, layout: Layout, direction: str, cheap: bool = False) -> None:
        self.layout, self.sign, self.cheap = layout, sign_of(direction), cheap
        self.signs, self.prefers_small = np.array([self.sign]), False
        self.clear()

    def clear(self) -> None:
        self.journal = Journal(self.layout, self.cheap)
        self.cost = self.violation = FAILED

    def record(self, batch: Batch, generation: int) -> tuple[Floats, bool]:
        costs, violations = np.empty(len(batch.done)), batch.violations
        row = to_costs(batch.values, self.signs, costs, violations)
        if room := min(self.journal.room, len(costs)):
            self.journal.extend_opening(entry(batch, 0, room, generation))
        improved = is_better(costs.item(row), violations.item(row), self.cost, self.violation)
        if improved:
            self.cost, self.violation = costs.item(row), violations.item(row)
        kept = row if improved else None
        if self.prefers_small and self.violation < FAILED:
            offered = Pool(batch.genomes, costs, violations)
            kept = smaller_row(self.layout, self._held(), offered, self.cost, self.violation)
        if kept is not None:
            self.journal.add_improvement(entry(batch, kept, kept + 1, generation))
        return costs, improved

    def _held(self) -> Pool | None:
        if not self.journal.improvements.count:
            return None
        best = self.journal.improvements.last()
        return Pool(best.genomes, self.sign * best.values, best.violations)

    def entries(self) -> list[Entry]:
        return self.journal.opening.listed() + self.journal.improvements.listed()

    def winners(self, after: int) -> list[Entry]:
        fresh = [one for one in self.journal.improvements.listed() if one.first > after]
        return fresh[:: -1 - len(fresh) // _MOST_WINNERS]

    @property
    def history(self) -> Journal:
        return self.journal

    def plain_history(self) -> Any:
        return self.journal.__getstate__()

    def restore_history(self, plain: Any) -> None:
        self.journal.__setstate__(plain)

    def improve_in_bulk(self, bests: Packed) -> None:
        """Take some evaluations in turn as the new best."""
        self.journal.add_improvements(bests)
        self.cost, self.violation = self.sign * bests.values.item(-1), bests.violations.item(-1)

    def has_reached(self, target: float) -> bool:
        return self.violation == 0 and self.cost <= self.sign * target

    def describe(self) -> str:
        if self.violation == 0:
            return f"best {self.sign * self.cost:.8g}"
        return "nothing feasible yet"

    def result(self, summary: Summary) -> Result:
        x, fun, info, feasible, estimate = None, math.nan, {}, False, summary.estimate
        improvements = self.journal.improvements
        if estimate.entries if estimate else improvements.count:
            best = estimate.entries[-1] if estimate else improvements.last()
            x, fun = self.layout.solution(best.genomes), best.values.item(0)
            info, feasible = dict(best.infos.get(0, {})), best.violations.item() == 0
        message, success = summary.message, feasible and self.sign * fun < math.inf
        if not feasible:
            message = why_unsuccessful(summary, improvements.count > 0)
        elif not success:
            message = f"No valid solution was found: no value was better than {fun}. {message}"
        return Result(
            *(x, fun, info, feasible, success, summary.nfev, summary.nit, message, summary.seed),
            stderr=estimate.stderr.item() if estimate else math.nan if summary.is_noisy else 0.0,
            _summary=summary,
            _layout=self.layout,
            _sign=self.sign,
            _opening=self.journal.opening.so_far(),
            _improvements=improvements.so_far(),
        )
