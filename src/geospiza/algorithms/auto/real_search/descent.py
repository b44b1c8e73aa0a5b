"""Quasi-Newton descent within the cube: L-BFGS on finite differences."""

import math

import numpy as np
from scipy.linalg.blas import dtrsv

from geospiza.algorithms.auto.real_search.job import feasible_costs, moved
from geospiza.algorithms.cmaes.gaussian import Score
from geospiza.core.arrays import Array, Floats

# The spacing of the differences, and whether they are central. Each failure moves to the next,
# so that an objective in float32, or with a solver's noise, is descended too.
_DIFFERENCES = ((1e-8, False), (4e-10, True), (1e-5, True), (4e-3, True))
_SURVEY = (1e-4, True)
_UNEQUAL = 100
_FIRST_LENGTHS = 1.5 * 0.3 ** np.arange(7.0)[::-1]
_USUAL_STEPS = np.array([0.3, 1.0, 3.0])
_SHORT_STEPS = 0.1 * 0.2 ** np.arange(5.0)[::-1]
_LONG_STEPS = 3.0 ** np.arange(1.0, 6.0)
_NONE = np.empty(0)
_SIDE_STEPS = np.array([0.1, 0.35, 2.5, 7.0])
_ENOUGH = 0.6
_ROUNDING = 1e-14
_HOPELESS = 0.02
_DIRECT = 1.2
_MEMORY = 3
_VALLEY = (15, 0.15)


