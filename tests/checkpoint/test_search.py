"""The checkpoint of the drivers."""

import contextlib
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import numba
import numpy as np
import psutil
import pytest

import geospiza as gs
from geospiza.checkpoint.record import Record
from tests.evaluation.workers.processes import has_ended

BOX = gs.Real(-5, 5, size=3)
SETTINGS = {"algorithm": gs.GA(population=20), "max_evals": 100, "seed": 1}


def sphere(x):
    return float(x @ x)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.db"


@pytest.fixture
def run(path):
    def run(f=sphere, space=BOX, driver=gs.minimize, **options):
        return driver(f, space, **SETTINGS | {"checkpoint": path} | options)

    return run


@contextlib.contextmanager
def refused(path, match):
    before = path.read_bytes()
    with pytest.raises(gs.CheckpointError, match=match):
        yield
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"space": gs.Real(-5, 6, size=3)}, "another space"),
        ({"driver": gs.maximize}, "another direction"),
        ({"algorithm": gs.GA(population=21)}, r"GA\(population=20\), and this call"),
        ({"seed": 2}, "another seed"),
        ({"cache": True}, "another cache"),
        ({"x0": np.ones(3)}, "starting solutions changed"),
        ({"constraints": [sphere]}, "constraints changed"),
        ({"f": lambda x: float(x @ x) + 1}, "f changed.*accept_changes"),
    ],
)
def test_another_problem_is_refused(run, path, change, named):
    run()
    with refused(path, named):
        run(**change)


SOURCE = """
import functools, numpy as np
SCALE, DATA, OPTIONS, UNUSED = 2, np.arange(3), {"shift": [1]}, 0
def helper(x): return x * SCALE
class Model:
    weight = 3
    def __init__(self): self.bias, self.unread, self.calls = 4, 0, []
    def run(self, x, power=2):
        self.calls.append(x)
        return self.weight * x ** power + self.bias
model = Model()
def cost(x, offset):
    return model.run(helper(x) @ DATA) + OPTIONS["shift"][0] + offset
f = functools.partial(cost, offset=5)
"""


def objective(old="", new=""):
    assert old in SOURCE
    exec(SOURCE.replace(old, new), scope := {"__name__": "__main__"})
    return scope["f"]


@pytest.mark.parametrize(
    "edit",
    [
        ("= 2, np", "= 3, np"),
        ("arange(3)", "ones(3)"),
        ("[1]", "[2]"),
        ("x * SCALE", "x / SCALE"),
        ("weight = 3", "weight = 2"),
        ("4, 0, []", "5, 0, []"),
        ("power=2", "power=4"),
        ("offset=5", "offset=6"),
    ],
)
def test_any_code_or_data_that_the_objective_uses_counts(run, path, edit):
    run(objective())
    with refused(path, "changed"):
        run(objective(*edit))
    accepted = gs.Checkpoint(path, accept_changes=True)
    assert run(objective(*edit), checkpoint=accepted, max_evals=120).nfev == 120
    assert run(objective(*edit), max_evals=140).nfev == 140


@pytest.mark.parametrize(
    "edit",
    [
        ("offset):", 'offset):\n    """Words."""\n    # More.\n'),
        ("}, 0", "}, 1"),
        ("4, 0, []", "4, 1, [7]"),
    ],
)
def test_comments_unused_values_and_working_state_do_not_count(run, edit):
    assert run(objective()).fun == run(objective(*edit)).fun


def test_another_algorithm_can_take_over(run, path):
    first, accepted = run(), gs.Checkpoint(path, accept_changes=True)
    wider = run(algorithm=gs.Auto(batch=50), max_evals=400, checkpoint=accepted)
    assert wider.to_frame()[:100].equals(first.to_frame())
    assert (wider.nfev, wider.fun < first.fun) == (400, True)
    assert run(algorithm=gs.Auto(batch=50), max_evals=450).nfev == 450


