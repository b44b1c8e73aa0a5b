"""What every classifier system offers: learn, predict and score."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, Protocol, Self, cast, runtime_checkable

from geospiza.checkpoint.options import CheckpointLike, saver_for
from geospiza.core.arrays import Array, Indices
from geospiza.core.checks import store, whole
from geospiza.core.random import new_stream, resolve_seed
from geospiza.lcs.coding import Coding, read_inputs
from geospiza.lcs.environments.base import Environment, Score
from geospiza.lcs.environments.gym import Gym
from geospiza.lcs.store import RuleStore
from geospiza.lcs.training import Memory, Training
from geospiza.run.loop import drive

_MOST_TRIALS = 2**62


@dataclass(frozen=True, kw_only=True, eq=False)
class Agent(ABC):
    """A classifier system: frozen settings, and a memory that learning fills."""

    _has_intervals: ClassVar[bool] = False
    seed: int | None = None
    memory: Memory = field(init=False, repr=False)
    _chosen_seed: int | None = field(init=False, repr=False)

    def __post_init__(self) -> None:
        seed = resolve_seed(self.seed)
        store(self, _chosen_seed=self.seed, seed=seed, memory=Memory(seed, new_stream(seed)))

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
        checkpoint: CheckpointLike = None,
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
        checkpoint
            A file that keeps this call's learning. The same call, on an agent made in the same way,
            resumes it, and more `trials` extend it.
        progress
            Whether to show a bar. By default a long run shows one on a terminal.
        """
        if trials is None and max_time is None:
            raise TypeError("learn needs trials, max_time or both")
        trials = _MOST_TRIALS if trials is None else whole("trials", trials, 0, _MOST_TRIALS)
        environment = self._as_seen(environment)
        if self.memory.state is not None:
            self._check_fits(environment)
        if environment.actions < 2:
            raise ValueError("the examples all have one label, so there is nothing to learn")
        self._prepare(environment)
        self.memory.actions = environment.actions
        self.memory.coding = self.memory.coding or environment.coding
        problem = {} if checkpoint is None else self._problem(environment)
        saver = saver_for(checkpoint, f"{type(self).__name__}.learn", problem, {"trials": trials})
        training = self._training(environment, trials)
        try:
            drive(training, max_time=max_time, progress=progress, checkpoint=saver)
        except KeyboardInterrupt as error:
            error.result = self  # type: ignore[attr-defined]
            raise
        finally:
            store(self, memory=training.memory, seed=training.memory.seed)
        return self

    def predict(self, bits: Any) -> Array:
        """Return the best action for each input. Where no rule matches, the nearest ones decide."""
        coding, width = self._coding, self._store.width
        inputs = coding.packed(read_inputs(bits, coding.names, width), width)
        return coding.labels(self._decide(inputs))

    def score(self, environment: Any, trials: int | None = None, *, seed: int = 0) -> Score:
        """Return how `predict` does in an environment. Nothing is learned.

        A Boolean function is tried on `trials` random inputs drawn with `seed`: by default 10,000,
        or all if there are fewer. Gymnasium plays 100 episodes by default. Other tasks are played
        once from every start.
        """
        task = self._as_seen(environment)
        self._check_fits(task)
        trials = None if trials is None else whole("trials", trials, least=1)
        return task.assess(self._decide, trials, resolve_seed(seed))

    @property
    def _state(self) -> Any:
        if self.memory.state is None:
            raise RuntimeError(f"this {type(self).__name__} has no rules yet; call learn first")
        return self.memory.state

    @property
    def _store(self) -> RuleStore:
        return cast(RuleStore, self._state.store)

    @property
    def _coding(self) -> Coding:
        return self.memory.coding or Coding()

    def _as_seen(self, environment: Any) -> Environment:
        task = _as_environment(environment)
        task = task if self.memory.coding is None else task.coded_as(self.memory.coding)
        if task.real_valued and not self._has_intervals:
            raise ValueError(
                f"{type(self).__name__} takes inputs of 0 and 1 only; use XCS for other numbers"
            )
        return task

    def _problem(self, environment: Environment) -> dict[str, Any]:
        """Return what a call must share with the one that wrote a checkpoint."""
        settings = {each.name: getattr(self, each.name) for each in fields(self) if each.init}
        start: Any = "a new agent"
        if self.trials:
            start = [f"an agent after {self.trials:,} trials", self.memory.stream]
        place = {"environment": environment.identity, "starting point": start}
        return settings | {"seed": self._chosen_seed} | place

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
        """Refuse an environment that does not suit, and make the state if there is none."""

    @abstractmethod
    def _training(self, environment: Environment, trials: int) -> Training:
        """Return the engine that learns."""

    @abstractmethod
    def _record_of(self, state: Any) -> dict[str, Any]:
        """Return what a state has learned as plain data, which every later release must take."""

    @abstractmethod
    def _state_from(self, record: dict[str, Any], environment: Environment) -> Any:
        """Return the state that has learned what a record holds."""

    @abstractmethod
    def _decide(self, inputs: Array) -> Indices:
        """Return an action for each row of packed inputs, changing nothing."""


@runtime_checkable
class _GymnasiumLike(Protocol):
    action_space: Any


def _as_environment(environment: Any) -> Environment:
    if isinstance(environment, Environment):
        return environment
    if isinstance(environment, _GymnasiumLike):
        return Gym(environment)
    raise TypeError(
        "environment must be one from geospiza.lcs, such as Multiplexer(6), Maze('Maze4') or "
        f"Examples(bits, labels), or a Gymnasium environment, not {environment!r}"
    )
