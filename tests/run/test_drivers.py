import math
import pickle
import signal
import threading
import time

import numpy as np
import pytest
from scipy.optimize import Bounds

import geospiza as gs
from geospiza.evaluation import cache
from geospiza.results import journal
from tests.contract.cases import Recorder

REALS, GA = gs.Real(-5, 5, size=3), gs.GA(population=20)
with_each = pytest.mark.parametrize("algorithm", [None, GA], ids=["default", "GA"])


def sphere(x):
    return x @ x


@with_each
def test_a_target_of_twenty_ones(algorithm):
    result = gs.maximize(np.sum, gs.Binary(20), algorithm=algorithm, target=20, seed=1)
    assert result.x.all()
    assert "target" in result.message


@with_each
def test_five_bits_the_first_two_never_both_on(algorithm):
    options = {"constraints": lambda x: x[:2].sum() - 1, "max_evals": 300, "seed": 1}
    result = gs.maximize(np.sum, gs.Binary(5), algorithm=algorithm, **options)
    assert (result.fun, result.feasible, result.x[:2].sum()) == (4, True, 1)


@with_each
def test_four_integers_reach_their_upper_bound(algorithm):
    result = gs.maximize(np.sum, gs.Integer(0, 3, 4), algorithm=algorithm, max_evals=999, seed=1)
    assert result.fun == 12


@with_each
def test_huge_integers_are_exact(algorithm):
    f = Recorder(lambda x: np.abs(x - (2**53 + 3)).sum())
    space = gs.Integer(2**53 + 1, 2**53 + 5, size=10)
    assert gs.minimize(f, space, algorithm=algorithm, target=0, seed=1).fun == 0
    assert set(np.ravel(f.xs).tolist()) == set(range(2**53 + 1, 2**53 + 6))
    wide = gs.minimize(
        lambda n: abs(n - 123456789012),
        gs.Integer(0, 10**12),
        algorithm=algorithm,
        target=0,
        seed=1,
    )
    assert wide.x == 123456789012


@with_each
def test_with_no_rule_a_run_stops_by_itself(algorithm):
    result = gs.minimize(lambda x: 1.0, REALS, algorithm=algorithm)
    assert result.nfev < 16_000
    assert "Converged" in result.message


def test_the_default_budget_bounds_a_run_that_keeps_improving():
    f = Recorder(lambda x: -len(f.xs))
    result = gs.minimize(f, gs.Real(0, 1), algorithm=GA)
    assert result.nfev == 12_000
    assert "default budget" in result.message


def test_patience_counts_generations_without_improvement():
    result = gs.minimize(lambda x: 1.0, REALS, algorithm=GA, patience=4)
    assert (result.nit, result.nfev) == (5, 100)


def test_max_time_cuts_a_generation_short():
    result = gs.minimize(lambda x: time.sleep(0.02) or 1.0, REALS, algorithm=GA, max_time=0.03)
    assert 1 <= result.nfev <= 2
    assert "max_time" in result.message


def test_a_callback_sees_each_generation_and_only_true_stops():
    seen = []

    def callback(result):
        seen.append(result)
        return result.nit == 4 or 17

    result = gs.minimize(sphere, REALS, algorithm=GA, callback=callback, seed=1)
    assert [one.nfev for one in seen] == [20, 40, 60, 80]
    assert "callback" in result.message
    assert len(seen[0].history) == 1 < len(result.history)


@with_each
def test_a_run_with_nothing_new_stops_and_says_so(algorithm):
    options = {"algorithm": algorithm, "max_evals": 99, "seed": 1}
    spent = gs.minimize(float, gs.Integer(1, 5), cache=True, **options)
    assert (spent.nfev, spent.success) == (5, True)
    barred = gs.minimize(float, gs.Integer(1, 5), constraints=[lambda n: 1], **options)
    assert (barred.nfev, barred.success, barred.x) == (0, False, None)
    assert all("nothing new" in result.message for result in (spent, barred))


@pytest.mark.parametrize(
    ("space", "count"),
    [
        (gs.Encoded(gs.Integer(0, 4), bits=3), 5),
        (gs.Permutation("aab"), 3),
        (gs.Choice([1, 1, 2]), 2),
    ],
)
def test_the_cache_knows_one_solution_under_several_genomes(space, count):
    assert gs.minimize(lambda x: 0, space, algorithm=gs.GA(), cache=True, seed=1).nfev == count


