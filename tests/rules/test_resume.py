"""The rule learner resumes from a checkpoint to the unbroken run's result."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import geospiza as gs
from geospiza.checkpoint.options import CheckpointError
from geospiza.rules.search import ListSearch


@pytest.fixture
def file(tmp_path):
    return tmp_path / "run.db"


@pytest.fixture
def as_another_release(monkeypatch):
    return lambda: monkeypatch.setattr("geospiza.checkpoint.snapshot._stamp", lambda: "new")


def count_steps(monkeypatch, engine, interrupt_at=()):
    """Return a list that grows with each step, and press Ctrl-C during some."""
    step, steps = engine.step, []

    def counted(self, clock):
        steps.append(self)
        clock.interrupted = len(steps) in interrupt_at
        return step(self, clock)

    monkeypatch.setattr(engine, "step", counted)
    return steps


class TestRuleClassifier:
    random = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "kg": np.where(random.random(600) < 0.1, np.nan, random.random(600)),
            "km": random.random(600),
            "town": pd.array(random.choice([*"abcdefg", None], 600), "string"),
        }
    )
    y = (~(X["kg"] < 0.7) & (X["km"] > 0.3) | X["town"].isin(["a", "b"])) ^ (X.index % 9 == 0)

    def fit(self, **settings):
        return gs.RuleClassifier(**{"max_generations": 9} | settings).fit(self.X, self.y)

    def test_it_resumes_exactly_and_repeats_no_generation(self, file, monkeypatch):
        steps = count_steps(monkeypatch, ListSearch, interrupt_at=(2, 5))
        for _ in range(2):
            with pytest.raises(KeyboardInterrupt):
                self.fit(checkpoint=file)
        resumed, ended = self.fit(checkpoint=file), steps[-1]
        assert self.fit(checkpoint=file).rules_ == resumed.rules_
        assert len(steps) == 9
        assert self.fit(random_state=0).rules_ == resumed.rules_
        assert (steps[-1].lists.rules.masks == ended.lists.rules.masks).all()
        assert steps[-1].stream == ended.stream
        self.fit(checkpoint=file, max_generations=12)
        assert len(steps) == 9 + 9 + 3

    def test_another_release_keeps_the_rules(self, file, as_another_release):
        before = self.fit(checkpoint=file)
        as_another_release()
        assert self.fit(checkpoint=file).rules_ == before.rules_
        longer = self.fit(checkpoint=file, max_generations=10)
        assert longer.score(self.X, self.y) > before.score(self.X, self.y) - 0.02

    def test_a_file_of_format_1_opens_whole(self, file):
        shutil.copy(Path(__file__).with_name("checkpoint-1.db"), file)
        assert self.fit(checkpoint=file).score(self.X, self.y) > 0.87

    def test_another_table_is_refused(self, file):
        model = self.fit(checkpoint=file)
        for X, y, cause in (
            (self.X.replace("g", "h"), self.y, "table: .*town"),
            (self.X, ~self.y, "target"),
        ):
            with pytest.raises(CheckpointError, match=f"another {cause}"):
                model.fit(X, y)
