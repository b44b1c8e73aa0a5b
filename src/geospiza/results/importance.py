"""Which parameters matter: total Sobol indices of a sparse polynomial fitted to the evaluations.

The polynomial's terms are chosen by forward selection (Blatman and Sudret, 2010) under the extended
BIC (Chen and Chen, 2008), and the indices are estimated by Jansen's formula (1999).
"""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from geospiza.core.arrays import Floats

MOST_OPTIONS = 30
"""A parameter that is no number and takes more values than this is left out."""

_DEGREE = 4
_LEAST_ROWS, _MOST_ROWS = 10, 1000
_MOST_TERMS, _MOST_PAIRS = 100, 3000
# A search crowds round its best. Rows in one cell of a grid with so many steps count as one.
_GRID_STEPS = 30
_LEAST_EXPLAINED = 0.5
_WIDE_RATIO = 30
_DRAWS = 2000


def importance(parameters: Mapping[str, Sequence[Any]], values: Floats) -> dict[str, float]:
    """Return each parameter's share of the variation in `values`, the greatest first.

    It is empty if the evaluations are too few, or too irregular, to tell.
    """
    rows = np.flatnonzero(np.isfinite(values))
    found = {
        name: _features([column[row] for row in rows.tolist()])
        for name, column in parameters.items()
    }
    features = {name: one for name, one in found.items() if one is not None}
    if not features:
        return {}
    cells = np.round(np.hstack([main for main, _ in features.values()]) * _GRID_STEPS / 2)
    kept = np.sort(np.unique(cells, axis=0, return_index=True)[1])
    kept = kept[:: 1 + len(kept) // _MOST_ROWS]
    targets = _without_outliers(values[rows][kept])
    if len(kept) < _LEAST_ROWS or not np.ptp(targets):
        return {}

    # Column 0 is all ones. A term is the product of two columns, each of which has one owner.
    blocks = [np.hstack(pair)[kept] for pair in features.values()]
    table = np.hstack([np.ones((len(kept), 1)), *blocks])
    owners = np.repeat(np.arange(-1, len(blocks)), [1, *(block.shape[1] for block in blocks)])
    widths = [part.shape[1] for pair in features.values() for part in pair]
    mains = 1 + np.flatnonzero(np.repeat(np.arange(len(widths)) % 2 == 0, widths))
    terms = [(0, column) for column in range(1, len(owners))]
    if len(mains) ** 2 / 2 <= _MOST_PAIRS:
        terms += [
            (a, b) for a, b in itertools.combinations(mains.tolist(), 2) if owners[a] != owners[b]
        ]
    left, right = np.array(terms).T
    chosen, weights = _forward_selection(table[:, left] * table[:, right], targets)
    if not len(chosen):
        return {}

    def predict(drawn: Floats) -> Floats:
        return (drawn[:, left[chosen]] * drawn[:, right[chosen]]) @ weights

    picks = np.random.default_rng(0).integers(len(kept), size=(2, _DRAWS, len(blocks)))
    first, second = (np.take_along_axis(table, pick[:, owners], axis=0) for pick in picks)
    effects, base = np.zeros(len(blocks)), predict(first)
    for at in {*owners[left[chosen]], *owners[right[chosen]]} - {-1}:
        effects[at] = np.square(predict(np.where(owners == at, second, first)) - base).mean()
    shares = zip(features, (effects / effects.sum()).tolist(), strict=True)
    return dict(sorted(shares, key=lambda item: -item[1]))


def _features(column: list[Any]) -> tuple[Floats, Floats] | None:
    """Return the columns that stand for a parameter itself, from -1 to 1, and its other terms."""
    if all(isinstance(one, int | float | np.number | None) for one in column):
        numbers = np.array(column, float)
        given = numbers[is_active := np.isfinite(numbers)]
        if not len(given) or (not np.ptp(given) and is_active.all()):
            return None
        scales = (
            [numbers, np.log(numbers)] if 0 < given.min() < given.max() / _WIDE_RATIO else [numbers]
        )
        units = [np.nan_to_num(_centred(one)) for one in scales]
        powers = [np.polynomial.legendre.legvander(one, _DEGREE)[:, 2:] for one in units]
        return np.column_stack(units), np.column_stack([*powers, is_active])
    options, codes = np.unique(list(map(str, column)), return_inverse=True)
    if not 1 < len(options) <= MOST_OPTIONS:
        return None
    return np.eye(len(options))[codes], np.empty((len(codes), 0))


def _centred(numbers: Floats) -> Floats:
    least, most = np.nanmin(numbers), np.nanmax(numbers)
    return np.asarray(2 * (numbers - least) / (most - least or 1) - 1)


def _without_outliers(values: Floats) -> Floats:
    """Pull in values such as a penalty of 1e9, which would hide all else, and scale them."""
    low, high = np.quantile(values, [0.1, 0.9])
    reach = 10 * (high - low) or np.inf
    values = values.clip(low - reach, high + reach)
    return np.asarray(values / (np.abs(values).max() or 1))


def _forward_selection(terms: Floats, targets: Floats) -> tuple[Any, Floats]:
    """Return the places of the terms that explain the targets, and their weights."""
    count, terms, targets = len(terms), terms - terms.mean(axis=0), targets - targets.mean()
    rest, residuals, total = terms.copy(), targets.copy(), targets @ targets
    chosen, unexplained = [], [1.0]
    for _ in range(min(_MOST_TERMS, count // 2)):
        norms = np.square(rest).sum(axis=0)
        gains = np.square(residuals @ rest) / np.where(norms > 1e-6, norms, np.inf)
        if gains.max() <= 1e-9 * total:
            break
        chosen.append(best := int(gains.argmax()))
        direction = rest[:, best] / np.sqrt(norms[best])
        residuals -= direction * (direction @ residuals)
        rest -= np.outer(direction, direction @ rest)
        unexplained.append(max(residuals @ residuals / total, 1e-9))
    price = np.log(count) + 2 * np.log(terms.shape[1])
    size = int(np.argmin(count * np.log(unexplained) + price * np.arange(len(unexplained))))
    kept = np.array(chosen[: size * (unexplained[size] <= 1 - _LEAST_EXPLAINED)], int)
    return kept, np.linalg.lstsq(terms[:, kept], targets)[0]