def test_a_full_cache_forgets_but_never_lies(monkeypatch):
    monkeypatch.setattr(cache, "CACHE_SIZE", 256)
    options = {"algorithm": gs.GA(population=50, trace=True), "max_generations": 60, "seed": 1}
    result = gs.minimize(np.sum, gs.Integer(0, 999, size=3), cache=True, **options)
    assert result.nfev > 600
    for table in (generation.population() for generation in result.trace):
        assert list(map(np.sum, table["x"])) == table["objective"].tolist()


def test_a_retry_can_succeed():
    f = Recorder(lambda x: 1 / 0 if len(f.xs) in (3, 7) else sphere(x))
    result = gs.minimize(f, REALS, algorithm=GA, retries=1, max_evals=50, seed=1)
    assert np.array_equal([f.xs[2], f.xs[6]], f.xs[20:22])
    assert (result.nfev, result.failures) == (50, [])


@pytest.mark.parametrize("returned", [None, "1.5", [1, 2], np.ones(3), 1j, {"cost": 1}])
def test_a_wrong_return_is_an_error_even_when_skipping(returned):
    with pytest.raises((TypeError, ValueError), match="objective"):
        gs.minimize(lambda x: returned, REALS, algorithm=GA, on_error="skip")


def test_the_message_tells_of_failures_that_last_to_the_end():
    calls = iter(range(99))
    options = {"algorithm": gs.GA(population=10), "max_evals": 60, "on_error": "skip"}
    result = gs.minimize(lambda x: 1 / (next(calls) < 50), REALS, **options)
    assert result.message.endswith("max_evals. The last 10 solutions all failed.")


@pytest.mark.parametrize("returned", [2, True, np.float32(2), np.array(2.0), np.array([2]), 10**30])
def test_any_real_number_will_do(returned):
    result = gs.minimize(lambda x: returned, REALS, algorithm=GA, max_evals=2)
    assert result.fun == float(np.ravel(returned)[0])


@pytest.mark.parametrize("verdict", [lambda x: x[0] < 1, lambda x: x < 1, lambda x: [True]])
def test_a_constraint_that_answers_true_or_false_is_refused(verdict):
    with pytest.raises(TypeError, match="a - b"):
        gs.minimize(sphere, REALS, algorithm=GA, constraints=verdict)
    with pytest.raises(TypeError, match="a - b"):
        gs.minimize(lambda x: gs.Outcome(1, verdict(x)), REALS, algorithm=GA)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("max_eval", 5),
        ("max_evals", 2.5),
        ("max_generations", 0),
        ("max_time", -1),
        ("target", math.nan),
        ("patience", "long"),
        ("seed", 1.5),
        ("workers", 0),
        ("retries", -1),
        ("algorithm", gs.GA),
        ("constraints", {"type": "ineq"}),
        ("initial", 3),
        ("callback", 3),
        ("progress", "yes"),
        ("cache", "disk"),
    ],
)
def test_a_wrong_argument_is_named(name, value):
    with pytest.raises((TypeError, ValueError), match=name):
        gs.minimize(lambda x: pytest.fail("evaluated"), REALS, **{name: value})


@pytest.mark.parametrize(
    "space", [[(0, 1), (2, 3)], np.array([[0, 1], [2, 3]]), Bounds([0, 2], [1, 3])]
)
def test_bounds_as_scipy_takes_them(space):
    result = gs.maximize(np.sum, space, algorithm=GA, max_evals=2000, seed=1)
    assert result["x"].tolist() == [1, 3]


def test_vectorised_chunks_and_results_do_not_depend_on_workers():
    def run(workers):
        f = Recorder(lambda x: gs.Outcome(x["a"] @ [1, 2] + x["n"], [x["n"] - 5], {"n": x["n"]}))
        result = gs.maximize(
            f,
            {"a": gs.Real(0, 1, 2), "n": gs.Integer(0, 9)},
            algorithm=gs.GA(population=400),
            constraints=lambda x: x["a"] - 0.99,
            vectorized=True,
            workers=workers,
            max_evals=3000,
            seed=1,
        )
        assert result.info["n"] == result.x["n"] == 5
        assert result.x["a"].max() <= 0.99
        return result.history.tolist(), sorted(len(x["n"]) for x in f.xs)

    threads = threading.active_count()
    assert run(1) == run(3)
    assert threading.active_count() <= threads


