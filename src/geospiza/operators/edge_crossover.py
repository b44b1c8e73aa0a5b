"""Edge recombination (Whitley, Starkweather and Fuquay, 1989), as Eiben and Smith's Edge-3."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from geospiza.core.arrays import Array, Indices
from geospiza.core.calls import Call
from geospiza.core.jit import helper
from geospiza.core.random import Stream, below, next_word
from geospiza.operators.crossover import Crossover, Mating, over_pairs
from geospiza.spaces.genes import PERMUTATIONS, Genes

index = np.uint64

# A visited element's list counts as this long, so that it is never the shortest.
_VISITED = 64


@dataclass(frozen=True)
class EdgeRecombination(Crossover):
    """Build each child from its parents' edges, read as rings.

    From a random start, go along an edge that both parents share, or else to the neighbour with
    the fewest neighbours left, ties at random. At a dead end grow the child's other end, and only
    then jump at random.
    """

    kinds = PERMUTATIONS

    def breed(self, genes: Genes, mating: Mating, cuts: Indices) -> Call:
        edges, lists = np.empty((genes.size, 8), np.uint32), np.empty((4, genes.size + 1), np.int32)
        return partial(_edge_batch, *mating, edges, lists)


@helper
def list_edges(first: Array, second: Array, edges: Array) -> None:
    """Fill a row of `edges` for each element: four neighbours, then which are not shared.

    A neighbour that is already listed is replaced by the number of elements.
    """
    size = len(first)
    for side, parent in enumerate((first, second)):
        previous = parent[size - 1]
        for element in parent:
            edges[index(element), 2 * side] = previous
            edges[index(previous), 2 * side + 1] = element
            previous = element
    for row in edges:
        a, b, c, d = row[0], row[1], row[2], row[3]
        row[4], row[5], row[6], row[7] = (a != c) & (a != d), (b != c) & (b != d), 1, 1
        row[1] = size if b == a else b
        row[2] = size if (c == a) | (c == b) else c
        row[3] = size if (d == a) | (d == b) else d


@helper
def _next_along(edges: Array, lengths: Array, element: int, stream: Stream) -> int:
    """Return the neighbour to go to, or -1 at a dead end."""
    ties = np.int64(next_word(stream))
    least = np.int64(1) << 62
    for slot in range(4):
        neighbour = edges[index(element), slot]
        # All shared edges rank alike, whatever their lists, and ahead of the rest.
        length = np.int64(lengths[neighbour])
        rank = length + 1 if edges[index(element), 4 + slot] | (length > 4) else 0
        least = min(least, (((rank << 16) | ((ties >> 16 * slot) & 0xFFFF)) << 32) | neighbour)
    return int(least & 0xFFFFFFFF) if least >> 48 <= 5 else -1


@helper(inline=False)
def _walk(edges: Array, lists: Array, child: Array, stream: Stream) -> None:
    size = len(child)
    lengths, unvisited, place, ring = lists[0], lists[1], lists[2], lists[3]
    for element in range(size):
        row = edges[element]
        lengths[element] = 1 + (row[1] < size) + (row[2] < size) + (row[3] < size)
        unvisited[element] = place[element] = element
    # The child grows forwards from the ring's start and backwards from its end.
    head, tail, forwards = -1, size, True
    element = below(stream, size)
    for left in range(size - 1, -1, -1):
        head, tail = head + forwards, tail - (not forwards)
        ring[index(head if forwards else tail)] = element
        last, hole = unvisited[left], place[index(element)]
        unvisited[index(hole)], place[index(last)] = last, hole
        for slot in range(4):
            lengths[edges[index(element), slot]] -= 1
        lengths[index(element)] = lengths[size] = _VISITED
        element = _next_along(edges, lengths, element, stream)
        if element < 0 and left:
            forwards = not forwards
            element = _next_along(edges, lengths, ring[head if forwards else tail % size], stream)
            if element < 0:
                element = unvisited[below(stream, left)]
    for gene in range(size):
        child[gene] = ring[gene + tail - size if gene + tail >= size else gene + tail]


@helper
def _edge(
    first: Array,
    second: Array,
    daughter: Array,
    son: Array,
    _pair: int,
    stream: Stream,
    edges: Array,
    lists: Array,
) -> None:
    list_edges(first, second, edges)
    _walk(edges, lists, daughter, stream)
    _walk(edges, lists, son, stream)


_edge_batch = over_pairs(_edge)
