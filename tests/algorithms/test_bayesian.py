import zlib

import moocore
import numpy as np
import pytest

import geospiza as gs
from geospiza.algorithms.bayesian.acquisition import log_hypervolume_gain, undominated_boxes
from geospiza.algorithms.bayesian.gaussian_process import GaussianProcess
from geospiza.algorithms.bayesian.sign_retrieval import with_signs
from geospiza.algorithms.bayesian.sqp import descend

POINTS, OTHERS = np.random.default_rng(0).random((2, 25, 3))


def fitted(values, warped=False):
    model = GaussianProcess(1, 3, 3, is_local=False, noisy=False, warped=warped)
    for _ in range(8):
        model.fit(POINTS, POINTS[0], np.ones(3), values[None].copy(), values[:1])
    return model


def calls_to_reach(target, f, space, budget, **options):
    result = gs.minimize(f, space, max_evals=budget, target=target, seed=1, **options)
    return result.nfev if result.feasible and result.fun <= target else np.inf


def test_the_model_equals_kriging_by_the_book():
    values = np.sin(3 * POINTS).sum(axis=1)
    model = fitted(values)

    def kernel(first, second):
        a, b = ((points - POINTS[0]) @ model.metrics[0] for points in (first, second))
        r = np.sqrt(5) * np.linalg.norm(a[:, None] - b, axis=2)
        return (1 + r + r**2 / 3) * np.exp(-r) + model.trend.item() * (1 + a @ b.T) ** 2

    matrix, near = kernel(POINTS, POINTS) + np.diag(model.noises[0]), kernel(POINTS, OTHERS)
    weights, mean = np.linalg.solve(matrix, near).T, model.means.item()
    variances = model.variances.item() * (kernel(OTHERS, OTHERS) - weights @ near).diagonal()
    means, deviations = model.predict(OTHERS)
    scaled = (values - values[0]) / model.scales
    assert means[0] == pytest.approx(mean + weights @ (scaled - mean), abs=1e-6)
    assert deviations[0] ** 2 == pytest.approx(variances, rel=1e-4)


def test_the_expansion_equals_finite_differences():
    model, steps = fitted(np.sin(3 * POINTS @ [1, -1, 0.5])), 1e-5 * np.eye(3)
    centre = model.expand(OTHERS[0])
    ahead, behind = ([model.expand(OTHERS[0] + s) for s in side] for side in (steps, -steps))
    for order in 0, 1:
        slopes = [(a[order][0] - b[order][0]) / 2e-5 for a, b in zip(ahead, behind, strict=True)]
        assert np.array(slopes) == pytest.approx(centre[order + 1][0], abs=1e-4)
    assert [centre[0], centre[3]] == pytest.approx(np.array(model.predict(OTHERS[:1]))[:, 0])


def test_absorbing_the_fitted_rows_changes_no_mean():
    values = np.sin(3 * POINTS).sum(axis=1) + 0.3 * OTHERS[:, 0]
    model = GaussianProcess(1, 3, 0, is_local=False, noisy=True, warped=True)
    model.fit(POINTS, POINTS[0], np.ones(3), values[None].copy(), values[:1])
    before = model.predict(OTHERS)[0]
    model.absorb(POINTS, values[None])
    assert model.predict(OTHERS)[0] == pytest.approx(before, abs=1e-3)


def test_warping_tames_orders_of_magnitude():
    def error(warped):
        model = fitted(np.exp(POINTS @ [4, 2, -1]), warped)
        return np.abs(model.unwarp(model.predict(OTHERS)[0]) / np.exp(OTHERS @ [4, 2, -1]) - 1)

    assert np.median(error(True)) < 0.2 * np.median(error(False))


@pytest.mark.parametrize("objectives", [2, 3, 4])
def test_a_certain_gain_is_the_gain_in_hypervolume(objectives):
    points = np.random.default_rng(1).dirichlet(np.ones(objectives), 12)
    front, new, reference = points[:8], 0.9 * points[8:], np.ones(objectives)
    volumes = np.array([moocore.hypervolume([*front, one], ref=reference) for one in new])
    gains = log_hypervolume_gain(undominated_boxes(front, reference), new.T, 1e-9 + 0 * new.T)
    assert np.exp(gains) == pytest.approx(volumes - moocore.hypervolume(front, ref=reference))


