"""Methods that take turns, behind one screen that stops copies and keeps batches full."""

import math

import numpy as np

from geospiza.algorithms.algorithm import Setup, State
from geospiza.algorithms.auto.elite import Elite
from geospiza.algorithms.auto.mixed.memory import Memory
from geospiza.algorithms.auto.mixed.plan import Plan
from geospiza.core.arrays import Floats, Genomes, concatenate, take
from geospiza.core.pool import Pool
from geospiza.core.ranking import FAILED

_MUTANT_ROUNDS = 3


def start(setup: Setup, batch: int | None) -> State:
    """Begin a search that asks for `batch` solutions at a time, or with None as suits it."""
    return Relay(setup, batch or _width_for(setup))


def _width_for(setup: Setup) -> int:
    budget = setup.budget or 1000
    if setup.cheap and budget >= 200_000:
        return 128
    return 4 if budget < 200 else 8 if budget < 500 else 16 if budget < 960 else 32


class Relay:
    """Asks for the new solutions in a method's generation, and answers for its copies from memory.

    Relatives of the best solutions make each batch up to a multiple of `width`.
    """

    def __init__(self, setup: Setup, width: int) -> None:
        self.width, self.constrained = width, setup.constrained
        self.memory = Memory(setup.layout, setup.stream)
        self.elite = Elite(setup.layout, setup.stream)
        self.plan = Plan(setup, width, self.memory, self.elite)
        self.turn = self.plan.next_turn(setup.budget or math.inf)
        self.evaluations = 0

    # Whatever the user's `np.seterr` says, our tiny numbers may round to 0.
    @np.errstate(under="ignore")
    def ask(self) -> Genomes:
        memory, generation = self.memory, self.turn.method.ask()
        memory.make_room(len(generation[0]) + self.width)
        self.generation, self.first_entry = generation, memory.seen.count
        self.entries, self.fresh = memory.number(generation)
        self.batch = take(generation, self.fresh)
        if missing := -len(self.fresh) % self.width if len(self.fresh) else self.width:
            self.batch = concatenate(self.batch, self._fillers(missing))
        return self.batch

    @np.errstate(under="ignore")
    def tell(self, costs: Floats, violations: Floats, spent: float) -> None:
        scores, evaluated = self.memory.scores, len(costs)
        entries = slice(self.first_entry, self.first_entry + len(costs))
        scores[0, entries], scores[1, entries] = costs, violations
        self.elite.add(Pool(self.batch, costs, violations))
        if self.constrained:
            rejected = (costs == FAILED) & (violations > 0) & (violations < FAILED)
            evaluated -= int(np.count_nonzero(rejected))
        self.evaluations += evaluated
        told = Pool(self.generation, scores[0, self.entries], scores[1, self.entries])
        if self.turn.tell(told, self.fresh, evaluated):
            # This holds for a budget of generations too, and for one that a resume has extended.
            left = self.evaluations * (1 - spent) / spent if spent and self.evaluations else None
            self.turn = self.plan.next_turn(self.plan.left if left is None else left)

    def adopt(self, migrants: Pool) -> None:
        """Let later turns start from individuals evaluated elsewhere. Call it after `tell`."""
        self.elite.add(migrants)

    def _fillers(self, count: int) -> Genomes:
        """Return new solutions: near the best ones while there are any, then from anywhere."""
        memory, elite = self.memory, self.elite
        if not elite.count:
            return memory.claim_random(count)
        found = memory.claim(elite.relatives(2 * count), count - (count + 2) // 4)
        for _ in range(_MUTANT_ROUNDS):
            if missing := count - len(found[0]):
                found = concatenate(found, memory.claim(elite.mutants(4 * missing + 4), missing))
        missing = count - len(found[0])
        return concatenate(found, memory.claim_random(missing)) if missing else found
