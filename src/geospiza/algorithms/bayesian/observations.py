"""The training data of Bayesian optimisation, with nearest-better distances (Preuss, 2010)."""

import numpy as np

from geospiza.algorithms.bayesian.features import Features
from geospiza.core.arrays import Array, Floats, Genomes, Indices, take
from geospiza.core.dominance import front_numbers, lexical_order
from geospiza.core.pool import Pool
from geospiza.core.ranking import is_better

# A value this large, or this many times the range of all the others, only marks a failure.
_HUGE, _OUTLYING = 1e100, 1e3
# Failures that are rarer than this may be random crashes, unless they lie side by side.
_RARE, _NEIGHBOURS = 0.15, 2
# Each row is compared with all before it, so a long table of earlier results must be cut.
_MOST_AT_ONCE = 1000


def thinned(pool: Pool) -> Pool:
    """Return the pool, or if it is long its best rows and an even sample of the others."""
    if len(pool) <= _MOST_AT_ONCE:
        return pool
    order, half = _ranking(pool.costs.reshape(len(pool), -1), pool.violations), _MOST_AT_ONCE // 2
    rows = np.append(order[:half], order[half :: len(pool) // half])
    columns = (
        None if part is None else part[rows] for part in (pool.inequalities, pool.equalities)
    )
    return Pool(take(pool.genomes, rows), pool.costs[rows], pool.violations[rows], *columns)


class Observations:
    """Evaluated solutions, a row each, in the order of their arrival.

    Attributes
    ----------
    points, costs, inequalities, equalities
        The features, and a column for each objective and each constraint.
    has_value, has_failed, is_inside
        Whether all of a row's outputs are known, whether the call failed, and whether the solution
        is within the bounds.
    isolation
        The distance to the nearest better row (Preuss, 2010). It is great at a local minimum.
    """

    def __init__(self, features: Features, nothing: Genomes, objectives: int) -> None:
        self.features, self.genomes, self.points = features, nothing, features.of(nothing)
        self.costs, self.violations = np.empty((0, objectives)), np.empty(0)
        self.inequalities = self.equalities = np.empty((0, 0))
        self.isolation = np.empty(0)
        self.has_value = self.has_failed = self.is_inside = np.empty(0, bool)

    def __len__(self) -> int:
        return len(self.points)

    def add(self, pool: Pool) -> None:
        """Take some evaluations."""
        start, points = len(self), self.features.of(pool.genomes)
        pairs = zip(self.genomes, pool.genomes, strict=True)
        self.genomes = [np.concatenate(pair) for pair in pairs]
        self.points = np.vstack([self.points, points])
        self.costs = np.vstack([self.costs, pool.costs.reshape(len(pool), -1)])
        self.violations = np.append(self.violations, pool.violations)
        self.inequalities = _stacked(self.inequalities, pool.inequalities, len(pool))
        self.equalities = _stacked(self.equalities, pool.equalities, len(pool))
        numbers = points[:, : self.features.numbers]
        self.is_inside = np.append(self.is_inside, ((numbers >= 0) & (numbers <= 1)).all(axis=1))

        outputs = np.hstack([self.costs, self.inequalities, self.equalities])
        self.has_failed = (np.abs(outputs) > _HUGE).any(axis=1) | (self.violations > _HUGE)
        values = self.costs[~self.has_failed, 0]
        others = values[values < values.max(initial=-np.inf)]
        if len(others) > 3 and values.max() - others.max() > _OUTLYING * np.ptp(others):
            self.has_failed |= self.costs[:, 0] == values.max()
        self.has_value = ~(self.has_failed | np.isnan(outputs).any(axis=1))

        self.isolation = np.append(self.isolation, np.full(len(pool), np.inf))
        costs, violations = self.costs[:, 0], self.violations
        for row in range(start, len(self)):
            distances = np.linalg.norm(self.points[:row] - self.points[row], axis=1)
            beaten = is_better(costs[row], violations[row], costs[:row], violations[:row])  # type: ignore[arg-type]
            self.isolation[row] = distances.min(initial=np.inf, where=np.logical_not(beaten))
            np.minimum(self.isolation[:row], distances, out=self.isolation[:row], where=beaten)

    def one(self, row: int) -> Genomes:
        """Return one individual."""
        return take(self.genomes, slice(row, row + 1))

    def freedom(self, row: int) -> int:
        """Return in how many directions the numbers of a row can move."""
        return len(self.features.directions(np.concatenate(self.features.movable(self.one(row)))))

    def ranked(self) -> Indices:
        """Return the rows that have a value and lie within the bounds, best first."""
        rows = np.flatnonzero(self.has_value & self.is_inside)
        return rows[_ranking(self.costs[rows], self.violations[rows])]

    def constraints(self) -> tuple[Floats, Floats]:
        """Return the inequalities and the equalities, or else the violation as one inequality."""
        if self.inequalities.size or self.equalities.size:
            return self.inequalities, self.equalities
        is_broken = int(self.violations[self.has_value].any())
        return self.violations[:, None][:, :is_broken], self.equalities

    def regional_failures(self) -> Array:
        """Return the rows that seem to have failed because of where they lie."""
        rows = np.flatnonzero(self.has_failed)
        if len(rows) > max(1, _RARE * len(self)) or not len(rows):
            return rows
        closeness = 2 * self.points[rows] @ self.points.T - np.square(self.points).sum(axis=1)
        nearest = np.argsort(-closeness, kind="stable")[:, : _NEIGHBOURS + 1]
        regional: Array = rows[self.has_failed[nearest].sum(axis=1) > 1]
        return regional


def _ranking(costs: Floats, violations: Floats) -> Indices:
    if costs.shape[1] == 1:
        return np.lexsort((costs[:, 0], violations))
    return front_numbers(costs, violations, lexical_order(costs, violations)).argsort(kind="stable")


def _stacked(old: Floats, new: Floats | None, rows: int) -> Floats:
    """Stack rows of constraints, whose number is unknown until a call has returned."""
    new = np.empty((rows, 0)) if new is None else new
    both = np.full((len(old) + rows, max(old.shape[1], new.shape[1])), np.nan)
    both[: len(old), : old.shape[1]], both[len(old) :, : new.shape[1]] = old, new
    return both
