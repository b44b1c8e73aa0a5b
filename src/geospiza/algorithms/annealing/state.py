"""Simulated annealing's cooling schedule and restarts.

The search begins with a local descent, which ends early if an order's landscape proves flat.
Otherwise, if there is time, more descents from random starts follow; on a string their ends show
which genes are linked. Then annealing starts, and cools geometrically as the budget is spent. When
it stalls, its best solution joins the elites, and it restarts from the best of a batch of their
children, as a memetic algorithm does (Moscato, 1989).
"""

from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from geospiza.algorithms.algorithm import Setup
from geospiza.algorithms.annealing.chain import Chain, adapt_shares, new_chain
from geospiza.algorithms.annealing.encoding import FlatEncoding
from geospiza.algorithms.annealing.linkage import linked_genes
from geospiza.algorithms.annealing.metropolis import accept
from geospiza.algorithms.annealing.moves import (
    INSERT,
    MIX,
    REVERSE,
    SET,
    SWAP,
    Neighbourhood,
)
from geospiza.algorithms.annealing.propose import propose
from geospiza.algorithms.annealing.settings import (
    FLAT,
    LIGHT_SCREENING,
    LONG_RUGGED,
    RUGGED,
    STRING,
    AnnealingSettings,
)
from geospiza.algorithms.annealing.surrogate import MoveSurrogate, new_surrogate
from geospiza.algorithms.annealing.visited import (
    ABSENT,
    MOST_REMEMBERED,
    SCORED,
    VisitedTable,
    empty_entries,
    enter_new,
    new_visited_table,
)
from geospiza.algorithms.generation_plan import GenerationPlan, Phase
from geospiza.core.arrays import Array, Floats, Genomes
from geospiza.core.pool import Pool
from geospiza.core.random import generator
from geospiza.core.ranking import best_row, is_better
from geospiza.operators.permutation_crossover import Cycle
from geospiza.operators.variation import Variation
from geospiza.spaces.genes import Kind

_ELITES = 6
# Linkage is learned from the ends of so many descents.
_FEWEST_DONORS, _MOST_DONORS = 4, 64
# The share of a round of cooling, at its end, that is spent descending from the best solution.
_POLISHING = 0.08
# A sweep is as many evaluations as a solution has neighbours. A shorter round starts cooler.
_SWEEPS_FOR_FULL_TEMPERATURE, _SWEEPS_IN_A_ROUND = 20, 200
_FIRST_ROUND, _LONG_ROUND = 2048, 200_000
_UPDATES_IN_A_ROUND = 50
# An order counts as flat if this share of its neighbours tie, and a few more.
_TIES_WHEN_FLAT, _FEWEST_TIES = 0.1, 5
_LONG_ORDER = 200
# With this share of the genes in strings, the settings for strings apply.
_MOST_IN_STRINGS = 0.75
# A descent stalls after a sweep, or on an order after a part of one, and a few steps more.
_PARTS_OF_A_SWEEP, _EXTRA_STEPS = 4, 3
# A string has so few neighbours that a run on one may stall for these evaluations besides, up to
# a share of the round.
_STRING_STALL, _STRING_STALL_SHARE = 6400, 1 / 16
# Every other run on a string is this cold: under a tight limit, gains are far below the scale.
_COLD = 0.02
# A restart perturbs each child by one random move for so many genes, within limits.
_GENES_A_KICK, _FEWEST_KICKS, _MOST_KICKS = 7, 3, 8


