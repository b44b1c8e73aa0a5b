"""The memetic search: when the walk starts again, from where, and how hot it is.

The first walk only descends. On a string, more descents from random starts follow, and their ends
show which genes belong together. Then the walk is heated, and cools as the budget is spent. When it
stalls, its best joins the elites, and the best of a batch of their children starts the next.
"""

import math

import numpy as np

from geospiza.algorithms.algorithm import Setup
from geospiza.algorithms.memetic.forecast import new_forecast
from geospiza.algorithms.memetic.ledger import MOST_REMEMBERED, SCORED, enter_new, new_ledger
from geospiza.algorithms.memetic.linkage import linked_genes
from geospiza.algorithms.memetic.moves import (
    GRAFT,
    INSERT,
    MOST_LINKED,
    REVERSE,
    SET,
    SWAP,
    Terrain,
)
from geospiza.algorithms.memetic.propose import propose
from geospiza.algorithms.memetic.step import LONGEST_REST, step
from geospiza.algorithms.memetic.walker import new_walker
from geospiza.core.arrays import Array, Floats, Genomes
from geospiza.core.pool import Pool
from geospiza.core.random import generator
from geospiza.core.ranking import best_row, is_better
from geospiza.operators.permutation_crossover import PartiallyMapped
from geospiza.operators.variation import Variation
from geospiza.spaces.genes import Genes, Kind

_ELITES, _MOST_DONORS = 4, 64
# Shares of a round: the most that descents may take, and the cold end spent on the best.
_DESCENDING, _POLISHING = 0.3, 0.1
# A round starts at full heat if it can afford so many times the neighbours of a solution.
_SWEEPS_FOR_FULL_HEAT, _COOLING = 100, 0.1
_FIRST_ROUND, _LONG_ROUND = 2048, 200_000


