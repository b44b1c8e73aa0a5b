import itertools
import math
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from geospiza import tsp
from geospiza.tsp import reduction


def shortest(costs, start=None, end=None, open_path=False, fixed=()):
    """Try every order. Return None if none is allowed."""
    orders = np.array(list(itertools.permutations(range(len(costs)))))
    tails, heads = orders, np.roll(orders, -1, axis=1)
    if open_path:
        tails, heads = tails[:, :-1], heads[:, :-1]
    allowed = np.ones(len(orders), bool)
    for column, city in ((0, start), (-1, end)):
        allowed &= True if city is None else orders[:, column] == city
    for a, b in fixed:
        has = (tails == a) & (heads == b)
        if np.array_equal(costs, costs.T):
            has |= (tails == b) & (heads == a)
        allowed &= has.any(axis=1)
    return costs[tails, heads].sum(axis=1)[allowed].min() if allowed.any() else None


def small_problem(rng, size):
    kind = rng.integers(5)
    if kind < 2:
        points = rng.random((size, 2)) if kind else rng.integers(0, 2, (size, 2))
        return tsp.Problem.from_points(points), cdist(points, points)
    costs = rng.normal(size=(size, size)) if kind == 2 else rng.integers(0, 4, (size, size)) * 1.0
    if kind == 4:
        costs[rng.random((size, size)) < 0.2] = np.inf
    if rng.random() < 0.5:
        costs = costs + costs.T
    np.fill_diagonal(costs, 0)
    return tsp.Problem.from_matrix(costs), costs


def test_small_problems_of_every_shape_match_brute_force(monkeypatch):
    rng = np.random.default_rng(0)
    for seed in range(250):
        # Every other problem is treated as a large one would be.
        monkeypatch.setattr(reduction, "_FEW_CITIES", 200 * (seed % 2))
        size = int(rng.integers(2, 8))
        problem, costs = small_problem(rng, size)
        start, end = (
            int(city) if rng.random() < 0.4 else None for city in rng.permutation(size)[:2]
        )
        open_path = end is not None or rng.random() < 0.3
        fixed = [rng.permutation(size)[:2].tolist() for _ in range(rng.choice([0, 0, 1, 2, 3]))]
        route = {"start": start, "end": end, "open_path": open_path}
        best = shortest(costs, **route, fixed=fixed)
        if best is None:
            with pytest.raises(ValueError, match="fixed edge"):
                tsp.solve(problem.with_fixed(fixed), **route)
            continue
        tour = tsp.solve(problem.with_fixed(fixed), **route, seed=seed, target=best)
        assert tour.length == pytest.approx(best), seed
        assert start in (None, tour.order[0])
        assert end in (None, tour.order[-1])
        walk = tour.order.tolist() + ([] if open_path else [tour.order[0]])
        edges = set(itertools.pairwise(walk))
        assert all((a, b) in edges or (problem.symmetric and (b, a) in edges) for a, b in fixed)


@pytest.mark.parametrize(
    ("given", "length"),
    [
        ([(5, 5)], 0),
        ([[0]], 0),
        ([(0, 0), (3, 4)], 10),
        ([(0, 0), (3, 0)], 6),
        ([[0, 5], [7, 0]], 12),
        ([(0, 0), (3, 0), (3, 4)], 12),
        ([(0, 0, 0), (0, 3, 0), (0, 3, 4)], 12),
        ([[0, 1, 5], [5, 0, 1], [1, 5, 0]], 3),
        ([(5, 2), (1, 5)], 10),
        (np.ones((500, 2)), 0),
        (np.zeros((30, 30)), 0),
        (np.random.default_rng(0).permutation(200)[:, None] * [3, 4], 1990),
        (np.tile([(0, 0), (1, 1), (0, 1), (1, 0)], (100, 1)), 4),
        (list(itertools.product(range(10), repeat=2)), 100),
        (list(itertools.product(range(4), repeat=3)), 64),
    ],
)
@pytest.mark.parametrize("few", [0, 200], ids=["as points", "as a matrix"])
def test_tiny_and_degenerate_problems(given, length, few, monkeypatch):
    monkeypatch.setattr(reduction, "_FEW_CITIES", few)
    tour = tsp.solve(given, seed=1)
    assert tour.length == pytest.approx(length)
    assert sorted(tour.order) == list(range(len(given)))


