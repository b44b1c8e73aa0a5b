"""Workers, checkpoints and islands: their overhead, and what survives a SIGKILL.

``kills`` and ``width`` do not depend on timing, and run only when named.
"""

import math
import multiprocessing
import random
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numba
import numpy as np
import psutil
from harness import main, seconds, table

import geospiza as gs

BOX = gs.Real(-5, 5, size=10)
MIXED = {
    "rate": gs.Real(1e-6, 1e-1, log=True),
    "layers": gs.Integer(1, 8),
    "solver": gs.Choice(["cg", "lu", "qr"]),
    "shape": gs.Real(0, 1, size=3),
}
SPACES = {"10 reals": BOX, "mixed": MIXED, "30 in order": gs.Permutation(30)}


def rugged(x):
    if isinstance(x, dict):
        x = np.r_[math.log(x["rate"]), x["layers"], x["solver"] == "lu", x["shape"]]
    return float(np.sum((x - np.sin(np.arange(len(x)))) ** 2 * np.arange(1, len(x) + 1)))


def timed(f, space=BOX, saved=False, **options):
    """Return the seconds of a whole call, with the start and the end of its workers."""
    with tempfile.TemporaryDirectory() as folder:
        checkpoint = Path(folder, "run.db") if saved else None
        return seconds(lambda: gs.minimize(f, space, checkpoint=checkpoint, seed=1, **options))[0]


def medians(runs, repeats):
    """Return the median seconds of each run. They take turns."""
    return [
        statistics.median(taken)
        for taken in zip(*([run() for run in runs] for _ in range(repeats)), strict=True)
    ]


def spin(turns):
    total = 0
    for turn in range(turns):
        total += turn * turn
    return total


def scaling(quick):
    turns = int(100_000 * 0.01 / min(seconds(lambda: spin(100_000))[0] for _ in range(9)))
    calls = 40 if quick else 1600

    def f(x):
        spin(turns)
        return rugged(x)

    timed(rugged, max_evals=calls)
    one, two = (timed(f, max_evals=calls, workers=workers) for workers in (1, 2))
    row = table("10 ms of CPU a call", "1 process, s", "2 processes, s", "Ratio")
    row(f"{calls:,} calls, default algorithm", one, two, one / two)


def busy(quick):
    pause, calls = (0.01, 64) if quick else (0.2, 1024)

    def f(x):
        time.sleep(pause)
        return rugged(x)

    row = table("32 workers, 0.2 s asleep a call", "Calls", "Seconds", "Busy, %")
    for name in "10 reals", "mixed":
        timed(rugged, SPACES[name], max_evals=calls)
        taken = timed(f, SPACES[name], saved=True, max_evals=calls, workers=32)
        row(name, calls, taken, 100 * calls * pause / 32 / taken)


