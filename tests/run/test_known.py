"""Results that are known beforehand cost no calls."""

import numpy as np
import pandas as pd
import pytest

import geospiza as gs
from geospiza.checkpoint.record import Record
from tests.contract.cases import Recorder

GA = gs.GA(population=10)
SPACE = {
    "rate": gs.Real(1e-3, 1, log=True),
    "fun": gs.Integer(1, 9, size=2),
    "law": {"shape": gs.Choice([abs, "7", None]), "order": gs.Permutation("abc")},
}


def cost(x):
    value = x["rate"] + x["fun"].sum() + x["law"]["order"].index("a")
    return gs.Outcome(value, [3 - x["fun"][0]], {"twice": 2 * value})


def run(f=cost, space=SPACE, **options):
    return gs.minimize(f, space, **{"algorithm": GA, "max_evals": 30, "seed": 1} | options)


@pytest.mark.parametrize("form", ["result", "frame", "csv", "checkpoint", "report", "pairs"])
def test_every_form_gives_the_old_best_for_free(form, tmp_path):
    old = run(f := Recorder(cost), checkpoint=tmp_path / "old.db")
    old.to_frame().assign(
        **{"law.shape": lambda t: t["law.shape"].map(lambda one: getattr(one, "__name__", one))}
    ).to_csv(tmp_path / "old.csv")
    known = {
        "result": old,
        "frame": old.to_frame(),
        "csv": tmp_path / "old.csv",
        "checkpoint": str(tmp_path / "old.db"),
        "report": pd.DataFrame(Record(tmp_path / "old.db").table()),
        "pairs": list(zip(f.xs, f.values, strict=True)),
    }[form]
    worse = Recorder(lambda x: 99.0)
    new = run(worse, SPACE | {"rate": gs.Real(1e-4, 2, log=True)}, known=known, seed=2)
    assert (repr(new.x), new.fun, new.info) == (repr(old.x), old.fun, old.info)
    assert new.nfev == len(worse.xs) == 30
    assert not set(map(repr, f.xs)) & set(map(repr, worse.xs))


@pytest.mark.parametrize("algorithm", [None, GA, gs.DE(population=10), gs.CMAES()])
def test_they_seed_the_search(algorithm):
    space, rng = gs.Real(-500, 500, size=6), np.random.default_rng(0)
    known = [(x, x @ x) for x in rng.normal(1, 1, (40, 6))]
    f = Recorder(lambda x: x @ x)
    result = run(f, space, algorithm=algorithm, known=known, max_evals=60)
    assert result.fun <= min(value for _, value in known)
    assert min(f.values) < min(run(f, space, algorithm=gs.RandomSearch()).fun, 1e5)


def test_rows_outside_the_space_or_the_constraints_never_win():
    known = [(5.0, -9), (0.9, -5), (0.5, -1), (0.4, None), (0.3, gs.Outcome(-7, [1]))]
    result = run(abs, gs.Real(0, 1), known=known, constraints=lambda x: x - 0.8)
    assert (result.x, result.fun, result.failures, result.history.nfev[0]) == (0.5, -1, [], 0)


def test_a_new_or_a_dropped_parameter_needs_its_value():
    known = [({"a": 0.5, "old": 1}, -1), ({"a": 0.6, "old": 2}, -2)]
    space = {"a": gs.Real(0, 1), "new": gs.Integer(0, 9)}
    for fixed, named in ({"old": 1}, "'new'"), ({"new": 3}, "'old'"):
        with pytest.raises(ValueError, match=rf"known\[0\].*fixed=\{{{named}"):
            run(lambda x: 0, space, known=gs.Known(known, fixed=fixed))
    result = run(lambda x: 0, space, known=gs.Known(known, fixed={"new": 3, "old": 1}))
    assert result.x == {"a": 0.5, "new": 3}


