"""A fit that goes on from its checkpoint."""

import gzip
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import geospiza as gs
from geospiza.checkpoint import snapshot
from geospiza.formulas import search


def data(rows=300):
    """Return rows made by whole-number arithmetic, which are the same on every machine."""
    X = 1 + np.arange(rows)[:, None] * [37, 59, 83] % [101, 103, 107] / 32
    return X, X[:, 0] * X[:, 1] / (1 + X[:, 2]) + (np.arange(rows) ** 2 * 7 % 109 - 54) / 512


def fitted(X, y, generations, **options):
    options = {"max_generations": generations, "random_state": 0, **options}
    return gs.SymbolicRegressor(**options).fit(X, y)


@pytest.fixture
def another_release(monkeypatch):
    def outdated(*_):
        raise snapshot.OutdatedError("another release wrote it")

    monkeypatch.setattr(snapshot, "load", outdated)


@pytest.mark.parametrize("options", [{}, {"batch_size": 256}, {"fit_constants": False}])
def test_a_fit_extended_twice_is_the_unbroken_one(tmp_path, monkeypatch, options):
    monkeypatch.setattr(search, "_GENERATIONS_A_BATCH", 2)
    for generations, jobs in (3, 1), (4, 2), (7, 1):
        resumed = fitted(
            *data(), generations, checkpoint=tmp_path / "run.db", n_jobs=jobs, **options
        )
    unbroken = fitted(*data(), 7, **options)
    assert resumed.front_.equals(unbroken.front_)
    assert resumed.n_node_rows_ < 0.7 * unbroken.n_node_rows_


def test_a_killed_fit_with_no_seed_resumes_in_another_process(tmp_path):
    X, y = data()
    np.savez(tmp_path / "rows.npz", X=X, y=y)
    script = """if True:
        import os, numpy as np, geospiza as gs
        from geospiza.formulas.search import FormulaSearch
        from geospiza.checkpoint.saver import Saver
        Saver._is_due = lambda saver: True
        advance = FormulaSearch._advance
        def die(search, work):
            if search.generation == 4:
                os.kill(os.getpid(), 9)
            advance(search, work)
        FormulaSearch._advance = die
        gs.SymbolicRegressor(max_generations=6, checkpoint="run.db").fit(**np.load("rows.npz"))
    """
    killed = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=False)
    assert abs(killed.returncode) == 9
    resumed = fitted(X, y, 6, random_state=None, checkpoint=tmp_path / "run.db")
    unbroken = fitted(X, y, 6, random_state=resumed.seed_)
    assert resumed.front_.equals(unbroken.front_)
    assert resumed.n_node_rows_ < 0.6 * unbroken.n_node_rows_


@pytest.mark.slow
def test_the_run_that_compiles_gives_what_later_runs_give(tmp_path):
    X, y = data()
    np.savez(tmp_path / "rows.npz", X=X, y=y)
    script = """if True:
        import numpy as np, geospiza as gs
        model = gs.SymbolicRegressor(max_generations=6, random_state=1).fit(**np.load("rows.npz"))
        print(model.front_.to_dict())
    """
    options = {"cwd": tmp_path, "env": os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}}
    first, later = (
        subprocess.check_output([sys.executable, "-c", script], **options) for _ in "12"
    )
    assert first == later


def test_other_data_or_functions_are_refused(tmp_path):
    X, y = data()
    fitted(X, y, 1, checkpoint=tmp_path / "run.db")
    with pytest.raises(ValueError, match="another y"):
        fitted(X, y + 1, 1, checkpoint=tmp_path / "run.db")
    with pytest.raises(ValueError, match="another functions"):
        fitted(X, y, 1, functions=["add"], checkpoint=tmp_path / "run.db")


def test_a_file_of_format_1_opens_whole(tmp_path, another_release):
    path = tmp_path / "run.db"
    path.write_bytes(gzip.decompress(Path(__file__).with_name("checkpoint-1.db.gz").read_bytes()))
    model = fitted(*data(), 12, max_size=14, checkpoint=path)
    assert (model.n_generations_, model.message_) == (12, "Reached max_generations.")
    assert model.expression_ == "x0*x1/(x2 + 1)"
    assert fitted(*data(), 13, max_size=14, checkpoint=path).n_generations_ == 13


def test_a_constant_target_carries_on_too(tmp_path, another_release):
    for _ in range(2):
        assert fitted(data()[0], np.ones(300), 3, checkpoint=tmp_path / "run.db").expression_ == "1"
