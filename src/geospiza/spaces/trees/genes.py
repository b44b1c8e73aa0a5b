"""Trees as genes, drawn by ramped half-and-half (Koza, 1992), and the steps that operators share.

A row holds a tree's nodes in prefix order, two numbers a node: its symbol, from 1, and the value
of a constant. All else is zero, so equal trees are equal rows.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from geospiza.core.arrays import Array, Floats, Indices
from geospiza.core.jit import helper, kernel
from geospiza.core.random import Stream, below, uniform
from geospiza.spaces.genes import Genes, Kind, clip, draw_integer, draw_real
from geospiza.spaces.trees.symbols import Role, Symbol

IMPOSSIBLE = 2**40
"""The least size of a tree that cannot be made."""

END, HEIGHT, LEVEL, CHOICES = range(4)
"""The rows of a survey: where each node's subtree ends, its depth below and above, and scratch."""


class Rules(NamedTuple):
    """A grammar as kernels read it, indexed by symbol. Types are numbered; a program returns 0.

    ``least[symbol, depth]`` is the size of the smallest tree from that symbol within that depth,
    and ``least_of_type`` the same by type. A type is not `varied` if it has only one tree, and
    a symbol `branches` if it takes a type that is: ``turn(ant)`` is as good as a leaf.
    """

    arity: Indices
    returns: Indices
    takes: Indices
    least: Indices
    least_of_type: Indices
    varied: Array
    branches: Array
    low: Floats
    high: Floats
    log: Array
    whole: Array
    max_depth: int


def tabulate(symbols: list[Symbol], returns: Any, max_depth: int) -> Rules:
    """Return the rules for these symbols, which are numbered from 1."""
    named = [returns, *(kind for symbol in symbols for kind in (symbol.returns, *symbol.takes))]
    types = {kind: number for number, kind in enumerate(dict.fromkeys(named))}
    padded = [Symbol(Role.VALUE, ""), *symbols]
    arity = np.array([len(symbol.takes) for symbol in padded])
    results = np.array([-1, *(types[symbol.returns] for symbol in symbols)])
    takes = np.full((len(padded), max(1, arity.max())), -1)
    for row, symbol in zip(takes, padded, strict=True):
        row[: len(symbol.takes)] = [types[kind] for kind in symbol.takes]

    least = np.full((len(padded), max_depth + 1), IMPOSSIBLE)
    least_of_type = np.full((len(types), max_depth + 1), IMPOSSIBLE)
    for depth in range(max_depth + 1):
        children = least_of_type[takes, depth - 1] if depth else IMPOSSIBLE
        least[1:, depth] = np.minimum(1 + ((takes >= 0) * children).sum(axis=1), IMPOSSIBLE)[1:]
        np.minimum.at(least_of_type[:, depth], results[1:], least[1:, depth])

    low, high = np.array([(symbol.low, symbol.high) for symbol in padded], float).T.copy()
    varied = np.bincount(results[1:], (1 + (arity > 0) + (low < high))[1:], len(types)) > 1
    branches = np.sum((takes >= 0) & varied[takes], axis=1) > 0
    log = np.array([symbol.log for symbol in padded])
    whole = np.array([symbol.role is Role.INTEGER for symbol in padded])
    return Rules(
        arity,
        results,
        takes,
        least,
        least_of_type,
        varied,
        branches,
        low,
        high,
        log,
        whole,
        max_depth,
    )


