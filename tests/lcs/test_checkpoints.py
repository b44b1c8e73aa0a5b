"""Every agent resumes from a checkpoint to the unbroken run's result."""

import functools
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from geospiza.checkpoint.options import CheckpointError
from geospiza.checkpoint.record import Record
from geospiza.core.clock import Pace
from geospiza.files.json_values import jsonable
from geospiza.lcs import (
    BOOLE,
    RUDI,
    XCS,
    ClassifierSystem,
    Examples,
    Gym,
    Maze,
    Multiplexer,
    RewardGrid,
    RuleList,
    TwoPaths,
)
from geospiza.lcs.training import Training


def slippery_lake():
    pytest.importorskip("gymnasium")
    return Gym("FrozenLake-v1", max_steps=30)


CASES = {
    "XCS": (XCS, lambda: Maze("Maze4")),
    "supervised": (functools.partial(XCS, supervised=True), lambda: Multiplexer(11)),
    "intervals": (XCS, lambda: Examples([[2.5, 7], [0.5, 7], [1, 7]], ["b", "a", "c"])),
    "Gymnasium": (XCS, slippery_lake),
    "BOOLE": (BOOLE, lambda: Multiplexer(6)),
    "Holland": (functools.partial(ClassifierSystem, noise=1), lambda: Maze("Woods1")),
    "RuleList": (functools.partial(RuleList, start=TwoPaths.RULES), TwoPaths),
    "RUDI": (functools.partial(RUDI, population=4, episodes=9), RewardGrid),
}
FORMAT_1 = Path(__file__).with_name("format-1")
SMALL = {
    "XCS": (functools.partial(XCS, population=10), lambda: Multiplexer(3)),
    "BOOLE": (functools.partial(BOOLE, population=10), lambda: Multiplexer(3)),
    "Holland": (functools.partial(ClassifierSystem, population=10), TwoPaths),
    "RuleList": CASES["RuleList"],
    "RUDI": (functools.partial(RUDI, population=2, length=4, episodes=5), TwoPaths),
}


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


def learned(agent):
    record = agent._record_of(agent.memory.state)
    return jsonable(record, repr), agent.rules, agent.trials, agent.seed


@pytest.mark.parametrize("case", CASES)
def test_an_agent_resumes_from_the_middle_of_an_episode(case, file, monkeypatch):
    make, task = CASES[case]
    unbroken = make(seed=3).learn(task(), 200)
    monkeypatch.setattr(Pace, "record", lambda pace, *_: setattr(pace, "size", 13))
    count_steps(monkeypatch, Training, interrupt_at=(3, 7, 10))
    for _ in range(3):
        with pytest.raises(KeyboardInterrupt) as caught:
            make(seed=3).learn(task(), 200, checkpoint=file)
        assert caught.value.result.trials < 200
    resumed = make().learn(task(), 200, checkpoint=file)
    assert learned(resumed) == learned(unbroken)
    extended = make(seed=3).learn(task(), 300, checkpoint=file)
    assert learned(extended) == learned(unbroken.learn(task(), 100))
    assert learned(make(seed=3).learn(task(), 0, checkpoint=file)) == learned(extended)


@pytest.mark.parametrize("case", CASES)
def test_another_release_keeps_what_an_agent_learned(case, file, as_another_release):
    make, task = CASES[case]
    before = make(seed=3).learn(task(), 216, checkpoint=file)
    as_another_release()
    after = make().learn(task(), 216, checkpoint=file)
    assert learned(after) == learned(before)
    assert after.score(task(), 5) == before.score(task(), 5)
    assert after.learn(task(), 50).trials == 266


@pytest.mark.parametrize("case", SMALL)
def test_an_agents_file_of_format_1_opens_whole(case, file):
    make, task = SMALL[case]
    shutil.copy(FORMAT_1 / f"{case}.db", file)
    then = Record(file).about["record"]
    now = learned(make().learn(task(), 40, checkpoint=file))
    assert now[0].items() <= then.items()
    assert now[2:] == (40, 3)


def test_a_killed_agent_resumes(file):
    code = f"""
import os, geospiza as gs
from geospiza.checkpoint.saver import Saver
save = Saver.save
Saver._is_due = lambda saver: True
Saver.save = lambda saver, **about: (
    os.kill(os.getpid(), 9) if saver.engine.done > 300 else save(saver, **about))
gs.lcs.XCS(seed=1).learn(gs.lcs.Multiplexer(11), 20_000, checkpoint={str(file)!r})
"""
    unbroken = XCS(seed=1).learn(Multiplexer(11), 20_000)
    assert abs(subprocess.run([sys.executable, "-c", code]).returncode) == 9
    assert XCS().learn(Multiplexer(11), 20_000, checkpoint=file).rules == unbroken.rules


def test_another_lesson_is_refused(file):
    task = Examples(["01", "10"], [0, 1])
    agent = XCS(seed=1).learn(task, 50, checkpoint=file)
    for other, environment, cause in [
        (XCS(seed=2), task, "seed"),
        (XCS(discount=0.5), task, "discount"),
        (XCS(), Examples(["01", "10"], [1, 0]), "environment"),
        (BOOLE(), task, "call"),
        (agent, task, "starting point: it has 'a new agent', and .* after 50 trials"),
    ]:
        with pytest.raises(CheckpointError, match=f"another {cause}"):
            other.learn(environment, 50, checkpoint=file)
    assert XCS().learn(task, 50, checkpoint=file).rules == agent.rules
