import threading

import pytest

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