def overhead(quick):
    """Each call takes 0.3 ms, which is enough for every one of them to be committed."""
    calls, cost = 100 if quick else 4000, 3e-4

    def f(x):
        until = time.perf_counter() + cost
        value = float(x @ x)
        while time.perf_counter() < until:
            pass
        return value

    timed(f, max_evals=calls // 4)
    row = table("Way of calling", "Overhead, ms a call", "With a checkpoint")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        ways = {"this process": {}, "a process, with a timeout": {"timeout": 60}}
        for name, options in (ways | {"ProcessPoolExecutor(1)": {"workers": pool}}).items():
            taken = (timed(f, saved=saved, max_evals=calls, **options) for saved in (False, True))
            row(name, *(1e3 * (one / calls - cost) for one in taken))


def compiled(quick):
    @numba.njit
    def f(x):
        return np.sum(x * x - 10 * np.cos(2 * np.pi * x))

    row = table(
        "Compiled Rastrigin, 30 reals", "Evaluations", "Seconds", "With a checkpoint", "Cost, %"
    )
    for algorithm, calls in (gs.GA(), 3_000_000), (gs.DE(), 3_000_000), (None, 1_000_000):
        options = {"space": gs.Real(-5, 5, size=30), "algorithm": algorithm}
        timed(f, saved=True, max_evals=30_000, **options)
        options["max_evals"] = calls // 100 if quick else calls
        runs = [
            lambda saved=saved, o=options: timed(f, saved=saved, **o) for saved in (False, True)
        ]
        bare, saved = medians(runs, 1 if quick else 3)
        name = "default" if algorithm is None else type(algorithm).__name__
        row(name, f"{options['max_evals']:,}", bare, saved, 100 * (saved / bare - 1))


def islands(quick):
    def f(x):
        return sum(v * v - 10 * math.cos(2 * math.pi * v) for v in x.tolist())

    algorithm = gs.Islands(algorithms=gs.GA(), count=4, interval=50)
    options = {"space": gs.Real(-5, 5, size=100), "algorithm": algorithm}
    timed(f, max_evals=2000, **options)
    options["max_evals"] = 20_000 if quick else 600_000
    row = table("4 islands, a cheap Python objective", "Seconds")
    row("1 process", timed(f, **options))
    row("2 processes, in stretches", timed(f, workers=2, **options))
    row("2 processes, a generation at a time", timed(f, workers=2, retries=1, **options))


def width(quick):
    """Count the rounds that 32 workers would need if every call took equally long."""

    def share_busy(space, budget, algorithm=None, constraints=()):
        search = gs.Search(
            space, max_evals=budget, seed=1, algorithm=algorithm, constraints=constraints
        )
        rounds = 0
        while batch := search.ask():
            search.tell([rugged(x) for x in batch])
            rounds += math.ceil(len(batch) / 32)
        return round(100 * budget / 32 / rounds)

    def half(x):
        return hash(rugged(x)) % 2 - 0.5

    wide = gs.Auto(batch=32)
    row = table(
        "Space", "Budget", "Default", "`Auto(batch=32)`", "Half rejected", "Same, `batch=256`"
    )
    for name, space in SPACES.items():
        for budget in (320,) if quick else (320, 1024, 10_240):
            plain = share_busy(space, budget), share_busy(space, budget, wide)
            thinned = (share_busy(space, budget, one, [half]) for one in (None, gs.Auto(batch=256)))
            row(name, f"{budget:,}", *plain, *thinned)


def kills(quick):
    """Kill a run at a random moment, resume it in another process, and compare."""
    algorithms = [None, gs.GA(population=20), gs.CMAES(), gs.DE(population=20), gs.ES()]
    algorithms.append(gs.Islands(algorithms=gs.GA(population=10), interval=3))
    draw, outcomes = random.Random(0), []
    while len(outcomes) < (3 if quick else 100):
        algorithm, workers = draw.choice(algorithms), draw.choice([1, 2, 4])
        space = MIXED if algorithm is None and draw.random() < 0.5 else BOX
        options = {"space": space, "algorithm": algorithm, "max_evals": 200, "seed": len(outcomes)}
        with tempfile.TemporaryDirectory() as folder:
            outcome = kill_and_resume(Path(folder), options, workers, draw)
        outcomes += [outcome] if outcome else []
    same, repeated, allowed, left, begun = np.array(outcomes).T
    headings = "Killed", "After a first call", "Same result", "Repeated no more than in flight"
    row = table(*headings, "Calls repeated in all", "Processes left")
    row(len(same), begun.sum(), same.sum(), np.sum(repeated <= allowed), repeated.sum(), left.sum())


def kill_and_resume(folder, options, workers, draw):
    """Return the outcome of one kill, or None if the run ended first."""
    calls = folder / "calls"

    def f(x):
        with open(calls, "a") as file:
            file.write(".")
        time.sleep(0.002 * workers)
        return rugged(x)

    def outline(result):
        return repr((result.x, result.fun, result.nfev, result.nit, result.history.tolist()))

    def run():
        result = gs.minimize(f, checkpoint=folder / "run.db", workers=workers, **options)
        (folder / "result").write_text(outline(result))

    # Forks of this process spare each run the loading of its kernels.
    unbroken, fork = outline(gs.minimize(rugged, **options)), multiprocessing.get_context("fork")
    calls.touch()
    (victim := fork.Process(target=run)).start()
    moment = draw.randrange(-10, 200)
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
    begun = calls.stat().st_size > 0
    (heir := fork.Process(target=run)).start()
    heir.join()
    same = heir.exitcode == 0 and (folder / "result").read_text() == unbroken
    return same, calls.stat().st_size - options["max_evals"], workers, left, begun


def is_running(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


if __name__ == "__main__":
    TIMED = scaling, busy, overhead, compiled, islands
    main(*TIMED, *(one for one in (kills, width) if one.__name__ in sys.argv))
