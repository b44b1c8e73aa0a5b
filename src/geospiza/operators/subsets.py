"""Crossover and mutation of subsets. Both keep a subset's size within its range."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from geospiza.core.arrays import Array, Indices
from geospiza.core.calls import Call
from geospiza.core.jit import helper
from geospiza.core.random import Stream, below
from geospiza.operators.crossover import Crossover, Mating, over_pairs
from geospiza.operators.mutation import Mutation, over_genomes
from geospiza.spaces.genes import Genes, Kind
from geospiza.spaces.subset import SubsetGenes

SUBSETS = frozenset({Kind.SUBSET})


@dataclass(frozen=True)
class SubsetCrossover(Crossover):
    """Both children keep the members that the parents share, and the others are dealt at random.

    This is respectful recombination (Radcliffe, 1993). Each child has the size of one parent.
    """

    kinds = SUBSETS

    def breed(self, genes: Genes, mating: Mating, cuts: Indices) -> Call:
        assert isinstance(genes, SubsetGenes)
        return partial(_deal_batch, *mating, genes.count)


@dataclass(frozen=True)
class SubsetMutation(Mutation):
    """Swap a member for another item or, where the size may change, add or drop one.

    The rate is per genome, and 0.5 by default.
    """

    kinds = SUBSETS
    per_genome = True

    def apply(self, genes: Genes, block: Array, stream: Stream) -> Call:
        assert isinstance(genes, SubsetGenes)
        return partial(_change_batch, block, self.rate, stream, genes.count, genes.least)


@helper
def _size_of(members: Array, count: int) -> int:
    size = 0
    for member in members:
        size += member < count
    return size


@helper
def _next_of(members: Array, place: int, count: int) -> int:
    return np.int64(members[place]) if place < len(members) else count  # type: ignore[return-value]


@helper
def _deal(
    first: Array, second: Array, daughter: Array, son: Array, _: int, stream: Stream, count: int
) -> None:
    hers, his = _size_of(first, count), _size_of(second, count)
    shared = left = right = 0
    while left < hers and right < his:
        one, other = first[left], second[right]
        shared += one == other
        left, right = left + (one <= other), right + (other <= one)
    # How many of the unshared members each child has still to get.
    to_daughter, to_son = hers - shared, his - shared
    left = right = in_daughter = in_son = 0
    daughter[:], son[:] = count, count
    while left < hers or right < his:
        one, other = _next_of(first, left, count), _next_of(second, right, count)
        is_hers = one == other or below(stream, to_daughter + to_son) < to_daughter
        if is_hers:
            daughter[in_daughter] = min(one, other)
            in_daughter, to_daughter = in_daughter + 1, to_daughter - (one != other)
        if one == other or not is_hers:
            son[in_son] = min(one, other)
            in_son, to_son = in_son + 1, to_son - (one != other)
        left, right = left + (one <= other), right + (other <= one)


@helper
def _change(members: Array, stream: Stream, count: int, least: int) -> None:
    size = _size_of(members, count)
    move = below(stream, 4)
    drops = size > 0 and (move != 0 or size == len(members))
    adds = size < count and (move != 1 or size == least or not drops)
    if not adds and size == least:
        return
    item = below(stream, max(1, count - size))
    for place in range(size):
        item += members[place] <= item
    if drops:
        size -= 1
        for place in range(below(stream, size + 1), size):
            members[place] = members[place + 1]
        members[size] = count
    if adds:
        while size > 0 and members[size - 1] > item:
            members[size] = members[size - 1]
            size -= 1
        members[size] = item


_deal_batch = over_pairs(_deal)
_change_batch = over_genomes(_change)
