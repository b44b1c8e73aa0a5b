"""Processes, executors and Dask. Objectives are closures, as a worker cannot import the tests."""

import multiprocessing
import os
import random
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, ThreadPoolExecutor

import numba
import numpy as np
import psutil
import pytest

import geospiza as gs
from geospiza.checkpoint.record import Record
from geospiza.evaluation.workers import dispatch, processes
from tests.cli.test_run import geospiza
from tests.evaluation.workers.processes import has_ended

BOX = gs.Real(-5, 5, size=3)
COUNTING = {"algorithm": gs.RandomSearch(population=100), "initial": range(100), "max_evals": 100}


def on(*kinds):
    return pytest.mark.parametrize("workers", kinds, indirect=True)


everywhere = on(2, "threads", "pool", "client")


def outline(result):
    failures = [(repr(one.x), one.error) for one in result.failures]
    return repr(result), result.history.tolist(), result.to_frame().to_csv(), failures


@everywhere
@pytest.mark.parametrize("vectorized", [False, True])
def test_one_seed_gives_one_result(workers, vectorized):
    heavy = np.random.default_rng(0).random((3, 5000))

    def f(x):
        value = ((x @ heavy) ** 2).sum(axis=-1)
        return gs.Outcome(value, [x.T[0] - 1], {"first": x.T[0]})

    options = {"max_evals": 300, "seed": 3, "vectorized": vectorized}
    options["algorithm"] = gs.Auto(batch=32)
    alone = gs.minimize(f, BOX, **options)
    assert outline(gs.minimize(f, BOX, workers=workers, **options)) == outline(alone)


@on(2, "client")
@pytest.mark.slow
def test_raising_hanging_and_dying_calls_are_listed(workers, tmp_path):
    def f(n):
        if n % 10 == 0:
            raise ArithmeticError(f"diverged at {n}")
        if n % 20 == 1 or n % 50 == 2:
            if sys.platform == "win32":
                sleep = [sys.executable, "-c", "import time; time.sleep(99)"]
                orphan = subprocess.Popen(sleep, creationflags=subprocess.DETACHED_PROCESS)
                (tmp_path / str(orphan.pid)).touch()
            else:
                # Its parent ends at once, and it may have a session of its own.
                subprocess.run(f"{'setsid' * (n < 30)} sleep 99 & touch {tmp_path}/$!", shell=True)
            time.sleep(99) if n % 2 else os.kill(os.getpid(), 9)
        return n

    options = COUNTING | {"workers": workers, "timeout": 2, "on_error": "skip"}
    result = gs.minimize(f, gs.Integer(0, 99), **options)
    assert (result.x, result.nfev) == (3, 100)
    assert {one.x: one.error.split(":")[0] for one in result.failures} == (
        dict.fromkeys(range(0, 100, 10), "ArithmeticError")
        | dict.fromkeys(range(1, 100, 20), "TimeoutError")
        | dict.fromkeys((2, 52), "WorkerDiedError")
    )
    assert all(__file__ in one.traceback for one in result.failures if one.x % 50 != 2)
    assert [has_ended(child.name) for child in tmp_path.iterdir()] == [True] * 7


@on(2, "threads")
def test_the_error_raised_is_the_first_in_order(workers):
    class Odd(Exception):
        pass

    def f(n):
        time.sleep(0.3 * (n == 5))
        if n >= 5:
            raise Odd(n)
        return n

    with pytest.raises(Odd) as caught:
        gs.maximize(f, gs.Integer(0, 99), workers=workers, **COUNTING)
    assert (caught.value.args, caught.value.result.x) == ((5,), 4)
    assert "x = 5" in caught.value.__notes__[0]


def test_an_exception_that_cannot_travel_comes_as_text():
    class Stubborn(Exception):
        def __init__(self, code, detail):
            super().__init__(f"{code} {detail}")

    def f(n):
        if n == 1:
            raise Stubborn(7, "mesh")
        if n == 2:
            raise OSError(threading.Lock())
        return sys.exit(3) if n == 3 else n

    result = gs.minimize(f, gs.Integer(0, 99), workers=2, on_error="skip", **COUNTING)
    first, second, third = (one.error for one in result.failures)
    assert (first, second[:7]) == ("Stubborn: 7 mesh", "OSError")
    assert third == "WorkerDiedError: the worker process exited with status 3"


