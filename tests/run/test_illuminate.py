import json

import numpy as np
import pandas as pd
import pytest

import geospiza as gs
from geospiza.checkpoint import snapshot
from geospiza.checkpoint.record import Record
from geospiza.report.page import page

JOINTS, GRID = gs.Real(-np.pi, np.pi, size=6), [(-1, 1, 8), (-1, 1, 10)]
ALGORITHMS = pytest.mark.parametrize("algorithm", [gs.CMAMAE(), gs.MAPElites()], ids=["cma", "map"])


def arms(angles):
    headings = angles.cumsum(axis=-1)
    tips = np.stack([np.cos(headings).mean(axis=-1), np.sin(headings).mean(axis=-1)], axis=-1)
    return gs.Outcome(-angles.var(axis=-1), features=tips, info={"first": angles[..., 0]})


def run(f=arms, space=JOINTS, grid=GRID, **options):
    return gs.illuminate(f, space, grid, **{"max_evals": 400, "seed": 1} | options)


def assert_same(archive, other):
    for name in "x", "fun", "features":
        np.testing.assert_array_equal(getattr(archive, name), getattr(other, name))


@ALGORITHMS
@pytest.mark.parametrize("direction", ["min", "max"])
def test_each_cell_holds_the_best_that_fell_in_it(algorithm, direction):
    seen, sign = {}, 1 if direction == "max" else -1

    def f(x):
        outcome = arms(x)
        cell = tuple(np.minimum((outcome.features + 1) / 2 * [8, 10], [7, 9]).astype(int).tolist())
        seen.setdefault(cell, []).append(sign * outcome.value)
        return outcome

    archive = run(f, algorithm=algorithm, direction=direction, max_evals=900)
    assert list(map(tuple, archive.cells.tolist())) == sorted(seen)
    assert archive.fun.tolist() == [sign * max(seen[cell]) for cell in sorted(seen)]
    np.testing.assert_allclose(arms(archive.x).features, archive.features)
    assert [one["first"] for one in archive.info] == archive.x[:, 0].tolist()
    assert archive.coverage == len(seen) / 80 == archive.history.coverage[-1]
    assert archive.nfev == sum(map(len, seen.values())) == 900


def test_a_worked_archive():
    def f(n):
        return gs.Outcome(n, features=[np.nan if n == 5 else n])

    archive = run(f, gs.Integer(0, 9), [(2, 8, 3)], cache=True)
    assert (archive.x, archive.cells.tolist()) == ([3, 4, 9], [[0], [1], [2]])
    assert archive.features.tolist() == [[3], [4], [9]]
    assert (archive.qd_score(0), archive.qd_score(3.5)) == (16, 6)
    assert "missing feature: 1. Elites beyond a feature's range" in archive.message
    assert archive.to_frame()["features[0]"].tolist() == [3, 4, 9]
    assert "3 solutions" in archive._repr_html_()
    assert len(archive.plot().collections[0].get_segments()) == 3


@ALGORITHMS
def test_it_beats_chance_whatever_the_units_of_the_values(algorithm):
    def scaled(x):
        return gs.Outcome(1024 * arms(x).value, features=arms(x).features)

    options = {"vectorized": True, "max_evals": 3000}
    archive = run(algorithm=algorithm, **options)
    assert archive.qd_score(-1) > 1.2 * run(algorithm=gs.RandomSearch(), **options).qd_score(-1)
    np.testing.assert_array_equal(run(scaled, algorithm=algorithm, **options).x, archive.x)


def test_equal_values_still_drive_the_search_to_new_cells():
    def f(x):
        return gs.Outcome(np.ones(len(x)), features=x.mean(axis=1))

    assert (
        run(f, gs.Real(0, 1, size=20), [(0, 1, 50)], vectorized=True, max_evals=5000).coverage > 0.8
    )


@pytest.mark.parametrize(
    ("space", "feature"),
    [
        (gs.Binary(6), lambda x: x.sum() / 6),
        (gs.Permutation(8), lambda x: x[0] / 7),
        (gs.Subset(10, size=3), lambda x: x.sum() / 24),
        (gs.Simplex(3), lambda x: x[0]),
        ({"a": gs.Real(0, 1), "b": gs.Choice(["p", {"n": gs.Integer(0, 5)}])}, lambda x: x["a"]),
        (gs.Real([0, 2], [1, 2]), lambda x: x[0]),
    ],
)
def test_any_space_is_covered(space, feature):
    archive = run(lambda x: gs.Outcome(1, features=feature(x)), space, [(0, 1, 4)], max_evals=200)
    assert archive.coverage == 1
    assert [feature(x) for x in archive.x] == archive.features[:, 0].tolist()


@pytest.mark.parametrize("form", [np.ndarray.tolist, list, lambda rows: tuple(rows.T)])
def test_a_list_holds_rows_and_a_tuple_columns_even_when_square(form):
    def f(x):
        return gs.Outcome(arms(x).value, features=form(arms(x).features))

    archive = run(f, vectorized=True, algorithm=gs.MAPElites(batch=2), max_evals=20)
    np.testing.assert_allclose(arms(archive.x).features, archive.features)


