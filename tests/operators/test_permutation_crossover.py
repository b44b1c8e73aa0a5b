from collections import Counter
from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import geospiza as gs
from geospiza import operators as op
from geospiza.operators.edge_crossover import list_edges
from tests.operators.helpers import assert_follows, children_at, cross, digits, spell

A, B = "123456789", "937826514"


@pytest.mark.parametrize(
    ("operator", "parents", "segment", "children"),
    [
        (op.Order(), (A, B), [3, 7], ["382456719", "347826591"]),
        (op.Order(), ("145932786", "257891634"), [2, 5], ["785931642", "537892614"]),
        (op.PartiallyMapped(), (A, B), [3, 7], ["932456718", "173826549"]),
        (op.PartiallyMapped(), ("961257843", "257891634"), [2, 5], ["891257634", "567891243"]),
        (op.Cycle(), (A, B), [], ["137426589", "923856714"]),
        (op.Cycle(), ("145932786", "257891634"), [], ["157932684", "245891736"]),
    ],
)
def test_worked_values(operator, parents, segment, children):
    made = children_at(operator, gs.Permutation(9), *(digits(p, 1) for p in parents), segment)
    assert [spell(child, 1) for child in made] == children


def slow_order(keeper, donor, start, stop):
    rest = [gene for gene in donor[stop:] + donor[:stop] if gene not in keeper[start:stop]]
    after = len(keeper) - stop
    return rest[after:] + keeper[start:stop] + rest[:after]


def slow_mapped(keeper, donor, start, stop):
    def follow(gene):
        return follow(donor[keeper.index(gene)]) if gene in keeper[start:stop] else gene

    return [*map(follow, donor[:start]), *keeper[start:stop], *map(follow, donor[stop:])]


def slow_cycle(first, second):
    child, parents = [None] * len(first), [first, second]
    while None in child:
        position = child.index(None)
        while child[position] is None:
            child[position] = parents[0][position]
            position = first.index(second[position])
        parents.reverse()
    return child


@pytest.mark.parametrize(
    ("operator", "slow"),
    [(op.Order(), slow_order), (op.PartiallyMapped(), slow_mapped), (op.Cycle(), slow_cycle)],
)
@given(size=st.integers(1, 40) | st.sampled_from([256, 257]), seed=st.integers(0, 99))
def test_against_a_slow_version(operator, slow, size, seed):
    rng = np.random.default_rng(seed)
    first, second = rng.permutation(size).tolist(), rng.permutation(size).tolist()
    made = cross(operator, gs.Permutation(size), first, second, pairs=3, seed=seed)
    for daughter, son, cuts in zip(*(part.tolist() for part in made), strict=True):
        assert (daughter, son) == (slow(first, second, *cuts), slow(second, first, *cuts))


def test_every_segment_is_as_likely():
    _, _, cuts = cross(op.Order(), gs.Permutation(5), range(5), range(5), pairs=3000)
    assert_follows(map(tuple, cuts.tolist()), dict.fromkeys(combinations(range(6), 2), 1))


def test_the_worked_table_of_edges():
    edges = np.zeros((9, 8), np.uint32)
    list_edges(digits(A, 1), digits(B, 1), edges)
    listed = [
        "".join(
            sorted(f"{row[at] + 1}{'' if row[4 + at] else '+'}" for at in range(4) if row[at] < 9)
        )
        for row in edges
    ]
    assert listed == ["2459", "1368", "2479", "1359", "146+", "25+7", "368+", "27+9", "1348"]


def slow_edge_children(first, second):
    """Return the exact chance of each child, read from either end."""
    ring = Counter(frozenset(edge) for p in (first, second) for edge in pairwise([*p, p[0]]))
    chances = Counter()

    def options(end, left):
        near = [gene for gene in left if ring[frozenset((end, gene))]]
        if shared := [gene for gene in near if ring[frozenset((end, gene))] > 1]:
            return shared
        lengths = {gene: sum(ring[frozenset((gene, other))] > 0 for other in left) for gene in near}
        return [gene for gene in near if lengths[gene] == min(lengths.values())]

    def grow(child, chance):
        left = set(first) - set(child)
        if not left:
            chances[min(child, child[::-1])] += chance
            return
        child = child if options(child[-1], left) else child[::-1]
        choices = options(child[-1], left) or left
        for gene in choices:
            grow((*child, gene), chance / len(choices))

    for start in first:
        grow((start,), 1)
    return chances


@pytest.mark.parametrize("second", [B, "482917356", "135792468"])
def test_edge_recombination_has_the_exact_distribution(second):
    parents = digits(A, 1).tolist(), digits(second, 1).tolist()
    children = np.r_[cross(op.EdgeRecombination(), gs.Permutation(9), *parents, pairs=20_000)[:2]]
    either_way = [tuple(min(child, child[::-1])) for child in children.tolist()]
    assert_follows(either_way, slow_edge_children(*parents))


@given(size=st.integers(1, 256), seed=st.integers(0, 99))
def test_edge_recombination_gives_permutations(size, seed):
    parents = np.random.default_rng(seed).permuted(np.tile(np.arange(size), (2, 1)), axis=1)
    children = np.r_[cross(op.EdgeRecombination(), gs.Permutation(size), *parents, pairs=4)[:2]]
    assert np.all(np.sort(children) == np.arange(size))
