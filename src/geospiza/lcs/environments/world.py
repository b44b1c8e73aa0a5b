"""Environments as kernels see them, and the compiled loop that plays an agent in one."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from geospiza.core.arrays import Array, Floats, Indices
from geospiza.core.bitsets import NONE, bit, lowest_bits
from geospiza.core.jit import helper, kernel, specialise
from geospiza.core.numba.intrinsics import count_ones
from geospiza.core.random import Stream, below, next_word

REWARD = 1000.0
"""The pay for a right answer, or for reaching food."""
END = -1
"""The state that a move leads to when it ends the episode."""

MULTIPLEXER, PARITY, EXAMPLES, GRAPH, EXTERNAL = range(5)
# A trial's stage: between episodes, or waiting for an action, for its reward, or to learn from it.
IDLE, SEEING, ACTING, PAID = range(4)
GOING, ENDED, CUT_OFF = range(3)

TRIAL = np.dtype(
    [
        ("stage", np.int64),
        ("remaining", np.int64),  # episodes
        ("turn", np.int64),  # the next start, or -1 to draw starts at random
        ("state", np.int64),
        ("label", np.int64),
        ("steps", np.int64),  # those finished in this episode
        ("action", np.int64),
        ("reward", np.float64),
        ("ending", np.int64),
        ("earned", np.float64),  # over all episodes
    ]
)


class World(NamedTuple):
    """The tables of an environment. Each kind reads only those that it needs."""

    kind: int
    width: int
    max_steps: int = 1
    address: int = 0
    views: Array = np.empty((0, 0), np.uint64)
    labels: Indices = np.empty(0, np.int64)
    starts: Indices = np.empty(0, np.int64)
    moves: Indices = np.empty((0, 0), np.int64)
    rewards: Floats = np.empty((0, 0))


@helper
def _answer(world: World, bits: Array) -> int:
    if world.kind == PARITY:
        ones = 0
        for word in bits:
            ones += count_ones(word)
        return ones & 1
    address = 0
    for position in range(world.address):
        address = 2 * address + ((bits[0] & bit(position)) != NONE)
    position = world.address + address
    return 1 if bits[position >> 6] & bit(position) else 0


@helper
def _enter(world: World, trial: Any, bits: Array, state: int) -> None:
    trial.state = state
    for word in range(len(bits)):
        bits[word] = world.views[state, word]


@helper
def _begin(world: World, trial: Any, bits: Array, stream: Stream) -> None:
    trial.steps = 0
    if world.kind == GRAPH:
        turn = below(stream, len(world.starts)) if trial.turn < 0 else trial.turn
        trial.turn += trial.turn >= 0
        _enter(world, trial, bits, world.starts[turn % len(world.starts)])
    elif world.kind == EXAMPLES:
        _enter(world, trial, bits, below(stream, len(world.views)))
        trial.label = world.labels[trial.state]
    else:
        for word in range(len(bits)):
            bits[word] = next_word(stream) & lowest_bits(world.width - 64 * word)
        trial.label = _answer(world, bits)


@helper
def _act(world: World, trial: Any, bits: Array) -> None:
    trial.ending = ENDED
    if world.kind != GRAPH:
        trial.reward = REWARD if trial.action == trial.label else 0.0
        return
    trial.reward = world.rewards[trial.state, trial.action]
    state = world.moves[trial.state, trial.action]
    if state != END:
        _enter(world, trial, bits, state)
        trial.ending = GOING if trial.steps + 1 < world.max_steps else CUT_OFF


@kernel
def answer_all(world: World, inputs: Array, labels: Indices) -> None:
    """Fill `labels` with a Boolean function's answers to packed inputs."""
    for row in range(len(inputs)):
        labels[row] = _answer(world, inputs[row])


def episode_loop(choose: Callable[..., int], reinforce: Callable[..., None]) -> Callable[..., None]:
    """Return the kernel that plays an agent for up to `steps` steps.

    ``choose(learner, trial, bits, stream)`` returns an action. `reinforce`, called alike,
    learns from what followed; by then `bits` is the next input, unless the episode has `ENDED`.
    In an `EXTERNAL` world the kernel returns whenever it is the environment's turn, with the trial
    `IDLE` or `ACTING`, and goes on once Python has filled it in.
    """

    def play(
        learner: Any, world: World, status: Array, bits: Array, stream: Stream, steps: int
    ) -> None:
        trial = status[0]
        for _ in range(steps):
            if trial.stage == IDLE:
                if trial.remaining == 0 or world.kind == EXTERNAL:
                    return
                _begin(world, trial, bits, stream)
            if trial.stage != PAID:
                trial.action = choose(learner, trial, bits, stream)
                if world.kind == EXTERNAL:
                    trial.stage = ACTING
                    return
                _act(world, trial, bits)
            reinforce(learner, trial, bits, stream)
            trial.steps += 1
            trial.earned += trial.reward
            trial.stage = SEEING if trial.ending == GOING else IDLE
            trial.remaining -= trial.ending != GOING

    return specialise(play, choose)
