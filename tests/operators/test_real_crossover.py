import numpy as np
import pytest
from scipy.stats import kstest

import geospiza as gs
from geospiza import operators as op
from tests.operators.helpers import children_at, cross

X, Y = np.array([0.0, 4, 8]), np.array([4.0, 8, 0])


@pytest.mark.parametrize(
    ("form", "segment", "child"),
    [("single", [1, 2], [0, 5, 8]), ("simple", [1, 3], [0, 5, 6]), ("whole", [0, 3], [1, 5, 6])],
)
def test_arithmetic_worked_values(form, segment, child):
    daughter, son = children_at(op.Arithmetic(form, a=0.25), gs.Real(0, 9, 3), X, Y, segment)
    assert daughter.tolist() == child
    assert np.array_equal(daughter + son, X + Y)


def test_blend_is_uniform_over_the_widened_interval():
    daughters, sons, _ = cross(op.Blend(0.5), gs.Real(-9, 9, 1), [1], [3], pairs=3000)
    assert kstest(np.r_[daughters, sons].ravel(), "uniform", (0, 4)).pvalue > 1e-3


@pytest.mark.parametrize(("eta", "size"), [(2, 7), (15, 600)])
def test_the_spread_of_sbx_has_its_published_density(eta, size):
    space, pairs = gs.Real(-1e6, 1e6, size), 30_000 // size
    daughters, sons, _ = cross(op.SBX(eta), space, [-1] * size, [1] * size, pairs=pairs)
    crossed = daughters[daughters != -1]
    assert np.allclose(daughters, -sons)
    assert len(crossed) / daughters.size == pytest.approx(0.5, abs=0.01)
    assert np.mean(crossed > 0) == pytest.approx(0.5, abs=0.015)

    def cdf(beta):
        return np.where(beta <= 1, beta ** (eta + 1) / 2, 1 - beta ** -(eta + 1) / 2)

    assert kstest(np.abs(crossed), cdf).pvalue > 1e-3


@pytest.mark.parametrize("operator", [op.SBX(0), op.Blend(3), op.Arithmetic()])
@pytest.mark.parametrize("reach", [1e-300, 0.1, 8e307])
def test_bounds_hold(operator, reach):
    low, high = np.array([-reach, 0.3]), np.array([reach, 0.3])
    children = np.r_[cross(operator, gs.Real(low, high), low, high, pairs=500)[:2]]
    assert np.all((low <= children) & (children <= high))