@pytest.mark.parametrize("is_equality", [False, True])
def test_a_descent_ends_on_its_constraint_and_its_bound(is_equality):
    def expand(x):
        """Minimise z - x - y within a circle of radius 0.8."""
        values = np.array([x[2] - x[0] - x[1], x[:2] @ x[:2] - 0.64])
        gradients = np.array([[-1, -1, 1], [2 * x[0], 2 * x[1], 0]])
        return values, gradients, np.array([np.zeros((3, 3)), np.diag([2, 2, 0])])

    start = np.array([0.6, 0.45, 0.1])
    path = descend(expand, np.array([is_equality]), start, np.arange(3), 0.5 * np.eye(3))
    assert path.points[-1] == pytest.approx([0.32**0.5, 0.32**0.5, 0], abs=1e-3)


def test_signs_are_recovered_only_where_they_were_lost():
    h = np.square(POINTS).sum(axis=1) - 1
    signed = with_signs(POINTS - POINTS[0], np.abs(h))
    assert signed * np.sign(signed @ h) == pytest.approx(h)
    assert with_signs(POINTS - POINTS[0], h + 1) is None


def problem_71(x):
    return x[0] * x[3] * x[:3].sum() + x[2]


@pytest.mark.parametrize(
    "f",
    [
        lambda x: gs.Outcome(problem_71(x), [25 - x.prod()], equalities=[x @ x - 40]),
        lambda x: gs.Outcome(problem_71(x), [25 - x.prod(), abs(x @ x - 40) - 1e-6]),
    ],
    ids=["equality", "absolute value"],
)
def test_hock_and_schittkowskis_problem_71(f):
    assert calls_to_reach(1.001 * 17.014, f, gs.Real(1, 5, 4), 300) < 150


def test_the_models_stay_while_slightly_infeasible_steps_gain():
    def cost(x):
        return gs.Outcome(problem_71(x), [25 - np.prod(x), abs(x @ x - 40) - 1e-6])

    result = gs.minimize(cost, gs.Real(1, 5, 4), max_evals=300, target=17.03, seed=5)
    assert result.feasible
    assert result.fun <= 17.03


def test_shares_that_must_sum_to_one():
    def cost(x):
        return gs.Outcome(x**2 @ np.arange(1, 6), equalities=[x.sum() - 1])

    assert calls_to_reach(1.001 * 60 / 137, cost, gs.Real(0, 1, 5), 300) < 150


def test_cheap_constraints_that_leave_little_room_are_followed():
    spring = gs.problems.spring()
    run = 1.001 * spring.optimum, spring.objective, spring.space, 150
    assert calls_to_reach(*run, constraints=spring.constraints) < 150


def test_rare_crashes_do_no_harm():
    beam = gs.problems.welded_beam()

    def simulate(x):
        return np.nan if zlib.crc32(repr(x).encode()) % 12 == 0 else beam.simulate(x)

    assert calls_to_reach(1.001 * beam.optimum, simulate, beam.space, 100) < 100


@pytest.mark.parametrize("marker", [np.nan, 1e10])
def test_a_region_that_fails_is_avoided(marker):
    failed = []

    def cost(x):
        failed.append(x.sum() > 1.5)
        return marker if failed[-1] else np.square(x - [0.7, 0.4, 0.3]).sum()

    assert gs.minimize(cost, gs.Real(0, 1, 3), max_evals=50, seed=1).fun < 1e-6
    assert np.mean(failed) < 0.3


def test_the_edge_of_a_region_that_fails_is_followed():
    def cost(x):
        return np.nan if x.sum() > 1.5 else np.square(x - [0.9, 0.7, 0.5]).sum()

    assert calls_to_reach(1.1 * 0.12, cost, gs.Real(0, 1, 3), 80) < 80


def test_a_front_is_covered_in_few_calls():
    def costs(x):
        return x[0] + np.square(x[1:] - 0.3).sum(), 1 - x[0] + np.square(x[1:] - 0.3).sum()

    front = gs.pareto(costs, gs.Real(0, 1, 3), ["min", "min"], max_evals=42, seed=1)
    assert moocore.hypervolume(front.fun, ref=[1, 1]) > 0.95 * 0.5


def test_pending_solutions_are_not_crowded():
    search = gs.Search(gs.Real(0, 1, 2), max_evals=60, seed=1)
    first = search.ask(8)
    search.tell([np.sin(9 * x).sum() for x in first], first.ids)
    points = np.array(list(search.ask(6)))
    assert np.linalg.norm(points[:, None] - points, axis=2)[np.triu_indices(6, 1)].min() > 0.01


def test_known_results_out_of_bounds_inform_the_models():
    def cost(x):
        return np.square(x - 1.1).sum()

    known = [(x, cost(x)) for x in 2 * POINTS - [0, 0, 1.1]]
    assert calls_to_reach(1e-3, cost, gs.Real(1, 2, 3), 30, known=known) <= 8
