"""The runners-up of a run, to choose among."""

import json
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from geospiza.core.arrays import Floats, take
from geospiza.core.ranking import FAILED, best_first
from geospiza.files.json_values import jsonable
from geospiza.results.journal import Entry, as_batch
from geospiza.spaces.layout import Layout


class Evaluation(NamedTuple):
    """A solution, its value and its info, and the number of the evaluation that gave them."""

    number: int
    x: Any
    fun: float
    feasible: bool
    info: dict[str, Any]


def best_distinct(
    costs: Floats, violations: Floats, solution: Callable[[int], Any], count: int
) -> list[int]:
    """Return the places of the `count` best, in order, with each solution only once."""
    found: dict[str, int] = {}
    has_value = ~np.isnan(costs) & (violations < FAILED)
    for at in best_first(np.where(has_value, costs, FAILED), violations).tolist():
        if len(found) == count:
            break
        if has_value[at]:
            found.setdefault(json.dumps(jsonable(solution(at))), at)
    return list(found.values())


def top(layout: Layout, entries: list[Entry], sign: float, count: int) -> list[Evaluation]:
    """Return the best evaluations among `entries`."""
    batch = as_batch(entries, layout, ())
    numbers = [one.first + row for one in entries for row in range(len(one.values))]

    def solution(at: int) -> Any:
        return layout.solution(take(batch.genomes, slice(at, at + 1)))

    values, violations = batch.values.tolist(), batch.violations.tolist()
    return [
        Evaluation(
            numbers[at], solution(at), values[at], not violations[at], dict(batch.infos.get(at, {}))
        )
        for at in best_distinct(sign * batch.values, batch.violations, solution, count)
    ]
