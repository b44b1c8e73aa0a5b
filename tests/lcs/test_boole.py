import numpy as np
import pytest

from geospiza.lcs import BOOLE, Examples, Maze, Multiplexer

# The last rule does not match 01, so nothing may touch it.
SETS = {"start": ["01:1", "0#:1", "#1:0", "1#:0"], "strength": [100, 200, 50, 70]}


@pytest.mark.parametrize(
    ("correct", "settings", "strengths"),
    [
        (True, {}, [340, 930, 45, 70]),
        (False, {}, [18, 36, 45, 70]),
        (False, {"penalty": 0, "wrong_payoff": 100, "generality_bonus": 0}, [140, 230, 45, 70]),
    ],
)
def test_one_adjustment(correct, settings, strengths):
    agent = BOOLE(**SETS, **settings)
    agent.reinforce("01", 1, correct=correct)
    assert agent.strengths == pytest.approx(strengths)


def test_a_set_that_is_always_right_tends_to_the_payoff_over_the_fee():
    agent = BOOLE(**SETS, birth_rate=0, seed=1).learn(Examples(["01"], [1]), 500)
    assert agent.strengths[:2].sum() == pytest.approx(10_000)
    assert agent.rules == SETS["start"]


def test_an_unmatched_input_is_covered():
    agent = BOOLE(start=["1111:0"] * 3, birth_rate=0, seed=1).learn(Examples(["0000"], [1]), 1)
    assert sum("1" not in rule[:4] for rule in agent.rules) == 1


def roulette_accuracy(agent, task):
    bits = (np.arange(2**task.bits)[:, None] >> np.arange(task.bits)) & 1
    symbols = np.array([list(rule) for rule in agent.rules])
    conditions, actions = symbols[:, :-2], symbols[:, -1].astype(int)
    held = ((conditions == "#") | (conditions == bits.astype(str)[:, None])).all(
        2
    ) * agent.strengths
    right, total = (held * (actions == task.answers(bits)[:, None])).sum(1), held.sum(1)
    return np.divide(right, total, out=np.full(len(bits), 0.5), where=total > 0).mean()


@pytest.mark.parametrize(
    ("bits", "trials", "settings", "roulette", "greedy"),
    [
        (6, 1000, {}, (0.81, 0.92), 0.92),
        (6, 4000, {}, (0.90, 0.98), 0.98),
        (6, 12_000, {}, (0.95, 1), 0.98),
        (6, 12_000, {"generality_bonus": 0}, (0.97, 1), 1),
        (6, 12_000, {"penalty": 0, "generality_bonus": 0}, (0.84, 0.97), 0.87),
        (6, 12_000, {"penalty": 0}, (0.5, 0.75), 0.5),
        (11, 30_000, {}, (0.88, 0.97), 0.9),
        (11, 30_000, {"generality_bonus": 0}, (0.86, 0.97), 0.89),
    ],
)
def test_learning_the_multiplexer(bits, trials, settings, roulette, greedy):
    task = Multiplexer(bits)
    agents = [BOOLE(seed=seed, **settings).learn(task, trials) for seed in range(5)]
    assert np.median([agent.score(task).success for agent in agents]) >= greedy
    assert roulette[0] <= np.median([roulette_accuracy(a, task) for a in agents]) <= roulette[1]


def test_what_it_refuses():
    with pytest.raises(ValueError, match="cannot both"):
        BOOLE(wrong_payoff=10)
    with pytest.raises(ValueError, match="wrong_payoff must be at most"):
        BOOLE(wrong_payoff=2000, penalty=0)
    with pytest.raises(ValueError, match="single-step"):
        BOOLE().learn(Maze("Woods1"), 10)
