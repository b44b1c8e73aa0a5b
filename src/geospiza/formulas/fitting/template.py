"""A formula of the user's with unknown constants and unknown parts, and a first guess at them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from geospiza.core.arrays import Floats
from geospiza.formulas.expressions.formula import FREE, Formula, apply, column, number
from geospiza.formulas.expressions.simplification import simplify
from geospiza.formulas.fitting.least_squares import constants_in, levenberg_marquardt
from geospiza.formulas.fitting.losses import SQUARED
from geospiza.formulas.fitting.rows import Rows

# The multistart draws so many starts, on so many rows, and takes the best few to their optimum.
_STARTS, _ROWS, _FINALISTS, _STEPS = 300, 256, 8, 80
# A start is within this many powers of ten of a scale that the data suggest.
_DECADES = 1.5
_POSITIVE = 0.7


class Template(NamedTuple):
    """A parsed template. `parts` has the inputs of each unknown part, by its name."""

    formula: Formula
    constants: list[str]
    parts: dict[str, tuple[Formula, ...]]

    def filled(self, slots: Sequence[Formula]) -> Formula:
        """Return the template with these in place of its unknowns, in the order of the text."""
        waiting = iter(slots)

        def fill(node: Formula) -> Formula:
            if node.op == "part":
                return node._replace(args=(simplify(next(waiting)),))
            if node.op == "number" and node.column > FREE:
                return node._replace(value=float(next(waiting).evaluate([])))
            return node

        return self.formula.rewritten(fill)

    def with_lines(self, inputs: Sequence[Formula]) -> Formula:
        """Return the template with each unknown part as a straight line in one of the `inputs`."""
        return self.formula.rewritten(
            lambda node: (
                node._replace(
                    args=(apply("+", apply("*", number(1), inputs[node.column]), number(0)),)
                )
                if node.op == "part"
                else node
            )
        )


def simplify_parts(formula: Formula) -> Formula:
    """Simplify what fills a template's unknown parts, and leave the rest as the user wrote it."""
    return formula.rewritten(
        lambda node: node._replace(args=(simplify(node.args[0]),)) if node.op == "part" else node
    )


@np.errstate(all="ignore")
def multistart(formula: Formula, rows: Rows, generator: np.random.Generator) -> Formula | None:
    """Fit constants of which nothing is known, or return None if no start gives finite values.

    At each random start the constants that enter linearly are solved for, as in variable
    projection (Golub and Pereyra, 1973).
    """
    rows = rows.sample(_ROWS, generator)
    numbers, linear = constants_in(formula), _linear(formula)
    is_linear = np.array([any(node is one for one in linear) for node in numbers], bool)
    starts = _starts(formula, len(numbers), rows, generator)
    starts[0] = [node.value for node in numbers]
    starts[1:, is_linear] = 0.0
    held, steps = np.flatnonzero(~is_linear).tolist(), 1 if rows.loss is SQUARED else 3
    fits = [
        levenberg_marquardt(formula, start, rows, held, steps)
        for start in starts[: _STARTS if held else 1]
    ]
    fits.sort(key=lambda fit: fit.error)
    fits = [
        levenberg_marquardt(formula, fit.constants, rows, steps=_STEPS) for fit in fits[:_FINALISTS]
    ]
    best = min(fits, key=lambda fit: fit.error)
    return best.formula if best.error < np.inf else None


def _starts(formula: Formula, count: int, rows: Rows, generator: np.random.Generator) -> Floats:
    """Draw constants near 1, near powers of the columns' sizes, or among the columns' values."""
    columns = [column(index).evaluate(rows.columns) for index in sorted(formula.columns)]
    sizes = [size for one in columns for size in (np.median(np.abs(one)), one.std()) if size]
    scales = [size**power for size in sizes for power in (1, 1, -1, -1, 2, -2)]
    scales += [1.0] * (1 + len(scales) // 3) + [rows.deviation or 1.0]
    shape = (_STARTS, count)
    starts = generator.choice(scales, shape) * 10 ** (
        _DECADES * generator.triangular(-1, 0, 1, shape)
    )
    starts *= np.where(generator.random(shape) < _POSITIVE, 1, -1)
    values = generator.choice(np.concatenate([*columns, [1.0]]), shape)
    return np.where(generator.random(shape) < 0.15, values, starts)


def _linear(formula: Formula) -> list[Formula]:
    """Return numbers on which a formula depends linearly, all at once."""
    if formula.op == "number":
        return [formula] if formula.column >= FREE else []
    if formula.op in ("+", "-", "neg", "part"):
        return [node for argument in formula.args for node in _linear(argument)]
    if formula.op == "*":
        return _linear(formula.args[0]) or _linear(formula.args[1])
    return _linear(formula.args[0]) if formula.op == "/" else []
