"""One generation of CMA-ES as one kernel. Equations are numbered as in Hansen's tutorial (2016).

A sample is ``mean + sigma * scales * y``, with ``y = z @ factor`` and z standard normal. The factor
is Cholesky's, which adapts as well as an eigendecomposition does (Krause, Arbonès and Igel, 2016).
The diagonal form has no matrices, takes y = z, and learns `scales` instead.

The state is packed into a few arrays, because each argument of a kernel costs time.
"""

import math

import numpy as np

from geospiza.algorithms.cmaes.algebra import factorise, sum_rows
from geospiza.algorithms.cmaes.rates import (
    C_1,
    C_C,
    C_MU,
    C_SIGMA,
    CHI,
    D_SIGMA,
    DECAY,
    LAG,
    MU_EFF,
    WEIGHTS,
)
from geospiza.core.arrays import Floats, Indices
from geospiza.core.jit import FUSED, REORDERED, helper, kernel
from geospiza.core.normal import fill_normal
from geospiza.core.numba.intrinsics import LANES, sum_lanes
from geospiza.core.numba.simd import for_each_index
from geospiza.core.random import Stream
from geospiza.core.ranking import beats, find_extremes, is_better
from geospiza.spaces.genes import clip

# The rows of `vectors`. The leader is the latest generation's best point; the last two are scratch.
MEAN, SCALES, PATH_SIGMA, PATH_C, LOW, HIGH, LEADER, STEP, TOTAL = range(9)
VECTORS = 9
# The places in `status`. Progress is counted from FLAT on; a record is a cost, then a violation.
SIGMA, WARMTH, STALE, WIDEST, SINGULAR, PATIENCE, MIRRORED, STRAYED = range(8)
FLAT, IDLE, USED, ENDED, BEST_RECORD, MEDIAN_RECORD, STATUS = 8, 9, 10, 11, 12, 14, 16
# The planes of `matrices`; the planes of `samples` are z and, in the full form, y.
COVARIANCE, FACTOR = range(2)
# The rows of `by_sample`. The last two are scratch.
EXCESS, WEIGHT, PRODUCT = range(3)

MARGIN = 0.05
"""Samples fold smoothly into the cube from -1 to 1, starting this far inside it."""
WIDEST_DEVIATION = 0.7

_NARROWEST_DEVIATION = 1e-14
_FLAT_SPREAD = 1e-13
_FLAT_GENERATIONS = 5
_STRAYING_PENALTY = 5.0
_MOST_COUNTED = 48


