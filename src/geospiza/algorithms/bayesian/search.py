"""A search that spends few evaluations: models of the results so far choose among mutants."""

import math

import numpy as np
from scipy.special import ndtr

from geospiza.algorithms.algorithm import Setup
from geospiza.algorithms.auto.mixed.memory import Memory
from geospiza.algorithms.bayesian.features import Features
from geospiza.algorithms.bayesian.gaussian_process import GaussianProcess
from geospiza.algorithms.symbols import Symbols
from geospiza.core.arrays import Array, Floats, Genomes, concatenate, take
from geospiza.core.blas import one_thread
from geospiza.core.pool import Pool
from geospiza.core.random import generator
from geospiza.core.ranking import best_first

_NEIGHBOURS = 100
_ROUNDS = 3
_MUTANTS = 100
_PARENTS = 16
_FINALISTS = 64
# Candidates that break a cheap constraint cost no evaluations, but they do cost time.
_MOST_ROWS = 2000
# What the model of violations is told of a feasible solution; a typical violation is 0.7.
_FEASIBLE = -0.1


class BayesianSearch:
    """Asks for the mutants of good solutions that promise the greatest expected improvement.

    The models see only the solutions nearest to the best, so they sharpen as the search closes in,
    and a batch costs about the same however many came before it.
    """

    def __init__(self, setup: Setup, memory: Memory, width: int, first: int) -> None:
        self.stream, self.memory, self.width = setup.stream, memory, width
        self.features, self.symbols = Features(setup.layout), Symbols(setup.layout)
        self.leaders = max(8, setup.layout.size)
        self.cost_model, self.violation_model = (
            GaussianProcess(self.features.groups) for _ in range(2)
        )
        self.founders = setup.first_batch(first)
        self.met = Pool(take(self.founders, slice(0)), np.empty(0), np.empty(0))
        self.sites = self.features.of(self.met.genomes)
        self.metric = np.ones(self.sites.shape[1])
        self.record, self.is_hemmed_in = 0.0, False

    def ask(self) -> Genomes:
        if not len(self.met):
            return self.founders
        with one_thread():
            order = best_first(self.met.costs, self.met.violations)
            self._fit(int(order[0]))
            return self._choose(*self._finalists(take(self.met.genomes, order[: self.leaders])))

    def tell(self, told: Pool, share: float) -> bool:
        self.met = self.met.join(told)
        self.sites = np.vstack([self.sites, self.features.of(told.genomes)])
        return len(self.met) > _MOST_ROWS

    def _fit(self, best: int) -> None:
        """Model the cost and the violation; until something is feasible, the violation as cost."""
        met, is_feasible = self.met, self.met.violations == 0
        distances = (((self.sites - self.sites[best]) * self.metric) ** 2).sum(axis=1)
        distances[best] = -1
        nearest = np.argsort(distances, kind="stable")
        values, rows = met.violations, nearest[:_NEIGHBOURS]
        self.is_hemmed_in = bool(is_feasible[best] and not is_feasible[rows].all())
        if self.is_hemmed_in:
            depths = np.where(is_feasible[rows], _FEASIBLE, _warped(values[rows]))
            self._learn(self.violation_model, rows, depths)
        if is_feasible[best]:
            has_cost = is_feasible | np.isfinite(met.costs)
            values, rows = met.costs, nearest[has_cost[nearest]][:_NEIGHBOURS]
        warped = _warped(values[rows])
        self._learn(self.cost_model, rows, warped)
        self.record, self.metric = float(warped[0]), self.cost_model.factors

    def _learn(self, model: GaussianProcess, rows: Array, values: Floats) -> None:
        sites = self.sites[rows]
        units = self.features.units(take(self.met.genomes, rows[:1]), sites)
        model.fit(sites, units, values, steps=min(2 + self.width // 8, 6))

    def _finalists(self, parents: Genomes) -> tuple[Genomes, Floats]:
        """Evolve new solutions on the models, and return the best with their forecasts."""
        kept, forecasts = take(parents, slice(0)), np.empty((0, 3))
        for _ in range(_ROUNDS):
            kept = concatenate(kept, self._mutants(parents, max(_MUTANTS, 4 * self.width)))
            kept = take(kept, self.memory.new_rows(kept))
            sites = self.features.of(take(kept, slice(len(forecasts), None)))
            forecasts = np.vstack([forecasts, self._forecast(sites)])
            best = np.argsort(-self._promise(*forecasts.T), kind="stable")
            best = best[: max(_FINALISTS, 3 * self.width)]
            kept, forecasts = take(kept, best), forecasts[best]
            if len(best) >= _PARENTS:
                parents = take(kept, slice(_PARENTS))
        return kept, forecasts

    def _mutants(self, parents: Genomes, count: int) -> Genomes:
        """Vary parents that are in order of merit."""
        random, symbols, stream = generator(self.stream), self.symbols, self.stream
        bases = (len(parents[0]) * random.random(count) ** 3).astype(np.int64)
        mutants = self.features.relaxation.genomes(self._moved(parents, bases, random))
        mates = random.integers(len(parents[0]), size=count)
        symbols.inherit(parents, bases, mates, random.random(count) < 0.3, mutants, stream)
        changing = random.random(count) < 0.2 + 0.8 * symbols.share
        symbols.others.change(mutants, np.flatnonzero(changing), stream)
        return mutants

    def _moved(self, parents: Genomes, bases: Array, random: np.random.Generator) -> Floats:
        """Move some of each base's numbers about as far as the parents differ; a few, anywhere."""
        features, relaxation = self.features, self.features.relaxation
        sites = features.of(parents)
        units, sites = features.units(parents, sites), sites[:, : features.numbers]
        shape, per_row = (len(bases), features.numbers), (len(bases), 1)
        ahead, behind = sites[random.integers(len(sites), size=(2, len(bases)))]
        noise = random.standard_normal(shape) * units[: features.numbers]
        steps = np.where(random.random(per_row) < 0.5, ahead - behind, noise)
        steps *= np.exp(random.uniform(-1.5, 0.7, per_row))
        steps *= random.random(shape) < random.uniform(0.1, 1.5, per_row)
        jumps = random.random(shape) * features.numbers < 0.3
        steps[jumps] = (random.random(shape) - sites[bases])[jumps]
        with np.errstate(over="ignore"):
            points: Floats = relaxation.points(parents)[bases] + steps * features.spans
        return points.clip(relaxation.low, relaxation.high)

    def _forecast(self, sites: Floats) -> Floats:
        """Return the cost's mean and variance, and a weight for the chance of being feasible."""
        chances = np.ones(len(sites))
        if self.is_hemmed_in:
            depths, variances = self.violation_model.predict(sites)
            chances = ndtr(-depths / np.sqrt(variances)) ** 2
        return np.column_stack([*self.cost_model.predict(sites), chances])

    def _promise(self, means: Floats, variances: Floats, chances: Floats) -> Floats:
        """Return the expected improvement on the record."""
        deviations = np.sqrt(variances)
        z = (self.record - means) / deviations
        gains = deviations * (z * ndtr(z) + np.exp(-z * z / 2) / math.sqrt(2 * math.pi))
        promise: Floats = gains * chances
        return promise

    def _choose(self, finalists: Genomes, forecasts: Floats) -> Genomes:
        """Pick a batch one by one, each as if those before it had turned out as predicted."""
        model, (means, variances, chances) = self.cost_model, forecasts.T
        covariances = model.covariances(self.features.of(finalists))
        picks = np.empty(min(self.width, len(means)), np.int64)
        shares = np.empty((len(picks), len(means)))
        for count in range(len(picks)):
            promise = self._promise(means, variances, chances)
            promise[picks[:count]] = -np.inf
            picks[count] = pick = promise.argmax()
            if chances[pick] > 0.5:
                self.record = min(self.record, float(means[pick]))
            # One more row of a Cholesky factor.
            shares[count] = covariances[pick] - shares[:count, pick] @ shares[:count]
            shares[count] /= math.sqrt(variances[pick] + model.noise)
            variances = np.maximum(variances - shares[count] ** 2, 1e-12 * model.variance)
        return take(finalists, picks)


def _warped(values: Floats) -> Floats:
    """Return values from 0, about linear among the better ones and logarithmic beyond."""
    gaps: Floats = values.clip(-1e300, 1e300)
    gaps -= gaps.min()
    if not gaps.any():
        return gaps
    above = np.sort(gaps[gaps > 0])
    typical = above[(len(above) - 1) // 2]
    warped: Floats = np.log(gaps + typical) - np.log(typical)
    return np.minimum(warped, 6)
