"""Descents from random places, for landscapes of unrelated basins in which no trend helps."""

import bisect
import math

from geospiza.algorithms.auto.real_search.plan import Plan
from geospiza.algorithms.local.lbfgs import LBFGS
from geospiza.algorithms.local.rounds import Ticket
from geospiza.core.random import generator

LEAST_SHARE = 0.04
"""The share of the evaluations that scouts get when nothing speaks for them."""

_TRIAL_SHARE, _MOST_SHARE = 0.3, 0.85
_TRIALS = 4
_ALIKE = 1e-9
_MOST_AT_ONCE = 8
_REACH = (0.5, 1.0)


class Multistart:
    """Starts descents as fast as their share of the evaluations pays for them."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.credit = plan, 0.0
        self.tickets: list[Ticket[LBFGS]] = []
        self.minima: list[float] = []

    def merit(self) -> float:
        """Return the share that they deserve: much while their minima come near the best cost."""
        minima = self.minima
        if len(minima) < _TRIALS:
            return _TRIAL_SHARE
        # Where all the minima are alike, only more descents can find a basin that is not.
        spread = (minima[len(minima) // 2] - minima[0]) / 2 + _ALIKE * abs(minima[0])
        if not 0 < spread < math.inf:
            return LEAST_SHARE
        shortfall = max(0.0, minima[0] - self.plan.best.cost)
        return max(LEAST_SHARE, _MOST_SHARE * math.exp(-shortfall / spread))

    def earn(self, evaluations: float) -> None:
        """Add their share of a batch, less what they took of it."""
        self.credit = min(self.credit + evaluations, 50 * self.plan.size)
        self.credit -= sum(ticket.asked for ticket in self.tickets)

    def renew(self) -> list[LBFGS]:
        """Start another descent if it is paid for, and return those that have ended."""
        plan = self.plan
        ended = [ticket.job for ticket in self.tickets if not ticket.job.count]
        for descent in ended:
            bisect.insort(self.minima, descent.cost)
        self.tickets = [ticket for ticket in self.tickets if ticket.job.count]
        running = len(self.tickets)
        paid = self.credit > 2.5 * plan.size * (running + 1)
        if paid and running < _MOST_AT_ONCE and plan.left > 10 * plan.size:
            random = generator(plan.stream)
            reach = random.uniform(*_REACH)
            self.tickets.append(Ticket(LBFGS(random.uniform(-reach, reach, plan.size))))
        return ended
