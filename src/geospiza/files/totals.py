"""Rows that sum up or remark on other rows, and must not be taken for data."""

import itertools
import re
from typing import Any

import numpy as np
import pandas as pd

from geospiza.core.arrays import Array, Indices
from geospiza.files.cells import are_whole
from geospiza.files.source import Source
from geospiza.files.table_options import TableError, warn

_WORDS = (
    r"(?:(?:grand|sub)[ -]?)?tota(?:ls?|le|al)|sous-total|sum|(?:zwischen|gesamt)?summe|gesamt"
    r"|average|mean"
)
_SUMMARY = re.compile(rf"(?:{_WORDS})(?: ?[:(].*)?", re.IGNORECASE)
_MENTIONS_SUMMARY = re.compile(
    rf"^\W*(?:{_WORDS})\b|\b(?:{_WORDS})\W*$", re.IGNORECASE | re.MULTILINE
)
_SUBTOTAL = re.compile(r"\b(?:Sub|SUB|Grand|GRAND)[ -]?(?i:total)\b")
_ROUNDING = 1e-4
"""A sum of floats, as a file writes it, may be off by this share."""
_LEAST_TELLING_SUM = 50
"""Smaller whole numbers often equal the sum of their neighbours by chance."""
_MOST_LISTED = 200


def not_data(source: Source, lines: Any, what: str) -> TableError:
    """Return the error for rows that look like something else."""
    listed = ",".join(map(str, lines[:_MOST_LISTED]))
    return TableError(
        f"{source.at(lines[0])} looks like {what}; use --skip-lines {listed} to leave "
        f"{'it' if len(lines) == 1 else 'such rows'} out, or --skip-lines 0 to keep every row"
    )


def check_last_row(source: Source, table: pd.DataFrame) -> None:
    """Refuse a last row that holds totals or a footnote."""
    if len(table) < 4:
        return
    last, above = table.iloc[-1].dropna(), table.iloc[:-1]
    is_alone = len(last) == 1 and above.iloc[-1].count() > 2
    for name, cell in last.items():
        is_label = isinstance(cell, str) and (is_alone or _SUMMARY.fullmatch(cell))
        if is_label and not (above[name] == cell).any():
            what = f"a note ({cell[:40]!r})" if is_alone else "a row of totals"
            raise not_data(source, table.index[-1:], what)
    numeric = [name for name in last.index if above[name].dtype.kind in "iuf"]
    sums = sum(_is_sum(last[name], above[name].to_numpy(), least=3) for name in numeric)
    if sums >= (1 if len(above) >= 20 else 2) and 2 * sums >= len(numeric):
        raise not_data(source, table.index[-1:], "a row of totals")


def check_subtotals(source: Source, table: pd.DataFrame) -> None:
    """Refuse rows of totals among the data.

    "Total" and "average" are categories too, so a label alone is seldom enough: the row must also
    sum up its neighbours, or leave empty what other rows fill in.
    """
    for name, column in table.items():
        if column.dtype.kind != "O":
            continue
        texts = column.dropna().unique().tolist()
        if not _MENTIONS_SUMMARY.search("\n".join(texts)):
            continue
        labels = list(filter(_MENTIONS_SUMMARY.search, texts))
        rows = np.flatnonzero(column.isin(labels))
        subtotals = np.flatnonzero(column.isin(list(filter(_SUBTOTAL.search, labels))))
        # Subtotals never follow one another twice over, as a category of that name would.
        is_named = len(subtotals) and (np.diff(subtotals) == 1).sum() <= 1
        if is_named or _sum_up(table, rows) or _are_hollow(table.drop(columns=name), rows):
            raise not_data(source, table.index[rows], f"a row of totals ({column.iloc[rows[0]]!r})")
        if len(rows) == 1 and _SUMMARY.fullmatch(labels[0]) and rows[0] < len(table) - 1:
            place = source.at(table.index[rows[0]])
            warn(f"{place}: {labels[0]!r} is read as data; --skip-lines leaves out rows of totals")


def _sum_up(table: pd.DataFrame, rows: Indices) -> bool:
    """Return whether most of `rows` hold the sums or means of the rows before them, or after."""
    edges = [-1, *rows[:_MOST_LISTED].tolist(), len(table)]
    values = table.select_dtypes("number").to_numpy(float)
    blocks = [values[start + 1 : stop].T for start, stop in itertools.pairwise(edges)]
    totals = values[edges[1:-1]]
    for side in (blocks[:-1], blocks[1:]) if totals.size else ():
        found = np.array(
            [
                [
                    _is_sum(*pair, least=2) or _is_mean(*pair)
                    for pair in zip(row, block, strict=True)
                ]
                for row, block in zip(totals, side, strict=True)
            ]
        )
        telling = found & ((np.abs(totals) >= _LEAST_TELLING_SUM) | (totals != np.rint(totals)))
        if max(found.mean(), telling.mean(axis=0).max()) >= 0.5:
            return True
    return False


def _are_hollow(table: pd.DataFrame, rows: Indices) -> bool:
    """Return whether all of `rows` have a gap in a column in which no other row has one."""
    gaps = table.isna()
    return (
        bool((gaps.iloc[rows].all() & (gaps.sum() == len(rows))).any())
        and len(rows) < len(table) / 2
    )


def _is_sum(total: float, values: Array, least: int) -> bool:
    tolerance = 0 if are_whole(values[~np.isnan(values)]) else _ROUNDING
    with np.errstate(all="ignore"):
        if not np.isclose(np.nansum(values), total, rtol=tolerance, atol=0):
            return False
    # Small counts, and numbers of both signs, often add up to one of themselves by chance.
    return bool((np.abs(values) > 0).sum() >= least and abs(total) > np.nanmax(np.abs(values)))


def _is_mean(mean: float, values: Array) -> bool:
    values = values[np.isfinite(values)]
    # The mean of a few small whole numbers is often a whole number that a row might hold.
    return bool(
        len(values) > 2
        and mean % 1
        and np.ptp(values) > 0.1 * abs(mean)
        and np.isclose(values.mean(), mean, rtol=_ROUNDING, atol=0)
    )
