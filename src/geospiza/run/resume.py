"""The checkpoint of `minimize`, `maximize`, `pareto` and `illuminate`."""

from typing import Any

import numpy as np

from geospiza.checkpoint.fingerprint import users_parts
from geospiza.checkpoint.identity import STARTS, Identity, check_behaviour, check_space, refuse
from geospiza.checkpoint.log import EvaluationLog
from geospiza.checkpoint.options import Checkpoint, CheckpointLike
from geospiza.checkpoint.rescoring import rescored
from geospiza.checkpoint.rows import batch_of, known_rows, merged_with_known, value_of
from geospiza.checkpoint.saver import Restored, Saver, contrast
from geospiza.checkpoint.snapshot import OutdatedError
from geospiza.checkpoint.store import Row, Store
from geospiza.core.clock import Clock
from geospiza.core.ranking import best_first
from geospiza.evaluation.evaluator import Overlaps
from geospiza.evaluation.local import Objective
from geospiza.evaluation.outcome import Described
from geospiza.results.keeper import KeepsGrid
from geospiza.run.evolution import NOTHING_NEW
from geospiza.run.known import KnownResults
from geospiza.run.limits import Limits
from geospiza.run.optimisation import Optimisation
from geospiza.run.restoring import KIND, StoredEvolution

# Of a cheap batch that was cut short, only the best so many are kept.
_MOST_UNFINISHED_ROWS = 2000
_TYPICAL_ROWS = 100


def search_saver(
    checkpoint: CheckpointLike,
    engine: Optimisation[Any],
    objective: Objective,
    known: KnownResults,
    is_seeded: bool,
) -> Saver:
    """Return what `drive` takes as the checkpoint of a search."""
    assert checkpoint is not None
    evolution, limits = engine.evolution, engine.evolution.limits
    contents = SearchContents(Checkpoint.of(checkpoint), engine, objective, known, is_seeded)
    problem: dict[str, Any] = {
        "direction": contents.stored.directions,
        "seed": evolution.seed if is_seeded else None,
        "cache": evolution.wants_cache,
        "vectorized": engine.vectorized,
    }
    rules = limits.evals, limits.generations, limits.patience, limits.stall, limits.target
    kind = KIND
    if isinstance(evolution.keeper, KeepsGrid):
        kind, problem["grid"] = "illuminate", evolution.keeper.axes
    return Saver(checkpoint, kind, problem, {"rules": rules}, contents)


