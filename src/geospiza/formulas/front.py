"""From the search's best trees to a front of finished formulas, and the pick among them."""

import contextlib
import math
from collections.abc import Iterable, Sequence

import numpy as np

from geospiza.core.threads import Team
from geospiza.formulas.formula import Entry, Formula, apply, number
from geospiza.formulas.refit import ROUNDING_ERROR, refit, rounded, snap
from geospiza.formulas.rows import Rows
from geospiza.formulas.simplify import fold_origins, simplify

# With more rows than this, a node must still cut the error by a noticeable share.
_MOST_EVIDENCE = 4000
_NOTICEABLE = 1e-3


def falling(errors: Iterable[float], floor: float = 0.0) -> list[int]:
    """Return the positions of the errors that are noticeably less than all before them."""
    kept, least = [], math.inf
    for index, error in enumerate(errors):
        if max(error, floor) < least * (1 - _NOTICEABLE):
            kept.append(index)
            least = max(error, floor)
    return kept


def description_length(size: int, constants: int, error: float, evidence: float) -> float:
    """Return twice the nats that describe a formula and its residuals. The least is the pick.

    Each constant can explain a row by itself. A search can bend a large formula to a few rows,
    so there a node costs more.
    """
    evidence = min(evidence, _MOST_EVIDENCE)
    price = _node_price(evidence) * (1 + 0.5 * size / evidence)
    return max(0.0, evidence - constants) * math.log(error) + size * price


def pick(front: Sequence[Entry], rows: Rows) -> int:
    """Return the position of the formula that should do best on new rows."""
    lengths = []
    for formula, error in front:
        ops = [node.op for node in formula.nodes()]
        # A wave costs extra, as some frequency fits any noise.
        size = max(2, formula.size) + 2 * (ops.count("sin") + ops.count("cos"))
        error = max(error, _floor(rows))
        lengths.append(description_length(size, ops.count("number"), error, rows.evidence))
    return int(np.argmin(lengths))


def finish(
    found: Sequence[Formula], rows: Rows, sample: Rows, max_size: int, team: Team
) -> list[Entry]:
    """Polish formulas on `sample`, and return those that no smaller one matches on `rows`."""

    def polish(shape: Formula) -> list[Formula]:
        # A formula whose constants overflow in the table's units cannot be printed.
        with np.errstate(all="ignore"), contextlib.suppress(ArithmeticError, ValueError):
            return [fold_origins(formula) for formula in _polished(shape, sample)]
        return []

    formulas = [each for some in team.map(polish, found) for each in some if each.size <= max_size]
    if sample is not rows:
        formulas = [entry.formula for entry in _front_of(formulas, sample, team)]
    return _front_of([number(rows.mean), *formulas], rows, team)


def _front_of(formulas: list[Formula], rows: Rows, team: Team) -> list[Entry]:
    groups = [formulas[start :: team.size] for start in range(min(team.size, len(formulas)))]
    entries = [
        Entry(formula, error)
        for group, errors in zip(groups, team.map(rows.errors, groups), strict=True)
        for formula, error in zip(group, errors.tolist(), strict=True)
        if math.isfinite(error)
    ]
    entries.sort(key=lambda entry: (entry.formula.size, entry.error, entry.formula))
    return [entries[index] for index in falling([entry.error for entry in entries], _floor(rows))]


def is_exact(entry: Entry, rows: Rows) -> bool:
    """Return whether rounding in float64 can explain all of a formula's error."""
    return entry.error <= _floor(rows)


def _node_price(evidence: float) -> float:
    return max(3.0, 0.5 * math.log(evidence))


def _floor(rows: Rows) -> float:
    """Return the error that rounding alone may cause, which grows with the target's offset."""
    return ROUNDING_ERROR * (1 + 1e-3 * (rows.mean / (rows.deviation or 1.0)) ** 2)


def _polished(shape: Formula, rows: Rows) -> list[Formula]:
    """Return a formula scaled to the target and refitted; or, if no worse, a simpler one."""
    values, shares = shape.evaluate(rows.columns), (rows.emphasis * rows.deviation) ** 2
    mean = shares @ values
    weighted = shares * (values - mean)
    slope = weighted @ (rows.target - rows.mean) / (weighted @ (values - mean))
    intercept = number(shares @ rows.target - slope * mean or 1e-30 * rows.deviation)
    fit = refit(simplify(apply("+", apply("*", number(slope), shape), intercept)), rows)
    if fit.error == math.inf:
        return []
    evidence, floor = min(rows.evidence, _MOST_EVIDENCE), _floor(rows)
    share = 2 * _node_price(evidence) / evidence
    formulas = [rounded(fit)]
    # Twice, as the first round may leave a constant that only then can go.
    for _ in range(2):
        snapped = snap(fit, rows, share * fit.error + floor)
        if snapped is None:
            break
        simpler = refit(simplify(snapped), rows)
        if not simpler.error < (1 + 3 * share) * fit.error + 10 * floor:
            break
        if simpler.shape.size >= fit.shape.size:
            return [*formulas[:-1], rounded(simpler)]
        fit = simpler
        formulas.append(rounded(fit))
    return formulas
