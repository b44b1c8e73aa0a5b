from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import geospiza as gs
from geospiza import operators as op
from tests.operators.helpers import assert_follows, children_at, cross, digits, spell


@pytest.mark.parametrize(
    ("first", "second", "cut", "children"),
    [
        ("1010000000", "1001011111", 3, ["1011011111", "1000000000"]),
        ("100001110", "101010011", 4, ["100010011", "101001110"]),
        ("101010011", "011101100", 7, ["101010000", "011101111"]),
    ],
)
def test_one_point_worked_values(first, second, cut, children):
    made = children_at(op.OnePoint(), gs.Binary(len(first)), digits(first), digits(second), [cut])
    assert list(map(spell, made)) == children


@pytest.mark.parametrize(("operator", "points"), [(op.OnePoint(), 1), (op.NPoint(3), 3)])
def test_every_set_of_cuts_is_as_likely_and_stretches_alternate(operator, points):
    daughters, _, cuts = cross(operator, gs.Binary(7), [0] * 7, [1] * 7, pairs=4000)
    assert_follows(map(tuple, cuts.tolist()), dict.fromkeys(combinations(range(1, 7), points), 1))
    cuts_passed = (cuts[:, :, None] <= np.arange(7)).sum(axis=1)
    assert np.array_equal(daughters, cuts_passed % 2)


def test_uniform_takes_every_mask_as_often():
    daughters, _, _ = cross(op.Uniform(), gs.Binary(130), [0] * 130, [1] * 130, pairs=4000)
    masks = map(tuple, daughters[:, [0, 1, 8, 64, 129]].tolist())
    assert_follows(masks, dict.fromkeys(product([0, 1], repeat=5), 1))


@pytest.mark.parametrize("operator", [op.OnePoint(), op.NPoint(4), op.Uniform()])
@given(size=st.integers(1, 150), seed=st.integers(0, 99))
def test_a_pair_keeps_its_alleles_at_every_position(operator, size, seed):
    parents = np.random.default_rng(seed).integers(0, 9, (2, size))
    daughters, sons, _ = cross(operator, gs.Integer(0, 9, size), *parents, seed=seed)
    assert np.array_equal(np.sort([daughters[0], sons[0]], axis=0), np.sort(parents, axis=0))


def test_a_third_parent_decides_where_two_differ():
    parents = map(digits, ["110100010", "011001001", "110110101"])
    daughters, sons, _ = cross(op.ThreeParent(), gs.Binary(9), *parents)
    assert spell(daughters[0]) == spell(sons[0]) == "110100001"
