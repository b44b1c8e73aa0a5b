"""The checkpoint of `minimize`, `maximize` and `pareto`."""

import os
import platform
from typing import Any

import numpy as np

from geospiza.algorithms.auto.choice import Auto
from geospiza.algorithms.start import Checked
from geospiza.checkpoint import history, snapshot
from geospiza.checkpoint.fingerprint import fingerprint, users_parts
from geospiza.checkpoint.options import Checkpoint, CheckpointError
from geospiza.checkpoint.rows import rows_of
from geospiza.checkpoint.saver import Saver, contrast
from geospiza.checkpoint.store import Row
from geospiza.core.arrays import concatenate
from geospiza.core.clock import Clock
from geospiza.evaluation.batch import Batch
from geospiza.evaluation.command import Command
from geospiza.evaluation.errors import ElsewhereError
from geospiza.evaluation.local import Objective
from geospiza.results.best import Best
from geospiza.run.evolution import Evolution
from geospiza.run.limits import Limits
from geospiza.run.logged import Logged

KIND = "search"
_GIVEN = ("layout", "limits", "constraints", "algorithm")
_MOST_IMPROVEMENTS = 32
_STARTS = "the starting solutions"
_PYTHON = ".".join(platform.python_version_tuple()[:2])


class SearchSaver(Saver):
    """Saves a `Logged` optimisation.

    A resume takes the first way that is open: the snapshot, if this code wrote it; a replay of the
    whole run, if every evaluation was logged and the algorithm still asks for them; or a new start
    from the best. A user's own algorithm has no snapshot, so it is always logged.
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
        self.algorithm = self.problem["algorithm"]
        self.code = {
            "f": objective,
            "constraints": evolution.constraints.functions if evolution.constraints else [],
            _STARTS: evolution.initial,
        }
        self.code |= users_parts("algorithm", evolution.algorithm)
        self.code |= users_parts("space", evolution.layout.space)
        if isinstance(objective, Command):
            self.code |= objective.identity | {"f": None}
        self.prints: dict[str, str | None] = dict(fingerprint(self.code))
        self.names = objective.objective_names if isinstance(objective, Command) else None
        self.budgets: list[list[float]] = []
        self._sampled = 0

    def step(self, clock: Clock) -> str | None:
        engine = self.engine
        if self._finished is not None:
            return self._finished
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
            python=_PYTHON,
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
        saved = {"history": history.dump(evolution.keeper)}
        if self.has_snapshots:
            anchors = self.anchors | {"history": history.holder(evolution.keeper)}
            saved["state"] = snapshot.dump(self._state(), anchors)
        self.store.commit(about, snapshots=saved, samples=rows)
        self._sampled = evolution.nfev

    def _finish(self) -> None:
        # What the run itself has changed, such as a list of calls, is no part of the problem.
        now = fingerprint(self.code)
        steady = {path: one if now.get(path) == one else None for path, one in self.prints.items()}
        if steady != self.prints:
            self.store.commit({"fingerprint": steady})
        super()._finish()

    def _check(self, about: dict[str, Any]) -> None:
        super()._check(about | {"problem": about["problem"] | {"algorithm": self.algorithm}})
        then, method = about["fingerprint"], about["problem"]["algorithm"]
        changed = [path for path, one in self.prints.items() if then.get(path) not in (None, one)]
        if not about["nfev"] and not self.store.has_values():
            # The first calls all failed, and the user has mended the cause: no value can be stale.
            changed = [path for path in changed if path.startswith((_STARTS, "algorithm"))]
        if method != self.algorithm:
            changed.insert(0, f"the algorithm ({contrast(method, self.algorithm)})")
        if changed and not self.options.accept_changes:
            doubt = f", or only seems to, as Python {about['python']} compiled it"
            raise CheckpointError(
                f"the checkpoint {self.options.path} is of another objective or problem: "
                f"{', '.join(changed[:3])} changed{doubt * (about['python'] != _PYTHON)}. The "
                "checkpoint is unchanged. If its stored values still hold, resume with "
                "checkpoint=Checkpoint(path, accept_changes=True), or "
                "--accept-changes on the command line; otherwise name another file."
            )
        self.prints |= {path: None for path, one in then.items() if one is None}

    def _resume(self, about: dict[str, Any]) -> None:
        evolution, engine = self.evolution, self.engine
        with self.store.explaining():
            self.budgets, self._sampled = about["budgets"], about["nfev"]
            evolution.seed, nit = int(about["problem"]["seed"]), about["nit"]
        engine.store, limits, obstacle = self.store, evolution.limits, None
        blank = snapshot.dump(self._state() | {"state": None}, self.anchors)

        def start_over(limits: Limits) -> None:
            snapshot.assign(evolution, snapshot.load(blank, self.anchors))
            evolution.limits = limits
            evolution.start(evolution.initial)

        try:
            if about["problem"]["algorithm"] != self.algorithm:
                raise snapshot.OutdatedError("its algorithm was another")
            if not self._restore():
                start_over(Limits(*self.budgets[0][1:]))
            engine.replay(self.budgets, self._sampled, self.clock)
        except snapshot.OutdatedError as error:
            start_over(limits)
            engine.carry_on(self._sampled, nit)
            obstacle = error
        evolution.limits = limits
        self._finished = evolution.reason = evolution.stop_reason()
        if obstacle is not None:
            self._say_inexact(obstacle)
        engine.prepare()

    def _restore(self) -> bool:
        """Load the snapshot, or return False if the run must be replayed from its start."""
        if not self.has_snapshots:
            return False
        keeper = self.evolution.keeper
        with self.store.explaining():
            history.load(keeper, self.store.snapshot("history"))
            anchors = self.anchors | {"history": history.holder(keeper)}
            try:
                state = snapshot.load(self.store.snapshot("state"), anchors)
            except snapshot.OutdatedError:
                if self.store.count(self._sampled) < self._sampled:
                    raise
                return False
        snapshot.assign(self.evolution, state)
        return True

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
