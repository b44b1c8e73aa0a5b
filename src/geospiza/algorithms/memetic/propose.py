"""The first half of a step: choosing the neighbours to evaluate."""

import numpy as np

from geospiza.algorithms.memetic.forecast import Forecast, predict
from geospiza.algorithms.memetic.ledger import ABSENT, SCORED, WAITING, Ledger, find, wander_to_new
from geospiza.algorithms.memetic.moves import (
    KINDS,
    Move,
    Terrain,
    copy_genes,
    draw_move,
    draw_position,
    in_order,
    make_move,
    position_of,
)
from geospiza.algorithms.memetic.temper import Temper
from geospiza.algorithms.memetic.walker import MIXED, Walker
from geospiza.core.arrays import Array
from geospiza.core.jit import helper, kernel
from geospiza.core.random import Stream, below, uniform

# Blind moves ignore the forecast, so they measure the scale and find what it overlooks.
_FIRST_BLIND, _BLIND_EVERY = 8, 16


@kernel
def propose(
    walker: Walker,
    terrain: Terrain,
    ledger: Ledger,
    forecast: Forecast,
    temper: Temper,
    rows: int,
    stream: Stream,
) -> None:
    """Fill `rows` of the batch with new solutions, and list known neighbours met on the way."""
    status, trials = walker.status[0], walker.trials
    row = count = attempts = combined = 0
    while row < rows:
        genome, move = walker.batch[row], (MIXED, 0, 0)
        copy_genes(walker.genome, genome)
        attempts += 1
        blind = False
        if combined < status.leads and 2 * row < rows:
            combined = min(status.leads, 3 * max(1, combined))
            _follow_leads(walker, terrain, genome, combined)
        else:
            blind = below(stream, _BLIND_EVERY) == 0 or status.samples < _FIRST_BLIND
            # Where the promising moves are known already, look further down the list.
            care = (
                0.0 if blind or attempts > 2 * rows else 1 + temper.restlessness * status.stillness
            )
            move = _most_promising(walker, terrain, forecast, temper, care, stream)
            make_move(terrain, genome, move)
        index = find(ledger, genome)
        if ledger.entries[index].stage != ABSENT and attempts > 3 * rows:
            index, move = wander_to_new(ledger, terrain, genome, stream), (MIXED, 0, 0)
        entry, trial = ledger.entries[index], trials[count]
        trial.kind, trial.one, trial.other = move
        trial.entry, trial.row, trial.blind = index, -1, blind
        if entry.stage == ABSENT:
            entry.stage, trial.row = WAITING, row
            row += 1
        count += trial.row >= 0 or (entry.stage == SCORED and trial.kind != MIXED)
    status.trials = count
    status.tried += rows


@helper
def _follow_leads(walker: Walker, terrain: Terrain, genome: Array, count: int) -> None:
    """Make several moves that each did no harm on their own: often their gains add up."""
    for index in range(count):
        lead = walker.leads[index]
        one, other = lead.one, lead.other
        if in_order(terrain, one):
            one, other = position_of(genome, one), position_of(genome, other)
        make_move(terrain, genome, (lead.kind, one, other))


@helper
def _most_promising(
    walker: Walker,
    terrain: Terrain,
    forecast: Forecast,
    temper: Temper,
    care: float,
    stream: Stream,
) -> Move:
    """Draw rival moves of one kind, more with more `care`, and return the best bet."""
    kind, rest = 0, uniform(stream)
    for other in range(KINDS):
        if walker.kinds[other].share > 0 and rest >= 0:
            kind, rest = other, rest - walker.kinds[other].share
    best, least, position = (0, 0, 0), np.inf, 0
    # Rivals that share a position keep the forecast from neglecting any part of the solution.
    anywhere = below(stream, 2) == 0
    near = uniform(stream) < temper.near and care > 0
    rivals = max(
        1, int(care * (temper.rivals_anywhere if anywhere else temper.rivals_at_one_place))
    )
    for rival in range(rivals):
        if anywhere or not rival:
            position = draw_position(terrain, kind, stream)
        move = draw_move(terrain, walker.genome, kind, position, near, stream)
        expected = predict(forecast, walker.genome, move)
        if expected < least or not rival:
            best, least = move, expected
    return best
