"""The compiled pieces, each against a slow and obvious version."""

import numpy as np
import pandas as pd
import pytest

from geospiza.core.clock import Clock
from geospiza.core.jit import kernel
from geospiza.core.random import new_stream
from geospiza.core.threads import Team
from geospiza.formulas.expressions.formula import apply, number
from geospiza.formulas.expressions.parsing import define
from geospiza.formulas.expressions.simplification import simplify
from geospiza.formulas.fitting.rows import prepare
from geospiza.formulas.gp import annotation, levenberg_marquardt, nodes, variation
from geospiza.formulas.gp.annotation import INVALID, structural_hash
from geospiza.formulas.gp.conversion import Converter
from geospiza.formulas.gp.intervals import is_bounded
from geospiza.formulas.gp.levenberg_marquardt import new_workspace
from geospiza.formulas.gp.scaling import Scaling, scaled_target, to_table
from geospiza.formulas.inputs import read_columns
from geospiza.formulas.problem import Problem
from geospiza.formulas.search import FormulaSearch
from geospiza.formulas.settings import DEFAULT_FUNCTIONS, Settings

# A bred tree may pass through infinity on the way to a finite value, as tanh(exp(x)) can.
may_overflow = pytest.mark.filterwarnings("ignore:(overflow|divide by zero) encountered")

annotate, fit = kernel(annotation.annotate), kernel(levenberg_marquardt.fit)

EVERY_FUNCTION = [*DEFAULT_FUNCTIONS, "abs", "tanh", "pow", "min", "max", "atan", "erf"]
SCALINGS = [Scaling(0.0, 1.0, 1.0, 0.5, 2.0)] * 3
(CALL,) = define(["g(a, b) = a/(a + b**2)"]).values()
LIBRARY = Converter([Scaling()] * 2).to_tree(CALL.body, is_fixed=True)
to_formula = Converter(SCALINGS, calls={len(LIBRARY) - 1: CALL}).to_formula
RARE = [nodes.POW, nodes.MIN, nodes.MAX]
X = np.random.default_rng(0).uniform(0.5, 2, (3, 600))


def tree_of(postfix):
    """Read tokens such as ``2:x``, which is x with a weight of 2, or ``1`` for the ones."""
    tokens = [token.rpartition(":") for token in postfix.split()]
    tree = np.zeros(len(tokens), nodes.NODE)
    for node, (weight, _, name) in zip(tree, tokens, strict=True):
        node["weight"] = float(weight or 1)
        if name in ("1", "x", "y", "z"):
            node["column"] = "1xyz".index(name)
        elif name == "g":
            node["op"], node["column"] = nodes.BINARY_CALL, len(LIBRARY) - 1
        else:
            node["op"] = nodes.NAMES.index(name)
    return tree, annotate(tree, np.ones(5, np.int64), True)


@kernel(cache=False)
def key_of(tree, keys):
    return structural_hash(tree, False, keys)


@kernel(cache=False)
def bounded(tree, ranges, bounds):
    return is_bounded(tree, ranges, bounds, bounds)


@kernel(cache=False)
def varied(parent, child, move, grammar, stream):
    return variation.vary(parent, parent, child, move, grammar, stream)


def search_for(target, functions):
    table = read_columns(dict(zip("xyz", map(pd.Series, X), strict=True)))
    problem = Problem(table, target, None, Settings(functions=functions, loss="squared"))
    return FormulaSearch(problem, 0, Team(1))


def fitted_error(tree, target, weights, steps):
    rows, _ = prepare(list(X), target, weights)
    table = to_table(rows.columns, SCALINGS, scaled_target(rows, True), rows.shares)
    return fit(tree, table, 3, new_workspace(20, table.shape[2], LIBRARY), steps, np.inf)


@pytest.fixture(scope="module")
def bred():
    """A search in which every built-in function is used, and all the trees of its islands."""
    target = X[0] * np.sin(3 * X[1]) + np.random.default_rng(1).normal(0, 0.2, 600)
    search = search_for(target, EVERY_FUNCTION)
    for _ in range(3):
        search.step(Clock())
    found = [(tree, size, cost) for size, cost, tree in search.islands.trees()]
    assert len({op for tree, *_ in found for op in tree["op"]}) == len(nodes.NAMES) - 2
    return search, found


@pytest.mark.parametrize(
    "postfix",
    [
        "x 2:y + z 0.7:1 + /",
        "1.3:x exp y square *",
        "x 0.6:y + sqrt z *",
        "x 1.5:y * sin 2:z cos +",
        "x 0.8:1 + log y *",
        "x -1.2:y + abs",
        "x -0.8:y + tanh",
        "x -0.4:y + square",
        "x 0.6:1 + 1.7:1 **",
        "x 0.7:y **",
        "x 1.2:y minimum z 1.1:1 maximum *",
        "1.3:x atan y -0.6:z + erf *",
        "0.7:x 1.4:y g",
    ],
)
def test_exact_derivatives_recover_disturbed_constants_in_a_few_steps(postfix):
    tree, _ = tree_of(postfix)
    weights = np.random.default_rng(2).uniform(0.1, 2, 600)
    target = 3 * to_formula(tree).evaluate(X) + 1
    tree["weight"][tree["free"]] *= np.linspace(1.1, 0.9, tree["free"].sum())
    assert fitted_error(tree, target, weights, 6) < 1e-8


