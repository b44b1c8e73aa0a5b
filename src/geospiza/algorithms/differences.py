"""Differential evolution's mutation and crossover (Storn and Price, 1997)."""

import numpy as np

from geospiza.core.arrays import Array, Floats, Indices
from geospiza.core.jit import FUSED, helper, kernel
from geospiza.core.numba.simd import for_each_index
from geospiza.core.random import Stream, below, reserve, uniform, word_at
from geospiza.spaces.genes import clip

# Crossover compares a 15-bit draw with its rate, so one random word serves four genes.
CHANCE_UNITS = 2**15
_FOUR_CHANCES = np.uint64(0x7FFF_7FFF_7FFF_7FFF)
_ALWAYS = -1

Donors = tuple[Floats, Floats, Floats, Floats, Floats]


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
        chances[gene] = _ALWAYS if running else CHANCE_UNITS - 1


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
    settings = pairs, f, int(rate * CHANCE_UNITS), forced
    for_each_index(_write_gene, len(parent), (parent, donors, settings, chances, bounds, trial))


@helper(fastmath=FUSED)
def _write_gene(
    gene: int,
    parent: Floats,
    donors: Donors,
    settings: tuple[int, float, int, int],
    chances: Array,
    bounds: Floats,
    trial: Floats,
) -> None:
    pairs, f, limit, forced = settings
    old = parent[gene]
    new = halfway_back(_mutant_gene(donors, pairs, f, gene), old, bounds[0, gene], bounds[1, gene])
    trial[gene] = new if (chances[gene] < limit) | (np.int64(gene) == forced) else old


@helper(fastmath=FUSED)
def halfway_back(new: float, old: float, low: float, high: float) -> float:
    """Return `new` or, if it is out of bounds, the point halfway from `old` to the bound."""
    new = new if new >= low else old + 0.5 * (low - old)
    return new if new <= high else old + 0.5 * (high - old)
