import moocore
import numba
import numpy as np
import pytest

import geospiza as gs
from geospiza.results import archive

SPACE = gs.Real(0, 1, size=3)


def plain(x):
    return x[0], x[1] + x[2] - x[0] * x[0]


def run(f=plain, directions=("min", "min"), space=SPACE, **options):
    options = {"max_evals": 600, "seed": 1, "algorithm": gs.NSGA2(population=20)} | options
    return gs.pareto(f, space, directions, **options)


@pytest.mark.parametrize(
    ("f", "vectorized"),
    [
        (lambda x: list(plain(x)), False),
        (lambda x: np.array(plain(x)), False),
        (lambda x: gs.Outcome(plain(x)), False),
        (lambda x: plain(x.T), True),
        (lambda x: [plain(row) for row in x], True),
        (lambda x: np.column_stack(plain(x.T)), True),
        (lambda x: gs.Outcome(plain(x.T), [-x[:, 0]]), True),
        (numba.njit(plain), False),
        (numba.njit(lambda x: np.array([x[0], x[1] + x[2] - x[0] * x[0]])), False),
    ],
)
def test_every_form_of_objective_gives_the_same_front(f, vectorized):
    assert run(f, vectorized=vectorized).fun.tolist() == run().fun.tolist()


def test_a_compiled_objective_may_mix_counts_and_reals():
    front = run(numba.njit(lambda x: (int(4 * x[0]), 1 - x[0])))
    assert front.fun.tolist() == [[int(4 * x[0]), 1 - x[0]] for x in front.x]


@pytest.mark.parametrize(
    ("f", "vectorized"),
    [
        (lambda x: 1.0, False),
        (lambda x: x, False),
        (lambda x: x, True),
        (lambda x: x[:, 0], True),
        (numba.njit(lambda x: x), False),
        (numba.njit(lambda x: 1.0), False),
    ],
)
def test_the_wrong_number_of_values_is_never_skipped(f, vectorized):
    with pytest.raises((TypeError, ValueError), match="objective must return"):
        run(f, vectorized=vectorized, on_error="skip")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"directions": "min"}, "directions"),
        ({"directions": 2}, "directions"),
        ({"directions": ["min"]}, "minimize takes one"),
        ({"directions": ["min", "maks"]}, r"directions\[1\] must be"),
        ({"target": 0}, "target"),
        ({"max_eval": 5}, "did you mean 'max_evals'"),
        ({"algorithm": gs.GA()}, "one objective"),
    ],
)
def test_a_wrong_argument_is_named(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        run(lambda x: 1 / 0, **options)


def staircase(**options):
    def f(x):
        n = x["n"]
        return gs.Outcome((n, n * (6 - n)), info={"twice": 2 * n})

    starts = [{"n": n} for n in (3, 5, 1, 2)]
    return run(f, ("min", "max"), {"n": gs.Integer(1, 6)}, initial=starts, **options)


def test_hypervolume_follows_the_directions():
    # Under (1, 5), (2, 8) and (3, 9), from a yield of 4 and up to a cost of 4.
    assert staircase().hypervolume([4, 4]) == 1 + 4 + 5
    assert staircase().hypervolume([1, 4]) == 0
    with pytest.raises(ValueError, match="reference must be 2"):
        staircase().hypervolume(4)


def test_the_table_and_infos_follow_the_rows():
    front = staircase()
    frame = front.to_frame()
    assert front.x == [{"n": 1}, {"n": 2}, {"n": 3}]
    assert front.info == [{"twice": 2}, {"twice": 4}, {"twice": 6}]
    assert frame.index.tolist() == [3, 4, 1]
    assert frame[["n", "fun[1]", "info.twice"]].values.tolist() == [[1, 5, 2], [2, 8, 4], [3, 9, 6]]
    assert front.history.fun[-1].tolist() == [1, 9]
    assert "size: 3" in repr(front)


def test_an_empty_front_still_answers():
    front = run(constraints=lambda x: 1.0, max_generations=3)
    assert (len(front), len(front.to_frame()), len(front.history)) == (0, 0, 0)
    assert front.hypervolume([1, 1]) == 0
    assert "constraints" in repr(front)


def test_patience_counts_from_the_last_new_trade_off():
    assert staircase(patience=3).nit == 1 + 3


def test_a_front_given_to_a_callback_stays_as_it_was():
    fronts = []
    run(callback=fronts.append, max_evals=2000)
    assert fronts[4].fun.tolist() == run(max_evals=100).fun.tolist()


@pytest.mark.parametrize("objectives", [2, 3, 5])
def test_a_long_run_keeps_exactly_the_non_dominated(objectives):
    seen = []

    def f(x):
        seen.append(x[:, :objectives] / (0.1 + x[:, :objectives].sum(1, keepdims=True)) + x[:, -1:])
        return seen[-1]

    options = {"vectorized": True, "max_evals": 8000, "algorithm": None}
    front = run(f, ["min"] * objectives, gs.Real(0.1, 1, size=6), **options)
    expected = moocore.filter_dominated(np.concatenate(seen))
    assert front.fun.tolist() == sorted(expected.tolist())


def test_a_front_past_the_limit_is_thinned_evenly(monkeypatch):
    monkeypatch.setattr(archive, "MOST_SOLUTIONS", 200)
    options = {"algorithm": gs.RandomSearch(), "max_evals": 20_000, "initial": [0, 1]}
    front = run(lambda x: (x**3, -(x**3)), space=gs.Real(0, 1), vectorized=True, **options)
    assert 150 < len(front) <= 200
    assert "thinned" in front.message
    assert (front.x[0], front.x[-1]) == (0, 1)
    assert np.diff(front.fun[:, 0]).max() < 0.03
