"""Choosing among formulas by minimum description length (Rissanen, 1978), with three checks.

A formula pays for any pole among the data. A wave must win on rows that it was not fitted to. And
the pick must not be clearly worse than a sparse linear model in leave-one-out cross-validation.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from geospiza.core.arrays import Array, Floats
from geospiza.formulas.expressions.formula import GIVEN, WAVES, Formula
from geospiza.formulas.fitting.least_squares import ROUNDING_ERROR, USUAL_EXPONENT, Fit, refit
from geospiza.formulas.fitting.losses import SQUARED, Logistic
from geospiza.formulas.fitting.rows import Rows
from geospiza.formulas.selection.poles import POLE, POLE_ON_A_ROW, SAFE, Probes

# With more rows than this, a node must still cut the error by a noticeable share.
_MOST_OBSERVATIONS = 4000
_NOTICEABLE = 1e-3
# All penalties are in twice nats, the unit of a chi-squared statistic.
_LEAST_NODE_PENALTY, _LEAST_CONSTANT_PENALTY = 3.0, 2.0
# Further nodes that are charged for: a wave, as some frequency fits any noise; any other such
# function; one of them inside another; and a simple exponent.
_WAVE, _FUNCTION, _NESTED_FUNCTION, _SIMPLE_POWER = 2.0, 0.5, 1.5, -0.8
_POWER_OF_POWER = 3.0  # As in (a*b**2)**c, which saves a constant if two exponents are 1 to 2.
_A_DOUBLED_EXPONENT = 2.0  # A huge one only imitates an exponential, and a tiny one a logarithm.
_UNIT_TERM = 1.0  # For a term of exactly 1, which may well be so by chance.
_TRANSCENDENTAL = ("exp", "log", "log10", "tanh", "atan", "erf", *WAVES)
# A pole costs as much as multiplying the error by this.
_POLE_FACTORS = {POLE: 3.0, POLE_ON_A_ROW: 1e12}
_WILD_PENALTY = 8.0  # For wild values between or near the rows.
# The benefit of the doubt, as fourth moments are measured roughly.
_KURTOSIS_ALLOWANCE = 1.5
_MOST_LEVERAGE = 0.9
_NODES_OF_A_LINE = 5
# A line that leaves more than this share of the variance predicts and is no law. It does best with
# its weak terms kept, as under Akaike's criterion, so each costs only this beside its constant.
_NO_LAW, _WEAK_TERM_PENALTY = 0.2, 1.0
# On the rows kept from it, a wave must cut the error by this factor, and by this much in all.
_WAVE_GAIN, _WAVE_EVIDENCE = 1.25, 4.0
_CLEARLY = 1.5  # Standard errors.


class Candidate(NamedTuple):
    """A fitted formula, with the lengths of the descriptions of it and of its residuals."""

    fit: Fit
    penalty: float
    misfit: float
    left_out: Floats  # Each row's share of the error, had the constants been fitted without it.

    @property
    def length(self) -> float:
        """The whole description's."""
        return self.penalty + self.misfit


def non_dominated(errors: Iterable[float], floor: float = 0.0) -> list[int]:
    """Return the positions of the errors that are noticeably less than all before them."""
    kept, least = [], math.inf
    for index, error in enumerate(errors):
        if max(error, floor) < least * (1 - _NOTICEABLE):
            kept.append(index)
            least = max(error, floor)
    return kept


def rounding_floor(rows: Rows) -> float:
    """Return the error that rounding alone may cause, which grows with the target's offset."""
    squared = ROUNDING_ERROR * (1 + 1e-3 * (rows.mean / (rows.deviation or 1.0)) ** 2)
    return squared if rows.loss is SQUARED else math.sqrt(squared)


def effective_count(rows: Rows) -> float:
    """Return the number of observations that a choice among formulas credits."""
    return min(rows.observations, _MOST_OBSERVATIONS)


def node_penalty(observations: float) -> float:
    """Return what a node costs."""
    return max(_LEAST_NODE_PENALTY, 0.5 * math.log(min(observations, _MOST_OBSERVATIONS)))


