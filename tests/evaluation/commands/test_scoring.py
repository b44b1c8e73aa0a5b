"""Formulas and limits."""

import math

import numpy as np
import pytest

from geospiza.evaluation.commands.expressions import Expression
from geospiza.evaluation.commands.scoring import Scoring

VALUES = {"a": 3, "lambda": 0.5, "v": [1, 2], "steel": "S235", "mix": {"sand": 2, "lime": 5}}
NAMES = [*VALUES, "mix.sand", "mix.clay"]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("-a ** 2 + 7 // 2 * lambda", -7.5),
        ("hypot(a, 4) + cos(pi)", 4),
        ("v[-1] + sum(v) + len(v)", 7),
        ("sum(mix) - mix.sand", 5),
        ("235 if steel == 'S235' else 355", 235),
        ("1 / (a - 3)", math.nan),
        ("max(0, sqrt(-a))", math.nan),
        ("min(1, mix.clay)", math.nan),
        ("9 ** 9 ** 9 ** 9", math.nan),
    ],
)
def test_worked_values(text, value):
    assert Expression(text, NAMES)(VALUES) == pytest.approx(value, nan_ok=True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("open('x')", "no function 'open'"),
        ("a.__class__", "is no parameter"),
        ("[a for a in v]", "not arithmetic"),
        ("a ^ 2", r"a \*\* b"),
        ("a = 2", "with =="),
        ("stel", "did you mean 'steel'"),
        ("-" * 1500 + "a", "not arithmetic"),
    ],
    ids=lambda text: text[:20],
)
def test_anything_else_is_refused(text, message):
    with pytest.raises(ValueError, match=message):
        Expression(text, NAMES)


def test_text_is_not_repeated():
    with pytest.raises(TypeError, match="'S235' is not a number"):
        Expression("steel * 1000000000000", NAMES)(VALUES)


def test_limits_are_cheap_unless_they_need_an_output():
    derived = {"area": "w * h", "stress": "load / area"}
    rules = {"shape": "1 <= h / w < 2", "area": {"max": 10}, "sum": "w + h == 5"}
    rules |= {"stress": {"min": 1, "max": 4}, "sag": "sag <= h / 2", "load": {"equal": 20}}
    scoring = Scoring(["w", "h"], ["load", "sag"], ["area"], derived, rules)
    x = {"w": np.int64(2), "h": 4}
    assert scoring.inequalities(x) == [-1, 1e-12, -2]
    assert scoring.equalities(x) == [1]
    outcome = scoring.outcome(x, {"load": 24, "sag": 3})
    assert (outcome.value, outcome.constraints, outcome.equalities) == (8, [-2, -1, 1], [4])
    assert outcome.info == {"load": 24, "sag": 3, "stress": 3}
