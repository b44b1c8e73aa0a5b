"""Tabu search (Glover, 1989) over swaps, adds and drops, trying the likeliest gains first.

It moves at the first gain. After so many tries without one, it makes the least bad move, and may
not undo that for a while.
"""

import math

import numpy as np

from geospiza.algorithms.algorithm import Setup
from geospiza.algorithms.swap_search.surrogate import SwapModel
from geospiza.algorithms.untried_solutions import Untried
from geospiza.core.arrays import Array, Floats, Genomes, Indices, concatenate
from geospiza.core.pool import Pool
from geospiza.core.random import generator
from geospiza.core.ranking import FAILED, best_row
from geospiza.spaces.subset import SubsetGenes

Score = tuple[float, float]
"""A violation and a cost, so that the lesser is the better."""

# The share of the swaps to try before a move uphill: from the best subset, and from any other.
_PATIENCE_AT_BEST, _PATIENCE = 0.4, 0.1
# For how many moves, at most, an item that left stays out and one that joined stays in, as shares
# of the subset's size.
_TENURE_OUT, _TENURE_IN = 0.5, 0.3
# In typical changes: the gain that a try aims at, the most that a loss counts for, and a move so
# great that what was learned before it no longer applies.
_AIM, _WORST, _UPHEAVAL = 0.8, 4.0, 1000.0
_SCALE_RATE = 0.1
# The most of the budget that the first, random subsets may take.
_OPENING = 0.25
# After so many steps that find nothing new, it starts afresh.
_MOST_IDLE_STEPS = 50
_HUGE = 1e100


