"""The defaults pass through many phases, so they are resumed all along a longer run."""

from operator import add, mul, sub

import numpy as np
import pytest

import geospiza as gs
from geospiza.checkpoint.log import EvaluationLog
from tests.checkpoint.stored_runs import outline


def rastrigin(x):
    return float(np.sum((x - 0.7) ** 2 - 3 * np.cos(6 * (x - 0.7))) + x[0] * x[1])


def steps(x):
    return float(np.sin(np.diff(np.asarray(x, float)) * np.arange(1, len(x))).sum())


def design(x):
    value = rastrigin(x["shape"]) + abs(x["n"] - 700) / 99 + steps(x["order"]) + x["kind"]
    return gs.Outcome(value, [x["shape"].sum() + x["kind"] - 1])


def misfit(program):
    return float(sum(abs(program(x) - np.exp(x)) for x in (-1.0, 0.25, 1.0, 2.0)))


PARTS = {"shape": gs.Real(-3, 3, size=3), "n": gs.Integer(0, 999), "kind": gs.Choice([0, 1, 2])}
CASES = {
    "reals": (rastrigin, gs.Real(-5, 5, size=6)),
    "mixed": (design, PARTS | {"order": gs.Permutation(4)}),
    "mixed with a long order": (design, PARTS | {"order": gs.Permutation(20)}),
    "permutation": (steps, gs.Permutation(30)),
    "bits": (steps, gs.Binary(200)),
    "choices": (steps, gs.Choice(range(7), size=30)),
    "program": (misfit, gs.Program([add, sub, mul], ["x"], [gs.Real(-2, 2)], max_size=30)),
    "front": (lambda x: (rastrigin(x), x.sum()), gs.Real(-5, 5, size=6)),
}
BUDGET, FIRST_BUDGET, STOPS = 1200, 40, 4


@pytest.mark.parametrize("name", CASES)
@pytest.mark.slow
def test_a_default_resumes_exactly_before_and_after_its_budget_grows(name, tmp_path, monkeypatch):
    monkeypatch.setattr(EvaluationLog, "is_costly", lambda *_: False)

    def run(file, budget, stop=np.inf):
        options = {"max_evals": budget, "seed": 1, "checkpoint": file and tmp_path / file}
        options["callback"] = lambda so_far: so_far.nfev >= stop
        if name == "front":
            return gs.pareto(*CASES[name], ("min", "max"), **options)
        return gs.minimize(*CASES[name], **options)

    def run_in_pieces(start, budget):
        for stop in np.linspace(start, budget, STOPS, endpoint=False):
            run("broken.db", budget, stop)
        return run("broken.db", budget)

    short = run("whole.db", FIRST_BUDGET)
    assert (
        outline(run_in_pieces(0, FIRST_BUDGET)) == outline(short) == outline(run(None, short.nfev))
    )
    extended = run("whole.db", BUDGET)
    assert outline(run_in_pieces(short.nfev, BUDGET)) == outline(extended)
    assert extended.nfev == BUDGET
    assert np.min(extended.fun) <= np.min(short.fun)
