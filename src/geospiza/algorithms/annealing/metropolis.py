"""Annealing's acceptance step: Metropolis's rule (1953), applied to each neighbour in a batch.

Every neighbour draws its own threshold, and the chain moves to the one that passes by most. A tie
passes by nothing. Were the best of the batch tested alone, then on a plateau some tie would always
be the best, and the chain would never climb at any temperature.
"""

import math
from typing import Any

import numpy as np

from geospiza.algorithms.annealing.chain import COMPOUND, Chain
from geospiza.algorithms.annealing.moves import Neighbourhood, make_move
from geospiza.algorithms.annealing.settings import AnnealingSettings
from geospiza.algorithms.annealing.surrogate import MoveSurrogate, train
from geospiza.algorithms.annealing.visited import ACCEPTED, SCORED, VisitedTable
from geospiza.core.arrays import Floats
from geospiza.core.dominance import HUGE
from geospiza.core.jit import helper, kernel
from geospiza.core.numba.intrinsics import copy_row
from geospiza.core.random import Stream, uniform
from geospiza.core.ranking import is_better

_NONE = -1
# In units of the scale.
_LARGEST_CHANGE, _BONUS_A_MOVE = 1e6, 1e-9
# The scale follows a low quantile of the changes, which unlike a mean ignores penalties' cliffs.
_SCALE_QUANTILE, _SCALE_FACTOR, _LEAST_SCALE_RATE, _FIRST_SCALE_RATE = 1 / 3, 1.6, 0.02, 4.0
# The surrogate learns asinh(change / _FINE), clipped, so that it is keenest on small changes.
_FINE, _WORST_OUTCOME = 0.07, 4.5
# Short moves of every kind are alike, so a shorter one earns its kind only part of a win.
_LONG_MOVE = 12


@kernel
def accept(
    chain: Chain,
    moves: Neighbourhood,
    visited: VisitedTable,
    surrogate: MoveSurrogate,
    settings: AnnealingSettings,
    costs: Floats,
    violations: Floats,
    stream: Stream,
) -> None:
    """Learn from the batch's scores, and perhaps move."""
    status, genome = chain.status[0], chain.genome
    status.steps += 1
    status.stalled += 1
    status.ended = status.steps + 1 >= status.next_update
    chosen, least, violation = _NONE, _BONUS_A_MOVE, status.violation
    for index in range(status.trials):
        trial = chain.trials[index]
        entry = visited.entries[trial.entry]
        if trial.row >= 0:
            entry.cost, entry.violation = costs[trial.row], violations[trial.row]
            entry.stage = SCORED
        excess = trial.change = _scaled_change(status, trial, entry)
        if is_better(entry.cost, entry.violation, status.best_cost, status.best_violation):
            excess -= _LARGEST_CHANGE
        elif excess != 0:
            excess += status.temperature * math.log(1 - uniform(stream))
        if trial.kind == COMPOUND:
            # Of several ties, the one that makes most moves crosses the plateau soonest.
            excess -= _BONUS_A_MOVE * trial.one
        elif trial.row >= 0:
            move = trial.kind, trial.one, trial.other
            train(surrogate, genome, move, _outcome(trial.change, settings.tie_penalty))
            chain.kinds[trial.kind].tries += 1
            if trial.change != 0 and excess < 0:
                length = abs(trial.one - trial.other) if trial.one >= moves.strings else _LONG_MOVE
                chain.kinds[trial.kind].wins += min(1.0, length / _LONG_MOVE)
        if is_better(excess, entry.violation, least, violation):
            chosen, least, violation = index, excess, entry.violation
    _keep_spare_moves(chain, moves.strings, chosen)
    if chosen == _NONE:
        return
    trial = chain.trials[chosen]
    entry = visited.entries[trial.entry]
    if trial.row >= 0:
        copy_row(chain.batch[trial.row], genome)
    else:
        make_move(moves, genome, (trial.kind, trial.one, trial.other))
    status.cost, status.violation, entry.stage = entry.cost, entry.violation, ACCEPTED
    if is_better(status.cost, status.violation, status.best_cost, status.best_violation):
        status.stalled = 0
    if not is_better(status.best_cost, status.best_violation, status.cost, status.violation):
        status.best_cost, status.best_violation = status.cost, status.violation
        copy_row(genome, chain.best)


@helper
def _scaled_change(status: Any, trial: Any, entry: Any) -> float:
    """Return the trial's change in units of the scale, which unguided trials keep up to date."""
    if entry.violation != status.violation:
        return _LARGEST_CHANGE if entry.violation > status.violation else -_LARGEST_CHANGE
    if entry.cost == status.cost:
        status.ties += trial.row >= 0
        return 0.0
    change = entry.cost - status.cost
    if trial.unguided and abs(change) < np.inf:
        status.samples += 1
        pull = _SCALE_QUANTILE - (_SCALE_FACTOR * abs(change) < status.scale)
        status.scale *= math.exp(pull * max(_LEAST_SCALE_RATE, _FIRST_SCALE_RATE / status.samples))
        status.scale = min(abs(change) if status.samples == 1 else status.scale, HUGE)
    return float(min(max(change / status.scale, -_LARGEST_CHANGE), _LARGEST_CHANGE))


@helper
def _outcome(change: float, tie_penalty: float) -> float:
    """Return what the surrogate should learn of a move. Less is better."""
    if change == 0:
        return tie_penalty
    return min(max(math.asinh(change / _FINE), -_WORST_OUTCOME), _WORST_OUTCOME)


@helper
def _keep_spare_moves(chain: Chain, strings: int, chosen: int) -> None:
    status, spare_moves = chain.status[0], chain.spare_moves
    status.spare_moves = 0
    for index in range(status.trials):
        trial = chain.trials[index]
        if trial.change <= 0 and trial.kind != COMPOUND and trial.row >= 0 and index != chosen:
            place = status.spare_moves
            status.spare_moves += 1
            while place and spare_moves[place - 1].change > trial.change:
                spare_moves[place] = spare_moves[place - 1]
                place -= 1
            spare_moves[place] = trial
            if trial.one >= strings:
                spare_moves[place].one = chain.genome[trial.one]
                spare_moves[place].other = chain.genome[trial.other]
