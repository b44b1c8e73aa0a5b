"""What must hold between the steps of a search, checked against slow recounts."""

import itertools
from collections import Counter

import numpy as np
import pytest

from geospiza.core.clock import Clock
from geospiza.core.random import new_stream
from geospiza.core.threads import Team
from geospiza.tsp import Problem
from geospiza.tsp.edge_frequencies import frequency
from geospiza.tsp.operators import SHALLOW, Operators
from geospiza.tsp.reduction import Reduction
from geospiza.tsp.restarts import Restarts


def start(problem):
    reduction = Reduction(problem, None, None, open_path=False)
    return reduction, Restarts(Operators(reduction.metric, Team(1)), new_stream(1))


def random_problem(size, directed=False):
    rng = np.random.default_rng(size)
    if directed:
        return Problem.from_matrix(rng.random((size, size)))
    return Problem.from_points(rng.random((size, 2)))


@pytest.mark.parametrize("directed", [False, True])
def test_lengths_links_and_frequencies_stay_true(directed):
    problem = random_problem(120, directed)
    reduction, restarts = start(problem)
    for _ in range(15):
        restarts.step(Clock())
    tours, edges = restarts.tours, Counter()
    for row, order in enumerate(tours.order):
        assert tours.length[row] == pytest.approx(problem.length(reduction.order(order)))
        assert (tours.place[row, order] == np.arange(len(order))).all()
        sides = np.column_stack([np.roll(order, 1), np.roll(order, -1)])
        assert (tours.links[row, order] == np.sort(sides)).all()
        if row:
            edges.update(map(frozenset, np.column_stack([order, sides[:, 0]]).tolist()))
    assert all(frequency(restarts.frequencies, *edge) == count for edge, count in edges.items())


def test_local_search_leaves_no_gain_for_any_move_of_three_cuts():
    problem = random_problem(18)
    reduction, restarts = start(problem)
    restarts.adopt(np.random.default_rng(0).permutation(18))
    for _ in range(5):
        restarts.operators.improve(restarts.tours, 0, SHALLOW, (0, 18))
    order = reduction.order(restarts.best()[0]).tolist()
    for i, j, k in itertools.combinations(range(18), 3):
        for b, c in itertools.permutations([order[i:j], order[j:k]]):
            for one, other in itertools.product([1, -1], repeat=2):
                moved = order[:i] + b[::one] + c[::other] + order[k:]
                assert problem.length(moved) >= problem.length(order) - 1e-12


def test_what_a_city_adds_to_all_its_costs_does_not_mislead_the_candidates():
    rng = np.random.default_rng(0)
    costs, hidden = rng.uniform(1, 2, (100, 100)), rng.permutation(100)
    costs[hidden, np.roll(hidden, -1)] = 0.0
    tolls = rng.uniform(0, 20, (100, 1)) + rng.uniform(0, 20, 100)
    near = start(Problem.from_matrix(costs + tolls))[1].operators.near
    assert (near.city[hidden, 0] - 100 == np.roll(hidden, -1)).all()


class Stutter:
    """A clock that has expired at every third look."""

    def __init__(self):
        self.answers = itertools.cycle([False, True, False])

    def expired(self):
        return next(self.answers)


def test_steps_that_are_cut_short_change_nothing():
    ends = []
    for clock in (Clock(), Stutter()):
        restarts = start(random_problem(200))[1]
        while restarts.population < 80 or restarts.temperature > 0.1:
            restarts.step(clock)
        ends.append(restarts.tours.order)
    assert np.array_equal(*ends)


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("open_path", [False, True])
def test_an_order_survives_the_way_to_nodes_and_back(directed, open_path):
    reduction = Reduction(random_problem(9, directed), 0, None, open_path)
    order = np.array([0, 3, 1, 8, 2, 7, 4, 6, 5])
    assert np.array_equal(reduction.order(reduction.nodes(order)), order)


@pytest.mark.parametrize(("size", "directed"), [(30, False), (30, True), (501, False)])
def test_three_rounds_that_agree_end_the_search(size, directed):
    angles = 2 * np.pi * np.arange(size) / size
    points = np.column_stack([np.cos(angles), np.sin(angles)])
    ahead = (angles - angles[:, None]) % (2 * np.pi)
    restarts = start(Problem.from_matrix(ahead) if directed else Problem.from_points(points))[1]
    while not restarts.converged:
        restarts.step(Clock())
    assert restarts.population == 160
