"""A running forecast of what each move would do to the cost.

A move has a few traits, such as its length, an element that it puts at a position, or two that it
makes neighbours. Each trait has a weight, the forecast is their sum, and every evaluation corrects
them (least mean squares). Traits share a table of bounded size, so on a large space some collide.
"""

from typing import NamedTuple

import numpy as np

from geospiza.algorithms.memetic.moves import GRAFT, INSERT, MOST_LINKED, SET, SWAP, Move
from geospiza.core.arrays import Array
from geospiza.core.jit import helper

_BROAD, _TRAITS = 4, 10
_MOST_WEIGHTS = 2**20
_BROAD_RATE, _NARROW_RATE = 0.01, 0.1
_SWING_MEMORY = 2000


class Forecast(NamedTuple):
    """The traits' weights.

    Attributes
    ----------
    swings
        For pairs of positions and pairs of elements, the mean size of the changes that they made,
        and how many they made.
    bans
        For an element and a position that it has left, the step until which it may not return.
    traits
        The indices of the traits of the move last described.
    stride
        More than any position or value.
    """

    weights: Array
    swings: Array
    bans: Array
    traits: Array
    stride: int


def new_forecast(stride: int) -> Forecast:
    """Return a forecast that knows nothing."""

    def length(tables: int) -> int:
        return min(_MOST_WEIGHTS, 1 << (tables * stride**2).bit_length())

    weights, swings = np.zeros(length(5 * _TRAITS), "f4"), np.zeros((length(8), 2), "f4")
    return Forecast(weights, swings, np.zeros(length(1), int), np.zeros(_TRAITS, "u8"), stride)


@helper
def index_of(table: Array, stride: int, family: int, one: int, other: int) -> np.uint64:
    """Return the place in `table` of a pair of numbers from one family of pairs."""
    return np.uint64((family * (stride * stride + 97) + one * stride + other) & (len(table) - 1))


@helper
def _note(forecast: Forecast, trait: int, family: int, one: int, other: int) -> None:
    forecast.traits[trait] = index_of(forecast.weights, forecast.stride, family, one, other)


@helper
def _note_pair(forecast: Forecast, trait: int, family: int, one: int, other: int) -> None:
    _note(forecast, trait, family, min(one, other), max(one, other))


@helper
def predict(forecast: Forecast, genome: Array, move: Move) -> float:
    """Describe a move in `forecast.traits`, and return the sum of their weights."""
    kind, one, other = move
    first = kind * _TRAITS
    other = other % MOST_LINKED if kind == GRAFT else other
    _note(forecast, 0, first, 0, 0 if kind >= SET else abs(one - other))
    _note(forecast, 1, first, 1, genome[one])
    _note(forecast, 2, first, 2, one)
    _note(forecast, 3, first, 3, other)
    if kind >= SET:
        # There are only two narrow traits, so each counts three times.
        for trait in range(_BROAD, _TRAITS, 2):
            _note(forecast, trait, first + 4, other, one)
            _note(forecast, trait + 1, first + 5, genome[one], one)
    elif kind == INSERT:
        _describe_insert(forecast, genome, one, other)
    else:
        _describe_exchange(forecast, genome, kind, min(one, other), max(one, other))
    total = np.float32(0)
    for trait in range(_TRAITS):
        total += forecast.weights[forecast.traits[trait]]
    return float(total)


@helper
def _describe_exchange(forecast: Forecast, genome: Array, kind: int, left: int, right: int) -> None:
    """Note the places that a swap fills and empties, or the ties that a reversal makes and cuts."""
    first, one, other = kind * _TRAITS, genome[left], genome[right]
    _note(forecast, 4, first + 4, left, right)
    _note_pair(forecast, 5, first + 5, one, other)
    if kind == SWAP:
        _note(forecast, 6, first + 6, one, right)
        _note(forecast, 7, first + 6, other, left)
        _note(forecast, 8, first + 7, one, left)
        _note(forecast, 9, first + 7, other, right)
    else:
        before, after = genome[left - 1], genome[right + 1 - len(genome)]
        _note_pair(forecast, 6, first + 6, before, other)
        _note_pair(forecast, 7, first + 6, one, after)
        _note_pair(forecast, 8, first + 7, before, one)
        _note_pair(forecast, 9, first + 7, other, after)


@helper
def _describe_insert(forecast: Forecast, order: Array, source: int, target: int) -> None:
    first, element = INSERT * _TRAITS, order[source]
    gap = target + (target > source)
    _note(forecast, 4, first + 4, source, target)
    _note(forecast, 5, first + 5, element, source)
    _note(forecast, 6, first + 6, element, target >> 2)
    _note(forecast, 7, first + 7, element, (source >> 2) * 2 + (target > source))
    _note(forecast, 8, first + 8, order[gap - 1], element)
    _note(forecast, 9, first + 8, element, order[gap - len(order)])


@helper
def correct(forecast: Forecast, genome: Array, move: Move, outcome: float) -> None:
    """Bring the forecast for a move nearer to its outcome."""
    error = outcome - predict(forecast, genome, move)
    for trait in range(_TRAITS):
        rate = _BROAD_RATE if trait < _BROAD else _NARROW_RATE
        forecast.weights[forecast.traits[trait]] += rate * error


@helper(inline=False)
def usual_swing(forecast: Forecast, genome: Array, move: Move, change: float) -> float:
    """Return how large a change these positions or elements usually make, whichever is less.

    Then take `change` into account, unless it is NaN.
    """
    kind, one, other = move
    swings, least = forecast.swings, np.inf
    for family in range(2 * kind, 2 * kind + 2):
        index = index_of(swings, forecast.stride, family, min(one, other), max(one, other))
        mean, count = swings[index, 0], swings[index, 1]
        least = min(least, mean + 1 / (1 + count) ** 2)
        if not np.isnan(change):
            swings[index, 0] += (abs(change) - mean) / (count + 1)
            swings[index, 1] = min(count + 1, _SWING_MEMORY)
        one, other = genome[move[1]], move[2] if kind >= SET else genome[move[2]]
    return least
