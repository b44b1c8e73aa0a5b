"""Steps, shapes, ordered and conditional choices, constants, subsets and shares."""

import collections
import itertools
import math
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import geospiza as gs
from geospiza.core.random import new_stream
from geospiza.core.seen import digests
from geospiza.evaluation.describe import columns
from geospiza.files.json_values import jsonable
from geospiza.operators.variation import Variation
from geospiza.spaces.layout import Layout

SCHEDULE = gs.Choice(["flat", {"decay": gs.Real(0.1, 1), "every": gs.Integer(1, 9)}])
OPTIMISER = gs.Choice(
    [
        {"kind": "sgd", "rate": gs.Real(1e-4, 1, log=True), "schedule": SCHEDULE},
        {"kind": "adam", "rate": gs.Real(1e-5, 0.1, log=True), "sizes": (64, 64)},
        {"kind": "newton"},
        gs.Permutation(3),
        None,
    ]
)
SPACES = [
    gs.Real(2, 12, step=0.5),
    gs.Real(-1, [1, 2], step=[0.1, 1 / 3], size=(3, 2)),
    gs.Real(1e-3, 10, log=True, step=1e-3),
    gs.Integer(8, 512, step=8, log=True),
    gs.Integer(-(2**63), 2**63 - 1, step=2**61 + 1),
    gs.Real(-1, 1, size=(2, 3, 2)),
    gs.Integer([[0, 1], [2, 3]], 9),
    gs.Binary((2, 3)),
    gs.Choice("abc", size=(2, 2)),
    gs.Choice(["S", "M", "L"], ordered=True),
    OPTIMISER,
    gs.Choice([gs.Real(0, 1), "auto", {"n": gs.Subset(4, (0, 2))}], size=(2, 2), ordered=True),
    {"metal": "copper", "fixed": {"a": 1}, "width": gs.Real(1, 5), "how": OPTIMISER},
    gs.Subset(256, size=4),
    gs.Subset("abcde", size=(0, 5)),
    gs.Simplex(5),
    gs.Simplex(["sand", "lime", "clay"], total=100, low={"sand": 10}, high=60),
    gs.Encoded({"a": gs.Real(0, 1, step=0.25), "b": 7}, bits=3),
]


def drawn(space, count=200):
    layout = Layout(space)
    return list(layout.solutions(layout.sample(new_stream(1), count)))


def tried(space, start):
    layout = Layout(space)
    return layout.solution(layout.encode({"x0": start}))


@pytest.mark.parametrize("space", SPACES, ids=range(len(SPACES)))
def test_any_solution_is_a_start_and_is_known_again(space):
    layout = Layout(space)
    genomes = layout.sample(new_stream(0), 60)
    solutions = list(layout.solutions(genomes))
    again = layout.encode({str(at): x for at, x in enumerate(solutions)})
    assert all(genes.holds(block) for genes, block in zip(layout.blocks, again, strict=True))
    assert jsonable(list(layout.solutions(again))) == jsonable(solutions)
    keys = digests(layout.identity(genomes))
    assert np.array_equal(keys, digests(layout.identity(again)))
    assert len(np.unique(keys, axis=0)) == len({str(jsonable(x)) for x in solutions})
    assert list(layout.solutions(layout.sample(new_stream(0), 0))) == []


@pytest.mark.parametrize("space", [one for one in SPACES if not isinstance(one, gs.Encoded)])
def test_a_repr_makes_the_same_space(space):
    copy = eval(repr(space), {name: getattr(gs, name) for name in dir(gs) if name[0].isupper()})
    assert jsonable(drawn(copy, 9)) == jsonable(drawn(space, 9))


@pytest.mark.parametrize(
    ("low", "high", "step"),
    [("0", "1", "0.1"), ("-0.35", "0.7", "0.05"), ("1e-9", "2e-8", "1e-9"), ("0.1", "1", "0.4")],
)
def test_steps_are_the_decimals_that_a_user_would_write(low, high, step):
    last = int((Decimal(high) - Decimal(low)) / Decimal(step))
    wanted = {float(Decimal(low) + k * Decimal(step)) for k in range(last + 1)}
    assert set(drawn(gs.Real(float(low), float(high), step=float(step)), 500)) == wanted


def test_other_steps():
    assert set(drawn(gs.Integer(3, 20, step=8))) == {3, 11, 19}
    assert set(drawn(gs.Real(0, 1, step=1 / 49), 2000)) == {k / 49 for k in range(50)}
    assert max(drawn(gs.Real(0, math.pi, step=math.pi / 7))) == pytest.approx(math.pi, abs=1e-15)
    assert 50 < np.median(drawn(gs.Integer(8, 800, step=8, log=True))) < 120
    assert tried(gs.Real(0, 0.3, step=0.1), 0.1 + 0.2) == 0.3


