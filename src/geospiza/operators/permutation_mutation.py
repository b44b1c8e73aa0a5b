"""Mutations of permutations (Eiben and Smith, 2015).

The rate is per genome, and 0.5 by default.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from geospiza.core.arrays import Array
from geospiza.core.calls import Call
from geospiza.core.jit import helper
from geospiza.core.numba.intrinsics import MIRRORED, mirror_ends
from geospiza.core.random import Stream, below, below_except, shuffle
from geospiza.operators.mutation import Mutation, over_genomes
from geospiza.spaces.genes import PERMUTATIONS, Genes


@dataclass(frozen=True)
class Insert(Mutation):
    """Take one element out and put it back at another position."""

    kinds = PERMUTATIONS
    per_genome = True

    def apply(self, genes: Genes, block: Array, stream: Stream) -> Call:
        return partial(_insert_batch, block, self.rate, stream)


@dataclass(frozen=True)
class Swap(Mutation):
    """Exchange two elements."""

    kinds = PERMUTATIONS
    per_genome = True

    def apply(self, genes: Genes, block: Array, stream: Stream) -> Call:
        return partial(_swap_batch, block, self.rate, stream)


@dataclass(frozen=True)
class Inversion(Mutation):
    """Reverse the elements from one position to another."""

    kinds = PERMUTATIONS
    per_genome = True

    def apply(self, genes: Genes, block: Array, stream: Stream) -> Call:
        return partial(_invert_batch, block, self.rate, stream)


@dataclass(frozen=True)
class Scramble(Mutation):
    """Shuffle a segment or, with ``segment=False``, a random subset of the positions."""

    segment: bool = True
    kinds = PERMUTATIONS
    per_genome = True

    def apply(self, genes: Genes, block: Array, stream: Stream) -> Call:
        if self.segment:
            return partial(_scramble_segment_batch, block, self.rate, stream)
        return partial(
            _scramble_subset_batch, block, self.rate, stream, np.empty(genes.size, np.int64)
        )


@helper
def insert(genome: Array, source: int, target: int) -> None:
    """Move the element at `source` so that it ends up at `target`."""
    element = genome[source]
    for position in range(source, target):
        genome[position] = genome[position + 1]
    for position in range(source, target, -1):
        genome[position] = genome[position - 1]
    genome[target] = element


@helper
def swap(genome: Array, one: int, other: int) -> None:
    """Exchange the elements at two positions."""
    genome[one], genome[other] = genome[other], genome[one]


@helper
def invert(genome: Array, one: int, other: int) -> None:
    """Reverse the elements between two positions, both included."""
    start, stop = min(one, other), max(one, other) + 1
    while stop - start >= MIRRORED:
        mirror_ends(genome, start, stop)
        start, stop = start + MIRRORED, stop - MIRRORED
    for step in range((stop - start) // 2):
        swap(genome, start + step, stop - 1 - step)


@helper
def draw_positions(stream: Stream, size: int) -> tuple[int, int]:
    """Draw two different positions; the same one twice if there is no other."""
    one = below(stream, size)
    return one, below_except(stream, size, one) if size > 1 else one


def _at_random_positions(move: Callable[[Array, int, int], None]) -> Callable[..., None]:
    def step(genome: Array, stream: Stream) -> None:
        one, other = draw_positions(stream, len(genome))
        move(genome, one, other)

    step.__name__ = step.__qualname__ = f"{move.__name__}_at_random"
    return over_genomes(helper(step))


@helper
def _scramble_segment(genome: Array, stream: Stream) -> None:
    one, other = draw_positions(stream, len(genome))
    shuffle(stream, genome[min(one, other) : max(one, other) + 1])


@helper
def _scramble_subset(genome: Array, stream: Stream, chosen: Array) -> None:
    count = 0
    for position in range(len(genome)):
        if below(stream, 2):
            chosen[count] = position
            count += 1
            swap(genome, position, chosen[below(stream, count)])


_insert_batch = _at_random_positions(insert)
_swap_batch = _at_random_positions(swap)
_invert_batch = _at_random_positions(invert)
_scramble_segment_batch = over_genomes(_scramble_segment)
_scramble_subset_batch = over_genomes(_scramble_subset)
