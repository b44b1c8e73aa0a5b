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

# The first features are shared by many moves, and so learn more slowly than the rest.
_BROAD, _FEATURES = 4, 10
_MOST_WEIGHTS = 2**20
_BROAD_RATE, _NARROW_RATE = 0.01, 0.1
_IMPACT_MEMORY = 2000


class MoveSurrogate(NamedTuple):
    """The features' weights.

    Attributes
    ----------
    impacts
        For pairs of positions and pairs of elements, the mean size of the changes that they made,
        and how many they made.
    features
        The indices of the features of the move last described.
    stride
        More than any position or value.
    """

    weights: Array
    impacts: Array
    features: Array
    stride: int


def new_surrogate(stride: int) -> MoveSurrogate:
    """Return a surrogate that knows nothing."""
    weights = np.zeros(table_length(stride, families=KINDS * _FEATURES), "f4")
    impacts = np.zeros((table_length(stride, families=8), 2), "f4")
    return MoveSurrogate(weights, impacts, np.zeros(_FEATURES, "u8"), stride)


def table_length(stride: int, families: int) -> int:
    """Return the length of a table for so many families of pairs of numbers under `stride`."""
    return min(_MOST_WEIGHTS, 1 << (families * stride**2).bit_length())


@helper
def index_of(table: Array, stride: int, family: int, one: int, other: int) -> np.uint64:
    """Return the place in `table` of a pair of numbers from one family of pairs."""
    return np.uint64((family * (stride * stride + 97) + one * stride + other) & (len(table) - 1))


@helper
def _set(surrogate: MoveSurrogate, feature: int, family: int, one: int, other: int) -> None:
    surrogate.features[feature] = index_of(surrogate.weights, surrogate.stride, family, one, other)


@helper
def _set_pair(surrogate: MoveSurrogate, feature: int, family: int, one: int, other: int) -> None:
    _set(surrogate, feature, family, min(one, other), max(one, other))


@helper
def predict(surrogate: MoveSurrogate, genome: Array, move: Move) -> float:
    """Describe a move in `surrogate.features`, and return the sum of their weights."""
    kind, one, other = move
    first = kind * _FEATURES
    other = other % MOST_LINKED if kind == MIX else other
    _set(surrogate, 0, first, 0, 0 if kind >= SET else abs(one - other))
    _set(surrogate, 1, first, 1, genome[one])
    _set(surrogate, 2, first, 2, one)
    _set(surrogate, 3, first, 3, other)
    if kind >= SET:
        # There are only two narrow features, so each counts three times.
        for feature in range(_BROAD, _FEATURES, 2):
            _set(surrogate, feature, first + 4, other, one)
            _set(surrogate, feature + 1, first + 5, genome[one], one)
    elif kind == INSERT:
        _describe_insert(surrogate, genome, one, other)
    else:
        _describe_exchange(surrogate, genome, kind, min(one, other), max(one, other))
    total = np.float32(0)
    for feature in range(_FEATURES):
        total += surrogate.weights[surrogate.features[feature]]
    return float(total)


@helper
def _describe_exchange(
    surrogate: MoveSurrogate, genome: Array, kind: int, left: int, right: int
) -> None:
    """Note the places that a swap fills and empties, or the edges that a reversal changes."""
    first, one, other = kind * _FEATURES, genome[left], genome[right]
    _set(surrogate, 4, first + 4, left, right)
    _set_pair(surrogate, 5, first + 5, one, other)
    if kind == SWAP:
        _set(surrogate, 6, first + 6, one, right)
        _set(surrogate, 7, first + 6, other, left)
        _set(surrogate, 8, first + 7, one, left)
        _set(surrogate, 9, first + 7, other, right)
    else:
        before, after = genome[left - 1], genome[right + 1 - len(genome)]
        _set_pair(surrogate, 6, first + 6, before, other)
        _set_pair(surrogate, 7, first + 6, one, after)
        _set_pair(surrogate, 8, first + 7, before, one)
        _set_pair(surrogate, 9, first + 7, other, after)


@helper
def _describe_insert(surrogate: MoveSurrogate, order: Array, source: int, target: int) -> None:
    first, element = INSERT * _FEATURES, order[source]
    gap = target + (target > source)
    _set(surrogate, 4, first + 4, source, target)
    _set(surrogate, 5, first + 5, element, source)
    _set(surrogate, 6, first + 6, element, target >> 2)
    _set(surrogate, 7, first + 7, element, (source >> 2) * 2 + (target > source))
    _set(surrogate, 8, first + 8, order[gap - 1], element)
    _set(surrogate, 9, first + 8, element, order[gap - len(order)])


@helper
def train(surrogate: MoveSurrogate, genome: Array, move: Move, outcome: float) -> None:
    """Bring the prediction for a move nearer to its outcome."""
    error = outcome - predict(surrogate, genome, move)
    for feature in range(_FEATURES):
        rate = _BROAD_RATE if feature < _BROAD else _NARROW_RATE
        surrogate.weights[surrogate.features[feature]] += rate * error


@helper(inline=False)
def usual_impact(surrogate: MoveSurrogate, genome: Array, move: Move, change: float) -> float:
    """Return how large a change these positions or elements usually make, whichever is less.

    Then take `change` into account, unless it is NaN.
    """
    kind, one, other = move
    impacts, least = surrogate.impacts, np.inf
    for family in range(2 * kind, 2 * kind + 2):
        index = index_of(impacts, surrogate.stride, family, min(one, other), max(one, other))
        mean, count = impacts[index, 0], impacts[index, 1]
        least = min(least, mean + 1 / (1 + count) ** 2)
        if not np.isnan(change):
            impacts[index, 0] += (abs(change) - mean) / (count + 1)
            impacts[index, 1] = min(count + 1, _IMPACT_MEMORY)
        one, other = genome[move[1]], move[2] if kind >= SET else genome[move[2]]
    return least
