"""Genetic programming (Koza, 1992) with (μ + λ) survival, parsimony pressure and restarts.

Bloat is held back by a penalty for size, and by ranking on cost and size together (Fonseca and
Fleming, 1993; Bleuler and others, 2001). Clearing (Pétrowski, 1996) limits how many programs share
one score. When the search stalls even so, it restarts with twice the population.

Part of each generation goes to fitting the constants of good programs, and to pruning the best.
"""

import numpy as np

from geospiza.algorithms.algorithm import Setup
from geospiza.algorithms.gp.breeding import Breeder
from geospiza.algorithms.gp.constant_fitting import ConstantFits
from geospiza.algorithms.gp.pruning import Pruning
from geospiza.algorithms.gp.smallest import ROUNDING
from geospiza.core.arrays import Floats, Genomes, Indices, bytes_per_row, concatenate
from geospiza.core.jit import kernel
from geospiza.core.pool import Pool
from geospiza.core.ranking import is_better

_LARGEST_POPULATION, _MOST_BYTES = 3200, 2**25
# A run has stalled after so many generations without a relative gain of this size.
_PATIENCE, _LEAST_GAIN = 60, 0.03
# A restart needs about as long as the last run took, so none comes after this share of the budget.
_LAST_RESTART = 0.75
_SHARE_ALIKE = 0.2
# More weight on the rank by cost alone converges sooner, and keeps fewer small programs.
_WEIGHT_OF_RANK = 0.1
# The relative gain that each further node must bring. More gives smaller and rougher programs.
_PARSIMONY = 0.01
# The best is pruned once it has led for so many generations, or this share of the budget is spent.
_AGE_TO_PRUNE, _LAST_SHARE = 5, 0.95
_MOST_GENERATIONS_PAST_TARGET = 64
# The share of a generation that fits of constants may take from the search for better shapes.
_SHARE_FITTED = 0.4


