"""Simplifying the best program by pruning (Helmuth and others, 2017) and constant folding.

Nothing is assumed of the user's functions, which may be lazy or have side effects. Each smaller
program is evaluated, and replaces the best only if it scores as well.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from geospiza.algorithms.gp.smallest import smaller_row
from geospiza.core.arrays import Floats, Genomes
from geospiza.core.pool import Pool
from geospiza.core.ranking import FAILED, best_row, is_better
from geospiza.spaces.layout import Layout
from geospiza.spaces.program import Program
from geospiza.spaces.trees.genes import END, LEVEL, measure

# A subtree may be replaced by a part of itself from up to so many levels below its root.
_REACH = 3


class Edit(NamedTuple):
    """Genes to put in the place of a subtree, whose own are from `start` to `stop`."""

    block: int
    start: int
    stop: int
    genes: Floats


class Pruning:
    """Keeps the best individual, and tries edits to it from the root down.

    Attributes
    ----------
    age
        How many generations have passed without a better individual from elsewhere.
    least
        The best cost and violation so far, which `best` has but for rounding.
    resume_at
        The block and gene before which all edits have failed.
    """

    def __init__(self, layout: Layout) -> None:
        self.layout, self.age = layout, 0
        self.best: Pool | None = None
        self.least, self.resume_at = (FAILED, FAILED), (0, 0)
        self._edits: list[Edit] | None = None

    @property
    def is_done(self) -> bool:
        """Whether every edit has been tried."""
        return not self._untried()

    def consider(self, evaluated: Pool) -> bool:
        """Keep the best of these if it is better, or as good and smaller, and say whether."""
        row = best_row(evaluated.costs, evaluated.violations)
        score = evaluated.costs.item(row), evaluated.violations.item(row)
        if is_better(*score, *self.least):
            self.least = score
        small = smaller_row(self.layout, self.best, evaluated, *self.least)
        if small is None or self.least[1] == FAILED:
            return False
        self.best = evaluated.take(np.array([small]))
        self.age, self.resume_at, self._edits = 0, (0, 0), None
        return True

    def ask(self, most: int) -> Genomes:
        """Return up to `most` smaller individuals."""
        assert self.best is not None
        edits = self._untried()[:most]
        genomes = [block.repeat(len(edits), axis=0) for block in self.best.genomes]
        for row, (block, start, stop, genes) in enumerate(edits):
            tree = genomes[block][row]
            rest = np.concatenate([genes, tree[stop:]])
            tree[start:] = 0.0
            tree[start : start + len(rest)] = rest
        return genomes

    def tell(self, told: Pool) -> None:
        """Take their scores."""
        edits, age = self._untried(), self.age
        if self.consider(told):
            self.age, self.resume_at = age, edits[0][:2]
        else:
            del edits[: len(told)]

    def _untried(self) -> list[Edit]:
        if self._edits is None and self.best is not None:
            edits = (
                Edit(place.block, *change)
                for place in self.layout.places
                if isinstance(place.space, Program)
                for change in _changes(place.space, self.best.genomes[place.block][0])
            )
            self._edits = [edit for edit in edits if edit[:2] >= self.resume_at]
        return self._edits or []


def _changes(space: Program, tree: Floats) -> Iterator[tuple[int, int, Floats]]:
    """Yield where each subtree starts and stops, with each smaller one that could replace it."""
    rules, survey = space.genes.rules, space.genes.survey()
    size = measure(tree, rules.arity, survey)
    ends, levels = survey[END, :size].tolist(), survey[LEVEL, :size].tolist()
    types = rules.returns[tree[: 2 * size : 2].astype(np.intp)].tolist()
    for node, end in enumerate(ends):
        parts = [
            tree[2 * below : 2 * ends[below]]
            for below in range(node + 1, end)
            if types[below] == types[node] and levels[below] - levels[node] <= _REACH
        ]
        if end > node + 1 and (constant := space.fold(tree[2 * node : 2 * end])) is not None:
            parts.insert(0, constant)
        for part in {part.tobytes(): part for part in parts}.values():
            yield 2 * node, 2 * end, part.copy()
