"""The scores of the solutions tried so far, so that none is evaluated twice."""

from typing import NamedTuple

import numpy as np

from geospiza.algorithms.memetic.moves import SET, SWAP, Terrain, in_order, move_at_random
from geospiza.core.arrays import Array
from geospiza.core.jit import helper, kernel
from geospiza.core.random import Stream, below, generator, mix

MOST_REMEMBERED = 2**18
ABSENT, WAITING, SCORED, VISITED = range(4)
_ENTRY = np.dtype([("key", "u8"), ("cost", "f8"), ("violation", "f8"), ("stage", "i8")])


class Ledger(NamedTuple):
    """A hash table, and the random words whose products, by position and value, sum to a key."""

    entries: Array
    position_words: Array
    value_words: Array


def new_ledger(capacity: int, size: int, labels: Array, stream: Stream) -> Ledger:
    """Return a ledger for `capacity` genomes of `size`. Values with one label count as equal."""
    words = generator(stream).integers(2**64, size=size + len(labels), dtype=np.uint64)
    entries = np.zeros(1 << (2 * capacity - 1).bit_length(), _ENTRY)
    return Ledger(entries, words[:size] | np.uint64(1), words[size:][labels])


@helper(inline=False)
def find(ledger: Ledger, genome: Array) -> int:
    """Return the index of a genome's entry, which is `ABSENT` if the genome is new."""
    key = np.uint64(0)
    for position in range(len(genome)):
        key += ledger.position_words[position] * ledger.value_words[np.uint32(genome[position])]
    entries, mask = ledger.entries, len(ledger.entries) - 1
    index = np.int64(mix(key)) & mask
    while entries[index].stage != ABSENT and entries[index].key != key:
        index = (index + 1) & mask
    entries[index].key = key
    return int(index)


@helper(inline=False)
def wander_to_new(ledger: Ledger, terrain: Terrain, genome: Array, stream: Stream) -> int:
    """Move `genome` at random until it is new, which some solution must be. Return its index."""
    index = find(ledger, genome)
    while ledger.entries[index].stage != ABSENT:
        kind = SWAP if in_order(terrain, below(stream, len(genome))) else SET
        move_at_random(terrain, genome, kind, stream)
        index = find(ledger, genome)
    return index


@kernel
def enter_new(
    ledger: Ledger,
    terrain: Terrain,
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
            index = find(ledger, genomes[row])
        else:
            for _ in range(kicks):
                move_at_random(terrain, genomes[row], kind, stream)
            index = wander_to_new(ledger, terrain, genomes[row], stream)
        added += ledger.entries[index].stage == ABSENT
        ledger.entries[index].stage, indices[row] = WAITING, index
        row += 1
    return row, added