def test_an_unseeded_run_resumes_and_extends_as_if_unbroken(run):
    seed = run(seed=None, max_evals=50).seed
    extended, unbroken = run(seed=None), run(seed=seed, checkpoint=None)
    assert extended.to_frame().equals(unbroken.to_frame())
    assert run(seed=seed).seed == seed


def test_a_finished_run_makes_only_the_call_that_checks_it(run):
    calls = []

    def f(x):
        calls.append(x)
        return gs.Outcome(sphere(x), info={"curve": x.astype("f4"), "model": Path("a"), "n": 1})

    first, count = run(f, target=1.0, max_evals=999), len(calls)
    again = run(f, target=1.0, max_evals=999)
    assert (repr(again), len(calls)) == (repr(first), count + 1)
    assert repr(again.info) == repr(first.info | {"model": "a"})


@pytest.mark.parametrize("retries", [0, 1])
def test_the_call_that_ended_a_run_is_tried_again(run, tmp_path, retries):
    calls = []

    def f(x):
        calls.append(x)
        return 1 / 0 if len(calls) > 50 and not (tmp_path / "fixed").exists() else sphere(x)

    with pytest.raises(ZeroDivisionError):
        run(f, retries=retries)
    (tmp_path / "fixed").touch()
    before = len(calls)
    assert repr(run(f, retries=retries)) == repr(run(checkpoint=None))
    assert len(calls) - before == 50 + 1


def test_max_time_counts_the_whole_run(run):
    def slow(x):
        time.sleep(0.01)
        return sphere(x)

    first, again = run(slow, max_time=0.1), run(slow, max_time=0.1)
    assert repr(again) == repr(first)
    assert repr(run(slow)) == repr(run(checkpoint=None))


@pytest.mark.parametrize("options", [{}, {"vectorized": True}, {"cache": True}])
def test_a_cheap_run_keeps_only_snapshots_and_its_bests(run, path, options):
    f = (lambda x: (x**2).sum(axis=1)) if "vectorized" in options else numba.njit(lambda x: x[0])
    run(f, max_evals=30_010, **options)
    resumed = run(f, max_evals=60_000, **options)
    unbroken = run(f, max_evals=60_000, checkpoint=None, **options)
    assert (resumed.x.tolist(), resumed.nit) == (unbroken.x.tolist(), unbroken.nit)
    record = Record(path)
    assert (record.summary()["best"]["fun"], record.nfev) == (resumed.fun, resumed.nfev)


class Climber:
    """A user's algorithm whose state no snapshot could hold."""

    def start(self, setup):
        def walk(rng, best):
            while True:
                tried = np.clip(best + rng.normal(size=(7, 3)) / setup.budget, -5, 5)
                costs, spent = yield [tried]
                best = tried[costs.argmin()] * (1 - spent / 9)

        self.walk = walk(np.random.default_rng(setup.stream), np.ones(3))
        self.asked = next(self.walk)
        return self

    def ask(self):
        return self.asked

    def tell(self, costs, violations, spent):
        self.asked = self.walk.send((costs, spent))


def test_a_users_own_algorithm_is_replayed(run, caplog):
    calls = []

    def f(x):
        calls.append(sphere(x))
        return calls[-1]

    run(f, algorithm=Climber(), seed=None, callback=lambda so_far: so_far.nfev > 40)
    result = run(f, algorithm=Climber(), seed=None)
    assert repr(result) == repr(run(algorithm=Climber(), seed=result.seed, checkpoint=None))
    for budget, checks in (150, 2), (200, 3):
        result = run(f, algorithm=Climber(), seed=None, max_evals=budget)
        assert (result.nfev, len(calls), result.fun) == (budget, budget + checks, min(calls))
    assert "exactly" not in caplog.text


def test_a_change_in_a_users_function_within_the_space_counts(run, path):
    def space(power):
        return {"law": gs.Choice([lambda x: x**power, abs]), "x": gs.Real(0, 1)}

    run(lambda x: x["law"](x["x"]), space(2))
    with refused(path, r"space.<lambda>\[0\].power changed"):
        run(lambda x: x["law"](x["x"]), space(3))


