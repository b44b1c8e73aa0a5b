"""The checkpoint of `minimize`, `maximize` and `pareto`."""

import os
from typing import Any

import numpy as np

from geospiza.algorithms.auto.choice import Auto
from geospiza.algorithms.start import Checked
from geospiza.core.arrays import concatenate
from geospiza.core.clock import Clock
from geospiza.run.batch import Batch
from geospiza.run.best import Best
from geospiza.run.checkpoint import snapshot
from geospiza.run.checkpoint.fingerprint import fingerprint
from geospiza.run.checkpoint.logged import Logged
from geospiza.run.checkpoint.options import Checkpoint, CheckpointError
from geospiza.run.checkpoint.rows import rows_of
from geospiza.run.checkpoint.saver import Saver
from geospiza.run.checkpoint.store import Row
from geospiza.run.errors import ElsewhereError
from geospiza.run.evaluators import Objective
from geospiza.run.evolution import Evolution
from geospiza.run.limits import Limits
from geospiza.run.workers.command import Command

KIND = "search"
_GIVEN = ("layout", "limits", "constraints", "algorithm")
_MOST_IMPROVEMENTS = 32


class SearchSaver(Saver):
    """Saves a `Logged` optimisation.

    A user's own algorithm has no snapshot, so all its evaluations are logged, and a resume replays
    them from the start.
    """

    engine: Logged[Any]

    def __init__(
        self,
        checkpoint: Checkpoint | str | os.PathLike[str],
        engine: Logged[Any],
        objective: Objective,
        seed: int | None,
    ) -> None:
        self.evolution: Evolution[Any] = engine.evolution
        evolution, engine.saver = self.evolution, self
        self.directions = ["min" if s > 0 else "max" for s in np.ravel(evolution.keeper.signs)]
        problem = {
            "space": evolution.layout.space,
            "direction": self.directions,
            "algorithm": evolution.algorithm or Auto(),
            "seed": None if seed is None else evolution.seed,
            "cache": evolution.cache is not None,
            "vectorized": engine.vectorized,
        }
        super().__init__(checkpoint, KIND, problem, {})
        self.code = {
            "f": objective,
            "constraints": evolution.constraints.functions if evolution.constraints else [],
            "the starting solutions": evolution.initial,
            "algorithm": evolution.algorithm,
            "space": evolution.layout.space,
        }
        if isinstance(objective, Command):
            self.code |= objective.identity | {"f": None}
        self.prints: dict[str, str | None] = dict(fingerprint(self.code))
        self.names = objective.objective_names if isinstance(objective, Command) else None
        self.budgets: list[list[float]] = []
        self._sampled = 0

    def step(self, clock: Clock) -> str | None:
        engine = self.engine
        self.is_whole = False
        message = engine.step(clock)
        self.is_whole = True
        if message is None and self._is_due():
            self.save()
            if not (engine.is_logging or engine.is_spoiled):
                # The log may begin again only here, where it leaves no gap after the snapshot.
                engine.is_logging = engine.is_costly(clock)
                engine.start_timing(clock)
        return message

    def _begin(self) -> None:
        evolution, limits = self.evolution, self.evolution.limits
        self.problem["seed"] = str(evolution.seed)
        if not self.budgets or self.budgets[-1][1:] != [limits.evals, limits.generations]:
            self.budgets.append([evolution.nfev, limits.evals, limits.generations])
        self.engine.store = self.store
        self.save(
            kind=KIND,
            problem=self.problem,
            fingerprint=self.prints,
            budgets=self.budgets,
            directions=self.directions,
            names=self.names,
            method=type(getattr(evolution.state, "state", evolution.state)).__name__,
            logarithmic=_logarithmic(evolution),
        )
        self.engine.start_timing(self.clock)

    def _find_anchors(self) -> dict[str, Any]:
        evolution = self.evolution
        anchors = snapshot.find_anchors({"layout": evolution.layout}, {})
        anchors |= snapshot.find_anchors({"algorithm": evolution.algorithm}, self._state())
        # `Checked` holds the state of a user's algorithm, on an island or not.
        self.has_snapshots = not snapshot.holds(self._state(), Checked)
        return anchors

    def _state(self) -> dict[str, Any]:
        return snapshot.attributes(self.evolution, _GIVEN)

    def _commit(self, about: dict[str, Any]) -> None:
        if self.engine.is_spoiled:
            self.store.commit(about)
            return
        evolution, rows = self.evolution, self._sample()
        about |= {"nfev": evolution.nfev, "nit": evolution.nit}
        saved = snapshot.dump(self._state(), self.anchors) if self.has_snapshots else None
        self.store.commit(about, snapshot=saved, samples=rows)
        self._sampled = evolution.nfev

    def _finish(self) -> None:
        # What the run itself has changed, such as a list of calls, is no part of the problem.
        now = fingerprint(self.code)
        steady = {path: one if now.get(path) == one else None for path, one in self.prints.items()}
        if steady != self.prints:
            self.store.commit({"fingerprint": steady})
        super()._finish()

    def _check(self, about: dict[str, Any]) -> None:
        super()._check(about)
        then = about["fingerprint"]
        changed = [path for path, one in self.prints.items() if then.get(path) not in (None, one)]
        if changed and not self.options.accept_changes:
            raise CheckpointError(
                f"the checkpoint {self.options.path} is of another objective or problem: "
                f"{', '.join(changed[:3])} changed. It is unchanged. If its stored values still "
                "hold, resume with checkpoint=Checkpoint(path, accept_changes=True), or "
                "--accept-changes on the command line; otherwise name another file."
            )
        self.prints |= {path: None for path, one in then.items() if one is None}

    def _resume(self, about: dict[str, Any]) -> None:
        evolution, engine = self.evolution, self.engine
        with self.store.explaining():
            self.budgets, self._sampled = about["budgets"], about["nfev"]
            evolution.seed, nit = int(about["problem"]["seed"]), about["nit"]
        engine.store, limits = self.store, evolution.limits
        blank = self._state() | {"state": None}
        blank_saved = snapshot.dump(blank, self.anchors)
        try:
            if self.has_snapshots:
                snapshot.assign(evolution, self._load())
            else:
                evolution.limits = Limits(*self.budgets[0][1:])
                evolution.start(evolution.initial)
            engine.replay(self.budgets)
        except snapshot.OutdatedError as error:
            self._say_inexact(error)
            snapshot.assign(evolution, snapshot.load(blank_saved, self.anchors))
            evolution.limits = limits
            evolution.start(evolution.initial)
            engine.carry_on(self._sampled, nit)
        evolution.limits = limits
        evolution.reason = evolution.stop_reason()
        engine.prepare()

    def _sample(self) -> list[Row]:
        """Return the new bests and failures, which the table must have even if none was logged."""
        evolution, keeper = self.evolution, self.evolution.keeper
        if evolution.nfev == self._sampled:
            return []
        if isinstance(keeper, Best):
            fresh = [one for one in keeper.journal.improvements if one.first > self._sampled]
            entries = fresh[:: -1 - len(fresh) // _MOST_IMPROVEMENTS]
        else:
            entries = keeper.archive.entries(self._sampled)  # type: ignore[attr-defined]
        failures = [one for one in evolution.failures if one.number > self._sampled]
        both: list[Any] = [*entries, *failures]
        if not both:
            return []
        batch = Batch(concatenate(*(one.genomes for one in both)), None, keeper.shape)
        for row, one in enumerate(entries):
            batch.values[row], batch.violations[row] = one.values[0], one.violations[0]
            batch.infos[row] = one.infos.get(0, {})
        for row, failure in enumerate(failures, len(entries)):
            batch.fail(row, ElsewhereError(failure.error, failure.traceback))
        stamps = [one[:2] for one in both]
        return rows_of(evolution.layout, batch, range(len(stamps)), stamps)


def _logarithmic(evolution: Evolution[Any]) -> list[str]:
    """Return the names of the parameters that are searched on a log scale."""
    places = evolution.layout.places
    logs = (place for place in places if getattr(getattr(place.space, "box", None), "log", False))
    return [".".join(map(str, place.path)) or "x" for place in logs]
