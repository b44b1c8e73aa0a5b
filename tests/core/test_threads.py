import threading

import pytest

from geospiza.core import threads
from geospiza.core.threads import Team, split


def test_parts_run_side_by_side_and_come_back_in_order():
    meeting = threading.Barrier(3, timeout=30)
    with Team(3) as team:
        assert team.map(lambda part: (meeting.wait(), part * 2)[1], range(6)) == [0, 2, 4, 6, 8, 10]


def test_an_error_on_any_thread_reaches_the_caller():
    with Team(2) as team, pytest.raises(ZeroDivisionError):
        team.map(lambda part: 1 / part, [3, 2, 1, 0])


def test_split_leaves_no_span_empty():
    assert split(2, 9, 3) == [(2, 4), (4, 6), (6, 9)]
    assert split(0, 2, 5) == [(0, 1), (1, 2)]


def test_negative_counts_are_as_joblib_counts(monkeypatch):
    monkeypatch.setattr(threads, "usable_cores", lambda: 8)
    assert [threads.worker_count("n", n) for n in (3, -1, -2, -8, -20)] == [3, 8, 7, 1, 1]
    with pytest.raises(ValueError, match="n must be at least 1"):
        threads.worker_count("n", 0)


@pytest.mark.parametrize(
    ("files", "is_limited"),
    [
        ({"cpu.max": "50000 100000\n"}, True),
        ({"cpu.max": "max 100000\n"}, False),
        ({"cpu/cpu.cfs_quota_us": "100000\n", "cpu/cpu.cfs_period_us": "100000\n"}, True),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, False),
    ],
)
def test_a_containers_quota_limits_the_cores(tmp_path, monkeypatch, files, is_limited):
    monkeypatch.setattr(threads, "_CGROUP", tmp_path)
    unlimited = threads.usable_cores()
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert threads.usable_cores() == (1 if is_limited else unlimited)