def test_a_second_run_is_refused_and_a_reader_is_not(run, path):
    def meddle(so_far):
        with pytest.raises(gs.CheckpointError, match="in use by another run"):
            run()
        assert Record(path).summary()["best"]["fun"] == so_far.fun

    assert run(callback=meddle).nfev == 100


@pytest.mark.parametrize("content", [b"x", b"my thesis\n" * 200, None])
def test_a_foreign_file_is_left_alone(run, path, content):
    if content is None:
        with contextlib.closing(sqlite3.connect(path)) as other:
            other.execute("CREATE TABLE about (name)")
    else:
        path.write_bytes(content)
    with refused(path, "not a Geospiza checkpoint"):
        run()


@pytest.mark.parametrize("harm", ["cut short", "overwritten", "snapshot", "newer"])
def test_a_damaged_or_newer_file_is_left_alone(run, path, harm):
    run()
    whole = path.read_bytes()
    path.write_bytes(
        {
            "cut short": whole[: len(whole) // 2],
            "overwritten": whole[:4096] + b"\xff" * 4096 + whole[8192:],
            # Free pages may hold earlier snapshots too.
            "snapshot": whole.replace(b'"geospiza.algorithms', b"'geospiza.algorithms"),
            "newer": whole[:63] + b"\x09" + whole[64:],
        }[harm]
    )
    with refused(path, "newer" if harm == "newer" else "damaged"):
        run()


def test_a_wrong_place_or_argument_makes_no_file(run, path):
    for option in {"checkpoint": path / "run.db"}, {"checkpoint": path.parent}, {"checkpoint": 1}:
        with pytest.raises((TypeError, ValueError), match="checkpoint"):
            run(**option)
    with pytest.raises(ValueError, match="progress"):
        run(progress="yes")
    assert not list(path.parent.iterdir())


def test_a_full_disk_loses_nothing(run):
    resource = pytest.importorskip("resource", reason="only POSIX limits the size of files")
    unbroken, limits = run(checkpoint=None), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, limits[1]))
    try:
        with pytest.raises(gs.CheckpointError, match="disk is full") as caught:
            run()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert 0 < caught.value.result.nfev < 100
    assert repr(run()) == repr(unbroken)


SCRIPT = """
import os, sys, time
import geospiza as gs

def f(x):
    with open("calls", "a") as calls:
        calls.write(".")
    time.sleep(0.003 if sys.argv[1] == "1" or os.path.getsize("calls") < int(sys.argv[2]) else 999)
    return float(x @ x)

options = {"algorithm": gs.GA(population=20), "max_evals": 200, "seed": 1, "checkpoint": "run.db"}
result = gs.minimize(f, gs.Real(-5, 5, size=3), workers=int(sys.argv[1]), **options)
"""


def test_killed_runs_resume_and_leave_no_worker(run, tmp_path, monkeypatch):
    (tmp_path / "tune.py").write_text(SCRIPT)
    (calls := tmp_path / "calls").touch()
    for workers, moment in (2, 7), (3, 130):
        # Later calls hang, so the run cannot end before it is killed.
        command = [sys.executable, "tune.py", str(workers), str(moment + 20)]
        with subprocess.Popen(command, cwd=tmp_path) as killed:
            while calls.stat().st_size < moment and killed.poll() is None:
                time.sleep(0.002)
            assert killed.poll() is None
            family = psutil.Process(killed.pid).children(recursive=True)
            killed.kill()
        assert all(has_ended(one.pid) for one in family)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["tune.py", "1"])
    exec(SCRIPT, scope := {"__name__": "__main__"})
    assert repr(scope["result"]) == repr(run(max_evals=200, checkpoint=None))
    # A kill repeats the calls in flight, and a resume makes one to check the objective.
    assert calls.stat().st_size <= 200 + (2 + 1) + (3 + 1)


def test_a_plain_run_loads_no_database_or_workers():
    code = "import sys, geospiza as gs; gs.minimize(abs, gs.Real(0, 1), max_evals=9, "
    code += "algorithm=gs.RandomSearch()); print({'filelock', 'sqlite3'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
