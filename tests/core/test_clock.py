import pytest

from geospiza.core import clock
from geospiza.core.numba.timers import Stopwatch


@pytest.fixture
def world(monkeypatch):
    """A time that the test moves, and the two stopwatches on it."""
    now = [0.0]
    own = Stopwatch(lambda: now[0])
    users = Stopwatch(own.time_outside)
    monkeypatch.setattr(clock, "own_compiling", own)
    monkeypatch.setattr(clock, "users_compiling", users)
    monkeypatch.setattr(clock, "work_time", own.time_outside)
    return now, own, users


def test_our_compiling_is_always_excused_and_the_users_once(world):
    now, own, users = world
    timer = clock.Clock(10)
    with own, users:
        now[0] += 100
    now[0] += 1
    assert timer.elapsed() == 1
    for _ in range(2):
        with users:
            now[0] += 20
    assert timer.elapsed() == 1
    with users:
        now[0] += 5
    with own, users:
        now[0] += 100
    assert timer.elapsed() == 6
    timer.set_elapsed(9)
    assert timer.remaining() == 1
