"""Giving a constant of a formula one value for each category, where the data support that.

The compiled search sees a category as one number a row, as in optimal scaling (Gifi, 1990). That
takes its effect out of the way of the rest; which constants really vary is settled here.
"""

from collections.abc import Mapping

import numpy as np

from geospiza.core.arrays import Floats
from geospiza.formulas.expressions.formula import FREE, GIVEN, Formula, number
from geospiza.formulas.fitting.least_squares import ROUNDING_ERROR, Fit, constants_in, refit
from geospiza.formulas.fitting.rows import Rows
from geospiza.formulas.selection.description_length import description_length

_MOST_VARIED = 6


def by_category(column: int, values: Floats, other: float) -> Formula:
    """Return a constant with a value for each category of a column, and one for any other."""
    return Formula("category", (*map(number, values), number(other, GIVEN)), column=column)


def vary_by_category(fit: Fit, rows: Rows, counts: Mapping[int, int]) -> Fit:
    """Let constants vary, one at a time, for as long as that shortens the description.

    `counts` has the number of categories in each column of them.
    """
    for _ in range(_MOST_VARIED if counts else 0):
        grouped = {id(a) for node in fit.shape.nodes() if node.op == "category" for a in node.args}
        options = [
            (_score_test(fit, place, rows.columns[column], count) / count, place, column)
            for place, node in enumerate(constants_in(fit.shape))
            if node.column == FREE and id(node) not in grouped
            for column, count in counts.items()
        ]
        if not options or not ROUNDING_ERROR < fit.error < np.inf:
            break
        _, place, column = max(options)
        formula = fit.formula
        chosen = constants_in(formula)[place]
        varied = by_category(column, np.full(counts[column], chosen.value), chosen.value)
        trial = refit(
            formula.rewritten(lambda node, old=chosen, new=varied: new if node is old else node),  # type: ignore[misc]
            rows,
        )
        if not description_length(trial, rows) < description_length(fit, rows):
            break
        fit = trial
    return fit


def with_mean_for_others(formula: Formula, rows: Rows) -> Formula:
    """Give a category that training lacked the mean of the others' constants."""

    def settled(node: Formula) -> Formula:
        if node.op != "category":
            return node
        mean = number(float(f"{rows.shares @ node.evaluate(rows.columns):.6g}"), GIVEN)
        return node._replace(args=(*node.args[:-1], mean))

    return formula.rewritten(settled)


def encoding(column: int, count: int, incumbent: Formula, rows: Rows) -> Formula:
    """Return the numbers that stand for a column's categories in the compiled search.

    They are the best formula's constants for them or, if it has none, its mean residuals.
    """
    for node in incumbent.nodes():
        if node.op == "category" and node.column == column:
            return node
    codes = rows.columns[column].astype(np.intp)
    _, scores, _ = rows.loss.terms(rows.target, incumbent.evaluate(rows.columns))
    totals = np.bincount(codes, rows.shares, count + 1)
    means = np.bincount(codes, rows.shares * scores, count + 1) / np.where(totals, totals, 1.0)
    values = 1 + 0.5 * means / (np.abs(means).max() or 1.0)
    return by_category(column, values[:-1], values[-1])


def _score_test(fit: Fit, place: int, column: Floats, count: int) -> float:
    """Return the fall in error that Rao's score test expects if a constant varies by category."""
    codes, slope = column.astype(np.intp), fit.slopes[place]
    crossed = np.array([np.bincount(codes, slope * other, count + 1) for other in fit.slopes])
    information = np.diag(crossed[place]) - crossed.T @ fit.covariance @ crossed
    scores = np.bincount(codes, slope * fit.residuals, count + 1)
    ridge = np.diag(1e-6 * crossed[place] + 1e-300)
    return float(np.nan_to_num(scores @ np.linalg.solve(information + ridge, scores)))
