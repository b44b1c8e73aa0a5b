"""Subtree crossover (Koza, 1992) on typed trees (Montana, 1995)."""

from dataclasses import dataclass
from functools import partial
from typing import cast

from geospiza.core.arrays import Floats, Indices
from geospiza.core.calls import Call
from geospiza.core.checks import chance, store
from geospiza.core.jit import helper
from geospiza.core.random import Stream, below, uniform
from geospiza.operators.crossover import Crossover, Mating, over_pairs
from geospiza.spaces.genes import Genes, Kind
from geospiza.spaces.trees.genes import (
    CHOICES,
    END,
    HEIGHT,
    LEVEL,
    Rules,
    TreeGenes,
    measure,
    symbol_at,
)

PROGRAMS = frozenset({Kind.PROGRAM})
_ATTEMPTS = 8


@dataclass(frozen=True)
class SubtreeCrossover(Crossover):
    """Exchange two subtrees of the same type, chosen so that both children keep to the limits.

    A cut falls at a leaf with the chance `leaves`, and otherwise at a function.
    """

    leaves: float = 0.1
    kinds = PROGRAMS

    def __post_init__(self) -> None:
        store(self, leaves=chance("leaves", self.leaves))

    @property
    def cut_count(self) -> int:
        return 2

    def breed(self, genes: Genes, mating: Mating, cuts: Indices) -> Call:
        trees = cast(TreeGenes, genes)
        settings = trees.rules, self.leaves, trees.survey(), trees.survey(), cuts
        return partial(_exchange_batch, *mating, *settings)


@helper(inline=False)
def _choose_node(
    tree: Floats, rules: Rules, survey: Indices, count: int, leaves: float, stream: Stream
) -> int:
    """Draw one of the first `count` choices: a leaf with the chance `leaves`, if there is one."""
    want_leaf, matching = uniform(stream) < leaves, 0
    for at in range(count):
        node = survey[CHOICES, at]
        if rules.branches[symbol_at(tree, node)] != want_leaf:
            survey[CHOICES, matching] = node
            matching += 1
    return int(survey[CHOICES, below(stream, matching if matching else count)])


@helper
def list_varied_nodes(tree: Floats, size: int, rules: Rules, survey: Indices) -> int:
    """Make the root, and each node that something else could replace, the choices."""
    count = 0
    for node in range(size):
        survey[CHOICES, count] = node
        count += node == 0 or rules.varied[rules.returns[symbol_at(tree, node)]]
    return count


@helper
def copy_nodes(source: Floats, start: int, stop: int, target: Floats, at: int) -> int:
    """Copy nodes forwards, and return the position after the last."""
    part, place = source[2 * start : 2 * stop], target[2 * at :]
    for index in range(len(part)):
        place[index] = part[index]
    return at + stop - start


@helper(inline=False)
def graft(
    stock: Floats, survey: Indices, cut: int, scion: Floats, start: int, stop: int, child: Floats
) -> None:
    """Write `stock` into `child`, with the scion's nodes in place of the subtree at `cut`."""
    size = copy_nodes(stock, 0, cut, child, 0)
    size = copy_nodes(scion, start, stop, child, size)
    size = copy_nodes(stock, survey[END, cut], survey[END, 0], child, size)
    rest = child[2 * size :]
    for index in range(len(rest)):
        rest[index] = 0.0


@helper
def _list_partners(
    kind: int, cut: int, mine: Indices, other: Floats, theirs: Indices, rules: Rules
) -> int:
    """Make the choices those subtrees of `other` that can trade places with the one at `cut`."""
    most, moved, count = len(other) // 2, mine[END, cut] - cut, 0
    for node in range(theirs[END, 0]):
        growth = theirs[END, node] - node - moved
        theirs[CHOICES, count] = node
        count += (
            (rules.returns[symbol_at(other, node)] == kind)
            & (mine[END, 0] + growth <= most)
            & (theirs[END, 0] - growth <= most)
            & (mine[LEVEL, cut] + theirs[HEIGHT, node] <= rules.max_depth)
            & (theirs[LEVEL, node] + mine[HEIGHT, cut] <= rules.max_depth)
        )
    return count


@helper
def _exchange(
    first: Floats,
    second: Floats,
    daughter: Floats,
    son: Floats,
    pair: int,
    stream: Stream,
    rules: Rules,
    leaves: float,
    mine: Indices,
    theirs: Indices,
    cuts: Indices,
) -> None:
    size = measure(first, rules.arity, mine)
    measure(second, rules.arity, theirs)
    # Whole trees can always trade places.
    here = there = 0
    for _ in range(_ATTEMPTS):
        choices = list_varied_nodes(first, size, rules, mine)
        cut = _choose_node(first, rules, mine, choices, leaves, stream)
        kind = rules.returns[symbol_at(first, cut)]
        partners = _list_partners(kind, cut, mine, second, theirs, rules)
        if partners:
            here, there = cut, _choose_node(second, rules, theirs, partners, leaves, stream)
            break
    graft(first, mine, here, second, there, theirs[END, there], daughter)
    graft(second, theirs, there, first, here, mine[END, here], son)
    cuts[pair, 0], cuts[pair, 1] = here, there


_exchange_batch = over_pairs(_exchange)
