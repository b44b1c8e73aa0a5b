"""Which jobs run beside the explorer, chosen from what the search has seen."""

import enum
from typing import Any

from geospiza.algorithms.auto.real_search.plan import Plan
from geospiza.algorithms.auto.real_search.populations import Differential, Refinement
from geospiza.algorithms.cmaes.gaussian import Score
from geospiza.algorithms.local.brent_step import BrentStep, Hessian
from geospiza.algorithms.local.lbfgs import LBFGS
from geospiza.algorithms.local.multistart import LEAST_SHARE, Multistart
from geospiza.algorithms.local.rounds import Job, Ticket
from geospiza.algorithms.restarted_cmaes import RestartedCMAES
from geospiza.core.arrays import Floats
from geospiza.core.ranking import FAILED

_MOST_CHAINED_GENES = 40
_MANY_MINIMA = 2
_THRIFTY_SCOUTING = 0.005
# Costs that differ by less than this share count as one.
_SAME = 1e-11


class Task(enum.Enum):
    """A kind of main job. Each is skipped if it has nothing to gain when its turn comes."""

    DESCEND = enum.auto()
    SWEEP = enum.auto()
    MEASURE = enum.auto()
    FOLLOW = enum.auto()
    REFINE = enum.auto()
    EVOLVE = enum.auto()


_AFTER_A_RUN = (Task.DESCEND, Task.REFINE, Task.EVOLVE)


class Agenda:
    """Runs one main job at a time, and scouts when there is none.

    Attributes
    ----------
    descended, refined
        The best score at which a descent has ended, and at which nothing is left to refine.
    base
        The latest main descent, at whose end sweeps are made.
    lines
        The sets of directions that wait to be swept. None stands for the axes.
    """

    def __init__(self, plan: Plan, explorer: RestartedCMAES) -> None:
        self.plan, self.explorer, self.scouts = plan, explorer, Multistart(plan)
        self.queue = [Task.DESCEND, Task.SWEEP, Task.DESCEND, Task.REFINE]
        self.main: Ticket[Job] | None = None
        self.descended = self.refined = Score(FAILED, FAILED)
        self.base: LBFGS | None = None
        self.sweep: BrentStep | None = None
        self.lines: list[Floats | None] = [None]
        self.runs_seen, self.evolved_until, self.closing = 0, 0, False

    def tickets(self) -> list[Ticket[Any]]:
        """Replace the jobs that have ended, and return all that are running."""
        if self.main is not None and not self.main.job.count:
            self._conclude(self.main.job)
            self.main = None
        self._watch()
        while self.main is None and self.queue:
            self.task = self.queue.pop(0)
            job = self._job_for(self.task)
            self.main = None if job is None else Ticket(job)
        for descent in self.scouts.renew():
            self._note(descent)
        return [*self.scouts.tickets] if self.main is None else [self.main, *self.scouts.tickets]

    def spend(self, evaluations: int) -> None:
        """Give the scouts their share of a batch."""
        if self.main is not None:
            share = 0.0
        elif self.plan.thrifty:
            share = _THRIFTY_SCOUTING
        else:
            share = self.scouts.merit() if self.explorer.runs else LEAST_SHARE
        self.scouts.earn(share * evaluations)

    def polish(self) -> None:
        """Work next on the best point."""
        others = [task for task in self.queue if task not in (Task.DESCEND, Task.REFINE)]
        self.queue = [Task.DESCEND, Task.REFINE, *others]

    def _watch(self) -> None:
        plan, explorer = self.plan, self.explorer
        job = None if self.main is None else self.main.job
        if self.base is None and isinstance(job, LBFGS) and job.in_valley and not plan.thrifty:
            explorer.hurry()
        if explorer.runs > self.runs_seen:
            self.runs_seen = explorer.runs
            self.queue += [task for task in _AFTER_A_RUN if task not in self.queue]
        closing = plan.left < max(0.03 * plan.horizon, 15 * plan.size)
        if closing and not self.closing:
            self.queue.insert(0, Task.DESCEND)
        self.closing = closing

    def _job_for(self, task: Task) -> Job | None:
        plan, base, size = self.plan, self.base, self.plan.size
        eager = plan.width > size + 4
        match task:
            case Task.DESCEND if self._beats(self.descended) and plan.left > 3 * size:
                survey = base is None
                return None if plan.best.violation else LBFGS(plan.place, survey, eager)
            case Task.SWEEP if base and self.lines and plan.left > 30 * size:
                return BrentStep(plan.stream, base.place, base.cost, self.lines.pop())
            case Task.MEASURE if base and plan.left > 5 * size * (size + 30):
                return Hessian(base.place, base.cost) if size <= _MOST_CHAINED_GENES else None
            case Task.FOLLOW if self.sweep:
                return LBFGS(self.sweep.best_place(), eager=eager)
            case Task.REFINE if self._beats(self.refined):
                return self._refinement()
            case Task.EVOLVE if plan.used > 2 * self.evolved_until:
                return self._differential()
        return None

    def _refinement(self) -> Refinement | None:
        # Among many minima, the explorer's first run will probably find a better one.
        if self.sweep and self.sweep.minima > _MANY_MINIMA and not self.explorer.runs:
            return None
        self.refined = self.plan.best
        return Refinement(self.plan, self.base.fine_curvature.covariance() if self.base else None)

    def _differential(self) -> Differential | None:
        plan = self.plan
        budget = min(plan.left // 2, plan.used)
        if budget < 2000 * plan.size:
            return None
        self.evolved_until = plan.used + budget
        return Differential(plan, budget)

    def _conclude(self, job: Job) -> None:
        match job:
            case LBFGS():
                self._note(job)
                if (
                    self.task is Task.FOLLOW
                    and self.base
                    and self.sweep
                    and job.cost < self.base.cost
                ):
                    self.lines = [self.sweep.directions]
                    self.queue.insert(0, Task.SWEEP)
                self.base = job if job.cost < FAILED else self.base
            case BrentStep():
                self.sweep = job
                if job.additive:
                    self.queue[:0] = [Task.FOLLOW] if job.minima > 1 and job.gained else []
                elif job.minima > 1:
                    self.queue.insert(0, Task.MEASURE if job.directions is None else Task.SWEEP)
            case Hessian():
                self.lines = [*job.chains]
                self.queue.insert(0, Task.SWEEP)
            case Refinement() if job.gaussian.record <= self.plan.best:
                self.descended = self.refined = self.plan.best
            case Differential():
                self.polish()

    def _note(self, descent: LBFGS) -> None:
        """Mark the best point as descended if it is this descent's end, or a probe beside it."""
        best = self.plan.best
        slack = 0.0 if descent.settled else 1e-6 * (descent.first_cost - descent.cost)
        if descent.cost - best.cost <= _SAME * abs(best.cost) + slack:
            self.descended = best
            self.refined = best if descent.settled else self.refined

    def _beats(self, mark: Score) -> bool:
        best = self.plan.best
        return Score(best.violation, best.cost + _SAME * abs(best.cost)) < mark