def size_penalty(nodes: float, observations: float) -> float:
    """Return what so many nodes cost. It is more on few rows, to which a search can bend them."""
    return nodes * node_penalty(observations) * (1 + 0.5 * nodes / observations)


def shape_penalty(formula: Formula, observations: float) -> float:
    """Return what a formula's shape costs."""
    return size_penalty(max(2.0, formula.size + _extra_nodes(formula)), observations)


def constant_penalty(error: float, rows: Rows) -> float:
    """Return what a constant's digits cost: about a row's worth, as it can explain one."""
    return max(_LEAST_CONSTANT_PENALTY, -rows.loss.deviance(max(error, ROUNDING_ERROR), rows.null))


def misfit_of(error: float, constants: int, rows: Rows) -> float:
    """Return what the residuals and the constants' digits cost, less what the bare target would."""
    count, error = effective_count(rows), max(error, rounding_floor(rows))
    return count * rows.loss.deviance(error, rows.null) + constants * constant_penalty(error, rows)


def description_length(fit: Fit, rows: Rows) -> float:
    """Return the length of a description of a formula and its residuals, with no checks."""
    return shape_penalty(fit.shape, rows.observations) + misfit_of(
        fit.error, len(fit.constants), rows
    )


def assess(fit: Fit, rows: Rows, probes: Probes) -> Candidate:
    """Score a formula. Leave-one-out errors come from leverages, as in Allen's (1974) PRESS."""
    _, scores, weights = rows.loss.terms(rows.target, fit.predicted)
    # Where rows have many copies, leaving out one observation is not leaving out its row.
    leverages = fit.leverages * min(1.0, len(rows.target) / rows.observations)
    leverages = np.minimum(leverages, _MOST_LEVERAGE)
    moved = fit.predicted - leverages / (1 - leverages) * scores / weights
    left_out = rows.shares * rows.loss.terms(rows.target, moved).costs / rows.null
    error = math.sqrt(fit.error * max(fit.error, left_out.sum()))
    penalty = shape_penalty(fit.shape, rows.observations) + pole_penalty(fit, rows, probes)
    # Among many columns, the choice of one takes more to describe than a node is charged.
    choice = 2 * math.log(len(rows.columns)) - node_penalty(rows.observations)
    penalty += fit.shape.count_of("column") * max(0.0, choice)
    return Candidate(fit, penalty, misfit_of(error, len(fit.constants), rows), left_out)


def with_linear_penalty(line: Candidate, rows: Rows, columns: int) -> Candidate:
    """Penalise a linear model for its choice of columns: the extended BIC (Chen and Chen, 2008).

    Few such models are tried, so their further terms need not pay for every node.
    """
    terms = len(line.fit.shape.columns)
    if terms < 2:
        return line
    penalty = size_penalty(_NODES_OF_A_LINE, rows.observations)
    if line.fit.error > _NO_LAW:
        penalty += (terms - 1) * _WEAK_TERM_PENALTY
    else:
        penalty += 2 * math.log(math.comb(columns, terms)) + (terms - 1) * math.log(
            effective_count(rows)
        )
    return line._replace(penalty=min(penalty, line.penalty))


def pole_penalty(fit: Fit, rows: Rows, probes: Probes) -> float:
    """Return what a formula pays for wild values, and for a pole, unless it is exact."""
    fault = probes.fault(fit.formula, fit.predicted) if fit.error > rounding_floor(rows) else SAFE
    count = effective_count(rows)
    return _WILD_PENALTY * (fault != SAFE) + count * math.log(_POLE_FACTORS.get(fault, 1.0))