class SwapSearch:
    """Searches a space of one subset, `width` solutions at a time. It never asks for one twice.

    Attributes
    ----------
    members, score
        The current subset: the item in each slot, or `none` in an empty one. The last slot is
        always empty.
    swaps
        The batch's cells in the model's table, or None if it is not made of neighbours.
    choice
        The best swap that has been tried from the current subset, as its score, slot and item.
    freed
        For each item, the number of moves after which it may join or leave again.
    scale
        The median size of a change.
    """

    def __init__(self, setup: Setup, width: int) -> None:
        genes = setup.layout.blocks[0]
        assert isinstance(genes, SubsetGenes)
        self.setup, self.genes, self.width, self.none = setup, genes, width, genes.count
        self.untried = Untried(setup.layout, setup.stream)
        self.model, self.scale = SwapModel(genes.size, genes.count), 0.0
        self.members = np.full(genes.size + 1, self.none)
        self.freed = np.zeros(self.none + 1, np.int64)
        self.score = self.record = (FAILED, FAILED)
        self.choice: tuple[Score, int, int] | None = None
        self.swaps: Indices | None = None
        self.moves, self.tries = 0, 0.0

    # Costs may be huge or infinite, whatever the user's `np.seterr` says.
    @np.errstate(all="ignore")
    def ask(self) -> Genomes:
        swaps = np.empty(0, np.int64)
        for _ in range(_MOST_IDLE_STEPS if self.score[0] < FAILED else 0):
            if not len(swaps):
                self._move_if_due()
            swaps = np.append(swaps, self._untried_swaps(swaps))
            if len(swaps) == self.width or (len(swaps) and self.tries == math.inf):
                break
        self.swaps = swaps if len(swaps) else None
        if len(swaps):
            self.batch = self._neighbours(swaps)
        elif self.untried.seen.count:
            self.batch = self.untried.claim_random(self.width)
        else:
            self.batch = self._opening()
        return self.batch

    @np.errstate(all="ignore")
    def tell(self, costs: Floats, violations: Floats, spent: float) -> None:
        self._remember(told := Pool(self.batch, costs, violations))
        if self.swaps is None:
            self._jump(told)
        else:
            self._learn(self.swaps, costs, violations)

    def adopt(self, migrants: Pool) -> None:
        """Go on from the best of these, if it is the best so far."""
        self._remember(migrants)
        if _best_of(migrants.costs, migrants.violations)[0] < self.record:
            self._jump(migrants)

    def _opening(self) -> Genomes:
        """Return the starts, or else random subsets that together hold each item about once."""
        setup, genes, width = self.setup, self.genes, self.width
        count = len(setup.initial[0])
        disjoint = int(min(genes.count / genes.size, _OPENING * (setup.budget or math.inf)))
        wanted = width * math.ceil((count or max(disjoint, 1)) / width)
        block = genes.sample(setup.stream, wanted - count)
        rows = block[:disjoint]
        items = generator(setup.stream).permutation(genes.count)[: rows.size].reshape(rows.shape)
        rows[:] = np.sort(np.where(rows < self.none, items, self.none), axis=1)
        self.untried.claim(setup.initial, count)
        return concatenate(setup.initial, self.untried.claim([block], len(block)))

    def _untried_swaps(self, taken: Indices) -> Indices:
        """Return the new swaps that are predicted best, and learn from those that are not new."""
        means, deviations = self.model.predict()
        target = min(self._change(self.choice[0]), _WORST * self.scale) if self.choice else 0.0
        # The least of these is the likeliest to beat the target by the aim. Ties fall at random.
        ties = generator(self.setup.stream).random(means.shape) * (1e-6 * self.scale or 1)
        shortfalls = (means - target + _AIM * self.scale) / deviations + ties
        shortfalls[~self._allowed() | (deviations == 0)] = shortfalls.flat[taken] = np.inf
        cells = _least_cells(shortfalls, self.width - len(taken))
        if not len(cells):
            self.tries = math.inf
            return cells
        numbers, fresh = self.untried.number(self.untried.keys(self._neighbours(cells)))
        if len(fresh) < len(cells):
            seen, numbers = self.untried.seen, np.delete(numbers, fresh)
            self._learn(np.delete(cells, fresh), seen.costs[numbers], seen.violations[numbers])
        return cells[fresh]

    def _allowed(self) -> Array:
        members, size, is_free = self.members, self._size(), self.freed <= self.moves
        may_leave, may_join = (members < self.none) & is_free[members], is_free
        may_join[members] = False
        may_leave[-1], may_join[-1] = size < self.genes.size, size > self.genes.least
        allowed: Array = may_leave[:, None] & may_join
        allowed[-1, -1] = False
        return allowed

    def _neighbours(self, cells: Indices) -> Genomes:
        rows = self.members[None].repeat(len(cells), axis=0)
        slots, items = np.divmod(cells, self.none + 1)
        rows[np.arange(len(cells)), slots] = items
        rows.sort(axis=1)
        return [rows[:, :-1].astype(self.setup.initial[0].dtype)]

    def _remember(self, pool: Pool) -> None:
        numbers, seen = self.untried.number(self.untried.keys(pool.genomes))[0], self.untried.seen
        seen.costs[numbers], seen.violations[numbers] = pool.costs, pool.violations

    def _changes(self, costs: Floats, violations: Floats) -> Floats:
        """Return changes in the violation for as long as there is one, and then in the cost."""
        violation, cost = self.score
        changes = (
            violations - violation if violation else np.where(violations, np.inf, costs - cost)
        )
        return np.where(changes == changes, changes, 0).clip(-_HUGE, _HUGE)

    def _change(self, score: Score) -> float:
        return self._changes(np.array(score[1:]), np.array(score[:1])).item()

    def _learn(self, cells: Indices, costs: Floats, violations: Floats) -> None:
        changes = self._changes(costs, violations)
        if len(sizes := np.abs(changes[(changes != 0) & (np.abs(changes) < _HUGE)])):
            self.scale = self.scale or float(sizes.min())
            excess = np.sign(sizes - self.scale).sum() / math.sqrt(len(sizes))
            self.scale *= math.exp(_SCALE_RATE * excess)
        slots, items = np.divmod(cells, self.none + 1)
        self.model.learn(slots, items, np.minimum(changes, _WORST * self.scale))
        self.tries += len(cells)
        score, row = _best_of(costs, violations)
        if self.choice is None or score < self.choice[0]:
            self.choice = score, slots.item(row), items.item(row)

    def _move_if_due(self) -> None:
        size, choice = max(1, self._size()), self.choice
        patience = _PATIENCE_AT_BEST if self.score == self.record else _PATIENCE
        is_due = self.tries >= patience * size * (self.none - size)
        if choice and (choice[0] < self.score or (is_due and choice[0][0] <= self.score[0])):
            self._move(*choice)
        elif self.tries == math.inf:
            # Every swap that is left is tabu.
            self.freed[:], self.tries = 0, 0

    def _move(self, score: Score, slot: int, item: int) -> None:
        members, last, old = self.members, self.genes.size, self.members.item(slot)
        place = int(members.argmax()) if slot == last else slot
        members[place], change = item, self._change(score)
        size, self.moves = self._size(), self.moves + 1
        self.model.move(slot, last if item == self.none else place, old, change, size)
        self.model.forget(np.flatnonzero(members[:-1] == self.none))
        if score >= self.score:
            tenures = generator(self.setup.stream).random(2) * [_TENURE_OUT, _TENURE_IN]
            self.freed[[old, item]] = self.moves + 1 + tenures * min(size, self.none - size)
        self._arrive(score, is_upheaval=abs(change) > _UPHEAVAL * self.scale)

    def _jump(self, pool: Pool) -> None:
        """Go to the best of some subsets. The members that stay keep their slots."""
        score, row = _best_of(pool.costs, pool.violations)
        members, genes = self.members[:-1], pool.genomes[0][row]
        gone = np.flatnonzero(~np.isin(members, genes) | (members == self.none))
        new = np.setdiff1d(genes, self.members)
        members[gone] = np.pad(new, (0, len(gone) - len(new)), constant_values=self.none)
        self.model.forget(gone)
        self.model.fade(max(1, len(new)), self._size())
        self.freed[:] = 0
        self._arrive(score, is_upheaval=False)

    def _arrive(self, score: Score, is_upheaval: bool) -> None:
        if is_upheaval or (score[0] == 0) != (self.score[0] == 0):
            self.model, self.scale = SwapModel(self.genes.size, self.none), 0.0
        self.score, self.choice, self.tries = score, None, 0
        if score < self.record:
            self.record, self.freed[:] = score, 0

    def _size(self) -> int:
        return int(np.count_nonzero(self.members < self.none))


def _best_of(costs: Floats, violations: Floats) -> tuple[Score, int]:
    row = best_row(costs, violations)
    return (violations.item(row), costs.item(row)), row


def _least_cells(table: Floats, count: int) -> Indices:
    """Return up to `count` cells with finite values. If they can, they differ in their columns."""
    width = table.shape[1]
    if count == 1:
        cells = np.array([table.argmin()])
    elif 2 * count > width:
        cells = np.argsort(table, axis=None)[:count]
    else:
        cells = table.argmin(axis=0) * width + np.arange(width)
        cells = cells[table.flat[cells].argsort()[:count]]
    found: Indices = cells[table.flat[cells] < np.inf]
    return found
