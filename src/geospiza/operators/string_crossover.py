"""Crossovers that exchange genes in place, for any string of bits, symbols or numbers."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from geospiza.core.arrays import Array, Indices
from geospiza.core.calls import Call
from geospiza.core.checks import store, whole
from geospiza.core.jit import helper
from geospiza.core.numba.simd import for_each_index, spread_bits
from geospiza.core.random import Stream, below, next_word
from geospiza.operators.crossover import Crossover, Mating, cross_at, over_pairs
from geospiza.spaces.genes import STRINGS, Genes

_BLOCK = 64


@dataclass(frozen=True)
class OnePoint(Crossover):
    """Exchange the genes after one cut (Holland, 1975)."""

    kinds = STRINGS

    @property
    def cut_count(self) -> int:
        return 1

    def breed(self, genes: Genes, mating: Mating, cuts: Indices) -> Call:
        return partial(_one_point_batch, *mating, cuts)


@dataclass(frozen=True)
class NPoint(Crossover):
    """Exchange every other stretch between `points` cuts, or as many as fit (De Jong, 1975)."""

    points: int = 2
    kinds = STRINGS

    def __post_init__(self) -> None:
        store(self, points=whole("points", self.points, least=1, most=10_000))

    @property
    def cut_count(self) -> int:
        return self.points

    def breed(self, genes: Genes, mating: Mating, cuts: Indices) -> Call:
        return partial(_n_point_batch, *mating, cuts, np.empty(genes.size, np.uint8))


@dataclass(frozen=True)
class Uniform(Crossover):
    """Take each gene from either parent, and the second child's from the other (Syswerda, 1989)."""

    kinds = STRINGS

    def breed(self, genes: Genes, mating: Mating, cuts: Indices) -> Call:
        return partial(_uniform_batch, *mating, np.empty(-(-genes.size // 64) * 64, np.uint8))


@dataclass(frozen=True)
class ThreeParent(Crossover):
    """Take a gene where two parents agree, and otherwise a third's (Sivanandam and Deepa, 2008).

    For the second child, the second and third parents are compared and the first decides.
    """

    kinds = STRINGS
    picks_per_pair = 3

    def breed(self, genes: Genes, mating: Mating, cuts: Indices) -> Call:
        population, picks = mating[:2]
        return partial(_three_parent_batch, *mating, population, picks[len(picks) // 3 * 2 :])


@helper
def exchange(first: Array, second: Array, daughter: Array, son: Array, swapped: Array) -> None:
    """Give the daughter the first parent's genes, and the son the second's, but where `swapped`."""
    size, rows = len(first), (first, second, daughter, son, swapped)
    if size < _BLOCK:
        for_each_index(_exchange_gene, size, (np.uint64(0), *rows))
        return
    # Whole blocks need no masks, which are slow to make for bytes. The last two may overlap.
    for start in range(0, size, _BLOCK):
        for_each_index(_exchange_gene, _BLOCK, (np.uint64(min(start, size - _BLOCK)), *rows))


@helper
def _exchange_gene(
    at: int, start: int, first: Array, second: Array, daughter: Array, son: Array, swapped: Array
) -> None:
    gene = start + at
    one, other = first[gene], second[gene]
    daughter[gene] = other if swapped[gene] else one
    son[gene] = one if swapped[gene] else other


@helper
def _one_point(
    first: Array, second: Array, daughter: Array, son: Array, pair: int, stream: Stream, cuts: Array
) -> None:
    cuts[pair, 0] = cut = 1 + below(stream, len(first) - 1)
    cross_at(first, second, daughter, son, cut)


@helper
def _n_point(
    first: Array,
    second: Array,
    daughter: Array,
    son: Array,
    pair: int,
    stream: Stream,
    cuts: Array,
    swapped: Array,
) -> None:
    size = len(first)
    for gene in range(size):
        swapped[gene] = 0
    # Floyd's way to draw distinct cuts from 1 to size - 1.
    for last in range(max(1, size - cuts.shape[1]), size):
        cut = 1 + below(stream, last)
        swapped[last if swapped[cut] else cut] = 1
    passed = 0
    for gene in range(size):
        if swapped[gene]:
            cuts[pair, passed] = gene
            passed += 1
        swapped[gene] = passed & 1
    exchange(first, second, daughter, son, swapped)


@helper
def _uniform(
    first: Array,
    second: Array,
    daughter: Array,
    son: Array,
    _pair: int,
    stream: Stream,
    swapped: Array,
) -> None:
    # One draw decides 64 genes.
    for start in range(0, len(swapped), 64):
        spread_bits(next_word(stream), swapped[start:])
    exchange(first, second, daughter, son, swapped)


@helper
def _three_parent(
    first: Array,
    second: Array,
    daughter: Array,
    son: Array,
    pair: int,
    _stream: Stream,
    population: Array,
    thirds: Indices,
) -> None:
    third = population[thirds[pair]]
    for gene in range(len(first)):
        a, b, c = first[gene], second[gene], third[gene]
        daughter[gene] = a if a == b else c
        son[gene] = b if b == c else a


_one_point_batch = over_pairs(_one_point)
_n_point_batch = over_pairs(_n_point)
_uniform_batch = over_pairs(_uniform)
_three_parent_batch = over_pairs(_three_parent)
