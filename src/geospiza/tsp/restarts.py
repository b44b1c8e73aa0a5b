"""Restarts of a genetic algorithm with twice the population each time (Auger and Hansen, 2005).

A small population converges at once, and often on the optimum; a large one seldom misses it. All
the while an elite tour takes from the population whatever shortens it.
"""

import math

import numpy as np

from geospiza.core.arrays import Array, Indices
from geospiza.core.clock import Clock
from geospiza.core.jit import kernel
from geospiza.core.random import Stream, generator, shuffle
from geospiza.tsp.edge_frequencies import new_frequencies
from geospiza.tsp.operators import DEEP, SHALLOW, Operators
from geospiza.tsp.population import ELITE, new_population, set_tour

_FIRST_POPULATIONS = 40, 20, 10, 5
_CITIES_IN_A_FIRST_ROUND = 200_000
# A round of so many tours ends the search if it finds none shorter: the first number if it arrives
# at the best length by itself. Half as many will do where a miss is rarer; see `_judge_round`.
_TRUSTED_IF_AGREED, _TRUSTED, _FEW_CITIES = 320, 640, 500
_LARGEST_POPULATION, _LARGEST_DIRECTED_POPULATION = 1280, 640
_MOST_CITIES_IN_ALL = 16_000_000

# Temperatures, in units of the usual difference between a city's good and poor edges.
_FIRST_TEMPERATURE, _BLOCKS_BELOW, _LAST_TEMPERATURE = 0.3, 0.05, 0.015
# Two directed tours differ in fewer and longer cycles, so a generation mixes them less. Cooling
# slowly, with blocks throughout, then does more than a larger population would.
_COOLING, _DIRECTED_COOLING = 0.9, 0.96
_IDLE_GENERATIONS = 2
_MERGES = 3


