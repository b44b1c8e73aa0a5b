"""The hybrid genetic search: annealing makes the first individuals, and improves every child.

A population pays only if each of its members has time to become good. So its size follows from
the moves that there is time for, and a large problem in a short time has a single annealing.
"""

import math

import numpy as np

from geospiza.core.arrays import Array
from geospiza.core.clock import Clock
from geospiza.core.random import Stream, generator
from geospiza.vrp.annealing import LAST_TEMPERATURE, Annealer, Annealing, Individual
from geospiza.vrp.crossover import exchange_routes
from geospiza.vrp.decomposition import most_parts

# In units of the usual cost of an edge. A child begins cooler, to keep its parents' routes.
_FIRST_TEMPERATURE, _CHILD_TEMPERATURE = 2.0, 0.6
_MOVES_A_STOP_TO_MELT = 300
"""With fewer moves there is no time to recover from the first temperature, so it is lowered."""

_SHORTEST, _AMPLE, _AMPLE_WITH_HOURS = 120, 10_000, 2_000
"""The moves a stop that a first individual needs: with 100 stops, and rising steeply to these."""
_LONGEST = 30
"""It gets at most this many times what it needs."""
# With no time limit: the moves a stop, the most in all, and the least a stop nevertheless.
_USUAL_BUDGET, _LARGEST_USUAL_BUDGET, _LEAST_USUAL_BUDGET = 10_000, 20_000_000, 1_000
_SMALL, _LEAST_EFFORT = 50, 3.0
"""Below this many stops each needs fewer moves, but no problem gets fewer than so many need."""
_MOVES_A_SECOND, _MOVES_A_SECOND_WITH_HOURS = 400_000, 250_000
"""A guess, by which the search is planned. Measuring it would keep a seed from fixing the run."""

_SMALLEST_POPULATION, _LARGEST_POPULATION = 3, 12
_FIRST_SHARE = 0.5
"""The share of the budget that makes the first population."""
_CHILD_SHARE = 0.25
"""The length of a child's annealing, as a share of a first individual's."""
_IDLE_CHILDREN = 3
"""A population is renewed, but for its best, when this many children a member have all failed."""
_AGREEING = 4
_PATIENCE = 10
"""With a time limit, the search stops when this many usual budgets have found nothing better."""
_LEAST_CALLS, _MOST_MOVES_A_CALL = 30, 10_000


