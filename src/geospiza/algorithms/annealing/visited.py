"""Annealing's visited table: the scores of the solutions so far, so that none is evaluated twice.

Unlike `core.seen.Seen`, it is read for each neighbour inside a kernel. So its key is a sum that
vectorises, as in Zobrist's hashing (1970), and a score lies in one cache line with its key.
"""

from typing import NamedTuple

import numpy as np

from geospiza.algorithms.annealing.moves import (
    SET,
    SWAP,
    Neighbourhood,
    draw_move,
    draw_position,
    make_move,
)
from geospiza.core.arrays import Array
from geospiza.core.jit import helper, kernel
from geospiza.core.random import Stream, below, generator, mix

MOST_REMEMBERED = 2**18
ABSENT, WAITING, SCORED, ACCEPTED = range(4)
_ENTRY = np.dtype([("key", "u8"), ("cost", "f8"), ("violation", "f8"), ("stage", "i8")])


class VisitedTable(NamedTuple):
    """A hash table, and the random words whose products, by position and value, sum to a key."""

    entries: Array
    position_words: Array
    value_words: Array


def new_visited_table(capacity: int, size: int, labels: Array, stream: Stream) -> VisitedTable:
    """Return a table for `capacity` genomes of `size`. Values with one label count as equal."""
    words = generator(stream).integers(2**64, size=size + len(labels), dtype=np.uint64)
    return VisitedTable(empty_entries(capacity), words[:size] | np.uint64(1), words[size:][labels])


def empty_entries(capacity: int) -> Array:
    """Return enough entries that `capacity` genomes fill at most half of them."""
    return np.zeros(1 << (2 * capacity - 1).bit_length(), _ENTRY)


@helper(inline=False)
def find(visited: VisitedTable, genome: Array) -> int:
    """Return the index of a genome's entry, which is `ABSENT` if the genome is new."""
    key = np.uint64(0)
    for position in range(len(genome)):
        key += visited.position_words[position] * visited.value_words[np.uint32(genome[position])]
    entries, mask = visited.entries, len(visited.entries) - 1
    index = np.int64(mix(key)) & mask
    while entries[index].stage != ABSENT and entries[index].key != key:
        index = (index + 1) & mask
    entries[index].key = key
    return int(index)


@helper(inline=False)
def perturb_until_new(
    visited: VisitedTable,
    moves: Neighbourhood,
    genome: Array,
    kind: int,
    kicks: int,
    stream: Stream,
) -> int:
    """Make `kicks` random moves of a kind, then others until `genome` is new. Return its index.

    Some solution must be new.
    """
    while True:
        if kicks <= 0:
            index = find(visited, genome)
            if visited.entries[index].stage == ABSENT:
                return index
            kind = SWAP if below(stream, len(genome)) >= moves.strings else SET
        position = draw_position(moves, kind, stream)
        make_move(moves, genome, draw_move(moves, genome, kind, position, False, stream))
        kicks -= 1


@kernel
def enter_new(
    visited: VisitedTable,
    moves: Neighbourhood,
    genomes: Array,
    fixed: int,
    kind: int,
    kicks: int,
    room: int,
    indices: Array,
    stream: Stream,
) -> tuple[int, int]:
    """Enter up to `room` new genomes: the first `fixed` as they are, the rest kicked until new.

    Return the number of rows used, and how many of them were new.
    """
    row = added = 0
    while row < len(genomes) and (row < fixed or added < room):
        if row < fixed:
            index = find(visited, genomes[row])
        else:
            index = perturb_until_new(visited, moves, genomes[row], kind, kicks, stream)
        added += visited.entries[index].stage == ABSENT
        visited.entries[index].stage, indices[row] = WAITING, index
        row += 1
    return row, added
