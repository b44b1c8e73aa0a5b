"""The memetic search: when the walk starts again, from where, and how hot it is.

The first walk only descends, and shows whether an order's landscape is rugged or flat. If there
is time, more descents from random starts follow; on a string their ends show which genes belong
together. Then the walk is heated, and cools as the budget is spent. When it stalls, its best joins
the elites, and the best of a batch of their children starts the next.
"""

from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from geospiza.algorithms.algorithm import Setup
from geospiza.algorithms.generation_plan import GenerationPlan, Phase
from geospiza.algorithms.memetic.forecast import Forecast, new_forecast
from geospiza.algorithms.memetic.ledger import (
    MOST_REMEMBERED,
    SCORED,
    Ledger,
    enter_new,
    new_ledger,
)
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
from geospiza.algorithms.memetic.strand import Strand
from geospiza.algorithms.memetic.temper import FLAT, RUGGED, STRING, Temper
from geospiza.algorithms.memetic.walker import Walker, new_walker
from geospiza.core.arrays import Array, Floats, Genomes
from geospiza.core.pool import Pool
from geospiza.core.random import generator
from geospiza.core.ranking import best_row, is_better
from geospiza.operators.permutation_crossover import Cycle
from geospiza.operators.variation import Variation
from geospiza.spaces.genes import Kind

_ELITES, _MOST_DONORS = 6, 64
# The share of a round, its cold end, that is spent on the best.
_POLISHING = 0.04
# A round starts at full heat if it can afford so many times the neighbours of a solution.
_SWEEPS_FOR_FULL_HEAT, _SWEEPS_IN_A_ROUND = 20, 200
_FIRST_ROUND, _LONG_ROUND = 2048, 200_000
_STEERINGS_IN_A_ROUND = 50
_TIES_WHEN_FLAT = 0.1
_MOST_IN_STRINGS = 0.75
# A gene has so few neighbours that a string's walk is given these evaluations besides.
_STRING_STALL = 6400
# Every other walk on a string is this cold: under a tight limit, gains are far below the scale.
_CHILL = 0.02