class ProgramSearch:
    """The search under way.

    Attributes
    ----------
    width
        How many pruned programs to try at once.
    parents
        In order of standing, and None at each fresh start.
    batch
        The `pruned` programs, then the steps of the `fits`, then the children.
    scale
        The size of cost to which gains are relative.
    is_on_target, past_target
        Whether the run waits only for pruning, and for how many generations it has.
    """

    def __init__(self, setup: Setup, population: int, width: int) -> None:
        self.layout, self.stream = setup.layout, setup.stream
        self.population, self.width = population, width
        self.breeder, self.fits = Breeder(setup), ConstantFits(setup.layout, setup.stream)
        self.pruning, self.pruned = Pruning(setup.layout), 0
        self.batch = setup.first_batch(population)
        self.parents: Pool | None = None
        self.best, self.first_cost, self.scale = (np.inf, np.inf), np.inf, 0.0
        self.generation = self.improved = self.past_target = 0
        self.spent, self.is_on_target, self.has_been_told = 0.0, False, False

    def simplify(self) -> bool:
        """Give the next generation to pruning, and return whether any is left to do."""
        has_time = self.past_target < _MOST_GENERATIONS_PAST_TARGET
        self.is_on_target = has_time and not self.pruning.is_done
        return self.is_on_target

    # Costs may be huge or infinite, whatever the user's `np.seterr` says.
    @np.errstate(all="ignore")
    def ask(self) -> Genomes:
        if not self.has_been_told:
            return self.batch
        is_due = self.is_on_target or self.pruning.age >= _AGE_TO_PRUNE or self.spent >= _LAST_SHARE
        parts = [self.pruning.ask(self.width)] if is_due and not self.pruning.is_done else []
        self.pruned = len(parts[0][0]) if parts else 0
        if self.is_on_target and parts:
            self.fits.under_way.clear()
        elif self.parents is None:
            parts.append(self.layout.sample(self.stream, self.population))
        else:
            parts += self.fits.ask(
                self.parents, _PARSIMONY * self.scale, _SHARE_FITTED * self.population
            )
            count = max(self.population - sum(len(part[0]) for part in parts), self.population // 2)
            parts.append(self.breeder.children(self.parents.genomes, count))
        self.batch = concatenate(*parts) if len(parts) > 1 else parts[0]
        return self.batch

    @np.errstate(all="ignore")
    def tell(self, costs: Floats, violations: Floats, spent: float) -> None:
        told = Pool(self.batch, costs, violations)
        if self.pruned:
            self.pruning.tell(told.take(np.arange(self.pruned)))
        self.pruning.consider(told)
        self._survive(self.fits.tell(told, self.pruned))
        self.pruning.age += 1
        self.generation, self.spent, self.has_been_told = self.generation + 1, spent, True
        self.past_target, self.is_on_target = (self.past_target + 1) * self.is_on_target, False
        is_stalled = self.generation - self.improved > max(_PATIENCE, self.improved)
        if is_stalled and spent < _LAST_RESTART:
            self._restart()

    def current_population(self) -> Pool | None:
        return self.parents

    @np.errstate(all="ignore")
    def adopt(self, migrants: Pool) -> None:
        """Let evaluated individuals compete with the parents."""
        self.pruning.consider(migrants)
        self._survive(migrants)

    def _survive(self, newcomers: Pool) -> None:
        """Choose the next parents. Newcomers win ties."""
        field = newcomers if self.parents is None else newcomers.join(self.parents)
        costs, violations = field.costs, field.violations
        sizes = self.layout.count_nodes(field.genomes)
        by_cost = np.lexsort((sizes, costs, violations))
        self._note_progress(costs.item(by_cost[0]), violations.item(by_cost[0]))
        order = np.lexsort((sizes, costs + _PARSIMONY * self.scale * sizes, violations))
        tally, standings = np.zeros(sizes.max() + 1, np.int64), np.empty(len(order))
        most_alike = _SHARE_ALIKE * self.population
        _rank(costs, violations, sizes, by_cost, order, most_alike, tally, standings)
        self.parents = field.take(order[standings[order].argsort(kind="stable")[: self.population]])

    def _note_progress(self, cost: float, violation: float) -> None:
        """Count a gain only if it is more than the polishing of a wrong program."""
        if not np.isfinite(self.first_cost):
            self.first_cost = cost
        self.scale = min(abs(cost), abs(self.first_cost - cost)) if np.isfinite(cost) else 0.0
        if is_better(cost + _LEAST_GAIN * self.scale, violation, *self.best):
            self.best, self.improved = (cost, violation), self.generation

    def _restart(self) -> None:
        most = min(_LARGEST_POPULATION, _MOST_BYTES // bytes_per_row(self.batch))
        self.population = max(self.population, min(2 * self.population, most))
        self.parents, self.best, self.first_cost = None, (np.inf, np.inf), np.inf
        self.generation = self.improved = 0
        self.fits = ConstantFits(self.layout, self.stream)


@kernel
def _rank(
    costs: Floats,
    violations: Floats,
    sizes: Indices,
    by_cost: Indices,
    by_penalised_cost: Indices,
    most_alike: float,
    tally: Indices,
    standings: Floats,
) -> None:
    """Give each row a standing that is the lower the better.

    It counts the better rows that are no larger, plus a share of all the better rows, so small
    programs live on as parts for later ones. Rows past `most_alike` with one score come last.
    """
    alike, before = -1, by_cost[0]
    for rank in range(len(costs)):
        row = by_cost[rank]
        same = abs(costs[row] - costs[before]) <= ROUNDING * abs(costs[before])
        alike, before = alike + 1 if same and violations[row] == violations[before] else 0, row
        if violations[row] > 0 or costs[row] == np.inf:
            standings[row] = 3.0 * len(costs) + rank
        else:
            standings[row] = 2.0 * len(costs) + alike if alike >= most_alike else 0.0
    counted = 0
    for row in by_penalised_cost:
        if standings[row] == 0:
            standings[row] = _WEIGHT_OF_RANK * counted
            for size in range(sizes[row] + 1):
                standings[row] += tally[size]
            tally[sizes[row]] += 1
            counted += 1
