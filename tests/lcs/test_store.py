"""The matcher against a slow, obvious one."""

import numpy as np
import pytest

from geospiza.core.bitsets import pack, unpack
from geospiza.lcs import RuleList
from geospiza.lcs.bits import read_bits
from geospiza.lcs.genetics import random_symbols
from geospiza.lcs.store import filled_store, rules_of, vote


@pytest.mark.parametrize("specified", [4, 20])
@pytest.mark.parametrize("width", [1, 4, 11, 63, 64, 65, 135])
def test_the_nearest_rules_vote(width, specified):
    random = np.random.default_rng(width)
    symbols = random_symbols(random, (150, width), wildcards=max(0.3, 1 - specified / width))
    actions, votes = random.integers(5, size=150), random.random(150)
    inputs = random.integers(2, size=(300, width))
    misses = ((symbols != "#") & (symbols != inputs.astype(str)[:, None])).sum(axis=2)
    accepts = misses == misses.min(axis=1, keepdims=True)
    totals = (accepts * votes) @ (actions[:, None] == np.arange(5))
    store = filled_store(symbols, actions)
    assert (vote(store, pack(inputs), votes) == totals.argmax(axis=1)).all()
    assert rules_of(store) == [f"{''.join(s)}:{a}" for s, a in zip(symbols, actions, strict=True)]
    assert (unpack(pack(inputs), width) == inputs).all()


@pytest.mark.parametrize(
    "bits", ["011", ["011"], [0, 1, 1], [[False, True, True]], np.array([[0.0, 1.0, 1.0]])]
)
def test_an_input_may_take_many_forms(bits):
    assert read_bits(bits, 3).tolist() == [[0, 1, 1]]


@pytest.mark.parametrize(
    ("bits", "message"),
    [
        ([[0, 1]], "3 bits, not 2"),
        ([[0, 1, 2]], r"\[0, 2\] is 2"),
        ([[0, np.nan, 1]], "is nan"),
        ([[0, None, 1]], r"\[0, 1\] is nan"),
        ([[0, 1, 1], [0]], "same length"),
        ("01#", "holds '#'"),
        (np.zeros((2, 2, 3)), "shape"),
    ],
)
def test_a_bad_input_is_named(bits, message):
    with pytest.raises(ValueError, match=message):
        RuleList(start=["0##:1"]).predict(bits)


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        (["01#:1", "01:0"], "'01' has 2 symbols where 3 belong"),
        (["0*1:1"], r"holds '\*'"),
        (["012:1"], "holds '2'"),
        (["01#"], "condition:action"),
        (["01#:-1"], "whole number"),
        ([":1"], "from 1 to"),
        ([], "at least one"),
    ],
)
def test_a_bad_rule_is_named(rules, message):
    with pytest.raises(ValueError, match=message):
        RuleList(start=rules)
