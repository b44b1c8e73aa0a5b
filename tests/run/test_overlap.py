"""The default keeps workers busy: in a fixed order with a seed, and as they come without."""

import contextlib
import itertools
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import geospiza as gs
from geospiza.checkpoint.record import Record

BOX = gs.Real(-5, 5, size=2)


@pytest.fixture
def threads():
    with ThreadPoolExecutor(4) as threads:
        yield threads


def uneven(calls, stops=()):
    numbers, rng = itertools.count(1), np.random.default_rng()

    def f(x):
        if next(numbers) in stops:
            raise KeyboardInterrupt
        time.sleep(0.003 * rng.random())
        calls.append(x.tobytes())
        return 1 / 0 if 0 < x[0] % 1 < 0.1 else x @ x

    return f


@pytest.mark.parametrize("space", [BOX, gs.Permutation(12), gs.Binary(30)], ids=str)
def test_with_no_seed_one_slow_call_holds_up_no_other(threads, space):
    numbers, others_done = itertools.count(1), threading.Event()

    def f(x):
        if (number := next(numbers)) == 50:
            others_done.set()
        assert number != 2 or others_done.wait(60)
        return float(x @ np.arange(len(x)))

    result = gs.minimize(f, space, workers=threads, max_evals=50)
    assert (result.nfev, result.seed, next(numbers)) == (50, None, 51)
    assert list(result.to_frame().index) == list(range(1, 51))


def test_a_seed_fixes_the_run_whatever_the_calls_take(threads, tmp_path):
    options = {"workers": threads, "max_evals": 50, "seed": 1, "on_error": "skip", "retries": 1}
    unbroken = gs.minimize(uneven([]), BOX, **options)
    f, options["checkpoint"] = uneven([], stops=(7, 30)), tmp_path / "run.db"
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            gs.minimize(f, BOX, **options)
    assert gs.minimize(f, BOX, **options).to_frame().equals(unbroken.to_frame())


def test_with_no_seed_a_resume_repeats_no_finished_call(threads, tmp_path, caplog):
    path = tmp_path / "run.db"
    options = {"workers": threads, "max_evals": 50, "on_error": "skip", "checkpoint": path}
    f, stored = uneven(calls := [], stops=(9, 30)), set()
    for is_stopped in True, True, False:
        before = Counter(calls)
        with pytest.raises(KeyboardInterrupt) if is_stopped else contextlib.nullcontext():
            result = gs.minimize(f, BOX, **options, noisy=False)
        # A resume checks the best once.
        assert len(stored.intersection(Counter(calls) - before)) <= 1
        stored = {row.genes for row in Record(path).rows}
    assert (result.nfev, Record(path).nfev, result.seed) == (50, 50, None)
    assert "exactly" not in caplog.text


@pytest.mark.parametrize("seed", [None, 1])
@pytest.mark.parametrize(
    "stop", [{"target": 3}, {"callback": lambda r: r.nfev > 9}, {"max_time": 0.02}]
)
def test_calls_under_way_at_a_stop_are_counted(threads, seed, stop):
    options = {"workers": threads, "max_evals": 200, "seed": seed, "on_error": "skip"}
    result = gs.minimize(uneven(calls := []), BOX, **options | stop)
    assert 0 < result.nfev == len(calls) < 200
