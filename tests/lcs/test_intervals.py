"""XCS on real-valued inputs and text labels."""

import numpy as np
import pandas as pd
import pytest

from geospiza.lcs import BOOLE, XCS, Examples, Multiplexer


def patients(rows, seed):
    random = np.random.default_rng(seed)
    table = pd.DataFrame({
        "age": random.integers(18, 90, rows),
        "dose": random.lognormal(size=rows),
        "smokes": random.random(rows) < 0.3,
        "site": 7.0,
        "debt": random.normal(0, 1e9, rows),
    })  # fmt: skip
    return table, np.where((table.age > 60) & (table.dose > 0.8), "ill", "well")


@pytest.mark.parametrize("supervised", [False, True])
def test_the_real_multiplexer_is_solved(supervised):
    inputs = np.random.default_rng(0).random((12_000, 6))
    answers = Multiplexer(6).answers(inputs > [0.43, 0.61, 0.5, 0.37, 0.55, 0.48])
    agent = XCS(supervised=supervised, seed=1)
    agent.learn(Examples(inputs[:10_000], answers[:10_000]), 30_000)
    assert agent.score(Examples(inputs[10_000:], answers[10_000:])).success > 0.99


def test_the_printed_rules_are_what_predicts():
    agent = XCS(supervised=True, seed=1).learn(Examples(*patients(2000, 0)), 20_000).compact()
    table, labels = patients(1000, 1)
    votes = {"ill": np.zeros(1000), "well": np.zeros(1000)}
    for rule in agent.rules:
        votes[rule.action] += rule.fitness * table.astype(float).eval(rule.condition).to_numpy()
    matched, predicted = votes["ill"] + votes["well"] > 0, agent.predict(table)
    assert matched.mean() > 0.99
    assert (np.where(votes["ill"] > votes["well"], "ill", "well") == predicted)[matched].all()
    assert (predicted == labels).mean() > 0.99
    assert "age <= 60.5" in [rule.condition for rule in agent.rules]


def test_later_tables_are_read_as_the_first_was():
    agent = XCS(seed=1).learn(Examples(*patients(500, 0)), 5000)
    table, labels = patients(200, 1)
    shuffled = table[["dose", "debt", "age", "site", "smokes"]]
    assert (agent.predict(shuffled.assign(name="x")) == agent.predict(table.to_numpy())).all()
    ill = labels == "ill"
    assert agent.score(Examples(shuffled[ill], labels[ill])).success > 0.9
    with pytest.raises(ValueError, match="'age'"):
        agent.predict(table.drop(columns="age"))
    with pytest.raises(ValueError, match="5 numbers, not 2"):
        agent.predict([[1, 2]])
    with pytest.raises(ValueError, match="label 'dead'"):
        agent.learn(Examples(table[:1], ["dead"]), 1)
    with pytest.raises(ValueError, match="needs Examples"):
        agent.score(Multiplexer(6))


def test_the_nearest_intervals_decide_where_none_matches():
    agent = XCS(supervised=True, population=2, seed=1)
    task = Examples([[0, 5], [4, 5], [9, 5]], [0, 1, 1])
    bounds = [[[-np.inf, -np.inf], [8, -np.inf]], [[0, np.inf], [np.inf, np.inf]]]
    record = agent.learn(task, 0)._record_of(agent.memory.state)
    estimates = {key: [1, 1] for key in record["estimates"]}
    record |= {"conditions": bounds, "actions": [0, 1], "estimates": estimates}
    agent.memory.state = agent._state_from(record, task)
    assert agent.predict([[-3, 5], [4, 5], [50, 0]]).tolist() == [0, 1, 1]


@pytest.mark.parametrize("make", [XCS, BOOLE])
@pytest.mark.parametrize("labels", [["no", "yes"], [-1, 1], [404, 10**6]])
def test_bits_take_any_labels(make, labels):
    agent = make(seed=1).learn(Examples(["01", "10"], labels), 500)
    assert agent.predict(["01", "10"]).tolist() == labels


def test_bits_in_a_data_frame_are_read_by_name():
    agent = XCS(seed=1).learn(Examples(pd.DataFrame({"a": [0, 1], "b": [1, 0]}), [0, 1]), 500)
    assert agent.predict(pd.DataFrame({"b": [0], "a": [1]})).tolist() == [1]
    with pytest.raises(ValueError, match="2 bits, not 3"):
        agent.score(Examples(["011"], [1]))


def test_only_xcs_has_intervals():
    with pytest.raises(ValueError, match="use XCS"):
        BOOLE().learn(Examples([[0.5], [2]], [0, 1]), 1)
