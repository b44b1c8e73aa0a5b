"""The default exploits subsets, conditional choices and shares."""

import itertools
import math

import numpy as np
import pytest

import geospiza as gs
from tests.contract.cases import Recorder, text


def run(f, space, calls, **options):
    return gs.minimize(f, space, max_evals=calls, seed=1, noisy=False, **options)


@pytest.mark.parametrize(
    ("space", "count"),
    [
        (gs.Subset(8, 3), 56),
        (gs.Subset(5, (0, 5)), 32),
        (gs.Subset(6, 1), 6),
        (gs.Subset(3, 3), 1),
        (gs.Subset("aabc", 2), 4),
        ({"on": gs.Subset(5, 2), "how": gs.Choice("ab")}, 20),
        (gs.Choice([{"a": gs.Choice("xyz")}, {"b": gs.Choice("xy", size=2)}, None]), 8),
        (gs.Choice([gs.Integer(1, 5), {"b": gs.Real(0, 1, step=0.25)}, gs.Subset(4, 2)]), 16),
    ],
)
@pytest.mark.parametrize("batch", [None, 4])
def test_a_small_space_is_tried_once_through(space, count, batch):
    f = Recorder(lambda x: math.sin(hash(tuple(map(ord, text(x)))) % 1000))
    result = run(f, space, 100, algorithm=gs.Auto(batch=batch))
    assert len(f.xs) == len(set(map(text, f.xs))) == count
    assert "nothing new" in result.message


def test_no_later_stage_spends_a_call_on_an_inactive_parameter():
    space = gs.Choice([gs.Real(0, 1), {"w": gs.Real(0, 1, size=3), "n": gs.Integer(0, 50)}])
    seen = []

    def f(xs):
        seen.extend(map(text, xs))
        return [x["w"].sum() + 1 + x["n"] if isinstance(x, dict) else (x - 0.3) ** 2 for x in xs]

    assert run(f, space, 1500, vectorized=True).fun < 1e-12
    assert len(set(seen)) == len(seen) == 1500


def test_a_sum_over_members_is_solved_in_about_a_call_an_item():
    worth = np.random.default_rng(0).normal(size=60)
    found = run(lambda s: worth[s].sum(), gs.Subset(60, 8), 130).x
    assert found.tolist() == sorted(worth.argsort()[:8])


def test_facilities_are_placed_as_well_as_by_trying_all():
    points = np.random.default_rng(0).random((24, 2))
    far = np.linalg.norm(points[:, None] - points, axis=2)
    every = far[list(itertools.combinations(range(24), 4))].min(axis=1).sum(axis=1)
    assert run(lambda s: far[s].min(axis=0).sum(), gs.Subset(24, 4), 300).fun == every.min()


@pytest.mark.parametrize("is_cheap", [False, True])
def test_a_knapsack_is_filled_up_to_its_limit(is_cheap):
    worth, weight = np.random.default_rng(0).uniform(1, 9, (2, 14))
    flags = np.array(list(itertools.product([0, 1], repeat=14)))
    best = (flags @ worth)[flags @ weight <= 20].max()

    def excess(s):
        return weight[s].sum() - 20

    def f(s):
        return gs.Outcome(-worth[s].sum(), [] if is_cheap else [excess(s)])

    result = run(f, gs.Subset(14, (1, 14)), 400, constraints=[excess] * is_cheap)
    assert result.fun == pytest.approx(-best)


def test_a_subset_beside_reals_gets_its_swaps():
    worth = np.random.default_rng(0).normal(size=300)
    space = {"s": gs.Subset(300, 5), "w": gs.Real(0, 1, size=2)}
    result = run(lambda x: worth[x["s"]].sum() + np.square(x["w"] - 0.3).sum(), space, 1000)
    assert result.fun == pytest.approx(np.sort(worth)[:5].sum(), abs=1e-6)


def test_the_option_that_is_worst_at_first_is_found_to_be_best():
    space = gs.Choice([{"flat": gs.Real(0, 1)}, {"steep": gs.Real(0, 1, size=3)}, "none"])

    def f(x):
        if x == "none":
            return 0.3
        return 0.2 + x["flat"] / 9 if "flat" in x else 9 * np.square(x["steep"] - 0.8).sum()

    assert run(f, space, 60).fun < 1e-3


def test_shares_reach_their_bounds():
    wanted = np.array([0.9, 0.4, 0.3, -0.5, -0.2])
    result = run(lambda w: np.square(w - wanted).sum(), gs.Simplex(5, high=0.5), 50)
    assert result.x == pytest.approx([0.5, 0.3, 0.2, 0, 0], abs=1e-4)
