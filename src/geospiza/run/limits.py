"""The rules that stop a search, time aside."""

import math
from dataclasses import dataclass

from geospiza.core.checks import number, whole


@dataclass(frozen=True, slots=True)
class Limits:
    """Each is infinite where there is none. `stall` counts evaluations without improvement."""

    evals: float = math.inf
    generations: float = math.inf
    patience: float = math.inf
    stall: float = math.inf
    target: float | None = None
    evals_message: str = "Reached max_evals."


def default_budget(genes: int) -> int:
    """Return the evaluations allowed to a run that has no stopping rule."""
    return min(10_000 + 2_000 * genes, 1_000_000)


def count_limit(name: str, value: int | None) -> float:
    """Check a limit that may be absent."""
    return math.inf if value is None or value == math.inf else whole(name, value, least=1)


def driver_limits(
    genes: int,
    *,
    max_evals: int | None,
    max_generations: int | None,
    max_time: float | None,
    target: float | None,
    patience: int | None,
) -> Limits:
    """Check a driver's stopping rules, and add the default ones if these might never stop it."""
    target = None if target is None else number("target", target)
    if (max_evals, max_generations, max_time, patience) != (None, None, None, None):
        return Limits(
            count_limit("max_evals", max_evals),
            count_limit("max_generations", max_generations),
            count_limit("patience", patience),
            target=target,
        )
    budget = default_budget(genes) * (1 if target is None else 10)
    message = f"Reached the default budget of {budget:,} evaluations; set max_evals for more."
    return Limits(budget, stall=budget // 3, target=target, evals_message=message)
