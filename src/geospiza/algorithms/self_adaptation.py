"""Self-adaptive mutation for ES and EP: step sizes evolve with their points (Schwefel, 1981)."""

import math

import numpy as np

from geospiza.core.arrays import Floats
from geospiza.core.jit import helper, kernel
from geospiza.core.random import Stream, normal, uniform
from geospiza.spaces.genes import clip

ADAPTATIONS = ("per_gene", "single", "fixed")
LEAST_SIZE = 1e-300
"""Step sizes are shares of a gene's range, from this up to 1."""


def first_sizes(rows: int, genes: int, adaptation: str, sigma: float) -> Floats:
    """Return the step sizes of a first population: a column for each gene, or one for all."""
    return np.full((rows, genes if adaptation == "per_gene" else 1), sigma)


def learning_rates(genes: int, adaptation: str) -> tuple[float, float]:
    """Return the spreads of two log-normal factors: one for a whole row, and one for each size."""
    if adaptation == "per_gene":
        return 1 / math.sqrt(2 * genes), 1 / math.sqrt(2 * math.sqrt(genes))
    return (1 / math.sqrt(genes) if adaptation == "single" else 0.0), 0.0


@helper
def _mutate_sizes(sizes: Floats, shared_rate: float, own_rate: float, stream: Stream) -> None:
    shared = shared_rate * normal(stream)
    for gene in range(len(sizes)):
        exponent = shared + own_rate * normal(stream) if own_rate else shared
        sizes[gene] = clip(sizes[gene] * math.exp(exponent), LEAST_SIZE, 1.0)


@helper
def reflect(value: float, low: float, high: float) -> float:
    """Fold a value into the bounds. Stopping at them would reward ever longer steps."""
    if low <= value <= high:
        return value
    turns = abs((value - low) / (high - low)) % 2.0
    return clip(low + min(turns, 2.0 - turns) * (high - low), low, high)


@kernel
def take_steps(
    points: Floats,
    sizes: Floats,
    rates: tuple[float, float],
    cauchy: bool,
    bounds: Floats,
    least_steps: Floats,
    stream: Stream,
) -> None:
    """Mutate each row's step sizes and then, by them, its point. A step bounces off a bound."""
    for row in range(len(points)):
        if rates[0]:
            _mutate_sizes(sizes[row], rates[0], rates[1], stream)
        for gene in range(points.shape[1]):
            low, high = bounds[0, gene], bounds[1, gene]
            step = max(sizes[row, min(gene, sizes.shape[1] - 1)] * (high - low), least_steps[gene])
            draw = math.tan(math.pi * (uniform(stream) - 0.5)) if cauchy else normal(stream)
            points[row, gene] = reflect(points[row, gene] + step * draw, low, high)
