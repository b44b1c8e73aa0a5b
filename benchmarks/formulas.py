"""Symbolic regression beside pyoperon. docs/benchmarks/formulas.md explains the method."""

import csv
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from formulas_laws import lines_of, ranges_of, recovered
from formulas_tables import HELD_OUT, TUNING, r_tables, shared_tables, split
from harness import DATA, PEAK_BYTES, main, python, seconds, table
from pyoperon.sklearn import SymbolicRegressor as Operon
from sklearn.linear_model import LassoCV

import geospiza as gs

ARITHMETIC = ["add", "sub", "mul", "div"]
FUNCTIONS = [*ARITHMETIC, "sqrt", "square", "sin", "cos", "exp", "log"]
MATHS = {
    name: getattr(np, name) for name in ("sqrt", "exp", "sin", "cos", "tanh", "arcsin", "pi", "log")
}
MATHS["ln"] = np.log
SOLVED = 1e-9


def ours(max_time, seed=0, **options):
    options = {"functions": FUNCTIONS, "max_size": 40, **options}
    return gs.SymbolicRegressor(max_time=max_time, random_state=seed, **options)


def operon(max_time, seed=0, functions=FUNCTIONS, **options):
    options = {"optimizer_iterations": 3, "objectives": ["r2", "length"], **options}
    return Operon(
        allowed_symbols=",".join([*functions, "constant", "variable"]),
        max_length=40,
        max_time=max_time,
        generations=10**6,
        max_evaluations=10**12,
        random_state=seed,
        **options,
    )


def nmse(model, X, y):
    with warnings.catch_warnings(action="ignore"):
        error = np.mean((model.predict(X) - y) ** 2) / np.var(y)
    return float(error) if np.isfinite(error) else np.inf


def friedman(rows):
    """Friedman's first problem: ten columns, five of them idle, and noise."""
    chance = np.random.default_rng(0)
    X = chance.uniform(size=(rows, 10))
    y = 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2
    return X, y + 10 * X[:, 3] + 5 * X[:, 4] + chance.normal(size=rows)


def sampled(formula, ranges):
    """Return 1,000 rows of an equation to train on, and 1,000 to test."""
    chance = np.random.default_rng(0)
    columns = {name: chance.uniform(*map(float, ends), 2000) for name, ends in ranges.items()}
    X, y = np.column_stack(list(columns.values())), eval(formula, {**MATHS, **columns})
    return (X[:1000], y[:1000]), (X[1000:], y[1000:])


def equations():
    """Yield each Feynman equation's name and rows."""
    with open(DATA / "regression" / "FeynmanEquations.csv", encoding="utf-8-sig") as file:
        lines = [line for line in list(csv.reader(file))[1:] if line[0]]
    for name, _, _, formula, _, *cells in lines:
        starts = [at for at in range(0, len(cells) - 2, 3) if cells[at]]
        yield name, *sampled(formula, {cells[at]: cells[at + 1 : at + 3] for at in starts})


def unseen_equations():
    for name, formula, *ranges in lines_of("formulas_unseen.txt"):
        yield name, *sampled(formula, ranges_of(formula, *ranges))


def throughput(quick):
    row = table("Rows", "Functions", "Geospiza, G node-rows/s", "Operon", "Ratio")
    limit = 1 if quick else 2

    def rates(X, y, functions, seed):
        model = ours(limit, seed, functions=functions, fit_constants=False, batch_size=len(y))
        taken, _ = seconds(partial(model.fit, X, y))
        peer = operon(limit, seed, functions, optimizer_iterations=0, objectives=["r2"])
        its_time, _ = seconds(partial(peer.fit, X, y))
        length = statistics.mean(tree.Genotype.Length for tree in peer.individuals_)
        its_work = peer.stats_["residual_evaluations"] * length * len(y)
        return model.n_node_rows_ / taken / 1e9, its_work / its_time / 1e9

    for rows in (1000,) if quick else (1000, 100_000):
        for functions in ARITHMETIC, [*ARITHMETIC, "sin", "exp", "log"]:
            runs = [rates(*friedman(rows), functions, seed) for seed in range(1 if quick else 3)]
            rate, its_rate = np.median(runs, axis=0)
            row(f"{rows:,}", " ".join(functions), rate, its_rate, rate / its_rate)


def fit_law(job):
    """Return one side's test error and seconds on an equation."""
    is_ours, limit, train, test = job
    model = (
        ours(limit) if is_ours else operon(limit, model_selection_criterion="mean_squared_error")
    )
    with warnings.catch_warnings(action="ignore"):
        taken, _ = seconds(partial(model.fit, *train))
    return nmse(model, *test), taken


def compare_laws(problems, quick):
    """Give both sides the same seconds on each equation, two fits at a time."""
    row = table("", "Test NMSE under 1e-9", "Under 1e-20", "Median seconds", "Not under 1e-9")
    problems, limit = (problems[3:4], 1) if quick else (problems, 4)
    with ProcessPoolExecutor(2) as pool:
        for label, is_ours in ("Geospiza", True), ("Operon", False):
            jobs = [(is_ours, limit, train, test) for _, train, test in problems]
            errors, times = np.array(list(pool.map(fit_law, jobs))).T
            left = [
                name for (name, *_), error in zip(problems, errors, strict=True) if error >= SOLVED
            ]
            # Operon computes in float32, which cannot reach the stricter mark.
            exact = (errors < 1e-20).sum() if is_ours else None
            row(
                label,
                f"{len(errors) - len(left)} of {len(errors)}",
                exact,
                np.median(times),
                ", ".join(left),
            )


