"""The default for programs: genetic programming (Koza, 1992) with (μ + λ) survival and restarts.

It guards against the three ways in which such a search stalls. Duplicates are mutated again. Bloat
is held back by ranking on cost and size together (Fonseca and Fleming, 1993; Bleuler and others,
2001). Clearing (Pétrowski, 1996) limits how many programs share one score. When it stalls even so,
it restarts with twice the population.
"""

import numpy as np

from geospiza.algorithms.algorithm import Setup, State
from geospiza.core.arrays import Floats, Genomes, Indices, bytes_per_row, take
from geospiza.core.jit import kernel
from geospiza.core.pool import Pool
from geospiza.core.ranking import is_better
from geospiza.core.seen import Seen, digests
from geospiza.operators.selection import hold_tournaments
from geospiza.operators.tree_mutation import TreeMutation
from geospiza.operators.variation import Variation
from geospiza.spaces.genes import Kind
from geospiza.spaces.trees.genes import add_sizes

_POPULATION, _FEWEST, _MOST = 100, 16, 3200
# A small budget gets a smaller population, so that it lasts this many generations.
_FEWEST_GENERATIONS = 30
_MOST_BYTES = 2**25
_CROSSOVER_RATE = 0.9
_TOURNAMENT = 2
# The programs remembered, and how often a duplicate is mutated before it is let through.
_REMEMBERED, _RETRIES = 2**17, 3
# A run has stalled after so many generations without a relative gain of this size.
_PATIENCE, _LEAST_GAIN = 60, 0.03
# A restart needs about as long as the last run took, so none comes after this share of the budget.
_LAST_RESTART = 0.75
_SHARE_ALIKE = 0.2
# More weight on the rank by cost alone converges sooner, and keeps fewer small programs.
_WEIGHT_OF_RANK = 0.1


def start(setup: Setup, batch: int | None) -> State:
    """Begin a search that asks for `batch` solutions at a time, or with None as suits it."""
    affordable = _POPULATION if setup.budget is None else setup.budget // _FEWEST_GENERATIONS
    return ProgramSearch(setup, max(min(_POPULATION, affordable), batch or setup.workers, _FEWEST))


class ProgramSearch:
    """The search under way. `parents` is in order of standing, and None at each fresh start."""

    def __init__(self, setup: Setup, population: int) -> None:
        self.layout, self.stream, self.population = setup.layout, setup.stream, population
        self.variation = Variation(setup.layout, None, _CROSSOVER_RATE, None)
        blocks = enumerate(setup.layout.blocks)
        self.programs = [at for at, genes in blocks if genes.kind is Kind.PROGRAM]
        self.seen = Seen(_REMEMBERED)
        self.children = setup.first_batch(population)
        self.parents: Pool | None = None
        self.best, self.first_cost = (np.inf, np.inf), np.inf
        self.generation = self.improved = 0

    def ask(self) -> Genomes:
        if self.parents is not None:
            self._breed(self.parents)
        return self.children

    def tell(self, costs: Floats, violations: Floats, spent: float) -> None:
        self.adopt(Pool(self.children, costs, violations))
        self.generation += 1
        is_stalled = self.generation - self.improved > max(_PATIENCE, self.improved)
        if is_stalled and spent < _LAST_RESTART:
            self._restart()

    def current_population(self) -> Pool | None:
        return self.parents

    def adopt(self, newcomers: Pool) -> None:
        """Let evaluated individuals compete with the parents. Newcomers win ties."""
        field = newcomers if self.parents is None else newcomers.join(self.parents)
        sizes = np.zeros(len(field), np.int64)
        for block in self.programs:
            add_sizes(field.genomes[block], sizes)
        order = np.lexsort((sizes, field.costs, field.violations))
        costs, violations = field.costs[order], field.violations[order]
        self._note_progress(float(costs[0]), float(violations[0]))
        tally, standings = np.zeros(sizes.max() + 1, np.int64), np.empty(len(order))
        _rank(costs, violations, sizes[order], _SHARE_ALIKE * self.population, tally, standings)
        self.parents = field.take(order[standings.argsort(kind="stable")[: self.population]])

    def _note_progress(self, cost: float, violation: float) -> None:
        """Count a gain only if it is more than the polishing of a wrong program."""
        if not np.isfinite(self.first_cost):
            self.first_cost = cost
        scale = min(abs(cost), abs(self.first_cost - cost)) if np.isfinite(cost) else 0.0
        if is_better(cost + _LEAST_GAIN * scale, violation, *self.best):
            self.best, self.improved = (cost, violation), self.generation

    def _restart(self) -> None:
        most = min(_MOST, _MOST_BYTES // bytes_per_row(self.children))
        self.population = max(self.population, min(2 * self.population, most))
        self.children = self.layout.sample(self.stream, self.population)
        self.parents, self.best, self.first_cost = None, (np.inf, np.inf), np.inf
        self.generation = self.improved = 0

    def _breed(self, parents: Pool) -> None:
        picks, places = self.variation.picks_for(self.population), np.arange(float(len(parents)))
        hold_tournaments(places, np.zeros_like(places), _TOURNAMENT, picks, self.stream)
        self.children = [np.empty((self.population, b.shape[1]), b.dtype) for b in parents.genomes]
        self.variation.cross(parents.genomes, picks, self.children, self.stream)
        self.variation.mutate(self.children, self.stream)
        rows, mutants = np.arange(self.population), self.children
        for _ in range(_RETRIES):
            self.seen.make_room(len(rows))
            rows = np.delete(rows, self.seen.number(digests(mutants))[1])
            if not len(rows):
                return
            mutants = take(self.children, rows)
            for at in self.programs:
                TreeMutation(1.0).apply(self.layout.blocks[at], mutants[at], self.stream)()
                self.children[at][rows] = mutants[at]


@kernel
def _rank(
    costs: Floats,
    violations: Floats,
    sizes: Indices,
    most_alike: float,
    tally: Indices,
    standings: Floats,
) -> None:
    """Give rows, which come best first, a standing that is the lower the better.

    It counts the better rows that are no larger, plus a share of all the better rows, so small
    programs live on as parts for later ones. Rows past `most_alike` with one score come last.
    """
    alike = counted = 0
    for row in range(len(costs)):
        same = row > 0 and violations[row] == violations[row - 1]
        # Programs that compute the same in another order differ by rounding.
        same = same and abs(costs[row] - costs[row - 1]) <= 1e-12 * abs(costs[row - 1])
        alike = alike + 1 if same else 0
        if violations[row] > 0 or costs[row] == np.inf:
            standings[row] = 3.0 * len(costs) + row
        elif alike >= most_alike:
            standings[row] = 2.0 * len(costs) + alike
        else:
            standings[row] = _WEIGHT_OF_RANK * counted
            for size in range(sizes[row] + 1):
                standings[row] += tally[size]
            tally[sizes[row]] += 1
            counted += 1
