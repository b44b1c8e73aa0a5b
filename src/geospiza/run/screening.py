"""Deciding which candidates are worth a call: feasible ones that the cache does not have."""

import numpy as np

from geospiza.core.arrays import Floats, Genomes, take
from geospiza.core.pool import Pool
from geospiza.core.ranking import FAILED, WORST_VIOLATION
from geospiza.evaluation.batch import Batch, Purpose
from geospiza.evaluation.cache import Cache
from geospiza.evaluation.constraints import Constraints
from geospiza.run.generation import Generation
from geospiza.spaces.layout import Layout

# So many candidates in a row, all cached or all no nearer to feasible, end a run.
_MOST_FRUITLESS = 100_000
# A repair calls the constraints about so many times.
_CALLS_A_REPAIR = 50


class Screening:
    """Applies the cheap constraints and the cache.

    Attributes
    ----------
    caches_all
        Whether every solution goes into the cache. Otherwise only the known ones do.
    is_noisy
        Whether a repeat that the algorithm asks for tells it something new.
    fruitless
        How many candidates have been turned down since the last evaluation.
    """

    def __init__(
        self, layout: Layout, shape: tuple[int, ...], constraints: Constraints | None, cache: bool
    ) -> None:
        self.layout, self.shape, self.constraints = layout, shape, constraints
        self.cache = Cache(layout, shape) if cache else None
        self.is_noisy, self._worst_outcome = False, 0.0
        self.caches_all, self.fruitless, self._least_violation = cache, 0, FAILED

    @property
    def is_active(self) -> bool:
        """Whether it can turn anything down."""
        return self.cache is not None or self.constraints is not None

    @property
    def is_exhausted(self) -> bool:
        """Whether the algorithm has nothing left that is worth a call."""
        return self.fruitless >= _MOST_FRUITLESS

    def generation(self, genomes: Genomes) -> Generation:
        """Return a generation in which only the rows that are worth a call are waiting."""
        size, constraints = len(genomes[0]), self.constraints
        violations = np.zeros(size)
        self.fruitless += size or _MOST_FRUITLESS
        if size and constraints is not None:
            violations = constraints.screen(genomes)
            if (least := violations.item(violations.argmin())) > 0 and constraints.needs_repair:
                self.fruitless += size * _CALLS_A_REPAIR
            if least < self._least_violation:
                self._least_violation, self.fruitless = least, 0
        generation = Generation(genomes, self.shape, violations)
        if size and self.cache is not None and not (self.is_noisy and self.caches_all):
            generation.skip_repeats(self.cache, self.caches_all)
        return generation

    def new(self, genomes: Genomes, count: int) -> Genomes:
        """Claim and return the first `count` that are feasible and have not been handed out."""
        assert self.cache is not None
        if self.constraints is not None and len(genomes[0]):
            genomes = take(genomes, self.constraints.screen(genomes) == 0)
        keys = self.cache.keys(genomes)
        rows = np.flatnonzero(self.cache.seen.lacks(keys))[:count]
        return take(genomes, rows[self.cache.claim(keys[rows])[1]])

    def remember(self, evaluated: Pool) -> None:
        """Put solutions that did not pass through here into the cache."""
        self.cache = cache = self.cache or Cache(self.layout, self.shape)
        numbers, _ = cache.claim(cache.keys(evaluated.genomes))
        cache.store(numbers, evaluated.costs, evaluated.violations)

    def cache_all(self, evaluated: Pool, pending: list[Genomes]) -> None:
        """Cache every solution from now on, beginning with these."""
        self.remember(evaluated)
        assert self.cache is not None
        for genomes in pending:
            self.cache.claim(self.cache.keys(genomes))
        self.caches_all = True

    def score(self, batch: Batch, costs: Floats, generation: Generation | None) -> None:
        """Take the scores of solutions that it let through, perhaps as part of a `generation`."""
        if self.caches_all and self.cache is not None:
            if generation and batch.purpose is Purpose.ASKED and batch.rows is not None:
                numbers = generation.numbers_in(self.cache, batch.rows)
            else:
                numbers = self.cache.numbers(batch.genomes)
            self.cache.store(numbers, costs, batch.violations)

    def ranked_last(self, generation: Generation) -> Floats:
        """Return the violations, with what broke a cheap constraint behind all that was evaluated.

        Its outcome's constraints are unknown, so by its own violation it could seem the nearest.
        """
        violations, is_screened = generation.violations, generation.is_screened
        if self.constraints is not None and np.count_nonzero(violations):
            if np.count_nonzero(evaluated := violations[~is_screened]):
                evaluated = evaluated[evaluated < WORST_VIOLATION]
                self._worst_outcome = evaluated.max(initial=self._worst_outcome)
            if self._worst_outcome:
                room = WORST_VIOLATION - violations[is_screened]
                violations[is_screened] += np.minimum(room, self._worst_outcome)
        return violations

    def forget_known(self) -> None:
        """Stop looking solutions up, unless all are cached."""
        self.cache = self.cache if self.caches_all else None
