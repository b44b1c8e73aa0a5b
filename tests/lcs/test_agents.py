"""What every classifier system promises."""

import functools
import pickle
import subprocess
import sys

import numpy as np
import pytest

from geospiza.lcs import (
    BOOLE,
    RUDI,
    XCS,
    ClassifierSystem,
    Examples,
    Graph,
    Gym,
    Multiplexer,
    RuleList,
)

TASK = Multiplexer(6)
BITS = TASK.sample(200, seed=0)[0]


@pytest.fixture(
    params=[
        XCS,
        functools.partial(XCS, supervised=True),
        BOOLE,
        functools.partial(ClassifierSystem, noise=1),
        functools.partial(RUDI, population=4, episodes=30),
        functools.partial(RuleList, start=["000###:0", "0#1###:1", "0#####:0"]),
    ]
)
def make(request):
    return request.param


def state(agent):
    return agent.rules, agent.trials, agent.memory.stream.tolist(), agent.predict(BITS).tolist()


def test_a_further_call_learns_on_even_after_pickling(make):
    before = np.random.get_state()[1].copy()
    in_parts = pickle.loads(pickle.dumps(make(seed=0).learn(TASK, 777))).learn(TASK, 223)
    assert state(in_parts) == state(make(seed=0).learn(TASK, 1000))
    assert state(in_parts) != state(make(seed=1).learn(TASK, 1000))
    assert in_parts.trials == 1000
    assert (np.random.get_state()[1] == before).all()


def test_predicting_changes_nothing(make):
    agent = make(seed=0).learn(Examples(["000000", "001000"], [0, 1]), 300)
    before = pickle.dumps(agent)
    assert set(agent.predict(BITS)) <= {0, 1}
    assert agent.predict(np.empty((0, 6))).shape == (0,)
    agent.score(TASK)
    assert pickle.dumps(agent) == before


def test_a_time_limit_alone_will_do(make):
    assert make(seed=0).learn(TASK, max_time=0.02).trials > 0


def test_mistakes_are_named(make):
    agent = make().learn(TASK, 0)
    with pytest.raises(ValueError, match=r"6 symbols, but .* 11 bits"):
        agent.learn(Multiplexer(11), 10)
    with pytest.raises(ValueError, match=r"2 actions, but .* 3"):
        agent.score(Examples(["000000"], [2]))
    with pytest.raises(ValueError, match="trials"):
        agent.learn(TASK, -1)
    with pytest.raises(TypeError, match="trials, max_time"):
        agent.learn(TASK)
    with pytest.raises(TypeError, match="Examples"):
        agent.learn(BITS, 10)


def test_an_agent_without_rules_or_with_a_foreign_action_says_so():
    with pytest.raises(RuntimeError, match="call learn first"):
        XCS().predict(BITS)
    with pytest.raises(ValueError, match="the action 5"):
        RuleList(start=["######:5"]).learn(TASK, 1)


@pytest.mark.parametrize(
    "agent",
    [
        XCS(wildcards=0, mutation_rate=0, seed=1),
        XCS(wildcards=0, mutation_rate=0, supervised=True, seed=1),
        BOOLE(start=["000000:0", "111111:1"], birth_rate=0),
        RuleList(start=["000000:0", "111111:1"]),
        ClassifierSystem(start=["000000:000000", "111111:000001"], evolve_every=None),
    ],
)
def test_the_nearest_rules_decide_where_none_matches(agent):
    agent.learn(Examples(["000000", "111111"], [0, 1]), 200)
    assert agent.predict(["110111", "000100", "011110"]).tolist() == [1, 0, 1]


@pytest.mark.parametrize(
    "agent",
    [
        RuleList(start=["#:0", "#:1", "#:1"], seed=1),
        RuleList(start=["#:0", "#:1", "#:1"], credit="bucket brigade", seed=1),
        ClassifierSystem(start=["#:0", "#:1", "#:1"], evolve_every=None, seed=1),
    ],
)
def test_the_lesser_loss_wins_where_all_rewards_are_negative(agent):
    task = Graph(["0"], moves=[[-1, -1]], rewards=[[-3, -2]])
    assert agent.learn(task, 3000).score(task).reward == -2


def test_the_package_needs_no_extra():
    blocked = "import sys; sys.modules.update(pandas=None, sklearn=None, gymnasium=None)\n"
    code = blocked + "import geospiza as gs; print(gs.lcs.XCS.__name__); gs.RuleClassifier"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert run.stdout == "XCS\n"
    assert "'learn' extra" in run.stderr


class TestGymnasium:
    @pytest.fixture
    def gymnasium(self):
        return pytest.importorskip("gymnasium")

    def test_xcs_crosses_the_frozen_lake(self, gymnasium):
        lake = gymnasium.make("FrozenLake-v1", is_slippery=False)
        agent = XCS(seed=1).learn(lake, 2500)
        assert agent.trials == 2500
        assert agent.score(lake, 3) == (1, 6, 1)

    def test_a_seed_fixes_a_random_environment(self, gymnasium):
        first, second = (XCS(seed=1).learn(Gym("Blackjack-v1"), 100) for _ in range(2))
        assert first.rules == second.rules

    def test_observations_become_bits(self, gymnasium):
        assert Gym("FrozenLake-v1").encode(6).tolist() == [0, 1, 1, 0]
        assert Gym("Blackjack-v1").bits == 5 + 4 + 1
        assert Gym("MountainCar-v0", levels=4).encode([-0.5, 0.06]).tolist() == [1, 0, 0, 1, 1, 1]
        pole = Gym("CartPole-v1", encode=lambda seen: seen > 0, max_steps=5)
        assert RUDI(seed=1).learn(pole, 20).score(pole, 4).steps == 5

    def test_what_it_refuses(self, gymnasium):
        with pytest.raises(ValueError, match="pass encode="):
            Gym("CartPole-v1")
        with pytest.raises(ValueError, match="encode's result must hold only 0 and 1"):
            Gym("CartPole-v1", encode=lambda seen: seen)
        with pytest.raises(TypeError, match="Discrete"):
            Gym("Pendulum-v1")
