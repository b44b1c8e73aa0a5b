"""What all crossovers share: the loop over a batch of pairs."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from geospiza.core.arrays import Array, Indices
from geospiza.core.calls import Call
from geospiza.core.jit import helper, specialise
from geospiza.core.numba.intrinsics import copy_row
from geospiza.core.numba.simd import CACHE_LINE, for_each_index, prefetch
from geospiza.core.random import Stream
from geospiza.spaces.genes import Genes, Kind

# In a population that outgrows the cache, parents are fetched some picks before they are needed.
# The processor itself fetches the rest of a long row, once it has seen the start.
_CACHED_BYTES, _PICKS_AHEAD, _BYTES_AHEAD = 2**21, 6, 1024

Mating = tuple[Array, Indices, Indices, Array, Array, Stream]
"""The population, picks, [the number of pairs that cross], the children, a spare row, a stream.

Picks 2p and 2p + 1 are the parents of children 2p and 2p + 1. Pairs that do not cross come last
and are copied. The spare row takes the last pair's second child when the children are odd.
"""


class Crossover(ABC):
    """Makes two children from each pair of parents."""

    kinds: ClassVar[frozenset[Kind]]
    picks_per_pair: ClassVar[int] = 2

    @property
    def cut_count(self) -> int:
        """The number of cut points that it records for a pair."""
        return 0

    @abstractmethod
    def breed(self, genes: Genes, mating: Mating, cuts: Indices) -> Call:
        """Return the call that writes the children, and a row of `cuts` for each pair crossed."""


@helper
def cross_at(first: Array, second: Array, daughter: Array, son: Array, cut: int) -> None:
    """Give each child one parent's genes before `cut`, and the other's from there on."""
    # Loops of a fixed length vectorise, and their ends are never mispredicted.
    for_each_index(_cross_gene, len(first), (first, second, daughter, son, cut))


@helper
def _cross_gene(
    gene: int, first: Array, second: Array, daughter: Array, son: Array, cut: int
) -> None:
    one, other, is_before = first[gene], second[gene], gene < np.uint64(cut)
    daughter[gene] = one if is_before else other
    son[gene] = other if is_before else one


def over_pairs(step: Callable[..., None], **options: Any) -> Callable[..., None]:
    """Return a kernel that takes a `Mating`, unpacked, and then the step's own settings.

    It calls ``step(first, second, daughter, son, pair, stream, *settings)`` for pairs that cross.
    """

    def batch(
        population: Array,
        picks: Indices,
        crossing: Indices,
        children: Array,
        spare: Array,
        stream: Stream,
        *settings: Any,
    ) -> None:
        is_large, row_bytes = population.nbytes > _CACHED_BYTES, population.strides[0]
        for pair in range((len(children) + 1) // 2):
            if is_large and 2 * pair + _PICKS_AHEAD + 1 < len(picks):
                for offset in range(0, min(row_bytes, _BYTES_AHEAD), CACHE_LINE):
                    prefetch(population, picks[2 * pair + _PICKS_AHEAD] * row_bytes + offset)
                    prefetch(population, picks[2 * pair + _PICKS_AHEAD + 1] * row_bytes + offset)
            first, second = population[picks[2 * pair]], population[picks[2 * pair + 1]]
            daughter = children[2 * pair]
            son = children[2 * pair + 1] if 2 * pair + 1 < len(children) else spare
            if pair < crossing[0]:
                step(first, second, daughter, son, pair, stream, *settings)
            else:
                copy_row(first, daughter)
                copy_row(second, son)

    return specialise(batch, step, **options)
