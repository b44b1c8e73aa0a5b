"""Fitting a tree's weights to blocks of rows: linear scaling, then Levenberg-Marquardt."""

import math
from typing import NamedTuple

import numpy as np

from geospiza.core.arrays import Array, Floats, Indices
from geospiza.core.jit import REORDERED, helper, kernel
from geospiza.formulas.evaluate import Tape, differentiate, evaluate, result_of
from geospiza.formulas.nodes import BLOCK, ROOT_WEIGHT, TARGET, TOTALS, WEIGHT, Tree, aligned

f32 = np.float32

EXACT = 1e-11
"""A share of the target's variance that float32 cannot tell from no error at all."""

NODE_BLOCKS, WORK = 0, 1
"""Entries of `Bench.tally`: nodes times blocks evaluated, and all effort in the same unit."""

# Linear scaling gets its error by a subtraction, which leaves no digits below this.
_CANCELLED = 1e-4
_FIRST_DAMPING, _LEAST_DAMPING, _MOST_DAMPING = 1e-5, 1e-7, 10.0
_WORTHWHILE_GAIN = 1e-3


class Bench(NamedTuple):
    """One thread's working memory."""

    values: Array
    tape: Tape
    slopes: Array  # A row for each free weight, then the intercept's, then the residuals.
    products: Floats  # The slopes' inner products, at the best weights and at a trial.
    factor: Floats
    step: Floats
    kept: Array
    tally: Indices


def new_bench(nodes: int) -> Bench:
    """Return room to fit trees of up to so many nodes."""
    order = nodes + 4
    return Bench(
        values=aligned(nodes, BLOCK),
        tape=Tape(aligned(nodes, BLOCK), aligned(nodes, dtype=np.int64), aligned(nodes)),
        slopes=aligned(order, BLOCK),
        products=aligned(2, order, order, dtype=np.float64),
        factor=aligned(order, order, dtype=np.float64),
        step=aligned(order, dtype=np.float64),
        kept=aligned(nodes),
        tally=aligned(2, dtype=np.int64),
    )


@kernel
def fit(tree: Tree, table: Array, blocks: int, bench: Bench, steps: int, bar: float) -> float:
    """Fit the free weights and an intercept, and return the mean squared error or infinity.

    It gives up after `steps`, or once the error seems unable to come under `bar`.
    """
    values, tape, slopes, products, factor, step, kept, tally = bench
    sums = products[0, 0]
    for index in range(6):
        sums[index] = 0.0
    origin, root = f32(0), len(tree) - 1
    for index in range(blocks):
        evaluate(tree, table, index, values)
        result, _ = result_of(tree, root, table, index, values)
        origin = origin if index else result[0]
        _add_moments(result, origin, table, index, sums)
    tally[NODE_BLOCKS] += len(tree) * blocks
    tally[WORK] += (len(tree) + 4) * blocks
    error, intercept = _scale_linearly(tree, origin, sums)
    if error == math.inf or (steps == 0 and error > _CANCELLED):
        return error

    count = _mark_live(tree)
    best, damping, error = 0, _FIRST_DAMPING, math.inf
    step[count] = 0.0
    for taken in range(steps + 1):
        trial = products[1 - best]
        _clear(trial, count + 2)
        for block in range(blocks):
            if taken or blocks > 1:  # Otherwise linear scaling has left the values in place.
                evaluate(tree, table, block, values)
            result, weight = result_of(tree, root, table, block, values)
            line = weight, f32(intercept + step[count])
            _start_slopes(result, line, table, block, tape.adjoints[root], slopes[count:])
            differentiate(tree, table, block, values, tape, slopes)
            _add_products(slopes, count + 2, trial)
        tally[WORK] += (3 * len(tree) + (count + 3) ** 2 // 2) * blocks + count**2
        total = trial[count, count]
        if trial[count + 1, count + 1] < error * total:
            best, error = 1 - best, trial[count + 1, count + 1] / total
            intercept += step[count]
            damping = max(0.1 * damping, _LEAST_DAMPING)
            for at in range(len(tree)):
                kept[at] = tree[at]["weight"]
        elif taken == 0:
            return math.inf
        else:
            damping = max(30 * damping, 1e-3 if error > 1e-3 else 0.0)
        gain = _solve(products[best], count + 1, damping, factor, step) / total
        # Two more steps as good as this one is the most that can be hoped for.
        hope = error * max(1 - gain / error, 0.0) ** 3
        if not (gain > _WORTHWHILE_GAIN * error and hope < bar):
            break
        if error < 0.1 * EXACT or damping > _MOST_DAMPING:
            break
        _move(tree, kept, step)
    for at in range(len(tree)):
        tree[at]["weight"] = kept[at]
    return error


@helper(fastmath=REORDERED)
def _add_moments(result: Array, origin: np.float32, table: Array, block: int, sums: Floats) -> None:
    target, weight = table[TARGET, block], table[WEIGHT, block]
    total = squares = products = f32(0)
    for row in range(BLOCK):
        value = result[row] - origin
        weighted = weight[row] * value
        total += weighted
        squares += weighted * value
        products += weighted * target[row]
    for index, moment in enumerate((total, squares, products)):
        sums[index] += table[TOTALS, block, index]
        sums[3 + index] += moment


@helper
def _scale_linearly(tree: Tree, origin: np.float32, sums: Floats) -> tuple[float, float]:
    """Give the root its best weight (Keijzer, 2003), and return the error and the intercept."""
    mean, target_mean = sums[3] / sums[0], sums[1] / sums[0]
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
def _start_slopes(
    result: Array, line: tuple[f32, f32], table: Array, block: int, seed: Array, spare: Array
) -> None:
    """Fill the root's adjoints, and spare rows with the intercept's slopes and the residuals."""
    weight, shift = line
    target, root_weight = table[TARGET, block], table[ROOT_WEIGHT, block]
    ones, residuals = spare[0], spare[1]
    for row in range(BLOCK):
        seed[row] = ones[row] = root_weight[row]
    for row in range(BLOCK):
        residuals[row] = root_weight[row] * (target[row] - shift - weight * result[row])


@helper(fastmath=REORDERED, inline=False)
def _add_products(slopes: Array, count: int, products: Floats) -> None:
    """Add to the lower triangle, four entries at a time, which halves the loads."""
    for i in range(0, count, 2):
        for j in range(0, i + 1, 2):
            a, b, c, d = slopes[i], slopes[i + 1], slopes[j], slopes[j + 1]
            ac = ad = bc = bd = f32(0)
            for row in range(BLOCK):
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
def _move(tree: Tree, kept: Array, step: Floats) -> None:
    index = 0
    for at in range(len(tree) - 1, -1, -1):
        if tree[at]["free"]:
            tree[at]["weight"] = kept[at] + step[index]
            index += 1
