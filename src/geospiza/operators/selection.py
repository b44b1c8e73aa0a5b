"""Choosing parents."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from geospiza.core.arrays import Floats, Indices
from geospiza.core.calls import Call
from geospiza.core.checks import positive, store, whole
from geospiza.core.jit import kernel
from geospiza.core.random import Stream, below, shuffle, uniform
from geospiza.core.ranking import beats, best_first, ranks
from geospiza.operators.scaling import RankScaling, Scaling


class Selection(ABC):
    """Picks parents, in a random order, so that neighbours can mate."""

    evenly: ClassVar[bool] = False

    @abstractmethod
    def weights(self, costs: Floats, violations: Floats, scaling: Scaling) -> Floats:
        """Return numbers in proportion to each individual's chance at one pick."""

    def pick(
        self, costs: Floats, violations: Floats, scaling: Scaling, picks: Indices, stream: Stream
    ) -> Call:
        """Return the call that fills `picks` with rows of the population."""
        return partial(self._draw, costs, violations, scaling, picks, stream)

    def _draw(
        self, costs: Floats, violations: Floats, scaling: Scaling, picks: Indices, stream: Stream
    ) -> None:
        _spin(self.weights(costs, violations, scaling).cumsum(), self.evenly, picks, stream)


@dataclass(frozen=True)
class Roulette(Selection):
    """Independent picks in proportion to fitness (Holland, 1975)."""

    def weights(self, costs: Floats, violations: Floats, scaling: Scaling) -> Floats:
        return scaling.fitness(costs, violations)


@dataclass(frozen=True)
class StochasticUniversal(Selection):
    """Picks in proportion to fitness, each within one of its expected number (Baker, 1987)."""

    evenly = True

    def weights(self, costs: Floats, violations: Floats, scaling: Scaling) -> Floats:
        return scaling.fitness(costs, violations)


@dataclass(frozen=True)
class Rank(Selection):
    """Linear ranking (Baker, 1985): the best has `pressure` (1 to 2) times the mean chance."""

    pressure: float = 2.0

    def __post_init__(self) -> None:
        store(self, pressure=RankScaling(self.pressure).pressure)

    def weights(self, costs: Floats, violations: Floats, scaling: Scaling) -> Floats:
        return RankScaling(self.pressure).fitness(costs, violations)


@dataclass(frozen=True)
class Truncation(Selection):
    """Equal chances for the best `share` alone (Mühlenbein and Schlierkamp-Voosen, 1993)."""

    share: float = 0.5

    def __post_init__(self) -> None:
        store(self, share=positive("share", self.share, most=1))

    def weights(self, costs: Floats, violations: Floats, scaling: Scaling) -> Floats:
        weights = np.zeros(len(costs))
        weights[best_first(costs, violations)[: max(1, round(self.share * len(costs)))]] = 1
        return weights


@dataclass(frozen=True)
class Tournament(Selection):
    """Pick the best of `size` individuals, drawn with replacement (Goldberg and Deb, 1991)."""

    size: int = 2

    def __post_init__(self) -> None:
        store(self, size=whole("size", self.size, least=1, most=1_000_000))

    def weights(self, costs: Floats, violations: Floats, scaling: Scaling) -> Floats:
        _, group, tied = np.unique(
            ranks(costs, violations), return_inverse=True, return_counts=True
        )
        none_better = (np.append(tied[::-1].cumsum()[::-1], 0) / len(costs)) ** self.size
        weights: Floats = (-np.diff(none_better) / tied)[group]
        return weights

    def pick(
        self, costs: Floats, violations: Floats, scaling: Scaling, picks: Indices, stream: Stream
    ) -> Call:
        return partial(hold_tournaments, costs, violations, self.size, picks, stream)


@kernel
def hold_tournaments(
    costs: Floats, violations: Floats, size: int, picks: Indices, stream: Stream
) -> None:
    """Fill `picks` with the winners of tournaments of `size`."""
    for pick in range(len(picks)):
        winner = below(stream, len(costs))
        for _ in range(size - 1):
            rival = below(stream, len(costs))
            # Arithmetic in place of a branch that would be guessed wrongly half the time.
            winner += (rival - winner) * beats(costs, violations, rival, winner)
        picks[pick] = winner


@kernel(allocates=True)
def _spin(wheel: Floats, evenly: bool, picks: Indices, stream: Stream) -> None:
    """Pick from cumulative weights with evenly spaced or independent pointers, in linear time.

    Partial sums of exponential gaps, divided by their total, are sorted uniform draws.
    """
    pointers = np.empty(len(picks))
    position = uniform(stream) if evenly else -math.log1p(-uniform(stream))
    for pick in range(len(picks)):
        pointers[pick] = position
        position += 1.0 if evenly else -math.log1p(-uniform(stream))
    scale = wheel[-1] / (len(picks) if evenly else position)
    row = 0
    for pick in range(len(picks)):
        while wheel[row] <= pointers[pick] * scale and wheel[row] < wheel[-1]:
            row += 1
        picks[pick] = row
    shuffle(stream, picks)
