"""What a statistician would try first: sparse linear models, and power laws by a log-log fit."""

import functools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from geospiza.core.arrays import Floats
from geospiza.formulas.formula import Formula, apply, number
from geospiza.formulas.rows import Rows

# A power law is tried if all but this share of the target has one sign.
_ODD_SIGNS = 0.1
# A term must lower n ln(error) by this much, as under Akaike's criterion.
_PRICE = 2.0


def linear_models(inputs: Sequence[Formula], rows: Rows, most_terms: int) -> list[Formula]:
    """Return sums of the best input, the best two and so on, with no intercept."""
    columns = [one.evaluate(rows.columns) for one in inputs]
    return [
        functools.reduce(
            functools.partial(apply, "+"), [apply("*", number(c), inputs[at]) for at, c in terms]
        )
        for terms, _ in _forward_selection(columns, rows.target, rows.shares, most_terms)
    ]


@np.errstate(all="ignore")
def power_laws(inputs: Sequence[Formula], rows: Rows, most_terms: int) -> list[Formula]:
    """Return products of powers of more and more of the inputs. `rows` should be unweighted."""
    sign = np.sign(np.median(rows.target))
    usable = rows.target * sign > 0
    if usable.mean() < 1 - _ODD_SIGNS:
        return []
    rows = rows.take(np.flatnonzero(usable))
    inputs = [one for one in inputs if one.evaluate(rows.columns).min() > 0]
    logs, laws = [np.log(one.evaluate(rows.columns)) for one in inputs], []
    for terms, intercept in _forward_selection(
        logs, np.log(sign * rows.target), rows.shares, most_terms
    ):
        powers = [apply("**", inputs[at], number(power)) for at, power in terms]
        laws.append(
            functools.reduce(
                functools.partial(apply, "*"), powers, number(sign * np.exp(intercept))
            )
        )
    return laws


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
        if not gains[best] > (residuals @ residuals) * -math.expm1(-_PRICE / len(target)) + 1e-300:
            return
        chosen.append(best)
        direction = left[best] / math.sqrt(squares[best])
        residuals = residuals - (residuals @ direction) * direction
        left -= np.outer(left @ direction, direction)
        slopes = np.linalg.lstsq(design[chosen].T, centred)[0] / lengths[chosen]
        intercept = float(shares @ target - slopes @ means[chosen])
        yield list(zip(chosen, slopes.tolist(), strict=True)), intercept
