"""Annealing's proposal step: neighbours are pre-selected by a surrogate model (Jin, 2011)."""

import numpy as np

from geospiza.algorithms.annealing.chain import COMPOUND, Chain
from geospiza.algorithms.annealing.moves import (
    KINDS,
    SWAP,
    Move,
    Neighbourhood,
    draw_move,
    draw_position,
    make_move,
)
from geospiza.algorithms.annealing.settings import AnnealingSettings
from geospiza.algorithms.annealing.surrogate import MoveSurrogate, predict
from geospiza.algorithms.annealing.visited import (
    ABSENT,
    SCORED,
    WAITING,
    VisitedTable,
    find,
    perturb_until_new,
)
from geospiza.core.arrays import Array
from geospiza.core.jit import helper, kernel
from geospiza.core.numba.intrinsics import copy_row
from geospiza.core.random import Stream, below, uniform

# Unguided moves ignore the surrogate, so they measure the scale and find what it overlooks.
_FIRST_UNGUIDED, _UNGUIDED_EVERY = 8, 16
# After so many attempts for each row of the batch, screening stops; then random changes begin.
_SCREENED_ATTEMPTS, _SINGLE_MOVE_ATTEMPTS = 2, 3


@kernel
def propose(
    chain: Chain,
    moves: Neighbourhood,
    visited: VisitedTable,
    surrogate: MoveSurrogate,
    settings: AnnealingSettings,
    rows: int,
    stream: Stream,
) -> None:
    """Fill `rows` of the batch with new solutions, and list known neighbours met on the way."""
    status, trials = chain.status[0], chain.trials
    row = count = attempts = combined = 0
    while row < rows:
        genome, move = chain.batch[row], (COMPOUND, 0, 0)
        copy_row(chain.genome, genome)
        attempts += 1
        unguided = False
        # Up to half of the batch goes to ever more of the spare moves at once.
        if combined < status.spare_moves and 2 * row < rows:
            combined = min(status.spare_moves, 3 * max(1, combined))
            _combine_spare_moves(chain, moves, genome, combined)
            move = COMPOUND, combined, 0
        else:
            unguided = below(stream, _UNGUIDED_EVERY) == 0 or status.samples < _FIRST_UNGUIDED
            is_screened = not unguided and attempts <= _SCREENED_ATTEMPTS * rows
            move = _preselect(chain, moves, surrogate, settings, is_screened, stream)
            make_move(moves, genome, move)
        index = find(visited, genome)
        if visited.entries[index].stage != ABSENT and attempts > _SINGLE_MOVE_ATTEMPTS * rows:
            index = perturb_until_new(visited, moves, genome, SWAP, 0, stream)
            move = COMPOUND, 0, 0
        entry, trial = visited.entries[index], trials[count]
        trial.kind, trial.one, trial.other = move
        trial.entry, trial.row, trial.unguided = index, -1, unguided
        if entry.stage == ABSENT:
            entry.stage, trial.row = WAITING, row
            row += 1
        count += trial.row >= 0 or (entry.stage == SCORED and trial.kind != COMPOUND)
    status.trials = count
    status.tried += rows


@helper
def _combine_spare_moves(chain: Chain, moves: Neighbourhood, genome: Array, count: int) -> None:
    """Make several moves that each did no harm on their own: often their gains add up."""
    for index in range(count):
        spare = chain.spare_moves[index]
        one, other = spare.one, spare.other
        if one >= moves.strings:
            one = other = 0
            for position in range(len(genome)):
                one += position * (genome[position] == spare.one)
                other += position * (genome[position] == spare.other)
        make_move(moves, genome, (spare.kind, one, other))


@helper
def _preselect(
    chain: Chain,
    moves: Neighbourhood,
    surrogate: MoveSurrogate,
    settings: AnnealingSettings,
    is_screened: bool,
    stream: Stream,
) -> Move:
    """Draw moves of one kind, and return the one predicted best, or if not screened the first."""
    kind, rest = 0, uniform(stream)
    for other in range(KINDS):
        if chain.kinds[other].share > 0 and rest >= 0:
            kind, rest = other, rest - chain.kinds[other].share
    best, least, position = (0, 0, 0), np.inf, 0
    # Candidates that share a position keep the surrogate from neglecting any part of the solution.
    anywhere = below(stream, 2) == 0
    near = is_screened and uniform(stream) < settings.near
    usual = settings.candidates_anywhere if anywhere else settings.candidates_at_one_place
    for candidate in range(usual if is_screened else 1):
        if anywhere or not candidate:
            position = draw_position(moves, kind, stream)
        move = draw_move(moves, chain.genome, kind, position, near, stream)
        expected = predict(surrogate, chain.genome, move)
        if expected < least or not candidate:
            best, least = move, expected
    return best
