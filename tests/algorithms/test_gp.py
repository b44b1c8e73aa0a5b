"""The default for programs: fitted constants, small results and pruning."""

from collections.abc import Callable
from operator import add, mul, sub, truediv

import numpy as np
import pytest

import geospiza as gs

X = np.linspace(-1, 1, 20)
REALS = gs.Program([add, sub, mul], ["x"], [gs.Real(-5, 5)])
WHOLE = gs.Program([add, sub, mul], ["x"], [1])


def misfit(wanted):
    return lambda program: float(np.mean((program(X) - wanted) ** 2))


def test_constants_are_fitted_within_the_budget():
    calls, error = [], misfit(np.pi * X - np.e)
    result = gs.minimize(lambda p: calls.append(p) or error(p), REALS, max_evals=2500, seed=1)
    assert (result.x(0), result.x(1)) == pytest.approx((-np.e, np.pi - np.e), abs=1e-7)
    assert result.fun == error(result.x)
    assert result.nfev == len(calls) == 2500


@pytest.mark.parametrize("log", [False, True])
def test_a_fitted_constant_keeps_to_its_range(log):
    space = gs.Program([mul], ["x"], [gs.Real(0.1, 3, log=log)], max_size=3)
    inside, outside = (gs.minimize(misfit(c * X), space, max_evals=400, seed=1) for c in (0.7, 9))
    assert (inside.x(1), outside.x(1)) == pytest.approx((0.7, 3))
    assert space.parse(str(outside.x)) == outside.x


def test_the_result_is_pruned_after_the_target_is_reached():
    bloated = "(x + (1 - 1)) * (x * 1) + (x - x) * (x + 1)"
    options = {"x0": bloated, "target": 0, "max_generations": 500, "seed": 1}
    result = gs.minimize(lambda p: misfit(X * X)(p) + (len(p) < 3), WHOLE, **options)
    assert (str(result.x), result.fun, result.message) == ("x * x", 0, "Reached the target.")
    assert result.nfev < 200


def test_pruning_keeps_what_has_an_effect_and_stays_within_the_budget():
    def both(first: None, second: None) -> None: ...
    def never(action: Callable[[], None]) -> None: ...
    def beep(log: list) -> None:
        log.append("beep")

    def wrong_beeps(program):
        program(log := [])
        return abs(len(log) - 3)

    space = gs.Program([both, never, beep], {"log": list}, returns=None, initial_depth=(1, 1))
    start = "both(both(beep(log), never(beep(log))), both(beep(log), beep(log)))"
    options = {"x0": start, "target": 0, "seed": 1}
    assert len(gs.minimize(wrong_beeps, space, **options).x) == 8
    cut_short = gs.minimize(wrong_beeps, space, max_evals=5, **options)
    assert (cut_short.nfev, len(cut_short.x), cut_short.message) == (5, 12, "Reached the target.")


def test_a_known_result_on_target_costs_no_calls():
    assert gs.minimize(misfit(X), WHOLE, known=[("x * 1", 0.0)], target=0).nfev == 0


@pytest.mark.parametrize(
    ("gain", "winner"), [(0, "x"), (1e-15, "x"), (1e-9, "x + x")], ids=["none", "rounding", "real"]
)
@pytest.mark.parametrize("starts", [("x", "x + x"), ("x + x", "x")])
def test_a_larger_program_must_be_better_by_more_than_rounding(gain, winner, starts):
    values = {"x": 1.0, "x + x": 1.0 - gain}
    search = gs.Search(WHOLE, initial=starts, seed=1, noisy=False)
    for _ in starts:
        search.tell([values[str(program)] for program in search.ask(1)])
    assert (str(search.result().x), search.result().fun) == (winner, values[winner])


@pytest.mark.parametrize(
    ("text", "folded"),
    [
        ("2.0 * 1.5 + 1.0", "4.0"),
        ("4.0 * 4.0", None),
        ("1.0 / 0.0", None),
        ("x + 1.0", None),
        ("own(1.0)", None),
    ],
)
def test_only_plain_arithmetic_is_folded(text, folded):
    functions = {"add": add, "mul": mul, "truediv": truediv, "own": lambda a: pytest.fail("called")}
    space = gs.Program(functions, ["x"], [gs.Real(-5, 5)])
    genes = space.fold(space.encode(text, "text")[: 2 * len(space.parse(text))])
    assert (None if genes is None else str(space.solutions(genes[None])[0])) == folded


def test_programs_on_a_front_do_not_grow_to_the_limit():
    space, sizes = gs.Program([add, sub, mul], ["x"], [gs.Real(-1, 1)], max_size=400), []

    def at_odds(program):
        sizes.append(len(program))
        return (value := program(0.3), -value)

    gs.pareto(at_odds, space, ("min", "min"), max_evals=2000, seed=1)
    assert np.mean(sizes[-500:]) < 400 / 3
