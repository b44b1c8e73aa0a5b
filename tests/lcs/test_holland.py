"""The textbook's worked example, its variants, and the genetic algorithm."""

import numpy as np
import pytest

from geospiza.lcs import ClassifierSystem, Examples, Graph, Multiplexer

RULES = ["01##:0000", "00#0:1100", "11##:1000", "##00:0001"]


def trace_of(**settings):
    return ClassifierSystem(start=RULES, **settings).run("0111", reward=60)


def test_the_worked_example():
    trace = trace_of()
    assert np.array([cycle.strengths for cycle in trace]) == pytest.approx(
        np.array(
            [
                [200, 200, 200, 200],
                [180, 200, 200, 200],
                [220, 180, 200, 180],
                [220, 218, 180, 162],
                [220, 218, 196.2, 145.8],
                [220, 218, 196.2, 205.8],
            ]
        )
    )
    assert [cycle.account for cycle in trace] == [0, 20, 20, 20, 20, 20]
    assert [cycle.messages for cycle in trace][:5] == [
        (("0111", None),),
        (("0000", 0),),
        (("1100", 1), ("0001", 3)),
        (("1000", 2), ("0001", 3)),
        (("0001", 3),),
    ]
    assert [cycle.payments for cycle in trace][:5] == [
        ((0, None, 20),),
        ((1, 0, 20), (3, 0, 20)),
        ((2, 1, 20), (3, 1, 18)),
        ((3, 2, pytest.approx(16.2)),),
        ((None, 3, 60),),
    ]
    assert [sum(cycle.strengths) + cycle.account for cycle in trace] == pytest.approx(
        [800] * 5 + [860]
    )
    assert "R3 pays R2 20; R4 pays R2 18" in str(trace)


def test_one_place_goes_to_the_earlier_of_tied_rules():
    assert trace_of(list_size=1)[-1].strengths == pytest.approx((200, 200, 200, 240))


def test_life_tax():
    trace = trace_of(life_tax=0.01)
    assert trace[1].strengths == pytest.approx((178, 198, 198, 198))
    assert trace[2].strengths == pytest.approx((215.82, 176.22, 196.02, 176.22))
    assert trace[-1].strengths == pytest.approx((211.525, 209.565, 188.397, 199.584), abs=0.001)


def test_bid_tax_falls_on_losing_bidders_too():
    assert trace_of(bid_tax=0.01, list_size=1)[2].strengths == pytest.approx((198, 178, 200, 198))


def test_specificity_scales_the_bid():
    assert trace_of(specificity=True)[1].payments == ((1, 0, 15), (3, 0, 10))


def test_several_senders_split_a_bid_and_support_scales_it():
    rules = ["00:10", "00:11", "1#:01", "10:01"]
    settings = {"start": rules, "strength": [300, 100, 200, 200]}
    plain = ClassifierSystem(**settings).run("00")[1].payments
    assert sorted(plain) == [(2, 0, 10), (2, 1, 10), (3, 0, 20)]
    # R4 accepts only the message backed by 30 of the 40 that were bid.
    assert (3, 0, 15) in ClassifierSystem(**settings, support=True).run("00")[1].payments


def test_noise_changes_who_wins_but_not_what_is_paid():
    payments = {trace_of(list_size=1, noise=5, seed=seed)[1].payments for seed in range(12)}
    assert payments == {((1, 0, 20),), ((3, 0, 20),)}


def test_a_loop_of_rules_stops_and_an_unmatched_input_pays_nobody():
    system = ClassifierSystem(start=["0:0"])
    assert len(system.run("0", max_cycles=5)) == 7
    assert system.run("1", reward=60)[-1].strengths == pytest.approx((180,))


@pytest.mark.parametrize("width", [5, 70])
@pytest.mark.parametrize("seed", range(5))
def test_children_of_one_cut_replace_the_weakest(width, seed):
    random = np.random.default_rng(seed)
    rules = [
        "".join([*random.choice(list("01#"), width), ":", *random.choice(list("01"), width)])
        for _ in range(10)
    ]
    system = ClassifierSystem(start=rules, strength=np.arange(10) * 10, pairs=2, seed=seed)
    system.evolve()
    assert system.rules[4:] == rules[4:]
    assert system.strengths[4:].tolist() == [40, 50, 60, 70, 80, 90]
    for child, strength in zip(system.rules[:4], system.strengths, strict=False):
        assert any(
            child == head[:cut] + tail[cut:] and strength == 5 * (i + j)
            for i, head in enumerate(rules[1:], 1)
            for j, tail in enumerate(rules[1:], 1)
            for cut in range(1, len(head))
        )


def test_parents_are_drawn_by_strength_or_evenly_if_there_is_none():
    def share_of_ones(strength):
        start = ["0:0"] * 1000 + ["1:1"] * 1000
        system = ClassifierSystem(
            start=start, strength=np.repeat(strength, 1000), pairs=1000, seed=1
        )
        system.evolve()
        return np.mean([rule[0] == "1" for rule in system.rules])

    assert share_of_ones([1, 3]) == pytest.approx(0.75, abs=0.04)
    assert share_of_ones([0, 0]) == pytest.approx(0.5, abs=0.04)


def test_mutation_is_optional():
    system = ClassifierSystem(start=["01#:011"] * 2, mutation_rate=1, seed=1)
    system.evolve()
    for rule in system.rules:
        assert rule.endswith(":100")
        assert all(new != old for new, old in zip(rule, "01#", strict=False))


@pytest.mark.parametrize(
    ("trigger", "bits", "runs"),
    [
        ({}, "00", 0),
        ({"evolve_every": 30}, "00", 3),
        ({"evolve_unmatched": True}, "00", 0),
        ({"evolve_unmatched": True}, "11", 100),
        ({"evolve_below": 500, "window": 20}, "00", 0),
        ({"evolve_below": 500, "window": 20}, "01", 5),
    ],
)
def test_the_three_triggers(trigger, bits, runs):
    system = ClassifierSystem(start=["0#:00"] * 4, **{"evolve_every": None, **trigger}, seed=1)
    assert system.learn(Examples([bits], [int(bits[1])]), 100).generations == runs


def test_the_reward_passes_back_along_an_episode():
    corridor = Graph(
        ["00", "01", "10"], [[1, 1], [2, 2], [-1, -1]], [[0, 0], [0, 0], [60, 60]], [0]
    )
    system = ClassifierSystem(start=["00:00", "01:00", "10:00"], evolve_every=None)
    assert system.learn(corridor, 2).strengths == pytest.approx([200, 204, 276])
    assert system.learn(corridor, 500).strengths == pytest.approx([600, 600, 600])


def test_a_decision_may_take_several_cycles():
    system = ClassifierSystem(start=["00:10", "10:11"], cycles=2)
    assert system.predict(["00", "10", "01"]).tolist() == [1, 1, 1]


def test_random_rules_learn():
    task = Multiplexer(6)
    scores = [ClassifierSystem(seed=s).learn(task, 20_000).score(task).success for s in range(5)]
    assert np.median(scores) >= 0.95


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"start": ["01#:00"]}, "message '00' has 2 symbols where 3"),
        ({"start": ["01#:0#0"]}, "holds '#'"),
        ({"start": RULES, "pairs": 3}, "at most half"),
        ({"start": RULES, "strength": [1, 2]}, "one number or 4"),
        ({"bid": 2}, "bid"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        ClassifierSystem(**settings)
