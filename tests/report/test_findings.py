"""What the report says of limits, bounds and time."""

import sys

import numpy as np
import pytest

import geospiza as gs
from geospiza.checkpoint.record import Record
from geospiza.report import findings
from geospiza.report.page import page


@pytest.fixture(scope="module")
def record(tmp_path_factory):
    def f(x):
        a, b = x["v"]
        return gs.Outcome(a + b + (x["c"] - 0.5) ** 2, [1 - a, a - 4])

    path = tmp_path_factory.mktemp("report") / "run.db"
    space = {"v": gs.Real([0, 2], [5, 3]), "c": gs.Real(0.01, 1, log=True)}
    gs.minimize(f, space, algorithm=gs.DE(population=10), max_evals=600, seed=1, checkpoint=path)
    return Record(path)


def test_the_limit_that_binds_and_the_bound_that_is_reached(record):
    states = list(findings.limit_states(record, np.arange(len(record.rows))))
    assert [(one.binding, one.is_broken) for one in states] == [(1, False), (0, False)]
    assert states[1].margin == pytest.approx(3, abs=0.02)
    found = [(one.name, one.bounds, one.at_low, one.at_high) for one in findings.parameters(record)]
    assert found == [("v[0]", (0, 5), 0, 0), ("v[1]", (2, 3), 1, 0), ("c", (0.01, 1), 0, 0)]


def test_the_page_says_so(record, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    text = page(record, "run.db")
    counts = [text.count(words) for words in ("binds", "at its lower bound", "<meter")]
    assert counts == [1, 1, 3]


def test_the_pause_before_a_resume_is_no_idle_time(record, monkeypatch):
    # Two workers: calls of 4 s and 2 s, and an hour later of 1 s and 1 s.
    times = [(4, 1004), (2, 1002), (1, 4605), (1, 4605)]
    rows = [
        row._replace(seconds=s, ended=e) for row, (s, e) in zip(record.rows, times, strict=False)
    ]
    for name, value in ("rows", rows), ("nfev", 4), ("about", {"seconds": 5.5, "workers": 2}):
        monkeypatch.setattr(record, name, value)
    timing = findings.timing(record)
    assert (timing.busy, timing.starts.tolist()) == (0.8, [0, 0, 4, 4])
