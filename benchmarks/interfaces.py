"""Every interface that users call, on made-up inputs of a usual size and of ten times it.

There are no peers here. It looks for a path that is slow, or that grows faster than its job.
"""

import gc
import operator
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numba
import numpy as np
import pandas as pd
from harness import main, seconds, table

import geospiza as gs
from geospiza.core.clock import Clock

WEIGHTS = np.random.default_rng(0).normal(size=1000)


def bumpy(x):
    """Cheap, with many optima, for a row of any numbers."""
    total = 0.0
    for gene in range(len(x) - 1):
        total += abs(WEIGHTS[gene] * x[gene] - x[gene + 1]) % 1.7
    return total


compiled = numba.njit(bumpy)


def plain(x):
    return compiled(x)


def vectorised(rows):
    return (np.abs(WEIGHTS[: rows.shape[1] - 1] * rows[:, :-1] - rows[:, 1:]) % 1.7).sum(axis=1)


def mixed_space(size):
    return {
        "levels": gs.Real(-5, 5, size=size // 2),
        "counts": gs.Integer(0, 20, size=size // 4),
        "order": gs.Permutation(size // 4),
    }


def conditional_space(size):
    levels = gs.Real(-5, 5, size=size // 2), gs.Integer(0, 20, size=size // 2)
    return gs.Choice([{"kind": kind, "levels": each} for kind, each in enumerate(levels)])


def program_space(size):
    functions = [operator.add, operator.sub, operator.mul]
    return gs.Program(functions, ["x"], [gs.Real(-1, 1)], max_size=2 * size)


SPACES = {
    "Reals": (lambda size: gs.Real(-5, 5, size=size), plain),
    "Integers": (lambda size: gs.Integer(0, 20, size=size), plain),
    "Bits": (lambda size: gs.Binary(3 * size), plain),
    "Choices": (lambda size: gs.Choice([2, 3, 5, 7], size=size), lambda x: compiled(np.array(x))),
    "Permutation": (gs.Permutation, plain),
    "Encoded": (lambda size: gs.Encoded(gs.Real(-5, 5, size=size), bits=8), plain),
    "Steps": (lambda size: gs.Real(-5, 5, size=size, step=0.25), plain),
    "Simplex": (gs.Simplex, plain),
    "Subset": (lambda size: gs.Subset(5 * size, size=size // 2), plain),
    "Conditional": (conditional_space, lambda x: compiled(x["levels"])),
    "Mixed": (mixed_space, lambda x: sum(map(compiled, x.values()))),
    "Program": (program_space, lambda f: abs(f(0.3) - 1.7) + abs(f(-0.8) - 0.4)),
}


def warm_seconds(call):
    """Return the lesser time of two calls, which leaves out compiling."""
    return min(seconds(call)[0] for _ in range(2))


def by_hand(f, space, **options):
    search = gs.Search(space, **options)
    while batch := search.ask():
        search.tell([f(x) for x in batch])


def with_a_rival(f):
    return lambda x: (value := f(x), value + 1e3 * value % 1)


def with_features(f):
    return lambda x: gs.Outcome(value := f(x), features=(value % 1, 1e3 * value % 1))


def searches(quick):
    """µs an evaluation, of which the objective takes about 1."""
    size, budget = 20, 100 if quick else 2000
    row = table(
        "Space", "Call", "20 genes, 2,000 evaluations, µs", "200 genes", "20,000 evaluations"
    )
    for name, (space_of, f) in SPACES.items():
        calls = {
            "`minimize`": (gs.minimize, f, {}),
            "`minimize`, `GA`": (gs.minimize, f, {"algorithm": gs.GA()}),
            "`pareto`": (gs.pareto, with_a_rival(f), {"directions": ("min", "max")}),
            "`illuminate`": (gs.illuminate, with_features(f), {"features": [(0, 1, 20)] * 2}),
        }
        if name in ("Reals", "Permutation"):
            calls["`minimize`, `noisy`"] = gs.minimize, f, {"noisy": True}
            calls["`Search`"] = by_hand, f, {}
            calls["`minimize`, vectorised"] = gs.minimize, vectorised, {"vectorized": True}
            calls["`minimize`, compiled"] = gs.minimize, compiled, {}
        for label, (driver, objective, options) in calls.items():
            driver(objective, space_of(size), max_evals=budget, seed=0, **options)
            times = []
            for genes, evals in (size, budget), (10 * size, budget), (size, 10 * budget):
                space = space_of(genes)
                gc.collect()  # A full collection would outlast the shorter runs.
                clock = Clock()
                driver(objective, space, max_evals=evals, seed=1, **options)
                times.append(1e6 * clock.elapsed() / evals)
            row(name, label, *times)


def made_up_table(rows):
    random = np.random.default_rng(rows)
    frame = pd.DataFrame(random.uniform(1, 5, (rows, 6)).round(4), columns=list("abcdef"))
    amount = frame.a * np.log(frame.b) + frame.c / frame.d + random.normal(0, 0.1, rows)
    return frame, amount, np.where(amount > 4, "high", "low")


def engines(quick):
    """Seconds with default settings, so each search stops by itself."""

    def timed(call, *arguments, **options):
        clock = Clock()
        call(*arguments, **options)
        return clock.elapsed()

    def times(rows):
        frame, amount, label = made_up_table(rows)
        learners = gs.SymbolicRegressor, gs.SymbolicClassifier, gs.RuleClassifier
        for learner, target in zip(learners, [amount, label, label], strict=True):
            model, name = learner(random_state=0), learner.__name__
            yield f"`{name}.fit`, rows", rows, timed(model.fit, frame, target)
            yield f"`{name}.predict`, rows", rows, warm_seconds(partial(model.predict, frame))
        cities = frame[["a", "b"]].to_numpy()[: rows // 10]
        yield "`tsp.solve`, cities", len(cities), timed(gs.tsp.solve, cities, seed=0)
        stops = rows // 100
        fleet, demand = gs.vrp.Vehicle(None, capacity=10), [0] + [1] * stops
        deliveries = gs.vrp.Problem(frame[["a", "b"]].to_numpy()[: stops + 1], fleet, demand=demand)
        yield "`vrp.solve`, stops", stops, timed(gs.vrp.solve, deliveries, seed=0)
        agent, task = gs.lcs.XCS(seed=0), gs.lcs.Multiplexer(11)
        yield "`XCS.learn`, trials", 10 * rows, timed(agent.learn, task, trials=10 * rows)
        bits = np.random.default_rng(0).integers(0, 2, (rows, 11))
        yield "`XCS.predict`, rows", rows, warm_seconds(lambda: agent.predict(bits))
        known = [(x, plain(x)) for x in frame.to_numpy()[: rows // 2]]
        more = partial(gs.minimize, plain, gs.Real(1, 5, size=6), known=known, max_evals=20, seed=0)
        yield "`minimize`, 20 calls after `known` rows", len(known), warm_seconds(more)

    row, rows = table("Call", "Size", "Seconds", "At ten times the size"), 100 if quick else 2000
    for usual, larger in zip(times(rows), times(10 * rows), strict=True):
        row(*usual, larger[-1])


PROBLEM = """
command = ["echo", "{a}"]
parameters.a = { type = "real", low = 1, high = 5 }
parameters.b = { type = "real", low = 1, high = 5 }
objectives.amount = "min"
"""


def write_inputs(folder, rows):
    frame, amount, label = made_up_table(rows)
    frame.assign(amount=amount).to_csv(folder / "amounts.csv", index=False)
    frame.assign(label=label).to_csv(folder / "labels.csv", index=False)
    frame[["a", "b"]].assign(amount=amount)[: rows // 10].to_csv(folder / "lab.csv", index=False)
    places = frame[["a", "b"]].set_axis(["x", "y"], axis=1)
    places[: rows // 5].to_csv(folder / "places.csv", index=False)
    stops = places.assign(demand=np.sign(places.index))[: rows // 50 + 1]
    stops.to_csv(folder / "stops.csv", index=False)
    (folder / "problem.toml").write_text(PROBLEM, encoding="utf-8")


def commands(quick):
    """Seconds for a whole process, once its kernels are compiled."""
    row, usual = table("Command", "Input", "Seconds", "At ten times the input"), 1000

    def run(words, rows):
        with tempfile.TemporaryDirectory() as folder:
            write_inputs(Path(folder), rows)
            for line in words.format(calls=rows // 10).splitlines():
                command = [sys.executable, "-m", "geospiza", *line.split()]
                options = {"cwd": folder, "check": True, "capture_output": True}
                taken, _ = seconds(partial(subprocess.run, command, **options))
        return taken

    tune = "run problem.toml --max-evals {calls} --checkpoint run.db --seed 0"
    for words, size in [
        ("tsp places.csv --seed 0", "200 places"),
        ("vrp stops.csv --capacity 10 --seed 0", "20 stops"),
        ("formula amounts.csv --target amount --seed 0", "1,000 rows"),
        ("rules labels.csv --target label --seed 0", "1,000 rows"),
        ("suggest problem.toml lab.csv -n 5 --seed 0", "100 rows"),
        (tune, "100 calls"),
        (tune + "\nreport run.db", "100 calls"),
    ]:
        first = run(words, usual // 5)
        times = (first, None) if quick else (run(words, usual), run(words, 10 * usual))
        row(f"`{words.splitlines()[-1].split()[0]}`", size, *times)


if __name__ == "__main__":
    main(searches, engines, commands)
