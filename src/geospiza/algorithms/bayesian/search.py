"""Bayesian optimisation with a trust region, as in TREGO (Diouane and others, 2023).

Global steps maximise the expected improvement over the whole space. Local steps use models of the
nearest points alone, and converge as a model-based trust region method does. Both learn from every
evaluation. Fronts and noisy objectives get global steps only.
"""

from typing import NamedTuple

import numpy as np

from geospiza.algorithms.algorithm import Setup
from geospiza.algorithms.bayesian.acquisition_search import AcquisitionSearch
from geospiza.algorithms.bayesian.features import Features
from geospiza.algorithms.bayesian.observations import Observations, thinned
from geospiza.algorithms.bayesian.surrogates import MOST_CONSTRAINTS, MOST_ROTATED
from geospiza.algorithms.bayesian.trust_region import TrustRegion
from geospiza.algorithms.untried_solutions import Untried
from geospiza.core.arrays import Floats, Genomes, concatenate, take
from geospiza.core.blas import one_thread
from geospiza.core.pool import Pool

# Steps are global at first: for this share of the budget, up to so many calls a gene or in all.
# Choices, bits and orders, which only global steps change, make it so many times as long;
# numbers alone have a share of their own.
_OPENING, _OPENING_CALLS, _LONGEST_OPENING, _WITH_SYMBOLS = 0.3, 5, 40, 1.8
_OPENING_ON_NUMBERS = 0.5
# Then one follows so many failed local steps, and more for each global step that has gained
# nothing; but none in the last share of the budget.
_FAILURES, _BACKOFF, _CLOSING = 2, 0.5, 0.15
# A local search ends when its latest steps gained this share of the costs' range, or this share
# of what it lags behind the best. It is more exact at the close, or with so many calls a gene.
_TOLERANCE, _FINE_TOLERANCE, _HOPELESS, _AMPLE = 1e-5, 1e-13, 0.1, 30
# The leading one goes on, however slow, while its radius is above this share of each range.
_STILL_WIDE = 0.002
# Another begins at least this share of each range away from any better solution.
_APART, _SAME_MINIMUM = 0.15, 1e-3
# Other methods take over after so many calls, and so many more a gene, that gained nothing.
_PATIENCE, _PATIENCE_A_GENE, _LEAST_GAIN = 20, 5, 1e-9
# The options of conditional choices are tuned in turn until this share of the budget is left.
_OPTIONS_END = 0.25
# Other methods also take over after so many batches in a row that broke cheap constraints; so many
# calls a gene on very many numbers; or so many calls in all, where 8 constraints double a call.
_MOST_REJECTIONS, _CALLS_IF_LARGE, _MOST_WORK = 20, 2, 1000


class Pending(NamedTuple):
    """The features of a solution under way, and the trust region that chose it, if one did."""

    point: Floats
    region: TrustRegion | None


