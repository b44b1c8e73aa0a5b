"""A search in which no one setting of the discrete genes can take over.

Under constraints, the best setting often has only a sliver of feasible reals. A population that
has tuned its reals to another setting never crosses to it, since its first tries there all lose.
"""

import numpy as np

from geospiza.algorithms.auto.elite import Elite
from geospiza.core.arrays import Array, Genomes
from geospiza.core.pool import Pool
from geospiza.core.random import generator
from geospiza.core.seen import digests

_PER_NICHE = 4
_LEADERS = 16
_HOPEFULS = 24
# A hopeful must undercut the best by this share, or near copies of the best would crowd it out.
_LEAST_SAVING = 1e-3


class Niches:
    """Breeds by differences among the leaders and the hopefuls, a few from each setting.

    A hopeful costs less than the best, but breaks a constraint. `reals` is the block of reals.
    """

    def __init__(self, elite: Elite, reals: int, width: int) -> None:
        self.elite, self.reals, self.width = elite, reals, width
        self.pool = self._thinned(elite.members())

    def ask(self) -> Genomes:
        elite, members, count = self.elite, self.pool.genomes, self.width
        random, relaxation = generator(elite.stream), elite.relaxation
        known, niches = relaxation.points(members), self._niches(self.pool)
        bases, stays = random.integers(len(known), size=count), random.random(count) < 0.5
        lots = random.random((count, len(known))) + (niches[bases, None] == niches) * stays[:, None]
        pairs = np.sort(np.argsort(lots, axis=1)[:, -2:], axis=1)
        # Across niches, a whole difference carries a tuned solution from one to the next.
        across = np.minimum(random.uniform(0.3, 1.7, count), 1)
        f = np.where(stays, random.uniform(0.4, 1.5, count), across)[:, None]
        with np.errstate(over="ignore"):
            points = known[bases] + f * (known[pairs[:, 0]] - known[pairs[:, -1]])
        children = relaxation.genomes(points.clip(relaxation.low, relaxation.high))
        elite.symbols.inherit(members, bases, pairs[:, 0], ~stays, children, elite.stream)
        changing = np.flatnonzero(random.random(count) < 0.1)
        elite.symbols.others.change(children, changing, elite.stream)
        return children

    def tell(self, told: Pool, share: float) -> bool:
        self.pool = self._thinned(told.join(self.pool))
        return False

    def _thinned(self, pool: Pool) -> Pool:
        pool = pool.take(np.unique(digests(pool.genomes)[:, 0], return_index=True)[1])
        pool = pool.best(len(pool))
        best, niches = pool.costs.item(0), self._niches(pool)
        hopes = (pool.violations > 0) & (pool.costs < best - _LEAST_SAVING * abs(best))
        leaders, hopefuls = _first_few(niches, ~hopes), _first_few(niches, hopes)
        return pool.take(np.concatenate([leaders[:_LEADERS], hopefuls[:_HOPEFULS]]))

    def _niches(self, pool: Pool) -> Array:
        discrete = [block for index, block in enumerate(pool.genomes) if index != self.reals]
        return digests(discrete)[:, 0]


def _first_few(niches: Array, is_eligible: Array) -> Array:
    """Return the first few eligible rows of each niche, in order."""
    rows = np.flatnonzero(is_eligible)
    rows = rows[np.argsort(niches[rows], kind="stable")]
    places = np.arange(len(rows)) - np.searchsorted(niches[rows], niches[rows])
    return np.sort(rows[places < _PER_NICHE])
