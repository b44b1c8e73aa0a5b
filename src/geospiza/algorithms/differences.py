"""What every differential evolution shares: trials from differences, and one-to-one survival."""

import numpy as np

from geospiza.algorithms.algorithm import Setup
from geospiza.algorithms.relaxation import Relaxation
from geospiza.core.arrays import Array, Floats, Genomes
from geospiza.core.jit import FUSED, helper
from geospiza.core.pool import Pool
from geospiza.core.random import Stream, below, reserve, uniform, word_at
from geospiza.core.ranking import FAILED, best_first
from geospiza.operators.replacement import displace

_LOTS = 2**15
_FOUR_LOTS = np.uint64(0x7FFF_7FFF_7FFF_7FFF)
_ALWAYS = -1


class Population:
    """Points, their scores (a row of costs and one of violations), and a trial for each.

    The first batch is a trial against failed members, and so takes their places.
    """

    def __init__(self, setup: Setup, size: int) -> None:
        self.relaxation, self.stream = Relaxation(setup.layout), setup.stream
        self.bounds = self.relaxation.bounds
        self.batch = setup.first_batch(size)
        self.trials = self.relaxation.points(self.batch)
        self.points = self.trials.copy()
        self.scores = np.full((2, len(self.points)), FAILED)
        self.lots = lots_for(*self.points.shape)

    def ask(self) -> Genomes:
        return self.batch

    def adopt(self, migrants: Pool) -> None:
        """Let evaluated individuals from elsewhere oust worse ones. Call it after `tell`."""
        points = self.relaxation.points(migrants.genomes)
        arrivals = Pool([points], migrants.costs, migrants.violations)
        members = Pool([self.points], self.scores[0], self.scores[1])
        displace(arrivals, members, min(len(arrivals), len(members)), on_merit=True)

    def keep_best(self, costs: Floats, violations: Floats, size: int) -> Array:
        """Cut down to the `size` members that are best by these scores, and return their rows."""
        rows = best_first(costs, violations)[:size]
        self.points, self.scores = self.points[rows], self.scores.take(rows, axis=1)
        self.trials, self.lots = self.trials[rows], self.lots[:size]
        return rows


def lots_for(rows: int, genes: int) -> Array:
    """Return room for a 15-bit draw for each gene, in whole words."""
    return np.zeros((rows, (genes + 3) // 4 * 4), np.int16)


@helper
def draw_lots(lots: Array, stream: Stream) -> None:
    """Fill `lots`, four to a draw. A gene crosses over if its lot is under the rate."""
    words = lots.reshape(lots.size).view(np.uint64)
    origin = reserve(stream, len(words))
    for index in range(len(words)):
        words[index] = word_at(origin, index) & _FOUR_LOTS


@helper
def rig_run(lots: Array, genes: int, first: int, rate: float, stream: Stream) -> None:
    """Set one row's lots so that a run of genes from `first` crosses: exponential crossover."""
    running = True
    for step in range(1, genes):
        running = running and uniform(stream) < rate
        lots[first + step - genes * (first + step >= genes)] = _ALWAYS if running else _LOTS - 1


@helper
def draw_other(stream: Stream, count: int, a: int, b: int, c: int, d: int, e: int) -> int:
    """Draw an index under `count` that is none of five others."""
    while True:
        index = below(stream, count)
        if (index != a) & (index != b) & (index != c) & (index != d) & (index != e):
            return index


@helper(fastmath=FUSED)
def cross(
    parent: Floats,
    donors: tuple[Floats, Floats, Floats, Floats, Floats],
    pairs: int,
    control: tuple[float, float, int],
    lots: Array,
    bounds: Floats,
    trial: Floats,
) -> None:
    """Write the trial: `parent` crossed with ``base + f * (a - b + c - d)``.

    With one of `pairs`, c and d are left out. `control` holds f, the crossover rate and a gene
    that always crosses. A gene that leaves the box goes halfway from the parent to the bound.
    """
    base, a, b, c, d = donors
    f, rate, forced = control
    limit = int(rate * _LOTS)
    lots[forced] = _ALWAYS
    for gene in range(len(parent)):
        difference = a[gene] - b[gene]
        if pairs == 2:
            difference += c[gene] - d[gene]
        old, low, high = parent[gene], bounds[0, gene], bounds[1, gene]
        new = base[gene] + f * difference
        new = new if new >= low else old + 0.5 * (low - old)
        new = new if new <= high else old + 0.5 * (high - old)
        trial[gene] = new if lots[gene] < limit else old
