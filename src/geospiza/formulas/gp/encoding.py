"""The compiled search's view of a problem: its table, what trees are made of, and their seeds."""

import functools
from collections.abc import Iterable, Sequence

import numpy as np

from geospiza.core.arrays import Array, Indices
from geospiza.formulas.expressions.formula import WAVES, Formula, apply, number
from geospiza.formulas.fitting.categories import encoding
from geospiza.formulas.fitting.rows import Rows
from geospiza.formulas.gp import nodes, variation
from geospiza.formulas.gp.conversion import Converter
from geospiza.formulas.gp.nodes import NAMES, NODE, OP_BITS, Tree
from geospiza.formulas.gp.scaling import Scaling, scaled_target, scaling_of, target_scale, to_table
from geospiza.formulas.gp.variation import Grammar
from geospiza.formulas.problem import Problem
from geospiza.formulas.settings import CODES

WAVE_CODES = tuple(map(NAMES.index, WAVES))
_RARE_CODES = {nodes.MIN, nodes.MAX, nodes.ABS, nodes.TANH, nodes.ATAN, nodes.ERF}


class Encoding:
    """Weighted rows as the search sees them.

    Parameters
    ----------
    incumbent
        The best formula so far, from which categories get their numbers.
    seeds
        A template's starting formulas, over the problem's features.
    """

    def __init__(
        self, problem: Problem, rows: Rows, incumbent: Formula, seeds: Sequence[Formula] = ()
    ) -> None:
        self.problem, self.rows, self.seeds = problem, rows, seeds
        self.scale, features, leaves = (
            target_scale(rows),
            list(problem.features),
            list(problem.features),
        )
        scalings = list(problem.scalings)
        for at, count in problem.categories.items():
            features[at] = encoding(at, count, incumbent, rows)
            values = features[at].evaluate(rows.columns)
            # A tree is read as the formula for a typical category, whose constants may then vary.
            leaves[at] = number(np.sort(values)[len(values) // 2])
            scalings[at] = scaling_of(values, may_shift=False)
        self.columns = [feature.evaluate(rows.columns) for feature in features]
        plain = Converter([Scaling()] * 2)
        bodies = [
            plain.to_tree(call.body, is_fixed=True)
            for call in problem.defined.values()
            if call.body
        ]
        library, roots = _joined(bodies)
        self.library = None if _needs_only_defaults(problem) else library
        calls = dict(zip(roots.tolist(), problem.defined.values(), strict=True))
        self.converter = Converter(scalings, leaves, calls, fixes_powers=bool(problem.dimensions))

    def table(self, kept: Array | None = None) -> Array:
        """Return the rows in blocks. Only those that are `kept` have any weight."""
        shares = self.rows.shares if kept is None else self.rows.shares * kept
        target = scaled_target(self.rows, self.problem.has_intercept)
        return to_table(
            self.columns,
            self.converter.scalings,
            target,
            shares if shares.any() else self.rows.shares,
        )

    def tree_of(self, formula: Formula) -> Tree:
        """Return a formula of the features as a tree."""
        return self.converter.to_tree(formula, self.scale, is_fixed=bool(self.problem.template))

    def formula_of(self, tree: Tree) -> Formula:
        """Return a tree as a formula of the columns, with no intercept."""
        if self.problem.template:
            return self.problem.template.filled(self.converter.slots(tree))
        return apply("*", number(self.scale), self.converter.to_formula(tree))

    @functools.cached_property
    def stored(self) -> tuple[list[Tree], list[Tree]]:
        """The trees that a search starts from, and those that it takes terms from."""
        problem, seeds, donors = self.problem, list(self.seeds), []
        if dimensions := problem.dimensions:
            groups = dimensions.groups(problem.usable)
            has_unit = np.nan_to_num(dimensions.target).any()
            seeds = dimensions.monomials(problem.usable) if has_unit else []
            seeds = groups if dimensions.is_dimensionless else seeds
            functions = sorted(problem.settings.operations - set(WAVE_CODES))
            wrapped = [
                apply(NAMES[op], one) for op in functions if op > nodes.SQUARE for one in groups
            ]
            donors = 4 * (groups + seeds) + wrapped
        table = self.table()
        trees = {
            one: self.converter.with_levels(self.tree_of(one), table) for one in {*seeds, *donors}
        }
        most = np.inf if problem.template else problem.settings.max_size
        usable = {
            one
            for one, tree in trees.items()
            if len(tree) <= most and np.isfinite(tree["level"]).all()
        }
        return [trees[one] for one in seeds if one in usable], [
            trees[one] for one in donors if one in usable
        ]

    def grammar(self, with_waves: bool, is_relative: bool = False) -> Grammar:
        """Return what trees are made of, and the odds of each change to one."""
        problem, settings = self.problem, self.problem.settings
        allowed = settings.operations - set(() if with_waves else WAVE_CODES)
        products = _repeated({nodes.MUL: 3, nodes.DIV: 2}, allowed)
        unary = [op for op in sorted(allowed) if op >= nodes.SQUARE]
        binary = [op for op in sorted(allowed) if nodes.DIV < op < nodes.SQUARE]
        for root, call in self.converter.calls.items():
            listed, op = (
                (unary, nodes.UNARY_CALL) if len(call.args) == 1 else (binary, nodes.BINARY_CALL)
            )
            # A function that the user took the trouble to define is likely to be needed.
            listed += 2 * [op + (root << OP_BITS)]
        adds, multiplies = nodes.ADD in allowed, len(products) > 0
        odds = {
            variation.COMBINE: min(4, 2 * len(binary)),
            variation.ADD_TERM: 5 * adds,
            variation.MODULATE: 2 * adds * multiplies,
            variation.DAMP: 1 * multiplies * (nodes.EXP in allowed),
            variation.RAISE: 1 * settings.has_powers,
            variation.MULTIPLY: 4 * multiplies,
            variation.REPLACE: 4,
            variation.WRAP: 5 * bool(unary),
            variation.PRUNE: 2,
            variation.SWAP: 2,
            variation.JITTER: 3 if settings.fit_constants else 8,
        }
        target = scaling_of(scaled_target(self.rows, is_centred=True))
        if is_relative or problem.is_logistic:
            # A law that spans decades, like log-odds, is rightly vast in the corners of the box.
            target = Scaling(low=-1e300, high=1e300)
        every = [Scaling(), *self.converter.scalings, target]
        (seeds, donors), permitted = self.stored, self._permitted()
        stored, roots = _joined([*seeds, *donors])
        columns = (
            np.flatnonzero(permitted.any(axis=0))[1:]
            if len(permitted)
            else 1 + np.array(problem.usable)
        )
        return Grammar(
            moves=_repeated(odds, odds),
            products=products,
            unary=np.array(unary, np.int64),
            binary=np.array(binary, np.int64),
            powers=_repeated({nodes.SQRT: 2, nodes.SQUARE: 1}, allowed),
            columns=columns.astype(np.int64),
            adds=adds,
            variable_powers=nodes.POW in allowed,
            entry=0.0 if settings.fit_constants else 0.3,
            levels=np.array([scaling.level for scaling in every]),
            leaf_sizes=np.array([3 if scaling.origin else 1 for scaling in every]),
            ranges=np.array([(scaling.low, scaling.high) for scaling in every]),
            dimensions=problem.dimensions.hashed() if problem.dimensions else np.empty(0),
            permitted=permitted,
            stored=stored,
            seeds=roots[: len(seeds)],
            donors=roots[len(seeds) :],
        )

    def _permitted(self) -> Array:
        features, template = self.problem.features, self.problem.template
        rows = (
            [[True, *(one in some for one in features)] for some in template.parts.values()]
            if template
            else []
        )
        return np.array(rows, bool).reshape(-1, len(features) + 1)


def _needs_only_defaults(problem: Problem) -> bool:
    written = [*problem.guesses, *([problem.template.formula] if problem.template else [])]
    used = {CODES.get(node.op) for formula in written for node in formula.nodes()}
    is_plain = _RARE_CODES.isdisjoint(used | problem.settings.operations)
    return is_plain and not problem.defined and not problem.is_logistic


def _joined(trees: Sequence[Tree]) -> tuple[Tree, Indices]:
    """Return trees one after another, and the places of their roots."""
    joined = np.zeros(sum(map(len, trees)), NODE)
    roots = np.cumsum([len(tree) for tree in trees], dtype=np.int64) - 1
    for tree, root in zip(trees, roots, strict=True):
        joined[root + 1 - len(tree) : root + 1] = tree
    return joined, roots


def _repeated(odds: dict[int, int], allowed: Iterable[int]) -> Indices:
    return np.array([key for key in odds if key in allowed for _ in range(odds[key])], np.int64)
