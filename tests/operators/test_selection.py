from collections import Counter
from itertools import product

import numpy as np
import pytest

from geospiza import operators as op
from geospiza.core.random import new_stream
from tests.operators.helpers import assert_follows

SCALINGS = [op.Windowing(), op.LinearScaling(), op.SigmaScaling(), op.RankScaling()]


def fitness(scaling, costs, violations=None):
    violations = np.zeros(len(costs)) if violations is None else np.array(violations, float)
    return scaling.fitness(np.array(costs, float), violations)


def picks(selection, costs, count, scaling=op.Windowing(), seed=0):  # noqa: B008
    chosen = np.full(count, -1)
    selection.pick(
        np.array(costs, float), np.zeros(len(costs)), scaling, chosen, new_stream(seed)
    )()
    return chosen


@pytest.mark.parametrize(
    ("scaling", "costs", "expected"),
    [
        (op.Windowing(), [13, -50, -81, -37], [1, 64, 95, 51]),
        (op.LinearScaling(2), [0, 4, 4, 4], [2, 2 / 3, 2 / 3, 2 / 3]),
        (op.LinearScaling(2), [0, 0, 0, 4], [4 / 3, 4 / 3, 4 / 3, 0]),
        (op.LinearScaling(1), [0, 1], [1, 1]),
        (op.SigmaScaling(2), [1, 3], [1.5, 0.5]),
        (op.SigmaScaling(0.5), [1, 3], [3, 0]),
        (op.RankScaling(1.5), [7, 1e9, 3], [1, 0.5, 1.5]),
        (op.RankScaling(2), [5, 5, 9], [1.5, 1.5, 0]),
    ],
)
def test_scaling_worked_values(scaling, costs, expected):
    assert fitness(scaling, costs) == pytest.approx(expected)


@pytest.mark.parametrize("scaling", SCALINGS)
def test_scaling_keeps_the_order_of_awkward_scores(scaling):
    scaled = fitness(scaling, [-np.inf, -1e308, 1e308, -5, np.inf], [0, 0, 0, 2, np.inf])
    assert np.all(np.diff(scaled) < 0)
    assert scaled[-1] == 0
    assert fitness(scaling, [np.inf] * 2, [np.inf] * 2).tolist() == [1, 1]


@pytest.mark.parametrize("scaling", SCALINGS)
@pytest.mark.parametrize("costs", [[1, 5, 20], [-20, -5, -1], [1e17, 1e17 + 64, 1e17 + 256]])
def test_roulette_favours_the_best_whatever_the_sign(scaling, costs):
    chosen = picks(op.Roulette(), costs, 6000, scaling)
    assert_follows(chosen, dict(enumerate(fitness(scaling, costs))))
    assert np.bincount(chosen).argmax() == 0


@pytest.mark.parametrize("scaling", SCALINGS)
def test_roulette_on_equal_costs_is_uniform(scaling):
    assert_follows(picks(op.Roulette(), [0.1] * 3, 3000, scaling), dict.fromkeys(range(3), 1))


def test_roulette_picks_are_independent():
    pairs = [tuple(picks(op.Roulette(), [0, 2], 2, seed=seed)) for seed in range(2000)]
    assert_follows(pairs, {(0, 0): 9, (0, 1): 3, (1, 0): 3, (1, 1): 1})


def test_universal_sampling_is_within_one_copy_and_unbiased():
    costs, expected = [13, -50, -81, -37], 10 * np.array([1, 64, 95, 51]) / 211
    chosen = [picks(op.StochasticUniversal(), costs, 10, seed=seed) for seed in range(1000)]
    assert all(np.all(abs(np.bincount(one, minlength=4) - expected) < 1) for one in chosen)
    assert_follows([one[0] for one in chosen], dict(enumerate(expected)))


@pytest.mark.parametrize("size", [1, 2, 3])
def test_tournaments_follow_the_enumerated_chances(size):
    costs = [3, 1, 3, 2, 9]
    wins = Counter(
        min(entrants, key=costs.__getitem__) for entrants in product(range(5), repeat=size)
    )
    assert_follows(picks(op.Tournament(size), costs, 10_000), wins)
    weights = op.Tournament(size).weights(np.array(costs, float), np.zeros(5), None)
    assert weights == pytest.approx([wins[row] / 5**size for row in range(5)])


def test_rank_and_truncation_follow_their_chances():
    assert_follows(picks(op.Rank(1.5), [7, 1e9, 3], 6000), {0: 2, 1: 1, 2: 3})
    assert_follows(picks(op.Truncation(0.4), [7, 9, 3, 8, 5], 2000), {2: 1, 4: 1})