class Restarts:
    """The state of a search. A step that the clock cuts short leaves its work for the next.

    Attributes
    ----------
    polishing, vacant, pairs
        The work that waits: local search of the elite, rows to build, and tours to cross.
    initial_tours
        The first tours so far. Each round starts from them again, and builds as many more.
    length_before
        The elite's length when this round began.
    agreements
        How many populations in a row have reached that length by themselves.
    converged
        Whether a further round is unlikely to find a shorter tour. The search can go on regardless.
    """

    def __init__(self, operators: Operators, stream: Stream) -> None:
        self.operators, self.stream = operators, stream
        self.unit = _spread(operators.near.prices())
        self.tours = new_population(operators.cities, 1, generator(stream))
        self.frequencies = new_frequencies(0, 1)
        self.polishing = [(moves, span) for moves in (SHALLOW, DEEP) for span in operators.spans()]
        self.vacant: list[int] = []
        self.pairs = np.zeros((0, 2), np.int64)
        self.initial_tours: list[tuple[Array, float]] = []
        self.population = self.idle = 0
        self.temperature, self.length_before = 0.0, math.inf
        self.agreements, self.converged = 0, False
        operators.build(self.tours, ELITE, skip=0.0)

    def adopt(self, order: Array) -> None:
        """Start from this tour. Call it before the first step."""
        set_tour(self.tours, ELITE, order, math.inf)

    def best(self) -> tuple[Array, float]:
        """Return a view of the shortest tour, and its length without fixed edges."""
        row = self.tours.length.argmin()
        return self.tours.order[row], float(self.tours.length[row])

    def step(self, clock: Clock) -> None:
        """Polish the elite, build a population, or breed a generation."""
        if self.polishing:
            self.operators.improve(self.tours, ELITE, *self.polishing.pop(0))
            if not self.polishing:
                self._judge_round()
        elif len(self.tours.length) == 1:
            self._begin_round()
        elif self.vacant:
            self._initialise(clock)
        elif self.idle < _IDLE_GENERATIONS:
            self._breed(clock)
        else:
            self._end_round()

    def _judge_round(self) -> None:
        """Let the population go, and decide whether another is worth its time."""
        is_unchanged = _same(self.tours.length[ELITE], self.length_before)
        self.agreements *= is_unchanged
        # A small problem has fewer traps, and a directed one's rounds are cooled more slowly.
        is_safer = self.operators.cities <= _FEW_CITIES or self.operators.is_directed
        needed = _TRUSTED_IF_AGREED if self.agreements else _TRUSTED
        needed //= 2 if is_safer or self.agreements > 1 else 1
        self.converged = (is_unchanged and self.population >= needed) or not self._can_grow()
        self._resize(0)

    def _begin_round(self) -> None:
        if self._can_grow():
            self.population = 2 * self.population or _first_population(self.operators.cities)
        else:
            self.initial_tours = []
        self._resize(self.population)
        self.vacant = list(range(len(self.initial_tours) + 1, self.population + 1))
        self.temperature, self.idle, self.length_before = _FIRST_TEMPERATURE, 0, self.best()[1]

    def _can_grow(self) -> bool:
        most = _LARGEST_DIRECTED_POPULATION if self.operators.is_directed else _LARGEST_POPULATION
        return 2 * self.population <= min(most, _MOST_CITIES_IN_ALL / self.operators.cities)

    def _resize(self, population: int) -> None:
        """Keep the elite, beside this many empty rows."""
        elite = self.tours.order[ELITE], float(self.tours.length[ELITE])
        self.tours = new_population(self.operators.cities, population + 1, generator(self.stream))
        self.frequencies = new_frequencies(
            self.operators.cities if population else 0, population or 1
        )
        set_tour(self.tours, ELITE, *elite)

    def _initialise(self, clock: Clock) -> None:
        tours = self.tours
        self.vacant = self.operators.initialise(tours, self.vacant, clock)
        if not self.vacant:
            for row, initial in enumerate(self.initial_tours, 1):
                set_tour(tours, row, *initial)
            self.initial_tours = list(
                zip(tours.order[1:].copy(), tours.length[1:].tolist(), strict=True)
            )
            self.operators.synchronise(tours, self.frequencies)

    def _breed(self, clock: Clock) -> None:
        if not len(self.pairs):
            self.pairs = np.empty((self.population + 1, 2), np.int64)
            _pair_up(self.stream, self.pairs)
        directed, scaled = self.operators.is_directed, self.temperature * self.unit
        with_blocks = directed or self.temperature < _BLOCKS_BELOW
        self.pairs = self.operators.cross(
            self.tours, self.frequencies, self.pairs, scaled, with_blocks, clock
        )
        if not len(self.pairs):
            self.idle = 0 if self.temperature or self.tours.moves[1:].any() else self.idle + 1
            self.operators.synchronise(self.tours, self.frequencies)
            cooling = _DIRECTED_COOLING if directed else _COOLING
            self.temperature *= cooling if self.temperature > _LAST_TEMPERATURE else 0.0

    def _end_round(self) -> None:
        """Make one elite of the old one and the population's best."""
        tours, winner = self.tours, int(self.tours.length[1:].argmin()) + 1
        agrees = _same(tours.length[winner], self.length_before)
        self.agreements = self.agreements + 1 if agrees else 0
        both_ways = np.array([[ELITE, winner], [winner, ELITE]])
        for _ in range(_MERGES):
            self.operators.cross(tours, self.frequencies, both_ways, 0.0, True, Clock())
            self.operators.synchronise(tours, self.frequencies)
        set_tour(tours, ELITE, *self.best())
        self.polishing = [(DEEP, span) for span in self.operators.spans()]


def _first_population(cities: int) -> int:
    """Begin small on a large problem, where a round is long and time may be short."""
    fitting = [size for size in _FIRST_POPULATIONS if size * cities <= _CITIES_IN_A_FIRST_ROUND]
    return max(fitting, default=_FIRST_POPULATIONS[-1])


@kernel
def _pair_up(stream: Stream, pairs: Indices) -> None:
    """Put the population in a random circle, where each takes from the next."""
    for row in range(len(pairs)):
        pairs[row, 0] = row
    shuffle(stream, pairs[1:, 0])
    for row in range(len(pairs)):
        pairs[row, 1] = pairs[row % (len(pairs) - 1) + 1, 0]


def _same(length: float, other: float) -> bool:
    return math.isclose(length, other, rel_tol=1e-11)


def _spread(prices: Array) -> float:
    """Return how much dearer than a city's cheapest edge its next few are, outliers aside."""
    extra = prices[:, 1:8] - np.minimum(prices[:, :1], np.finfo(float).max)
    extra = extra[np.isfinite(extra) & (extra > 0)]
    return float(np.minimum(extra, 10 * np.median(extra)).mean()) if len(extra) else 0.0
