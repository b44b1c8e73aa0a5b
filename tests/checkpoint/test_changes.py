"""A resume never gives a stale result, and never loses a call."""

import shutil
import sqlite3
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from scipy import interpolate

import geospiza as gs
from geospiza.checkpoint import snapshot
from geospiza.checkpoint.fingerprint import describe
from geospiza.checkpoint.record import Record

BOX, GA = gs.Real(-5, 5, size=2), gs.GA(population=10)


@pytest.fixture
def run(tmp_path):
    def run(f, space=BOX, accept=False, **options):
        checkpoint = gs.Checkpoint(tmp_path / "run.db", accept_changes=accept)
        settings = {"algorithm": GA, "max_evals": 40, "seed": 1, "checkpoint": checkpoint}
        return gs.minimize(f, space, **settings | options)

    return run


def defined(source):
    exec(source, scope := {"__name__": "__main__", "interpolate": interpolate})
    return scope["f"]


@pytest.mark.parametrize(
    ("source", "old", "new"),
    [
        ("class M:\n def __init__(s): s.k = 2\nf = lambda x: x @ x + M().k", "2", "3"),
        ("class M: k = None\nm = M()\nf = lambda x: x @ x + (m.k or 0)", "None", "3"),
        (
            "def f(x):\n t = 0\n for v in x:\n  t += v * v\n  t += 1\n return t",
            "  t += 1",
            " t += 1",
        ),
        ("d = {'k': 2}\ndef f(x):\n d['last'] = x\n return x @ x + d['k']", "2", "3"),
        ("s = interpolate.CubicSpline([0, 1, 2], [0, 7, 0])\nf = lambda x: s(x @ x)", "7", "8"),
    ],
)
def test_an_edited_objective_is_refused(run, source, old, new):
    first = run(defined(source))
    assert run(defined(source)).fun == first.fun
    with pytest.raises(gs.CheckpointError, match="changed"):
        run(defined(source.replace(old, new)))


def test_a_changed_file_is_refused_by_its_effect(run, tmp_path):
    def f(x):
        return x @ x + float((tmp_path / "shift").read_text())

    (tmp_path / "shift").write_text("1")
    run(f)
    (tmp_path / "shift").write_text("1.001")
    with pytest.raises(gs.CheckpointError, match=r"gave .* and now gives"):
        run(f)
    run(f, accept=True, max_evals=60)
    assert run(f, max_evals=70).nfev == 70


def test_noise_is_not_taken_for_a_change(run):
    rng = np.random.default_rng(1)

    def f(x):
        return x @ x + rng.normal()

    assert len({run(f, max_evals=300).fun for _ in range(20)}) == 1


def test_a_tighter_constraint_is_applied_to_stored_results(run):
    def f(x):
        return -x[0]

    assert run(f, constraints=lambda x: x[0] - 4).x[0] > 2
    tighter = run(f, constraints=lambda x: x[0] - 2, accept=True)
    assert (tighter.feasible, tighter.x[0] <= 2, tighter.nfev) == (True, True, 40)


def test_all_of_a_large_array_counts():
    array = np.zeros(2**24 + 1, np.uint8)
    before, array[1] = describe(array), 1
    assert describe(array) != before


def test_another_space_is_refused_with_its_difference_and_a_way_on(run):
    space = {"a": gs.Real(0, 1), "b": gs.Real(0, 1)}
    run(lambda x: x["a"], space)
    with pytest.raises(gs.CheckpointError, match=r"b was Real\(0.0, 1.0\), and is .*known='"):
        run(lambda x: x["a"], space | {"b": gs.Real(0, 2)})
    with pytest.raises(gs.CheckpointError, match=r"fixed=\{'c'"):
        run(lambda x: x["a"], space | {"c": gs.Real(0, 2)})


@pytest.mark.parametrize("algorithm", [None, GA])
def test_an_outage_stops_the_run_and_a_resume_tries_again(run, tmp_path, algorithm):
    calls = []

    def f(x):
        calls.append(x)
        if len(calls) > 25 and not (tmp_path / "mended").exists():
            raise ConnectionError("no licence")
        return float(np.abs(x - 7).sum())

    options = {"algorithm": algorithm, "max_evals": 120, "on_error": "skip"}
    stopped = run(f, gs.Integer(0, 19, size=2), **options)
    assert "outage" in stopped.message
    assert "no licence" in stopped.message
    assert stopped.nfev == len(calls) < 80
    (tmp_path / "mended").touch()
    resumed = run(f, gs.Integer(0, 19, size=2), **options)
    assert repr(resumed) == repr(run(f, gs.Integer(0, 19, size=2), **options, checkpoint=None))


