"""The search distribution of one run of CMA-ES (Hansen and Ostermeier, 2001)."""

from typing import NamedTuple

import numpy as np

from geospiza.algorithms.cmaes import generation as at
from geospiza.algorithms.cmaes.algebra import padded
from geospiza.algorithms.cmaes.generation import MARGIN, advance
from geospiza.algorithms.cmaes.rates import rates_for
from geospiza.core.arrays import Array, Floats
from geospiza.core.random import Stream

_NO_SCORES = np.empty(0)


class Score(NamedTuple):
    """A violation and a cost, in the order in which they are compared."""

    violation: float
    cost: float


def unfold(places: Floats) -> Floats:
    """Return the values nearest to 0 that fold onto these places in the cube."""
    depth = np.maximum(1 - np.abs(places), 0)
    bent = np.copysign(1 + MARGIN - np.sqrt(4 * MARGIN * depth), places)
    return np.where(depth < MARGIN, bent, places)


class Gaussian:
    """A normal distribution over the cube from -1 to 1, which learns from ranked samples.

    Parameters
    ----------
    start, sigma
        The first mean, a place in the cube, and the first standard deviation.
    mirrored
        Whether samples come in opposite pairs. A large population then converges sooner.
    bounds
        If given, `points` are stretched from the cube to these lows and highs.

    Attributes
    ----------
    points
        The current samples, a row each. `tell` and `draw` overwrite them.
    """

    def __init__(
        self,
        stream: Stream,
        start: Floats,
        sigma: float,
        population: int,
        *,
        diagonal: bool = False,
        active: bool = True,
        mirrored: bool = False,
        bounds: tuple[Floats, Floats] | None = None,
    ) -> None:
        self.size = size = len(start)
        self.stream, self.diagonal, self.active = stream, diagonal, active
        self.status = np.zeros(at.STATUS)
        self.status[at.SIGMA], self.status[at.MIRRORED] = sigma, mirrored
        self.status[at.PATIENCE] = 100 + 100 * size**1.5 / population
        self.status[at.BEST_RECORD :] = np.inf
        self.vectors = np.zeros((at.VECTORS, padded(size)))
        self.scales[:] = 1
        self.move_to(start)
        self.vectors[at.LOW, :size], self.vectors[at.HIGH, :size] = bounds or (-1, 1)
        self.matrices = np.zeros((2, 0 if diagonal else size, padded(size)))
        self.matrices[:] = np.eye(*self.matrices.shape[1:])
        self.told, self.rates = population, rates_for(size, population, diagonal, active)
        self.resize(population)

    @property
    def mean(self) -> Floats:
        """A view of the mean, before folding."""
        return self.vectors[at.MEAN, : self.size]

    @property
    def scales(self) -> Floats:
        """A view of the factors by which each gene's steps are stretched."""
        return self.vectors[at.SCALES, : self.size]

    @property
    def record(self) -> Score:
        """The best score that it has been told."""
        return Score(self.status.item(at.BEST_RECORD + 1), self.status.item(at.BEST_RECORD))

    def deviations(self) -> Floats:
        """Return each gene's standard deviation."""
        variances = 1.0 if self.diagonal else self.matrices[at.COVARIANCE].diagonal()
        deviations: Floats = self.status[at.SIGMA] * self.scales * np.sqrt(variances)
        return deviations

    def factor(self) -> Floats:
        """Return the upper triangular matrix that turns rows of standard draws into steps."""
        shape = np.eye(self.size) if self.diagonal else self.matrices[at.FACTOR, :, : self.size]
        factor: Floats = shape * (self.status[at.SIGMA] * self.scales)
        return factor

    def move_to(self, place: Floats) -> None:
        """Centre the distribution on a place in the cube, from the next `draw` on."""
        self.mean[:], self.vectors[at.LEADER, : self.size] = unfold(place), place

    def resize(self, rows: int) -> None:
        """Draw this many points, now and in each later generation."""
        self.samples = np.zeros((1 if self.diagonal else 2, rows, padded(self.size)))
        self.by_sample, self.order = np.zeros((3, rows)), np.zeros(rows, np.int64)
        self.points = np.empty((rows, self.size))
        self.draw()

    def draw(self) -> None:
        """Replace the points, as is needed after a change to the mean or the scales."""
        self.tell(_NO_SCORES, _NO_SCORES)

    def rehearse(self, costs: Floats) -> None:
        """Learn from costs that were only predicted, and so say nothing of real progress."""
        progress = self.status[at.FLAT :].copy()
        self.tell(costs, np.zeros(len(costs)))
        self.status[at.FLAT :] = progress

    def tell(self, costs: Floats, violations: Floats) -> bool:
        """Learn from the first points (two or more), draw anew, and say if the run is over."""
        if 0 < len(costs) != self.told:
            self.told = len(costs)
            self.rates = rates_for(self.size, self.told, self.diagonal, self.active)
        advance(costs, violations, *self.arrays())
        return bool(self.status.item(at.ENDED))

    def arrays(self) -> tuple[Array, ...]:
        """Return what `advance` takes after the scores."""
        state = self.stream, self.rates, self.status, self.vectors, self.matrices
        return *state, self.samples, self.by_sample, self.order, self.points
