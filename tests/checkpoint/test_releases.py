"""A checkpoint outlasts the release that wrote it."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import geospiza as gs
from geospiza.algorithms.start import start_state
from geospiza.checkpoint import snapshot
from geospiza.checkpoint.log import EvaluationLog
from geospiza.checkpoint.record import Record
from geospiza.checkpoint.store import FORMAT
from geospiza.run import running_algorithm
from tests.checkpoint.stored_runs import RUNS, cheap, outline

every_run = pytest.mark.parametrize(("run", "budget"), RUNS.items())


@pytest.fixture
def upgrade(monkeypatch):
    """Stand for a release whose classes are others, and perhaps its methods too."""

    def another_method(algorithm, setup):
        setup.stream[0] += 1
        return start_state(algorithm, setup)

    def upgrade(changes_methods):
        monkeypatch.setattr(snapshot, "_stamp", lambda: "another")
        if changes_methods:
            monkeypatch.setattr(running_algorithm, "start_state", another_method)

    return upgrade


@every_run
@pytest.mark.parametrize("version", range(1, FORMAT + 1))
@pytest.mark.parametrize("changes_methods", [False, True])
def test_a_stored_file_opens_whole_and_goes_on(
    run, budget, version, changes_methods, upgrade, tmp_path, caplog
):
    stored = Path(__file__).with_name(f"format-{version}") / f"{run.__name__}.db"
    path, then = Path(shutil.copy(stored, tmp_path)), stored.with_suffix(".json").read_text()
    upgrade(changes_methods)
    opened = run(max_evals=budget, checkpoint=path)
    assert outline(opened) == json.loads(then)
    assert path.read_bytes() == stored.read_bytes()
    assert "exactly" not in caplog.text
    longer = run(max_evals=budget + 100, checkpoint=path)
    assert longer.nfev == Record(path).nfev == budget + 100
    assert longer.history.nfev[: len(opened.history)].tolist() == opened.history.nfev.tolist()


@every_run
def test_a_logged_run_resumes_exactly_while_its_method_is_the_same(
    run, budget, upgrade, tmp_path, monkeypatch, caplog
):
    monkeypatch.setattr(EvaluationLog, "is_costly", lambda *_: True)
    budget, first, second = min(budget, 260), tmp_path / "first.db", tmp_path / "second.db"
    run(max_evals=budget - 7, seed=1, checkpoint=first)
    run(max_evals=2 * budget, checkpoint=first, callback=lambda so_far: so_far.nfev > budget)
    shutil.copy(first, second)
    unchanged = run(max_evals=3 * budget, checkpoint=first)
    upgrade(changes_methods=False)
    assert outline(run(max_evals=3 * budget, checkpoint=second)) == outline(unchanged)
    assert "exactly" not in caplog.text


def test_a_cheap_run_keeps_its_whole_history(upgrade, tmp_path):
    before = cheap(max_evals=20_000, seed=1, checkpoint=tmp_path / "run.db")
    upgrade(changes_methods=True)
    after = cheap(max_evals=20_000, checkpoint=tmp_path / "run.db")
    assert len(before.history) > 32
    assert after.to_frame().equals(before.to_frame())


@pytest.mark.parametrize("algorithm", [None, gs.Islands()])
@pytest.mark.parametrize("directions", [("min",), ("min", "min")], ids=len)
def test_another_method_goes_on_from_the_best(algorithm, directions, upgrade, tmp_path, caplog):
    calls = []

    def f(x):
        calls.append(x.tobytes())
        return (np.abs(x - 1).sum(), x[0]) if len(directions) > 1 else np.abs(x - 1).sum()

    def run(budget):
        options = {"algorithm": algorithm, "max_evals": budget, "seed": 1, "cache": True}
        options |= {"checkpoint": tmp_path / "run.db"}
        if len(directions) > 1:
            return gs.pareto(f, gs.Real(-5, 5, size=3), directions, **options)
        return gs.minimize(f, gs.Real(-5, 5, size=3), **options)

    before = run(20)
    upgrade(changes_methods=True)
    after = run(80)
    assert after.nfev == len(calls) - 1 == len(set(calls)) == 80
    assert np.ravel(after.fun)[0] < np.ravel(before.fun)[0]
    assert "carries on from the best" in caplog.text
