"""The second half of a step: learning from the neighbours' scores, and moving to one of them."""

import math
from typing import Any

import numpy as np

from geospiza.algorithms.memetic.forecast import Forecast, correct, index_of, usual_swing
from geospiza.algorithms.memetic.ledger import SCORED, VISITED, Ledger
from geospiza.algorithms.memetic.moves import SWAP, Terrain, copy_genes, in_order, make_move
from geospiza.algorithms.memetic.temper import Temper
from geospiza.algorithms.memetic.walker import MIXED, Walker
from geospiza.core.arrays import Floats
from geospiza.core.dominance import HUGE
from geospiza.core.jit import helper, kernel
from geospiza.core.random import Stream, uniform
from geospiza.core.ranking import is_better

_NONE = -1
# In units of the scale.
_LARGEST_CHANGE = 1e6
# The forecast is of asinh(change / _FINE), clipped, so that it is keenest on small changes.
_FINE, _WORST_OUTCOME = 0.07, 4.5
# Shares of the genome's length: the steps for which an element rests, and stays from a position.
_REST, _TENURE = 0.06, 0.5
LONGEST_REST = 5
_KINDS_MEMORY, _LEAST_SHARE = 0.995, 0.02


@kernel
def step(
    walker: Walker,
    terrain: Terrain,
    ledger: Ledger,
    forecast: Forecast,
    temper: Temper,
    costs: Floats,
    violations: Floats,
    stream: Stream,
) -> None:
    """Take the batch's scores, and perhaps move."""
    status = walker.status[0]
    status.steps += 1
    status.ended, heat = status.steps + 1 >= status.due, status.heat
    chosen, merit, violation = _NONE, np.inf, np.inf
    for index in range(status.trials):
        trial = walker.trials[index]
        entry = ledger.entries[trial.entry]
        if trial.row >= 0:
            entry.cost, entry.violation = costs[trial.row], violations[trial.row]
            entry.stage = SCORED
        _measure(status, trial, entry)
        charged = _learn(walker, terrain, forecast, temper, trial)
        if is_better(entry.cost, entry.violation, status.best_cost, status.best_violation):
            charged = trial.change - _LARGEST_CHANGE
        elif heat > 0 and _is_banned(walker, terrain, forecast, trial):
            continue
        if chosen == _NONE or is_better(charged, entry.violation, merit, violation):
            chosen, merit, violation = index, charged, entry.violation
    allowance = -heat * temper.allowance * math.log(1 - uniform(stream))
    if is_better(allowance, status.violation, merit, violation) and status.idle < status.patience:
        chosen = _NONE
    _share_out(walker, chosen)
    _collect_leads(walker, terrain, chosen)
    status.stalled += 1
    status.idle = (status.idle + 1) * (chosen == _NONE)
    status.stillness += 0.05 * ((chosen == _NONE) - status.stillness)
    if chosen != _NONE:
        _move(walker, terrain, ledger, forecast, walker.trials[chosen], stream)


@helper
def _measure(status: Any, trial: Any, entry: Any) -> None:
    """Set the trial's `change` in units of the scale, which blind trials keep up to date."""
    change = entry.cost - status.cost if entry.cost != status.cost else 0.0
    if entry.violation != status.violation:
        change = np.inf if entry.violation > status.violation else -np.inf
    if trial.blind and 0 < abs(change) < np.inf:
        # A low quantile, unlike a mean, ignores the cliffs that penalties make.
        status.samples += 1
        pull = 1 / 3 - (1.6 * abs(change) < status.scale)
        status.scale *= math.exp(pull * max(0.02, 4 / status.samples))
        status.scale = min(abs(change) if status.samples == 1 else status.scale, HUGE)
    change = change / status.scale if change else 0.0
    status.ties += trial.row >= 0 and change == 0
    trial.change = min(max(change, -_LARGEST_CHANGE), _LARGEST_CHANGE)


@helper
def _learn(
    walker: Walker, terrain: Terrain, forecast: Forecast, temper: Temper, trial: Any
) -> float:
    """Correct the forecast, and return the trial's change plus what the walk charges for it."""
    charged: float = trial.change
    warmth = math.sqrt(walker.status[0].heat)
    if trial.kind == MIXED:
        return charged - warmth * temper.credit_for_joint_moves
    move, is_new = (trial.kind, trial.one, trial.other), trial.row >= 0
    if temper.charge_for_trifles:
        # Moves that never change much would trap a hot walk in rearranging what does not matter.
        swing = usual_swing(
            forecast, walker.genome, move, min(abs(charged), 4) if is_new else np.nan
        )
        charged += warmth * temper.charge_for_trifles * max(0.0, 1 - 2 * swing)
    if is_new:
        outcome = min(max(math.asinh(charged / _FINE), -_WORST_OUTCOME), _WORST_OUTCOME)
        correct(
            forecast, walker.genome, move, outcome + temper.no_change_outcome * (trial.change == 0)
        )
    # The credit grows until even an element that is costly to move has its turn.
    rested = walker.status[0].steps - walker.moved[_mover(walker, terrain, trial.one)]
    return charged - warmth * temper.credit_for_resting * float(rested) / len(walker.genome)


