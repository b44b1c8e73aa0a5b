"""Workers, checkpoints and tables: what they cost in time."""

import math
import multiprocessing
import random
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numba
import numpy as np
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


def uneven(median):
    """Return an objective whose calls take log-normal times, and note when they ran."""

    def f(x):
        began = time.time()
        time.sleep(median * math.exp(0.8 * random.SystemRandom().gauss(0, 1)))
        return gs.Outcome(rugged(x), info={"began": began, "ended": time.time()})

    return f


def busy_share(workers, space, median, **options):
    """Return the share of the workers' time in calls, from the first call's start to the last's."""
    with tempfile.TemporaryDirectory() as folder:
        options |= {"workers": workers, "checkpoint": Path(folder, "run.db")}
        table = gs.minimize(uneven(median), space, max_evals=10 * workers, **options).to_frame()
    began, ended = table["info.began"], table["info.ended"]
    return 100 * (ended.clip(upper=began.max()) - began).sum() / workers / np.ptp(began)


def busy(quick):
    half = {"constraints": lambda x: x[0] - x[1]}
    runs = [(4, "mixed", {}), (8, "10 reals", half), (16, "30 in order", {}), (32, "10 reals", {})]
    row = table("Workers", "Space", "Busy with no seed, %", "With a seed")
    for workers, name, options in runs[: 1 if quick else None]:
        for seed in None, 1:
            busy_share(workers, SPACES[name], 0.001, seed=seed, **options)
        median = 0.01 if quick else 0.2 + workers / 64
        shares = (
            busy_share(workers, SPACES[name], median, seed=one, **options) for one in (None, 1)
        )
        row(workers, name + ", half rejected" * bool(options), *shares)


def optuna(quick):
    """The time to reach the value that Optuna's default has after 20 calls on each of 8 threads."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    f, calls, space = uneven(0.002 if quick else 0.15), 160, gs.Real(-5, 5, size=5)
    row = table("Optuna's best", "Its seconds to reach that", "Ours", "Ratio")
    gs.minimize(rugged, space, max_evals=40)
    for _ in range(1 if quick else 5):

        def trial(one):
            return f(np.array([one.suggest_float(str(at), -5, 5) for at in range(5)])).value

        study, began = optuna.create_study(), time.time()
        study.optimize(trial, calls, n_jobs=8)
        theirs = study.best_trial.datetime_complete.timestamp() - began
        with ThreadPoolExecutor(8) as threads:
            options, began = {"max_evals": calls, "target": study.best_value}, time.time()
            result = gs.minimize(f, space, workers=threads, **options)
        ours = result.info["ended"] - began if result.fun <= study.best_value else math.inf
        row(study.best_value, theirs, ours, theirs / ours)


def overhead(quick):
    """Each call takes 0.3 ms, which is enough for every one of them to be committed."""
    calls, cost = 100 if quick else 4000, 3e-4

    def f(x):
        until = time.perf_counter() + cost
        value = float(x @ x)
        while time.perf_counter() < until:
            pass
        return value

    def run(**options):
        return timed(f, algorithm=gs.DE(population=50), max_evals=calls, **options)

    run()
    row = table("Way of calling", "Overhead, ms a call", "With a checkpoint")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        ways = {"this process": {}, "a process, with a timeout": {"timeout": 60}}
        for name, options in (ways | {"ProcessPoolExecutor(1)": {"workers": pool}}).items():
            taken = (run(saved=saved, **options) for saved in (False, True))
            row(name, *(1e3 * (one / calls - cost) for one in taken))


def compiled(quick):
    @numba.njit
    def f(x):
        return np.sum(x * x - 10 * np.cos(2 * np.pi * x))

    row = table(
        "Compiled Rastrigin, 30 reals", "Evaluations", "Seconds", "With a checkpoint", "Cost, %"
    )
    for algorithm, calls in (
        *((one, 3_000_000) for one in (gs.GA(), gs.DE(), None)),
        (None, 100_000),
    ):
        options = {"space": gs.Real(-5, 5, size=30), "algorithm": algorithm}
        timed(f, saved=True, max_evals=30_000, **options)
        options["max_evals"] = calls // 100 if quick else calls
        runs = [
            lambda saved=saved, o=options: timed(f, saved=saved, **o) for saved in (False, True)
        ]
        bare, saved = medians(runs, 1 if quick else 3)
        name = "default" if algorithm is None else type(algorithm).__name__
        row(name, f"{options['max_evals']:,}", bare, saved, 100 * (saved / bare - 1))


def tables(quick):
    import pandas as pd

    from geospiza.files.tables import read_table

    draw = np.random.default_rng(0)
    row = table("8 numbers with gaps, 2 categories", "`read_table`, s", "pandas alone, s")
    for suffix, count in ("csv", 50_000), ("csv", 500_000), ("xlsx", 5000):
        count = 100 if quick else count
        frame = pd.DataFrame(draw.normal(size=(count, 8)).round(5)).add_prefix("x")
        frame = frame.mask(frame > 2).assign(kind=draw.choice(["oak", "steel"], count))
        frame["site"] = draw.choice([f"site {n}" for n in range(300)], count)
        with tempfile.TemporaryDirectory() as folder:
            path, own = Path(folder, f"table.{suffix}"), "csv" if suffix == "csv" else "excel"
            getattr(frame, f"to_{own}")(path, index=False)
            readers = read_table, getattr(pd, f"read_{own}")
            runs = [lambda one=one, path=path: seconds(lambda: one(path))[0] for one in readers]
            row(f"{count:,} rows of {suffix}", *medians(runs, 3))


if __name__ == "__main__":
    main(scaling, busy, optuna, overhead, compiled, tables)
