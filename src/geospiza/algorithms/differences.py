"""Differential evolution's mutation, crossover and population (Storn and Price, 1997)."""

import numpy as np

from geospiza.algorithms.algorithm import Setup
from geospiza.algorithms.relaxation import Relaxation
from geospiza.core.arrays import Array, Floats, Genomes, Indices
from geospiza.core.jit import FUSED, helper, kernel
from geospiza.core.pool import Pool
from geospiza.core.random import Stream, below, reserve, uniform, word_at
from geospiza.core.ranking import FAILED, best_first
from geospiza.operators.replacement import displace
from geospiza.spaces.genes import clip

# Crossover compares a 15-bit draw with its rate, so one random word serves four genes.
_CHANCE_UNITS = 2**15
_FOUR_CHANCES = np.uint64(0x7FFF_7FFF_7FFF_7FFF)
_ALWAYS = -1

Donors = tuple[Floats, Floats, Floats, Floats, Floats]


class DEPopulation:
    """Points, their scores (a row of costs and one of violations), and a trial for each.

    The members start as failed, so the first batch replaces them all.
    """

    def __init__(self, setup: Setup, size: int) -> None:
        self.relaxation, self.stream = Relaxation(setup.layout), setup.stream
        self.bounds = self.relaxation.bounds
        self.batch = setup.first_batch(size)
        self.trials = self.relaxation.points(self.batch)
        self.points = self.trials.copy()
        self.scores = np.full((2, len(self.points)), FAILED)
        self.chances = new_chances(*self.points.shape)

    def ask(self) -> Genomes:
        return self.batch

    def adopt(self, migrants: Pool) -> None:
        """Let evaluated individuals from elsewhere replace worse ones. Call it after `tell`."""
        points = self.relaxation.points(migrants.genomes)
        arrivals = Pool([points], migrants.costs, migrants.violations)
        members = Pool([self.points], self.scores[0], self.scores[1])
        displace(arrivals, members, min(len(arrivals), len(members)), on_merit=True)

    def keep_best(self, costs: Floats, violations: Floats, size: int) -> Array:
        """Cut down to the `size` members that are best by these scores, and return their rows."""
        rows = best_first(costs, violations)[:size]
        self.points, self.scores = self.points[rows], self.scores.take(rows, axis=1)
        self.trials, self.chances = self.trials[rows], self.chances[:size]
        return rows


def new_chances(rows: int, genes: int) -> Array:
    """Return room for a 15-bit draw for each gene, in whole words."""
    return np.zeros((rows, (genes + 3) // 4 * 4), np.int16)


@helper
def draw_chances(chances: Array, stream: Stream) -> None:
    """Draw for binomial crossover: a gene takes the mutant's value if it draws under the rate."""
    words = chances.reshape(chances.size).view(np.uint64)
    origin = reserve(stream, len(words))
    for index in range(len(words)):
        words[index] = word_at(origin, index) & _FOUR_CHANCES


@helper
def cross_exponentially(
    chances: Array, genes: int, first: int, rate: float, stream: Stream
) -> None:
    """Overwrite one row's draws, so that just one run of genes from `first` is the mutant's."""
    running = True
    for step in range(1, genes):
        running = running and uniform(stream) < rate
        gene = first + step - genes * (first + step >= genes)
        chances[gene] = _ALWAYS if running else _CHANCE_UNITS - 1


@helper
def draw_other(stream: Stream, count: int, a: int, b: int, c: int, d: int, e: int) -> int:
    """Draw an index under `count` that is none of five others."""
    while True:
        index = below(stream, count)
        if (index != a) & (index != b) & (index != c) & (index != d) & (index != e):
            return index


@helper(fastmath=FUSED)
def _mutant_gene(donors: Donors, pairs: int, f: float, gene: int) -> float:
    """Return one gene of ``base + f * (a - b + c - d)``. With one pair, c and d are unused."""
    base, a, b, c, d = donors
    difference = a[gene] - b[gene]
    if pairs == 2:
        difference += c[gene] - d[gene]
    return base[gene] + f * difference  # type: ignore[no-any-return]


@kernel(fastmath=FUSED)
def write_mutants(
    points: Floats, trios: Indices, weights: Floats, low: Floats, high: Floats, mutants: Floats
) -> None:
    """Write ``base + f * (a - b)``, clipped to the bounds and with no crossover.

    Each row of `trios` holds the rows of base, a and b in `points`, and `weights` holds each f.
    """
    for row in range(len(mutants)):
        base, a, b = points[trios[row, 0]], points[trios[row, 1]], points[trios[row, 2]]
        for gene in range(len(low)):
            value = _mutant_gene((base, a, b, a, a), 1, weights[row], gene)
            mutants[row, gene] = clip(value, low[gene], high[gene])


@helper(fastmath=FUSED)
def write_trial(
    parent: Floats,
    donors: Donors,
    pairs: int,
    control: tuple[float, float, int],
    chances: Array,
    bounds: Floats,
    trial: Floats,
) -> None:
    """Write the trial: `parent` crossed with the mutant of `donors`.

    `control` holds f, the crossover rate and a gene that is always the mutant's. A gene that leaves
    the box goes halfway from the parent to the bound (Zhang and Sanderson, 2009).
    """
    f, rate, forced = control
    limit = int(rate * _CHANCE_UNITS)
    chances[forced] = _ALWAYS
    for gene in range(len(parent)):
        old, low, high = parent[gene], bounds[0, gene], bounds[1, gene]
        new = _mutant_gene(donors, pairs, f, gene)
        new = new if new >= low else old + 0.5 * (low - old)
        new = new if new <= high else old + 0.5 * (high - old)
        trial[gene] = new if chances[gene] < limit else old
