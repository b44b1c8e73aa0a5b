"""Single-step tasks in which each input has one right action, which pays 1000."""

import copy
from typing import Any

import numpy as np

from geospiza.core.arrays import Array, Indices
from geospiza.core.bitsets import pack
from geospiza.core.checks import one_of, whole
from geospiza.core.random import resolve_seed
from geospiza.lcs.bits import MOST_BITS, read_bits
from geospiza.lcs.coding import Coding, read_inputs, read_labels
from geospiza.lcs.environments.base import Environment, Policy, Score
from geospiza.lcs.environments.world import EXAMPLES, MULTIPLEXER, PARITY, REWARD, World, answer_all

_TEST_INPUTS = 10_000


class _BooleanFunction(Environment):
    actions = 2

    def sample(self, count: int, seed: int | None = None) -> tuple[Array, Indices]:
        """Return `count` random inputs, a row each, and their answers."""
        shape = whole("count", count, least=0), self.bits
        bits = np.random.default_rng(resolve_seed(seed)).integers(0, 2, shape, np.uint8)
        return bits, self.answers(bits)

    def answers(self, bits: Any) -> Indices:
        """Return the right action for each row."""
        inputs = pack(read_bits(bits, self.bits))
        labels = np.empty(len(inputs), np.int64)
        answer_all(self.world, inputs, labels)
        return labels

    def assess(self, policy: Policy, trials: int | None, seed: int) -> Score:
        if trials is None and 2**self.bits <= _TEST_INPUTS:
            bits = (np.arange(2**self.bits)[:, None] >> np.arange(self.bits)) & 1
            labels = self.answers(bits)
        else:
            bits, labels = self.sample(trials or _TEST_INPUTS, seed)
        return Score.of(REWARD * (policy(pack(bits)) == labels), 1)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.bits})"


class Multiplexer(_BooleanFunction):
    """The first bits, most significant first, are the address of the data bit that is the answer.

    Parameters
    ----------
    bits
        3, 6, 11, 20, 37, 70, 135, ...: a bits of address and 2**a of data.

    Examples
    --------
    >>> Multiplexer(6).answers(["100010", "110010"])
    array([1, 0])
    """

    def __init__(self, bits: int) -> None:
        addresses = {address + 2**address: address for address in range(1, 12)}
        self.bits = one_of("bits", whole("bits", bits), addresses)
        self.world = World(MULTIPLEXER, self.bits, address=addresses[self.bits])


class Parity(_BooleanFunction):
    """The answer is 1 if the number of ones is odd, so no rule can ignore a bit."""

    def __init__(self, bits: int) -> None:
        self.bits = whole("bits", bits, 1, MOST_BITS)
        self.world = World(PARITY, self.bits)


class Examples(Environment):
    """Your own inputs, drawn at random.

    Parameters
    ----------
    bits
        A row for each example, in an array or a DataFrame. If it holds other numbers than 0 and 1,
        it is for `XCS`, whose conditions are then intervals.
    labels
        The right answer for each, as text or as whole numbers.

    Examples
    --------
    >>> from geospiza.lcs import XCS
    >>> water = Examples([[-8], [-1], [3], [70]], ["ice", "ice", "liquid", "liquid"])
    >>> print(XCS(seed=1).learn(water, trials=500).predict([[-5], [20]]))
    ['ice' 'liquid']
    """

    def __init__(self, bits: Any, labels: Any) -> None:
        self._inputs = read_inputs(bits)
        if not len(self._inputs.table):
            raise ValueError("bits must hold at least one example")
        self._labels = read_labels(labels, len(self._inputs.table))
        self.bits = whole("the length of an input", self._inputs.table.shape[1], 1, MOST_BITS)
        self._encode(Coding.of(self._inputs, self._labels))

    def coded_as(self, coding: Coding) -> "Examples":
        if coding is self.coding:
            return self
        recoded = copy.copy(self)
        recoded._encode(coding)
        return recoded

    def _encode(self, coding: Coding) -> None:
        views, actions = coding.packed(self._inputs, coding.width), coding.actions(self._labels)
        self.coding, self.bits = coding, coding.width or self.bits
        self.actions = (
            max(2, int(actions.max()) + 1) if coding.classes is None else len(coding.classes)
        )
        self.world = World(EXAMPLES, self.bits, views=views, labels=actions)

    def assess(self, policy: Policy, trials: int | None, seed: int) -> Score:
        return Score.of(REWARD * (policy(self.world.views) == self.world.labels), 1)