class MemeticState:
    """A memetic search under way.

    Attributes
    ----------
    starts, indices
        The candidates for the walk's next start, if it is due one, and their ledger entries.
    sweep
        The steps that it would take to try every neighbour.
    """

    def __init__(self, setup: Setup, width: int) -> None:
        self.genes = genes = setup.layout.blocks[0]
        self.stream, self.dtype = setup.stream, genes.dtype
        is_order, size = genes.kind is Kind.PERMUTATION, genes.size
        labels = np.arange(genes.high.max() + 1)
        if is_order:
            labels = setup.layout.identity([labels[None]])[0][0]
        self.solutions = _count_solutions(genes, labels)
        self.width = width = min(width, self.solutions)
        first = setup.first_batch(width)[0].astype(np.int32)
        useful = min(MOST_REMEMBERED, self.solutions)
        self.capacity, self.known = max(useful, 2 * len(first)), 0
        self.ledger = new_ledger(self.capacity, size, labels, self.stream)
        self.terrain = Terrain(is_order, genes.high + 1, first[:0].copy(), first[:0].copy())
        self.forecast = new_forecast(max(size, len(labels), MOST_LINKED))
        self.walker = new_walker(size, width, [SWAP, INSERT, REVERSE] if is_order else [SWAP, SET])
        self.variation = Variation(setup.layout, PartiallyMapped() if is_order else None, 1.0, [])
        self.neighbours = size * size if is_order else max(1, int(genes.high.sum()))
        self.sweep = self.neighbours // width + 1
        self.elites = Pool([first[:0]], np.empty(0), np.empty(0))
        self.budget, self.told, self.descending, self.polishing = setup.budget, 0, True, False
        self._offer(first, fixed=len(setup.initial[0]))

    def ask(self) -> Genomes:
        if self.starts is not None:
            return [self.starts.astype(self.dtype)]
        rows = min(self.width, self._room())
        propose(self.walker, self.terrain, self.ledger, self.forecast, rows, self.stream)
        self.known += rows
        return [self.walker.batch[:rows].astype(self.dtype)]

    def tell(self, costs: Floats, violations: Floats, spent: float) -> None:
        self.told += len(costs)
        if self.starts is not None:
            entries, indices = self.ledger.entries, self.indices
            entries["cost"][indices], entries["violation"][indices] = costs, violations
            entries["stage"][indices] = SCORED
            self._place(Pool([self.starts], costs, violations))
            self.starts = None
            return
        length, share = self._round(spent)
        was_polishing, self.polishing = self.polishing, share > 1 - _POLISHING
        heat = min(1, length / (_SWEEPS_FOR_FULL_HEAT * self.neighbours)) * _COOLING**share
        heat = 0.0 if self.polishing or self.descending else heat
        parts = self.walker, self.terrain, self.ledger, self.forecast
        stalled = step(*parts, costs, violations, heat, self.sweep + 3, self.stream)
        if self.polishing and not was_polishing:
            self._place(self._enrol())
        elif self.descending:
            if stalled > self.sweep // (4 if self.terrain.is_order else 1) + 2:
                self._end_descent(share)
        elif stalled > 4 * self.sweep + min(200, length / 500):
            self._breed()

    def adopt(self, migrants: Pool) -> None:
        """Add individuals from elsewhere to the elites, and walk on from one that beats them."""
        elites = self._enrol()
        arrivals = Pool([migrants.genomes[0].astype(np.int32)], migrants.costs, migrants.violations)
        self.elites = best = elites.join(arrivals).best(_ELITES)
        if is_better(best.costs[0], best.violations[0], elites.costs[0], elites.violations[0]):
            self._place(best)

    def _round(self, spent: float) -> tuple[float, float]:
        """Return the length of this round of cooling, and the share of it that has passed."""
        if not spent:
            # With no end in sight, each round is twice as long as the last.
            length = 1 << (self.told + _FIRST_ROUND).bit_length() - 1
            return length, (self.told + _FIRST_ROUND) / length - 1
        total = self.budget or self.told / spent
        rounds = max(1, total // max(_LONG_ROUND, 2 * _SWEEPS_FOR_FULL_HEAT * self.neighbours))
        return total / rounds, spent * rounds % 1

    def _room(self) -> int:
        """Return how many solutions are untried, first emptying a ledger that is full."""
        if self.solutions > self.capacity and self.known + self.width > self.capacity:
            self.ledger.entries.fill(0)
            self.known = 0
        return self.solutions - self.known

    def _offer(self, genomes: Array, fixed: int = 0, kind: int = SWAP, kicks: int = 0) -> None:
        """Make `genomes`, changed until they are new, the candidates for the next start."""
        indices, room = np.empty(len(genomes), np.int64), self._room()
        rows, added = enter_new(
            self.ledger, self.terrain, genomes, fixed, kind, kicks, room, indices, self.stream
        )
        self.starts: Array | None = genomes[:rows]
        self.indices, self.known = indices[:rows], self.known + added

    def _place(self, pool: Pool) -> None:
        """Start the walk from the best of `pool`."""
        walker, row = self.walker, best_row(pool.costs, pool.violations)
        status = walker.status
        walker.genome[:] = walker.best[:] = pool.genomes[0][row]
        status["cost"] = status["best_cost"] = pool.costs[row]
        status["violation"] = status["best_violation"] = pool.violations[row]
        status["stalled"] = status["idle"] = status["leads"] = 0
        walker.moved[:] = status["steps"] - LONGEST_REST

    def _enrol(self) -> Pool:
        """Let the walk's best compete for a place among the elites, and return them."""
        status, best = self.walker.status, self.walker.best
        found = Pool([best[None]], status["best_cost"], status["best_violation"])
        others = self.elites.take(np.flatnonzero((self.elites.genomes[0] != best).any(axis=1)))
        self.elites = found.join(others).best(_ELITES)
        return self.elites

    def _end_descent(self, share: float) -> None:
        """Begin another descent if a string can afford four or more; otherwise turn on the heat."""
        elites, terrain = self._enrol(), self.terrain
        donors = np.concatenate([terrain.donors, self.walker.best[None]])
        self.terrain = terrain._replace(donors=donors)
        affordable = share < _DESCENDING * min(1, len(donors) / 4)
        if affordable and not terrain.is_order and len(donors) < _MOST_DONORS:
            self._offer(self.genes.sample(self.stream, self.width).astype(np.int32))
            return
        if len(donors) > 1:
            self.terrain = self.terrain._replace(links=linked_genes(donors))
            self.walker.kinds["allowed"][GRAFT] = 1
        self.descending = False
        self._place(elites)

    def _breed(self) -> None:
        """Cross two elites many times, and kick the children with the moves that pay best."""
        elites = self._enrol().genomes[0].astype(self.dtype)
        pair = generator(self.stream).permutation(len(elites))[:2]
        picks = np.resize(pair, len(self.variation.picks_for(self.width)))
        children = np.empty((self.width, self.genes.size), self.dtype)
        self.variation.cross([elites], picks, [children], self.stream)
        kind = int(self.walker.kinds["share"].argmax()) if self.terrain.is_order else SET
        kicks = min(max(self.genes.size // 7, 3), 8)
        self._offer(children.astype(np.int32), kind=kind, kicks=kicks)


def _count_solutions(genes: Genes, labels: Array) -> int:
    """Return the number of solutions, or if that is huge any huge number."""
    huge, total = 2**62, 1
    if genes.kind is not Kind.PERMUTATION:
        return min(huge, math.prod((genes.high[genes.high > 0][:62] + 1).tolist()))
    placed = 0
    for copies in np.bincount(labels).tolist():
        placed += copies
        total *= math.comb(placed, copies)
        if total > huge:
            return huge
    return total