class GeneticSearch:
    """The state of a search.

    Attributes
    ----------
    running
        The annealings in progress: one for each thread, or one that the threads split.
    start
        A solution from which the next annealing begins, or None.
    agreeing
        How many annealings from scratch have ended at the best cost.
    moves, improved_at
        The moves so far, and when the best was found.
    """

    def __init__(self, annealer: Annealer, stream: Stream) -> None:
        self.annealer, self.stream = annealer, stream
        self.greedy = annealer.complete(np.zeros((2, len(annealer.model)), np.int32), stream)
        self.best = self.greedy
        self.population: list[Individual] = []
        self.running: list[Annealing] = []
        self.start: Array | None = None
        self.moves = self.improved_at = self.idle_children = self.agreeing = 0
        self.seconds_a_call = 0.0

    def adopt(self, solution: Array) -> None:
        """Start from this solution, which may break limits and leave stops out."""
        self.start = solution
        if (completed := self.annealer.complete(solution, self.stream)).cost <= self.best.cost:
            self.best = completed

    def is_finished(self, clock: Clock) -> bool:
        """Return whether more moves are unlikely to find a better solution."""
        usual = self._usual_budget()
        if clock.timed:
            is_spent = self.moves - self.improved_at > _PATIENCE * usual
        else:
            is_spent = self.moves >= usual
        return not self.running and (self.agreeing >= _AGREEING or is_spent)

    def step(self, clock: Clock) -> None:
        """Advance the running annealings, and take in their results when they end."""
        began, (size, length) = clock.elapsed(), self._plan(clock)
        threads = self.annealer.team.size
        if not self.running:
            is_split = size == 1 and most_parts(self.best.solution) > 1
            self.running = [self._begin(size, length) for _ in range(1 if is_split else threads)]
        first = self.running[0]
        parts = min(threads, most_parts(first.current)) if len(self.running) == 1 else 1
        length *= _CHILD_SHARE if size > 1 and first.parent is not None else 1
        moves = math.ceil(min(length / parts / _LEAST_CALLS, self._most_moves()))
        # An annealing that would not end in time cools by the clock.
        by_the_clock = self.seconds_a_call / max(clock.remaining() - self.seconds_a_call / 2, 1e-9)
        share = max(moves * parts / length, min(by_the_clock, 1.0) * (1 - first.progress))
        self.annealer.advance(self.running, parts, moves, share, self.stream)
        self.moves += moves * parts * len(self.running)
        for annealing in self.running:
            if _is_better(annealing.best, self.best):
                self.best, self.improved_at, self.agreeing = annealing.best, self.moves, 0
        if first.progress > 1 - 1e-9:
            for annealing in self.running:
                self._take_in(annealing)
            self.running = []
            if size > 1 and self.idle_children >= _IDLE_CHILDREN * len(self.population):
                self.population, self.idle_children = [self.best], 0
        self.seconds_a_call = clock.elapsed() - began

    def _usual_budget(self) -> float:
        stops = len(self.annealer.model)
        usual = min(_USUAL_BUDGET * self._effort(), _LARGEST_USUAL_BUDGET)
        return max(usual, _LEAST_USUAL_BUDGET * stops)

    def _effort(self) -> float:
        """Return the number of stops by which moves are allotted."""
        stops = len(self.annealer.model)
        return max(stops * min(1.0, stops / _SMALL), _LEAST_EFFORT)

    def _plan(self, clock: Clock) -> tuple[int, float]:
        """Return the size of the population, and the moves for each of its first individuals."""
        model, threads, budget = self.annealer.model, self.annealer.team.size, self._usual_budget()
        if clock.timed:
            rate = _MOVES_A_SECOND_WITH_HOURS if model.travel.timed else _MOVES_A_SECOND
            budget = max(clock.limit * rate * threads, 1.0)
        # Size and length grow together, each as the square root of the budget.
        ample = _AMPLE_WITH_HOURS if model.travel.timed else _AMPLE
        shortest = self._effort() * min(_SHORTEST * max(1.0, len(model) / 100) ** 4, ample)
        size = int(math.sqrt(_SMALLEST_POPULATION * _FIRST_SHARE * budget / shortest))
        if size < _SMALLEST_POPULATION:
            # On a quick machine too, the clock should be what ends a lone annealing.
            return 1, budget * (3 if clock.timed else 1)
        size = min(size, _LARGEST_POPULATION)
        return size, min(_FIRST_SHARE * budget / size, shortest * _LONGEST)

    def _most_moves(self) -> float:
        """Return the moves in a call. With hours, they take longer in long routes."""
        model = self.annealer.model
        route = np.bincount(self.best.solution[0])[1:].max(initial=0) * model.travel.timed
        return float((_MOST_MOVES_A_CALL + len(model)) / (1 + route / 100))

    def _begin(self, size: int, length: float) -> Annealing:
        model, weights = self.annealer.model, self.annealer.weights()
        cooler = min(1.0, length / len(model) / _MOVES_A_STOP_TO_MELT)
        warm = max(_CHILD_TEMPERATURE * cooler, LAST_TEMPERATURE)
        if self.start is not None:
            solution, self.start = self.start, None
            return Annealing(solution.copy(), weights, warm)
        if len(self.population) < size:
            hot = max(_FIRST_TEMPERATURE * cooler, LAST_TEMPERATURE)
            return Annealing(self.greedy.solution.copy(), weights, hot)
        draws = generator(self.stream)
        ours, theirs = np.resize(draws.permutation(len(self.population)), 2)
        parents = self.population[ours].solution, self.population[theirs].solution
        return Annealing(exchange_routes(model, *parents, draws), weights, warm, int(ours))

    def _take_in(self, annealing: Annealing) -> None:
        """A child replaces its first parent if it is better, and is like no other member."""
        found, parent = annealing.best, annealing.parent
        if parent is None:
            self.population.append(found if found.cost < math.inf else self.greedy)
            self.agreeing += not _is_better(self.best, found)
        elif _is_better(found, self.population[parent]) and all(
            _is_better(found, other) or _is_better(other, found) for other in self.population
        ):
            self.population[parent], self.idle_children = found, 0
        else:
            self.idle_children += 1


def _is_better(one: Individual, other: Individual) -> bool:
    return one.cost < other.cost and not math.isclose(one.cost, other.cost, rel_tol=1e-11)
