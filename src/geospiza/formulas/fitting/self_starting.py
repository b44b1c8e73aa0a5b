"""A sigmoid and a peak in one input, with starting values from a grid, as in self-starting models.

Genetic programming seldom finds these, as they fit well only once their centre and their width are
both about right.
"""

from collections.abc import Iterator

import numpy as np

from geospiza.formulas.expressions.formula import GIVEN, Formula, apply, column, number
from geospiza.formulas.fitting.least_squares import refit
from geospiza.formulas.fitting.rows import Rows

_MOST_ROWS, _CENTRES = 1000, 25
# As shares of the input's range.
_WIDTHS = np.geomspace(0.02, 0.5, 6)


def _sigmoid(distance: Formula, width: Formula) -> Formula:
    rising = apply("exp", apply("/", apply("neg", distance), width))
    return apply("/", number(1, GIVEN), apply("+", number(1, GIVEN), rising))


def _peak(distance: Formula, width: Formula) -> Formula:
    return apply("exp", apply("neg", apply("**", apply("/", distance, width), number(2, GIVEN))))


def sigmoid_and_peak(variable: Formula, rows: Rows) -> Iterator[Formula]:
    """Yield each shape, fitted from the point of the grid at which it correlates best."""
    rows = rows.take(np.arange(min(len(rows.target), _MOST_ROWS)))
    x, shares = variable.evaluate(rows.columns), rows.shares
    centres = np.repeat(np.quantile(x, np.linspace(0, 1, _CENTRES)), len(_WIDTHS))
    widths = np.tile(np.ptp(x) * _WIDTHS, _CENTRES)
    for shape in _sigmoid, _peak:
        values = shape(column(0), column(1)).evaluate([x - centres[:, None], widths[:, None]])
        values -= (values @ shares)[:, None]
        covariances = values @ (shares * rows.target)
        slopes = np.nan_to_num(covariances / (values**2 @ shares), posinf=0.0, neginf=0.0)
        best = int((slopes * covariances).argmax())
        placed = shape(apply("-", variable, number(centres[best])), number(widths[best]))
        scaled = apply("*", number(slopes[best]), placed)
        shift = number(shares @ (rows.target - scaled.evaluate(rows.columns)))
        yield refit(apply("+", scaled, shift), rows).formula
