"""The fused loop with a Python objective. A callback rules it out, and so gives the reference."""

import itertools
import sys

import numpy as np
import pytest

import geospiza as gs
from geospiza import operators as op
from geospiza.results import journal
from geospiza.run import fused_loop

SPACE, GA = gs.Real(-5, 5, size=6), gs.GA(population=11)
STEPWISE = {"callback": lambda result: None}


@pytest.fixture(autouse=True, params=[0, np.inf], ids=["in Python", "in a kernel"])
def fused_calls(monkeypatch, request):
    """Start the fused loop however busy the machine, and fail a test in which it never ran."""
    calls, real = [], fused_loop._BoundLoop.run
    monkeypatch.setattr(journal, "_MOST_ROWS", 100)
    monkeypatch.setattr(fused_loop, "_SLOWEST_GENERATION_SECONDS", np.inf)
    monkeypatch.setattr(fused_loop, "_SLOWEST_PYTHON_CALL_SECONDS", request.param)
    monkeypatch.setattr(fused_loop._BoundLoop, "run", lambda *of: (calls.append(1), real(*of)))
    yield
    assert calls


def summary(result):
    counts = result.nfev, result.nit, len(result.failures)
    return repr((result.x, result.info, counts, result.message, result.history))


def bowl(x):
    return ((x - 1) ** 2).sum(axis=-1)


def partly_nan(x):
    return np.nan if x[0] > 1 else bowl(x)


def sometimes_constrained(x):
    return gs.Outcome(bowl(x), constraints=[x[0] - 0.5]) if x[0] > 0 else bowl(x)


def late_failure(x):
    return bowl(x) if bowl(x) > 0.05 else 1 // 0


def late_info(x):
    return gs.Outcome(bowl(x), info={"first": x[0]}) if bowl(x) < 0.05 else bowl(x)


@pytest.mark.parametrize(
    ("f", "options"),
    [
        (bowl, {"max_evals": 2001}),
        (bowl, {"max_generations": 150, "vectorized": True}),
        (bowl, {"target": 0.05}),
        (bowl, {"patience": 60, "max_evals": 5000}),
        (bowl, {"max_evals": 2000, "algorithm": gs.GA(population=11, selection=op.Roulette())}),
        (bowl, {"max_evals": 2000, "algorithm": gs.DE(population=10, strategy="rand1bin")}),
        (partly_nan, {"max_evals": 2000}),
        (late_failure, {"max_evals": 3000, "on_error": "skip", "retries": 1}),
        (sometimes_constrained, {"max_evals": 2000}),
        (late_info, {"max_evals": 3000}),
    ],
)
def test_the_fused_loop_makes_the_stepwise_run(f, options):
    options = {"algorithm": GA, "seed": 1} | options
    fused = gs.minimize(f, SPACE, **options)
    assert summary(fused) == summary(gs.minimize(f, SPACE, **options, **STEPWISE))


@pytest.mark.parametrize("f", [bowl, partly_nan, sometimes_constrained])
def test_the_fused_loop_keeps_the_first_evaluations_as_steps_do(f):
    options = {"algorithm": GA, "max_evals": 2000, "seed": 1}
    frame = gs.minimize(f, SPACE, **options).to_frame()
    assert frame.index[:100].tolist() == list(range(1, 101))
    assert frame.equals(gs.minimize(f, SPACE, **options, **STEPWISE).to_frame())


@pytest.mark.parametrize("kind", [ValueError, StopIteration, KeyboardInterrupt])
def test_an_exception_in_the_fused_loop_keeps_every_evaluation(kind):
    outcomes = []
    for options in {}, STEPWISE:
        calls = itertools.count(1)

        def f(x, calls=calls):
            if (call := next(calls)) == 1000:
                raise kind
            return -call

        with pytest.raises(kind) as caught:
            gs.minimize(f, SPACE, algorithm=GA, max_evals=5000, seed=1, **options)
        assert caught.value.result.fun == -999
        outcomes.append((getattr(caught.value, "__notes__", None), summary(caught.value.result)))
    assert outcomes[0] == outcomes[1]


def test_the_fused_loop_stops_when_time_is_up(monkeypatch):
    calls = []
    monkeypatch.setattr("geospiza.core.clock.work_time", lambda: len(calls))
    result = gs.minimize(lambda x: calls.append(x) or 0.0, SPACE, algorithm=GA, max_time=1000)
    assert (result.nfev, len(calls), result.message) == (1000, 1000, "Reached max_time.")


def test_thinned_improvements_are_those_of_single_steps():
    histories = []
    for options in {}, STEPWISE:
        falling = itertools.count(0, -1)
        f = lambda x, falling=falling: next(falling)  # noqa: E731
        histories.append(gs.minimize(f, SPACE, algorithm=GA, max_evals=4000, **options).history)
    assert len(histories[0]) <= 100
    assert histories[0].tolist() == histories[1].tolist()


@pytest.mark.parametrize("keep", [lambda x: x, lambda x: x[1:], memoryview, np.copy])
def test_the_objective_may_begin_to_keep_its_argument(keep):
    kept, copies, calls = [], [], itertools.count()

    def f(x):
        if next(calls) >= 500:
            kept.append(keep(x))
            copies.append(x[-1])
        return bowl(x)

    options = {"algorithm": GA, "max_evals": 2000, "seed": 1}
    assert summary(gs.minimize(f, SPACE, **options)) == summary(gs.minimize(bowl, SPACE, **options))
    assert [x[-1] for x in kept] == copies


@pytest.mark.parametrize(
    "alter",
    [
        lambda x: x.fill(9),
        lambda x: x.resize(2, 3),
        lambda x: x.setflags(write=False),
    ],
)
def test_the_objective_may_alter_its_argument(alter):
    calls = itertools.count()

    def f(x):
        assert (x.shape, x.flags.writeable) == ((6,), True)
        value = bowl(x)
        if next(calls) >= 500:
            alter(x)
        return value

    options = {"algorithm": GA, "max_evals": 2000, "seed": 1}
    assert summary(gs.minimize(f, SPACE, **options)) == summary(gs.minimize(bowl, SPACE, **options))


@pytest.mark.parametrize("kind", [float, int, np.float32, np.int8, bool, np.array])
def test_every_kind_of_number_is_read_and_let_go(kind):
    calls, value = itertools.count(1), kind(-100)
    f = lambda x: value if next(calls) == 500 else 1234.5  # noqa: E731
    references = sys.getrefcount(value)
    result = gs.minimize(f, SPACE, algorithm=GA, max_evals=2000)
    assert (result.fun, result.history.nfev[-1], result.nfev) == (value, 500, 2000)
    assert kind not in (float, int, np.float32) or sys.getrefcount(value) == references


@pytest.mark.parametrize(("value", "kind"), [(None, TypeError), (10**400, OverflowError)])
def test_a_value_that_is_no_float_is_refused_at_once(value, kind):
    calls = itertools.count(1)
    with pytest.raises(kind) as caught:
        gs.minimize(lambda x: value if next(calls) == 500 else 0.0, SPACE, algorithm=GA)
    assert (next(calls), caught.value.result.nfev) == (501, 499)
