"""What every environment offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from geospiza.core.arrays import Array
from geospiza.core.bitsets import words_for
from geospiza.core.random import Stream
from geospiza.lcs.coding import Coding
from geospiza.lcs.environments.world import EXAMPLES, MULTIPLEXER, PARITY, TRIAL, World
from geospiza.lcs.intervals import LANE_BITS

Policy: TypeAlias = Callable[[Array], Array]
"""Gives an action for each row of packed inputs."""


class Score(NamedTuple):
    """How an agent does when it neither explores nor learns.

    Attributes
    ----------
    reward, steps
        The means for an episode.
    success
        The share of episodes that earned more than 0: the accuracy, where answers are right or
        wrong, and in a maze the share that reach food.
    """

    reward: float
    steps: float
    success: float

    @classmethod
    def of(cls, rewards: Any, steps: Any) -> "Score":
        """Sum up episodes, from each one's reward and length."""
        rewarded = np.greater(rewards, 0)
        return cls(float(np.mean(rewards)), float(np.mean(steps)), float(rewarded.mean()))


class Episode:
    """Where play stands: one `TRIAL`, and the input.

    An environment that kernels cannot see into also keeps its `seed` and its `moves` so far.
    """

    def __init__(self, environment: "Environment") -> None:
        width = environment.bits * (LANE_BITS if environment.real_valued else 1)
        self.status, self.bits = np.zeros(1, TRIAL), np.zeros(words_for(width), np.uint64)
        self.status["turn"] = -1
        self.seed = 0
        self.moves: list[int] = []


class Environment(ABC):
    """A task for a classifier system.

    Attributes
    ----------
    bits
        The length of an input.
    actions
        The number of actions, which count from 0.
    """

    bits: int
    actions: int
    world: World
    coding = Coding()

    @property
    def real_valued(self) -> bool:
        """Whether an input holds other numbers than 0 and 1."""
        return self.coding.cuts is not None

    def coded_as(self, coding: Coding) -> "Environment":
        """Return this task as an agent that has learned from other examples sees it."""
        if coding.cuts is not None:
            raise ValueError("the agent has learned from real-valued inputs, so it needs Examples")
        return self

    @property
    def multi_step(self) -> bool:
        """Whether an episode can take more than one step."""
        return self.world.max_steps > 1

    @property
    def labelled(self) -> bool:
        """Whether the environment knows the right action for each input."""
        return self.world.kind in (MULTIPLEXER, PARITY, EXAMPLES)

    @property
    def identity(self) -> Any:
        """What tells this task from another, for a checkpoint."""
        world = self.world
        tables = world.views, world.labels, world.starts, world.moves, world.rewards
        name = f"{type(self).__name__} of {self.bits} bits, in {world.max_steps} steps at most"
        coding = [part for part in (self.coding.cuts, self.coding.classes) if part is not None]
        return [name, *(table for table in tables if table.size), *coding]

    def run(
        self,
        play: Callable[..., None],
        state: Any,
        episode: Episode,
        stream: Stream,
        steps: int,
    ) -> None:
        """Let a kernel made by `episode_loop` take up to `steps` steps."""
        play(state, self.world, episode.status, episode.bits, stream, steps)

    @abstractmethod
    def assess(self, policy: Policy, trials: int | None, seed: int) -> Score:
        """Return the score of `policy`, over `trials` episodes or a number that suits the task."""
