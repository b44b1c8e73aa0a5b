"""Fitting a program's real constants by local search (Topchy and Punch, 2001).

The objective is a black box, so the search is L-BFGS on finite differences, and each of its points
is an evaluation. A fit takes one step in each generation, and several are under way at once.
"""

import functools
from collections.abc import Iterator
from typing import cast

import numpy as np

from geospiza.algorithms.cmaes.gaussian import Score
from geospiza.algorithms.local.ask_and_tell import feasible_costs
from geospiza.algorithms.local.lbfgs import LBFGS
from geospiza.core.arrays import Array, Floats, Genomes, Indices
from geospiza.core.pool import Pool
from geospiza.core.random import Stream, generator
from geospiza.core.ranking import best_row, is_better
from geospiza.core.seen import Seen, digests
from geospiza.spaces.layout import Layout, Place
from geospiza.spaces.program import Program
from geospiza.spaces.trees.genes import TreeGenes

# A fit ends by trying its constants with so many decimal places, as 2.5 may beat 2.4999999997.
_DECIMALS = range(7)
# A step costs an evaluation for each constant, and more constants need more steps.
_MOST_CONSTANTS = 20
# Fitting a program much larger than the best mostly fits noise, for too little gain.
_MOST_EXTRA_NODES = 10
# This share of fits first add a coefficient, which breeding alone would seldom put in place.
_SHARE_EXTENDED = 0.5
# The parent to extend is at a uniform number to this power along the order of cost.
_BIAS_TO_BEST = 3
_MOST_STARTS, _REMEMBERED = 30, 2**15


class Constants:
    """The real constants of one individual, as a point in the cube from -1 to 1."""

    def __init__(self, layout: Layout, genomes: Genomes) -> None:
        self.genomes = genomes
        self.columns: dict[int, Indices] = {}
        found = []
        for at in layout.program_blocks:
            rules, tree = cast(TreeGenes, layout.blocks[at]).rules, genomes[at][0]
            nodes = np.flatnonzero(_are_real(layout, genomes, at))
            self.columns[at], own = 2 * nodes + 1, tree[2 * nodes].astype(np.intp)
            found.append([tree[2 * nodes + 1], rules.low[own], rules.high[own], rules.log[own]])
        values, self.low, self.high, log = np.concatenate(found, axis=1)
        self.log = log > 0
        start, low, high = scaled = np.array([values, self.low, self.high])
        np.log(scaled, out=scaled, where=self.log)
        self.middle, self.radius = low / 2 + high / 2, high / 2 - low / 2
        self.point: Floats = np.clip((start - self.middle) / self.radius, -1, 1)

    def values_at(self, points: Floats) -> Floats:
        """Return the constants that points of the cube stand for."""
        values = self.middle + self.radius * points
        return cast(Floats, np.exp(values, out=values, where=self.log))

    def individuals(self, values: Floats) -> Genomes:
        """Return a copy of the individual for each row of constants."""
        genomes = [block.repeat(len(values), axis=0) for block in self.genomes]
        values = np.minimum(np.maximum(values, self.low), self.high) + 0.0
        for at, columns in self.columns.items():
            genomes[at][:, columns], values = values[:, : len(columns)], values[:, len(columns) :]
        return genomes


class ConstantFit:
    """One individual's local search.

    Attributes
    ----------
    best
        The individual with the best constants so far.
    rival
        The score to beat. The fit gives up when it gains too slowly to get there.
    """

    def __init__(self, constants: Constants, start: Pool, rival: Score) -> None:
        self.constants, self.best, self.rival = constants, start, rival
        self.descent = LBFGS(constants.point, eager=True)
        self.first_cost, self.is_over = start.costs.item(), False

    @property
    def count(self) -> int:
        """The number of evaluations in its next step."""
        return self.descent.count or len(_DECIMALS)

    def ask(self) -> Genomes:
        """Return the individuals of its next step."""
        constants, descent = self.constants, self.descent
        if descent.count:
            return constants.individuals(constants.values_at(descent.rows(0, descent.count)))
        values = constants.values_at(descent.place).tolist()
        rounded = [[round(value, places) for value in values] for places in _DECIMALS]
        return constants.individuals(np.array(rounded))

    def tell(self, told: Pool) -> None:
        """Take their scores."""
        row, best = best_row(told.costs, told.violations), self.best
        if is_better(told.costs[row], told.violations[row], best.costs[0], best.violations[0]):
            self.best = told.take(np.array([row]))
        if not self.descent.count:
            self.is_over = True
            return
        self.descent.learn(told.costs, told.violations, self.rival)
        has_won = self.best.costs[0] < self.rival.cost
        self.is_over = not (self.descent.count or has_won)


