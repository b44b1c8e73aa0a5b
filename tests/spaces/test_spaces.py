import math
from itertools import permutations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import kstest

import geospiza as gs
from geospiza.core.random import new_stream
from geospiza.spaces.layout import Layout
from tests.operators.helpers import assert_follows, digits


def draw(space, count):
    layout = Layout(space)
    return list(layout.solutions(layout.sample(new_stream(0), count)))


def round_trip(space, x):
    layout = Layout(space)
    return layout.solution(layout.encode({"x0": x}))


def test_sampling_is_uniform_on_each_scale():
    assert kstest(draw(gs.Real(2, 5), 3000), "uniform", (2, 3)).pvalue > 1e-3
    assert kstest(draw(gs.Real(1e-6, 1, log=True), 3000), "loguniform", (1e-6, 1)).pvalue > 1e-3
    assert_follows(draw(gs.Integer(-1, 4), 3000), dict.fromkeys(range(-1, 5), 1))
    log_weights = {n: math.log1p(1 / n) for n in range(2, 10)}
    assert_follows(draw(gs.Integer(2, 9, log=True), 3000), log_weights)
    orders = map(tuple, draw(gs.Permutation("abcd"), 3000))
    assert_follows(orders, dict.fromkeys(permutations("abcd"), 1))


def test_a_range_of_most_of_int64_has_no_bias():
    thirds = [(n + 2**63) % 3 for n in draw(gs.Integer(-(2**63), 2**62 - 1), 3000)]
    assert_follows(thirds, dict.fromkeys(range(3), 1))


@given(st.integers(1, 9999), st.integers(-20, 12))
def test_a_start_on_a_log_scale_is_tried_as_written(figures, exponent):
    start = float(f"{figures}e{exponent}")
    assert round_trip(gs.Real(1e-30, 1e30, log=True), start) == start


@pytest.mark.parametrize("bounds", [(1 / 3, math.pi), (5e-324, 1e308), (0.1, 0.1)])
def test_log_bounds_are_met_exactly(bounds):
    space = gs.Real(*bounds, log=True)
    assert tuple(round_trip(space, bound) for bound in bounds) == bounds
    assert all(bounds[0] <= x <= bounds[1] for x in draw(space, 500))


def test_options_are_the_users_own_objects():
    options = [np.zeros(2), (1, 2), [3], {}, None, 1, True, 1.0]
    assert all(round_trip(gs.Choice(options), option) is option for option in options)
    assert {id(x) for x in draw(gs.Choice(options), 200)} == set(map(id, options))
    assert all(type(pair) is tuple for x in draw(gs.Choice([(1, 2), (3, 4)], 2), 5) for pair in x)


def test_genes_are_narrow_and_share_blocks_by_kind():
    space = {
        "a": gs.Integer(0, 255),
        "p": gs.Permutation(257),
        "b": {"c": gs.Integer(1, 2, size=3)},
        "q": gs.Permutation(2),
    }
    blocks = [(genes.size, genes.dtype) for genes in Layout(space).blocks]
    assert blocks == [(4, np.uint8), (257, np.int16), (2, np.uint8)]


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: gs.Real([0, 5], [1, 4]), "low must not be above high.*gene 1"),
        (lambda: gs.Real(0, math.inf), "finite"),
        (lambda: gs.Real(-1e308, 1e308), "finite"),
        (lambda: gs.Real(math.nan, 1), "low must be a number"),
        (lambda: gs.Real(0, 1, log=True), "log=True needs low above 0"),
        (lambda: gs.Real([0, 0], [1, 1, 1]), "high must have 2 values"),
        (lambda: gs.Real(0, 1, size=0), "size"),
        (lambda: gs.Real(0, 1, size=10**12), "size must be at most"),
        (lambda: gs.Integer(0, 2.5), "high must be a whole number"),
        (lambda: gs.Integer(0, 2**63), "high must be at most"),
        (lambda: gs.Choice([]), "empty"),
        (lambda: gs.Choice({"a", "b"}), "a set has no order"),
        (lambda: gs.Permutation(0), "at least 1"),
        (lambda: gs.Encoded(gs.Integer(0, 1000), bits=9), "needs 10 bits"),
        (lambda: gs.Encoded(gs.Choice("ab"), bits=1), "reals and"),
        (lambda: gs.Encoded({"a": gs.Real(0, 1)}, bits={"b": 4}), "lacks the key 'a'"),
        (lambda: Layout({"rate": (0, 1)}), r"space\['rate'\] must be a space"),
        (lambda: Layout({}), "space must be"),
    ],
)
def test_a_wrong_space_is_explained(make, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        make()


@pytest.mark.parametrize(
    ("space", "start", "cause"),
    [
        (gs.Real(0, 1, 3), [0, 7, 0], r"x0\[1\] must be at most 1"),
        (gs.Real(0, 1, 3), [0, 0], "3 values"),
        ({"n": gs.Integer(1, 8)}, {"n": 2.5}, r"x0\['n'\] must be a whole number"),
        ({"rate": gs.Real(0, 1)}, {"rat": 0}, "did you mean 'rate'"),
        ({"rate": gs.Real(0, 1)}, {}, "lacks the key 'rate'"),
        (gs.Binary(2), [0, 2], r"x0\[1\]"),
        (gs.Choice(["cg", "lu"]), "qr", "one of"),
        (gs.Permutation(3), [0, 0, 2], "lacks 1"),
        (gs.Permutation([10, 20]), [10, 10], r"x0\[1\] is 10"),
    ],
)
def test_a_wrong_start_names_the_gene(space, start, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        round_trip(space, start)


def every_code(space):
    return space.decode(np.array(list(product([0, 1], repeat=space.genes.size)), np.uint8))


def test_ten_bits_worked_values():
    codes = np.array([digits("0100101100"), digits("1110000100")], np.uint8)
    assert gs.Encoded(gs.Integer(0, 1023), 10).decode(codes).tolist() == [300, 900]


@pytest.mark.parametrize("gray", [False, True])
def test_every_code_is_in_range_and_every_value_is_reached(gray):
    assert set(every_code(gs.Encoded(gs.Integer(0, 1000), 10, gray))) == set(range(1001))
    assert sorted(every_code(gs.Encoded(gs.Real(-1, 2), 2, gray))) == [-1, 0, 1, 2]


def test_gray_neighbours_differ_by_one_bit():
    space = gs.Encoded(gs.Integer(-5, 58), 6, gray=True)
    codes = np.array([space.encode(value, "x") for value in range(-5, 59)])
    assert np.all((codes[1:] != codes[:-1]).sum(axis=1) == 1)
    assert space.decode(codes).tolist() == list(range(-5, 59))


@pytest.mark.parametrize("bits", [{"n": 64, "x": [2, 3]}, [64, 2, 3]])
def test_widths_by_variable(bits):
    space = gs.Encoded({"n": gs.Integer(-(2**63), 2**63 - 1), "x": gs.Real(0, 21, 2)}, bits)
    x = round_trip(space, {"n": 2**63 - 2, "x": [8, 8]})
    assert (space.genes.size, x["n"], x["x"].tolist()) == (69, 2**63 - 2, [7, 9])


def test_the_keys_of_a_dict_have_an_order():
    hours = {"weld": 6, "cut": 3}
    result = gs.minimize(len, gs.Permutation(hours.keys()), x0=hours.keys(), max_evals=1)
    assert result.x == ["weld", "cut"]
