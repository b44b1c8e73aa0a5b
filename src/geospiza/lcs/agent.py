"""What every classifier system offers: learn, predict and score."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self, cast

import numpy as np

from geospiza.core.arrays import Array, Indices
from geospiza.core.checks import store, whole
from geospiza.core.clock import Clock, Pace, work_time
from geospiza.core.random import Stream, new_stream, resolve_seed
from geospiza.lcs.bits import pack, read_bits, words_for
from geospiza.lcs.environment import Environment, Score
from geospiza.lcs.gym import Gym
from geospiza.lcs.store import Store
from geospiza.lcs.world import new_scenes
from geospiza.run.loop import Engine, drive
from geospiza.run.progress import Status

_MOST_TRIALS = 2**62


@dataclass
class Memory:
    """All of an agent that changes. `mind` holds its rules, in the form that its kernels take."""

    stream: Stream
    mind: Any = None
    actions: int | None = None
    trials: int = 0


@dataclass(frozen=True, kw_only=True, eq=False)
class Agent(ABC):
    """A classifier system: frozen settings, and a memory that learning fills."""

    seed: int | None = None
    memory: Memory = field(init=False, repr=False)

    def __post_init__(self) -> None:
        seed = resolve_seed(self.seed)
        store(self, seed=seed, memory=Memory(new_stream(seed)))

    @property
    def trials(self) -> int:
        """The number of episodes learned from so far."""
        return self.memory.trials

    def learn(
        self,
        environment: Any,
        trials: int | None = None,
        *,
        max_time: float | None = None,
        progress: bool | None = None,
    ) -> Self:
        """Learn from an environment, and return the agent. A further call learns on.

        Parameters
        ----------
        environment
            One of this package's, or a Gymnasium environment with discrete actions.
        trials
            The number of episodes. In a single-step task each is one input.
        max_time
            Seconds after which to stop.
        progress
            Whether to show a bar. By default a long run shows one on a terminal.
        """
        if trials is None and max_time is None:
            raise TypeError("learn needs trials, max_time or both")
        trials = _MOST_TRIALS if trials is None else whole("trials", trials, 0, _MOST_TRIALS)
        environment = _as_environment(environment)
        if self.memory.mind is not None:
            self._check_fits(environment)
        self._prepare(environment)
        self.memory.actions = environment.actions
        drive(self._training(environment, trials), max_time=max_time, progress=progress)
        return self

    def predict(self, bits: Any) -> Indices:
        """Return the best action for each row of 0 and 1; action 0 where no rule matches."""
        return self._decide(pack(read_bits(bits, self._store.width)))

    def score(self, environment: Any, trials: int | None = None, *, seed: int = 0) -> Score:
        """Return how `predict` does in an environment. Nothing is learned.

        A Boolean function is tried on `trials` random inputs drawn with `seed`: by default 10,000,
        or all if there are fewer. Gymnasium plays 100 episodes by default. Other tasks are played
        once from every start.
        """
        task = _as_environment(environment)
        self._check_fits(task)
        trials = None if trials is None else whole("trials", trials, least=1)
        return task.assess(self._decide, trials, resolve_seed(seed))

    @property
    def _mind(self) -> Any:
        if self.memory.mind is None:
            raise RuntimeError(f"this {type(self).__name__} has no rules yet; call learn first")
        return self.memory.mind

    @property
    def _store(self) -> Store:
        return cast(Store, self._mind.store)

    def _check_fits(self, environment: Environment) -> None:
        width, actions = self._store.width, self.memory.actions
        if width != environment.bits:
            raise ValueError(
                f"the rules have {width} symbols, but the environment's inputs have "
                f"{environment.bits} bits"
            )
        if actions not in (None, environment.actions):
            raise ValueError(
                f"the agent has learned {actions} actions, but the environment has "
                f"{environment.actions}"
            )
        if (greatest := self._store.actions.max()) >= environment.actions:
            raise ValueError(
                f"a rule has the action {greatest}, but the environment's actions are 0 to "
                f"{environment.actions - 1}"
            )

    @abstractmethod
    def _prepare(self, environment: Environment) -> None:
        """Refuse an environment that does not suit, and make the mind if there is none."""

    @abstractmethod
    def _training(self, environment: Environment, trials: int) -> Engine[None]:
        """Return the engine that learns."""

    @abstractmethod
    def _decide(self, inputs: Array) -> Indices:
        """Return an action for each row of packed inputs, changing nothing."""


class Training:
    """Plays `mind` for some episodes, coming back to Python many times a second."""

    def __init__(
        self,
        play: Callable[..., None],
        mind: Any,
        memory: Memory,
        environment: Environment,
        trials: int,
        turn: int = -1,
    ) -> None:
        self.play, self.mind, self.memory, self.environment = play, mind, memory, environment
        self.trials = trials
        self.scenes = new_scenes(trials, turn)
        self.bits = np.zeros(words_for(environment.bits), np.uint64)
        self.pace = Pace(size=16)

    @property
    def remaining(self) -> int:
        """The number of episodes still to play."""
        return int(self.scenes[0]["remaining"])

    def step(self, clock: Clock) -> str | None:
        before, start, steps = self.remaining, work_time(), self.pace.size
        try:
            self.environment.run(
                self.play, self.mind, self.scenes, self.bits, self.memory.stream, steps
            )
        finally:
            self.memory.trials += before - self.remaining
        self.pace.record(steps, work_time() - start)
        return None if self.remaining else "Reached trials."

    def result(self, message: str) -> None:
        return None

    def status(self) -> Status:
        return trial_status(self.trials - self.remaining, self.trials)


def trial_status(done: int, trials: int) -> Status:
    """Say how many of the episodes asked for have been played."""
    return Status(done / max(trials, 1), f"{done:,} trials")


def _as_environment(environment: Any) -> Environment:
    if isinstance(environment, Environment):
        return environment
    if hasattr(environment, "action_space"):
        return Gym(environment)
    raise TypeError(
        "environment must be one from geospiza.lcs, such as Multiplexer(6), Maze('Maze4') or "
        f"Examples(bits, labels), or a Gymnasium environment, not {environment!r}"
    )
