"""Coordinate search on integers (Hooke and Jeeves, 1961), until no single change gains.

It is quick where the genes' effects add up, and exact over all of int64.
"""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from geospiza.algorithms.cmaes.gaussian import Score
from geospiza.core.arrays import Genomes, take
from geospiza.core.pool import Pool
from geospiza.core.random import Stream, generator
from geospiza.core.ranking import best_row
from geospiza.spaces.genes import Genes

_MOST_FAR_VALUES = 16
# The rows of a generation that make the last one's moves together.
_JOINT_ROWS = 4


class Move(NamedTuple):
    """What probing one gene gained, the best value seen, and the best value forecast."""

    gain: float
    gene: int
    seen: int
    forecast: int


class Axis:
    """The search of one gene: steps either way, and when those fail, a scan of its whole range."""

    def __init__(self, gene: int, low: int, high: int, step: int) -> None:
        self.gene, self.low, self.high, self.step = gene, low, high, max(1, step)
        self.far: list[int] | None = None

    def probes(self, value: int) -> list[int]:
        """Return the other values to try."""
        if self.far:
            wanted, self.far = self.far[:4], self.far[4:]
        else:
            wanted = [max(value - self.step, self.low), min(value + self.step, self.high)]
        return [other for other in wanted if other != value]

    def learn(self, value: int, rises: dict[int, float], stream: Stream) -> Move | None:
        """Take the change in score at each probe, and return the move that they suggest."""
        least, seen = min(((rise, probe) for probe, rise in rises.items()), default=(0.0, value))
        seen = forecast = seen if least < 0 else value
        step = self.step
        left, right = rises.get(value - step, math.inf), rises.get(value + step, math.inf)
        shift = (left - right) / (2 * (left + right)) if 0 < left + right < math.inf else math.inf
        if abs(shift) <= 4:
            forecast = min(max(value + round(shift * step), self.low), self.high)
        if least < 0 and abs(shift) > 2:
            self.step = min(step + step // 2 + 1, self.high - self.low)
        else:
            self.step = max(1, step // 3)
        if self.far is None and least >= 0 and (step == 1 or not any(rises.values())):
            self.far = [far for far in self._spread(stream) if far not in rises]
        return None if forecast == seen == value else Move(-least, self.gene, seen, forecast)

    def _spread(self, stream: Stream) -> list[int]:
        span, random = self.high - self.low + 1, generator(stream)
        count, offset = min(span, _MOST_FAR_VALUES), random.random()
        cells = random.permutation(count).tolist()
        return [self.low + (cell * span + int(offset * (span - 1))) // count for cell in cells]


class CoordinateSearch:
    """Probes a few genes a generation round the best point, beside the last one's joint moves.

    `block` is the block of integers, and `base` one evaluated individual.
    """

    def __init__(self, stream: Stream, genes: Genes, block: int, base: Pool, width: int) -> None:
        self.stream, self.block, self.base, self.width = stream, block, base, width
        values = base.genomes[block][0].tolist()
        ranges = zip(genes.low.tolist(), genes.high.tolist(), genes.log, values, strict=True)
        self.axes = deque(
            Axis(gene, low, high, value // 2 if log else (high - low) // 4)
            for gene, (low, high, log, value) in enumerate(ranges)
        )
        self.moves: list[Move] = []
        self.probed: list[tuple[Axis, list[int]]] = []
        self.idle = 0

    def ask(self) -> Genomes:
        values, moves = self.base.genomes[self.block][0], sorted(self.moves, reverse=True)
        joint = [
            change
            for some in (moves, moves[: (len(moves) + 1) // 2])
            for change in ({m.gene: m.seen for m in some}, {m.gene: m.forecast for m in some})
        ]
        singles: list[dict[int, int]] = []
        self.probed = []
        while len(singles) + 2 <= self.width - _JOINT_ROWS and len(self.probed) < len(self.axes):
            axis = self.axes[0]
            self.axes.rotate(-1)
            self.probed.append((axis, axis.probes(values.item(axis.gene))))
            singles += ({axis.gene: probe} for probe in self.probed[-1][1])
        changes = singles + joint
        generation = take(self.base.genomes, np.zeros(len(changes), np.int64))
        for row, change in zip(generation[self.block], changes, strict=True):
            for gene, value in change.items():
                row[gene] = value
        return generation

    def tell(self, told: Pool, share: float) -> bool:
        values, rises = self.base.genomes[self.block][0], iter(self._rises(told))
        is_narrowing = any(axis.step > 1 or axis.far is None or axis.far for axis, _ in self.probed)
        learned = (
            axis.learn(values.item(axis.gene), dict(zip(probes, rises, strict=False)), self.stream)
            for axis, probes in self.probed
        )
        self.moves = [move for move in learned if move]
        best = told.take(np.array([best_row(told.costs, told.violations)]))
        self.idle = 0 if is_narrowing else self.idle + len(self.probed)
        if _score(best) < _score(self.base):
            self.base, self.idle = best, 0
        return self.idle >= len(self.axes)

    def _rises(self, told: Pool) -> list[float]:
        """Return the changes in cost, or while the base is infeasible in violation."""
        violation, cost = _score(self.base)
        with np.errstate(all="ignore"):
            rises = np.where(told.violations > 0, np.inf, told.costs - cost)
            rises = told.violations - violation if violation else rises
        listed: list[float] = np.fmin(rises, np.inf).tolist()
        return listed


def _score(one: Pool) -> Score:
    return Score(one.violations.item(0), one.costs.item(0))
