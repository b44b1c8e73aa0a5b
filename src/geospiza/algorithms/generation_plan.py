"""A generation as a fixed list of calls on fixed arrays.

Python then spends next to nothing between kernels, and with a compiled objective the driver runs
whole generations without it.
"""

from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from geospiza.core.arrays import Floats, Genomes, Indices
from geospiza.core.calls import Call
from geospiza.core.pool import Pool


class Phase(NamedTuple):
    """`ask` writes the offspring's genomes; once their scores are in, `tell` takes them."""

    ask: list[Call]
    offspring: Pool
    tell: list[Call]


class GenerationPlan:
    """Phases that take turns, as two do when parents and children trade buffers.

    All that changes lies in the state's own arrays, the one-element `turn` among them, so a
    plan can be dropped and built again. A call that sets the one-element `ended` hands the
    next generation back to the state's own `ask`, as for a restart.
    """

    def __init__(self, phases: list[Phase], turn: Indices, ended: Floats | None = None) -> None:
        self.phases, self.turn = phases, turn.data
        self.ended = np.zeros(1) if ended is None else ended

    def ask(self) -> Genomes:
        """Breed the next batch."""
        calls, offspring, _ = self.phases[self.turn[0]]
        for call in calls:
            call()
        return offspring.genomes

    def tell(self, costs: Floats, violations: Floats) -> None:
        """Take its scores, and go on to the next phase."""
        _, offspring, calls = self.phases[self.turn[0]]
        offspring.costs[...], offspring.violations[...] = costs, violations
        for call in calls:
            call()
        self.turn[0] = (self.turn[0] + 1) % len(self.phases)


@runtime_checkable
class PlansGenerations(Protocol):
    """A state that can run in the fused loop."""

    def generation_plan(self) -> GenerationPlan | None:
        """Return the plan, the same object while it holds, or None if `ask` is needed now."""
