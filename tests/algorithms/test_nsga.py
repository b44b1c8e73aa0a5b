import math

import numpy as np
import pytest

import geospiza as gs
from geospiza.algorithms.nsga3 import Niching, reference_points
from geospiza.core.random import new_stream


def zdt1(x):
    g = 1 + 9 * x[:, 1:].mean(axis=1)
    return x[:, 0], g - np.sqrt(g * x[:, 0])


def scaled_plane(x):
    size = 1 + ((x[:, 2:] - 0.5) ** 2).sum(axis=1) * 10
    return size * x[:, 0] * x[:, 1], 10 * size * x[:, 0] * (1 - x[:, 1]), 100 * size * (1 - x[:, 0])


@pytest.mark.parametrize("algorithm", [None, gs.NSGA2(), gs.NSGA3()])
def test_known_fronts_are_reached(algorithm):
    options = {"algorithm": algorithm, "vectorized": True, "max_evals": 15_000, "seed": 1}
    curve = gs.pareto(zdt1, gs.Real(0, 1, size=15), ["min"] * 2, **options)
    assert curve.hypervolume([1, 1]) == pytest.approx(2 / 3, rel=0.01)
    plane = gs.pareto(scaled_plane, gs.Real(0, 1, size=6), ["min"] * 3, **options)
    assert plane.hypervolume([1, 10, 100]) == pytest.approx(1000 * 5 / 6, rel=0.02)


@pytest.mark.parametrize(
    ("objectives", "most", "count"), [(2, 100, 100), (3, 100, 91), (8, 156, 156), (5, 2, 5)]
)
def test_reference_points_fill_the_population(objectives, most, count):
    points = reference_points(objectives, most)
    assert len(np.unique(points, axis=0)) == len(points) == count
    assert points.min() == 0
    assert points.sum(axis=1) == pytest.approx(1)


def test_each_line_gets_its_nearest_before_any_gets_two():
    angles = np.radians([0, 3, 6, 40, 44, 90])
    costs = np.column_stack([np.cos(angles), 1000 * np.sin(angles)])
    standings = Niching(2, 3).standings(costs, np.zeros(6), 3, new_stream(1))
    assert sorted(standings.argsort()[:3]) == [0, 4, 5]


@pytest.mark.parametrize("algorithm", [gs.NSGA2(), gs.NSGA3()])
def test_one_objective_is_refused(algorithm):
    with pytest.raises(TypeError, match="use pareto"):
        gs.minimize(math.sin, gs.Real(0, 1), algorithm=algorithm)


def test_the_default_follows_a_front_aslant_the_axes():
    def distances(x):
        off_the_diagonal = 100 * x.var(axis=1)
        return x.mean(axis=1) + off_the_diagonal, 1 - x.mean(axis=1) + off_the_diagonal

    options = {"vectorized": True, "max_evals": 8000, "seed": 1}
    front = gs.pareto(distances, gs.Real(0, 1, size=4), ["min"] * 2, **options)
    assert front.hypervolume([1, 1]) == pytest.approx(0.5, rel=0.03)


def test_the_default_finds_a_part_of_the_front_beyond_a_forbidden_band():
    def f(x):
        values = np.column_stack([x[:, 0] - 0.5 * (x[:, 1] > 0.5), 1 - x[:, 0] + 0.1 * x[:, 1]])
        return gs.Outcome(values, constraints=[(x[:, 1] - 0.1) * (0.9999 - x[:, 1])])

    options = {"vectorized": True, "max_evals": 4000, "seed": 1}
    assert gs.pareto(f, gs.Real(0, 1, size=2), ["min"] * 2, **options).fun[0, 0] < -0.49
