"""L-BFGS (Liu and Nocedal, 1989) within the cube, on finite differences."""

import math

import numpy as np

from geospiza.algorithms.cmaes.gaussian import Score
from geospiza.algorithms.local.ask_and_tell import feasible_costs, moved, vertex
from geospiza.algorithms.local.inverse_hessian import InverseHessian
from geospiza.core.arrays import Floats

# The spacing of the differences, and whether they are central. Each failure moves to the next,
# so that an objective in float32, or with a solver's noise, is descended too.
_DIFFERENCES = ((1e-8, False), (4e-10, True), (1e-5, True), (4e-3, True))
# Differences wide enough to measure each gene's curvature, and the ratio that is worth undoing.
_SURVEY_SPACING = 1e-4
_UNEQUAL = 100

# Multiples of a direction to try.
_NO_STEPS = np.empty(0)
_FIRST_STEPS = 1.5 * 0.3 ** np.arange(7.0)
_USUAL_STEPS = np.array([0.3, 1.0, 3.0])
_SIDE_STEPS = np.array([0.1, 0.35, 2.5, 7.0])
_BACK_STEPS = np.array([0.03, 0.12, 0.45])
_SHORTER = 0.1 * 0.2 ** np.arange(5.0)
_LONGER = 3.0 ** np.arange(1.0, 6.0)

_ROUNDING, _NEGLIGIBLE = 1e-14, 1e-9
# A trial point is taken if it gains this share of what the best point on its line does.
_ENOUGH = 0.85
# A descent gives up when a step gains less than this share of its distance from the best cost.
_HOPELESS = 0.05


