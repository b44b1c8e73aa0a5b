import numpy as np
import pytest

from geospiza.core.dominance import crowding, front_numbers, lexical_order, uncovered


def peel(costs, violations):
    """Front numbers by the definition."""
    rows = np.arange(len(costs))
    no_worse = (costs[:, None] <= costs).all(axis=2)
    covers = no_worse & (~no_worse.T | (rows[:, None] < rows))
    wins = (violations[:, None] < violations) | ((violations[:, None] == violations) & covers)
    fronts = np.full(len(costs), -1)
    while (left := fronts < 0).any():
        fronts[left & ~wins[left].any(axis=0)] = fronts.max() + 1
    return fronts


@pytest.mark.parametrize("objectives", [2, 3, 5])
@pytest.mark.parametrize("levels", [2, 12, 10**6])
@pytest.mark.parametrize("size", [1, 9, 300])
def test_fronts_agree_with_the_definition(objectives, levels, size):
    rng = np.random.default_rng(size)
    costs = rng.integers(levels, size=(size, objectives)).astype(float)
    costs[rng.random(costs.shape) < 0.02] = np.inf
    for violations in rng.choice([0, 0, 0, 1, 2.5], size), np.zeros(size):
        order = lexical_order(costs, violations)
        assert order.tolist() == sorted(range(size), key=lambda r: (violations[r], *costs[r]))
        fronts = front_numbers(costs, violations, order)
        assert fronts.tolist() == peel(costs, violations).tolist()
    assert uncovered(costs).tolist() == order[fronts[order] == 0].tolist()


@pytest.mark.parametrize("objectives", [2, 4])
def test_crowding_agrees_with_the_definition(objectives):
    costs, violations = np.random.default_rng(1).random((80, objectives)), np.zeros(80)
    order = lexical_order(costs, violations)
    fronts = front_numbers(costs, violations, order)
    expected = np.zeros(80)
    for front in set(fronts):
        for cost in costs.T:
            rows = sorted(np.flatnonzero(fronts == front), key=cost.__getitem__)
            expected[rows[1:-1]] += (cost[rows[2:]] - cost[rows[:-2]]) / np.ptp(cost[rows])
            expected[[rows[0], rows[-1]]] = np.inf
    assert crowding(costs, fronts, order) == pytest.approx(expected)
