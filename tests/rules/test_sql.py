"""The SQL of a list gives what the list does, when a database runs it."""

import contextlib
import datetime
import sqlite3

import numpy as np
import pandas as pd
import pytest

import geospiza as gs
from geospiza.rules.binning import Feature
from geospiza.rules.model import DecisionList, Rule
from geospiza.rules.sql import to_sql

TEXTS = ("it's", 'a "b"', "'); DROP TABLE t; --", "é\\n%")
DAYS = pd.date_range("2024-01-01", periods=4, freq="12h")
COLUMNS = {
    'x"; --': ([-1e-7, 0.1, 2, 1e20], "number", (-1e-7, 0.1, 2.0)),
    "select": (TEXTS, "category", TEXTS[:3]),
    "code": ([1, 2, 3, 4], "category", ("1", "2")),
    "a flag": ([True, False] * 2, "flag", (0.0,)),
    "a flag as text": (["TRUE", "false"] * 2, "flag", (0.0,)),
    "größe": (list(DAYS), "date", tuple(day.timestamp() for day in DAYS[:3])),
    "day": (["2024-01-01", "2024-01-02"] * 2, "date", (DAYS[0].timestamp(),)),
    "at": ([datetime.time(hour) for hour in (0, 9, 18, 23)], "time of day", (32_400.0, 64_800.0)),
}


def run(expression, table):
    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        table.to_sql("t", database, index=False)
        return [label for (label,) in database.execute(f"SELECT {expression} FROM t")]


@pytest.mark.parametrize("labels", [TEXTS, (-1, 0, 2**62, 7), (True, False) * 2])
def test_random_lists(labels):
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            name: [[*values, None][at] for at in random.integers(5, size=100)]
            for name, (values, _, _) in COLUMNS.items()
        }
    )
    features = [Feature(name, kind, marks) for name, (_, kind, marks) in COLUMNS.items()]

    def condition():
        feature = features[random.integers(len(features))]
        return feature.condition(int(random.integers(2 ** (len(feature.marks) + 2))))

    for _ in range(12):
        tested = [
            Rule(tuple(condition() for _ in range(size)), int(random.integers(size)) + 1, label)
            for size, label in zip((3, 2, 1), labels, strict=False)
        ]
        rules = DecisionList((*tested, Rule((), 0, labels[3])))
        assert run(to_sql(rules), table) == [labels[at] for at in rules.apply(table, len(table))]


@pytest.mark.parametrize("max_rules", [1, 3])
def test_a_fitted_model(max_rules):
    X = pd.DataFrame({"n": np.arange(40) / 10})
    model = gs.RuleClassifier(max_rules=max_rules, max_generations=3).fit(X, X["n"] // 2)
    assert run(model.sql(), X) == model.predict(X).tolist()
