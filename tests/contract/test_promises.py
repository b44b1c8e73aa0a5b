"""The seven promises, for every algorithm and space."""

import math
import pickle
import random
import zlib

import numpy as np
import pytest

import geospiza as gs
from tests.contract.cases import Recorder, text
from tests.contract.entries import every_case

pytestmark = every_case


def run(f, case, algorithm, driver=gs.minimize, **options):
    options = {"max_evals": case.budget, "seed": 1} | options
    return driver(f, case.space, algorithm=algorithm, **options)


def in_half(x):
    """True for an arbitrary half of any space."""
    return zlib.crc32(text(x).encode()) >> 7 & 1 == 0


@pytest.mark.parametrize(("driver", "best"), [(gs.minimize, min), (gs.maximize, max)])
def test_the_result_is_the_best_ever_evaluated(algorithm, case, driver, best):
    f = Recorder(case.cost)
    result = run(f, case, algorithm, driver)
    assert result.success
    assert result.fun == best(f.values) == case.cost(result.x)
    assert all(map(case.is_valid, [*f.xs, result.x]))
    assert result.nfev == len(f.values) == case.budget
    assert result.history.fun[-1] == result.fun


def test_feasible_beats_infeasible(algorithm, case):
    f = Recorder(lambda x: gs.Outcome(case.cost(x) - 1e6 * in_half(x), [in_half(x) - 0.5]))
    result = run(f, case, algorithm)
    assert result.feasible
    assert result.fun == min(o.value for o in f.values if o.constraints[0] <= 0)


def test_nothing_feasible_is_no_success(algorithm, case):
    result = run(lambda x: gs.Outcome(case.cost(x), [1.0]), case, algorithm)
    assert not result.success
    assert not result.feasible
    assert "constraints" in result.message


def test_the_objective_is_spared_what_breaks_a_constraint(algorithm, case):
    f = Recorder(case.cost)
    result = run(f, case, algorithm, constraints=[lambda x: -1.0 if in_half(x) else math.nan])
    assert all(map(in_half, f.xs))
    assert result.nfev == len(f.xs) == case.budget
    assert result.fun == min(f.values)


def test_nan_never_wins(algorithm, case):
    f = Recorder(lambda x: math.nan if in_half(x) else case.cost(x))
    assert run(f, case, algorithm).fun == np.nanmin(f.values)


def test_nan_everywhere_is_a_plain_failure(algorithm, case):
    result = run(lambda x: math.nan, case, algorithm)
    assert (result.success, result.x, result.nfev) == (False, None, case.budget)
    assert "NaN" in result.message


@pytest.mark.parametrize("extreme", [0.0, 1e300, -1e300, math.inf, -math.inf])
def test_flat_and_huge_values_are_survived(algorithm, case, extreme):
    f = Recorder(lambda x: extreme if in_half(x) or not extreme else case.cost(x))
    result = run(f, case, algorithm)
    assert (result.fun, result.nfev) == (min(f.values), case.budget)
    assert all(map(case.is_valid, f.xs))


@pytest.mark.parametrize("kind", [ZeroDivisionError, StopIteration, KeyboardInterrupt])
def test_an_exception_carries_the_best_so_far(algorithm, case, kind):
    def cost(x):
        if len(f.xs) == case.budget // 2:
            raise kind
        return case.cost(x)

    f = Recorder(cost)
    with pytest.raises(kind) as caught:
        run(f, case, algorithm)
    assert len(f.xs) == case.budget // 2
    assert caught.value.result.fun == min(f.values)
    if kind is not KeyboardInterrupt:
        assert "".join(text(f.xs[-1]).split()) in "".join(caught.value.__notes__[0].split())
        assert caught.value.result.nfev == case.budget // 2


@pytest.mark.parametrize("retries", [0, 2])
def test_skipped_failures_are_listed_and_counted(algorithm, case, retries):
    f = Recorder(lambda x: 1 / 0 if in_half(x) and len(f.xs) > 1 else case.cost(x))
    result = run(f, case, algorithm, on_error="skip", retries=retries)
    assert result.nfev == len(f.xs) == case.budget
    assert result.fun == min(f.values)
    assert all(in_half(one.x) and "ZeroDivisionError" in one.traceback for one in result.failures)
    assert retries or len(result.failures) == len(f.xs) - len(f.values)


