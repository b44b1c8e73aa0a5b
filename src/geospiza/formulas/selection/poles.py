"""Finding whether a formula has a pole among the data, by trying it between and near the rows."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from geospiza.core.arrays import Array, Floats
from geospiza.formulas.expressions.formula import Formula, inlined
from geospiza.formulas.fitting.rows import Rows

SAFE, WILD, POLE, POLE_ON_A_ROW = range(4)

_PROBES = 600
# Probes lie on the line through two rows, and up to this share of their distance beyond them.
_BEYOND = 0.15
# A value is wild if it is past the range of the fitted values by so many times its width.
_WILD_WIDTHS = 2.0
# A pole that is so many times nearer to one row than to any other serves only to fit that row.
_ALONE = 200


class Probes(NamedTuple):
    """Points on lines between rows. The first are the rows themselves."""

    columns: list[Floats]
    is_inside: Array

    def fault(self, formula: Formula, predicted: Floats) -> int:
        """Return the kind of pole if a divisor changes sign, or `WILD` if a value is far out."""
        for node in inlined(formula).nodes():
            is_reciprocal = node.op == "**" and node.args[1].value < 0
            if node.op == "/" or is_reciprocal:
                for factor in _factors(node.args[0 if is_reciprocal else 1]):
                    divisors = factor.evaluate(self.columns) * self.is_inside
                    if (divisors > 0).any() and (divisors < 0).any():
                        nearest = np.unique(np.abs(divisors[:-_PROBES]))[:2]
                        return POLE_ON_A_ROW if nearest[-1] > _ALONE * nearest[0] else POLE
        low, high = predicted.min(), predicted.max()
        values, margin = formula.evaluate(self.columns), _WILD_WIDTHS * (high - low)
        return SAFE if np.all((values >= low - margin) & (values <= high + margin)) else WILD


def probes_for(rows: Rows, categories: Collection[int], generator: np.random.Generator) -> Probes:
    """Draw probes. A column of one sign is interpolated geometrically, and keeps that sign."""
    own = np.arange(min(len(rows.target), _PROBES))
    first, last = (np.r_[own, generator.integers(len(rows.target), size=_PROBES)] for _ in "ab")
    along = np.r_[0 * own, generator.uniform(-_BEYOND, 1 + _BEYOND, _PROBES)]
    columns = []
    for index, column in enumerate(rows.columns):
        a, b, low, high = column[first], column[last], column.min(), column.max()
        margin = _BEYOND * (high - low)
        if index in categories:
            columns.append(a)
        elif low * high > 0:
            columns.append(np.clip(a * (b / a) ** along, low - margin, high + margin))
        else:
            columns.append(
                np.clip(a + along * (b - a), low - margin * (low < 0), high + margin * (high > 0))
            )
    return Probes(columns, (along >= 0) & (along <= 1))


def _factors(formula: Formula) -> list[Formula]:
    """Return the parts of which any zero makes a formula zero."""
    if formula.op == "*":
        return _factors(formula.args[0]) + _factors(formula.args[1])
    return _factors(formula.args[0]) if formula.op in ("**", "abs", "sqrt", "neg") else [formula]