@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1e12, 0), (1, 1e7)])
def test_real_distances_are_not_rounded_at_any_scale(scale, offset):
    angles = np.random.default_rng(0).permutation(100) * 2 * np.pi / 100
    points = np.column_stack([np.cos(angles), np.sin(angles)]) * scale + offset
    assert tsp.solve(points).length == pytest.approx(200 * math.sin(np.pi / 100) * scale, 1e-8, 0)


@pytest.mark.parametrize("as_matrix", [False, True])
def test_clusters_far_larger_than_a_candidate_list_are_linked_well(as_matrix):
    # Rows of 40 cities along a circle's rim: the order round the rim is the shortest.
    angles = (np.arange(8)[:, None] + np.linspace(0, 0.01, 40)).ravel() * 2 * np.pi / 8
    rim = np.column_stack([np.cos(angles), np.sin(angles)])
    points = np.random.default_rng(0).permutation(rim)
    tour = tsp.solve(cdist(points, points) if as_matrix else points, seed=1)
    assert tour.length == pytest.approx(tsp.Problem.from_points(rim).length(np.arange(320)))


@pytest.mark.parametrize("forbidden", [np.inf, 1e18, np.finfo(float).max])
def test_huge_costs_do_not_drown_small_ones(forbidden):
    rng = np.random.default_rng(0)
    costs, hidden = rng.uniform(1, 2, (60, 60)), rng.permutation(60)
    costs[rng.random((60, 60)) < 0.9] = forbidden
    costs[hidden, np.roll(hidden, -1)] = 0.99
    assert tsp.solve(costs, seed=1).length == pytest.approx(60 * 0.99)


@pytest.mark.parametrize("options", [{}, {"open_path": True}, {"start": 3, "end": 5}])
def test_few_points_give_the_same_length_with_and_without_a_matrix(options, monkeypatch):
    points = np.random.default_rng(0).integers(6, size=(40, 2))
    problem = tsp.Problem.from_points(points).with_fixed([(1, 2)])
    tabulated = tsp.solve(problem, seed=1, **options).length
    monkeypatch.setattr(reduction, "_FEW_CITIES", 0)
    assert tsp.solve(problem, seed=1, **options).length == pytest.approx(tabulated)


def test_no_allowed_tour_is_said():
    costs = np.ones((5, 5))
    costs[:, 2] = np.inf
    tour = tsp.solve(costs)
    assert tour.length == np.inf
    assert "forbidden" in tour.message


def test_an_open_path_through_many_cities_matches_its_matrix_form():
    points = np.random.default_rng(1).random((150, 2))
    with_hub = np.pad(cdist(points, points), (0, 1))
    path = tsp.solve(points, open_path=True, seed=1)
    assert path.length == pytest.approx(tsp.solve(with_hub, seed=2).length)


def test_all_edges_may_be_fixed():
    order = [0, 3, 1, 4, 2, 5]
    problem = tsp.Problem.from_points(np.arange(12).reshape(6, 2))
    tour = tsp.solve(problem.with_fixed(itertools.pairwise([*order, 0])))
    assert tour.order.tolist() == order


@pytest.fixture(scope="module")
def points():
    return np.random.default_rng(2).random((250, 2))


def history(points, **options):
    lengths = []
    tour = tsp.solve(points, callback=lambda best: lengths.append(best.length), **options)
    return tour.order.tolist(), lengths


def test_a_seed_fixes_every_step_for_any_number_of_threads(points):
    order, lengths = history(points, seed=0)
    assert history(points, seed=0, workers=3) == (order, lengths)
    assert lengths == sorted(lengths, reverse=True)
    assert lengths[-1] < lengths[0]


def test_stopping_rules(points):
    hasty = tsp.solve(points, max_time=0, seed=1)
    assert hasty.message == "Reached max_time."
    assert hasty.length == hasty.problem.length(hasty.order)
    enough = tsp.solve(points, target=0.98 * hasty.length, seed=1)
    assert enough.message == "Reached the target."
    assert enough.length <= 0.98 * hasty.length
    assert tsp.solve(points[:9], target=0).message == "Converged."
    assert tsp.solve(points[:9], target=0, max_time=0.3).message == "Reached max_time."


def interrupt_at(step):
    steps = itertools.count()
    return lambda _: next(steps) == step and signal.raise_signal(signal.SIGINT)


