"""Annealing's acceptance step: learn from the neighbours' scores, and perhaps move to the best.

The best neighbour that is not tabu (Glover, 1989) is accepted by Metropolis's rule (1953). A new
best solution is always accepted, which is tabu search's aspiration criterion.
"""

import math
from typing import Any

import numpy as np

from geospiza.algorithms.annealing.chain import COMPOUND, Chain
from geospiza.algorithms.annealing.moves import SWAP, Neighbourhood, copy_genes, in_order, make_move
from geospiza.algorithms.annealing.settings import AnnealingSettings
from geospiza.algorithms.annealing.surrogate import MoveSurrogate, index_of, train, usual_impact
from geospiza.algorithms.annealing.visited import ACCEPTED, SCORED, VisitedTable
from geospiza.core.arrays import Floats
from geospiza.core.dominance import HUGE
from geospiza.core.jit import helper, kernel
from geospiza.core.random import Stream, uniform
from geospiza.core.ranking import is_better

_NONE = -1
# In units of the scale.
_LARGEST_CHANGE, _LARGEST_IMPACT = 1e6, 4
# The scale follows a low quantile of the changes, which unlike a mean ignores penalties' cliffs.
_SCALE_QUANTILE, _SCALE_FACTOR, _LEAST_SCALE_RATE, _FIRST_SCALE_RATE = 1 / 3, 1.6, 0.02, 4
# The surrogate learns asinh(change / _FINE), clipped, so that it is keenest on small changes.
_FINE, _WORST_OUTCOME = 0.07, 4.5
# Tabu tenures, as shares of the genome's length: for moving an element again at all, and for
# returning it to a position. The second is randomised, as by Taillard (1991).
_FREEZE, _TENURE = 0.06, 0.5
LONGEST_FREEZE = 5
# A longer memory makes the shares of the kinds of move steadier; a higher power, more unequal.
_KINDS_MEMORY, _KINDS_POWER, _LEAST_SHARE = 0.995, 3, 0.02
_REJECTION_SMOOTHING = 0.05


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
    """Take the batch's scores, and perhaps move."""
    status = chain.status[0]
    status.steps += 1
    status.ended, temperature = status.steps + 1 >= status.next_update, status.temperature
    chosen, merit, violation = _NONE, np.inf, np.inf
    for index in range(status.trials):
        trial = chain.trials[index]
        entry = visited.entries[trial.entry]
        if trial.row >= 0:
            entry.cost, entry.violation = costs[trial.row], violations[trial.row]
            entry.stage = SCORED
        _measure(status, trial, entry)
        adjusted = _learn(chain, moves, surrogate, settings, trial)
        if is_better(entry.cost, entry.violation, status.best_cost, status.best_violation):
            adjusted = trial.change - _LARGEST_CHANGE
        elif temperature > 0 and _is_tabu(chain, moves, surrogate, trial):
            continue
        if chosen == _NONE or is_better(adjusted, entry.violation, merit, violation):
            chosen, merit, violation = index, adjusted, entry.violation
    threshold = -temperature * settings.threshold * math.log(1 - uniform(stream))
    if is_better(threshold, status.violation, merit, violation) and status.idle < status.patience:
        chosen = _NONE
    _adapt_move_shares(chain, chosen)
    _keep_spare_moves(chain, moves, chosen)
    status.stalled += 1
    status.idle = (status.idle + 1) * (chosen == _NONE)
    status.rejection_rate += _REJECTION_SMOOTHING * ((chosen == _NONE) - status.rejection_rate)
    if chosen != _NONE:
        _move(chain, moves, visited, surrogate, chain.trials[chosen], stream)


@helper
def _measure(status: Any, trial: Any, entry: Any) -> None:
    """Set the trial's `change` in units of the scale, which unguided trials keep up to date."""
    change = entry.cost - status.cost if entry.cost != status.cost else 0.0
    if entry.violation != status.violation:
        change = np.inf if entry.violation > status.violation else -np.inf
    if trial.unguided and 0 < abs(change) < np.inf:
        status.samples += 1
        pull = _SCALE_QUANTILE - (_SCALE_FACTOR * abs(change) < status.scale)
        status.scale *= math.exp(pull * max(_LEAST_SCALE_RATE, _FIRST_SCALE_RATE / status.samples))
        status.scale = min(abs(change) if status.samples == 1 else status.scale, HUGE)
    change = change / status.scale if change else 0.0
    status.ties += trial.row >= 0 and change == 0
    trial.change = min(max(change, -_LARGEST_CHANGE), _LARGEST_CHANGE)


