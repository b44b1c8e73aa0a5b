"""From the search's best trees to a front of finished formulas, and the pick among them."""

import contextlib
import math
from collections.abc import Iterable, Sequence

import numpy as np

from geospiza.core.arrays import Floats
from geospiza.core.blas import one_thread
from geospiza.core.threads import Team
from geospiza.formulas.formula import Entry, Formula, apply, number
from geospiza.formulas.refit import ROUNDING_ERROR, refit, rounded, snap
from geospiza.formulas.rows import Rows
from geospiza.formulas.simplify import simplify, tidy

# With more rows than this, a node must still cut the error by a noticeable share.
_MOST_EVIDENCE = 4000
_NOTICEABLE = 1e-3
# The benefit of the doubt, as fourth moments are measured roughly.
_DOUBT = 1.5
# On fewer, NumPy's calls are so short that threads only fight over the GIL.
_LEAST_ROWS_FOR_THREADS = 4000


def falling(errors: Iterable[float], floor: float = 0.0) -> list[int]:
    """Return the positions of the errors that are noticeably less than all before them."""
    kept, least = [], math.inf
    for index, error in enumerate(errors):
        if max(error, floor) < least * (1 - _NOTICEABLE):
            kept.append(index)
            least = max(error, floor)
    return kept


def description_length(size: int, constants: int, error: float, evidence: float) -> float:
    """Return twice the nats that describe a formula and its residuals."""
    return _misfit(constants, error, evidence) + _price(size, evidence)


def _misfit(constants: int, error: float, evidence: float) -> float:
    # Each constant can explain a row by itself.
    return max(0.0, min(evidence, _MOST_EVIDENCE) - constants) * math.log(error)


def _price(size: int, evidence: float) -> float:
    # A search can bend a large formula to a few rows, so there a node costs more.
    evidence = min(evidence, _MOST_EVIDENCE)
    return size * _node_price(evidence) * (1 + 0.5 * size / evidence)


@np.errstate(all="ignore")
def pick(front: Sequence[Entry], rows: Rows) -> int:
    """Return the position of the formula that should do best on new rows like these.

    Going up the front, a formula takes over if its gain in fit pays for its further nodes.
    """
    misfits, prices, residuals, floor = [], [], [], _floor(rows)
    for formula, error in front:
        ops = [node.op for node in formula.nodes()]
        # A wave costs extra, as some frequency fits any noise.
        size = max(2, formula.size) + 2 * (ops.count("sin") + ops.count("cos"))
        prices.append(_price(size, rows.evidence))
        misfits.append(_misfit(ops.count("number"), max(error, floor), rows.evidence))
        residuals.append((rows.target - formula.evaluate(rows.columns)) * rows.emphasis)
    best = 0
    for index in range(1, len(front)):
        trust = _trust(residuals[best], residuals[index]) if front[index].error > floor else 1.0
        trust = min(1.0, trust * max(1.0, rows.evidence / _MOST_EVIDENCE))
        if trust * (misfits[best] - misfits[index]) > prices[index] - prices[best]:
            best = index
    return best


def _trust(before: Floats, after: Floats) -> float:
    """Return the share of the rows that vouch for a change in the residuals.

    It is 1 or more if the noise is normal and even. It is small if the change only chases outliers,
    or the rows where the noise is largest, as in White's (1980) robust errors.
    """
    errors, change = before**2, (before - after) ** 2
    explained = max(0.0, 1 - (after**2).sum() / errors.sum())
    # Isserlis's theorem gives the mean product of the squares of two normal variables.
    expected = (1 + 2 * explained) * errors.mean() * change.mean()
    return float(_DOUBT * expected / ((errors * change).mean() or math.inf))


@one_thread()
def finish(
    found: Sequence[Formula], rows: Rows, sample: Rows, max_size: int, team: Team
) -> list[Entry]:
    """Polish formulas on `sample`, and return those that no smaller one matches on `rows`."""
    if len(sample.target) < _LEAST_ROWS_FOR_THREADS:
        team = Team(1)

    def polish(shape: Formula) -> list[Formula]:
        # A formula whose constants overflow in the table's units cannot be printed.
        with np.errstate(all="ignore"), contextlib.suppress(ArithmeticError, ValueError):
            return [tidy(formula) for formula in _polished(shape, sample)]
        return []

    formulas = [each for some in team.map(polish, found) for each in some if each.size <= max_size]
    if len(sample.target) < len(rows.target):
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