def test_a_region_that_fails_is_no_outage():
    options = {"algorithm": gs.RandomSearch(population=10), "on_error": "skip", "max_evals": 150}
    first = gs.minimize(lambda n: 1 / (n < 40), gs.Integer(0, 99), initial=range(100), **options)
    assert (first.nfev, first.message) == (150, "Reached max_evals.")


def test_an_exhausted_run_stays_finished_after_an_upgrade(run, monkeypatch):
    calls = []

    def f(x):
        calls.append(len(x))
        return np.abs(x - 2).sum(axis=1)

    options = {"vectorized": True, "cache": True, "max_evals": 9999, "algorithm": gs.GA()}
    first = run(f, gs.Integer(0, 5, size=3), **options)
    monkeypatch.setattr(snapshot, "_stamp", lambda: "another")
    again = run(f, gs.Integer(0, 5, size=3), **options)
    assert (again.message, again.nfev, sum(calls)) == (first.message, first.nfev, first.nfev + 1)


def test_large_infos_take_flat_memory_and_are_stored_once(run, tmp_path):
    def f(x):
        return gs.Outcome(x @ x, info={"field": np.full(2**17, x[0]), "first": x[0]})

    tracemalloc.start()
    result = run(f, algorithm=gs.RandomSearch(population=5), max_evals=100)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 70 * 2**20
    assert (tmp_path / "run.db").stat().st_size < 105 * 2**20
    assert result.to_frame()["info.first"].notna().all()
    for one in result, run(f, algorithm=gs.RandomSearch(population=5), max_evals=100):
        assert np.array_equal(one.info["field"], np.full(2**17, result.x[0]))


@pytest.mark.skipif(sys.platform != "linux", reason="needs open file description locks")
def test_copying_the_files_from_a_callback_loses_nothing(run, tmp_path):
    path, seen = tmp_path / "run.db", []
    read = "import sqlite3, sys; c = sqlite3.connect(sys.argv[1]); "
    read += "print(c.execute('SELECT count(*) FROM evaluations').fetchone()[0]); c.close()"
    lock = "import filelock, sys; filelock.FileLock(sys.argv[1] + '-lock', timeout=0).acquire()"

    def back_up(so_far):
        for file in tmp_path.glob("run.db*"):
            shutil.copy(file, tmp_path / f"copy{file.suffix}")
        seen.append(int(subprocess.check_output([sys.executable, "-c", read, path])))
        if so_far.nit == 1:
            assert subprocess.run(
                [sys.executable, "-c", lock, path], capture_output=True
            ).returncode

    run(lambda x: x @ x, callback=back_up, max_evals=30)
    assert seen == [10, 20, 30]


def test_an_old_file_is_migrated_when_it_is_first_written(tmp_path):
    from tests.checkpoint.stored_runs import cheap

    path = Path(shutil.copy(Path(__file__).with_name("format-1") / "cheap.db", tmp_path))
    before = Record(path).rows
    cheap(max_evals=6000, checkpoint=path)
    assert Record(path).rows[: len(before)] == before
    with sqlite3.connect(path) as db:
        assert db.execute("PRAGMA user_version").fetchone()[0] > 1
    db.close()


def test_a_target_must_be_reached_again_under_a_new_constraint(run):
    options = {"target": -3, "max_evals": 60}
    assert "target" in run(lambda x: -x[0], **options).message
    again = run(lambda x: -x[0], constraints=lambda x: x[0] - 2, accept=True, **options)
    assert (again.message, again.nfev) == ("Reached max_evals.", 60)


def test_lowering_the_budget_loses_no_call(run):
    calls = []

    def f(x):
        if len(calls) == 15 and not calls.append(None):
            raise KeyboardInterrupt
        calls.append(x.tobytes())
        return x @ x

    with pytest.raises(KeyboardInterrupt):
        run(f)
    assert [run(f, accept=True, max_evals=budget).nfev for budget in (5, 17, 40)] == [15, 17, 40]
    assert len(calls) == 40 + 1


def test_a_noisy_objective_that_has_moved_is_refused(run):
    rng, shift = np.random.default_rng(0), interpolate.interp1d([0, 1], [0.0, 0.0])

    def f(x):
        return x @ x + shift(0) + rng.normal()

    run(f, noisy=True, max_evals=200)
    shift.y[:] = 7
    with pytest.raises(gs.CheckpointError, match="now gives"):
        run(f, noisy=True, max_evals=200)