class ConstantFits:
    """The fits under way, and the shapes of program that have had one."""

    def __init__(self, layout: Layout, stream: Stream) -> None:
        self.layout, self.stream, self.fitted = layout, stream, Seen(_REMEMBERED)
        self.under_way: list[ConstantFit] = []

    @functools.cached_property
    def places(self) -> list[Place]:
        """The programs that may hold real constants."""
        programs = [one for one in self.layout.places if isinstance(one.space, Program)]
        return [one for one in programs if _real_symbols(self.layout, one.block).any()]

    def ask(self, parents: Pool, penalty: float, room: float) -> list[Genomes]:
        """Begin fits until `room` rows are taken, and return each one's. A node costs `penalty`."""
        room -= sum(fit.count for fit in self.under_way)
        if room > 0 and self.places:
            self._begin(parents, penalty, room)
        return [fit.ask() for fit in self.under_way]

    def tell(self, told: Pool, row: int) -> Pool:
        """Take the fits' rows, from `row` on. Return the others, and what ended fits have found."""
        if not self.under_way:
            return told
        is_other, found = np.ones(len(told), bool), []
        for fit in self.under_way:
            rows = np.arange(row, row := row + fit.count)
            is_other[rows] = False
            fit.tell(told.take(rows))
            if fit.is_over and fit.best.costs[0] < fit.first_cost:
                found.append(fit.best)
        self.under_way = [fit for fit in self.under_way if not fit.is_over]
        return functools.reduce(Pool.join, [*found, told.take(is_other)])

    def _begin(self, parents: Pool, penalty: float, room: float) -> None:
        sizes = self.layout.count_nodes(parents.genomes)
        costs = feasible_costs(parents.costs + penalty * sizes, parents.violations)
        is_eligible = (costs < np.inf) & (sizes <= sizes[costs.argmin()] + _MOST_EXTRA_NODES)
        if not is_eligible.any():
            return
        parents, sizes = parents.take(is_eligible), sizes[is_eligible]
        for row, start in self._starts(parents, costs[is_eligible]):
            self.fitted.make_room(1)
            if not len(self.fitted.number(self._shapes(start.genomes))[1]):
                continue
            constants = Constants(self.layout, start.genomes)
            if len(constants.point) <= _MOST_CONSTANTS:
                rival = Score(0.0, parents.costs[sizes <= sizes[row]].min())
                self.under_way.append(ConstantFit(constants, start, rival))
                if (room := room - self.under_way[-1].count) <= 0:
                    return

    def _starts(self, parents: Pool, costs: Floats) -> Iterator[tuple[int, Pool]]:
        """Yield parents that have had no fit, mixed with good ones that have a new constant."""
        draws, genomes = generator(self.stream), parents.genomes
        has_reals = [_are_real(self.layout, genomes, p.block).any(axis=1) for p in self.places]
        is_waiting = np.any(has_reals, axis=0) & self.fitted.lacks(self._shapes(genomes))
        waiting, by_cost = (
            np.flatnonzero(is_waiting)[::-1].tolist(),
            costs.argsort(kind="stable"),
        )
        for _ in range(_MOST_STARTS):
            if waiting and draws.random() >= _SHARE_EXTENDED:
                yield waiting[-1], parents.take(np.array([waiting.pop()]))
                continue
            row = int(by_cost[int(len(parents) * draws.random() ** _BIAS_TO_BEST)])
            start, place = (
                parents.take(np.array([row])),
                self.places[draws.integers(len(self.places))],
            )
            (tree,) = start.genomes[place.block]
            if (extended := cast(Program, place.space).with_coefficient(tree, draws)) is not None:
                tree[:] = extended
                yield row, start

    def _shapes(self, genomes: Genomes) -> Array:
        return digests([genomes[at][:, ::2] for at in self.layout.program_blocks])


def _real_symbols(layout: Layout, block: int) -> Array:
    rules = cast(TreeGenes, layout.blocks[block]).rules
    is_real: Array = (rules.low < rules.high) & ~rules.whole
    return is_real


def _are_real(layout: Layout, genomes: Genomes, block: int) -> Array:
    """Return for each node whether it is a constant from a range of reals."""
    return _real_symbols(layout, block).take(genomes[block][:, ::2].astype(np.intp))