@pytest.mark.parametrize("f", [np.sum, lambda x: x, lambda x: x.sum(axis=0)])
def test_a_vectorised_objective_of_the_wrong_shape(f):
    with pytest.raises(ValueError, match="a row for each solution"):
        gs.minimize(f, REALS, algorithm=GA, vectorized=True)


@pytest.mark.parametrize("workers", [1, 2])
def test_ctrl_c_in_a_compiled_run(workers):
    problem = gs.problems.rastrigin(300)
    options = {"algorithm": gs.GA(), "workers": workers}
    gs.minimize(problem.objective, problem.space, max_evals=9000, **options)
    timer = threading.Timer(0.5, signal.raise_signal, [signal.SIGINT])
    timer.start()
    with pytest.raises(KeyboardInterrupt) as caught:
        gs.minimize(problem.objective, problem.space, max_time=60, **options)
    assert problem.objective(caught.value.result.x) == pytest.approx(caught.value.result.fun)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_the_frame_has_each_evaluation_by_name():
    f = Recorder(lambda x: gs.Outcome(x["fun"], info={"twice": 2 * x["fun"]}))
    space = {"fun": gs.Real(0, 1), "on": gs.Binary(2), "by": {"way": gs.Choice("ab")}}
    result = pickle.loads(pickle.dumps(gs.minimize(f, space, algorithm=GA, max_evals=50)))
    frame = result.to_frame()
    names = ["x.fun", "on[0]", "on[1]", "by.way", "generation", "fun", "feasible", "info.twice"]
    assert (list(frame), list(frame.index)) == (names, list(range(1, 51)))
    assert frame["fun"].tolist() == frame["x.fun"].tolist() == [x["fun"] for x in f.xs]
    assert result.info == {"twice": 2 * result.fun}


def test_the_journal_is_bounded_and_ends_at_the_best(monkeypatch):
    monkeypatch.setattr(journal, "_MOST_ROWS", 10)
    f = Recorder(lambda x: -len(f.xs))
    result = gs.minimize(f, REALS, algorithm=GA, max_evals=2000)
    assert len(result.history) <= 10
    assert len(result.to_frame()) <= 20
    assert result.to_frame()["fun"].iloc[-1] == result.history.fun[-1] == result.fun == -2000


@pytest.mark.parametrize("progress", [True, False, None])
def test_the_bar_goes_to_standard_error_and_only_when_wanted(capsys, progress):
    gs.minimize(lambda x: print("hi") or 7, REALS, algorithm=GA, max_evals=1, progress=progress)
    printed = capsys.readouterr()
    assert printed.out == "hi\n"
    assert ("1 evaluation, best 7" in printed.err) == bool(progress)


def test_a_log_has_a_line_at_each_improvement(capsys):
    result = gs.minimize(sphere, REALS, algorithm=GA, max_evals=400, seed=1, progress="log")
    bests = [float(line.split()[-1]) for line in capsys.readouterr().err.splitlines()]
    assert bests == pytest.approx(result.history.fun.tolist())


def test_info_outlasts_a_reused_work_array():
    work, log = np.zeros(3), {}

    def f(x):
        work[:], log["first"] = x, [x[0]]
        return gs.Outcome(x @ x, info={"work": work, "log": log})

    result = gs.minimize(f, gs.Real(-1, 2, size=3), algorithm=GA, max_evals=200, seed=1)
    assert result.info["work"].tolist() == result.x.tolist()
    assert result.info["log"] == {"first": [result.x[0]]}


def test_a_value_that_is_no_number_names_its_solution():
    with pytest.raises(TypeError, match="not None") as caught:
        gs.minimize(lambda n: None if n == 7 else n, gs.Integer(0, 9), constraints=None, seed=1)
    assert "7" in caught.value.__notes__[0]


def test_a_result_reads_as_a_dict():
    result = gs.minimize(abs, gs.Integer(-2, 2), seed=1)
    assert "x" in result
    assert dict(result).items() >= {"x": 0, "fun": 0, "nfev": 5 + 2, "success": True}.items()


@pytest.mark.parametrize(("name", "hint"), [("maxiter", "max_generations"), ("args", "partial")])
def test_an_argument_of_scipys_gets_its_counterpart(name, hint):
    with pytest.raises(TypeError, match=hint):
        gs.minimize(np.sum, REALS, **{name: 5})


def test_a_limit_in_generations_gives_the_default_more_than_a_call_each():
    assert gs.minimize(sphere, REALS, max_generations=3, seed=1).nfev >= 48
