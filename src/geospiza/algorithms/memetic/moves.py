"""The moves of the walk. A move is a kind and two numbers, usually positions."""

from typing import NamedTuple, TypeAlias

from geospiza.core.arrays import Array
from geospiza.core.jit import helper
from geospiza.core.random import Stream, below, below_except
from geospiza.operators.permutation_mutation import insert, invert, swap

SWAP, INSERT, REVERSE, SET, GRAFT = range(5)
"""SET gives a gene a value. GRAFT copies a gene, and some linked to it, from a donor."""
KINDS = 5
MOST_LINKED = 16

Move: TypeAlias = tuple[int, int, int]


class Terrain(NamedTuple):
    """What the moves need to know of the space.

    Attributes
    ----------
    strings, spans, counts
        As in the `Strand`.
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
def copy_genes(source: Array, target: Array) -> None:
    """Copy one genome over another."""
    for gene in range(len(source)):
        target[gene] = source[gene]


@helper
def in_order(terrain: Terrain, position: int) -> bool:
    """Return whether a position is in a permutation, rather than in a string."""
    return position >= terrain.strings


@helper
def draw_position(terrain: Terrain, kind: int, stream: Stream) -> int:
    """Draw a position that a kind of move suits."""
    start = terrain.strings if SWAP < kind < SET else 0
    stop = terrain.strings if kind >= SET else len(terrain.counts)
    return start + below(stream, stop - start)


@helper
def draw_move(
    terrain: Terrain, genome: Array, kind: int, one: int, near: bool, stream: Stream
) -> Move:
    """Draw a move at `one`. One that would do nothing becomes a SET, if the gene can be set."""
    counts, start, stop = terrain.counts, terrain.spans[one, 0], terrain.spans[one, 1]
    if kind == GRAFT:
        donor = below(stream, len(terrain.donors))
        linked = below(stream, 1 + below(stream, terrain.links.shape[1]))
        if terrain.donors[donor, one] != genome[one]:
            return GRAFT, one, donor * MOST_LINKED + min(linked + 1, terrain.links.shape[1] - 1)
    elif kind != SET and stop - start > 1:
        # Every scale of distance is equally likely for a near move.
        reach = 1 + ((stop - start - 1) >> (below(stream, terrain.scales) if near else 0))
        low, high = max(start, one - reach), min(stop, one + reach + 1)
        other = low + below_except(stream, high - low, one - low)
        if genome[one] != genome[other] and counts[one] == counts[other]:
            return kind, one, other
    if counts[one] == 1:
        return SWAP, one, one
    return SET, one, below_except(stream, counts[one], genome[one])


@helper(inline=False)
def make_move(terrain: Terrain, genome: Array, move: Move) -> None:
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
            gene = terrain.links[one, link]
            genome[gene] = terrain.donors[other // MOST_LINKED, gene]


@helper(inline=False)
def move_at_random(terrain: Terrain, genome: Array, kind: int, stream: Stream) -> None:
    """Make one random move of a kind."""
    move = draw_move(terrain, genome, kind, draw_position(terrain, kind, stream), False, stream)
    make_move(terrain, genome, move)


@helper(inline=False)
def position_of(genome: Array, element: int) -> int:
    """Return where an order's element is."""
    found = 0
    for position in range(len(genome)):
        found += position * (genome[position] == element)
    return found
