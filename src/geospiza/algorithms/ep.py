"""Evolutionary programming (Fogel, Owens and Walsh, 1966; Fogel, 1992)."""

from dataclasses import dataclass, replace

import numpy as np

from geospiza.algorithms.algorithm import MOST_INDIVIDUALS, Setup, require_one_objective
from geospiza.algorithms.other_genes import OtherGenes
from geospiza.algorithms.self_adaptation import ADAPTATIONS, first_sizes, learning_rates, take_steps
from geospiza.core.arrays import Floats, Genomes, Indices
from geospiza.core.checks import one_of, positive, store, whole
from geospiza.core.jit import kernel
from geospiza.core.pool import Pool
from geospiza.core.random import Stream, below_except
from geospiza.core.ranking import beats
from geospiza.operators.replacement import displace
from geospiza.operators.variation import MutationSetting
from geospiza.spaces.genes import REALS, Kind


@dataclass(frozen=True, kw_only=True)
class EP:
    """Evolutionary programming: mutation alone, and survival by a round-robin tournament.

    Each individual has one child. Then each of them all meets some opponents, and the half with
    the most wins lives on. It runs on any space, programs included.

    Parameters
    ----------
    population
        The number of individuals.
    opponents
        How many each one meets.
    sigma
        The first step size of reals, as a share of each one's range.
    adaptation
        Each individual carries and mutates a step size for each real ("per_gene") or one for all
        ("single"); or it is "fixed".
    distribution
        Of a real's steps: "gaussian", or "cauchy" for more long jumps (Yao, Liu and Lin, 1999).
    mutation
        For genes that are not reals, as in `GA`; a dict by key if the space has reals too. In a
        space with no reals, it is repeated until the child differs from its parent.

    Examples
    --------
    >>> import geospiza as gs
    >>> gs.maximize(sum, gs.Binary(20), algorithm=EP(population=20), target=20, seed=1).fun
    20.0
    """

    population: int = 100
    opponents: int = 10
    sigma: float = 0.1
    adaptation: str = "single"
    distribution: str = "gaussian"
    mutation: MutationSetting = None

    def __post_init__(self) -> None:
        one_of("adaptation", self.adaptation, ADAPTATIONS)
        one_of("distribution", self.distribution, ("gaussian", "cauchy"))
        store(
            self,
            population=whole("population", self.population, 1, MOST_INDIVIDUALS),
            opponents=whole("opponents", self.opponents, 1, 10_000),
            sigma=positive("sigma", self.sigma, most=1),
        )

    def start(self, setup: Setup) -> "EPState":
        """Begin a search."""
        require_one_objective(self, setup)
        return EPState(self, setup)


class EPState:
    """Evolutionary programming under way. An individual's last block holds its step sizes."""

    def __init__(self, ep: EP, setup: Setup) -> None:
        self.ep, self.stream, blocks = ep, setup.stream, setup.layout.blocks
        self.others = OtherGenes(setup.layout, REALS, ep.mutation)
        if self.others.overruled:
            raise TypeError("EP's mutation is for genes that are not reals; for reals, set sigma")
        self.reals = next((at for at, genes in enumerate(blocks) if genes.kind is Kind.REAL), None)
        self.bounds = np.empty((2, 0))
        if self.reals is not None:
            self.bounds = np.array([blocks[self.reals].low, blocks[self.reals].high])
        genes, batch = self.bounds.shape[1], setup.first_batch(ep.population)
        self.rates = learning_rates(max(genes, 1), ep.adaptation)
        self.children = [*batch, first_sizes(len(batch[0]), genes, ep.adaptation, ep.sigma)]
        self.parents: Pool | None = None

    def ask(self) -> Genomes:
        if self.parents is not None:
            self.children = [block.copy() for block in self.parents.genomes]
            self._mutate(self.children[:-1], self.children[-1])
        return self.children[:-1]

    def tell(self, costs: Floats, violations: Floats, spent: float) -> None:
        children = Pool(self.children, costs, violations)
        if self.parents is None:
            self.parents = children.best(self.ep.population)
            return
        field = children.join(self.parents)
        losses = np.zeros(len(field), np.int64)
        round_robin(field.costs, field.violations, self.ep.opponents, losses, self.stream)
        order = np.lexsort((field.costs, field.violations, losses))
        self.parents = field.take(order[: self.ep.population])

    def current_population(self) -> Pool | None:
        parents = self.parents
        return None if parents is None else replace(parents, genomes=parents.genomes[:-1])

    def adopt(self, migrants: Pool) -> None:
        """Let evaluated individuals from elsewhere replace worse ones. Call it after `tell`."""
        if self.parents is not None:
            sizes = self.parents.genomes[-1].mean(axis=0, keepdims=True).repeat(len(migrants), 0)
            arrivals = Pool([*migrants.genomes, sizes], migrants.costs, migrants.violations)
            displace(arrivals, self.parents, min(len(arrivals), len(self.parents)), on_merit=True)

    def _mutate(self, genomes: Genomes, sizes: Floats) -> None:
        if self.reals is None:
            self.others.change(genomes, np.arange(len(sizes)), self.stream)
            return
        cauchy, no_floor = self.ep.distribution == "cauchy", np.zeros(self.bounds.shape[1])
        points = genomes[self.reals]
        take_steps(points, sizes, self.rates, cauchy, self.bounds, no_floor, self.stream)
        self.others.mutate(genomes, self.stream)


@kernel
def round_robin(
    costs: Floats, violations: Floats, opponents: int, losses: Indices, stream: Stream
) -> None:
    """Count each row's losses to opponents drawn at random. A tie is a win for both."""
    for row in range(len(costs)):
        for _ in range(opponents):
            losses[row] += beats(costs, violations, below_except(stream, len(costs), row), row)
