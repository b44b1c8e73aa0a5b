"""Between formulas, which are printed, and the weighted trees that the compiled search breeds."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from geospiza.core.arrays import Array
from geospiza.formulas.expressions.formula import FREE, GIVEN, Formula, apply, column, number
from geospiza.formulas.gp.nodes import (
    ADD,
    BINARY_CALL,
    DIV,
    FIXED,
    LEAF,
    LOG,
    MUL,
    NAMES,
    NODE,
    ONES,
    POW,
    SLOT,
    SQRT,
    SQUARE,
    UNARY_CALL,
    UNKNOWN,
    Tree,
    left_of,
)
from geospiza.formulas.gp.scaling import Scaling

# Up to this, a whole power is written as products, since POW takes no negative base.
_MOST_FACTORS = 8


class _Node(NamedTuple):
    op: int
    weight: float
    part: int
    column: int = ONES


_Nodes = list[_Node]


class Converter(NamedTuple):
    """Converts for one table of the search.

    Attributes
    ----------
    leaves
        What each of the table's inputs becomes in a formula.
    calls
        A call of each of the user's functions, by the place of its root in the library.
    fixes_powers
        Whether the search must leave exponents alone, as physical units depend on them.
    """

    scalings: Sequence[Scaling]
    leaves: Sequence[Formula] = ()
    calls: Mapping[int, Formula] = {}
    fixes_powers: bool = False

    def to_formula(self, tree: Tree) -> Formula:
        """Return a tree as a formula of the table's own columns."""
        stack: list[Formula] = []
        for op, index, weight, role in tree[["op", "column", "weight", "part"]].tolist():
            if op == LEAF and index == ONES:
                stack.append(number(weight, GIVEN if role == FIXED else FREE))
                continue
            if op == LEAF:
                part, weight = self._leaf(index - 1), weight / self.scalings[index - 1].scale
            elif op == SQUARE:
                part = apply("**", stack.pop(), number(2, GIVEN))
            else:
                arguments = (stack.pop(-2), stack.pop()) if op < SQUARE else (stack.pop(),)
                is_call = op in (BINARY_CALL, UNARY_CALL)
                part = (self.calls[index] if is_call else Formula(NAMES[op]))._replace(
                    args=arguments
                )
            stack.append(apply("*", number(weight), part))
        return stack[0]

    def slots(self, tree: Tree) -> list[Formula]:
        """Return what a tree has for each unknown constant and part of its template, in order."""
        return [
            apply(
                "*",
                *(self.to_formula(_subtree(tree, root)) for root in (left_of(tree, at), at - 1)),
            )
            for at in np.flatnonzero(tree["part"] == SLOT).tolist()
        ]

    @np.errstate(all="ignore")
    def to_tree(self, formula: Formula, scale: float = 1.0, is_fixed: bool = False) -> Tree:
        """Return a formula of the search's inputs, over `scale`. If fixed, only slots vary."""
        nodes = _times(self._nodes(formula, FIXED if is_fixed else 0), 1 / scale)
        tree = np.zeros(len(nodes), NODE)
        tree[list(_Node._fields)] = nodes
        for at, node in enumerate(nodes):
            first = at - 1 if node.op >= SQUARE else left_of(tree, at) if node.op != LEAF else at
            tree["span"][at] = at - first + tree["span"][first] + (node.op == LEAF)
            tree["parent"][first:at][[0, -1] if at > first else []] = at
        return tree

    @np.errstate(all="ignore")
    def with_levels(self, tree: Tree, table: Array) -> Tree:
        """Measure a tree's levels, which it needs to be a parent."""
        plain = self._replace(scalings=[Scaling()] * len(self.scalings), leaves=())
        columns = list(table[1:, 0].astype(float))
        for at in range(len(tree)):
            unweighted = _subtree(tree, at).copy()
            unweighted["weight"][-1] = 1
            values = plain.to_formula(unweighted).evaluate(columns)
            tree["level"][at] = math.copysign(np.abs(values).mean() + 1e-20, np.sum(values))
        return tree

    def _leaf(self, index: int) -> Formula:
        leaf, origin = (
            self.leaves[index] if self.leaves else column(index),
            self.scalings[index].origin,
        )
        if leaf.op == "column" or not origin:
            return leaf._replace(value=origin) if origin else leaf
        return apply("-", leaf, number(origin))

    def _nodes(self, formula: Formula, part: int) -> _Nodes:
        op = formula.op
        if op == "part" or (op == "number" and formula.column > FREE and part == FIXED):
            return self._slot(formula)
        if not formula.columns and not (part == FIXED and _has_slots(formula)):
            return [_Node(LEAF, float(formula.evaluate([])), part)]
        if op == "column":
            origin, scale = self.scalings[formula.column][:2]
            leaf, shift = [_Node(LEAF, scale, part, formula.column + 1)], origin - formula.value
            return _sum(leaf, [_Node(LEAF, shift, part)], part) if shift else leaf
        first, *others = (self._nodes(argument, part) for argument in formula.args)
        if op in ("neg", "log10"):
            return (
                _times(first, -1) if op == "neg" else [*first, _Node(LOG, 1 / math.log(10), part)]
            )
        if op in ("+", "-"):
            return _sum(first, _times(others[0], 1 if op == "+" else -1), part)
        if op in ("*", "/"):
            return _product(MUL if op == "*" else DIV, first, others[0], part)
        if op == "sqrt" or (op == "**" and _is_number(others[0])):
            return self._power(first, others[0][0].weight if others else 0.5, part)
        if formula.body:
            root = next(root for root, call in self.calls.items() if call.op == op)
            node = _Node(BINARY_CALL if others else UNARY_CALL, 1.0, part, root)
        else:
            node = _Node(NAMES.index(op), 1.0, part)
        return [*first, *(others[0] if others else []), node]

    def _slot(self, formula: Formula) -> _Nodes:
        """Return a fixed scale times something of size 1, as float32 has little range."""
        if formula.op == "number":
            scale = abs(formula.value) or 1.0
            inside = [_Node(LEAF, formula.value / scale, UNKNOWN)]
        else:
            term, constant = formula.args[0].args
            varying = self._nodes(term, formula.column)
            scale = max(abs(varying[-1].weight), abs(constant.value)) or 1.0
            inside = [*_times(varying, 1 / scale), _Node(LEAF, constant.value / scale, UNKNOWN)]
            inside.append(_Node(ADD, 1.0, FIXED))
        return [_Node(LEAF, scale, FIXED), *inside, _Node(MUL, 1.0, SLOT)]

    def _power(self, base: _Nodes, power: float, part: int) -> _Nodes:
        if power <= 0:
            one = [_Node(LEAF, 1.0, part)]
            return _product(DIV, one, self._power(base, -power, part), part) if power else one
        if power == 1:
            return base
        may_repeat = power.is_integer() and all(node.part != SLOT for node in base)
        if may_repeat and power <= _MOST_FACTORS and power % 2:
            return _product(MUL, self._power(base, power - 1, part), base, part)
        if power > 2 and not power % 2:
            return self._power(self._power(base, power / 2, part), 2.0, part)
        size = np.float64(abs(base[-1].weight) or 1.0)
        base, weight = _times(base, 1 / size), float(size**power)
        if power in (0.5, 2):
            return [*base, _Node(SQUARE if power == 2 else SQRT, weight, part)]
        exponent = _Node(LEAF, power, FIXED if self.fixes_powers else part)
        return [*base, exponent, _Node(POW, weight, part)]