@kernel(fastmath=FUSED)
def advance(
    costs: Floats,
    violations: Floats,
    stream: Stream,
    rates: Floats,
    status: Floats,
    vectors: Floats,
    matrices: Floats,
    samples: Floats,
    by_sample: Floats,
    order: Indices,
    points: Floats,
) -> None:
    """Learn from the scores of the first samples, if any are given, and draw all `points` anew.

    It marks the run as `ENDED` once that has converged, or is getting nowhere.
    """
    count, size = len(costs), points.shape[1]
    if count:
        _sort(costs, violations, order[:count])
        _watch_progress(costs, violations, order[0], order[count // 2], status)
        if status[STRAYED]:
            _demote_strays(by_sample, order[:count])
        weights, z, y = by_sample[WEIGHT], samples[0], samples[len(samples) - 1]
        for rank in range(count):
            weights[order[rank]] = max(rates[WEIGHTS + rank], 0.0)
        for gene in range(size):
            vectors[LEADER, gene] = points[order[0], gene]
        _move(weights, count, size, z, y, rates, status, vectors)
        for rank in range(count // 2, count):
            # (46): a long step that failed must not shrink the covariance by more than a usual one.
            row = order[rank]
            weights[row] = rates[WEIGHTS + rank] * size / (_squared_length(z[row], size) + 1e-300)
        if matrices.shape[1]:
            _adapt_covariance(by_sample, count, y, rates, status, vectors, matrices)
        else:
            _adapt_scales(weights, count, z, rates, vectors)
    _limit_deviations(size, status, vectors, matrices[COVARIANCE])
    _draw_steps(stream, status[MIRRORED] > 0, matrices[FACTOR], samples)
    _place(samples[len(samples) - 1], status, vectors, by_sample[EXCESS], points)
    status[USED] += count
    status[ENDED] = (count > 0) & (
        (status[WIDEST] < _NARROWEST_DEVIATION)
        | (status[SINGULAR] > 0)
        | (status[FLAT] >= _FLAT_GENERATIONS)
        | (status[IDLE] > status[PATIENCE])
    )


@helper(fastmath=REORDERED)
def _squared_length(vector: Floats, size: int) -> float:
    total = 0.0
    for gene in range(size):
        total += vector[gene] * vector[gene]
    return total


@helper(inline=False)
def _sort(costs: Floats, violations: Floats, order: Indices) -> None:
    """Fill `order` with the rows, best first.

    Of a few rows, counting those that beat each is quicker than a sort, as it has no branches.
    """
    count, total = len(order), 0
    for row in range(count if count <= _MOST_COUNTED else 0):
        rank = 0
        for other in range(count):
            rank += beats(costs, violations, other, row)
        order[rank], total = row, total + rank
    # Tied rows get the same rank, which leaves the total short.
    if total != count * (count - 1) // 2:
        find_extremes(costs, violations, 1.0, order)


@helper
def _watch_progress(
    costs: Floats, violations: Floats, best: int, median: int, status: Floats
) -> None:
    """Count the generations in a row with no spread, and those that set no record."""
    level = costs[median] - costs[best] <= _FLAT_SPREAD * abs(costs[best]) < np.inf
    level &= violations[median] == violations[best]
    status[FLAT] = status[FLAT] + 1 if level else 0.0
    status[IDLE] += 1
    for row, record in (best, BEST_RECORD), (median, MEDIAN_RECORD):
        if is_better(costs[row], violations[row], status[record], status[record + 1]):
            status[record], status[record + 1], status[IDLE] = costs[row], violations[row], 0.0


@helper
def _demote_strays(by_sample: Floats, order: Indices) -> None:
    """Rank samples lower by how far they fell outside the mirrors.

    A wide distribution would otherwise settle on a mirror, between an optimum and its image. The
    penalty fades as the distribution narrows, so an optimum on a bound is still reached.
    """
    keys, penalty = by_sample[PRODUCT, : len(order)], _STRAYING_PENALTY * len(order)
    for rank in range(len(order)):
        keys[order[rank]] = rank + penalty * by_sample[EXCESS, order[rank]]
    _sort(keys, keys, order)


@helper(fastmath=FUSED)
def _move(
    weights: Floats,
    count: int,
    size: int,
    z: Floats,
    y: Floats,
    rates: Floats,
    status: Floats,
    vectors: Floats,
) -> None:
    """Move the mean (42), extend both paths (43, 45) and adapt the step size (44)."""
    step, c_sigma, c_c, sigma = vectors[STEP], rates[C_SIGMA], rates[C_C], status[SIGMA]
    sum_rows(step, weights, z, count, 0)
    gain = math.sqrt(c_sigma * (2 - c_sigma) * rates[MU_EFF])
    for gene in range(len(step)):
        vectors[PATH_SIGMA, gene] = (1 - c_sigma) * vectors[PATH_SIGMA, gene] + gain * step[gene]
    # The variance that the path would have by now under random selection.
    status[WARMTH] += c_sigma * (2 - c_sigma) * (1 - status[WARMTH])
    length = math.sqrt(_squared_length(vectors[PATH_SIGMA], size)) / rates[CHI]
    warmth = math.sqrt(status[WARMTH])
    status[SIGMA] *= math.exp(min(1.0, c_sigma / rates[D_SIGMA] * (length - warmth)))

    sum_rows(step, weights, y, count, 0)
    steady = length < (1.4 + 2 / (size + 1)) * warmth
    gain = math.sqrt(c_c * (2 - c_c) * rates[MU_EFF]) * steady
    for gene in range(len(step)):
        vectors[PATH_C, gene] = (1 - c_c) * vectors[PATH_C, gene] + gain * step[gene]
        vectors[MEAN, gene] += sigma * vectors[SCALES, gene] * step[gene]


@helper(fastmath=FUSED)
def _adapt_covariance(
    by_sample: Floats,
    count: int,
    y: Floats,
    rates: Floats,
    status: Floats,
    vectors: Floats,
    matrices: Floats,
) -> None:
    """Make the rank-one and rank-mu updates (47), and refresh the factor when it is due."""
    covariance, path, total = matrices[COVARIANCE], vectors[PATH_C], vectors[TOTAL]
    kept, c_mu = 1 - rates[DECAY], rates[C_MU]
    for row in range(len(covariance)):
        for sample in range(count):
            by_sample[PRODUCT, sample] = by_sample[WEIGHT, sample] * y[sample, row]
        sum_rows(total, by_sample[PRODUCT], y, count, row)
        along = rates[C_1] * path[row]
        for gene in range(np.uint64(row // LANES * LANES), np.uint64(len(total))):
            learned = along * path[gene] + c_mu * total[gene]
            covariance[row, gene] = kept * covariance[row, gene] + learned
    status[STALE] += 1
    if status[STALE] >= rates[LAG]:
        status[STALE] = 0.0
        status[SINGULAR] = not factorise(covariance, matrices[FACTOR], vectors[STEP], total)


@helper(fastmath=FUSED)
def _adapt_scales(weights: Floats, count: int, z: Floats, rates: Floats, vectors: Floats) -> None:
    """Make the diagonal of update (47), as a factor that stays positive. It overwrites z."""
    total = vectors[TOTAL]
    for sample in range(count):
        for gene in range(len(total)):
            z[sample, gene] *= z[sample, gene]
    sum_rows(total, weights, z, count, 0)
    for gene in range(len(total)):
        path = vectors[PATH_C, gene]
        change = rates[C_1] * path * path + rates[C_MU] * total[gene] - rates[DECAY]
        vectors[SCALES, gene] *= math.exp(change / 2)


@helper(fastmath=FUSED)
def _limit_deviations(size: int, status: Floats, vectors: Floats, covariance: Floats) -> None:
    """Keep a gene that does not matter from spreading over many folds of the cube."""
    widest = 0.0
    for gene in range(size):
        variance = covariance[gene, gene] if len(covariance) else 1.0
        deviation = status[SIGMA] * vectors[SCALES, gene] * math.sqrt(variance)
        if deviation > WIDEST_DEVIATION:
            vectors[SCALES, gene] *= WIDEST_DEVIATION / deviation
        widest = max(widest, deviation)
    status[WIDEST] = widest


@helper(fastmath=FUSED)
def fold(value: float) -> float:
    """Map a line onto -1 to 1 by mirrors with rounded corners.

    An optimum on a bound so becomes a smooth minimum, and no sample needs repair.
    """
    mirror = 1 + MARGIN
    value -= 4 * mirror * np.rint(value * (0.25 / mirror))
    distance = min(abs(value), 2 * mirror - abs(value))
    bend = max(distance - (1 - MARGIN), 0.0)
    return math.copysign(distance - bend * bend * (0.25 / MARGIN), value)


@helper(fastmath=FUSED)
def _draw_steps(stream: Stream, mirrored: bool, factor: Floats, samples: Floats) -> None:
    """Draw z (38) and y (39). If `mirrored`, every second sample is the opposite of the last."""
    z, y, size = samples[0], samples[len(samples) - 1], len(factor)
    if not mirrored:
        fill_normal(stream, z.reshape(z.size))
    for sample in range(len(z)):
        if mirrored and sample % 2:
            for plane in range(len(samples)):
                for gene in range(z.shape[1]):
                    samples[plane, sample, gene] = -samples[plane, sample - 1, gene]
            continue
        if mirrored:
            fill_normal(stream, z[sample])
        for first in range(0, size, LANES):
            sum_lanes(y[sample], z[sample], factor, min(size, first + LANES), first)


@helper(fastmath=FUSED)
def _place(y: Floats, status: Floats, vectors: Floats, excesses: Floats, points: Floats) -> None:
    """Take each step from the mean (40), fold it, and stretch it from the cube to the bounds."""
    status[STRAYED], beyond = 0.0, vectors[STEP]
    beyond[points.shape[1] :] = 0.0
    for sample in range(len(points)):
        for_each_index(
            _place_gene, points.shape[1], (y[sample], status[SIGMA], vectors, points[sample])
        )
        excesses[sample] = _squared_length(beyond, len(beyond))
        status[STRAYED] += excesses[sample]


@helper(fastmath=FUSED)
def _place_gene(gene: int, y: Floats, sigma: float, vectors: Floats, point: Floats) -> None:
    value = vectors[MEAN, gene] + sigma * vectors[SCALES, gene] * y[gene]
    vectors[STEP, gene] = max(abs(value) - (1 + MARGIN), 0.0)
    low, high = vectors[LOW, gene], vectors[HIGH, gene]
    half = 0.5 * (high - low)
    point[gene] = clip(low + half + half * fold(value), low, high)
