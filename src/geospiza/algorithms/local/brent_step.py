"""Brent-STEP (Baudiš and Pošík, 2015): a global search along each axis through one point.

Where the objective is a sum of one part for each gene, the best moves along the axes combine.
"""

import numpy as np

from geospiza.algorithms.cmaes.gaussian import Score
from geospiza.algorithms.local.ask_and_tell import feasible_costs, moved, vertex
from geospiza.core.arrays import Array, Floats
from geospiza.core.random import Stream, generator

# The points on each line in the first round, and in each later one.
_GRID, _PER_ROUND = 8, 2
_PATIENCE, _MOST_ROUNDS = 24, 120
# Shares of a line's typical height: a gain that counts as a new minimum, and one worth a parabola.
_SLIGHT, _POLISH = 0.01, 1e-12
# A joint move may differ from the sum of its parts by this share of their sizes.
_TOLERANCE = 0.15


class BrentStep:
    """Searches all the axes at once, and stops if their effects turn out not to add up.

    Attributes
    ----------
    places, rises
        For each line, the gene's values tried so far, in order, and the changes in cost.
    additive
        False once moves have been seen not to add up.
    minima
        The mean number of local minima seen on a line.
    """

    def __init__(self, stream: Stream, origin: Floats, cost: float) -> None:
        self.origin, self.cost = origin, cost
        self.places: Floats = origin[:, None]
        self.rises: Floats = np.zeros((len(origin), 1))
        self.additive, self.minima = True, 1.0
        self.rounds = self.idle = 0
        self.expected = self.tolerance = 0.0
        cells = np.arange(_GRID) + generator(stream).uniform(0.2, 0.8, (len(origin), _GRID))
        self._ask(2 * cells / _GRID - 1, np.empty((0, len(origin))))

    def rows(self, start: int, stop: int) -> Floats:
        singles = self.wanted.size
        genes = np.arange(start, min(stop, singles)) // self.wanted.shape[1]
        values = self.wanted.ravel()[start:stop]
        joint = self.joint[max(start - singles, 0) : max(stop - singles, 0)]
        return np.concatenate([moved(self.origin, genes, values), joint])

    def learn(self, costs: Floats, violations: Floats, best: Score) -> None:
        rises = feasible_costs(costs, violations) - self.cost
        singles, joint = rises[: self.wanted.size], rises[self.wanted.size :]
        before = self.rises.min(axis=1)
        self._merge(singles.reshape(self.wanted.shape))
        self.rounds += 1
        least = self.rises.min(axis=1)
        heights = np.sort(self.rises)[:, self.rises.shape[1] // 4 + 1] - least
        self.idle = 0 if (least < before - _SLIGHT * heights).any() else self.idle + 1

        walled = np.pad(self.rises, [(0, 0), (1, 1)], constant_values=np.inf)
        dips = (self.rises < walled[:, :-2]) & (self.rises < walled[:, 2:])
        self.minima = float(dips.sum(axis=1).mean())
        if len(joint):
            self.additive = bool(abs(joint[0] - self.expected) <= self.tolerance)
        finished = self.idle >= _PATIENCE or self.rounds >= _MOST_ROUNDS
        if finished or not self.additive or (self.rounds > 1 and self.minima <= 1):
            self.count = 0
        else:
            self._ask(self._promising(least, heights), self._joint_moves(dips))

    def _ask(self, wanted: Floats, joint: Floats) -> None:
        self.wanted, self.joint, self.count = wanted, joint, wanted.size + len(joint)

    def _merge(self, rises: Floats) -> None:
        places = np.hstack([self.places, self.wanted])
        order = np.arange(len(places))[:, None], places.argsort(axis=1, kind="stable")
        self.places, self.rises = places[order], np.hstack([self.rises, rises])[order]

    def _promising(self, least: Floats, heights: Floats) -> Floats:
        """Return the next places on each line, to bring its rise below the `least` so far."""
        goal, finer = least - _SLIGHT * heights, least - _POLISH * heights
        t, f, lines = self.places, self.rises, np.arange(len(goal))[:, None]
        # STEP: split the gaps in which the least curvature would reach the goal.
        ends = np.pad(t, [(0, 0), (1, 1)], constant_values=(-1, 1))
        # A steep wall must not hide the gap beside it.
        capped = np.minimum(f, np.sort(f)[:, 3 * f.shape[1] // 4, None])
        roots = np.sqrt(np.pad(capped, [(0, 0), (1, 1)], mode="edge") - goal[:, None])
        easiest = ((roots[:, 1:] + roots[:, :-1]) / np.diff(ends)).argsort(axis=1, kind="stable")
        wanted: Floats = (ends[:, 1:] + ends[:, :-1])[lines, easiest[:, :_PER_ROUND]] / 2
        # Brent: in place of the last of those, try the parabola that promises most.
        threes = [[part[:, :-2], part[:, 1:-1], part[:, 2:]] for part in (t, f)]
        bottoms, depths = vertex(*np.array(threes))
        useful = (f[:, 1:-1] < np.minimum(f[:, :-2], f[:, 2:])) & (depths < finer[:, None])
        deepest = lines, np.where(useful, depths, np.inf).argsort(axis=1, kind="stable")[:, :1]
        np.copyto(wanted[:, -1:], bottoms[deepest], where=useful[deepest])
        return wanted

    def _joint_moves(self, dips: Array) -> Floats:
        """Return a move along all lines that tests whether they add up, and the best such move."""
        lines = np.arange(len(self.origin))
        elsewhere = dips & (self.places != self.origin[:, None])
        best = self.rises.argmin(axis=1)
        other = np.where(elsewhere, self.rises, np.inf).argmin(axis=1)
        test = np.where(elsewhere.any(axis=1), other, best)
        rises = self.rises[lines, test]
        self.expected, self.tolerance = rises.sum(), _TOLERANCE * np.abs(rises).sum()
        return np.array([self.places[lines, test], self.places[lines, best]])
