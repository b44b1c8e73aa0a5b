"""The weights and the loss under which rows are searched and polished, as now inferred."""

import math
from collections.abc import Sequence

import numpy as np

from geospiza.core.arrays import Array
from geospiza.formulas.expressions.formula import Formula
from geospiza.formulas.fitting.least_squares import refit, smoothed_weights
from geospiza.formulas.fitting.losses import HUBER_CORNER, SQUARED, Huber
from geospiza.formulas.fitting.noise import Noise, infer, relative_weights
from geospiza.formulas.fitting.rows import Rows
from geospiza.formulas.problem import Problem
from geospiza.formulas.selection.description_length import description_length
from geospiza.formulas.selection.poles import Probes

_MOST_NOISE_ROWS = 2000
# While searching, an outlier costs a tree as much as a residual of so many standard deviations.
# So it hardly scores, and yet a tree that explains it is rewarded.
_OUTLIER_COST = 3.0
# Rows with gaps are left out if so many others, and this share of all, remain.
_LEAST_COMPLETE_ROWS, _LEAST_COMPLETE_SHARE = 15, 0.3
# A change of this much in the rows' shares, in all, is worth scoring every tree again.
_NOTABLE_CHANGE = 0.15


@np.errstate(all="ignore")
def estimate_noise(
    problem: Problem,
    formulas: Sequence[Formula],
    sample: Rows,
    probes: Probes,
    noise: Noise,
    is_first: bool = False,
) -> Noise:
    """Infer the noise afresh from the best of some formulas."""
    loss, rows = problem.settings.loss, problem.rows
    if (complete := is_complete(problem, noise.formula)) is not None:
        sample = sample.take(np.flatnonzero(complete[sample.places]))
    if not formulas or len(sample.target) < 3 or not sample.target.std():
        return noise
    if len(sample.target) > _MOST_NOISE_ROWS:
        sample = sample.take(np.arange(_MOST_NOISE_ROWS))
    if problem.is_logistic or loss not in ("auto", "relative", "huber"):
        sample = sample.reweighted(loss=problem.loss)
        fits = [refit(formula, sample) for formula in formulas]
        best = min(fits, key=lambda fit: description_length(fit, sample))
        return Noise(best.formula) if best.error < math.inf else noise
    found = infer(formulas, sample, rows, probes, str(loss), is_first) or noise
    if (complete := is_complete(problem, found.formula)) is None:
        return found
    kept = complete[found.outliers]
    return found._replace(outliers=found.outliers[kept], excesses=found.excesses[kept])


def is_complete(problem: Problem, formula: Formula) -> Array | None:
    """Return which rows have all that a formula reads, or None if every row is to be used."""
    masks = [mask for index, mask in problem.gaps.items() if index in formula.columns]
    if not masks:
        return None
    complete: Array = ~np.any(masks, axis=0)
    is_enough = complete.sum() >= max(_LEAST_COMPLETE_ROWS, _LEAST_COMPLETE_SHARE * len(complete))
    return complete if is_enough else None


@np.errstate(all="ignore")
def weighted(problem: Problem, noise: Noise, rows: Rows, is_final: bool) -> Rows:
    """Return some of the rows as they are to be fitted: in the end, or else by the search.

    The search knows only squared error and the logistic loss, and imitates any other by weights.
    """
    factors = np.ones(len(problem.rows.target))
    if not is_final:
        factors[noise.outliers] = (_OUTLIER_COST / noise.excesses) ** 2
    elif problem.settings.loss == "auto":
        factors[noise.outliers] = 0
    if (complete := is_complete(problem, noise.formula)) is not None:
        factors *= complete
    factors = factors[rows.places]
    factors = factors * relative_weights(noise, rows, is_final) if factors.any() else factors + 1
    loss = problem.loss
    if problem.settings.loss == "huber" and noise.spread:
        loss = Huber(HUBER_CORNER * noise.spread)
    rows = rows.reweighted(factors, loss)
    if is_final or loss is SQUARED or problem.is_logistic:
        return rows
    return rows.reweighted(smoothed_weights(noise.formula, rows), SQUARED)


def differ_notably(old: Rows, new: Rows) -> bool:
    """Return whether two weightings of the same rows would rank formulas differently."""
    ratios = np.log((new.shares + 1e-300) / (old.shares + 1e-300))
    changes = np.abs(ratios - np.median(ratios))
    return bool(changes.mean() > _NOTABLE_CHANGE or changes.max() > 1)
