"""Finding out whether an objective is noisy."""

import numpy as np

from geospiza.core.arrays import Floats, Genomes, Indices, concatenate, take
from geospiza.core.pool import Pool
from geospiza.core.seen import digests
from geospiza.spaces.layout import Layout

# Each check costs a call. With just one, noise that takes few values would often go unseen.
_CHECKS = 2
_SMALLEST_CHECKED_BUDGET = 10
# A repeat of a pass-or-fail objective agrees by chance about half of the time, so it gets more.
# Without noise they lose nothing, as its best value has been found.
_CHECKS_OF_TWO_VALUES, _FEWEST_CALLS_OF_TWO_VALUES = 10, 10
# While all values are equal, the second check waits for another: for at most so many calls, or
# until so many genes have been kept.
_MOST_CALLS_OF_ONE_VALUE, _MOST_GENES = 2000, 2**22
# The second check comes after this share of the budget, or so many calls, nearer to the optimum.
_SECOND_CHECK_SHARE, _SECOND_CHECK_CALLS = 0.15, 60
# Sums in another order change a value by less than this share; in single precision, than the other.
_ROUNDING, _SINGLE_ROUNDING = 1e-11, 2e-6
_TABLE_ROUNDING = 1e-4


class NoiseCheck:
    """Evaluates two solutions again in the early part of a run: the best, and one of a rare value.

    Attributes
    ----------
    evaluated
        All that has been evaluated so far, for an algorithm that must start again.
    """

    def __init__(self, is_batched: bool) -> None:
        self.rounding = _SINGLE_ROUNDING if is_batched else _ROUNDING
        self.evaluated: list[Pool] = []
        self.left = _CHECKS
        self._made = self._calls = self._genes = 0
        # The run's own evaluations, each with the rows that did not fail.
        self._own: list[tuple[Pool, Indices]] = []
        self._values: set[float] = set()
        self._first: Floats | None = None

    def observe(self, evaluated: Pool, is_own: bool) -> None:
        """Take evaluations. Those that are not the run's own may have been rounded in a table."""
        kept = Pool(
            concatenate(evaluated.genomes), evaluated.costs.copy(), evaluated.violations.copy()
        )
        kept.inequalities, kept.equalities = evaluated.inequalities, evaluated.equalities
        self.evaluated.append(kept)
        self._calls += len(kept) * is_own
        self._genes += sum(block.size for block in kept.genomes)
        numbers = _numbers(kept)
        if is_own and (rows := np.flatnonzero(np.isfinite(numbers).all(axis=1))).size:
            self._own.append((Pool(kept.genomes, numbers, kept.violations), rows))
            if len(self._values) <= 2:
                self._values.update(np.unique(numbers[rows, 0])[:3].tolist())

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
        wait = min(_SECOND_CHECK_SHARE * budget, _SECOND_CHECK_CALLS)
        if len(self._values) == 2:
            wait = max(wait, _FEWEST_CALLS_OF_TWO_VALUES)
        elif len(self._values) == 1 and self._genes < _MOST_GENES:
            wait = _MOST_CALLS_OF_ONE_VALUE
        is_wanted = not self._made or self._calls >= wait or is_ending
        return is_wanted and self._first is None and self.has_work(budget)

    def begin(self) -> Genomes:
        """Return the solution to evaluate again. A rare value is the likeliest to change."""
        own = [(pool, row) for pool, rows in self._own for row in rows.tolist()]
        costs = np.concatenate([pool.costs[rows, 0] for pool, rows in self._own])
        violations = np.concatenate([pool.violations[rows] for pool, rows in self._own])
        _, which, counts = np.unique(costs, return_inverse=True, return_counts=True)
        # Every second check is of the rarest value, but not of the best if that is not unique.
        rarity = np.where((which == 0) & (counts[0] > 1), np.inf, counts[which])
        order = np.lexsort((costs, violations, rarity) if self._made % 2 else (costs, violations))
        # Further checks are of other solutions, as the noise may be only in places.
        pool, row = own[order[self._made // 2 % counts[which[order[0]]]]]
        self._first = pool.costs[row]
        return take(pool.genomes, np.array([row]))

    def finds_noise(self, again: Pool) -> bool:
        """Take the check's result. A failure shows that calls are flaky, not that values vary."""
        first, second, self._first = self._first, _numbers(again)[0], None
        self._made += 1
        is_pass_or_fail = len(self._values) == 2 and self._calls >= _FEWEST_CALLS_OF_TWO_VALUES
        self.left = max(0, (_CHECKS_OF_TWO_VALUES if is_pass_or_fail else _CHECKS) - self._made)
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