@helper
def _learn(
    chain: Chain,
    moves: Neighbourhood,
    surrogate: MoveSurrogate,
    settings: AnnealingSettings,
    trial: Any,
) -> float:
    """Train the surrogate, and return the trial's change with its penalties and bonuses."""
    adjusted: float = trial.change
    warmth = math.sqrt(chain.status[0].temperature)
    if trial.kind == COMPOUND:
        return adjusted - warmth * settings.compound_bonus
    move, is_new = (trial.kind, trial.one, trial.other), trial.row >= 0
    if settings.low_impact_penalty:
        # Moves that never change much would trap a hot chain in rearranging what does not matter.
        impact = usual_impact(
            surrogate, chain.genome, move, min(abs(adjusted), _LARGEST_IMPACT) if is_new else np.nan
        )
        adjusted += warmth * settings.low_impact_penalty * max(0.0, 1 - 2 * impact)
    if is_new:
        outcome = min(max(math.asinh(adjusted / _FINE), -_WORST_OUTCOME), _WORST_OUTCOME)
        outcome += settings.neutral_penalty * (trial.change == 0)
        train(surrogate, chain.genome, move, outcome)
    # The bonus grows until even an element that is costly to move has its turn.
    age = chain.status[0].steps - chain.last_moved[_mover(chain, moves, trial.one)]
    return adjusted - warmth * settings.age_bonus * float(age) / len(chain.genome)


@helper
def _mover(chain: Chain, moves: Neighbourhood, position: int) -> int:
    """Return what `last_moved` knows a position by: its element, or in a string itself."""
    return int(chain.genome[position]) if in_order(moves, position) else position


@helper
def _tabu_index(chain: Chain, surrogate: MoveSurrogate, value: int, position: int) -> np.uint64:
    return index_of(chain.tabu_until, surrogate.stride, 0, value, position)


@helper
def _is_tabu(chain: Chain, moves: Neighbourhood, surrogate: MoveSurrogate, trial: Any) -> bool:
    """Return whether a move undoes a recent one, or moves again what has only just moved."""
    if trial.kind == COMPOUND:
        return False
    steps, genome, tabu_until = chain.status[0].steps, chain.genome, chain.tabu_until
    last = chain.last_moved[_mover(chain, moves, trial.one)]
    if trial.kind == SWAP:
        last = max(last, chain.last_moved[_mover(chain, moves, trial.other)])
        one = tabu_until[_tabu_index(chain, surrogate, genome[trial.one], trial.other)]
        other = tabu_until[_tabu_index(chain, surrogate, genome[trial.other], trial.one)]
        if min(one, other) > steps:
            return True
    return bool(steps - last <= min(_FREEZE * len(genome), LONGEST_FREEZE))


@helper
def _adapt_move_shares(chain: Chain, chosen: int) -> None:
    """Probability matching: favour the kinds of move that lately improved or were taken."""
    kinds, wins, tries, total = chain.kinds, 1e-3, 1e-3, 0.0
    for index in range(chain.status[0].trials):
        trial = chain.trials[index]
        if trial.kind != COMPOUND and trial.row >= 0:
            kinds[trial.kind].tries += 1
            kinds[trial.kind].wins += trial.change < 0 or (index == chosen and trial.change > 0)
    for kind in kinds:
        kind.wins *= _KINDS_MEMORY
        kind.tries *= _KINDS_MEMORY
        wins, tries = wins + kind.wins, tries + kind.tries
    for kind in kinds:
        expected_wins = kind.tries * wins / tries
        kind.share = kind.allowed * ((kind.wins + 1) / (expected_wins + 1)) ** _KINDS_POWER
        total += kind.share
    floored = 0.0
    for kind in kinds:
        kind.share += kind.allowed * _LEAST_SHARE * total
        floored += kind.share
    for kind in kinds:
        kind.share /= floored


@helper
def _keep_spare_moves(chain: Chain, moves: Neighbourhood, chosen: int) -> None:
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
            if in_order(moves, trial.one):
                spare_moves[place].one = chain.genome[trial.one]
                spare_moves[place].other = chain.genome[trial.other]


@helper
def _move(
    chain: Chain,
    moves: Neighbourhood,
    visited: VisitedTable,
    surrogate: MoveSurrogate,
    trial: Any,
    stream: Stream,
) -> None:
    status, genome, entry = chain.status[0], chain.genome, visited.entries[trial.entry]
    if trial.kind == COMPOUND:
        copy_genes(chain.batch[trial.row], genome)
    else:
        for position in (trial.one, trial.other if trial.kind == SWAP else trial.one):
            chain.last_moved[_mover(chain, moves, position)] = status.steps
            tenure = int(_TENURE * len(genome) * (0.5 + uniform(stream)))
            place = _tabu_index(chain, surrogate, genome[position], position)
            chain.tabu_until[place] = status.steps + tenure
        make_move(moves, genome, (trial.kind, trial.one, trial.other))
    status.cost, status.violation, entry.stage = entry.cost, entry.violation, ACCEPTED
    if is_better(status.cost, status.violation, status.best_cost, status.best_violation):
        status.stalled = 0
    if not is_better(status.best_cost, status.best_violation, status.cost, status.violation):
        status.best_cost, status.best_violation = status.cost, status.violation
        copy_genes(genome, chain.best)
