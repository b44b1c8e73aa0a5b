"""Crossovers that keep a permutation one, by order or by position.

Positions are unsigned here, which spares each look-up Numba's test for a negative index. Tables
hold 32-bit words whatever the genes' type, as scattered bytes take twice as long to store.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from geospiza.core.arrays import Array, Indices
from geospiza.core.calls import Call
from geospiza.core.jit import helper
from geospiza.core.numba.intrinsics import copy_row
from geospiza.core.random import Stream, below, below_except
from geospiza.operators.crossover import Crossover, Mating, over_pairs
from geospiza.operators.string_crossover import exchange
from geospiza.spaces.genes import PERMUTATIONS, Genes

index = np.uint64

_UNVISITED = 2


@dataclass(frozen=True)
class Order(Crossover):
    """OX (Davis, 1985): keep a segment, and fill on from its end in the other parent's order."""

    kinds = PERMUTATIONS

    @property
    def cut_count(self) -> int:
        return 2

    def breed(self, genes: Genes, mating: Mating, cuts: Indices) -> Call:
        return partial(_order_batch, *mating, cuts, np.ones((3, genes.size + 1), np.uint32))


@dataclass(frozen=True)
class PartiallyMapped(Crossover):
    """PMX (Goldberg and Lingle, 1985): keep a segment, and the other parent's genes elsewhere.

    A gene that the segment already holds is replaced by following the mapping between segments.
    """

    kinds = PERMUTATIONS

    @property
    def cut_count(self) -> int:
        return 2

    def breed(self, genes: Genes, mating: Mating, cuts: Indices) -> Call:
        identity = np.arange(genes.size, dtype=np.uint32)
        return partial(_mapped_batch, *mating, cuts, np.tile(identity, (3, 1)))


@dataclass(frozen=True)
class Cycle(Crossover):
    """CX (Oliver, Smith and Holland, 1987): take cycles of positions from each parent in turn."""

    kinds = PERMUTATIONS

    def breed(self, genes: Genes, mating: Mating, cuts: Indices) -> Call:
        return partial(_cycle_batch, *mating, np.full((5, genes.size), _UNVISITED, np.uint32))


@helper
def draw_segment(stream: Stream, size: int) -> tuple[int, int]:
    """Draw a segment [start, stop) that is not empty, all being equally likely."""
    one = below(stream, size + 1)
    other = below_except(stream, size + 1, one)
    return min(one, other), max(one, other)


@helper(inline=False)
def _order_child(
    keeper: Array, donor: Array, child: Array, start: int, stop: int, scratch: Array
) -> None:
    wanted, rest = scratch[0], scratch[1]
    copy_row(scratch[2], wanted)
    for gene in range(index(start), index(stop)):
        wanted[index(keeper[gene])] = 0
    # Every value is written, but only a wanted one moves the end on: there is no branch to guess.
    end = index(0)
    for part in (donor[stop:], donor[:stop]):
        for gene in range(len(part)):
            rest[end] = value = part[gene]
            end += index(wanted[index(value)])
    copy_row(keeper, child)
    for genes, gap in (rest, child[stop:]), (rest[len(child) - stop :], child[:start]):
        for gene in range(len(gap)):
            gap[gene] = genes[gene]


@helper
def cross_by_order(
    first: Array, second: Array, daughter: Array, son: Array, start: int, stop: int, scratch: Array
) -> None:
    """Write the children of OX."""
    _order_child(first, second, daughter, start, stop, scratch)
    _order_child(second, first, son, start, stop, scratch)


@helper
def cross_by_mapping(
    first: Array, second: Array, daughter: Array, son: Array, start: int, stop: int, scratch: Array
) -> None:
    """Write the children of PMX.

    The segment maps the first parent's values to the second's, in chains. Knowing each chain's
    two ends gives both children every displaced gene in one look-up.
    """
    head, tail = scratch[0], scratch[1]
    copy_row(scratch[2], head)
    copy_row(scratch[2], tail)
    for gene in range(index(start), index(stop)):
        begin, end = head[index(first[gene])], tail[index(second[gene])]
        tail[index(begin)], head[index(end)] = end, begin
    for keeper, donor, child, ends in (first, second, daughter, tail), (second, first, son, head):
        # Looking up every gene costs less than the mispredicted ends of shorter loops.
        for gene in range(len(child)):
            child[gene] = ends[index(donor[gene])]
        copy_row(keeper[start:], child[start:stop])


def _over_segments(cross: Callable[..., None]) -> Callable[..., None]:
    def step(
        first: Array,
        second: Array,
        daughter: Array,
        son: Array,
        pair: int,
        stream: Stream,
        cuts: Indices,
        scratch: Array,
    ) -> None:
        start, stop = draw_segment(stream, len(first))
        cuts[pair, 0], cuts[pair, 1] = start, stop
        cross(first, second, daughter, son, start, stop, scratch)

    step.__name__ = step.__qualname__ = f"{cross.__name__}_at_random"
    return over_pairs(helper(step))


@helper
def _cycle(
    first: Array,
    second: Array,
    daughter: Array,
    son: Array,
    _pair: int,
    _stream: Stream,
    scratch: Array,
) -> None:
    following, preceding, parity, swapped = scratch[0], scratch[1], scratch[2], scratch[3]
    copy_row(scratch[4], parity)
    for gene in range(len(first)):
        one, other = first[gene], second[gene]
        following[index(one)], preceding[index(other)] = other, one
    turn = 0
    for gene in range(len(first)):
        ahead = behind = value = index(first[gene])
        if parity[value] == _UNVISITED:
            # Each step waits for the last, so the cycle is walked both ways at once.
            while parity[ahead] == _UNVISITED:
                parity[ahead] = parity[behind] = turn
                ahead, behind = index(following[ahead]), index(preceding[behind])
            turn ^= 1
        swapped[gene] = parity[value]
    exchange(first, second, daughter, son, swapped)


_order_batch = _over_segments(cross_by_order)
_mapped_batch = _over_segments(cross_by_mapping)
_cycle_batch = over_pairs(_cycle)
