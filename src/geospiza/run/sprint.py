"""Running whole generations in compiled code, when the objective and the algorithm both allow.

A sprint makes the same calls as the ordinary steps would, so the run is the same either way.
"""

import math
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from geospiza.algorithms.routine import Routine
from geospiza.core.arrays import Array, Floats, Indices
from geospiza.core.calls import addressed, are_kernels, make_compiled
from geospiza.core.clock import Pace
from geospiza.core.jit import kernel
from geospiza.core.ranking import is_better, to_costs
from geospiza.run.batch import Batch
from geospiza.run.best import Best
from geospiza.run.compiled import Compiled
from geospiza.run.evolution import Evolution
from geospiza.run.journal import Entry

# Above this, Python's share of a generation is too small to matter.
_SLOWEST_BATCH_SECONDS = 1e-4
# Shorter runs would not repay the start.
_FEWEST_GENERATIONS = 50
_LOG_GENES = 2**16


class _Log(NamedTuple):
    """A sprint's new bests. `counts` holds the generations done, and the bests logged."""

    counts: Indices
    places: Indices
    values: Floats
    genomes: Array


class Sprint:
    """Runs stretches of an evolution's generations."""

    def __init__(self, evolution: Evolution[Any], best: Best, evaluator: Compiled) -> None:
        self.evolution, self.best, self.evaluator = evolution, best, evaluator
        self.pace = Pace(seconds=0.02, size=256)
        self._routine: Routine | None = None
        self._phases: Any = None

    @classmethod
    def of(cls, evolution: Evolution[Any], evaluator: object) -> "Sprint | None":
        """Return a sprint, unless something needs Python between generations."""
        best, screened = evolution.keeper, evolution.constraints or evolution.cache
        if isinstance(evaluator, Compiled) and evaluator.takes_genes and isinstance(best, Best):
            return None if screened else cls(evolution, best, evaluator)
        return None

    def run(self) -> Batch | None:
        """Run what generations it can, and return the next batch if the objective failed in it.

        It stops short of any limit but the target.
        """
        routine: Any = getattr(self.evolution.state, "routine", None)
        if routine is None or self.best.journal.room or self.evolution.backlog is not None:
            return None
        rows = len(routine.phases[0].offspring)
        count = min(self.pace.size, self.evolution.generations_left(rows) - 1)
        if routine is not self._routine:
            if count < _FEWEST_GENERATIONS or self.evaluator.seconds(rows) > _SLOWEST_BATCH_SECONDS:
                return None
            self._prepare(routine, rows)
        return self._run(routine, int(count)) if self._phases and count > 0 else None

    def _prepare(self, routine: Routine, rows: int) -> None:
        self._routine, self._phases, self._values = routine, None, np.empty(rows)
        if all(are_kernels(phase.ask + phase.tell) for phase in routine.phases):
            self._phases = tuple(
                (
                    addressed([*ask, self.evaluator.call(offspring.genomes[0], self._values)]),
                    (offspring.genomes[0], offspring.costs, offspring.violations),
                    addressed(tell),
                )
                for ask, offspring, tell in routine.phases
            )

    def _run(self, routine: Routine, count: int) -> Batch | None:
        best, target = self.best, self.evolution.limits.target
        block = routine.phases[0].offspring.genomes[0]
        size = min(count, max(1, _LOG_GENES // block.shape[1]))
        genomes = np.empty((size, block.shape[1]), block.dtype)
        log = _Log(np.zeros(2, np.int64), np.empty((size, 2), np.int64), np.empty(size), genomes)
        goal = math.nan if target is None else best.sign * target
        scores = best.sign, best.cost, best.violation, goal
        began = perf_counter()
        try:
            _sprint(self._phases, routine.turn[0], count, self._values, scores, *log)
        except Exception as error:
            failed = routine.phases[(routine.turn[0] + log.counts[0]) % len(routine.phases)]
            batch = Batch(failed.offspring.genomes, None, ())
            batch.values[:] = self._values
            self.evaluator.note_failure(batch, 0, self.evaluator.cursor, error)
            return batch
        finally:
            self._account(routine, log)
        self.pace.record(max(1, int(log.counts[0])), perf_counter() - began)
        return None

    def _account(self, routine: Routine, log: _Log) -> None:
        evolution, rows = self.evolution, len(self._values)
        generations, bests = log.counts.tolist()
        values, genomes, feasible = (
            log.values[:bests].copy(),
            log.genomes[:bests].copy(),
            np.zeros(1),
        )
        for at, (generation, row) in enumerate(log.places[:bests].tolist()):
            nfev, nit = evolution.nfev + generation * rows, evolution.nit + generation + 1
            mine = slice(at, at + 1)
            self.best.improve(
                Entry(nfev + row + 1, nit, [genomes[mine]], values[mine], feasible, {})
            )
            evolution.improved_nfev, evolution.improved_nit = nfev + rows, nit
        evolution.nfev += generations * rows
        evolution.nit += generations
        evolution.reason = evolution.stop_reason()
        routine.turn[0] = (routine.turn[0] + generations) % len(routine.phases)


@kernel
def _sprint(
    phases: Any,
    turn: int,
    count: int,
    values: Floats,
    scores: tuple[float, float, float, float],
    counts: Indices,
    places: Indices,
    best_values: Floats,
    best_genomes: Array,
) -> None:
    sign, cost, violation, goal = scores
    while counts[0] < count and counts[1] < len(places) and not (violation == 0 and cost <= goal):
        breed_and_evaluate, (genomes, costs, violations), tell = phases[
            (turn + counts[0]) % len(phases)
        ]
        make_compiled(breed_and_evaluate)
        for row in range(len(violations)):
            violations[row] = 0.0
        row = to_costs(values, sign, costs, violations)
        if is_better(costs[row], violations[row], cost, violation):
            cost, violation, at = costs[row], violations[row], counts[1]
            places[at, 0], places[at, 1], best_values[at] = counts[0], row, values[row]
            for gene in range(genomes.shape[1]):
                best_genomes[at, gene] = genomes[row, gene]
            counts[1] += 1
        make_compiled(tell)
        counts[0] += 1