@pytest.mark.parametrize("row", [("a", 1), (np.nan, 1), (0.5, "high"), (0.5, [1, 2]), 0.5])
def test_a_bad_row_is_named(row):
    with pytest.raises((TypeError, ValueError), match=r"known\[1\]"):
        run(pytest.fail, gs.Real(0, 1), known=[(0.1, 1), row])


def test_a_lab_sheet_may_have_its_own_names_and_rows_to_fill_in():
    sheet = pd.DataFrame({"heat": [1.0, 2.0, 3.0], "yield": [-5, -7, None], "by": list("abc")})
    space = {"heat": gs.Real(0, 9)}
    with pytest.raises(ValueError, match="values="):
        run(pytest.fail, space, known=sheet)
    result = run(lambda x: 0, space, known=gs.Known(sheet, values="yield"))
    assert (result.x, result.info, len(result.to_frame())) == ({"heat": 2.0}, {"by": "b"}, 32)


def test_a_front_takes_a_front():
    options = {"algorithm": gs.NSGA2(population=10), "max_evals": 30}
    old = gs.pareto(lambda x: (x, 1 - x), gs.Real(0, 1), ("min", "min"), seed=1, **options)
    for known in old, old.to_frame():
        new = gs.pareto(lambda x: (9, 9), gs.Real(0, 2), ("min", "min"), known=known, **options)
        assert new.fun.tolist() == old.fun.tolist()


def test_a_checkpoint_keeps_them_and_takes_more(tmp_path):
    options = {"space": gs.Real(0, 1), "checkpoint": tmp_path / "run.db"}
    run(abs, known=[(0.5, -1)], **options, max_evals=20)
    unbroken = run(abs, gs.Real(0, 1), known=[(0.5, -1)])
    assert run(abs, **options).to_frame().equals(unbroken.to_frame())
    more = run(abs, known=[(0.5, -1), (0.6, -2)], **options, max_evals=40)
    assert (more.x, more.nfev, Record(options["checkpoint"]).nfev) == (0.6, 40, 40)
    assert run(abs, **options, max_evals=50).x == 0.6


def test_a_corrected_value_replaces_the_stored_one(tmp_path):
    options = {"space": gs.Real(0, 1), "checkpoint": tmp_path / "run.db"}
    assert run(abs, known=[(0.5, -1)], **options).x == 0.5
    assert run(abs, known=[(0.5, 1)], **options).x == run(abs, **options).x != 0.5


def test_an_infeasible_or_blank_row_never_wins(tmp_path):
    judged = pd.DataFrame({"x": [0.5], "fun": [-1], "feasible": [False]})
    blank = pd.DataFrame({"x": [0.6], "fun": [-1], "constraints[0]": [np.nan]})
    options = {"known": [judged, blank], "constraints": lambda x: x - 0.9}
    for _ in range(2):
        assert run(abs, gs.Real(0, 1), checkpoint=tmp_path / "run.db", **options).fun >= 0


def test_a_table_as_a_lab_keeps_it(tmp_path):
    space = {
        "heat": gs.Real(0, 9),
        "salt": gs.Choice(["Epsom", "sea"]),
        "lid": gs.Choice([True, False]),
    }
    text = "HEAT;Salt;lid;Loss;notes\n1,5;epsom;TRUE;-2,5;3 kg\n"
    text += "2;Sea;FALSE;failed;brûlé\n3;sea;TRUE;;4\n"
    (path := tmp_path / "lab.csv").write_text(text, encoding="cp1252")
    with pytest.raises(ValueError, match="table_options"):
        run(lambda x: 0, space, known=gs.Known(path, values="loss"))
    known = gs.Known(path, values="loss", table_options={"encoding": "cp1252"})
    result = run(lambda x: 0, space, known=known)
    assert (result.x, result.fun) == ({"heat": 1.5, "salt": "Epsom", "lid": True}, -2.5)
    assert result.to_frame().loc[:0, "heat"].tolist() == [1.5, 2]