def feynman(quick):
    compare_laws(list(equations()), quick)


def unseen(quick):
    compare_laws(list(unseen_equations()), quick)


def noisy_laws(quick):
    row = table("Law", "2% noise, 3% outliers", "15% noise over decades")
    seeds = range(1 if quick else 10)
    for law in lines_of("formulas_laws.txt")[: 1 if quick else None]:
        counts = [
            sum(recovered(law, is_wide, seed, max_generations=30)[0] for seed in seeds)
            for is_wide in (False, True)
        ]
        row(law[0], *counts)


def operon_by_bic(max_time, seed=0):
    # Its default pick assumes noise of size 1, which would ruin it on small targets.
    return operon(max_time, seed, model_selection_criterion="bayesian_information_criterion")


def compare_tables(named_tables, quick):
    """Give both sides a fixed amount of work, so that a busy machine does not matter."""
    row = table(
        *("Table", "Rows", "Geospiza, R²", "Operon", "Lasso", "Our least", "The lasso's then"),
        *("Our size", "Operon's", "Our CPU s", "Operon's"),
    )
    for name, values in list(named_tables)[: 1 if quick else None]:
        runs = []
        for seed in range(1 if quick else 3):
            train, test = split(values, seed, standardised=True)
            peer = operon_by_bic(None, seed).set_params(max_evaluations=10**4 if quick else 500_000)
            models = ours(None, seed, max_generations=2 if quick else 50), peer, LassoCV()
            times = []
            for model in models:
                start = time.process_time()
                with warnings.catch_warnings(action="ignore"):
                    model.fit(*train)
                times.append(time.process_time() - start)
            sizes = models[0].complexity_, peer.stats_["model_complexity"]
            runs.append([*(1 - nmse(model, *test) for model in models), *sizes, *times[:2]])
        medians, worst = np.median(runs, axis=0), min(runs)
        row(
            name,
            len(values),
            *(f"{r2:.3f}" for r2 in (*medians[:3], worst[0], worst[2])),
            *medians[3:],
        )


def tables(quick):
    compare_tables(r_tables(HELD_OUT), quick)


def tuning_tables(quick):
    compare_tables([*shared_tables(), *r_tables(TUNING)], quick)


def threads(quick):
    row = table("Rows", "One thread, s", "Two, s", "Ratio", "Same front")
    for rows in (1000,) if quick else (1000, 100_000):
        X, y = friedman(rows)
        models = [ours(None, max_generations=5 if quick else 100, n_jobs=jobs) for jobs in (1, 2)]
        times = [[seconds(partial(model.fit, X, y))[0] for model in models] for _ in range(2)]
        one, two = np.min(times, axis=0)
        row(f"{rows:,}", one, two, one / two, models[0].front_.equals(models[1].front_))


def memory(quick):
    rows = 10_000 if quick else 1_000_000
    row = table("Rows of 10 columns", "Data, MB", "Peak growth with the data, MB", "Ratio")
    grown = python(
        "import numpy as np, psutil, geospiza as gs\n"
        "gs.SymbolicRegressor(max_generations=1).fit(np.eye(9), np.arange(9))\n"
        "before = psutil.Process().memory_info().rss\n"
        f"X = np.random.default_rng(0).random(({rows}, 10))\n"
        f"y = X[:, 0] * X[:, 1] + np.sin(9 * X[:, 2]) + np.random.default_rng(1).random({rows})\n"
        f"gs.SymbolicRegressor(max_generations={2 if quick else 45}).fit(X, y).predict(X)\n"
        f"print({PEAK_BYTES} - before)"
    )
    row(f"{rows:,}", rows * 88e-6, int(grown) / 1e6, int(grown) / (rows * 88))


def interfaces(quick):
    row = table(
        *("Rows of 10 columns", "`fit`, s", "`predict`, ms", "Operon's, ms"),
        *("Command, s", "With `--model`, s"),
    )
    peer = operon_by_bic(1).fit(*friedman(1000))
    search = ["--target", "y", "--max-time", "1"]

    def command(*arguments, before=()):
        start = [sys.executable, "-c", "from geospiza.cli.app import main; main()", "formula"]
        line = [*before, *start, *map(str, arguments)]
        return seconds(partial(subprocess.run, line, check=True, capture_output=True))[0]

    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder, "model.json")
        for rows in (100,) if quick else (100, 10_000, 1_000_000):
            X, y = friedman(rows)
            path = Path(folder, f"{rows}.csv")
            np.savetxt(path, np.c_[X, y], "%.5f", ",", header=",".join("abcdefghijy"), comments="")
            fitting, model = seconds(partial(ours(1).fit, X, y))
            predicting = [
                1e3 * min(seconds(partial(each.predict, X))[0] for _ in range(3))
                for each in (model, peer)
            ]
            finding = command(path, *search, "--save", saved)
            row(f"{rows:,}", fitting, *predicting, finding, command(path, "--model", saved))
        empty_cache = () if quick else ("env", f"NUMBA_CACHE_DIR={folder}")
        cold = command(Path(folder, "100.csv"), *search, before=empty_cache)
        row("100, first run ever", None, None, None, cold, None)


if __name__ == "__main__":
    ours(None, max_generations=1).fit(*friedman(100))
    counted = noisy_laws, tables, tuning_tables, memory
    main(throughput, feynman, unseen, threads, interfaces, *counted)