def test_bounds_by_column_hold_for_every_row():
    rows = np.array(drawn(gs.Real([0, 10, 20], [1, 11, 21], size=(2, 3))))
    assert rows.shape == (200, 2, 3)
    assert (np.floor(rows) == [0, 10, 20]).all()


def test_only_the_picked_options_parameters_exist():
    forms = {tuple(x) if isinstance(x, dict) else type(x) for x in drawn(OPTIMISER)}
    keys = {("kind", "rate", "schedule"), ("kind", "rate", "sizes"), ("kind",)}
    assert forms == keys | {np.ndarray, type(None)}


def test_an_objective_may_take_a_conditional_dict_apart():
    for x in drawn(OPTIMISER):
        assert not isinstance(x, dict) or x.pop("kind")


def test_constants_are_the_users_own_objects_and_need_not_be_in_a_start():
    model = object()
    layout = Layout({"model": model, "width": gs.Real(1, 5)})
    genomes = layout.encode({"x0": {"width": 2}})
    assert layout.solution(genomes) == {"model": model, "width": 2.0}
    assert layout.decode(genomes)["model"] is model


def test_each_size_and_each_subset_of_it_is_as_likely():
    counts = collections.Counter(tuple(x) for x in drawn(gs.Subset(4, size=(1, 2)), 12_000))
    assert set(counts) == {
        *itertools.combinations(range(4), 1),
        *itertools.combinations(range(4), 2),
    }
    assert all(
        count == pytest.approx(1500 if len(x) == 1 else 1000, rel=0.12)
        for x, count in counts.items()
    )


@pytest.mark.parametrize(("count", "size"), [(9, 4), (6, (0, 6)), (7, (2, 4)), (3, 3), (256, 255)])
def test_subset_operators_keep_shared_members_and_change_one(count, size):
    layout, stream = Layout(gs.Subset(count, size)), new_stream(2)
    variation = Variation(layout, None, 1.0, gs.operators.SubsetMutation(1.0))
    parents, children = layout.sample(stream, 100), layout.sample(stream, 100)

    def members(genomes):
        assert layout.blocks[0].holds(genomes[0])
        return [set(x.tolist()) for x in layout.solutions(genomes)]

    variation.cross(parents, np.arange(100), children, stream)
    old, new = members(parents), members(children)
    for a, b, c, d in zip(old[::2], old[1::2], new[::2], new[1::2], strict=True):
        assert (a & b, a | b, len(a)) == (c & d, c | d, len(c))
    variation.mutate(children, stream)
    changes = {(len(a - b), len(b - a)) for a, b in zip(new, members(children), strict=True)}
    fixed = {(0, 0)} if size == count else {(1, 1)}
    assert changes == (fixed if isinstance(size, int) else {(1, 1), (0, 1), (1, 0)})


@pytest.mark.parametrize(
    ("low", "high"),
    [(0, 1), (0.1, 0.3), ([0, 0.5, 0, 0], [0.1, 0.5, 1, 0.2]), (0.25, 1), (0, 0.25), (-0.5, 1)],
)
def test_all_genes_give_shares_that_add_up_within_their_bounds(low, high):
    space = gs.Simplex(4, low=low, high=high)
    genes = space.genes
    corners = list(itertools.product(*zip(genes.low, genes.low + 1e-300, genes.high, strict=True)))
    shares = space.decode(np.vstack([corners, genes.sample(new_stream(0), 200)]))
    assert np.abs(shares.sum(axis=1) - 1).max() < 1e-14
    assert np.all((shares >= low) & (shares <= high))
    assert np.array_equal(space.decode(shares), shares)


def test_worked_shares():
    assert gs.Simplex(3, total=6).decode(np.array([[1.0, 0, 2]])).tolist() == [[2, 0, 4]]
    assert gs.Simplex(3, 10, high=5).decode(np.array([[1.0, 1, 4]])).tolist() == [[2.5, 2.5, 5]]
    assert tried(gs.Simplex(3), [0.1, 0.2, 0.7]).tolist() == [0.1, 0.2, 0.7]


