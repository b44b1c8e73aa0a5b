"""Global searches along lines through one point, for objectives that are sums of parts.

Where the effects of moves along the lines add up, each line is a problem in one variable, and the
best moves combine. Lines are searched by Brent-STEP (Baudiš and Pošík, 2015).
"""

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from geospiza.algorithms.auto.real_search.descent import vertex
from geospiza.algorithms.auto.real_search.job import feasible_costs, moved
from geospiza.algorithms.cmaes.gaussian import Score
from geospiza.core.arrays import Floats
from geospiza.core.random import Stream, generator

GRID = 10
"""The points on each line in the first round."""

_PER_ROUND = 4
_PATIENCE = 14
_MOST_ROUNDS = 60
_TOLERANCE = 0.15
_CAP = 0.75
_EPS = 0.01
_HESSIAN_SPACING = 1e-4


class Sweep:
    """Searches a line for each gene: its axis, or the row of `directions` that moves it by 1.

    Attributes
    ----------
    places, rises
        For each line, the gene's values tried so far, in order, and the changes in cost.
    additive
        False once moves have been seen not to add up.
    rugged
        Whether some line has shown several minima.
    """

    def __init__(
        self, stream: Stream, origin: Floats, cost: float, directions: Floats | None = None
    ) -> None:
        self.origin, self.cost, self.directions = origin, cost, directions
        self.places, self.rises = origin[:, None], np.zeros((len(origin), 1))
        self.additive, self.rugged, self.gained = True, False, False
        self.rounds = self.idle = 0
        self.expected = self.tolerance = 0.0
        cells = np.arange(GRID) + generator(stream).uniform(0.2, 0.8, (len(origin), GRID))
        self._ask(2 * cells / GRID - 1, np.empty((0, len(origin))))

    def rows(self, start: int, stop: int) -> Floats:
        singles = self.wanted.size
        genes = np.arange(start, min(stop, singles)) // self.wanted.shape[1]
        values = self.wanted.ravel()[start:stop]
        joint = self.joint[max(start - singles, 0) : max(stop - singles, 0)]
        points = np.concatenate([moved(self.origin, genes, values), joint])
        if self.directions is None:
            return points
        shifts = np.einsum("ij,jk->ik", points - self.origin, self.directions)
        return np.clip(self.origin + shifts, -1, 1)

    def learn(self, costs: Floats, violations: Floats, best: Score) -> None:
        rises = feasible_costs(costs, violations) - self.cost
        singles, joint = rises[: self.wanted.size], rises[self.wanted.size :]
        before = self.rises.min(axis=1)
        self._merge(singles.reshape(self.wanted.shape))
        self.rounds += 1
        least = self.rises.min(axis=1)
        # Gains below this are polish, which a descent does better.
        slight = _EPS * (np.sort(self.rises)[:, self.rises.shape[1] // 4 + 1] - least)
        self.idle = 0 if (least < before - slight).any() else self.idle + 1
        self.gained |= not self.idle

        walled = np.pad(self.rises, [(0, 0), (1, 1)], constant_values=np.inf)
        dips = (self.rises < walled[:, :-2]) & (self.rises < walled[:, 2:])
        self.rugged = bool((dips.sum(axis=1) > 1).any())
        if len(joint):
            self.additive = bool(abs(joint[0] - self.expected) <= self.tolerance)
        finished = self.idle >= _PATIENCE or self.rounds >= _MOST_ROUNDS
        if finished or not self.additive or (self.rounds > 1 and not self.rugged):
            self.count = 0
        else:
            self._ask(self._promising(least - slight), self._joint_moves(dips))

    def _ask(self, wanted: Floats, joint: Floats) -> None:
        self.wanted, self.joint, self.count = wanted, joint, wanted.size + len(joint)

    def _merge(self, rises: Floats) -> None:
        places = np.hstack([self.places, self.wanted])
        order = np.arange(len(places))[:, None], places.argsort(axis=1, kind="stable")
        self.places, self.rises = places[order], np.hstack([self.rises, rises])[order]

    def _promising(self, goal: Floats) -> Floats:
        """Return the next places on each line, to bring its rise down to `goal`."""
        t, f, lines = self.places, self.rises, np.arange(len(goal))[:, None]
        # STEP: split the gaps in which the least curvature would reach the goal.
        ends = np.pad(t, [(0, 0), (1, 1)], constant_values=(-1, 1))
        # A steep wall must not hide the gap beside it.
        capped = np.minimum(f, np.sort(f)[:, int(_CAP * f.shape[1]), None])
        roots = np.sqrt(np.pad(capped, [(0, 0), (1, 1)], mode="edge") - goal[:, None])
        easiest = ((roots[:, 1:] + roots[:, :-1]) / np.diff(ends)).argsort(axis=1, kind="stable")
        wanted: Floats = (ends[:, 1:] + ends[:, :-1])[lines, easiest[:, :_PER_ROUND]] / 2
        # Brent: in place of the last of those, try the parabolas that promise to reach it.
        threes = [[part[:, :-2], part[:, 1:-1], part[:, 2:]] for part in (t, f)]
        bottoms, depths = vertex(*np.array(threes))
        useful = (f[:, 1:-1] < np.minimum(f[:, :-2], f[:, 2:])) & (depths < goal[:, None])
        deepest = lines, np.where(useful, depths, np.inf).argsort(axis=1, kind="stable")[:, :2]
        np.copyto(wanted[:, :-3:-1], bottoms[deepest], where=useful[deepest])
        return wanted

    def _joint_moves(self, dips: Floats) -> Floats:
        """Return a move along all lines that tests whether they add up, and the best such move."""
        lines = np.arange(len(self.origin))
        elsewhere = dips & (self.places != self.origin[:, None])
        best = self.rises.argmin(axis=1)
        other = np.where(elsewhere, self.rises, np.inf).argmin(axis=1)
        test = np.where(elsewhere.any(axis=1), other, best)
        rises = self.rises[lines, test]
        self.expected, self.tolerance = rises.sum(), _TOLERANCE * np.abs(rises).sum()
        return np.array([self.places[lines, test], self.places[lines, best]])


class Hessian:
    """Measures the second derivatives at a minimum, for the lines along which genes are chained.

    Attributes
    ----------
    chains
        No directions, or two sets. Each moves a gene, holds the genes on one side of it, and lets
        those on the other side follow to their best values: a Cholesky factor of the inverse.
    """

    def __init__(self, origin: Floats, cost: float) -> None:
        self.origin, self.cost = origin, cost
        self.shifts = -np.copysign(_HESSIAN_SPACING, origin)
        # Pairs of genes to shift. The index after the last gene shifts nothing.
        self.pairs = np.array(np.triu_indices(len(origin) + 1))[:, :-1]
        self.count = self.pairs.shape[1]
        self.chains: list[Floats] = []

    def rows(self, start: int, stop: int) -> Floats:
        shifts = np.eye(len(self.origin) + 1, len(self.origin)) * self.shifts
        points: Floats = self.origin + shifts[self.pairs[:, start:stop]].sum(axis=0)
        return points

    def learn(self, costs: Floats, violations: Floats, best: Score) -> None:
        self.count = 0
        rises = np.zeros((len(self.origin) + 1,) * 2)
        first, second = self.pairs
        rises[first, second] = rises[second, first] = feasible_costs(costs, violations) - self.cost
        hessian = rises[:-1, :-1] - rises[:-1, -1:] - rises[-1:, :-1]
        hessian *= np.sign(np.outer(self.shifts, self.shifts))
        for order in slice(None), slice(None, None, -1):
            factor, failed = dpotrf(hessian[order, order], lower=True)
            if not failed and np.isfinite(factor).all():
                inverse, _ = dtrtri(factor / factor.diagonal(), lower=True)
                self.chains.append(inverse[order, order])
