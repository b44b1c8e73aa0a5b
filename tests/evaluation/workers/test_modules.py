"""Workers run the objective that the caller has, whatever its files say."""

import importlib
import os
import subprocess
import sys
import uuid

import pytest

import geospiza as gs
from geospiza.evaluation.outcome import Outcome

MODEL = """\
import functools, threading, warnings
from {name} import settings

warnings.filterwarnings("ignore", "imported here")
GOAL, TABLE = 1, {{"k": 1}}

class Solver:
    gain = 1
    def __init__(self):
        self.lock, self.steps = threading.Lock(), 1
    @property
    def offset(self):
        return 100

SOLVER = Solver()

def scaled(factor):
    return lambda f: functools.wraps(f)(lambda: factor * f())

@functools.cache
@scaled(100)
def helper(base=100):
    return base + unit()

def unit():
    return 100

def f(x):
    from {name} import late
    was_imported = any(one[1] and one[1].match("imported here") for one in warnings.filters)
    seen = [GOAL, TABLE["k"], Solver.gain, SOLVER.steps, settings.LEVEL, late.LEVEL]
    return Outcome(x, info={{"seen": [*seen, SOLVER.offset, helper(), was_imported]}})

from geospiza.evaluation.outcome import Outcome
"""
ONCE = {"algorithm": gs.RandomSearch(population=2), "max_evals": 2}


@pytest.fixture
def model(tmp_path, monkeypatch):
    name = f"model_{uuid.uuid4().hex}"
    (tmp_path / name).mkdir()
    (tmp_path / name / "model.py").write_text(MODEL.format(name=name))
    for module in "settings", "late":
        (tmp_path / name / f"{module}.py").write_text("LEVEL = 1")
    monkeypatch.syspath_prepend(tmp_path)
    importlib.import_module(f"{name}.late").LEVEL = 3
    return importlib.import_module(f"{name}.model")


def edit(model, old, new):
    with open(model.__file__, "r+") as file:
        source = file.read().replace(old, new)
        file.seek(0)
        file.write(source)


@pytest.mark.parametrize("workers", [2, "pool", "client"], indirect=True)
def test_changed_state_and_an_edited_file(model, workers):
    model.GOAL = model.TABLE["k"] = model.Solver.gain = model.SOLVER.steps = 3
    model.settings.LEVEL = 3
    edit(model, "100", "999")
    edit(model, "unit", "factor")
    result = gs.minimize(model.f, gs.Real(0, 1), workers=workers, **ONCE)
    assert result.info["seen"] == [3] * 6 + [100, 20_000, True] == model.f(0).info["seen"]


def test_a_replaced_worker_ignores_an_edit_during_the_run(model):
    def f(n):
        if n == 0:
            with open(model.__file__, "w") as file:
                file.write("half an edit")
            os._exit(1)
        return model.helper()

    options = ONCE | {"initial": [0, 1], "timeout": 60, "on_error": "skip"}
    assert gs.minimize(f, gs.Integer(0, 1), **options).fun == 20_000


SCRATCH = """\
import os, tempfile, uuid
FOLDER = tempfile.mkdtemp(dir=os.path.dirname(__file__))
NAMES = {"deck": FOLDER + "/in", "log": f"{os.getpid()}.log", "job": uuid.uuid4().hex, "mesh": "a1"}
"""


def test_a_worker_keeps_its_own_scratch_files(tmp_path, monkeypatch):
    (tmp_path / "scratch.py").write_text(SCRATCH)
    monkeypatch.syspath_prepend(tmp_path)
    scratch = importlib.import_module("scratch")
    scratch.NAMES["mesh"] = "b2"

    def f(x):
        return Outcome(x, info=scratch.NAMES | {"folder": scratch.FOLDER})

    info = gs.minimize(f, gs.Real(0, 1), workers=2, **ONCE).info
    assert [name for name in scratch.NAMES if info[name] == scratch.NAMES[name]] == ["mesh"]
    assert info["deck"] == info["folder"] + "/in"


def test_an_executor_keeps_what_its_own_worker_has_set_up(tmp_path, pool, monkeypatch):
    source = "import os\nDATA = None\nWORDS = {'a', 'b', 'c'}\nf = lambda x: x in WORDS\n"
    (tmp_path / "prepared.py").write_text(source + "def g(x):\n    return DATA + os.getpid()\n")
    monkeypatch.syspath_prepend(tmp_path)
    setup = f"import sys; sys.path.append({str(tmp_path)!r}); import prepared; prepared.DATA = 0.5"
    pool.submit(exec, setup).result()
    result = gs.minimize(importlib.import_module("prepared").g, gs.Real(0, 1), workers=pool, **ONCE)
    assert result.fun == pool.submit(os.getpid).result() + 0.5


SCRIPT = """\
import functools, multiprocessing
from concurrent.futures import ProcessPoolExecutor
import geospiza as gs

@functools.cache
def square(n):
    return n * n

def part(n):
    return square(n)

def f(x):
    with multiprocessing.Pool(1) as pool:
        return sum(pool.map(part, [1, 2]))

if __name__ == "__main__":
    for workers in 2, ProcessPoolExecutor(1):
        options = {"algorithm": gs.RandomSearch(population=2), "max_evals": 2}
        print(gs.minimize(f, gs.Real(0, 1), workers=workers, **options).fun)
"""


def test_an_objective_may_map_the_scripts_functions_over_its_own_pool(tmp_path):
    (tmp_path / "tune.py").write_text(SCRIPT)
    assert subprocess.check_output([sys.executable, tmp_path / "tune.py"]).split() == [b"5.0"] * 2
