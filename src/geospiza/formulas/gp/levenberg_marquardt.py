"""Fitting a tree's weights to blocks of rows: linear scaling, then Levenberg-Marquardt.

The pairing is that of Kommenda et al. (2020), "Parameter identification for symbolic regression
using nonlinear least squares". For two classes each step is one of Fisher scoring.
"""

import math
from typing import NamedTuple

import numpy as np

from geospiza.core.arrays import Array, Floats, Indices
from geospiza.core.elementary import exp, log_of_normal
from geospiza.core.jit import REORDERED, helper
from geospiza.formulas.gp.evaluation import Library, Tape, differentiate, evaluate, result_of
from geospiza.formulas.gp.nodes import (
    ROOT_WEIGHT,
    TARGET,
    TOTALS,
    WEIGHT,
    Tree,
    aligned,
    width_of,
)

f32 = np.float32

EXACT = 1e-11
"""A share of the target's variance that float32 cannot tell from no error at all."""

NODE_BLOCKS, WORK = 0, 1
"""Entries of `Workspace.counters`: nodes times blocks evaluated, and all effort in that unit."""

LOGIT_SLOPE = 4.0
"""A table holds a probability p as ``LOGIT_SLOPE * (p - 0.5)``, its log-odds to first order."""

# Linear scaling gets its error by a subtraction, which leaves no digits below this.
_CANCELLED = 1e-4
_FIRST_DAMPING, _LEAST_DAMPING, _MOST_DAMPING = 1e-5, 1e-7, 10.0
_WORTHWHILE_GAIN, _WORTH_A_DETOUR = 1e-3, 0.9
# A fit is given up unless so many steps as good as the next would reach the cutoff. More waste
# time on poor trees, and fewer lose good ones. Log-odds grow slowly, and need more.
_HOPED_STEPS, _HOPED_LOGISTIC_STEPS = 3, 8
_LEAST_VARIANCE = f32(1e-5)


class Workspace(NamedTuple):
    """One thread's working memory, and the kind of fit that it makes."""

    values: Array
    tape: Tape
    library: Library | None
    slopes: Array  # The Jacobian: a row a free weight, then the intercept's, then the residuals.
    products: Floats  # The slopes' inner products, at the best weights and at a trial.
    factor: Floats
    step: Floats
    kept: Array
    counters: Indices
    has_intercept: bool
    is_logistic: bool


def new_workspace(
    nodes: int,
    width: int,
    functions: Tree | None,
    has_intercept: bool = True,
    is_logistic: bool = False,
) -> Workspace:
    """Return room to fit trees of up to so many nodes, which may call the users' `functions`.

    Those are None if no tree needs more than the default functions and squared error.
    """
    order, arguments = nodes + 4, aligned(3, 1, width)
    arguments[0] = 1
    return Workspace(
        values=aligned(nodes, width),
        tape=Tape(aligned(nodes, width), aligned(nodes, dtype=np.int64), aligned(nodes)),
        library=None
        if functions is None
        else Library(functions, arguments, aligned(len(functions) + 1, width)),
        slopes=aligned(order, width),
        products=aligned(2, order, order, dtype=np.float64),
        factor=aligned(order, order, dtype=np.float64),
        step=aligned(order, dtype=np.float64),
        kept=aligned(nodes),
        counters=aligned(2, dtype=np.int64),
        has_intercept=has_intercept,
        is_logistic=is_logistic,
    )


