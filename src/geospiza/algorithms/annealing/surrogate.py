"""Annealing's move surrogate: a linear model of what each move would do to the cost.

A move has a few features, such as its length, an element that it puts at a position, or two that it
makes neighbours. The prediction is the sum of their weights, which every evaluation corrects by
least mean squares (Widrow and Hoff, 1960). Features are hashed into a table of bounded size
(Weinberger and others, 2009), so on a large space some collide.
"""

from typing import NamedTuple

import numpy as np

from geospiza.algorithms.annealing.moves import INSERT, KINDS, MIX, MOST_LINKED, SET, SWAP, Move
from geospiza.core.arrays import Array
from geospiza.core.jit import helper

# Each kind of move has so many families of features. A feature is a pair of numbers in a family.
_FAMILIES, _MOST_WEIGHTS = 5, 2**20
# The first features are shared by many moves, and so learn more slowly than the rest.
_BROAD, _BROAD_RATE, _NARROW_RATE = 4, 0.01, 0.1
# An insertion shifts other elements, so its positions and its length count in coarse steps.
_POSITION_STEP, _LENGTH_STEP = 8, 16


class MoveSurrogate(NamedTuple):
    """The features' weights, and a `stride` that is more than any position or value."""

    weights: Array
    stride: int


def new_surrogate(values: int) -> MoveSurrogate:
    """Return a surrogate that knows nothing, for positions and values under `values`."""
    stride = max(values, MOST_LINKED)
    length = min(_MOST_WEIGHTS, 1 << (KINDS * _FAMILIES * stride * (stride + 1)).bit_length())
    return MoveSurrogate(np.zeros(length, "f4"), stride)


@helper
def predict(surrogate: MoveSurrogate, genome: Array, move: Move) -> float:
    """Return the sum of the weights of a move's features."""
    weights, total = surrogate.weights, 0.0
    for feature in _features(surrogate.stride, genome, move):
        total += weights[np.uint64(feature & (len(weights) - 1))]
    return total


@helper
def train(surrogate: MoveSurrogate, genome: Array, move: Move, outcome: float) -> None:
    """Bring the prediction for a move nearer to its outcome."""
    weights, error = surrogate.weights, outcome - predict(surrogate, genome, move)
    for at, feature in enumerate(_features(surrogate.stride, genome, move)):
        rate = _BROAD_RATE if at < _BROAD else _NARROW_RATE
        weights[feature & (len(weights) - 1)] += rate * error


@helper
def _features(stride: int, genome: Array, move: Move) -> tuple[int, ...]:
    """Return the numbers of a move's four broad features, and then of its six narrow ones."""
    kind, one, other = move
    family = stride * (stride + 1) + 1
    broad = kind * _FAMILIES * family
    first, second, third, fourth = (
        broad + family, broad + 2 * family, broad + 3 * family, broad + 4 * family
    )  # fmt: skip
    element, length = genome[one], abs(one - other)
    if kind >= SET:
        other, length = other % MOST_LINKED if kind == MIX else other, 0
        # There are only two narrow features, so each counts three times.
        new, old = first + other * stride + one, second + element * stride + one
        narrow = new, old, new, old, new, old
    elif kind == INSERT:
        gap, row = other + (other > one), element * stride
        narrow = (
            first + one * stride + other,
            second + row + (other - one + len(genome)) // _LENGTH_STEP,
            third + row + other // _POSITION_STEP * 3,
            third + row + one // _POSITION_STEP * 3 + 1 + (other > one),
            fourth + genome[gap - 1] * stride + element,
            fourth + row + genome[gap - len(genome)],
        )
    else:
        left, right = (one, other) if one < other else (other, one)
        head, tail = genome[left], genome[right]
        if kind == SWAP:
            # The places that it fills and empties.
            made = head * stride + right, tail * stride + left
            lost = head * stride + left, tail * stride + right
        else:
            # The pairs of neighbours that a reversal joins and parts.
            before, after = genome[left - 1], genome[right + 1 - len(genome)]
            made = _unordered(stride, before, tail), _unordered(stride, head, after)
            lost = _unordered(stride, before, head), _unordered(stride, tail, after)
        narrow = (
            first + left * stride + right, second + _unordered(stride, head, tail),
            third + made[0], third + made[1], fourth + lost[0], fourth + lost[1],
        )  # fmt: skip
    return (
        broad + length, broad + stride + element, broad + 2 * stride + one,
        broad + 3 * stride + other, *narrow
    )  # fmt: skip


@helper
def _unordered(stride: int, one: int, other: int) -> int:
    return one * stride + other if one < other else other * stride + one
