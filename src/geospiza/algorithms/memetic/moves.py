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
    is_order
        Whether solutions are permutations.
    counts
        The number of values that each gene can take.
    donors
        Local optima, a row each.
    links
        For each gene, itself and then the genes that vary most with it among the donors.
    scales
        The number of scales of distance, each half the last, from the genome's length to 1.
    """

    is_order: bool
    counts: Array
    donors: Array
    links: Array
    scales: int


@helper
def copy_genes(source: Array, target: Array) -> None:
    """Copy one genome over another."""
    for gene in range(len(source)):
        target[gene] = source[gene]


@helper(inline=False)
def draw_move(
    terrain: Terrain, genome: Array, kind: int, one: int, near: bool, stream: Stream
) -> Move:
    """Draw a move at position `one`. In place of one that would do nothing, a string gets a SET."""
    counts = terrain.counts
    if kind == GRAFT:
        donor = below(stream, len(terrain.donors))
        linked = below(stream, 1 + below(stream, terrain.links.shape[1]))
        if terrain.donors[donor, one] != genome[one]:
            return GRAFT, one, donor * MOST_LINKED + min(linked + 1, terrain.links.shape[1] - 1)
    elif kind != SET and len(genome) > 1:
        # Every scale of distance is equally likely for a near move.
        reach = 1 + ((len(genome) - 1) >> below(stream, terrain.scales)) if near else len(genome)
        low, high = max(0, one - reach), min(len(genome), one + reach + 1)
        other = low + below_except(stream, high - low, one - low)
        if terrain.is_order or (genome[one] != genome[other] and counts[one] == counts[other]):
            return kind, one, other
    return SET, one, below_except(stream, counts[one], genome[one]) if counts[one] > 1 else 0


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
    move = draw_move(terrain, genome, kind, below(stream, len(genome)), False, stream)
    make_move(terrain, genome, move)


@helper(inline=False)
def position_of(order: Array, element: int) -> int:
    """Return where an element is."""
    found = 0
    for position in range(len(order)):
        found += position * (order[position] == element)
    return found