class MemeticState:
    """A memetic search under way.

    Attributes
    ----------
    starts, indices
        The candidates for the walk's next start, if it is due one, and their ledger entries.
    is_ordered
        Whether orders are enough of the genes to set how the walk behaves.
    sweep
        The steps that it would take to try every neighbour.
    last_rows
        The solutions left untried, once they are too few for a batch.
    forgotten
        How many solutions had been tried when the ledger was last emptied.
    chilled
        Whether this walk is one of the cold ones.
    thrifty
        Whether evaluations are so cheap that little time should go on choosing them.
    """

    starts: Array | None
    indices: Array

    def __init__(self, setup: Setup, width: int, thrifty: bool) -> None:
        self.layout, self.stream = setup.layout, setup.stream
        self.strand = strand = Strand(setup.layout)
        size, labels = strand.size, strand.labels
        self.is_ordered = strand.strings < _MOST_IN_STRINGS * size
        self.width = width = min(width, strand.solutions)
        first = strand.join(setup.first_batch(width))
        useful = min(MOST_REMEMBERED, strand.solutions)
        self.last_rows: int | None = None
        self.capacity, self.forgotten = max(useful, 2 * len(first)), 0
        self.ledger = new_ledger(self.capacity, size, labels, self.stream)
        scales = int(np.diff(strand.spans).max()).bit_length() + 1
        self.terrain = Terrain(
            strand.strings, strand.spans, strand.counts, first[:0].copy(), first[:0].copy(), scales
        )
        self.forecast = new_forecast(max(len(labels), MOST_LINKED))
        kinds = [SWAP, *[INSERT, REVERSE] * (strand.strings < size), *[SET] * bool(strand.strings)]
        self.walker = new_walker(size, len(labels), width, kinds)
        self.variation = Variation(setup.layout, None, 1.0, [])
        self.variation.crossovers = [
            replace(one, operator=Cycle()) if one.genes.kind is Kind.PERMUTATION else one
            for one in self.variation.crossovers
        ]
        self.sweep = strand.neighbours // width + 1
        self.elites = Pool([first[:0]], np.empty(0), np.empty(0))
        self.temper, self.thrifty = RUGGED if self.is_ordered else STRING, thrifty
        self.chilled = False
        self.budget, self.descending, self.polishing = setup.budget, True, False
        self.walker.status["patience"] = self.sweep + 3
        self.batch = Pool(strand.split(first[:width]), np.zeros(width), np.zeros(width))
        self._offer(first, fixed=len(setup.initial[0]))

    @property
    def status(self) -> Any:
        """The walk's one record."""
        return self.walker.status[0]

    def generation_plan(self) -> GenerationPlan:
        """The steps of the walk, which end when it is due to be steered."""
        return self._plan

    @cached_property
    def _plan(self) -> GenerationPlan:
        batch, parts = self.batch, self._parts()
        ask = [
            partial(propose, *parts, self.width, self.stream),
            *self.strand.splitting_calls(self.walker.batch, batch.genomes),
        ]
        tell = [partial(step, *parts, batch.costs, batch.violations, self.stream)]
        return GenerationPlan(
            [Phase(ask, batch, tell)], np.zeros(1, int), self.walker.status["ended"]
        )

    def ask(self) -> Genomes:
        if self.starts is not None:
            return self.strand.split(self.starts)
        if self.last_rows is None:
            return self._plan.ask()
        propose(*self._parts(), self.last_rows, self.stream)
        self.last_rows, rows = 0, self.last_rows
        return self.strand.split(self.walker.batch[:rows])

    def tell(self, costs: Floats, violations: Floats, spent: float) -> None:
        if self.starts is not None:
            entries, indices = self.ledger.entries, self.indices
            entries["cost"][indices], entries["violation"][indices] = costs, violations
            entries["stage"][indices] = SCORED
            self._place(Pool([self.starts], costs, violations))
            self.starts = None
            self._steer(spent)
        elif self.last_rows is None:
            self._plan.tell(costs, violations)
            if self.status["steps"] >= self.status["due"]:
                self._steer(spent)

    def _parts(self) -> tuple[Walker, Terrain, Ledger, Forecast, Temper]:
        temper = self.temper
        if self.thrifty:
            temper = temper._replace(rivals_anywhere=3.0, rivals_at_one_place=2.0, restlessness=0.0)
        return self.walker, self.terrain, self.ledger, self.forecast, temper

    def _steer(self, spent: float) -> None:
        """Set the heat, start again if it is time to, and say when to look next."""
        status = self.status
        length, share = self._round(spent)
        was_polishing, self.polishing = self.polishing, share > 1 - _POLISHING
        if self.polishing and not was_polishing:
            self._place(self._enrol())
        elif status["stalled"] >= self._longest_stall(length):
            self._end_descent(share) if self.descending else self._breed()
        heat = (
            min(1, length / (_SWEEPS_FOR_FULL_HEAT * self.strand.neighbours))
            * self.temper.cooling**share
        )
        heat *= _CHILL if self.chilled else 1
        status["heat"] = 0.0 if self.polishing or self.descending else heat
        steps = 0
        if self.starts is None:
            room = self._room()
            self.last_rows = room if room < self.width else None
            until_stall = self._longest_stall(length) - status["stalled"]
            steps = min(
                until_stall, int(length) // (_STEERINGS_IN_A_ROUND * self.width), room // self.width
            )
        status["due"], status["ended"] = status["steps"] + steps, steps <= 1

    def _longest_stall(self, length: float) -> int:
        """Return the steps without a gain that end a walk."""
        if self.descending:
            return self.sweep // (4 if self.is_ordered else 1) + 3
        extra = 0 if self.is_ordered else min(_STRING_STALL, length / 16) / self.width
        return int(self.temper.stall * self.sweep + extra) + 1

    def adopt(self, migrants: Pool) -> None:
        """Add individuals from elsewhere to the elites, and walk on from one that beats them."""
        elites = self._enrol()
        arrivals = Pool([self.strand.join(migrants.genomes)], migrants.costs, migrants.violations)
        self.elites = best = elites.join(arrivals).best(_ELITES)
        if is_better(best.costs[0], best.violations[0], elites.costs[0], elites.violations[0]):
            self._place(best)

    def _round(self, spent: float) -> tuple[float, float]:
        """Return the length of this round of cooling, and the share of it that has passed."""
        told = int(self.status["tried"])
        if not spent:
            # With no end in sight, each round is twice as long as the last.
            length = 1 << (told + _FIRST_ROUND).bit_length() - 1
            return length, (told + _FIRST_ROUND) / length - 1
        total = self.budget or told / spent
        rounds = max(1, total // max(_LONG_ROUND, _SWEEPS_IN_A_ROUND * self.strand.neighbours))
        return total / rounds, spent * rounds % 1

    def _room(self) -> int:
        """Return how many solutions are untried, first emptying a ledger that is full."""
        tried = int(self.status["tried"])
        if (
            self.strand.solutions > self.capacity
            and tried - self.forgotten + self.width > self.capacity
        ):
            self.ledger.entries.fill(0)
            self.forgotten = tried
        return min(self.strand.solutions, self.capacity) - (tried - self.forgotten)

    def _offer(self, genomes: Array, fixed: int = 0, kind: int = SWAP, kicks: int = 0) -> None:
        """Make `genomes`, changed until they are new, the candidates for the next start."""
        indices, room = np.empty(len(genomes), np.int64), self._room()
        rows, added = enter_new(
            self.ledger, self.terrain, genomes, fixed, kind, kicks, room, indices, self.stream
        )
        self.starts, self.indices = genomes[:rows], indices[:rows]
        self.status["tried"] += added
        self.status["ended"] = True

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
        """Begin another descent if four or more can be afforded; otherwise turn on the heat."""
        elites, terrain, status = self._enrol(), self.terrain, self.status
        donors = np.concatenate([terrain.donors, self.walker.best[None]])
        self.terrain = terrain._replace(donors=donors)
        if self.is_ordered and status["ties"] > _TIES_WHEN_FLAT * status["tried"]:
            self.temper = FLAT
        self.__dict__.pop("_plan", None)
        affordable = share < self.temper.descending * min(1, len(donors) / 4)
        if affordable and len(donors) < _MOST_DONORS:
            self._offer(self.strand.join(self.layout.sample(self.stream, self.width)))
            return
        if len(donors) > 1 and not self.is_ordered:
            self.terrain = self.terrain._replace(links=linked_genes(donors[:, : terrain.strings]))
            self.walker.kinds["allowed"][GRAFT] = 1
        self.descending = False
        self._place(elites)

    def _breed(self) -> None:
        """Cross two elites many times, and kick the children with the moves that pay best."""
        elites, strand = self._enrol().genomes[0], self.strand
        pair = generator(self.stream).permutation(len(elites))[:2]
        picks = np.resize(pair, len(self.variation.picks_for(self.width)))
        children = [np.empty_like(block) for block in self.batch.genomes]
        self.variation.cross(strand.split(elites), picks, children, self.stream)
        kind = int(self.walker.kinds["share"].argmax()) if self.is_ordered else SET
        self.chilled = not (self.chilled or self.is_ordered)
        kicks = min(max(strand.size // 7, 3), 8)
        self._offer(strand.join(children), kind=kind, kicks=kicks)
