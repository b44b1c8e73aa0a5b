"""Equalities, SciPy's constraints, and the repair that meets them."""

import asyncio
import gc
import weakref

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import Bounds, LinearConstraint, NonlinearConstraint

import geospiza as gs
from tests.contract.cases import Recorder

DE, BOX = gs.DE(population=10), gs.Real(1, 5, size=4)


def hock_schittkowski_71(x):
    return x[0] * x[3] * x[:3].sum() + x[2]


@pytest.mark.parametrize(
    "options",
    [
        {"constraints": lambda x: 25 - x.prod(), "equalities": lambda x: x @ x - 40},
        {"constraints": [lambda x: 25 - x.prod(), lambda x: abs(x @ x - 40) - 1e-6]},
        {"constraints": NonlinearConstraint(lambda x: [x.prod(), x @ x], [25, 40], [np.inf, 40])},
        {
            "constraints": [
                {"type": "ineq", "fun": lambda x: x.prod() - 25},
                {"type": "eq", "fun": lambda x, radius: x @ x - radius, "args": (40,)},
            ]
        },
    ],
)
def test_every_form_of_an_equality_is_met(options):
    f = Recorder(hock_schittkowski_71)
    result = gs.minimize(f, BOX, algorithm=DE, max_evals=400, seed=1, **options)
    assert result.fun == pytest.approx(17.014, rel=0.01)
    assert all(abs(x @ x - 40) <= 1e-6 and x.prod() >= 25 for x in f.xs)


@pytest.mark.parametrize("vectorized", [False, True])
def test_linear_constraints_and_bounds(vectorized):
    constraints = LinearConstraint(np.ones(4), 9, 9), Bounds(1, [5, 5, 5, 3])
    options = {"constraints": constraints, "vectorized": vectorized, "max_evals": 400, "seed": 1}
    result = gs.maximize(lambda x: x @ [1, 2, 3, 4], BOX, algorithm=DE, **options)
    assert result.x == pytest.approx([1, 1, 4, 3], abs=0.05)


@pytest.mark.parametrize(("gap", "feasible"), [(-9e-7, True), (2e-6, False), (np.nan, False)])
def test_an_outcomes_equality_holds_within_a_millionth(gap, feasible):
    result = gs.minimize(lambda x: gs.Outcome(1, equalities=[gap]), BOX, algorithm=DE, max_evals=2)
    assert result.feasible is feasible


@pytest.mark.parametrize(
    ("wrong", "words"),
    [
        ({"constraints": LinearConstraint([1, 1], 0, 1)}, "2 columns, for 4"),
        ({"constraints": {"type": "equal", "fun": sum}}, "type"),
        ({"equalities": [3]}, r"equalities\[0\]"),
        ({"equalities": lambda x: x[0] == 1}, "a - b"),
    ],
)
def test_a_wrong_constraint_is_named(wrong, words):
    with pytest.raises((TypeError, ValueError), match=words):
        gs.minimize(pytest.fail, BOX, algorithm=DE, **wrong)


def test_an_impossible_equality_ends_with_nothing_evaluated():
    result = gs.minimize(pytest.fail, BOX, algorithm=DE, equalities=np.sum, seed=1)
    assert (result.success, result.nfev) == (False, 0)


@pytest.mark.parametrize(
    ("f", "vectorized"),
    [
        (lambda x: np.ma.sqrt(x).mean() + 1, False),
        (lambda x: [np.ma.sqrt(x).mean() + 1], False),
        (lambda x: pd.NA if x[0] < 0 else x[0] + 1, False),
        (lambda x: gs.Outcome(x[0] + 1, -np.ma.sqrt(x)), False),
        (lambda x: np.ma.sqrt(x[:, 0]) + 1, True),
        (lambda x: pd.Series(x[:, 0] + 1, dtype="Float64").mask(x[:, 0] < 0), True),
    ],
)
def test_every_marker_of_no_value_is_one(f, vectorized):
    options = {"algorithm": DE, "max_evals": 300, "seed": 1, "vectorized": vectorized}
    assert 1 <= gs.minimize(f, gs.Real(-1, 1, size=1), **options).fun < 1.1


@pytest.mark.parametrize("workers", [1, 2])
def test_a_coroutine_is_awaited(workers):
    async def f(x):
        await asyncio.sleep(0)
        return 1 / 0 if x[0] > 4 else x[0]

    async def notebook():
        return gs.minimize(
            f, BOX, algorithm=DE, max_evals=30, seed=1, on_error="skip", workers=workers
        )

    result = asyncio.run(notebook())
    assert result.fun == result.x[0]
    assert "ZeroDivisionError" in result.failures[0].error


def test_a_skipped_failure_lets_go_of_its_locals():
    alive, most = weakref.WeakValueDictionary(), []

    def solve(x):
        mesh = alive[len(most)] = np.ones(3)
        most.append(len(alive))
        return mesh[int(x[0]) - 1]

    def f(x):
        try:
            return solve(x)
        except IndexError as error:
            raise RuntimeError("diverged") from error

    gc.disable()
    try:
        gs.minimize(f, BOX, algorithm=gs.GA(), max_evals=200, seed=1, on_error="skip")
    finally:
        gc.enable()
    assert max(most) == 1


def test_what_was_never_evaluated_does_not_outrank_what_was():
    def f(x):
        return gs.Outcome(x @ x, [1000 * (np.abs(x - 2).sum() - 1)])

    options = {"constraints": lambda x: x[0] + x[1] - 5, "max_evals": 400, "seed": 1}
    assert gs.minimize(f, gs.Real(-5, 5, size=4), algorithm=gs.CMAES(), **options).feasible
