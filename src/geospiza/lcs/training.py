"""The engine behind `learn`: it plays an agent in an environment, and can be checkpointed."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from geospiza.core.clock import Clock, Pace, work_time
from geospiza.core.random import Stream
from geospiza.lcs.coding import Coding
from geospiza.lcs.environments.base import Environment, Episode
from geospiza.run.progress import Status


@dataclass
class Memory:
    """All of an agent that changes. `state` holds its rules, in the form that its kernels take."""

    seed: int
    stream: Stream
    state: Any = None
    actions: int | None = None
    trials: int = 0
    coding: Coding | None = None


class Training:
    """Plays an agent for `trials` episodes, coming back to Python many times a second."""

    given: tuple[str, ...] = ("play", "write", "read", "environment", "trials")

    def __init__(
        self, agent: Any, play: Callable[..., None], environment: Environment, trials: int
    ) -> None:
        self.play, self.environment, self.trials = play, environment, trials
        self.write, self.read = agent._record_of, agent._state_from
        self.memory: Memory = agent.memory
        self.done = 0
        self.episode = Episode(environment)
        self.pace = Pace(size=16)

    def step(self, clock: Clock) -> str | None:
        if self.done < self.trials:
            self._advance()
        return None if self.done < self.trials else "Reached trials."

    def result(self, message: str) -> None:
        return None

    def status(self) -> Status:
        return Status(self.done / max(self.trials, 1), f"{self.done:,} trials")

    def record(self) -> dict[str, Any]:
        """Return the rules and their strengths as plain data."""
        about = {"summary": self.status().text, "trials": self.done, "seed": self.memory.seed}
        return about | self.write(self.memory.state)  # type: ignore[no-any-return]

    def carry_on(self, record: dict[str, Any]) -> None:
        """Go on from the rules that another release recorded."""
        self.done, self.memory.seed = record["trials"], record["seed"]
        self.memory.trials += self.done
        self.memory.state = self.read(record, self.environment)

    def _advance(self) -> None:
        self._play(self.memory.state, self.trials - self.done)

    def _play(self, state: Any, episodes: int) -> int:
        """Play up to so many episodes, and return how many ended."""
        trial, start, steps = self.episode.status[0], work_time(), self.pace.size
        trial["remaining"] = episodes
        try:
            self.environment.run(self.play, state, self.episode, self.memory.stream, steps)
        finally:
            ended = episodes - int(trial["remaining"])
            self.done += ended
            self.memory.trials += ended
        if ended < episodes:
            self.pace.record(steps, work_time() - start)
        return ended
