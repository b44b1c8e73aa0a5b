import numpy as np
import pytest

import geospiza as gs
from geospiza.results.importance import importance


def test_the_shares_of_a_sum_are_those_of_its_variance():
    rng = np.random.default_rng(0)
    a, b, c = rng.uniform(-1, 1, (3, 300))
    kind = rng.choice(["x", "y"], 300)
    values = 3 * a + 3 * a * b + (kind == "x") * 2 + rng.normal(0, 0.1, 300)
    values[:3] = np.nan, np.inf, np.nan
    shares = importance({"c": c, "kind": kind, "b": b, "a": a, "fixed": [1] * 300}, values)
    # The variances are 3 for a, 1 for the product, which counts for both, and 1 for the kind.
    assert shares == pytest.approx({"a": 4 / 6, "b": 1 / 6, "kind": 1 / 6, "c": 0}, abs=0.05)
    assert list(shares)[::3] == ["a", "c"]


def test_noise_has_no_cause():
    a, b, values = np.random.default_rng(0).random((3, 100))
    assert importance({"a": a, "b": b}, values) == {}


def test_a_result_has_importance_and_its_ten_best():
    space = {"idle": gs.Real(0, 1), "rate": gs.Real(1e-6, 1, log=True), "n": gs.Integer(0, 9)}

    def f(x):
        return gs.Outcome(-((np.log10(x["rate"]) + 3) ** 2) - x["n"] / 3, [1 - x["n"]])

    result = gs.maximize(f, space, algorithm=gs.DE(population=10), max_evals=400, seed=1)
    assert list(result.importance) == ["rate", "n", "idle"]
    assert result.importance["idle"] < 0.01
    top, frame = result.top(), result.to_frame()
    assert (top[0].x, len(top)) == (result.x, 10)
    distinct = frame[frame["feasible"]].drop_duplicates(list(space))
    assert [one.fun for one in top] == distinct["fun"].nlargest(10).tolist()
