"""The rules that stop a search, time aside, and how far it runs ahead of its results."""

import math
from dataclasses import dataclass, replace

from geospiza.core.checks import number, whole

# Past this budget the default's generations are wide enough for a few workers to share.
_FEW_WORKERS, _SMALL_BUDGET = 3, 1000


@dataclass(frozen=True, slots=True)
class Limits:
    """Each stopping rule is infinite where there is none.

    Attributes
    ----------
    stall
        The evaluations without improvement that end a run.
    window
        How many calls to keep pending, or 0 to evaluate a generation at a time.
    is_ordered
        Whether results are taken in the order that they were asked for, so that a seed fixes the
        run. Otherwise they are taken as they come.
    """

    evals: float = math.inf
    generations: float = math.inf
    patience: float = math.inf
    stall: float = math.inf
    target: float | None = None
    evals_message: str = "Reached max_evals."
    window: int = 0
    is_ordered: bool = True

    def overlapping(self, workers: int, is_seeded: bool) -> "Limits":
        """Return these limits, with the window that keeps so many workers busy."""
        if not is_seeded:
            return replace(self, window=free_window(workers), is_ordered=False)
        if workers == 1 or (workers <= _FEW_WORKERS and _SMALL_BUDGET < self.evals < math.inf):
            return replace(self, window=0, is_ordered=True)
        # The window waits for its slowest call, and the slowest of more calls is slower. This keeps
        # workers over 80% busy when the logarithm of a call's time has a deviation of 0.8.
        return replace(self, window=round(workers * (1 + math.log2(workers))), is_ordered=True)


def free_window(workers: int) -> int:
    """Return the window for results taken as they come: a few more, ready for a free worker."""
    return 0 if workers == 1 else workers + 1 + workers // 8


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
