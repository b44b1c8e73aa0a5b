"""A trust region (Conn, Gould and Toint, 2000), with an exact penalty for the constraints."""

import numpy as np

from geospiza.algorithms.bayesian.observations import Observations
from geospiza.core.arrays import Floats

# Shares of each number's range.
_FIRST_RADIUS, _GREATEST_RADIUS, _LEAST_RADIUS = 0.1, 0.3, 1e-10
_GROWTH, _SHRINKAGE = 2.0, 0.7
# With more numbers than this, a failure says less, and shrinks the region less.
_FEW_NUMBERS = 4
# Progress is judged over a step for each number, and so many more.
_WINDOW = 6
# An exact penalty must be more than the Lagrange multiplier.
_SURCHARGE = 2.0


class TrustRegion:
    """One local search.

    Attributes
    ----------
    centre
        The row of the observations that it has reached.
    radius, axes
        Its size, and its shape: an ellipsoid of unit volume, with a row for each axis.
    penalties
        The price of a unit of each constraint's violation.
    gains
        The fall in the penalised cost at each step.
    """

    def __init__(self, data: Observations, centre: int) -> None:
        self.data, self.centre, self.size = data, centre, data.freedom(centre)
        self.penalties: Floats = np.empty(0)
        self.radius, self.axes = _FIRST_RADIUS * self.size**0.5, np.eye(data.features.numbers)
        self.gains: list[float] = []

    def penalty(self, row: int) -> float:
        """Return what a row's violations add to its cost."""
        inequalities, equalities = self.data.constraints()
        excess = np.append(np.maximum(inequalities[row], 0), np.abs(equalities[row]))
        if len(excess) != len(self.penalties):
            return 0.0
        return _SURCHARGE * float(excess @ self.penalties)

    def gain(self, row: int) -> float:
        """Return by how much a row's penalised cost is below the centre's."""
        if not (self.data.has_value[row] and self.data.is_inside[row]):
            return -np.inf
        saving = self.data.costs[self.centre, 0] - self.data.costs[row, 0]
        return float(saving + self.penalty(self.centre) - self.penalty(row))

    def learn(self, row: int) -> bool:
        """Take the result of one of its steps, and return whether it gained."""
        gain, features = self.gain(row), self.data.features
        step = (self.data.points[row] - self.data.points[self.centre])[: features.numbers]
        # The axes are at right angles to each other.
        length = float(np.linalg.norm(self.axes @ step / np.square(self.axes).sum(axis=1)))
        # Trying the next value of an integer, beyond the region, says nothing about the reals.
        hop = np.abs(step[features.integers]).max(initial=0)
        is_hop = len(features.reals) and hop > 0 and self.radius < 2 * min(hop, length / 4)
        if gain > 0:
            radius = max(_GROWTH * length, _SHRINKAGE * self.radius)
            self.centre, self.radius = row, min(radius, _GREATEST_RADIUS * self.size**0.5)
        elif is_hop:
            return False
        else:
            self.radius *= _SHRINKAGE ** min(1, _FEW_NUMBERS / self.size)
        self.gains.append(max(0, gain))
        return gain > 0

    def follow(self, row: int) -> bool:
        """Move to a better row that was found otherwise. Return False if it is out of reach."""
        if self.gain(row) <= 0:
            return True
        if self.data.freedom(row) != self.size:
            return False
        distance = np.linalg.norm(self.data.points[row] - self.data.points[self.centre])
        self.centre = row
        return bool(distance <= self.radius)

    def has_stalled(self, least: float) -> bool:
        """Return whether its latest steps together gained no more than this."""
        window = self.size + _WINDOW
        is_slow = len(self.gains) >= window and sum(self.gains[-window:]) <= least
        return is_slow or self.radius < _LEAST_RADIUS
