"""Small noisy tables: distillation, and lists that must not do worse than guessing."""

import numpy as np
import pandas as pd
import pytest

import geospiza as gs
from geospiza.rules.binning import bin_table
from geospiza.rules.distillation import Teacher
from geospiza.rules.measuring import measure
from geospiza.rules.model import Condition, Rule
from geospiza.rules.subsample import subsample_of
from geospiza.rules.targets import read_targets


def fits(truth, rows, seeds=range(4)):
    """Yield models of noisy rows, each with its accuracy on rows without noise."""
    for seed in seeds:
        random = np.random.default_rng(seed)
        X, flips = random.normal(size=(rows + 2000, 8)), random.random(rows) < 0.1
        model = gs.RuleClassifier(random_state=seed).fit(X[:rows], truth(X[:rows]) ^ flips)
        yield model, model.score(X[rows:], truth(X[rows:]))


def test_distillation_helps_where_many_columns_count_a_little(monkeypatch):
    def accuracy():
        return np.mean([score for _, score in fits(lambda X: X.sum(axis=1) > 0, 150)])

    distilled = accuracy()
    monkeypatch.setattr("geospiza.rules.learner.can_distil", lambda *_: False)
    assert distilled > accuracy() + 0.03


def test_a_table_that_follows_a_rule_keeps_just_that_rule():
    for model, score in fits(lambda X: (X[:, 0] > -0.3) & (X[:, 1] < 0.5), 300):
        assert set(model.rules_.columns) == {"x0", "x1"}
        assert score > 0.95


@pytest.mark.parametrize("rows", [16, 200])
def test_a_faint_signal_does_not_make_a_list_worse_than_guessing(rows):
    leads = []
    for seed in range(10):
        random = np.random.default_rng(seed)
        X = random.normal(size=(rows + 2000, 8))
        y = X[:, :3].sum(axis=1) / 3 + random.logistic(size=len(X)) > 1.4
        model = gs.RuleClassifier(random_state=seed).fit(X[:rows], y[:rows])
        leads.append(model.score(X[rows:], y[rows:]) - np.mean(~y[rows:]))
    assert np.mean(leads) > -0.005


def test_the_teachers_error_is_that_of_leaving_each_row_out():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.random((60, 4))).add_prefix("x").assign(c=[*"abc"] * 20)
    _, targets = read_targets(X["x0"] + X["x1"] > 1, 60, None, None)
    subsample = subsample_of(targets, 1000, random)
    binned, _ = bin_table(dict(X.items()), subsample, ())
    teacher = Teacher(binned, subsample)
    points = teacher._encoded(np.column_stack([bins for _, bins in binned])).astype(float)
    gram = np.exp(-np.linalg.norm(points[:, None] - points, axis=2) / 2) + 0.3 * np.eye(60)
    y, guesses = subsample.labels - subsample.labels.mean(), np.empty(60)
    for row in range(60):
        rest = np.arange(60) != row
        guesses[row] = gram[row, rest] @ np.linalg.solve(gram[np.ix_(rest, rest)], y[rest])
    residuals = y - guesses * (guesses @ y) / (guesses @ guesses)
    assert teacher.error == pytest.approx(2 * residuals @ residuals, rel=1e-3)


@pytest.mark.parametrize(("rare", "common", "label"), [(12, 8, 0), (16, 4, 1), (3, 0, 1)])
def test_only_a_clear_lead_over_guessing_changes_the_prediction(rare, common, label):
    y = np.repeat([1, 0, 1, 0], [rare, common, 10, 70])
    table = {"x": pd.Series(np.arange(len(y)) >= rare + common, dtype=float)}
    rules = [Rule((Condition("x", "number", up_to=0.5),), 1), Rule((), 0)]
    first, last = measure(rules, table, read_targets(y, len(y), None, None)[1], [0, 1])
    assert (first.label, last.label) == (label, 0)
    assert first.probabilities[1] > last.probabilities[1]
