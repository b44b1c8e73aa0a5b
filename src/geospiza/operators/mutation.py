"""What all mutations share: a rate, and the loops that skip to the next gene or genome hit."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

from geospiza.core.arrays import Array
from geospiza.core.calls import Call
from geospiza.core.checks import chance, store
from geospiza.core.jit import specialise
from geospiza.core.numba.simd import CACHE_LINE, prefetch
from geospiza.core.random import Stream, gap, gap_scale
from geospiza.spaces.genes import Genes, Kind

# In a block that outgrows every cache, waiting for each gene that is hit takes longer than fetching
# all of it in order, unless the hits are far apart.
_CACHED_BYTES, _SPARSEST_BYTES, _BYTES_AHEAD = 2**25, 1500, 4096


@dataclass(frozen=True)
class Mutation(ABC):
    """Changes children in place, at its own `rate`."""

    rate: float | None = None
    kinds: ClassVar[frozenset[Kind]]
    per_genome: ClassVar[bool] = False

    def __post_init__(self) -> None:
        store(self, rate=None if self.rate is None else chance("rate", self.rate))

    def for_length(self, genes: int) -> Self:
        """Return this mutation with its default rate settled for genomes of so many genes."""
        if self.rate is not None:
            return self
        return replace(self, rate=0.5 if self.per_genome else min(0.5, 1 / genes))

    @abstractmethod
    def apply(self, genes: Genes, block: Array, stream: Stream) -> Call:
        """Return the call that mutates `block`. The rate must have been settled."""


def over_genes(step: Callable[..., Any]) -> Callable[..., None]:
    """Return a kernel that sets each gene hit to ``step(value, gene, stream, *settings)``."""

    def batch(block: Array, rate: float, stream: Stream, *settings: Any) -> None:
        if rate > 0:
            scale = gap_scale(rate)
            position, fetched = gap(stream, scale), 0
            streams = block.nbytes > _CACHED_BYTES and rate * _SPARSEST_BYTES > block.itemsize
            while position < block.size:
                while streams and fetched < position * block.itemsize + _BYTES_AHEAD:
                    prefetch(block, fetched)
                    fetched += CACHE_LINE
                row = position // block.shape[1]
                gene = position - row * block.shape[1]
                block[row, gene] = step(block[row, gene], gene, stream, *settings)
                position += 1 + gap(stream, scale)

    return specialise(batch, step)


def over_genomes(step: Callable[..., None]) -> Callable[..., None]:
    """Return a kernel that calls ``step(genome, stream, *settings)`` for each genome hit."""

    def batch(block: Array, rate: float, stream: Stream, *settings: Any) -> None:
        if rate > 0:
            scale = gap_scale(rate)
            row = gap(stream, scale)
            while row < len(block):
                step(block[row], stream, *settings)
                row += 1 + gap(stream, scale)

    return specialise(batch, step)
