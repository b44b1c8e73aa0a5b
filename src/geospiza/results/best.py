"""Keeping the best solution ever evaluated."""

import math
from typing import Any, Protocol, TypeVar

import numpy as np

from geospiza.core.arrays import Floats
from geospiza.core.checks import one_of
from geospiza.core.ranking import FAILED, is_better, to_costs
from geospiza.evaluation.batch import Batch
from geospiza.results.journal import Entry, Journal, entry
from geospiza.results.result import Prefix, Result, Summary
from geospiza.spaces.layout import Layout

Found_co = TypeVar("Found_co", covariant=True)


class Keeper(Protocol[Found_co]):
    """Turns values into costs, and remembers what is worth reporting."""

    layout: Layout
    shape: tuple[int, ...]
    """The shape of one solution's value."""
    signs: Any
    """What turns values into costs: a factor, or an array with one for each objective."""

    def record(self, batch: Batch, nfev: int, generation: int) -> tuple[Floats, bool]:
        """Return an evaluated batch's costs and whether it improved on all before it.

        Rows with a NaN value get `FAILED` as their cost and, in the batch, their violation.
        """

    def has_reached(self, target: float) -> bool:
        """Return whether a feasible solution is at least as good as `target`."""

    def describe(self) -> str:
        """Return a few words for the progress bar."""

    def result(self, summary: Summary) -> Found_co:
        """Return what has been found."""


def sign_of(direction: str, name: str = "direction") -> float:
    """Return the factor that turns a value into a cost."""
    return 1.0 if one_of(name, direction, ("min", "max")) == "min" else -1.0


def why_unsuccessful(summary: Summary, any_value: bool) -> str:
    """Return the message of a run that found no feasible solution with a value."""
    if any_value:
        reason = "No solution met the constraints; x is the nearest."
    elif summary.nfev:
        reason = "No valid solution was found: every evaluation failed or gave NaN."
    else:
        reason = "Nothing was evaluated: no candidate met the constraints, or none was told."
    return f"{reason} {summary.message}"


class Best:
    """The `Keeper` for one objective."""

    shape: tuple[int, ...] = ()

    def __init__(self, layout: Layout, direction: str, cheap: bool = False) -> None:
        self.layout, self.sign = layout, sign_of(direction)
        self.signs = np.array([self.sign])
        self.journal = Journal(layout, cheap)
        self.cost = self.violation = FAILED

    def record(self, batch: Batch, nfev: int, generation: int) -> tuple[Floats, bool]:
        costs, violations = np.empty(len(batch.done)), batch.violations
        row = to_costs(batch.values, self.signs, costs, violations)
        if self.journal.room:
            self.journal.add_opening(batch, nfev, generation)
        if not is_better(costs.item(row), violations.item(row), self.cost, self.violation):
            return costs, False
        self.improve(entry(batch, row, row + 1, nfev, generation))
        return costs, True

    def improve(self, best: Entry) -> None:
        """Take one evaluation as the new best."""
        self.journal.add_improvement(best)
        self.cost, self.violation = self.sign * best.values.item(), best.violations.item()

    def has_reached(self, target: float) -> bool:
        return self.violation == 0 and self.cost <= self.sign * target

    def describe(self) -> str:
        if self.violation == 0:
            return f"best {self.sign * self.cost:.8g}"
        return "nothing feasible yet"

    def result(self, summary: Summary) -> Result:
        x, fun, info, feasible = None, math.nan, {}, self.violation == 0
        if self.journal.improvements:
            best = self.journal.improvements[-1]
            x, fun = self.layout.solution(best.genomes), best.values.item(0)
            info = dict(best.infos.get(0, {}))
        message, success = summary.message, feasible and self.cost < math.inf
        if not feasible:
            message = why_unsuccessful(summary, bool(self.journal.improvements))
        elif not success:
            message = f"No valid solution was found: no value was better than {fun}. {message}"
        return Result(
            *(x, fun, info, feasible, success, summary.nfev, summary.nit, message, summary.seed),
            _summary=summary,
            _layout=self.layout,
            _sign=self.sign,
            _opening=Prefix(self.journal.opening),
            _improvements=Prefix(self.journal.improvements),
        )
