import tracemalloc

import numpy as np
import pytest

import geospiza as gs
from geospiza.algorithms.cmaes import generation, rates
from geospiza.algorithms.cmaes.gaussian import Gaussian, unfold
from geospiza.core.pool import Pool
from geospiza.core.random import new_stream
from geospiza.spaces.layout import Layout


def ellipsoid(size, rotated=True):
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(size, size)))[0]
    turn = turn if rotated else np.eye(size)
    return lambda rows: ((rows - 1) @ turn) ** 2 @ np.logspace(0, 6, size)


def run(f, space, evaluations, target=1e-9, seed=1, **settings):
    options = {"max_evals": evaluations, "target": target, "seed": seed, "vectorized": True}
    return gs.minimize(f, space, algorithm=gs.CMAES(**settings), **options)


def started(algorithm, space):
    layout, stream = Layout(space), new_stream(1)
    return algorithm.start(gs.Setup(layout, stream, layout.sample(stream, 0)))


@pytest.mark.parametrize("size", [1, 5, 16, 35])
def test_generations_follow_the_tutorials_equations(size):
    count = 12
    gaussian = Gaussian(new_stream(1), np.zeros(size), 0.01, count)
    r = rates.rates_for(size, count, False, True)
    weights, mu_eff, c_c, c_1, c_mu = r[rates.WEIGHTS :], *r[[0, 3, 4, 5]]
    covariance, path, random = np.eye(size), np.zeros(size), np.random.default_rng(2)
    for _ in range(int(3 * r[rates.LAG])):
        costs, sigma = random.random(count), gaussian.status[generation.SIGMA]
        mean, steps = gaussian.mean.copy(), gaussian.points[costs.argsort()] - gaussian.mean
        y, z = steps / sigma, steps @ np.linalg.inv(gaussian.factor())
        gaussian.tell(costs, np.zeros(count))

        step = weights.clip(0) @ y
        path = (1 - c_c) * path + np.sqrt(c_c * (2 - c_c) * mu_eff) * step
        scaled = np.where(weights < 0, weights * size / (z**2).sum(axis=1), weights)
        covariance *= 1 - c_1 - c_mu * weights.sum()
        covariance += c_1 * np.outer(path, path) + c_mu * (y.T * scaled) @ y
        assert gaussian.mean == pytest.approx(mean + sigma * step)
    factor = gaussian.factor() / gaussian.status[generation.SIGMA]
    assert factor.T @ factor == pytest.approx(covariance, abs=1e-9)


def test_folding_is_undone_and_stays_in_the_cube():
    places = np.linspace(-1, 1, 201)
    assert [generation.fold(value) for value in unfold(places)] == pytest.approx(places)
    assert max(abs(generation.fold(value)) for value in np.linspace(-9, 9, 1001)) <= 1


def test_the_active_update_learns_a_rotated_ellipsoid_sooner():
    active, passive = (
        run(ellipsoid(10), gs.Real(-5, 5, 10), 9000, active=active) for active in (True, False)
    )
    # Published figures are about 4,200 and 6,000 evaluations.
    assert active.nfev < min(5500, passive.nfev)
    assert passive.fun <= 1e-9


def test_the_diagonal_form_learns_scales():
    result = run(ellipsoid(60, rotated=False), gs.Real(-5, 5, 60), 18_000, covariance="diagonal")
    assert result.fun <= 1e-9


def test_ten_thousand_genes_take_linear_memory():
    def sphere(rows):
        return np.square(rows).sum(axis=1)

    run(sphere, gs.Real(-5, 5, 400), 50)
    tracemalloc.start()
    result = run(sphere, gs.Real(-5, 5, 10_000), 200)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.nfev == 200
    assert peak < 40e6  # One full matrix would take 800 MB.


def test_an_optimum_on_the_bounds_is_reached():
    result = run(lambda rows: rows[:, :5].sum(1) + (rows[:, 5] - 0.3) ** 2, [(0, 1)] * 6, 5000)
    assert result.x == pytest.approx([0, 0, 0, 0, 0, 0.3], abs=1e-4)


def test_a_singular_covariance_is_survived():
    result = run(lambda rows: rows.sum(axis=1) ** 2, gs.Real(-5, 5, 4), 20_000, target=None)
    assert result.nfev == 20_000
    assert result.fun < 1e-20


def test_integers_do_not_stall():
    space = {"whole": gs.Integer(-10, [10] * 5 + [1] * 5), "real": gs.Real(-5, 5, 5)}

    def cost(x):
        return (np.hstack([x["whole"], x["real"]]) - 1) ** 2 @ np.logspace(0, 4, 15)

    assert all(run(cost, space, 8000, seed=seed, restarts=None).fun <= 1e-9 for seed in range(3))


@pytest.mark.parametrize(
    ("space", "best"),
    [
        (gs.Integer(2**53 + 1, 2**53 + 10), 2**53 + 3),
        (gs.Integer(0, 10**12), 123_456_789_012),
        (gs.Integer(1, 10**6, log=True), 37),
    ],
)
def test_large_integers_are_exact(space, best):
    assert run(lambda n: np.abs(n - best), space, 3000, target=0).x == best


def test_fixed_genes_stay_fixed():
    assert run(ellipsoid(3), gs.Real([1, -5, -5], [1, 5, 5]), 2000).x == pytest.approx(1, abs=1e-4)
    assert run(ellipsoid(3), gs.Real(2, 2, 3), 2000).nfev == 1


def populations(restarts):
    state, sizes = started(gs.CMAES(population=6, restarts=restarts), gs.Real(0, 1, 3)), []
    for _ in range(60):
        count = len(state.ask()[0])
        sizes += [count] * (sizes[-1:] != [count])
        if count:
            state.tell(np.ones(count), np.zeros(count), 0.0)
    return sizes


def test_restarts_size_their_populations():
    assert populations(None) == [6, 0]
    assert populations("ipop")[:4] == [6, 12, 24, 48]
    mixed = populations("bipop")
    assert max(mixed) >= 24
    assert mixed != sorted(mixed)


@pytest.mark.parametrize("restarts", ["bipop", None])
def test_the_fused_loop_restarts_as_single_steps_do(restarts):
    problem = gs.problems.rastrigin(3)
    options = {"algorithm": gs.CMAES(restarts=restarts), "max_evals": 6000, "seed": 1}
    fused, stepped = (
        gs.minimize(problem.objective, problem.space, callback=callback, **options)
        for callback in (None, lambda _: False)
    )
    assert (fused.nfev, fused.nit, fused.fun) == (stepped.nfev, stepped.nit, stepped.fun)


def test_only_a_better_migrant_moves_the_mean():
    state = started(gs.CMAES(sigma=1e-3), gs.Real(0, 10, 2))
    state.tell(np.arange(1.0, 7.0), np.zeros(6), 0.0)
    for place, cost in (9.0, 0.0), (2.0, 0.5):
        state.adopt(Pool([np.full((1, 2), place)], np.array([cost]), np.zeros(1)))
        assert state.ask()[0] == pytest.approx(9, abs=0.1)


@pytest.mark.parametrize(
    "setting", [{"population": 1}, {"sigma": 0}, {"restarts": "IPOP"}, {"covariance": "sep"}]
)
def test_a_wrong_setting_is_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        gs.CMAES(**setting)


def test_an_unsuitable_space_is_refused():
    with pytest.raises(TypeError, match="CMAES"):
        started(gs.CMAES(), gs.Binary(3))
    with pytest.raises(ValueError, match="diagonal"):
        started(gs.CMAES(covariance="full"), gs.Real(0, 1, 10_000))
