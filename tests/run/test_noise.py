"""A noisy objective gives the best mean, with a value that luck has not flattered."""

import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import geospiza as gs
from geospiza.checkpoint import snapshot
from geospiza.checkpoint.record import Record
from tests.contract.cases import Recorder

BOX = gs.Real(-5, 5, size=3)


def bowl(x):
    return np.sum((x - 1) ** 2, axis=-1)


def noisy(mean, seed=0):
    rng = np.random.default_rng(seed)
    return lambda x: (value := mean(x)) + rng.normal(size=np.shape(value))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"vectorized": True, "x0": np.zeros(3)},
        {"algorithm": gs.Auto(batch=8)},
        {"algorithm": gs.GA(population=30), "noisy": True},
        {"algorithm": gs.CMAES(), "noisy": True},
    ],
)
def test_the_estimate_is_unbiased_and_its_error_is_as_claimed(options):
    results = [
        gs.minimize(noisy(bowl, s), BOX, max_evals=700, seed=s, **options) for s in range(12)
    ]
    errors = np.array([one.fun - bowl(one.x) for one in results])
    assert abs(errors.mean()) < 0.25
    assert np.median([bowl(one.x) for one in results]) < 0.3
    assert sum(abs(errors) < [2 * one.stderr for one in results]) >= 10
    assert {(one.nfev, 0.05 < one.stderr < 0.5) for one in results} == {(700, True)}


def test_a_deterministic_objective_pays_two_calls():
    for options, repeats in ({}, 2), ({"noisy": False}, 0), ({"cache": True}, 0):
        result = gs.minimize(f := Recorder(bowl), BOX, max_evals=30, seed=1, **options)
        assert len(f.xs) - len({x.tobytes() for x in f.xs}) == repeats
        assert (result.fun, result.stderr, result.nfev) == (min(f.values), 0.0, 30)


@pytest.mark.parametrize("chance", [0.5, 0.04])
def test_noise_that_only_passes_or_fails_is_noticed(chance):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        options = {"max_evals": 200, "seed": seed}
        result = gs.maximize(lambda x, rng=rng: rng.random() < chance, BOX, **options)
        assert abs(result.fun - chance) < 0.45


def test_a_model_of_the_calls_places_the_minimum():
    def valley(x):
        return bowl(x) + 30 * (x[0] - x[1]) ** 2

    results = [gs.minimize(noisy(valley, s), BOX, max_evals=150, seed=s) for s in range(5)]
    assert np.median([valley(one.x) for one in results]) < 0.15


@pytest.mark.parametrize(
    ("space", "mean", "best"),
    [
        (gs.Choice([3, 0.6, 0, 1]), float, 0),
        (gs.Integer(0, 40, size=2), lambda x: abs(x - 9).sum() / 2, 0.5),
        (gs.Binary(16), np.sum, 0),
        (gs.Permutation(6), lambda x: abs(x - np.arange(6)).sum(), 0),
        ({"a": gs.Real(0, 9), "b": gs.Choice([2, 0])}, lambda x: abs(x["a"] - 4) + x["b"], 0.4),
    ],
    ids=["choice", "integers", "bits", "order", "mixed"],
)
def test_every_kind_of_space(space, mean, best):
    result = gs.maximize(noisy(lambda x: -mean(x)), space, max_evals=1000, seed=1)
    assert mean(result.x) <= best
    assert abs(result.fun + mean(result.x)) < 4 * result.stderr


@pytest.mark.parametrize(
    "stop", [{"patience": 15}, {"target": 0.5}, {"max_generations": 40}, {}], ids=str
)
def test_other_ways_to_stop_measure_the_best_too(stop):
    result = gs.minimize(noisy(bowl), BOX, seed=1, vectorized=True, **stop)
    assert abs(result.fun - bowl(result.x)) < 4 * result.stderr < 3
    assert result.fun <= stop.get("target", np.inf)


def test_a_lucky_value_does_not_reach_the_target():
    result = gs.minimize(noisy(bowl), BOX, target=-1.2, max_evals=700, seed=1, vectorized=True)
    assert result.message == "Reached max_evals."


def test_a_run_that_stops_before_any_measurement_says_so():
    options = {"algorithm": gs.GA(), "noisy": True, "callback": lambda so_far: True}
    result = gs.minimize(noisy(bowl), BOX, **options)
    assert np.isnan(result.stderr)
    assert "flatters" in result.message


def test_a_noisy_constraint_is_judged_by_its_mean():
    rng = np.random.default_rng(0)

    def f(x):
        return gs.Outcome(bowl(x), [x[0] + 0.3 * rng.normal()])

    result = gs.minimize(f, BOX, max_evals=700, seed=1)
    assert (result.feasible, -1 < result.x[0] < 0.1) == (True, True)


def test_a_front_is_of_means():
    def means(x):
        return np.array([bowl(x), bowl(x + 2)])

    front = gs.pareto(noisy(means), BOX, max_evals=1000, seed=1)
    errors = front.fun - [means(x) for x in front.x]
    assert len(front) > 8
    assert abs(errors.mean()) < 0.3
    assert np.mean(abs(errors) < 2 * front.stderr) > 0.85


@pytest.mark.parametrize("seed", [None, 1])
def test_workers(seed):
    with ThreadPoolExecutor(4) as threads:
        result = gs.minimize(
            f := Recorder(noisy(bowl)), BOX, workers=threads, max_evals=700, seed=seed
        )
    assert (result.nfev, len(f.xs), bowl(result.x) < 1.5) == (700, 700, True)
    assert 0 < result.stderr < 0.6


def test_ask_and_tell():
    search, f = gs.Search(BOX, max_evals=700, seed=1), noisy(bowl)
    while batch := search.ask():
        search.tell(list(map(f, batch)))
    assert repr(search.result()) == repr(gs.minimize(noisy(bowl), BOX, max_evals=700, seed=1))


def test_a_checkpoint_keeps_the_estimate(tmp_path, monkeypatch):
    def run(path, **options):
        def f(x):
            calls.append(x.tobytes())
            draw = zlib.crc32(calls[-1] + bytes(calls.count(calls[-1])))
            return bowl(x) + np.random.default_rng(draw).normal()

        checkpoint = path and gs.Checkpoint(path, accept_changes=options.pop("accept", True))
        return gs.minimize(f, BOX, max_evals=700, seed=1, checkpoint=checkpoint, **options)

    calls, path = [], tmp_path / "run.db"
    unbroken = run(None)
    calls.clear()
    for stop in 5, 130, 690:
        run(path, callback=lambda so_far, stop=stop: so_far.nfev >= stop)
    assert repr(run(path)) == repr(unbroken)
    assert Record(path).summary()["best"]["fun"] == unbroken.fun
    assert Record(path).summary()["best"]["stderr"] == unbroken.stderr
    monkeypatch.setattr(snapshot, "_stamp", lambda: "another")
    monkeypatch.setattr("geospiza.algorithms.noisy.cmaes._FIRST_SIGMA", 0.3)
    assert (repr(run(path, accept=False)), len(calls)) == (repr(unbroken), 700 + 1)
