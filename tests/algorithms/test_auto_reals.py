import tracemalloc

import numpy as np
import pytest

import geospiza as gs
from geospiza.algorithms.local.inverse_hessian import InverseHessian

BOX = gs.Real(-4, 6, 6)


def sphere(x):
    return np.square(x - 1.234).sum(axis=-1)


def rosenbrock(x):
    return np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)


def ripples(x):
    return np.sum(x**2 + 10 * (1 - np.cos(2 * np.pi * x)))


def solved(f, space, evaluations, target=1e-8, **options):
    return (
        gs.minimize(f, space, max_evals=evaluations, target=target, seed=1, **options).fun <= target
    )


def test_curvature_equals_the_dense_bfgs_update():
    random = np.random.default_rng(0)
    hessian, steps = np.cov(random.normal(size=(4, 20))), random.normal(size=(9, 4))
    curvature = InverseHessian(4)
    inverse = np.eye(4) * max(s @ hessian @ s / np.square(hessian @ s).sum() for s in steps)
    for step in steps:
        change = hessian @ step
        curvature.add(step, change)
        turn = np.eye(4) - np.outer(step, change) / (step @ change)
        inverse = turn @ inverse @ turn.T + np.outer(step, step) / (step @ change)
    assert curvature.divide(np.eye(4), np.ones(4, bool)) == pytest.approx(inverse)


@pytest.mark.parametrize(
    ("f", "evaluations"),
    [
        pytest.param(sphere, 90, id="sphere"),
        pytest.param(lambda x: (x - 2) ** 2 @ np.logspace(0, 6, 6), 200, id="unequal scales"),
        pytest.param(lambda x: rosenbrock(x + 0.7), 4000, id="valley"),
        pytest.param(lambda x: rosenbrock(x.astype(np.float32) + 0.7), 6000, id="float32"),
        pytest.param(lambda x: np.abs(x - 2).max(), 6000, id="kinks"),
        pytest.param(lambda x: np.floor(10 * np.abs(x - 2)).sum(), 3000, id="steps"),
        pytest.param(lambda x: ripples(x - 2.2), 3000, id="separable ripples"),
        pytest.param(lambda x: np.nan if x[:3].min() < 1.1 else sphere(x), 2000, id="mostly NaN"),
        pytest.param(lambda x: gs.Outcome(x.sum() + 6, [x @ x - 6]), 12_000, id="constraint"),
    ],
)
def test_it_solves(f, evaluations):
    assert solved(f, BOX, evaluations)


def test_a_narrow_basin_is_found_among_wide_ones():
    wide = np.random.default_rng(1).uniform(-4, 6, (12, 3))

    def cost(x):
        return min(1 + np.square(x - wide).sum(axis=1).min(), 12 * np.square(x - [4, -3, 5]).sum())

    assert solved(cost, gs.Real(-4, 6, 3), 40_000)


def test_bounds_are_met_exactly():
    result = gs.minimize(sphere, gs.Real([-3, 2, 0, 0.7], [0.1, 3, 5, 0.7]), max_evals=150, seed=1)
    assert result.x[[0, 1, 3]].tolist() == [0.1, 2, 0.7]
    assert result.x[2] == pytest.approx(1.234)


def test_the_units_of_the_genes_do_not_matter():
    units = np.logspace(-9, 9, 6)
    assert solved(lambda x: sphere(x / units), gs.Real(-4 * units, 6 * units), 90)


@pytest.mark.parametrize(
    "box", [gs.Real(-1e6, 3e6, 4), gs.Real(-1e30, 1e30, 4), gs.Real(0, [1e300, 1e9, 1e20, 5])]
)
def test_bounds_may_stand_in_for_infinity(box):
    with np.errstate(over="ignore"):
        assert solved(lambda x: rosenbrock(x / 3), box, 8000)


def test_a_vast_box_is_still_searched_at_its_own_scale():
    def cost(x):
        return min(1 + x @ x, sphere(x / 1e9))

    assert solved(cost, gs.Real(-4e9, 6e9, 2), 4000)


def test_one_gene_with_many_minima():
    assert solved(lambda x: ripples(3 * x - 1), gs.Real(-9, 7), 300)


def test_a_start_is_descended_from():
    assert solved(lambda x: 1 - np.exp(-50 * sphere(x)), BOX, 300, x0=np.full(6, 1.1))


def test_noise_is_searched_through():
    random = np.random.default_rng(0)
    result = gs.minimize(lambda x: sphere(x) + random.normal(0, 0.1), BOX, max_evals=3000, seed=1)
    assert sphere(result.x) < 0.1


def test_thousands_of_genes_take_linear_memory():
    solved(sphere, gs.Real(-4, 6, 400), 100, vectorized=True)
    tracemalloc.start()
    found = solved(sphere, gs.Real(-4, 6, 4000), 100_000, target=1e-6, vectorized=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found
    assert peak < 40e6  # The points of one gradient would take 128 MB.


def test_a_million_genes_take_little_more_memory_than_a_solution():
    space = gs.Real(-4, 6, 10**6)
    tracemalloc.start()
    result = gs.minimize(sphere, space, max_evals=6, seed=1, noisy=False)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.nfev == 6
    assert peak < 50 * 8e6


def test_too_many_genes_are_refused():
    with pytest.raises(ValueError, match="at most 4,000,000 genes"):
        gs.minimize(sphere, gs.Real(-4, 6, 4_000_001), max_time=1)
