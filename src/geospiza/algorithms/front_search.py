"""NSGA-II or NSGA-III with differential mutation, as in DEMO (Robič and Filipič, 2005).

Crossing gene by gene suits genes that act apart. Differences follow a front that lies aslant the
axes or along a constraint, as most real ones do. Each gets a share by how many children survive.
"""

import numpy as np

from geospiza.algorithms.algorithm import Setup
from geospiza.algorithms.elitist import ElitistState
from geospiza.algorithms.gp.front import ParsimoniousState
from geospiza.algorithms.neighbourhood_de import write_neighbourly_mutants
from geospiza.algorithms.nsga2 import Crowding
from geospiza.algorithms.nsga3 import Niching
from geospiza.core.arrays import Floats, Genomes, Indices
from geospiza.core.jit import kernel
from geospiza.core.pool import Pool
from geospiza.core.random import Stream, below, fill_uniform, uniform
from geospiza.operators.variation import Variation
from geospiza.spaces.genes import Kind, clip

_LEAST_SHARE, _LEAST_IF_CONSTRAINED, _MOST_SHARE = 0.1, 0.4, 0.7
_MEMORY = 0.9
_MOST_DRAWS, _LEAST_WEIGHT = 6, 0.2
# A reset gene may land this far past a bound, and so on it: that is where many optima lie.
_RESET_CHANCE, _OVERSHOOT = 0.15, 0.1


class FrontSearch:
    """Remakes the reals of the first `count` children of each generation by differences."""

    def __init__(self, setup: Setup, population: int) -> None:
        judge = Crowding() if setup.objectives == 2 else Niching(setup.objectives, population)
        variation = Variation(setup.layout, None, 1.0, None)
        kind = ParsimoniousState if setup.layout.program_blocks else ElitistState
        self.state = kind(setup, population, variation, judge)
        self.reals = [
            (index, np.array([genes.low, genes.high]))
            for index, genes in enumerate(setup.layout.blocks)
            if genes.kind is Kind.REAL
        ]
        self.count, self.survival, self.least_share = population // 4, (0.3, 0.3), _LEAST_SHARE

    def ask(self) -> Genomes:
        state, children = self.state, self.state.ask()
        for index, bounds in self.reals:
            if state.parents is not None:
                parents, remade = state.parents.genomes[index], children[index][: self.count]
                weights = np.empty(self.count)
                fill_uniform(state.stream, weights)
                weights = _LEAST_WEIGHT + (1 - _LEAST_WEIGHT) * weights
                write_neighbourly_mutants(
                    parents, state.picks, weights, bounds, _MOST_DRAWS, remade, state.stream
                )
                _reset_some(parents, state.picks, bounds, remade, state.stream)
        return children

    def tell(self, told: Pool, share: float) -> bool:
        state, size = self.state, self.state.population
        if told.violations.any():
            self.least_share = _LEAST_IF_CONSTRAINED
        state.tell(told.costs, told.violations, share)
        stepped = int(np.count_nonzero(state.admitted < self.count))
        crossed, (mine, others) = len(state.admitted) - stepped, self.survival
        mine = _MEMORY * mine + (1 - _MEMORY) * stepped / self.count
        others = _MEMORY * others + (1 - _MEMORY) * crossed / (size - self.count)
        self.survival = mine, others
        # Small steps often survive and seldom gain much, so they must do twice as well to draw.
        deserved = mine**2 / (mine**2 + (2 * others) ** 2 + 1e-6)
        self.count = round(size * min(max(deserved, self.least_share), _MOST_SHARE))
        return False

    def adopt(self, migrants: Pool) -> None:
        """Let evaluated individuals compete with the parents."""
        if self.state.parents is not None:
            self.state.adopt(migrants)


@kernel
def _reset_some(
    parents: Floats, picks: Indices, bounds: Floats, children: Floats, stream: Stream
) -> None:
    """Make some children a parent with one gene drawn anew, to find lost parts of the front."""
    for row in range(len(children)):
        if uniform(stream) < _RESET_CHANCE:
            for gene in range(children.shape[1]):
                children[row, gene] = parents[picks[row], gene]
            gene, share = below(stream, children.shape[1]), uniform(stream)
            low, high = bounds[0, gene], bounds[1, gene]
            share += _OVERSHOOT * (2 * share - 1)
            children[row, gene] = clip(low + share * (high - low), low, high)
