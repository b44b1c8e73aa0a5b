"""MOEA/D, the multi-objective evolutionary algorithm based on decomposition (Zhang and Li, 2007).

A whole generation is bred before any of it is scored, so that workers can share it. A child
competes round the subproblem that it suits best (global replacement: Wang and others, 2016).
"""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from geospiza.algorithms.algorithm import Setup
from geospiza.algorithms.elitist import MultiObjectiveGA
from geospiza.algorithms.generation_plan import GenerationPlan, Phase
from geospiza.algorithms.nsga3 import LARGE, reference_points
from geospiza.core.arrays import Floats, Genomes, Indices
from geospiza.core.calls import Call, make
from geospiza.core.checks import chance, store, whole
from geospiza.core.jit import helper, kernel
from geospiza.core.pool import Pool
from geospiza.core.random import Stream, below, shuffle, uniform
from geospiza.core.ranking import find_extremes, is_better
from geospiza.operators.replacement import move_rows
from geospiza.operators.variation import Variation

# Finding the neighbourhoods takes time in proportion to the square of the population.
_MOST_SUBPROBLEMS = 20_000
# Distances are from a utopian point, better than the ideal by this share of each cost's range.
# Further out, more subproblems push the front's edges outwards, and fewer fill its middle.
_UTOPIA = 0.05
# Added to each part of a direction, so that no subproblem ignores a cost.
_LEAST_PART = 0.025
# The weight of the sum of the costs in the augmented distance (Steuer and Choo, 1983). It drives
# out solutions that are slightly better in one cost and far worse in the others.
_AUGMENTATION = 0.25


@dataclass(frozen=True, kw_only=True)
class MOEAD(MultiObjectiveGA):
    """Splits a front into subproblems of one objective, whose neighbours share their children.

    Each subproblem minimises an augmented Tchebycheff distance with weights of its own. The
    objectives are scaled to their ranges in the population, so their units do not matter.

    Parameters
    ----------
    population
        The most subproblems. There are as many as fill an even lattice of weights.
    neighbours
        T, the size of a subproblem's neighbourhood, itself included.
    local_mating
        δ, the chance that parents come from a neighbourhood rather than the whole population.
    max_replacements
        The size of the neighbourhood in which a child competes. A smaller one keeps more diversity.
    crossover, crossover_rate, mutation
        As for `GA`.

    Examples
    --------
    >>> import geospiza as gs
    >>> def ones_and_zeros(bits):
    ...     return sum(bits), sum(~bits)
    >>> options = {"algorithm": MOEAD(population=20), "max_evals": 2000, "seed": 1}
    >>> len(gs.pareto(ones_and_zeros, gs.Binary(10), ("max", "max"), **options))
    11
    """

    neighbours: int = 20
    local_mating: float = 0.9
    max_replacements: int = 10

    def __post_init__(self) -> None:
        super().__post_init__()
        store(
            self,
            population=whole("population", self.population, 2, _MOST_SUBPROBLEMS),
            neighbours=whole("neighbours", self.neighbours, 2, _MOST_SUBPROBLEMS),
            local_mating=chance("local_mating", self.local_mating),
            max_replacements=whole("max_replacements", self.max_replacements, 1, _MOST_SUBPROBLEMS),
        )

    def start(self, setup: Setup) -> "MOEADState":
        """Begin a search."""
        return MOEADState(self, setup, self._variation(setup))


class MOEADState:
    """MOEA/D under way. Row i of `parents` is the best solution so far of subproblem i.

    Attributes
    ----------
    homes
        The subproblem in whose neighbourhood each pair of children is bred.
    """

    def __init__(self, settings: MOEAD, setup: Setup, variation: Variation) -> None:
        self.settings, self.stream, self.variation = settings, setup.stream, variation
        directions = reference_points(setup.objectives, settings.population)
        # With the reciprocals as weights, a subproblem's optimum lies along its direction.
        self.weights, size = 1 / (directions + _LEAST_PART), len(directions)
        nearest = min(max(settings.neighbours, settings.max_replacements), size)
        self.neighbourhoods = np.empty((size, nearest), np.int64)
        _find_neighbours(directions, self.neighbourhoods)
        self.ideal, self.homes = np.full(setup.objectives, LARGE), np.arange(size)
        first = setup.first_batch(size)
        self.children = Pool(first, np.empty((0, setup.objectives)), np.empty(0))
        self.parents: Pool | None = None

    @cached_property
    def _plan(self) -> GenerationPlan:
        assert self.parents is not None
        genomes, variation, stream = self.parents.genomes, self.variation, self.stream
        children, picks = self.children, variation.picks_for(len(self.homes))
        near = self.neighbourhoods[:, : self.settings.neighbours].copy()
        mating = near, self.settings.local_mating, self.homes, picks
        ask = [
            partial(_pick_parents, *mating, stream),
            *variation.crossing_calls(
                genomes, picks, children.genomes, variation.cuts_for(picks), stream
            ),
            *variation.mutation_calls(children.genomes, stream),
        ]
        tell = self._replacement(children, self.homes)
        return GenerationPlan([Phase(ask, children, tell)], np.zeros(1, np.int64))

    def ask(self) -> Genomes:
        return self.children.genomes if self.parents is None else self._plan.ask()

    def tell(self, costs: Floats, violations: Floats, spent: float) -> None:
        if self.parents is not None:
            self._plan.tell(costs, violations)
            return
        first, size = Pool(self.children.genomes, costs, violations), len(self.homes)
        self.parents, self.children = first.take(np.arange(size)), first.take(np.arange(size))
        self.adopt(first)

    def current_population(self) -> Pool | None:
        return self.parents

    def adopt(self, migrants: Pool) -> None:
        """Let evaluated individuals from elsewhere compete as children do."""
        make(self._replacement(migrants, np.zeros(len(migrants), np.int64)))

    def _replacement(self, children: Pool, homes: Indices) -> list[Call]:
        assert self.parents is not None
        parents, moves = self.parents, np.empty((2, len(self.parents)), np.int64)
        scores = children.costs, children.violations, parents.costs, parents.violations
        subproblems = self.weights, self.ideal, self.neighbourhoods, homes
        blocks = zip(
            [children.costs, *children.genomes], [parents.costs, *parents.genomes], strict=True
        )
        return [
            partial(_replace, *scores, *subproblems, self.settings.max_replacements, moves),
            *(partial(move_rows, *pair, moves) for pair in blocks),
        ]


