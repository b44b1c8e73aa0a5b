from operator import add, mul, neg

import numpy as np
import pytest

import geospiza as gs
from geospiza import operators as op
from geospiza.core.random import new_stream
from geospiza.operators.variation import Variation
from geospiza.spaces.layout import Layout
from tests.spaces.test_program import TYPED

PLAIN = gs.Program([add, mul, neg], ["x", "y", "z"], [gs.Integer(0, 9)])
TIGHT = gs.Program([add, neg], ["x"], gs.Real(1e-3, 10, log=True), max_size=7, max_depth=3)
MUTATIONS = [op.SubtreeMutation, op.PointMutation, op.HoistMutation, op.ConstantMutation]


def cross(space, parents, stream):
    children = np.full_like(parents, np.nan)
    variation = Variation(Layout(space), None, 1.0, None)
    variation.cross([parents], np.arange(len(parents)), [children], stream)
    return children


def mutants(mutation, text, space=PLAIN):
    block = np.tile(space.encode(text, "text"), (600, 1))
    mutation(1.0).apply(space.genes, block, new_stream(1))()
    return space.solutions(block)


def test_crossover_makes_every_exchange_and_no_other():
    parents = np.tile([PLAIN.encode("x + y", "a"), PLAIN.encode("-z", "b")], (2000, 1))
    texts = list(map(str, PLAIN.solutions(cross(PLAIN, parents, new_stream(1)))))
    pairs = list(zip(texts[::2], texts[1::2], strict=True))
    assert set(pairs) == {
        ("-z", "x + y"), ("z", "-(x + y)"),
        ("-z + y", "x"), ("z + y", "-x"), ("x + -z", "y"), ("x + z", "-y"),
    }  # fmt: skip
    assert pairs.count(("-z", "x + y")) / 2000 == pytest.approx(0.9 * 0.9, abs=0.03)


@pytest.mark.parametrize("space", [TYPED, TIGHT], ids=["typed", "tight"])
def test_long_breeding_keeps_types_and_limits(space):
    stream = new_stream(2)
    block = space.genes.sample(stream, 60)
    for _ in range(25):
        children = cross(space, block, stream)
        assert space.genes.holds(children)
        assert np.array_equal(np.sort(children, axis=None), np.sort(block, axis=None))
        for mutation in MUTATIONS:
            mutation(0.5).apply(space.genes, children, stream)()
            assert space.genes.holds(children)
        block = np.roll(children, 1, axis=0)


def test_point_mutation_changes_one_node():
    assert set(map(str, mutants(op.PointMutation, "x + x"))) == {"x * x"} | {
        text.format(leaf) for text in ("{} + x", "x + {}") for leaf in "yz0123456789"
    }


def test_hoist_mutation_lifts_a_subtree():
    found = set(map(str, mutants(op.HoistMutation, "x + y * z")))
    assert found == {"x", "y", "z", "y * z", "x + y", "x + z"}


def test_subtree_mutation_grows_up_to_three_levels():
    assert {tree.depth for tree in mutants(op.SubtreeMutation, "x")} == {0, 1, 2, 3}


def test_constant_mutation_moves_the_constant_alone():
    steps = np.array([tree(0, 0, 0) for tree in mutants(op.ConstantMutation, "x + 9")])
    assert set(steps) <= set(range(9))
    factors = np.array([tree(0) for tree in mutants(op.ConstantMutation, "x + 0.1", TIGHT)]) / 0.1
    assert 0.4 < np.mean(factors > 1) < 0.6
    assert np.abs(np.log(factors)).min() < 1e-3 < 1 < np.abs(np.log(factors)).max()


def test_operators_for_strings_are_refused():
    with pytest.raises(TypeError, match="holds programs"):
        gs.Search(PLAIN, algorithm=gs.GA(crossover=op.OnePoint()))


def test_a_program_does_not_dilute_the_mutation_of_other_genes():
    variation = Variation(Layout({"law": PLAIN, "gains": gs.Real(0, 1, size=3)}), None, 1.0, None)
    assert variation.mutations[1].operator.rate == 1 / 4


@pytest.mark.parametrize(
    "row", [[1, 0, 4, 0], [4, 0, 4, 0], [4, 1], [7, 0.5], [7, 10], [9, 0], [0]]
)
def test_a_users_operator_cannot_slip_in_a_broken_tree(row):
    assert not PLAIN.genes.holds(np.pad(row, (0, PLAIN.genes.size - len(row)))[None])
