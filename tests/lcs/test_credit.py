"""Profit sharing against the bucket brigade on seven rules, and RUDI, which uses both."""

import numpy as np
import pytest

from geospiza.lcs import RUDI, RewardGrid, RuleList, TwoPaths
from geospiza.lcs.rudi import clustered

TASK = TwoPaths()


def trained(credit, seed, rules=TwoPaths.RULES):
    return RuleList(start=rules, credit=credit, seed=seed).learn(TASK, 1000)


def long_run(credit):
    agent, name = trained(credit, 1), credit.replace(" ", "_")
    return np.mean([getattr(agent.learn(TASK, 5), name) for _ in range(1000)], axis=0)


def test_three_episodes_from_a():
    agent = RuleList(start=TwoPaths.RULES)
    for shared, passed in [
        (190, (100, 100, 190)),
        (271, (100, 109, 271)),
        (343.9, (100.9, 125.2, 343.9)),
    ]:
        agent.learn(TwoPaths("A"), 1)
        assert agent.profit_sharing == pytest.approx([shared, 100, shared, 100, 100, shared, 100])
        assert agent.bucket_brigade[[0, 2, 5]] == pytest.approx(passed)


@pytest.mark.parametrize("seed", range(10))
def test_only_profit_sharing_ranks_the_rivals_rightly(seed):
    s1, s2, s3, s4, s5, s6, s7 = trained("profit sharing", seed).profit_sharing
    assert (s1, s3, s5, s7) == pytest.approx((1000, 1000, 300, 300), abs=0.01)
    assert 1.5 <= s4 <= 14
    assert 200 <= s2 <= 300
    assert 650 <= s6 <= 1000
    passed = trained("bucket brigade", seed).bucket_brigade
    assert passed[3] > passed[4]


def test_long_run_strengths():
    shared, passed = long_run("profit sharing"), long_run("bucket brigade")
    assert (abs(shared[[1, 3, 5]] - [298, 2, 993]) <= [2, 1.5, 6]).all()
    assert passed[[0, 2, 3, 5]] == pytest.approx([600] * 4, abs=30)
    assert passed[1] == pytest.approx(500, abs=21)
    assert passed[[4, 6]] == pytest.approx([300, 300], abs=0.01)


@pytest.mark.parametrize(("credit", "reward"), [("profit sharing", 650), ("bucket brigade", 550)])
def test_long_run_reward(credit, reward):
    agent = trained(credit, 1).learn(TASK, 5000)
    training = agent._training(TASK, 100_000)
    while training.step(None) is None:
        pass
    assert training.episode.status[0]["earned"] / 100_000 == pytest.approx(reward, abs=8)


def test_with_its_own_copy_of_the_shared_rule_the_brigade_is_right():
    rules = [*TwoPaths.RULES[:5], "100:0", "110:0", "101:0"]
    passed = np.array([trained("bucket brigade", seed, rules).bucket_brigade for seed in range(30)])
    assert passed[:, 0] == pytest.approx(1000, abs=0.01)
    assert passed[:, 3].mean() == pytest.approx(7.6, abs=1.5)


def test_a_rule_that_fires_often_shares_the_profit_once():
    agent = RuleList(start=["###:0"]).learn(TwoPaths("A"), 1)
    assert agent.profit_sharing == pytest.approx([190])


def test_rudi_solves_its_task_and_clustering_helps():
    task = RewardGrid()

    def rewards(**settings):
        agents = [RUDI(seed=seed, **settings).learn(task, generations=40) for seed in range(10)]
        assert np.mean([agent.history[0] for agent in agents]) == pytest.approx(265, abs=20)
        return np.array([(agent.score(task).reward, agent.history[-1]) for agent in agents])

    with_clustering = rewards()
    assert with_clustering[:, 0].min() >= 960
    assert (with_clustering.mean(axis=0) > rewards(clustering=False).mean(axis=0)).all()


def test_clustering_only_permutes_the_rules():
    lists = RUDI(seed=1).learn(RewardGrid(), 3000).memory.state.lists
    for before, after in zip(lists, clustered(lists), strict=True):
        assert sorted(map(np.void.tobytes, before)) == sorted(map(np.void.tobytes, after))
        assert (np.diff(after["strengths"][:, 1]) >= 0).all()