@ALGORITHMS
def test_only_feasible_solutions_enter_though_few_are(algorithm):
    def f(x):
        return gs.Outcome(1, constraints=[np.abs(x[1:] - 2).max() - 0.7], features=arms(x).features)

    archive = run(f, algorithm=algorithm, constraints=[lambda x: x[0]], max_evals=1500)
    assert len(archive) > 3
    assert archive.x[:, 0].max() <= 0
    assert np.abs(archive.x[:, 1:] - 2).max() <= 0.7


def test_an_archive_can_be_empty(tmp_path):
    path = tmp_path / "run.db"
    archive = run(lambda x: gs.Outcome(1, features=[0, np.nan]), max_evals=30, checkpoint=path)
    assert (archive.success, archive.coverage, archive.qd_score(0)) == (False, 0, 0)
    assert (archive.x.shape, archive.features.shape, len(archive.to_frame())) == ((0, 6), (0, 2), 0)
    assert "No feasible solution with a value and features" in repr(archive)
    assert "No feasible solution" in page(Record(path), "run")


def test_failures_are_listed_and_a_callbacks_archive_never_changes():
    def f(x):
        return arms(x) if x[0] < 2 else 1 / 0

    early = []
    archive = run(f, on_error="skip", callback=lambda one: early.append((one, one.qd_score(-9))))
    assert archive.failures
    assert all(one.x[0] >= 2 for one in archive.failures)
    assert all((one.fun + 9).sum() == pytest.approx(score) for one, score in early)
    assert all(len(info) == 1 for one, _ in early for info in one.info)


def test_workers_change_nothing():
    assert_same(run(vectorized=True, workers=2), run(vectorized=True))


@ALGORITHMS
def test_known_results_fill_cells_without_calls(algorithm):
    first = run()
    for known in first, first.to_frame():
        again = run(known=known, algorithm=algorithm, max_evals=1)
        assert again.qd_score(-9) >= first.qd_score(-9)
    assert run(known=first, algorithm=algorithm).qd_score(-9) > first.qd_score(-9)


@ALGORITHMS
@pytest.mark.parametrize("vectorized", [False, True])
def test_a_resume_is_exact_and_an_upgrade_loses_no_elite(
    algorithm, vectorized, tmp_path, monkeypatch
):
    options = {"algorithm": algorithm, "vectorized": vectorized, "max_evals": 300}
    whole, options["checkpoint"] = run(**options), tmp_path / "run.db"
    run(callback=lambda so_far: so_far.nit == 4, **options)
    assert_same(run(**options), whole)
    monkeypatch.setattr(snapshot, "_stamp", lambda: "another release")
    assert_same(opened := run(**options), whole)
    assert opened.info == whole.info
    np.testing.assert_array_equal(opened.history, whole.history)
    longer = run(**options | {"max_evals": 400})
    assert longer.nfev == 400
    assert longer.qd_score(-9) > whole.qd_score(-9)


def test_the_report_shows_the_archive_and_another_grid_is_refused(tmp_path):
    archive = run(vectorized=True, checkpoint=(path := tmp_path / "run.db"))
    record = Record(path)
    elites, table = record.summary()["elites"], pd.DataFrame(record.table())
    assert json.dumps([one["features"] for one in elites]) == str(archive.features.tolist())
    assert sorted(table.value[table.elite]) == sorted(archive.fun)
    assert f"<b>{len(archive)}</b>of 80 cells filled" in page(record, "run")
    with pytest.raises(gs.CheckpointError, match="another grid"):
        run(grid=[(-1, 1, 8)] * 2, vectorized=True, checkpoint=path)
    with pytest.raises(gs.CheckpointError, match="another call"):
        gs.maximize(arms, JOINTS, vectorized=True, checkpoint=path)
    assert len(run(known=path, max_evals=1)) >= len(archive)


def test_the_heat_map_has_the_first_feature_across():
    archive = run(direction="min")
    picture = archive.plot().images[0].get_array()
    assert picture.count() == len(archive)
    assert picture[archive.cells[:, 1], archive.cells[:, 0]].tolist() == archive.fun.tolist()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"target": 1}, "target is for one best"),
        ({"noisy": True}, "noisy=True is not for illuminate"),
        ({"algorithm": gs.GA()}, "algorithm must be CMAMAE"),
        ({"algorithm": gs.CMAMAE(), "space": gs.Binary(3)}, "suits reals alone"),
        ({"direction": "maximise"}, "direction must be one of"),
        ({"grid": (0, 1, 5)}, r"features\[0\] must be \(low, high, cells\)"),
        ({"grid": [(1, 1, 5)]}, "finite low below"),
        ({"grid": [(0, 1, 1000)] * 3}, "1,000,000,000 cells"),
        ({"grid": GRID[:1]}, "the grid has 1, and f gave 2"),
        ({"grid": GRID * 2}, "the grid has 4, and f gave 2"),
        ({"f": lambda x: 1.0}, "f gave none"),
        ({"known": [(np.zeros(6), 1.0)]}, "known gave none"),
        ({"f": lambda x: gs.Outcome(x[:, 0], features=list(x.T[:2])), "vectorized": True}, "tuple"),
    ],
)
def test_mistakes_are_named(options, words):
    with pytest.raises((TypeError, ValueError), match=words):
        run(**options)


@ALGORITHMS
def test_other_drivers_refuse_these_algorithms(algorithm):
    with pytest.raises(TypeError, match="is for illuminate"):
        gs.minimize(sum, JOINTS, algorithm=algorithm)
