"""What a statistician would try first: sparse linear models, of the target or of its logarithm."""

import functools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from geospiza.core.arrays import Floats
from geospiza.formulas.expressions.formula import Formula, apply, number
from geospiza.formulas.fitting.rows import Rows

# A logarithm is tried if all but this share of the target has one sign.
_ODD_SIGNS = 0.3
# A term must lower n ln(error) by this much, as under Akaike's criterion.
_PENALTY = 2.0


def linear_models(inputs: Sequence[Formula], rows: Rows, most_terms: int) -> list[Formula]:
    """Return sums of the best input, the best two and so on, with no intercept."""
    columns = [one.evaluate(rows.columns) for one in inputs]
    steps = _forward_selection(columns, rows.target, rows.shares, most_terms)
    return [_sum(inputs, chosen) for chosen, _ in steps]


@np.errstate(all="ignore")
def log_linear_models(exponents: Sequence[Formula], rows: Rows, most_terms: int) -> list[Formula]:
    """Return the exponentials of sums of more and more terms, by regression on the target's log.

    With logarithms as terms they are power laws. The rows' weights are those of the target itself.
    """
    sign = np.sign(np.median(rows.target))
    usable = rows.target * sign > 0
    if usable.mean() < 1 - _ODD_SIGNS or not (rows.shares * usable).any():
        return []
    rows = rows.take(np.flatnonzero(usable))
    shares = rows.shares * (rows.target / np.abs(rows.target).max()) ** 2  # By the delta method.
    values = {term: term.evaluate(rows.columns) for term in exponents}
    terms = [term for term, column in values.items() if np.isfinite(column).all()]
    columns, logs = [values[term] for term in terms], np.log(sign * rows.target)
    return [
        apply("*", number(sign), apply("exp", apply("+", _sum(terms, chosen), number(intercept))))
        for chosen, intercept in _forward_selection(
            columns, logs, shares / shares.sum(), most_terms
        )
    ]


def _sum(terms: Sequence[Formula], chosen: list[tuple[int, float]]) -> Formula:
    weighted = [apply("*", number(coefficient), terms[at]) for at, coefficient in chosen]
    return functools.reduce(functools.partial(apply, "+"), weighted)


def _forward_selection(
    columns: Sequence[Floats], target: Floats, shares: Floats, most_terms: int
) -> Iterator[tuple[list[tuple[int, float]], float]]:
    """Add the column that lowers the error most, and yield the coefficients and the intercept."""
    if not columns:
        return
    roots, means = np.sqrt(shares), np.array([shares @ column for column in columns])
    design = (np.array(columns) - means[:, None]) * roots
    lengths = np.sqrt((design**2).sum(axis=1)) + 1e-300
    design /= lengths[:, None]
    centred = (target - shares @ target) * roots
    left, residuals, chosen = design.copy(), centred, []
    for _ in range(min(most_terms, len(columns), len(target) - 2)):
        squares = (left**2).sum(axis=1)
        gains = np.where(squares > 1e-10, (left @ residuals) ** 2 / (squares + 1e-300), 0.0)
        best = int(gains.argmax())
        if (
            not gains[best]
            > (residuals @ residuals) * -math.expm1(-_PENALTY / len(target)) + 1e-300
        ):
            return
        chosen.append(best)
        direction = left[best] / math.sqrt(squares[best])
        residuals = residuals - (residuals @ direction) * direction
        left -= np.outer(left @ direction, direction)
        slopes = np.linalg.lstsq(design[chosen].T, centred)[0] / lengths[chosen]
        intercept = float(shares @ target - slopes @ means[chosen])
        yield list(zip(chosen, slopes.tolist(), strict=True)), intercept
