"""The classic evolution strategies (Rechenberg, 1973; Schwefel, 1981)."""

import math
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from geospiza.algorithms.algorithm import MOST_INDIVIDUALS, Setup, require_one_objective
from geospiza.algorithms.one_to_one import copy_reals
from geospiza.algorithms.relaxation import Relaxation, require_numbers
from geospiza.algorithms.self_adaptation import (
    ADAPTATIONS,
    LEAST_SIZE,
    first_sizes,
    learning_rates,
    take_steps,
)
from geospiza.core.arrays import Floats, Genomes, Indices
from geospiza.core.checks import one_of, positive, store, whole
from geospiza.core.jit import helper, kernel
from geospiza.core.pool import Pool
from geospiza.core.random import Stream, below
from geospiza.core.ranking import is_better
from geospiza.operators.replacement import displace
from geospiza.spaces.genes import Kind


@dataclass(frozen=True, kw_only=True)
class ES:
    """An evolution strategy, (μ/ρ, λ) or (μ/ρ + λ), for reals and integers.

    Parameters
    ----------
    population
        λ, the number of children a generation.
    parents
        μ, the number that live on. By default a seventh of `population`, rounded up.
    mixing
        ρ, the number of parents that a child has. By default all of them.
    recombination
        A child starts at the mean of its parents ("intermediate"), or takes each gene from one
        of them ("discrete"). Step sizes are always averaged.
    plus
        Whether parents compete with their children. Otherwise only children live on.
    sigma
        The first step size, as a share of each gene's range.
    adaptation
        Each individual carries and mutates a step size for each gene ("per_gene") or one for all
        ("single"); or the whole population shares one that is "fixed", or that follows the
        "one_fifth" success rule.

    Examples
    --------
    >>> import geospiza as gs
    >>> one_plus_one = ES(population=1, plus=True, adaptation="one_fifth")
    >>> space = gs.Real(-5, 5, size=5)
    >>> gs.minimize(lambda x: x @ x, space, algorithm=one_plus_one, target=1e-9, seed=1).nfev < 999
    True
    """

    population: int = 100
    parents: int | None = None
    mixing: int | None = None
    recombination: str = "intermediate"
    plus: bool = False
    sigma: float = 0.2
    adaptation: str = "per_gene"

    def __post_init__(self) -> None:
        plus = bool(one_of("plus", self.plus, (False, True)))
        population = whole("population", self.population, 1, MOST_INDIVIDUALS)
        parents = -(-population // 7) if self.parents is None else self.parents
        parents = whole("parents", parents, 1, MOST_INDIVIDUALS)
        if not plus and parents >= population:
            raise ValueError(
                f"parents ({parents}) must be fewer than population ({population}) for anything "
                "to be selected; or pass plus=True"
            )
        one_of("recombination", self.recombination, ("intermediate", "discrete"))
        one_of("adaptation", self.adaptation, (*ADAPTATIONS, "one_fifth"))
        store(
            self,
            population=population,
            parents=parents,
            mixing=None if self.mixing is None else whole("mixing", self.mixing, 1, parents),
            plus=plus,
            sigma=positive("sigma", self.sigma, most=1),
        )

    def start(self, setup: Setup) -> "ESState":
        """Begin a search."""
        require_one_objective(self, setup)
        require_numbers(self, setup.layout)
        return ESState(self, setup)


class ESState:
    """An evolution strategy under way. An individual is a point and its step sizes."""

    def __init__(self, es: ES, setup: Setup) -> None:
        assert es.parents is not None
        self.mixing = es.mixing or es.parents
        self.es, self.size, self.stream = es, es.parents, setup.stream
        self.relaxation = Relaxation(setup.layout)
        self.rates = learning_rates(setup.layout.size, es.adaptation)
        self.least_steps = _least_steps(setup)
        self.batch = setup.first_batch(max(es.parents, es.population))
        points = self.relaxation.points(self.batch)
        self.children = [
            points,
            first_sizes(len(points), setup.layout.size, es.adaptation, es.sigma),
        ]
        self.parents: Pool | None = None
        self.deck = np.arange(es.parents)
        self.first_parents = np.zeros(es.population, np.int64)

    def ask(self) -> Genomes:
        if self.parents is None:
            return self.batch
        es, old, stream = self.es, self.parents.genomes, self.stream
        points, sizes = self.children = [np.empty((es.population, part.shape[1])) for part in old]
        mating = self.deck, self.mixing, es.recombination == "discrete", self.first_parents
        _recombine(old[0], old[1], points, sizes, *mating, stream)
        bounds = self.relaxation.bounds
        take_steps(points, sizes, self.rates, False, bounds, self.least_steps, stream)
        self.batch = self.relaxation.genomes(points)
        return self.batch

    def tell(self, costs: Floats, violations: Floats, spent: float) -> None:
        copy_reals(self.relaxation, self.batch, self.children[0])
        children, parents = Pool(self.children, costs, violations), self.parents
        if parents is not None and self.es.adaptation == "one_fifth":
            self._follow_one_fifth_rule(parents, children)
        if parents is not None and self.es.plus:
            displace(children, parents, min(len(children), self.size), on_merit=True)
        else:
            self.parents = children.best(self.size)

    def current_population(self) -> Pool | None:
        if self.parents is None:
            return None
        return replace(self.parents, genomes=self.relaxation.genomes(self.parents.genomes[0]))

    def adopt(self, migrants: Pool) -> None:
        """Let evaluated individuals from elsewhere replace worse ones. Call it after `tell`."""
        if self.parents is not None:
            sizes = self.parents.genomes[1].mean(axis=0, keepdims=True).repeat(len(migrants), 0)
            parts = [self.relaxation.points(migrants.genomes), sizes]
            arrivals = Pool(parts, migrants.costs, migrants.violations)
            displace(arrivals, self.parents, min(len(arrivals), self.size), on_merit=True)

    def _follow_one_fifth_rule(self, parents: Pool, children: Pool) -> None:
        """Lengthen the step if over a fifth of the children match or beat their first parent."""
        scores = children.costs, children.violations, parents.costs, parents.violations
        surplus = _count_successes(*scores, self.first_parents) / len(children) - 1 / 5
        damping = max(1.0, math.sqrt((len(self.least_steps) + 1) / len(children)))
        size = parents.genomes[1][0, 0] * math.exp(surplus / damping)
        parents.genomes[1][:] = children.genomes[1][:] = min(max(size, LEAST_SIZE), 1.0)


def _least_steps(setup: Setup) -> Floats:
    """Return steps at which an integer still changes in about one child of twice the genes."""
    least = 0.5 / NormalDist().inv_cdf(1 - 1 / (4 * setup.layout.size))
    return np.concatenate([
        (genes.kind is Kind.INTEGER) * least / np.where(genes.log, genes.high, 1)
        for genes in setup.layout.blocks
    ])  # fmt: skip


@helper
def _average(source: Floats, family: Indices, target: Floats) -> None:
    share = 1 / len(family)
    for gene in range(len(target)):
        target[gene] = 0.0
    for parent in family:
        for gene in range(len(target)):
            target[gene] += share * source[parent, gene]


@kernel
def _recombine(
    points: Floats,
    sizes: Floats,
    child_points: Floats,
    child_sizes: Floats,
    deck: Indices,
    mixing: int,
    discrete: bool,
    first_parents: Indices,
    stream: Stream,
) -> None:
    """Start each child from `mixing` distinct parents, dealt from the top of `deck`."""
    family = deck[:mixing]
    for child in range(len(child_points)):
        for place in range(mixing):
            other = place + below(stream, len(deck) - place)
            deck[place], deck[other] = deck[other], deck[place]
        first_parents[child] = family[0]
        _average(sizes, family, child_sizes[child])
        if discrete:
            for gene in range(points.shape[1]):
                child_points[child, gene] = points[family[below(stream, mixing)], gene]
        else:
            _average(points, family, child_points[child])


@kernel
def _count_successes(
    costs: Floats, violations: Floats, old_costs: Floats, old_violations: Floats, parents: Indices
) -> int:
    successes = 0
    for child in range(len(costs)):
        old_cost, old_violation = old_costs[parents[child]], old_violations[parents[child]]
        successes += not is_better(old_cost, old_violation, costs[child], violations[child])
    return successes
