"""NSGA-III (Deb and Jain, 2014), normalised as by Blank, Deb and Roy (2019)."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from geospiza.algorithms.algorithm import Setup
from geospiza.algorithms.elitist import ElitistState, MultiObjectiveGA
from geospiza.core.arrays import Floats, Indices
from geospiza.core.dominance import front_numbers, lexical_order
from geospiza.core.jit import helper, kernel
from geospiza.core.random import Stream, uniform

# Costs are clipped to this, so that their squares are finite.
LARGE = 1e150
# In the search for an axis's extreme point, smaller shares of the other costs count as 0.
_NEGLIGIBLE = 1e-3
_OFF_AXIS_WEIGHT = 1e6


@dataclass(frozen=True, kw_only=True)
class NSGA3(MultiObjectiveGA):
    """A genetic algorithm for three objectives or more, which spreads along reference lines.

    Parameters
    ----------
    population
        The number of individuals. There are as many evenly spread lines as it can fill.
    crossover, crossover_rate, mutation
        As for `GA`.

    Examples
    --------
    >>> import geospiza as gs
    >>> def counts(bases):
    ...     return [bases.count(base) for base in "ACG"]
    >>> options = {"algorithm": NSGA3(population=21), "max_evals": 3000, "seed": 1}
    >>> len(gs.pareto(counts, gs.Choice("ACGT", size=5), ["max"] * 3, **options))
    21
    """

    def start(self, setup: Setup) -> ElitistState:
        """Begin a search."""
        variation = self._variation(setup)
        ranking = Niching(setup.objectives, self.population)
        return ElitistState(setup, self.population, variation, ranking)


def reference_points(objectives: int, most: int) -> Floats:
    """Return the finest lattice of at most `most` points on the unit simplex, or its corners.

    If that has no point inside the simplex, the points to spare form a second, half as wide.
    """
    divisions = 1
    while math.comb(divisions + objectives, objectives - 1) <= most:
        divisions += 1
    # Das and Dennis (1998): each way to put bars between the divisions is a point.
    slots = divisions + objectives - 1
    bars = np.array(list(itertools.combinations(range(slots), objectives - 1)))
    points: Floats = (np.diff(bars, prepend=-1, append=slots) - 1) / divisions
    if divisions >= objectives or most - len(points) < objectives:
        return points
    inner = reference_points(objectives, most - len(points))
    return np.concatenate([points, (inner + 1 / objectives) / 2])


class Niching:
    """Within a front, prefers solutions near the reference lines that have the fewest so far."""

    def __init__(self, objectives: int, population: int) -> None:
        points = reference_points(objectives, population)
        self.lines = (points / np.linalg.norm(points, axis=1, keepdims=True)).T.copy()
        self.ideal = np.full(objectives, LARGE)
        self.extremes: Floats = np.empty((0, objectives))

    def standings(self, costs: Floats, violations: Floats, places: int, stream: Stream) -> Floats:
        fronts = front_numbers(costs, violations, lexical_order(costs, violations))
        last = np.partition(fronts, places - 1)[places - 1]
        rows = np.flatnonzero((fronts <= last) & (violations == 0))
        standings = fronts.astype(np.float64) + 0.5
        if len(rows):
            points = self._normalised(costs[rows].clip(-LARGE, LARGE), fronts[rows] == 0)
            niches, distances = np.empty(len(rows), np.int64), np.empty(len(rows))
            _associate(points, self.lines, niches, distances, np.empty(self.lines.shape[1]))
            order = np.lexsort((distances, fronts[rows]))
            counts = np.zeros(self.lines.shape[1], np.int64)
            _rank_by_niche_count(rows[order], niches[order], fronts, counts, standings, stream)
        return standings

    def _normalised(self, costs: Floats, in_first_front: Indices) -> Floats:
        """Return costs with the ideal point at 0 and the front's corners near 1."""
        self.ideal = np.minimum(self.ideal, costs.min(axis=0))
        shifted = costs - self.ideal
        worst = shifted[in_first_front].max(axis=0)
        worst = np.where(worst > 1 / LARGE, worst, shifted.max(axis=0) + 1 / LARGE)
        candidates = np.concatenate([self.extremes, costs[in_first_front]])
        corners = np.empty(len(worst), np.int64)
        _find_corners(candidates, self.ideal, worst, corners)
        self.extremes = candidates[corners]
        scaled: Floats = shifted / (worst * _intercepts((self.extremes - self.ideal) / worst))
        return scaled


def _intercepts(corners: Floats) -> Floats:
    """Return where the plane through the corners cuts the axes, 1 at most; else all 1."""
    ones = np.ones(len(corners))
    try:
        slopes = np.linalg.solve(corners, ones)
    except np.linalg.LinAlgError:
        return ones
    return (
        1 / np.maximum(slopes, 1) if 0 < slopes.min() <= slopes.max() < _OFF_AXIS_WEIGHT else ones
    )


@helper
def _distance_from_axis(costs: Floats, ideal: Floats, scale: Floats, axis: int) -> float:
    """Return the achievement scalarising function for one axis."""
    furthest = 0.0
    for column in range(len(costs)):
        share = (costs[column] - ideal[column]) / scale[column]
        if column == axis:
            furthest = max(furthest, share)
        elif share > _NEGLIGIBLE:
            furthest = max(furthest, share * _OFF_AXIS_WEIGHT)
    return furthest


@kernel
def _find_corners(costs: Floats, ideal: Floats, scale: Floats, corners: Indices) -> None:
    for axis in range(len(corners)):
        corners[axis], least = 0, np.inf
        for row in range(len(costs)):
            distance = _distance_from_axis(costs[row], ideal, scale, axis)
            if distance < least:
                corners[axis], least = row, distance


@kernel
def _associate(
    points: Floats, lines: Floats, niches: Indices, distances: Floats, along: Floats
) -> None:
    """Find each point's nearest line (a column of `lines`), and its squared distance from it."""
    for row in range(len(points)):
        length = 0.0
        for line in range(len(along)):
            along[line] = 0.0
        for column in range(len(lines)):
            share = min(points[row, column], LARGE)
            length += share * share
            for line in range(len(along)):
                along[line] += share * lines[column, line]
        nearest, furthest = 0, along[0]
        for line in range(len(along)):
            if along[line] > furthest:
                nearest, furthest = line, along[line]
        niches[row], distances[row] = nearest, length - furthest * furthest


@kernel
def _rank_by_niche_count(
    rows: Indices,
    niches: Indices,
    fronts: Indices,
    counts: Indices,
    standings: Floats,
    stream: Stream,
) -> None:
    """Put every line's first solution ahead of any line's second, and so on, ties at random."""
    for index, row in enumerate(rows):
        turn = counts[niches[index]] + uniform(stream)
        counts[niches[index]] += 1
        standings[row] = fronts[row] + turn / (turn + 1)