class Curvature:
    """The latest steps and changes of gradient, which stand for an inverse Hessian.

    Products use einsum, as BLAS would start threads on thousands of genes.
    """

    def __init__(self, size: int) -> None:
        self.most = min(10 + _MEMORY * size, 60, max(8, 20_000 // size))
        self.steps = self.changes = np.empty((0, size))
        self.stretch = np.ones(size)

    def add(self, step: Floats, change: Floats) -> None:
        """Remember a step, forgetting the oldest if need be."""
        self.steps = np.concatenate([self.steps[1 - self.most :], step[None]])
        self.changes = np.concatenate([self.changes[1 - self.most :], change[None]])

    def newton_step(self, gradient: Floats, free: Array) -> Floats | None:
        """Return the step over the `free` genes, or None if no curvature is known.

        This is the two-loop recursion as two triangular solves (Byrd, Nocedal and Schnabel, 1994).
        """
        s, y = self.steps * free, self.changes * free
        curving = np.einsum("ij,ij->i", s, y)
        upward = curving > 0
        if not upward.all():
            s, y, curving = s[upward], y[upward], curving[upward]
        if not len(s):
            return None
        products = np.einsum("ik,jk->ij", s, y)
        first = dtrsv(products, np.einsum("ij,j", s, gradient))
        # The boldest scale of any pair: too short a step in a flat direction is slow to correct.
        scale = (curving / np.einsum("ij,ij,j->i", y, y, self.stretch)).max()
        step = (gradient - np.einsum("i,ij", first, y)) * (scale * self.stretch)
        second = dtrsv(products, curving * first - np.einsum("ij,j", y, step), trans=1)
        return -(step + np.einsum("i,ij", second, s))


class Descent:
    """Rounds of two kinds: a trial point with its gradient, and points along a line.

    Attributes
    ----------
    place, cost
        Where it has got to.
    settled
        Whether it ended at a smooth minimum, to the last digits.
    """

    def __init__(self, start: Floats, survey: bool = False, eager: bool = False) -> None:
        self.size, self.level, self.settled = len(start), 0, False
        self.place, self.cost, self.first_cost = start, math.inf, math.inf
        self.gradient: Floats | None = None
        self.curvature = self.first_curvature = Curvature(self.size)
        self.direction, self.promised, self.gain = np.zeros(self.size), math.inf, math.inf
        self.eager = eager
        self.tried = np.empty((2, 0))
        self.iterations, self.surveying, self.landing = 0, survey, start
        self._probe(start)

    def rows(self, start: int, stop: int) -> Floats:
        probes, steps = len(self.probes), self.steps[:, None]
        if start >= probes:
            return self._along(steps[start - probes : stop - probes])
        genes = np.arange(start, min(stop, probes)) % self.size
        points = moved(self.trial, genes, self.probes[start:stop])
        if stop <= probes:
            return points
        return np.concatenate([points, self._along(steps[: stop - probes])])

    def learn(self, costs: Floats, violations: Floats, best: Score) -> None:
        costs = feasible_costs(costs, violations)
        costs, line = costs[: len(self.probes)], costs[len(self.probes) :]
        if not len(costs):
            self._learn_line(self.steps, line, best)
        elif self.gradient is None:
            if costs[-1] < math.inf:
                self._arrive(costs, best)
            else:
                self.count = 0
        elif self.cost - costs[-1] > _ENOUGH * (self.cost - line.min(initial=self.cost)):
            self._arrive(costs, best)
        elif self.tried.size:
            # The point between the line's samples was no good: take the best of them.
            self.gradient = None
            self._probe(self._along(self.tried[0, self.tried[1].argmin()]))
        elif len(line):
            self._learn_line(np.append(self.steps, 1), np.append(line, costs[-1]), best)
        else:
            self._search_line(_USUAL_STEPS[:1] * [0.1, 0.4, 1.5])

    def _along(self, steps: Floats | float) -> Floats:
        return np.minimum(np.maximum(self.place + steps * self.direction, -1), 1)

    def _probe(self, trial: Floats, steps: Floats = _NONE) -> None:
        """Ask for the differences round `trial`, and last for the point itself."""
        spacing, central = _SURVEY if self.surveying else _DIFFERENCES[self.level]
        if central:
            ends = [np.minimum(trial + spacing, 1), np.maximum(trial - spacing, -1)]
        else:
            ends = [trial - np.copysign(spacing, trial)]
        self.trial, self.probes, self.steps = trial, np.concatenate([*ends, trial[:1]]), steps
        self.count = len(self.probes) + len(steps)

    def _slopes(self, costs: Floats) -> Floats:
        """Return the gradient. A probe that failed is replaced by the trial point."""
        valid = (costs[:-1] < np.inf).reshape(-1, self.size)
        rises = np.where(valid, costs[:-1].reshape(valid.shape) - costs[-1], 0)
        runs = np.where(valid, self.probes[:-1].reshape(valid.shape) - self.trial, 0)
        rise, run = (rises[0] - rises[1], runs[0] - runs[1]) if len(valid) > 1 else (*rises, *runs)
        return np.where(run != 0, rise / run, 0)

    def _equalise(self, costs: Floats, gradient: Floats) -> None:
        """Take each gene's scale from its second difference, if they are very unequal."""
        self.surveying = False
        up, down = costs[:-1].reshape(2, -1) - costs[-1]
        bends = np.abs(up + down) / _SURVEY[0] ** 2 * (np.abs(self.place) < 1 - _SURVEY[0])
        bends = np.maximum(bends, np.abs(gradient) / 2)
        if _UNEQUAL * bends.min() < bends.max() < np.inf:
            self.curvature.stretch = 1 / np.maximum(bends / bends.max(), 1e-12)

    @property
    def in_valley(self) -> bool:
        """Whether it has gone on travelling, as it cannot among many local minima."""
        return self.iterations > _VALLEY[0] and np.abs(self.place - self.landing).max() > _VALLEY[1]

    def _arrive(self, costs: Floats, best: Score) -> None:
        """Move to the trial point, and set out from it."""
        gradient, cost, direct = self._slopes(costs), costs.item(-1), False
        earlier_gain, self.gain = self.gain, self.cost - cost
        if self.gradient is not None:
            step = self.trial - self.place
            self.curvature.add(step, gradient - self.gradient)
            # Newton's steps need no line search while they gain about what they promise.
            direct = 1 / _DIRECT < 2 * self.gain / self.promised < _DIRECT
        self.place, self.cost, self.gradient = self.trial, cost, gradient
        self.first_cost = cost if not self.iterations else self.first_cost
        self.iterations += 1
        if self.iterations <= 4:
            self.landing = self.place
        if self.surveying:
            self._equalise(costs, gradient)
        self.tried = np.empty((2, 0))

        free = ~((np.abs(self.place) == 1) & (gradient * self.place < 0))
        slope = gradient * free
        newton = self.curvature.newton_step(slope, free)
        downhill = -slope * self.curvature.stretch
        self.direction = downhill / np.abs(downhill).max() if newton is None else newton
        self.promised = -float(np.einsum("i,i", self.direction, slope))
        if not free.any():
            self.settled, self.count = True, 0
        elif max(earlier_gain, self.gain, self.promised) < _HOPELESS * (cost - best.cost):
            self.count = 0
        elif not _ROUNDING * abs(cost) < self.promised < math.inf:
            self._fail(best)
        elif self.iterations > 100 + 20 * self.size:
            self.count = 0
        elif newton is None:
            self._search_line(_FIRST_LENGTHS)
            self.promised = math.inf
        elif np.abs(newton).max() < _DIFFERENCES[self.level][0] * (1e-4 if self.level else 10):
            self._fail(best)
        elif self.eager:
            self._probe(self._along(1.0), _SIDE_STEPS)
        elif direct:
            self._probe(self._along(1.0))
        else:
            self._search_line(_USUAL_STEPS)

    def _search_line(self, steps: Floats) -> None:
        self.probes, self.steps, self.count = _NONE, steps, len(steps)

    def _learn_line(self, steps: Floats, costs: Floats, best: Score) -> None:
        again = bool(self.tried.size)
        tried = np.concatenate([self.tried if again else [[0], [self.cost]], [steps, costs]], 1)
        self.tried = tried = tried[:, tried[0].argsort()]
        least = int(tried[1].argmin())
        if 0 < least < tried.shape[1] - 1:
            step = float(vertex(*tried[:, least - 1 : least + 2])[0])
            self._probe(self._along(step if math.isfinite(step) else tried[0, least]))
        elif not again:
            self._search_line(tried[0, -1] * _LONG_STEPS if least else tried[0, 1] * _SHORT_STEPS)
        elif least:
            self._probe(self._along(tried[0, least]))
        else:
            self._fail(best)

    def _fail(self, best: Score) -> None:
        """End, or try other differences if this descent still leads."""
        negligible = 100 * _ROUNDING * abs(self.cost) + 1e-20 * (self.first_cost - self.cost)
        converged = self.iterations > 2 and self.promised <= negligible
        self.settled = converged and self.level > 0
        behind = self.cost - best.cost > 0.1 * (self.first_cost - self.cost)
        if self.settled or behind or self.level == len(_DIFFERENCES) - 1:
            self.count = 0
            return
        self.level += 1
        if self.level > 1:
            self.curvature = Curvature(self.size)
        self.gradient = None
        self._probe(self.place)


def vertex(places: Floats, costs: Floats) -> tuple[Floats, Floats]:
    """Return the place and cost of the lowest point of a parabola through three points."""
    (a, b, c), (at_a, at_b, at_c) = places, costs
    left, right = (at_b - at_a) / (b - a), (at_c - at_b) / (c - b)
    bend = (right - left) / (c - a)
    place = (a + b) / 2 - left / (2 * bend)
    return place, at_b - bend * (place - b) ** 2
