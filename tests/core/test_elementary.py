"""The float32 functions, against NumPy in float64."""

import numpy as np
import pytest

from geospiza.core.elementary import cos, exp, log, sin
from geospiza.core.jit import FUSED, kernel


@kernel(cache=False, fastmath=FUSED)
def fill(x, out):
    for at in range(len(x)):
        out[0, at], out[1, at], out[2, at], out[3, at] = (
            log(x[at]),
            exp(x[at]),
            sin(x[at]),
            cos(x[at]),
        )


def ours(name, x):
    out = np.empty((4, len(x)), np.float32)
    fill(np.asarray(x, np.float32), out)
    return out[["log", "exp", "sin", "cos"].index(name)]


@pytest.mark.parametrize(
    ("name", "x"),
    [
        ("log", np.geomspace(2e-38, 3e38, 50_001)),
        ("log", np.linspace(0.5, 2, 50_001)),
        ("exp", np.linspace(-87, 88, 50_001)),
        ("sin", np.geomspace(1e-20, 3, 50_001)),
    ],
)
def test_within_a_few_units_in_the_last_place(name, x):
    x = x.astype(np.float32)
    exact = getattr(np, name)(x.astype(float))
    assert (np.abs(ours(name, x) - exact) <= 4 * np.spacing(np.abs(exact).astype(np.float32))).all()


@pytest.mark.parametrize("name", ["sin", "cos"])
def test_waves_are_within_a_few_units_of_their_height(name):
    x = np.linspace(-1000, 1000, 200_001, dtype=np.float32)
    assert np.abs(ours(name, x) - getattr(np, name)(x.astype(float))).max() < 2 * 2.0**-23


def test_outside_the_domain():
    assert np.isnan(ours("log", [0, -0.0, -1, np.inf, np.nan])).all()
    assert all(np.isnan(ours(name, [np.nan])) for name in ("exp", "sin", "cos"))
    assert ours("exp", [-np.inf, -500, 500]) == pytest.approx(
        np.exp([-87, -87, 88]), rel=1e-6, abs=0
    )
