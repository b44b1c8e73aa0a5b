"""Crossovers that exchange genes in place, for any string of bits, symbols or numbers."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from geospiza.core.arrays import Array, Indices
from geospiza.core.calls import Call
from geospiza.core.checks import store, whole
from geospiza.core.jit import helper
from geospiza.core.random import Stream, below, reserve, word_at
from geospiza.operators.crossover import Crossover, Mating, cross_at, over_pairs
from geospiza.spaces.genes import STRINGS, Genes

_LOW_BIT_OF_EACH_BYTE = np.uint64(0x0101010101010101)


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
        words = np.empty((-(-genes.size // 64), 8), np.uint64)
        return partial(_uniform_batch, *mating, words, words.ravel().view(np.uint8))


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
    for gene in range(len(first)):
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
    words: Array,
    their_bytes: Array,
) -> None:
    # One draw decides 64 genes: each of its bits is spread to a byte of its own.
    origin = reserve(stream, len(words))
    for group in range(len(words)):
        word = word_at(origin, group)
        for shift in range(8):
            words[group, shift] = (word >> np.uint64(shift)) & _LOW_BIT_OF_EACH_BYTE
    exchange(first, second, daughter, son, their_bytes)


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
