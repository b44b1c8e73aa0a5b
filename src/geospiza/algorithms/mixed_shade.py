"""L-SHADE (Tanabe and Fukunaga, 2014) on the numbers, and genetic operators on the other genes."""

from collections.abc import Callable

import numpy as np

from geospiza.algorithms.algorithm import Setup
from geospiza.algorithms.shade import ShadeState
from geospiza.algorithms.symbol_variation import Symbols
from geospiza.core.arrays import Array, Genomes, take
from geospiza.core.pool import Pool
from geospiza.core.random import generator
from geospiza.core.ranking import is_better

# A population whose better half scores this much alike has converged.
_TOLERANCE = 1e-9
_CROSSOVER_RATE = 0.9
_MUTATION_RATES = 0.05, 0.5
# Called from Python, it compares whole arrays.
_are_better: Callable[..., Array] = is_better  # type: ignore[assignment]


class MixedShade:
    """One run, with a population that falls from `first` to `last` in steps of `last`.

    Symbols mutate more often while trials with a mutation succeed more often than those without.
    """

    def __init__(self, setup: Setup, first: int, last: int) -> None:
        self.shade = ShadeState(setup, first, last, f=0.5, cr=0.8, multiple=last)
        self.symbols, self.stream = Symbols(setup.layout), setup.stream
        self.members = [block.copy() for block in self.shade.batch]
        self.mutated = np.zeros(len(self.shade.points), bool)
        self.successes, self.tries = np.ones(2), np.ones(2)

    def ask(self) -> Genomes:
        return self.shade.batch

    def tell(self, told: Pool, share: float) -> bool:
        if self.symbols.indices:
            self._select_symbols(told)
            rows = self.shade.select(told.costs, told.violations, share)
            self.members = take(self.members, rows)
            self.shade.breed()
            self._breed_symbols()
        else:
            self.shade.tell(told.costs, told.violations, share)
        return self._has_converged()

    def _select_symbols(self, told: Pool) -> None:
        old, new = self.shade.scores, (told.costs, told.violations)
        gains, losses = _are_better(*new, *old), _are_better(*old, *new)
        self.successes = 0.7 * self.successes + np.bincount(self.mutated, gains, 2) + 1e-3
        self.tries = 0.7 * self.tries + np.bincount(self.mutated, minlength=2) + 1e-3
        for members, trials in zip(self.members, told.genomes, strict=True):
            members[~losses] = trials[~losses]

    def _breed_symbols(self) -> None:
        shade, symbols, random = self.shade, self.symbols, generator(self.stream)
        batch, size, rates = shade.batch, len(shade.points), self.successes / self.tries
        own, draws = np.arange(size), random.random((4, size))
        leaders = shade.leaders[random.integers(len(shade.leaders), size=size)]
        mates = np.where(draws[0] < 0.5, leaders, random.integers(size, size=size))
        symbols.inherit(self.members, own, mates, draws[1] < _CROSSOVER_RATE, batch, self.stream)
        self.mutated = draws[2] < np.clip(rates[1] / rates.sum(), *_MUTATION_RATES)
        symbols.others.change(batch, own[self.mutated], self.stream)
        # Some keep their numbers, so that a bad step in those does not hide good symbols.
        differs = [(batch[at] != self.members[at]).any(axis=1) for at in symbols.indices]
        still = np.any(differs, axis=0) & (draws[3] < symbols.share)
        shade.trials[still], shade.controls[still] = shade.points[still], 0
        for index in shade.relaxation.columns:
            batch[index][still] = self.members[index][still]

    def _has_converged(self) -> bool:
        costs, violations = self.shade.scores
        if not violations.any():
            values = np.sort(costs)
        elif violations.all():
            values = np.sort(violations)
        else:
            return False
        best, middle = values.item(0), values.item(len(values) // 2)
        return bool(middle - best < _TOLERANCE * abs(best) or best == values.item(-1))
