"""Objectives by name, directions left out, and picking from a front."""

import numba
import numpy as np
import pytest

import geospiza as gs
from geospiza.checkpoint.record import Record
from tests.contract.cases import Recorder

SPACE = gs.Real(0, 1, size=2)
NAMED = {"mass": "min", "range": "max"}
NSGA = gs.NSGA2(population=10)


def run(f, directions=None, space=SPACE, **options):
    options = {"algorithm": NSGA, "max_evals": 40, "seed": 1} | options
    return gs.pareto(f, space, directions, **options)


def pair(x):
    return x[0], x[0] ** 0.5 - x[1]


def triple(x):
    return x[0], 1 - x[0] + x[1], (x[1] - 0.5) ** 2


def by_name(x):
    return {"range": pair(x)[1], "mass": x[0]}


async def awaited_by_name(x):
    return gs.Outcome(by_name(x), [-1.0])


@pytest.mark.parametrize(
    ("f", "options"),
    [
        (pair, {}),
        (by_name, {}),
        (awaited_by_name, {}),
        (lambda x: by_name(x.T), {"vectorized": True}),
    ],
)
def test_values_may_come_in_order_or_by_name(f, options):
    front = run(f, NAMED, **options)
    assert front.fun == pytest.approx(run(pair, ("min", "max")).fun)
    assert (front.names, front.directions) == (("mass", "range"), ("min", "max"))
    assert np.array_equal(front["range"], front.fun[:, 1])


def test_names_are_in_tables_plots_and_checkpoints(tmp_path):
    space = {"mass": gs.Real(0, 1), "drag": gs.Real(0, 1)}
    front = run(lambda x: pair([*x.values()]), NAMED, space, checkpoint=tmp_path / "run.db")
    assert list(front.to_frame()) == ["x.mass", "drag", "generation", "mass", "range", "feasible"]
    assert front.plot().get_ylabel() == "range (max)"
    assert "range (max)" in front._repr_html_()
    assert Record(tmp_path / "run.db").names == ["mass", "range"]


def test_known_values_are_matched_by_name(tmp_path):
    old = run(pair, NAMED, checkpoint=tmp_path / "old.db")
    pairs = [(x, by_name(x)) for x in old.x]
    for known in old, old.to_frame(), tmp_path / "old.db", pairs:
        new = run(lambda x: (-9, 9), {"range": "max", "mass": "min"}, known=known, max_evals=1)
        assert np.array_equal(new.fun[::-1, ::-1], old.fun)


def test_a_wrong_name_ends_the_run_even_if_errors_are_skipped():
    f = Recorder(lambda x: {"mass": 1, "reach": 2})
    with pytest.raises(ValueError, match=r"keys \['mass', 'range'\], not \['mass', 'reach'\]"):
        run(f, NAMED, on_error="skip")
    assert len(f.xs) == 1


@pytest.mark.parametrize("f", [pair, triple])
@pytest.mark.parametrize("algorithm", [None, NSGA])
def test_without_directions_all_are_minimised_and_no_call_is_lost(f, algorithm):
    front = run(calls := Recorder(f), algorithm=algorithm, max_evals=15)
    assert front.nfev == len(calls.xs) == 15
    assert front.directions == ("min",) * len(calls.values[0])
    assert np.array_equal(
        front.fun, run(f, front.directions, algorithm=algorithm, max_evals=15).fun
    )


@pytest.mark.parametrize(
    ("f", "options"),
    [
        (numba.njit(triple), {}),
        (lambda x: triple(x.T), {"vectorized": True}),
        (lambda x: gs.Outcome(np.transpose(triple(x.T))), {"vectorized": True}),
        (triple, {"workers": 2}),
    ],
)
def test_every_kind_of_objective_is_counted(f, options):
    assert run(f, **options).fun == pytest.approx(run(triple, ["min"] * 3).fun)


def test_failures_before_the_first_values_are_counted_and_listed():
    f = Recorder(lambda x: triple(x) if len(f.xs) > 3 else 1 / 0)
    front = run(f, on_error="skip")
    assert (front.nfev, len(f.xs), len(front.failures), front.fun.shape[1]) == (40, 40, 3, 3)
    assert len({tuple(x) for x in f.xs[:10]}) == 10
    with pytest.raises(ZeroDivisionError) as caught:
        run(lambda x: 1 / 0)
    assert caught.value.result.nfev == 1
    with pytest.raises(ValueError, match="minimize takes one"):
        run(np.sum)


def test_a_checkpoint_or_known_results_show_the_number(tmp_path):
    old = run(triple, checkpoint=tmp_path / "run.db")
    assert [row.number for row in Record(tmp_path / "run.db").rows] == list(range(1, 41))
    resumed = run(triple, checkpoint=tmp_path / "run.db", max_evals=60)
    assert np.array_equal(resumed.fun, run(triple, max_evals=60).fun)
    for known in old, old.to_frame(), zip(old.x, old.fun, strict=True):
        assert np.array_equal(run(lambda x: (9, 9, 9), known=known, max_evals=1).fun, old.fun)


def front_of(values, directions=NAMED):
    known = list(enumerate(values))
    return run(
        lambda x: values[0], directions, gs.Integer(0, len(values)), known=known, max_evals=1
    )


BENT = [(1000, 1.0), (1100, 5.0), (1300, 9.0), (1700, 10.0), (2000, 11.0)]


@pytest.mark.parametrize(
    ("values", "options", "picked"),
    [
        (BENT, {}, 2),
        (BENT, {"weights": [1, 0]}, 0),
        (BENT, {"weights": {"range": 5}}, 4),
        (BENT, {"weights": {"range": 1, "mass": 3}}, 1),
        (BENT, {"reference": [1150, 4]}, 1),
        (BENT, {"reference": {"mass": 1650}}, 3),
        ([(k, k) for k in range(7)], {}, 3),
        ([(k, k**2) for k in range(11)], {}, 6),
        ([(0, -np.inf), *BENT], {}, 3),
        (BENT[:1], {}, 0),
    ],
)
def test_worked_picks(values, options, picked):
    front = front_of(values)
    pick = front.pick(**options)
    assert (pick.index, pick.x, tuple(pick.fun)) == (picked, picked, values[picked])
    assert front.x[pick] == picked


def test_a_concave_front_of_many_objectives_gives_a_balanced_pick():
    rows = np.random.default_rng(1).random((300, 4)) ** 3
    front = front_of(rows / np.linalg.norm(rows, axis=1, keepdims=True), ["min"] * 4)
    assert front.pick().fun.max() == pytest.approx(front.fun.max(axis=1).min())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": [1, 1], "reference": [0, 0]}, "not both"),
        ({"weights": [1, 2, 3]}, "weights must be 2 finite numbers"),
        ({"weights": [1, -1]}, "weights must be 0 or more"),
        ({"reference": {"mas": 1}}, "did you mean 'mass'"),
    ],
)
def test_a_bad_pick_is_refused(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        front_of(BENT).pick(**options)


def test_nothing_infeasible_is_picked():
    with pytest.raises(ValueError, match="nothing to pick"):
        run(lambda x: gs.Outcome(pair(x), [1.0]), NAMED).pick()
