"""Resuming an engine from its checkpoint, and saving it between steps."""

import contextlib
import logging
import os
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Protocol

import geospiza
from geospiza.checkpoint import snapshot
from geospiza.checkpoint.fingerprint import describe
from geospiza.checkpoint.options import Checkpoint, CheckpointError
from geospiza.checkpoint.store import Store
from geospiza.core.clock import Clock
from geospiza.files.json_values import jsonable

_LEAST_SECONDS_APART = 0.5
# Saving waits this many times as long as it last took, to stay near 1% of a run.
_RESTS = 100
_LONGEST_QUOTE = 160


class Resumable(Protocol):
    """What an engine adds to be checkpointed. Its attributes are saved and restored as they are."""

    given: tuple[str, ...]
    """The attributes that come from the call, and are never saved: data, limits and threads."""

    def record(self) -> dict[str, Any]:
        """Return the best so far as plain data, in a form that every later release will take."""

    def carry_on(self, record: dict[str, Any]) -> None:
        """Make a new engine go on from a record, when the snapshot is of another release."""


class Saver:
    """Keeps one engine in one file. `saver_for` explains the arguments."""

    def __init__(
        self,
        checkpoint: Checkpoint | str | os.PathLike[str],
        kind: str,
        problem: Mapping[str, Any],
        limits: Mapping[str, Any],
    ) -> None:
        self.options = checkpoint if isinstance(checkpoint, Checkpoint) else Checkpoint(checkpoint)
        self.kind, self.limits = kind, describe(limits)
        self.problem = {name: describe(one) for name, one in problem.items()}
        self.message: str | None = None
        self.is_whole = True
        self._finished: str | None = None
        self._due = 0.0

    @contextlib.contextmanager
    def keeping(self, engine: Any, clock: Clock) -> Iterator[None]:
        """Resume `engine` if the file holds a run, and save it when the block ends."""
        self.engine, self.clock = engine, clock
        self.anchors = self._find_anchors()
        self.limits += f" in {clock.limit} s"
        with Store(Path(self.options.path), writing=True) as self.store:
            if self.store.about:
                with self.store.explaining():
                    self._check(self.store.about)
                    seconds = float(self.store.about["seconds"])
                self._resume(self.store.about)
                clock.set_elapsed(seconds)
            if self._finished is not None:
                # Merely opening a finished run, perhaps with another release, changes nothing.
                yield
                return
            self._begin()
            try:
                yield
            except CheckpointError:
                raise
            except BaseException as error:
                self.message = f"Stopped by {type(error).__name__}."
                self._finish()
                raise
            self._finish()

    def step(self, clock: Clock) -> str | None:
        """Step the engine, unless its run is over, and save it if that is due."""
        if self._finished is None:
            self.is_whole = False
            self._finished = self.engine.step(clock)
            self.is_whole = True
            if self._finished is None and self._is_due():
                self.save()
        return self._finished

    def save(self, **about: Any) -> None:
        """Commit the engine's state and its record."""
        began = time.perf_counter()
        finished = self._finished and not self.clock.interrupted and [self.limits, self._finished]
        self._commit(about | {"finished": finished} | self._status())
        ended = time.perf_counter()
        self._due = ended + max(_LEAST_SECONDS_APART, _RESTS * (ended - began))

    def _begin(self) -> None:
        self.save(kind=self.kind, problem=self.store.about.get("problem", self.problem))

    def _is_due(self) -> bool:
        return time.perf_counter() > self._due

    def _status(self) -> dict[str, Any]:
        status = {"message": self.message, "seconds": self.clock.elapsed()}
        return status | {"written": time.time(), "version": geospiza.__version__}

    def _finish(self) -> None:
        if self.is_whole:
            self.save()
        else:
            self.store.commit(self._status())

    def _find_anchors(self) -> dict[str, Any]:
        given = {name: getattr(self.engine, name) for name in self.engine.given}
        return snapshot.find_anchors(given, self._state()) | {"self": self.engine}

    def _state(self) -> dict[str, Any]:
        return snapshot.attributes(self.engine, self.engine.given)

    def _commit(self, about: dict[str, Any]) -> None:
        engine: Resumable = self.engine
        about["record"] = jsonable(engine.record())
        self.store.commit(about, snapshots={"state": snapshot.dump(self._state(), self.anchors)})

    def _resume(self, about: dict[str, Any]) -> None:
        if about["finished"] and about["finished"][0] == self.limits:
            self._finished = about["finished"][1]
        elif about["seconds"] >= self.clock.limit:
            self._finished = "Reached max_time."
        try:
            snapshot.assign(self.engine, self._load())
        except snapshot.OutdatedError as error:
            self.engine.carry_on(about["record"])
            self._say_inexact(error)

    def _load(self) -> dict[str, Any]:
        with self.store.explaining():
            state: dict[str, Any] = snapshot.load(self.store.snapshot("state"), self.anchors)
        return state

    def _say_inexact(self, why: Exception) -> None:
        if self._finished is None:
            logging.getLogger("geospiza").warning(
                f"{self.options.path} cannot be resumed exactly, as {why}. Nothing it recorded is "
                "lost: the search carries on from the best that it found."
            )

    def _check(self, about: dict[str, Any]) -> None:
        recorded = {"call": about["kind"]} | about["problem"]
        for name, text in ({"call": self.kind} | self.problem).items():
            if recorded.get(name, text) != text and (name, text) != ("seed", "None"):
                raise CheckpointError(
                    f"the checkpoint {self.options.path} is of a run with another {name}: "
                    f"{contrast(recorded[name], text)}. It is unchanged. Restore the {name} to "
                    "resume that run, or name another file to begin a new one."
                )


def contrast(then: str, now: str) -> str:
    """Quote two texts from near where they part."""
    shared = len(os.path.commonprefix([then, now]))  # noqa: RUF071 (these are not paths)
    start = max(0, shared - _LONGEST_QUOTE // 2)
    then, now = (
        "..." * (start > 0)
        + text[start:][:_LONGEST_QUOTE]
        + "..." * (len(text[start:]) > _LONGEST_QUOTE)
        for text in (then, now)
    )
    return f"it has {then}, and this call has {now}"
