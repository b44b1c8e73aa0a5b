"""Simulated annealing's Markov chain: the current solution and its trial moves."""

from typing import NamedTuple

import numpy as np

from geospiza.algorithms.annealing.moves import KINDS
from geospiza.core.arrays import Array

COMPOUND = -1
"""The kind of a trial that is several moves. Its `one` is how many, if they are spare moves."""

# A longer memory makes the shares of the kinds of move steadier; a higher power, more unequal.
_SHARES_MEMORY, _SHARES_POWER, _LEAST_SHARE = 0.995, 3, 0.02

_STATUS = np.dtype([
    ("cost", "f8"), ("violation", "f8"), ("best_cost", "f8"), ("best_violation", "f8"),
    ("temperature", "f8"),  # in units of the scale
    ("scale", "f8"), ("samples", "i8"),  # a typical change of cost, and the moves behind it
    ("steps", "i8"),
    ("stalled", "i8"),  # the steps since the best improved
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
    """

    status: Array
    genome: Array
    best: Array
    batch: Array
    trials: Array
    spare_moves: Array
    kinds: Array


def new_chain(size: int, width: int, kinds: list[int]) -> Chain:
    """Return a chain with no solution yet."""
    records = np.zeros(KINDS, _KIND)
    records["allowed"][kinds], records["share"][kinds] = 1, 1 / len(kinds)
    genomes = np.zeros(size, np.int32), np.zeros(size, np.int32), np.zeros((width, size), np.int32)
    moves = np.zeros(4 * width, _TRIAL), np.zeros(width, _TRIAL), records
    return Chain(np.zeros(1, _STATUS), *genomes, *moves)


def adapt_shares(kinds: Array, steps: int) -> None:
    """Share out the trials by probability matching (Goldberg, 1990), after so many more steps."""
    tries, wins, allowed = kinds["tries"], kinds["wins"], kinds["allowed"]
    expected_wins = tries * (wins.sum() / max(tries.sum(), 1))
    shares = allowed * ((wins + 1) / (expected_wins + 1)) ** _SHARES_POWER
    shares += allowed * (_LEAST_SHARE * shares.sum())
    kinds["share"] = shares / shares.sum()
    tries *= _SHARES_MEMORY**steps
    wins *= _SHARES_MEMORY**steps
