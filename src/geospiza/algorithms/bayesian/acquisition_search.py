"""Maximising an acquisition function by random search and SQP: globally, or in a trust region.

Each returns candidates, best first. They are random ones, and the iterates of a descent on the
models' means, which alone can land exactly on a minimum or on the constraints.
"""

import functools

import numpy as np

from geospiza.algorithms.algorithm import Screen, Setup
from geospiza.algorithms.bayesian.acquisition import (
    Feasibility,
    HypervolumeImprovement,
    Improvement,
)
from geospiza.algorithms.bayesian.candidates import Candidates
from geospiza.algorithms.bayesian.conditional_options import Options
from geospiza.algorithms.bayesian.observations import Observations
from geospiza.algorithms.bayesian.sqp import descend
from geospiza.algorithms.bayesian.surrogates import Surrogates
from geospiza.algorithms.bayesian.trust_region import TrustRegion
from geospiza.core.arrays import Floats, Genomes, Indices, concatenate, take
from geospiza.core.dominance import uncovered
from geospiza.core.random import generator

# A model's time grows with the cube of its rows. Noise takes more of them to average out.
_MOST_ROWS, _MOST_NOISY_ROWS = 100, 200
# A row this near to a better one adds little, beside a local model's extent or the whole cube.
_CROWDED = 0.01
# Candidates: from anywhere, in each round of mutation, and in a trust region.
_RANDOM, _MUTANTS, _NEARBY = 40, 100, 40
_PARENTS, _FINALISTS = 8, 32
# Each round's longest mutation, as a share of a range: for one objective, and for a front.
_REACHES, _FRONT_REACHES = (0.4, 0.15), (0.4, 0.2, 0.05)
_SCREEN_REACHES = 0.4, 0.2, 0.1, 0.05, 0.02
# How far a global step descends from its best candidate, as a share of each range.
_DESCENT = 0.1
# The share of global steps that keep away from the best row, and by what share of each range.
_WANDERING, _APART = 0.6, 0.2


