"""Hard objectives and spaces, which every method for numbers must get through."""

import numpy as np
import pytest

import geospiza as gs

BUDGET = 1200
BOX = gs.Real(-4, 6, 3)
METHODS = {
    "default": {},
    "constrained default": {"constraints": [lambda x: -1.0]},
    "ES": {"algorithm": gs.ES(population=20)},
    "one-fifth ES": {"algorithm": gs.ES(population=5, plus=True, adaptation="one_fifth")},
    "EP": {"algorithm": gs.EP(population=10, distribution="cauchy")},
    "CMAES": {"algorithm": gs.CMAES()},
    "diagonal CMAES": {"algorithm": gs.CMAES(covariance="diagonal", restarts="bipop")},
    "DE": {"algorithm": gs.DE(population=15)},
    "L-SHADE": {"algorithm": gs.DE(strategy="lshade")},
}


def sphere(x):
    return float(np.square(x - 1).sum())


# Each is an objective, a space, and a value that the search must reach.
HARDSHIPS = {
    "flat": (lambda x: 0.0, BOX, 0),
    "1e300": (lambda x: 1e300 * sphere(x), BOX, 1e299),
    "both extremes": (lambda x: 1.7e308 if x[0] < 3 else -1.7e308, BOX, -1.7e308),
    "half infinite": (lambda x: np.inf if x[0] > 1.5 else sphere(x), BOX, 0.1),
    "all infinite": (lambda x: np.inf, BOX, np.inf),
    "minus infinity": (lambda x: -np.inf if x[0] > 3 else -x[0], BOX, -np.inf),
    "one gene": (sphere, gs.Real(-4, 6), 1e-3),
    "some equal bounds": (sphere, gs.Real([1, -4, 1], [1, 6, 1]), 1e-3),
    "equal bounds": (sphere, gs.Real(2, 2, 3), 3),
    "singular": (lambda x: float(x.sum()) ** 2, BOX, 1e-3),
    "vast box": (lambda x: np.abs(x - 1e307).max(), gs.Real(-8e307, 8e307, 2), 1e306),
    "infinite on integers": (
        lambda x: np.inf if x[0] > 1 else 1e290 * sphere(x),
        gs.Integer([-90, 1, -90], [90, 1, 90]),
        1e291,
    ),
}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("hardship", HARDSHIPS)
def test_it_is_survived(method, hardship):
    cost, space, goal = HARDSHIPS[hardship]
    tried = []

    def watched(x):
        tried.append(x)
        return cost(x)

    with np.errstate(all="raise"):
        result = gs.minimize(watched, space, max_evals=BUDGET, seed=1, **METHODS[method])
    assert space.genes.holds(np.reshape(tried, (result.nfev, -1)))
    assert result.nfev == BUDGET or hardship == "equal bounds"
    assert result.fun <= goal
