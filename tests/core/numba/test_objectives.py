"""Users' Numba functions, in each of the forms that Numba offers."""

import functools
import os
import pickle
import subprocess
import sys

import numba
import numpy as np
import pytest

import geospiza as gs
from geospiza.core.numba.objectives import forget_unpickled, warm_up

SPACE, OPTIONS = gs.Real(-5, 5, size=2), {"algorithm": gs.GA(population=20), "seed": 1}
GOAL = 1.0


def distance(x):
    return abs(x[0] - GOAL)


def shifted(x, shift=1.0):
    return abs(x[0] - shift)


def search(f, **options):
    return gs.minimize(f, SPACE, **OPTIONS | {"max_evals": 200} | options)


@pytest.mark.parametrize(
    "make",
    [
        lambda: numba.njit("float64(float64[:])")(distance),
        lambda: numba.njit(shifted),
        lambda: numba.jit(forceobj=True)(distance),
        lambda: functools.partial(numba.njit(shifted), shift=1.0),
        lambda: numba.cfunc("float64(float64[:])")(distance),
    ],
    ids=["signature", "default", "forceobj", "partial", "cfunc"],
)
def test_each_form_gives_the_run_that_python_gives(make):
    f = make()
    warm_up(f, np.zeros(2))
    compiled = list(getattr(getattr(f, "func", f), "signatures", []))
    assert search(f).history.tolist() == search(distance).history.tolist()
    f(np.zeros(2))
    assert getattr(getattr(f, "func", f), "signatures", []) == compiled


@pytest.mark.parametrize("f", [lambda *given: abs(given[0][0] - 1), lambda x, *rest: abs(x[0] - 1)])
def test_variable_arguments_are_passed(f):
    assert search(numba.njit(f)).history.tolist() == search(distance).history.tolist()


def test_a_signature_that_does_not_fit_is_explained():
    with pytest.raises(TypeError, match="No signature of f takes"):
        search(numba.njit("int64(int64[:])")(lambda x: x[0]), on_error="skip")


def test_recompiled_code_is_the_code_that_runs(monkeypatch):
    f = numba.njit(distance, inline="always")
    assert search(f).x[0] == pytest.approx(1, abs=0.1)
    monkeypatch.setitem(globals(), "GOAL", 3.0)
    assert (result := search(f)).fun == f(result.x) == abs(result.x[0] - 1)
    f.recompile()
    assert search(f).x[0] == pytest.approx(3, abs=0.1)


def test_a_worker_can_forget_what_it_unpickled():
    f = numba.njit(lambda x: x)
    packed = pickle.dumps(f)
    forget_unpickled()
    assert pickle.loads(packed) is not f


def test_an_inlined_division_by_zero_is_a_failure():
    f = numba.njit(lambda n: -1 / n, inline="always")
    result = gs.minimize(f, gs.Integer(0, 9), max_evals=100, on_error="skip", **OPTIONS)
    assert (result.x, result.fun) == (1, -1)
    assert result.failures


def test_compiling_in_every_call_counts_against_max_time():
    def f(x):
        shift = x[1]
        return numba.njit(lambda value: value + shift)(x[0])

    # No compile takes under a millisecond, and only the first is excused.
    assert search(f, max_time=0.02, max_evals=40).nfev <= 21


def run(code, **environment):
    start = "import numba, numpy as np, geospiza as gs\n"
    subprocess.run([sys.executable, "-c", start + code], env=os.environ | environment, check=True)


def test_parallel_code_never_enters_the_workqueue_twice():
    code = """
@numba.njit(parallel=True)
def slow(x):
    total = 0.0
    for step in numba.prange(20_000):
        total += np.sin(step * x)
    return total

options = {"algorithm": gs.GA(population=100), "max_evals": 200, "workers": 2}
gs.minimize(lambda xs: [slow(x) for x in xs], gs.Real(0, 1), vectorized=True, **options)
gs.minimize(slow, gs.Real(0, 1), **options)
"""
    run(code, NUMBA_THREADING_LAYER="workqueue")


def test_with_jit_disabled_only_the_users_function_is_python():
    code = """
calls = []
f = numba.njit(lambda x: calls.append(x) or x[0])
gs.minimize(f, gs.Real(0, 1, size=2), algorithm=gs.GA(population=20), max_evals=40)
assert len(calls) == 40

from geospiza.core.jit import kernel
from geospiza.core.random import below
assert kernel(cache=False)(lambda stream: below(stream, 1) + stream.size)(np.ones(1, "u8")) == 1
assert not numba.extending.is_jitted(numba.njit(lambda: 0))
"""
    run(code, NUMBA_DISABLE_JIT="1")
