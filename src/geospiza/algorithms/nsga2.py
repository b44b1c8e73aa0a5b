"""NSGA-II (Deb, Pratap, Agarwal and Meyarivan, 2002)."""

from dataclasses import dataclass

from geospiza.algorithms.algorithm import Setup
from geospiza.algorithms.elitist import ElitistState, MultiObjectiveGA
from geospiza.core.arrays import Floats, Indices
from geospiza.core.dominance import crowding, front_numbers, lexical_order
from geospiza.core.jit import kernel
from geospiza.core.random import Stream


@dataclass(frozen=True, kw_only=True)
class NSGA2(MultiObjectiveGA):
    """A genetic algorithm for two or three objectives: non-dominated sorting, then crowding.

    Parameters
    ----------
    population, crossover, crossover_rate, mutation
        As for `GA`.

    Examples
    --------
    >>> import geospiza as gs
    >>> def ones_and_zeros(bits):
    ...     return sum(bits), sum(~bits)
    >>> options = {"algorithm": NSGA2(population=20), "max_evals": 2000, "seed": 1}
    >>> len(gs.pareto(ones_and_zeros, gs.Binary(10), ("max", "max"), **options))
    11
    """

    crossover_rate: float = 0.9

    def start(self, setup: Setup) -> ElitistState:
        """Begin a search."""
        variation = self._variation(setup)
        return ElitistState(setup, self.population, variation, Crowding())


class Crowding:
    """Within a front, prefers the greater crowding distance."""

    def standings(self, costs: Floats, violations: Floats, places: int, stream: Stream) -> Floats:
        order = lexical_order(costs, violations)
        fronts = front_numbers(costs, violations, order)
        standings = crowding(costs, fronts, order)
        _to_standings(fronts, standings)
        return standings


@kernel
def _to_standings(fronts: Indices, distances: Floats) -> None:
    for row in range(len(fronts)):
        distances[row] = fronts[row] + 1 / (2 + distances[row])