class BayesianSearch:
    """Proposes up to `allowance` solutions, and learns from any that are evaluated.

    Attributes
    ----------
    ended
        The local searches that have converged or fallen behind.
    scale
        How far a typical cost is from the least.
    """

    def __init__(self, setup: Setup, untried: Untried, allowance: int) -> None:
        self.setup, self.untried, self.allowance = setup, untried, allowance
        self.features, self.size = Features(setup.layout), setup.layout.size
        self.data = Observations(self.features, take(setup.initial, slice(0)), setup.objectives)
        self.steps = AcquisitionSearch(setup, self.data)
        self.budget = self.left = float(min(setup.budget or allowance, allowance))
        self.pending: list[Pending] = []
        self.region: TrustRegion | None = None
        self.ended: list[TrustRegion] = []
        self.known: int | None = None
        self.best, self.record, self.scale = -1, (np.inf, np.inf), 0.0
        self.improved = self.rejections = self.failures = self.fruitless = 0

    def ask(self, count: int) -> Genomes:
        """Return the next batch. The first holds the starts, and a design if one is needed."""
        if self.known is not None:
            return self.propose(count)
        starts, self.known = self.setup.initial, len(self.data)
        self.untried.claim(starts, len(starts[0]))
        self._await(starts)
        missing = max(0, self.size + 2 - len(starts[0]) - int(self.data.has_value.sum()))
        if not len(starts[0]) + missing:
            return self.propose(count)
        missing += -(len(starts[0]) + missing) % count
        return concatenate(starts, self._design(missing)) if missing else starts

    def propose(self, count: int) -> Genomes:
        """Return new solutions: fewer than `count` only if no more are left."""
        proposed = take(self.setup.initial, slice(0))
        with one_thread():
            while (missing := count - len(proposed[0])) and len((found := self._next(missing))[0]):
                proposed = concatenate(proposed, found)
        return proposed

    def observe(self, evaluated: Pool) -> None:
        """Learn from evaluations, whoever chose them."""
        data, start, evaluated = self.data, len(self.data), thinned(evaluated)
        data.add(evaluated)
        self.untried.claim(take(evaluated.genomes, data.is_inside[start:]), len(evaluated))
        self.best = int(ranked[0]) if len(ranked := data.ranked()) else -1
        for row in range(start, len(data)):
            if region := self._arrival(data.points[row]):
                # Steps along a constraint may all break it slightly, and still be progress.
                if data.violations[row] and region.gain(row) > _LEAST_GAIN * self.scale:
                    self.improved = len(data)
                self.failures += not region.learn(row)
            elif self.region:
                self.fruitless = 0 if row == self.best else self.fruitless + 1
                if row == self.best and not self.region.follow(row):
                    self.region = None
        if self.best >= 0:
            violation, cost = data.violations[self.best], data.costs[self.best, 0]
            has_gained = (1.01 * violation, cost + _LEAST_GAIN * self.scale) < self.record
            if has_gained or self.setup.objectives > 1 or self.setup.noisy:
                self.record, self.improved = (violation, cost), len(data)

    def tell(self, left: float, is_rejected: bool) -> bool:
        """Take the calls that the run has left, and say if other methods should have them.

        `is_rejected` says that the whole batch broke cheap constraints.
        """
        self.rejections = (self.rejections + 1) * is_rejected
        count = len(self.data) - (self.known or 0)
        if self.setup.noisy and left < self.allowance:
            # Only the models can tell which solution is best, so they stay to the end.
            self.allowance = max(self.allowance, count + 1)
        self.left = min(left, self.allowance - count)
        idle = min(count, len(self.data) - self.improved)
        is_stalled = idle > _PATIENCE + _PATIENCE_A_GENE * self.size and left > _AMPLE * self.size
        # On plain reals, once one minimum is found, other methods find better ones sooner.
        is_plain = len(self.features.reals) == self.size and not self.data.violations.any()
        is_stalled |= is_plain and bool(self.ended) and left > 2 * _AMPLE * self.size
        # Each constraint's model takes time too.
        constraints = min(MOST_CONSTRAINTS, sum(part.shape[1] for part in self.data.constraints()))
        is_stalled |= count * (1 + constraints / 8) > _MOST_WORK and left > _AMPLE * self.size
        is_stalled |= count >= _CALLS_IF_LARGE * self.size and self._is_too_large()
        return count >= self.allowance or is_stalled or self.rejections > _MOST_REJECTIONS

    def recommend(self, count: int) -> Genomes:
        """Return the solutions whose estimated means are best. The first may be untried."""
        data, rows = self.data, self.data.ranked()
        if not len(rows) or not self.steps.whole.kept or self.setup.objectives > 1:
            return take(data.genomes, rows[:count])
        with one_thread():
            return take(self.steps.best_means(rows), slice(count))

    def has_descended(self) -> bool:
        """Return whether its trust region has done what a first descent on the reals would."""
        return bool(self.steps.near.kept) and len(self.features.reals) <= MOST_ROTATED

    def _is_too_large(self) -> bool:
        """Return whether finite differences would learn the slopes sooner than the models."""
        is_plain = self.setup.objectives == 1 and not (self.setup.noisy or self.setup.screen)
        return is_plain and self.features.numbers > MOST_ROTATED and not self.data.violations.any()

    def _next(self, most: int) -> Genomes:
        if self.data.has_value.sum() < 3 or self.best < 0:
            return self._design(most)
        if not self.scale and self.setup.objectives == 1:
            costs = self.data.costs[self.data.has_value, 0]
            self.scale = float(np.median(costs) - costs.min())
        pending = np.reshape([step.point for step in self.pending], (-1, self.features.size))
        if (found := self._option_step(pending)) is not None:
            return found
        region = self._region_to_step()
        if region is not None:
            if len((found := self._claim(self.steps.within(region, pending), region))[0]):
                return found
            region.radius = 0
        found = self._claim(self.steps.anywhere(pending, self.left > _CLOSING * self.budget), None)
        return found if len(found[0]) else self._design(1)

    def _option_step(self, pending: Floats) -> Genomes | None:
        """Return the next solution in tuning each conditional option briefly, if that is due."""
        setup, options = self.setup, self.steps.options
        is_due = len(self.data) >= self._opening() and self.left > _OPTIONS_END * self.budget
        if not (options.paths and is_due) or setup.objectives > 1 or setup.noisy:
            return None
        while (step := options.next_step(self.best, self.scale)) is not None:
            if not isinstance(step, TrustRegion):
                found = self._claim(step, None)
            elif sum(one.region is step for one in self.pending) > step.size:
                return None
            else:
                found = self._claim(self.steps.within(step, pending), step)
                step.radius *= bool(len(found[0]))
            if len(found[0]):
                return found
        return None

    def _opening(self, share: float = _OPENING) -> float:
        return min(share * self.budget, _OPENING_CALLS * self.size, _LONGEST_OPENING)

    def _design(self, count: int) -> Genomes:
        design = self.steps.candidates.design(count, centred=not (len(self.data) or self.pending))
        if screen := self.setup.screen:
            screen.repair(design)
            passing = take(design, screen.violations(design) == 0)
            if len(passing[0]) < count:
                design = concatenate(passing, self.steps.least_violating(screen, count), design)
        design = self.untried.claim(design, count)
        design = concatenate(design, self.untried.claim_random(count - len(design[0])))
        self._await(design)
        return design

    def _claim(self, candidates: Genomes, region: TrustRegion | None) -> Genomes:
        """Return the first candidate that is untried and meets the cheap constraints, if any."""
        if screen := self.setup.screen:
            screen.repair(take(candidates, slice(2)))
            candidates = take(candidates, screen.violations(candidates) == 0)
        found = self.untried.claim(candidates, 1)
        self._await(found, region)
        return found

    def _await(self, genomes: Genomes, region: TrustRegion | None = None) -> None:
        if self.setup.screen and len(genomes[0]):
            genomes = take(genomes, self.setup.screen.violations(genomes) == 0)
        self.pending += [Pending(point, region) for point in self.features.of(genomes)]

    def _arrival(self, point: Floats) -> TrustRegion | None:
        """Stop waiting for a point, and return the trust region that chose it."""
        for at, step in enumerate(self.pending):
            if np.array_equal(step.point, point):
                return self.pending.pop(at).region
        return None

    def _region_to_step(self) -> TrustRegion | None:
        """Return the trust region whose turn it is, or None for a global step."""
        data, setup, region = self.data, self.setup, self.region
        movable = len(self.features.reals) + len(self.features.integers)
        if setup.objectives > 1 or setup.noisy or not movable:
            return None
        has_symbols = self.features.size > self.features.numbers
        opening = self._opening(_OPENING if has_symbols else _OPENING_ON_NUMBERS)
        if len(data) < opening * (_WITH_SYMBOLS if has_symbols else 1):
            return None
        is_closing = self.left < _CLOSING * self.budget
        if region and self._has_ended(region, is_closing):
            self.ended.append(region)
            region = None
        if not region or (is_closing and region.gain(self.best) > 0):
            region = self.region = self._next_region(is_closing) or region
        if region is None or sum(step.region is region for step in self.pending) > self.size:
            return None
        if self.failures >= _FAILURES + _BACKOFF * self.fruitless and not is_closing:
            self.failures = 0
            return None
        return region

    def _has_ended(self, region: TrustRegion, is_closing: bool) -> bool:
        is_exact = is_closing or max(self.left, self.budget / 2) > _AMPLE * self.size
        least, lag = _TOLERANCE * self.scale, region.gain(self.best)
        if is_exact:
            # Costs near 0 keep their digits far below the rounding of typical ones.
            cost = abs(self.data.costs[region.centre, 0])
            least = min(_FINE_TOLERANCE * self.scale, _TOLERANCE * cost)
        if lag <= 0 and region.radius > _STILL_WIDE * region.size**0.5:
            return False
        is_infeasible = self.data.violations[region.centre] > 0 and not self.ended
        return region.has_stalled(0 if is_infeasible else max(least, _HOPELESS * lag))

    def _next_region(self, is_closing: bool) -> TrustRegion | None:
        """Go to the best row if it needs more work, or else to a good one far from any better."""
        data, apart = self.data, _APART * self.size**0.5
        minima = data.points[[region.centre for region in self.ended]]
        distances = np.linalg.norm(data.points[:, None] - minima, axis=2)
        if (distances[self.best] > _SAME_MINIMUM).all():
            return TrustRegion(data, self.best) if data.freedom(self.best) else None
        leader = self.ended[int(distances[self.best].argmin())]
        if is_closing and not self._has_ended(leader, is_closing):
            self.ended.remove(leader)
            leader.follow(self.best)
            return leader
        rows = data.ranked()
        rows = rows[np.minimum(data.isolation, distances.min(axis=1))[rows] > apart]
        starts = (TrustRegion(data, int(row)) for row in rows if data.freedom(row))
        return None if is_closing else next(starts, None)
