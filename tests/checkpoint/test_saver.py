"""Any engine under `drive`."""

import numpy as np
import pytest

from geospiza.checkpoint import snapshot
from geospiza.checkpoint.options import CheckpointError, saver_for
from geospiza.core.random import fill_uniform, new_stream
from geospiza.run.loop import drive
from geospiza.run.progress import Status


class Walk:
    given = ("weights", "limit", "crash_at")

    def __init__(self, weights, limit, crash_at):
        self.weights, self.limit, self.crash_at = weights, limit, crash_at
        self.stream, self.steps, self.total = new_stream(1), 0, 0.0

    def step(self, clock):
        draws = np.empty(len(self.weights))
        fill_uniform(self.stream, draws)
        self.steps += 1
        if self.steps == self.crash_at:
            raise RuntimeError("in the middle of a step")
        self.total += float(draws @ self.weights)
        return "Done." if self.steps >= self.limit else None

    def result(self, message):
        return self.total, self.steps, message

    def status(self):
        return Status(None, "")

    def record(self):
        return {"total": self.total, "steps": self.steps}

    def carry_on(self, record):
        self.total, self.steps = record["total"], record["steps"]


def walk(path, limit, weights=(1.0, 2.0), crash_at=None, **options):
    weights = np.array(weights)
    saver = saver_for(path, "walk", {"weights": weights, "seed": None}, {"limit": limit})
    return drive(Walk(weights, limit, crash_at), checkpoint=saver, **options)


def test_a_finished_run_is_returned_and_a_larger_limit_extends_it(tmp_path):
    path = tmp_path / "run.db"
    assert walk(path, 5) == walk(path, 5) == walk(None, 5)
    assert walk(path, 9) == walk(None, 9)
    assert list(tmp_path.iterdir()) == [path]


def test_a_torn_state_is_never_saved(tmp_path):
    walk(tmp_path / "run.db", 3)
    with pytest.raises(RuntimeError):
        walk(tmp_path / "run.db", 9, crash_at=6)
    assert walk(tmp_path / "run.db", 9) == walk(None, 9)


def test_max_time_counts_earlier_calls(tmp_path):
    first = walk(tmp_path / "run.db", 10**9, max_time=0.05)
    assert walk(tmp_path / "run.db", 10**9, max_time=0.05) == first
    assert walk(tmp_path / "run.db", 10**9, max_time=5, callback=lambda _: True)[1] == first[1] + 1


def test_other_data_is_refused(tmp_path):
    walk(tmp_path / "run.db", 3)
    with pytest.raises(CheckpointError, match="another weights"):
        walk(tmp_path / "run.db", 3, weights=(1.0, 2.5))


def test_another_release_carries_on_from_the_record(tmp_path, monkeypatch, caplog):
    def outdated(*_):
        raise snapshot.OutdatedError("the code has changed")

    total, _, _ = walk(tmp_path / "run.db", 5)
    monkeypatch.setattr(snapshot, "load", outdated)
    assert walk(tmp_path / "run.db", 6)[:2] == (total + walk(None, 1)[0], 6)
    assert "carries on" in caplog.text