def pick(candidates: Sequence[Candidate], rows: Rows, lines: Sequence[Candidate] = ()) -> Candidate:
    """Return the formula that should do best on new rows like these.

    Going up in penalty, a formula takes over if its gain in fit pays for its further nodes. Then
    the best of the linear models, `lines`, takes over if it is clearly better.
    """
    best, *others = sorted(candidates, key=lambda one: (one.penalty, one.misfit, one.fit.shape))
    floor = rounding_floor(rows)
    for other in others:
        if other.length < best.length:
            is_noisy = not isinstance(rows.loss, Logistic) and other.fit.error > floor
            trust = _variance_ratio(best.fit.residuals, other.fit.residuals) if is_noisy else 1.0
            trust = min(1.0, trust * max(1.0, rows.observations / _MOST_OBSERVATIONS))
            if trust * (best.misfit - other.misfit) > other.penalty - best.penalty:
                best = other
    if lines and best.fit.error > floor:
        line = min(lines, key=lambda one: one.misfit)
        if not best.fit.shape.columns:
            # A weak trend predicts better than none. This is about Bonferroni's test at 5%.
            needed = 2 * math.log(len(rows.columns)) + len(line.fit.shape.columns)
            return line if best.misfit - line.misfit > needed else best
        gains = best.left_out - line.left_out
        # The columns of the line were chosen on these rows, which flatters it.
        further = max(0, len(line.fit.constants) - len(best.fit.constants))
        optimism = line.fit.error * further * node_penalty(rows.observations) / rows.observations
        if gains.sum() - optimism > _CLEARLY * gains.std() * math.sqrt(len(gains)):
            return line
    return best


def wins_on_holdout(wave: Formula, rival: Formula, rows: Rows, held: Array) -> bool:
    """Return whether a formula clearly beats one with no wave, on the rows that are `held` out."""
    if not rows.shares[held].any() or not rows.shares[~held].any():
        return False
    training, test = rows.take(np.flatnonzero(~held)), rows.take(np.flatnonzero(held))
    errors = test.errors([refit(formula, training).formula for formula in (wave, rival)])
    ours, theirs = np.maximum(np.nan_to_num(errors, nan=np.inf), rounding_floor(rows)).tolist()
    gain = rows.loss.deviance(theirs, rows.null) - rows.loss.deviance(ours, rows.null)
    return bool(theirs > _WAVE_GAIN * ours and gain * (test.shares > 0).sum() > _WAVE_EVIDENCE)


def _extra_nodes(formula: Formula, in_function: bool = False) -> float:
    """Return the further nodes that a formula is charged for, as laws seldom have its like."""
    op, own = formula.op, 0.0
    is_simple_power = op == "**" and _is_given(formula.args[1])
    is_function = op in _TRANSCENDENTAL or (op == "**" and not is_simple_power)
    if is_function:
        own = _WAVE if op in WAVES else _FUNCTION * (op != "**")
        is_power_of_power = op == "**" and formula.args[0].count_of("**", "sqrt") > 0
        own += _POWER_OF_POWER if is_power_of_power else _NESTED_FUNCTION * in_function
    if op == "**" and formula.args[1].op == "number" and formula.args[1].value:
        doublings = abs(math.log2(abs(formula.args[1].value))) - math.log2(USUAL_EXPONENT)
        own += _A_DOUBLED_EXPONENT * max(0.0, doublings)
    own += _SIMPLE_POWER * is_simple_power
    own += _UNIT_TERM * (op in ("+", "-") and any(map(_is_given, formula.args)))
    return own + sum(
        _extra_nodes(argument, in_function or is_function) for argument in formula.args
    )


def _is_given(formula: Formula) -> bool:
    return formula.op == "number" and formula.column == GIVEN


def _variance_ratio(before: Floats, after: Floats) -> float:
    """Return the share of the rows that vouch for a change in the residuals.

    It is 1 or more if the noise is normal and even. It is small if the change only chases outliers,
    or the rows where the noise is largest, as in White's (1980) robust errors.
    """
    errors, change = before**2, (before - after) ** 2
    explained = max(0.0, 1 - (after**2).sum() / errors.sum())
    # Isserlis's theorem gives the mean product of the squares of two normal variables.
    expected = (1 + 2 * explained) * errors.mean() * change.mean()
    return float(_KURTOSIS_ALLOWANCE * expected / ((errors * change).mean() or 1e-300))