class SearchContents:
    """The `Contents` for an `Optimisation`: its evolution, and a log round its evaluator."""

    def __init__(
        self,
        options: Checkpoint,
        engine: Optimisation[Any],
        objective: Objective,
        known: KnownResults,
        is_seeded: bool,
    ) -> None:
        self.engine, self.evolution = engine, engine.evolution
        self.objective, self.known, self.is_seeded = objective, known, is_seeded
        self.accepts_changes, evolution = options.accept_changes, engine.evolution
        self.stored = StoredEvolution(evolution)
        self.workers = engine.evaluator.size if isinstance(engine.evaluator, Overlaps) else 1
        parts = evolution.constraints.parts if evolution.constraints else []
        roots = {"f": objective, "constraints": parts, STARTS: evolution.initial}
        roots |= users_parts("algorithm", evolution.algorithm)
        roots |= users_parts("space", evolution.layout.space)
        if isinstance(objective, Described):
            roots |= objective.identity | {"f": None}
        self.identity = Identity(roots)
        self.budgets: list[list[Any]] = []
        # What the first commit of this call changes in the table of evaluations.
        self._rewritten: list[Row] = []
        self._is_changed = False

    def restore(self, store: Store, clock: Clock) -> Restored:
        engine, evolution, about = self.engine, self.evolution, store.about
        evaluator, limits = engine.evaluator, evolution.limits
        engine.evaluator = self.log = EvaluationLog(
            evaluator, store, evolution.layout, evolution.cheap, lambda: evolution.counts.nit + 1
        )
        engine.may_fuse = lambda: not self.log.is_active
        self.log.is_required = not self.stored.has_snapshots or limits.window > 0
        if not about:
            self._rewritten = known_rows(evolution.layout, self.known.inside, store)
            return Restored()
        with store.explaining():
            check_space(store, evolution.layout)
            if about.get("outage") or not store.has_values():
                store.hide_failures(about.get("outage") or 1)
            self.budgets, evolution.seed = about["budgets"], int(about["problem"]["seed"])
            if about.get("seeded") and not limits.is_ordered:
                limits = limits.overlapping(self.workers, is_seeded=True)
            self.is_seeded |= about.get("seeded", False)
            rows, why_inexact = self._checked_rows(store, clock)
        merged, fresh = merged_with_known(evolution.layout, self.known.inside, store, rows)
        self._rewritten += [new for old, new in zip(rows, merged, strict=True) if new is not old]
        if fresh or self._rewritten:
            why_inexact = why_inexact or OutdatedError("its known results were others")
        try:
            if why_inexact is not None:
                raise why_inexact
            self._resume_exactly(store, rows, clock)
        except OutdatedError as error:
            why_inexact, evolution.limits = error, limits
            evolution.reset()
            self.stored.absorb(store, merged, keeps_history=not self._rewritten)
            self._rewritten += fresh
            self.stored.absorb_rows(store, fresh)
            evolution.start(evolution.counts.nfev, outside=self.known.outside)
            evolution.is_repeatable = about.get("repeatable", True)
        evolution.set_limits(limits)
        is_exhausted = about["message"] == NOTHING_NEW and not (fresh or self.accepts_changes)
        finished = evolution.reason or (NOTHING_NEW if is_exhausted else None)
        return Restored(finished, why_inexact, is_changed=self._is_changed or bool(self._rewritten))

    def save(self, store: Store, about: dict[str, Any], is_whole: bool) -> None:
        evolution, outage = self.evolution, self.evolution.failures
        is_first, is_last = "kind" in about, about["message"] is not None
        if is_first:
            about |= self._opening(store, about["problem"])
        if is_first or is_last:
            about |= self.identity.about(has_run=is_last)
        if outage.is_outage or (is_last and (outage.is_all_failed or outage.needs_probe)):
            about |= {"outage": outage.since, "finished": None}
        # No snapshot is taken in what may be an outage, so that a resume can go back to before it.
        is_doubtful = about.get("outage") or (outage.streak and not (is_first or is_last))
        if is_doubtful or not self.engine.is_whole:
            return store.commit(about)
        with store.transaction():
            store.commit(rows=self._rewritten)
            self.stored.save(store, about | {"repeatable": evolution.is_repeatable})
            if not self.log.is_active:
                self._log_unfinished()
        self._rewritten = []
        return self.log.review(evolution.counts.nfev, self.workers)

    def _opening(self, store: Store, problem: dict[str, str]) -> dict[str, Any]:
        """Return what this call records when it begins."""
        evolution, limits, objective = self.evolution, self.evolution.limits, self.objective
        budget = [limits.evals, limits.generations, limits.window, limits.is_ordered]
        if not self.budgets or self.budgets[-1][1:] != budget:
            self.budgets.append([evolution.counts.nfev if self.budgets else 0, *budget])
        about = self.stored.about(problem) | {"budgets": self.budgets, "outage": None}
        about |= {"seeded": self.is_seeded, "workers": self.workers}
        if isinstance(objective, Described):
            about |= {"names": objective.objective_names, "limits": objective.describe_limits()}
        if self.accepts_changes and store.about:
            about["accepted"] = store.last_number()
        return about

    def _checked_rows(self, store: Store, clock: Clock) -> tuple[list[Row], OutdatedError | None]:
        """Refuse another problem. Return the rows as they now stand, and what prevents a replay."""
        about, evolution, rows = store.about, self.evolution, store.rows()
        changed, algorithm = self.identity.changed(about), about["problem"]["algorithm"]
        if not store.has_values():
            # The first calls all failed, and the user has mended the cause: no value can be stale.
            changed = [path for path in changed if path.startswith((STARTS, "algorithm"))]
        if algorithm != self.stored.algorithm:
            changed.insert(0, f"the algorithm ({contrast(algorithm, self.stored.algorithm)})")
        if changed and not self.accepts_changes:
            refuse(store, f"{', '.join(changed[:3])} changed")
        self._is_changed = bool(changed)
        judged = rescored(store, rows, self.objective, evolution.constraints, evolution.layout)
        self._rewritten = [new for old, new in zip(rows, judged, strict=True) if new is not old]
        if not self.accepts_changes:
            if self._rewritten:
                refuse(store, "the constraints changed")
            self._check_best(store, rows, clock)
        if self._rewritten:
            return judged, OutdatedError("its constraints were others")
        is_other = algorithm != self.stored.algorithm
        return rows, OutdatedError("its algorithm was another") if is_other else None

    def _check_best(self, store: Store, rows: list[Row], clock: Clock) -> None:
        """Evaluate the best of the rows that this objective made, once more."""
        keeper, accepted = self.evolution.keeper, store.about.get("accepted", 0)
        own = [row for row in rows if row.number > accepted and row.error is None]
        values = np.reshape([value_of(row) for row in own], (len(own), len(keeper.signs)))
        if len(usable := np.flatnonzero(np.isfinite(values).all(axis=1))):
            violations = np.array([own[at].violation for at in usable])
            best = own[usable[best_first(values[usable, 0] * keeper.signs[0], violations)[0]]]
            typical = np.median(np.abs(values[usable[:_TYPICAL_ROWS]]), axis=0)
            noise, stderr = store.about.get("noise") or {}, None
            measured = [row for row in own if row.number in noise.get("numbers", [])[:1]]
            rest = measured[0] if measured else best
            stored = batch_of(keeper.layout, keeper.shape, [rest._replace(info=None)], store)
            if measured:
                stored.values[0], stderr = noise["fun"][0], np.array(noise["stderr"][0])
            check_behaviour(store, stored, typical, stderr, self.log.evaluator, clock)

    def _resume_exactly(self, store: Store, rows: list[Row], clock: Clock) -> None:
        evolution = self.evolution
        try:
            self.stored.load(store)
        except OutdatedError:
            if sum(row.tries for row in rows if row.number > 0) < store.about["nfev"]:
                raise
            _, evals, generations, *overlap = self.budgets[0]
            evolution.limits = Limits(evals, generations, window=(overlap or [0])[0])
            evolution.reset()
            self.stored.absorb_rows(store, [row for row in rows if row.number < 1])
            evolution.start(outside=self.known.outside)
        self.stored.replay(self.log, self.budgets, clock)
        for batch in evolution.pending:
            if batch.errors and self.engine.ends_run(batch):
                # The failure that ended the run is tried again.
                batch.clear()
                self.log.replay(batch, failures=False)

    def _log_unfinished(self) -> None:
        """Log what is done of a cheap batch that was cut short, as a snapshot leaves that out."""
        for batch in self.evolution.pending:
            done = np.flatnonzero(batch.done)
            costs = batch.values[done].reshape(len(done), -1) if len(done) else np.empty((0, 1))
            order = best_first(costs[:, 0] * self.evolution.keeper.signs[0], batch.violations[done])
            self.log.write(batch, done[order[:_MOST_UNFINISHED_ROWS]].tolist())
