"""Columns that identify rows or remark on them, and so say nothing about a new row."""

import re

import numpy as np

from geospiza.core.arrays import Array
from geospiza.files.columns import Categories, Values
from geospiza.files.times import look_like_times

FEW_VALUES = 12
"""A column with no more distinct values than this is never taken for an identifier."""

_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|index|key|no|number)\.?|unnamed: 0)$|[a-z](Id|ID|No|Number)$"
)
_LEAST_UNIQUE_IDS = 0.9
_LEAST_COUNTER_DENSITY = 0.1
"""A counter fills at least this share of its range, even after most of its rows were left out."""
_LEAST_EXPECTED_REPEATS = 6
"""Measurements that should repeat so often by chance fail to in one table of 400."""


def why_identifier(name: str, values: Values) -> str | None:
    """Return why a column of numbers or categories is no input, or None if it is one.

    Text that mostly differs from row to row is names or remarks. Whole numbers that do so are ids
    if the column is called something like "id" or "order no".
    """
    if isinstance(values, Categories):
        present = values.codes[values.codes >= 0]
        if len(np.unique(present)) <= max(FEW_VALUES, len(present) / 2):
            return None
        if look_like_times(values.texts):
            return "its dates cannot be read"
    elif not _ID_NAME.search(name) or not _are_ids(values[~np.isnan(values)]):
        return None
    return "it names or numbers the rows"


def is_counter(values: Array) -> bool:
    """Return whether numbers count the rows: whole, and too dense never to repeat by chance.

    The rows may be in any order, and some may have been left out.
    """
    present = values[~np.isnan(values)]
    if len(present) <= max(FEW_VALUES, len(values) / 2) or not _are_whole(present):
        return False
    density = len(present) / (float(present.max()) - float(present.min()) + 1)
    repeats = density * (len(present) - 1) / 2  # as in the birthday problem
    is_dense = density >= _LEAST_COUNTER_DENSITY and repeats >= _LEAST_EXPECTED_REPEATS
    return is_dense and len(np.unique(present)) == len(present)


def _are_ids(values: Array) -> bool:
    enough = max(FEW_VALUES, _LEAST_UNIQUE_IDS * len(values))
    return _are_whole(values) and len(np.unique(values)) > enough


def _are_whole(values: Array) -> bool:
    return bool((values == np.rint(values)).all())
