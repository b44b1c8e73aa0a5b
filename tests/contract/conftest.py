import pytest

from geospiza.algorithms.auto import choice


@pytest.fixture(autouse=True)
def walking_early(monkeypatch):
    """Give the schedule to the walk, which these small budgets would otherwise never reach."""
    monkeypatch.setattr(choice, "_SMALL_BUDGET", 200)
