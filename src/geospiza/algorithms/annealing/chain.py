"""Simulated annealing's Markov chain: the current solution, its trial moves and its tabu list."""

from typing import NamedTuple

import numpy as np

from geospiza.algorithms.annealing.moves import KINDS
from geospiza.core.arrays import Array

COMPOUND = -1
"""The kind of a trial that is several moves."""

_STATUS = np.dtype([
    ("cost", "f8"), ("violation", "f8"), ("best_cost", "f8"), ("best_violation", "f8"),
    ("temperature", "f8"),  # from 0 to 1
    ("scale", "f8"), ("samples", "i8"),  # a typical change of cost, and the moves behind it
    ("rejection_rate", "f8"),  # in recent steps
    ("steps", "i8"),
    ("stalled", "i8"),  # the steps since the best improved
    ("idle", "i8"), ("patience", "i8"),  # rejections in a row, and how many force a move
    ("tried", "i8"), ("ties", "i8"),  # new solutions, and those that equalled the current cost
    ("trials", "i8"), ("spare_moves", "i8"),  # the rows in use of these arrays
    ("next_update", "i8"),  # the step after which the cooling schedule is updated
    ("ended", "f8"),  # set one step sooner, so that the fused loop leaves that step to Python
])  # fmt: skip
_TRIAL = np.dtype([
    ("change", "f8"), ("kind", "i8"), ("one", "i8"), ("other", "i8"), ("unguided", "i8"),
    ("entry", "i8"),  # in the visited table
    ("row", "i8"),  # in the batch, or -1 if its score was known
])  # fmt: skip
_KIND = np.dtype([("allowed", "f8"), ("tries", "f8"), ("wins", "f8"), ("share", "f8")])


class Chain(NamedTuple):
    """One run of annealing.

    Attributes
    ----------
    genome, best
        The current solution, and the best since the last restart.
    batch, trials
        The genomes to evaluate, and the moves that this step chooses among.
    spare_moves
        The last step's moves that did no harm but were not taken, best first. In a permutation
        they name elements, as positions shift.
    kinds
        For each kind of move, its recent record and its `share` of the trials.
    last_moved
        The step at which each element of a permutation, or gene of a string, last moved.
    tabu_until
        For an element and a position that it has left, the step until which it may not return.
    """

    status: Array
    genome: Array
    best: Array
    batch: Array
    trials: Array
    spare_moves: Array
    kinds: Array
    last_moved: Array
    tabu_until: Array


def new_chain(size: int, values: int, width: int, kinds: list[int], pairs: int) -> Chain:
    """Return a chain with no solution yet, whose tabu list has room for so many `pairs`."""
    records = np.zeros(KINDS, _KIND)
    records["allowed"][kinds], records["share"][kinds] = 1, 1 / len(kinds)
    genomes = np.zeros(size, np.int32), np.zeros(size, np.int32), np.zeros((width, size), np.int32)
    moves = np.zeros(4 * width, _TRIAL), np.zeros(width, _TRIAL), records
    tabu = np.zeros(values, int), np.zeros(pairs, int)
    return Chain(np.zeros(1, _STATUS), *genomes, *moves, *tabu)