def test_a_retry_replaces_a_dead_worker(tmp_path):
    def f(n):
        if n == 0 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return n

    options = COUNTING | {"max_evals": 101, "retries": 2, "timeout": 60}
    result = gs.minimize(f, gs.Integer(0, 99), **options)
    assert (result.x, result.nfev, result.failures) == (0, 101, [])


def test_workers_load_the_objective_once_and_no_numba(tmp_path):
    def loaded():
        (tmp_path / f"{os.getpid()} {time.time()}").touch()
        return 1

    class Load:
        def __reduce__(self):
            return loaded, ()

    load, options = Load(), [object(), object()]

    def f(x):
        return gs.Outcome(options.index(x) + load, info={"numba": "numba" in sys.modules})

    result = gs.minimize(f, gs.Choice(options), workers=2, **COUNTING | {"initial": []})
    assert (result.x, result.info) == (options[0], {"numba": False})
    pids = [file.name.split()[0] for file in tmp_path.iterdir()]
    assert len(pids) == len(set(pids)) <= 2
    assert all(map(has_ended, pids))


@pytest.mark.parametrize(("population", "remarks"), [(2, 1), (8, 0)])
def test_idle_workers_are_mentioned_once(population, remarks, monkeypatch, caplog):
    monkeypatch.setattr(dispatch, "_IDLE_SECONDS", 0)
    with ThreadPoolExecutor(8) as threads:
        algorithm = gs.RandomSearch(population=population)
        gs.minimize(sum, BOX, algorithm=algorithm, workers=threads, max_evals=64)
    assert caplog.text.count("Only 2 of 8 workers") == caplog.text.count("Only") == remarks


def test_workers_draw_their_own_random_numbers():
    held = [np.random.default_rng(0), np.random.RandomState(0), random.Random(0), np.random]

    def f(n):
        return os._exit(1) if n % 25 == 9 else held[n % 4].random()

    result = gs.minimize(f, gs.Integer(0, 99), workers=2, on_error="skip", **COUNTING)
    assert result.to_frame()["fun"].nunique() == 96


@on(2, "pool")
def test_what_cannot_be_sent_is_named(workers):
    lock = threading.Lock()
    with pytest.raises(TypeError, match="f cannot be sent"):
        gs.minimize(lambda x: lock.locked(), BOX, workers=workers, on_error="skip")
    with pytest.raises(TypeError, match="returned cannot be sent"):
        gs.minimize(lambda x: threading.Lock(), BOX, workers=workers, on_error="skip")


@pytest.mark.parametrize("option", [{"workers": "two"}, {"workers": 0}, {"timeout": 0}])
def test_a_wrong_option_is_named(option):
    with pytest.raises((TypeError, ValueError), match=next(iter(option))):
        gs.minimize(sum, BOX, **option)


@pytest.mark.slow
def test_a_compiled_call_that_never_ends_is_stopped():
    @numba.njit
    def f(n):
        total = 0.0
        while n == 1 and total >= 0:
            total = np.cos(total)
        return n + total

    result = gs.minimize(f, gs.Integer(0, 99), timeout=2, on_error="skip", **COUNTING)
    assert (result.x, [one.x for one in result.failures]) == (0, [1])


def test_compiling_in_a_workers_first_call_is_not_timed():
    def f(n):
        with numba.core.compiler_lock.global_compiler_lock:
            time.sleep(1.2)
        return 2 * n

    options = COUNTING | {"max_evals": 1, "initial": [2]}
    assert gs.minimize(f, gs.Integer(0, 99), timeout=0.8, **options).fun == 4


@on(2, "threads", "client")
def test_max_time_lets_running_calls_finish_and_starts_no_more(workers, tmp_path):
    def f(n):
        time.sleep(0.1)
        (tmp_path / str(n)).touch()
        return n

    result = gs.minimize(f, gs.Integer(0, 99), workers=workers, max_time=0.5, **COUNTING)
    assert 0 < result.nfev == len(list(tmp_path.iterdir())) < 100


