"""Runs whose checkpoints are kept beside the tests, in a folder for each format version.

Every later release must open them whole, so a file of a released format is never made again.
Run as a script, this writes those that the current format lacks.
"""

import json
import traceback
from operator import add, mul
from pathlib import Path

import numpy as np

import geospiza as gs
from geospiza.checkpoint.store import FORMAT
from geospiza.files.json_values import jsonable

EVERY_KIND = {
    "rate": gs.Real(1e-3, 1, log=True),
    "n": gs.Integer(1, 300),
    "solver": gs.Choice(["cg", "lu"]),
    "order": gs.Permutation("abc"),
    "on": gs.Binary(2),
    "coded": gs.Encoded(gs.Real(0, 1), bits=5, gray=True),
}
BOX = gs.Real(-5, 5, size=2)


def flaky(x):
    value = x["n"] + x["rate"] + 1 / x["order"].index("a")
    return gs.Outcome(value, [x["coded"] - 0.8], {"n": x["n"], "on": x["on"]})


def twice(number):
    return 2 * number


def mixed(**options):
    start = {"rate": 0.1, "n": 200, "solver": "lu", "order": [*"cba"], "on": [0, 1], "coded": 0.0}
    return gs.minimize(flaky, EVERY_KIND, x0=start, on_error="skip", retries=1, **options)


def program(**options):
    space = gs.Program([add, mul, twice], ["x"], [1, gs.Real(0, 2)], max_size=9, max_depth=4)
    algorithm = gs.GA(population=10, selection=gs.operators.Tournament(3))
    return gs.maximize(lambda tree: -abs(tree(1.5) - 37.1), space, algorithm=algorithm, **options)


def front(**options):
    islands = gs.Islands(algorithms=gs.NSGA2(population=8), count=2, topology="full")
    options |= {"algorithm": islands, "constraints": [lambda x: x[1] - 4], "cache": True}
    return gs.pareto(lambda x: (x[0] ** 2 + x[1] ** 2, x[0]), BOX, ("min", "max"), **options)


def cheap(**options):
    options |= {"algorithm": gs.DE(population=50, f=0.9), "vectorized": True}
    return gs.minimize(lambda x: np.abs(x - 1).sum(axis=1), BOX, **options)


RUNS = {mixed: 40, program: 40, front: 60, cheap: 5010}


def outline(result):
    """All that a result says, as it comes back from JSON."""
    names = "x", "fun", "info", "feasible", "nfev", "nit", "message", "seed"
    said = {name: getattr(result, name) for name in names}
    said["history"] = [result.history[name] for name in result.history.dtype.names]
    said["failures"] = [(one.x, one.error) for one in result.failures]
    said["evaluations"] = [len(result.to_frame()), int(result.to_frame().index.to_numpy().sum())]
    return json.loads(json.dumps(jsonable(said)))


if __name__ == "__main__":
    (folder := Path(__file__).with_name(f"format-{FORMAT}")).mkdir(exist_ok=True)
    # A traceback would otherwise carry this machine's paths into the repository.
    traceback.format_exception = traceback.format_exception_only
    for run, budget in RUNS.items():
        if not (path := folder / f"{run.__name__}.db").exists():
            result = run(max_evals=budget, seed=1, checkpoint=path)
            path.with_suffix(".json").write_text(json.dumps(outline(result)) + "\n")