@kernel(allocates=True)
def _find_neighbours(directions: Floats, neighbourhoods: Indices) -> None:
    distances = np.empty(len(directions))
    for row in range(len(directions)):
        for other in range(len(directions)):
            distances[other] = 0.0
            for axis in range(directions.shape[1]):
                distances[other] += (directions[row, axis] - directions[other, axis]) ** 2
        find_extremes(distances, distances, 1.0, neighbourhoods[row])


@kernel
def _pick_parents(
    neighbourhoods: Indices, local_mating: float, homes: Indices, picks: Indices, stream: Stream
) -> None:
    """Give each pair of children a home of its own, and parents from round it."""
    shuffle(stream, homes)
    pairs = (len(homes) + 1) // 2
    for pick in range(len(picks)):
        # Any third parents come after all the first and second ones.
        near = neighbourhoods[homes[pick // 2 if pick < 2 * pairs else pick - 2 * pairs]]
        is_local = uniform(stream) < local_mating
        picks[pick] = near[below(stream, len(near))] if is_local else below(stream, len(homes))


@helper
def _tchebycheff(costs: Floats, ideal: Floats, scales: Floats, weights: Floats) -> float:
    greatest = total = 0.0
    for axis in range(len(costs)):
        share = (costs[axis] - ideal[axis]) * scales[axis] + _UTOPIA
        greatest, total = max(greatest, share * weights[axis]), total + share
    return greatest + _AUGMENTATION * total


@helper
def _extremes(costs: Floats, violations: Floats, axis: int) -> tuple[float, float]:
    """Return the least and the greatest of one cost among the feasible rows where it is finite."""
    least, greatest = LARGE, -LARGE
    for row in range(len(costs)):
        if violations[row] == 0 and abs(costs[row, axis]) < LARGE:
            least, greatest = min(least, costs[row, axis]), max(greatest, costs[row, axis])
    return least, greatest


@kernel(allocates=True)
def _replace(
    costs: Floats,
    violations: Floats,
    kept_costs: Floats,
    kept_violations: Floats,
    weights: Floats,
    ideal: Floats,
    neighbourhoods: Indices,
    homes: Indices,
    most: int,
    moves: Indices,
) -> None:
    """List in `moves` the child, if any, that takes each subproblem, and move its violation."""
    scales, distances = np.empty(len(ideal)), np.empty(len(weights))
    for axis in range(len(ideal)):
        ideal[axis] = min(ideal[axis], _extremes(costs, violations, axis)[0])
        span = _extremes(kept_costs, kept_violations, axis)[1] - ideal[axis]
        scales[axis] = 1 / max(span, 1 / LARGE)
    for slot in range(len(weights)):
        distances[slot] = _tchebycheff(kept_costs[slot], ideal, scales, weights[slot])
        moves[1, slot] = -1
    for child in range(len(costs)):
        # Descend from neighbourhood to neighbourhood, to the subproblem that the child suits best.
        home, start, least = homes[child // 2], -1, np.inf
        while home != start:
            start = home
            for slot in neighbourhoods[start]:
                distance = _tchebycheff(costs[child], ideal, scales, weights[slot])
                if distance < least:
                    home, least = slot, distance
        for slot in neighbourhoods[home, :most]:
            distance = _tchebycheff(costs[child], ideal, scales, weights[slot])
            if not is_better(distances[slot], kept_violations[slot], distance, violations[child]):
                distances[slot], kept_violations[slot] = distance, violations[child]
                moves[0, slot], moves[1, slot] = child, slot
