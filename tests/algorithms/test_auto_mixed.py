import itertools

import numpy as np
import pytest

import geospiza as gs
from geospiza.algorithms.local.coordinate_search import Axis, Move
from geospiza.core.random import new_stream

SETTINGS = {
    "rate": gs.Real(1e-6, 1e-1, log=True),
    "layers": gs.Integer(1, 8),
    "solver": gs.Choice(["cg", "lu", "qr"]),
}
GOAL = np.random.default_rng(0).integers(0, 100, 30)


def loss(x):
    return (np.log10(x["rate"]) + 3.3) ** 2 + (x["layers"] - 6) ** 2 + (x["solver"] != "lu")


def solved(f, space, evaluations, target=1e-8, **options):
    result = gs.minimize(f, space, max_evals=evaluations, target=target, seed=1, **options)
    return result.feasible and result.fun <= target


def test_an_axis_forecasts_the_vertex_of_a_parabola():
    axis = Axis(7, 0, 100, 25)
    rises = {probe: (probe - 68) ** 2 - (50 - 68) ** 2 for probe in axis.probes(50)}
    assert axis.learn(50, rises, new_stream(1)) == Move(275, 7, seen=75, forecast=68)


def test_a_hundred_evaluations_tune_a_few_settings():
    assert solved(loss, SETTINGS, 100, target=1e-4)


@pytest.mark.parametrize("name", ["pressure_vessel", "welded_beam", "spring"])
def test_a_design_is_found_however_its_constraints_come(name):
    design = getattr(gs.problems, name)()
    run = design.space, 20_000, 1.001 * design.optimum
    assert solved(design.objective, *run, constraints=design.constraints)
    assert solved(design.simulate, *run)


def test_the_gear_train_is_found():
    gears = gs.problems.gear_train()
    assert solved(gears.objective, gears.space, 20_000, 1.001 * gears.optimum)


@pytest.mark.parametrize(
    ("f", "high"),
    [
        pytest.param(lambda x: (x - GOAL) ** 2 @ np.logspace(0, 4, 30), 100, id="unequal scales"),
        pytest.param(lambda x: np.abs(x - GOAL).sum(), 100, id="kinks"),
        pytest.param(lambda x: (x != GOAL % 10).sum(), 9, id="no slope"),
    ],
)
def test_many_integers_are_solved_one_by_one(f, high):
    assert solved(f, gs.Integer(0, high, size=30), 3000)


def test_integers_are_exact_over_all_of_int64():
    goal = [2**62 + 12_345, -(2**63) + 1]

    def distance(x):
        return float(sum(abs(a - b) for a, b in zip(x.tolist(), goal, strict=True)))

    assert solved(distance, gs.Integer(-(2**63), 2**63 - 1, size=2), 5000)


def test_a_space_that_is_mostly_reals_gets_their_default():
    space = {"x": gs.Real(-2, 5, size=40), "kind": gs.Choice("abc")}
    assert solved(lambda x: np.square(x["x"] - 1).sum() + (x["kind"] != "b"), space, 1000)


def test_an_order_beside_reals():
    def cost(x):
        return np.abs(x["order"] - np.arange(15)).sum() + (x["gain"] - 0.3) ** 2

    assert solved(cost, {"order": gs.Permutation(15), "gain": gs.Real(0, 1)}, 6000, 1e-6)


def test_a_thin_feasible_set_is_found_and_followed():
    on_plane = [lambda x: abs(x.sum() - 1) - 1e-4]
    assert solved(lambda x: x @ x, gs.Real(-5, 5, 5), 3000, 0.2001, constraints=on_plane)


def test_a_small_space_is_tried_whole_and_nothing_twice():
    tried = []

    def cost(x):
        tried.append(tuple(x.values()))
        return x["count"]

    space = {"count": gs.Integer(1, 30), "kind": gs.Choice("abc")}
    result = gs.minimize(cost, space, seed=1, noisy=False)
    assert sorted(tried) == list(itertools.product(range(1, 31), "abc"))
    assert "nothing new" in result.message


@pytest.mark.parametrize(("budget", "batch", "width"), [(1500, 32, 32), (200, 50, 50)])
def test_every_batch_fills_the_workers(budget, batch, width):
    search = gs.Search(
        SETTINGS, algorithm=gs.Auto(batch=batch), max_evals=budget, seed=1, noisy=False
    )
    sizes = []
    while candidates := search.ask():
        sizes.append(len(candidates))
        search.tell([loss(x) for x in candidates])
    assert {size % width for size in sizes[:-1]} == {0}
