"""What the fused loop notes of its generations, for the journal to take in afterwards."""

import math
from functools import partial
from typing import Any

import numpy as np

from geospiza.core.arrays import Array, Floats, Indices
from geospiza.core.calls import Call
from geospiza.core.jit import kernel
from geospiza.core.numba.intrinsics import copy_row
from geospiza.core.pool import Pool
from geospiza.core.ranking import is_better, to_costs
from geospiza.results.best import Best
from geospiza.results.journal import Packed

_MOST_BESTS = 1024
_MOST_BEST_GENES = 2**16

# The places in `counts`: the generations done and to do, the new bests found, and the rows that
# the journal's opening has taken and has room for.
DONE, DUE, _BESTS, _KEPT, _ROOM = range(5)
# The places in `levels`: the sign of a cost, the best score so far, and the target as a cost.
_SIGN, _COST, _VIOLATION, _TARGET = range(4)


class FusedLog:
    """Counts generations like `block`, and keeps their new bests and the run's first rows."""

    def __init__(self, best: Best, block: Array) -> None:
        self.best, self.rows = best, len(block)
        self.counts, self._levels = np.zeros(5, np.int64), np.zeros(4)
        size = min(_MOST_BESTS, max(1, _MOST_BEST_GENES // block.shape[1]))
        self._positions = np.empty(size, np.int64)
        self._bests, self._opening = _room_for(size, block), _room_for(best.journal.room, block)

    def begin(self, generations: int, target: float | None) -> None:
        """Get ready for up to so many generations."""
        best = self.best
        target = math.nan if target is None else best.sign * target
        self._levels[:] = best.sign, best.cost, best.violation, target
        self.counts[:] = 0, generations, 0, 0, best.journal.room

    def scoring(self, values: Floats, offspring: Pool) -> Call:
        """Return the call that turns a generation's values into its scores, and logs it."""
        scored = offspring.genomes[0], offspring.costs, offspring.violations
        log: Any = self.counts, self._levels, self._positions, *self._bests, *self._opening
        return partial(_score, values, *scored, *log)

    def flush(self, number: int, generation: int) -> tuple[int, int]:
        """Give the journal all that is logged, which began at this evaluation and generation.

        Return the generations done, and the last of them that improved, from 1, or else 0.
        """
        done, _, bests, kept, _ = self.counts.tolist()

        def packed(log: tuple[Array, ...], starts: Indices, sizes: Indices) -> Packed:
            heads = np.array([number + starts, generation + starts // self.rows, sizes])
            genomes, values, violations = (part[: sizes.sum()].copy() for part in log)
            return Packed(heads, [genomes], values, violations, {}, {})

        if kept:
            starts = np.arange(0, kept, self.rows)
            sizes = np.minimum(kept - starts, self.rows)
            self.best.journal.extend_opening_in_bulk(packed(self._opening, starts, sizes))
        if not bests:
            return done, 0
        starts = self._positions[:bests]
        self.best.improve_in_bulk(packed(self._bests, starts, np.ones(bests, np.int64)))
        return done, starts.item(-1) // self.rows + 1


def _room_for(rows: int, block: Array) -> tuple[Array, Floats, Floats]:
    """Return room for so many genomes like the block's, their values and their violations."""
    return np.empty((rows, block.shape[1]), block.dtype), np.empty(rows), np.empty(rows)


@kernel
def _score(
    values: Floats,
    genomes: Array,
    costs: Floats,
    violations: Floats,
    counts: Indices,
    levels: Floats,
    best_positions: Indices,
    best_genomes: Array,
    best_values: Floats,
    best_violations: Floats,
    kept_genomes: Array,
    kept_values: Floats,
    kept_violations: Floats,
) -> None:
    """Score a generation, log what the journal keeps of it, and end the loop if it must."""
    for row in range(len(violations)):
        violations[row] = 0.0
    best = to_costs(values, levels[_SIGN:], costs, violations)
    for row in range(min(len(values), counts[_ROOM] - counts[_KEPT])):
        at = counts[_KEPT]
        kept_values[at], kept_violations[at] = values[row], violations[row]
        copy_row(genomes[row], kept_genomes[at])
        counts[_KEPT] += 1
    cost, violation = costs[best], violations[best]
    if is_better(cost, violation, levels[_COST], levels[_VIOLATION]):
        levels[_COST], levels[_VIOLATION], at = cost, violation, counts[_BESTS]
        best_positions[at] = counts[DONE] * len(values) + best
        best_values[at], best_violations[at] = values[best], violation
        copy_row(genomes[best], best_genomes[at])
        counts[_BESTS] += 1
        if at + 1 == len(best_positions) or (violation == 0 and cost <= levels[_TARGET]):
            counts[DUE] = 0
    counts[DONE] += 1
