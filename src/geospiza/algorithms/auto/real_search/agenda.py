"""Which jobs run beside the explorer, chosen from what the search has seen."""

import bisect
import math

from geospiza.algorithms.auto.real_search.descent import Descent
from geospiza.algorithms.auto.real_search.explorer import Explorer
from geospiza.algorithms.auto.real_search.job import Job, Ticket
from geospiza.algorithms.auto.real_search.plan import Plan
from geospiza.algorithms.auto.real_search.populations import Differential, Refinement
from geospiza.algorithms.auto.real_search.sweep import Hessian, Sweep
from geospiza.algorithms.cmaes.gaussian import Gaussian, Score
from geospiza.algorithms.cmaes.rates import default_population
from geospiza.core.arrays import Floats
from geospiza.core.random import generator
from geospiza.core.ranking import FAILED

_MOST_SCOUTS = 8
_MOST_CHAINED_GENES = 40
_SCOUT = (0.05, 0.85)
_SKIP = True
_EAGER = True
_SEED = 1e-10
_RW = 2
_BOX = 0.9
_REFINE = 0.005


class Agenda:
    """Runs one main job at a time on the best point, and scouts: descents from elsewhere."""

    def __init__(self, plan: Plan, explorer: Explorer) -> None:
        self.plan, self.explorer = plan, explorer
        self.main: Ticket | None = None
        self.check: Ticket | None = None
        self.scouts: list[Ticket] = []
        self.minima: list[float] = []
        self.credit = 0.0
        self.descended = self.refined = Score(FAILED, FAILED)
        self.swept, self.runs_seen, self.evolved, self.closing = False, 0, 0, 0
        self.rugged = False
        self.chains: list[Floats] = []
        self.queue: list[str] = ["descend", "sweep", "descend", "refine"]

    def tickets(self) -> list[Ticket]:
        """Replace the jobs that have ended, and return all that are running."""
        plan, explorer = self.plan, self.explorer
        if self.main is not None and not self.main.job.count:
            self._conclude(self.main.job)
            self.main = None
        if self.main and isinstance(self.main.job, Descent) and not self.swept and self.main.job.in_valley:
            explorer.hurry()
        if explorer.runs > self.runs_seen:
            self.runs_seen, self.check = explorer.runs, None
            self.queue += ["descend", "refine", "evolve"]
        if plan.left < max(0.03 * plan.horizon, 15 * plan.size) and self.closing != plan.horizon:
            self.closing = plan.horizon
            self.queue.insert(0, "descend")
        while self.main is None and self.queue:
            job = getattr(self, "_" + self.queue.pop(0))()
            self.main = job and Ticket(job)
        if self.check is not None and not self.check.job.count:
            explorer.take_minimum(self.check.job.cost, self.check.job.level < 2)
            self._note_descent(self.check.job)
            self.check = None
        if self.main is not None and isinstance(self.main.job, Descent | Refinement):
            explorer.lead = None
        if self.check is None and explorer.lead is not None:
            self.check, explorer.lead = Ticket(Descent(explorer.lead)), None
        self._renew_scouts()
        return [t for t in (self.main, self.check) if t] + self.scouts

    def spend(self, count: int) -> None:
        self.credit = min(self.credit + self._scout_share() * count, 50 * self.plan.size)
        self.credit -= sum(t.asked for t in self.scouts)

    def _scout_share(self) -> float:
        minima, plan = self.minima, self.plan
        if self.main is not None and not isinstance(self.main.job, Differential):
            return 0.0
        if plan.thrifty:
            return 0.01
        if not self.explorer.runs:
            return _SCOUT[0]
        if len(minima) < 4:
            return 0.3
        scale = (minima[len(minima) // 2] - minima[0]) / 2
        if not 0 < scale < math.inf:
            return _SCOUT[0]
        return max(_SCOUT[0], _SCOUT[1] * math.exp(-max(0, minima[0] - plan.best.cost) / scale))

    def _renew_scouts(self) -> None:
        plan = self.plan
        for ticket in self.scouts:
            if not ticket.job.count:
                bisect.insort(self.minima, ticket.job.cost)
                self._note_descent(ticket.job)
        self.scouts = [t for t in self.scouts if t.job.count]
        if self.credit > 10 * plan.size * self.scouts.__len__() / 4 and len(self.scouts) < _MOST_SCOUTS and plan.left > 10 * plan.size:
            self.scouts.append(Ticket(Descent(generator(plan.stream).uniform(-_BOX, _BOX, plan.size))))

    def _note_descent(self, descent: Descent) -> None:
        best = self.plan.best
        if descent.cost - best.cost <= 1e-11 * abs(best.cost) + (0 if descent.settled else 1e-6 * (descent.first_cost - descent.cost)):
            self.descended = best
            if descent.settled:
                self.refined = best

    def _conclude(self, job: Job) -> None:
        plan = self.plan
        if isinstance(job, Descent):
            self._note_descent(job)
            self.base = job.place, job.cost
            self.curv = job.first_curvature
        elif isinstance(job, Refinement):
            if job.gaussian.record <= plan.best:
                self.descended = self.refined = plan.best
        elif isinstance(job, Sweep):
            self.rugged = job.rugged
            if job.additive:
                self.chains = []
                if job.rugged and job.gained:
                    self.chains = [job.directions]
                    self.queue[:0] = ["descend", "sweep"]
            elif job.directions is None and job.rugged:
                self.queue.insert(0, "measure")
            elif self.chains:
                self.queue.insert(0, "sweep")
        elif isinstance(job, Hessian) and job.chains:
            self.chains = job.chains
            self.queue.insert(0, "sweep")
        elif isinstance(job, Differential):
            self.queue[:0] = ["descend", "refine"]

    def _is_new(self, mark: Score) -> bool:
        best = self.plan.best
        return best.violation < mark.violation or best.cost < mark.cost - 1e-11 * abs(best.cost)

    def _descend(self) -> Job | None:
        plan = self.plan
        if plan.best.violation or not self._is_new(self.descended) or plan.left < 1.5 * plan.size:
            return None
        return Descent(plan.place, survey=not self.swept, eager=_EAGER and plan.width > plan.size + 4)

    def _sweep(self) -> Job | None:
        plan, self.swept = self.plan, True
        place, cost = getattr(self, "base", (None, math.inf))
        if cost == math.inf or plan.left < 30 * plan.size:
            return None
        return Sweep(plan.stream, place, cost, self.chains.pop() if self.chains else None)

    def _measure(self) -> Job | None:
        plan = self.plan
        if plan.size > _MOST_CHAINED_GENES or plan.left < 5 * plan.size * (plan.size + 30):
            return None
        return Hessian(*self.base)

    def _refine(self) -> Job | None:
        plan = self.plan
        if not self._is_new(self.refined) or (self.rugged and not self.explorer.runs and _SKIP):
            return None
        self.refined = plan.best
        population = max(default_population(plan.size), plan.width * _RW // 4)
        g = Gaussian(plan.stream, plan.place, _REFINE, population, diagonal=plan.diagonal)
        n = plan.size
        if _SEED and hasattr(self, "curv") and len(self.curv.steps) > 2 * n:
            import numpy as np
            C = -np.array([self.curv.newton_step(e, np.ones(n, bool)) for e in np.eye(n)])
            C = (C + C.T) / 2 / C.diagonal().max() + np.eye(n) * _SEED
            g.matrices[0, :, :n] = C
            g.matrices[1, :, :n] = np.linalg.cholesky(C).T
            g.draw()
        return Refinement(g, plan.best)

    def _evolve(self) -> Job | None:
        plan = self.plan
        budget = min(plan.left // 2, plan.used)
        if plan.used < 2 * self.evolved or budget < 2000 * plan.size:
            return None
        self.evolved = plan.used + budget
        return Differential(plan.stream, plan.size, max(64, min(18 * plan.size, 2**20 // plan.size)), budget)