@helper
def _mover(walker: Walker, terrain: Terrain, position: int) -> int:
    return int(walker.genome[position]) if in_order(terrain, position) else position


@helper
def _ban_index(forecast: Forecast, value: int, position: int) -> np.uint64:
    return index_of(forecast.bans, forecast.stride, 0, value, position)


@helper
def _is_banned(walker: Walker, terrain: Terrain, forecast: Forecast, trial: Any) -> bool:
    """Return whether a move undoes a recent one, or moves again what has only just moved."""
    if trial.kind == MIXED:
        return False
    steps, genome, bans = walker.status[0].steps, walker.genome, forecast.bans
    last = walker.moved[_mover(walker, terrain, trial.one)]
    if trial.kind == SWAP:
        last = max(last, walker.moved[_mover(walker, terrain, trial.other)])
        one = bans[_ban_index(forecast, genome[trial.one], trial.other)]
        if min(one, bans[_ban_index(forecast, genome[trial.other], trial.one)]) > steps:
            return True
    return bool(steps - last <= min(_REST * len(genome), LONGEST_REST))


@helper
def _share_out(walker: Walker, chosen: int) -> None:
    """Give most trials to the kinds of move that have lately improved, or been taken."""
    kinds, wins, tries, total = walker.kinds, 1e-3, 1e-3, 0.0
    for index in range(walker.status[0].trials):
        trial = walker.trials[index]
        if trial.kind != MIXED and trial.row >= 0:
            kinds[trial.kind].tries += 1
            kinds[trial.kind].wins += trial.change < 0 or (index == chosen and trial.change > 0)
    for kind in kinds:
        kind.wins *= _KINDS_MEMORY
        kind.tries *= _KINDS_MEMORY
        wins, tries = wins + kind.wins, tries + kind.tries
    for kind in kinds:
        kind.share = kind.allowed * ((kind.wins + 1) / (kind.tries * wins / tries + 1)) ** 3
        total += kind.share
    floored = 0.0
    for kind in kinds:
        kind.share += kind.allowed * _LEAST_SHARE * total
        floored += kind.share
    for kind in kinds:
        kind.share /= floored


@helper
def _collect_leads(walker: Walker, terrain: Terrain, chosen: int) -> None:
    status, leads = walker.status[0], walker.leads
    status.leads = 0
    for index in range(status.trials):
        trial = walker.trials[index]
        if trial.change <= 0 and trial.kind != MIXED and trial.row >= 0 and index != chosen:
            place = status.leads
            status.leads += 1
            while place and leads[place - 1].change > trial.change:
                leads[place] = leads[place - 1]
                place -= 1
            leads[place] = trial
            if in_order(terrain, trial.one):
                leads[place].one = walker.genome[trial.one]
                leads[place].other = walker.genome[trial.other]


@helper
def _move(
    walker: Walker, terrain: Terrain, ledger: Ledger, forecast: Forecast, trial: Any, stream: Stream
) -> None:
    status, genome, entry = walker.status[0], walker.genome, ledger.entries[trial.entry]
    if trial.kind == MIXED:
        copy_genes(walker.batch[trial.row], genome)
    else:
        for position in (trial.one, trial.other if trial.kind == SWAP else trial.one):
            walker.moved[_mover(walker, terrain, position)] = status.steps
            tenure = int(_TENURE * len(genome) * (0.5 + uniform(stream)))
            forecast.bans[_ban_index(forecast, genome[position], position)] = status.steps + tenure
        make_move(terrain, genome, (trial.kind, trial.one, trial.other))
    status.cost, status.violation, entry.stage = entry.cost, entry.violation, VISITED
    if is_better(status.cost, status.violation, status.best_cost, status.best_violation):
        status.stalled = 0
    if not is_better(status.best_cost, status.best_violation, status.cost, status.violation):
        status.best_cost, status.best_violation = status.cost, status.violation
        copy_genes(genome, walker.best)
