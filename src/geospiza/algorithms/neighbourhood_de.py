"""Differential mutation among neighbours (Qu, Suganthan and Liang, 2012).

Where the good solutions lie along a thin ridge, a front or a constraint, such mutants do too.
"""

import numpy as np

from geospiza.algorithms.differences import write_mutants
from geospiza.core.arrays import Floats, Indices
from geospiza.core.jit import REORDERED, helper, kernel
from geospiza.core.random import Stream, below


def write_neighbourly_mutants(
    points: Floats,
    bases: Indices,
    weights: Floats,
    bounds: Floats,
    draws: int,
    mutants: Floats,
    stream: Stream,
) -> None:
    """Write each base plus its weight times the difference between two rows near it.

    A near row is the nearest of up to `draws` random ones.
    """
    trios = np.empty((len(mutants), 3), np.int64)
    _pick_trios(points, bases, bounds, draws, trios, stream)
    write_mutants(points, trios, weights, bounds[0], bounds[1], mutants)


@helper(fastmath=REORDERED, inline=False)
def _nearest_of(draws: int, points: Floats, row: int, bounds: Floats, stream: Stream) -> int:
    nearest, least = row, np.inf
    for _ in range(draws):
        other, distance = below(stream, len(points)), 0.0
        for gene in range(points.shape[1]):
            span = bounds[1, gene] - bounds[0, gene] + 1e-300
            distance += abs(points[row, gene] - points[other, gene]) / span
        if distance < least and other != row:
            nearest, least = other, distance
    return nearest


@kernel
def _pick_trios(
    points: Floats, bases: Indices, bounds: Floats, most: int, trios: Indices, stream: Stream
) -> None:
    for row in range(len(trios)):
        draws = 1 + below(stream, most)
        trios[row, 0] = bases[row]
        trios[row, 2] = _nearest_of(draws, points, bases[row], bounds, stream)
        trios[row, 1] = _nearest_of(draws, points, trios[row, 2], bounds, stream)