class AcquisitionSearch:
    """Fits the models that a step needs, and searches them."""

    def __init__(self, setup: Setup, data: Observations) -> None:
        self.setup, self.data, self.features = setup, data, data.features
        self.candidates = Candidates(setup.layout, data.features, setup.stream)
        self.options = Options(setup.layout, data)
        self.whole = Surrogates(data, setup.noisy, is_local=False)
        self.near = Surrogates(data, setup.noisy, is_local=True)

    def anywhere(self, pending: Floats, may_wander: bool) -> Genomes:
        """Return candidates from the whole space, given the features of those under way."""
        setup, features, models = self.setup, self.features, self.whole
        acquisition, leaders = self._fit_whole(pending)
        parents, best = self.options.completed(leaders), self.data.points[leaders[0]]
        # Expected improvement is too sure of the best row's choices, and under noise it crowds
        # round that row, where no slope can be seen. So some steps must keep away.
        has_symbols = features.size > features.numbers
        may_wander &= setup.objectives == 1 and (has_symbols or setup.noisy)
        may_wander &= generator(setup.stream).random() < _WANDERING
        away = slice(features.numbers, None) if has_symbols else slice(None)
        apart = may_wander * (0.5 if has_symbols else _APART * features.size**0.5)

        def score(points: Floats) -> Floats:
            is_near = np.linalg.norm((points - best)[:, away], axis=1) < apart
            return np.where(is_near, -np.inf, acquisition.score(points))

        kept, scores = setup.layout.sample(setup.stream, _RANDOM), np.empty(0)
        if self.options.paths:
            kept = concatenate(kept, self.options.switched(leaders[0], self.options.paths))
        for reach in _REACHES if setup.objectives == 1 else _FRONT_REACHES:
            kept = concatenate(kept, self.candidates.mutants(parents, _MUTANTS, reach))
            new = features.of(take(kept, slice(len(scores), None)))
            scores = np.append(scores, score(new))
            top = np.argsort(-scores, kind="stable")[:_FINALISTS]
            kept, scores, parents = take(kept, top), scores[top], take(kept, top[:_PARENTS])
        if len(models.is_equality) or setup.objectives > 1:
            one, radius = take(kept, slice(1)), _DESCENT * setup.layout.size**0.5
            path, _ = self._descent(models, one, radius, acquisition.weights(features.of(one)[0]))
            kept = concatenate(kept, path)
            scores = np.append(scores, score(features.of(path)))
        return take(kept, np.argsort(-scores, kind="stable"))

    def within(self, region: TrustRegion, pending: Floats) -> Genomes:
        """Return candidates from a trust region, and give it the models' metric and penalties."""
        data, features, models = self.data, self.features, self.near
        one, point = data.one(region.centre), data.points[region.centre]
        rows, failures = self._neighbours(point)
        models.fit(rows, failures, region.centre, pending)
        free = np.concatenate(features.movable(one))
        region.axes = models.axes(free) @ np.eye(features.numbers)[free]
        axes = region.radius * region.axes
        if self.setup.screen:
            sample = self.candidates.around(one, point[None], 2 * axes, self._local_rows())
            models.fit_cheap(features.of(sample), *self.setup.screen.values(sample))
        path, penalties = self._descent(models, one, region.radius, np.ones(1))
        if len(penalties):
            region.penalties = models.prices(penalties)
        middles = np.vstack([point, features.of(path)[-1:]])
        found = concatenate(path, self.candidates.around(one, middles, axes, _NEARBY))
        record = region.penalty(region.centre) / models.main.scales[0]
        scores = Improvement(models, record, pending).score(features.of(found))
        return take(found, np.argsort(-scores, kind="stable"))

    def least_violating(self, screen: Screen, count: int) -> Genomes:
        """Return solutions that meet the cheap constraints, or come near, by evolving a sample."""
        kept = self.setup.layout.sample(self.setup.stream, _MUTANTS + count)
        violations = screen.violations(kept)
        for reach in _SCREEN_REACHES:
            if np.count_nonzero(violations == 0) >= count:
                break
            parents = take(kept, violations.argsort(kind="stable")[:_PARENTS])
            mutants = self.candidates.mutants(parents, _MUTANTS, reach)
            kept = concatenate(kept, mutants)
            violations = np.append(violations, screen.violations(mutants))
        kept = take(kept, violations.argsort(kind="stable")[:count])
        screen.repair(kept)
        return kept

    def best_means(self, rows: Indices) -> Genomes:
        """Return rows in the order of their predicted costs, after the minimum that is near."""
        models, screen = self.whole, self.setup.screen
        ranked = take(self.data.genomes, rows[models.order(self.data.points[rows])])
        radius = _DESCENT * self.setup.layout.size**0.5
        path = self._descent(models, take(ranked, slice(1)), radius, np.ones(1))[0]
        path = take(path, screen.violations(path) == 0) if screen and len(path[0]) else path
        both = concatenate(take(ranked, slice(1)), path)
        best = models.order(self.features.of(both))[:1]
        return concatenate(take(both, best), ranked) if best[0] else ranked

    def _fit_whole(
        self, pending: Floats
    ) -> tuple[Improvement | HypervolumeImprovement | Feasibility, Indices]:
        """Fit the global models, and return an acquisition function and the rows to mutate."""
        setup, data, models = self.setup, self.data, self.whole
        ranked, rows = data.ranked(), np.flatnonzero(data.has_value)
        front = ranked[data.violations[ranked] == data.violations[ranked[0]]]
        if setup.objectives > 1:
            front = front[uncovered(data.costs[front])]
            leaders = generator(setup.stream).permutation(ranked[: max(len(front), 4)])
        elif setup.noisy and models.kept:
            leaders = ranked[models.order(data.points[ranked])[:_PARENTS]]
        else:
            is_apart = data.isolation[ranked] > 3 * _CROWDED
            leaders = np.append(ranked[0], ranked[1:][is_apart[1:]])[:_PARENTS]
        if setup.objectives > 1 or setup.noisy:
            distances = np.linalg.norm(data.points[rows] - data.points[leaders[0]], axis=1)
            rows = rows[distances.argsort(kind="stable")]
        else:
            rows = rows[np.argsort(-data.isolation[rows], kind="stable")]
            rows = rows[: max(3, np.count_nonzero(data.isolation[rows] > _CROWDED))]
        rows = rows[: _MOST_NOISY_ROWS if setup.noisy else _MOST_ROWS]
        models.fit(rows, data.regional_failures()[-_MOST_ROWS:], int(leaders[0]), pending)
        if setup.screen:
            sample = setup.layout.sample(setup.stream, _MOST_ROWS // 2)
            models.fit_cheap(self.features.of(sample), *setup.screen.values(sample))

        if data.violations[ranked[0]] and not models.is_equality.any():
            return Feasibility(models), leaders
        if setup.objectives > 1:
            costs = data.costs[front], data.costs[rows]
            return HypervolumeImprovement(models, *costs, pending), leaders
        record = models.predict(data.points[leaders])[0].min() if setup.noisy else 0.0
        return Improvement(models, record, pending), leaders

    def _local_rows(self) -> int:
        """Return how many rows a local model has: some more than a quadratic has terms."""
        size = self.setup.layout.size
        return min(_MOST_ROWS, 8 + 3 * size + size**2 // 2)

    def _neighbours(self, point: Floats) -> tuple[Indices, Indices]:
        """Return the nearest rows that have values, and the failures among them."""
        data, offsets, count = self.data, self.data.points - point, self._local_rows()
        distances = np.linalg.norm(offsets, axis=1)
        is_useful = data.has_value & (data.isolation >= _CROWDED * distances)
        if self.near.kept:
            distances = np.linalg.norm(offsets @ self.near.main.metrics[0], axis=1)
        nearest, failures = distances.argsort(kind="stable"), data.regional_failures()
        rows = nearest[is_useful[nearest]][:count]
        failures = failures[distances[failures].argsort(kind="stable")][:count]
        return rows, failures[distances[failures] <= distances[rows[-1]]]

    def _descent(
        self, models: Surrogates, one: Genomes, radius: float, weights: Floats
    ) -> tuple[Genomes, Floats]:
        """Descend with the integers relaxed, then with them rounded. Return iterates, penalties."""
        features, expand = self.features, functools.partial(models.expand, weights)
        path, penalties = take(one, slice(0)), np.empty(0)
        reals, integers = features.movable(one)
        loose = integers[features.steps(one)[integers] < 2 * radius]
        for free in [np.append(reals, loose)] * bool(len(loose)) + [reals]:
            if len(features.directions(free)):
                start, axes = features.of(one)[0], radius * models.axes(free)
                points, penalties = descend(expand, models.is_equality, start, free, axes)
                copies = take(one, np.zeros(len(points), np.int64))
                path = concatenate(path, features.placed(copies, points))
                one, radius = take(path, slice(-1, None)), radius / 2
        return path, penalties