class AnnealingState:
    """Simulated annealing under way.

    Attributes
    ----------
    starts, indices
        The candidates for a restart, if one is due, and their entries in the visited table.
    is_ordered
        Whether orders are enough of the genes to set how the chain behaves.
    sweep
        The steps that it would take to try every neighbour.
    last_rows
        The solutions left untried, once they are too few for a batch.
    forgotten
        How many solutions had been tried when the visited table was last emptied.
    last_update
        The step at which the schedule was last updated.
    is_cold
        Whether this run is one of the cold ones.
    cheap
        Whether evaluations are so cheap that little time should go on choosing them.
    """

    starts: Array | None
    indices: Array

    def __init__(self, setup: Setup, width: int, cheap: bool) -> None:
        self.layout, self.stream = setup.layout, setup.stream
        self.encoding = encoding = FlatEncoding(setup.layout)
        size, labels = encoding.size, encoding.labels
        self.is_ordered = encoding.strings < _MOST_IN_STRINGS * size
        self.width = width = min(width, encoding.solutions)
        first = encoding.join(setup.first_batch(width))
        useful = min(MOST_REMEMBERED, encoding.solutions)
        self.last_rows: int | None = None
        self.capacity, self.forgotten = max(useful, 2 * len(first)), 0
        self.visited = new_visited_table(self.capacity, size, labels, self.stream)
        scales = int(np.diff(encoding.spans).max()).bit_length() + 1
        self.moves = Neighbourhood(
            encoding.strings,
            encoding.spans,
            encoding.counts,
            first[:0].copy(),
            first[:0].copy(),
            scales,
        )
        self.surrogate = new_surrogate(len(labels))
        kinds = [
            SWAP,
            *[INSERT, REVERSE] * (encoding.strings < size),
            *[SET] * bool(encoding.strings),
        ]
        self.chain = new_chain(size, width, kinds)
        self.variation = Variation(setup.layout, None, 1.0, [])
        self.variation.crossovers = [
            replace(one, operator=Cycle()) if one.genes.kind is Kind.PERMUTATION else one
            for one in self.variation.crossovers
        ]
        self.sweep = encoding.neighbours // width + 1
        self.elites = Pool([first[:0]], np.empty(0), np.empty(0))
        self.settings, self.cheap = RUGGED if self.is_ordered else STRING, cheap
        if self.is_ordered and size >= _LONG_ORDER:
            self.settings = LONG_RUGGED
        self.is_cold, self.last_update = False, 0
        self.budget, self.descending, self.polishing = setup.budget, True, False
        self.batch = Pool(encoding.split(first[:width]), np.zeros(width), np.zeros(width))
        self._offer_starts(first, fixed=len(setup.initial[0]))

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the visited table's empty entries, which are most of a short run's state."""
        entries = self.visited.entries
        used = np.flatnonzero(entries["stage"] != ABSENT).astype(np.int32)
        packed = {"visited": self.visited._replace(entries=entries[used]), "used": used}
        return {name: value for name, value in vars(self).items() if name != "_plan"} | packed

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        entries = empty_entries(self.capacity)
        entries[vars(self).pop("used")] = self.visited.entries
        self.visited = self.visited._replace(entries=entries)

    @property
    def status(self) -> Any:
        """The chain's one record."""
        return self.chain.status[0]

    def generation_plan(self) -> GenerationPlan:
        """The steps of the chain, up to the next update of the schedule."""
        return self._plan

    @cached_property
    def _plan(self) -> GenerationPlan:
        batch, parts = self.batch, self._parts()
        ask = [
            partial(propose, *parts, self.width, self.stream),
            *self.encoding.splitting_calls(self.chain.batch, batch.genomes),
        ]
        tell = [partial(accept, *parts, batch.costs, batch.violations, self.stream)]
        return GenerationPlan(
            [Phase(ask, batch, tell)], np.zeros(1, int), self.chain.status["ended"]
        )

    def ask(self) -> Genomes:
        if self.starts is not None:
            return self.encoding.split(self.starts)
        if self.last_rows is None:
            return self._plan.ask()
        propose(*self._parts(), self.last_rows, self.stream)
        self.last_rows, rows = 0, self.last_rows
        return self.encoding.split(self.chain.batch[:rows])

    def tell(self, costs: Floats, violations: Floats, spent: float) -> None:
        if self.starts is not None:
            entries, indices = self.visited.entries, self.indices
            entries["cost"][indices], entries["violation"][indices] = costs, violations
            entries["stage"][indices] = SCORED
            self._start_from(Pool([self.starts], costs, violations))
            self.starts = None
            self._update_schedule(spent)
        elif self.last_rows is None:
            self._plan.tell(costs, violations)
            if self.status["steps"] >= self.status["next_update"]:
                self._update_schedule(spent)

    def _parts(self) -> tuple[Chain, Neighbourhood, VisitedTable, MoveSurrogate, AnnealingSettings]:
        settings = self.settings._replace(**LIGHT_SCREENING) if self.cheap else self.settings
        return self.chain, self.moves, self.visited, self.surrogate, settings

    def _update_schedule(self, spent: float) -> None:
        """Set the temperature, restart if the chain has stalled, and plan the next update."""
        status = self.status
        length, share = self._round(spent)
        adapt_shares(self.chain.kinds, status["steps"] - self.last_update)
        self.last_update = int(status["steps"])
        if self.descending and self.is_ordered and self._has_plateaus():
            self.settings = FLAT
            self._end_descent(share)
        was_polishing, self.polishing = self.polishing, share > 1 - _POLISHING
        if self.polishing and not was_polishing:
            self._start_from(self._update_elites())
        elif status["stalled"] >= self._longest_stall(length):
            self._end_descent(share) if self.descending else self._breed_starts()
        settings, full = self.settings, _SWEEPS_FOR_FULL_TEMPERATURE * self.encoding.neighbours
        temperature = settings.temperature * settings.cooling**share
        temperature *= min(1, length / full) ** settings.short_round_power
        temperature *= _COLD if self.is_cold else 1
        status["temperature"] = 0.0 if self.polishing or self.descending else temperature
        steps = 0
        if self.starts is None:
            room = self._untried()
            self.last_rows = room if room < self.width else None
            until_stall = self._longest_stall(length) - status["stalled"]
            steps = min(
                until_stall, int(length) // (_UPDATES_IN_A_ROUND * self.width), room // self.width
            )
        status["next_update"], status["ended"] = status["steps"] + steps, steps <= 1

    def _has_plateaus(self) -> bool:
        status = self.status
        return bool(status["ties"] > _TIES_WHEN_FLAT * status["tried"] + _FEWEST_TIES)

    def _longest_stall(self, length: float) -> int:
        """Return the steps without a gain that end a run."""
        if self.descending:
            return self.sweep // (_PARTS_OF_A_SWEEP if self.is_ordered else 1) + _EXTRA_STEPS
        extra = (
            0 if self.is_ordered else min(_STRING_STALL, length * _STRING_STALL_SHARE) / self.width
        )
        return int(self.settings.stall * self.sweep + extra) + 1

    def adopt(self, migrants: Pool) -> None:
        """Add individuals from elsewhere to the elites, and restart from one that beats them."""
        elites = self._update_elites()
        arrivals = Pool([self.encoding.join(migrants.genomes)], migrants.costs, migrants.violations)
        self.elites = best = elites.join(arrivals).best(_ELITES)
        if is_better(best.costs[0], best.violations[0], elites.costs[0], elites.violations[0]):
            self._start_from(best)

    def _round(self, spent: float) -> tuple[float, float]:
        """Return the length of this round of cooling, and the share of it that has passed."""
        told = int(self.status["tried"])
        if not spent:
            # With no end in sight, each round is twice as long as the last.
            length = 1 << (told + _FIRST_ROUND).bit_length() - 1
            return length, (told + _FIRST_ROUND) / length - 1
        total = self.budget or told / spent
        rounds = max(1, total // max(_LONG_ROUND, _SWEEPS_IN_A_ROUND * self.encoding.neighbours))
        return total / rounds, spent * rounds % 1

    def _untried(self) -> int:
        """Return how many solutions are untried, first emptying a table that is full."""
        tried = int(self.status["tried"])
        if (
            self.encoding.solutions > self.capacity
            and tried - self.forgotten + self.width > self.capacity
        ):
            self.visited.entries.fill(0)
            self.forgotten = tried
        return min(self.encoding.solutions, self.capacity) - (tried - self.forgotten)

    def _offer_starts(
        self, genomes: Array, fixed: int = 0, kind: int = SWAP, kicks: int = 0
    ) -> None:
        """Make `genomes`, changed until they are new, the candidates for the next start."""
        indices, room = np.empty(len(genomes), np.int64), self._untried()
        rows, added = enter_new(
            self.visited, self.moves, genomes, fixed, kind, kicks, room, indices, self.stream
        )
        self.starts, self.indices = genomes[:rows], indices[:rows]
        self.status["tried"] += added
        self.status["ended"] = True

    def _start_from(self, pool: Pool) -> None:
        """Start the chain from the best of `pool`."""
        chain, row = self.chain, best_row(pool.costs, pool.violations)
        status = chain.status
        chain.genome[:] = chain.best[:] = pool.genomes[0][row]
        status["cost"] = status["best_cost"] = pool.costs[row]
        status["violation"] = status["best_violation"] = pool.violations[row]
        status["stalled"] = status["spare_moves"] = 0

    def _update_elites(self) -> Pool:
        """Let the chain's best compete for a place among the elites, and return them."""
        status, best = self.chain.status, self.chain.best
        found = Pool([best[None]], status["best_cost"], status["best_violation"])
        others = self.elites.take(np.flatnonzero((self.elites.genomes[0] != best).any(axis=1)))
        self.elites = found.join(others).best(_ELITES)
        return self.elites

    def _end_descent(self, share: float) -> None:
        """Begin another descent if enough of them can be afforded; otherwise start annealing."""
        elites, moves = self._update_elites(), self.moves
        donors = np.concatenate([moves.donors, self.chain.best[None]])
        self.moves = moves._replace(donors=donors)
        self.__dict__.pop("_plan", None)
        affordable = share < self.settings.descending * min(1, len(donors) / _FEWEST_DONORS)
        if affordable and len(donors) < _MOST_DONORS:
            self._offer_starts(self.encoding.join(self.layout.sample(self.stream, self.width)))
            return
        if len(donors) > 1 and not self.is_ordered:
            self.moves = self.moves._replace(links=linked_genes(donors[:, : moves.strings]))
            self.chain.kinds["allowed"][MIX] = 1
        self.descending = False
        self._start_from(elites)

    def _breed_starts(self) -> None:
        """Cross two elites many times, and kick the children with the moves that pay best."""
        elites, encoding = self._update_elites().genomes[0], self.encoding
        pair = generator(self.stream).permutation(len(elites))[:2]
        picks = np.resize(pair, len(self.variation.picks_for(self.width)))
        children = [np.empty_like(block) for block in self.batch.genomes]
        self.variation.cross(encoding.split(elites), picks, children, self.stream)
        kind = int(self.chain.kinds["share"].argmax()) if self.is_ordered else SET
        self.is_cold = not (self.is_cold or self.is_ordered)
        kicks = min(max(encoding.size // _GENES_A_KICK, _FEWEST_KICKS), _MOST_KICKS)
        self._offer_starts(encoding.join(children), kind=kind, kicks=kicks)
