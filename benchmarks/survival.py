"""What a run survives, and that it stays the same run. None of these figures depends on timing."""

import contextlib
import multiprocessing
import os
import random
import signal
import tempfile
import time
import zlib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cloudpickle
import long_runs
import numpy as np
import psutil
from harness import main, table
from long_runs import BOX, SPACES, rugged

import geospiza as gs

cloudpickle.register_pickle_by_value(long_runs)


def outline(result):
    return repr((result.x, result.fun, result.nfev, result.nit, result.history.tolist()))


@contextlib.contextmanager
def dask():
    from distributed import Client, LocalCluster

    here = "127.0.0.1"
    options = {"host": here, "dashboard_address": f"{here}:0", "silence_logs": 50}
    options |= {"worker_dashboard_address": f"{here}:0", "scheduler_kwargs": {"dashboard": False}}
    options |= {"n_workers": 2, "threads_per_worker": 4}
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        yield client


def faults(quick):
    """10% of solutions raise, 5% hang and 2% kill their worker. Dask also loses a whole worker."""
    fates = ["ArithmeticError"] * 10 + ["TimeoutError"] * 5 + ["WorkerDiedError"] * 2 + [None] * 83

    def run(name, workers, doomed=None):
        folder = tempfile.TemporaryDirectory()
        log = Path(folder.name, "calls")

        def f(x):
            fate = fates[zlib.crc32(x.tobytes()) % 100]
            with log.open("a") as file:
                print(x.tobytes().hex(), fate, file=file)
            if fate == "ArithmeticError":
                raise ArithmeticError("diverged")
            time.sleep(3600 * (fate == "TimeoutError"))
            if fate == "WorkerDiedError":
                os.kill(os.getpid(), signal.SIGKILL)
            return rugged(x)

        def lose_a_worker(so_far):
            if doomed and so_far.nfev > budget / 2:
                os.kill(doomed.pop(), signal.SIGKILL)

        options = {"workers": workers, "timeout": 2, "on_error": "skip", "callback": lose_a_worker}
        with folder:
            result = gs.minimize(f, BOX, max_evals=budget, seed=1, **options)
            met = {tuple(line.split()) for line in log.read_text().splitlines()}
        listed = {(one.x.tobytes().hex(), one.error.split(":")[0]) for one in result.failures}
        counts = Counter(fate for _, fate in listed)
        is_exact = listed == {call for call in met if call[1] != "None"}
        row(name, result.nfev, *(counts[fate] for fate in dict.fromkeys(fates[:17])), is_exact)

    budget = 100 if quick else 300
    row = table("Workers", "Calls", "Raised", "Hung", "Died", "Each one listed, and no other")
    run("8 processes", 8)
    with dask() as client:
        run("Dask, one of its 2 workers killed", client, [min(client.run(os.getpid).values())])


def seeds(quick):
    row = table("Same run as on 1 process", "2 processes", "3 threads", "Dask")
    with ThreadPoolExecutor(3) as threads, dask() as client:
        for name, space in SPACES.items():
            options = {"max_evals": 50 if quick else 160, "seed": 1, "algorithm": gs.Auto(batch=8)}
            alone, *shared = (
                outline(gs.minimize(rugged, space, workers=workers, **options))
                for workers in (1, 2, threads, client)
            )
            row(name, *(one == alone for one in shared))


def kills(quick):
    """Kill a run at a random moment, resume it in another process, and compare."""
    algorithms = [None, gs.GA(population=20), gs.CMAES(), gs.DE(population=20), gs.ES()]
    algorithms.append(gs.Islands(algorithms=gs.GA(population=10), interval=3))
    algorithms += [None] * 9
    draw, outcomes = random.Random(0), []
    while len(outcomes) < (3 if quick else 100):
        algorithm, workers = draw.choice(algorithms), draw.choice([1, 4, 8])
        space = draw.choice([*SPACES.values()]) if algorithm is None else BOX
        options = {"space": space, "algorithm": algorithm, "max_evals": 80, "seed": len(outcomes)}
        if algorithm is None and workers > 1 and draw.random() < 0.6:
            options["seed"] = None
        with tempfile.TemporaryDirectory() as folder:
            outcome = kill_and_resume(Path(folder), options, workers, draw)
        outcomes += [outcome] if outcome else []
    same, repeated, allowed, left, seeded = np.array(outcomes).T
    headings = "Killed", "With a seed", "Of those, same result", "Repeated no more than in flight"
    row = table(*headings, "Calls repeated in all", "Processes left")
    row(
        len(same), seeded.sum(), same.sum(), np.sum(repeated <= allowed), repeated.sum(), left.sum()
    )


def kill_and_resume(folder, options, workers, draw):
    """Return the outcome of one kill, or None if the run ended first."""
    calls = folder / "calls"

    def f(x):
        with open(calls, "a") as file:
            file.write(".")
        time.sleep(0.002 * workers * random.SystemRandom().lognormvariate(0, 0.8))
        return rugged(x)

    def run():
        result = gs.minimize(f, checkpoint=folder / "run.db", workers=workers, **options)
        (folder / "result").write_text(outline(result))

    # Forks of this process spare each run the loading of its kernels.
    with ThreadPoolExecutor(workers) as threads:
        unbroken = outline(gs.minimize(rugged, workers=threads, **options))
    fork = multiprocessing.get_context("fork")
    calls.touch()
    (victim := fork.Process(target=run)).start()
    moment = draw.randrange(-4, 80)
    while calls.stat().st_size < moment and victim.is_alive():
        time.sleep(0.002)
    time.sleep(draw.uniform(0, 0.005 if moment > 0 else 0.1))
    family = psutil.Process(victim.pid).children(recursive=True) if victim.is_alive() else []
    victim.kill()
    victim.join()
    if victim.exitcode != -9:
        return None
    deadline = time.monotonic() + 10
    while (left := sum(map(is_running, family))) and time.monotonic() < deadline:
        time.sleep(0.02)
    (heir := fork.Process(target=run)).start()
    heir.join()
    assert heir.exitcode == 0
    seeded = options["seed"] is not None
    same = seeded and (folder / "result").read_text() == unbroken
    # The resume makes one call of its own, to check the objective.
    return same, calls.stat().st_size - options["max_evals"], workers + 1, left, seeded


def is_running(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


if __name__ == "__main__":
    main(kills, faults, seeds)