class LBFGS:
    """A round holds the differences round a trial point, or points along a line, or both.

    Parameters
    ----------
    survey
        Measure each gene's curvature first, and do not give up before the rest is learned.
    eager
        Take the gradient at Newton's step together with its line: more points, but fewer rounds.

    Attributes
    ----------
    place, cost
        Where it has got to.
    settled
        Whether it ended at a smooth minimum, to the last digits.
    """

    def __init__(self, start: Floats, survey: bool = False, eager: bool = False) -> None:
        self.size, self.surveying, self.eager = len(start), survey, eager
        self.grace = self.size + 2 if survey else 0
        self.level = self.iterations = 0
        self.place, self.has_slope = start, False
        self.cost = self.first_cost = self.promised = self.gain = self.resting_cost = math.inf
        self.gradient: Floats | None = None
        self.curvature = InverseHessian(self.size)
        self.direction: Floats = np.zeros(self.size)
        self.line: Floats | None = None
        self.settled = False
        self._probe(start)

    @property
    def was_in_vain(self) -> bool:
        """Whether it gained next to nothing."""
        return self.first_cost - self.cost <= _NEGLIGIBLE * abs(self.cost)

    @property
    def is_at_smooth_minimum(self) -> bool:
        """Whether the cost curves upward here, as it does not on a plateau."""
        return self.settled or (self.was_in_vain and self.has_slope)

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
        probed, stepped = costs[: len(self.probes)], costs[len(self.probes) :]
        if not len(probed):
            self._learn_line(self.steps, stepped, best)
        elif self.gradient is None and probed[-1] == math.inf:
            self.count = 0
        elif self.gradient is None or (
            self.cost - probed[-1] > _ENOUGH * (self.cost - stepped.min(initial=self.cost))
        ):
            self._arrive(probed)
            self._set_out(best)
        elif self.line is not None:
            # The point between the line's samples was no good: take the best of them.
            self.gradient = None
            self._probe(self._along(self.line[0, self.line[1].argmin()]))
        elif len(stepped):
            self._learn_line(np.append(self.steps, 1), np.append(stepped, probed[-1]), best)
        else:
            self._search_line(_BACK_STEPS)

    def _along(self, steps: Floats | float) -> Floats:
        return np.minimum(np.maximum(self.place + steps * self.direction, -1), 1)

    def _probe(self, trial: Floats, steps: Floats = _NO_STEPS) -> None:
        """Ask for the differences round `trial`, then the point itself, then any `steps`."""
        spacing, central = (_SURVEY_SPACING, True) if self.surveying else _DIFFERENCES[self.level]
        if central:
            ends = [np.minimum(trial + spacing, 1), np.maximum(trial - spacing, -1)]
        else:
            ends = [trial - np.copysign(spacing, trial)]
        self.trial, self.probes, self.steps = trial, np.concatenate([*ends, trial[:1]]), steps
        self.count = len(self.probes) + len(steps)

    def _search_line(self, steps: Floats) -> None:
        self.probes, self.steps, self.count = _NO_STEPS, steps, len(steps)

    def _arrive(self, costs: Floats) -> None:
        """Move to the trial point. A probe that failed is replaced by the point itself."""
        valid = (costs[:-1] < np.inf).reshape(-1, self.size)
        rises = np.where(valid, costs[:-1].reshape(valid.shape) - costs[-1], 0)
        runs = np.where(valid, self.probes[:-1].reshape(valid.shape) - self.trial, 0)
        rise, run = rises[0] - rises[1:].sum(axis=0), runs[0] - runs[1:].sum(axis=0)
        gradient, cost = np.where(run != 0, rise / run, 0), costs.item(-1)
        if self.gradient is not None:
            self.curvature.add(self.trial - self.place, gradient - self.gradient)
        if self.surveying:
            self._equalise(np.where(runs.all(axis=0), rises.sum(axis=0), 0), gradient)
        self.earlier_gain, self.gain = self.gain, self.cost - cost
        self.place, self.cost, self.gradient, self.line = self.trial, cost, gradient, None
        self.iterations += 1
        if self.iterations == 1:
            self.first_cost, self.has_slope = cost, bool(rises.all())

    def _equalise(self, second_differences: Floats, gradient: Floats) -> None:
        """Take each gene's scale from its curvature, but let no step be longer than the cube."""
        self.surveying = False
        bends = np.maximum(np.abs(second_differences) / _SURVEY_SPACING**2, np.abs(gradient) / 2)
        felt = bends > 0
        if felt.any() and _UNEQUAL * bends[felt].min() < bends.max() < np.inf:
            self.curvature.stretch = np.where(felt, 1 / np.maximum(bends / bends.max(), 1e-12), 1)

    def _set_out(self, best: Score) -> None:
        """Choose the next direction, holding each gene that presses on its bound."""
        assert self.gradient is not None
        # Newton's steps need no line search while they gain about what they promise.
        reliable = 0.83 * self.promised < 2 * self.gain < 1.2 * self.promised
        free = (np.abs(self.place) < 1) | (self.gradient * self.place >= 0)
        downhill = -self.gradient * free
        newton = self.curvature.divide(downhill, free)
        steepest = downhill * self.curvature.stretch
        self.direction = steepest / np.abs(steepest).max() if newton is None else newton
        self.promised = float(np.einsum("i,i", self.direction, downhill))
        shortest = _DIFFERENCES[self.level][0] * (1e-4 if self.level else 10)

        if not free.any() or self._is_futile(best):
            self.settled, self.count = not free.any(), 0
        elif not _ROUNDING * abs(self.cost) < self.promised < math.inf:
            self._fail(best)
        elif newton is None:
            self.promised = math.inf
            self._search_line(_FIRST_STEPS)
        elif np.abs(newton).max() < shortest:
            self._fail(best)
        elif self.eager or reliable:
            self._probe(self._along(1.0), _SIDE_STEPS if self.eager else _NO_STEPS)
        else:
            self._search_line(_USUAL_STEPS)

    def _is_futile(self, best: Score) -> bool:
        pace = max(self.earlier_gain, self.gain, self.promised)
        hopeless = self.iterations > self.grace and pace < _HOPELESS * (self.cost - best.cost)
        return hopeless or self.iterations > 100 + 20 * self.size

    def _learn_line(self, steps: Floats, costs: Floats, best: Score) -> None:
        """Go to the line's minimum if it is bracketed; otherwise look further, once."""
        earlier = self.line
        known = np.array([[0], [self.cost]]) if earlier is None else earlier
        line = np.concatenate([known, np.array([steps, costs])], axis=1)
        self.line = line = line[:, line[0].argsort(kind="stable")]
        least = int(line[1].argmin())
        if 0 < least < line.shape[1] - 1:
            step = float(vertex(*line[:, least - 1 : least + 2])[0])
            self._probe(self._along(step if math.isfinite(step) else line[0, least]))
        elif earlier is None:
            self._search_line(line[0, -1] * _LONGER if least else line[0, 1] * _SHORTER)
        elif least:
            self._probe(self._along(line[0, least]))
        else:
            self._fail(best)

    def _fail(self, best: Score) -> None:
        """End, or try other differences if this descent is still near the lead."""
        descended = self.first_cost - self.cost
        negligible = 100 * _ROUNDING * abs(self.cost) + 1e-20 * descended
        # Narrow differences may simply have been too fine for the objective: wider ones confirm.
        self.settled = self.level > 1 and self.resting_cost - self.cost <= negligible
        if self.level == 1 and self.iterations > 2 and self.promised <= negligible:
            self.resting_cost = self.cost
        behind = self.cost - best.cost > 0.1 * descended
        if self.settled or behind or self.level == len(_DIFFERENCES) - 1:
            self.count = 0
            return
        self.level += 1
        if self.level > 1:
            stretch, self.curvature = self.curvature.stretch, InverseHessian(self.size)
            self.curvature.stretch = stretch
        self.gradient = None
        self._probe(self.place)
