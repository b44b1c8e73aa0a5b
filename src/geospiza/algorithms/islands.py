"""The island model (Tanese, 1989): searches side by side, which now and then trade their best."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from geospiza.algorithms.algorithm import Algorithm, Setup
from geospiza.algorithms.de import DE
from geospiza.algorithms.population import HasPopulation
from geospiza.algorithms.start import ability, offer, start_state
from geospiza.core.arrays import Floats, Genomes, concatenate, take
from geospiza.core.checks import one_of, store, whole
from geospiza.core.dominance import front_numbers, lexical_order
from geospiza.core.pool import Pool
from geospiza.core.random import spawn
from geospiza.core.ranking import FAILED, best_row, is_better

_DEFAULT_COUNT = 4
_MOST_ISLANDS = 10_000


@dataclass(frozen=True, kw_only=True)
class Islands:
    """Run algorithms side by side. A generation is one generation of each.

    Parameters
    ----------
    algorithms
        An algorithm for all the islands, or a list of them. None is the default algorithm. One
        whose state has no ``adopt`` method sends migrants, but takes none.
    count
        The number of islands, which take the algorithms in turn. By default one for each in a
        list, or else four.
    topology
        "ring": each island takes migrants from the one before. "full": from all the others.
    interval
        The generations between migrations.
    migrants
        How many solutions an island takes each time.

    Examples
    --------
    >>> import geospiza as gs
    >>> islands = Islands(algorithms=[gs.GA(population=20), gs.RandomSearch()], interval=5)
    >>> gs.maximize(sum, gs.Binary(20), algorithm=islands, target=20, seed=1).fun
    20.0
    """

    algorithms: Algorithm | Sequence[Algorithm | None] | None = None
    count: int | None = None
    topology: Literal["ring", "full"] = "ring"
    interval: int = 20
    migrants: int = 2

    def __post_init__(self) -> None:
        given, count = self.algorithms, self.count
        members = tuple(given) if isinstance(given, list | tuple) else (given,)
        if not members:
            raise ValueError("algorithms must not be empty")
        for one in members:
            if one is not None and (isinstance(one, type) or not isinstance(one, Algorithm)):
                raise TypeError(f"algorithms must be instances such as GA(), not {one!r}")
        if count is None:
            count = len(members) if isinstance(given, list | tuple) else _DEFAULT_COUNT
        store(
            self,
            algorithms=members,
            count=whole("count", count, len(members), _MOST_ISLANDS),
            topology=one_of("topology", self.topology, ("ring", "full")),
            interval=whole("interval", self.interval, least=1),
            migrants=whole("migrants", self.migrants, least=0),
        )

    def start(self, setup: Setup) -> "IslandsState":
        """Begin a search. The starting solutions go to the first island."""
        assert isinstance(self.algorithms, tuple)
        assert self.count is not None
        budget = setup.budget and max(1, setup.budget // self.count)
        islands = []
        for number, algorithm in zip(range(self.count), itertools.cycle(self.algorithms)):
            initial = take(setup.initial, slice(0 if number else None))
            own = replace(setup, stream=spawn(setup.stream), initial=initial, budget=budget)
            if isinstance(algorithm, DE):
                algorithm = algorithm.on_islands(own, self.count)
            islands.append(Island(algorithm, own, self.migrants))
        return IslandsState(self, islands)


class Island:
    """One search, and the `emigrants` that it would send."""

    def __init__(self, algorithm: Algorithm | None, setup: Setup, migrants: int) -> None:
        self.state, self.migrants = start_state(algorithm, setup), migrants
        self.asked = take(setup.initial, slice(0))
        self.emigrants: Pool | None = None
        self.is_exhausted = False

    def ask(self) -> Genomes:
        if not self.is_exhausted:
            self.asked = self.state.ask()
            self.is_exhausted = not len(self.asked[0])
        return self.asked

    def tell(self, costs: Floats, violations: Floats, spent: float) -> None:
        if not self.is_exhausted:
            self._consider(Pool(self.asked, costs, violations))
            self.state.tell(costs, violations, spent)

    def adopt(self, migrants: Pool) -> None:
        if len(migrants) and not self.is_exhausted:
            self._consider(migrants)
            offer(self.state, migrants)

    def _consider(self, pool: Pool) -> None:
        held = self.emigrants
        if held is not None and pool.costs.ndim == 1 and 0 < len(held) == self.migrants:
            row = best_row(pool.costs, pool.violations)
            newcomer = pool.costs.item(row), pool.violations.item(row)
            if not is_better(*newcomer, held.costs.item(-1), held.violations.item(-1)):
                return
        if self.migrants:
            self.emigrants = leaders(pool if held is None else pool.join(held), self.migrants)


def leaders(pool: Pool, count: int) -> Pool:
    """Return the best that have a value or, with several objectives, a spread of the front."""
    if pool.costs.ndim == 1:
        chosen = pool.best(count)
        return chosen.take(chosen.costs < FAILED)
    order = lexical_order(pool.costs, pool.violations)
    front = order[front_numbers(pool.costs, pool.violations, order)[order] == 0]
    front = front[(pool.costs[front] < FAILED).any(axis=1)]
    middles = (2 * np.arange(count) + 1) * len(front) // (2 * count)
    return pool.take(front[middles] if len(front) > count else front)


def _joined(pools: list[Pool]) -> Pool:
    costs = np.concatenate([pool.costs for pool in pools])
    violations = np.concatenate([pool.violations for pool in pools])
    return Pool(concatenate(*(pool.genomes for pool in pools)), costs, violations)


class IslandsState:
    """Islands under way. A batch is each island's batch in turn."""

    def __init__(self, settings: Islands, islands: list[Island]) -> None:
        self.settings, self.islands = settings, islands
        self.generation = 0

    def ask(self) -> Genomes:
        return concatenate(*(island.ask() for island in self.islands))

    def tell(self, costs: Floats, violations: Floats, spent: float) -> None:
        start = 0
        for island in self.islands:
            rows = slice(start, start + len(island.asked[0]))
            island.tell(costs[rows], violations[rows], spent)
            start = rows.stop
        self.generation += 1
        if self.generation % self.settings.interval == 0 and len(self.islands) > 1:
            self._migrate()

    def adopt(self, migrants: Pool) -> None:
        """Give evaluated individuals from elsewhere to the first island."""
        self.islands[0].adopt(migrants)

    def current_population(self) -> Pool | None:
        """Return the populations of the islands that keep one, in turn."""
        states = (ability(island.state, HasPopulation) for island in self.islands)
        pools = [pool for state in states if state and (pool := state.current_population())]
        return _joined(pools) if pools else None

    def _migrate(self) -> None:
        offers = [island.emigrants for island in self.islands]
        for number, island in enumerate(self.islands):
            is_ring = self.settings.topology == "ring"
            others = [offers[number - 1]] if is_ring else offers[:number] + offers[number + 1 :]
            if pools := [pool for pool in others if pool]:
                island.adopt(leaders(_joined(pools), self.settings.migrants))
