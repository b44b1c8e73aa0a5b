"""Gymnasium environments, which run in Python between the agent's compiled steps."""

from collections.abc import Callable
from typing import Any

import numpy as np

from geospiza.core.arrays import Array
from geospiza.core.bitsets import pack
from geospiza.core.checks import whole
from geospiza.core.extras import needs_extra
from geospiza.core.random import Stream, generator
from geospiza.lcs.bits import MOST_ACTIONS, MOST_BITS, read_bits
from geospiza.lcs.environments.base import Environment, Episode, Policy, Score
from geospiza.lcs.environments.world import (
    CUT_OFF,
    ENDED,
    EXTERNAL,
    GOING,
    IDLE,
    PAID,
    SEEING,
    World,
)

_TEST_EPISODES = 100
_MOST_KNOWN = 2**16
_SEEDS = 2**31


class Gym(Environment):
    """A Gymnasium environment with discrete actions.

    Parameters
    ----------
    environment
        The environment, or its id for ``gymnasium.make``. Geospiza does not close it.
    encode
        Turns an observation into a sequence of 0 and 1, always of one length. By default whole
        numbers are written in binary, and a real one as `levels` - 1 bits that each say whether
        it is above a cut, evenly spaced between the bounds of its box.
    levels
        The number of ranges into which a real observation is cut.
    max_steps
        An episode is cut off after so many steps, unless the environment stops it sooner.

    Attributes
    ----------
    first_action
        The environment's own number for the agent's action 0.
    """

    def __init__(
        self,
        environment: Any,
        *,
        encode: Callable[[Any], Any] | None = None,
        levels: int = 8,
        max_steps: int = 1000,
    ) -> None:
        with needs_extra("gym"):
            import gymnasium
        self.environment = (
            gymnasium.make(environment) if isinstance(environment, str) else environment
        )
        moves = self.environment.action_space
        if not isinstance(moves, gymnasium.spaces.Discrete):
            raise TypeError(f"a classifier system needs Discrete actions, not {moves}")
        self.actions = whole("the number of actions", moves.n, 2, MOST_ACTIONS)
        self.first_action = int(moves.start)
        self._own_encode, self._levels = encode, whole("levels", levels, 2, MOST_BITS)
        self._known: dict[int, Array] = {}
        self._playing: Episode | None = None
        seen = self.encode(self.environment.reset(seed=0)[0])
        first = read_bits(np.ravel(seen), name="encode's result")
        self.bits = whole("the number of bits in an observation", first.shape[1], 1, MOST_BITS)
        self.world = World(EXTERNAL, self.bits, whole("max_steps", max_steps, 1, 10**9))

    def encode(self, observation: Any) -> Any:
        """Return the bits that the agent sees for an observation, as `predict` takes them."""
        if self._own_encode is not None:
            return self._own_encode(observation)
        return _encode(self.environment.observation_space, observation, self._levels)

    @property
    def identity(self) -> Any:
        from geospiza.checkpoint.fingerprint import fingerprint

        arguments = getattr(self.environment.unwrapped.spec, "kwargs", None)
        encoding = fingerprint({"encode": self._own_encode, "levels": self._levels})
        return [*super().identity, str(self.environment), arguments, encoding]

    def run(
        self,
        play: Callable[..., None],
        state: Any,
        episode: Episode,
        stream: Stream,
        steps: int,
    ) -> None:
        trial, bits = episode.status[0], episode.bits
        if self._playing is not episode and trial["stage"] != IDLE:
            # A checkpoint cannot hold the environment, so its episode is played again.
            self._reset(episode.seed)
            for move in episode.moves:
                self._step(move, 0)
        self._playing = episode
        for _ in range(steps):
            if trial["stage"] != IDLE:
                move = int(trial["action"])
                bits[:], trial["reward"], trial["ending"] = self._step(move, trial["steps"])
                trial["stage"] = PAID
                episode.moves.append(move)
            elif trial["remaining"]:
                episode.seed, episode.moves = int(generator(stream).integers(_SEEDS)), []
                bits[:] = self._reset(episode.seed)
                trial["stage"], trial["steps"] = SEEING, 0
            else:
                return
            play(state, self.world, episode.status, bits, stream, 2)

    def assess(self, policy: Policy, trials: int | None, seed: int) -> Score:
        random = np.random.default_rng(seed)
        rewards, steps = np.zeros((2, trials or _TEST_EPISODES))
        for episode in range(len(rewards)):
            bits, ending = self._reset(int(random.integers(_SEEDS))), GOING
            while ending == GOING:
                bits, reward, ending = self._step(policy(bits[None])[0], steps[episode])
                rewards[episode] += reward
                steps[episode] += 1
        return Score.of(rewards, steps)

    def _reset(self, seed: int) -> Array:
        return self._packed(self.environment.reset(seed=seed)[0])

    def _step(self, action: int, steps: int) -> tuple[Array, float, int]:
        seen, reward, ended, cut_off, _ = self.environment.step(self.first_action + int(action))
        if not np.isfinite(reward):
            raise ValueError(f"the environment gave the reward {reward}; rewards must be finite")
        cut_off = cut_off or steps + 1 >= self.world.max_steps
        return self._packed(seen), float(reward), ENDED if ended else CUT_OFF if cut_off else GOING

    def _packed(self, observation: Any) -> Array:
        """Encode an observation. Numbered states recur, so their bits are kept."""
        numbered = self._own_encode is None and isinstance(observation, int | np.integer)
        if numbered and observation in self._known:
            return self._known[observation]
        packed: Array = pack(
            read_bits(np.ravel(self.encode(observation)), self.bits, "encode's result")
        )[0]
        if numbered and len(self._known) < _MOST_KNOWN:
            self._known[observation] = packed
        return packed


def _encode(space: Any, observation: Any, levels: int) -> Array:
    from gymnasium import spaces

    if isinstance(space, spaces.Tuple | spaces.Dict):
        keys = space.keys() if isinstance(space, spaces.Dict) else range(len(space))
        return np.concatenate([_encode(space[key], observation[key], levels) for key in keys])
    if isinstance(space, spaces.MultiBinary):
        return np.ravel(observation)
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        counts = space.n if isinstance(space, spaces.Discrete) else space.nvec
        places = np.arange(int(np.max(counts) - 1).bit_length())[::-1]
        digits = np.reshape(observation - space.start, (-1, 1)) >> places & 1
        return np.asarray(digits[np.reshape(counts, (-1, 1)) > 1 << places])
    # Some boxes mark an open side with the greatest float32.
    if isinstance(space, spaces.Box) and np.abs([space.low, space.high], dtype=float).max() < 1e30:
        low, high = space.low.astype(float).reshape(-1, 1), space.high.reshape(-1, 1)
        cuts = low + (high - low) * np.arange(1, levels) / levels
        return np.ravel(np.reshape(observation, (-1, 1)) > cuts)
    raise ValueError(
        f"observations from {space} have no bounds to cut between; "
        "pass encode=, a function that turns one into bits"
    )