def test_linear_scaling_gives_the_weighted_least_squares_error():
    weights, target = np.random.default_rng(3).uniform(0, 2, (2, 600))
    covariance = np.cov(X[0] / X[1], target + X[0] / X[1], aweights=weights)
    expected = 1 - covariance[0, 1] ** 2 / covariance.diagonal().prod()
    error = fitted_error(tree_of("x y /")[0], target + X[0] / X[1], weights, 0)
    assert error == pytest.approx(expected, rel=1e-4)


@may_overflow
def test_stored_costs_are_the_errors_of_the_trees_in_float64(bred):
    search, found = bred
    ratios = []
    for tree, _, cost in found:
        values = to_formula(tree).evaluate(search.problem.rows.columns)
        error = 1 - np.corrcoef(values, search.problem.rows.target)[0, 1] ** 2
        ratios.append(cost / error / np.exp(5 / 600) ** tree["free"].sum())
    # The fit may stop early, an unbounded tree's cost is doubled, and some islands see fewer rows.
    assert min(ratios) > 0.85
    assert np.isclose(ratios, 1, atol=1e-3).mean() > 0.15


@may_overflow
def test_simplifying_keeps_values_and_the_size_that_the_search_counted(bred):
    _, found = bred
    oversized = 0
    for tree, size, _ in found:
        formula = apply("+", to_formula(tree), number(0.3))
        simple = simplify(formula)
        assert np.allclose(simple.evaluate(X), formula.evaluate(X), rtol=1e-6, atol=1e-6)
        # Constants that the search leaves idle inside the rarer functions go only when snapped.
        oversized += simple.size > size and not np.isin(tree["op"], RARE).any()
    assert oversized < 0.02 * len(found)


@may_overflow
def test_a_tree_called_bounded_stays_within_its_bounds(bred):
    search, found = bred
    ranges, bounds = search.spaces[0].grammar.ranges, np.zeros((40, 2))
    box = np.random.default_rng(4).uniform(ranges[1:4, :1], ranges[1:4, 1:], (3, 500))
    proven = 0
    for tree, *_ in found:
        if bounded(tree, ranges, bounds):
            values, (low, high) = (
                to_formula(tree).evaluate(box),
                bounds[len(tree) - 1],
            )
            assert low - 1e-5 <= values.min() <= values.max() <= high + 1e-5
            proven += 1
    assert proven > len(found) / 2
    assert not bounded(tree_of("y x -1.2:1 + /")[0], ranges, bounds)
    assert not bounded(tree_of("2:x cos log")[0], ranges, bounds)
    assert bounded(tree_of("x sin log")[0], ranges, bounds)


@pytest.mark.parametrize("move", ["ADD_TERM", "MODULATE", "DAMP"])
def test_a_new_term_enters_without_changing_a_value_and_can_then_be_fitted(move):
    parent, _ = tree_of("1.5:x 2:y + 0.7:z exp 3:/")
    for at, node in enumerate(parent):
        part = to_formula(parent[at + 1 - node["span"] : at + 1])
        node["level"] = part.evaluate(X).mean() / node["weight"]
    grammar = search_for(X[0], "add mul div square sqrt exp").encoding.grammar(with_waves=False)
    stream = new_stream(0)
    expected, room = to_formula(parent).evaluate(X), np.zeros(60, nodes.NODE)
    for _ in range(100):
        child = room[: varied(parent, room, getattr(variation, move), grammar, stream)]
        with np.errstate(all="ignore"):
            values = to_formula(child).evaluate(X)
        # A random term may itself be undefined, as the root of a difference is.
        defined = np.isfinite(values)
        assert values[defined] == pytest.approx(expected[defined], rel=1e-5)
        assert len(parent) < len(child) <= len(parent) + variation.MOST_NEW_NODES
        if annotate(child, grammar.leaf_sizes, False) != INVALID:
            assert child["free"][child["weight"] == 0].tolist() == [True]


def test_equivalent_trees_share_a_fingerprint():
    def key(postfix):
        return key_of(tree_of(postfix)[0], np.zeros(20, np.uint64))

    assert key("x y + z +") == key("z 2:x + -1:y +")
    assert key("x y * z /") == key("y z x / /")
    assert key("x square y sin *") == key("x y sin * x *")
    different = ["x y +", "x y *", "x y /", "y x /", "x y + z *", "x y z * +", "x sin", "x cos"]
    assert len({key(postfix) for postfix in different}) == len(different)


@pytest.mark.parametrize(
    ("postfix", "size"),
    [
        ("x", 5),  # a*x + b
        ("1 x /", 5),  # a/x + b
        ("x y +", 9),  # a*x + b*y + c
        ("x log", 6),  # a*log(x) + b
        ("x 1 **", 7),  # a*x**b + c
        ("x y 1 + *", 9),  # a*x*(y + b) + c
        ("x 1 *", INVALID),
        ("1 sin", INVALID),
    ],
)
def test_size_is_that_of_the_printed_formula(postfix, size):
    assert tree_of(postfix)[1] == size
