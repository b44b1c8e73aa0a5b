"""A seed fixes the run across a resume and on any workers, for every algorithm and space."""

import sys
import zlib
from concurrent.futures import ThreadPoolExecutor

import cloudpickle
import pytest

import geospiza as gs
from geospiza.checkpoint import saver
from geospiza.checkpoint.log import EvaluationLog
from tests.contract.cases import SPACES, Recorder, text
from tests.contract.entries import every_case


def outline(result):
    """All that a run reports, to the last digit."""
    failures = [(text(failure.x), failure.error) for failure in result.failures]
    found = text(result.x), text(result.fun), text(result.info), text(result.history.tolist())
    return found, result.nfev, result.nit, result.message, result.seed, failures


def one_in(count, x):
    return zlib.crc32(text(x).encode()) % count == 0


class Interrupted(Recorder):
    """Fails on some solutions, and presses Ctrl-C at some calls."""

    def __init__(self, cost, stops=()):
        super().__init__(cost)
        self.stops = iter(stops)

    def __call__(self, x):
        if next(self.stops, False):
            raise KeyboardInterrupt
        value = super().__call__(x)
        if one_in(9, x) and text(x) != text(self.xs[0]):
            raise ArithmeticError("diverged")
        return gs.Outcome(value, info={"length": len(text(x))})


def resumed(run, cost, path, budget=111):
    """Return the result of a run that is interrupted up to four times, and its objective."""
    stops = [call for call in (3, 40, 41, 110) if call < budget]
    f = Interrupted(cost, [call in stops for call in range(111)])
    # Accepting changes spares the call that checks for them, which would move the interruptions.
    path = gs.Checkpoint(path, accept_changes=True)
    for _ in stops:
        with pytest.raises(KeyboardInterrupt):
            run(f, checkpoint=path)
    return run(f, checkpoint=path), f


@pytest.fixture
def both_ways(monkeypatch):
    """Have early resumes replay the log, and later ones start from a snapshot in mid-batch."""
    monkeypatch.setattr(EvaluationLog, "is_costly", lambda _, number, __: number < 50)
    monkeypatch.setattr(saver.Saver, "_is_due", lambda self: self.engine.evolution.counts.nfev > 50)


@every_case
@pytest.mark.usefixtures("both_ways")
def test_a_resume_is_the_unbroken_run(algorithm, case, tmp_path):
    def run(f, **options):
        options |= {"max_evals": case.budget, "seed": 1, "on_error": "skip", "retries": 1}
        return gs.minimize(f, case.space, algorithm=algorithm, **options)

    unbroken = Interrupted(case.cost)
    result, f = resumed(run, case.cost, tmp_path / "run.db", case.budget)
    assert outline(result) == outline(run(unbroken))
    assert f.values == unbroken.values


@every_case
def test_a_larger_budget_extends_the_run(algorithm, case, tmp_path):
    f = Recorder(case.cost)
    for budget, checks in (case.budget // 3, 0), (case.budget, 1):
        options = {"max_evals": budget, "seed": 1, "checkpoint": tmp_path / "run.db"}
        result = gs.minimize(f, case.space, algorithm=algorithm, **options)
        assert (result.nfev, len(f.xs), result.fun) == (budget, budget + checks, min(f.values))


@every_case
def test_threads_make_the_same_run(algorithm, case):
    options = {"algorithm": algorithm or gs.Auto(batch=8), "max_evals": case.budget // 2, "seed": 1}
    with ThreadPoolExecutor(3) as threads:
        shared = gs.minimize(case.cost, case.space, workers=threads, **options)
    assert outline(shared) == outline(gs.minimize(case.cost, case.space, **options))


@pytest.mark.parametrize("case", SPACES.values(), ids=SPACES)
@pytest.mark.slow
def test_processes_make_the_same_run(case):
    # The tests are not a package that a worker could import.
    cloudpickle.register_pickle_by_value(sys.modules[Recorder.__module__])

    def cost(x):
        assert case.is_valid(x)
        return case.cost(x)

    options = {"max_evals": 30, "seed": 1}
    shared = gs.minimize(cost, case.space, workers=2, **options)
    with ThreadPoolExecutor(2) as threads:
        assert outline(shared) == outline(gs.minimize(cost, case.space, workers=threads, **options))


@pytest.mark.parametrize(
    "algorithm",
    [None, gs.NSGA2(population=20), gs.NSGA3(population=20), gs.MOEAD(population=20), gs.Islands()],
)
@pytest.mark.parametrize("case", [SPACES["reals"], SPACES["mixed"]], ids=["reals", "mixed"])
@pytest.mark.usefixtures("both_ways")
@pytest.mark.slow
def test_a_front_resumes_and_is_shared(algorithm, case, tmp_path):
    def costs(x):
        return case.cost(x), zlib.crc32(text(x).encode())

    def run(f, **options):
        options |= {"algorithm": algorithm, "max_evals": case.budget, "seed": 1, "on_error": "skip"}
        return gs.pareto(f, case.space, ("min", "max"), **options)

    assert outline(resumed(run, costs, tmp_path / "run.db")[0]) == outline(run(Interrupted(costs)))
    with ThreadPoolExecutor(2) as threads:
        shared = outline(run(costs, workers=threads))
        assert shared == outline(run(costs, workers=1 if algorithm else threads))
