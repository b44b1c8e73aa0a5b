import math
import signal

import numpy as np
import pytest

from geospiza import CheckpointError, vrp
from geospiza.checkpoint import snapshot
from geospiza.vrp import genetic, model
from tests.vrp.checker import brute_force, random_instance, verify


def after(calls):
    """Return a callback that stops the search at this call."""
    seen = []
    return lambda plan: seen.append(plan) or len(seen) >= calls


def scattered(stops, seed=0):
    rng = np.random.default_rng(seed)
    return vrp.Problem(
        rng.random((stops + 1, 2)) * 100,
        vrp.Vehicle(None, 30),
        demand=rng.integers(1, 9, stops + 1),
    )


@pytest.mark.parametrize("seed", [*range(40), 128])
def test_tiny_instances_reach_the_optimum_of_brute_force(seed):
    instance, problem = random_instance(
        seed, stops=4 if seed > 99 else 1 + min(seed, 4), vehicles=1 + seed % 3
    )
    missing, cost = verify(instance, vrp.solve(problem, seed=seed))
    assert (missing, cost) == pytest.approx(brute_force(instance), abs=1e-3)


@pytest.mark.parametrize("seed", range(8))
def test_every_plan_on_the_way_keeps_every_limit(seed, monkeypatch):
    monkeypatch.setattr(genetic, "_LEAST_USUAL_BUDGET", 50)
    monkeypatch.setattr(genetic, "_USUAL_BUDGET", 50)
    monkeypatch.setattr(genetic, "_SHORTEST", 0.1 if seed % 2 else 20)
    monkeypatch.setattr(model, "_PLACES_IN_A_TABLE", 0)
    instance, problem = random_instance(seed, stops=250, vehicles=30)
    plans = []
    last = vrp.solve(problem, seed=seed, workers=1 + seed // 4, callback=plans.append)
    scores = [verify(instance, plan) for plan in (plans[0], plans[len(plans) // 2], last)]
    assert scores[2] < scores[0]


def test_stops_that_are_left_out_are_named_with_the_reason():
    places = [(0, 0), (1, 0), (2, 0), (50, 0), (0, 3), (0, 4), (0, -9)]
    problem = vrp.Problem(
        places,
        vrp.Vehicle(1, 10),
        demand=[0, 4, 11, 1, 6, 6, 0],
        latest=[None, None, None, 49, None, None, None],
        penalty=[None] * 6 + [5],
    )
    plan = vrp.solve(problem, seed=1)
    assert sorted(plan.routes[0]) == [1, 4]
    assert plan.unserved == {
        2: "too heavy",
        3: "out of reach in its hours",
        5: "too few vehicles",
        6: "not worth its penalty",
    }
    assert not plan.feasible
    assert plan.cost == pytest.approx(4 + math.sqrt(10) + 5)


def test_problems_with_nothing_to_search():
    assert vrp.solve(vrp.Problem([(0, 0)], vrp.Vehicle(2))).routes == [[], []]
    plan = vrp.solve(vrp.Problem([(0, 0), (1, 1)], vrp.Vehicle(1, 1), demand=2))
    assert (plan.unserved, plan.cost, len(plan.to_frame())) == ({1: "too heavy"}, 0, 1)
    plan = vrp.solve(vrp.Problem(np.zeros((12, 2)), vrp.Vehicle(None, 0.3), demand=0.1))
    assert (plan.feasible, plan.cost) == (True, 0)


def test_with_vehicles_to_spare_even_the_first_plan_serves_every_stop():
    places = np.random.default_rng(0).random((600, 2))
    assert vrp.solve(
        vrp.Problem(places, vrp.Vehicle(None, 1), demand=1), max_time=0, seed=1
    ).feasible


def test_optional_stops_that_pay_only_together_are_served():
    far = [(100, y) for y in range(6)]
    plan = vrp.solve(vrp.Problem([(0, 0), *far], vrp.Vehicle(3, fixed_cost=20), penalty=40), seed=1)
    assert not plan.unserved


def test_a_timetable_has_worked_values():
    problem = vrp.Problem(
        [(0, 0), (30, 0), (30, 40)],
        vrp.Vehicle(1, {"kg": 9}, earliest="07:00", fixed_cost=100, hourly_cost=60),
        demand={"kg": [0, 5, 3]},
        earliest=[None, "8:00", "10:00 am"],
        latest=[None, "08:30", None],
        service="10 min",
        speed=60,
    )
    plan = vrp.solve(problem, seed=1)
    (day,) = plan.timetables
    assert day.places.tolist() == [0, 1, 2, 0]
    assert day.arrival.tolist() == [480, 510, 560, 660]
    assert day.wait.tolist() == [0, 0, 40, 0]
    assert day.load[:, 0].tolist() == [8, 3, 0, 0]
    assert plan.cost == 100 + 120 + 180
    backwards = vrp.evaluate(problem, [[2, 1]])
    assert (backwards.feasible, backwards.violations) == (False, ["Vehicle 1 is late at 1"])
    with pytest.raises(ValueError, match="comes twice"):
        vrp.evaluate(problem, [[1, 1]])
    with pytest.raises(ValueError, match="no vehicle"):
        vrp.evaluate(problem, [[1], [2]])


@pytest.mark.parametrize("workers", [1, 2])
def test_a_seed_fixes_the_plan(workers):
    plans = [vrp.solve(scattered(40), seed=3, workers=workers, callback=after(8)) for _ in "ab"]
    assert plans[0].routes == plans[1].routes


def test_an_earlier_plan_is_kept_and_mended():
    problem = scattered(40)
    good = vrp.solve(problem, seed=1, callback=after(30))
    assert vrp.solve(problem, max_time=0).cost > good.cost
    assert vrp.solve(problem, initial=good, max_time=0).routes == good.routes
    lacking = [route[1:] for route in good.routes]
    assert vrp.solve(problem, initial=lacking, max_time=0).feasible
    assert vrp.solve(problem, initial=[range(1, 99)], callback=after(3)).feasible


def test_ctrl_c_keeps_the_best_and_a_checkpoint_resumes_exactly(tmp_path, monkeypatch):
    problem, path = scattered(40), tmp_path / "run.db"
    third = after(3)

    def interrupt(plan):
        if third(plan):
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt) as stopped:
        vrp.solve(problem, seed=1, checkpoint=path, callback=interrupt)
    assert stopped.value.result.feasible
    resumed = vrp.solve(problem, checkpoint=path, callback=after(4))
    assert resumed.routes == vrp.solve(problem, seed=1, callback=after(7)).routes
    with pytest.raises(CheckpointError, match="another"):
        vrp.solve(scattered(40, seed=1), checkpoint=path)

    def outdated(*_):
        raise snapshot.OutdatedError("it is of another release")

    monkeypatch.setattr(snapshot, "load", outdated)
    assert vrp.solve(problem, checkpoint=path, max_time=0).cost <= resumed.cost


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: vrp.Problem([(0, 0), (1, 1)], demand=[1]), "each of the 2 places"),
        (lambda: vrp.Problem([(0, 0), (1, 1)], demand=[0, -1]), r"demand\[1\] is -1"),
        (lambda: vrp.Problem([(0, 0), (1, 1)], latest=[9, math.nan]), r"latest\[1\] is nan"),
        (lambda: vrp.Problem([(0, 0), (1, 1)], earliest=5, latest=4), "closes before it opens"),
        (lambda: vrp.Problem([(0, 0), (1, 1)], latest="09:00"), "give a speed"),
        (lambda: vrp.Problem([(0, 0), (1, 1)], vrp.Vehicle(1, 5)), "no demands"),
        (lambda: vrp.Problem([(0, 0), (1, 1)], vrp.Vehicle(1, [5, 5]), demand=1), "but it has 2"),
        (lambda: vrp.Problem([(0, 0), (1, 1)], vrp.Vehicle(2), depots=[0, 1]), "say which"),
        (lambda: vrp.Problem([(0, 0), (1, 1)], vrp.Vehicle(0)), "no vehicles"),
        (lambda: vrp.Vehicle(earliest="22:00", latest="06:00"), "after midnight"),
    ],
)
def test_bad_problems_are_refused_with_the_cause(make, message):
    with pytest.raises(ValueError, match=message):
        make()
