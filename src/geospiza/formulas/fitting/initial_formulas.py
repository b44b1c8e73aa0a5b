"""The formulas that are known before the search: the user's, and the standard models."""

import contextlib
from typing import NamedTuple

import numpy as np

from geospiza.formulas.expressions.formula import FREE, GIVEN, Formula, apply, column, number
from geospiza.formulas.expressions.simplification import simplify
from geospiza.formulas.fitting.categories import encoding
from geospiza.formulas.fitting.rows import Rows
from geospiza.formulas.fitting.self_starting import sigmoid_and_peak
from geospiza.formulas.fitting.stepwise import linear_models, log_linear_models
from geospiza.formulas.fitting.template import Template, multistart
from geospiza.formulas.gp import nodes
from geospiza.formulas.problem import Problem

_NODES_A_TERM, _MOST_FOR_NOISE = 4, 6
# All but power laws are tried in a table of up to so many inputs, with up to so many terms.
_MOST_TRANSFORMED = 3


class InitialFormulas(NamedTuple):
    """Starting formulas, by their use."""

    given: list[Formula]  # The user's guesses, or the template, with their constants fitted.
    lines: list[Formula]
    curves: list[Formula]
    seeds: list[Formula]  # The template over the problem's features, for the islands.

    @property
    def for_noise(self) -> list[Formula]:
        """The few from which the noise is first inferred."""
        return [*self.given, *self.lines[:1], *self.lines[1:][-1:], *self.curves[-_MOST_FOR_NOISE:]]

    @property
    def migrants(self) -> list[Formula]:
        """Those that enter the population."""
        return [one for one in (*self.given, *self.lines, *self.curves) if one.columns]


def initial_formulas(
    problem: Problem, rows: Rows, generator: np.random.Generator
) -> InitialFormulas:
    """Fit the starting formulas to a sample of the rows."""
    if problem.template:
        return _from_template(problem, problem.template, rows, generator)
    given = [
        fitted.rewritten(lambda n: number(n.value) if n.op == "number" and n.column > FREE else n)
        for text, guess in zip(problem.settings.guesses or (), problem.guesses, strict=True)
        for fitted in _fitted(f"the guess {text!r}", guess, problem, rows, generator)
    ]
    # The kind of error is not yet known, and a logarithm suits relative errors.
    sizes = np.abs(rows.target)
    relative = rows.reweighted(1 / (1 + (sizes / (sizes[sizes > 0].min(initial=1e100))) ** 2))
    return InitialFormulas(
        given, linear_formulas(problem, rows), nonlinear_formulas(problem, relative), []
    )


def linear_formulas(problem: Problem, rows: Rows) -> list[Formula]:
    """Return sparse linear models, if the problem allows them."""
    if problem.template or problem.dimensions:
        return []
    most = (problem.settings.max_size - 1) // _NODES_A_TERM
    adds = nodes.ADD in problem.settings.operations
    return linear_models(_numeric(problem), rows, most if adds else 1)


@np.errstate(all="ignore")
def nonlinear_formulas(problem: Problem, rows: Rows) -> list[Formula]:
    """Return power laws, other laws that a logarithm makes linear, sigmoids and peaks."""
    if problem.template or (problem.is_logistic and not problem.dimensions):
        return []
    if dimensions := problem.dimensions:
        has_unit = np.nan_to_num(dimensions.target).any()
        return dimensions.monomials(problem.usable) if has_unit else []
    inputs, most = _numeric(problem), (problem.settings.max_size - 1) // _NODES_A_TERM
    logs = [apply("log", one._replace(value=0.0)) for one in inputs] * problem.settings.has_powers
    found = log_linear_models(logs, rows, most)
    if len(inputs) <= _MOST_TRANSFORMED:
        squares = [apply("**", one, number(2, GIVEN)) for one in inputs]
        reciprocals = [apply("/", number(1), one._replace(value=0.0)) for one in inputs]
        for terms in inputs + squares + reciprocals, inputs + logs:
            found += log_linear_models(terms, rows, min(most, _MOST_TRANSFORMED))
        found += [curve for one in inputs for curve in sigmoid_and_peak(one, rows)]
    simple = []
    for formula in found:
        with contextlib.suppress(ArithmeticError, ValueError):
            simple.append(simplify(formula))
    return [formula for formula in dict.fromkeys(simple) if problem.permits(formula)]


def _numeric(problem: Problem) -> list[Formula]:
    numeric = [at for at in problem.varying if at not in problem.categories]
    return [column(at, problem.scalings[at].origin) for at in numeric]


def _from_template(
    problem: Problem, template: Template, rows: Rows, generator: np.random.Generator
) -> InitialFormulas:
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

    return InitialFormulas([seed.rewritten(of_columns) for seed in seeds], [], [], seeds)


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
