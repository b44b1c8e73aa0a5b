"""Resuming an engine from its checkpoint, and saving it between steps."""

import contextlib
import logging
import os
import re
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import geospiza
from geospiza.checkpoint import snapshot
from geospiza.checkpoint.fingerprint import describe
from geospiza.checkpoint.options import Checkpoint, CheckpointError
from geospiza.checkpoint.store import Store
from geospiza.core.clock import Clock
from geospiza.files.json_values import jsonable

_LEAST_SECONDS_APART = 0.5
# Saving waits this many times as long as it last took, to stay near 1% of a run.
_INTERVAL_FACTOR = 100
_LONGEST_QUOTE = 160


class Resumable(Protocol):
    """What an engine adds to be checkpointed. Its attributes are saved and restored as they are."""

    given: tuple[str, ...]
    """The attributes that come from the call, and are never saved: data, limits and threads."""

    def record(self) -> dict[str, Any]:
        """Return the best so far as plain data, in a form that every later release will take."""

    def carry_on(self, record: dict[str, Any]) -> None:
        """Make a new engine go on from a record, when the snapshot is of another release."""


class Restored(NamedTuple):
    """Why a restored run is over, if it is, and why it could not be restored exactly.

    `is_changed` says that the checkpoint must be brought up to date even if the run is over.
    """

    finished: str | None = None
    why_inexact: Exception | None = None
    is_changed: bool = False


class Contents(Protocol):
    """What a checkpoint holds of one kind of engine."""

    def restore(self, store: Store, clock: Clock) -> Restored:
        """Bring the engine to where the run stopped. The store is empty for a new run."""

    def save(self, store: Store, about: dict[str, Any], is_whole: bool) -> None:
        """Commit `about`, with the engine's state unless a step was cut short and spoilt it."""


class WholeEngine:
    """The `Contents` for a `Resumable` engine: a snapshot of its attributes, and its record."""

    def __init__(self, engine: Resumable) -> None:
        self.engine = engine
        given = {name: getattr(engine, name) for name in engine.given}
        self.anchors = snapshot.find_anchors(given, self._state()) | {"self": engine}

    def restore(self, store: Store, clock: Clock) -> Restored:
        try:
            if store.about:
                with store.explaining():
                    state = snapshot.load(store.snapshot("state"), self.anchors)
                snapshot.assign(self.engine, state)
        except snapshot.OutdatedError as error:
            self.engine.carry_on(store.about["record"])
            return Restored(why_inexact=error)
        return Restored()

    def save(self, store: Store, about: dict[str, Any], is_whole: bool) -> None:
        if not is_whole:
            return store.commit(about)
        about["record"] = jsonable(self.engine.record())
        return store.commit(about, snapshots={"state": snapshot.dump(self._state(), self.anchors)})

    def _state(self) -> dict[str, Any]:
        return snapshot.attributes(self.engine, self.engine.given)


class Saver:
    """Keeps one engine in one file. `saver_for` explains the arguments."""

    def __init__(
        self,
        checkpoint: Checkpoint | str | os.PathLike[str],
        kind: str,
        problem: Mapping[str, Any],
        limits: Mapping[str, Any],
        contents: Contents | None = None,
    ) -> None:
        self.path = Path(Checkpoint.of(checkpoint).path)
        self.kind, self.limits, self.contents = kind, describe(limits), contents
        self.problem = {name: describe(one) for name, one in problem.items()}
        self.message: str | None = None
        self._finished: str | None = None
        self._is_whole, self._due = True, 0.0

    @contextlib.contextmanager
    def keeping(self, engine: Any, clock: Clock) -> Iterator[None]:
        """Resume `engine` if the file holds a run, and save it when the block ends."""
        self.engine, self.clock = engine, clock
        self._contents = self.contents or WholeEngine(engine)
        self.limits += f" in {clock.limit} s"
        with Store(self.path, writing=True) as self.store:
            if not self._resume():
                # Merely opening a finished run, perhaps with another release, changes nothing.
                yield
                return
            self.save(kind=self.kind, problem=self.problem | self.store.about.get("problem", {}))
            try:
                yield
            except CheckpointError:
                raise
            except BaseException as error:
                self.message = f"Stopped by {type(error).__name__}."
                self.save()
                raise
            self.save()

    def step(self, clock: Clock) -> str | None:
        """Step the engine, unless its run is over, and save it if that is due."""
        if self._finished is None:
            self._is_whole = False
            self._finished = self.engine.step(clock)
            self._is_whole = True
            if self._finished is None and self._is_due():
                self.save()
        return self._finished

    def save(self, **about: Any) -> None:
        """Commit the engine's state, and how the run stands."""
        began = time.perf_counter()
        finished = self._finished and not self.clock.interrupted and [self.limits, self._finished]
        about |= {"finished": finished, "message": self.message, "seconds": self.clock.elapsed()}
        about |= {"written": time.time(), "version": geospiza.__version__}
        self._contents.save(self.store, about, self._is_whole)
        ended = time.perf_counter()
        self._due = ended + max(_LEAST_SECONDS_APART, _INTERVAL_FACTOR * (ended - began))

    def _is_due(self) -> bool:
        return time.perf_counter() > self._due

    def _resume(self) -> bool:
        """Restore the engine, and return whether there will be anything to save."""
        about, seconds = self.store.about, 0.0
        if about:
            with self.store.explaining():
                check_problem(self.store, {"call": self.kind} | self.problem)
                seconds = float(about["seconds"])
                if about["finished"] and about["finished"][0] == self.limits:
                    self._finished = about["finished"][1]
        finished, why_inexact, is_changed = self._contents.restore(self.store, self.clock)
        is_late = bool(about) and seconds >= self.clock.limit
        self._finished = None if is_changed else self._finished
        self._finished = self._finished or finished or ("Reached max_time." if is_late else None)
        self.clock.set_elapsed(seconds)
        if why_inexact is not None and self._finished is None:
            say_inexact(self.path, why_inexact)
        return self._finished is None or is_changed


def check_problem(store: Store, problem: Mapping[str, str]) -> None:
    """Refuse a checkpoint whose problem is described in other words."""
    recorded = {"call": store.about["kind"]} | store.about["problem"]
    for name, text in problem.items():
        then = recorded.get(name, text)
        if ", of all " not in then:
            # Format 1 has only the checksum of a sample of a large array.
            text = re.sub(r", of all \w+", "", text)
        if then != text and (name, text) != ("seed", "None"):
            raise CheckpointError(
                f"the checkpoint {store.path} is of a run with another {name}: "
                f"{contrast(then, text)}. It is unchanged. Restore the {name} to "
                "resume that run, or name another file to begin a new one."
            )


def say_inexact(path: Path, why: Exception) -> None:
    """Tell the user that the run goes on, though not as it would have."""
    logging.getLogger("geospiza").warning(
        f"{path} cannot be resumed exactly, as {why}. Nothing it recorded is lost: the search "
        "carries on from the best that it found."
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