def test_tables_have_gaps_for_inactive_parameters():
    solutions = [{"how": {"kind": "a", "w": np.eye(2)}}, {"how": {"kind": "b"}}, {"how": "none"}]
    assert columns(solutions) == {
        "how": [None, None, "none"],
        "how.kind": ["a", "b", None],
        **{f"how.w[{i}][{j}]": [i == j, None, None] for i in range(2) for j in range(2)},
    }


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: gs.Real(0, 1, step=0), "step must be finite and above 0"),
        (lambda: gs.Real(0, 1, step=1e-17), "step is too small"),
        (lambda: gs.Integer(0, 9, step=0.5), "step must be a whole number"),
        (lambda: gs.Real(0, 1, size=(3, 0)), "size must be at least 1"),
        (lambda: gs.Real([0, 1], 5, size=(2, 3)), "low must have 3 values, not 2"),
        (lambda: gs.Real([[0, 9]], 5), r"low=9.0 and high=5.0 for gene \[0\]\[1\]"),
        (lambda: gs.Choice("ab", ordered="yes"), "ordered must be True or False"),
        (lambda: gs.Subset(3, size=4), "size must be at most 3"),
        (lambda: gs.Subset(9, size=(4, 2)), r"size\[1\] must be at least 4"),
        (lambda: gs.Simplex(3, low=0.4), "no shares can add up to total=1.0"),
        (lambda: gs.Simplex(3, high=0.3), "no shares can add up to total=1.0"),
        (lambda: gs.Simplex(["a", "a"]), "names must differ"),
        (lambda: gs.Simplex(["sand", "lime"], low={"snad": 0}), "did you mean 'sand'"),
        (lambda: Layout({"a": 1}), "must be a space"),
        (lambda: Layout({"a": (0, 1), "b": gs.Binary(1)}), r"space\['a'\].*Choice\(\[value\]\)"),
        (lambda: Layout({"a": gs.Real, "b": gs.Binary(1)}), r"space\['a'\] must be a space"),
        (lambda: Layout(gs.Choice([("a", gs.Real(0, 1))])), r"space\[0\] has spaces in a tuple"),
    ],
)
def test_a_bad_space_is_refused(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make()


MASKED = np.ma.array([1, 0], mask=[False, True])


@pytest.mark.parametrize(
    ("space", "start", "message"),
    [
        (gs.Real(0, 1, step=0.25), 0.3, "x0 must be 0.0 plus whole steps of 0.25, such as 0.25"),
        (gs.Real(0, 1, step=0.6), 1.0, "such as 0.6, not 1.0"),
        (gs.Integer(0, 9, (1, 2), step=2), [[2, 3]], r"x0\[0\]\[1\] must be 0 plus whole steps"),
        (gs.Real(0, 1, (2, 2)), [0, 0, 0, 0], "x0 must have 2 values, not 4"),
        (
            OPTIMISER,
            {"kind": "adam", "rate": 1, "sizes": (64, 64)},
            r"x0\['rate'\] must be at most",
        ),
        (OPTIMISER, {"kind": "sgd", "rate": 0.1}, "x0 lacks the key 'schedule'"),
        (SCHEDULE, "steep", "x0 is 'steep', which fits none of its options"),
        ({"a": 1, "b": gs.Real(0, 1)}, {"a": 2, "b": 0}, r"x0\['a'\] is a constant"),
        (gs.Subset(9, 2), [3, 3], "x0 holds 3 twice"),
        (gs.Subset(9, (1, 2)), {1, 2, 3}, "x0 must have 1 to 2 members, not 3"),
        (gs.Subset("abc", 2), ["a", "z"], r"x0\[1\] is 'z', which is not an item"),
        (gs.Simplex(2), [0.5, 0.6], "x0 must add up to 1.0, not 1.1"),
        (gs.Simplex("ab", high=0.7), {"a": 0.8, "b": 0.2}, r"x0\['a'\] must be at most 0.7"),
        *(
            (space, start, r"x0\[1\] is missing")
            for start in (MASKED, list(MASKED), [1, pd.NA], pd.Series([1, None], dtype="Int64"))
            for space in (gs.Real(0, 1, 2), gs.Binary(2), gs.Choice([1, 0, None], 2))
        ),
        *(
            (space, MASKED, r"x0\[1\] is missing")
            for space in (gs.Permutation(2), gs.Subset(3, 2), gs.Simplex(2))
        ),
        (gs.Integer(0, 1, (1, 2)), MASKED[None], r"x0\[0\]\[1\] is missing"),
        (gs.Choice([0, None]), np.ma.masked, "x0 is missing"),
        ({"a": SCHEDULE}, {"a": pd.NA}, r"x0\['a'\] is missing"),
    ],
)
def test_a_bad_start_is_refused_by_name(space, start, message):
    with pytest.raises((TypeError, ValueError), match=message):
        tried(space, start)
