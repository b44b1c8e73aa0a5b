"""The promises for several objectives, for every algorithm and space."""

import math
import zlib

import numpy as np
import pytest

import geospiza as gs
from tests.contract.cases import SPACES, Recorder, text
from tests.contract.entries import cases, over
from tests.contract.entries.default import Unmodelled
from tests.contract.entries.programs import CASES

EVERY = {name: case._replace(budget=110) for name, case in (SPACES | CASES).items()}
ENTRIES = [
    ("default", None, cases("reals", "bits", "mixed", budget=30) | CASES),
    ("unmodelled", Unmodelled(), cases(budget=110)),
    ("NSGA2", gs.NSGA2(population=15), EVERY),
    ("NSGA3", gs.NSGA3(population=15), EVERY),
    ("MOEAD", gs.MOEAD(population=15), EVERY),
]
pytestmark = over(ENTRIES)


def run(f, case, algorithm, directions=("min", "max"), **options):
    options = {"max_evals": case.budget, "seed": 1} | options
    return gs.pareto(f, case.space, directions, algorithm=algorithm, **options)


def scatter(x):
    """An arbitrary number from 0 to 255 for each solution."""
    return zlib.crc32(text(x).encode()) >> 7 & 255


def pair(case):
    return lambda x: (case.cost(x), scatter(x) // 2)


def true_front(values, signs=(1, -1)):
    costs = {tuple(np.multiply(signs, value)) for value in values if not np.isnan(value).any()}
    costs = np.array(sorted(costs))
    alone = [(costs <= cost).all(axis=1).sum() == 1 for cost in costs]
    return (costs[alone] * signs).tolist()


@pytest.mark.parametrize("signs", [(1, -1), (-1, 1, 1, -1)])
def test_the_front_is_all_that_nothing_evaluated_beats(algorithm, case, signs):
    def values(x):
        return [*pair(case)(x), scatter(x) % 7, scatter(x) % 5][: len(signs)]

    f = Recorder(values)
    front = run(f, case, algorithm, ["min" if sign > 0 else "max" for sign in signs])
    assert front.success
    assert front.fun.tolist() == true_front(f.values, signs) == [values(x) for x in front.x]
    assert all(map(case.is_valid, [*f.xs, *front.x]))
    assert front.nfev == len(f.values) == case.budget


def test_feasible_beats_infeasible(algorithm, case):
    f = Recorder(lambda x: gs.Outcome(pair(case)(x), [scatter(x) - 100]))
    front = run(f, case, algorithm)
    assert front.feasible
    assert front.fun.tolist() == true_front(o.value for o in f.values if o.constraints[0] <= 0)


def test_with_nothing_feasible_the_nearest_are_given(algorithm, case):
    f = Recorder(lambda x: gs.Outcome(pair(case)(x), [1 + scatter(x) % 3]))
    front = run(f, case, algorithm)
    assert (front.success, front.feasible, "constraints" in front.message) == (False, False, True)
    assert front.fun.tolist() == true_front(o.value for o in f.values if o.constraints == [1])


def test_the_objective_is_spared_what_breaks_a_constraint(algorithm, case):
    f = Recorder(pair(case))
    front = run(f, case, algorithm, constraints=lambda x: -1 if scatter(x) % 2 else math.nan)
    assert all(scatter(x) % 2 for x in f.xs)
    assert (front.nfev, front.fun.tolist()) == (case.budget, true_front(f.values))


@pytest.mark.parametrize("extreme", [math.nan, 1.7e308, -1.7e308, math.inf, -math.inf])
def test_nan_never_wins_and_huge_values_are_survived(algorithm, case, extreme):
    def values(x):
        first, second = pair(case)(x)
        return [(first, second), (extreme, second), (first, extreme)][scatter(x) % 3]

    f = Recorder(values)
    front = run(f, case, algorithm)
    assert (front.nfev, front.fun.tolist()) == (case.budget, true_front(f.values))


def test_a_flat_objective_gives_the_start_alone(algorithm, case):
    front = run(lambda x: (0, 0, 0), case, algorithm, ["min"] * 3, x0=case.start)
    assert (list(map(text, front.x)), front.nfev) == ([text(case.start)], case.budget)


def test_nan_everywhere_is_a_plain_failure(algorithm, case):
    front = run(lambda x: (0, math.nan), case, algorithm)
    assert (front.success, len(front.x), front.fun.shape, front.nfev) == (
        False,
        0,
        (0, 2),
        case.budget,
    )
    assert "NaN" in front.message


@pytest.mark.parametrize("kind", [ZeroDivisionError, KeyboardInterrupt])
def test_an_exception_carries_the_front_so_far(algorithm, case, kind):
    def values(x):
        if len(f.xs) == case.budget * 2 // 3:
            raise kind
        return pair(case)(x)

    f = Recorder(values)
    with pytest.raises(kind) as caught:
        run(f, case, algorithm)
    assert caught.value.result.fun.tolist() == true_front(f.values)


def test_skipped_failures_are_listed_and_counted(algorithm, case):
    f = Recorder(lambda x: 1 / 0 if scatter(x) % 2 and len(f.xs) > 1 else pair(case)(x))
    front = run(f, case, algorithm, on_error="skip")
    assert front.nfev == len(f.values) + len(front.failures) == case.budget
    assert front.fun.tolist() == true_front(f.values)


def test_the_cache_evaluates_nothing_twice(algorithm, case):
    f = Recorder(pair(case))
    front = run(f, case, algorithm, cache=True)
    assert front.nfev == len(f.xs) == len(set(map(text, f.xs)))
    assert front.fun.tolist() == true_front(f.values)


def test_seed_zero_fixes_the_run_whatever_a_callback_reads(algorithm, case):
    first, second, other = (Recorder(pair(case)) for _ in range(3))
    run(first, case, algorithm, seed=0)
    run(second, case, algorithm, seed=0, callback=lambda front: front.fun.fill(0))
    run(other, case, algorithm, seed=1)
    assert first.values == second.values != other.values


@pytest.mark.parametrize("budget", [1, 7])
def test_a_tiny_budget_is_kept(algorithm, case, budget):
    f = Recorder(pair(case))
    assert run(f, case, algorithm, max_evals=budget).nfev == len(f.xs) == budget
