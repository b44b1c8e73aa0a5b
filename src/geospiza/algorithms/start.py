"""Starting an algorithm: the user's first solutions, and guards round a user's own algorithm."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from geospiza.algorithms.algorithm import Adopts, Algorithm, Setup, State
from geospiza.algorithms.auto.choice import Auto
from geospiza.core.arrays import Floats, Genomes, concatenate
from geospiza.core.pool import Pool
from geospiza.core.protocols import follows
from geospiza.spaces.layout import Layout


def encode_starts(layout: Layout, x0: Any, initial: Iterable[Any]) -> Genomes:
    """Check the starting solutions, and return their genomes with `x0` first."""
    if isinstance(initial, Mapping | str) or not isinstance(initial, Iterable):
        raise TypeError(f"initial must be a list of solutions (x0 takes one), not {initial!r}")
    starts = {} if x0 is None else {"x0": x0}
    return layout.encode(starts | {f"initial[{index}]": x for index, x in enumerate(initial)})


def start_state(algorithm: Algorithm | None, setup: Setup) -> State:
    """Start `algorithm`, or the default, so that it offers valid solutions and the starts first."""
    algorithm = Auto() if algorithm is None else algorithm
    if isinstance(algorithm, type) or not follows(algorithm, Algorithm):
        raise TypeError(f"algorithm must be an instance such as GA(), not {algorithm!r}")
    state = algorithm.start(setup)
    if not type(state).__module__.startswith("geospiza."):
        state = Checked(state, setup.layout, repr(algorithm))
    return StartsFirst(state, setup.initial) if len(setup.initial[0]) else state


def ability(state: State, protocol: Any) -> Any:
    """Return the algorithm's own state if it follows an optional Protocol, and otherwise None."""
    inner = state.state if isinstance(state, StartsFirst) else state
    return inner if follows(inner, protocol) else None


def offer(state: State, migrants: Pool) -> None:
    """Let a state adopt evaluated individuals from elsewhere, if it can."""
    if follows(state, Adopts):
        state.adopt(migrants)


class Checked:
    """Refuses the invalid genomes of a user's own algorithm."""

    def __init__(self, state: State, layout: Layout, author: str) -> None:
        self.state, self.layout, self.author = state, layout, author

    def ask(self) -> Genomes:
        genomes, blocks = self.state.ask(), self.layout.blocks
        if not isinstance(genomes, list | tuple) or len(genomes) != len(blocks):
            raise TypeError(f"{self.author} must ask with a list of {len(blocks)} arrays")
        rows = len(genomes[0])
        return [genes.checked(genomes[at], rows, self.author) for at, genes in enumerate(blocks)]

    def tell(self, costs: Floats, violations: Floats, spent: float) -> None:
        self.state.tell(costs, violations, spent)

    def adopt(self, migrants: Pool) -> None:
        offer(self.state, migrants)


class StartsFirst:
    """Puts the starting solutions ahead of a first batch that does not begin with them."""

    def __init__(self, state: State, starts: Genomes) -> None:
        self.state = state
        self.starts: Genomes | None = [block.copy() for block in starts]
        self.added = 0

    @property
    def trace(self) -> Any:
        """The algorithm's trace, if it keeps one."""
        return getattr(self.state, "trace", None)

    def ask(self) -> Genomes:
        genomes, starts = self.state.ask(), self.starts
        self.starts, self.added = None, 0
        if starts is None or all(
            np.array_equal(block[: len(first)], first)
            for block, first in zip(genomes, starts, strict=True)
        ):
            return genomes
        self.added = len(starts[0])
        return concatenate(starts, genomes)

    def tell(self, costs: Floats, violations: Floats, spent: float) -> None:
        if self.added < len(costs):
            self.state.tell(costs[self.added :], violations[self.added :], spent)

    def adopt(self, migrants: Pool) -> None:
        offer(self.state, migrants)
