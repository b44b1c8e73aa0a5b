"""The state of the walk: one solution, and what is known of the moves from it."""

from typing import NamedTuple

import numpy as np

from geospiza.algorithms.memetic.moves import KINDS
from geospiza.core.arrays import Array

MIXED = -1
"""The kind of a trial that is not one move."""


def _record(floats: str, integers: str) -> np.dtype[np.void]:
    fields = [(name, "f8") for name in floats.split()]
    return np.dtype(fields + [(name, "i8") for name in integers.split()])


_STATUS = _record(
    "cost violation best_cost best_violation scale stillness heat ended",
    "steps stalled idle samples trials leads tried ties patience due",
)
_TRIAL = _record("change", "kind one other entry row blind")
_KIND = _record("allowed tries wins share", "")


class Walker(NamedTuple):
    """A walk under way.

    Attributes
    ----------
    status
        One record. `scale` is a typical change of cost, from `samples` blind moves. `stalled`
        counts the steps since `best` improved, and `idle` those since the walk moved; `stillness`
        is the recent share of steps without a move. After `patience` idle steps, the walk takes
        the best on offer however bad. `heat`, from 0 to 1, is its readiness to go uphill. `tried`
        counts new solutions, and `ties` those that cost what the walk's did. The walk is `due` to
        be steered after that step, so its routine has `ended` one step before.
    genome, best
        Where the walk is, and the best place since its last start.
    batch
        The genomes to evaluate.
    trials
        This step's moves, with their `entry` in the ledger and their `row` in the batch, or -1 if
        their score was known.
    leads
        The last step's moves that did no harm but were not taken, best first. In a permutation
        they name elements, as positions shift.
    kinds
        For each kind of move, its recent record and its `share` of the trials.
    moved
        The step at which each element of a permutation, or gene of a string, last moved.
    """

    status: Array
    genome: Array
    best: Array
    batch: Array
    trials: Array
    leads: Array
    kinds: Array
    moved: Array


def new_walker(size: int, values: int, width: int, kinds: list[int]) -> Walker:
    """Return a walker that has yet to be placed."""
    records = np.zeros(KINDS, _KIND)
    records["allowed"][kinds], records["share"][kinds] = 1, 1 / len(kinds)
    return Walker(
        np.zeros(1, _STATUS),
        *(np.zeros(size, np.int32), np.zeros(size, np.int32), np.zeros((width, size), np.int32)),
        *(np.zeros(4 * width, _TRIAL), np.zeros(width, _TRIAL), records, np.zeros(values, int)),
    )
