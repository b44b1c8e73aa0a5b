"""ES and EP."""

import itertools

import numpy as np
import pytest
from scipy import stats

import geospiza as gs
from geospiza.algorithms.ep import round_robin
from geospiza.algorithms.self_adaptation import learning_rates, reflect, take_steps
from geospiza.core.random import new_stream

BOX = gs.Real(-4, 6, 5)


def sphere(x):
    return np.square(x - 1.234).sum(axis=-1)


def best(f, space, algorithm, evaluations):
    return gs.minimize(f, space, algorithm=algorithm, max_evals=evaluations, seed=1).fun


def generations(algorithm, space, cost, initial):
    """Yield each batch as an array, and then tell it its costs."""
    search = gs.Search(space, algorithm=algorithm, initial=initial, seed=1)
    while True:
        batch = np.array(search.ask())
        yield batch
        search.tell([cost(x) for x in batch])


def nth(batches, number):
    return next(itertools.islice(batches, number, None))


@pytest.mark.parametrize(("value", "folded"), [(3, 3), (1, 3), (7, 5), (11, 3), (-3, 5), (6, 6)])
def test_a_step_bounces_between_the_bounds(value, folded):
    assert reflect(value, 2.0, 6.0) == pytest.approx(folded)


def test_step_sizes_mutate_at_schwefels_rates():
    points, sizes = np.zeros((4000, 16)), np.full((4000, 16), 1e-6)
    bounds = np.repeat([[-1.0], [1.0]], 16, axis=1)
    rates = learning_rates(16, "per_gene")
    take_steps(points, sizes, rates, False, bounds, np.zeros(16), new_stream(1))
    # The variances are 1 / 2n for the shared factor and 1 / 2√n for each size's own.
    assert np.cov(np.log(sizes).T) == pytest.approx(1 / 32 + np.eye(16) / 8, abs=0.012)
    # The step is made with the new size, times the range of 2.
    assert stats.kstest((points / sizes / 2).ravel(), "norm").pvalue > 0.001


@pytest.mark.parametrize(
    ("algorithm", "distribution"),
    [
        (gs.ES(population=2000, parents=1, sigma=1e-5, adaptation="fixed"), "norm"),
        (gs.EP(population=2000, sigma=1e-5, adaptation="fixed"), "norm"),
        (gs.EP(population=2000, sigma=1e-5, adaptation="fixed", distribution="cauchy"), "cauchy"),
    ],
)
def test_a_fixed_step_is_a_share_of_the_range(algorithm, distribution):
    children = nth(generations(algorithm, gs.Real(0, 1e5), float, [5e4] * 2000), 1)
    assert stats.kstest(children - 5e4, distribution).pvalue > 0.001


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, {(4, 5)}),
        ({"mixing": 1}, {(0, 1), (4, 5), (8, 9)}),
        ({"mixing": 2}, {(2, 3), (4, 5), (6, 7)}),
        ({"recombination": "discrete"}, set(itertools.product([0, 4, 8], [1, 5, 9]))),
    ],
)
def test_children_start_from_the_best_parents(settings, expected):
    es = gs.ES(population=200, parents=3, sigma=1e-9, adaptation="fixed", **settings)
    starts = [[0, 1], [4, 5], [8, 9], *[[50, 50]] * 197]
    children = nth(generations(es, gs.Real(0, 50, 2), sum, starts), 1)
    assert set(map(tuple, children.round(3))) == expected


@pytest.mark.parametrize("plus", [False, True])
def test_only_a_plus_strategy_keeps_a_better_parent(plus):
    es = gs.ES(population=20, parents=1, plus=plus, sigma=0.01, adaptation="fixed")
    # Only the start scores 0. Its descendants are otherwise drawn away from it.
    batches = generations(es, gs.Real(0, 100), lambda x: 0 if x == 10 else 200 - x, [10])
    assert (nth(batches, 20).mean() < 11) == plus


@pytest.mark.parametrize(
    ("successes", "factor"), [(0, np.exp(-0.2)), (400, 1), (2000, np.exp(0.8))]
)
def test_the_one_fifth_rule(successes, factor):
    es = gs.ES(population=2000, parents=1, plus=True, sigma=0.001, adaptation="one_fifth")
    search = gs.Search(gs.Real(-500, 500), algorithm=es, x0=0, seed=1)
    for costs in np.arange(2000.0), np.where(np.arange(2000) < successes, -1.0, 1.0):
        search.ask()
        search.tell(costs)
    assert np.std(search.ask()) == pytest.approx(factor, rel=0.05)


@pytest.mark.parametrize(
    ("algorithm", "evaluations"),
    [
        (gs.ES(population=1, plus=True, adaptation="one_fifth"), 800),
        (gs.ES(population=30, adaptation="single"), 4000),
        (gs.ES(population=30, plus=True, recombination="discrete", mixing=2), 8000),
        (gs.EP(population=20), 10_000),
    ],
)
def test_adapted_steps_converge_on_a_sphere(algorithm, evaluations):
    assert best(sphere, BOX, algorithm, evaluations) < 1e-8


def test_a_step_size_for_each_gene_learns_unequal_scales():
    def ellipsoid(x):
        return np.square(x - 1) @ np.logspace(0, 6, 5)

    single, each = (
        best(ellipsoid, BOX, gs.ES(adaptation=how), 10_000) for how in ("single", "per_gene")
    )
    assert each < 1e-6 < single


def test_integers_do_not_stall():
    goal = np.arange(8) * 11
    space = gs.Integer(0, 100, size=8)
    assert best(lambda x: np.abs(x - goal).sum(), space, gs.ES(population=30), 5000) == 0


def test_losses_in_a_round_robin_follow_rank():
    # The last is cheapest but infeasible, and the middle two tie.
    costs, violations = np.array([1.0, 2, 2, 3, 0]), np.array([0.0, 0, 0, 0, 1])
    losses = np.zeros(5, np.int64)
    round_robin(costs, violations, 10_000, losses, new_stream(1))
    assert losses / 10_000 == pytest.approx([0, 1 / 4, 1 / 4, 3 / 4, 1], abs=0.02)


def test_each_member_of_an_ep_has_one_child_and_the_best_always_survives():
    ep = gs.EP(population=4, opponents=1, sigma=1e-9, adaptation="fixed")
    batches = generations(ep, gs.Real(0, 9), float, [7, 1, 5, 3])
    assert sorted(nth(batches, 1).round(3)) == [1, 3, 5, 7]
    assert nth(batches, 30) == pytest.approx([1] * 4, abs=1e-3)


def test_an_ep_changes_every_child_where_there_are_no_reals():
    ep = gs.EP(population=50, mutation=gs.operators.BitFlip(0.05))
    assert nth(generations(ep, gs.Binary(10), sum, [[False] * 10] * 50), 1).any(axis=1).all()


@pytest.mark.parametrize(
    ("method", "setting"),
    [
        (gs.ES, {"parents": 100}),
        (gs.ES, {"mixing": 16}),
        (gs.ES, {"recombination": "mean"}),
        (gs.ES, {"sigma": 2}),
        (gs.EP, {"adaptation": "one_fifth"}),
        (gs.EP, {"opponents": 0}),
    ],
)
def test_a_wrong_setting_is_named(method, setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        method(**setting)


def test_what_does_not_suit_the_space_is_refused():
    with pytest.raises(TypeError, match=r"space\['on'\] holds bits"):
        gs.Search({"x": BOX, "on": gs.Binary(2)}, algorithm=gs.ES())
    with pytest.raises(TypeError, match="set sigma"):
        gs.Search(BOX, algorithm=gs.EP(mutation=gs.operators.Gaussian()))
