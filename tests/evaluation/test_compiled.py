"""Compiled objectives: the loop, threads, and whole generations in the fused loop."""

import numba
import numpy as np
import pytest

import geospiza as gs
from geospiza import operators as op
from geospiza.run import fused_loop


@numba.njit
def valley(x):
    total = 0.0
    for gene in range(len(x)):
        total += (gene + 1) * (x[gene] - 0.3) ** 2
    x[0] = x[-1]  # The run must not notice.
    return total


@numba.njit
def fragile(x):
    if valley(x.copy()) < 1e-3:
        raise ValueError("too good")
    return valley(x)


@pytest.fixture
def fused_calls(monkeypatch):
    """The calls of the compiled loop. A busy machine must not talk the driver out of them."""
    calls, real = [], fused_loop._run_addressed
    monkeypatch.setattr(fused_loop, "_SLOWEST_GENERATION_SECONDS", np.inf)
    monkeypatch.setattr(fused_loop, "_SLOWEST_COMPILED_BATCH_SECONDS", np.inf)
    monkeypatch.setattr(
        fused_loop, "_run_addressed", lambda *given: (calls.append(1), real(*given))
    )
    return calls


def summary(result):
    return result.x.tolist(), result.nfev, result.nit, result.message, result.history.tolist()


REALS, GA = gs.Real(-5, 5, size=8), gs.GA(population=21)


@pytest.mark.parametrize(
    "stop",
    [
        {"max_evals": 10_010},
        {"max_generations": 333},
        {"patience": 70},
        {"target": 1e-3},
        {"max_evals": 9_000, "x0": np.ones(8)},
    ],
)
def test_the_fused_loop_makes_the_run_that_python_makes(fused_calls, stop):
    compiled = gs.minimize(valley, REALS, algorithm=GA, seed=1, **stop)
    assert fused_calls
    assert summary(compiled) == summary(
        gs.minimize(valley.py_func, REALS, algorithm=GA, seed=1, **stop)
    )


def test_the_fused_loop_maximises_in_one_buffer(fused_calls):
    options = {"algorithm": gs.GA(population=20, replacement=op.BestOfAll()), "seed": 2}
    compiled = gs.maximize(valley, REALS, max_evals=5000, **options)
    assert fused_calls
    assert summary(compiled) == summary(
        gs.maximize(valley.py_func, REALS, max_evals=5000, **options)
    )


def test_an_error_in_the_fused_loop_names_its_solution(fused_calls):
    errors = []
    for f in fragile, fragile.py_func:
        with pytest.raises(ValueError, match="too good") as caught:
            gs.minimize(f, REALS, algorithm=GA, max_evals=10**6, seed=1)
        errors.append((caught.value.__notes__, summary(caught.value.result)))
    assert fused_calls
    assert errors[0] == errors[1]


@pytest.mark.parametrize("workers", [1, 2])
def test_skipped_errors_match_python(workers, monkeypatch):
    monkeypatch.setattr("geospiza.evaluation.compiled._HANDOVER_SECONDS", 0)
    options = {"algorithm": GA, "max_evals": 20_000, "seed": 1, "on_error": "skip"}
    compiled = gs.minimize(fragile, REALS, workers=workers, **options)
    plain = gs.minimize(fragile.py_func, REALS, **options)
    assert summary(compiled) == summary(plain)
    assert len(compiled.failures) == len(plain.failures) > 0


@pytest.mark.parametrize(
    "space",
    [gs.Integer(-3, 300, size=4), gs.Binary(9), gs.Permutation(7), gs.Real(0.1, 9, 3, log=True)],
)
def test_each_numeric_space_arrives_as_its_own_type(space):
    options = {"algorithm": GA, "max_evals": 300, "seed": 1}
    compiled = gs.minimize(valley, space, **options)
    assert summary(compiled) == summary(gs.minimize(valley.py_func, space, **options))
    assert (numba.typeof(compiled.x),) in valley.signatures


def test_a_scalar_space_gives_a_scalar():
    result = gs.minimize(
        numba.njit(lambda n: abs(n - 7)), gs.Integer(0, 20), algorithm=GA, target=0
    )
    assert result.x == 7


@pytest.mark.parametrize(
    ("f", "space", "cause"),
    [
        (lambda x: x, REALS, "one number"),
        (lambda x: x.no_such_thing, REALS, "cannot compile"),
        (lambda x: 0.0, {"a": REALS}, "dict"),
    ],
)
def test_an_unusable_objective_is_explained(f, space, cause):
    with pytest.raises(TypeError, match=cause):
        gs.minimize(numba.njit(f), space, algorithm=GA, max_evals=10, on_error="skip")
