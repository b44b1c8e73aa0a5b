"""Which rows are fitted and which are scored: at random, by group or by time."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from geospiza.cli.learning import HOLDOUT, Request
from geospiza.core.arrays import Array
from geospiza.files.columns import CATEGORY, finite_numbers, kind_of, place_of
from geospiza.files.tables import find_column

_LEAST_ROWS_TO_HOLD_OUT = 20


class Split(NamedTuple):
    """The lines that are fitted, and the lines that score that fit."""

    training: pd.Index
    held_out: pd.Index


def splits_for(
    request: Request, rows: pd.DataFrame, classes: pd.Series | None, seed: int
) -> list[Split]:
    """Return a split for each fold, or one for a holdout, or none. `classes` stratify them."""
    share = HOLDOUT if request.holdout is None else request.holdout
    lines, folds = rows.index, request.cv
    if not share:
        return []
    if request.time:
        return _by_time(rows[find_column(rows, request.time)], folds, share)
    if request.group:
        parts = _by_group(rows[find_column(rows, request.group)], folds, share, seed)
    elif folds:
        parts = _folds(len(rows), classes, folds, seed)
    elif classes is not None:
        parts = [_share_of_classes(classes, share, seed)]
    else:
        count = int(share * len(rows))
        if count < 2 or (request.holdout is None and len(rows) < _LEAST_ROWS_TO_HOLD_OUT):
            return []
        parts = [lines.isin(lines[np.random.default_rng(seed).permutation(len(rows))[:count]])]
    return [Split(lines[~held], lines[held]) for held in parts if held.any()]


def _share_of_classes(labels: pd.Series, share: float, seed: int) -> Array:
    """Mark that share of each class's rows, rounded down so that every class is still learned."""
    classes = labels.sample(frac=1, random_state=seed % 2**32).groupby(labels)
    held = classes.cumcount() + 1 <= share * classes.transform("size") + 1e-9
    return np.asarray(held.loc[labels.index])


def _folds(rows: int, classes: pd.Series | None, folds: int, seed: int) -> list[Array]:
    """Deal the shuffled rows out in turn, one class after another."""
    if rows < folds:
        raise ValueError(f"--cv {folds} needs as many rows, and there are {rows}")
    order = np.random.default_rng(seed).permutation(rows)
    if classes is not None:
        order = order[np.argsort(pd.factorize(classes)[0][order], kind="stable")]
    fold_of = np.argsort(order) % folds
    return [fold_of == fold for fold in range(folds)]


def _by_group(column: pd.Series, folds: int | None, share: float, seed: int) -> list[Array]:
    codes, groups = pd.factorize(column)
    if codes.min() < 0:
        raise ValueError(f"{place_of(column, int(codes.argmin()))}: --group needs a value here")
    if len(groups) < (folds or 2):
        raise ValueError(
            f"--group needs at least {folds or 2} groups, and {column.name!r} has {len(groups)}"
        )
    sizes, order = np.bincount(codes), np.random.default_rng(seed).permutation(len(groups))
    if not folds:
        count = 1 + np.abs(np.cumsum(sizes[order])[:-1] - share * len(codes)).argmin()
        return [np.isin(codes, order[:count])]
    # The largest groups go first, each to the fold that has fewest rows.
    fold_of, filled = np.empty(len(groups), int), np.zeros(folds)
    for group in order[np.argsort(-sizes[order], kind="stable")]:
        fold_of[group] = filled.argmin()
        filled[fold_of[group]] += sizes[group]
    return [fold_of[codes] == fold for fold in range(folds)]


def _by_time(column: pd.Series, folds: int | None, share: float) -> list[Split]:
    """Score each period on a fit of all before it. Rows of one moment are never parted."""
    kind = kind_of(column)
    if kind == CATEGORY:
        raise ValueError(f"--time needs numbers, dates or times, and {column.name!r} holds text")
    times = finite_numbers(column, kind)
    moments, counts = np.unique(times, return_counts=True)
    shares = np.arange(1, folds + 1) / (folds + 1) if folds else [1 - share]
    if len(moments) <= len(shares):
        raise ValueError(
            f"--time needs at least {len(shares) + 1} different times, and {column.name!r} has "
            f"{len(moments)}"
        )
    reached = np.cumsum(counts)[:-1] / len(times)
    ends = np.unique([moments[np.abs(reached - each).argmin()] for each in shares])
    return [
        Split(column.index[times <= end], column.index[(times > end) & (times <= later)])
        for end, later in zip(ends, [*ends[1:], np.inf], strict=True)
    ]
