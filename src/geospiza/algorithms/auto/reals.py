"""The default method for unconstrained reals.

Large runs of CMA-ES search the whole box, while jobs work beside them in the same batches:
quasi-Newton descents, sweeps along lines, a small CMA-ES and differential evolution.
"""

from typing import Any

import numpy as np

from geospiza.algorithms.algorithm import Setup, State
from geospiza.algorithms.auto.real_search.agenda import Agenda
from geospiza.algorithms.auto.real_search.plan import Plan, width_for
from geospiza.algorithms.auto.real_search.zoom import Zoom, loose_genes
from geospiza.algorithms.cmaes.cube import Cube
from geospiza.algorithms.local.rounds import Ticket
from geospiza.algorithms.restarted_cmaes import RestartedCMAES
from geospiza.core.arrays import Floats, Genomes, concatenate, take
from geospiza.core.pool import Pool
from geospiza.core.random import generator
from geospiza.spaces.genes import Genes

# A job's round is cut into parts of this many genes, so that memory stays linear in the genes.
_MOST_JOB_GENES = 2**18
# However well a job is doing, the explorer gets this share of the evaluations.
_LEAST_EXPLORING = 0.2


def start(setup: Setup, batch: int | None) -> State:
    """Begin a search that asks for `batch` solutions at a time, or with None as suits it."""
    width, genes = batch or width_for(setup.budget), setup.layout.blocks[0]
    if loose_genes(genes, np.clip(0, genes.low, genes.high)).any():
        return Zoom(setup, width, RealSearch)
    return RealSearch(setup, width)


class RealSearch:
    """Packs the members' points into batches that are multiples of one width."""

    def __init__(self, setup: Setup, width: int) -> None:
        self.cube = Cube(setup.layout)
        self.plan = Plan(setup, max(1, self.cube.size), width)
        self.agenda: Agenda | None = None
        self.tickets: list[Ticket[Any]] = []
        self.explored, self.given = 0, len(setup.initial[0])
        self.batch = concatenate(setup.initial, self._opening(setup.layout.blocks[0]))
        self.places = self.cube.places(self.batch)

    def ask(self) -> Genomes:
        return self.batch

    # Whatever the user's `np.seterr` says, our tiny numbers may round to 0.
    @np.errstate(under="ignore")
    def tell(self, costs: Floats, violations: Floats, spent: float) -> None:
        plan = self.plan
        if not self.cube.size:
            self.batch = take(self.batch, slice(0))
            return
        plan.offer(self.places, costs, violations)
        plan.spend(len(costs), spent)
        if self.agenda is None:
            start = (
                plan.place if self.given else generator(plan.stream).uniform(-0.3, 0.3, plan.size)
            )
            self.agenda = Agenda(plan, RestartedCMAES(plan, start))
        else:
            self._distribute(self.agenda, costs, violations)
        self._pack(self.agenda)

    def adopt(self, migrants: Pool) -> None:
        """Take a migrant that beats the best point, and work on it next."""
        if self.agenda is not None and len(migrants):
            best, places = self.plan.best, self.cube.places(migrants.genomes)
            self.plan.offer(places, migrants.costs, migrants.violations)
            if self.plan.best < best:
                self.agenda.polish()

    def _opening(self, genes: Genes) -> Genomes:
        """Return the middle of the box, in a vast box a point of modest size, and random points."""
        random, size = generator(self.plan.stream), self.cube.size
        loose = loose_genes(genes, np.clip(0, genes.low, genes.high))
        fixed = 1 + int(loose.any())
        count = fixed + (-self.given - fixed) % (self.plan.width if size else 1)
        places = random.uniform(-0.8, 0.8, (count, size))
        places[:fixed] = 0
        opening = self.cube.genomes(places)
        modest = np.clip(random.uniform(0.1, 1, genes.size), genes.low, genes.high)
        opening[0][fixed - 1, loose] = modest[loose]
        return opening

    def _distribute(self, agenda: Agenda, costs: Floats, violations: Floats) -> None:
        start = 0
        for ticket in self.tickets:
            stop = start + ticket.asked
            ticket.tell(costs[start:stop], violations[start:stop], self.plan.best)
            start = stop
        if start < len(costs):
            agenda.explorer.tell(costs[start:], violations[start:])
        agenda.spend(len(costs))

    def _pack(self, agenda: Agenda) -> None:
        plan, explorer = self.plan, agenda.explorer
        self.tickets = agenda.tickets()
        most = max(1, _MOST_JOB_GENES // (plan.size * plan.width)) * plan.width
        parts = [ticket.take(most) for ticket in self.tickets]
        taken = sum(map(len, parts))
        starved = self.explored < _LEAST_EXPLORING * plan.used - 20 * plan.size
        whole_generation = not taken or starved or (plan.thrifty and agenda.main is None)
        count = explorer.missing if whole_generation else 0
        count += -(taken + count) % plan.width
        self.explored += count
        self.places = np.concatenate([*parts, explorer.take(count)])
        self.batch = self.cube.genomes(self.places)
