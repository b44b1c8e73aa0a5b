"""Every interface that users call, on made-up inputs of a usual size and of ten times it.

There are no peers here. It looks for a path that is slow, or that grows faster than its job.
"""

import gc
import operator
import os
import subprocess
import sys
import tempfile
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
        }
        if name in ("Reals", "Permutation"):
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

    def times(rows):
        frame, amount, label = made_up_table(rows)
        for model, target in (gs.SymbolicRegressor, amount), (gs.RuleClassifier, label):
            clock = Clock()
            fitted = model(random_state=0).fit(frame, target)
            yield f"`{model.__name__}.fit`, rows", rows, clock.elapsed()
            taken = warm_seconds(lambda fitted=fitted: fitted.predict(frame))
            yield f"`{model.__name__}.predict`, rows", rows, taken
        cities = frame[["a", "b"]].to_numpy()[: rows // 10]
        clock = Clock()
        gs.tsp.solve(cities, seed=0)
        yield "`tsp.solve`, cities", len(cities), clock.elapsed()
        agent, clock = gs.lcs.XCS(seed=0), Clock()
        agent.learn(gs.lcs.Multiplexer(11), trials=10 * rows)
        yield "`XCS.learn`, trials", 10 * rows, clock.elapsed()
        bits = np.random.default_rng(0).integers(0, 2, (rows, 11))
        yield "`XCS.predict`, rows", rows, warm_seconds(lambda: agent.predict(bits))

    row, rows = table("Call", "Size", "Seconds", "At ten times the size"), 100 if quick else 2000
    for usual, larger in zip(times(rows), times(10 * rows), strict=True):
        row(*usual, larger[-1])


PROBLEM = """
command = ["echo", "{x}"]
parameters.x = { type = "real", low = 0, high = 1 }
objectives.cost = "min"
"""


def commands(quick):
    """Seconds for a whole process: the first ever, a later one, and one on ten times the input."""
    row = table("Command", "Input", "First ever, s", "Later, s", "At ten times the input")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def run(words, scale):
            rows = scale * (50 if quick else 1000)
            frame, amount, label = made_up_table(rows)
            frame.assign(amount=amount).to_csv(folder / "amounts.csv", index=False)
            frame.assign(label=label).to_csv(folder / "labels.csv", index=False)
            places = frame[["a", "b"]].set_axis(["x", "y"], axis=1)[: rows // 5]
            places.to_csv(folder / "places.csv", index=False)
            (folder / "problem.toml").write_text(PROBLEM)
            if words.startswith("run"):
                (folder / f"{scale}.db").unlink(missing_ok=True)
            words = words.format(scale=scale, calls=rows // 10).split()
            command = [sys.executable, "-m", "geospiza", *words]
            options = {"cwd": folder, "check": True, "capture_output": True}
            return seconds(lambda: subprocess.run(command, env=environment, **options))[0]

        for words, size in [
            ("tsp places.csv --seed 0", "200 places"),
            ("formula amounts.csv --target amount --seed 0", "1,000 rows"),
            ("rules labels.csv --target label --seed 0", "1,000 rows"),
            ("run problem.toml --max-evals {calls} --checkpoint {scale}.db", "100 calls"),
            ("report {scale}.db", "100 calls"),
        ]:
            command = words.split()[0]
            environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / "kernels" / command)}
            row(f"`{command}`", size, run(words, 1), run(words, 1), run(words, 10))


if __name__ == "__main__":
    main(searches, engines, commands)