def test_a_first_batch_that_all_raises_ends_the_run(algorithm, case):
    with pytest.raises(ZeroDivisionError):
        run(lambda x: 1 / 0, case, algorithm, on_error="skip")


def test_changing_or_keeping_the_argument_harms_nothing(algorithm, case):
    kept = []

    def wreck(x):
        for part in x.values() if isinstance(x, dict) else [x]:
            if isinstance(part, np.ndarray | list):
                part[:] = [part[0]] * len(part)

    def vandal(x):
        value = case.cost(x)
        wreck(x)
        kept.append((x, text(x)))
        return value

    result, clean = run(vandal, case, algorithm), run(case.cost, case, algorithm)
    assert (text(result.x), result.fun) == (text(clean.x), clean.fun)
    assert all(text(x) == before for x, before in kept)


def test_the_cache_evaluates_nothing_twice(algorithm, case):
    f = Recorder(case.cost)
    result = run(f, case, algorithm, cache=True)
    assert result.nfev == len(f.xs) == len(set(map(text, f.xs)))
    assert result.nfev == case.budget or "nothing new" in result.message
    assert result.fun == min(f.values)


def test_seed_zero_fixes_the_run_and_leaves_global_state(algorithm, case):
    before = random.getstate(), np.random.get_state()[1].tolist(), np.random.get_state()[2]
    first, second, other = Recorder(case.cost), Recorder(case.cost), Recorder(case.cost)
    for f, seed in (first, 0), (second, 0), (other, 1):
        run(f, case, algorithm, seed=seed)
    assert first.values == second.values != other.values
    assert before == (
        random.getstate(),
        np.random.get_state()[1].tolist(),
        np.random.get_state()[2],
    )


def test_the_reported_seed_repeats_an_unseeded_run(algorithm, case):
    first, second = Recorder(case.cost), Recorder(case.cost)
    run(second, case, algorithm, seed=run(first, case, algorithm, seed=None).seed)
    assert first.values == second.values


def test_ask_and_tell_make_the_same_run(algorithm, case):
    search = gs.Search(case.space, algorithm=algorithm, max_evals=case.budget, seed=1)
    while batch := search.ask():
        half = slice(len(batch) // 2, None)
        search.tell([case.cost(x) for x in batch[half]], batch.ids[half])
    result, driven = search.result(), run(case.cost, case, algorithm)
    assert (result.fun, result.nfev, result.nit) == (driven.fun, driven.nfev, driven.nit)


def test_a_copy_of_a_search_goes_on_alike(algorithm, case):
    search = gs.Search(case.space, algorithm=algorithm, max_evals=case.budget, seed=1)
    while batch := search.ask():
        search.tell([case.cost(x) for x in batch[:70]], batch.ids[:70])
        if batch.ids[0] <= case.budget // 3 < batch.ids[-1] + 40:
            search = pickle.loads(pickle.dumps(search))
    result, driven = search.result(), run(case.cost, case, algorithm)
    assert (result.fun, result.nfev, result.nit) == (driven.fun, driven.nfev, driven.nit)


def test_the_start_is_tried_first(algorithm, case):
    f = Recorder(case.cost)
    run(f, case, algorithm, x0=case.start)
    assert text(f.xs[0]) == text(case.start)


@pytest.mark.parametrize("budget", [1, 2, 7])
def test_a_tiny_budget_is_kept(algorithm, case, budget):
    f = Recorder(case.cost)
    assert run(f, case, algorithm, max_evals=budget).nfev == len(f.xs) == budget


def test_a_wrong_argument_fails_before_any_evaluation(algorithm, case):
    f = Recorder(case.cost)
    for name, value in {"x0": "nonsense", "max_evals": 0, "on_error": "ignore", "seed": -1}.items():
        with pytest.raises((TypeError, ValueError), match=name):
            run(f, case, algorithm, **{name: value})
    assert not f.xs