@helper(inline=False)
def fit(
    tree: Tree, table: Array, blocks: int, workspace: Workspace, steps: int, cutoff: float
) -> float:
    """Fit the free weights and any intercept, and return the mean loss or infinity.

    It gives up after `steps`, or once the error seems unable to come under `cutoff`. A template
    has a fixed root, which is not scaled.
    """
    values, tape, library, slopes, products, factor, step, kept, counters = workspace[:9]
    sums, root, logistic = products[0, 0], len(tree) - 1, workspace.is_logistic
    for index in range(6):
        sums[index] = 0.0
    origin, count, best, damping = f32(0), 0, 0, _FIRST_DAMPING
    error, intercept, total, is_uphill = math.inf, 0.0, 0.0, False
    # Pass -1 is linear scaling. It shares this loop so that `evaluate` is compiled only once.
    for taken in range(-1, steps + 1):
        trial, loss = products[1 - best], 0.0
        _clear(trial, count + 2)
        for block in range(blocks):
            if taken or blocks > 1:  # Otherwise linear scaling has left the values in place.
                evaluate(tree, table, block, values, tape, library)
            result, weight = result_of(tree, root, table, block, values)
            if taken < 0:
                origin = origin if block or not workspace.has_intercept else result[0]
                _add_moments(result, origin, table, block, sums)
                continue
            line, seed = (weight, f32(intercept + step[count])), tape.adjoints[root]
            if logistic:
                loss += _start_logistic(
                    result, line, table, block, seed, slopes[count + 1], library
                )
            else:
                _start_squared(result, line, table, block, seed, slopes[count + 1])
            for row in range(width_of(seed)):
                slopes[count, row] = seed[row] if workspace.has_intercept else f32(0)
            differentiate(tree, table, block, values, tape, slopes, library)
            _add_products(slopes, count + 2, trial)

        if taken < 0:
            counters[NODE_BLOCKS] += len(tree) * blocks
            counters[WORK] += (len(tree) + 4) * blocks
            if tree[root]["part"] >= 0:
                loss, intercept = _scale_linearly(tree, origin, sums, workspace.has_intercept)
                if loss == math.inf or (steps == 0 and loss > _CANCELLED and not logistic):
                    return loss
            total, count = sums[0], _mark_live(tree)
            step[count] = 0.0
            continue

        counters[WORK] += (3 * len(tree) + (count + 3) ** 2 // 2) * blocks + count**2
        loss = (loss if logistic else trial[count + 1, count + 1]) / total
        if loss < error:
            best, error = 1 - best, loss
            intercept += step[count]
            damping = max(0.1 * damping, _LEAST_DAMPING)
            for at in range(len(tree)):
                kept[at] = tree[at]["weight"]
        elif taken == 0:
            return math.inf
        else:
            if not is_uphill and loss < math.inf:
                # In a curved valley, as that of a*exp(-b/T), a long step misses the floor narrowly,
                # and the next one finds it: the watchdog technique of Chamberlain et al. (1982).
                shift = step[count]
                promised = loss - _solve(trial, count + 1, damping, factor, step) / total
                if promised < min(_WORTH_A_DETOUR * error, cutoff):
                    step[count] += shift
                    _move(tree, step)
                    is_uphill = True
                    continue
            damping = max(30 * damping, 1e-3 if error > 1e-3 else 0.0)
        is_uphill = False
        gain = _solve(products[best], count + 1, damping, factor, step) / total
        hoped_steps = _HOPED_LOGISTIC_STEPS if logistic else _HOPED_STEPS
        hope = error * max(1 - gain / error, 0.0) ** hoped_steps
        if not (gain > _WORTHWHILE_GAIN * error and hope < cutoff):
            break
        if error < 0.1 * EXACT or damping > _MOST_DAMPING:
            break
        _restore(tree, kept)
        _move(tree, step)
    _restore(tree, kept)
    return error


@helper(fastmath=REORDERED)
def _add_moments(result: Array, origin: np.float32, table: Array, block: int, sums: Floats) -> None:
    target, weight = table[TARGET, block], table[WEIGHT, block]
    total = squares = products = f32(0)
    for row in range(width_of(result)):
        value = result[row] - origin
        weighted = weight[row] * value
        total += weighted
        squares += weighted * value
        products += weighted * target[row]
    for index, moment in enumerate((total, squares, products)):
        sums[index] += table[TOTALS, block, index]
        sums[3 + index] += moment


@helper
def _scale_linearly(
    tree: Tree, origin: np.float32, sums: Floats, has_intercept: bool
) -> tuple[float, float]:
    """Give the root its best weight (Keijzer, 2003), and return the error and the intercept."""
    mean, target_mean = has_intercept * sums[3] / sums[0], has_intercept * sums[1] / sums[0]
    variance = sums[4] / sums[0] - mean * mean
    # Below this, what varies is rounding error.
    if not 1e-10 * origin * origin + 1e-30 < variance < 1e30:
        return math.inf, 0.0
    covariance = sums[5] / sums[0] - mean * target_mean
    slope = covariance / variance
    tree[len(tree) - 1]["weight"] = slope
    error = sums[2] / sums[0] - target_mean * target_mean - slope * covariance
    return error, target_mean - slope * (mean + origin)


@helper
def _mark_live(tree: Tree) -> int:
    """Mark the nodes that derivatives pass through, and return the number of free weights."""
    count = 0
    for at in range(len(tree)):
        tree[at]["live"] = tree[at]["free"]
        count += tree[at]["free"]
    for at in range(len(tree) - 1):
        tree[tree[at]["parent"]]["live"] |= tree[at]["live"]
    return count


@helper
def _clear(products: Floats, count: int) -> None:
    for i in range(count):
        for j in range(i + 1):
            products[i, j] = 0.0


@helper
def _start_squared(
    result: Array, line: tuple[f32, f32], table: Array, block: int, seed: Array, residuals: Array
) -> None:
    """Fill the root's adjoints and the residuals, both times the roots of the rows' weights."""
    weight, shift = line
    target, root_weight = table[TARGET, block], table[ROOT_WEIGHT, block]
    for row in range(width_of(seed)):
        seed[row] = root_weight[row]
        residuals[row] = root_weight[row] * (target[row] - shift - weight * result[row])


@helper(fastmath=REORDERED)
def _start_logistic(
    result: Array,
    line: tuple[f32, f32],
    table: Array,
    block: int,
    seed: Array,
    residuals: Array,
    library: Library | None,
) -> float:
    """Do the same with Pearson's residuals for a tree that gives log-odds; return the deviance."""
    if library is None:
        return math.inf
    weight, shift = line
    target, root_weight, loss = table[TARGET, block], table[ROOT_WEIGHT, block], f32(0)
    for row in range(width_of(seed)):
        logit = shift + weight * result[row]
        observed, inverse = target[row] * f32(1 / LOGIT_SLOPE) + f32(0.5), f32(1) + exp(-abs(logit))
        chance = f32(1) / inverse if logit > 0 else f32(1) - f32(1) / inverse
        deviation = np.sqrt(chance * (f32(1) - chance) + _LEAST_VARIANCE)
        seed[row] = root_weight[row] * deviation
        residuals[row] = root_weight[row] * (observed - chance) / deviation
        surprise = log_of_normal(inverse) + (f32(logit > 0) - observed) * logit
        loss += root_weight[row] * root_weight[row] * surprise
    return 2 * float(loss)


@helper(fastmath=REORDERED, inline=False)
def _add_products(slopes: Array, count: int, products: Floats) -> None:
    """Add to the lower triangle, four entries at a time, which halves the loads."""
    for i in range(0, count, 2):
        for j in range(0, i + 1, 2):
            a, b, c, d = slopes[i], slopes[i + 1], slopes[j], slopes[j + 1]
            ac = ad = bc = bd = f32(0)
            for row in range(width_of(slopes)):
                ac, ad = ac + a[row] * c[row], ad + a[row] * d[row]
                bc, bd = bc + b[row] * c[row], bd + b[row] * d[row]
            products[i, j] += ac
            products[i, j + 1] += ad
            products[i + 1, j] += bc
            products[i + 1, j + 1] += bd


@helper(inline=False)
def _solve(products: Floats, count: int, damping: float, factor: Floats, step: Floats) -> float:
    """Solve the damped normal equations by Cholesky, and return the fall in error they promise.

    A weight that has no effect, or only that of earlier ones, stays still. The factor's diagonal
    holds reciprocals, and its last row the forward substitution.
    """
    gain = 0.0
    for i in range(count + 1):
        pivot = products[i, i] * (1 + damping)
        for j in range(i):
            rest = products[i, j]
            for k in range(j):
                rest -= factor[i, k] * factor[j, k]
            factor[i, j] = rest * factor[j, j] if factor[j, j] else 0.0
            pivot -= factor[i, j] ** 2
        usable = pivot > 0.5 * damping * products[i, i] + 1e-30
        factor[i, i] = 1 / math.sqrt(pivot) if usable else 0.0
    for i in range(count - 1, -1, -1):
        rest = factor[count, i]
        gain += rest * rest
        for k in range(i + 1, count):
            rest -= factor[k, i] * step[k] if factor[k, k] else 0.0
        step[i] = rest * factor[i, i] if factor[i, i] else 0.0
    return gain


@helper
def _restore(tree: Tree, kept: Array) -> None:
    for at in range(len(tree)):
        tree[at]["weight"] = kept[at]


@helper
def _move(tree: Tree, step: Floats) -> None:
    index = 0
    for at in range(len(tree) - 1, -1, -1):
        if tree[at]["free"]:
            tree[at]["weight"] += step[index]
            index += 1