def test_an_interrupted_search_keeps_its_best_and_resumes_as_if_unbroken(points, tmp_path):
    options = {"seed": 3, "checkpoint": tmp_path / "tour.db"}
    with pytest.raises(KeyboardInterrupt) as caught:
        tsp.solve(points, callback=interrupt_at(10), **options)
    order, lengths = history(points, seed=3)
    assert caught.value.result.length == lengths[10]
    assert history(points, workers=2, **options) == (order, lengths[11:])
    with pytest.raises(ValueError, match="cities"):
        tsp.solve(points[::-1], **options)


@pytest.mark.parametrize("step", [0, 2, 3, 30])
def test_an_asymmetric_path_with_no_seed_resumes_exactly_from_any_phase(step, tmp_path):
    costs, steps = np.random.default_rng(0).random((60, 60)), itertools.count()
    options = {"start": 5, "end": 9, "checkpoint": tmp_path / "tour.db"}
    seed = tsp.solve(costs, callback=lambda _: next(steps) == step, **options).seed
    order, lengths = history(costs, start=5, end=9, seed=seed)
    assert history(costs, **options) == (order, lengths[step + 1 :])


def test_more_time_extends_a_search_and_a_finished_one_is_left_alone(points, tmp_path):
    options = {"seed": 3, "checkpoint": (file := tmp_path / "tour.db")}
    assert tsp.solve(points[:99], max_time=0, **options).message == "Reached max_time."
    unbroken = history(points[:99], seed=3)
    assert history(points[:99], max_time=1000, **options) == (unbroken[0], unbroken[1][1:])
    saved = file.read_bytes()
    assert history(points[:99], max_time=1000, **options) == (unbroken[0], unbroken[1][-1:])
    assert file.read_bytes() == saved


def stored_run(checkpoint, **options):
    cities = np.arange(40)
    problem = tsp.Problem.from_degrees(cities * 7 % 19, cities * 11 % 23).with_fixed([(4, 30)])
    return tsp.solve(problem, start=3, end=8, checkpoint=checkpoint, **options)


def test_a_checkpoint_of_the_first_format_opens_whole_and_goes_on(tmp_path):
    # The file is of stored_run(path, seed=5, max_time=0).
    path = shutil.copy(Path(__file__).with_name("format-1.db"), tmp_path)
    opened = stored_run(path, max_time=0)
    assert (opened.seed, opened.length) == (5, pytest.approx(13237.091))
    assert stored_run(path).length == pytest.approx(stored_run(None).length)


@pytest.mark.parametrize(
    ("given", "options", "message"),
    [
        ([], {}, "no cities"),
        ([(0, 0, 0), (3, 0, 0), (3, 4, 0)], {}, "points or a matrix"),
        ([(0, 0), (1, np.nan), (2, 2)], {}, r"points\[1, 1\] is nan"),
        ([(0, 0), (1, 2, 3)], {}, "array of numbers"),
        (np.ones((2, 50)), {}, r"shape \(2, 50\)"),
        (np.where(np.eye(4, k=1), np.nan, 1), {}, r"matrix\[0, 1\] is nan"),
        (np.broadcast_to(0.0, (200_001, 2)), {}, "limit is 200,000"),
        (np.broadcast_to(0.0, (10_001, 10_001)), {}, "limit is 10,000"),
        (np.eye(4), {"start": 4}, "start must be at most 3"),
        (np.eye(4), {"start": "Oslo"}, "no names"),
        (np.eye(4), {"start": 1, "end": 1, "open_path": True}, "same city"),
        (np.eye(4), {"max_time": -1}, "max_time"),
        (np.eye(4), {"workers": 0}, "workers"),
    ],
)
def test_bad_input_is_named(given, options, message):
    with pytest.raises(ValueError, match=message):
        tsp.solve(given, **options)


@pytest.mark.parametrize(
    ("name", "optimum"),
    [("si175.tsp", 21407), ("att532.tsp", 27686), ("pr1002.tsp", 259045), ("ftv170.atsp", 2755)],
)
def test_published_optima(data, name, optimum):
    assert tsp.solve(data / "tsplib" / name, target=optimum, seed=1).length == optimum


def test_linhp318_keeps_its_fixed_edge_and_counts_it(data):
    problem = tsp.read(data / "tsplib" / "linhp318.tsp")
    tour = tsp.solve(problem, target=45214, seed=1)
    assert 213 in (tour.order[1], tour.order[-1])
    # The path between the edge's ends has the length that TSPLIB lists.
    assert (tour.length, tour.length - problem.distance(0, 213)) == (45214, 41345)