@dataclass(frozen=True, eq=False)
class TreeGenes(Genes):
    """The genes of one program. They make sense only together."""

    rules: Rules
    initial_depth: tuple[int, int]

    @classmethod
    def of(cls, rules: Rules, max_size: int, initial_depth: tuple[int, int]) -> "TreeGenes":
        """Return the genes of programs of up to `max_size` nodes."""
        low = np.tile([0.0, rules.low.min()], max_size)
        high = np.tile([len(rules.arity) - 1.0, rules.high.max()], max_size)
        return cls(Kind.PROGRAM, low, high, np.zeros(2 * max_size, bool), rules, initial_depth)

    @property
    def dtype(self) -> np.dtype[np.generic]:
        return np.dtype(np.float64)

    def survey(self) -> Indices:
        """Return room for `measure` and `grow` to work in."""
        return np.empty((4, self.size // 2 + 1), np.int64)

    def sample(self, stream: Stream, count: int) -> Array:
        """Draw programs by ramped half-and-half (Koza, 1992)."""
        block = np.zeros((count, self.size))
        _ramp(block, self.rules, *self.initial_depth, self.survey(), stream)
        return block

    def holds(self, block: Array) -> bool:
        return block.dtype.kind in "iuf" and all(map(self._is_program, block))

    def _is_program(self, row: Array) -> bool:
        rules, wanted = self.rules, [(0, 0)]
        for symbol, value in row.reshape(-1, 2).tolist():
            if not wanted:
                if symbol or value:
                    return False
                continue
            kind, level = wanted.pop()
            if symbol not in range(len(rules.arity)) or level > rules.max_depth:
                return False
            symbol = int(symbol)
            in_range = rules.low[symbol] <= value <= rules.high[symbol]
            if rules.returns[symbol] != kind or not in_range or (rules.whole[symbol] and value % 1):
                return False
            wanted += [(taken, level + 1) for taken in rules.takes[symbol, ::-1] if taken >= 0]
        return not wanted


@helper
def symbol_at(tree: Floats, node: int) -> int:
    """Return a node's symbol."""
    return int(tree[2 * node])


@helper
def count_nodes(tree: Floats) -> int:
    """Return a tree's size, by bisection."""
    low, high = 0, len(tree) // 2
    while low < high:
        middle = (low + high) // 2
        if tree[2 * middle] == 0:
            high = middle
        else:
            low = middle + 1
    return low


@helper(inline=False)
def measure(tree: Floats, arity: Indices, survey: Indices) -> int:
    """Fill in `survey` for a tree, and return its size."""
    size = count_nodes(tree)
    for node in range(size - 1, -1, -1):
        child, height = node + 1, 0
        for _ in range(arity[symbol_at(tree, node)]):
            height = max(height, survey[HEIGHT, child] + 1)
            child = survey[END, child]
        survey[END, node], survey[HEIGHT, node] = child, height
    survey[LEVEL, 0] = 0
    for node in range(size):
        child = node + 1
        while child < survey[END, node]:
            survey[LEVEL, child] = survey[LEVEL, node] + 1
            child = survey[END, child]
    return size


@helper
def put_symbol(tree: Floats, node: int, symbol: int, rules: Rules, stream: Stream) -> None:
    """Write a node, drawing its value if it is a random constant."""
    low, high = rules.low[symbol], rules.high[symbol]
    if low == high:
        value = low
    elif rules.whole[symbol]:
        value = float(draw_integer(stream, int(low), int(high), rules.log[symbol]))
    elif rules.log[symbol]:
        value = clip(math.exp(draw_real(stream, math.log(low), math.log(high))), low, high)
    else:
        value = draw_real(stream, low, high)
    tree[2 * node], tree[2 * node + 1] = symbol, value


@helper
def _draw_symbol(
    rules: Rules, kind: int, depth: int, room: int, branch: bool, stream: Stream
) -> int:
    """Draw evenly among the symbols that fit; with `branch`, among functions if any fits."""
    chosen, best, tied = 0, -1, 0
    for symbol in range(1, len(rules.arity)):
        if rules.returns[symbol] == kind and rules.least[symbol, depth] <= room:
            merit = int(branch and rules.branches[symbol])
            if merit > best:
                best, tied = merit, 0
            if merit == best:
                tied += 1
                if below(stream, tied) == 0:
                    chosen = symbol
    return chosen


@helper(inline=False)
def grow(
    tree: Floats,
    rules: Rules,
    kind: int,
    depth: int,
    room: int,
    branching: float,
    pending: Indices,
    stream: Stream,
) -> int:
    """Write a random tree of a type in at most `room` nodes, and return its size.

    It is no deeper than `depth`, or than the shallowest tree that fits, and one must fit. The
    root is a function if it can be, and so is any other node with the chance `branching`.
    """
    while rules.least_of_type[kind, depth] > room:
        depth += 1
    pending[0, 0], pending[1, 0] = kind, depth
    waiting, size = 1, 0
    # `room` leaves out what the waiting arguments need at the least, so each can be finished.
    room -= rules.least_of_type[kind, depth]
    while waiting:
        waiting -= 1
        kind, depth = pending[0, waiting], pending[1, waiting]
        room += rules.least_of_type[kind, depth]
        branch = size == 0 or uniform(stream) < branching
        symbol = _draw_symbol(rules, kind, depth, room, branch, stream)
        put_symbol(tree, size, symbol, rules, stream)
        size += 1
        room -= rules.least[symbol, depth]
        for argument in range(rules.arity[symbol] - 1, -1, -1):
            pending[0, waiting], pending[1, waiting] = rules.takes[symbol, argument], depth - 1
            waiting += 1
    return size


@kernel
def _ramp(
    block: Floats, rules: Rules, shallowest: int, deepest: int, pending: Indices, stream: Stream
) -> None:
    for row in range(len(block)):
        depth = shallowest + below(stream, deepest - shallowest + 1)
        full = float(below(stream, 2))
        grow(block[row], rules, np.int64(0), depth, block.shape[1] // 2, full, pending, stream)  # type: ignore[arg-type]