def _subtree(tree: Tree, root: int) -> Tree:
    return tree[root + 1 - tree["span"][root] : root + 1]


def _has_slots(formula: Formula) -> bool:
    return any(n.op == "part" or (n.op == "number" and n.column > FREE) for n in formula.nodes())


def _is_number(nodes: _Nodes) -> bool:
    return nodes[-1].op == LEAF and nodes[-1].column == ONES


def _times(nodes: _Nodes, factor: float) -> _Nodes:
    return [*nodes[:-1], nodes[-1]._replace(weight=float(nodes[-1].weight * factor))]


def _sum(first: _Nodes, last: _Nodes, part: int) -> _Nodes:
    size = abs((last if _is_number(first) else first)[-1].weight) or 1.0
    return [*_times(first, 1 / size), *_times(last, 1 / size), _Node(ADD, size, part)]


def _product(op: int, first: _Nodes, last: _Nodes, part: int) -> _Nodes:
    a, b = np.float64(first[-1].weight), np.float64(last[-1].weight)
    if _is_number(last):
        return _times(first, b if op == MUL else 1 / b)
    if _is_number(first) and op == MUL:
        return _times(last, a)
    first, last = ([*nodes[:-1], nodes[-1]._replace(weight=1.0)] for nodes in (first, last))
    return [*first, *last, _Node(op, float(a * b if op == MUL else a / b), part)]
