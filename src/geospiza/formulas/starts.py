"""The formulas that are known before the search: the user's, and the standard models."""

from typing import NamedTuple

import numpy as np

from geospiza.formulas import nodes
from geospiza.formulas.baselines import linear_models, power_laws
from geospiza.formulas.categories import encoding
from geospiza.formulas.formula import FREE, Formula, column, number
from geospiza.formulas.problem import Problem
from geospiza.formulas.rows import Rows
from geospiza.formulas.template import Template, multistart

_NODES_A_TERM = 4


class Starts(NamedTuple):
    """Starting formulas, by their use."""

    given: list[Formula]  # The user's guesses, or the template, with their constants fitted.
    lines: list[Formula]
    others: list[Formula]
    seeds: list[Formula]  # The template over the problem's features, for the islands.

    @property
    def reviewed(self) -> list[Formula]:
        """The few from which the noise is first inferred."""
        return [*self.given, *self.lines[:1], *self.lines[1:][-1:], *self.others[-2:]]

    @property
    def migrants(self) -> list[Formula]:
        """Those that enter the population."""
        return [one for one in (*self.given, *self.lines, *self.others) if one.columns]


def starts_for(problem: Problem, rows: Rows, generator: np.random.Generator) -> Starts:
    """Fit the starting formulas to a sample of the rows."""
    if problem.template:
        return _from_template(problem, problem.template, rows, generator)
    given = [
        fitted.rewritten(lambda n: number(n.value) if n.op == "number" and n.column > FREE else n)
        for text, guess in zip(problem.settings.guesses or (), problem.guesses, strict=True)
        for fitted in _fitted(f"the guess {text!r}", guess, problem, rows, generator)
    ]
    settings, numeric = (
        problem.settings,
        [at for at in problem.usable if at not in problem.categories],
    )
    if dimensions := problem.dimensions:
        has_unit = np.nan_to_num(dimensions.target).any()
        return Starts(given, [], dimensions.monomials(numeric) if has_unit else [], [])
    most = (settings.max_size - 1) // _NODES_A_TERM
    shifted = [column(at, problem.scalings[at].origin) for at in numeric]
    lines = linear_models(shifted, rows, most if nodes.ADD in settings.operations else 1)
    others = [number(rows.constant)]
    if settings.has_powers and not problem.is_logistic:
        most = most if {nodes.MUL, nodes.DIV} <= settings.operations else 1
        others += power_laws(list(map(column, numeric)), rows, most)
    return Starts(given, lines, others, [])


def _from_template(
    problem: Problem, template: Template, rows: Rows, generator: np.random.Generator
) -> Starts:
    features, leaves = list(problem.features), list(problem.features)
    for at, count in problem.categories.items():
        features[at], leaves[at] = encoding(at, count, number(rows.constant), rows), number(1)
    places = [problem.features.index(arguments[0]) for arguments in template.parts.values()]
    inputs = [column(at, problem.scalings[at].origin) for at in places]
    wide = rows._replace(columns=[feature.evaluate(rows.columns) for feature in features])
    seeds = _fitted("template", template.with_lines(inputs), problem, wide, generator)

    def of_columns(node: Formula) -> Formula:
        is_derived = node.op == "column" and leaves[node.column].op != "column"
        return Formula("-", (leaves[node.column], number(node.value))) if is_derived else node

    return Starts([seed.rewritten(of_columns) for seed in seeds], [], [], seeds)


def _fitted(
    what: str, formula: Formula, problem: Problem, rows: Rows, generator: np.random.Generator
) -> list[Formula]:
    """Fit a formula of the user's under absolute errors, and under relative ones if allowed."""
    views = [rows]
    if (
        problem.settings.loss in ("auto", "relative")
        and not problem.is_logistic
        and rows.target.any()
    ):
        floor = np.quantile(np.abs(rows.target[rows.target != 0]), 0.1)
        views.append(rows.reweighted((floor / np.hypot(rows.target, floor)) ** 2))
    found = [fitted for view in views if (fitted := multistart(formula, view, generator))]
    if not found:
        raise ValueError(f"no constants were found with which {what} is finite on every row")
    return found
