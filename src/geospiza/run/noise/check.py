"""Finding out whether an objective is noisy."""

import numpy as np

from geospiza.core.arrays import Floats, Genomes, concatenate, take
from geospiza.core.pool import Pool
from geospiza.core.seen import digests
from geospiza.spaces.layout import Layout

# Each check costs a call. With just one, noise that takes few values would often go unseen.
_CHECKS = 2
_SMALLEST_CHECKED_BUDGET = 10
# The second check comes after this share of the budget, or so many calls, nearer to the optimum.
_SECOND_CHECK_SHARE, _SECOND_CHECK_CALLS = 0.15, 60
# Sums in another order change a value by less than this share; in single precision, than the other.
_ROUNDING, _SINGLE_ROUNDING = 1e-11, 2e-6
_TABLE_ROUNDING = 1e-4


class NoiseCheck:
    """Evaluates the best solution again, twice in the early part of a run.

    Attributes
    ----------
    evaluated
        All that has been evaluated so far, for an algorithm that must start again.
    """

    def __init__(self, is_batched: bool) -> None:
        self.rounding = _SINGLE_ROUNDING if is_batched else _ROUNDING
        self.evaluated: list[Pool] = []
        self.left, self._calls = _CHECKS, 0
        self._own: list[Pool] = []
        self._first: Floats | None = None

    def observe(self, evaluated: Pool, is_own: bool) -> None:
        """Take evaluations. Those that are not the run's own may have been rounded in a table."""
        kept = Pool(
            concatenate(evaluated.genomes), evaluated.costs.copy(), evaluated.violations.copy()
        )
        kept.inequalities, kept.equalities = evaluated.inequalities, evaluated.equalities
        self.evaluated.append(kept)
        self._calls += len(kept) * is_own
        if is_own and (rows := np.flatnonzero(np.isfinite(_numbers(kept)).all(axis=1))).size:
            first_cost = kept.costs.reshape(len(kept), -1)[rows, 0]
            row = rows[np.lexsort((first_cost, kept.violations[rows]))[:1]]
            self._own.append(
                Pool(take(kept.genomes, row), _numbers(kept)[row], kept.violations[row])
            )

    def sees_differing_repeats(self, layout: Layout) -> bool:
        """Return whether one solution has had two values, beyond the rounding of a table."""
        keys = np.concatenate(
            [digests(layout.identity(one.genomes))[:, 0] for one in self.evaluated]
        )
        costs = np.concatenate([one.costs.reshape(len(one), -1) for one in self.evaluated])
        rows = np.flatnonzero(np.isfinite(costs).all(axis=1))
        keys, costs = keys[rows := rows[keys[rows].argsort()]], costs[rows]
        differs = ~np.isclose(costs[1:], costs[:-1], rtol=_TABLE_ROUNDING, atol=0).all(axis=1)
        return bool((differs & (keys[1:] == keys[:-1])).any())

    def has_work(self, budget: float) -> bool:
        """Return whether there is a check to make, or to wait for, before the run ends."""
        return bool(self.left and self._own) and budget >= _SMALLEST_CHECKED_BUDGET

    def is_due(self, budget: float, is_ending: bool) -> bool:
        """Return whether a check should be handed out now."""
        is_time = self._calls >= min(_SECOND_CHECK_SHARE * budget, _SECOND_CHECK_CALLS)
        is_wanted = self.left == _CHECKS or is_time or is_ending
        return is_wanted and self._first is None and self.has_work(budget)

    def begin(self) -> Genomes:
        """Return the solution to evaluate again."""
        best = min(self._own, key=lambda one: (one.violations[0], one.costs[0, 0]))
        self._first = best.costs[0]
        return best.genomes

    def finds_noise(self, again: Pool) -> bool:
        """Take the check's result. A failure shows that calls are flaky, not that values vary."""
        first, second, self._first = self._first, _numbers(again)[0], None
        self.left -= 1
        assert first is not None
        if not np.isfinite(again.costs).all() or first.shape != second.shape:
            return False
        size = np.abs(first).max()
        return bool(
            (np.abs(first - second) > self.rounding * np.maximum(np.abs(first), 1e-3 * size)).any()
        )


def _numbers(pool: Pool) -> Floats:
    """Return each solution's costs and then its constraints' values, in a row."""
    given = [one for one in (pool.inequalities, pool.equalities) if one is not None]
    return np.hstack([pool.costs.reshape(len(pool), -1), *map(np.nan_to_num, given)])