def test_ctrl_c_ends_the_workers(tmp_path):
    def f(n):
        (tmp_path / str(os.getpid())).touch()
        if n == 9:
            (tmp_path / "hung").touch()
        time.sleep(99 * (n >= 9))
        return n

    def press_ctrl_c():
        while not (tmp_path / "hung").exists():
            time.sleep(0.01)
        signal.raise_signal(signal.SIGINT)

    threading.Thread(target=press_ctrl_c, daemon=True).start()
    with pytest.raises(KeyboardInterrupt) as caught:
        gs.minimize(f, gs.Integer(0, 99), workers=2, **COUNTING)
    assert caught.value.result.x == 0
    assert not any(psutil.pid_exists(int(file.name)) for file in tmp_path.glob("[0-9]*"))


def test_a_broken_executor_ends_the_run_with_its_result():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        options = COUNTING | {"workers": pool, "on_error": "skip"}
        with pytest.raises(BrokenExecutor) as caught:
            gs.minimize(lambda n: os._exit(1) if n == 9 else n, gs.Integer(0, 99), **options)
    assert caught.value.result.x == 0


def test_dask_survives_the_loss_of_a_worker(client, tmp_path):
    def f(n):
        if n == 30 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), 9)
        return n

    result = gs.maximize(f, gs.Integer(0, 99), workers=client, **COUNTING)
    assert (result.x, result.nfev, result.failures) == (99, 100, [])
    assert (tmp_path / "died").exists()
    assert client.submit(int, "3").result() == 3


def test_dask_blames_only_the_call_that_crashes(client):
    def f(n):
        time.sleep(0.1)
        return os._exit(1) if n == 1 else n

    def allow(failures, dask_scheduler):
        dask_scheduler.allowed_failures = failures

    # Each death costs the start of a Dask worker.
    client.run_on_scheduler(allow, 0)
    options = COUNTING | {"max_evals": 8, "on_error": "skip"}
    result = gs.maximize(f, gs.Integer(0, 99), workers=client, **options)
    client.run_on_scheduler(allow, 3)
    assert (result.x, result.nfev, [one.x for one in result.failures]) == (7, 8, [1])


def test_a_default_timeout_for_sockets_does_no_harm():
    def f(n):
        return os._exit(1) if n == 1 else n

    socket.setdefaulttimeout(30)
    try:
        result = gs.maximize(f, gs.Integer(0, 99), workers=2, on_error="skip", **COUNTING)
    finally:
        socket.setdefaulttimeout(None)
    assert (result.x, len(result.failures)) == (99, 1)


def test_more_workers_than_windows_can_wait_for(monkeypatch):
    monkeypatch.setattr(processes, "_MOST_WAITED", 2)
    assert gs.maximize(float, gs.Integer(0, 99), workers=3, **COUNTING).x == 99


@pytest.mark.skipif(sys.platform == "win32", reason="only POSIX ends processes by SIGTERM")
@pytest.mark.parametrize("victim", ["worker", "program"])
def test_calls_that_a_shutdown_ends_are_not_stored_as_failures(victim, tmp_path):
    driver = os.getpid()

    def f(n):
        time.sleep(0.01)
        if n == 5 and not (tmp_path / "ended").exists():
            (tmp_path / "ended").touch()
            ended = os.getpid() if victim == "worker" else "$$"
            os.kill(os.getppid(), signal.SIGTERM)
            subprocess.run(f"kill {ended}", shell=True, check=True)
        if n == 6 and os.getpid() != driver:
            while not (tmp_path / "ended").exists():
                time.sleep(0.01)
            time.sleep(0.4)
            os.kill(driver, signal.SIGINT)
        return n

    options = COUNTING | {"max_evals": 8, "on_error": "skip", "checkpoint": tmp_path / "run.db"}
    with pytest.raises(KeyboardInterrupt):
        gs.maximize(f, gs.Integer(0, 99), workers=2, **options)
    result = gs.maximize(f, gs.Integer(0, 99), **options)
    assert (result.nfev, result.failures) == (8, [])


def test_a_problem_file_names_a_scheduler(client, tmp_path):
    lines = [f"command = ['{sys.executable}', '-c', 'print({{n}})']"]
    lines += ['parameters.n = { type = "integer", low = 1, high = 4 }']
    lines += 'objectives.cost = "max"', f'run.scheduler = "{client.scheduler.address}"'
    (tmp_path / "job.toml").write_text("\n".join(lines))
    assert "cost = 4.0" in geospiza("run", tmp_path / "job.toml", "--max-evals", 4).stdout
    assert Record(tmp_path / "job.db").about["workers"] == 3
