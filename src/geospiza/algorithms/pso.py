"""Particle swarm optimisation (Kennedy and Eberhart, 1995; Shi and Eberhart, 1998)."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from geospiza.algorithms.algorithm import MOST_INDIVIDUALS, Setup, require_one_objective
from geospiza.algorithms.differences import CHANCE_UNITS, draw_chances, halfway_back, new_chances
from geospiza.algorithms.one_to_one import OneKernel, keep_better
from geospiza.algorithms.relaxation import require_numbers
from geospiza.algorithms.self_adaptation import reflect
from geospiza.core.arrays import Array, Floats
from geospiza.core.calls import Call
from geospiza.core.checks import chance, number, positive, store, whole
from geospiza.core.jit import FUSED, helper, kernel
from geospiza.core.numba.intrinsics import copy_row
from geospiza.core.numba.simd import for_each_index
from geospiza.core.random import Stream, below, generator, normal, uniform
from geospiza.core.ranking import beats, first_best
from geospiza.spaces.genes import clip

# The size of a mutation is log-uniform from a gene's range down by this factor.
_FINEST_MUTATION = 0.01
# This takes the place of the first draw of a particle that does not fly.
_MUTATED = -1


@dataclass(frozen=True, kw_only=True)
class PSO:
    """Particle swarm optimisation, for reals and integers.

    Each particle is pulled towards the best place that it has found, and the best of its
    neighbours'. A gene that would leave the box goes halfway to the bound.

    Parameters
    ----------
    population
        The number of particles.
    inertia
        w, the share of its velocity that a particle keeps.
    cognitive, social
        c1 and c2, the greatest pulls towards its own best place and its neighbours'.
    neighbours
        How many particles on each side of it in a ring it follows. By default the whole swarm.
    max_velocity
        The longest step, as a share of a gene's range.
    elitist_learning
        The chance that a particle does not fly in a generation, but tries the best place with one
        gene mutated (after Zhan and others, 2009). With 0 this is the textbook's swarm.

    Examples
    --------
    >>> import geospiza as gs
    >>> gs.minimize(lambda x: x @ x, gs.Integer(-99, 99, size=3), algorithm=PSO(), seed=1).x
    array([0, 0, 0])
    """

    population: int = 25
    inertia: float = 0.5
    cognitive: float = 1.7
    social: float = 1.7
    neighbours: int | None = None
    max_velocity: float = 0.2
    elitist_learning: float = 0.05

    def __post_init__(self) -> None:
        store(
            self,
            population=whole("population", self.population, 2, MOST_INDIVIDUALS),
            inertia=number("inertia", self.inertia, -2, 2),
            cognitive=number("cognitive", self.cognitive, 0, 10),
            social=number("social", self.social, 0, 10),
            max_velocity=positive("max_velocity", self.max_velocity, most=1),
            elitist_learning=chance("elitist_learning", self.elitist_learning),
        )
        if self.neighbours is not None:
            store(self, neighbours=whole("neighbours", self.neighbours, 1, self.population // 2))

    def start(self, setup: Setup) -> "PSOState":
        """Begin a search."""
        require_one_objective(self, setup)
        require_numbers(self, setup.layout)
        return PSOState(self, setup)


class PSOState(OneKernel):
    """A swarm under way. Its `trials` are the positions, and its `points` the personal bests."""

    def __init__(self, pso: PSO, setup: Setup) -> None:
        super().__init__(setup, pso.population)
        self.pso, genes = pso, self.points.shape[1]
        self.limits = pso.max_velocity * (self.bounds[1] - self.bounds[0])
        self.velocities = self.limits * generator(self.stream).uniform(-1, 1, (self.size, genes))
        self.chances = new_chances(2 * self.size, genes)

    def advance(self, costs: Floats, violations: Floats) -> Call:
        pso, members = self.pso, (self.points, self.scores, self.trials, costs, violations)
        weights = pso.inertia, pso.cognitive / CHANCE_UNITS, pso.social / CHANCE_UNITS
        arrays = self.velocities, self.limits, self.chances, self.bounds, self.stream
        return partial(_fly, *members, *arrays, *weights, pso.neighbours or 0, pso.elitist_learning)


@helper
def _best_in_ring(scores: Floats, row: int, reach: int) -> int:
    best, size = row, scores.shape[1]
    for step in range(row - reach, row + reach + 1):
        other = step + size * ((step < 0) - (step >= size))
        best = other if beats(scores[0], scores[1], other, best) else best
    return best


@helper(inline=False)
def _mutate_one_gene(position: Floats, bounds: Floats, stream: Stream) -> None:
    gene = below(stream, len(position))
    low, high = bounds[0, gene], bounds[1, gene]
    step = (high - low) * _FINEST_MUTATION ** uniform(stream) * normal(stream)
    position[gene] = reflect(position[gene] + step, low, high)


@kernel(fastmath=FUSED)
def _fly(
    bests: Floats,
    scores: Floats,
    positions: Floats,
    costs: Floats,
    violations: Floats,
    velocities: Floats,
    limits: Floats,
    chances: Array,
    bounds: Floats,
    stream: Stream,
    inertia: float,
    cognitive: float,
    social: float,
    reach: int,
    elitist_learning: float,
) -> None:
    """Update the personal bests, then the velocities and the positions."""
    keep_better(bests, scores, positions, costs, violations)
    overall = first_best(scores[0], scores[1])
    draw_chances(chances, stream)
    for row in range(len(bests)):
        if uniform(stream) < elitist_learning:
            copy_row(bests[_best_in_ring(scores, row, reach) if reach else overall], positions[row])
            _mutate_one_gene(positions[row], bounds, stream)
            chances[2 * row, 0] = _MUTATED
    # Even rows go before odd ones. A row's last vector reaches into the next row, whose loads would
    # otherwise have to wait for that store.
    for parity in range(2):
        for row in range(parity, len(bests), 2):
            first, second = chances[2 * row], chances[2 * row + 1]
            if first[0] != _MUTATED:
                leader = bests[_best_in_ring(scores, row, reach) if reach else overall]
                pulls = bests[row], leader, first, second, (inertia, cognitive, social)
                particle = positions[row], velocities[row], pulls, limits, bounds
                for_each_index(_move_gene, len(leader), particle)


@helper(fastmath=FUSED)
def _move_gene(
    gene: int, position: Floats, velocity: Floats, pulls: Any, limits: Floats, bounds: Floats
) -> None:
    own, leader, first, second, (inertia, cognitive, social) = pulls
    old = position[gene]
    step = inertia * velocity[gene] + cognitive * first[gene] * (own[gene] - old)
    step += social * second[gene] * (leader[gene] - old)
    new = old + clip(step, -limits[gene], limits[gene])
    new = halfway_back(new, old, bounds[0, gene], bounds[1, gene])
    position[gene], velocity[gene] = new, new - old
