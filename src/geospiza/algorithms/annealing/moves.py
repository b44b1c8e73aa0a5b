"""Annealing's moves: swaps, insertions, reversals and changes of genes (Eiben and Smith, 2015).

A move is a kind and two numbers, usually positions.
"""

from typing import NamedTuple, TypeAlias

from geospiza.core.arrays import Array
from geospiza.core.jit import helper
from geospiza.core.random import Stream, below, below_except
from geospiza.operators.permutation_mutation import insert, invert, swap

SWAP, INSERT, REVERSE, SET, MIX = range(5)
"""SET gives a gene a value. MIX copies a gene, and some linked to it, from a donor, as gene-pool
optimal mixing does (Thierens and Bosman, 2011)."""
KINDS = 5
MOST_LINKED = 16

Move: TypeAlias = tuple[int, int, int]


class Neighbourhood(NamedTuple):
    """What the moves need to know of the space.

    Attributes
    ----------
    strings, spans, counts
        As in the `FlatEncoding`: the positions from `strings` on are in permutations.
    donors
        Local optima, a row each.
    links
        For each gene, itself and then the genes that vary most with it among the donors.
    scales
        The number of scales of distance, each half the last, from the longest span's length to 1.
    """

    strings: int
    spans: Array
    counts: Array
    donors: Array
    links: Array
    scales: int


@helper
def draw_position(moves: Neighbourhood, kind: int, stream: Stream) -> int:
    """Draw a position that a kind of move suits."""
    start = moves.strings if SWAP < kind < SET else 0
    stop = moves.strings if kind >= SET else len(moves.counts)
    return start + below(stream, stop - start)


@helper
def draw_move(
    moves: Neighbourhood, genome: Array, kind: int, one: int, near: bool, stream: Stream
) -> Move:
    """Draw a move at `one`. One that would do nothing becomes a SET, if the gene can be set."""
    counts, start, stop = moves.counts, moves.spans[one, 0], moves.spans[one, 1]
    if kind == MIX:
        donor = below(stream, len(moves.donors))
        linked = below(stream, 1 + below(stream, moves.links.shape[1]))
        if moves.donors[donor, one] != genome[one]:
            return MIX, one, donor * MOST_LINKED + min(linked + 1, moves.links.shape[1] - 1)
    elif kind != SET and stop - start > 1:
        # Every scale of distance is equally likely for a near move.
        reach = 1 + ((stop - start - 1) >> (below(stream, moves.scales) if near else 0))
        low, high = max(start, one - reach), min(stop, one + reach + 1)
        other = low + below_except(stream, high - low, one - low)
        if genome[one] != genome[other] and counts[one] == counts[other]:
            return kind, one, other
    if counts[one] == 1:
        return SWAP, one, one
    return SET, one, below_except(stream, counts[one], genome[one])


@helper(inline=False)
def make_move(moves: Neighbourhood, genome: Array, move: Move) -> None:
    """Change `genome` in place."""
    kind, one, other = move
    if kind == SWAP:
        swap(genome, one, other)
    elif kind == INSERT:
        insert(genome, one, other)
    elif kind == REVERSE:
        invert(genome, one, other)
    elif kind == SET:
        genome[one] = other
    else:
        for link in range(other % MOST_LINKED + 1):
            gene = moves.links[one, link]
            genome[gene] = moves.donors[other // MOST_LINKED, gene]
